//! The command line of `ecko eval`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use ecko_ai::Service;

/// What to score, and how to report it.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Options {
    /// Files to run and directories to search for *_eval.ecko [default: the working directory]
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// Run the suites whose name contains TEXT
    #[arg(long, value_name = "TEXT")]
    pub(crate) filter: Option<String>,
    /// Sample each row N times
    #[arg(long, value_name = "N")]
    pub(crate) repeat: Option<NonZeroUsize>,
    /// Store the scores as the baseline, if the run is complete
    #[arg(long, conflicts_with = "mock")]
    pub(crate) update: bool,

    /// Who answers `ai`
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Service::names()), help_heading = "Models")]
    pub(crate) provider: Option<String>,
    /// The model to ask; repeat it to compare others with the first
    #[arg(long = "model", value_name = "NAME", help_heading = "Models")]
    pub(crate) models: Vec<String>,
    /// A dry run with made-up answers, which stores nothing
    #[arg(long, conflicts_with_all = ["resume", "offline"], help_heading = "Models")]
    pub(crate) mock: bool,
    /// Use the last run's replies, and ask only for the rest
    #[arg(long, conflicts_with = "offline", help_heading = "Models")]
    pub(crate) resume: bool,
    /// Use the last run's replies, and ask for nothing
    #[arg(long, help_heading = "Models")]
    pub(crate) offline: bool,
    /// Stop after N requests
    #[arg(long, value_name = "N", help_heading = "Models")]
    pub(crate) max_calls: Option<usize>,
    /// Stop once this much has been spent
    #[arg(long, value_name = "DOLLARS", value_parser = dollars, help_heading = "Models")]
    pub(crate) max_cost: Option<f64>,

    /// The report on stdout
    #[arg(long, value_name = "NAME", default_value = "pretty", help_heading = "Reporting")]
    pub(crate) format: Format,
    /// Also write a report to a file; may be repeated
    #[arg(long, value_name = "NAME:PATH", value_parser = report_file, help_heading = "Reporting")]
    pub(crate) report: Vec<(Format, PathBuf)>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Pretty,
    Json,
    Junit,
    Markdown,
    Html,
}

impl Options {
    /// Whether a report shows each row's input and transcript.
    pub(crate) fn keeps_details(&self) -> bool {
        let mut formats = self.report.iter().map(|(format, _)| format).chain([&self.format]);
        formats.any(|format| matches!(format, Format::Json | Format::Html))
    }
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    amount.ok_or("expected a number of 0 or more")
}

fn report_file(text: &str) -> Result<(Format, PathBuf), &'static str> {
    let parts = text.split_once(':').filter(|(_, path)| !path.is_empty());
    let (name, path) = parts.ok_or("expected NAME:PATH, such as html:report.html")?;
    let format = Format::from_str(name, false)
        .map_err(|_| "the formats are pretty, json, junit, markdown and html")?;
    if path.ends_with(".ecko") {
        return Err("a report is not written over an Ecko file");
    }
    Ok((format, path.into()))
}
