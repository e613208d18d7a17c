//! What the runner and a test process tell each other.
//!
//! Results have a channel of their own, so nothing that a test prints can pass for one. Both ends
//! are the same program, which is why the encoding needs no version.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::event::{Declaration, Failure, Hook, Note, Output, Status};
use crate::mutation::{Assignment, Survey, Verdict};
use crate::observation::Observation;
use crate::selection::{CaseId, Rerunning, TagSet};

/// How the name of a scenario file can end. Any other test file is a script.
pub const SCENARIO_ENDINGS: [&str; 2] = [".scenario.yaml", ".scenario.yml"];

/// One file for a test process to run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// What the report calls the file.
    pub name: String,
    pub path: OsString,
    pub rerun: Rerunning,
    pub settings: Settings,
    /// With one, the only messages are `Surveyed` and `Tried`.
    pub assignment: Option<Assignment>,
}

/// The options that a test process acts on. They are the same for every file of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub filter: Option<String>,
    pub filter_regex: Option<String>,
    pub tags: Vec<TagSet>,
    pub only_lists: bool,
    pub timeout_ms: u64,
    pub update: bool,
    /// For every searched case, in place of its own.
    pub seed: Option<u64>,
    pub keep_temp: bool,
    pub allow_live: bool,
    /// Whether model calls are live, and recorded.
    pub record: bool,
    /// Whether to send `Noted`.
    pub narrates: bool,
    /// Whether to send what the file reads and writes.
    pub watches: bool,
    /// Whether to send the points that it reaches.
    pub covers: bool,
    pub traces_lines: bool,
    /// Set if a worker is likely to run several files. Those of one edition share what they import.
    pub edition: Option<u64>,
    /// Under `--fail-fast`, a file whose existence tells every test process to stop.
    pub stop_marker: Option<OsString>,
    /// The text of a script that is in no file.
    pub source: Option<String>,
}

impl Settings {
    /// Whether something has failed under `--fail-fast`, in any process of the run.
    pub fn is_told_to_stop(&self) -> bool {
        self.stop_marker.as_ref().is_some_and(|marker| Path::new(marker).exists())
    }

    /// Makes `is_told_to_stop` true, if the run is to fail fast.
    pub fn note_failure(&self) {
        _ = self.stop_marker.as_ref().map(File::create);
    }
}

/// News from a test process. Each is sent at once, so that a crash loses none.
#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    /// Output that belongs to the running case, if there is one.
    Printed(Output),
    /// Output of a task, which belongs to no case.
    PrintedAside(Output),
    Notice(String),
    /// A directory to remove if the process does not.
    TempDirMade(OsString),
    TempDirRemoved(OsString),
    /// Sent only once the group has a case to run.
    GroupStarted(String),
    GroupFinished,
    Listed(String),
    CaseStarted {
        declared: Declaration,
        timeout_ms: u64,
    },
    /// A hook begins, or with `None` the body after hooks.
    StepStarted(Option<Hook>),
    CaseFailed(Failure),
    Noted(Note),
    Observed(Observation),
    /// The string contract with this hash passed for want of a model.
    Unchecked(u64),
    CaseFinished {
        status: Status,
        reason: String,
        duration: Duration,
    },
    FileFailed(Failure),
    FileSkipped(String),
    /// An error or an exit has ended the file's code before its last line.
    CutShort,
    /// The file no longer declares these cases, which `--rerun` expected.
    Vanished(Vec<CaseId>),
    /// The file's code has ended, and its tasks get this long.
    Settling(Duration),
    Surveyed(Box<Survey>),
    /// The verdict of the trial with this index, or why there is no survey.
    Tried(usize, Verdict),
    /// The process has no more to say. `whole` says that every case in the file ran.
    Finished {
        whole: bool,
    },
}

const LENGTH_BYTES: usize = size_of::<u32>();

/// Appends `value` to `buffer`, behind its length.
pub fn encode(value: &impl Serialize, buffer: &mut Vec<u8>) {
    let start = buffer.len();
    buffer.extend([0; LENGTH_BYTES]);
    postcard::to_io(value, &mut *buffer).expect("a Vec takes any bytes");
    let length = (buffer.len() - start - LENGTH_BYTES) as u32;
    buffer[start..][..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
}

/// Takes every complete value off the front of `buffer`.
pub fn decode_all<T: DeserializeOwned>(
    buffer: &mut Vec<u8>,
    values: &mut Vec<T>,
) -> io::Result<()> {
    let mut rest = &buffer[..];
    while let Some((length, after)) = rest.split_first_chunk()
        && let Some((frame, after)) = after.split_at_checked(u32::from_le_bytes(*length) as usize)
    {
        values.push(postcard::from_bytes(frame).map_err(io::Error::other)?);
        rest = after;
    }
    buffer.drain(..buffer.len() - rest.len());
    Ok(())
}

/// Writes one value, all at once.
pub fn send(value: &impl Serialize, mut to: impl Write) -> io::Result<()> {
    let mut frame = Vec::new();
    encode(value, &mut frame);
    to.write_all(&frame)
}

/// Waits for one value.
pub fn receive<T: DeserializeOwned>(mut from: impl Read) -> io::Result<T> {
    let mut length = [0; LENGTH_BYTES];
    from.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_le_bytes(length) as usize];
    from.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
