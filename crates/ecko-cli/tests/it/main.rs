//! End-to-end tests of the `ecko` binary.

mod ai;
mod awkward;
mod checks;
mod data_bounds;
mod editor;
mod examples_in_docs;
mod fmt;
#[cfg(target_os = "linux")]
mod hardening;
mod library;
mod limits;
mod mutation;
mod newcomer;
mod packages;
mod project;
mod runner;
mod search;
#[cfg(unix)]
mod shipping;
mod suite;
mod system;
mod tasks;
