//! Tasks: work that runs on a thread and a snapshot of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ecow::EcoString;
use parking_lot::{Mutex, MutexGuard};

use super::{Channel, Waiters};
use crate::cycles::Container;
use crate::heap::Metered;
use crate::runtime::Failures;
use crate::stop::{Activity, Cancellation};
use crate::{Error, Location, Object, ObjectArgument, Portable, Result, Runtime, Stop, Value, Vm};

/// What an unfinished task counts for under a memory limit: its snapshot, and a thread's first pages.
const RUNNING_SIZE: usize = 16 << 10;

/// How far a task has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskStatus {
    /// Not finished, whether it is running or waiting.
    Running,
    /// Finished with a value.
    Completed,
    /// Finished with an error, or stopped.
    Failed,
}

type Observer = dyn Fn(&Arc<Task>) + Send + Sync;

/// As a [context](Vm::set_context), takes charge of the errors of tasks started under it.
pub struct Unawaited {
    /// Told of each task as it starts, so that it can look for [`Task::unawaited_error`] later.
    pub started: Box<Observer>,
    /// Gets an error that nobody awaited, in place of standard error.
    pub report: Box<dyn Fn(&Error) + Send + Sync>,
}

/// The handle of a task.
pub struct Task {
    number: u64,
    outcome: Mutex<Outcome>,
    waiters: Waiters,
    pub(super) cancellation: Arc<Cancellation>,
    name: Option<EcoString>,
    site: Option<Location>,
    started: AtomicBool,
    /// Whether its error has been awaited or reported.
    seen: AtomicBool,
    unawaited: Option<Arc<Unawaited>>,
    failures: Arc<Failures>,
    _size: Metered,
}

#[derive(Default)]
struct Outcome {
    result: Option<Portable<Result<Value>>>,
    uses: u64,
}

/// What a task returned or threw.
fn value_of(result: &Result<Value>) -> &Value {
    result.as_ref().unwrap_or_else(Error::value)
}

impl Vm {
    /// Starts a task that runs `work` on a snapshot.
    pub fn spawn(
        &mut self,
        work: impl FnOnce(&mut Vm) -> Result<Value> + Send + 'static,
    ) -> Result<Arc<Task>> {
        self.spawn_named(None, work)
    }

    pub(crate) fn spawn_named(
        &mut self,
        name: Option<EcoString>,
        work: impl FnOnce(&mut Vm) -> Result<Value> + Send + 'static,
    ) -> Result<Arc<Task>> {
        self.runtime.check_memory(RUNNING_SIZE)?;
        let task = self.runtime.roster.enrol(self.runtime.limits().live_tasks, |number| Task {
            number,
            outcome: Mutex::default(),
            waiters: Waiters::default(),
            cancellation: Arc::default(),
            name,
            site: self.call_site(),
            started: AtomicBool::new(false),
            seen: AtomicBool::new(false),
            unawaited: self.context(),
            failures: self.runtime.failures().clone(),
            _size: Metered::new(size_of::<Task>() + size_of::<Cancellation>()),
        })?;
        let number = task.number;
        let mut snapshot = self.snapshot();
        snapshot.detach(task.cancellation.clone());
        let (runtime, own, worker) = (self.runtime.clone(), task.clone(), snapshot.worker());
        let size = Metered::new(RUNNING_SIZE);
        let recruiter = self.recruiter(task.name());
        let member = recruiter.map(|it| it.recruit(&worker.alarm, Some(task.cancellation.clone())));
        let job = move |slot: Result<()>| {
            member.iter().filter(|_| slot.is_ok()).for_each(|it| it.await_first_turn(&runtime));
            let result = match slot {
                Ok(()) => snapshot.run_on(&worker.alarm, |vm| {
                    vm.places.member = member.clone();
                    Portable::new(own.run(vm, work))
                }),
                Err(error) => Portable::new(Err(error)),
            };
            // Before the result shows, so that the awaiter's collections are unshared again.
            Runtime::charge(Some(&runtime), || drop((snapshot, size)));
            runtime.roster.note_finished(&own, result.is_err());
            if value_of(&result).calls_for_listing(0) {
                runtime.cycles.add(Arc::<Task>::downgrade(&own));
            }
            own.used().result = Some(result);
            own.waiters.wake_all();
            // The last handle reports an error that nobody awaited, which is still the task's work.
            drop(own);
            drop(worker);
            runtime.roster.leave(number);
        };
        if let Some(unawaited) = &task.unawaited {
            (unawaited.started)(&task);
        }
        self.runtime.scheduler.submit(&self.runtime, Some(number), Box::new(job));
        Ok(task)
    }

    /// The task that this thread of work is. `None` in the main program and in a `pmap` worker.
    pub fn task(&self) -> Option<Arc<Task>> {
        self.task.clone()
    }
}

impl Task {
    fn run(
        self: &Arc<Task>,
        vm: &mut Vm,
        work: impl FnOnce(&mut Vm) -> Result<Value>,
    ) -> Result<Value> {
        self.started.store(true, Ordering::Relaxed);
        (vm.task, vm.places.has_slot) = (Some(self.clone()), !vm.runtime.is_async);
        vm.poll()?;
        let result = vm.catch_panic(work);
        // All other work may be in a wait that has begun already.
        vm.flush();
        result
    }

