//! What every rule shares: the parser's state, error reports, recovery, and the smallest parsers.

use chumsky::input::{Checkpoint, Cursor, InputRef, MapExtra};
use chumsky::inspector::Inspector;
use chumsky::prelude::*;
use ecow::EcoString;

use super::habits;
use crate::ast::{Expr, ExprKind, Literal, Name, NodeId};
use crate::problems::Problems;
use crate::token::{Kind, Token};
use crate::{DEFAULT_MAX_DEPTH, Diagnostic, DiagnosticKind, Span, with_stack};

pub(super) type Tokens<'a> = &'a [Token];
/// Errors go to [`State`], so chumsky's own only say that an optional part is absent.
pub(super) type Extra<'a> = extra::Full<EmptyErr, State<'a>, ()>;
pub(super) type Input<'a, 'p> = InputRef<'a, 'p, Tokens<'a>, Extra<'a>>;
pub(super) type Matched<'a, 'm> = MapExtra<'a, 'm, Tokens<'a>, Extra<'a>>;

pub(super) trait Rule<'a, T>: Parser<'a, Tokens<'a>, T, Extra<'a>> + Copy {}
impl<'a, T, P: Parser<'a, Tokens<'a>, T, Extra<'a>> + Copy> Rule<'a, T> for P {}

pub(super) struct State<'a> {
    text: &'a str,
    tokens: Tokens<'a>,
    literals: Vec<Literal>,
    problems: Problems<'a>,
    next_id: u32,
    depth: usize,
    part_depth: usize,
    max_depth: usize,
    /// The current statement has an error, so further unexpected tokens are only consequences.
    pub recovering: bool,
    /// The innermost bracket is a string's hole, whose author may have meant plain text.
    pub in_hole: bool,
}

impl<'a> Inspector<'a, Tokens<'a>> for State<'a> {
    type Checkpoint = ();
    fn on_token(&mut self, _: &Token) {}
    fn on_save<'p>(&self, _: &Cursor<'a, 'p, Tokens<'a>>) {}
    fn on_rewind<'p>(&mut self, _: &Checkpoint<'a, 'p, Tokens<'a>, ()>) {}
}

impl<'a> State<'a> {
    pub fn new(
        text: &'a str,
        tokens: Tokens<'a>,
        literals: Vec<Literal>,
        problems: Problems<'a>,
        max_depth: usize,
    ) -> State<'a> {
        let (recovering, in_hole) = (false, false);
        State {
            text,
            tokens,
            literals,
            problems,
            next_id: 0,
            depth: 0,
            part_depth: 0,
            max_depth,
            recovering,
            in_hole,
        }
    }

    pub fn finish(self) -> (u32, Vec<Diagnostic>) {
        (self.next_id, self.problems.in_source_order())
    }

    pub fn id(&mut self) -> NodeId {
        self.next_id += 1;
        NodeId(self.next_id - 1)
    }

    pub fn text(&self, token: Token) -> &'a str {
        &self.text[token.span.range()]
    }

    pub fn name(&mut self, text: impl Into<EcoString>, span: Span) -> Name {
        Name { text: text.into(), span, id: self.id() }
    }

    pub fn name_of(&mut self, token: Token) -> Name {
        self.name(self.text(token), token.span)
    }

    /// The value of a literal token, which can be taken only once.
    pub fn literal(&mut self, token: Token) -> Literal {
        match token.kind {
            Kind::True | Kind::False => Literal::Bool(token.kind == Kind::True),
            Kind::Null => Literal::Null,
            _ => std::mem::replace(&mut self.literals[token.literal as usize], Literal::Null),
        }
    }

    pub fn string(&mut self, token: Token) -> EcoString {
        match self.literal(token) {
            Literal::String(text) => text,
            _ => EcoString::new(),
        }
    }

    /// Reports a mistake that does not keep the parser from following the code.
    pub fn report(&mut self, span: Span, error: Diagnostic) {
        if !self.recovering {
            self.problems.add(span, error);
        }
    }

    pub fn deprecated(&mut self, span: Span, form: &str, hint: impl Into<String>) {
        let error = Diagnostic::error(format!("{form} is no longer part of Ecko"));
        self.report(span, error.rule("deprecated-syntax").hint(hint));
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// The text that the tokens `start..end` cover.
    #[inline]
    fn span(&self, start: usize, end: usize) -> Span {
        let start_offset = self.tokens[start].span.start;
        Span {
            start: start_offset,
            end: if end > start { self.tokens[end - 1].span.end } else { start_offset },
        }
    }

    fn describe(&self, token: Token) -> String {
        match token.kind {
            Kind::Newline => "the end of the line".into(),
            Kind::End => "the end of the file".into(),
            Kind::String | Kind::TextOpen => "a string".into(),
            Kind::Bytes => "a bytes literal".into(),
            _ => format!("`{}`", self.text(token)),
        }
    }
}

