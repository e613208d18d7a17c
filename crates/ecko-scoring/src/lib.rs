//! `ecko eval`: scores a real model's answers, and says whether a change made them better.
//!
//! `command` has each file declare its `suite`s, and checks them all before any row is paid for.
//! `rows` then runs them. A `watcher` sees every request, and answers from the `journal` what an
//! earlier run has paid for. `verdict` turns the `outcome`s and the `baseline` into findings with
//! `statistics`, and `report` words those.

#![warn(missing_docs)]

mod baseline;
mod command;
mod journal;
mod options;
mod outcome;
mod progress;
mod report;
mod rows;
mod statistics;
mod suite;
mod verdict;
mod watcher;

pub use self::command::run;
pub use self::options::Options;
