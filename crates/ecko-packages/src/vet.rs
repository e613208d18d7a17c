//! Looks into a package that has been unpacked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ecko_project::{Manifest, Provenance, resolve_path};

use crate::Result;
use crate::address::PackagePath;

pub(crate) struct Needs {
    pub capabilities: Vec<String>,
    /// The dependencies that it has no copy of, and so looks for in its importer's `vendor/`.
    pub borrowed: Vec<Provenance>,
}

/// Checks that `folder` holds the package `path`, and says what it needs.
pub(crate) fn vet(path: &PackagePath, folder: &Path) -> Result<Needs> {
    let tidy = |fault: String| fault.replace(&format!("{}/", folder.display()), "");
    let manifest = Manifest::read(folder).map_err(tidy)?.ok_or("it has no ecko.json")?;
    match manifest.text("module").map_err(tidy)? {
        Some(module) if module == path.as_str() => {}
        Some(module) => {
            return Err(format!("its `module` is {module:?}, not the path that it came from"));
        }
        None => return Err("its ecko.json has no `module`".to_owned()),
    }
    let entrypoint = manifest.entrypoint().map_err(tidy)?;
    if !resolve_path(&folder.join(entrypoint))
        .is_ok_and(|it| it.starts_with(folder) && it.is_file())
    {
        return Err(format!("its entrypoint {entrypoint:?} is not a file in it"));
    }
    let capabilities = manifest.texts("capabilities").map_err(tidy)?.into_iter().map(String::from);
    let is_absent = |path: &str| !folder.join("vendor").join(path).is_dir();
    let dependencies = manifest.dependencies().map_err(tidy)?.into_values();
    let borrowed =
        dependencies.filter(|it| it.path().is_some_and(is_absent)).map(|it| it.provenance);
    Ok(Needs { capabilities: capabilities.collect(), borrowed: borrowed.collect() })
}

/// The bytes of each file below `folder`, by its path from there.
pub(crate) fn contents(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let read = |path: PathBuf| {
        Some((path.strip_prefix(folder).ok()?.to_owned(), std::fs::read(&path).ok()))
    };
    files.filter_map(|entry| read(entry.into_path())).collect()
}
