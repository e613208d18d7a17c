//! Cuts CSV text into records, from a string or as it arrives.
//!
//! The `csv` crate reads on past a quote that was never closed, which joins rows silently. Here that
//! makes one bad record, and reading starts again on the next line.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use ecko_eval::{Error, Result, Vm};
use encoding_rs::{Decoder, DecoderResult, UTF_8};
use memchr::{memchr, memchr2, memchr2_iter};

use crate::data::{malformed, without_bom};

const PIECE: usize = 1 << 16;

/// The characters that end a cell.
pub(super) struct Delimiters {
    letters: Vec<char>,
    /// Whether a byte is a line end, or starts one of `letters`.
    stops: [bool; 256],
    /// Whether the spaces after a delimiter are part of it.
    pub(super) are_padded: bool,
}

impl Delimiters {
    pub(super) fn new(letters: &[char]) -> Delimiters {
        let mut stops = [false; 256];
        for letter in letters.iter().chain(&['\r', '\n']) {
            stops[usize::from(letter.encode_utf8(&mut [0; 4]).as_bytes()[0])] = true;
        }
        Delimiters { letters: letters.to_vec(), stops, are_padded: false }
    }

    /// The delimiter, once there is only one.
    pub(super) fn first(&self) -> char {
        self.letters[0]
    }

    /// Where the cell that holds `from` ends, and the length of the delimiter there, if it is one.
    #[inline(always)]
    fn find(&self, text: &str, from: usize) -> (usize, Option<usize>) {
        for (at, &byte) in (from..).zip(&text.as_bytes()[from..]) {
            if self.stops[usize::from(byte)] {
                match byte {
                    b'\r' | b'\n' => return (at, None),
                    ..0x80 => return (at, Some(1)),
                    _ if text[at..].starts_with(&*self.letters) => {
                        return (at, Some(byte.leading_ones() as usize));
                    }
                    _ => {}
                }
            }
        }
        (text.len(), None)
    }
}

/// A place in the text that has not been consumed.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    offset: usize,
    pub(super) line: usize,
}

pub(super) struct Cell {
    /// Without its quotes.
    content: Range<usize>,
    /// Where its delimiter or line end is.
    end: usize,
    pub(super) is_quoted: bool,
    /// Whether it holds a doubled quote.
    is_escaped: bool,
}

/// One record. Its offsets count from its start.
#[derive(Default)]
pub(super) struct Record {
    start: usize,
    pub(super) line: usize,
    pub(super) cells: Vec<Cell>,
    /// Without the line end.
    length: usize,
    pub(super) is_unclosed: bool,
}

impl Record {
    pub(super) fn is_filled(&self, position: usize) -> bool {
        !self.cells[position].content.is_empty()
    }

    /// Reads the record at the start of `text`. Returns its length with the line end, and the lines
    /// that it takes, or `None` if that cannot be told until more text has come, or if it has more
    /// than `most_cells`.
    #[inline]
    fn scan(
        &mut self,
        text: &str,
        is_complete: bool,
        delimiters: &Delimiters,
        most_cells: usize,
    ) -> Option<(usize, usize)> {
        let bytes = text.as_bytes();
        let (mut at, mut lines) = (0, 1);
        self.cells.clear();
        self.is_unclosed = false;
        self.length = loop {
            let (cell, delimiter) = if bytes.get(at) != Some(&b'"') {
                let (end, delimiter) = delimiters.find(text, at);
                (Cell { content: at..end, end, is_quoted: false, is_escaped: false }, delimiter)
            } else {
                let closing = closing_quote(bytes, at + 1);
                let close =
                    closing.map(|(close, _)| close).or(is_complete.then_some(bytes.len()))?;
                let after = bytes.len().min(close + 1);
                let (end, delimiter) = delimiters.find(text, after);
                if closing.is_none() || bytes[after..end].iter().any(|&byte| byte != b' ') {
                    self.is_unclosed = true;
                    break memchr2(b'\r', b'\n', &bytes[at..])
                        .map_or(bytes.len(), |length| at + length);
                }
                lines += line_breaks(&bytes[at..close]);
                let is_escaped = closing.is_some_and(|(_, has_quotes)| has_quotes);
                (Cell { content: at + 1..close, end, is_quoted: true, is_escaped }, delimiter)
            };
            at = cell.end;
            self.cells.push(cell);
            if self.cells.len() > most_cells {
                return None;
            }
            match delimiter {
                Some(length) => at += length,
                None => break at,
            }
            while delimiters.are_padded && bytes.get(at) == Some(&b' ') {
                at += 1;
            }
        };
        let ending = match bytes[self.length..] {
            [] | [b'\r'] if !is_complete => return None,
            [] => 0,
            [b'\r', b'\n', ..] => 2,
            _ => 1,
        };
        Some((self.length + ending, lines))
    }
}

/// The next quote that is not doubled, and whether doubled ones came before it.
#[inline]
fn closing_quote(bytes: &[u8], start: usize) -> Option<(usize, bool)> {
    let mut from = start;
    loop {
        let at = from + memchr(b'"', &bytes[from..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some((at, from > start));
        }
        from = at + 2;
    }
}

#[inline]
fn line_breaks(bytes: &[u8]) -> usize {
    memchr2_iter(b'\r', b'\n', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n")).count()
}

type ReadPiece<'a> = &'a mut dyn FnMut(&mut Vm, &mut [u8]) -> Result<usize>;

struct Source<'a> {
    read: ReadPiece<'a>,
    decoder: Decoder,
    piece: Vec<u8>,
}

/// CSV text, of which only the part from [`Records::position`] on is kept.
pub(super) struct Records<'a> {
    pub(super) function: &'static str,
    text: Cow<'a, str>,
    /// How much has been dropped from the front of `text`. Offsets include it.
    dropped: usize,
    /// `None` once all the text has come.
    source: Option<Source<'a>>,
    pub(super) position: Cursor,
}

