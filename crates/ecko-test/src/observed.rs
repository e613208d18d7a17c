//! What the runner keeps of a file's observations, for watching and coverage.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ecko_events::observation::{Mark, Observation};
use ecko_events::stamp::{Stamp, Version};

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

/// One test process's writes to one path.
pub(crate) struct Writes {
    pub first_found: Version,
    /// How the path was when the process last looked.
    latest: Version,
    /// Tasks can write at the same time.
    under_way: usize,
    pub versions: Versions,
}

#[derive(Default)]
pub(crate) struct Versions {
    /// Those that the tests made.
    pub left: HashSet<Version>,
    /// Those that a test came upon and wrote over, in place of the one that was expected.
    pub surprises: HashSet<Version>,
}

impl Writes {
    pub fn new(read: Option<Version>, first_found: Version) -> Writes {
        let latest = read.unwrap_or(first_found);
        Writes { first_found, latest, under_way: 0, versions: Versions::default() }
    }

    pub fn begin(&mut self, found: Version) {
        if self.under_way == 0 && std::mem::replace(&mut self.latest, found) != found {
            self.versions.surprises.insert(found);
        }
        self.under_way += 1;
    }

    pub fn end(&mut self, left: Version) {
        self.under_way = self.under_way.saturating_sub(1);
        // A write that changed nothing has no claim to what it found.
        if std::mem::replace(&mut self.latest, left) != left {
            self.versions.left.insert(left);
        }
    }
}
