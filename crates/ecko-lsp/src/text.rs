//! Between the protocol's positions and offsets in a [`Source`].
//!
//! The protocol counts UTF-16 units in the editor's text. A source has LF line ends, which moves no
//! line or column, and no byte order mark, which moves the columns of the first line.

use std::path::Path;
use std::sync::Arc;

use ecko_syntax::{Source, Span};
use lsp_types::{Position, Range};

#[derive(Clone)]
pub(crate) struct Text {
    pub source: Arc<Source>,
    /// Whether the editor counts a byte order mark as the first character.
    has_mark: bool,
}

impl Text {
    pub fn new(name: &str, text: &str) -> Text {
        Text { source: Source::new(name, text), has_mark: text.starts_with('\u{feff}') }
    }

    /// A file as an editor would open it, which is with any byte order mark hidden.
    pub fn of(source: Arc<Source>) -> Text {
        Text { source, has_mark: false }
    }

    pub fn read(path: &Path) -> Option<Text> {
        let bytes = path.is_file().then(|| std::fs::read(path).ok())??;
        Source::decode(path.display().to_string(), &bytes).ok().map(Text::of)
    }

    fn hidden_units(&self, line: u32) -> u32 {
        u32::from(self.has_mark && line == 0)
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.source.line(offset) as u32 - 1;
        Position::new(line, self.source.utf16_column(offset) + self.hidden_units(line))
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end.max(span.start)))
    }

    pub fn offset(&self, Position { line, character }: Position) -> u32 {
        let character = character.saturating_sub(self.hidden_units(line));
        offset_in(self.source.text(), Position { line, character }) as u32
    }
}

/// A position past the end of its line, or of the text, means that end.
pub(crate) fn offset_in(text: &str, position: Position) -> usize {
    let mut start = 0;
    for _ in 0..position.line {
        let Some(length) = text[start..].find(['\n', '\r']) else { return text.len() };
        start += length + if text[start + length..].starts_with("\r\n") { 2 } else { 1 };
    }
    let line = text[start..].split(['\n', '\r']).next().unwrap_or_default();
    let mut units = 0;
    let found = line.char_indices().find(|(_, character)| {
        units += character.len_utf16() as u32;
        units > position.character
    });
    start + found.map_or(line.len(), |(at, _)| at)
}
