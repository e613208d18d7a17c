//! What a test file did, besides passing or failing: the facts behind watching and coverage.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ecko_eval::probes::Point;
use ecko_syntax::Span;
use serde::{Deserialize, Serialize};

use crate::watch::{Stamp, Version, Writes};

/// One fact from a test process. Paths are absolute.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Observation {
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

/// A [`Point`] as it is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Mark(bool, u32, u32);

impl From<Point> for Mark {
    fn from(point: Point) -> Mark {
        let (Point::Start(Span { start, end }) | Point::Bypass(Span { start, end })) = point;
        Mark(matches!(point, Point::Bypass(_)), start, end)
    }
}

/// The latest run of one test file.
pub(crate) struct Observed {
    pub failed: bool,
    /// Taken by the watcher, so it is there only for a file that has just run.
    pub footprint: Option<Footprint>,
    pub reached: HashMap<PathBuf, HashSet<Mark>>,
}

/// A run's dealings with the file system.
#[derive(Default)]
pub(crate) struct Footprint {
    pub reads: HashMap<PathBuf, Stamp>,
    pub writes: HashMap<PathBuf, Writes>,
    /// Whether it started a program, which may have written anything.
    pub spawned: bool,
}

impl Observed {
    pub fn new() -> Observed {
        Observed { failed: false, footprint: Some(Footprint::default()), reached: HashMap::new() }
    }

    pub fn add(&mut self, observation: Observation) {
        let footprint = self.footprint.get_or_insert_default();
        match observation {
            Observation::Read(path, stamp) => _ = footprint.reads.insert(path.into(), stamp),
            Observation::Writing(path, found) => {
                let read = footprint.reads.get(Path::new(&path)).map(Stamp::version);
                let first = || Writes::new(read, found);
                footprint.writes.entry(path.into()).or_insert_with(first).begin(found);
            }
            Observation::Wrote(path, left) => {
                if let Some(writes) = footprint.writes.get_mut(Path::new(&path)) {
                    writes.end(left);
                }
            }
            Observation::Spawned => footprint.spawned = true,
            Observation::Reached(path, marks) => {
                self.reached.entry(path.into()).or_default().extend(marks)
            }
        }
    }
}