/// The source text of what a combinator matched.
#[inline]
pub(super) fn matched_span(matched: &mut Matched) -> Span {
    let tokens = matched.span();
    matched.state().span(tokens.start, tokens.end)
}

/// Reading tokens one at a time. The last token, [`Kind::End`], is never consumed.
pub(super) trait Read<'a> {
    fn position(&self) -> usize;
    fn shared(&mut self) -> &mut State<'a>;
    fn advance(&mut self);
    /// Runs a parser that cannot fail here.
    fn run<T>(&mut self, parser: impl Rule<'a, T>) -> T;

    #[inline]
    fn token(&mut self) -> Token {
        let at = self.position();
        self.shared().tokens[at]
    }

    #[inline]
    fn kind(&mut self) -> Kind {
        self.token().kind
    }

    #[inline]
    fn ahead(&mut self, distance: usize) -> Kind {
        let at = self.position() + distance;
        self.shared().tokens.get(at).map_or(Kind::End, |token| token.kind)
    }

    fn previous(&mut self) -> Token {
        let at = self.position().saturating_sub(1);
        self.shared().tokens[at]
    }

    /// The next token's text if it is a name, for words such as `as` that are not reserved.
    fn word(&mut self) -> &'a str {
        let token = self.token();
        if token.kind == Kind::Name { self.shared().text(token) } else { "" }
    }

    /// Consumes a token that is known not to be the end.
    #[inline]
    fn take(&mut self) -> Token {
        let token = self.token();
        self.advance();
        token
    }

    #[inline]
    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind() == kind;
        if found {
            self.advance();
        }
        found
    }

    /// The source text from the token at `start` to the last one consumed.
    #[inline]
    fn since(&mut self, start: usize) -> Span {
        let end = self.position();
        self.shared().span(start, end)
    }

    /// Reports a mistake at the next token, and stays quiet for the rest of the statement.
    #[cold]
    fn fail(&mut self, error: Diagnostic) {
        let (token, previous) = (self.token(), self.previous());
        let state = self.shared();
        let is_added_bracket = token.span.start == token.span.end && token.kind != Kind::End;
        if token.kind != Kind::Error && previous.kind != Kind::Error && !is_added_bracket {
            let hint = state.in_hole.then(|| habits::in_hole(state.text, token).to_owned());
            state.report(token.span, Diagnostic { hint: hint.or(error.hint), ..error });
        }
        state.recovering = true;
    }

    #[cold]
    fn expectation(&mut self, what: &str) -> Diagnostic {
        let token = self.token();
        let kind = match token.kind {
            Kind::End => DiagnosticKind::EndsEarly,
            _ => DiagnosticKind::Syntax,
        };
        Diagnostic::error(format!("expected {what}, found {}", self.shared().describe(token)))
            .kind(kind)
    }

    #[cold]
    fn expected(&mut self, what: &str) {
        let error = self.expectation(what);
        let hint = self.habit().map(String::from);
        self.fail(Diagnostic { hint, ..error });
    }

    /// What to write, if the next token is unexpected because it belongs to another language.
    #[cold]
    fn habit(&mut self) -> Option<&'static str> {
        let at = self.position();
        let state = self.shared();
        habits::at_token(state.text, state.tokens, at)
    }

    #[cold]
    fn expected_with_hint(&mut self, what: &str, hint: impl Into<String>) {
        let error = self.expectation(what);
        self.fail(error.hint(hint));
    }

    /// An empty span just after the last token consumed, for something that is missing.
    fn gap(&mut self) -> Span {
        let end = if self.position() == 0 { 0 } else { self.previous().span.end };
        Span { start: end, end }
    }

    fn invalid(&mut self) -> Expr {
        Expr { kind: ExprKind::Invalid, span: self.gap() }
    }

    /// Skips whole brackets until `stop` holds or the enclosing bracket closes.
    #[cold]
    fn skip_until(&mut self, stop: impl Fn(Kind) -> bool) {
        let mut depth = 0;
        loop {
            let kind = self.kind();
            if kind == Kind::End || depth == 0 && (kind.is_closer() || stop(kind)) {
                return;
            }
            depth += i32::from(kind.is_opener()) - i32::from(kind.is_closer());
            self.advance();
        }
    }

    /// Consumes the bracket that closes the current one, and anything wrongly before it.
    #[inline]
    fn close(&mut self, what: &str) {
        if !self.kind().is_closer() {
            self.expected(what);
            self.skip_until(|_| false);
        }
        if self.kind() != Kind::End {
            self.advance();
        }
    }

    /// Goes one level deeper. Past the limit, the rest of the file is skipped.
    #[inline]
    fn enter(&mut self) {
        let state = self.shared();
        state.depth += 1;
        if state.depth > state.max_depth {
            let limit = state.max_depth;
            self.give_up(limit);
        }
    }

    #[cold]
    fn give_up(&mut self, limit: usize) {
        let span = self.token().span;
        self.shared().problems.too_deep(span, limit);
        while self.kind() != Kind::End {
            self.advance();
        }
    }

    /// As [`Read::nested`], within a pattern, a type or a directive. Later passes recurse over
    /// those without a guard, so their depth has a limit that no setting raises.
    fn nested_part<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        self.shared().part_depth += 1;
        if self.shared().part_depth > DEFAULT_MAX_DEPTH {
            self.give_up(DEFAULT_MAX_DEPTH);
        }
        let output = self.nested(inner);
        self.shared().part_depth -= 1;
        output
    }

    /// Runs `inner` one level deeper. Every cycle of rules goes through here.
    #[inline]
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        self.enter();
        let output = with_stack(|| inner(self));
        self.shared().leave();
        output
    }
}

