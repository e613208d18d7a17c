//! The small changes that can be made to a file.
//!
//! Each is an edit of the text, so the diff that a report shows is exactly what was run.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::{fs, mem};

use ecko::{Engine, Source};
use ecko_check::{Meaning, Resolution};
use ecko_events::mutation::{Edit, Mutant, Subject};
use ecko_project::{Graph, Purpose};
use ecko_syntax::Span;
use ecko_syntax::ast::*;
use ecko_syntax::visit::{self, Visitor};

use crate::door::{Decimal, Outline, Point};
use crate::outline::mark;

/// Builtins that take the same arguments and do the opposite.
const OPPOSITES: [(&str, &str); 7] = [
    ("min", "max"),
    ("any", "all"),
    ("first", "last"),
    ("take", "drop"),
    ("floor", "ceil"),
    ("upper", "lower"),
    ("starts_with", "ends_with"),
];

/// Reads the file at `path`, and lists its mutants. An error says why it has none.
pub fn subject(name: String, path: PathBuf) -> Result<Subject, String> {
    let bytes = fs::read(&path).map_err(|error| error.to_string())?;
    let source = Source::decode("it", &bytes).map_err(|error| error.message)?;
    let module = Engine::builder().load(&mut Graph::default(), source.clone(), None, Purpose::Run);
    if let Some(error) = module.syntax.errors.first() {
        let line = error.location.as_ref().map_or(1, |location| location.line());
        return Err(format!("syntax error on line {line}"));
    }
    let file = &module.syntax.file;
    let mut finder = Finder {
        source: &source,
        resolution: &module.resolution,
        starts: Outline::of(file).starts.into_iter().collect(),
        context: Context::default(),
        mutants: Vec::new(),
    };
    finder.block(&file.body);
    let is_mark = |comment: &&Span| {
        let is_gap = |letter: char| !letter.is_alphabetic() && letter != '-';
        source.slice(**comment).split(is_gap).any(|word| word == "no-mutate")
    };
    let marks = file.comments.iter().filter(is_mark);
    let exempt: BTreeSet<_> = marks.map(|mark| source.line(mark.start)).collect();
    let mut mutants = finder.mutants;
    mutants.retain(|mutant| exempt.range(mutant.lines.clone()).next().is_none());
    mutants.sort_by_cached_key(|Mutant { edit, .. }| {
        (edit.range.start, edit.range.end, edit.replacement.clone())
    });
    mutants.dedup_by(|a, b| a.edit == b.edit);
    Ok(Subject { name, path, text: source.text().to_owned(), mutants })
}

struct Finder<'a> {
    source: &'a Source,
    resolution: &'a Resolution,
    starts: HashSet<Span>,
    context: Context,
    mutants: Vec<Mutant>,
}

#[derive(Clone, Copy, Default)]
struct Context {
    point: Option<Span>,
    is_ahead: bool,
    in_prompt: bool,
}

impl<'a> Visitor<'a> for Finder<'a> {
    fn block(&mut self, block: &'a Block) {
        for (index, statement) in block.statements.iter().enumerate() {
            self.at(start_of(statement), |this| {
                if this.can_drop(statement) {
                    // The one before it must not become the block's value.
                    let is_last = index + 1 == block.statements.len();
                    this.add(
                        "statement",
                        statement.span.range(),
                        if is_last { "null" } else { "" },
                    );
                }
                if let StatementKind::Assign(assign) = &statement.kind {
                    this.assignment(statement.span, assign);
                }
                visit::walk_statement(this, statement);
            });
        }
    }

    fn function(&mut self, function: &'a Function) {
        let statements = match &function.body.kind {
            ExprKind::Block(block) => &block.statements[..],
            _ => &[],
        };
        let entry = statements.first().map(start_of).filter(|first| self.starts.contains(first));
        let point = Some(entry.unwrap_or(function.body.span));
        self.within(Context { point, is_ahead: true, in_prompt: false }, |this| {
            function.parameters.iter().for_each(|parameter| this.parameter(parameter));
            function.attributes.iter().for_each(|attribute| this.attribute(attribute));
        });
        self.within(Context { point, is_ahead: false, in_prompt: function.is_template }, |this| {
            match statements.last().map(|last| &last.kind) {
                Some(StatementKind::Expr(last)) => this.result(function, last),
                None => this.result(function, &function.body),
                Some(_) => {}
            }
            this.expr(&function.body);
        });
    }

    fn variant(&mut self, variant: &'a Variant) {
        let context = Context { point: None, is_ahead: true, in_prompt: false };
        self.within(context, |this| visit::walk_variant(this, variant));
    }

    fn expr(&mut self, expr: &'a Expr) {
        let in_prompt = self.context.in_prompt || matches!(expr.kind, ExprKind::Ai(_));
        self.within(Context { in_prompt, ..self.context }, |this| {
            this.at(expr.span, |this| {
                this.change(expr);
                visit::walk_expr(this, expr);
            });
        });
    }

    fn arm(&mut self, arm: &'a Arm) {
        arm.guard.iter().for_each(|guard| self.condition("guard", guard));
        visit::walk_arm(self, arm);
    }

    fn text_part(&mut self, part: &'a TextPart) {
        match part {
            TextPart::Hole(value) | TextPart::Input(value) => {
                let (text, Range { start, end }) = (self.source.text(), value.span.range());
                if let Some((open, close)) = text[..start].rfind('{').zip(text[end..].find('}')) {
                    let kind = if self.context.in_prompt { "prompt hole" } else { "hole" };
                    self.add(kind, open..end + close + 1, "");
                }
            }
            TextPart::If { condition, .. } => self.condition("condition", condition),
            TextPart::For { source, .. } => self.add("loop", source.span.range(), "[]"),
            TextPart::Plain(_) => {}
        }
        visit::walk_text_part(self, part);
    }
}

