//! The one thread of the process that rings alarms at their deadlines.
//!
//! It exists only while some deadline is set, and only in a process that does enough work under
//! deadlines to repay starting it. Until then such work reads the clock at every step.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use super::Alarm;

/// This many readings of the clock cost about what starting a thread does.
const REQUESTS_REFUSED: usize = 1024;

static REQUESTS: AtomicUsize = AtomicUsize::new(0);
static STATE: Mutex<State> = Mutex::new(State { alarms: BTreeMap::new(), wakes_at: None });
static CHANGED: Condvar = Condvar::new();

struct State {
    alarms: BTreeMap<(Instant, usize), Arc<Alarm>>,
    /// `None` if there is no thread.
    wakes_at: Option<Instant>,
}

/// A promise that an alarm will ring, which is withdrawn on drop.
pub(super) struct Timer {
    pub(super) time: Instant,
    number: usize,
}

impl Timer {
    /// `None` if the caller has to watch the clock itself for now.
    pub(super) fn set(alarm: &Arc<Alarm>, time: Instant) -> Option<Timer> {
        let number = REQUESTS.fetch_add(1, Ordering::Relaxed);
        if number < REQUESTS_REFUSED {
            return None;
        }
        let mut state = STATE.lock();
        if state.wakes_at.is_none() {
            std::thread::Builder::new().name("ecko timer".into()).spawn(ring_when_due).ok()?;
        }
        if state.wakes_at.is_none_or(|wakes_at| time < wakes_at) {
            state.wakes_at = Some(time);
            CHANGED.notify_one();
        }
        state.alarms.insert((time, number), alarm.clone());
        Some(Timer { time, number })
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        STATE.lock().alarms.remove(&(self.time, self.number));
    }
}

fn ring_when_due() {
    let mut state = STATE.lock();
    while let Some(time) = state.wakes_at {
        if Instant::now() < time {
            CHANGED.wait_until(&mut state, time);
            continue;
        }
        while let Some(due) = state.alarms.first_entry().filter(|first| first.key().0 <= time) {
            due.remove().ring();
        }
        state.wakes_at = state.alarms.first_key_value().map(|((time, _), _)| *time);
    }
}
