//! Waiting for the operating system in short slices, so that a cancellation or deadline is noticed.
//!
//! These waits fail with a plain [`io::Error`]. A reason to stop lasts, so [`failure`] finds it again.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use ecko_eval::{Error, Vm};
use parking_lot::{Mutex, MutexGuard};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fd::AsFd;

/// The longest that a reason to stop goes unnoticed.
pub(crate) const SLICE: Duration = Duration::from_millis(25);

enum Awaited {
    Lock,
    Data,
    #[cfg(feature = "net")]
    Connection,
}

/// How long one operation may wait in all. The clock starts when it first has to.
pub(crate) struct Patience<'a> {
    pub(crate) vm: &'a mut Vm,
    timeout: Option<Duration>,
    started: Option<Instant>,
}

impl<'a> Patience<'a> {
    pub(crate) fn new(vm: &'a mut Vm, timeout: Option<Duration>) -> Patience<'a> {
        Patience { vm, timeout, started: None }
    }

    /// The time that remains, if there is a timeout.
    pub(crate) fn left(&mut self) -> Option<Duration> {
        let timeout = self.timeout?;
        Some(timeout.saturating_sub(self.started.get_or_insert_with(Instant::now).elapsed()))
    }

    pub(crate) fn timed_out(&self) -> io::Error {
        let ms = self.timeout.unwrap_or_default().as_millis();
        io::Error::new(ErrorKind::TimedOut, format!("timed out after {ms} ms"))
    }

    #[inline]
    pub(crate) fn lock<'m, T>(&mut self, mutex: &'m Mutex<T>) -> io::Result<MutexGuard<'m, T>> {
        let wait = |time| mutex.try_lock_for(time).ok_or(ErrorKind::WouldBlock.into());
        mutex.try_lock().map_or_else(|| self.persist(Awaited::Lock, wait), Ok)
    }

    /// Repeats `attempt`, which may wait for as long as it is told, until it would not block.
    pub(crate) fn retry<T>(
        &mut self,
        attempt: impl FnMut(Duration) -> io::Result<T>,
    ) -> io::Result<T> {
        self.persist(Awaited::Data, attempt)
    }

    /// [`Patience::retry`] for a connection.
    #[cfg(feature = "net")]
    pub(crate) fn listen<T>(
        &mut self,
        attempt: impl FnMut(Duration) -> io::Result<T>,
    ) -> io::Result<T> {
        self.persist(Awaited::Connection, attempt)
    }

    fn persist<T>(
        &mut self,
        awaited: Awaited,
        mut attempt: impl FnMut(Duration) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut attempt = |time| match attempt(time) {
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                None
            }
            done => Some(done),
        };
        if let Some(done) = attempt(Duration::ZERO) {
            return done;
        }
        let (left, began) = (self.left().unwrap_or(Duration::MAX), Instant::now());
        let wait = |vm: &mut Vm| {
            loop {
                if let Err(error) = vm.poll() {
                    return Some(Err(stopped(error)));
                }
                let left = left.checked_sub(began.elapsed())?;
                if let Some(done) = attempt(left.min(SLICE).min(vm.time_left().unwrap_or(SLICE))) {
                    return Some(done);
                }
            }
        };
        let done = match awaited {
            Awaited::Lock => self.vm.blocking(wait),
            Awaited::Data => self.vm.reading(wait),
            #[cfg(feature = "net")]
            Awaited::Connection => self.vm.listening(wait),
        };
        done.unwrap_or_else(|| Err(self.timed_out()))
    }
}

/// Stands in for an Ecko error where only an [`io::Error`] can pass.
pub(crate) fn stopped(error: Error) -> io::Error {
    match error.kind() {
        Some("limit") => ErrorKind::OutOfMemory.into(),
        _ => io::Error::other(error.message()),
    }
}

/// The reason to stop if there is one, `limit` for too much data, and otherwise what `raise` makes
/// of the system's words.
pub(crate) fn failure(vm: &Vm, error: &io::Error, raise: impl FnOnce(String) -> Error) -> Error {
    match vm.poll() {
        Err(stop) => stop,
        Ok(()) if error.kind() == ErrorKind::OutOfMemory => vm.runtime().too_large(),
        Ok(()) => raise(reason(error)),
    }
}

/// The system's words for an error, without its number.
pub(crate) fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

/// Waits up to `time` for `source` to be ready in `direction`, and is `WouldBlock` if it is not.
pub(crate) fn ready(source: impl AsFd, direction: PollFlags, time: Duration) -> io::Result<()> {
    let time = Timespec::try_from(time).ok();
    match rustix::event::poll(&mut [PollFd::new(&source, direction)], time.as_ref())? {
        0 => Err(ErrorKind::WouldBlock.into()),
        _ => Ok(()),
    }
}

/// [`ready`] for a pipe or terminal.
#[cfg(unix)]
pub(crate) use self::ready as pipe_ready;

/// Only sockets can be polled here, so the read or write that follows does the waiting.
#[cfg(not(unix))]
pub(crate) fn pipe_ready<T>(_source: T, _direction: PollFlags, time: Duration) -> io::Result<()> {
    if time.is_zero() { Err(ErrorKind::WouldBlock.into()) } else { Ok(()) }
}

/// Starts a thread that nobody joins.
pub(crate) fn background(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.to_owned()).spawn(work).map(drop)
}