impl<'a> Read<'a> for Input<'a, '_> {
    #[inline]
    fn position(&self) -> usize {
        *self.cursor().inner()
    }

    #[inline]
    fn shared(&mut self) -> &mut State<'a> {
        self.state()
    }

    #[inline]
    fn advance(&mut self) {
        if self.kind() != Kind::End {
            self.skip();
        }
    }

    #[inline]
    fn run<T>(&mut self, parser: impl Rule<'a, T>) -> T {
        self.parse(parser).expect("a rule recovers from its own errors")
    }
}

/// Makes a parser of a function.
#[inline]
pub(super) fn rule<'a, T>(function: impl Fn(&mut Input<'a, '_>) -> T + Copy) -> impl Rule<'a, T> {
    custom(move |input| Ok(function(input)))
}

/// Matches one token, and fails quietly on any other.
#[inline]
pub(super) fn token<'a>(kind: Kind) -> impl Rule<'a, Token> {
    select! { token @ Token { .. } if token.kind == kind => token }
}

/// Matches a word that is not reserved, and fails quietly on anything else.
pub(super) fn word<'a>(text: &'static str) -> impl Rule<'a, Token> {
    custom(
        move |input: &mut Input<'a, '_>| {
            if input.word() == text { Ok(input.take()) } else { Err(EmptyErr::default()) }
        },
    )
}

