//! The queue of requests to one provider, which keeps them within its limits.
//!
//! Requests start in the order in which they came. A rate limit doubles the gap between starts,
//! and each reply shrinks it a little, so the pace settles near what the provider allows.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ecko_eval::sync::Waiters;
use ecko_eval::{Result, Runtime, Vm};
use parking_lot::Mutex;

use crate::resends::LONGEST_PAUSE;
use crate::{Failure, Route, Settings};

/// The gap after the first rate limit. One that has shrunk to a tenth of it is dropped.
const FIRST_GAP: Duration = Duration::from_millis(5);
const LONGEST_GAP: Duration = Duration::from_secs(1);
const SHRINK: f64 = 0.98;

/// The throttle of each provider that an engine has called, by base URL.
#[derive(Default)]
struct Throttles(Mutex<HashMap<String, Arc<Throttle>>>);

/// One provider's queue.
#[derive(Default)]
pub struct Throttle(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each waits apart, so that a free place wakes one thread and not all.
    queue: BTreeMap<u64, Arc<Waiters>>,
    tickets: u64,
    in_flight: usize,
    next_start: Option<Instant>,
    gap: Duration,
    /// How often the gap has been widened. Requests that were refused together widen it once.
    slowdowns: u64,
    replies: u64,
}

/// A request's place, first in the queue and then in flight. It is given up on drop.
pub struct Place<'a> {
    throttle: &'a Throttle,
    ticket: u64,
    slowdowns: u64,
}

impl Throttle {
    /// The one that all of an engine's calls to `route` share.
    pub fn of(runtime: &Runtime, route: &Route) -> Arc<Throttle> {
        let throttles = runtime.state::<Throttles>();
        throttles.0.lock().entry(route.base_url.clone()).or_default().clone()
    }

    /// Waits until a request may start.
    pub fn enter(&self, vm: &mut Vm, settings: &Settings) -> Result<Place<'_>> {
        let woken = Arc::new(Waiters::default());
        let mut place = {
            let mut state = self.0.lock();
            state.tickets += 1;
            let ticket = state.tickets;
            state.queue.insert(ticket, woken.clone());
            Place { throttle: self, ticket, slowdowns: 0 }
        };
        while let Some(pause) = vm.wait(&[&woken], || place.try_start(settings))? {
            vm.sleep(pause)?;
        }
        Ok(place)
    }

    /// How many requests the provider has answered.
    pub fn replies(&self) -> u64 {
        self.0.lock().replies
    }
}

impl State {
    fn wake_first(&self, settings: Option<&Settings>) {
        let has_room = settings.is_none_or(|settings| self.has_room(settings));
        self.queue.values().take(has_room.into()).for_each(|first| first.wake_all());
    }

    fn has_room(&self, settings: &Settings) -> bool {
        settings.concurrency.is_none_or(|most| self.in_flight < most)
    }
}

impl Place<'_> {
    /// `None` until it is this one's turn, and then the time that is still to pass, if any.
    fn try_start(&mut self, settings: &Settings) -> Option<Option<Duration>> {
        let mut state = self.throttle.0.lock();
        if state.queue.keys().next() != Some(&self.ticket) || !state.has_room(settings) {
            return None;
        }
        let now = Instant::now();
        if let Some(start) = state.next_start.filter(|start| *start > now) {
            return Some(Some(start - now));
        }
        let spacing = settings.requests_per_minute.map(|rate| Duration::from_secs(60) / rate);
        state.next_start = Some(now + state.gap.max(spacing.unwrap_or_default()));
        state.in_flight += 1;
        state.queue.remove(&self.ticket);
        state.wake_first(Some(settings));
        self.slowdowns = state.slowdowns;
        Some(None)
    }

    /// Gives the place up, and sets the pace by how the request went.
    pub fn leave(self, failure: Option<&Failure>) {
        let mut state = self.throttle.0.lock();
        let Some(failure) = failure else {
            state.replies += 1;
            let gap = state.gap.mul_f64(SHRINK);
            state.gap = if gap < FIRST_GAP / 10 { Duration::ZERO } else { gap };
            return;
        };
        if !failure.is_rate_limit() {
            return;
        }
        if self.slowdowns == state.slowdowns {
            state.slowdowns += 1;
            state.gap = (state.gap * 2).clamp(FIRST_GAP, LONGEST_GAP);
        }
        // What the provider says about waiting holds for every caller.
        let pause =
            failure.retry_after.filter(|pause| *pause <= LONGEST_PAUSE).unwrap_or(state.gap);
        state.next_start = state.next_start.max(Some(Instant::now() + pause));
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut state = self.throttle.0.lock();
        if state.queue.remove(&self.ticket).is_none() {
            state.in_flight -= 1;
        }
        state.wake_first(None);
    }
}
