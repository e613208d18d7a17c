//! The one thread of the process that rings alarms at their deadlines.
//!
//! It exists only while deadlines are being set, and only in a process that does enough work under
//! deadlines to repay starting it. Until then such work reads the clock at every step.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Alarm;

/// This many readings of the clock cost about what starting a thread does.
const REQUESTS_REFUSED: usize = 1024;
/// How long the thread waits for another deadline before it ends.
const LINGER: Duration = Duration::from_millis(50);

static REQUESTS: AtomicUsize = AtomicUsize::new(0);
static STATE: Mutex<State> = Mutex::new(State { alarms: BTreeMap::new(), wakes_at: None });
static CHANGED: Condvar = Condvar::new();

struct State {
    alarms: BTreeMap<(Instant, usize), Arc<Alarm>>,
    /// `None` if there is no thread.
    wakes_at: Option<Instant>,
}

/// A promise that an alarm will ring, which is withdrawn on drop.
pub(crate) struct Timer {
    pub(super) time: Instant,
    number: usize,
    /// Those of its alarm when it was set.
    timeouts: u64,
}

impl Timer {
    /// `None` if the caller has to watch the clock itself for now.
    pub(super) fn set(alarm: &Arc<Alarm>, time: Instant) -> Option<Timer> {
        let number = REQUESTS.fetch_add(1, Ordering::Relaxed);
        (number >= REQUESTS_REFUSED).then(|| Timer::start(alarm, time, number))?
    }

    /// For a caller that cannot watch the clock. `None` only if there is no thread to be had.
    #[cfg(feature = "async")]
    pub(crate) fn insist(alarm: &Arc<Alarm>, time: Instant) -> Option<Timer> {
        // There is a thread from now on, so nobody need be refused.
        let number = REQUESTS.fetch_add(REQUESTS_REFUSED, Ordering::Relaxed);
        Timer::start(alarm, time, number)
    }

    fn start(alarm: &Arc<Alarm>, time: Instant, number: usize) -> Option<Timer> {
        let mut state = STATE.lock();
        if state.wakes_at.is_none() {
            std::thread::Builder::new().name("ecko timer".into()).spawn(ring_when_due).ok()?;
        }
        if state.wakes_at.is_none_or(|wakes_at| time < wakes_at) {
            state.wakes_at = Some(time);
            CHANGED.notify_one();
        }
        let timeouts = alarm.timeouts.load(Ordering::SeqCst);
        state.alarms.insert((time, number), alarm.clone());
        Some(Timer { time, number, timeouts })
    }

    /// If not, it surely has yet to ring `alarm`, which is quicker to tell than the time.
    pub(super) fn may_have_rung(&self, alarm: &Alarm) -> bool {
        alarm.timeouts.load(Ordering::SeqCst) != self.timeouts
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        STATE.lock().alarms.remove(&(self.time, self.number));
    }
}

fn ring_when_due() {
    let (mut state, mut lingers_until) = (STATE.lock(), None);
    while let Some(time) = state.wakes_at {
        if Instant::now() < time {
            CHANGED.wait_until(&mut state, time);
            continue;
        }
        while let Some(due) = state.alarms.first_entry().filter(|first| first.key().0 <= time) {
            // A ring may run an executor's code, which may drop a timer.
            let alarm = due.remove();
            alarm.timeouts.fetch_add(1, Ordering::SeqCst);
            MutexGuard::unlocked(&mut state, move || alarm.ring());
        }
        lingers_until = (lingers_until != Some(time)).then(|| Instant::now() + LINGER);
        state.wakes_at =
            state.alarms.first_key_value().map(|((time, _), _)| *time).or(lingers_until);
    }
}
