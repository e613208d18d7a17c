//! Keeping text from being run by a spreadsheet, in a way that can be told from the text itself.
//!
//! The guard is a `'`, which other text may start with too. So a guarded cell is also quoted, with
//! no other reason to be. If it has one, a tab follows the `'` instead.

use super::USUAL;

const GUARD: &str = "'";
const TABBED_GUARD: &str = "'\t";

/// Whether a spreadsheet would run `text`, or a reader take a guard off it.
fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches(TABBED_GUARD).trim_start();
    let is_number = || text.trim().parse::<f64>().is_ok() && !text.ends_with(char::is_alphabetic);
    bare.starts_with(['=', '+', '-', '@']) && !is_number()
}

/// Whether a writer that quotes no more than it has to might quote `text`.
fn may_need_quotes(text: &str, delimiter: char) -> bool {
    text.contains([delimiter, '"', '\r', '\n', '\u{feff}', '\0'])
        || text.contains(USUAL)
        || text.is_empty()
        || text.trim() != text
}

/// What has to go before `text`, if anything. The cell is then to be quoted.
pub(super) fn guard(text: &str, delimiter: char) -> Option<&'static str> {
    needs_guard(text).then(|| if may_need_quotes(text, delimiter) { TABBED_GUARD } else { GUARD })
}

/// The text of a quoted cell without its guard, if it has one.
#[inline]
pub(super) fn unguarded(cell: &str, delimiter: char) -> Option<&str> {
    [TABBED_GUARD, GUARD].into_iter().find_map(|start| {
        cell.strip_prefix(start).filter(|text| guard(text, delimiter) == Some(start))
    })
}

/// Whether quoting `cell` shows that its writer quotes all text, and so guards none as ours does.
pub(super) fn is_needlessly_quoted(cell: &str, delimiter: char) -> bool {
    !may_need_quotes(cell, delimiter) && unguarded(cell, delimiter).is_none()
}
