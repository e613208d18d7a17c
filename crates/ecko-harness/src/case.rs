//! A running case: what has gone wrong in it, and what it owns.
//!
//! The case is a context of the [`Vm`], so tasks and workers carry the one that started them. The
//! code outside every case is a case too, of kind `File`. A failure is sent before anything is
//! thrown, which is why no `catch` can undo it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};
use std::{fs, io, process, thread};

use ecko_events::event::{Declaration, Detail, Failure, Hook, Kind, Status, When};
use ecko_events::protocol::Message;
use ecko_events::text;
use parking_lot::{Mutex, MutexGuard};

use crate::attachments::Attachments;
use crate::door::{Error, Result, Simulation, Stop, Task, TaskStatus, Unawaited, Vm};
use crate::progress::{Position, Setback};
use crate::session::Session;
use crate::trail::Trail;

const MAX_MESSAGE: usize = 4000;

pub(crate) struct Case {
    pub session: Arc<Session>,
    pub declared: Declaration,
    pub groups: Vec<String>,
    pub position: Position,
    /// Why it is expected to fail.
    pub todo: Option<String>,
    pub attachments: Attachments,
    /// Set once its time is virtual.
    pub simulation: OnceLock<Arc<Simulation>>,
    /// Empty unless lines are traced.
    pub trail: Mutex<Trail>,
    state: Mutex<State>,
    /// See [`Case::is_untouched`].
    is_untouched: AtomicBool,
}

#[derive(Default)]
struct State {
    /// Whether the verdict has been sent. From then on, failures are the file's.
    reported: bool,
    hook: Option<Hook>,
    /// How many groups lie around the latest hook.
    hook_depth: usize,
    failed: bool,
    /// Whether it failed in a way that `todo:` does not excuse.
    failed_unexpectedly: bool,
    /// What first went wrong in the current hook or body.
    setback: Option<Setback>,
    skipped: Option<String>,
    /// The kinds and messages of errors that stand for something already recorded.
    thrown: HashSet<(Option<String>, String)>,
    tasks: Vec<Weak<Task>>,
    temp_dir: Option<PathBuf>,
    /// What the report says of it if it passes.
    remark: String,
    trial: Option<Trial>,
}

/// What came of one run of a searched case. The runner hears none of it.
#[derive(Default)]
pub(crate) struct Trial {
    pub failures: Vec<Failure>,
    pub is_discarded: bool,
    pub is_skipped: bool,
}

