//! A program with all that it imports, which loads without a disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko_syntax::Source;
use ecko_syntax::ast::ImportPath;
use serde::{Deserialize, Serialize};

use crate::{Import, Manifest, Module};

/// Paths in it start from the project's root. When it runs, the working directory stands for that.
#[derive(Serialize, Deserialize)]
pub struct Bundle {
    /// The file that runs.
    pub entry: PathBuf,
    files: BTreeMap<PathBuf, File>,
    /// The text of the manifest that governs the entry.
    pub manifest: Option<String>,
    /// The text of the manifest beside the entry, which `std.defaults` shows.
    pub defaults: Option<String>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct File {
    text: String,
    /// By how the import is written, a path being in quotes.
    links: BTreeMap<String, Link>,
}

/// What one import leads to.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Link {
    pub file: PathBuf,
    /// For a package, its `grant` and the directory of the manifest that gives it.
    pub granted: Option<(Vec<String>, PathBuf)>,
}

fn spelling(import: &ImportPath) -> String {
    match import {
        ImportPath::Named(name) => name.to_string(),
        ImportPath::File(path) => format!("\"{path}\""),
    }
}

/// `path` as it is reached from `root`. Both are canonical.
fn from_root(root: &Path, path: &Path) -> PathBuf {
    let reach = |(up, above)| Some((up, path.strip_prefix(above).ok()?));
    let (up, rest) = root.ancestors().enumerate().find_map(reach).unwrap_or((0, path));
    std::iter::repeat_n("..".as_ref(), up).chain(rest).collect()
}

impl Bundle {
    /// The bundle of `entry`, which is a sound file of the project at `root`.
    pub fn of(entry: &Module, root: &Path) -> Result<Bundle, String> {
        let link = |import: &Import, file: &Path| -> Result<_, String> {
            let mut granted = None;
            if let Some(directory) = import.manifests.first().and_then(|path| path.parent()) {
                let manifest = Manifest::read(directory)?;
                let alias = import.source.path.written();
                let listed = manifest.map(|it| it.dependency(alias)).transpose()?.flatten();
                granted = Some((
                    listed.map(|it| it.grant).unwrap_or_default(),
                    from_root(root, directory),
                ));
            }
            Ok((spelling(&import.source.path), Link { file: from_root(root, file), granted }))
        };
        let mut files = BTreeMap::new();
        for module in entry.reachable() {
            let Some(path) = module.path() else { continue };
            let links = module.imports.iter().filter_map(|it| Some(link(it, it.module()?.path()?)));
            let text = module.syntax.source.text().to_owned();
            let file = File { text, links: links.collect::<Result<_, _>>()? };
            let name = from_root(root, path);
            if files.get(&name).is_some_and(|other| *other != file) {
                let name = name.display();
                return Err(format!(
                    "the imports of {name} depend on who imports it: vendor them in it"
                ));
            }
            files.insert(name, file);
        }
        let path = entry.path().unwrap_or(root);
        let text_in = |directory| Manifest::read(directory).map(|it| it.map(Manifest::into_text));
        Ok(Bundle {
            entry: from_root(root, path),
            files,
            manifest: text_in(root)?,
            defaults: text_in(path.parent().unwrap_or(root))?,
        })
    }

    /// The text of its entry.
    pub fn entry_source(&self) -> Arc<Source> {
        self.source(&self.entry).unwrap_or_else(|| Source::new("", ""))
    }

    pub(crate) fn source(&self, file: &Path) -> Option<Arc<Source>> {
        Some(Source::new(file.display().to_string(), &self.files.get(file)?.text))
    }

    pub(crate) fn link(&self, importer: &Path, import: &ImportPath) -> Option<&Link> {
        self.files.get(importer)?.links.get(&spelling(import))
    }
}
