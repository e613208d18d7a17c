//! Workers on Unix.
//!
//! A worker has a control socket, which carries jobs in and exit statuses out, and three pipes:
//! results, stdout and stderr. The end of the control socket tells it to end its test process, so
//! a runner that is killed gives the same order as one that asks.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use std::{env, thread};

use ecko_events::event::{Output, Stream};
use ecko_events::protocol::{self, Job, Message};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigHandler, Signal, killpg, signal};
use nix::unistd::{Pid, getpid, getppid};

use super::launch::{Environment, WORKER_VARIABLE, worker_command};

/// Results are left in their pipe for a file's first moments. Most files are over by then, and
/// have woken the runner once instead of twice a case.
const UNWATCHED: Duration = Duration::from_millis(8);
/// How long a worker may take to end its test process, before it is killed itself.
const STOP_GRACE: Duration = Duration::from_secs(2);
/// How long a process has between TERM and KILL.
pub(super) const TERM_GRACE: Duration = Duration::from_millis(200);
const READ_SIZE: usize = 16 * 1024;
/// Enough reads to empty the largest pipe, so that a writer who never stops is not waited for.
const MAX_READS: usize = 65;

/// The runner's handle on a worker.
pub(crate) struct Worker {
    pid: Pid,
    ends: RunnerEnds,
    scratch: Box<[u8]>,
    /// Results that are not yet whole.
    unread: Vec<u8>,
    job_sent: Instant,
    stop_asked: Option<Instant>,
    reaped: bool,
}

pub(super) struct RunnerEnds {
    control: UnixStream,
    results: PipeReader,
    outputs: [(Stream, PipeReader); 2],
}

pub(super) struct WorkerEnds {
    pub control: UnixStream,
    pub results: File,
    pub stdout: PipeWriter,
    pub stderr: PipeWriter,
}

pub(super) fn connect() -> io::Result<(RunnerEnds, WorkerEnds)> {
    let (control, results, stdout, stderr) = (UnixStream::pair()?, pipe()?, pipe()?, pipe()?);
    let outputs = [(Stream::Stdout, stdout.0), (Stream::Stderr, stderr.0)];
    Ok((
        RunnerEnds { control: control.0, results: results.0, outputs },
        WorkerEnds {
            control: control.1,
            results: OwnedFd::from(results.1).into(),
            stdout: stdout.1,
            stderr: stderr.1,
        },
    ))
}

impl Worker {
    /// Starts a worker by running this program again.
    pub fn start(environment: &Environment) -> io::Result<Worker> {
        let (ends, WorkerEnds { control, results, stdout, stderr }) = connect()?;
        let passed = [OwnedFd::from(control), OwnedFd::from(results)];
        let mut command = worker_command(environment)?;
        let [control, results] = passed.each_ref().map(AsRawFd::as_raw_fd);
        command.env(WORKER_VARIABLE, format!("{}:{control},{results}", getpid()));
        // In a group of its own, Ctrl-C reaches it only through the runner.
        command.stdout(stdout).stderr(stderr).process_group(0);
        let inherit = move || {
            passed
                .iter()
                .try_for_each(|fd| fcntl(fd, FcntlArg::F_SETFD(FdFlag::empty())).map(drop))?;
            Ok(())
        };
        // SAFETY: the closure only calls `fcntl`, which is allowed between `fork` and `exec`.
        unsafe { command.pre_exec(inherit) };
        Ok(Worker::new(Pid::from_raw(command.spawn()?.id() as i32), ends))
    }

    /// `pid` is a child of this process, and leads a process group.
    pub(super) fn new(pid: Pid, ends: RunnerEnds) -> Worker {
        let scratch = vec![0; READ_SIZE].into();
        Worker {
            pid,
            ends,
            scratch,
            unread: Vec::new(),
            job_sent: Instant::now(),
            stop_asked: None,
            reaped: false,
        }
    }

