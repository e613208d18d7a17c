//! Source text, and positions in it.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::{Diagnostic, DiagnosticKind};

/// A range of bytes in one [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }

    /// The span as an index into the text.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The text of one file, without a BOM and with LF line ends.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<u32>>,
    /// The length of the text before each multiple of [`STRIDE`], so that a column far along a line
    /// takes no longer to find than one near its start.
    milestones: OnceLock<Vec<Length>>,
    /// The text as reports show it.
    pub(crate) shown: OnceLock<ariadne::Source>,
}

const STRIDE: usize = 64;

/// The length of some text, in the two units that columns are counted in.
#[derive(Clone, Copy, Debug, Default)]
struct Length {
    characters: u32,
    utf16_units: u32,
}

impl Length {
    /// A character counts at its first byte, so `bytes` may start and end anywhere.
    fn plus(self, bytes: &[u8]) -> Length {
        let starts = bytes.iter().filter(|byte| !matches!(byte, 0x80..0xc0)).count() as u32;
        let pairs = bytes.iter().filter(|byte| matches!(byte, 0xf0..)).count() as u32;
        Length {
            characters: self.characters + starts,
            utf16_units: self.utf16_units + starts + pairs,
        }
    }
}

/// CRLF is one line end, and so is CR alone. A file that has been converted twice has two returns
/// before each line feed.
fn with_plain_line_ends(text: &str) -> String {
    let lines = text.split_inclusive('\n').map(|line| match line.strip_suffix('\n') {
        Some(line) => [line.trim_end_matches('\r'), "\n"],
        None => [line, ""],
    });
    lines.flatten().collect::<String>().replace('\r', "\n")
}

/// The text with U+FFFD for what is malformed, the name of its encoding, and whether anything was.
fn decode(bytes: &[u8]) -> (Cow<'_, str>, &'static str, bool) {
    let (encoding, unit, bytes): (_, fn([u8; 2]) -> u16, _) = match bytes {
        [0xff, 0xfe, rest @ ..] => ("UTF-16LE", u16::from_le_bytes, rest),
        [0xfe, 0xff, rest @ ..] => ("UTF-16BE", u16::from_be_bytes, rest),
        _ => {
            let text =
                String::from_utf8_lossy(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes));
            let is_malformed = matches!(text, Cow::Owned(_));
            return (text, "UTF-8", is_malformed);
        }
    };
    // A last byte without its partner becomes half of a surrogate pair, which is malformed too.
    let units: Vec<_> = bytes.chunks(2).map(|pair| pair.try_into().map_or(0xd800, unit)).collect();
    (String::from_utf16_lossy(&units).into(), encoding, String::from_utf16(&units).is_err())
}

impl Source {
    /// `name` is what messages call the file.
    pub fn new(name: impl Into<String>, text: &str) -> Arc<Source> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        // Looking for one byte is much quicker than looking for two.
        let text = if text.contains('\r') { with_plain_line_ends(text) } else { text.to_owned() };
        let (line_starts, milestones, shown) = Default::default();
        Arc::new(Source { name: name.into(), text, line_starts, milestones, shown })
    }

    /// Reads a file's bytes: UTF-8, or UTF-16 if a byte order mark says so.
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Result<Arc<Source>, Diagnostic> {
        let name = name.into();
        // Spans are 32 bits wide, and UTF-16 can grow as it is decoded.
        let fits = |length: usize| match u32::try_from(length) {
            Ok(_) => Ok(()),
            Err(_) => {
                Err(Diagnostic::error(format!("{name} is too large: source must be under 4 GiB")))
            }
        };
        fits(bytes.len())?;
        let (text, encoding, is_malformed) = decode(bytes);
        fits(text.len())?;
        let source = Source::new(name, &text);
        if !is_malformed {
            return Ok(source);
        }
        let start = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0) as u32;
        let error = Diagnostic::error(format!("{} is not valid {encoding} text", source.name))
            .hint("save it as UTF-8, or check that it is not a binary file");
        Err(error
            .kind(DiagnosticKind::Syntax)
            .at(Location { source, span: Span { start, end: start } }))
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text under `span`.
    pub fn slice(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// The offset at which each line begins.
    pub fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let breaks = self.text.match_indices('\n').map(|(at, _)| at as u32 + 1);
            std::iter::once(0).chain(breaks).collect()
        })
    }

    /// The line that holds `offset`, counted from 1.
    pub fn line(&self, offset: u32) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    /// The column of `offset` in characters, counted from 1.
    pub fn column(&self, offset: u32) -> usize {
        let [start, end] = self.lengths_in_line(offset);
        (end.characters - start.characters) as usize + 1
    }

    /// How many UTF-16 units come before `offset` in its line, which is how editors count.
    pub fn utf16_column(&self, offset: u32) -> u32 {
        let [start, end] = self.lengths_in_line(offset);
        end.utf16_units - start.utf16_units
    }

    /// From the place with this [`line`](Source::line) and [`column`](Source::column), or the
    /// nearest that there is, to the end of its line.
    pub fn rest_of_line(&self, line: usize, column: usize) -> Span {
        let starts = self.line_starts();
        let line = line.clamp(1, starts.len());
        let end = starts.get(line).map_or(self.text.len() as u32, |next| next - 1);
        let (mut start, mut past) = (starts[line - 1], end);
        while start < past {
            let middle = start.midpoint(past);
            if self.column(middle) < column { start = middle + 1 } else { past = middle }
        }
        Span { start: self.text.ceil_char_boundary(start as usize) as u32, end }
    }

    /// The length of the text up to the start of the line that holds `offset`, and up to `offset`.
    fn lengths_in_line(&self, offset: u32) -> [Length; 2] {
        let bytes = self.text.as_bytes();
        let milestones = self.milestones.get_or_init(|| {
            let later = bytes.chunks_exact(STRIDE).scan(Length::default(), |length, stride| {
                *length = length.plus(stride);
                Some(*length)
            });
            std::iter::once(Length::default()).chain(later).collect()
        });
        [self.line_starts()[self.line(offset) - 1] as usize, offset as usize]
            .map(|end| milestones[end / STRIDE].plus(&bytes[end - end % STRIDE..end]))
    }
}

/// A span together with its file. Displays as `file:line:column`.
#[derive(Clone, Debug)]
pub struct Location {
    /// The file.
    pub source: Arc<Source>,
    /// The place in it.
    pub span: Span,
}

impl Location {
    /// The line on which the span starts, counted from 1.
    pub fn line(&self) -> usize {
        self.source.line(self.span.start)
    }

    /// The column at which the span starts, in characters from 1.
    pub fn column(&self) -> usize {
        self.source.column(self.span.start)
    }

    /// The source text under the span.
    pub fn text(&self) -> &str {
        self.source.slice(self.span)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.source.name(), self.line(), self.column())
    }
}
