//! Turns the messages of one test process into events.
//!
//! Nothing here assumes that the process lives to send another message. A file passes only if it
//! said that it had finished, and then ended in the ordinary way.

use std::cmp::Ordering;
use std::ffi::OsString;
use std::mem;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use ecko_events::capture::Capture;
use ecko_events::event::{
    Case, Declaration, Detail, Event, Failure, Hook, Kind, Note, Status, Tally, full_name,
};
use ecko_events::protocol::Message;
use ecko_events::selection::CaseId;
use ecko_events::text::counted;

use super::repeat::History;
use crate::last_run::Outcomes;
use crate::observed::Observed;
use crate::options::Options;

/// How long a test process has to notice a timeout by itself.
const TIMEOUT_GRACE: Duration = Duration::from_secs(2);
const MAX_FAILURES: usize = 1000;
const MAX_NOTES: usize = 10_000;

/// Why a test process is no more.
pub(super) enum Ending {
    Exited(ExitStatus),
    /// The runner ended it, or lost it.
    Stopped(Failure),
}

pub(super) struct Collector<'a> {
    options: &'a Options,
    /// Made and not yet taken.
    pub events: Vec<Event>,
    pub observed: Observed,
    /// How the earlier runs of `--repeat` went.
    pub history: Option<History>,
    outcomes: Outcomes,
    began: Instant,
    announced: bool,
    tally: Tally,
    groups: Vec<(String, Tally)>,
    running: Option<Running>,
    /// The code outside every case, which is reported as one if it fails or skips.
    top_level: Running,
    file_skipped: Option<String>,
    /// When the current case, hook or stretch of top-level code began, and its timeout.
    step: (Instant, u64),
    temp_dirs: Vec<OsString>,
    /// Set at the file's end, to whether every case ran.
    finished: Option<bool>,
}

/// A case without its verdict.
struct Running {
    declared: Declaration,
    began: Instant,
    timeout_ms: u64,
    hook: Option<Hook>,
    hooks: Vec<Hook>,
    failures: Vec<Failure>,
    unlisted_failures: usize,
    notes: Vec<Note>,
    output: Capture,
}

impl Running {
    fn new(declared: Declaration, timeout_ms: u64) -> Running {
        Running {
            declared,
            began: Instant::now(),
            timeout_ms,
            hook: None,
            hooks: Vec::new(),
            failures: Vec::new(),
            unlisted_failures: 0,
            notes: Vec::new(),
            output: Capture::default(),
        }
    }

    fn fail(&mut self, failure: Failure) {
        match self.failures.len() < MAX_FAILURES {
            true => self.failures.push(failure),
            false => self.unlisted_failures += 1,
        }
    }
}

