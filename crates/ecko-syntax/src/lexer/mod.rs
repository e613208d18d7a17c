//! Turns source text into tokens.
//!
//! Lexing cannot fail: a mistake is reported and becomes [`Kind::Error`], so that one run shows
//! them all. The parser relies on three things. Brackets balance, since a missing one is added with
//! an empty span and a stray one is dropped. A newline is a token only where it could end a
//! statement, and never twice in a row. The code in a string's holes is in the same stream.

mod escape;
mod number;
mod scan;
mod text;

use logos::Logos;

use crate::ast::Literal;
use crate::problems::Problems;
use crate::token::{Kind, Token, continues_word};
use crate::{Diagnostic, DiagnosticKind, Span, with_stack};

pub(crate) struct Lexer<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token>,
    pub literals: Vec<Literal>,
    pub comments: Vec<Span>,
    pub problems: Problems<'a>,
    max_depth: usize,
    /// The brackets that are open, outermost first.
    open: Vec<Bracket>,
    /// A line end that becomes a token unless the next line continues the statement.
    line_end: Option<usize>,
    /// The `type` or `template` that began the current statement, directly inside the innermost bracket.
    declaration: Option<Kind>,
    previous: Kind,
    unclosed_holes: usize,
}

#[derive(Clone, Copy)]
struct Bracket {
    kind: Kind,
    span: Span,
    /// The declaration that goes on after the bracket closes.
    outer_declaration: Option<Kind>,
}

fn span(start: usize, end: usize) -> Span {
    Span { start: start as u32, end: end as u32 }
}

fn closer_of(opener: Kind) -> Kind {
    match opener {
        Kind::ParenOpen => Kind::ParenClose,
        Kind::BracketOpen => Kind::BracketClose,
        Kind::HoleOpen => Kind::HoleClose,
        _ => Kind::BraceClose,
    }
}

/// Whether a statement goes on after a line that ends in `last`. A type can end in `>` or `??`,
/// so the parser decides for those.
fn expects_more(last: Kind) -> bool {
    use Kind::*;
    match last {
        Greater | Coalesce => false,
        Assign | FatArrow | Pipe | BlockOpen | Newline => true,
        _ => last.binary_operator().is_some() || last.compound_operator().is_some(),
    }
}

