//! Tokens, syntax tree and diagnostics of the Ecko language.

pub mod ast;
mod call;
mod diagnostic;
mod docs;
mod lexer;
mod outline;
mod parser;
mod problems;
mod render;
mod source;
mod spelling;
mod token;
pub mod visit;

pub use call::CallParts;
pub use diagnostic::{Call, Diagnostic, DiagnosticKind, Label, Severity};
pub use lexer::lex;
pub use parser::parse;
pub use source::{Location, Source, Span};
pub use token::{CONTEXTUAL_WORDS, RESERVED_WORDS, continues_word, is_word};

/// How deeply source may nest unless `ECKO_LIMIT_PARSE_DEPTH` says otherwise.
pub const DEFAULT_MAX_DEPTH: usize = 128;

/// Runs `work` with room on the native stack, moving to a new segment if little is left.
///
/// Operator chains and values have no depth limit, so every pass that recurses over one calls this.
#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 * 1024, 4 * 1024 * 1024, work)
}
