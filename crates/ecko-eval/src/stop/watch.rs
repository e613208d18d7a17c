//! The reasons for which one thread of work has to stop.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::time::Instant;

use smallvec::SmallVec;

use super::Alarm;
use super::clock::SafeUntil;
use super::timer::Timer;
use crate::cycles::Collector;
use crate::sync::Waiters;
use crate::{Error, Result, Runtime, Stop, Vm};

/// Counts the times that everything was told to stop. Work that began before the latest one stops.
#[derive(Default)]
pub(crate) struct Halt {
    generation: AtomicU64,
    /// The exit status, or [`i64::MIN`] for an interrupt.
    status: AtomicI64,
}

impl Halt {
    pub(crate) fn set(&self, stop: Stop) {
        let status = if let Stop::Exit(status) = stop { status.into() } else { i64::MIN };
        self.status.store(status, Ordering::Relaxed);
        self.generation.fetch_add(1, Ordering::SeqCst);
    }

    #[inline]
    fn generation(&self) -> u64 {
        self.generation.load(Ordering::SeqCst)
    }

    fn stop(&self) -> Stop {
        i32::try_from(self.status.load(Ordering::Relaxed)).map_or(Stop::Halted, Stop::Exit)
    }
}

/// Cancels one piece of work, together with the `pmap` workers that it is waiting for.
#[derive(Default)]
pub struct Cancellation {
    cancelled: AtomicBool,
    /// The threads of work that it stops.
    pub(crate) threads: Waiters,
}

impl Cancellation {
    /// Has the work stop at its next step or wait. Its `finally` blocks run.
    pub fn cancel(&self) {
        self.mark();
        self.threads.wake_all();
    }

    /// The first half of cancelling, for work that must all be marked before any of it wakes.
    pub(crate) fn mark(&self) {
        self.cancelled.store(true, Ordering::SeqCst);
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::SeqCst)
    }
}

/// What can stop a thread of work. Its workers start with a copy.
#[derive(Clone, Default)]
pub(crate) struct Reasons {
    generation: u64,
    /// When the host's time limit runs out.
    end_of_run: Option<Instant>,
    pub(crate) cancellations: SmallVec<[Arc<Cancellation>; 1]>,
    /// Outermost first. `None` while its `finally` blocks run, or if it is too far off to tell.
    pub(crate) deadlines: Vec<Option<Instant>>,
}

impl Reasons {
    /// The nearest deadline that the work can outlive.
    pub(crate) fn next_timeout(&self) -> Option<Instant> {
        self.deadlines.iter().flatten().min().copied()
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.next_timeout().into_iter().chain(self.end_of_run).min()
    }

    fn check(&self, runtime: &Runtime, now: Option<Instant>) -> Result<()> {
        if runtime.halt.generation() != self.generation {
            return Err(error_for(runtime.halt.stop()));
        }
        let passed = |deadline: &Option<Instant>| deadline.is_some() && *deadline <= now;
        if passed(&self.end_of_run) {
            let limit = runtime.limits().time.unwrap_or_default().as_millis() as usize;
            let error =
                Error::new("limit", format!("time limit exceeded: a run may take {limit} ms"));
            return Err(error.with("limit", limit).stopping(Some(Stop::Halted)));
        }
        if self.cancellations.iter().any(|cancellation| cancellation.is_cancelled()) {
            return Err(error_for(Stop::Cancelled));
        }
        let level = self.deadlines.iter().position(passed);
        level.map_or(Ok(()), |level| Err(error_for(Stop::Deadline(level))))
    }
}

#[cold]
pub(crate) fn error_for(stop: Stop) -> Error {
    let error = match stop {
        Stop::Cancelled => Error::new("cancelled", "the task was cancelled"),
        Stop::Deadline(_) => Error::new("timeout", "timed out"),
        Stop::Exit(status) => Error::new("exit", format!("the script exited with status {status}")),
        Stop::Halted => Error::new("interrupted", "the run was interrupted"),
    };
    error.stopping(Some(stop))
}

