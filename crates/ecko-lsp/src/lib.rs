//! The language server of the Ecko language: `ecko lsp`.
//!
//! Only the text of open documents is kept. Every answer is worked out afresh from that and from
//! the disk, with the parser, resolver and loader that `ecko check` uses, so nothing goes stale.
//!
//! No script runs in this process. Tests run in an `ecko test` child, and only when the user asks:
//! through a lens, or by turning `runOnSave` on in the editor.

#![warn(missing_docs)]

mod analysis;
mod completion;
mod describe;
mod diagnostics;
mod document;
mod formatting;
mod lenses;
mod navigation;
mod outline;
mod project;
mod server;
mod testing;
mod text;
mod uri;
mod walk;

pub use self::analysis::is_unfinished;
pub use self::completion::complete;
pub use self::server::serve;
