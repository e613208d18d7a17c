//! How often an async call looks at the clock, so that its turn ends on time even if its steps are slow.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Alarm, Timer};
use crate::{Runtime, Vm};

/// The steps between two looks: just after a wait, and at the most.
const FIRST_BATCH: u64 = 4;
const LARGEST_BATCH: u64 = 256;
/// How long a batch of steps may take before the timer cuts it short.
const LONGEST_BATCH: Duration = Duration::from_millis(1);
/// The chances to give way within a step, for each look at the clock.
const CHANCES: u32 = 8;

#[derive(Default)]
pub(crate) struct Turn {
    /// Zero if it has taken no step since it last waited.
    batch: Cell<u64>,
    timer: RefCell<Option<Timer>>,
    chances: Cell<u32>,
}

impl Turn {
    /// The batch, if this is the first since a wait. That one needs no look at the clock.
    pub(crate) fn first_batch(&self) -> Option<u64> {
        (self.batch.get() == 0).then(|| self.batch.set(FIRST_BATCH)).map(|()| FIRST_BATCH)
    }

    /// Gives the batch that begins `now`, and has `alarm` ring if that takes long.
    pub(crate) fn next_batch(&self, alarm: &Arc<Alarm>, now: Instant, was_slow: bool) -> u64 {
        self.batch.update(|batch| if was_slow { 1 } else { (batch * 4).min(LARGEST_BATCH) });
        let mut timer = self.timer.borrow_mut();
        if timer.as_ref().is_none_or(|timer| timer.time <= now) {
            *timer = Timer::insist(alarm, now + LONGEST_BATCH);
        }
        self.batch.get()
    }

    /// One chance to end the turn within a long step of `runtime`.
    pub(super) fn give_way(&self, runtime: &Runtime) {
        self.chances.update(|chances| (chances + 1) % CHANCES);
        if self.chances.get() == 0 {
            runtime.share_thread_within_step();
        }
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.timer.borrow().as_ref().is_some_and(|timer| timer.time <= Instant::now())
    }

    /// Called before a wait.
    pub(crate) fn end(&self) {
        self.batch.set(0);
        self.timer.take();
    }
}

impl Vm {
    /// [`Vm::return_fuel`], but for the steps that may follow a wait without a look at the clock.
    pub(crate) fn keep_first_batch(&mut self) {
        let kept = self.fuel.clamp(0, FIRST_BATCH as i64);
        self.fuel -= kept;
        self.return_fuel();
        self.fuel = kept;
    }
}
