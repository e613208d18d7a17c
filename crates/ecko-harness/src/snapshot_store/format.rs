//! The text file that holds the snapshots of one test file.
//!
//! ```text
//! # Ecko snapshots, format 1
//!
//! ## renders a receipt (1)
//! | a string, line by line
//!
//! ## totals > by day (1)
//! : {monday: 3}
//! ```
//!
//! Whatever an editor or a checkout might change (line ends, trailing spaces) is escaped, so the
//! values stay exact to the byte.

use std::collections::BTreeMap;
use std::iter;

use ecko_events::text;

const HEADER: &str = "# Ecko snapshots, format ";
const VERSION: &str = "1";

/// A stored value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Snapshot {
    /// Whether `text` is a string itself, and not some other value's inspect form.
    pub is_string: bool,
    pub text: String,
}

/// Snapshots by their headings.
pub(super) type Stored = BTreeMap<String, Snapshot>;

pub(super) fn render(stored: &Stored) -> String {
    let mut file = format!("{HEADER}{VERSION}\n");
    for (key, snapshot) in stored {
        file += &format!("\n## {}\n", escape(key));
        let mark = if snapshot.is_string { "|" } else { ":" };
        for line in snapshot.text.split('\n') {
            file.extend([mark, if line.is_empty() { "" } else { " " }, &escape(line), "\n"]);
        }
    }
    file
}

pub(super) fn parse(file: &str) -> Result<Stored, String> {
    let mut lines = iter::zip(1.., file.trim_start_matches('\u{feff}').lines().map(str::trim_end))
        .filter(|(_, line)| !line.is_empty())
        .peekable();
    match lines.next().map(|(_, line)| line.strip_prefix(HEADER)) {
        None | Some(Some(VERSION)) => {}
        Some(Some(other)) => {
            return Err(format!("it has format {other}, and this version reads format {VERSION}"));
        }
        Some(None) => return Err(format!("it does not begin with `{HEADER}{VERSION}`")),
    }
    let mut stored = BTreeMap::new();
    while let Some((number, heading)) = lines.next() {
        let malformed = |number| format!("line {number} is not part of a snapshot");
        let key =
            heading.strip_prefix("## ").and_then(unescape).ok_or_else(|| malformed(number))?;
        let is_string = lines.peek().is_some_and(|(_, line)| line.starts_with('|'));
        let mark = if is_string { '|' } else { ':' };
        let mut body = Vec::new();
        while let Some((number, line)) = lines.next_if(|(_, line)| line.starts_with(mark)) {
            let line = line[1..].strip_prefix(' ').unwrap_or(&line[1..]);
            body.push(unescape(line).ok_or_else(|| malformed(number))?);
        }
        if stored.insert(key, Snapshot { is_string, text: body.join("\n") }).is_some() {
            return Err(format!("line {number} repeats the name of an earlier snapshot"));
        }
    }
    Ok(stored)
}

fn escape(line: &str) -> String {
    let escaped =
        text::escape(line, |character| character == '\\' || text::is_invisible(character));
    match escaped.strip_suffix(' ') {
        Some(start) => format!("{start}\\u{{20}}"),
        None => escaped.into_owned(),
    }
}

fn unescape(line: &str) -> Option<String> {
    let mut text = String::with_capacity(line.len());
    let mut rest = line;
    while let Some((plain, escape)) = rest.split_once('\\') {
        text += plain;
        let (letter, after) = escape.split_at_checked(1)?;
        rest = after;
        text.push(match letter {
            "\\" => '\\',
            "n" => '\n',
            "r" => '\r',
            "t" => '\t',
            "u" => {
                let (digits, after) = rest.strip_prefix('{')?.split_once('}')?;
                rest = after;
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            _ => return None,
        });
    }
    Some(text + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_the_file_and_a_windows_checkout() {
        let pieces = [
            "\n", "\r", " ", "\t", "\\", "n", "u{20}", "## ", "|", ":", "\u{feff}", "\u{a0}", "é",
            "\0",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        let mut text = || {
            (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>()
        };
        for round in 0..500 {
            let stored: BTreeMap<_, _> = (0..3)
                .map(|index| {
                    (
                        text() + " (1)",
                        Snapshot { is_string: (round + index) % 2 == 0, text: text() },
                    )
                })
                .collect();
            let file = render(&stored);
            assert_eq!(parse(&file).as_ref(), Ok(&stored), "{file}");
            assert_eq!(parse(&format!("\u{feff}{}", file.replace('\n', "\r\n"))), Ok(stored));
        }
    }
}
