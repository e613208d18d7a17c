//! Hands a test process over to the harness.

use std::fs::File;
use std::io::Write;

use ecko::Builder;
use ecko_events::protocol::{self, Job, Message};

use super::launch::WORKER_VARIABLE;
use super::platform::{self, exit_now};

/// Gets a worker ready, and returns what runs a job and writes its results to a file.
pub(crate) fn prepare(builder: impl FnOnce() -> Builder) -> impl FnOnce(Job, File) {
    let run = ecko_harness::prepare(builder().variable(WORKER_VARIABLE, None), exit_now);
    move |job, results| run(job, Box::new(Channel { results, frame: Vec::new() }))
}

/// A test process's end of the results channel.
struct Channel {
    results: File,
    frame: Vec<u8>,
}

impl ecko_harness::Channel for Channel {
    fn send(&mut self, message: &Message) {
        if matches!(message, Message::CaseStarted { .. } | Message::CaseFinished { .. }) {
            platform::await_output_taken();
        }
        self.frame.clear();
        protocol::encode(message, &mut self.frame);
        if self.results.write_all(&self.frame).is_err() {
            // The runner is gone, and nobody is left to hear a verdict.
            exit_now(1);
        }
    }

    #[cfg(target_os = "linux")]
    fn fork(&mut self) -> ecko_harness::Fork {
        super::fork::fork_and_wait()
    }
}
