//! The answer to `--list` and `--count`.

use std::io::{self, Write};

use ecko_events::event::{Event, Summary};
use ecko_events::text::one_line;

use crate::reporter::Reporter;

pub(crate) struct List {
    pub only_counts: bool,
}

impl Reporter for List {
    fn event(&mut self, out: &mut dyn Write, file: &str, event: &Event) -> io::Result<()> {
        match event {
            Event::Listed(name) if !self.only_counts => {
                writeln!(out, "{}: {}", one_line(file), one_line(name))
            }
            _ => Ok(()),
        }
    }

    fn finish(&mut self, out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
        if self.only_counts { writeln!(out, "{}", summary.listed) } else { Ok(()) }
    }

    fn carries(&self, event: &Event) -> bool {
        matches!(event, Event::Listed(_))
    }
}