/// Keeps one promise: when there is a reason to stop, the alarm is raised, or is about to be.
pub(crate) struct Watch {
    runtime: Arc<Runtime>,
    alarm: Arc<Alarm>,
    reasons: RefCell<Reasons>,
    next_deadline: Cell<Option<Instant>>,
    safe_until: Cell<SafeUntil>,
    /// May be set for earlier than is needed, so that most changes of deadline leave it alone.
    timer: RefCell<Option<Timer>>,
    /// Here so that a check of the memory limit, which has no `Vm`, can reach it.
    pub(crate) collector: Collector,
    #[cfg(feature = "async")]
    pub(crate) turn: super::turn::Turn,
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<Watch>>> = const { RefCell::new(None) };
    /// Set on a thread that works for a script, but runs none.
    static SERVED: RefCell<Option<Watcher>> = const { RefCell::new(None) };
}

fn of_current_work<T>(find: impl Fn(&Runtime, &Reasons) -> Option<T>) -> Option<T> {
    if let Some(watch) = Watch::current() {
        return find(&watch.runtime, &watch.reasons());
    }
    let served = |it: &RefCell<Option<Watcher>>| {
        it.borrow().as_ref().and_then(|watcher| find(&watcher.runtime, &watcher.reasons))
    };
    SERVED.try_with(served).ok()?
}

/// The context of the call that this thread is working for.
pub fn context() -> Option<Arc<dyn Any + Send + Sync>> {
    of_current_work(|runtime, _| runtime.context.clone())
}

/// When the work on this thread will be out of time.
pub fn deadline() -> Option<Instant> {
    of_current_work(|_, reasons| reasons.next_deadline())
}

/// Raises if the work on this thread has been told to stop. It takes a few instructions and no
/// [`Vm`], so call it within any loop that can run long without calling a script.
#[inline]
pub fn checkpoint() -> Result<()> {
    let look = |current: &RefCell<Option<Rc<Watch>>>| match &*current.borrow() {
        Some(watch) if watch.alarm.is_raised() => watch.look(),
        _ => Ok(()),
    };
    CURRENT.try_with(look).unwrap_or(Ok(()))
}

/// A [`checkpoint`] at which an async call also lets its executor run other work. That suspends it, so
/// no lock may be held, and a host's code must have no way to call this.
#[inline]
pub fn give_way() -> Result<()> {
    #[cfg(feature = "async")]
    if crate::raw::fiber::is_any_running() {
        Watch::current().iter().for_each(|watch| watch.turn.give_way(&watch.runtime));
    }
    checkpoint()
}

/// While it exists, its `Vm` is the one that [`checkpoint`] asks.
pub(crate) struct Running<'a> {
    pub(crate) vm: &'a mut Vm,
    outer: Option<Rc<Watch>>,
}

impl Running<'_> {
    #[inline]
    pub(crate) fn new(vm: &mut Vm) -> Running<'_> {
        let outer = CURRENT.try_with(|current| current.replace(Some(vm.watch.clone())));
        Running { vm, outer: outer.unwrap_or(None) }
    }
}

impl Drop for Running<'_> {
    #[inline]
    fn drop(&mut self) {
        let own = CURRENT.try_with(|current| current.replace(self.outer.take()));
        // Only `mem::swap` can do this. The other `Vm` has calls under way on this thread, and could
        // now be taken to another, also if this only panicked.
        if own.is_ok_and(|own| own.is_some_and(|own| !Rc::ptr_eq(&own, &self.vm.watch))) {
            eprintln!("ecko: the `Vm` of a run was exchanged for another");
            std::process::abort();
        }
    }
}

impl Watch {
    pub(crate) fn new(runtime: Arc<Runtime>, alarm: Arc<Alarm>, reasons: Reasons) -> Rc<Watch> {
        alarm.raise();
        Rc::new(Watch {
            collector: Collector::new(runtime.clone(), alarm.clone()),
            runtime,
            alarm,
            next_deadline: reasons.next_deadline().into(),
            safe_until: Cell::default(),
            reasons: reasons.into(),
            timer: None.into(),
            #[cfg(feature = "async")]
            turn: Default::default(),
        })
    }

    /// That of the work on this thread, if there is any.
    pub(crate) fn current() -> Option<Rc<Watch>> {
        CURRENT.try_with(|current| current.borrow().clone()).ok()?
    }

    /// Gives the one before.
    #[cfg(feature = "async")]
    pub(crate) fn replace_current(watch: Option<Rc<Watch>>) -> Option<Rc<Watch>> {
        CURRENT.try_with(|current| current.replace(watch)).ok()?
    }

