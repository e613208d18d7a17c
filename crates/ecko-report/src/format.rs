//! Which reports a run makes.

use std::path::PathBuf;
use std::str::FromStr;

use clap::ValueEnum;

/// The options of `ecko test` that concern its reports.
pub struct Settings {
    /// The report on stdout.
    pub format: Format,
    pub report: Vec<ReportFile>,
    pub save_output: Option<PathBuf>,
    /// Whether cases are named, in place of a report.
    pub list: bool,
    /// Whether cases are counted, in place of a report.
    pub count: bool,
    pub timing: bool,
    /// Whether the table of coverage is shown.
    pub coverage: bool,
}

/// A report format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Format {
    /// For people
    Pretty,
    /// One line per failure, for an editor's error list
    Short,
    /// The Test Anything Protocol
    Tap,
    /// TAP version 13, with details in YAML
    Tap13,
    /// JUnit XML
    Junit,
    /// One JSON object a line
    Json,
    /// Tables of assertions and diagrams of calls; PATH may be a directory
    Markdown,
    /// Polyspace Test's machine-readable records
    Mrf,
    /// The same records, abbreviated
    MrfCompact,
    /// Coverage, as an LCOV tracefile
    Lcov,
    /// The mutants of --mutate, in the JSON that Stryker's viewer reads
    Mutation,
}

/// A report to write to a file: `NAME:PATH`.
#[derive(Clone, Debug)]
pub struct ReportFile {
    /// What to write.
    pub format: Format,
    /// Where.
    pub path: PathBuf,
}

impl FromStr for ReportFile {
    type Err = String;

    fn from_str(text: &str) -> Result<ReportFile, String> {
        let (name, path) = (text.split_once(':').filter(|(_, path)| !path.is_empty()))
            .ok_or("expected NAME:PATH, such as junit:report.xml")?;
        let format = <Format as ValueEnum>::from_str(name, false).map_err(|_| {
            let values = Format::value_variants().iter().filter_map(Format::to_possible_value);
            let names = values.map(|value| value.get_name().to_owned()).collect::<Vec<_>>();
            format!("there is no format '{name}'; the formats are {}", names.join(", "))
        })?;
        Ok(ReportFile { format, path: path.into() })
    }
}
