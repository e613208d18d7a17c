//! Places for a script's output to go.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::{Console, Output};

/// How much [`BufferedStdio`] holds back.
const HELD: usize = 32 << 10;

/// The process's own standard output and error, written to at once. This is the default.
pub struct Stdio;

impl Output for Stdio {
    fn write(&self, console: Console, bytes: &[u8]) -> io::Result<()> {
        match console {
            Console::Out => {
                let mut out = io::stdout().lock();
                out.write_all(bytes).and_then(|()| out.flush())
            }
            Console::Err => io::stderr().write_all(bytes),
        }
    }
}

/// As [`Stdio`], but output to a file or pipe is held until there is a lot of it, the script waits
/// or writes to standard error, or the run ends.
#[derive(Default)]
pub struct BufferedStdio {
    state: Mutex<Held>,
    is_terminal: OnceLock<bool>,
}

#[derive(Default)]
struct Held {
    bytes: Vec<u8>,
    /// From a flush that had nobody to tell.
    failure: Option<io::Error>,
}

impl Held {
    fn write_out(&mut self) -> io::Result<()> {
        // Whoever reads the output, or is waited for, may go and read a file.
        ecko_stdlib::flush_files();
        let written =
            if self.bytes.is_empty() { Ok(()) } else { Stdio.write(Console::Out, &self.bytes) };
        self.bytes.clear();
        self.failure.take().map_or(written, Err)
    }
}

impl BufferedStdio {
    /// Writes what is held, and reports any failure to write that no script has been told of.
    pub fn finish(&self) -> io::Result<()> {
        self.state.lock().write_out()
    }
}

impl Output for BufferedStdio {
    fn write(&self, console: Console, bytes: &[u8]) -> io::Result<()> {
        let mut held = self.state.lock();
        let holds =
            console == Console::Out && !self.is_terminal.get_or_init(|| io::stdout().is_terminal());
        if !holds || held.failure.is_some() || held.bytes.len() + bytes.len() > HELD {
            held.write_out()?;
        }
        if !holds || bytes.len() > HELD {
            return Stdio.write(console, bytes);
        }
        held.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&self) {
        let mut held = self.state.lock();
        held.failure = held.write_out().err();
    }
}

/// Collects what a script writes to either stream. Clones share the text.
///
/// Text counts towards the memory limit until it is taken. Give each engine a clone of its own, and
/// only what it wrote counts against it.
#[derive(Default)]
pub struct Captured {
    text: Arc<Mutex<Text>>,
    /// How many bytes came through this clone, and after which take.
    own: Mutex<(usize, u64)>,
}

#[derive(Default)]
struct Text {
    bytes: Vec<u8>,
    takes: u64,
}

impl Captured {
    /// Takes what has been written since the last call.
    pub fn take(&self) -> String {
        let mut text = self.text.lock();
        text.takes += 1;
        String::from_utf8_lossy(&std::mem::take(&mut text.bytes)).into_owned()
    }

    fn own_part(&self, text: &Text) -> usize {
        let (len, takes) = *self.own.lock();
        if takes == text.takes { len } else { 0 }
    }
}

impl Clone for Captured {
    fn clone(&self) -> Captured {
        Captured { text: self.text.clone(), own: Mutex::default() }
    }
}

impl Output for Captured {
    fn write(&self, _: Console, bytes: &[u8]) -> io::Result<()> {
        let mut text = self.text.lock();
        text.bytes.extend_from_slice(bytes);
        let own = (self.own_part(&text) + bytes.len(), text.takes);
        *self.own.lock() = own;
        Ok(())
    }

    fn held(&self) -> usize {
        self.own_part(&self.text.lock())
    }
}
