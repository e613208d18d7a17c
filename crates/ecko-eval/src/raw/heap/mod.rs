//! Reference counts that cost no atomic instruction until a value has crossed threads.
//!
//! Every block carries the *stamp* that its thread had when the block was made. While the two are
//! equal the block is *private*: no other thread can reach it, and its count is plain arithmetic.
//! Values are not `Send`. The only way across is [`Portable`], which gives the thread a new stamp.
//! That makes every existing block shared at once, in O(1), and shared blocks count atomically.

#![allow(unsafe_code)]

mod array;
mod lazy;
mod spare;
mod tally;
mod window;

use std::cell::Cell;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering, fence};

pub use array::Shared;
pub(crate) use array::{Array, Item, Unique, descend};
pub(crate) use lazy::Lazy;
pub use tally::members_handled;
pub(crate) use tally::tally;
pub(crate) use window::Window;

/// The stamp of a thread that is outside every engine. Blocks get the stamp with its low bit
/// cleared and real stamps are even, so nothing made or seen out there is private.
const OUTSIDE: u64 = 1;
/// A count this large never runs out, so threads need not fight over it.
const PERMANENT: usize = 1 << 62;
const STAMPS_PER_BATCH: u64 = 1 << 24;

static NEXT_BATCH: AtomicU64 = AtomicU64::new(STAMPS_PER_BATCH);

thread_local! {
    static STAMP: Cell<u64> = const { Cell::new(OUTSIDE) };
    /// The stamp that the last run on this thread ended with, for as long as it may be resumed.
    static RESTING: Cell<u64> = const { Cell::new(OUTSIDE) };
    static NEXT_STAMP: Cell<u64> = const { Cell::new(0) };
    /// Bytes allocated minus bytes freed since the meter was last read.
    static METER: Cell<isize> = const { Cell::new(0) };
}

/// A number that no thread has had before.
pub(crate) fn fresh_stamp() -> u64 {
    let mut stamp = NEXT_STAMP.get();
    if stamp.is_multiple_of(STAMPS_PER_BATCH) {
        stamp = NEXT_BATCH.fetch_add(STAMPS_PER_BATCH, Ordering::Relaxed);
    }
    NEXT_STAMP.set(stamp + 2);
    stamp
}

/// Gives the stamp before.
#[inline]
fn set_stamp(stamp: u64) -> u64 {
    let before = STAMP.replace(stamp);
    if cfg!(debug_assertions) {
        in_use(before).store(OUTSIDE, Ordering::Relaxed);
        in_use(stamp).store(stamp, Ordering::Relaxed);
    }
    before
}

/// In a debug build, holds `stamp` only while some thread has it. Threads that happen to share a
/// place can hide a fault from each other, but cannot make one up.
fn in_use(stamp: u64) -> &'static AtomicU64 {
    static PLACES: [AtomicU64; 1024] = [const { AtomicU64::new(OUTSIDE) }; 1024];
    &PLACES[(stamp / STAMPS_PER_BATCH) as usize % PLACES.len()]
}

/// Makes every block that exists now shared, those of the engine that last ran here included.
pub(crate) fn publish() {
    RESTING.set(OUTSIDE);
    if STAMP.get() != OUTSIDE {
        set_stamp(fresh_stamp());
    }
}

/// Runs `work` so that the blocks it makes are shared from the start, and then publishes the rest.
pub(crate) fn sharing<T>(work: impl FnOnce() -> T) -> T {
    let _restore = Entered { nested: set_stamp(OUTSIDE) != OUTSIDE };
    work()
}

#[inline]
pub(crate) fn meter(bytes: isize) {
    METER.set(METER.get().wrapping_add(bytes));
}

#[inline]
pub(crate) fn read_meter() -> isize {
    METER.replace(0)
}

/// Puts back what [`read_meter`] gave, and forgets whatever was counted since.
#[inline]
pub(crate) fn restore_meter(bytes: isize) {
    METER.set(bytes);
}

/// Puts the thread's meter back, so that freeing one engine is no credit to another.
#[derive(Default)]
pub(crate) struct OuterMeter(isize);

impl OuterMeter {
    /// Nothing counts from now until this is dropped.
    pub(crate) fn begin(&mut self) {
        self.0 = read_meter();
    }
}

impl Drop for OuterMeter {
    fn drop(&mut self) {
        restore_meter(self.0);
    }
}

/// Memory outside any block, which counts towards the limit for as long as this exists.
#[derive(Default)]
pub(crate) struct Metered(usize);

impl Metered {
    pub(crate) fn new(bytes: usize) -> Metered {
        meter(bytes as isize);
        Metered(bytes)
    }
}

impl Clone for Metered {
    fn clone(&self) -> Metered {
        Metered::new(self.0)
    }
}

impl Drop for Metered {
    fn drop(&mut self) {
        meter(-(self.0 as isize));
    }
}

/// Keeps an engine's blocks private from one run to the next.
///
/// A value can leave a run unseen, through a closure or a thread-local. So the stamp is resumed only
/// if nothing since could have taken such a value to another thread: the engine has stayed on its
/// thread, and there nothing has been published, and no other engine has run.
#[derive(Default)]
pub(crate) struct Lease {
    stamp: u64,
}

/// Gives the thread's stamp back when a run ends.
pub(crate) struct Entered {
    nested: bool,
}

