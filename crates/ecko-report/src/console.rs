//! Stdout and stderr, with the status line kept below whatever is written.

use std::io::{self, Write};

use ecko_events::event::Event;
use ecko_events::text;

use crate::status_line::StatusLine;

const BUFFER_LIMIT: usize = 64 * 1024;
const ERASE_LINE: &[u8] = b"\r\x1b[K";

pub(crate) struct Console {
    pending: Vec<u8>,
    pub status_line: Option<StatusLine>,
    /// The status line that is on the screen.
    drawn: Option<String>,
    /// The status line would erase half a line, so it waits for the rest.
    at_line_start: bool,
}

impl Console {
    pub fn new(status_line: Option<StatusLine>) -> Console {
        Console { pending: Vec::new(), status_line, drawn: None, at_line_start: true }
    }

    /// Shows on stderr an event for which the report on stdout has no place.
    pub fn divert(&mut self, file: &str, event: &Event) -> io::Result<()> {
        let mut lines = Vec::new();
        let bytes = match event {
            Event::Output(output) => &output.bytes,
            Event::Notice(notice) => {
                writeln!(lines, "{}", text::one_line(notice))?;
                &lines
            }
            Event::Case(case) => {
                crate::short::write_failures(&mut lines, file, case)?;
                &lines
            }
            _ => return Ok(()),
        };
        self.show(None)?;
        self.note_position(bytes);
        // Stderr is a courtesy: the verdict does not depend on it.
        _ = io::stderr().write_all(bytes);
        Ok(())
    }

    /// Writes what is pending and then `status`, in one piece so that nothing flickers.
    fn show(&mut self, status: Option<String>) -> io::Result<()> {
        if self.pending.is_empty() && status == self.drawn {
            return Ok(());
        }
        if self.drawn.is_some() {
            self.pending.splice(..0, ERASE_LINE.iter().copied());
        }
        self.pending.extend(status.iter().flat_map(|line| line.bytes()));
        self.drawn = status;
        let mut stdout = io::stdout().lock();
        stdout.write_all(&self.pending)?;
        self.pending.clear();
        stdout.flush()
    }

    fn note_position(&mut self, written: &[u8]) {
        if let Some(last) = written.last() {
            self.at_line_start = *last == b'\n';
        }
    }
}

impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        self.note_position(bytes);
        if self.pending.len() > BUFFER_LIMIT {
            self.show(None)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let status_line = self.status_line.as_ref().filter(|_| self.at_line_start);
        self.show(status_line.and_then(StatusLine::render))
    }
}
