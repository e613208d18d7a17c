//! What all the tasks of one engine share.

use std::any::Any;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use crate::allowance::Allowance;
use crate::cycles::Cycles;
use crate::stop::{Alarm, Halt, Watch};
use crate::sync::{Helpers, Roster, Scheduler, Waiters};
use crate::{AiHooks, Builtins, Diagnostic, Error, Grants, Result, Stop, Value, checkpoint, heap};

/// A thread keeps this many bytes of growth to itself, where no limit needs the exact total.
const UNSETTLED: usize = 16 << 10;
/// The largest allocation whatever the limit, which keeps every length within 32 bits.
const LARGEST: usize = 3 << 30;

/// Ceilings on what a script may use.
#[derive(Clone, Debug)]
pub struct Limits {
    /// Nested calls.
    pub depth: usize,
    /// Loop iterations plus calls, in one run and the tasks it starts.
    pub steps: Option<u64>,
    /// Nesting in source text and in decoded data.
    pub parse_depth: usize,
    /// Bytes in one allocation, up to 3 GiB.
    pub allocation: usize,
    /// Bytes in all the values that are alive.
    pub memory: Option<usize>,
    /// Wall time for one run and the tasks it starts.
    pub time: Option<Duration>,
    /// Items of one `pmap` that are under way at once. With `None`, one computes on each CPU, and
    /// as many more may wait as `tasks` and `live_tasks` say.
    pub parallel: Option<usize>,
    /// Tasks that run at once. More wait their turn.
    pub tasks: usize,
    /// Tasks that have started and not finished, waiting ones included. One more is an error.
    pub live_tasks: Option<usize>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            depth: 2000,
            steps: None,
            parse_depth: 128,
            allocation: 256 << 20,
            memory: None,
            time: None,
            parallel: None,
            tasks: 256,
            live_tasks: None,
        }
    }
}

/// One of a script's two output streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Console {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// Where a script's output goes.
pub trait Output: Send + Sync {
    /// Writes all of `bytes`, without letting another call come between them.
    fn write(&self, console: Console, bytes: &[u8]) -> io::Result<()>;

    /// Called before a script waits for anything, and when a run ends.
    fn flush(&self) {}

    /// The bytes of output that it is keeping in memory, which count towards the memory limit.
    fn held(&self) -> usize {
        0
    }
}

/// How an engine is set up.
#[derive(Clone)]
pub struct Settings {
    /// The ceilings.
    pub limits: Limits,
    /// What the entry program may do.
    pub grants: Arc<Grants>,
    /// Where output goes.
    pub output: Arc<dyn Output>,
    /// The natives in scope everywhere.
    pub builtins: &'static Builtins,
    /// What answers `ai`.
    pub ai: AiHooks,
    /// Whether lowering picks specialised nodes. Results are the same either way.
    pub specialise: bool,
    /// Whether the engine lasts as long as the process, so that code and literals need never be freed.
    pub permanent: bool,
    /// Ends the process when a script exits. Without it the run ends with [`Stop::Exit`].
    pub exit: Option<Arc<dyn Fn(i32) + Send + Sync>>,
}

/// The part of the runtime that tasks keep, to report to when the last handle to one is dropped.
pub(crate) struct Failures {
    output: Arc<dyn Output>,
    any: AtomicBool,
}

impl Failures {
    pub(crate) fn report(&self, diagnostic: &Diagnostic) {
        self.any.store(true, Ordering::SeqCst);
        // There is nowhere left to report a failure to write.
        let _ = self.output.write(Console::Err, diagnostic.render(false).as_bytes());
    }
}

type Shared = Arc<dyn Any + Send + Sync>;

struct State {
    value: Shared,
    /// Whether it was [set](Runtime::set_state), and so holds for the calls of a program too.
    is_given: bool,
}

