//! Lets a process hear of each effect on the outside world before it happens.
//!
//! The test runner holds mutants to what their case did this way. There is one supervisor for the
//! whole process, so that no task, thread or library callback is out of its sight.

use std::fmt;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use crate::{Capability, Native, Value};

/// An effect that is about to happen.
#[derive(Clone, Copy)]
pub enum Deed<'a> {
    /// A call of the native with this name, which needs `net`, `exec` or `fs:write`.
    Native(&'static str, &'a [Value]),
    /// A call of the host's function with this name, which could do anything.
    Host(&'a str, &'a [Value]),
    /// Creating, changing or removing what is at a path.
    Write {
        /// The native that does it.
        function: &'a str,
        /// As the system gets it.
        path: &'a Path,
        /// Whether it acts on what a link at the end of the path points to.
        follows: bool,
    },
    /// Changing a file or database that is open: which, and how.
    Contents(fmt::Arguments<'a>),
    /// An HTTP request that no test has answered, or a further piece of its body.
    Request {
        /// In capitals.
        method: &'a str,
        /// Where it goes, after any redirect.
        url: &'a dyn fmt::Display,
        /// The headers and the body.
        sent: fmt::Arguments<'a>,
    },
    /// Sending on a connection that was made to this host and port.
    Sends(&'a str, u16, &'a [u8]),
    /// Answering whoever has connected to this process.
    Answers(fmt::Arguments<'a>),
    /// Starting a program.
    Program(&'a Command),
    /// The program that this thread announced has started and has this id, or has failed to.
    Started(Option<u32>),
    /// This process has begun to listen on a port.
    Listens(u16),
    /// Anything else: what it is, and all that tells it from others of its kind.
    Other(&'a str, fmt::Arguments<'a>),
}

type Supervisor = Box<dyn Fn(Deed) + Send + Sync>;

static SUPERVISOR: OnceLock<Supervisor> = OnceLock::new();

impl Deed<'_> {
    /// Has `supervisor` hear of every deed from now on. It refuses one by ending the process.
    ///
    /// # Panics
    ///
    /// If the process has a supervisor already.
    pub fn supervise(supervisor: impl Fn(Deed) + Send + Sync + 'static) {
        assert!(SUPERVISOR.set(Box::new(supervisor)).is_ok(), "a process has one supervisor");
    }

    /// Whether anybody hears of deeds.
    #[inline]
    pub fn are_supervised() -> bool {
        SUPERVISOR.get().is_some()
    }

    /// Returns only if the deed may go ahead.
    #[inline]
    pub fn announce(self) {
        if let Some(supervisor) = SUPERVISOR.get() {
            supervisor(self);
        }
    }
}

#[inline(never)]
pub(crate) fn announce_call(native: &Native, arguments: &[Value]) {
    if !matches!(native.needs, None | Some(Capability::FsRead | Capability::Env)) {
        Deed::Native(native.signature.name, arguments).announce();
    }
}
