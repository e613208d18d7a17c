//! Lets tests import the scripts that they test, even if the host grants no file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ecko::Builder;
use ecko_stdlib::MANIFEST;

/// Allows imports from the project of the working directory, and from that of each of `paths`.
pub(crate) fn allow_projects(builder: Builder, paths: &[PathBuf]) -> Builder {
    // There may be thousands, and those below the working directory need no look at the disk.
    let elsewhere = paths.iter().filter(|path| path.has_root() || path.starts_with(".."));
    let paths = elsewhere.map(PathBuf::as_path).chain([Path::new(".")]);
    let projects: BTreeSet<_> = paths.filter_map(project_of).collect();
    projects.into_iter().fold(builder, Builder::allow_imports)
}

/// The nearest folder with a manifest, or else the one with `tests` in it, or else the path's own.
fn project_of(path: &Path) -> Option<PathBuf> {
    let path = path.canonicalize().ok()?;
    let mut folders = path.ancestors().skip(usize::from(!path.is_dir()));
    let with_manifest = folders.clone().find(|folder| folder.join(MANIFEST).is_file());
    let with_tests = || folders.clone().find(|folder| folder.ends_with("tests"))?.parent();
    with_manifest.or_else(with_tests).or_else(|| folders.next()).map(Path::to_owned)
}
