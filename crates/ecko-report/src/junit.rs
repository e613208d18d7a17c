//! JUnit XML. Counts stand in opening tags, so what they count waits in a spool.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::mem;
use std::time::Duration;

use ecko_events::capture::Capture;
use ecko_events::event::{Case, Event, Kind, Status, Summary, Tally};
use ecko_events::text::{self, one_line};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesStart, BytesText, Event as Xml};

use crate::reporter::Reporter;
use crate::spool::Spool;

pub(crate) struct Junit {
    suites: Spool,
    /// The failures outside every case, which JUnit counts apart.
    total_errors: usize,
    // The rest is about the current file.
    cases: Spool,
    errors: usize,
    output: Capture,
    /// How often each name has been asked for, by its hash.
    names: HashMap<u64, usize>,
}

impl Junit {
    pub fn new() -> Junit {
        Junit {
            suites: Spool::new(),
            total_errors: 0,
            cases: Spool::new(),
            errors: 0,
            output: Capture::default(),
            names: HashMap::new(),
        }
    }

    /// GitLab keeps only one of the cases that share a name.
    fn unique(&mut self, mut name: String) -> String {
        loop {
            let hash = self.names.hasher().hash_one(&name);
            let uses = self.names.entry(hash).or_default();
            *uses += 1;
            if *uses == 1 {
                return name;
            }
            name += &format!(" ({uses})");
        }
    }

    fn case(&mut self, file: &str, case: &Case) -> io::Result<()> {
        let outcome = match case.status {
            Status::Passed => None,
            Status::Failed if case.declared.kind == Kind::File => Some("error"),
            Status::Failed => Some("failure"),
            Status::Skipped | Status::Todo => Some("skipped"),
        };
        self.errors += usize::from(outcome == Some("error"));
        let name = self.unique(one_line(&case.full_name()).into_owned());
        let file = one_line(file);
        let line =
            case.place().filter(|place| place.file == file).map(|place| place.line.to_string());

        let out = &mut self.cases.0;
        write!(out, "    ")?;
        let mut xml = Writer::new(&mut *out);
        let element = (xml.create_element("testcase"))
            .with_attributes([("classname", &*class_name(&file)), ("name", &name), ("file", &file)])
            .with_attributes(line.as_deref().map(|line| ("line", line)))
            .with_attribute(("time", &*seconds(case.duration)));
        if outcome.is_none() && case.shown_output().is_empty() && case.reason.is_empty() {
            element.write_empty()?;
        } else {
            element.write_inner_content(|xml| {
                if let Some(outcome) = outcome {
                    (xml.create_element(outcome))
                        .with_attribute(("message", text::printable(case.message())))
                        .write_text_content(BytesText::new(&case.explanation()))?;
                }
                // Only a search that passed has a reason and no outcome. It shows no output.
                let covered =
                    Some(case.reason.as_bytes()).filter(|it| outcome.is_none() && !it.is_empty());
                write_output(xml, covered.unwrap_or(case.shown_output()))
            })?;
        }
        writeln!(out)
    }

    fn end_suite(&mut self, file: &str, tally: Tally, duration: Duration) -> io::Result<()> {
        let (output, errors) =
            (mem::take(&mut self.output).into_bytes(), mem::take(&mut self.errors));
        self.names.clear();
        self.total_errors += errors;
        if tally.cases() == 0 {
            return Ok(());
        }
        let out = &mut self.suites.0;
        write!(out, "  ")?;
        open(out, "testsuite", &one_line(file), tally, errors, duration)?;
        self.cases.empty_into(out)?;
        write_output(&mut Writer::new(&mut *out), &output)?;
        writeln!(out, "  </testsuite>")
    }
}

impl Reporter for Junit {
    fn event(&mut self, _: &mut dyn Write, file: &str, event: &Event) -> io::Result<()> {
        match event {
            Event::Output(output) => self.output.push(&output.bytes),
            Event::Case(case) => self.case(file, case)?,
            Event::FileFinished { tally, duration } => self.end_suite(file, *tally, *duration)?,
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
        Writer::new(&mut *out).write_event(Xml::Decl(BytesDecl::new(
            "1.0",
            Some("UTF-8"),
            None,
        )))?;
        writeln!(out)?;
        open(out, "testsuites", "ecko", summary.tally, self.total_errors, summary.duration)?;
        self.suites.empty_into(out)?;
        writeln!(out, "</testsuites>")
    }

    fn carries(&self, event: &Event) -> bool {
        !matches!(event, Event::Notice(_))
    }
}

/// Writes the report of cases that are all known already, by file.
pub fn write_junit(files: Vec<(&str, Vec<Case>)>, out: &mut dyn Write) -> io::Result<()> {
    let (mut junit, mut summary) = (Junit::new(), Summary::default());
    for (file, cases) in files {
        let mut tally = Tally::default();
        for case in &cases {
            tally.count(case.status);
            summary.tally.count(case.status);
            junit.case(file, case)?;
        }
        junit.end_suite(file, tally, Duration::ZERO)?;
    }
    junit.finish(out, &summary)
}

/// Writes an opening tag with its counts.
fn open(
    out: &mut dyn Write,
    tag: &str,
    name: &str,
    tally: Tally,
    errors: usize,
    duration: Duration,
) -> io::Result<()> {
    let mut start = BytesStart::new(tag).with_attributes([("name", name)]);
    let failures = tally.failed - errors;
    for (key, count) in [
        ("tests", tally.cases()),
        ("failures", failures),
        ("errors", errors),
        ("skipped", tally.skipped),
    ] {
        start.push_attribute((key, &*count.to_string()));
    }
    start.push_attribute(("time", &*seconds(duration)));
    Writer::new(&mut *out).write_event(Xml::Start(start))?;
    writeln!(out)
}

fn write_output(xml: &mut Writer<impl Write>, output: &[u8]) -> io::Result<()> {
    if !output.is_empty() {
        xml.create_element("system-out")
            .write_text_content(BytesText::new(&text::printable_bytes(output)))?;
    }
    Ok(())
}

/// `tests/cart_test.ecko` is `tests.cart_test`.
fn class_name(file: &str) -> String {
    let stem = file.rsplit_once('.').filter(|(_, extension)| !extension.contains('/'));
    stem.map_or(file, |(stem, _)| stem).trim_start_matches('/').replace('/', ".")
}

fn seconds(duration: Duration) -> String {
    format!("{:.3}", duration.as_secs_f64())
}
