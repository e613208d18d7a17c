//! The remarks of the command itself.

use std::io::{self, Write};

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic when stderr is closed.
pub(crate) fn say(line: std::fmt::Arguments) {
    _ = writeln!(io::stderr(), "{line}");
}
