//! A whole command, from options to exit status.

use std::num::NonZeroUsize;

use ecko_harness::Harness;
use ecko_report::{Format, Reports};

use crate::discover::{TestFile, discover};
use crate::mutation::{self, Scope};
use crate::options::Options;
use crate::process::fork_workers;
use crate::runner::Runner;
use crate::status::{FAILED, PASSED, conclude, wrong_call};
use crate::stderr::say;
use crate::timings::Timings;

/// Finds the files that `options` name, and runs them. `prepare` gets a worker ready.
pub(crate) fn test(options: &Options, prepare: impl FnOnce() -> Harness) -> u8 {
    match discover(&options.paths) {
        Ok(files) => test_files(options, files, None, prepare),
        Err(message) => wrong_call(&message),
    }
}

/// Runs `files`. `source` is the text of a single one that is not on disk.
pub(crate) fn test_files(
    options: &Options,
    mut files: Vec<TestFile>,
    source: Option<String>,
    prepare: impl FnOnce() -> Harness,
) -> u8 {
    let all = options.shard.map(|_| files.clone());
    match (options.timings.as_deref().map(Timings::read), options.shard) {
        (Some(Err(message)), _) => return wrong_call(&message),
        (Some(Ok(timings)), shard) => files = timings.arrange(files, shard),
        (None, Some(shard)) => files = shard.take(files),
        (None, None) => {}
    }
    let scope = match Scope::of(options) {
        Ok(None) if options.reports_as(Format::Mutation) => {
            return wrong_call("a report in the mutation format needs --mutate");
        }
        Ok(scope) => scope,
        Err(message) => return wrong_call(&message),
    };
    let workers =
        fork_workers(options.file_jobs().min(files.len()), &options.environment(), prepare);
    let (reports, mut runner) =
        match (Reports::open(&options.reporting()), Runner::new(options, source, workers)) {
            (Ok(reports), Ok(runner)) => (reports, runner),
            (Err(message), _) => return wrong_call(&message),
            (_, Err(error)) => return wrong_call(&format!("cannot watch for signals: {error}")),
        };
    if options.watch {
        return crate::watch::watch(options, runner, reports, scope);
    }
    let result = runner.run(&files, reports);
    let is_spare_shard = || {
        // A shard without files leaves it to the others to notice that there is no case at all.
        let may_be_mistake = !files.is_empty() || options.selects();
        all.is_some_and(|all| all.iter().any(|file| !may_be_mistake || has_case(options, file)))
    };
    match (conclude(options, &runner.interrupt, result, is_spare_shard), scope) {
        (PASSED, Some(mut scope)) => mutation::run(options, &runner, &files, &mut scope),
        (FAILED, Some(_)) => {
            say(format_args!("no mutant was tried: the tests have to pass first"));
            FAILED
        }
        (status, _) => status,
    }
}

/// Whether `options` choose a case of `file`. Only its top-level code runs.
fn has_case(options: &Options, file: &TestFile) -> bool {
    let options =
        Options { count: true, shard: None, repeat: NonZeroUsize::MIN, ..options.clone() };
    let counted = Runner::new(&options, None, Vec::new())
        .and_then(|mut runner| runner.run(std::slice::from_ref(file), Reports::silent()));
    counted.is_ok_and(|summary| summary.listed + summary.tally.cases() > 0)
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
