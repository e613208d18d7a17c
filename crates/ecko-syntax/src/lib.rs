//! Tokens, syntax tree and diagnostics of the Ecko language.

pub mod ast;
mod call;
mod diagnostic;
mod docs;
#[cfg(feature = "miette")]
mod for_miette;
mod lexer;
mod outline;
mod parser;
mod problems;
mod render;
mod source;
mod spelling;
pub mod stack;
mod token;
pub mod visit;

pub use call::CallParts;
pub use diagnostic::{Call, Diagnostic, DiagnosticKind, Label, Severity};
pub use lexer::lex;
pub use parser::parse;
pub use source::{Location, Source, Span};
pub use stack::with_stack;
pub use token::{CONTEXTUAL_WORDS, RESERVED_WORDS, continues_word, is_word};

/// How deeply source may nest unless `ECKO_LIMIT_PARSE_DEPTH` says otherwise.
pub const DEFAULT_MAX_DEPTH: usize = 128;
