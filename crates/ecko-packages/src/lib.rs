//! Fetches and pins packages, writes their reference pages, and ships a program as one file.
//!
//! Nothing here runs any of a package's code, or grants it anything.

#![warn(missing_docs)]

mod address;
mod commands;
mod edits;
pub mod executable;
mod git;
mod pins;
mod reference;
mod transaction;
mod unpack;
mod vet;

pub use self::commands::Packages;
pub use self::reference::reference;

/// A failure is a sentence for the user.
pub type Result<T> = std::result::Result<T, String>;

/// For `map_err`: says what could not be done to `path`.
fn cannot(verb: &str, path: &std::path::Path) -> impl FnOnce(std::io::Error) -> String {
    move |error| format!("can't {verb} {}: {error}", path.display())
}
