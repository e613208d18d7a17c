//! What the fuzz targets share.
//!
//! The targets are `lexer`, `parser`, `checker`, `formatter`, `evaluator` and `reply`. From the
//! repository's root, with cargo-fuzz installed:
//!
//! ```sh
//! mkdir -p crates/ecko-fuzz/corpus/parser
//! cargo fuzz run --fuzz-dir crates/ecko-fuzz -s none parser crates/ecko-fuzz/corpus/parser tests
//! ```

use std::sync::Arc;

use ecko_syntax::{Diagnostic, Source};

/// The fuzzer's bytes, read as a script file is.
pub fn source(bytes: &[u8]) -> Option<Arc<Source>> {
    Source::decode("fuzz.ecko", bytes).map_err(|refusal| render(&[refusal])).ok()
}

/// Panics if a diagnostic points outside its text, or if one of the first few cannot be shown.
pub fn render(diagnostics: &[Diagnostic]) {
    for location in diagnostics.iter().filter_map(|diagnostic| diagnostic.location.as_ref()) {
        location.text();
    }
    for diagnostic in diagnostics.iter().take(2) {
        diagnostic.render(false);
    }
}
