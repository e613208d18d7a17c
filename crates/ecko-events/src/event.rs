//! What happens in a run: the one stream that every report is made from.
//!
//! Events arrive file by file, in the order of the files, however many run at once. A file
//! begins with any number of `Output`s, has `FileStarted` before its first group or case, and ends
//! with `FileFinished`. Groups are always closed, even when the test process died inside them.

use std::collections::HashSet;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::text;

/// One thing that happened in a file.
#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    /// The file turned out to have something to report.
    FileStarted,
    /// Output that is not held back.
    Output(Output),
    /// A remark of the runner's own, such as where a directory was kept.
    Notice(String),
    GroupStarted(String),
    GroupFinished {
        name: String,
        tally: Tally,
    },
    Case(Box<Case>),
    /// A case that would run, under its full name.
    Listed(String),
    /// An `after_all` hook ran without fault. One that fails is a `Case`.
    TornDown,
    /// The string contract with this hash passed for want of a model.
    Unchecked(u64),
    /// The tally is empty if there was no `FileStarted`.
    FileFinished {
        tally: Tally,
        duration: Duration,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Output {
    pub stream: Stream,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// What is known of a case before it runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Declaration {
    pub kind: Kind,
    pub name: String,
    pub place: Option<Place>,
    /// Whether it was given `tags:`, `timeout_ms:` or `todo:`.
    pub has_options: bool,
}

impl Declaration {
    pub fn top_level() -> Declaration {
        Declaration { kind: Kind::File, name: "(file)".to_owned(), place: None, has_options: false }
    }
}

/// What a line of the report stands for. Each counts as one case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Case,
    AfterAll,
    /// Whatever happened outside every case.
    File,
}

/// A case and its verdict.
#[derive(Debug, Serialize, Deserialize)]
pub struct Case {
    pub declared: Declaration,
    pub groups: Vec<String>,
    pub status: Status,
    /// Why it was skipped or is a known failure, or how much a search that passed has covered.
    pub reason: String,
    /// In the order they happened. Empty unless the status is `Failed` or `Todo`.
    pub failures: Vec<Failure>,
    /// The hooks that ran for it.
    pub hooks: Vec<Hook>,
    /// Empty unless a report shows them.
    pub notes: Vec<Note>,
    #[serde(with = "serde_bytes")]
    pub output: Vec<u8>,
    /// Whether reports show `output`, which may also have been kept just to be saved.
    pub shows_output: bool,
    pub duration: Duration,
}

impl Case {
    pub fn full_name(&self) -> String {
        full_name(&self.groups, &self.declared.name)
    }

    /// The text after the name on the case's line.
    pub fn message(&self) -> &str {
        self.shown_failures().first().map_or(&self.reason, |failure| &failure.message)
    }

    /// Where it first failed, or else where it was declared.
    pub fn place(&self) -> Option<&Place> {
        let failed_at = self.shown_failures().first().and_then(|failure| failure.place.as_ref());
        failed_at.or(self.declared.place.as_ref())
    }

    /// The failures, unless they were expected.
    pub fn shown_failures(&self) -> &[Failure] {
        if self.status == Status::Failed { &self.failures } else { &[] }
    }

    pub fn shown_output(&self) -> &[u8] {
        if self.shows_output { &self.output } else { &[] }
    }

    /// What follows the message: each failure's place and details, and the later ones' messages.
    pub fn details(&self) -> Vec<Detail> {
        let mut details = Vec::new();
        for (index, failure) in self.shown_failures().iter().enumerate() {
            let mut lines = failure.message.lines();
            if let Some(first) = lines.next().filter(|_| index > 0) {
                details.push(Detail::Also(first.to_owned()));
            }
            details.extend(lines.map(|line| Detail::More(line.to_owned())));
            details.extend(failure.place.as_ref().map(|place| Detail::Note(format!("at {place}"))));
            details.extend_from_slice(&failure.details);
        }
        details
    }

    /// The message and the details, as lines of printable text.
    pub fn explanation(&self) -> String {
        if self.status != Status::Failed {
            return text::printable(&self.reason).into_owned();
        }
        let first = text::one_line(text::first_line(self.message())).into_owned();
        self.details().iter().fold(first, |text, detail| text + "\n" + &detail.to_string())
    }
}

/// `group > inner group > name`.
pub fn full_name(groups: &[String], name: &str) -> String {
    groups.iter().flat_map(|group| [group, " > "]).chain([name]).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
    /// Failed, as its `todo:` said it would.
    Todo,
}

/// One reason why a case failed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub place: Option<Place>,
    pub details: Vec<Detail>,
    /// The hook in which it happened.
    pub hook: Option<Hook>,
    pub assertion: Option<Assertion>,
}

