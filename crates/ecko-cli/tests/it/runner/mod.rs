//! `ecko test`, end to end.

mod choosing;
mod command;
mod coverage;
mod false_greens;
mod formats;
mod gates;
mod harness;
mod outcomes;
#[cfg(unix)]
mod processes;
mod report;
mod rerun;
#[cfg(unix)]
mod shared_imports;
mod snapshots;
mod verdict;
#[cfg(unix)]
mod watching;
