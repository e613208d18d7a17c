//! The command line of `ecko test`.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::ArgPredicate;
use clap::{Args, FromArgMatches, ValueEnum};
use ecko_events::selection::TagSet;
use ecko_report::{Format, ReportFile};

/// What to run and how to report it. A host flattens this into its own command line.
#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct Options {
    /// Files to run and directories to search [default: the working directory]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// Run the cases whose name, or a group's name, contains TEXT
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Choosing")]
    pub filter: Option<String>,
    /// As --filter, with a regular expression
    #[arg(long, value_name = "RE", value_parser = checked_regex, help_heading = "Choosing")]
    pub filter_regex: Option<String>,
    /// Run the cases that have tag a and lack tag b; repeat the option for "or"
    #[arg(long, value_name = "a,!b", help_heading = "Choosing")]
    pub tags: Vec<TagSet>,
    /// Choose cases by how they did when they last ran
    #[arg(long, value_name = "WHICH", help_heading = "Choosing")]
    pub rerun: Option<Rerun>,
    /// Run the I-th of N disjoint sets of files
    #[arg(long, value_name = "I/N", help_heading = "Choosing")]
    pub shard: Option<Shard>,
    /// Start slow files first, and balance --shard, by the times in this json report
    #[arg(long, value_name = "FILE", conflicts_with = "watch", help_heading = "Choosing")]
    pub timings: Option<PathBuf>,
    /// Name the chosen cases without running them
    #[arg(long, conflicts_with_all = REPORTING, conflicts_with = "count", help_heading = "Choosing")]
    pub list: bool,
    /// Count the chosen cases without running them
    #[arg(long, conflicts_with_all = REPORTING, help_heading = "Choosing")]
    pub count: bool,
    /// Exit 0 when there is no case to run
    #[arg(long, help_heading = "Choosing")]
    pub allow_empty: bool,

    /// Run up to N files, or mutants, at once; "auto", as for mutants, is one for each processor
    #[arg(short, long, value_name = "N", default_value = "1", default_value_if("mutate", ArgPredicate::IsPresent, "auto"), value_parser = job_count, help_heading = "Running")]
    pub jobs: NonZeroUsize,
    /// Fail a case, hook or stretch of top-level code after MS milliseconds; 0 for never
    #[arg(long, value_name = "MS", default_value_t = 60_000, help_heading = "Running")]
    pub timeout: u64,
    /// After each save, run the files that it can affect
    #[arg(long, conflicts_with_all = RUNNING_ONCE, help_heading = "Running")]
    pub watch: bool,
    /// Run the cases N times; one that both passes and fails is flaky, and fails
    #[arg(long, value_name = "N", default_value = "1", value_parser = count, conflicts_with_all = ["list", "count"], help_heading = "Running")]
    pub repeat: NonZeroUsize,
    /// Start nothing new after a failure
    #[arg(long, help_heading = "Running")]
    pub fail_fast: bool,
    /// Write missing and changed snapshots, and drop unused ones
    #[arg(long, help_heading = "Running")]
    pub update: bool,
    /// Give every test.property this seed: a number, or "random"
    #[arg(long, value_name = "N", value_parser = seed, help_heading = "Running")]
    pub seed: Option<u64>,
    /// Keep the directories made by test.temp_dir, and say where they are
    #[arg(long, help_heading = "Running")]
    pub keep_temp: bool,
    /// Let through the requests and programs that a case has no fixture for
    #[arg(long, help_heading = "Running")]
    pub allow_live: bool,
    /// Run nothing: have the model that ECKO_AI_* names draft tests/<stem>_test.ecko for FILE
    #[arg(long, value_name = "FILE", conflicts_with = "paths", help_heading = "Running")]
    pub generate: Option<PathBuf>,
    /// Only a script that is run by itself can record.
    #[arg(skip)]
    pub(crate) record: bool,

    /// Once the tests pass, show the small changes to the code, or to PATH, that they do not notice
    #[arg(long, value_name = "PATH", require_equals = true, conflicts_with_all = RUNNING_PART, help_heading = "Mutating")]
    pub mutate: Option<Option<PathBuf>>,
    /// Mutate only the lines that have changed since this git revision
    #[arg(long, value_name = "REF", requires = "mutate", help_heading = "Mutating")]
    pub since: Option<String>,
    /// Fail if a smaller share of the mutants is killed
    #[arg(long, value_name = "PERCENT", value_parser = percent, requires = "mutate", help_heading = "Mutating")]
    pub min_score: Option<f64>,

    /// The report on stdout; mrf is Polyspace Test's format
    #[arg(long, value_name = "NAME", default_value = "pretty", help_heading = "Reporting")]
    pub format: Format,
    /// Also write a report to a file; may be repeated
    #[arg(long, value_name = "NAME:PATH", help_heading = "Reporting")]
    pub report: Vec<ReportFile>,
    /// Show what cases print as it happens
    #[arg(long, help_heading = "Reporting")]
    pub no_capture: bool,
    /// Also show the output of cases that did not fail
    #[arg(long, help_heading = "Reporting")]
    pub show_output: bool,
    /// Write each case's output to a file in DIR, which must be absent or empty
    #[arg(long, value_name = "DIR", help_heading = "Reporting")]
    pub save_output: Option<PathBuf>,
    /// Show how long each case took
    #[arg(long, help_heading = "Reporting")]
    pub timing: bool,
    /// Show which lines and branches of the project's other files the tests ran
    #[arg(long, help_heading = "Reporting")]
    pub coverage: bool,
    /// Fail if the tests ran a smaller share of the lines
    #[arg(long, value_name = "PERCENT", value_parser = percent, conflicts_with_all = ["list", "count", "shard"], help_heading = "Reporting")]
    pub min_coverage: Option<f64>,
    /// Show the last source lines that a failing case ran
    #[arg(long, help_heading = "Reporting")]
    pub trace_lines: bool,
}

