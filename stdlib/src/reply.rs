//! Waiting for what a thread outside the engine comes up with.

use std::sync::Arc;

use ecko_eval::sync::Waiters;
use ecko_eval::{Result, Vm};
use parking_lot::Mutex;

struct Slot<T> {
    /// `Some(None)` if the sender went without a word.
    value: Mutex<Option<Option<T>>>,
    waiters: Waiters,
}

pub(crate) struct Sender<T>(Arc<Slot<T>>);

pub(crate) struct Reply<T>(Arc<Slot<T>>);

pub(crate) fn channel<T>() -> (Sender<T>, Reply<T>) {
    let slot = Arc::new(Slot { value: Mutex::new(None), waiters: Waiters::default() });
    (Sender(slot.clone()), Reply(slot))
}

impl<T> Sender<T> {
    pub(crate) fn send(self, value: T) {
        *self.0.value.lock() = Some(Some(value));
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.0.value.lock().get_or_insert(None);
        self.0.waiters.wake_all();
    }
}

impl<T> Reply<T> {
    /// `None` if nothing was sent, as after a panic. A reason to stop ends the wait.
    pub(crate) fn wait(self, vm: &mut Vm) -> Result<Option<T>> {
        Ok(vm.wait_until(&[&self.0.waiters], None, || self.0.value.lock().take())?.flatten())
    }
}
