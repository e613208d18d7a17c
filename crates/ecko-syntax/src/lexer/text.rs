//! Strings, bytes, template bodies and SQL blocks.
//!
//! Each function here is given the offset at which a literal starts and the limit of the code
//! around it, and returns the offset at which the literal ends.

use std::ops::Range;

use ecow::EcoString;

use super::escape::{BLANKS, byte_escape, dedent, text_escape};
use super::scan::{self, Lines, Unclosed};
use super::{LITERAL_BRACE, Lexer, span};
use crate::ast::Literal;
use crate::token::Kind;
use crate::{Diagnostic, DiagnosticKind, Span};

/// The search for the end of each may have read the rest of the file, so reading stops here.
const MAX_UNCLOSED_HOLES: usize = 100;

/// How much of a string's content has a special meaning.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reading {
    Raw,
    Escapes,
    Holes,
    Directives,
}

impl Lexer<'_> {
    /// How many more levels may nest.
    fn room(&self) -> usize {
        self.max_depth.saturating_sub(self.open.len())
    }

    pub(super) fn string(&mut self, from: usize, limit: usize) -> usize {
        let text = &self.text.as_bytes()[..limit];
        let quote = scan::quote_at(text, from);
        let start = from + quote.len();
        let plain_end = scan::plain_end(text, start, quote);
        let (end, reading) = match plain_end {
            Some(end) if !text[start..end].contains(&b'{') => (end, Reading::Escapes),
            _ => {
                let end = scan::string_end(text, start, quote, self.room());
                let colon_follows = |end: usize| matches!(text[end + quote.len()..].trim_ascii_start(), [b':', next, ..] if *next != b':');
                let is_key = match self.previous {
                    Kind::Comma => self.innermost() == Kind::MapOpen,
                    Kind::BlockOpen => {
                        plain_end.is_some_and(colon_follows) && end.map_or(true, colon_follows)
                    }
                    _ => false,
                };
                match (end, plain_end) {
                    (_, Some(end)) if is_key => (end, Reading::Escapes),
                    (Ok(end), _) if end == start + 1 => (end, Reading::Escapes),
                    (Ok(end), _) if self.is_declaring(Kind::Template) => (end, Reading::Directives),
                    (Ok(end), _) => (end, Reading::Holes),
                    (Err(unclosed), end) => {
                        let end = end.map_or(limit, |end| end + quote.len());
                        return self.unclosed(unclosed, span(from, start), end);
                    }
                }
            }
        };
        self.content(span(from, end + quote.len()), start..end, quote.len() == 3, reading)
    }

    pub(super) fn raw_string(&mut self, from: usize, limit: usize) -> usize {
        let text = &self.text.as_bytes()[..limit];
        let quote = scan::quote_at(text, from + 1);
        let start = from + 1 + quote.len();
        let Some(end) = scan::raw_end(text, start, quote) else {
            return self.unclosed(Unclosed::String, span(from, start), limit);
        };
        self.content(span(from, end + quote.len()), start..end, quote.len() == 3, Reading::Raw)
    }

    /// `\"text\"` inside a hole.
    pub(super) fn escaped_string(&mut self, from: usize, limit: usize) -> usize {
        let text = &self.text.as_bytes()[..limit];
        let start = from + 2;
        let Some(end) = scan::plain_end(text, start, &text[from..start]) else {
            self.push_error(span(from, start), never_closed("string").hint(LITERAL_BRACE));
            return limit;
        };
        self.content(span(from, end + 2), start..end, false, Reading::Holes)
    }

    pub(super) fn bytes(&mut self, from: usize, limit: usize) -> usize {
        let text = &self.text.as_bytes()[..limit];
        let mut at = from + 2;
        let Some(end) = scan::plain_end(text, at, b"\"") else {
            return self.unclosed(Unclosed::String, span(from, at), limit);
        };
        let mut bytes = Vec::with_capacity(end - at);
        while at < end {
            let item = match text[at] {
                b'\\' => byte_escape(&text[at..end]),
                byte => byte.is_ascii().then_some((byte, 1)),
            };
            let Some((byte, length)) = item else {
                let error = Diagnostic::error("a bytes literal cannot hold this")
                    .hint(r#"it takes ASCII and the escapes \n \t \r \0 \\ \" \xNN"#);
                self.problems.add(span(at, self.text.ceil_char_boundary(at + 2)), error);
                break;
            };
            bytes.push(byte);
            at += length;
        }
        self.push_literal(Kind::Bytes, span(from, end + 1), Literal::Bytes(bytes));
        end + 1
    }

    /// Reports a literal that `opener` starts, and skips to `end`.
    fn unclosed(&mut self, unclosed: Unclosed, opener: Span, end: usize) -> usize {
        self.report_unclosed(unclosed, opener);
        self.push(Kind::Error, span(opener.start as usize, end));
        // The literal swallowed the brackets that would have closed the open ones.
        self.problems.stopped |= end == self.text.len();
        end
    }

    fn report_unclosed(&mut self, unclosed: Unclosed, opener: Span) {
        match unclosed {
            Unclosed::String => self.problems.add(opener, never_closed("string")),
            Unclosed::Hole(at) => {
                let error = Diagnostic::error("Unclosed interpolation brace in string");
                self.problems.add(span(at, at + 1), error.hint(LITERAL_BRACE));
                self.unclosed_holes += 1;
                self.problems.stopped |= self.unclosed_holes == MAX_UNCLOSED_HOLES;
            }
            Unclosed::TooDeep(at) => self.problems.too_deep(span(at, at + 1), self.max_depth),
        }
    }

    /// Adds the tokens of the string `whole`.
    fn content(
        &mut self,
        whole: Span,
        content: Range<usize>,
        triple: bool,
        reading: Reading,
    ) -> usize {
        let (content, indent) = if triple { dedent(self.text, content) } else { (content, 0) };
        let text = &self.text[..content.end];
        let skip_indent = |at: usize| {
            at + text[at..].bytes().take(indent).take_while(|byte| b" \t".contains(byte)).count()
        };
        let is_special = |byte: u8| match byte {
            b'\n' => indent > 0,
            b'\\' => reading >= Reading::Escapes,
            b'{' => reading >= Reading::Holes,
            _ => false,
        };
        let mut plain = EcoString::new();
        let mut has_holes = false;
        let mut at = skip_indent(content.start);
        while let Some(length) = text[at..].bytes().position(is_special) {
            plain.push_str(&text[at..at + length]);
            at += length;
            match text.as_bytes()[at] {
                b'\n' => {
                    plain.push('\n');
                    at = skip_indent(at + 1);
                }
                b'\\' => {
                    let (character, length) = text_escape(&text[at..]);
                    match character {
                        Ok(character) => plain.push(character),
                        Err(error) => self.problems.add(span(at, at + length), *error),
                    }
                    at += length;
                }
                _ => match scan::hole_end(text.as_bytes(), at, self.room(), Lines::One) {
                    Ok(close) => {
                        if !std::mem::replace(&mut has_holes, true) {
                            self.push(Kind::TextOpen, Span { end: whole.start + 1, ..whole });
                        }
                        let before = self.literals.len();
                        self.push_text(std::mem::take(&mut plain), at);
                        let first = self.tokens.len() + 1;
                        self.hole(at, close);
                        let around = (&text[content.start..at], &text[close + 1..]);
                        at = close + 1;
                        if reading == Reading::Directives
                            && self.mark_directive(first)
                            && let Some(rest_of_line) = self.remove_lone_line(before, around)
                        {
                            at = skip_indent(at + rest_of_line);
                        }
                    }
                    Err(unclosed) => {
                        self.report_unclosed(unclosed, whole);
                        break;
                    }
                },
            }
        }
        plain.push_str(&text[at..]);
        if has_holes {
            self.push_text(plain, content.end);
            self.push(Kind::TextClose, Span { start: whole.end - 1, ..whole });
        } else {
            self.push_literal(Kind::String, whole, Literal::String(plain));
        }
        whole.end as usize
    }

    fn push_text(&mut self, text: EcoString, at: usize) {
        self.push_literal(Kind::Text, span(at, at), Literal::String(text));
    }

    /// Marks the hole whose first token is at `first`, if it is a directive. Returns whether it is
    /// one that has no output of its own.
    fn mark_directive(&mut self, first: usize) -> bool {
        let [head, next, ..] = self.tokens[first..] else { return false };
        let alone = next.kind == Kind::HoleClose;
        let directive = match (head.kind, &self.text[head.span.range()]) {
            (Kind::For, _) => Kind::ForDirective,
            (Kind::If, _) if !self.has_branch(first) => Kind::IfDirective,
            (Kind::Else, _) => Kind::ElseDirective,
            (Kind::Name, "end") if alone => Kind::EndDirective,
            (Kind::Name, "input")
                if next.span.start > head.span.end
                    && next.kind.starts_expression()
                    && next.kind != Kind::Minus =>
            {
                Kind::InputDirective
            }
            _ => return false,
        };
        self.tokens[first].kind = directive;
        directive != Kind::InputDirective
    }

    /// Whether the tokens from `first` on are a whole `if` expression, not just a condition.
    fn has_branch(&self, first: usize) -> bool {
        let mut depth = 0;
        self.tokens[first..].iter().any(|token| {
            let outermost = depth == 0;
            depth += i32::from(token.kind.is_opener()) - i32::from(token.kind.is_closer());
            outermost && matches!(token.kind, Kind::BlockOpen | Kind::FatArrow | Kind::Else)
        })
    }

    /// If a directive has only blanks `around` it on its line, trims those in the literal `before`
    /// it and returns the length of what follows, with the line end.
    fn remove_lone_line(&mut self, before: usize, around: (&str, &str)) -> Option<usize> {
        let (left, right) =
            (around.0.trim_end_matches(BLANKS), around.1.trim_start_matches(BLANKS));
        if !(left.is_empty() || left.ends_with('\n'))
            || !(right.is_empty() || right.starts_with('\n'))
        {
            return None;
        }
        if let Literal::String(text) = &mut self.literals[before] {
            text.truncate(text.trim_end_matches(BLANKS).len());
        }
        Some(around.1.len() - right.len() + usize::from(!right.is_empty()))
    }

    /// An SQL block whose `{` is at `open`.
    pub(super) fn sql(&mut self, from: usize, open: usize, limit: usize) -> usize {
        let text = &self.text[..limit];
        let slot = self.literals.len();
        self.push_literal(Kind::SqlOpen, span(from, open + 1), Literal::Null);
        let mut query = String::new();
        let (mut at, mut in_comment) = (open + 1, false);
        let close = loop {
            let Some(length) = text[at..].find(['{', '}', '\'']) else { break None };
            let next = at + length;
            in_comment = match text[at..next].rsplit_once('\n') {
                Some((_, line)) => line.contains("--"),
                None => in_comment || text[at..next].contains("--"),
            };
            let end = match text.as_bytes()[next] {
                b'}' => break Some(next),
                b'\'' if in_comment => Some(next),
                // A doubled quote reads as two literals side by side, which comes to the same.
                b'\'' => text[next + 1..].find('\'').map(|length| next + 1 + length),
                _ => match scan::hole_end(text.as_bytes(), next, self.room(), Lines::Many) {
                    Err(Unclosed::TooDeep(at)) => {
                        self.problems.too_deep(span(at, at + 1), self.max_depth);
                        None
                    }
                    end => end.ok(),
                },
            };
            let Some(end) = end else { break None };
            if text.as_bytes()[next] == b'{' {
                query.extend([&text[at..next], "?"]);
                self.hole(next, end);
            } else {
                query.push_str(&text[at..=end]);
            }
            at = end + 1;
        };
        if close.is_none() {
            let error = never_closed("`sql` block").hint("check its braces and its `'` quotes");
            self.problems.stop(span(from, open + 1), error);
        }
        query.push_str(&text[at..close.unwrap_or(at)]);
        self.literals[slot] = Literal::String(query.trim().into());
        let end = close.map_or(limit, |close| close + 1);
        self.push(Kind::TextClose, span(close.unwrap_or(limit), end));
        end
    }
}

fn never_closed(what: &str) -> Diagnostic {
    Diagnostic::error(format!("this {what} is never closed")).kind(DiagnosticKind::UnclosedText)
}
