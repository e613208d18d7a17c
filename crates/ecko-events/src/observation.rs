//! What a test file did, besides passing or failing: the facts behind watching and coverage.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::stamp::{Stamp, Version};

/// One fact from a test process. Paths are absolute.
#[derive(Debug, Serialize, Deserialize)]
pub enum Observation {
    /// It is about to read, for the first time, what has this stamp.
    Read(OsString, Stamp),
    /// It is about to write to what has this version.
    Writing(OsString, Version),
    /// That write is over, and has left this version.
    Wrote(OsString, Version),
    Spawned,
    /// Points of this file that it has reached since it last said so.
    Reached(OsString, Vec<Mark>),
}

/// A place in a file that evaluation can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mark {
    pub start: u32,
    pub end: u32,
    /// Whether it is the way past the code there, and not into it.
    pub is_bypass: bool,
}