impl Failure {
    /// `how` follows "the process".
    pub fn ended_early(how: &str) -> Failure {
        Failure::new(format!("the process {how} before the end of the file"))
    }

    pub fn new(message: impl Into<String>) -> Failure {
        Failure { message: message.into(), ..Failure::default() }
    }

    pub fn timed_out(ms: u64) -> Failure {
        Failure::new(format!("timed out after {ms} ms"))
    }

    /// The run that a searched case failed on.
    pub fn story(&self) -> impl Iterator<Item = &str> {
        self.details.iter().filter_map(|detail| match detail {
            Detail::Step(step) => Some(step.as_str()),
            _ => None,
        })
    }

    /// Names the hook, if any, in which it happened.
    pub fn in_hook(self, hook: Option<Hook>) -> Failure {
        let Some(Hook { when, .. }) = hook else { return self };
        Failure { message: format!("{} failed: {}", when.name(), self.message), hook, ..self }
    }
}

/// The assertion behind a failure.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Assertion {
    pub source: String,
    /// Whether the case went on after it.
    pub soft: bool,
    pub actual: String,
    pub expected: String,
}

/// A line below a failure's message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    Same(String),
    Expected(String),
    Actual(String),
    /// Words of the runner's own.
    Note(String),
    /// A part of the run that a searched case failed on.
    Step(String),
    /// A further line of a message.
    More(String),
    /// The message of a further failure.
    Also(String),
}

impl fmt::Display for Detail {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mark, text) = match self {
            Detail::Same(text) => ("  ", text),
            Detail::Expected(text) => ("- ", text),
            Detail::Actual(text) => ("+ ", text),
            Detail::Note(text) | Detail::Step(text) => ("", text),
            Detail::More(text) => ("> ", text),
            Detail::Also(text) => ("also: ", text),
        };
        write!(out, "{mark}{}", text::one_line(text))
    }
}

/// Something that a case checked or did.
#[derive(Debug, Serialize, Deserialize)]
pub enum Note {
    Remark(String),
    Check {
        name: String,
        expected: String,
        actual: String,
        passed: bool,
    },
    /// What a scenario ended with.
    Value {
        name: String,
        shown: String,
    },
    Call {
        party: Party,
        is_answer: bool,
        text: String,
    },
}

/// Whom a case can call.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Party {
    Model,
    Tool,
    Http,
    Process,
}

impl Note {
    pub fn check(name: &str, expected: &str, actual: &str, passed: bool) -> Note {
        let [name, expected, actual] = [name, expected, actual].map(Note::brief);
        Note::Check { name, expected, actual, passed }
    }

    pub fn value(name: &str, shown: &str) -> Note {
        Note::Value { name: Note::brief(name), shown: text::cut(shown, 1000).into_owned() }
    }

    pub fn call(party: Party, text: &str) -> Note {
        Note::Call { party, is_answer: false, text: Note::brief(text) }
    }

    pub fn answer(party: Party, text: &str) -> Note {
        Note::Call { party, is_answer: true, text: Note::brief(text) }
    }

    fn brief(text: &str) -> String {
        text::cut(text, 240).into_owned()
    }
}

/// A position in a file. Displays as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hook {
    pub when: When,
    /// Whether a group declared it, rather than the file.
    pub in_group: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum When {
    BeforeAll,
    BeforeEach,
    AfterEach,
    AfterAll,
}

impl When {
    pub fn name(self) -> &'static str {
        match self {
            When::BeforeAll => "before_all",
            When::BeforeEach => "before_each",
            When::AfterEach => "after_each",
            When::AfterAll => "after_all",
        }
    }
}

/// Verdicts, counted. A known failure counts as skipped.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Tally {
    pub fn count(&mut self, status: Status) {
        match status {
            Status::Passed => self.passed += 1,
            Status::Failed => self.failed += 1,
            Status::Skipped | Status::Todo => self.skipped += 1,
        }
    }

    pub fn cases(self) -> usize {
        self.passed + self.failed + self.skipped
    }
}

/// A whole run.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub files: usize,
    pub tally: Tally,
    /// The cases that `--list` or `--count` found.
    pub listed: usize,
    /// The string contracts that passed for want of a model.
    pub unchecked: HashSet<u64>,
    /// How many lines ran and how many there are, if coverage was measured.
    pub lines: (usize, usize),
    pub duration: Duration,
}

impl Summary {
    pub fn count(&mut self, event: &Event) {
        match event {
            Event::FileStarted => self.files += 1,
            Event::Case(case) => self.tally.count(case.status),
            Event::Listed(_) => self.listed += 1,
            Event::Unchecked(contract) => _ = self.unchecked.insert(*contract),
            _ => {}
        }
    }
}
