//! Operators, calls, collections and lambdas.

use ecko_syntax::ast::*;
use ecko_syntax::{Span, is_word, with_stack};

use crate::Formatter;
use crate::doc::Doc;
use crate::parentheses::{self, LAMBDA, OPERATOR, PIPE, POSTFIX};

impl<'a> Formatter<'a> {
    pub(crate) fn written(&self, span: Span) -> Doc<'a> {
        self.docs.verbatim(self.source.slice(span))
    }

    pub(crate) fn enclosed_if(&mut self, is_enclosed: bool, expr: &'a Expr) -> Doc<'a> {
        let doc = self.expression(expr);
        let (open, line) = (self.docs.text("("), self.docs.line_or(""));
        match expr.kind {
            _ if !is_enclosed => doc,
            ExprKind::Binary(..) | ExprKind::Pipe(..) => {
                (open + (line.clone() + doc).indent() + line + ")").group()
            }
            _ => open + doc + ")",
        }
    }

    /// `expr` in a place that asks for `level`.
    pub(crate) fn operand(&mut self, level: u16, expr: &'a Expr) -> Doc<'a> {
        self.enclosed_if(parentheses::level(expr) < level, expr)
    }

    /// What an operator, a call, a field or an index applies to.
    fn inner(&mut self, level: u16, expr: &'a Expr) -> Doc<'a> {
        self.unbroken_operand(parentheses::level(expr) < level, expr)
    }

    pub(crate) fn expression(&mut self, expr: &'a Expr) -> Doc<'a> {
        let docs = self.docs;
        let end = expr.span.end;
        with_stack(|| match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Text(_) | ExprKind::Sql { .. } | ExprKind::Invalid => {
                self.written(expr.span)
            }
            ExprKind::Name(name) => self.name(name),
            ExprKind::List(items) => {
                let items = self.sequence(items, end, |item| item.span.start, Self::expression);
                self.list(["[", "]"], "", &items)
            }
            ExprKind::Map(entries) => {
                let entries = self.sequence(
                    entries,
                    end,
                    |(key, _)| key.span.start,
                    |formatter, (key, value)| {
                        formatter.key(key) + ": " + formatter.expression(value)
                    },
                );
                self.list(["{", "}"], " ", &entries)
            }
            ExprKind::Record { constructor, fields } => {
                let constructor = self.expression(constructor);
                let fields = self.sequence(fields, end, argument_start, Self::argument);
                constructor + " " + self.list(["{", "}"], " ", &fields)
            }
            ExprKind::Unary(operator, operand) => {
                let space = if *operator == UnaryOp::Negate { "" } else { " " };
                docs.text(operator.symbol()) + space + self.inner(operator.precedence(), operand)
            }
            ExprKind::Binary(operator, ..) => self.chain(expr, *operator),
            ExprKind::Pipe(..) => self.pipeline(expr),
            ExprKind::Call(callee, arguments) => {
                self.inner(POSTFIX, callee) + self.arguments(arguments, end)
            }
            ExprKind::Field(target, field) => self.inner(POSTFIX, target) + "." + self.name(field),
            ExprKind::Index(target, index) => {
                self.inner(POSTFIX, target) + "[" + self.expression(index) + "]"
            }
            ExprKind::Slice(slice) => {
                let tighter = BinaryOp::Range.precedence() + 1;
                let mut doc = self.inner(POSTFIX, &slice.target) + "[";
                doc += slice.start.as_ref().map(|start| self.operand(tighter, start));
                doc += if slice.inclusive { "..=" } else { ".." };
                doc + slice.end.as_ref().map(|end| self.operand(tighter, end)) + "]"
            }
            ExprKind::Lambda(function) => self.lambda(function),
            ExprKind::Ai(ai) => self.ai(ai),
            ExprKind::Block(block) => self.bare_block(block),
            ExprKind::If(branch) => self.conditional(branch),
            ExprKind::Match(subject, arms) => self.matching(subject, arms, end),
            ExprKind::Try(attempt) => self.attempt(attempt),
            ExprKind::Loop(body) => docs.text("loop ") + self.block(body),
            ExprKind::While(condition, body) => {
                docs.text("while ") + self.head(condition) + " " + self.block(body)
            }
            ExprKind::For(each) => {
                let head = docs.text("for ")
                    + self.binder(each.binder.names())
                    + " in "
                    + self.head(&each.source);
                head + " " + self.block(&each.body)
            }
            ExprKind::Return(value) => self.jump("return", value),
            ExprKind::Break(value) => self.jump("break", value),
            ExprKind::Continue => docs.text("continue"),
        })
    }

    fn jump(&mut self, keyword: &'a str, value: &'a Option<Box<Expr>>) -> Doc<'a> {
        let docs = self.docs;
        docs.text(keyword) + value.as_ref().map(|value| docs.text(" ") + self.expression(value))
    }

    pub(crate) fn key(&self, key: &'a Name) -> Doc<'a> {
        if is_word(&key.text) { self.name(key) } else { self.written(key.span) }
    }

    fn argument(&mut self, argument: &'a Argument) -> Doc<'a> {
        let label = argument.label.as_ref().map(|label| self.name(label) + ": ");
        self.docs.nil() + label + self.expression(&argument.value)
    }

    fn arguments(&mut self, arguments: &'a [Argument], end: u32) -> Doc<'a> {
        let list = self.sequence(arguments, end, argument_start, Self::argument);
        let one_per_line = self.list(["(", ")"], "", &list);
        let is_block_lambda = |argument: &Argument| matches!(&argument.value.kind, ExprKind::Lambda(function) if matches!(function.body.kind, ExprKind::Block(_)));
        let mut tall =
            arguments.iter().zip(&list.items).filter(|(_, item)| item.doc.is_tall()).peekable();
        if list.has_comments()
            || tall.peek().is_none()
            || !tall.all(|(argument, _)| is_block_lambda(argument))
            || self.line_ends_before(argument_start(&arguments[0])) > 0
        {
            return one_per_line;
        }
        let attached = self.docs.text("(")
            + self.docs.join(list.items.into_iter().map(|item| item.doc), ", ")
            + ")";
        attached.if_first_line_fits(one_per_line)
    }

    fn lambda(&mut self, function: &'a Function) -> Doc<'a> {
        let body = &function.body;
        let signature = self.signature(function) + " ";
        if let ExprKind::Block(block) = &body.kind {
            return signature + self.block(block);
        }
        let is_map =
            matches!(body.kind, ExprKind::Map(_)) || parentheses::starts_with_empty_map(body);
        signature + self.enclosed_if(is_map || parentheses::level(body) < LAMBDA, body)
    }

    fn ai(&mut self, ai: &'a Ai) -> Doc<'a> {
        let docs = self.docs;
        let mut doc = docs.text("ai")
            + ai.output.as_ref().map(|output| docs.text(format!("[{output}]")))
            + " ";
        let is_enclosed = parentheses::level(&ai.prompt) < OPERATOR
            || parentheses::misreads_as_prompt(&ai.prompt);
        doc += self.enclosed_if(is_enclosed, &ai.prompt);
        for clause in &ai.clauses {
            doc = doc + " " + clause.keyword();
            if let AiClause::Votes(count) = clause {
                doc += docs.text(format!(" {count}"));
            }
            doc += clause.operand().map(|operand| docs.text(" ") + self.operand(OPERATOR, operand));
        }
        doc
    }

    /// A run of operators of the same level as `operator`, which is the outermost.
    fn chain(&mut self, expr: &'a Expr, operator: BinaryOp) -> Doc<'a> {
        let docs = self.docs;
        let level = operator.precedence();
        let groups_right = operator == BinaryOp::Coalesce;
        let (mut operands, mut operators) = (Vec::new(), Vec::new());
        let mut rest = expr;
        while let ExprKind::Binary(operator, left, right) = &rest.kind
            && operator.precedence() == level
        {
            let (peeled, inner) = if groups_right { (left, right) } else { (right, left) };
            operands.push(&**peeled);
            operators.push(*operator);
            rest = inner;
        }
        operands.push(rest);
        if !groups_right {
            operands.reverse();
            operators.reverse();
        }

        let operand = |formatter: &mut Self, expr: &'a Expr| {
            let is_enclosed =
                parentheses::level(expr) <= level || parentheses::is_mixed(operator, expr);
            formatter.unbroken_operand(is_enclosed, expr)
        };
        let first = operand(self, operands[0]);
        let later = operators.iter().map(|operator| operator.symbol()).zip(&operands[1..]);
        if matches!(operator, BinaryOp::Range | BinaryOp::RangeInclusive) {
            return later.fold(first, |doc, (symbol, next)| doc + symbol + operand(self, next));
        }
        let links: Vec<_> = later
            .map(|(symbol, next)| {
                (symbol, self.comments_before(next.span.start), operand(self, next))
            })
            .collect();
        // Breaking after the operators would not make an operand of several lines any shorter.
        let has_tall_operand = first.is_tall() || links.iter().any(|(_, _, next)| next.is_tall());
        if has_tall_operand && links.iter().all(|(_, comments, _)| !comments.is_tall()) {
            return links
                .into_iter()
                .fold(first, |doc, (symbol, _, next)| doc + " " + symbol + " " + next);
        }
        let links = links.into_iter().map(|(symbol, comments, next)| {
            docs.text(" ") + symbol + comments + docs.line_or(" ") + next
        });
        (first + docs.concat(links).indent()).group()
    }

    fn pipeline(&mut self, mut expr: &'a Expr) -> Doc<'a> {
        let docs = self.docs;
        let mut stages = Vec::new();
        while let ExprKind::Pipe(piped, stage) = &expr.kind {
            stages.push(&**stage);
            expr = piped;
        }
        let mut doc = self.operand(PIPE, expr);
        for stage in stages.iter().rev() {
            let comments = self.comments_before(stage.span.start);
            let on_own_line = stages.len() > 1 && !docs.is_flat || comments.is_tall();
            let stage = docs.text("|> ") + self.operand(LAMBDA, stage);
            doc += if on_own_line {
                (comments + docs.hard_line() + stage).indent()
            } else {
                docs.text(" ") + stage
            };
        }
        doc
    }
}

fn argument_start(argument: &Argument) -> u32 {
    argument.label.as_ref().map_or(argument.value.span.start, |label| label.span.start)
}
