//! The worker on Linux: it forks a test process for each job, and clears up after it.
//!
//! The worker adopts every orphan below it, so it finds what a test left running even in another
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

/// Proof that the process has one thread. A host may have started more, and then cannot fork.
pub(super) struct SingleThreaded(());

impl SingleThreaded {
    pub fn check() -> Option<SingleThreaded> {
        // The directory has a link for each thread, besides its own two.
        (fs::metadata("/proc/self/task").ok()?.nlink() == 3).then_some(SingleThreaded(()))
    }
}

/// Returns once in each new test process. In the worker it returns only an error, which is
/// `UnexpectedEof` when the runner has no more jobs.
pub(super) fn for_each_job(_: SingleThreaded, mut control: UnixStream) -> io::Result<Job> {
    prctl::set_child_subreaper(true)?;
    let child_ended = SigSet::from(Signal::SIGCHLD);
    child_ended.thread_block()?;
    let endings = SignalFd::with_flags(&child_ended, SfdFlags::SFD_CLOEXEC)?;
    loop {
        let job = protocol::receive(&control)?;
        // SAFETY: the process had one thread and this loop starts none, so the child inherits no
        // lock that is held and no state that is half changed.
        let ForkResult::Parent { child } = (unsafe { fork() })? else {
            // A test that signals its own group must not hit the worker.
            setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
            prctl::set_pdeathsig(Signal::SIGKILL)?;
            child_ended.thread_unblock()?;
            return Ok(job);
        };
        let status = await_child(child, &control, &endings)?;
        end_orphans();
        control.write_all(&status.into_raw().to_ne_bytes())?;
    }
}

/// Makes a copy of a test process, which does not outlive it, and waits for the copy to end.
pub(super) fn fork_and_wait() -> Fork {
    let parent = getpid();
    // SAFETY: the process has one thread, so the child inherits no lock that another holds and no
    // state that is half changed.
    match SingleThreaded::check().map(|_| unsafe { fork() }) {
        Some(Ok(ForkResult::Child)) => {
            if prctl::set_pdeathsig(Signal::SIGKILL).is_err() || getppid() != parent {
                platform::exit_now(1);
            }
            Fork::Child
        }
        Some(Ok(ForkResult::Parent { child })) => {
            let status = platform::wait_for_child(child, 0).ok().flatten().map(|ended| ended.1);
            Fork::Parent(status.filter(|status| !status.success()).map(platform::describe))
        }
        Some(Err(_)) | None => Fork::Unable,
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
