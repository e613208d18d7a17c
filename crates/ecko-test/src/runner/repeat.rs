//! How a file's cases have done over the runs of `--repeat`. Only the last run is reported.

use std::collections::{BTreeMap, HashMap};

use ecko_events::event::{Failure, Status};

#[derive(Default)]
pub(super) struct History {
    /// By a case's full name, and which of the cases with that name it is.
    records: BTreeMap<(String, usize), Record>,
    /// How many cases of each name the current run has had.
    seen: HashMap<String, usize>,
    runs: usize,
}

#[derive(Default)]
struct Record {
    passes: usize,
    fails: usize,
    first_failures: Vec<Failure>,
}

impl History {
    pub fn begin_run(&mut self) {
        self.seen.clear();
        self.runs += 1;
    }

    /// Notes how a case did, and gives its status over all runs so far, with `failures` to match.
    pub fn weigh(&mut self, name: String, status: Status, failures: &mut Vec<Failure>) -> Status {
        let seen = self.seen.entry(name.clone()).or_default();
        *seen += 1;
        let record = self.records.entry((name, *seen)).or_default();
        record.passes += usize::from(status == Status::Passed);
        record.fails += usize::from(status == Status::Failed);
        if status == Status::Failed && record.fails == 1 {
            record.first_failures.clone_from(failures);
        }
        if record.fails == 0 || status == Status::Failed && record.passes == 0 {
            return status;
        }
        *failures = record.as_flaky("", self.runs);
        Status::Failed
    }

    /// The failures of what the current run has not reported, such as the file's own code.
    pub fn unreported(&self) -> Vec<Failure> {
        let missed = self.records.iter().filter(|((name, occurrence), record)| {
            record.fails > 0 && self.seen.get(name).is_none_or(|seen| seen < occurrence)
        });
        missed
            .flat_map(|((name, _), record)| record.as_flaky(&format!("{name} "), self.runs))
            .collect()
    }
}

impl Record {
    fn as_flaky(&self, subject: &str, runs: usize) -> Vec<Failure> {
        let mut failures = self.first_failures.clone();
        if let Some(Failure { message, .. }) = failures.first_mut() {
            *message = format!("flaky: {subject}failed {} of {runs} runs: {message}", self.fails);
        }
        failures
    }
}
