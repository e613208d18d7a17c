//! Hands a test process over to the harness.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use ecko::Builder;
use ecko_events::protocol::{self, Message};
use ecko_harness::Harness;

use super::launch::WORKER_VARIABLE;
use super::platform::{self, exit_now};

/// Gets a worker ready.
pub(crate) fn prepare(builder: impl FnOnce() -> Builder) -> Harness {
    Harness::new(builder().variable(WORKER_VARIABLE, None), exit_now)
}

/// A test process's end of the results channel.
pub(super) struct Channel {
    results: Arc<File>,
    frame: Vec<u8>,
}

impl Channel {
    pub fn to(results: impl Into<Arc<File>>) -> Box<Channel> {
        Box::new(Channel { results: results.into(), frame: Vec::new() })
    }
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
