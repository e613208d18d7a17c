//! Test processes, behind one interface for every platform.
//!
//! A [`Worker`] gets ready once and then takes jobs. On Linux it forks a process for each and never
//! runs user code itself, so no file sees a trace of another. Elsewhere it runs one job and exits.
//!
//! The first workers on Linux are forks of the runner. Any other is this same program run again
//! with the same arguments, which [`is_worker`] tells apart and which must then call [`serve`].

mod family;
#[cfg(target_os = "linux")]
mod fork;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::process::{Command, Stdio};

use crate::protocol::{self, Message};

pub(crate) use family::Family;
#[cfg(target_os = "linux")]
pub(crate) use fork::fork_workers;
pub(crate) use platform::{Worker, describe, exit_now, hangup_signal, serve, stdout_is_closed};

/// Set for a worker, to tell it where its channels are.
pub(crate) const WORKER_VARIABLE: &str = "ECKO_TEST_WORKER";

/// The variables that workers have set, or with `None` unset. A process that may have threads cannot
/// safely change its own environment, so a worker starts with these in place.
pub(crate) type Environment = [(&'static str, Option<&'static str>)];

#[cfg(not(target_os = "linux"))]
pub(crate) fn fork_workers<F>(_: usize, _: &Environment, _: impl FnOnce() -> F) -> Vec<Worker> {
    Vec::new()
}

/// Whether a runner started this process to run test files for it.
pub fn is_worker() -> bool {
    platform::worker_variable().is_some()
}

/// The command that starts a worker.
fn worker_command(environment: &Environment) -> io::Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).stdin(Stdio::null());
    for (name, value) in environment {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    Ok(command)
}

/// A test process's end of the results channel.
pub(crate) struct Channel {
    results: File,
    frame: Vec<u8>,
}

impl Channel {
    fn new(results: File) -> Channel {
        Channel { results, frame: Vec::new() }
    }

    pub fn send(&mut self, message: &Message) {
        if matches!(message, Message::CaseStarted { .. } | Message::CaseFinished { .. }) {
            platform::await_output_taken();
        }
        self.frame.clear();
        protocol::encode(message, &mut self.frame);
        if self.results.write_all(&self.frame).is_err() {
            // The runner is gone, and nobody is left to hear a verdict.
            exit_now(1);
        }
    }
}
