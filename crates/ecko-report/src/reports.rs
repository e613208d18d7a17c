//! All the reports of one run, and where each goes.

use std::collections::HashSet;
use std::env;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use ecko_events::event::{Event, Summary};

use crate::console::Console;
use crate::format::{Format, Settings};
use crate::pretty::Pretty;
use crate::reporter::{Covered, Reporter};
use crate::saved_output::SavedOutput;
use crate::status_line::StatusLine;
use crate::terminal::{is_set, is_terminal, stderr_palette};
use crate::{coverage, github, json, junit, list, markdown, mrf, short, tap};

struct Silence;

impl Reporter for Silence {
    fn event(&mut self, _: &mut dyn Write, _: &str, _: &Event) -> io::Result<()> {
        Ok(())
    }

    fn finish(&mut self, _: &mut dyn Write, _: &Summary) -> io::Result<()> {
        Ok(())
    }
}

fn reporter(format: Format, settings: &Settings) -> Box<dyn Reporter> {
    match format {
        Format::Pretty => Box::new(Pretty::new(settings.timing, false)),
        Format::Short => Box::new(short::Short),
        Format::Tap => Box::new(tap::Tap::new(false)),
        Format::Tap13 => Box::new(tap::Tap::new(true)),
        Format::Junit => Box::new(junit::Junit::new()),
        Format::Lcov => Box::new(coverage::Lcov),
        Format::Mutation => Box::new(crate::mutation::Later),
        Format::Json => Box::new(json::Json),
        Format::Markdown => Box::new(markdown::Markdown::new(None)),
        Format::Mrf => Box::new(mrf::Mrf::new(false)),
        Format::MrfCompact => Box::new(mrf::Mrf::new(true)),
    }
}

/// The report for stdout, and the status line below it if someone is watching.
fn stdout_reporter(settings: &Settings) -> (Box<dyn Reporter>, Option<StatusLine>) {
    if settings.list || settings.count {
        return (Box::new(list::List { only_counts: settings.count }), None);
    }
    if settings.format != Format::Pretty {
        return (reporter(settings.format, settings), None);
    }
    let is_terminal = is_terminal(io::stdout());
    let colour = is_terminal && !is_set("NO_COLOR");
    let mut pretty = Pretty::new(settings.timing, colour);
    pretty.wraps = is_terminal;
    if env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        return (Box::new(github::Github::new(pretty)), None);
    }
    (Box::new(pretty), (is_terminal && !is_set("CI")).then(|| StatusLine::new(colour)))
}

/// A report and where it goes. After an error it is written to no more.
struct Report<W> {
    reporter: Box<dyn Reporter>,
    out: W,
    destination: String,
    error: Option<io::Error>,
}

impl<W: Write> Report<W> {
    fn new(reporter: Box<dyn Reporter>, out: W, destination: String) -> Report<W> {
        Report { reporter, out, destination, error: None }
    }

    fn write(&mut self, step: impl FnOnce(&mut dyn Reporter, &mut W) -> io::Result<()>) {
        if self.error.is_none() {
            self.error = step(&mut *self.reporter, &mut self.out).err();
        }
    }

    fn finish(mut self, summary: &Summary) -> io::Result<()> {
        self.write(|reporter, out| reporter.finish(out, summary).and_then(|()| out.flush()));
        self.error.map_or(Ok(()), |error| {
            Err(io::Error::new(
                error.kind(),
                format!("cannot write to {}: {error}", self.destination),
            ))
        })
    }
}

/// Every report of one run.
pub struct Reports {
    stdout: Report<Console>,
    files: Vec<Report<Box<dyn Write + Send>>>,
}

impl Reports {
    /// Opens the destinations, so that a bad one is found before any test runs.
    pub fn open(settings: &Settings) -> Result<Reports, String> {
        let mut files: Vec<Report<Box<dyn Write + Send>>> = Vec::new();
        if let Some(directory) = &settings.save_output {
            let name = directory.display().to_string();
            let saved = SavedOutput::open(directory)
                .map_err(|error| format!("cannot save output in {name}: {error}"))?;
            files.push(Report::new(Box::new(saved), Box::new(io::sink()), name));
        }
        let mut taken = HashSet::new();
        for report in &settings.report {
            let name = report.path.display().to_string();
            if report.format == Format::Markdown
                && (report.path.is_dir() || name.ends_with(std::path::is_separator))
            {
                std::fs::create_dir_all(&report.path)
                    .and_then(|()| tempfile::tempfile_in(&report.path))
                    .map_err(|error| format!("cannot write to {name}: {error}"))?;
                let markdown = markdown::Markdown::new(Some(report.path.clone()));
                files.push(Report::new(Box::new(markdown), Box::new(io::sink()), name));
                continue;
            }
            if report.path.extension().is_some_and(|extension| extension == "ecko") {
                return Err(format!("will not write a report over the Ecko file {name}"));
            }
            let file = File::create(&report.path)
                .map_err(|error| format!("cannot write to {name}: {error}"))?;
            if report.path.is_file() && !taken.insert(report.path.canonicalize().ok()) {
                return Err(format!("two reports are to be written to {name}"));
            }
            files.push(Report::new(
                reporter(report.format, settings),
                Box::new(BufWriter::new(file)),
                name,
            ));
        }
        let (reporter, status_line) = stdout_reporter(settings);
        Ok(Reports {
            stdout: Report::new(reporter, Console::new(status_line), "stdout".to_owned()),
            files,
        })
    }

    /// No report at all.
    pub fn silent() -> Reports {
        let stdout = Report::new(Box::new(Silence), Console::new(None), String::new());
        Reports { stdout, files: Vec::new() }
    }

    pub fn status_line(&mut self) -> Option<&mut StatusLine> {
        self.stdout.out.status_line.as_mut()
    }

    pub fn start(&mut self, file_count: usize) {
        if let Some(status_line) = self.status_line() {
            status_line.file_count = file_count;
        }
        self.stdout.write(|reporter, out| reporter.start(out).and_then(|()| out.flush()));
        for report in &mut self.files {
            report.write(|reporter, out| reporter.start(out));
        }
    }

    pub fn event(&mut self, file: &str, event: &Event) {
        self.stdout.write(|reporter, out| match reporter.carries(event) {
            true => reporter.event(out, file, event),
            false => out.divert(file, event),
        });
        for report in &mut self.files {
            report.write(|reporter, out| reporter.event(out, file, event));
        }
    }

    /// Of the formats, only `pretty` has room for the table. Beside another, stderr gets it.
    pub fn coverage(&mut self, files: &[Covered], settings: &Settings) {
        self.stdout.out.status_line = None;
        if settings.coverage || settings.format == Format::Lcov {
            self.stdout.write(|reporter, out| reporter.coverage(out, files));
        }
        if settings.coverage && settings.format != Format::Pretty {
            _ = coverage::write_table(&mut io::stderr(), files, stderr_palette(), None);
        }
        for report in &mut self.files {
            report.write(|reporter, out| reporter.coverage(out, files));
        }
    }

    /// Brings stdout up to date, and says whether it can still be written to.
    pub fn flush(&mut self) -> bool {
        self.stdout.write(|_, out| out.flush());
        self.stdout.error.is_none()
    }

    /// Completes every report that can be completed.
    pub fn finish(mut self, summary: &Summary) -> io::Result<()> {
        self.stdout.out.status_line = None;
        let stdout = self.stdout.finish(summary);
        let files: Vec<_> = self.files.into_iter().map(|report| report.finish(summary)).collect();
        files.into_iter().chain([stdout]).collect()
    }
}
