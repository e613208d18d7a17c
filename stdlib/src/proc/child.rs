//! One child process. A thread drains each of its outputs, and a third waits for it to exit.

use std::fs::File;
use std::io::{self, Read};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ecko_eval::sync::Waiters;
use ecko_eval::{Deed, Object, ObjectArgument, Result, Vm};
use parking_lot::Mutex;
use rustix::event::PollFlags;

use super::{ProcessCall, ProcessResult};
use crate::Process;
use crate::files::Mode;
use crate::stream::{Device, Pipe, Stream};
use crate::waiting::{Patience, SLICE, background, pipe_ready};

/// The time between TERM and KILL.
const GRACE: Duration = Duration::from_secs(1);

/// A signal that a child can be sent.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Term,
    Kill,
    Int,
    Hup,
}

/// What outlives the script's handle, until the process has exited.
#[derive(Default)]
pub(crate) struct Life {
    pid: u32,
    /// `None` once reaped, after which its id may be another's.
    process: Mutex<Option<std::process::Child>>,
    code: OnceLock<i32>,
    timed_out: AtomicBool,
    waiters: Waiters,
}

type Pipes = (ChildStdin, ChildStdout, ChildStderr);

impl Life {
    fn signal(&self, signal: Ending) {
        if let Some(process) = &mut *self.process.lock() {
            system::signal(process, signal);
        }
    }

    /// Starts `command` with pipes to its three streams. Unless detached, it ends with the engine.
    pub(crate) fn start(
        vm: &Vm,
        command: &mut Command,
        detach: bool,
    ) -> io::Result<(Arc<Life>, Pipes)> {
        crate::Access::Spawn.announce(vm.runtime());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let family = (!detach).then(|| Family::of(vm)).transpose()?;
        Deed::Program(command).announce();
        let process = system::spawn(command);
        Deed::Started(process.as_ref().ok().map(std::process::Child::id)).announce();
        let mut process = process?;
        let pipes =
            (|| Some((process.stdin.take()?, process.stdout.take()?, process.stderr.take()?)))();
        let life =
            Arc::new(Life { pid: process.id(), process: Some(process).into(), ..Life::default() });
        if let Some(family) = family {
            let mut children = family.children.lock();
            children.retain(|life| life.code.get().is_none());
            children.push(life.clone());
        }
        let reaped = life.clone();
        background("ecko-child", move || reaped.reap())
            .inspect_err(|_| life.signal(Ending::Kill))?;
        Ok((life, pipes.expect("the child was started with pipes")))
    }

    /// Gives it `time` to exit by itself. Then it is sent TERM, and soon afterwards KILL.
    pub(crate) fn end_within(&self, time: Duration) {
        for (time, signal) in [(time, Ending::Term), (GRACE / 10, Ending::Kill)] {
            let began = Instant::now();
            while self.code.get().is_none() && began.elapsed() < time {
                std::thread::sleep(GRACE / 1000);
            }
            self.signal(signal);
        }
    }

    fn reap(&self) {
        let status = loop {
            system::await_exit(self.pid);
            let mut process = self.process.lock();
            if let Some(status) =
                process.as_mut().and_then(|process| process.try_wait().transpose())
            {
                *process = None;
                break status;
            }
        };
        self.code.get_or_init(|| status.ok().and_then(|status| status.code()).unwrap_or(-1));
        self.waiters.wake_all();
    }
}

/// The children that end when their engine does.
#[derive(Default)]
struct Family {
    children: Mutex<Vec<Arc<Life>>>,
    enrolled: AtomicBool,
}

/// The families that a fatal signal to this process has to end first.
static FAMILIES: Mutex<Vec<Arc<Family>>> = Mutex::new(Vec::new());

impl Family {
    fn of(vm: &Vm) -> io::Result<Arc<Family>> {
        let family = vm.runtime().state::<Family>();
        if vm.runtime().state::<Process>().inherits {
            // A child in its own group does not see the terminal's Ctrl-C.
            crate::signal::watch_endings()?;
        }
        if !family.enrolled.swap(true, SeqCst) {
            FAMILIES.lock().push(family.clone());
            let family = family.clone();
            vm.runtime().at_end(move || {
                family.end();
                FAMILIES.lock().retain(|other| !Arc::ptr_eq(other, &family));
                family.enrolled.store(false, SeqCst);
            });
        }
        Ok(family)
    }

