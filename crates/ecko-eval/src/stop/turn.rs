//! Ends an async call's turn on the executor even if its steps are slow.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Alarm, Timer};

/// How long a batch of steps may take before the timer cuts it short.
const LONGEST_BATCH: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(crate) struct Turn {
    /// Whether it has taken a step since it last waited.
    pub(crate) is_computing: Cell<bool>,
    timer: RefCell<Option<Timer>>,
}

impl Turn {
    /// Has `alarm` ring soon.
    pub(crate) fn bound(&self, alarm: &Arc<Alarm>, now: Instant) {
        let mut timer = self.timer.borrow_mut();
        if timer.as_ref().is_none_or(|timer| timer.time <= now) {
            *timer = Timer::insist(alarm, now + LONGEST_BATCH);
        }
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.timer.borrow().as_ref().is_some_and(|timer| timer.time <= Instant::now())
    }

    /// Called before a wait.
    pub(crate) fn end(&self) {
        self.is_computing.set(false);
        self.timer.take();
    }
}
