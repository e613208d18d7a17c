//! The reports. What a script or a model wrote stays text in each.

mod text;
mod words;

use std::io::{self, Write};

use crate::options::Format;
use crate::verdict::Findings;

const PAGE: &str = include_str!("page.html");

pub(crate) fn write(format: Format, findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Pretty => text::pretty(findings, out)?,
        Format::Markdown => text::markdown(findings, out)?,
        Format::Junit => text::junit(findings, out)?,
        Format::Json => writeln!(out, "{}", serde_json::to_string(findings)?)?,
        Format::Html => {
            let (before, after) =
                PAGE.split_once("FINDINGS").expect("the page has a place for them");
            // Only `<` could end the element that holds the data.
            let findings = serde_json::to_string(findings)?.replace('<', "\\u003c");
            write!(out, "{before}{findings}{after}")?;
        }
    }
    out.flush()
}
