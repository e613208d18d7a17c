//! A whole command, from options to exit status.

use std::io::{self, ErrorKind};

use crate::discover::{TestFile, discover};
use crate::event::Summary;
use crate::options::{Options, Rerun};
use crate::process::{Channel, fork_workers};
use crate::protocol::Job;
use crate::report::Reports;
use crate::runner::Runner;
use crate::say;

const PASSED: u8 = 0;
const FAILED: u8 = 1;
const WRONG_CALL: u8 = 2;

/// Finds the files that `options` name, and runs them. `prepare` gets a worker ready.
pub(crate) fn test<F: FnOnce(Job, Channel)>(options: &Options, prepare: impl FnOnce() -> F) -> u8 {
    match discover(&options.paths) {
        Ok(files) => test_files(options, files, None, prepare),
        Err(message) => wrong_call(&message),
    }
}

/// Runs `files`. `source` is the text of a single one that is not on disk.
pub(crate) fn test_files<F: FnOnce(Job, Channel)>(
    options: &Options,
    mut files: Vec<TestFile>,
    source: Option<String>,
    prepare: impl FnOnce() -> F,
) -> u8 {
    let all = options.shard.map(|_| files.clone());
    if let Some(shard) = options.shard {
        files = shard.take(files);
    }
    if files.len() > options.jobs.get() {
        crate::worker::warm_up();
    }
    let workers =
        fork_workers(options.jobs.get().min(files.len()), &options.environment(), prepare);
    let (reports, mut runner) =
        match (Reports::open(options), Runner::new(options, source, workers)) {
            (Ok(reports), Ok(runner)) => (reports, runner),
            (Err(message), _) => return wrong_call(&message),
            (_, Err(error)) => return wrong_call(&format!("cannot watch for signals: {error}")),
        };
    if options.watch {
        return crate::watch::watch(options, runner, reports);
    }
    let result = runner.run(&files, reports);
    let is_spare_shard = || {
        // A shard without files leaves it to the others to notice that there is no case at all.
        let may_be_mistake = !files.is_empty() || options.selects();
        all.is_some_and(|all| all.iter().any(|file| !may_be_mistake || has_case(options, file)))
    };
    conclude(options, &runner, result, is_spare_shard)
}

/// Whether `options` choose a case of `file`. Only its top-level code runs.
fn has_case(options: &Options, file: &TestFile) -> bool {
    let options = Options { count: true, shard: None, ..options.clone() };
    let counted = Runner::new(&options, None, Vec::new())
        .and_then(|mut runner| runner.run(std::slice::from_ref(file), Reports::silent()));
    counted.is_ok_and(|summary| summary.listed + summary.tally.cases() > 0)
}

/// The exit status for a run, with a word on why if its report does not say. `is_spare_shard` is
/// asked about a run without cases, and says whether other shards have some.
pub(crate) fn conclude(
    options: &Options,
    runner: &Runner,
    result: io::Result<Summary>,
    is_spare_shard: impl FnOnce() -> bool,
) -> u8 {
    let status = match result {
        Ok(_) if runner.interrupt.status().is_some() => FAILED,
        Ok(summary) => judge(options, &summary, is_spare_shard),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            runner.interrupt.stdout_closed();
            FAILED
        }
        Err(error) => {
            say(format_args!("error: {error}"));
            return FAILED;
        }
    };
    runner.interrupt.status().unwrap_or(status)
}

/// Has a model draft the tests of `file`.
pub(crate) fn generate(file: &std::path::Path, builder: ecko::Builder) -> u8 {
    if !file.is_file() {
        return wrong_call(&format!("there is no file {}", file.display()));
    }
    match crate::generate::generate(file, builder) {
        Ok(written) => {
            say(format_args!("wrote {}; it has not been run, so read it first", written.display()));
            PASSED
        }
        Err(message) => {
            say(format_args!("error: {message}"));
            FAILED
        }
    }
}

fn judge(options: &Options, summary: &Summary, is_spare_shard: impl FnOnce() -> bool) -> u8 {
    if summary.tally.cases() + summary.listed > 0 {
        return if summary.tally.failed > 0 { FAILED } else { PASSED };
    }
    let is_shard = options.rerun.is_none() && is_spare_shard();
    match (options.rerun, options.quoted_selection()) {
        (Some(_), Some(selection)) => say(format_args!("nothing to rerun matches {selection}")),
        (Some(Rerun::Failed), _) => say(format_args!("nothing to rerun: no failure is on record")),
        (Some(Rerun::Missed), _) => say(format_args!("nothing to rerun: every case is on record")),
        (None, _) if is_shard => say(format_args!("this shard has no test case to run")),
        (None, Some(selection)) => say(format_args!("no test case matches {selection}")),
        (None, None) => say(format_args!("no test cases found")),
    }
    if options.allow_empty || options.rerun.is_some() || is_shard { PASSED } else { FAILED }
}

pub(crate) fn wrong_call(message: &str) -> u8 {
    say(format_args!("error: {message}"));
    WRONG_CALL
}
