//! Finds every Ecko file of a project, for the tools that work on all of them.

use std::path::{Path, PathBuf};

/// `root` if it is a file, or else each `*.ecko` below it, outside the folders that tests skip too.
pub fn source_files(root: &Path) -> impl Iterator<Item = Result<PathBuf, String>> + use<> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false)
        .filter_entry(|entry| crate::discover::is_entered(entry.file_name().as_ref()));
    let is_wanted = |entry: &ignore::DirEntry| {
        let has_ending = entry.path().extension().is_some_and(|ending| ending == "ecko");
        (entry.depth() == 0 || has_ending) && !entry.path().is_dir()
    };
    (walk.build().filter(move |entry| entry.as_ref().map_or(true, is_wanted)))
        .map(|entry| entry.map(ignore::DirEntry::into_path).map_err(|error| error.to_string()))
}
