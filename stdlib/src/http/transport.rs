//! Connections that wait for the server in slices, so that a cancelled request ends at once.

use std::cell::RefCell;
use std::io;
use std::time::{Duration, Instant};

use ecko_eval::Watcher;
use ureq::config::Config;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, NextTimeout, RustlsConnector,
    TcpConnector, Transport,
};
use ureq::{Agent, Error};

use crate::waiting::SLICE;

/// Whether to give up, and how long to wait between two looks.
type Watch = (Box<dyn Fn() -> bool>, Duration);

thread_local! {
    /// Pooled connections serve one task after another, so the watcher goes with the thread.
    static WATCHER: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

/// Runs `work`, in which the engine's agents give up waiting for a server when `watcher` says so.
pub(crate) fn interruptible<T>(watcher: Watcher, work: impl FnOnce() -> T) -> T {
    watching((Box::new(move || watcher.must_stop()), SLICE), work)
}

/// [`interruptible`] for a thread that runs no script. Nobody waits for it to give up, so it looks
/// less often: over a model's reply, waking that often would cost more than the request.
pub(crate) fn interruptible_by<T>(
    must_stop: impl Fn() -> bool + 'static,
    work: impl FnOnce() -> T,
) -> T {
    watching((Box::new(must_stop), SLICE * 10), work)
}

fn watching<T>(watch: Watch, work: impl FnOnce() -> T) -> T {
    let before = WATCHER.replace(Some(watch));
    let outcome = work();
    WATCHER.set(before);
    outcome
}

pub(super) fn new_agent(config: Config) -> Agent {
    let plain = ConnectProxyConnector::default().chain(TcpConnector::default());
    let connector = plain.chain(Sliced(())).chain(RustlsConnector::default());
    Agent::with_parts(config, connector, DefaultResolver::default())
}

#[derive(Debug)]
struct Sliced<T>(T);

impl<T: Transport> Connector<T> for Sliced<()> {
    type Out = Sliced<T>;

    fn connect(&self, _: &ConnectionDetails, below: Option<T>) -> Result<Option<Sliced<T>>, Error> {
        Ok(below.map(Sliced))
    }
}

impl<T: Transport> Transport for Sliced<T> {
    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let slice = WATCHER.with_borrow(|watch| Some(watch.as_ref()?.1));
        // TLS to a proxy cannot take up a read that has timed out.
        let Some(slice) = slice.filter(|_| !self.0.is_tls()) else {
            return self.0.await_input(timeout);
        };
        let (timeout, began) = (timeout.for_read(), Instant::now());
        while !WATCHER.with_borrow(|watch| watch.as_ref().is_some_and(|(must_stop, _)| must_stop()))
        {
            let left = timeout.after.saturating_sub(began.elapsed());
            match self.0.await_input(NextTimeout { after: left.min(slice).into(), ..timeout }) {
                Err(Error::Timeout(_)) if left > slice => {}
                outcome => return outcome,
            }
        }
        Err(io::Error::other("the request was stopped").into())
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.0.transmit_output(amount, timeout)
    }

    fn buffers(&mut self) -> &mut dyn Buffers {
        self.0.buffers()
    }

    fn is_open(&mut self) -> bool {
        self.0.is_open()
    }

    fn is_tls(&self) -> bool {
        self.0.is_tls()
    }
}