impl Case {
    pub fn new(
        session: Arc<Session>,
        declared: Declaration,
        groups: Vec<String>,
        position: Position,
        todo: Option<&str>,
    ) -> Arc<Case> {
        Arc::new(Case {
            session,
            declared,
            groups,
            position,
            todo: todo.map(str::to_owned),
            attachments: Attachments::default(),
            simulation: OnceLock::new(),
            trail: Mutex::default(),
            state: Mutex::default(),
            is_untouched: false.into(),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let state = self.state.lock();
        self.is_untouched.store(false, Ordering::Release);
        state
    }

    /// The case that the running code belongs to. `None` outside a test process.
    pub fn current(vm: &Vm) -> Option<Arc<Case>> {
        vm.context().or_else(|| Case::file(vm))
    }

    /// The case that stands for the code outside every case.
    pub fn file(vm: &Vm) -> Option<Arc<Case>> {
        vm.runtime().find_state()
    }

    /// [`Case::current`], for a native that has no meaning outside a test process.
    pub fn required(vm: &Vm, native: &str) -> Result<Arc<Case>> {
        Case::current(vm).ok_or_else(|| {
            Error::bug(format!("`test.{native}` only works in a test run")).hint(
                "run the file with `ecko test`, or import `std.test` in the file that you run",
            )
        })
    }

    /// Runs `work` as this case, with the tasks that it starts.
    pub fn enter<T>(self: &Arc<Case>, vm: &mut Vm, work: impl FnOnce(&mut Vm) -> T) -> T {
        let (starter, reporter) = (self.clone(), self.clone());
        let unawaited = Unawaited {
            started: Box::new(move |task| starter.adopt(task)),
            report: Box::new(move |error| reporter.blame_unawaited(error)),
        };
        let outer = (vm.set_context(Some(self.clone())), vm.set_context(Some(Arc::new(unawaited))));
        let result = work(vm);
        vm.set_context(outer.0);
        vm.set_context(outer.1);
        result
    }

    /// Starts a hook, or with `None` the body.
    pub fn begin_step(&self, hook: Option<Hook>) {
        let mut state = self.state();
        if state.trial.is_none() && (hook.is_some() || state.hook.is_some()) {
            self.session.send(&Message::StepStarted(hook));
        }
        (state.hook, state.setback) = (hook, None);
    }

    /// Notes how many groups lie around the hook that is about to run.
    pub fn set_hook_depth(&self, depth: usize) {
        self.state().hook_depth = depth;
    }

    /// The groups around the `before_all` that is running, if one is.
    pub fn groups_of_before_all(&self) -> Option<&[String]> {
        let state = self.state();
        let is_running = state.hook.is_some_and(|hook| hook.when == When::BeforeAll);
        is_running.then(|| &self.groups[..state.hook_depth])
    }

    pub fn end_step(&self) -> Option<Setback> {
        self.state().setback.take()
    }

    /// Tells the runner that the case's time starts afresh.
    pub fn restart_timeout(&self) {
        self.session.send(&Message::StepStarted(None));
    }

    /// Keeps what goes wrong from now on for [`Case::end_trial`], unless it does so already.
    pub fn begin_trial(&self) {
        let mut state = self.state();
        if state.trial.is_none() {
            (state.trial, state.skipped, state.setback) = (Some(Trial::default()), None, None);
            self.is_untouched.store(!self.session.settings.traces_lines, Ordering::Release);
        }
    }

    /// Whether a trial is under way in which nothing has happened to the case, so that the next run
    /// can have the same one.
    pub fn is_untouched(&self) -> bool {
        self.is_untouched.load(Ordering::Acquire)
    }

    /// Leaves the case as it was before the trial, unless that skipped it.
    pub fn end_trial(&self) -> Trial {
        let mut state = self.state();
        let Some(trial) = state.trial.take() else { return Trial::default() };
        (state.failed, state.failed_unexpectedly, state.hook) = (false, false, None);
        state.thrown.clear();
        let (is_skipped, has_temp_dir) = (state.skipped.is_some(), state.temp_dir.is_some());
        drop(state);
        if has_temp_dir {
            self.remove_temp_dir();
        }
        if self.session.settings.traces_lines {
            *self.trail.lock() = Trail::default();
        }
        Trial { is_skipped, ..trial }
    }

    pub fn is_on_trial(&self) -> bool {
        self.state().trial.is_some()
    }

    /// Has nothing count that goes wrong in the rest of the trial.
    pub fn discard(&self) {
        let mut state = self.state();
        state.trial.iter_mut().for_each(|trial| trial.is_discarded = true);
        state.setback.get_or_insert_with(|| Setback::Skipped(String::new()));
    }

    pub fn remark(&self, remark: String) {
        self.state().remark = remark;
    }

    pub fn fail(&self, mut failure: Failure) {
        failure.message = text::cut(&failure.message, MAX_MESSAGE).into_owned();
        failure.details.extend(self.trail.lock().take());
        failure.place = failure.place.or_else(|| self.declared.place.clone());
        let mut state = self.state();
        if state.reported {
            let name = text::cut(&self.declared.name, 100);
            failure.message = format!("after '{name}' had ended: {}", failure.message);
        }
        if state.reported || self.declared.kind == Kind::File {
            return self.session.fail_file(failure);
        }
        state.failed = true;
        state.failed_unexpectedly |= state.hook.or(failure.hook).is_some();
        if !matches!(state.setback, Some(Setback::Failed(_))) {
            state.setback = Some(Setback::Failed(Box::new(failure.clone())));
        }
        let failure = failure.in_hook(state.hook);
        match &mut state.trial {
            Some(trial) if trial.is_discarded => {}
            Some(trial) => trial.failures.push(failure),
            None => self.session.send(&Message::CaseFailed(failure)),
        }
    }

    pub fn skip(&self, reason: String) {
        let mut state = self.state();
        state.setback.get_or_insert_with(|| Setback::Skipped(reason.clone()));
        state.skipped.get_or_insert(reason);
    }

    /// Notes that `error` only carries what has been recorded, so that it is not counted again.
    pub fn accounted(&self, error: Error) -> Error {
        self.state().thrown.insert(fingerprint(&error));
        error
    }

    /// Fails for an error that nothing caught.
    pub fn blame(&self, error: &Error) {
        if let Some(failure) = self.failure_from(error) {
            self.state().failed_unexpectedly |= error.stop().is_some();
            self.fail(failure);
        }
    }

    fn blame_unawaited(&self, error: &Error) {
        if let Some(failure) = self.failure_from(error) {
            let message = format!("a task failed and was never awaited: {}", failure.message);
            self.fail(Failure { message, ..failure });
        }
    }

    fn failure_from(&self, error: &Error) -> Option<Failure> {
        if self.state().thrown.contains(&fingerprint(error)) {
            return None;
        }
        let mut failure = match error.stop() {
            Some(Stop::Exit(status)) => {
                Failure::ended_early(&format!("exited with status {status}"))
            }
            Some(Stop::Deadline(0)) => Failure::timed_out(self.session.settings.timeout_ms),
            _ => Failure::new(error.message()),
        };
        failure.place = self.session.place(error.location(), || error.calls().to_vec());
        if let Some(origin) = error.location().filter(|origin| !self.session.is_own(&origin.source))
        {
            failure.details.push(Detail::Note(format!(
                "raised at {}:{}",
                origin.source.name(),
                origin.line()
            )));
        }
        failure
            .details
            .extend(error.to_diagnostic().hint.map(|hint| Detail::Note(format!("hint: {hint}"))));
        Some(failure)
    }

    fn adopt(&self, task: &Arc<Task>) {
        let tasks = &mut self.state().tasks;
        if tasks.len() == tasks.capacity() {
            tasks.retain(|task| task.strong_count() > 0);
            tasks.reserve(tasks.len());
        }
        tasks.push(Arc::downgrade(task));
    }

    /// The tasks that it started and that something still holds.
    pub fn tasks(&self) -> Vec<Arc<Task>> {
        self.state().tasks.iter().filter_map(Weak::upgrade).collect()
    }

    /// Fails for each of its tasks that has ended in an error which nobody has awaited.
    pub fn report_unawaited(&self) {
        self.tasks().iter().for_each(|task| task.report_if_unawaited());
    }

    /// Fails for each task that ended in an error and can no longer be awaited. One that was only
    /// just started gets `grace` to do so. Those that run on, or that a variable holds, go to `heir`.
    pub fn settle_tasks(&self, grace: Duration, heir: &Case) {
        // A task reports its error when the last handle to it goes.
        let is_unsettled = |task: &Arc<Task>| match task.status() {
            TaskStatus::Running => task.is_busy(),
            TaskStatus::Failed => !task.is_awaited(),
            TaskStatus::Completed => false,
        };
        let mut began = None;
        while self.tasks().iter().any(is_unsettled)
            && began.get_or_insert_with(Instant::now).elapsed() < grace
        {
            thread::sleep(Duration::from_micros(200));
        }
        self.tasks().iter().for_each(|task| heir.adopt(task));
    }

    /// Whether it lasts no longer than one case's own code, and that code is still running.
    pub fn is_short_lived(&self) -> bool {
        let state = self.state();
        self.declared.kind == Kind::Case
            && !state.reported
            && state.hook.is_none_or(|hook| hook.when != When::BeforeAll)
    }

    pub fn temp_dir(&self) -> io::Result<PathBuf> {
        let mut state = self.state();
        if let Some(path) = &state.temp_dir {
            return Ok(path.clone());
        }
        // The runner hears of it first, so that a kill cannot leave one that nobody knows of.
        let keeps = self.session.settings.keep_temp;
        let make = |path: &Path| {
            if keeps {
                return fs::create_dir(path);
            }
            self.session.send(&Message::TempDirMade(path.into()));
            fs::create_dir(path)
                .inspect_err(|_| self.session.send(&Message::TempDirRemoved(path.into())))
        };
        let prefix = format!("ecko-test-{}-", process::id());
        let made = tempfile::Builder::new().prefix(&prefix).disable_cleanup(true).make(make)?;
        let path = made.path().to_owned();
        if keeps {
            let notice = format!("keeping {} for {}", path.display(), self.declared.name);
            self.session.send(&Message::Notice(notice));
        }
        Ok(state.temp_dir.insert(path).clone())
    }

    /// Removes its directory. The runner tries again for one that stays, and says why it does.
    fn remove_temp_dir(&self) {
        let path = self.state().temp_dir.take().filter(|_| !self.session.settings.keep_temp);
        if let Some(path) = path.filter(|path| ecko_events::files::remove_tree(path).is_ok()) {
            self.session.send(&Message::TempDirRemoved(path.into()));
        }
    }

    pub fn is_reported(&self) -> bool {
        self.state().reported
    }

    /// Whether it has neither failed nor been skipped so far.
    pub fn is_passing(&self) -> bool {
        let state = self.state();
        !state.failed && state.skipped.is_none()
    }

    pub fn has_failed(&self) -> bool {
        self.state().failed
    }

    /// Why the code outside every case asked to be skipped, if it did.
    pub fn take_skip(&self) -> Option<String> {
        self.state().skipped.take()
    }

    /// Sends the verdict.
    pub fn report(&self, began: Instant) -> Status {
        let duration = began.elapsed();
        self.remove_temp_dir();
        let mut state = self.state();
        let (status, reason) = match (state.failed, &state.skipped, self.todo.as_deref()) {
            (true, _, Some(why)) if !state.failed_unexpectedly => (Status::Todo, why),
            (true, ..) => (Status::Failed, ""),
            (false, Some(reason), _) => (Status::Skipped, reason.as_str()),
            (false, None, None) => (Status::Passed, state.remark.as_str()),
            (false, None, Some(why)) => {
                let failure = Failure::new(format!(
                    "passed, but is marked todo: {}",
                    text::cut(why, MAX_MESSAGE)
                ));
                self.session.send(&Message::CaseFailed(Failure {
                    place: self.declared.place.clone(),
                    ..failure
                }));
                (Status::Failed, "")
            }
        };
        let reason = text::cut(reason, MAX_MESSAGE).into_owned();
        self.session.send(&Message::CaseFinished { status, reason, duration });
        state.reported = true;
        status
    }
}

fn fingerprint(error: &Error) -> (Option<String>, String) {
    (error.kind().map(str::to_owned), error.message())
}
