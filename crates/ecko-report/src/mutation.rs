//! What came of the mutants: as text for people, and in the JSON of Stryker's
//! mutation-testing-report-schema.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::time::{Duration, Instant};

use ecko_events::event::{Event, Summary};
use ecko_events::mutation::{Edit, Mutant, OUTSIDE, Subject, Verdict};
use ecko_events::text::{counted, one_line, printable};
use serde::Serialize;
use serde_json::json;

use crate::reporter::Reporter;
use crate::terminal::{Palette, is_set, is_terminal};

/// A test file's name, and the names of its cases by their numbers.
pub type Judge<'a> = (&'a str, Vec<(usize, &'a str)>);

/// Stands for the JSON report while the tests themselves run.
pub(crate) struct Later;

impl Reporter for Later {
    fn event(&mut self, _: &mut dyn Write, _: &str, _: &Event) -> io::Result<()> {
        Ok(())
    }

    fn finish(&mut self, _: &mut dyn Write, _: &Summary) -> io::Result<()> {
        Ok(())
    }

    fn carries(&self, _: &Event) -> bool {
        false
    }
}

/// The mutants, counted by what came of them.
#[derive(Clone, Copy, Default)]
pub struct Score {
    killed: usize,
    survived: usize,
    unreached: usize,
    untried: usize,
    /// These two are among the killed.
    endless: usize,
    stopped: usize,
}

impl Score {
    pub fn of(subjects: &[Subject]) -> Score {
        let mut score = Score::default();
        for mutant in subjects.iter().flat_map(|subject| &subject.mutants) {
            match &mutant.verdict {
                None => score.unreached += 1,
                Some(Verdict::Untried) => score.untried += 1,
                Some(verdict) if verdict.is_noticed() => score.killed += 1,
                Some(_) => score.survived += 1,
            }
            score.endless += usize::from(mutant.verdict == Some(Verdict::Endless));
            score.stopped += usize::from(matches!(mutant.verdict, Some(Verdict::Stopped(..))));
        }
        score
    }

    fn all(self) -> usize {
        self.killed + self.survived + self.unreached + self.untried
    }

    /// How many were killed, of how many.
    pub fn share(self) -> crate::Share {
        crate::Share { hit: self.killed, all: self.all() }
    }
}

/// Writes each survivor with its diff, then the lines that no case reaches or tries, then the summary.
pub fn write_text(out: &mut dyn Write, subjects: &[Subject], palette: Palette) -> io::Result<()> {
    let Palette { passed, failed, skipped, removed, heading, .. } = palette;
    for Subject { name, text, mutants, .. } in subjects {
        for mutant in mutants.iter().filter(|it| it.verdict == Some(Verdict::Survived)) {
            let (name, line, kind) = (one_line(name), mutant.lines.start(), mutant.kind);
            writeln!(
                out,
                "\n{heading}{name}:{line}{heading:#} {failed}survived{failed:#}: {kind}"
            )?;
            let (before, after) = lines_around(text, &mutant.edit);
            for line in before.split('\n') {
                writeln!(out, "  {removed}- {}{removed:#}", printable(line))?;
            }
            // In a string, even a blank line counts.
            let is_gone = after.trim().is_empty() && !kind.ends_with("hole");
            for line in after.split('\n').filter(|_| !is_gone) {
                writeln!(out, "  {passed}+ {}{passed:#}", printable(line))?;
            }
        }
    }
    writeln!(out)?;
    for (label, verdict) in [("not reached", None), ("not tried", Some(Verdict::Untried))] {
        for Subject { name, mutants, .. } in subjects {
            let lines = lines_of(mutants.iter().filter(|mutant| mutant.verdict == verdict));
            if !lines.is_empty() {
                writeln!(out, "{skipped}{label}{skipped:#}: {}:{lines}", one_line(name))?;
            }
        }
    }
    let score = Score::of(subjects);
    let Score { killed, survived, unreached, untried, endless, stopped } = score;
    if let Some(percent) = (killed * 100).checked_div(score.all()) {
        write!(out, "score: {percent}%")?;
        if endless + stopped > 0 {
            write!(out, ", counting {endless} without end and {stopped} stopped for an effect")?;
        }
        writeln!(out)?;
    }
    let all = counted(score.all(), "mutant");
    write!(out, "{all}: {killed} killed, {survived} survived, {unreached} not reached")?;
    if untried > 0 {
        write!(out, ", {untried} not tried")?;
    }
    writeln!(out)
}

/// The lines on which `mutants` start, as in `3, 7-9`.
fn lines_of<'a>(mutants: impl Iterator<Item = &'a Mutant>) -> String {
    let lines: BTreeSet<_> = mutants.map(|mutant| *mutant.lines.start()).collect();
    let lines = Vec::from_iter(lines);
    let runs = lines.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(", ")
}

