//! One `ecko test --format json` child, and what it reports.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use crossbeam_channel::Receiver;
use serde::Deserialize;

use super::{Cause, Job};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Case(Case),
    Summary(Summary),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub(crate) struct Case {
    /// From the job's directory.
    pub file: String,
    pub groups: Vec<String>,
    pub name: String,
    pub status: String,
    pub message: Option<String>,
    pub line: Option<usize>,
    pub output: String,
    pub failures: Vec<Failure>,
}

#[derive(Deserialize, Default)]
pub(crate) struct Failure {
    pub message: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub diff: Option<String>,
    /// What led to it in a searched case.
    #[serde(default)]
    pub story: Vec<String>,
}

#[derive(Deserialize)]
pub(crate) struct Summary {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

pub(crate) struct Outcome {
    pub cases: Vec<Case>,
    pub summary: Summary,
}

/// Dropping it ends the child, and with that its tests.
pub(super) struct Process {
    child: Child,
    pub ended: Receiver<Result<Outcome, String>>,
}

impl Process {
    pub fn start(job: &Job) -> io::Result<Process> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["test", "--format", "json", "--allow-empty"]);
        if let Cause::Asked(Some(pattern)) = &job.cause {
            command.arg(format!("--filter-regex={pattern}"));
        }
        let files = job.files.iter().map(|file| file.strip_prefix(&job.directory).unwrap_or(file));
        command.arg("--").args(files).current_dir(&job.directory);
        // Our own standard streams carry the protocol. One pipe takes both of the child's, so that
        // neither can fill up unread.
        let (output, writer) = io::pipe()?;
        let child =
            command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
        let (sender, ended) = crossbeam_channel::bounded(1);
        std::thread::spawn(move || sender.send(read_report(output)));
        Ok(Process { child, ended })
    }
}

fn read_report(output: impl Read) -> Result<Outcome, String> {
    let (mut cases, mut said) = (Vec::new(), String::new());
    for line in BufReader::new(output).lines().map_while(Result::ok) {
        match serde_json::from_str(&line) {
            Ok(Event::Case(case)) => cases.push(case),
            Ok(Event::Summary(summary)) => return Ok(Outcome { cases, summary }),
            Ok(Event::Other) => {}
            Err(_) => said.extend(["\n", &line]),
        }
    }
    Err(format!("ecko test ended without a verdict{said}"))
}

impl Drop for Process {
    fn drop(&mut self) {
        // TERM lets the runner end what its tests started, and remove their directories.
        #[cfg(unix)]
        {
            use nix::sys::signal::{Signal, kill};
            _ = kill(nix::unistd::Pid::from_raw(self.child.id() as i32), Signal::SIGTERM);
        }
        #[cfg(not(unix))]
        drop(self.child.kill());
        _ = self.child.wait();
    }
}