    /// Whether it will take another job.
    pub fn is_usable(&self) -> bool {
        !self.reaped && self.stop_asked.is_none()
    }

    pub fn send(&mut self, job: &Job) -> io::Result<()> {
        self.unread.clear();
        self.job_sent = Instant::now();
        // If the worker has died, `receive` tells how.
        _ = protocol::send(job, &self.ends.control);
        Ok(())
    }

    /// Waits up to `patience` for messages. With the last ones comes how the test process ended.
    pub fn receive(
        &mut self,
        patience: Duration,
        messages: &mut Vec<Message>,
    ) -> io::Result<Option<ExitStatus>> {
        if self.stop_asked.is_some_and(|asked| asked.elapsed() > STOP_GRACE) {
            self.kill_group();
        }
        let [(_, stdout), (_, stderr)] = &self.ends.outputs;
        let mut watched =
            [self.ends.control.as_fd(), stdout.as_fd(), stderr.as_fd(), self.ends.results.as_fd()]
                .map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        match self.job_sent.elapsed() < UNWATCHED {
            true => wait(&mut watched[..3], Some(UNWATCHED))?,
            false => wait(&mut watched, Some(patience))?,
        }
        let [ended, printed @ .., _] = watched.map(|fd| fd.any().unwrap_or(true));
        let status = if ended { Some(self.ending()?) } else { None };

        // Results come first: a test process sends no verdict while its output is waiting.
        drain(&self.ends.results, &mut self.scratch, MAX_READS, |bytes| self.unread.extend(bytes))?;
        protocol::decode_all(&mut self.unread, messages)?;
        for ((stream, pipe), printed) in self.ends.outputs.iter().zip(printed) {
            let reads = if ended { MAX_READS } else { usize::from(printed) };
            drain(pipe, &mut self.scratch, reads, |bytes| {
                messages.push(Message::Printed(Output { stream: *stream, bytes: bytes.to_vec() }));
            })?;
        }
        Ok(status)
    }

    /// Ends the test process and its descendants. `receive` tells when they are gone.
    pub fn stop(&mut self) {
        self.stop_asked.get_or_insert_with(Instant::now);
        _ = self.ends.control.shutdown(Shutdown::Write);
    }

    fn ending(&mut self) -> io::Result<ExitStatus> {
        let mut status = [0; size_of::<i32>()];
        if self.ends.control.read_exact(&mut status).is_ok() {
            return Ok(ExitStatus::from_raw(i32::from_ne_bytes(status)));
        }
        // The worker itself has ended.
        self.reap()
    }

    fn reap(&mut self) -> io::Result<ExitStatus> {
        self.kill_group();
        self.reaped = true;
        wait_for_child(self.pid, 0)?.map(|(_, status)| status).ok_or(ErrorKind::NotFound.into())
    }