/// The whole lines that `edit` touches, without it and with it.
fn lines_around<'a>(text: &'a str, Edit { range, replacement }: &Edit) -> (&'a str, String) {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    let end = text[range.end..].find('\n').map_or(text.len(), |at| range.end + at);
    (&text[start..end], [&text[start..range.start], replacement, &text[range.end..end]].concat())
}

#[derive(Serialize)]
struct File<'a> {
    language: &'a str,
    source: &'a str,
    mutants: Vec<Entry<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    id: String,
    mutator_name: &'a str,
    replacement: &'a str,
    location: Location,
    status: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    killed_by: Option<[String; 1]>,
}

#[derive(Serialize)]
struct Location {
    start: Position,
    end: Position,
}

/// Both count from 1. A column counts UTF-16 units, as the viewer's JavaScript does.
#[derive(Serialize)]
struct Position {
    line: usize,
    column: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    schema_version: &'a str,
    thresholds: serde_json::Value,
    framework: serde_json::Value,
    files: BTreeMap<&'a str, File<'a>>,
    test_files: BTreeMap<&'a str, serde_json::Value>,
}

pub fn write_json(out: &mut dyn Write, subjects: &[Subject], judges: &[Judge]) -> io::Result<()> {
    let files = subjects.iter().enumerate().map(|(index, subject)| {
        let entries = subject.mutants.iter().enumerate();
        let entries = entries.map(|(at, it)| entry(format!("{index}.{at}"), &subject.text, it));
        (
            &*subject.name,
            File { language: "ecko", source: &subject.text, mutants: entries.collect() },
        )
    });
    let test_files = judges.iter().enumerate().map(|(index, (name, cases))| {
        let cases = cases.iter().filter(|(number, _)| *number != OUTSIDE);
        let tests =
            cases.map(|(number, name)| json!({ "id": test_id(index, *number), "name": name }));
        (*name, json!({ "tests": tests.collect::<Vec<_>>() }))
    });
    let report = Report {
        schema_version: "2",
        thresholds: json!({ "high": 80, "low": 60 }),
        framework: json!({ "name": "Ecko", "version": env!("CARGO_PKG_VERSION") }),
        files: files.collect(),
        test_files: test_files.collect(),
    };
    serde_json::to_writer(&mut *out, &report)?;
    writeln!(out)
}

fn test_id(file: usize, case: usize) -> String {
    format!("{file}.{case}")
}

fn entry<'a>(id: String, text: &str, mutant: &'a Mutant) -> Entry<'a> {
    let range = &mutant.edit.range;
    let position = |offset: usize| {
        let line = text[..offset].rsplit('\n').next().unwrap_or_default();
        Position {
            line: mutant.lines.start() + text[range.start..offset].matches('\n').count(),
            column: line.encode_utf16().count() + 1,
        }
    };
    let (status, status_reason, case) = match &mutant.verdict {
        None => ("NoCoverage", None, OUTSIDE),
        Some(Verdict::Killed(case, why)) => ("Killed", Some(why.clone()), *case),
        Some(Verdict::Stopped(case, effect)) => {
            ("Killed", Some(format!("stopped for an effect: {effect}")), *case)
        }
        Some(Verdict::Untried) => {
            ("Ignored", Some("a case that reaches it was left out".to_owned()), OUTSIDE)
        }
        Some(Verdict::Endless) => ("Timeout", None, OUTSIDE),
        Some(Verdict::Survived | Verdict::Invalid | Verdict::Outdated) => {
            ("Survived", None, OUTSIDE)
        }
    };
    Entry {
        id,
        mutator_name: mutant.kind,
        replacement: &mutant.edit.replacement,
        location: Location { start: position(range.start), end: position(range.end) },
        status,
        status_reason,
        killed_by: (case != OUTSIDE).then(|| [test_id(mutant.judge, case)]),
    }
}

/// The line that counts the mutants on a terminal. It is erased when this is dropped.
pub struct Progress {
    all: usize,
    done: usize,
    /// `None` if nobody is watching.
    due: Option<Instant>,
    is_drawn: bool,
}

impl Progress {
    const STEP: Duration = Duration::from_millis(100);

    pub fn new(all: usize) -> Progress {
        let is_watched = is_terminal(io::stderr()) && !is_set("CI");
        let due = is_watched.then(|| Instant::now() + Progress::STEP);
        Progress { all, done: 0, due, is_drawn: false }
    }

    pub fn advance(&mut self, count: usize) {
        self.done += count;
        if self.due.is_some_and(|due| due <= Instant::now()) {
            (self.due, self.is_drawn) = (Some(Instant::now() + Progress::STEP), true);
            let line = format!("\r\x1b[K{}/{} mutants", self.done, self.all);
            _ = io::stderr().write_all(line.as_bytes());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_drawn {
            _ = io::stderr().write_all(b"\r\x1b[K");
        }
    }
}
