//! The bracketed records of Polyspace Test's machine-readable format. A suite is a file.

use std::io::{self, Write};

use ecko_events::event::{Case, Event, Failure, Hook, Status, Summary, Tally, When};

use crate::reporter::{Reporter, is_aside};

/// A pair of records: the long name after `begin_` and `end_`, and the compact one, whose end is
/// in capitals.
type Section = (&'static str, &'static str);

const DOCUMENT: Section = ("", "b");
const RUN: Section = ("_run", "r");
const SUITE_CONFIG: Section = ("_suite_config", "sc");
const SUITE: Section = ("_suite", "s");
const TEST_CONFIG: Section = ("_test_config", "tc");
const TEST: Section = ("_test", "t");
const SUITE_SETUP: Section = ("_suite_setup", "ss");
const SUITE_TEARDOWN: Section = ("_suite_teardown", "st");
const SUITE_TEST_SETUP: Section = ("_suite_test_setup", "cs");
const SUITE_TEST_TEARDOWN: Section = ("_suite_test_teardown", "ct");
const TEST_SETUP: Section = ("_test_setup", "ts");
const TEST_TEARDOWN: Section = ("_test_teardown", "tt");

pub(crate) struct Mrf {
    compact: bool,
    /// Files, counted by verdict.
    suites: Tally,
}

impl Mrf {
    pub fn new(compact: bool) -> Mrf {
        Mrf { compact, suites: Tally::default() }
    }

    fn record(
        &self,
        out: &mut dyn Write,
        long: &str,
        short: &str,
        fields: &[&str],
    ) -> io::Result<()> {
        write!(out, "##[{}", if self.compact { short } else { long })?;
        for field in fields {
            write!(out, ";{}", encode(field))?;
        }
        out.write_all(if self.compact { b"]" } else { b"]\n" })
    }

    fn begin(
        &self,
        out: &mut dyn Write,
        (long, short): Section,
        fields: &[&str],
    ) -> io::Result<()> {
        self.record(out, &format!("begin{long}"), short, fields)
    }

    fn end(&self, out: &mut dyn Write, (long, short): Section, fields: &[&str]) -> io::Result<()> {
        self.record(out, &format!("end{long}"), &short.to_uppercase(), fields)
    }

    /// The compact form of every status is its first letter.
    fn status(&self, long: &'static str) -> &'static str {
        if self.compact { &long[..1] } else { long }
    }

    fn verdict(&self, status: Status) -> &'static str {
        self.status(match status {
            Status::Passed => "pass",
            Status::Failed => "fail",
            Status::Skipped | Status::Todo => "incomplete",
        })
    }

    fn case(&self, out: &mut dyn Write, file: &str, case: &Case) -> io::Result<()> {
        // A failed `after_all` counts as a case, so it is a test as well as a teardown.
        for (when, section) in [(When::BeforeAll, SUITE_SETUP), (When::AfterAll, SUITE_TEARDOWN)] {
            if case.hooks.iter().any(|hook| hook.when == when) {
                let failed = case
                    .failures
                    .iter()
                    .any(|failure| failure.hook.is_some_and(|hook| hook.when == when));
                self.begin(out, section, &[])?;
                self.end(out, section, &[self.status(if failed { "fail" } else { "pass" })])?;
            }
        }
        let name = case.full_name();
        if case.declared.has_options {
            self.begin(out, TEST_CONFIG, &[file, &name])?;
            self.end(out, TEST_CONFIG, &[])?;
        }
        self.begin(out, TEST, &[&name])?;
        self.hooks(
            out,
            file,
            case,
            SUITE_TEST_SETUP,
            Hook { when: When::BeforeEach, in_group: false },
        )?;
        self.hooks(out, file, case, TEST_SETUP, Hook { when: When::BeforeEach, in_group: true })?;
        let in_each = |hook: Hook| matches!(hook.when, When::BeforeEach | When::AfterEach);
        for failure in case.failures.iter().filter(|failure| !failure.hook.is_some_and(in_each)) {
            self.assessment(out, file, failure)?;
        }
        self.hooks(out, file, case, TEST_TEARDOWN, Hook { when: When::AfterEach, in_group: true })?;
        self.hooks(
            out,
            file,
            case,
            SUITE_TEST_TEARDOWN,
            Hook { when: When::AfterEach, in_group: false },
        )?;
        let status = match case.status {
            Status::Passed => "pass",
            Status::Failed if case.failures.iter().all(is_soft) => "fail,verify_fail",
            Status::Failed => "fail,assert_fail",
            Status::Skipped => "incomplete,assume_fail",
            Status::Todo => "incomplete,expect_fail",
        };
        self.end(out, TEST, &[self.status(status)])
    }

