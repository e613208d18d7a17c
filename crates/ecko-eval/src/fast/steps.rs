//! Counting the steps of a speculative call.
//!
//! They are added up on the side, and taken off the countdown only if the outermost call succeeds.
//! So a step limit is reached at the same place as if nothing were speculated on.

use std::sync::atomic::Ordering;

use crate::Vm;

/// Speculative calls between two looks at the step limit.
const UNCHECKED: u64 = 4096;

impl Vm {
    #[inline(always)]
    pub(crate) fn has_step_limit(&self) -> bool {
        self.native_fuel == 0
    }

    /// Counts a call within a speculation, and tells whether that may go on.
    #[inline(always)]
    pub(crate) fn count_speculative_step(&self) -> bool {
        let steps = self.stack.speculated.get() + 1;
        self.stack.speculated.set(steps);
        !(steps.is_multiple_of(UNCHECKED) || self.alarm.is_raised()) || self.may_go_on_speculating()
    }

    #[cold]
    fn may_go_on_speculating(&self) -> bool {
        #[cfg(feature = "async")]
        self.share_thread();
        let is_affordable = || self.overdraft() <= self.runtime.steps_left();
        self.checkpoint().is_ok() && (self.runtime.limits().steps.is_none() || is_affordable())
    }

    /// The steps of the speculation that the countdown does not cover.
    fn overdraft(&self) -> u64 {
        self.stack.speculated.get().saturating_sub(self.fuel.max(0) as u64)
    }

    /// Charges the steps of a speculation that has succeeded, unless the run has too few left.
    #[inline(always)]
    pub(crate) fn charge_speculation(&mut self) -> bool {
        let fuel = self.fuel - self.stack.speculated.get() as i64;
        if fuel < 0 {
            return self.pay_overdraft();
        }
        self.fuel = fuel;
        true
    }

    #[cold]
    fn pay_overdraft(&mut self) -> bool {
        let pay = |left: u64| left.checked_sub(self.overdraft());
        let is_paid = self.runtime.limits().steps.is_none()
            || self
                .runtime
                .steps_left
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, pay)
                .is_ok();
        if is_paid {
            self.fuel = 0;
        }
        is_paid
    }
}
