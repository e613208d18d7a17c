//! `ecko test --mutate`: changes the code in one small way at a time, and sees which changes the
//! tests let through.
//!
//! `scope` picks the mutants. `trials` has each test file surveyed, and then gives each mutant to
//! the files that reach it, in the processes of a `lane`. `originals` puts back what they wrote.

mod lane;
mod originals;
mod scope;
mod trials;

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};

use ecko_events::mutation::Subject;
use ecko_report::mutation::{Judge, Score, write_json, write_text};
use ecko_report::{Format, stderr_palette, stdout_palette};

pub(crate) use self::scope::Scope;
use crate::discover::TestFile;
use crate::options::Options;
use crate::runner::Runner;
use crate::status::{FAILED, PASSED, falls_short};
use crate::stderr::say;

/// Why the mutants were not all tried.
enum Halt {
    Interrupted,
    Failed(String),
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Halt {
        Halt::Failed(format!("cannot run the mutants: {error}"))
    }
}

/// Tries the mutants in `scope` against `files`, which have passed. Gives the exit status.
pub(crate) fn run(options: &Options, runner: &Runner, files: &[TestFile], scope: &mut Scope) -> u8 {
    let outcome = scope.subjects(files).map_err(Halt::Failed).and_then(|mut subjects| {
        let suites = trials::run(options, runner, files, &mut subjects)?;
        scope.remember(&subjects);
        let judges: Vec<_> = suites.iter().map(trials::Suite::judge).collect();
        report(options, &subjects, &judges).map_err(|error| match error.kind() {
            ErrorKind::BrokenPipe => {
                runner.interrupt.stdout_closed();
                Halt::Interrupted
            }
            _ => Halt::Failed(error.to_string()),
        })?;
        Ok(Score::of(&subjects))
    });
    match outcome {
        Ok(score) if falls_short("the mutation score", score.share(), options.min_score) => FAILED,
        Ok(_) => PASSED,
        Err(Halt::Interrupted) => runner.interrupt.status().unwrap_or(FAILED),
        Err(Halt::Failed(message)) => {
            say(format_args!("error: {message}"));
            FAILED
        }
    }
}

fn report(options: &Options, subjects: &[Subject], judges: &[Judge]) -> io::Result<()> {
    fn buffered(
        out: impl Write,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        write(&mut out).and_then(|()| out.flush())
    }

    for report in options.report.iter().filter(|report| report.format == Format::Mutation) {
        let write = |file| buffered(file, |out| write_json(out, subjects, judges));
        File::create(&report.path).and_then(write).map_err(|error| {
            io::Error::other(format!("cannot write to {}: {error}", report.path.display()))
        })?;
    }
    if options.format == Format::Pretty {
        return buffered(io::stdout(), |out| write_text(out, subjects, stdout_palette()));
    }
    _ = buffered(io::stderr(), |out| write_text(out, subjects, stderr_palette()));
    match options.format {
        Format::Mutation => buffered(io::stdout(), |out| write_json(out, subjects, judges)),
        _ => Ok(()),
    }
}
