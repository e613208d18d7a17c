//! One worker, with a temporary directory of its own, and the test processes that it makes.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use ecko_events::mutation::{Assignment, Bounds, OUTSIDE, Survey, Trial, Verdict};
use ecko_events::protocol::{Job, Message, Settings};
use ecko_events::selection::Rerunning;

use super::Halt;
use crate::discover::TestFile;
use crate::options::Options;
use crate::process::Worker;
use crate::runner::{Interrupt, Runner};

const TICK: Duration = Duration::from_millis(40);

pub(super) struct Lane<'a> {
    options: &'a Options,
    settings: Settings,
    interrupt: Interrupt,
    scratch: PathBuf,
    worker: Option<Worker>,
}

impl<'a> Lane<'a> {
    pub fn new(options: &'a Options, runner: &Runner, scratch: PathBuf) -> Lane<'a> {
        let settings = Settings {
            update: false,
            keep_temp: false,
            narrates: false,
            watches: false,
            covers: false,
            traces_lines: false,
            stop_marker: None,
            ..runner.settings.clone()
        };
        Lane { options, settings, interrupt: runner.interrupt.clone(), scratch, worker: None }
    }

    /// The survey of `file`, or the verdict that it got instead.
    pub fn survey(&mut self, file: &TestFile) -> Result<Result<Survey, Verdict>, Halt> {
        let mut outcome = Err(crashed());
        // Following every statement takes its time.
        let timeout_ms = self.options.timeout.saturating_mul(10);
        self.follow(file, timeout_ms, None, |messages| {
            for message in messages {
                match message {
                    Message::Surveyed(survey) => outcome = Ok(*survey),
                    Message::Tried(_, verdict) => outcome = Err(verdict),
                    _ => {}
                }
            }
            true
        })?;
        Ok(outcome)
    }

    /// Runs `file` for each trial, for no longer than the time beside it. `tell` hears each verdict.
    pub fn try_all(
        &mut self,
        file: &TestFile,
        bounds: &Bounds,
        trials: &[(Trial, Duration)],
        mut tell: impl FnMut(usize, Verdict),
    ) -> Result<(), Halt> {
        // Where the runner's own patience ends first, the test process need not watch the clock.
        let longest = trials.iter().map(|(_, time)| time.as_millis()).max().unwrap_or(0);
        let timeout_ms = Some(self.options.timeout).filter(|ms| u128::from(*ms) < longest);
        let mut next = 0;
        while next < trials.len() {
            let (first, mut began, mut is_overdue) = (next, Instant::now(), false);
            let rest = trials[first..].iter().map(|(trial, _)| trial.clone()).collect();
            let assigned = Some((bounds.clone(), rest));
            self.follow(file, timeout_ms.unwrap_or(0), assigned, |messages| {
                for message in messages {
                    if let Message::Tried(index, verdict) = message
                        && first + index == next
                    {
                        tell(next, verdict);
                        (next, began) = (next + 1, Instant::now());
                    }
                }
                // Steps catch a mutant that computes without end. This is for one that waits.
                if !is_overdue && trials.get(next).is_some_and(|(_, time)| began.elapsed() > *time)
                {
                    tell(next, Verdict::Endless);
                    (next, is_overdue) = (next + 1, true);
                }
                !is_overdue
            })?;
            if next == first {
                tell(next, crashed());
                next += 1;
            }
        }
        Ok(())
    }

    /// Runs one test process, until it and all that it left behind are gone. `hear` is called at
    /// least once a tick, and says whether the process may go on.
    fn follow(
        &mut self,
        file: &TestFile,
        timeout_ms: u64,
        trials: Option<(Bounds, Vec<Trial>)>,
        mut hear: impl FnMut(Vec<Message>) -> bool,
    ) -> Result<(), Halt> {
        let is_interrupted = || self.interrupt.status().is_some();
        if is_interrupted() {
            return Err(Halt::Interrupted);
        }
        let worker = match &mut self.worker {
            Some(worker) if worker.is_usable() => worker,
            spent => spent.insert(Worker::start(&self.options.environment())?),
        };
        worker.send(&Job {
            name: file.name.clone(),
            path: file.path.clone().into(),
            rerun: Rerunning::All,
            settings: Settings { timeout_ms, ..self.settings.clone() },
            assignment: Some(Assignment { scratch: self.scratch.clone().into(), trials }),
        })?;
        loop {
            let mut messages = Vec::new();
            let has_ended = worker.receive(TICK, &mut messages)?.is_some();
            let goes_on = hear(messages) && !is_interrupted();
            if has_ended {
                return if is_interrupted() { Err(Halt::Interrupted) } else { Ok(()) };
            }
            if !goes_on {
                worker.stop();
            }
        }
    }
}

fn crashed() -> Verdict {
    Verdict::Killed(OUTSIDE, "the process ended before the end of the file".to_owned())
}