impl<'a> Collector<'a> {
    pub fn new(options: &'a Options) -> Collector<'a> {
        Collector {
            options,
            events: Vec::new(),
            observed: Observed::new(),
            history: None,
            outcomes: Outcomes::default(),
            began: Instant::now(),
            announced: false,
            tally: Tally::default(),
            groups: Vec::new(),
            running: None,
            top_level: Running::new(Declaration::top_level(), 0),
            file_skipped: None,
            step: (Instant::now(), options.timeout),
            temp_dirs: Vec::new(),
            finished: None,
        }
    }

    pub fn take(&mut self, message: Message) {
        match (message, &mut self.running) {
            (Message::Printed(output), Some(case)) if !self.options.no_capture => {
                case.output.push(&output.bytes);
            }
            (Message::Printed(output) | Message::PrintedAside(output), _) => {
                self.events.push(Event::Output(output));
            }
            (Message::Notice(text), _) => self.events.push(Event::Notice(text)),
            (Message::TempDirMade(path), _) => self.temp_dirs.push(path),
            (Message::TempDirRemoved(path), _) => self.temp_dirs.retain(|made| *made != path),
            (Message::GroupStarted(name), _) => {
                self.announce();
                self.groups.push((name.clone(), Tally::default()));
                self.events.push(Event::GroupStarted(name));
            }
            (Message::GroupFinished, _) => self.close_group(),
            (Message::Listed(name), _) => {
                self.announce();
                self.events.push(Event::Listed(name));
            }
            (Message::CaseStarted { declared, timeout_ms }, _) => {
                self.announce();
                let case = self.running.insert(Running::new(declared, timeout_ms));
                self.step = (case.began, timeout_ms);
            }
            (Message::StepStarted(hook), Some(case)) => {
                case.hook = hook;
                case.hooks.extend(hook);
                self.step =
                    (Instant::now(), hook.map_or(case.timeout_ms, |_| self.options.timeout));
            }
            (Message::Noted(note), Some(case)) => match case.notes.len().cmp(&MAX_NOTES) {
                Ordering::Less => case.notes.push(note),
                Ordering::Equal => {
                    let remark = format!("only the first {MAX_NOTES} checks and calls are shown");
                    case.notes.push(Note::Remark(remark));
                }
                Ordering::Greater => {}
            },
            (Message::Observed(observation), _) => self.observed.add(observation),
            (Message::Unchecked(contract), _) => self.events.push(Event::Unchecked(contract)),
            (Message::StepStarted(_) | Message::Noted(_), None) => {}
            (Message::Surveyed(_) | Message::Tried(..), _) => {}
            (Message::CaseFailed(failure), Some(case)) => case.fail(failure),
            (Message::CaseFailed(failure) | Message::FileFailed(failure), _) => {
                self.top_level.fail(failure);
            }
            (Message::CaseFinished { status, reason, duration }, running) => {
                if let Some(case) = running.take() {
                    self.conclude(case, status, reason, duration);
                }
                self.step = (Instant::now(), self.options.timeout);
            }
            (Message::FileSkipped(reason), _) => self.file_skipped = Some(reason),
            (Message::CutShort, _) => self.outcomes.file_failed = true,
            (Message::Vanished(cases), _) => self.outcomes.vanished = cases,
            (Message::Settling(time), _) => {
                self.step = (Instant::now() + time, self.options.timeout);
            }
            (Message::Finished { whole }, _) => self.finished = Some(whole),
        }
    }

    /// Whether the file ran to its end without a case that `--rerun` expected. If so, it is ready to
    /// hear of a second process for the same file.
    pub fn starts_over(&mut self) -> bool {
        self.step = (Instant::now(), self.options.timeout);
        !self.outcomes.vanished.is_empty() && self.finished.take_if(|whole| !*whole).is_some()
    }

    pub fn has_failed(&self) -> bool {
        self.tally.failed > 0
    }

    /// The name of the case in flight, and when it began.
    pub fn running_case(&self) -> Option<(String, Instant)> {
        let case = self.running.as_ref()?;
        Some((case.declared.name.clone(), case.began))
    }

    /// The failure to report if the process has ignored its timeout for too long.
    pub fn overdue(&self) -> Option<Failure> {
        let (began, timeout_ms) = self.step;
        let allowed = Duration::from_millis(timeout_ms) + TIMEOUT_GRACE;
        (timeout_ms > 0 && began.elapsed() > allowed).then(|| {
            let note = "it could not be stopped, so the rest of the file did not run";
            Failure {
                details: vec![Detail::Note(note.to_owned())],
                ..Failure::timed_out(timeout_ms)
            }
        })
    }

    /// Makes the last events. Returns the outcomes, and whether they are all the file's cases'.
    pub fn finish(&mut self, ending: Ending, is_last_run: bool) -> (Outcomes, bool) {
        let fault = match ending {
            Ending::Exited(status) if status.success() && self.finished.is_some() => None,
            Ending::Exited(status) => Some(Failure::ended_early(&crate::process::describe(status))),
            Ending::Stopped(failure) => Some(failure),
        };
        self.outcomes.file_failed |= fault.is_some();
        match (self.running.take(), fault) {
            (Some(mut case), fault) => {
                let mut fault =
                    fault.unwrap_or_else(|| Failure::new("the file ended during this case"));
                fault.place.clone_from(&case.declared.place);
                case.fail(fault.in_hook(case.hook));
                let duration = case.began.elapsed();
                self.conclude(case, Status::Failed, String::new(), duration);
            }
            (None, Some(fault)) => self.top_level.fail(fault),
            (None, None) => {}
        }
        while !self.groups.is_empty() {
            self.close_group();
        }
        let is_clean = self.top_level.failures.is_empty();
        if let Some(history) = self.history.take_if(|_| is_last_run && is_clean) {
            self.top_level.failures = history.unreported();
        }
        let top_level =
            mem::replace(&mut self.top_level, Running::new(Declaration::top_level(), 0));
        if !top_level.failures.is_empty() {
            self.conclude(top_level, Status::Failed, String::new(), Duration::ZERO);
        } else if let Some(reason) = self.file_skipped.take() {
            self.conclude(top_level, Status::Skipped, reason, Duration::ZERO);
        }
        for path in &self.temp_dirs {
            if let Err(error) = ecko_events::files::remove_tree(Path::new(path)) {
                self.events
                    .push(Event::Notice(format!("cannot remove {}: {error}", path.display())));
            }
        }
        self.events.push(Event::FileFinished { tally: self.tally, duration: self.began.elapsed() });
        let (options, whole) = (self.options, self.finished == Some(true));
        // A rerun leaves out only what is on record.
        let completes = options.rerun.is_some() && options.quoted_selection().is_none();
        self.outcomes.is_complete = whole || completes && !options.fail_fast;
        (mem::take(&mut self.outcomes), whole)
    }

    fn conclude(&mut self, mut case: Running, status: Status, reason: String, duration: Duration) {
        let name =
            self.history.is_some().then(|| full_name(&self.group_names(), &case.declared.name));
        let status = match self.history.as_mut().zip(name) {
            Some((history, name)) => history.weigh(name, status, &mut case.failures),
            None => status,
        };
        let failed = status == Status::Failed;
        match case.declared.kind {
            Kind::Case => {
                let groups = self.groups.iter().map(|(name, _)| name.as_str());
                self.outcomes.cases.push((CaseId::new(groups, &case.declared.name), failed));
            }
            Kind::AfterAll if !failed => return self.events.push(Event::TornDown),
            Kind::AfterAll | Kind::File => self.outcomes.file_failed |= failed,
        }
        self.announce();
        self.tally.count(status);
        self.groups.iter_mut().for_each(|(_, tally)| tally.count(status));
        if case.unlisted_failures > 0 {
            case.failures.push(Failure::new(counted(case.unlisted_failures, "more failure")));
        }
        let shows_output = failed || self.options.show_output;
        let keeps_output = shows_output || self.options.save_output.is_some();
        self.events.push(Event::Case(Box::new(Case {
            declared: case.declared,
            groups: self.group_names(),
            status,
            reason,
            failures: case.failures,
            hooks: case.hooks,
            notes: case.notes,
            output: if keeps_output { case.output.into_bytes() } else { Vec::new() },
            shows_output,
            duration,
        })));
    }

    fn announce(&mut self) {
        if !mem::replace(&mut self.announced, true) {
            self.events.push(Event::FileStarted);
        }
    }

    fn close_group(&mut self) {
        if let Some((name, tally)) = self.groups.pop() {
            self.events.push(Event::GroupFinished { name, tally });
        }
    }

    fn group_names(&self) -> Vec<String> {
        self.groups.iter().map(|(name, _)| name.clone()).collect()
    }
}
