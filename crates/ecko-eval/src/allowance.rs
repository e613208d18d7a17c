//! How much memory a run may use, which is a little more than the limit if the engine is full.
//!
//! A run that reaches the limit leaves its values behind. The next could then take no step, not even
//! one that frees them. So a run that begins at the limit may go on while it does not grow.

use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};

use crate::Limits;

/// Allocations up to this size are not checked one by one.
const UNCHECKED: usize = 4096;
/// What all the runs of a full engine may add, for their arguments and literals.
const GRACE: usize = 16 << 10;

pub(crate) struct Allowance {
    limit: Option<usize>,
    usually_unchecked: usize,
    /// The bytes in all values, apart from what threads have not added yet.
    pub(crate) used: AtomicIsize,
    peak: AtomicIsize,
    ceiling: AtomicUsize,
    unchecked: AtomicUsize,
    /// What was in use at the first of the runs that have found the engine full, or else zero.
    full_at: AtomicUsize,
}

impl Allowance {
    pub(crate) fn new(limits: &Limits) -> Allowance {
        let unchecked = limits.allocation.min(UNCHECKED);
        Allowance {
            limit: limits.memory,
            usually_unchecked: unchecked,
            used: 0.into(),
            peak: 0.into(),
            ceiling: limits.memory.unwrap_or(usize::MAX).into(),
            unchecked: unchecked.into(),
            full_at: 0.into(),
        }
    }

    /// Tells whether the engine is full.
    #[inline]
    pub(crate) fn begin_run(&self) -> bool {
        let Some(limit) = self.limit else { return false };
        let (used, grace) = (self.used.load(Relaxed).max(0) as usize, GRACE.min(limit / 16));
        let is_full = used > limit - grace;
        let (full_at, ceiling, unchecked) = match self.full_at.load(Relaxed) {
            0 if !is_full => return false,
            _ if !is_full => (0, limit, self.usually_unchecked),
            0 => (used, used + grace, 0),
            // A step can add a little before it is stopped, which must not add up without end.
            first => (first, used.clamp(first + grace, first + limit), 0),
        };
        self.full_at.store(full_at, Relaxed);
        self.ceiling.store(ceiling, Relaxed);
        self.unchecked.store(unchecked, Relaxed);
        is_full
    }

    /// Lets a full engine keep the literals of a function that it has just lowered.
    pub(crate) fn excuse(&self, bytes: isize) {
        if self.full_at.load(Relaxed) > 0 {
            self.ceiling.fetch_add(bytes.max(0) as usize, Relaxed);
        }
    }

    /// The most that the run may use.
    pub(crate) fn ceiling(&self) -> usize {
        self.ceiling.load(Relaxed)
    }

    /// The largest allocation that needs no check.
    #[inline(always)]
    pub(crate) fn unchecked(&self) -> usize {
        self.unchecked.load(Relaxed)
    }

    /// The most steps between two checks.
    pub(crate) fn most_steps(&self) -> u64 {
        let is_full = self.full_at.load(Relaxed) > 0;
        let room = self.ceiling().saturating_sub(self.used.load(Relaxed).max(0) as usize);
        if is_full && room <= 2 * GRACE { 1 } else { u64::MAX }
    }

    /// Adds `change` to what is used, and gives the total.
    pub(crate) fn add(&self, change: isize) -> isize {
        if change == 0 {
            return self.used.load(Relaxed);
        }
        let used = self.used.fetch_add(change, Relaxed) + change;
        self.note_peak(used);
        used
    }

    pub(crate) fn note_peak(&self, used: isize) {
        if used > self.peak.load(Relaxed) {
            self.peak.fetch_max(used, Relaxed);
        }
    }

    pub(crate) fn peak(&self) -> usize {
        self.peak.load(Relaxed) as usize
    }
}