/// Unicode's next line, line separator and paragraph separator.
fn is_foreign_line_end(character: char) -> bool {
    matches!(character, '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn foreign_line_end(character: char) -> Diagnostic {
    Diagnostic::error(format!("U+{:04X} is not a line end that Ecko reads", character as u32))
        .hint("save the file with LF, CRLF or CR line ends")
}

/// The span of each token and the lexical errors, for fuzzing the lexer without the parser.
#[doc(hidden)]
pub fn lex(source: &std::sync::Arc<crate::Source>) -> (Vec<Span>, Vec<Diagnostic>) {
    let lexer = Lexer::run(source.text(), crate::DEFAULT_MAX_DEPTH, Problems::new(source));
    (lexer.tokens.iter().map(|token| token.span).collect(), lexer.problems.in_source_order())
}

impl<'a> Lexer<'a> {
    pub fn run(text: &'a str, max_depth: usize, problems: Problems<'a>) -> Lexer<'a> {
        let mut lexer = Lexer {
            text,
            tokens: Vec::with_capacity(text.len() / 4 + 1),
            literals: Vec::new(),
            comments: Vec::new(),
            problems,
            max_depth,
            open: Vec::new(),
            line_end: None,
            declaration: None,
            previous: Kind::Newline,
            unclosed_holes: 0,
        };
        lexer.code(0, text.len(), false);
        lexer.close_down_to(0);
        let end = lexer.tokens.last().map_or(0, |last| last.span.end);
        lexer.push(Kind::End, Span { start: end, end });
        lexer
    }

    /// Lexes the whole file, or the inside of a hole.
    fn code(&mut self, start: usize, end: usize, in_hole: bool) {
        let mut logos = Kind::lexer(&self.text[..end]);
        logos.bump(start);
        while let Some(kind) = logos.next() {
            let (from, to) = (logos.span().start, logos.span().end);
            let kind = kind.unwrap_or(Kind::Error);
            let next = match kind {
                Kind::Newline => {
                    self.line_end.get_or_insert(from);
                    continue;
                }
                Kind::Hash if !in_hole => self.comment(from),
                _ => {
                    if let Some(line_end) = self.line_end.take() {
                        self.start_line(line_end, kind, to);
                    }
                    self.token(kind, from, to, end, in_hole)
                }
            };
            if self.problems.stopped {
                return;
            }
            if next != to {
                logos.bump(next - to);
            }
        }
    }

    /// Adds the token that starts at `from`, and returns where it ends.
    #[inline]
    fn token(&mut self, kind: Kind, from: usize, to: usize, limit: usize, in_hole: bool) -> usize {
        let here = span(from, to);
        match kind {
            _ if kind.is_word() => return self.word(kind, from, to, limit),
            Kind::Number => self.number(here),
            Kind::Quote => return self.string(from, limit),
            Kind::RawQuote => return self.raw_string(from, limit),
            Kind::BytesQuote => return self.bytes(from, limit),
            Kind::EscapedQuote if in_hole => return self.escaped_string(from, limit),
            Kind::ParenOpen | Kind::BracketOpen | Kind::BlockOpen => self.open_bracket(kind, here),
            Kind::ParenClose | Kind::BracketClose | Kind::BraceClose => self.close(kind, here),
            Kind::Colon => self.colon(here),
            Kind::Semicolon => {
                self.declaration = None;
                self.push(kind, here);
            }
            Kind::Error | Kind::Hash | Kind::EscapedQuote => return self.unknown(from, to, limit),
            _ => self.push(kind, here),
        }
        to
    }

    #[inline]
    fn push(&mut self, kind: Kind, span: Span) {
        self.tokens.push(Token { kind, span, literal: 0 });
        self.previous = kind;
    }

    fn push_literal(&mut self, kind: Kind, span: Span, literal: Literal) {
        self.tokens.push(Token { kind, span, literal: self.literals.len() as u32 });
        self.literals.push(literal);
        self.previous = kind;
    }

    fn push_error(&mut self, span: Span, error: Diagnostic) {
        self.problems.add(span, error);
        self.push(Kind::Error, span);
    }

    fn innermost(&self) -> Kind {
        self.open.last().map_or(Kind::BlockOpen, |bracket| bracket.kind)
    }

    fn is_declaring(&self, keyword: Kind) -> bool {
        self.declaration == Some(keyword)
    }

    fn line_end_from(&self, from: usize, limit: usize) -> usize {
        self.text[from..limit].find('\n').map_or(limit, |length| from + length)
    }

    fn comment(&mut self, from: usize) -> usize {
        let end = self.line_end_from(from, self.text.len());
        self.comments.push(span(from, end));
        // Some editors start a new line at one of these, so what follows would look like code.
        let comment = self.text[from..end].trim_end();
        if !comment.is_ascii()
            && let Some((at, mark)) =
                comment.char_indices().find(|(_, it)| is_foreign_line_end(*it))
        {
            self.problems.add(span(from + at, from + at + mark.len_utf8()), foreign_line_end(mark));
        }
        end
    }

    /// Decides whether the line end before `first`, which ends at `after`, ends a statement.
    fn start_line(&mut self, line_end: usize, first: Kind, after: usize) {
        if self.innermost() != Kind::BlockOpen && self.only_starts_statement(first, after) {
            // A bracket was left open. Closing it here keeps the rest of the file readable.
            let is_kept = |open: &Bracket| matches!(open.kind, Kind::BlockOpen | Kind::HoleOpen);
            self.close_down_to(self.open.iter().rposition(is_kept).map_or(0, |at| at + 1));
        }
        let continues = match first {
            Kind::Pipe | Kind::Dot | Kind::Else | Kind::Catch | Kind::Finally => true,
            Kind::Bar => self.is_declaring(Kind::Type),
            _ => false,
        };
        if self.innermost() == Kind::BlockOpen && !continues && !expects_more(self.previous) {
            self.push(Kind::Newline, span(line_end, line_end + 1));
            self.declaration = None;
        }
    }

    fn only_starts_statement(&self, first: Kind, after: usize) -> bool {
        use Kind::*;
        matches!(first, Let | Mut | Import | Export | Type | Template | Fn)
            && self.text[after..]
                .strip_prefix(' ')
                .is_some_and(|rest| rest.starts_with(continues_word))
    }

    #[inline]
    fn word(&mut self, mut kind: Kind, from: usize, mut to: usize, limit: usize) -> usize {
        if self.text.as_bytes().get(to).is_some_and(|next| !next.is_ascii()) {
            let end = self.word_end(to, limit);
            if end > to {
                (kind, to) = (Kind::Name, end);
            }
        }
        match kind {
            _ if self.previous == Kind::Dot => kind = Kind::Name,
            Kind::Name if &self.text.as_bytes()[from..to] == b"sql" => {
                let rest = self.text[to..limit].trim_start_matches([' ', '\t']);
                if rest.starts_with('{') && self.previous != Kind::Import {
                    return self.sql(from, limit - rest.len(), limit);
                }
            }
            Kind::Type | Kind::Template if self.innermost() == Kind::BlockOpen => {
                let is_key = self.text[to..].trim_start_matches(' ').starts_with(':');
                if !is_key {
                    self.declaration = Some(kind);
                }
            }
            _ => {}
        }
        self.push(kind, span(from, to));
        to
    }

    /// Letters outside ASCII are matched here: as a pattern they would make a huge state machine.
    fn word_end(&self, from: usize, limit: usize) -> usize {
        limit - self.text[from..limit].trim_start_matches(continues_word).len()
    }

    fn colon(&mut self, here: Span) {
        if let [.., brace, key] = &mut self.tokens[..]
            && brace.kind == Kind::BlockOpen
            && (key.kind.is_word() || key.kind == Kind::String)
            && let Some(bracket) = self.open.last_mut()
        {
            brace.kind = Kind::MapOpen;
            bracket.kind = Kind::MapOpen;
        }
        self.push(Kind::Colon, here);
    }

    fn open_bracket(&mut self, kind: Kind, span: Span) {
        if self.open.len() >= self.max_depth {
            self.problems.too_deep(span, self.max_depth);
        }
        self.open.push(Bracket { kind, span, outer_declaration: self.declaration.take() });
        self.push(kind, span);
    }

    fn pop_bracket(&mut self) -> Option<Bracket> {
        let bracket = self.open.pop()?;
        self.declaration = bracket.outer_declaration;
        Some(bracket)
    }

    fn close(&mut self, closer: Kind, here: Span) {
        let opener = (self.open.iter())
            .rposition(|open| closer_of(open.kind) == closer || open.kind == Kind::HoleOpen)
            .filter(|&at| self.open[at].kind != Kind::HoleOpen);
        let Some(at) = opener else {
            let message = format!("this `{}` closes nothing", &self.text[here.range()]);
            return self.push_error(here, Diagnostic::error(message));
        };
        self.close_down_to(at + 1);
        self.pop_bracket();
        self.push(closer, here);
    }

    /// Reports and closes the brackets that are open beyond `depth`.
    fn close_down_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(bracket) = self.pop_bracket()
        {
            let message = format!("this `{}` is never closed", &self.text[bracket.span.range()]);
            self.problems.add(
                bracket.span,
                Diagnostic::error(message).kind(DiagnosticKind::UnclosedBracket),
            );
            let end = self.tokens.last().map_or(0, |last| last.span.end);
            self.push(closer_of(bracket.kind), Span { start: end, end });
        }
    }

    /// Lexes the hole whose braces are at `open` and `close`.
    fn hole(&mut self, open: usize, close: usize) {
        self.open_bracket(Kind::HoleOpen, span(open, open + 1));
        let depth = self.open.len();
        if !self.problems.stopped {
            with_stack(|| self.code(open + 1, close, true));
        }
        self.close_down_to(depth);
        self.pop_bracket();
        self.line_end = None;
        self.push(Kind::HoleClose, span(close, close + 1));
    }

    /// Handles a character that starts no token of ASCII.
    fn unknown(&mut self, from: usize, to: usize, limit: usize) -> usize {
        let character = self.text[from..].chars().next().unwrap_or_default();
        let mut end = to.max(from + character.len_utf8());
        if character.is_alphabetic() {
            end = self.word_end(end, limit);
            self.push(Kind::Name, span(from, end));
            return end;
        }
        let code = format!("U+{:04X}", character as u32);
        let error = match character {
            '\0' => {
                let error =
                    Diagnostic::error("this file holds a NUL byte, so it is not Ecko source");
                let hint = "it may be a binary file, or UTF-16 text; save source as UTF-8";
                self.problems.stop(span(from, end), error.hint(hint));
                return end;
            }
            '“' | '”' | '‘' | '’' => {
                // The quoted words are not code, so they are part of the same mistake.
                let partner =
                    if matches!(character, '“' | '”') { ['”', '"'] } else { ['’', '\''] };
                let mut rest = self.text[end..limit].char_indices();
                let stop = rest.find(|(_, next)| partner.contains(next) || *next == '\n');
                end = match stop {
                    Some((at, '\n')) => end + at,
                    Some((at, quote)) => end + at + quote.len_utf8(),
                    None => limit,
                };
                Diagnostic::error(format!("`{character}` is a curly quote"))
                    .hint("write strings with straight quotes: \"text\" or 'text'")
            }
            _ if is_foreign_line_end(character) => foreign_line_end(character),
            _ if character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}') => {
                let what = match character {
                    '\u{a0}' | '\u{202f}' => "a no-break space",
                    _ => "an unusual space",
                };
                let error = Diagnostic::error(format!("{what} ({code}) stands in the code"));
                self.problems.add(span(from, end), error.hint("replace it with an ordinary space"));
                return end;
            }
            _ if character.is_control() => {
                Diagnostic::error(format!("unexpected character {code}"))
            }
            _ => {
                let error = Diagnostic::error(format!("unexpected character `{character}`"));
                match character {
                    _ if self.innermost() == Kind::HoleOpen => error.hint(LITERAL_BRACE),
                    '~' => error.hint("write `bnot` to invert bits"),
                    '`' => error.hint("write strings with quotes: \"total: {total}\""),
                    _ => error,
                }
            }
        };
        self.push_error(span(from, end), error);
        end
    }
}

pub(crate) const LITERAL_BRACE: &str =
    "`{` in a string starts a hole; write `\\{` for the character, or use a raw string r\"...\"";
