//! Workers on Windows. Each runs one job.
//!
//! Pipes cannot be polled here, so the job, the results and the two outputs are files in a
//! temporary directory, which the runner reads as they grow. A job object ends the test process
//! and its descendants when the runner lets go of it, or dies.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;
use std::{env, thread};

use ecko_events::event::{Output, Stream};
use ecko_events::protocol::{self, Job, Message};
use tempfile::TempDir;
use win32job::ExtendedLimitInfo;

use super::launch::{Environment, WORKER_VARIABLE, worker_command};
use crate::stderr::say;

const READ_SIZE: u64 = 1024 * 1024;
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// The runner's handle on a worker.
pub(crate) struct Worker {
    command: Command,
    process: Option<Child>,
    family: Option<win32job::Job>,
    results: File,
    outputs: [(Stream, File); 2],
    /// Results that are not yet whole.
    unread: Vec<u8>,
    /// Last, so that it is removed after its files are closed.
    directory: TempDir,
}

impl Worker {
    pub fn start(environment: &Environment) -> io::Result<Worker> {
        let directory = TempDir::with_prefix("ecko-worker-")?;
        let create = |name| File::create_new(directory.path().join(name));
        Ok(Worker {
            command: worker_command(environment)?,
            process: None,
            family: None,
            results: create("results")?,
            outputs: [(Stream::Stdout, create("stdout")?), (Stream::Stderr, create("stderr")?)],
            unread: Vec::new(),
            directory,
        })
    }

    /// Whether it will take another job.
    pub fn is_usable(&self) -> bool {
        self.process.is_none()
    }

    pub fn send(&mut self, job: &Job) -> io::Result<()> {
        let directory = self.directory.path();
        let mut frame = Vec::new();
        protocol::encode(job, &mut frame);
        fs::write(directory.join("job"), frame)?;

        let family = win32job::Job::create_with_limit_info(
            ExtendedLimitInfo::new().limit_kill_on_job_close(),
        )?;
        let process = self
            .command
            .env(WORKER_VARIABLE, directory)
            .stdout(append(directory, "stdout")?)
            .stderr(append(directory, "stderr")?)
            .spawn()?;
        family.assign_process(self.process.insert(process).as_raw_handle() as isize)?;
        self.family = Some(family);
        Ok(())
    }

    /// Waits up to `patience` for messages. With the last ones comes how the test process ended.
    pub fn receive(
        &mut self,
        patience: Duration,
        messages: &mut Vec<Message>,
    ) -> io::Result<Option<ExitStatus>> {
        let status = self.process.as_mut().map(Child::try_wait).transpose()?.flatten();
        if status.is_some() {
            self.family = None;
        }
        let mut read = (&self.results).take(READ_SIZE).read_to_end(&mut self.unread)?;
        protocol::decode_all(&mut self.unread, messages)?;
        for (stream, file) in &self.outputs {
            let mut bytes = Vec::new();
            read += file.take(READ_SIZE).read_to_end(&mut bytes)?;
            if !bytes.is_empty() {
                messages.push(Message::Printed(Output { stream: *stream, bytes }));
            }
        }
        if read == 0 && status.is_none() {
            thread::sleep(patience.min(POLL_INTERVAL));
        }
        Ok(status.filter(|_| read == 0))
    }

    /// Ends the test process and its descendants. `receive` tells when they are gone.
    pub fn stop(&mut self) {
        _ = self.process.as_mut().map(Child::kill);
    }
}

fn append(directory: &Path, name: &str) -> io::Result<File> {
    File::options().append(true).open(directory.join(name))
}

/// The directory that the runner passed.
pub(super) fn worker_variable() -> Option<std::ffi::OsString> {
    env::var_os(WORKER_VARIABLE)
}

/// The worker's side. It calls `prepare` once, and never returns.
#[allow(unsafe_code)]
pub(crate) fn serve(prepare: impl FnOnce() -> ecko_harness::Harness) -> ! {
    let directory = std::path::PathBuf::from(worker_variable().unwrap_or_default());
    // SAFETY: on Windows the environment can be changed at any time.
    unsafe { env::remove_var(WORKER_VARIABLE) };
    let job = File::open(directory.join("job")).and_then(protocol::receive);
    match job.and_then(|job| Ok((job, append(&directory, "results")?))) {
        Ok((job, results)) => prepare().set_up(job, super::child::Channel::to(results)).run(),
        Err(error) => {
            say(format_args!("error: cannot start a test process: {error}"));
            exit_now(1);
        }
    }
}

/// There is no way to tell how far the runner has read, so nothing is waited for.
pub(super) fn await_output_taken() {}

pub(crate) fn exit_now(status: i32) -> ! {
    std::process::exit(status)
}

/// How a process ended, to follow "the process".
pub(crate) fn describe(status: ExitStatus) -> String {
    match status.code().unwrap_or_default() {
        exception @ ..0 => format!("ended with exception {exception:#010x}"),
        code => format!("exited with status {code}"),
    }
}

pub(crate) fn hangup_signal() -> Option<i32> {
    None
}

/// Only a write can tell.
pub(crate) fn stdout_is_closed() -> bool {
    false
}
