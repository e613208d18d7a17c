//! Which of a file's cases run.

use regex::Regex;

use crate::last_run::CaseId;
use crate::options::TagSet;
use crate::protocol::{Job, Rerunning};

pub(super) struct Selection {
    text: Option<String>,
    pattern: Option<Regex>,
    tags: Vec<TagSet>,
    rerun: Rerunning,
}

impl Selection {
    pub fn new(job: &Job) -> Result<Selection, regex::Error> {
        Ok(Selection {
            text: job.settings.filter.clone(),
            pattern: job.settings.filter_regex.as_deref().map(Regex::new).transpose()?,
            tags: job.settings.tags.clone(),
            rerun: job.rerun.clone(),
        })
    }

    pub fn is_everything(&self) -> bool {
        self.text.is_none()
            && self.pattern.is_none()
            && self.tags.is_empty()
            && matches!(self.rerun, Rerunning::All)
    }

    pub fn takes(&self, groups: &[String], name: &str, has_tag: impl Fn(&str) -> bool) -> bool {
        let groups = || groups.iter().map(String::as_str);
        let names = || groups().chain([name]);
        self.text.as_ref().is_none_or(|text| names().any(|name| name.contains(text)))
            && self
                .pattern
                .as_ref()
                .is_none_or(|pattern| names().any(|name| pattern.is_match(name)))
            && (self.tags.is_empty() || self.tags.iter().any(|set| set.accepts(&has_tag)))
            && match &self.rerun {
                Rerunning::All => true,
                Rerunning::Only(ids) => ids.contains(&CaseId::new(groups(), name)),
                Rerunning::Except(ids) => !ids.contains(&CaseId::new(groups(), name)),
            }
    }
}
