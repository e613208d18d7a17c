//! Finds the Ecko files that a command is to work on.

use std::path::PathBuf;

/// Each file in `paths`, and each `*.ecko` below a directory there, in order and once each. With no
/// path, the working directory is searched.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    let mut found = Vec::new();
    for root in paths.iter().cloned().chain(paths.is_empty().then(|| ".".into())) {
        root.metadata().map_err(|error| format!("can't read {}: {error}", root.display()))?;
        for path in ecko_test::source_files(&root) {
            let path = path?;
            found.push(path.strip_prefix(".").unwrap_or(&path).to_owned());
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}
