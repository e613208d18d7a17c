//! Noticing that work has to stop: cancellation, deadlines, interrupts and the host's limits.
//!
//! Calls and loop iterations only count down a number. Whoever has a reason for the work to stop,
//! be it another thread or the timer, rings its alarm, which makes that number run out at the next
//! step. Long work within one step looks at the alarm through [`checkpoint`] or [`give_way`].

mod alarm;
mod clock;
mod timer;
#[cfg(feature = "async")]
mod turn;
mod watch;

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use self::alarm::RAISED;
pub(crate) use self::alarm::{Activity, Alarm};
pub(crate) use self::timer::Timer;
pub use self::watch::{Cancellation, Watcher, checkpoint, context, deadline, give_way};
pub(crate) use self::watch::{Halt, Reasons, Running, Watch, error_for};
use crate::{Error, Result, Stop, Vm};

/// Steps between two looks at the memory in use.
const BATCH: u64 = 1024;
/// The same under a step limit, where a task should not sit on many steps that it may never take.
const LIMITED_BATCH: u64 = 256;
/// What a native call counts for within a batch, since one can allocate much.
pub(crate) const NATIVE_FUEL: i64 = 64;

impl Vm {
    /// A watcher for the work that is under way.
    pub fn watcher(&self) -> Watcher {
        self.watch.watcher()
    }

    /// Counts one loop iteration or call. Raises if the work has to stop.
    #[inline(always)]
    pub fn step(&mut self) -> Result<()> {
        if self.count_step() { Ok(()) } else { self.refuel() }
    }

    /// Counts a step, and tells whether it may go ahead. If not, [`Vm::refuel`] has to follow.
    #[inline(always)]
    pub(crate) fn count_step(&mut self) -> bool {
        self.fuel -= self.alarm.step_cost();
        self.fuel >= 0
    }

    /// Takes back a step that could not go ahead, so that it can be counted again.
    #[inline(always)]
    pub(crate) fn uncount_step(&mut self) {
        self.fuel = if self.fuel < -RAISED / 2 { self.fuel + RAISED } else { 0 };
    }

    #[cold]
    pub(crate) fn refuel(&mut self) -> Result<()> {
        self.uncount_step();
        // Left empty on an error, so that the very next step raises again.
        self.return_fuel();
        self.alarm.calm();
        let most = self.runtime.memory.most_steps();
        #[cfg(feature = "async")]
        let most = most.min(self.share_thread());
        self.watch.look()?;
        if self.watch.collector.is_due() {
            self.watch.collector.collect(self.variables.unshared_copies());
        }
        self.runtime.check_memory(0)?;
        let batch = match self.runtime.limits().steps {
            None => BATCH.min(most),
            Some(limit) => self.runtime.take_steps(LIMITED_BATCH.min(most)).ok_or_else(|| {
                let message = format!("step limit exceeded: {limit} loop iterations and calls");
                Error::limit(message, limit as usize, "ECKO_LIMIT_STEPS")
            })?,
        };
        self.fuel = batch as i64 - 1;
        Ok(())
    }

    /// Takes a first batch of steps now, so that the first call need not go the slow way.
    #[inline]
    pub(crate) fn fill_up(&mut self) {
        // A reason to stop lasts, so the first step finds it again.
        if self.refuel().is_ok() {
            self.fuel += 1;
        }
    }

    /// Hands back the steps not taken, so that the next one looks for a reason to stop.
    pub(crate) fn return_fuel(&mut self) {
        self.runtime.return_steps(std::mem::take(&mut self.fuel).max(0) as u64);
    }

    /// Raises if the work has to stop. A native that blocks in slices calls this between them.
    pub fn poll(&self) -> Result<()> {
        self.watch.look()?;
        self.runtime.check_memory(0)
    }

    /// [`checkpoint`] for those who have the `Vm`.
    #[inline(always)]
    pub(crate) fn checkpoint(&self) -> Result<()> {
        if self.alarm.is_raised() {
            std::hint::cold_path();
            return self.watch.look();
        }
        Ok(())
    }

    /// Raises if the work is out of time or was told to stop. It reads the clock, since the timer
    /// can be late, so it guards what must never happen after a deadline: an effect, or a success.
    #[inline]
    pub fn check_in_time(&self) -> Result<()> {
        if self.watch.may_be_late() { self.watch.look() } else { self.checkpoint() }
    }

    /// Whether there is a deadline, or a host that may interrupt.
    #[inline]
    pub(crate) fn may_be_stopped(&self) -> bool {
        self.watch.next_deadline().is_some()
            || self.runtime.is_interruptible.load(Ordering::Relaxed)
    }

    /// The time until the nearest deadline, which a blocking call should not wait past.
    pub fn time_left(&self) -> Option<Duration> {
        self.watch
            .next_deadline()
            .map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Runs `work`, and stops it once `time` has passed. That gives a catchable `timeout` error
    /// with `ms`, which keeps the place where the work had got to.
    pub fn with_deadline<T>(
        &mut self,
        time: Duration,
        work: impl FnOnce(&mut Vm) -> Result<T>,
    ) -> Result<T> {
        let level = self.watch.reasons().deadlines.len().max(1);
        let deadline = self.begin_timeout(level, time);
        let result = self.until(deadline, time, work);
        self.end_timeout(level);
        result
    }

    /// [`Vm::with_deadline`] in real time, even in a simulation.
    pub fn with_real_deadline<T>(
        &mut self,
        time: Duration,
        work: impl FnOnce(&mut Vm) -> Result<T>,
    ) -> Result<T> {
        self.until(Instant::now().checked_add(time), time, work)
    }

    fn until<T>(
        &mut self,
        deadline: Option<Instant>,
        time: Duration,
        work: impl FnOnce(&mut Vm) -> Result<T>,
    ) -> Result<T> {
        let level = self.watch.change(|Reasons { deadlines, .. }| {
            // Level 0 belongs to `replace_deadline`.
            deadlines.resize(deadlines.len().max(1), None);
            deadlines.push(deadline);
            deadlines.len() - 1
        });
        let result = work(self);
        self.watch.change(|reasons| reasons.deadlines.truncate(level));
        result.map_err(|error| {
            if error.stop() != Some(Stop::Deadline(level)) {
                return error;
            }
            let ms = time.as_millis() as usize;
            error.stopping(None).with("message", format!("timed out after {ms} ms")).with("ms", ms)
        })
    }

    /// Sets the outermost deadline, which work stops at with [`Stop::Deadline`]`(0)` and which no
    /// script can catch. Tasks do not inherit it. Returns the one before.
    pub fn replace_deadline(&mut self, deadline: Option<Instant>) -> Option<Instant> {
        self.watch.change(|Reasons { deadlines, .. }| {
            deadlines.resize(deadlines.len().max(1), None);
            std::mem::replace(&mut deadlines[0], deadline)
        })
    }

    /// Runs the clean-up that `stop` passes through, without `stop` ending it as well.
    pub(crate) fn shielded<T>(&mut self, stop: Stop, clean_up: impl FnOnce(&mut Vm) -> T) -> T {
        let before = self.watch.reasons().clone();
        self.watch.change(|reasons| match stop {
            Stop::Cancelled => reasons.cancellations.clear(),
            Stop::Deadline(level) => {
                reasons.deadlines.iter_mut().skip(level).for_each(|at| *at = None)
            }
            Stop::Exit(_) | Stop::Halted => {}
        });
        let result = clean_up(self);
        self.watch.change(|reasons| *reasons = before);
        self.alarm.raise();
        result
    }
}