/// The options that have nothing to act on unless cases run.
const REPORTING: [&str; 5] = ["format", "report", "save_output", "update", "coverage"];
/// The options that make sense for one run only.
const RUNNING_ONCE: [&str; 6] = ["list", "count", "rerun", "shard", "save_output", "generate"];
/// The options that leave tests out, which would make mutants seem to survive.
const RUNNING_PART: [&str; 5] = ["list", "count", "rerun", "shard", "generate"];

impl Default for Options {
    /// The options of a bare `ecko test`.
    fn default() -> Options {
        let matches = Options::augment_args(clap::Command::new("test")).get_matches_from(["test"]);
        Options::from_arg_matches(&matches).expect("no option is required")
    }
}

impl Options {
    /// Whether cases are named or counted instead of run.
    pub(crate) fn only_lists(&self) -> bool {
        self.list || self.count
    }

    /// The options that choose among a file's cases by name or tag, as a message quotes them.
    pub(crate) fn quoted_selection(&self) -> Option<String> {
        let names = self.filter.iter().chain(&self.filter_regex).map(|text| format!("'{text}'"));
        let tags = self.tags.iter().map(|set| format!("tags '{set}'")).collect::<Vec<_>>();
        let tags = (!tags.is_empty()).then(|| tags.join(" or "));
        let parts = names.chain(tags).collect::<Vec<_>>();
        (!parts.is_empty()).then(|| parts.join(" and "))
    }

    pub(crate) fn reporting(&self) -> ecko_report::Settings {
        let Options { format, list, count, timing, coverage, .. } = *self;
        let (report, save_output) = (self.report.clone(), self.save_output.clone());
        ecko_report::Settings { format, report, save_output, list, count, timing, coverage }
    }

    /// Forces the mock and takes the keys away, for the sake of a host's functions and what they start.
    pub(crate) fn environment(&self) -> Vec<(&'static str, Option<&'static str>)> {
        let keys = ecko_ai::Keys::VARIABLES.iter().map(|name| (*name, None));
        keys.chain([(ecko_ai::Settings::MOCK, Some("1"))]).filter(|_| !self.record).collect()
    }

    /// Whether a report shows what cases check and call.
    pub(crate) fn narrates(&self) -> bool {
        self.reports_as(Format::Markdown)
    }

    /// Whether coverage is measured.
    pub(crate) fn covers(&self) -> bool {
        !self.only_lists()
            && (self.coverage || self.min_coverage.is_some() || self.reports_as(Format::Lcov))
    }

    /// How many files run at once. Under `--mutate`, `--jobs` is for the mutants, which can be kept
    /// apart whether or not the files can.
    pub(crate) fn file_jobs(&self) -> usize {
        if self.mutate.is_some() { 1 } else { self.jobs.get() }
    }

    pub(crate) fn reports_as(&self, format: Format) -> bool {
        self.format == format || self.report.iter().any(|report| report.format == format)
    }

    /// Whether some of a file's cases may be left out.
    pub(crate) fn selects(&self) -> bool {
        self.rerun.is_some() || self.quoted_selection().is_some()
    }
}

fn checked_regex(pattern: &str) -> Result<String, regex::Error> {
    regex::Regex::new(pattern).map(|_| pattern.to_owned())
}

fn seed(text: &str) -> Result<u64, &'static str> {
    match text {
        "random" => Ok(RandomState::new().hash_one(()) >> 32),
        _ => text.parse().map_err(|_| "expected a whole number, or random"),
    }
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}

fn job_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    match text {
        "auto" => Ok(std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)),
        _ => count(text),
    }
}

fn count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected a whole number of at least 1")
}

/// Which cases `--rerun` chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Rerun {
    /// Those that failed when they last ran, or may have
    Failed,
    /// Those that have no recorded run
    Missed,
}

/// One of several disjoint sets of files: `I/N`.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Shard {
    /// Deals the sorted files out in turn, which spreads each directory over all shards.
    pub(crate) fn take<T>(self, files: Vec<T>) -> Vec<T> {
        files.into_iter().skip(self.index - 1).step_by(self.count).collect()
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let parse = |(index, count): (&str, &str)| {
            Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        (text.split_once('/').and_then(parse))
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("expected I/N with I from 1 to N, such as 2/4")
    }
}
