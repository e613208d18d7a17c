//! The part of lowering that chooses fast paths.

mod assign;
mod calls;
mod edits;
pub(crate) mod fusion;
pub(crate) mod liveness;
mod plan;
mod proof;
mod scans;
mod stores;
