//! What a report format is given.

use std::collections::BTreeMap;
use std::io::{self, Write};

use ecko_events::event::{Event, Stream, Summary};

/// One report format.
pub(crate) trait Reporter: Send {
    fn start(&mut self, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    fn event(&mut self, out: &mut dyn Write, file: &str, event: &Event) -> io::Result<()>;

    /// Comes after the last event, in a run that measures coverage.
    fn coverage(&mut self, _out: &mut dyn Write, _files: &[Covered]) -> io::Result<()> {
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write, summary: &Summary) -> io::Result<()>;

    /// Whether the report, when it is on stdout, takes in an event. If not, stderr gets it.
    fn carries(&self, _event: &Event) -> bool {
        true
    }
}

/// Whether an event is text for a person rather than a result.
pub(crate) fn is_aside(event: &Event) -> bool {
    matches!(event, Event::Output(_) | Event::Notice(_))
}

pub(crate) fn is_on_stderr(event: &Event) -> bool {
    matches!(event, Event::Output(output) if output.stream == Stream::Stderr)
}

/// The coverage of one file.
pub struct Covered {
    /// From the working directory, if it lies below that.
    pub name: String,
    /// Each line on which something starts, and its count.
    pub lines: BTreeMap<usize, usize>,
    /// The line of each `if` and `match`, and the count for each way through it.
    pub decisions: Vec<(usize, Vec<usize>)>,
    /// Each named function's line, a name that no other in the file has, and its count.
    pub functions: Vec<(usize, String, usize)>,
    pub remark: Option<String>,
}

/// So many of so many.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub hit: usize,
    pub all: usize,
}

impl Share {
    pub fn of(counts: impl Iterator<Item = usize>) -> Share {
        counts.fold(Share::default(), |Share { hit, all }, count| Share {
            hit: hit + usize::from(count > 0),
            all: all + 1,
        })
    }
}

impl Covered {
    pub fn line_counts(&self) -> impl Iterator<Item = usize> {
        self.lines.values().copied()
    }

    pub fn branch_counts(&self) -> impl Iterator<Item = usize> {
        self.decisions.iter().flat_map(|(_, ways)| ways).copied()
    }
}
