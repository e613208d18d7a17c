//! The lines around the runs.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use ecko_events::text::one_line;
use ecko_report::stderr_palette;

use crate::stderr::say;

/// How many files a remark names before it counts the rest.
const NAMED_FILES: usize = 3;

/// Reads like `a.ecko, b.ecko, c.ecko and 4 more`.
pub(super) fn list<'a>(paths: impl ExactSizeIterator<Item = &'a PathBuf>, here: &Path) -> String {
    let more = paths.len().saturating_sub(NAMED_FILES);
    let name = |path: &PathBuf| match path.strip_prefix(here).unwrap_or(path).to_string_lossy() {
        name if name.is_empty() => ".".to_owned(),
        name => one_line(&name).into_owned(),
    };
    let names = paths.take(NAMED_FILES).map(name).collect::<Vec<_>>().join(", ");
    if more == 0 { names } else { format!("{names} and {more} more") }
}

/// Heads what follows a save. Like every remark it goes to stderr, which leaves stdout to reports.
pub(super) fn announce(what: &str, paths: &BTreeSet<PathBuf>, here: &Path) {
    let style = stderr_palette().busy;
    let gap = if io::stderr().is_terminal() { "\n" } else { "" };
    say(format_args!("{gap}{style}{what}: {}{style:#}", list(paths.iter(), here)));
}

pub(super) fn remark(text: &str) {
    let style = stderr_palette().faint;
    say(format_args!("{style}{text}{style:#}"));
}
