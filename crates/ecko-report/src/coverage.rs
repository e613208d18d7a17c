//! Coverage as a table for people, and as an LCOV tracefile.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anstyle::Style;
use ecko_events::event::{Event, Summary};
use ecko_events::text::one_line;
use unicode_width::UnicodeWidthStr;

use crate::reporter::{Covered, Reporter, Share};
use crate::terminal::Palette;

/// The least room for the last column at which it is still worth wrapping.
const MIN_WRAP: usize = 16;

/// Writes a row for each file and one for all. `width` is the terminal's.
pub(crate) fn write_table(
    out: &mut dyn Write,
    files: &[Covered],
    palette: Palette,
    width: Option<usize>,
) -> io::Result<()> {
    if files.is_empty() {
        return writeln!(out, "coverage: the project has only test files");
    }
    let plain = |text: &str| (text.to_owned(), Style::new());
    let row = |name: &str, files: &[Covered]| {
        let lines = Share::of(files.iter().flat_map(Covered::line_counts));
        let branches = Share::of(files.iter().flat_map(Covered::branch_counts));
        [plain(&one_line(name)), share_cell(lines, palette), share_cell(branches, palette)]
    };
    let heading = ["coverage", "lines", "branches"].map(|word| (word.to_owned(), palette.heading));
    let mut rows = vec![(heading, "missed".to_owned())];
    for file in files {
        rows.push((row(&file.name, std::slice::from_ref(file)), missed(file)));
    }
    rows.push((row("total", files), String::new()));

    let widths = [0, 1, 2]
        .map(|column| rows.iter().map(|(cells, _)| cells[column].0.width()).max().unwrap_or(0));
    let indent = widths.iter().map(|width| width + 2).sum();
    let room = width.map(|width| width.saturating_sub(indent)).filter(|room| *room >= MIN_WRAP);
    let wrapping = textwrap::Options::new(room.unwrap_or(usize::MAX))
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    for (position, (cells, missed)) in rows.iter().enumerate() {
        let mut line = String::new();
        for ((text, style), width) in cells.iter().zip(widths) {
            line += &format!("{style}{text}{style:#}{:1$}", "", width + 2 - text.width());
        }
        let style = if position == 0 { palette.heading } else { Style::new() };
        let missed = textwrap::wrap(missed, &wrapping).join(&format!("\n{:indent$}", ""));
        writeln!(out, "{}", format!("{line}{style}{missed}{style:#}").trim_end())?;
    }
    writeln!(out)
}

/// Rounds down, so that 100% means all.
fn share_cell(Share { hit, all }: Share, palette: Palette) -> (String, Style) {
    let Some(percent) = (hit * 100).checked_div(all) else {
        return ("   -".to_owned(), palette.faint);
    };
    let style = match percent {
        100 => palette.passed,
        50.. => palette.skipped,
        _ => palette.removed,
    };
    (format!("{percent:>3}% {hit}/{all}"), style)
}

/// Reads like `4-7, 12; branches on 3, 9`.
fn missed(file: &Covered) -> String {
    if let Some(remark) = &file.remark {
        return one_line(remark).into_owned();
    }
    let lines: Vec<_> = file.lines.iter().map(|(line, count)| (*line, *count == 0)).collect();
    let runs = lines.chunk_by(|a, b| a.1 == b.1).filter_map(|run| match run {
        [(only, true)] => Some(only.to_string()),
        [(first, true), .., (last, _)] => Some(format!("{first}-{last}")),
        _ => None,
    });
    let partial: BTreeSet<_> = (file.decisions.iter())
        .filter(|(line, ways)| file.lines[line] > 0 && ways.contains(&0))
        .map(|(line, _)| line)
        .collect();
    let partial: Vec<_> = partial.iter().map(ToString::to_string).collect();
    let branches = match partial.len() {
        0 => String::new(),
        1 => format!("branch on {}", partial[0]),
        _ => format!("branches on {}", partial.join(", ")),
    };
    let parts = [runs.collect::<Vec<_>>().join(", "), branches];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}

pub(crate) struct Lcov;

impl Reporter for Lcov {
    fn event(&mut self, _: &mut dyn Write, _: &str, _: &Event) -> io::Result<()> {
        Ok(())
    }

    fn coverage(&mut self, out: &mut dyn Write, files: &[Covered]) -> io::Result<()> {
        // Readers refuse a record without lines.
        for file in files.iter().filter(|file| !file.lines.is_empty()) {
            writeln!(out, "TN:\nSF:{}", one_line(&file.name))?;
            for (line, name, _) in &file.functions {
                writeln!(out, "FN:{line},{name}")?;
            }
            for (_, name, count) in &file.functions {
                writeln!(out, "FNDA:{count},{name}")?;
            }
            let Share { hit, all } = Share::of(file.functions.iter().map(|(.., count)| *count));
            writeln!(out, "FNF:{all}\nFNH:{hit}")?;
            for (block, (line, ways)) in file.decisions.iter().enumerate() {
                for (way, count) in ways.iter().enumerate() {
                    let taken = if file.lines[line] == 0 { "-" } else { &count.to_string() };
                    writeln!(out, "BRDA:{line},{block},{way},{taken}")?;
                }
            }
            let Share { hit, all } = Share::of(file.branch_counts());
            writeln!(out, "BRF:{all}\nBRH:{hit}")?;
            for (line, count) in &file.lines {
                writeln!(out, "DA:{line},{count}")?;
            }
            let Share { hit, all } = Share::of(file.line_counts());
            writeln!(out, "LF:{all}\nLH:{hit}\nend_of_record")?;
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut dyn Write, _: &Summary) -> io::Result<()> {
        Ok(())
    }

    fn carries(&self, _: &Event) -> bool {
        false
    }
}