/// The state of one engine, or of one call of a program, that all its tasks share.
pub struct Runtime {
    /// How the engine was set up.
    pub settings: Settings,
    pub(crate) id: u64,
    pub(crate) steps_left: AtomicU64,
    pub(crate) memory: Allowance,
    pub(crate) halt: Halt,
    pub(crate) is_interruptible: AtomicBool,
    pub(crate) deadlock_finder: OnceLock<std::thread::ThreadId>,
    /// The alarm of the main thread of work.
    pub(crate) alarm: Arc<Alarm>,
    /// Every other thread of work.
    pub(crate) workers: Waiters,
    pub(crate) roster: Roster,
    failures: OnceLock<Arc<Failures>>,
    pub(crate) scheduler: Scheduler,
    /// Whether its threads of work are fibers.
    pub(crate) is_async: bool,
    #[cfg(feature = "async")]
    pub(crate) fibers: crate::sync::Fibers,
    pub(crate) helpers: Mutex<Weak<Helpers>>,
    pub(crate) stand_ins: AtomicUsize,
    pub(crate) context: Option<Shared>,
    states: Mutex<Vec<State>>,
    at_end: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
    pub(crate) cycles: Cycles,
    /// Set for a call of a program.
    program: Option<Arc<Runtime>>,
}

impl Runtime {
    #[inline(always)]
    pub(crate) fn new(mut settings: Settings, alarm: Arc<Alarm>) -> Runtime {
        // Text is built in buffers that are no values yet, and only this limit looks at those.
        let largest = settings.limits.memory.unwrap_or(LARGEST).min(LARGEST);
        settings.limits.allocation = settings.limits.allocation.min(largest);
        Runtime {
            id: heap::fresh_stamp(),
            memory: Allowance::new(&settings.limits),
            failures: OnceLock::new(),
            settings,
            steps_left: AtomicU64::new(0),
            halt: Halt::default(),
            is_interruptible: AtomicBool::new(false),
            deadlock_finder: OnceLock::new(),
            alarm,
            workers: Waiters::default(),
            roster: Roster::default(),
            scheduler: Scheduler::default(),
            is_async: false,
            #[cfg(feature = "async")]
            fibers: Default::default(),
            helpers: Mutex::default(),
            context: None,
            stand_ins: AtomicUsize::new(0),
            states: Mutex::default(),
            at_end: Mutex::default(),
            cycles: Cycles::default(),
            program: None,
        }
    }

    #[inline(always)]
    pub(crate) fn for_call(
        program: &Arc<Runtime>,
        limits: Limits,
        context: Option<Shared>,
        is_async: bool,
        alarm: Arc<Alarm>,
    ) -> Runtime {
        let steps_left = limits.steps.unwrap_or(0).into();
        Runtime {
            id: program.id,
            steps_left,
            // Dropping the future is an interrupt.
            is_interruptible: is_async.into(),
            is_async,
            context,
            program: Some(program.clone()),
            ..Runtime::new(Settings { limits, ..program.settings.clone() }, alarm)
        }
    }

    /// For a call of a program, the runtime that outlasts it and ran the top level. Otherwise itself.
    /// Its [state](Runtime::state) is the place for caches, and for whatever all calls queue at.
    pub fn program(self: &Arc<Runtime>) -> &Arc<Runtime> {
        self.program.as_ref().unwrap_or(self)
    }