    /// The file's sections are there for every case, a group's only if it has such a hook.
    fn hooks(
        &self,
        out: &mut dyn Write,
        file: &str,
        case: &Case,
        section: Section,
        hook: Hook,
    ) -> io::Result<()> {
        if hook.in_group && !case.hooks.contains(&hook) {
            return Ok(());
        }
        self.begin(out, section, &[])?;
        for failure in case.failures.iter().filter(|failure| failure.hook == Some(hook)) {
            self.assessment(out, file, failure)?;
        }
        self.end(out, section, &[])
    }

    fn assessment(&self, out: &mut dyn Write, file: &str, failure: &Failure) -> io::Result<()> {
        let assertion = failure.assertion.clone().unwrap_or_default();
        let (file, line) =
            failure.place.as_ref().map_or((file, 0), |place| (&place.file, place.line));
        let fields = [
            if assertion.soft { "verify" } else { "assert" },
            "0",
            &format!("expr:{}", assertion.source),
            &format!("file:{file}"),
            &format!("line:{line}"),
            &failure
                .story()
                .fold(format!("message:{}", failure.message), |text, step| text + "\n" + step),
            &format!("diag:lhs=\"{}\" rhs=\"{}\"", assertion.actual, assertion.expected),
        ];
        self.record(out, "assessment", "a", &fields)
    }
}

impl Reporter for Mrf {
    fn start(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.begin(out, DOCUMENT, &[])?;
        self.begin(out, RUN, &[])
    }

    fn event(&mut self, out: &mut dyn Write, file: &str, event: &Event) -> io::Result<()> {
        match event {
            Event::FileStarted => {
                self.begin(out, SUITE_CONFIG, &[file])?;
                self.end(out, SUITE_CONFIG, &[])?;
                self.begin(out, SUITE, &[file])
            }
            Event::Case(case) => self.case(out, file, case),
            Event::TornDown => {
                self.begin(out, SUITE_TEARDOWN, &[])?;
                self.end(out, SUITE_TEARDOWN, &[self.verdict(Status::Passed)])
            }
            Event::FileFinished { tally, .. } if tally.cases() > 0 => {
                self.suites.count(overall(*tally));
                self.end(out, SUITE, &[self.verdict(overall(*tally))])
            }
            _ => Ok(()),
        }
    }

    fn finish(&mut self, out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
        let mut fields = vec![self.verdict(overall(summary.tally)).to_owned()];
        for (noun, tally) in [("suites", self.suites), ("tests", summary.tally)] {
            let counts = [tally.cases(), tally.passed, tally.failed, tally.skipped];
            for (word, count) in ["requested", "passed", "failed", "incomplete"].iter().zip(counts)
            {
                fields.push(if self.compact {
                    count.to_string()
                } else {
                    format!("{word}_{noun}:{count}")
                });
            }
        }
        self.end(out, RUN, &fields.iter().map(String::as_str).collect::<Vec<_>>())?;
        self.end(out, DOCUMENT, &[])
    }

    fn carries(&self, event: &Event) -> bool {
        !is_aside(event)
    }
}

fn is_soft(failure: &Failure) -> bool {
    failure.assertion.as_ref().is_some_and(|assertion| assertion.soft)
}

/// A suite or a run is incomplete when nothing in it either failed or passed.
fn overall(tally: Tally) -> Status {
    match tally {
        Tally { failed: 1.., .. } => Status::Failed,
        Tally { passed: 1.., .. } => Status::Passed,
        _ => Status::Skipped,
    }
}

fn encode(field: &str) -> String {
    let mut encoded = String::with_capacity(field.len());
    for character in field.chars() {
        if character.is_control() || matches!(character, '%' | ';' | ']' | '\u{2028}' | '\u{2029}')
        {
            encoded.extend(
                character.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02X}")),
            );
        } else {
            encoded.push(character);
        }
    }
    encoded
}
