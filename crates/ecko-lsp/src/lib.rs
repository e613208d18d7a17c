//! The language server of the Ecko language: `ecko lsp`.
//!
//! Every answer is worked out from the open documents and the disk as they are then, with the module
//! graph that `ecko check` uses. The graph spares only the parsing of text that has not changed.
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
mod items;
mod lenses;
mod markup;
mod messages;
mod navigation;
mod outline;
mod project;
mod references;
mod rename;
mod requests;
mod server;
mod signature;
mod testing;
mod text;
mod uri;
mod walk;

pub use self::analysis::is_unfinished;
pub use self::completion::complete;
pub use self::server::serve;
