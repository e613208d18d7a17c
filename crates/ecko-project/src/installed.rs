//! `vendor/ecko.installed`, which says what version each fetched package in that folder is.

use std::collections::BTreeMap;
use std::path::Path;

/// The file's name.
pub const INSTALLED: &str = "ecko.installed";

/// The version of each package, by its path. One that was copied in by hand has none.
pub fn installed_in(vendor: &Path) -> BTreeMap<String, String> {
    let file = vendor.join(INSTALLED);
    let text = file.is_file().then(|| std::fs::read_to_string(file).ok()).flatten();
    let lines = text.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once(' '));
    lines.map(|(path, version)| (path.to_owned(), version.trim().to_owned())).collect()
}
