//! Tells the changes that a run made itself from the saves that were made while it ran.
//!
//! Each write through the library reports the version that it found and the one that it left, so any
//! other version is someone else's. What a program that the tests start writes is not known, and
//! shows only by changing in run after run.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use ecko_events::stamp::{Stamp, Version};

use super::inputs::Inputs;
use crate::observed::{Footprint, Versions, Writes};

/// How many runs in a row may end with an input changed, before what the tests did unseen is taken
/// for the cause.
const RESTLESS_RUNS: usize = 3;
/// The same for a file whose writes were all seen. They can still race, or be cut off by a kill.
const RESTLESS_RUNS_IN_SIGHT: usize = 10;

/// What one run may have done to the file system.
#[derive(Default)]
pub(super) struct Effects {
    pub reports: BTreeSet<PathBuf>,
    writes: BTreeMap<PathBuf, Versions>,
    spawned: bool,
}

impl Effects {
    /// Takes in one test file's run. `inputs` are still as they were before it.
    pub fn add(&mut self, footprint: &Footprint, inputs: &Inputs) {
        self.spawned |= footprint.spawned;
        for (path, Writes { first_found, versions, .. }) in &footprint.writes {
            let all = self.writes.entry(path.clone()).or_default();
            all.left.extend(&versions.left);
            all.surprises.extend(&versions.surprises);
            if inputs.seen(path).any(|seen| seen.version() != *first_found) {
                all.surprises.insert(*first_found);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.reports.is_empty() && self.writes.is_empty() && !self.spawned
    }

    /// Whether the run accounts for all the difference between what a reader saw and what is `now`.
    fn explains(&self, path: &Path, seen: &Stamp, now: &Stamp) -> bool {
        match (seen, now, self.writes.get(path)) {
            _ if self.reports.contains(path) => true,
            (Stamp::Directory { names: before }, Stamp::Directory { names }, _) => {
                names.symmetric_difference(before).all(|name| self.names(&path.join(name)))
            }
            (_, Stamp::Directory { .. }, _) => self.names(path),
            (_, Stamp::Missing, versions) => {
                self.changed_above(path)
                    || versions.is_some_and(|it| it.left.contains(&Version::Missing))
                    || matches!(seen, Stamp::Directory { .. }) && self.names(path)
            }
            (_, _, Some(Versions { left, surprises })) => {
                left.contains(&now.version())
                    && surprises
                        .iter()
                        .all(|found| *found == Version::Missing || left.contains(found))
            }
            (_, _, None) => false,
        }
    }

    /// Whether the run wrote at or below `path`, or has it as a companion such as `app.db-wal` or
    /// `app.log.1`.
    fn names(&self, path: &Path) -> bool {
        let next = self.writes.range(path.to_owned()..).next();
        let text = path.to_string_lossy();
        let is_companion = |(stem, ending): (&str, &str)| {
            (matches!(ending, "wal" | "shm" | "journal") || ending.parse::<u16>().is_ok())
                && self.writes.contains_key(Path::new(stem))
        };
        next.is_some_and(|(next, _)| next.starts_with(path))
            || self.reports.iter().any(|report| report.starts_with(path))
            || text.rsplit_once(['-', '.']).is_some_and(is_companion)
    }

    /// Whether a directory around `path` was made, moved or removed.
    fn changed_above(&self, path: &Path) -> bool {
        let mut above = path.ancestors().skip(1).filter_map(|above| self.writes.get(above));
        above.any(|versions| !versions.left.is_empty())
    }

    /// How many runs in a row a change to `path` that it does not explain gets. `None` if the tests
    /// cannot be the cause.
    fn patience(&self, path: &Path) -> Option<usize> {
        let is_unseen = self.spawned || self.changed_above(path);
        let is_code = path.extension().is_some_and(|it| it == "ecko");
        match (is_unseen, self.names(path)) {
            (true, is_written) if is_written || !is_code => Some(RESTLESS_RUNS),
            (_, is_written) => is_written.then_some(RESTLESS_RUNS_IN_SIGHT),
        }
    }
}

#[derive(Default)]
pub(super) struct OwnWrites {
    restless_runs: usize,
    /// Inputs that have been found to change whenever the tests run.
    generated: HashSet<PathBuf>,
    /// The contents that an input last had during a run, and then after it. A program that makes
    /// the same change in each run is told by this, and hides no other.
    last_change: HashMap<PathBuf, (BTreeSet<u64>, u64)>,
}

/// The inputs that changed during a run, other than those that it is known to have changed itself.
#[derive(Default)]
pub(super) struct Sorted {
    pub saved: BTreeSet<PathBuf>,
    /// Those that are taken for the work of the tests. They are named, since that is a guess.
    pub given_up: Vec<PathBuf>,
}

impl OwnWrites {
    /// Looks at `candidates` after a run, and takes those that it changed itself as they now are.
    pub fn sort(
        &mut self,
        inputs: &mut Inputs,
        candidates: BTreeSet<PathBuf>,
        effects: &Effects,
    ) -> Sorted {
        let mut sorted = Sorted::default();
        let (mut is_restless, mut has_learned) = (false, false);
        for path in candidates {
            let now = Stamp::of(&path);
            let contents = now.contents();
            let unexplained = inputs
                .seen(&path)
                .filter(|seen| **seen != now && !effects.explains(&path, seen, &now));
            let before: BTreeSet<_> =
                unexplained.map(Stamp::contents).filter(|seen| *seen != contents).collect();
            let patience = effects.patience(&path);
            let change = (before, contents);
            let is_repeated = patience.is_some() && self.last_change.get(&path) == Some(&change);
            if !change.0.is_empty() && !is_repeated {
                self.last_change.insert(path.clone(), change);
                let is_lost_cause =
                    |runs| self.generated.contains(&path) || self.restless_runs + 1 >= runs;
                if !patience.is_some_and(is_lost_cause) {
                    is_restless |= patience.is_some();
                    sorted.saved.insert(path);
                    continue;
                }
                has_learned |= self.generated.insert(path.clone());
                sorted.given_up.push(path.clone());
            }
            inputs.refresh(&path, now);
        }
        self.restless_runs = if is_restless && !has_learned { self.restless_runs + 1 } else { 0 };
        sorted
    }

    /// Notes a change that starts a run. If no run made it, a person edits the file after all.
    pub fn saw_save(&mut self, path: &Path) {
        self.generated.remove(path);
        if self.last_change.get(path).is_some_and(|(_, left)| *left != Stamp::of(path).contents()) {
            self.last_change.remove(path);
        }
    }
}