    /// Forgets what stopped earlier runs, and starts the host's time limit afresh.
    #[inline]
    pub(crate) fn begin_run(&self) {
        self.reasons.borrow_mut().generation = self.runtime.halt.generation();
        self.start_time_limit();
    }

    #[inline]
    pub(crate) fn start_time_limit(&self) {
        let Some(time) = self.runtime.limits().time else { return };
        let safe_until = SafeUntil::deadline_in(|| time);
        let is_nearest = self.change(|reasons| {
            reasons.end_of_run = Instant::now().checked_add(time);
            reasons.next_timeout().is_none()
        });
        if is_nearest {
            self.safe_until.set(safe_until);
        }
    }

    /// Whether it takes the exact time to tell that no deadline has passed.
    #[inline]
    pub(super) fn may_be_late(&self) -> bool {
        self.next_deadline().is_some() && !self.safe_until.get().holds()
    }

    /// Trades its timer, which has to be one for its alarm.
    #[inline]
    pub(crate) fn replace_timer(&self, timer: Option<Timer>) -> Option<Timer> {
        self.timer.replace(timer)
    }

    pub(crate) fn lift_time_limit(&self) {
        self.change(|reasons| reasons.end_of_run = None);
    }

    pub(crate) fn reasons(&self) -> std::cell::Ref<'_, Reasons> {
        self.reasons.borrow()
    }

    pub(super) fn change<T>(&self, change: impl FnOnce(&mut Reasons) -> T) -> T {
        let mut reasons = self.reasons.borrow_mut();
        let result = change(&mut reasons);
        self.next_deadline.set(reasons.next_deadline());
        self.safe_until.take();
        if self.needs_timer().is_some() {
            self.alarm.raise();
        }
        result
    }

    /// Makes the deadline at `level` one that has passed.
    pub(crate) fn expire(&self, level: usize) {
        self.change(|reasons| reasons.deadlines[level] = Some(Instant::now()));
    }

    #[inline]
    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.next_deadline.get()
    }

    /// The next deadline, unless the timer is set to ring by then.
    fn needs_timer(&self) -> Option<Instant> {
        self.next_deadline().filter(|&time| !self.rings_by(time))
    }

    pub(crate) fn rings_by(&self, time: Instant) -> bool {
        self.timer.borrow().as_ref().is_some_and(|timer| timer.time <= time)
    }

    /// Raises if there is a reason to stop. The alarm then stays raised.
    #[inline(never)]
    pub(super) fn look(&self) -> Result<()> {
        let was_raised = self.alarm.lower();
        let may_have_rung = || self.timer.borrow().iter().any(|it| it.may_have_rung(&self.alarm));
        let now = (self.may_be_late() || was_raised && may_have_rung()).then(Instant::now);
        self.reasons().check(&self.runtime, now).inspect_err(|_| self.alarm.raise())?;
        if was_raised {
            #[cfg(feature = "async")]
            if self.turn.is_overdue() {
                self.alarm.hurry();
            }
            self.timer.borrow_mut().take_if(|timer| Some(timer.time) <= now);
            if let Some(time) = self.needs_timer() {
                match Timer::set(&self.alarm, time) {
                    Some(timer) => *self.timer.borrow_mut() = Some(timer),
                    None => self.alarm.raise(),
                }
            }
        }
        Ok(())
    }

    pub(super) fn watcher(&self) -> Watcher {
        Watcher { runtime: self.runtime.clone(), reasons: self.reasons().clone() }
    }
}

/// Tells code that cannot borrow the [`Vm`], such as a library's callback, when to give
/// up. The reason is then found with [`Vm::poll`].
#[derive(Clone)]
pub struct Watcher {
    runtime: Arc<Runtime>,
    reasons: Reasons,
}

impl Watcher {
    /// Runs `work`, on a thread that runs no script, with the watched work's [`context`] and [`deadline`].
    pub fn serve<T>(&self, work: impl FnOnce() -> T) -> std::thread::Result<T> {
        let before = SERVED.try_with(|served| served.replace(Some(self.clone())));
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        _ = SERVED.try_with(|served| served.replace(before.unwrap_or(None)));
        result
    }

    /// Whether the work was cancelled or interrupted, or is out of time.
    pub fn must_stop(&self) -> bool {
        let now = self.reasons.next_deadline().map(|_| Instant::now());
        Runtime::charge(None, || self.reasons.check(&self.runtime, now).is_err())
    }
}