impl<'a> Finder<'a> {
    fn within(&mut self, context: Context, inside: impl FnOnce(&mut Self)) {
        let outer = mem::replace(&mut self.context, context);
        inside(self);
        self.context = outer;
    }

    /// Goes into the code at `span`, which may be a point of its own.
    fn at(&mut self, span: Span, inside: impl FnOnce(&mut Self)) {
        let own = Context { point: Some(span), is_ahead: false, ..self.context };
        self.within(if self.starts.contains(&span) { own } else { self.context }, inside);
    }

    fn add(&mut self, kind: &'static str, range: Range<usize>, replacement: &str) {
        if self.source.text()[range.clone()] == *replacement {
            return;
        }
        let line = |offset: usize| self.source.line(offset as u32);
        self.mutants.push(Mutant {
            kind,
            lines: line(range.start)..=line(range.end - 1),
            edit: Edit { range, replacement: replacement.to_owned() },
            point: self.context.point.map(|span| mark(Point::Start(span))),
            is_ahead: self.context.is_ahead,
            verdict: None,
            judge: 0,
        });
    }

    /// `range` with the white space after it.
    fn and_space(&self, range: Range<usize>) -> Range<usize> {
        let text = self.source.text();
        range.start..text.len() - text[range.end..].trim_start().len()
    }

    /// `range` with the white space before it.
    fn space_and(&self, range: Range<usize>) -> Range<usize> {
        self.source.text()[..range.start].trim_end().len()..range.end
    }

    /// Where `symbol` stands between two operands. Their spans leave out any parentheses.
    fn find_operator(&self, left: &Expr, symbol: &str, right: &Expr) -> Option<Range<usize>> {
        let end = right.span.start as usize;
        let mut gap = self.source.text().get(left.span.end as usize..end)?;
        loop {
            gap = gap.trim_start_matches(|letter: char| letter.is_whitespace() || letter == ')');
            if !gap.starts_with('#') {
                let start = end - gap.len();
                return gap.starts_with(symbol).then_some(start..start + symbol.len());
            }
            gap = gap.split_once('\n')?.1;
        }
    }

    fn can_drop(&self, statement: &Statement) -> bool {
        let declares = |name| matches!(self.resolution.meaning(name), Meaning::Declares(_));
        match &statement.kind {
            StatementKind::Assign(assign) => {
                !statement.exported && !assign.target.names().iter().any(declares)
            }
            StatementKind::Expr(expr) => matches!(
                expr.kind,
                ExprKind::Call(..)
                    | ExprKind::Pipe(..)
                    | ExprKind::Ai(_)
                    | ExprKind::Unary(UnaryOp::Await, _)
                    | ExprKind::Return(_)
                    | ExprKind::Break(_)
                    | ExprKind::Continue
            ),
            _ => false,
        }
    }

    fn assignment(&mut self, span: Span, Assign { operator, value, .. }: &Assign) {
        let Some(operator) = operator.filter(|_| !is_collection(value)) else { return };
        let head = self.source.slice(Span { end: value.span.start, ..span });
        if let Some(at) = head.rfind(&format!("{operator}=")) {
            let start = span.start as usize + at;
            for (kind, other) in rivals(operator) {
                self.add(kind, start..start + operator.symbol().len(), other.symbol());
            }
        }
    }