/// Matches one token, and reports `what` if it is missing.
#[inline]
pub(super) fn required<'a>(kind: Kind, what: &'static str) -> impl Rule<'a, ()> {
    rule(move |input| {
        if !input.eat(kind) {
            input.expected(what);
        }
    })
}

/// `part`, if `kind` introduces it.
#[inline]
pub(super) fn after<'a, T>(kind: Kind, part: impl Rule<'a, T>) -> impl Rule<'a, Option<T>> {
    token(kind).ignore_then(part).or_not()
}

/// A name that is not reserved.
pub(super) fn name(input: &mut Input) -> Name {
    let token = input.token();
    if token.kind.is_word() && token.kind != Kind::Name {
        let message = format!("`{}` is a reserved word", input.state().text(token));
        let is_declarator = matches!(token.kind, Kind::Let | Kind::Const);
        let hint = input.habit().filter(|_| is_declarator).unwrap_or("choose another name");
        input.fail(Diagnostic::error(message).hint(hint));
    }
    label(input)
}

/// A name or a reserved word.
pub(super) fn label(input: &mut Input) -> Name {
    if input.kind().is_word() {
        let token = input.take();
        return input.state().name_of(token);
    }
    input.expected("a name");
    let gap = input.gap();
    input.state().name("", gap)
}

/// A word or a quoted key.
pub(super) fn key(input: &mut Input) -> Name {
    if input.kind() != Kind::String {
        return label(input);
    }
    let token = input.take();
    let text = input.state().string(token);
    input.state().name(text, token.span)
}

/// Items with commas between them, from the opening bracket, which is next, to the closing one.
#[inline]
pub(super) fn list<'a, T>(item: impl Rule<'a, T>) -> impl Rule<'a, Vec<T>> {
    rule(move |input| {
        let opener = input.take().kind;
        let mut items = Vec::new();
        while !input.kind().is_closer() {
            let next = input.run(item);
            end_item(input, opener);
            push_snugly(input, &mut items, next);
        }
        input.advance();
        items
    })
}

/// Adds an item, leaving no spare room if it is the last in its brackets, since a tree's memory is
/// paid for in page faults. Most lists and blocks hold one item or two, so they start that small.
#[inline]
pub(super) fn push_snugly<T>(input: &mut Input, items: &mut Vec<T>, item: T) {
    let is_last = input.kind().is_closer();
    if is_last || items.is_empty() {
        items.reserve_exact(if is_last { 1 } else { 2 });
    }
    items.push(item);
    if is_last {
        items.shrink_to_fit();
    }
}

#[inline]
fn end_item(input: &mut Input, opener: Kind) {
    // The lexer takes `{ a, b }` in a pattern or an import for a block, and keeps its newlines.
    input.eat(Kind::Newline);
    if input.kind() != Kind::Comma && !input.kind().is_closer() {
        missing_comma(input, opener);
    }
    input.eat(Kind::Comma);
    input.eat(Kind::Newline);
}

#[cold]
fn missing_comma(input: &mut Input, opener: Kind) {
    let what = match opener {
        Kind::ParenOpen => "`,` or `)`",
        Kind::BracketOpen => "`,` or `]`",
        _ => "`,` or `}`",
    };
    match input.kind() {
        Kind::Semicolon => {
            input.expected_with_hint(what, "`;` ends a statement; separate items with `,`")
        }
        Kind::Assign if opener == Kind::ParenOpen => {
            input.expected_with_hint(
                what,
                "pass an argument by name with `name: value`, or compare with `==`",
            );
        }
        _ => input.expected(what),
    }
    input.skip_until(|kind| kind == Kind::Comma);
}
