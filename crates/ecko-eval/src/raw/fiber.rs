//! Work on a native stack of its own, which can be suspended and go on on any thread.
//!
//! Moving a stack is sound because nothing on it is tied to a thread:
//!
//! - Only this crate suspends, and never below a host's code. A function of the host that can call
//!   back runs [`held`], and a host's future is polled between suspensions.
//! - No address of a thread-local is kept: see [`local`](crate::local). What the thread-locals say
//!   of the work is taken off the thread with it.
//! - Its blocks are private only while its [`Lease`] says so, as an engine's are between runs.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use ecko_syntax::stack::Segment;
use parking_lot::Mutex;

use super::heap::Lease;
use crate::stop::{Alarm, Watch};
use crate::{Error, Result, Runtime};

/// Address space, of which a call touches a few pages. It grows by segments like any other stack.
const STACK_SIZE: usize = 1 << 20;
/// Each takes two of the 65,530 mappings that Linux allows, and running out of those aborts.
const MOST_STACKS: usize = 24_000;
const MOST_SPARE: usize = 256;

static POOL: Mutex<Pool> = Mutex::new(Pool { spare: Vec::new(), in_use: 0 });

struct Pool {
    spare: Vec<Stack>,
    in_use: usize,
}

/// One of the pool's stacks.
pub(crate) struct Stack(DefaultStack);

// SAFETY: it is only a mapping, with nothing on it.
unsafe impl Send for Stack {}

impl Stack {
    pub(crate) fn take() -> Result<Stack> {
        let mut pool = POOL.lock();
        let (spare, in_use) = (pool.spare.pop(), pool.in_use);
        pool.in_use += 1;
        drop(pool);
        let make = || (in_use < MOST_STACKS).then(|| DefaultStack::new(STACK_SIZE).ok())?;
        spare.or_else(|| make().map(Stack)).ok_or_else(|| {
            POOL.lock().in_use -= 1;
            let message = format!("no stack is left: {in_use} async calls and tasks are under way");
            Error::new("limit", message).with("limit", in_use)
        })
    }

    fn give_back(self) {
        let mut pool = POOL.lock();
        pool.in_use -= 1;
        if pool.spare.len() < MOST_SPARE {
            pool.spare.push(self);
        }
    }
}

/// What a suspended fiber asks for.
pub(crate) enum Wish {
    /// Another turn on the executor.
    Turn,
    /// A turn once this has rung.
    Ring(Arc<Alarm>),
    /// A thread that it may block.
    Thread,
}

/// The fiber that a thread is on.
#[derive(Clone, Copy)]
struct Running {
    yielder: NonNull<Yielder<Option<Instant>, Wish>>,
    /// Only compared. Another engine that runs on the same stack has a host's code below it.
    runtime: *const Runtime,
    /// `None` until the clock has been read, which a short turn never does.
    end_of_turn: Option<Instant>,
}

thread_local!(static RUNNING: Cell<Option<Running>> = const { Cell::new(None) });

/// What the thread-locals say of the work on one stack.
#[derive(Default)]
struct Locals {
    running: Option<Running>,
    segment: Segment,
    watch: Option<Rc<Watch>>,
}

impl Locals {
    /// Gives those that the thread had.
    fn install(self) -> Locals {
        Locals {
            running: RUNNING.replace(self.running),
            segment: self.segment.enter(),
            watch: Watch::replace_current(self.watch),
        }
    }
}

pub(crate) struct Fiber {
    /// One that has not ended is leaked, since its frames could not be dropped in peace.
    coroutine: ManuallyDrop<Coroutine<Option<Instant>, Wish, ()>>,
    locals: ManuallyDrop<Locals>,
    lease: Lease,
}

// SAFETY: see the module's description. `work` was `Send`, and all that it has made since is its own.
unsafe impl Send for Fiber {}

impl Fiber {
    /// A fiber for `work` of `runtime`, which has to report its own panics.
    pub(crate) fn new(
        Stack(stack): Stack,
        runtime: &Runtime,
        work: impl FnOnce() + Send + 'static,
    ) -> Box<Fiber> {
        let locals = Locals { segment: Segment::of(&stack), ..Locals::default() };
        let runtime = std::ptr::from_ref(runtime);
        let coroutine = Coroutine::with_stack(stack, move |yielder, end_of_turn| {
            RUNNING.set(Some(Running { yielder: yielder.into(), runtime, end_of_turn }));
            _ = catch_unwind(AssertUnwindSafe(work));
        });
        Box::new(Fiber {
            coroutine: ManuallyDrop::new(coroutine),
            locals: ManuallyDrop::new(locals),
            lease: Lease::default(),
        })
    }

    /// Runs it until it is suspended. `None` if it has ended.
    pub(crate) fn resume(
        mut self: Box<Fiber>,
        end_of_turn: Option<Instant>,
    ) -> Option<(Box<Fiber>, Wish)> {
        let entered = self.lease.enter();
        let outer = std::mem::take(&mut *self.locals).install();
        let wish = self.coroutine.resume(end_of_turn).as_yield();
        *self.locals = outer.install();
        self.lease.leave(entered);
        if wish.is_none() {
            Stack(ManuallyDrop::into_inner(self.coroutine).into_stack()).give_back();
            return None;
        }
        Some(self).zip(wish)
    }
}

/// Whether this thread is on a fiber of `runtime` that can be suspended.
#[inline]
pub(crate) fn is_running(runtime: &Runtime) -> bool {
    RUNNING.get().is_some_and(|running| std::ptr::eq(running.runtime, runtime))
}

/// Whether this thread is on any fiber that can be suspended.
#[inline]
pub(crate) fn is_any_running() -> bool {
    RUNNING.get().is_some()
}

/// When the fiber that [`is_running`] should make way. That becomes `otherwise` if it is not set.
pub(crate) fn end_of_turn(otherwise: Instant) -> Instant {
    let mut running = RUNNING.get().expect("this is a fiber");
    let end = *running.end_of_turn.get_or_insert(otherwise);
    RUNNING.set(Some(running));
    end
}

/// Suspends the fiber that [`is_running`].
pub(crate) fn suspend(wish: Wish) {
    let running = RUNNING.get().expect("this is a fiber");
    // SAFETY: `RUNNING` is set only while the thread is on that fiber, at whose base the yielder lies.
    let end_of_turn = unsafe { running.yielder.as_ref() }.suspend(wish);
    RUNNING.set(Some(Running { end_of_turn, ..running }));
}

/// Runs `work` so that it stays on this thread, and blocks it where a fiber would be suspended.
#[inline(never)]
pub(crate) fn held<T>(work: impl FnOnce() -> T) -> std::thread::Result<T> {
    let running = RUNNING.replace(None);
    let result = catch_unwind(AssertUnwindSafe(work));
    RUNNING.set(running);
    result
}
