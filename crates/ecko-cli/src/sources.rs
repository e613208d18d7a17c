//! Finds the Ecko files that a command is to work on.

use std::path::PathBuf;

/// Each file in `paths`, and each `*.ecko` below a directory there, in order and once each. With no
/// path, the working directory is searched.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    let mut found = Vec::new();
    for root in paths.iter().cloned().chain(paths.is_empty().then(|| ".".into())) {
        root.metadata().map_err(|error| format!("can't read {}: {error}", root.display()))?;
        let mut walk = ignore::WalkBuilder::new(&root);
        walk.standard_filters(false)
            .filter_entry(|entry| ecko_test::is_entered(entry.file_name().as_ref()));
        for entry in walk.build() {
            let entry = entry.map_err(|error| error.to_string())?;
            let is_wanted = entry.depth() == 0
                || entry.path().extension().is_some_and(|ending| ending == "ecko");
            if is_wanted && !entry.path().is_dir() {
                found.push(entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
            }
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}
