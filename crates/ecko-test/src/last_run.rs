//! Remembers how each case did when it last ran, for `--rerun`.
//!
//! Each directory of test files has one record in the user's cache directory, so that it does not
//! matter where a run starts. A record is only a cache: one that cannot be read or written is the
//! same as none.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::hash::Hasher;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use ecko_events::selection::{CaseId, Rerunning};
use fnv::FnvHasher;
use serde::{Deserialize, Serialize};

use crate::options::Rerun;

/// Its number changes with the format of a record.
const DIRECTORY: &str = "ecko/last-run-2";

/// How the cases of one file did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outcomes {
    /// Each case, and whether it failed. In a record they are sorted, and none repeats.
    pub cases: Vec<(CaseId, bool)>,
    /// A failure outside every case or an early end, which only a run of the whole file can clear.
    pub file_failed: bool,
    /// Whether `cases` has had every case of the file.
    pub is_complete: bool,
    /// Cases to forget.
    #[serde(skip)]
    pub vanished: Vec<CaseId>,
}

type Record = BTreeMap<OsString, Outcomes>;

/// The records that a run has needed so far, by directory.
#[derive(Default)]
pub(crate) struct Records {
    read: HashMap<PathBuf, Record>,
    changed: HashMap<PathBuf, Record>,
    /// What has yet to be compared with them: a file, its outcomes, and whether it ran whole.
    noted: Vec<(PathBuf, Outcomes, bool)>,
}

impl Records {
    /// The cases to run of the file at `real_path`, or `None` if there can be none.
    pub fn choose(&mut self, real_path: &Path, rerun: Rerun) -> Option<Rerunning> {
        let outcomes = self.last(real_path.parent()?, real_path.file_name()?);
        let those = |failed: bool| -> HashSet<_> {
            outcomes.cases.iter().filter(|case| case.1 == failed).map(|case| case.0).collect()
        };
        let (passed, failed) = (those(false), those(true));
        match rerun {
            Rerun::Missed => {
                Some(Rerunning::Except { cases: &passed | &failed, expected: HashSet::new() })
            }
            Rerun::Failed if outcomes.file_failed => Some(Rerunning::All),
            Rerun::Failed if outcomes.is_complete && failed.is_empty() => None,
            // A case that is not on record may be a failed one under a new name.
            Rerun::Failed => Some(Rerunning::Except { cases: passed, expected: failed }),
        }
    }

    /// Takes in a file's outcomes. After a `whole` run, cases that it did not have are forgotten.
    pub fn note(&mut self, real_path: &Path, new: Outcomes, whole: bool) {
        self.noted.push((real_path.to_owned(), new, whole));
    }

    fn merge(&mut self, real_path: &Path, mut new: Outcomes, whole: bool) {
        let Some((directory, name)) = real_path.parent().zip(real_path.file_name()) else { return };
        let old = self.last(directory, name);
        // Of the entries for one case the first stays: a failure before a pass, the new before the old.
        new.cases.sort_unstable_by_key(|(id, failed)| (*id, !failed));
        if !whole {
            new.file_failed |= old.file_failed;
            new.is_complete |= old.is_complete;
            let vanished: HashSet<_> = new.vanished.drain(..).collect();
            new.cases.extend(old.cases.iter().filter(|(id, _)| !vanished.contains(id)));
            new.cases.sort_by_key(|(id, _)| *id);
        }
        new.cases.dedup_by_key(|(id, _)| *id);
        if *old != new {
            self.changed.entry(directory.to_owned()).or_default().insert(name.to_owned(), new);
        }
    }

    pub fn save(mut self) {
        for (real_path, new, whole) in std::mem::take(&mut self.noted) {
            self.merge(&real_path, new, whole);
        }
        for (directory, changes) in self.changed {
            let Some(path) = record_path(&directory) else { continue };
            let _lock = ecko_events::files::lock(&directory);
            // Read again, since a run of other files may have finished in the meantime.
            let mut record = read(&directory).unwrap_or_default();
            record.extend(changes);
            // No record is better than one that has missed a failure.
            _ = write(&path, &record).or_else(|_| fs::remove_file(&path));
        }
    }

    fn last(&mut self, directory: &Path, name: &OsStr) -> &Outcomes {
        let load = || read(directory).unwrap_or_default();
        self.read
            .entry(directory.to_owned())
            .or_insert_with(load)
            .entry(name.to_owned())
            .or_default()
    }
}

fn record_path(directory: &Path) -> Option<PathBuf> {
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let mut hasher = FnvHasher::default();
    hasher.write(directory.as_os_str().as_encoded_bytes());
    Some(chosen.or_else(dirs::cache_dir)?.join(DIRECTORY).join(format!("{:016x}", hasher.finish())))
}

fn read(directory: &Path) -> Option<Record> {
    postcard::from_bytes(&fs::read(record_path(directory)?).ok()?).ok()
}

fn write(path: &Path, record: &Record) -> io::Result<()> {
    ecko_events::files::replace(path, |file| {
        file.write_all(&postcard::to_stdvec(record).map_err(io::Error::other)?)
    })
}
