//! Markdown, with a table of each case's assertions and a Mermaid diagram of its calls.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ecko_events::event::{Case, Event, Note, Party, Status, Summary, Tally};
use ecko_events::text;

use crate::reporter::{Reporter, is_aside};
use crate::spool::Spool;

/// Mermaid refuses a diagram of over 50,000 characters.
const MAX_DIAGRAM: usize = 40_000;
const LABEL_LINE: usize = 48;

pub(crate) struct Markdown {
    /// The verdict comes first, so the rest waits here.
    body: Spool,
    /// Where each file gets a report of its own.
    directory: Option<PathBuf>,
}

impl Markdown {
    pub fn new(directory: Option<PathBuf>) -> Markdown {
        Markdown { body: Spool::new(), directory }
    }

    fn write_report(&mut self, out: &mut dyn Write, tally: Tally) -> io::Result<()> {
        let Tally { passed, failed, skipped } = tally;
        // A run without a case fails, and its report must not look like a pass.
        let verdict = if failed > 0 {
            "FAIL"
        } else if tally.cases() > 0 {
            "PASS"
        } else {
            "no cases"
        };
        let cases = text::counted(tally.cases(), "case");
        writeln!(
            out,
            "# Test report: {verdict}\n\n{cases}: {passed} passed, {failed} failed, {skipped} skipped"
        )?;
        self.body.empty_into(out)
    }
}

impl Reporter for Markdown {
    fn event(&mut self, _: &mut dyn Write, file: &str, event: &Event) -> io::Result<()> {
        match (event, &self.directory) {
            (Event::FileStarted, _) => writeln!(self.body.0, "\n## {}", inline(file)),
            (Event::Case(case), _) => write_case(&mut self.body.0, case),
            (Event::FileFinished { tally, .. }, Some(directory)) if tally.cases() > 0 => {
                let mut out = create_report(directory, file)?;
                self.write_report(&mut out, *tally)
            }
            _ => Ok(()),
        }
    }

    fn finish(&mut self, out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
        if self.directory.is_some() { Ok(()) } else { self.write_report(out, summary.tally) }
    }

    fn carries(&self, event: &Event) -> bool {
        !is_aside(event)
    }
}

/// Makes `<stem>__<UTC time>.md`, with a number added if a file of the same stem has that name.
fn create_report(directory: &Path, file: &str) -> io::Result<std::fs::File> {
    let stem = Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
    let time = chrono::DateTime::<chrono::Utc>::from(std::time::SystemTime::now())
        .format("%Y%m%dT%H%M%SZ");
    let mut number = 1;
    loop {
        let suffix = if number > 1 { format!("-{number}") } else { String::new() };
        match std::fs::File::create_new(directory.join(format!("{stem}__{time}{suffix}.md"))) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            result => return result,
        }
    }
}

fn write_case(out: &mut dyn Write, case: &Case) -> io::Result<()> {
    let verdict = match case.status {
        Status::Passed => "PASS",
        Status::Failed => "FAIL",
        Status::Skipped => "SKIP",
        Status::Todo => "TODO",
    };
    writeln!(out, "\n### {verdict} {}", inline(&case.full_name()))?;
    let (mut checks, mut values) = (Vec::new(), Vec::new());
    for note in &case.notes {
        match note {
            Note::Remark(remark) => writeln!(out, "\n*Note:* {}", inline(remark))?,
            Note::Check { name, expected, actual, passed } => {
                checks.push([name.as_str(), expected, actual, if *passed { "yes" } else { "NO" }]);
            }
            Note::Value { name, shown } => values.push([name.as_str(), shown]),
            Note::Call { .. } => {}
        }
    }
    write_block(out, &case.explanation())?;
    write_block(out, &text::printable_bytes(case.shown_output()))?;
    write_table(out, ["Name", "Expected", "Actual", "Pass"], &checks)?;
    write_table(out, ["Final value", "Content"], &values)?;
    write_diagram(out, &case.notes)
}

/// Text that stays on its line and means nothing to Markdown, to HTML or to a table.
pub fn inline(text: &str) -> String {
    let mut escaped = String::new();
    for character in text::one_line(text).chars() {
        if r"\`*_[]<>|&#~$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Fences `text` with more backticks than it has in a row.
fn write_block(out: &mut dyn Write, text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    writeln!(out, "\n{fence}text\n{}\n{fence}", text.trim_end_matches('\n'))
}

fn write_table<const N: usize>(
    out: &mut dyn Write,
    head: [&str; N],
    rows: &[[&str; N]],
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n| {} |\n|{}", head.join(" | "), "---|".repeat(N))?;
    rows.iter().try_for_each(|row| writeln!(out, "| {} |", row.map(inline).join(" | ")))
}

fn write_diagram(out: &mut dyn Write, notes: &[Note]) -> io::Result<()> {
    let arrow = |note: &Note| {
        let Note::Call { party, is_answer, text } = note else { return None };
        let party = match party {
            Party::Model => "Model",
            Party::Tool => "Tools",
            Party::Http => "HTTP",
            Party::Process => "Process",
        };
        let label = label(text);
        Some(if *is_answer {
            format!("    {party}-->>Test: {label}\n")
        } else {
            format!("    Test->>{party}: {label}\n")
        })
    };
    let mut arrows = notes.iter().filter_map(arrow);
    let mut diagram = String::new();
    while diagram.len() < MAX_DIAGRAM
        && let Some(arrow) = arrows.next()
    {
        diagram += &arrow;
    }
    match arrows.count() {
        0 if diagram.is_empty() => return Ok(()),
        0 => {}
        left_out => diagram += &format!("    Note over Test: and {left_out} more\n"),
    }
    writeln!(out, "\n```mermaid\nsequenceDiagram\n    participant Test\n{diagram}```")
}

/// Text for an arrow. Whatever could be syntax is written as Mermaid's `#NN;` character code.
fn label(text: &str) -> String {
    let (mut label, mut width) = (String::new(), 0);
    for word in text.split_whitespace() {
        if width > 0 {
            label.push(' ');
        }
        if width > 0 && width + word.chars().count() > LABEL_LINE {
            (label, width) = (label + "<br/>", 0);
        }
        for character in text::one_line(word).chars() {
            if width >= 2 * LABEL_LINE {
                (label, width) = (label + "<br/>", 0);
            }
            match character.is_alphanumeric() || ".,?!/-'()".contains(character) {
                true => label.push(character),
                false => label += &format!("#{};", u32::from(character)),
            }
            width += 1;
        }
        width += 1;
    }
    if label.is_empty() { "(empty)".to_owned() } else { label }
}
