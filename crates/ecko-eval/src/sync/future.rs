//! Waiting for a host's future.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use super::simulation::Pause;
use crate::stop::Activity;
use crate::{Result, Vm};

/// A future of the host's.
pub type HostFuture<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Not inlined, so that the host's code keeps no thread-local from one poll to the next.
#[inline(never)]
fn poll<T>(future: &mut HostFuture<T>, waker: &Waker) -> Poll<T> {
    future.as_mut().poll(&mut Context::from_waker(waker))
}

impl Vm {
    /// Waits for `future`, and drops it if the work has to stop. `None` once `timeout` has passed.
    ///
    /// In an async call the executor polls it. Otherwise this thread does, and blocks in between.
    pub fn block_on<T: Send + 'static>(
        &mut self,
        mut future: HostFuture<T>,
        timeout: Option<Duration>,
    ) -> Result<Option<T>> {
        #[cfg(feature = "async")]
        if self.runtime.is_async && !self.is_on_executor() {
            return self.block_on_executor(future, timeout);
        }
        let waker = Waker::from(self.alarm.clone());
        if let Poll::Ready(output) = poll(&mut future, &waker) {
            return Ok(Some(output));
        }
        self.checkpoint()?;
        let until = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        #[cfg_attr(not(feature = "async"), allow(unused_mut))]
        let mut wait = |vm: &mut Vm| loop {
            vm.park(until.into_iter().chain(vm.watch.next_deadline()).min(), Activity::Busy);
            vm.poll()?;
            if let Poll::Ready(output) = poll(&mut future, &waker) {
                return Ok(Some(output));
            }
            if until.is_some_and(|until| until <= Instant::now()) {
                return Ok(None);
            }
        };
        // A fiber has no slot or turn to give up, and a seat only in a `pmap`.
        #[cfg(feature = "async")]
        if self.runtime.is_async && self.places.seats.is_empty() {
            self.flush();
            self.keep_first_batch();
            return wait(self);
        }
        self.pause(Pause::Outside, wait).0
    }

    /// Has another fiber wait for `future`, which may work only on its executor's threads.
    #[cfg(feature = "async")]
    #[cold]
    fn block_on_executor<T: Send + 'static>(
        &mut self,
        future: HostFuture<T>,
        timeout: Option<Duration>,
    ) -> Result<Option<T>> {
        use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

        use crate::Portable;

        let shared =
            std::sync::Arc::new((parking_lot::Mutex::new(None), super::Waiters::default()));
        let (snapshot, own) = (self.snapshot(), shared.clone());
        self.runtime.fibers.submit(Box::new(move |stack| {
            let wait = |vm: &mut Vm| {
                stack.and_then(|()| vm.poll()).and_then(|()| vm.block_on(future, timeout))
            };
            let run = || snapshot.run(|vm| wait(vm).map_err(Portable::new));
            let outcome = catch_unwind(AssertUnwindSafe(run));
            *own.0.lock() = Some(outcome);
            own.1.wake_all();
        }));
        let outcome = self.wait_until(&[&shared.1], None, || shared.0.lock().take())?;
        let outcome = outcome.expect("there is no timeout");
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).map_err(Portable::into_inner)
    }
}
