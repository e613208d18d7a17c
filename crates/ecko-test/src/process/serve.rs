//! The life of a worker on Unix, from its start to its job.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use ecko_events::protocol;
use ecko_harness::{Harness, Stage};
use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::getpid;

use super::child::Channel;
use super::launch::WORKER_VARIABLE;
use super::platform::{TERM_GRACE, exit_now, limit_files, worker_variable};
use crate::stderr::say;

/// The survey is held to it too, so a case that needs more is not taken to notice every mutant.
const LONGEST_FILE_OF_MUTANT: u64 = 320 << 20;

/// The worker's side. It calls `prepare` once, and never returns.
pub(crate) fn serve(prepare: impl FnOnce() -> Harness) -> ! {
    let Some((control, results)) = inherited_channels() else {
        say(format_args!("error: {WORKER_VARIABLE} is set, but not by a test runner"));
        exit_now(2);
    };
    serve_on(control, results, prepare)
}

fn serve_on(control: UnixStream, results: File, prepare: impl FnOnce() -> Harness) -> ! {
    let stage = await_job(prepare(), control, results).and_then(|stage| {
        if stage.is_for_mutants() {
            limit_files(LONGEST_FILE_OF_MUTANT)?;
        }
        Ok(stage)
    });
    match stage {
        Ok(stage) => stage.run(),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {}
        Err(error) => {
            say(format_args!("error: cannot start a test process: {error}"));
            exit_now(1);
        }
    }
    exit_now(0)
}

fn inherited_channels() -> Option<(UnixStream, File)> {
    static TAKEN: AtomicBool = AtomicBool::new(false);
    let variable = worker_variable().filter(|_| !TAKEN.swap(true, Ordering::Relaxed))?;
    let (control, results) = variable.split_once(',').filter(|(a, b)| a != b)?;
    let adopt = |number: &str| {
        let number = number.parse().ok().filter(|number| *number > libc::STDERR_FILENO)?;
        // SAFETY: `fcntl` takes any number, and succeeds only for an open descriptor. The runner
        // opened that one for this function, which takes it once.
        unsafe {
            let is_open = libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) == 0;
            is_open.then(|| OwnedFd::from_raw_fd(number))
        }
    };
    Some((adopt(control)?.into(), adopt(results)?.into()))
}

/// Returns in the process that is to run the job.
fn await_job(harness: Harness, mut control: UnixStream, results: File) -> io::Result<Stage> {
    #[cfg(target_os = "linux")]
    if super::fork::has_one_thread() {
        return super::zygote::for_each_job(harness, control, results);
    }
    let job = protocol::receive(&control)?;
    thread::Builder::new().spawn(move || {
        _ = control.read_to_end(&mut Vec::new());
        // Programs from `std.proc` lead groups of their own, and it passes TERM on to them.
        _ = killpg(getpid(), Signal::SIGTERM);
        thread::sleep(TERM_GRACE);
        _ = killpg(getpid(), Signal::SIGKILL);
    })?;
    Ok(harness.set_up(job, Channel::to(results)))
}

#[cfg(target_os = "linux")]
pub(super) mod forking {
    use std::env;
    use std::io::Write;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use nix::unistd::{ForkResult, dup2_stderr, dup2_stdin, dup2_stdout, fork, setpgid};

    use super::*;
    use crate::process::fork::has_one_thread;
    use crate::process::launch::Environment;
    use crate::process::platform::{self, Worker, WorkerEnds};

    /// Makes up to `count` workers out of copies of this process, which spares each the start-up of a
    /// program. That must be before the runner has threads or handles signals.
    pub(crate) fn fork_workers(
        count: usize,
        environment: &Environment,
        prepare: impl FnOnce() -> Harness,
    ) -> Vec<Worker> {
        let mut started = Vec::new();
        if !has_one_thread() || io::stdout().flush().is_err() {
            return Vec::new();
        }
        while started.len() < count
            && let Ok((ends, their_ends)) = platform::connect()
        {
            // SAFETY: the process has one thread, so the child inherits no lock that is held and no
            // state that is half changed.
            match unsafe { fork() } {
                Ok(ForkResult::Parent { child }) => {
                    _ = setpgid(child, child);
                    started.push((child, ends));
                }
                Ok(ForkResult::Child) => {
                    drop((started, ends));
                    for (name, value) in environment {
                        // SAFETY: a process that has just been forked has no other thread.
                        unsafe {
                            match value {
                                Some(value) => env::set_var(name, value),
                                None => env::remove_var(name),
                            }
                        }
                    }
                    // A panic must not unwind into the runner's own code.
                    _ = catch_unwind(AssertUnwindSafe(|| become_worker(their_ends, prepare)));
                    exit_now(101);
                }
                Err(_) => break,
            }
        }
        started.into_iter().map(|(pid, ends)| Worker::new(pid, ends)).collect()
    }

    /// Sets this process up as `Worker::start` would have. Returns only an error.
    fn become_worker(ends: WorkerEnds, prepare: impl FnOnce() -> Harness) -> io::Result<()> {
        let WorkerEnds { control, results, stdout, stderr } = ends;
        dup2_stdin(File::open("/dev/null")?)?;
        dup2_stdout(stdout)?;
        dup2_stderr(stderr)?;
        serve_on(control, results, prepare)
    }
}