    fn attribute(&mut self, attribute: &'a Attribute) {
        if attribute.kind != AttributeKind::Tool {
            self.add("contract", self.and_space(attribute.span.range()), "");
            // What a contract in words means is up to a model.
            if !matches!(attribute.value.kind, ExprKind::Literal(_)) {
                self.expr(&attribute.value);
            }
        }
    }

    /// Has a named function give the plainest value of its type in place of `last`.
    fn result(&mut self, function: &Function, last: &Expr) {
        let is_plain = matches!(last.kind, ExprKind::Literal(_) | ExprKind::Block(_));
        if function.name.is_none() || function.is_template || is_plain {
            return;
        }
        let is_loop = matches!(last.kind, ExprKind::For(_) | ExprKind::While(..));
        let defaults: &[&str] = match function.returns.as_ref().map(|it| &it.kind) {
            Some(TypeKind::Named { path, .. }) => match path.last().map(|it| it.text.as_str()) {
                Some("Int") => &["0"],
                Some("Float") => &["0.0"],
                Some("Decimal") => &["0m"],
                Some("String") => &["\"\""],
                Some("Bool") => &["true", "false"],
                Some("List") => &["[]"],
                Some("Map") => &["({})"],
                _ => &[],
            },
            Some(TypeKind::Shape(_)) => &[],
            None if is_loop => &[],
            Some(TypeKind::Optional(_)) | None => &["null"],
        };
        self.at(last.span, |this| {
            defaults.iter().for_each(|default| this.add("result", last.span.range(), default));
        });
    }

    fn condition(&mut self, kind: &'static str, condition: &Expr) {
        self.add(kind, condition.span.range(), "true");
        self.add(kind, condition.span.range(), "false");
    }

    /// The changes to `expr` itself, and not to what is inside it.
    fn change(&mut self, expr: &Expr) {
        let whole = expr.span.range();
        match &expr.kind {
            ExprKind::Literal(literal) => {
                another(literal).inspect(|other| self.add("literal", whole, other));
            }
            ExprKind::Name(name) if self.resolution.meaning(name) == Meaning::Builtin => {
                let mut pairs = OPPOSITES.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
                if let Some((_, opposite)) = pairs.find(|(own, _)| name.text == *own) {
                    self.add("builtin", whole, opposite);
                }
            }
            ExprKind::Unary(operator @ (UnaryOp::Not | UnaryOp::Negate), _) => {
                let length = if *operator == UnaryOp::Not { "not".len() } else { "-".len() };
                self.add("negation", self.and_space(whole.start..whole.start + length), "");
            }
            ExprKind::Binary(operator, left, right) => self.binary(expr, *operator, left, right),
            ExprKind::Pipe(left, right) => {
                let Some(pipe) = self.find_operator(left, "|>", right) else { return };
                match right.kind {
                    ExprKind::Ai(_) => {
                        self.add("piped input", self.and_space(whole.start..pipe.end), "");
                    }
                    _ => self.add("stage", self.space_and(pipe.start..whole.end), ""),
                }
            }
            ExprKind::Map(entries) => entries.iter().for_each(|(_, value)| self.stored(value)),
            ExprKind::Sql { holes, .. } => holes.iter().for_each(|value| self.stored(value)),
            ExprKind::If(branch) => self.condition("condition", &branch.condition),
            ExprKind::While(condition, _) => self.add("loop", condition.span.range(), "false"),
            ExprKind::For(each) => self.add("loop", each.source.span.range(), "[]"),
            ExprKind::Ai(ai) => ai.clauses.iter().for_each(|clause| self.clause(clause)),
            _ => {}
        }
    }

    fn stored(&mut self, value: &Expr) {
        if !matches!(value.kind, ExprKind::Literal(_)) {
            self.add("value", value.span.range(), "0");
        }
    }

    fn binary(&mut self, expr: &Expr, operator: BinaryOp, left: &Expr, right: &Expr) {
        let Some(symbol) = self.find_operator(left, operator.symbol(), right) else { return };
        let whole = expr.span.range();
        let without_right = self.space_and(symbol.start..whole.end);
        match operator {
            BinaryOp::Coalesce => self.add("fallback", without_right, ""),
            BinaryOp::In => {
                self.add("negation", whole, &format!("(not ({}))", self.source.slice(expr.span)));
            }
            // Any other operator would only raise an error here.
            BinaryOp::Add if is_collection(left) || is_collection(right) => {
                self.add("operand", without_right, "");
                if !matches!(left.kind, ExprKind::Binary(BinaryOp::Add, ..)) {
                    self.add("operand", self.and_space(whole.start..symbol.end), "");
                }
            }
            _ => {
                for (kind, other) in rivals(operator) {
                    self.add(kind, symbol.clone(), other.symbol());
                }
            }
        }
    }