    fn kill_group(&self) {
        // Until the worker is reaped, its number can be no other group's.
        if !self.reaped {
            _ = killpg(self.pid, Signal::SIGKILL);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if !self.reaped {
            // It gets a moment to wait for its zygote, which would otherwise be an orphan.
            self.stop();
            let mut watched = [PollFd::new(self.ends.control.as_fd(), PollFlags::POLLIN)];
            _ = wait(&mut watched, Some(TERM_GRACE));
            _ = self.reap();
        }
    }
}

/// A pipe whose reading end never blocks.
pub(super) fn pipe() -> io::Result<(PipeReader, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    fcntl(&reader, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok((reader, writer))
}

/// `waitpid`: the child that ended and how, or `None` if the `flags` said not to wait for one.
pub(super) fn wait_for_child(
    pid: Pid,
    flags: libc::c_int,
) -> io::Result<Option<(Pid, ExitStatus)>> {
    let mut status = 0;
    loop {
        // SAFETY: the call writes one `c_int`. The `nix` wrapper would lose real-time signals.
        match Errno::result(unsafe { libc::waitpid(pid.as_raw(), &mut status, flags) }) {
            Err(Errno::EINTR) => {}
            Ok(0) => return Ok(None),
            ended => return Ok(Some((Pid::from_raw(ended?), ExitStatus::from_raw(status)))),
        }
    }
}

/// Reads what a pipe holds, in at most `reads` pieces.
fn drain(
    mut pipe: &PipeReader,
    scratch: &mut [u8],
    reads: usize,
    mut take: impl FnMut(&[u8]),
) -> io::Result<()> {
    for _ in 0..reads {
        let length = match pipe.read(scratch) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            result => result?,
        };
        if length > 0 {
            take(&scratch[..length]);
        }
        if length < scratch.len() {
            break;
        }
    }
    Ok(())
}

/// Waits until a descriptor is ready, the time is up or a signal comes.
pub(super) fn wait(watched: &mut [PollFd], patience: Option<Duration>) -> io::Result<()> {
    let timeout = patience.and_then(|time| time.try_into().ok()).unwrap_or(PollTimeout::NONE);
    match poll(watched, timeout) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// The descriptors that the runner passed. The variable also names the runner, so that a program
/// which inherits it from a test does not take itself for a worker.
pub(super) fn worker_variable() -> Option<String> {
    let variable = env::var(WORKER_VARIABLE).ok()?;
    let (runner, descriptors) = variable.split_once(':')?;
    (runner == getppid().to_string()).then(|| descriptors.to_owned())
}

/// Lets the runner read what was written straight to stdout and stderr, by a host's function or a
/// child process, so that it lands on the right side of the next message.
pub(super) fn await_output_taken() {
    const TRIES: usize = 200;
    nix::ioctl_read_bad!(waiting_bytes, libc::FIONREAD, libc::c_int);
    let is_waiting = |fd: BorrowedFd| {
        let mut count = 0;
        // SAFETY: the descriptor is open, and this request writes one `c_int`.
        unsafe { waiting_bytes(fd.as_raw_fd(), &mut count) }.is_ok() && count > 0
    };
    for _ in 0..TRIES {
        if !is_waiting(io::stdout().as_fd()) && !is_waiting(io::stderr().as_fd()) {
            break;
        }
        thread::sleep(Duration::from_micros(200));
    }
}

/// Has a write fail if it would make a file longer than `bytes`, here and in every descendant.
pub(super) fn limit_files(bytes: u64) -> io::Result<()> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_FSIZE)?;
    // SAFETY: no handler is installed. By default the signal would dump core.
    unsafe { signal(Signal::SIGXFSZ, SigHandler::SigIgn) }?;
    Ok(setrlimit(Resource::RLIMIT_FSIZE, soft.min(bytes), hard)?)
}

/// Ends the process without waiting for threads or running destructors.
pub(crate) fn exit_now(status: i32) -> ! {
    signal_hook::low_level::exit(status)
}

/// How a process ended, to follow "the process".
pub(crate) fn describe(status: ExitStatus) -> String {
    match status.signal().map(|number| (number, Signal::try_from(number))) {
        Some((_, Ok(signal))) => format!("was killed by {signal}"),
        Some((number, _)) => format!("was killed by signal {number}"),
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    }
}

/// The signal for a closed terminal, unless `nohup` asked for it to be ignored.
pub(crate) fn hangup_signal() -> Option<i32> {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    let action = unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action
    };
    (action.sa_sigaction != libc::SIG_IGN).then_some(libc::SIGHUP)
}

/// Whether the reader of stdout has gone, which a silent test would otherwise hide.
pub(crate) fn stdout_is_closed() -> bool {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(stdout.as_fd(), PollFlags::empty())];
    let closed = PollFlags::POLLERR | PollFlags::POLLHUP;
    wait(&mut watched, Some(Duration::ZERO)).is_ok()
        && watched[0].revents().is_some_and(|events| events.intersects(closed))
}
