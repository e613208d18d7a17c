//! Changes the dependencies in the text of `ecko.json`, and leaves the rest as its author wrote it.

use std::path::Path;

use ecko_project::MANIFEST;
use ecko_syntax::Source;
use jsonc_parser::cst::{CstObject, CstRootNode};

use crate::address::{PackagePath, Version};
use crate::{Result, cannot};

/// `None` if there is no such file.
pub(crate) fn read_text(file: &Path) -> Result<Option<String>> {
    let bytes = match std::fs::read(file) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(cannot("read", file))?,
    };
    let source = Source::decode(file.display().to_string(), &bytes).map_err(|it| it.message)?;
    Ok(Some(source.text().to_owned()))
}

pub(crate) struct ManifestText {
    root: CstRootNode,
    pub is_changed: bool,
}

impl ManifestText {
    pub fn read(project: &Path) -> Result<ManifestText> {
        let file = project.join(MANIFEST);
        let mut text = read_text(&file)?.unwrap_or_else(|| "{}\n".to_owned());
        if std::fs::read(&file).is_ok_and(|bytes| bytes.contains(&b'\r')) {
            text = text.replace('\n', "\r\n");
        }
        let root = CstRootNode::parse(&text, &Default::default());
        Ok(ManifestText {
            root: root.map_err(|it| format!("{MANIFEST}: {it}"))?,
            is_changed: false,
        })
    }

    fn dependencies(&mut self) -> CstObject {
        self.is_changed = true;
        self.root.object_value_or_set().object_value_or_set("dependencies")
    }

    /// An entry that is an object keeps its `grant`.
    pub fn set(&mut self, alias: &str, path: &PackagePath, version: &Version) {
        let set = |object: &CstObject, key: &str, text: String| match object.get(key) {
            Some(entry) => entry.set_value(text.into()),
            None => _ = object.append(key, text.into()),
        };
        let dependencies = self.dependencies();
        match dependencies.object_value(alias) {
            Some(entry) => {
                set(&entry, "path", path.to_string());
                set(&entry, "version", version.to_string());
            }
            None => set(&dependencies, alias, format!("{path}@{version}")),
        }
    }

    pub fn remove(&mut self, alias: &str) {
        self.dependencies().get(alias).into_iter().for_each(|entry| entry.remove());
    }

    pub fn text(&self) -> String {
        self.root.to_string()
    }
}