    fn clause(&mut self, clause: &AiClause) {
        match clause {
            AiClause::Using(Expr { kind: ExprKind::List(tools), span }) => {
                for tool in tools {
                    let others = tools.iter().filter(|other| other.span != tool.span);
                    let others: Vec<_> = others.map(|it| self.source.slice(it.span)).collect();
                    self.add("tool", span.range(), &format!("[{}]", others.join(", ")));
                }
            }
            AiClause::Using(tools) => self.add("tool", tools.span.range(), "[]"),
            AiClause::With(operand) | AiClause::On(operand) => {
                let Range { start, end } = operand.span.range();
                let before = self.source.text()[..start].trim_end();
                if let Some(before) = before.strip_suffix(clause.keyword()) {
                    self.add("clause", self.space_and(before.len()..end), "");
                }
            }
            AiClause::Votes(_) | AiClause::Via(_) | AiClause::Stream => {}
        }
    }
}

/// The span that is the statement's point, if it has one.
fn start_of(statement: &Statement) -> Span {
    if let StatementKind::Expr(expr) = &statement.kind { expr.span } else { statement.span }
}

/// Whether `expr` is plainly text or a list.
fn is_collection(expr: &Expr) -> bool {
    // A sum of a few terms tells enough, and one of thousands must not take quadratic time.
    let sums = std::iter::successors(Some(expr), |expr| match &expr.kind {
        ExprKind::Binary(BinaryOp::Add, left, _) => Some(&**left),
        _ => None,
    });
    sums.take(4).any(|expr| {
        let term =
            if let ExprKind::Binary(BinaryOp::Add, _, last) = &expr.kind { last } else { expr };
        matches!(
            term.kind,
            ExprKind::Literal(Literal::String(_)) | ExprKind::Text(_) | ExprKind::List(_)
        )
    })
}

/// The operators that could be written for `operator` by mistake, each with the kind of mistake.
fn rivals(operator: BinaryOp) -> Vec<(&'static str, BinaryOp)> {
    use BinaryOp::*;
    let (boundary, opposite) = match operator {
        Less => (Some(LessEqual), Some(GreaterEqual)),
        LessEqual => (Some(Less), Some(Greater)),
        Greater => (Some(GreaterEqual), Some(LessEqual)),
        GreaterEqual => (Some(Greater), Some(Less)),
        Range => (Some(RangeInclusive), None),
        RangeInclusive => (Some(Range), None),
        Equal => (None, Some(NotEqual)),
        NotEqual => (None, Some(Equal)),
        And => (None, Some(Or)),
        Or => (None, Some(And)),
        Add => (None, Some(Subtract)),
        Subtract => (None, Some(Add)),
        Multiply => (None, Some(Divide)),
        Divide | FloorDivide | Remainder => (None, Some(Multiply)),
        BitAnd => (None, Some(BitOr)),
        BitOr | BitXor => (None, Some(BitAnd)),
        ShiftLeft => (None, Some(ShiftRight)),
        ShiftRight => (None, Some(ShiftLeft)),
        In | Coalesce => (None, None),
    };
    let kinds = [("boundary", boundary), ("operator", opposite)];
    kinds.into_iter().filter_map(|(kind, rival)| Some((kind, rival?))).collect()
}

/// Another literal of the same type.
fn another(literal: &Literal) -> Option<String> {
    Some(match literal {
        Literal::Bool(truth) => (!truth).to_string(),
        Literal::Int(1) => "0".to_owned(),
        Literal::Int(number) => number.checked_add(1)?.to_string(),
        Literal::Float(number) if number + 1.0 == *number => "0.0".to_owned(),
        Literal::Float(number) => format!("{:?}", number + 1.0),
        Literal::Decimal(number) => format!("{}m", number.checked_add(Decimal::ONE)?),
        Literal::String(text) if text.is_empty() => "\"mutant\"".to_owned(),
        Literal::String(_) => "\"\"".to_owned(),
        Literal::Null | Literal::Bytes(_) => return None,
    })
}
