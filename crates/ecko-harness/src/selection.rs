//! Which of a file's cases run.

use std::collections::HashSet;

use ecko_events::protocol::Job;
use ecko_events::selection::{CaseId, Rerunning, TagSet};
use parking_lot::Mutex;
use regex::Regex;

pub(crate) struct Selection {
    text: Option<String>,
    pattern: Option<Regex>,
    tags: Vec<TagSet>,
    rerun: Rerunning,
    /// The cases that `--rerun` expects, and that have not been declared so far.
    awaited: Mutex<HashSet<CaseId>>,
}

impl Selection {
    pub fn new(job: &Job) -> Result<Selection, regex::Error> {
        Ok(Selection {
            text: job.settings.filter.clone(),
            pattern: job.settings.filter_regex.as_deref().map(Regex::new).transpose()?,
            tags: job.settings.tags.clone(),
            rerun: job.rerun.clone(),
            awaited: Mutex::new(match &job.rerun {
                Rerunning::Except { expected, .. } => expected.clone(),
                Rerunning::All | Rerunning::Only(_) => HashSet::new(),
            }),
        })
    }

    pub fn is_everything(&self) -> bool {
        self.text.is_none()
            && self.pattern.is_none()
            && self.tags.is_empty()
            && matches!(self.rerun, Rerunning::All)
    }

    /// The cases that `--rerun` expected and that never came.
    pub fn vanished(&self) -> Vec<CaseId> {
        self.awaited.lock().iter().copied().collect()
    }

    pub fn takes(&self, groups: &[String], name: &str, has_tag: impl Fn(&str) -> bool) -> bool {
        let groups = || groups.iter().map(String::as_str);
        let names = || groups().chain([name]);
        let is_rerun = match &self.rerun {
            Rerunning::All => true,
            Rerunning::Only(cases) => cases.contains(&CaseId::new(groups(), name)),
            Rerunning::Except { cases, .. } => {
                let id = CaseId::new(groups(), name);
                self.awaited.lock().remove(&id);
                !cases.contains(&id)
            }
        };
        is_rerun
            && self.text.as_ref().is_none_or(|text| names().any(|name| name.contains(text)))
            && self
                .pattern
                .as_ref()
                .is_none_or(|pattern| names().any(|name| pattern.is_match(name)))
            && (self.tags.is_empty() || self.tags.iter().any(|set| set.accepts(&has_tag)))
    }
}