impl<'a> Records<'a> {
    pub(super) fn whole(function: &'static str, text: &'a str) -> Records<'a> {
        let position = Cursor { offset: 0, line: 1 };
        Records { function, text: without_bom(text).into(), dropped: 0, source: None, position }
    }

    pub(super) fn streamed(function: &'static str, read: ReadPiece<'a>) -> Records<'a> {
        let source = Source { read, decoder: UTF_8.new_decoder(), piece: vec![0; PIECE] };
        Records { source: Some(source), ..Records::whole(function, "") }
    }

    pub(super) fn error(&self, line: usize, problem: impl Display) -> Error {
        malformed(self.function, "csv", format!("line {line}: {problem}")).with("line", line)
    }

    /// Reads more text: as much again as is held, once that is long, so that a huge record is scanned
    /// only a few times.
    fn fill(&mut self, vm: &mut Vm) -> Result<()> {
        let text = self.text.to_mut();
        text.drain(..self.position.offset - self.dropped);
        self.dropped = self.position.offset;
        let wanted = if text.len() < PIECE { text.len() + 1 } else { 2 * text.len() };
        vm.runtime().reserve(text.len())?;
        while let Some(source) = self.source.as_mut().filter(|_| text.len() < wanted) {
            vm.poll()?;
            let count = (source.read)(vm, &mut source.piece)?;
            // The most that a piece grows by, from UTF-16, with room for a character held over.
            text.reserve(2 * count + 16);
            let (outcome, _) = source.decoder.decode_to_string_without_replacement(
                &source.piece[..count],
                text,
                count == 0,
            );
            if outcome != DecoderResult::InputEmpty {
                let line = self.position.line + line_breaks(text.as_bytes());
                return Err(self
                    .error(line, "the text is not valid UTF-8")
                    .hint("save it as UTF-8"));
            }
            if count == 0 {
                self.source = None;
            }
        }
        Ok(())
    }

    /// Moves `cursor` past one line, whatever quotes it has, and returns it. `None` at the end.
    pub(super) fn line(&mut self, vm: &mut Vm, cursor: &mut Cursor) -> Result<Option<&str>> {
        loop {
            let start = cursor.offset - self.dropped;
            let rest = &self.text.as_bytes()[start..];
            let length = memchr2(b'\r', b'\n', rest).unwrap_or(rest.len());
            match &rest[length..] {
                [] | [b'\r'] if self.source.is_some() => self.fill(vm)?,
                _ if rest.is_empty() => return Ok(None),
                ending => {
                    cursor.offset +=
                        length + if ending.starts_with(b"\r\n") { 2 } else { ending.len().min(1) };
                    cursor.line += 1;
                    return Ok(Some(&self.text[start..start + length]));
                }
            }
        }
    }

    /// Reads into `record` the next one that is not blank, from `ahead` or else from the position,
    /// and moves that past it. Returns whether there was one.
    #[inline]
    pub(super) fn next(
        &mut self,
        vm: &mut Vm,
        mut ahead: Option<&mut Cursor>,
        delimiters: &Delimiters,
        record: &mut Record,
    ) -> Result<bool> {
        loop {
            let cursor = ahead.as_deref_mut().unwrap_or(&mut self.position);
            let rest = &self.text[cursor.offset - self.dropped..];
            let most_cells = vm.runtime().limits().allocation / size_of::<Cell>();
            match record.scan(rest, self.source.is_none(), delimiters, most_cells) {
                None if record.cells.len() > most_cells => return Err(vm.runtime().too_large()),
                None => self.fill(vm)?,
                Some((0, _)) => return Ok(false),
                Some((length, lines)) => {
                    (record.start, record.line) = (cursor.offset, cursor.line);
                    *cursor = Cursor { offset: cursor.offset + length, line: cursor.line + lines };
                    let is_empty = |cell: &Cell| cell.content.is_empty() && !cell.is_quoted;
                    let is_blank = record.cells.iter().all(is_empty)
                        || record.cells.len() == 1 && rest[..record.length].trim().is_empty();
                    if record.is_unclosed || !is_blank {
                        return Ok(true);
                    }
                }
            }
        }
    }

    /// The text of a record that has just been read.
    #[inline]
    pub(super) fn raw(&self, record: &Record) -> &str {
        &self.text[record.start - self.dropped..][..record.length]
    }

    /// The cells of a record that has just been read.
    #[inline]
    pub(super) fn cells(&self, record: &Record) -> impl Iterator<Item = Cow<'_, str>> {
        let raw = self.raw(record);
        record.cells.iter().map(move |cell| {
            let content = &raw[cell.content.clone()];
            if cell.is_escaped { content.replace("\"\"", "\"").into() } else { content.into() }
        })
    }

    /// Whether a space follows each delimiter of a record that has just been read.
    pub(super) fn is_padded(&self, record: &Record) -> bool {
        let (raw, cells) = (self.raw(record), &record.cells);
        cells.len() > 1
            && cells[..cells.len() - 1]
                .iter()
                .all(|cell| raw[cell.end..].chars().nth(1) == Some(' '))
    }

    /// Whether `delimiter` ends a cell of a record that has just been read.
    pub(super) fn uses(&self, record: &Record, delimiter: char) -> bool {
        record.cells.iter().any(|cell| self.raw(record)[cell.end..].starts_with(delimiter))
    }
}
