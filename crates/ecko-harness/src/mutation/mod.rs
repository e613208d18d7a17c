//! The test process's part of `ecko test --mutate`.
//!
//! `mutants` lists the changes to a file's text. A `lab` runs a test file: once to make a `survey`,
//! and then for each mutant. `deeds` says which effects count as the same, `conduct` which of them a
//! mutant may have, and `sharing` whether a file's cases can be run apart. `offspring` takes all that
//! into an `ecko` that a case starts.

mod conduct;
mod deeds;
mod lab;
mod mutants;
mod offspring;
mod sharing;
mod survey;

pub use self::lab::Fork;
pub(crate) use self::lab::Lab;
pub use self::mutants::subject;
pub use self::offspring::Offspring;
