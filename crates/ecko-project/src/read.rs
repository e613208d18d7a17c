//! Reading a source file that the user has named.

use std::path::Path;
use std::sync::Arc;

use ecko_syntax::{Diagnostic, Source};

/// Why a file gives no source.
pub enum Unreadable {
    /// It cannot be opened or read.
    Missing(Diagnostic),
    /// What it holds is not text.
    NotText(Diagnostic),
}

impl From<Unreadable> for Diagnostic {
    fn from((Unreadable::Missing(error) | Unreadable::NotText(error)): Unreadable) -> Diagnostic {
        error
    }
}

/// The text of the file at `path`, under that name.
pub fn read_source(path: &Path) -> Result<Arc<Source>, Unreadable> {
    let name = path.display().to_string();
    let missing = |error| Diagnostic::error(format!("can't read {name}: {error}"));
    let bytes = std::fs::read(path).map_err(|error| Unreadable::Missing(missing(error)))?;
    Source::decode(name, &bytes).map_err(Unreadable::NotText)
}
