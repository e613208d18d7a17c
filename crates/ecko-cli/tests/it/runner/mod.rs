//! `ecko test`, end to end.

mod choosing;
mod command;
mod coverage;
mod formats;
mod harness;
mod outcomes;
#[cfg(unix)]
mod processes;
mod report;
mod verdict;
#[cfg(unix)]
mod watching;
