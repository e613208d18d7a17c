//! How other threads get the attention of one thread of work, whether it runs or waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::task::Wake;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

/// What a step costs while the alarm is raised: more than the countdown ever holds.
pub(super) const RAISED: i64 = 1 << 32;
/// The same for a step that has a chore to do, which is no reason to look for a stop before it.
const HURRIED: i64 = RAISED + 1;

/// What a thread of work is doing, for those who wait until there is nothing left to do.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Activity {
    /// Computing, about to, or waiting for something that ends by itself.
    #[default]
    Busy,
    /// Goes on at this time, if nothing wakes it before.
    Asleep(Instant),
    /// Waiting for something that may never come.
    Idle,
}

/// Ringing says only "look now". The reason is kept elsewhere, so a needless ring does no harm.
pub(crate) struct Alarm {
    /// One, [`RAISED`] or [`HURRIED`]. Every step takes this off the countdown, so one branch tests both.
    step_cost: AtomicI64,
    /// How often a timer has rung it.
    pub(super) timeouts: AtomicU64,
    state: Mutex<State>,
    rung: Condvar,
}

#[derive(Default)]
struct State {
    /// Whether it has rung since the last wait ended.
    has_rung: bool,
    activity: Activity,
    is_listening: bool,
    /// Whether it belongs to a member of a simulation, which tells by `rings` whether it was woken.
    is_simulated: bool,
    rings: u64,
    #[cfg(feature = "async")]
    parked: Option<crate::sync::Parked>,
}

impl Wake for Alarm {
    fn wake(self: Arc<Alarm>) {
        self.ring();
    }

    fn wake_by_ref(self: &Arc<Alarm>) {
        self.ring();
    }
}

/// It starts raised, so that the first step looks.
impl Default for Alarm {
    fn default() -> Alarm {
        let (timeouts, state, rung) = Default::default();
        Alarm { step_cost: RAISED.into(), timeouts, state, rung }
    }
}

impl Alarm {
    #[inline(always)]
    pub(super) fn step_cost(&self) -> i64 {
        self.step_cost.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub(crate) fn is_raised(&self) -> bool {
        self.step_cost() == RAISED
    }

    /// Has the next step look for a reason to stop.
    pub(crate) fn raise(&self) {
        self.step_cost.store(RAISED, Ordering::SeqCst);
    }

    /// Tells whether it was raised. Look for the reason only afterwards, or a ring could be lost.
    pub(super) fn lower(&self) -> bool {
        self.replace(RAISED, 1)
    }

    /// Has the countdown run out at the next step, until [`Alarm::calm`].
    pub(crate) fn hurry(&self) {
        self.replace(1, HURRIED);
    }

    pub(super) fn calm(&self) {
        self.replace(HURRIED, 1);
    }

    fn replace(&self, old: i64, new: i64) -> bool {
        self.step_cost() == old
            && self.step_cost.compare_exchange(old, new, Ordering::SeqCst, Ordering::SeqCst).is_ok()
    }

    /// Raises it, and ends the wait that is under way, or else the next.
    pub(crate) fn ring(&self) {
        self.raise();
        let mut state = self.state.lock();
        (state.has_rung, state.activity) = (true, Activity::Busy);
        state.rings += 1;
        #[cfg(feature = "async")]
        if let Some(parked) = state.parked.take() {
            state.has_rung = false;
            drop(state);
            return parked.wake();
        }
        drop(state);
        self.rung.notify_one();
    }

    /// Keeps a fiber until it rings.
    #[cfg(feature = "async")]
    pub(crate) fn keep(&self, parked: crate::sync::Parked) {
        let mut state = self.state.lock();
        if std::mem::take(&mut state.has_rung) {
            drop(state);
            return parked.wake();
        }
        state.parked = Some(parked);
    }

    /// Whether it has rung since the last wait, in which case this counts as one.
    #[cfg(feature = "async")]
    pub(crate) fn take_ring(&self) -> bool {
        std::mem::take(&mut self.state.lock().has_rung)
    }

    /// Blocks until it rings, or until `time`.
    pub(crate) fn park(&self, time: Option<Instant>, activity: Activity) {
        let mut state = self.state.lock();
        if !state.has_rung {
            state.activity = activity;
            match time {
                Some(time) => _ = self.rung.wait_until(&mut state, time),
                None => self.rung.wait(&mut state),
            }
        }
        (state.has_rung, state.activity) = (false, Activity::Busy);
    }

    /// While this is set, the thread is idle however it waits. Returns the setting before.
    pub(crate) fn set_listening(&self, is_listening: bool) -> bool {
        std::mem::replace(&mut self.state.lock().is_listening, is_listening)
    }

    /// How often it has rung.
    pub(crate) fn rings(&self) -> u64 {
        self.state.lock().rings
    }

    pub(crate) fn set_simulated(&self, is_simulated: bool) {
        self.state.lock().is_simulated = is_simulated;
    }

    pub(crate) fn is_simulated(&self) -> bool {
        self.state.lock().is_simulated
    }

    /// Whether it waits for other work of the engine, and for nothing else.
    pub(crate) fn is_dependent(&self) -> bool {
        let state = self.state.lock();
        state.activity == Activity::Idle && !state.is_listening
    }

    pub(crate) fn activity(&self) -> Activity {
        let state = self.state.lock();
        if state.is_listening { Activity::Idle } else { state.activity }
    }
}
