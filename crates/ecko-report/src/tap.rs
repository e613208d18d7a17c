//! The Test Anything Protocol, plain and in version 13.

use std::io::{self, Write};
use std::mem;

use ecko_events::event::{Case, Event, Status, Summary};
use ecko_events::text::{self, one_line};

use crate::pretty;
use crate::reporter::Reporter;

/// Perl's parser misreads a name or a YAML string of about 30,000 characters, and escaping can
/// double a text.
const MAX_TEXT: usize = 14_000;

pub(crate) struct Tap {
    version_13: bool,
    number: usize,
    /// Whether a comment that holds output stopped short of a line's end.
    mid_line: bool,
}

impl Tap {
    pub fn new(version_13: bool) -> Tap {
        Tap { version_13, number: 0, mid_line: false }
    }

    fn end_line(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if mem::take(&mut self.mid_line) { writeln!(out) } else { Ok(()) }
    }

    /// Writes printable text as comments. A last line without an end stays open for more.
    fn comment(&mut self, out: &mut dyn Write, mark: &str, text: &str) -> io::Result<()> {
        for line in text.split_inclusive('\n') {
            write!(out, "{}{line}", if self.mid_line { "" } else { mark })?;
            self.mid_line = !line.ends_with('\n');
        }
        Ok(())
    }

    fn whole_comment(&mut self, out: &mut dyn Write, mark: &str, text: &str) -> io::Result<()> {
        self.end_line(out)?;
        self.comment(out, mark, text)?;
        self.end_line(out)
    }

    fn case(&mut self, out: &mut dyn Write, case: &Case) -> io::Result<()> {
        self.number += 1;
        let (verdict, directive) = match case.status {
            Status::Passed => ("ok", None),
            Status::Failed => ("not ok", None),
            Status::Skipped => ("ok", Some("SKIP")),
            Status::Todo => ("not ok", Some("TODO")),
        };
        self.end_line(out)?;
        let name = escape(&text::cut(&one_line(&case.full_name()), MAX_TEXT));
        write!(out, "{verdict} {} - {name}", self.number)?;
        if let Some(directive) = directive {
            write!(
                out,
                " # {}",
                format!("{directive} {}", escape(&pretty::headline(case))).trim_end()
            )?;
        }
        writeln!(out)?;

        let output = text::printable_bytes(case.shown_output());
        if case.status == Status::Passed {
            self.whole_comment(out, "# ", &case.explanation())?;
        }
        if self.version_13 {
            return write_yaml(out, case, &output);
        }
        if case.status == Status::Failed {
            self.whole_comment(out, "# ", &case.explanation())?;
        }
        self.whole_comment(out, "# | ", &output)
    }
}

impl Reporter for Tap {
    fn start(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.version_13 { writeln!(out, "TAP version 13") } else { Ok(()) }
    }

    fn event(&mut self, out: &mut dyn Write, file: &str, event: &Event) -> io::Result<()> {
        match event {
            Event::FileStarted => self.whole_comment(out, "# ", &one_line(file)),
            Event::Notice(notice) => self.whole_comment(out, "# ", &one_line(notice)),
            Event::Output(output) => self.comment(out, "# ", &text::printable_bytes(&output.bytes)),
            Event::Case(case) => self.case(out, case),
            _ => Ok(()),
        }
    }

    fn finish(&mut self, out: &mut dyn Write, _: &Summary) -> io::Result<()> {
        self.end_line(out)?;
        writeln!(out, "1..{}", self.number)
    }
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('#', "\\#")
}

fn write_yaml(out: &mut dyn Write, case: &Case, output: &str) -> io::Result<()> {
    let failed = case.status == Status::Failed;
    if !failed && output.is_empty() {
        return Ok(());
    }
    writeln!(out, "  ---")?;
    if failed {
        writeln!(out, "  message: {}", quoted(&text::printable(case.message())))?;
        if let Some(place) = case.place() {
            writeln!(
                out,
                "  at:\n    file: {}\n    line: {}",
                quoted(&one_line(&place.file)),
                place.line
            )?;
        }
        writeln!(out, "  details: {}", quoted(&case.explanation()))?;
    }
    if !output.is_empty() {
        writeln!(out, "  output: {}", quoted(output))?;
    }
    writeln!(out, "  ...")
}

/// Printable text as a double-quoted string on one line.
fn quoted(text: &str) -> String {
    let text = text::cut(text, MAX_TEXT);
    format!(
        "\"{}\"",
        text::escape(&text, |character| matches!(character, '"' | '\\' | '\n' | '\t'))
    )
}