    fn end(&self) {
        self.children.lock().drain(..).for_each(|life| life.signal(Ending::Term));
    }
}

/// Sends TERM to every child that was not detached.
pub(crate) fn end_all_children() {
    FAMILIES.lock().iter().for_each(|family| family.end());
}

/// Sends KILL to the child that had this id, and to the programs that it started in turn.
pub fn kill_group(pid: u32) {
    system::kill_group(pid);
}

/// Whether the child that had this id, or a program that it started in turn, may still be running.
pub fn may_be_running(pid: u32) -> bool {
    system::has_group(pid)
}

/// One of a child's two outputs.
pub(super) struct Outlet {
    pipe: Arc<Pipe>,
    pub(super) stream: Arc<Stream>,
}

impl Outlet {
    fn new(pipe: Arc<Pipe>) -> Outlet {
        Outlet { stream: Arc::new(Stream::new(pipe.clone())), pipe }
    }

    fn drain(file: File, life: &Arc<Life>, capacity: usize) -> io::Result<Outlet> {
        let pipe = Pipe::new(capacity);
        let (weak, source) = (Arc::downgrade(&pipe), Source { file, life: life.clone() });
        background("ecko-pipe", move || Pipe::pump(&weak, source))?;
        Ok(Outlet::new(pipe))
    }

    fn unread(&self) -> Vec<u8> {
        let mut bytes = self.stream.read_ahead();
        self.pipe.copy_unread(&mut bytes);
        bytes
    }
}

/// A child's end of a pipe, which a grandchild may keep open for ever.
struct Source {
    file: File,
    life: Arc<Life>,
}

impl Read for Source {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            // Looked at first: a pipe found empty after the exit has given all that the child wrote.
            let exited = self.life.code.get().is_some();
            match pipe_ready(&self.file, PollFlags::IN, SLICE) {
                Ok(()) => return self.file.read(into),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !exited => {}
                Err(error) => return Err(error),
            }
        }
    }
}

/// The input of a program that was never started.
struct Discard;

impl Device for Discard {
    fn write(&self, _patience: &mut Patience, _bytes: &[u8]) -> io::Result<()> {
        Ok(())
    }
}

/// A script's handle to a child.
pub(super) struct Child {
    life: Arc<Life>,
    pub(super) stdin: Arc<Stream>,
    pub(super) stdout: Outlet,
    pub(super) stderr: Outlet,
}

impl Child {
    pub(super) fn start(vm: &Vm, call: &ProcessCall, detach: bool) -> io::Result<Child> {
        let (life, (stdin, stdout, stderr)) = Life::start(vm, &mut call.to_command(vm), detach)?;
        let capacity = vm.runtime().limits().allocation;
        let attach = || {
            let name = format!("{} {:?}", call.command, call.arguments);
            Ok(Child {
                life: life.clone(),
                stdin: Arc::new(Stream::named(system::input(file(stdin))?, Mode::Write, name)),
                stdout: Outlet::drain(file(stdout), &life, capacity)?,
                stderr: Outlet::drain(file(stderr), &life, capacity)?,
            })
        };
        attach().inspect_err(|_| life.signal(Ending::Kill))
    }

    /// A handle that behaves as if a program had run and given `result`.
    pub(super) fn finished(result: ProcessResult) -> Child {
        let life = Life {
            code: result.code.into(),
            timed_out: result.timed_out.into(),
            ..Life::default()
        };
        Child {
            life: Arc::new(life),
            stdin: Arc::new(Stream::new(Arc::new(Discard))),
            stdout: Outlet::new(Pipe::holding(result.stdout)),
            stderr: Outlet::new(Pipe::holding(result.stderr)),
        }
    }

    pub(super) fn pid(&self) -> u32 {
        self.life.pid
    }

    pub(super) fn is_running(&self) -> bool {
        self.life.code.get().is_none()
    }

    pub(super) fn signal(&self, signal: Ending) {
        self.life.signal(signal);
    }

    /// Ends a child that nobody will wait for. The caller is being stopped, so the grace is short.
    pub(super) fn abandon(&self) {
        self.life.end_within(Duration::ZERO);
    }