    /// The ceilings.
    #[inline]
    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }

    /// Raises `limit` unless one value may take `bytes`. Call it before making, or growing to,
    /// any size that a script controls. It is also a [`checkpoint`].
    #[inline(always)]
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        self.reserve_growth(bytes, bytes)
    }

    /// [`Runtime::reserve`] for a list of `count` items.
    #[inline(always)]
    pub fn reserve_items(&self, count: usize) -> Result<()> {
        self.reserve(count.saturating_mul(size_of::<Value>()))
    }

    /// [`Runtime::reserve`] for a value that exists, and that `more` bytes take to `total`.
    #[inline(always)]
    pub fn reserve_growth(&self, total: usize, more: usize) -> Result<()> {
        if total > self.settings.limits.allocation || more > self.memory.unchecked() {
            self.reserve_large(total, more)?;
        }
        checkpoint()
    }

    #[cold]
    fn reserve_large(&self, total: usize, more: usize) -> Result<()> {
        if total > self.limits().allocation {
            return Err(self.too_large());
        }
        self.check_memory(more)?;
        self.memory.note_peak(self.memory_used() + more as isize);
        Ok(())
    }

    /// The error for a value that would pass the allocation limit.
    #[cold]
    pub fn too_large(&self) -> Error {
        let limit = self.limits().allocation;
        if self.limits().memory == Some(limit) {
            return out_of_memory(limit);
        }
        let message = format!("allocation limit exceeded: one value may take {limit} bytes");
        Error::limit(message, limit, "ECKO_LIMIT_ALLOC")
    }

    /// Adds what this thread has allocated to the engine's total, and gives that.
    pub(crate) fn settle_meter(&self) -> isize {
        self.memory.add(heap::read_meter())
    }

    /// [`Runtime::settle_meter`] that spares the other threads a write while the change is small.
    pub(crate) fn memory_used(&self) -> isize {
        let change = heap::read_meter();
        heap::restore_meter(change);
        if change.unsigned_abs() > UNSETTLED {
            return self.settle_meter();
        }
        self.memory.used.load(Ordering::Relaxed) + change
    }

    /// Raises unless `more` bytes fit the memory limit, if need be once cycles have been freed.
    pub(crate) fn check_memory(&self, more: usize) -> Result<()> {
        let Some(limit) = self.limits().memory else { return Ok(()) };
        let fits = || {
            let used = self.settle_meter().max(0) as usize + self.settings.output.held();
            used.saturating_add(more) <= self.memory.ceiling()
        };
        if !fits() {
            Watch::current().inspect(|watch| watch.collector.make_room(self));
            if !fits() {
                return Err(out_of_memory(limit));
            }
        }
        Ok(())
    }

    /// Raises unless the memory limit has room for working memory that is no value, such as a
    /// parser's. `bytes` is asked only if there is such a limit.
    pub fn reserve_working(&self, bytes: impl FnOnce() -> usize) -> Result<()> {
        if self.limits().memory.is_some() { self.check_memory(bytes()) } else { Ok(()) }
    }

    /// Takes up to `most` of the steps that the run has left. `None` if it has none.
    pub(crate) fn take_steps(&self, most: u64) -> Option<u64> {
        let take = |left: u64| left.checked_sub(left.clamp(1, most));
        let left = self.steps_left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take);
        left.ok().map(|left| left.min(most))
    }

    /// Under a step limit, about how many steps the run has left. 0 once it has reached the limit.
    pub fn steps_left(&self) -> u64 {
        self.steps_left.load(Ordering::Relaxed)
    }

    /// Under a step limit, leaves the run that is under way no more than `steps`.
    pub fn allow_steps(&self, steps: u64) {
        self.steps_left.fetch_min(steps, Ordering::Relaxed);
    }

    /// About how many bytes the engine's values take.
    pub fn memory_in_use(&self) -> usize {
        self.memory_used().max(0) as usize
    }

    /// About the most bytes that they have taken at once.
    pub fn peak_memory(&self) -> usize {
        self.memory.peak()
    }

    pub(crate) fn return_steps(&self, steps: u64) {
        if steps > 0 && self.limits().steps.is_some() {
            self.steps_left.fetch_add(steps, Ordering::Relaxed);
        }
    }

    /// Counts what `work` allocates and frees towards the memory limit of `runtime`, or of no
    /// engine, whichever one is running on this thread.
    pub fn charge<T>(runtime: Option<&Runtime>, work: impl FnOnce() -> T) -> T {
        let before = heap::read_meter();
        let result = work();
        let change = heap::read_meter();
        heap::restore_meter(before);
        runtime.inspect(|runtime| _ = runtime.memory.add(change));
        result
    }

    /// The engine's one `T`, made on first use. This is where a native keeps what outlives a call.
    pub fn state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.find_state().unwrap_or_else(|| self.own_state(T::default))
    }

    /// [`Runtime::state`] that is never the program's, and that `make` makes.
    // Not inlined, since making a hash table reads a thread-local: see `local`.
    #[inline(never)]
    pub fn own_state<T: Send + Sync + 'static>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        self.find_own(|_| true).unwrap_or_else(|| {
            let made = Arc::new(make());
            self.states.lock().push(State { value: made.clone(), is_given: false });
            // Another thread may have been first.
            self.find_own(|_| true).unwrap_or(made)
        })
    }

    /// The engine's one `T`, if it has been made or set.
    pub fn find_state<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.find_own(|_| true).or_else(|| self.program.as_ref()?.find_own(|it| it.is_given))
    }

    fn find_own<T: Send + Sync + 'static>(&self, counts: fn(&State) -> bool) -> Option<Arc<T>> {
        let states = self.states.lock();
        states.iter().find(|it| it.value.is::<T>() && counts(it))?.value.clone().downcast().ok()
    }

    /// Replaces the engine's one `T`. The calls of a program have it too, until they set their own.
    pub fn set_state<T: Send + Sync + 'static>(&self, state: Arc<T>) {
        let mut states = self.states.lock();
        states.retain(|state| !state.value.is::<T>());
        states.push(State { value: state, is_given: true });
    }

    /// Has `work` run when the program ends or exits, or the engine is dropped.
    pub fn at_end(&self, work: impl FnOnce() + Send + 'static) {
        self.at_end.lock().push(Box::new(work));
    }

    /// Ends the program: reports errors that nobody awaited, does what [`Runtime::at_end`] was
    /// given, and flushes the output.
    pub fn finish(&self) {
        // Every task has asked for that.
        self.failures.get().inspect(|_| self.roster.report_unawaited());
        let pending = std::mem::take(&mut *self.at_end.lock());
        pending.into_iter().rev().for_each(|work| work());
        self.settings.output.flush();
    }

    pub(crate) fn failures(&self) -> &Arc<Failures> {
        let make =
            || Arc::new(Failures { output: self.settings.output.clone(), any: false.into() });
        self.failures.get_or_init(make)
    }

    /// Writes an error that no script can be given to standard error, and fails the program.
    pub fn report_failure(&self, diagnostic: &Diagnostic) {
        self.failures().report(diagnostic);
    }

    /// Whether a failure has been [reported](Runtime::report_failure), such as that of a task which
    /// nobody awaited.
    pub fn has_failed(&self) -> bool {
        self.failures.get().is_some_and(|failures| failures.any.load(Ordering::SeqCst))
    }

    /// Stops every task with `status`. Returns the error that the caller passes on.
    pub fn exit(&self, status: i32) -> Error {
        if let Some(exit) = &self.settings.exit {
            self.finish();
            exit(if status == 0 && self.has_failed() { 1 } else { status });
        }
        self.halt_with(Stop::Exit(status));
        crate::stop::error_for(Stop::Exit(status))
    }

    /// Says that nothing outside the engine uses its channels, cells or tasks. A wait on the calling
    /// thread, which runs the main program, then raises if all the work is waiting for other work.
    pub fn report_deadlocks(&self) {
        self.deadlock_finder.get_or_init(|| std::thread::current().id());
    }

    /// Says that [`Runtime::interrupt`] may be called, so that long work is done where it can be left.
    pub fn expect_interrupts(&self) {
        self.is_interruptible.store(true, Ordering::Relaxed);
    }

    /// Stops the run that is under way, and every task. Any thread may call this.
    pub fn interrupt(&self) {
        self.halt_with(Stop::Halted);
    }

    fn halt_with(&self, stop: Stop) {
        self.halt.set(stop);
        self.alarm.ring();
        self.workers.wake_all();
    }
}

#[cold]
fn out_of_memory(limit: usize) -> Error {
    let message = format!("memory limit exceeded: values may take {limit} bytes in all");
    Error::new("limit", message).with("limit", limit).stopping(Some(Stop::Halted))
}
