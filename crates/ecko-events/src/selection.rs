//! How the runner names the cases that it wants run.

use std::collections::HashSet;
use std::hash::Hasher;
use std::str::FromStr;

use fnv::FnvHasher;
use serde::{Deserialize, Serialize};

/// Names a case within its file. Cases with the same groups and name share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CaseId([u8; 8]);

impl CaseId {
    pub fn new<'a>(groups: impl IntoIterator<Item = &'a str>, name: &'a str) -> CaseId {
        let mut hasher = FnvHasher::default();
        for part in groups.into_iter().chain([name]) {
            hasher.write(part.as_bytes());
            hasher.write_u8(0xff);
        }
        CaseId(hasher.finish().to_le_bytes())
    }
}

/// The cases of a file that its record allows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Rerunning {
    All,
    Only(HashSet<CaseId>),
    /// The cases in `expected` are among the others, unless the file has changed.
    Except {
        cases: HashSet<CaseId>,
        expected: HashSet<CaseId>,
    },
}

/// Tags that a case must have and tags that it must lack: `a,!b`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TagSet(String);

impl TagSet {
    /// Each tag, with whether it is wanted.
    fn terms(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0.split(',').map(str::trim).map(|term| match term.strip_prefix('!') {
            Some(tag) => (tag.trim(), false),
            None => (term, true),
        })
    }

    pub fn accepts(&self, has: impl Fn(&str) -> bool) -> bool {
        self.terms().all(|(tag, wanted)| has(tag) == wanted)
    }
}

impl FromStr for TagSet {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<TagSet, Self::Err> {
        let set = TagSet(text.to_owned());
        if set.terms().any(|(tag, _)| tag.is_empty()) {
            return Err("expected tags between commas, such as db,!slow");
        }
        Ok(set)
    }
}

impl std::fmt::Display for TagSet {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}
