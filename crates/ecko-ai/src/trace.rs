//! The log of model calls: one line of JSON each.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use ecko_eval::{Console, Vm};
use serde::Serialize;

/// Where the log goes.
pub enum Trace {
    /// Standard error.
    Stderr,
    /// The end of a file.
    File(PathBuf),
}

/// One call. The book describes the fields.
#[derive(Default, Serialize)]
#[allow(missing_docs)]
pub struct TraceLine {
    pub id: u64,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub col: Option<usize>,
    pub provider: &'static str,
    pub model: String,
    pub mock: bool,
    pub cached: bool,
    pub prompt: String,
    pub prompt_hash: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<serde_json::Value>,
    pub response: Option<String>,
    pub error: Option<String>,
    pub latency_ms: u128,
    pub retries: u32,
    pub tokens_in: Option<u64>,
    pub tokens_out: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Trace {
    pub(crate) fn named(setting: String) -> Option<Trace> {
        match setting.as_str() {
            "0" => None,
            "1" | "stderr" => Some(Trace::Stderr),
            _ => Some(Trace::File(setting.into())),
        }
    }

    /// Adds `line`, with its `prompt_hash` filled in. A log that cannot be written fails no call,
    /// whose reply has been paid for, but the user is told once.
    pub fn write(&self, vm: &Vm, line: TraceLine) {
        let line = TraceLine { prompt_hash: crate::sha256_hex(&line.prompt), ..line };
        let mut bytes = serde_json::to_vec(&line).expect("a trace line is always valid JSON");
        bytes.push(b'\n');
        // One write for the whole line keeps the lines of tasks and processes apart.
        let say = |bytes: &[u8]| _ = vm.runtime().settings.output.write(Console::Err, bytes);
        let Trace::File(path) = self else { return say(&bytes) };
        ecko_eval::Deed::Write { function: "tracing", path, follows: true }.announce();
        let file = OpenOptions::new().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(&bytes))
            && !vm.runtime().state::<Warned>().0.swap(true, Ordering::Relaxed)
        {
            say(format!("warning: can't write the trace to {}: {error}\n", path.display())
                .as_bytes());
        }
    }
}

/// Whether the user has been told that the log cannot be written.
#[derive(Default)]
struct Warned(AtomicBool);
