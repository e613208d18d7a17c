//! Runs test files, each in a process of its own, and feeds their events to the reports.
//!
//! Each of the `--jobs` lanes is a thread with one worker. A lane takes the next file, follows
//! its process to the end and reports as it goes, so a slow reader of the report slows the tests
//! instead of filling memory.

mod collect;
mod interrupt;
mod order;
mod repeat;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use parking_lot::Mutex;
use tempfile::TempDir;

use self::collect::{Collector, Ending};

pub(crate) use self::interrupt::Interrupt;
use self::order::Order;
use self::repeat::History;
use crate::discover::TestFile;
use crate::last_run::Records;
use crate::observed::Observed;
use crate::options::Options;
use crate::process::{self, Worker};
use ecko_events::event::{Event, Failure, Summary};
use ecko_events::protocol::{Job, Settings};
use ecko_events::selection::Rerunning;
use ecko_report::{Covered, Reports, Share};

/// How often a lane looks up from a silent test, at signals, timeouts and the status line.
const TICK: Duration = Duration::from_millis(40);

/// Runs any number of sets of files, and keeps its workers ready in between.
pub(crate) struct Runner<'a> {
    options: &'a Options,
    pub settings: Settings,
    workers: Vec<Option<Worker>>,
    pub interrupt: Interrupt,
    /// The latest run of each file, by its real path.
    pub observed: Mutex<HashMap<PathBuf, Observed>>,
}

impl<'a> Runner<'a> {
    /// `source` is the text of a script that is in no file. More `workers` start as they are needed.
    pub fn new(
        options: &'a Options,
        source: Option<String>,
        workers: Vec<Worker>,
    ) -> io::Result<Runner<'a>> {
        let settings = Settings {
            filter: options.filter.clone(),
            filter_regex: options.filter_regex.clone(),
            tags: options.tags.clone(),
            only_lists: options.only_lists(),
            timeout_ms: options.timeout,
            update: options.update,
            seed: options.seed,
            keep_temp: options.keep_temp,
            allow_live: options.allow_live,
            record: options.record,
            narrates: options.narrates(),
            watches: options.watch,
            covers: options.covers(),
            traces_lines: options.trace_lines,
            edition: None,
            stop_marker: None,
            source,
        };
        Ok(Runner {
            options,
            settings,
            workers: workers.into_iter().map(Some).collect(),
            interrupt: Interrupt::watch_signals()?,
            observed: Mutex::default(),
        })
    }

    /// Tells the workers that what they have loaded is out of date, so that they need not find out.
    pub fn start_afresh(&mut self) {
        self.settings.edition.iter_mut().for_each(|edition| *edition += 1);
    }

    /// Runs the files and completes the reports. An error means that a report is not to be trusted.
    pub fn run(&mut self, files: &[TestFile], reports: Reports) -> io::Result<Summary> {
        let (began, histories) = (Instant::now(), Mutex::default());
        let repeats = self.options.repeat.get();
        if self.options.watch || files.len().saturating_mul(repeats) > self.options.file_jobs() {
            self.settings.edition.get_or_insert(0);
        }
        for _ in 1..repeats {
            let earlier = Round { began, histories: Some(&histories), is_last: false };
            let has_failed = self.run_once(files, Reports::silent(), earlier)?.tally.failed > 0;
            if self.interrupt.status().is_some() || has_failed && self.options.fail_fast {
                break;
            }
        }
        let histories = (repeats > 1).then_some(&histories);
        self.run_once(files, reports, Round { began, histories, is_last: true })
    }

    fn run_once(
        &mut self,
        files: &[TestFile],
        reports: Reports,
        round: Round,
    ) -> io::Result<Summary> {
        let markers =
            self.options.fail_fast.then(|| TempDir::with_prefix("ecko-run-")).transpose()?;
        self.settings.stop_marker =
            markers.as_ref().map(|directory| directory.path().join("stop").into());

        let mut records = Records::default();
        let mut choose = |file: &TestFile| match self.options.rerun {
            Some(rerun) => records.choose(&file.real_path, rerun),
            None => Some(Rerunning::All),
        };
        let queue: Vec<_> = files.iter().filter_map(|file| Some((file, choose(file)?))).collect();
        let lanes = self.options.file_jobs().min(queue.len());
        self.workers.resize_with(lanes.max(self.workers.len()), || None);

        let mut hub = Hub {
            order: Order::new(self.options.selects()),
            reports,
            summary: Summary::default(),
            error: None,
        };
        hub.reports.start(queue.len());
        let run = Run {
            options: self.options,
            settings: &self.settings,
            interrupt: &self.interrupt,
            observed: &self.observed,
            round,
            queue,
            next: AtomicUsize::new(0),
            interrupt_reported: AtomicBool::new(false),
            records: Mutex::new(records),
            hub: Mutex::new(hub),
        };
        if let Some((first, others)) = self.workers[..lanes].split_first_mut() {
            thread::scope(|scope| {
                for worker in others {
                    // With fewer threads than were asked for, the files still all run.
                    _ = thread::Builder::new().spawn_scoped(scope, || run.lane(worker));
                }
                run.lane(first);
            });
        }

        let Hub { mut reports, mut summary, error, .. } = run.hub.into_inner();
        let records = run.records.into_inner();
        if round.is_last && self.options.covers() {
            let files = crate::coverage::measure(&self.options.paths, self.observed.get_mut());
            let Share { hit, all } = Share::of(files.iter().flat_map(Covered::line_counts));
            summary.lines = (hit, all);
            reports.coverage(&files, &self.options.reporting());
        }
        summary.duration = round.began.elapsed();
        let finished = reports.finish(&summary);
        // Nobody who waits for the verdict has to wait for this.
        if round.is_last {
            records.save();
        }
        finished.and(error.map_or(Ok(summary), Err))
    }
}