    fn used(&self) -> MutexGuard<'_, Outcome> {
        let mut outcome = self.outcome.lock();
        outcome.uses += 1;
        outcome
    }

    fn result(&self) -> Option<Result<Value>> {
        self.used().result.as_ref().map(Portable::get)
    }

    /// The name of the `async fn` that it runs, if that has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The call that started it. `None` if the host did.
    pub fn site(&self) -> Option<&Location> {
        self.site.as_ref()
    }

    /// Whether it goes on by itself: it is computing or sleeping, or waits for something like a reply
    /// or a program. It is not while it waits for a channel, a task, a connection or input.
    pub fn is_busy(&self) -> bool {
        self.status() == TaskStatus::Running
            && self.cancellation.threads.any(|activity| activity != Activity::Idle)
    }

    /// Whether its result has been awaited, or its error reported.
    pub fn is_awaited(&self) -> bool {
        self.seen.load(Ordering::Relaxed)
    }

    /// How far it has got.
    pub fn status(&self) -> TaskStatus {
        match &self.outcome.lock().result {
            None => TaskStatus::Running,
            Some(result) if result.is_ok() => TaskStatus::Completed,
            Some(_) => TaskStatus::Failed,
        }
    }

    /// Asks it to stop. A finished task keeps its result.
    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    /// A short task takes less time than waking a thread for it. So one that has not begun is run by
    /// the main program that awaits it, if nothing could end that wait before the task ends.
    fn run_on_awaiter(&self, vm: &mut Vm) {
        let is_own = Arc::ptr_eq(&self.failures, vm.runtime.failures());
        let is_free = !vm.is_background() && !vm.may_be_stopped() && vm.places.member.is_none();
        if is_own && is_free && !self.started.load(Ordering::Relaxed) {
            let runtime = vm.runtime.clone();
            vm.blocking(|_| runtime.scheduler.run_here(&runtime, self.number));
        }
    }

    /// Waits for its value, or rethrows its error.
    pub fn join(&self, vm: &mut Vm) -> Result<Value> {
        self.run_on_awaiter(vm);
        let result = vm.wait_for_end(&self.waiters, || self.result()).inspect_err(|error| {
            // An error that is no stop says that there is no thread for this task to start on.
            let has_no_thread = error.stop().is_none() && !self.started.load(Ordering::Relaxed);
            if has_no_thread || error.stop() == Some(Stop::Cancelled) {
                self.cancel();
            }
        })?;
        self.seen.store(true, Ordering::Relaxed);
        // To the one that awaits it, another task's cancellation is an ordinary error, unless both
        // were cancelled together.
        result.map_err(|error| match error.stop() {
            Some(Stop::Cancelled) => vm.poll().err().unwrap_or_else(|| error.stopping(None)),
            _ => error,
        })
    }

    /// Its error, if it failed and nobody has awaited it. From then on the error counts as seen. It is
    /// no failure to be stopped, or to end because a channel was [abandoned](Channel::abandon).
    pub fn unawaited_error(&self) -> Option<Error> {
        let error = self
            .result()?
            .err()
            .filter(|error| error.stop().is_none() && !Channel::was_abandoned(error))?;
        (!self.seen.swap(true, Ordering::Relaxed)).then_some(error)
    }

    /// Reports its [`Task::unawaited_error`], if it has one.
    pub fn report_if_unawaited(&self) {
        let Some(error) = self.unawaited_error() else { return };
        if let Some(unawaited) = &self.unawaited {
            return (unawaited.report)(&error);
        }
        let mut diagnostic = error.to_diagnostic();
        diagnostic.message = format!("a task failed and was never awaited: {}", diagnostic.message);
        self.failures.report(&diagnostic);
    }
}

impl Container for Task {
    fn open(&self, contents: &mut Vec<Value>) -> Option<u64> {
        let mut outcome = self.outcome.try_lock()?;
        contents.extend(outcome.result.as_deref().map(value_of).cloned());
        outcome.uses += 1;
        Some(outcome.uses)
    }

    fn uses(&self) -> Option<u64> {
        Some(self.outcome.try_lock()?.uses)
    }

    /// An error keeps its message and its place, to be reported when the task is dropped.
    fn empty(&self, trash: &mut Vec<Value>) {
        let Some(mut outcome) = self.outcome.try_lock() else { return };
        if let Some(result) = outcome.result.take().map(Portable::into_inner) {
            trash.push(value_of(&result).clone());
            outcome.result =
                Some(Portable::new(result.map(|_| Value::Null).map_err(Error::flattened)));
        }
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.report_if_unawaited();
    }
}

impl Object for Task {
    fn type_name(&self) -> &'static str {
        "task"
    }

    fn wait(&self, vm: &mut Vm) -> Result<Option<Value>> {
        self.join(vm).map(Some)
    }
}

impl ObjectArgument for Task {
    const ACCEPTS: &'static str = "Task";
}
