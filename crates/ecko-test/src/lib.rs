//! The test runner of the Ecko language, and its `std.test` module.
//!
//! [`run`] is `ecko test`. A program that embeds Ecko calls it for a `test` command of its own,
//! with its functions present in every test process:
//!
//! ```no_run
#![doc = include_str!("../examples/host.rs")]
//! ```
//!
//! # How a run works
//!
//! `discover` finds the files, and `runner` gives each to a test process that `process` provides.
//! There [`ecko_harness`] runs the cases and sends messages. The runner turns those into one ordered
//! stream of [`ecko_events`], which each format of [`ecko_report`] consumes.

#![warn(missing_docs)]

mod command;
mod coverage;
mod discover;
mod generate;
mod importable;
mod last_run;
mod mutation;
mod observed;
mod options;
mod process;
mod runner;
mod sources;
mod status;
mod stderr;
mod timings;
mod watch;

use std::path::Path;

use ecko::{Builder, Source};
pub use ecko_events::selection::TagSet;
#[doc(hidden)]
pub use ecko_harness::Offspring;
pub use ecko_harness::{MODULE, imports_of};
pub use ecko_report::{Format, ReportFile};

use self::discover::TestFile;
pub use self::discover::{EVAL_ENDING, is_entered, test_files_in};
pub use self::options::{Options, Rerun, Shard};
pub use self::process::is_worker;
pub use self::sources::source_files;
pub use self::watch::dev;

/// Finds and runs tests, reports on them, and gives the exit status for the process.
///
/// `builder` is called in other processes, to set up the engines that run the files. Those are
/// forks of this one, or this program started again with the same arguments, and in them the call
/// does not return. So make it early in `main`, before printing anything or starting threads, and
/// exit after it: it leaves Ctrl-C, TERM and HUP handled.
pub fn run(options: &Options, builder: impl FnOnce() -> Builder) -> u8 {
    let builder = || importable::allow_projects(builder(), &options.paths);
    if let Some(file) = &options.generate {
        return command::generate(file, builder());
    }
    let prepare = || process::prepare(builder);
    if is_worker() {
        process::serve(prepare);
    }
    command::test(options, prepare)
}

/// A script that imports `std.test` and is run by itself.
pub enum Script<'a> {
    /// The file at this path.
    File(&'a Path),
    /// Text that is in no file.
    Text(&'a Source),
}

/// As [`run`] for one script, with nothing held back.
///
/// Call it when [`is_worker`] too, if the script might not be found the same a second time.
pub fn run_script(script: Script, builder: impl FnOnce() -> Builder) -> u8 {
    run_alone(script, Options::default(), builder)
}

/// As [`run_script`], but model calls are live, and `test.replay` writes its recordings.
pub fn record_script(script: Script, builder: impl FnOnce() -> Builder) -> u8 {
    // A model may take its time, and has a timeout of its own.
    run_alone(script, Options { record: true, timeout: 0, ..Options::default() }, builder)
}

fn run_alone(script: Script, options: Options, builder: impl FnOnce() -> Builder) -> u8 {
    let prepare = || process::prepare(builder);
    if is_worker() {
        process::serve(prepare);
    }
    let (path, text) = match script {
        Script::File(path) => (path, None),
        Script::Text(source) => (Path::new(source.name()), Some(source.text().to_owned())),
    };
    let file = TestFile::new(path, path.canonicalize().unwrap_or_default());
    command::test_files(&Options { no_capture: true, ..options }, vec![file], text, prepare)
}
