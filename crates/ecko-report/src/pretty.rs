//! The report for people.

use std::fmt;
use std::io::{self, Write};
use std::mem;

use anstyle::Style;
use ecko_events::event::{Case, Detail, Event, Status, Summary};
use ecko_events::text::{self, one_line};
use textwrap::WordSplitter;

use crate::reporter::{Covered, Reporter, is_on_stderr};
use crate::terminal::Palette;

const MAX_NAME: usize = 300;
const MAX_MESSAGE: usize = 600;
const MIN_WRAP: usize = 20;

pub(crate) struct Pretty {
    timing: bool,
    palette: Palette,
    /// Whether it is on a terminal, to whose width messages are wrapped.
    pub wraps: bool,
    /// How many groups are open.
    depth: usize,
    /// Whether a test's output stopped short of a line's end.
    mid_line: bool,
}

impl Pretty {
    pub fn new(timing: bool, colour: bool) -> Pretty {
        Pretty { timing, palette: Palette::new(colour), wraps: false, depth: 0, mid_line: false }
    }

    /// Writes a line of the report's own, `indent` steps in.
    fn line(&mut self, out: &mut dyn Write, indent: usize, line: fmt::Arguments) -> io::Result<()> {
        if mem::take(&mut self.mid_line) {
            writeln!(out)?;
        }
        (0..indent).try_for_each(|_| out.write_all(b"  "))?;
        writeln!(out, "{line}")
    }

    /// [`Pretty::line`] for words, which a terminal would break anywhere and carry to its edge.
    fn sentence(
        &mut self,
        out: &mut dyn Write,
        indent: usize,
        line: fmt::Arguments,
    ) -> io::Result<()> {
        let width = self.wraps.then(crate::terminal::terminal_width).flatten();
        let Some(room) =
            width.map(|width| width.saturating_sub(2 * indent)).filter(|room| *room >= MIN_WRAP)
        else {
            return self.line(out, indent, line);
        };
        let options = textwrap::Options::new(room)
            .subsequent_indent("  ")
            .word_splitter(WordSplitter::NoHyphenation);
        let line = line.to_string();
        textwrap::wrap(&line, options)
            .iter()
            .try_for_each(|part| self.line(out, indent, format_args!("{part}")))
    }

    fn case(&mut self, out: &mut dyn Write, case: &Case) -> io::Result<()> {
        let Palette { passed, failed, skipped, removed, faint, .. } = self.palette;
        let (style, word) = match case.status {
            Status::Passed => (passed, "ok"),
            Status::Failed => (failed, "FAIL"),
            Status::Skipped => (skipped, "SKIP"),
            Status::Todo => (skipped, "TODO"),
        };
        let name = shown_name(&case.declared.name);
        let mut after = match headline(case) {
            message if message.is_empty() => message,
            message => format!(" - {message}"),
        };
        if self.timing {
            after += &format!("{faint} ({} ms){faint:#}", case.duration.as_millis());
        }
        self.sentence(out, self.depth + 1, format_args!("{style}{word}{style:#} {name}{after}"))?;

        let indent = self.depth + 3;
        for detail in case.details() {
            let style = match detail {
                Detail::Expected(_) => removed,
                Detail::Actual(_) => passed,
                Detail::Note(_) => faint,
                _ => Style::new(),
            };
            let write =
                if matches!(detail, Detail::Also(_)) { Pretty::sentence } else { Pretty::line };
            write(self, out, indent, format_args!("{style}{detail}{style:#}"))?;
        }
        if !case.shown_output().is_empty() {
            self.line(out, indent, format_args!("{faint}output:{faint:#}"))?;
            for line in text::printable_bytes(case.shown_output()).lines() {
                self.line(out, indent, format_args!("{faint}|{faint:#} {line}"))?;
            }
        }
        Ok(())
    }
}

impl Reporter for Pretty {
    fn event(&mut self, out: &mut dyn Write, file: &str, event: &Event) -> io::Result<()> {
        let Palette { failed, heading, faint, .. } = self.palette;
        match event {
            Event::FileStarted => {
                self.line(out, 0, format_args!("{heading}{}{heading:#}", one_line(file)))
            }
            Event::Output(output) => {
                self.mid_line = output.bytes.last().map_or(self.mid_line, |last| *last != b'\n');
                out.write_all(&output.bytes)
            }
            Event::Notice(notice) => self.line(
                out,
                self.depth + 1,
                format_args!("{faint}note: {}{faint:#}", one_line(notice)),
            ),
            Event::GroupStarted(name) => {
                self.depth += 1;
                self.line(out, self.depth, format_args!("{}", shown_name(name)))
            }
            Event::GroupFinished { name, tally } => {
                self.depth -= 1;
                if tally.failed == 0 {
                    return Ok(());
                }
                let (name, count, cases) = (shown_name(name), tally.failed, tally.cases());
                let line =
                    format_args!("{failed}FAIL{failed:#} {name} - {count} of {cases} cases failed");
                self.line(out, self.depth + 1, line)
            }
            Event::Case(case) => self.case(out, case),
            Event::Listed(_)
            | Event::TornDown
            | Event::Unchecked(_)
            | Event::FileFinished { .. } => Ok(()),
        }
    }

    fn coverage(&mut self, out: &mut dyn Write, files: &[Covered]) -> io::Result<()> {
        self.line(out, 0, format_args!(""))?;
        let width = self.wraps.then(crate::terminal::terminal_width).flatten();
        crate::coverage::write_table(out, files, self.palette, width)
    }

    fn finish(&mut self, out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
        let lines = summary_line(summary, self.palette);
        lines.lines().try_for_each(|line| self.sentence(out, 0, format_args!("{line}")))
    }

    fn carries(&self, event: &Event) -> bool {
        !is_on_stderr(event)
    }
}

/// A name on one line of bounded length.
pub(crate) fn shown_name(name: &str) -> String {
    one_line(&text::cut(name, MAX_NAME)).into_owned()
}

/// A case's message on one line of bounded length. A failure's later lines are among its details.
pub(crate) fn headline(case: &Case) -> String {
    let message = match case.status {
        Status::Failed => text::first_line(case.message()),
        _ => case.message(),
    };
    one_line(&text::cut(message, MAX_MESSAGE)).into_owned()
}

pub(crate) fn summary_line(summary: &Summary, palette: Palette) -> String {
    let count = |count: usize, word: &str, style: Style| match count {
        0 => format!("0 {word}"),
        _ => format!("{style}{count} {word}{style:#}"),
    };
    let Summary { files, tally, duration, .. } = summary;
    let mut counts = vec![
        count(tally.passed, "passed", palette.passed),
        count(tally.failed, "failed", palette.failed),
    ];
    if tally.skipped > 0 {
        counts.push(count(tally.skipped, "skipped", palette.skipped));
    }
    let (cases, counts, faint) = (tally.cases(), counts.join(", "), palette.faint);
    let unchecked = match summary.unchecked.len() {
        0 => String::new(),
        count => format!("{} not checked offline\n", text::counted(count, "string contract")),
    };
    format!(
        "{unchecked}{files} file(s), {cases} case(s): {counts} {faint}({:.2}s){faint:#}",
        duration.as_secs_f64()
    )
}
