//! One JSON object a line.

use std::borrow::Cow;
use std::io::{self, Write};

use ecko_events::event::{Case, Detail, Event, Status, Stream, Summary};
use serde::Serialize;

use crate::reporter::Reporter;

/// Rises when a field changes its meaning or goes. New fields and events may come at any time.
const VERSION: u32 = 1;

pub(crate) struct Json;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Line<'a> {
    Start {
        version: u32,
    },
    File {
        file: &'a str,
    },
    Output {
        file: &'a str,
        stream: &'a str,
        text: Cow<'a, str>,
    },
    Note {
        file: &'a str,
        text: &'a str,
    },
    Case {
        file: &'a str,
        groups: &'a [String],
        name: &'a str,
        status: Status,
        message: Option<&'a str>,
        line: Option<usize>,
        diff: Option<String>,
        output: Cow<'a, str>,
        duration_ms: f64,
        failures: Vec<Failure<'a>>,
    },
    Summary {
        files: usize,
        cases: usize,
        passed: usize,
        failed: usize,
        skipped: usize,
        duration_ms: f64,
    },
}

#[derive(Serialize)]
struct Failure<'a> {
    message: &'a str,
    file: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
    diff: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    story: Vec<&'a str>,
}

impl Reporter for Json {
    fn start(&mut self, out: &mut dyn Write) -> io::Result<()> {
        write(out, &Line::Start { version: VERSION })
    }

    fn event(&mut self, out: &mut dyn Write, file: &str, event: &Event) -> io::Result<()> {
        let line = match event {
            Event::FileStarted => Line::File { file },
            Event::Output(output) => {
                let stream = if output.stream == Stream::Stdout { "stdout" } else { "stderr" };
                Line::Output { file, stream, text: String::from_utf8_lossy(&output.bytes) }
            }
            Event::Notice(text) => Line::Note { file, text },
            Event::Case(case) => case_line(file, case),
            _ => return Ok(()),
        };
        write(out, &line)
    }

    fn finish(&mut self, out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
        let Summary { files, tally, duration, .. } = *summary;
        let ecko_events::event::Tally { passed, failed, skipped } = tally;
        let duration_ms = milliseconds(duration);
        write(
            out,
            &Line::Summary { files, cases: tally.cases(), passed, failed, skipped, duration_ms },
        )
    }
}

fn case_line<'a>(file: &'a str, case: &'a Case) -> Line<'a> {
    let failures = case.shown_failures().iter().map(|failure| {
        let place = failure.place.as_ref();
        Failure {
            message: &failure.message,
            file: place.map(|place| place.file.as_str()),
            line: place.map(|place| place.line),
            column: place.map(|place| place.column),
            diff: diff(&failure.details),
            story: failure.story().collect(),
        }
    });
    let failures: Vec<_> = failures.collect();
    Line::Case {
        file,
        groups: &case.groups,
        name: &case.declared.name,
        status: case.status,
        message: (case.status != Status::Passed || !case.reason.is_empty()).then(|| case.message()),
        line: case.place().filter(|place| place.file == file).map(|place| place.line),
        diff: failures.first().and_then(|first| first.diff.clone()),
        output: String::from_utf8_lossy(case.shown_output()),
        duration_ms: milliseconds(case.duration),
        failures,
    }
}

fn diff(details: &[Detail]) -> Option<String> {
    let has_change =
        details.iter().any(|detail| matches!(detail, Detail::Expected(_) | Detail::Actual(_)));
    let lines = details.iter().filter(|detail| !matches!(detail, Detail::Step(_)));
    has_change.then(|| lines.map(|detail| format!("{detail}\n")).collect())
}

fn milliseconds(duration: std::time::Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

fn write(out: &mut dyn Write, line: &Line) -> io::Result<()> {
    serde_json::to_writer(&mut *out, line)?;
    writeln!(out)
}
