//! A server that is a child process, spoken to over its standard input and output.

use std::io::{self, Read};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use ecko_eval::Vm;
use parking_lot::{Condvar, Mutex};
use rmcp::RoleClient;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::process::{ChildStdin, ChildStdout};

use super::session::{PARTING, driver};
use crate::proc::Life;
use crate::waiting::background;

/// How many bytes from the end of its standard error are kept.
const KEPT: usize = 2000;
/// How long after a failure its standard error may still end, and so explain that.
const LAST_BREATH: Duration = Duration::from_millis(100);

pub(super) struct Program {
    life: Arc<Life>,
    log: Arc<Log>,
}

#[derive(Default)]
struct Log {
    /// The last bytes, and whether no more will come.
    tail: Mutex<(Vec<u8>, bool)>,
    ended: Condvar,
}

impl Log {
    fn follow(&self, mut source: impl Read) {
        let mut piece = [0; KEPT];
        loop {
            match source.read(&mut piece) {
                Ok(count @ 1..) => {
                    let tail = &mut self.tail.lock().0;
                    tail.extend(&piece[..count]);
                    tail.drain(..tail.len().saturating_sub(KEPT));
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
        self.tail.lock().1 = true;
        self.ended.notify_all();
    }
}

type Pipes = AsyncRwTransport<RoleClient, ChildStdout, ChildStdin>;

impl Program {
    pub(super) fn start(vm: &Vm, command: &mut Command) -> io::Result<(Program, Pipes)> {
        let _inside = driver()?.enter();
        let (life, (stdin, stdout, stderr)) = Life::start(vm, command, false)?;
        let log = Arc::new(Log::default());
        let followed = log.clone();
        background("ecko-mcp-log", move || followed.follow(stderr))?;
        let pipes = Pipes::new_client(ChildStdout::from_std(stdout)?, ChildStdin::from_std(stdin)?);
        let longest = vm.runtime().limits().allocation.max(1);
        Ok((Program { life, log }, pipes.with_max_line_length(longest)))
    }

    /// What to add to the message of a failure, if the program has ended.
    pub(super) fn last_words(&self) -> Option<String> {
        let mut tail = self.log.tail.lock();
        self.log.ended.wait_while_for(&mut tail, |(_, has_ended)| !*has_ended, LAST_BREATH);
        let words = String::from_utf8_lossy(&tail.0);
        tail.1.then(|| match words.trim() {
            "" => "; the server has ended".to_owned(),
            words => format!("; the server has ended, and last wrote:\n{words}"),
        })
    }

    /// Its input has been closed, which is how the protocol asks it to go.
    pub(super) fn end(&self) {
        self.life.end_within(PARTING);
    }
}
