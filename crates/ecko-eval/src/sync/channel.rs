//! Channels: queues for many senders and receivers.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Waiters;
use crate::cycles::Container;
use crate::heap::Metered;
use crate::{Error, Object, ObjectArgument, Portable, Result, Value, Vm};

/// A first-in, first-out queue.
pub struct Channel {
    state: Mutex<State>,
    capacity: Option<usize>,
    receivers: Waiters,
    senders: Waiters,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Portable>,
    closed: bool,
    abandoned: bool,
    uses: u64,
    size: Metered,
    /// The channel itself, until it has been listed as a possible cycle.
    unlisted: Option<Weak<Channel>>,
}

impl State {
    fn refusal(&self) -> Error {
        let error = Error::new("closed", "the channel is closed");
        if self.abandoned { error.with("abandoned", true) } else { error }
    }

    fn push(&mut self, value: Portable) {
        let before = self.queue.capacity();
        self.queue.push_back(value);
        self.uses += 1;
        if self.queue.capacity() != before {
            self.measure();
        }
    }

    fn measure(&mut self) {
        self.size = Metered::new(size_of::<Channel>() + self.queue.capacity() * size_of::<Value>());
    }
}

impl Channel {
    /// A channel that holds `capacity` values, or any number.
    pub fn new(capacity: Option<usize>) -> Arc<Channel> {
        let (receivers, senders) = Default::default();
        Arc::new_cyclic(|channel| {
            let mut state = State { unlisted: Some(channel.clone()), ..State::default() };
            state.measure();
            Channel { state: Mutex::new(state), capacity, receivers, senders }
        })
    }

    /// Only the first in line is ever woken, so whoever has been in line passes the turn on.
    fn wake_next(&self) {
        let state = self.state.lock();
        let (len, is_closed) = (state.queue.len(), state.closed);
        drop(state);
        if len > 0 || is_closed {
            self.receivers.wake_first();
        }
        if self.capacity.is_some_and(|capacity| len < capacity || is_closed) {
            self.senders.wake_first();
        }
    }

    /// Adds `value`, waiting while the channel is full.
    pub fn send(&self, vm: &mut Vm, value: Value) -> Result<()> {
        vm.switch_point();
        let mut state = self.state.lock();
        vm.runtime.reserve_growth(state.queue.len() * size_of::<Value>(), 0)?;
        let uses = state.uses;
        if let Some(channel) = state.unlisted.take_if(|_| value.calls_for_listing(uses)) {
            vm.watch.collector.add(channel);
        }
        drop(state);
        let mut value = Some(Portable::new(value));
        let most = self.capacity.unwrap_or(usize::MAX);
        let sent = vm.wait(&[&self.senders], || {
            let mut state = self.state.lock();
            if state.closed {
                return Some(Err(state.refusal()));
            }
            value.take_if(|_| state.queue.len() < most).map(|value| state.push(value)).map(Ok)
        });
        self.wake_next();
        sent?
    }

    /// `None` if there is nothing yet, and `Some(None)` if there never will be.
    fn take(&self) -> Option<Option<Value>> {
        let mut state = self.state.lock();
        state.uses += 1;
        let value = state.queue.pop_front().map(Portable::into_inner);
        (value.is_some() || state.closed).then_some(value)
    }

    /// The next value if one is queued.
    pub fn try_receive(&self) -> Option<Value> {
        self.take().flatten().inspect(|_| self.wake_next())
    }

    /// The next value, waiting for one. `None` once the channel is closed and empty.
    pub fn receive(&self, vm: &mut Vm) -> Result<Option<Value>> {
        vm.switch_point();
        let received = vm.wait(&[&self.receivers], || self.take());
        self.wake_next();
        received
    }

    /// The next value from the first of `channels` that has one. `None` once all are spent.
    pub fn select(vm: &mut Vm, channels: &[&Channel]) -> Result<Option<Value>> {
        vm.switch_point();
        let sources: Vec<_> = channels.iter().map(|channel| &channel.receivers).collect();
        let received = vm.wait(&sources, || {
            let mut all_spent = true;
            for channel in channels {
                match channel.take() {
                    Some(Some(value)) => return Some(Some(value)),
                    Some(None) => {}
                    None => all_spent = false,
                }
            }
            all_spent.then_some(None)
        });
        channels.iter().for_each(|channel| channel.wake_next());
        received
    }

    /// Ends sending, and wakes everyone who waits. Raises `closed` the second time.
    pub fn close(&self) -> Result<()> {
        self.end(false)
    }

    /// Closes it for a reader that has left. That ends a task which sends to it, but as no failure.
    pub fn abandon(&self) {
        // It is closed already if the reader stayed to the end.
        _ = self.end(true);
    }

    pub(super) fn was_abandoned(error: &Error) -> bool {
        error.genuine_kind() == Some("closed") && error.field("abandoned").is_some()
    }

    fn end(&self, is_abandoned: bool) -> Result<()> {
        let mut state = self.state.lock();
        if state.closed {
            return Err(state.refusal());
        }
        (state.closed, state.abandoned) = (true, is_abandoned);
        drop(state);
        self.receivers.wake_all();
        self.senders.wake_all();
        Ok(())
    }
}

impl Container for Channel {
    fn open(&self, contents: &mut Vec<Value>) -> Option<u64> {
        let mut state = self.state.try_lock()?;
        contents.extend(state.queue.iter().filter(|it| it.may_close_a_cycle()).map(Portable::get));
        state.uses += 1;
        Some(state.uses)
    }

    fn uses(&self) -> Option<u64> {
        Some(self.state.try_lock()?.uses)
    }

    fn empty(&self, trash: &mut Vec<Value>) {
        if let Some(mut state) = self.state.try_lock() {
            trash.extend(state.queue.drain(..).map(Portable::into_inner));
        }
    }
}

impl Object for Channel {
    fn type_name(&self) -> &'static str {
        "channel"
    }

    fn next(&self, vm: &mut Vm, _position: usize) -> Result<Option<Value>> {
        self.receive(vm)
    }
}

impl ObjectArgument for Channel {
    const ACCEPTS: &'static str = "Channel";
}