impl Lease {
    #[inline]
    pub(crate) fn enter(&mut self) -> Entered {
        let nested = STAMP.get() != OUTSIDE;
        // Until `leave`, so that a run that panics leaves nothing private behind.
        let resumes = RESTING.replace(OUTSIDE) == self.stamp && !nested;
        set_stamp(if resumes { self.stamp } else { fresh_stamp() });
        Entered { nested }
    }

    #[inline]
    pub(crate) fn leave(&mut self, entered: Entered) {
        // One engine run from inside another may have traded values with it.
        if !entered.nested {
            self.stamp = STAMP.get();
            debug_assert!(self.stamp.is_multiple_of(2), "runs end in the order that they began");
            RESTING.set(self.stamp);
        }
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        if self.nested {
            RESTING.set(OUTSIDE);
        }
        set_stamp(if self.nested { fresh_stamp() } else { OUTSIDE });
    }
}

/// The first field of every block.
#[repr(C)]
pub(crate) struct Count {
    references: AtomicUsize,
    stamp: u64,
}

impl Count {
    #[inline(always)]
    fn one() -> Count {
        Count { references: AtomicUsize::new(1), stamp: STAMP.get() & !OUTSIDE }
    }

    #[inline(always)]
    pub(crate) fn is_private(&self) -> bool {
        self.stamp == STAMP.get()
    }

    #[inline(always)]
    pub(crate) fn is_unique(&self) -> bool {
        self.references.load(Ordering::Acquire) == 1
    }

    /// What makes counting atomically sound: no thread counts this block in the other way.
    #[inline(always)]
    fn check_shared(&self) {
        debug_assert!(
            in_use(self.stamp).load(Ordering::Relaxed) != self.stamp,
            "a block that is private to one thread has reached another"
        );
    }

    pub(crate) fn references(&self) -> usize {
        self.references.load(Ordering::Acquire)
    }

    #[inline(always)]
    pub(crate) fn retain(&self) {
        if self.is_private() {
            // SAFETY: no other thread can reach a private block.
            unsafe { *self.references.as_ptr() += 1 };
        } else {
            std::hint::cold_path();
            self.check_shared();
            if self.references.load(Ordering::Relaxed) < PERMANENT / 2 {
                self.references.fetch_add(1, Ordering::Relaxed);
            }
        }
    }

    /// Has the block live for ever.
    pub(crate) fn make_permanent(&self) {
        self.references.fetch_or(PERMANENT, Ordering::Relaxed);
    }

    /// Gives up one reference, if the block is private and there are others.
    #[inline(always)]
    pub(crate) fn release_one_of_many(&self) -> Option<()> {
        let references = self.references.load(Ordering::Relaxed);
        if references == 1 || !self.is_private() {
            return None;
        }
        self.references.store(references - 1, Ordering::Relaxed);
        Some(())
    }

    /// Gives up one reference, and tells whether it was the last. If so the count stays at one.
    #[inline(always)]
    pub(crate) fn release(&self) -> bool {
        let references = self.references.load(Ordering::Acquire);
        if references == 1 {
            return true;
        }
        if self.is_private() {
            self.references.store(references - 1, Ordering::Relaxed);
            return false;
        }
        std::hint::cold_path();
        self.check_shared();
        let last =
            references < PERMANENT / 2 && self.references.fetch_sub(1, Ordering::Release) == 1;
        if last {
            fence(Ordering::Acquire);
            self.references.store(1, Ordering::Relaxed);
        }
        last
    }
}

/// Something that holds values, and that only their counts keep from being `Send` and `Sync`.
///
/// # Safety
/// Once its blocks are shared, the type must be safe to use and to drop from any thread, and must
/// not let a private block be put into it through `&self`.
pub unsafe trait Crosses {
    /// Whether it holds no block, so that crossing need not make anything shared.
    fn is_plain(&self) -> bool {
        false
    }
}

// SAFETY: a vector adds no sharing of its own.
unsafe impl<T: Crosses> Crosses for Vec<T> {}
// SAFETY: a pair adds no sharing of its own.
unsafe impl<A: Crosses, B: Crosses> Crosses for (A, B) {}
// SAFETY: a result adds no sharing of its own.
unsafe impl<T: Crosses, E: Crosses> Crosses for Result<T, E> {
    fn is_plain(&self) -> bool {
        self.as_ref().is_ok_and(T::is_plain)
    }
}

/// A value, list of values or error that may go to another thread. Making one takes O(1).
///
/// Afterwards the values that this thread already had count their references atomically, which is
/// slower, so wrap a value only when it really has to be kept or sent.
#[derive(Clone, Debug)]
pub struct Portable<T: Crosses = crate::Value>(T);

// SAFETY: `new` made every block inside shared, and `Crosses` promises that this is enough.
unsafe impl<T: Crosses> Send for Portable<T> {}
// SAFETY: as for `Send`; only `&T` is handed out.
unsafe impl<T: Crosses> Sync for Portable<T> {}

impl<T: Crosses> Portable<T> {
    /// Wraps `value`.
    pub fn new(value: T) -> Portable<T> {
        if !value.is_plain() {
            publish();
        }
        Portable(value)
    }

    /// A copy of the value for this thread, in O(1).
    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.0.clone()
    }

    /// The value itself.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T: Crosses> Deref for Portable<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
