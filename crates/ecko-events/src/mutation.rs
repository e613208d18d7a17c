//! Mutants, and what the runner and a test process say about them.
//!
//! A case is known by its number in its file, from 1. All other code counts as [`OUTSIDE`].

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::hash::Hasher;
use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::time::Duration;

use fnv::FnvHasher;
use serde::{Deserialize, Serialize};

use crate::observation::Mark;

/// Stands for the code outside every case, in place of a case's number.
pub const OUTSIDE: usize = 0;

/// A file to mutate.
pub struct Subject {
    /// What reports call it.
    pub name: String,
    /// With links resolved.
    pub path: PathBuf,
    /// Without a byte order mark, and with LF line ends.
    pub text: String,
    /// In the order of the text.
    pub mutants: Vec<Mutant>,
}

pub struct Mutant {
    /// What sort of change it is, such as `boundary`.
    pub kind: &'static str,
    pub edit: Edit,
    pub lines: RangeInclusive<usize>,
    /// The innermost statement, arm or function body that it belongs to.
    pub point: Option<Mark>,
    /// Whether it can run although its point is not reached, as a default or a contract can.
    pub is_ahead: bool,
    /// `None` if no case reaches it.
    pub verdict: Option<Verdict>,
    /// The index of the test file that the verdict comes from.
    pub judge: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    /// In bytes.
    pub range: Range<usize>,
    pub replacement: String,
}

impl Edit {
    pub fn apply(&self, text: &str) -> String {
        [&text[..self.range.start], &self.replacement, &text[self.range.end..]].concat()
    }
}

/// What a test process is to do with its file, in place of an ordinary run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    /// Stands in for the system's temporary directory. Its links are resolved.
    pub scratch: OsString,
    /// `None` asks for a [`Survey`].
    pub trials: Option<(Bounds, Vec<Trial>)>,
}

/// What one run without a mutant has shown of a test file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    pub cases: BTreeMap<usize, Effort>,
    /// The files that it imports, directly or not, and those that a child `ecko` loads.
    pub modules: Vec<Reach>,
    /// Whether a case might do otherwise if others were left out.
    pub shares_state: bool,
    /// The paths that it changed, outside its temporary directory, and whether it did so to all
    /// that is below them.
    pub written: Vec<(OsString, bool)>,
    pub bounds: Bounds,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Effort {
    pub name: String,
    pub steps: u64,
    pub time: Duration,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reach {
    pub path: OsString,
    /// The [`digest`] of its text.
    pub version: u64,
    /// The cases that reach each point, in order.
    pub points: HashMap<Mark, Vec<usize>>,
}

/// What every mutant that runs under one test file is held to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bounds {
    /// Tells whether the file or one of its imports has changed since the survey.
    pub version: u64,
    /// How often each case did the deed with each digest.
    pub deeds: HashMap<(usize, u64), u64>,
    /// The deeds that later ones can depend on, in order. Empty if none reaches the outside world.
    pub route: Vec<Step>,
    /// How long a task waits for others to take the steps that come before its own.
    pub patience: Duration,
    /// Whether any case changes a file outside the temporary directory.
    pub writes_outside: bool,
    /// The most bytes that values took.
    pub memory: usize,
    /// The cases that cannot be held to these bounds.
    pub left_out: Vec<usize>,
}

/// A deed, or a place such as the start of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub case: usize,
    pub digest: u64,
    /// Whether it does more than change a file.
    pub is_outward: bool,
}

/// An edit of the file at `path`, whose text has the [`digest`] `version`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub path: OsString,
    pub version: u64,
    pub edit: Edit,
}

/// One run of a test file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// Without one, the run tests the [`Bounds`].
    pub change: Option<Change>,
    /// In order. `None` for all. With none, the change is only compiled.
    pub cases: Option<Vec<usize>>,
    pub max_steps: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Survived,
    /// This case failed, with this message.
    Killed(usize, String),
    /// This case was about to do what it had not done before.
    Stopped(usize, String),
    Endless,
    /// No case noticed it, but one that reaches it was left out.
    Untried,
    /// The changed text is no program, so it is no mutant either.
    Invalid,
    /// A file has changed since the survey.
    Outdated,
}

impl Verdict {
    pub fn is_noticed(&self) -> bool {
        matches!(self, Verdict::Killed(..) | Verdict::Stopped(..) | Verdict::Endless)
    }
}

pub fn digest(text: &str) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}
