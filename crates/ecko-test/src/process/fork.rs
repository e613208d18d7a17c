//! Forking test processes on Linux, and clearing up after them.
//!
//! Their parent adopts every orphan below it, so it finds what a test left running even in another
//! process group or session.
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, thread};

use ecko_events::protocol::{self, Job};
use ecko_harness::Fork;
use nix::libc;
use nix::poll::{PollFd, PollFlags};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{ForkResult, Pid, fork, getpid, getppid, setpgid};

use super::platform::{self, TERM_GRACE};

/// When to give up on an orphan that cannot be killed, such as another user's.
const KILL_GRACE: Duration = Duration::from_secs(1);

/// Whether the process can fork. A host may have started more threads.
pub(super) fn has_one_thread() -> bool {
    // The directory has a link for each thread, besides its own two.
    fs::metadata("/proc/self/task").is_ok_and(|tasks| tasks.nlink() == 3)
}

/// What forks test processes for the runner at the other end of `control`.
pub(super) struct Parent {
    control: UnixStream,
    endings: SignalFd,
}

impl Parent {
    pub fn new(control: UnixStream) -> io::Result<Parent> {
        prctl::set_child_subreaper(true)?;
        let child_ended = SigSet::from(Signal::SIGCHLD);
        child_ended.thread_block()?;
        Ok(Parent { control, endings: SignalFd::with_flags(&child_ended, SfdFlags::SFD_CLOEXEC)? })
    }

    pub fn next_job(&self) -> io::Result<Job> {
        protocol::receive(&self.control)
    }

    /// Gives `None` in the new process. In this one it gives how that ended, once all that it left
    /// behind is gone too.
    pub fn fork_test_process(&self) -> io::Result<Option<ExitStatus>> {
        let Some(child) = fork_bound()? else {
            // A test that signals its own group must not hit the worker.
            setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
            SigSet::from(Signal::SIGCHLD).thread_unblock()?;
            return Ok(None);
        };
        let status = await_child(child, &self.control, &self.endings)?;
        end_orphans();
        Ok(Some(status))
    }

    /// Tells the runner how its job ended.
    pub fn report(&self, status: ExitStatus) -> io::Result<()> {
        (&self.control).write_all(&status.into_raw().to_ne_bytes())
    }

    /// Makes a copy that is to be the parent in place of this process. Gives `None` in the copy.
    pub fn fork_stand_in(&self) -> io::Result<Option<Pid>> {
        let child = fork_bound()?;
        prctl::set_child_subreaper(true)?;
        Ok(child)
    }

    pub fn await_stand_in(&self, child: Pid) -> io::Result<ExitStatus> {
        let (_, status) = platform::wait_for_child(child, 0)?.ok_or(io::ErrorKind::NotFound)?;
        end_orphans();
        Ok(status)
    }
}

/// Makes a copy of this process that does not outlive it. Gives `None` in the copy.
fn fork_bound() -> io::Result<Option<Pid>> {
    let parent = getpid();
    if !has_one_thread() {
        return Err(io::Error::other("the worker has started a thread"));
    }
    // SAFETY: the process has one thread, so the child inherits no lock that another holds and no
    // state that is half changed.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        return Ok(Some(child));
    }
    if prctl::set_pdeathsig(Signal::SIGKILL).is_err() || getppid() != parent {
        platform::exit_now(1);
    }
    Ok(None)
}

/// Ends this process in the way that another has ended.
pub(super) fn end_like(status: ExitStatus) -> ! {
    _ = status.signal().map(signal_hook::low_level::emulate_default_handler);
    platform::exit_now(status.code().unwrap_or(1))
}

/// Makes a copy of a test process, which does not outlive it, and waits for the copy to end.
pub(super) fn fork_and_wait() -> Fork {
    match fork_bound() {
        Ok(None) => Fork::Child,
        Ok(Some(child)) => {
            let status = platform::wait_for_child(child, 0).ok().flatten().map(|ended| ended.1);
            Fork::Parent(status.filter(|status| !status.success()).map(platform::describe))
        }
        Err(_) => Fork::Unable,
    }
}

/// Waits for the test process, and kills it if the runner hangs up first.
fn await_child(child: Pid, control: &UnixStream, endings: &SignalFd) -> io::Result<ExitStatus> {
    let mut watched =
        [endings.as_fd(), control.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
    loop {
        platform::wait(&mut watched, None)?;
        let [ended, hung_up] = watched.each_ref().map(|fd| fd.any() == Some(true));
        if hung_up {
            _ = kill(child, Signal::SIGKILL);
        }
        if ended || hung_up {
            endings.read_signal()?;
        }
        while let Some((pid, status)) = reap()? {
            if pid == child {
                return Ok(status);
            }
        }
    }
}

/// Has this process adopt the orphans of what `command` starts, which gets TERM if this one dies.
pub(super) fn bind_to_this_process(command: &mut Command) -> io::Result<()> {
    // SAFETY: the closure only calls `prctl`, which is allowed between `fork` and `exec`.
    unsafe { command.pre_exec(|| Ok(prctl::set_pdeathsig(Signal::SIGTERM)?)) };
    Ok(prctl::set_child_subreaper(true)?)
}

/// A child that has ended. `None` if all are running, and an error if there is none at all.
fn reap() -> io::Result<Option<(Pid, ExitStatus)>> {
    platform::wait_for_child(Pid::from_raw(-1), libc::WNOHANG)
}

/// Ends every descendant. Each that dies hands its own children to the worker for the next round.
pub(super) fn end_orphans() {
    let mut began = None;
    let mut warned = Vec::new();
    loop {
        match reap() {
            Err(_) => return,
            Ok(Some(_)) => continue,
            Ok(None) => {}
        }
        let waited = began.get_or_insert_with(Instant::now).elapsed();
        if waited > KILL_GRACE {
            return;
        }
        let signal = if waited < TERM_GRACE { Signal::SIGTERM } else { Signal::SIGKILL };
        for orphan in children() {
            if signal == Signal::SIGKILL || !warned.contains(&orphan) {
                // A group has its leader's number, so this fails unless the orphan leads one.
                _ = killpg(orphan, signal).or_else(|_| kill(orphan, signal));
                warned.push(orphan);
            }
        }
        thread::sleep(Duration::from_millis(2));
    }
}

fn children() -> Vec<Pid> {
    let worker = getpid().to_string();
    let child = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        // `pid (name) state parent ...`, where the name may hold any byte.
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let after_name = stat.rsplit(|byte| *byte == b')').next()?;
        let parent = after_name.split(|byte| *byte == b' ').nth(2)?;
        (parent == worker.as_bytes()).then_some(Pid::from_raw(pid))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