    /// Waits up to `timeout` for the exit and for both pipes to be `settled`. Tells whether they were.
    fn settle(
        &self,
        vm: &mut Vm,
        timeout: Option<Duration>,
        settled: fn(&Pipe) -> bool,
    ) -> Result<bool> {
        let pipes = [&*self.stdout.pipe, &*self.stderr.pipe];
        let sources = [&self.life.waiters, &pipes[0].waiters, &pipes[1].waiters];
        let overflows = || pipes.iter().any(|pipe| pipe.is_full());
        let done = || !self.is_running() && pipes.into_iter().all(settled);
        let outcome = vm.wait_until(&sources, timeout, || (overflows() || done()).then_some(()))?;
        if overflows() { Err(vm.runtime().too_large()) } else { Ok(outcome.is_some()) }
    }

    pub(super) fn wait(&self, vm: &mut Vm, timeout: Option<Duration>) -> Result<ProcessResult> {
        if !self.settle(vm, timeout, Pipe::is_drained)? && self.is_running() {
            self.life.timed_out.store(true, SeqCst);
            self.signal(Ending::Term);
            if !self.settle(vm, Some(GRACE), Pipe::has_ended)? {
                self.signal(Ending::Kill);
            }
            self.settle(vm, None, |_| true)?;
        }
        // Bounded, since a grandchild that keeps writing never lets the pipe run dry.
        self.settle(vm, Some(GRACE), Pipe::is_drained)?;
        Ok(ProcessResult {
            code: self.life.code.get().copied().unwrap_or(-1),
            stdout: self.stdout.unread(),
            stderr: self.stderr.unread(),
            timed_out: self.life.timed_out.load(SeqCst),
        })
    }
}

impl Object for Child {
    fn type_name(&self) -> &'static str {
        "process"
    }
}

impl ObjectArgument for Child {
    const ACCEPTS: &'static str = "Process";
}

fn file(pipe: impl Into<system::Owned>) -> File {
    pipe.into().into()
}

#[cfg(unix)]
mod system {
    pub use std::os::fd::OwnedFd as Owned;
    use std::os::unix::process::CommandExt;
    use std::process::Child;

    use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

    use super::{Command, Ending, File, io};

    pub fn spawn(command: &mut Command) -> io::Result<Child> {
        command.process_group(0).spawn()
    }

    /// Makes writes to a full pipe return, so that they can be timed and cancelled.
    pub fn input(pipe: File) -> io::Result<File> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok(pipe)
    }

    pub fn signal(process: &mut Child, signal: Ending) {
        let signal = match signal {
            Ending::Term => Signal::TERM,
            Ending::Kill => Signal::KILL,
            Ending::Int => Signal::INT,
            Ending::Hup => Signal::HUP,
        };
        let pid = Pid::from_child(process);
        // A child may have left its group. If it has gone altogether, there is nothing to do.
        let _ = rustix::process::kill_process_group(pid, signal)
            .or_else(|_| rustix::process::kill_process(pid, signal));
    }

    pub fn kill_group(pid: u32) {
        Pid::from_raw(pid as i32).map(|pid| rustix::process::kill_process_group(pid, Signal::KILL));
    }

    pub fn has_group(pid: u32) -> bool {
        let test = rustix::process::test_kill_process_group;
        Pid::from_raw(pid as i32).is_some_and(|pid| test(pid) != Err(rustix::io::Errno::SRCH))
    }

    /// Returns when the process may have exited, without reaping it.
    pub fn await_exit(pid: u32) {
        if let Some(pid) = Pid::from_raw(pid as i32) {
            let _ = rustix::process::waitid(
                WaitId::Pid(pid),
                WaitIdOptions::EXITED | WaitIdOptions::NOWAIT,
            );
        }
    }
}

#[cfg(windows)]
mod system {
    pub use std::os::windows::io::OwnedHandle as Owned;
    use std::process::Child;

    use super::{Command, Ending, File, SLICE, io};

    pub fn spawn(command: &mut Command) -> io::Result<Child> {
        command.spawn()
    }

    pub fn input(pipe: File) -> io::Result<File> {
        Ok(pipe)
    }

    pub fn signal(process: &mut Child, _signal: Ending) {
        let _ = process.kill();
    }

    /// The job that the test runner has put it in ends it.
    pub fn kill_group(_pid: u32) {}

    pub fn has_group(_pid: u32) -> bool {
        true
    }

    pub fn await_exit(_pid: u32) {
        std::thread::sleep(SLICE);
    }
}
