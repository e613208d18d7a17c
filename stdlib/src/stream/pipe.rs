//! Bytes that a thread gathers from a child or a server, for a script to read when it likes.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::{Arc, Weak};

use ecko_eval::sync::Waiters;
use parking_lot::{Condvar, Mutex};

use super::{Device, PIECE};
use crate::waiting::{Patience, SLICE, stopped};

#[derive(Default)]
pub(crate) struct Pipe {
    state: Mutex<State>,
    /// The thread waits while more than this is unread.
    capacity: usize,
    room: Condvar,
    pub(crate) waiters: Waiters,
}

#[derive(Default)]
struct State {
    bytes: VecDeque<u8>,
    ended: bool,
    failure: Option<String>,
    /// Whether the source has run dry since its producer exited.
    drained: bool,
    closed: bool,
}

impl Pipe {
    pub(crate) fn new(capacity: usize) -> Arc<Pipe> {
        Arc::new(Pipe { capacity, ..Pipe::default() })
    }

    /// A pipe that gives `bytes` and ends.
    pub(crate) fn holding(bytes: Vec<u8>) -> Arc<Pipe> {
        let pipe = Pipe::new(usize::MAX);
        pipe.update(|state| (state.bytes, state.ended) = (bytes.into(), true));
        pipe
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.waiters.wake_all();
    }

    /// Moves all of `source` into the pipe, or nowhere once nobody can read it. A source reports
    /// with `WouldBlock` that its producer has exited and that it is empty for now.
    pub(crate) fn pump(pipe: &Weak<Pipe>, mut source: impl Read) {
        let mut piece = vec![0; PIECE];
        loop {
            let outcome = source.read(&mut piece);
            let update = |change: &dyn Fn(&mut State)| {
                if let Some(pipe) = pipe.upgrade() {
                    pipe.update(change);
                }
            };
            match outcome {
                Ok(0) => return update(&|state| state.ended = true),
                Ok(count) => {
                    update(&|state| {
                        if !state.closed {
                            state.bytes.extend(&piece[..count]);
                        }
                    });
                    // In slices, so as not to keep alive a pipe that everyone else has let go of.
                    while pipe.upgrade().is_some_and(|pipe| pipe.wait_for_room()) {}
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    update(&|state| state.drained = true);
                }
                Err(error) => return Pipe::fail(pipe, &error),
            }
        }
    }

    /// Has the reader meet `error` after what has come so far.
    pub(crate) fn fail(pipe: &Weak<Pipe>, error: &io::Error) {
        if let Some(pipe) = pipe.upgrade() {
            pipe.update(|state| (state.ended, state.failure) = (true, Some(error.to_string())));
        }
    }

    /// Whether it had to wait.
    fn wait_for_room(&self) -> bool {
        let mut state = self.state.lock();
        let is_full = state.bytes.len() > self.capacity;
        if is_full {
            self.room.wait_for(&mut state, SLICE);
        }
        is_full
    }

    pub(crate) fn is_full(&self) -> bool {
        self.state.lock().bytes.len() > self.capacity
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.state.lock().ended
    }

    /// Whether all that the producer wrote before it exited has arrived.
    pub(crate) fn is_drained(&self) -> bool {
        let state = self.state.lock();
        state.ended || state.drained
    }

    /// Appends what is unread, and leaves it so.
    pub(crate) fn copy_unread(&self, out: &mut Vec<u8>) {
        out.extend(&self.state.lock().bytes);
    }
}

impl Device for Pipe {
    fn read(&self, patience: &mut Patience, into: &mut [u8]) -> io::Result<usize> {
        let left = patience.left();
        let outcome = patience.vm.wait_until(&[&self.waiters], left, || {
            let mut state = self.state.lock();
            if !state.bytes.is_empty() {
                self.room.notify_one();
                return Some(state.bytes.read(into));
            }
            let failure = state.failure.clone().map(io::Error::other);
            (state.ended || state.closed).then(|| failure.map_or(Ok(0), Err))
        });
        outcome.map_err(stopped)?.unwrap_or_else(|| Err(patience.timed_out()))
    }

    fn close(&self) {
        self.update(|state| (state.bytes, state.closed) = (VecDeque::new(), true));
    }
}
