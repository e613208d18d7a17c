//! Starting this program again, as a worker.

use std::process::{Command, Stdio};
use std::{env, io};

/// Set for a worker, to tell it where its channels are.
pub(crate) const WORKER_VARIABLE: &str = "ECKO_TEST_WORKER";

/// The variables that workers have set, or with `None` unset. A process that may have threads cannot
/// safely change its own environment, so a worker starts with these in place.
pub(crate) type Environment = [(&'static str, Option<&'static str>)];

/// The command that starts a worker.
pub(super) fn worker_command(environment: &Environment) -> io::Result<Command> {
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