/// One of the runs that `--repeat` asks for.
#[derive(Clone, Copy)]
struct Round<'a> {
    /// When the first began.
    began: Instant,
    /// By the index of the file. `None` if there is only one run.
    histories: Option<&'a Mutex<HashMap<usize, History>>>,
    is_last: bool,
}

/// What the lanes of one run share.
struct Run<'a> {
    options: &'a Options,
    settings: &'a Settings,
    interrupt: &'a Interrupt,
    observed: &'a Mutex<HashMap<PathBuf, Observed>>,
    round: Round<'a>,
    queue: Vec<(&'a TestFile, Rerunning)>,
    next: AtomicUsize,
    interrupt_reported: AtomicBool,
    records: Mutex<Records>,
    hub: Mutex<Hub>,
}

/// Where the lanes' events meet.
struct Hub {
    order: Order,
    reports: Reports,
    summary: Summary,
    /// Why events were lost, if any were.
    error: Option<io::Error>,
}

impl Run<'_> {
    fn lane(&self, worker: &mut Option<Worker>) {
        while !self.settings.is_told_to_stop() {
            // An interrupt that caught no file fails the next one, or the reports would look whole.
            let is_interrupted = self.interrupt.status().is_some();
            if is_interrupted && self.interrupt_reported.load(Ordering::Relaxed) {
                return;
            }
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some((file, _)) = self.queue.get(index) else {
                // It can go while the report is being completed.
                let is_spent = self.round.is_last && !self.options.watch;
                return worker.iter_mut().filter(|_| is_spent).for_each(Worker::stop);
            };
            let mut collector = Collector::new(self.options);
            let histories = self.round.histories;
            collector.history = histories.map(|all| all.lock().remove(&index).unwrap_or_default());
            collector.history.iter_mut().for_each(History::begin_run);
            let ending = match self.interruption() {
                Some(failure) => Ending::Stopped(failure),
                None => self.run_file(index, worker, &mut collector).unwrap_or_else(|error| {
                    *worker = None;
                    Ending::Stopped(Failure::new(format!("cannot run a test process: {error}")))
                }),
            };
            let (outcomes, whole) = collector.finish(ending, self.round.is_last);
            if let Some((all, history)) = histories.zip(collector.history.take()) {
                all.lock().insert(index, history);
            }
            self.publish(index, &mut collector);
            let observed = Observed { failed: collector.has_failed(), ..collector.observed };
            self.observed.lock().insert(file.real_path.clone(), observed);
            if !self.options.only_lists() && self.settings.source.is_none() {
                self.records.lock().note(&file.real_path, outcomes, whole);
            }
        }
    }

    /// The failure that the caller must report, if the run has been interrupted.
    fn interruption(&self) -> Option<Failure> {
        self.interrupt.status()?;
        self.interrupt_reported.store(true, Ordering::Relaxed);
        Some(Failure::new("interrupted"))
    }

    /// Runs the chosen cases of a file. If one that had failed is gone, it may have taken the name of
    /// one that had passed, so those run as well.
    fn run_file(
        &self,
        index: usize,
        worker: &mut Option<Worker>,
        collector: &mut Collector,
    ) -> io::Result<Ending> {
        let rerun = &self.queue[index].1;
        match (self.follow(index, rerun.clone(), worker, collector)?, rerun) {
            (Ending::Exited(status), Rerunning::Except { cases, .. })
                if status.success() && collector.starts_over() =>
            {
                self.follow(index, Rerunning::Only(cases.clone()), worker, collector)
            }
            (ending, _) => Ok(ending),
        }
    }

    /// Runs one test process, until it and all that it left behind are gone.
    fn follow(
        &self,
        index: usize,
        rerun: Rerunning,
        worker: &mut Option<Worker>,
        collector: &mut Collector,
    ) -> io::Result<Ending> {
        let worker = match worker {
            Some(worker) if worker.is_usable() => worker,
            spent => spent.insert(Worker::start(&self.options.environment())?),
        };
        let (file, _) = &self.queue[index];
        worker.send(&Job {
            name: file.name.clone(),
            path: file.path.clone().into(),
            rerun,
            settings: self.settings.clone(),
            assignment: None,
        })?;

        let mut messages = Vec::new();
        let mut stopped_for = None;
        loop {
            let status = worker.receive(TICK, &mut messages)?;
            let is_silent = messages.is_empty();
            messages.drain(..).for_each(|message| collector.take(message));
            if let Some(status) = status {
                return Ok(stopped_for.map_or(Ending::Exited(status), Ending::Stopped));
            }
            if is_silent && process::stdout_is_closed() {
                self.interrupt.stdout_closed();
            }
            if stopped_for.is_none() {
                stopped_for =
                    self.interruption().or_else(|| collector.overdue()).inspect(|_| worker.stop());
            }
            self.publish(index, collector);
        }
    }

    fn publish(&self, index: usize, collector: &mut Collector) {
        if collector.has_failed() {
            self.settings.note_failure();
        }
        let Hub { order, reports, summary, error } = &mut *self.hub.lock();
        if let Some(status_line) = reports.status_line() {
            status_line.update(
                index,
                &self.queue[index].0.name,
                collector.running_case(),
                &collector.events,
            );
        }
        let mut pass = |index: usize, event: &Event| {
            summary.count(event);
            reports.event(&self.queue[index].0.name, event);
        };
        for event in collector.events.drain(..) {
            if let Err(cause) = order.push(index, event, &mut pass) {
                error.get_or_insert(io::Error::other(format!(
                    "cannot hold results in a temporary file: {cause}"
                )));
            }
        }
        if !reports.flush() {
            self.interrupt.stdout_closed();
        }
    }
}
