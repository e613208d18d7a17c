//! The reports of Ecko's test runner: events in, text out.
//!
//! Each format is a `Reporter`, which sees the events and writes bytes. [`Reports`] feeds all those
//! of one run.

mod console;
mod coverage;
mod format;
mod github;
mod json;
mod junit;
mod list;
mod markdown;
mod mrf;
pub mod mutation;
mod pretty;
mod reporter;
mod reports;
mod saved_output;
mod short;
mod spool;
mod status_line;
mod tap;
mod terminal;

pub use self::format::{Format, ReportFile, Settings};
pub use self::junit::write_junit;
pub use self::markdown::inline as markdown_text;
pub use self::reporter::{Covered, Share};
pub use self::reports::Reports;
pub use self::status_line::StatusLine;
pub use self::terminal::{Palette, stderr_palette, stdout_palette};
