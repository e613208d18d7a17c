//! Literals, operators, access and text.

use ecko_syntax::Span;
use ecko_syntax::ast::*;

use super::syntax::{CallParts, operands_of};
use super::{Lowered, Lowerer, failing};
use crate::fast::lower::fusion::Pair;
use crate::probes::Point;
use crate::tree::access::{ReadField, ReadIndex, Slice as SliceNode};
use crate::tree::ai::{Ask, Clause};
use crate::tree::construct::{MakeList, MakeMap};
use crate::tree::operators::{Coalesce, Logic, Negate, Not};
use crate::tree::text::{Part, Text};
use crate::tree::{Flow, Node, Operand, node};
use crate::{Bytes, List, Map, Str, Value, ops};

impl<'a> Lowerer<'a> {
    pub(crate) fn expr(&mut self, expr: &'a Expr) -> Lowered {
        self.value(expr, false)
    }

    pub(crate) fn operand(&mut self, expr: &'a Expr) -> Operand {
        self.expr(expr).operand()
    }

    /// Lowers an expression whose value is used. `is_result` tells that the function then returns it.
    pub(crate) fn value(&mut self, expr: &'a Expr, is_result: bool) -> Lowered {
        let lowered = self.probed(Point::Start(expr.span), |this| match &expr.kind {
            ExprKind::Literal(literal) => Lowered::Constant(this.literal(literal)),
            ExprKind::Name(name) => this.name(name),
            _ => this.nested(|this| this.compound(expr, is_result)),
        });
        if let Lowered::Constant(value) = &lowered {
            self.module.note_constant(value);
        }
        // These hand `is_result` on to the expressions in them.
        let is_outer = matches!(
            expr.kind,
            ExprKind::Block(_) | ExprKind::If(_) | ExprKind::Match(..) | ExprKind::Return(_)
        );
        if is_result && !is_outer { self.checked_result(Some(expr), lowered) } else { lowered }
    }

    fn compound(&mut self, expr: &'a Expr, is_result: bool) -> Lowered {
        let span = expr.span;
        if let Some(edited) = self.edited(expr) {
            return edited;
        }
        if let Some(call) = CallParts::of(expr) {
            return self.call(expr, call);
        }
        match &expr.kind {
            ExprKind::Text(parts) => self.text(parts, span),
            ExprKind::Sql { query, holes } => {
                let query =
                    (self.module.text("query"), Lowered::Constant(query.as_str().into()).operand());
                let holes = (self.module.text("params"), self.list(holes).operand());
                Lowered::new(MakeMap(Box::new([query, holes])), false)
            }
            ExprKind::List(items) => self.list(items),
            ExprKind::Map(entries) => self.map(entries),
            ExprKind::Unary(op, operand) => self.unary(*op, operand, span),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), ..) => {
                self.logic(*op, &operands_of(*op, expr))
            }
            ExprKind::Binary(BinaryOp::Coalesce, left, right) => {
                let (left, right) = (self.expr(left), self.expr(right));
                let is_pure = left.is_pure() && right.is_pure();
                Lowered::new(Coalesce(left.operand(), right.operand()), is_pure)
            }
            ExprKind::Binary(op, left, right) => {
                let joins =
                    *op == BinaryOp::Add && (self.is_sequence(right) || self.is_sequence(left));
                let (left, right) = (self.expr(left), self.expr(right));
                let pair = Pair { left, right: self.then_release(expr, right), span };
                // No fast path makes a string or a list.
                if joins { pair.general(*op) } else { self.binary(*op, pair) }
            }
            ExprKind::Field(target, name) => match self.linked(expr) {
                Some(member) => self.member(member, name, true),
                None if self.specialise => self.fused_field(target, &name.text, span),
                None => {
                    let (target, name) = (self.operand(target), self.module.text(&name.text));
                    Lowered::new(ReadField { target, name, span }, false)
                }
            },
            ExprKind::Index(target, key) if self.specialise => self.fused_index(target, key, span),
            ExprKind::Index(target, key) => {
                let (target, key) = (self.operand(target), self.operand(key));
                Lowered::new(ReadIndex { target, key, span }, false)
            }
            ExprKind::Slice(slice) => {
                let target = self.operand(&slice.target);
                let [start, end] = [&slice.start, &slice.end]
                    .map(|bound| bound.as_ref().map(|bound| self.operand(bound)));
                Lowered::new(
                    SliceNode { target, start, end, inclusive: slice.inclusive, span },
                    false,
                )
            }
            ExprKind::Lambda(function) => self.lambda(function),
            ExprKind::Ai(ai) => self.ai(None, ai, span),
            ExprKind::Pipe(input, stage) => match &stage.kind {
                ExprKind::Ai(ai) => self.ai(Some(input), ai, stage.span),
                _ => unreachable!("any other stage is a call"),
            },
            ExprKind::Invalid => {
                Lowered::Impure(failing("this file has syntax errors".into(), span))
            }
            _ => self.control(expr, is_result),
        }
    }

    pub(crate) fn literal(&self, literal: &Literal) -> Value {
        match literal {
            Literal::Null => Value::Null,
            Literal::Bool(truth) => (*truth).into(),
            Literal::Int(number) => (*number).into(),
            Literal::Float(number) => (*number).into(),
            Literal::Decimal(number) => (*number).into(),
            Literal::String(text) => self.module.text(text).into(),
            Literal::Bytes(bytes) => Bytes::from(bytes.as_slice()).into(),
        }
    }

    /// The values of `parts`, if all are known.
    fn all_constant<'p>(&self, parts: impl Iterator<Item = &'p Operand>) -> Option<Vec<Value>> {
        let constant = |part: &Operand| match part {
            Operand::Constant(constant) => Some(constant.0.clone()),
            _ => None,
        };
        self.specialise.then(|| parts.map(constant).collect())?
    }

    fn list(&mut self, items: &'a [Expr]) -> Lowered {
        let items: Box<[Operand]> = items.iter().map(|item| self.operand(item)).collect();
        match self.all_constant(items.iter()) {
            Some(values) => Lowered::Constant(List::from(values).into()),
            None => Lowered::new(MakeList(items), false),
        }
    }

    pub(crate) fn entries(&mut self, entries: &'a [(Name, Expr)]) -> Box<[(Str, Operand)]> {
        entries
            .iter()
            .map(|(key, value)| (self.module.text(&key.text), self.operand(value)))
            .collect()
    }

    fn map(&mut self, written: &'a [(Name, Expr)]) -> Lowered {
        let entries = self.entries(written);
        if let Some(values) = self.all_constant(entries.iter().map(|(_, value)| value)) {
            return Lowered::Constant(
                entries.iter().map(|(key, _)| key.clone()).zip(values).collect::<Map>().into(),
            );
        }
        if !has_repeated_key(written) {
            return Lowered::new(MakeMap(entries), false);
        }
        Lowered::Impure(node(move |vm, frame| {
            let entries =
                entries.iter().map(|(key, value)| Ok((key.clone(), value.eval(vm, frame)?)));
            entries.collect::<Flow<Map>>().map(Value::from)
        }))
    }

    fn unary(&mut self, op: UnaryOp, operand: &'a Expr, span: Span) -> Lowered {
        let operand = self.expr(operand);
        let is_pure = operand.is_pure();
        match (op, operand) {
            (UnaryOp::Negate, Lowered::Constant(value)) if ops::negate(&value).is_ok() => {
                Lowered::Constant(ops::negate(&value).unwrap_or(value))
            }
            (UnaryOp::Negate, operand) => Lowered::new(Negate(operand.operand(), span), is_pure),
            (UnaryOp::Not, operand) => Lowered::new(Not(operand.boxed()), is_pure),
            (UnaryOp::BitNot | UnaryOp::Await, operand) => {
                let operand = operand.operand();
                Lowered::Impure(node(move |vm, frame| {
                    let value = operand.eval(vm, frame)?;
                    vm.site = span;
                    let result = if op == UnaryOp::Await {
                        vm.wait_for(value)
                    } else {
                        ops::bit_not(&value)
                    };
                    vm.at(span, result)
                }))
            }
        }
    }

    pub(crate) fn binary(&self, op: BinaryOp, pair: Pair) -> Lowered {
        match (&pair.left, &pair.right) {
            _ if !self.specialise => pair.general(op),
            (Lowered::Constant(left), Lowered::Constant(right))
                if left.is_scalar()
                    && right.is_scalar()
                    && let Ok(folded) = ops::binary(op, left.clone(), right, &self.vm.runtime) =>
            {
                Lowered::Constant(folded)
            }
            _ => pair.specialised(op),
        }
    }

    pub(super) fn logic(&mut self, op: BinaryOp, operands: &[&'a Expr]) -> Lowered {
        if self.specialise && operands.len() <= 6 {
            return self.choices(op == BinaryOp::Or, operands);
        }
        let operands: Vec<_> = operands.iter().map(|it| self.expr(it)).collect();
        let (is_pure, decides) = (operands.iter().all(Lowered::is_pure), op == BinaryOp::Or);
        let operands = operands.into_iter().map(Lowered::boxed).collect();
        Lowered::new(Logic { operands, decides }, is_pure)
    }

    pub(crate) fn text(&mut self, parts: &'a [TextPart], span: Span) -> Lowered {
        Lowered::new(Text { parts: self.text_parts(parts, span), span }, false)
    }

    fn text_parts(&mut self, parts: &'a [TextPart], span: Span) -> Box<[Part]> {
        let lower = |part: &'a TextPart| match part {
            TextPart::Plain(text) => Part::Plain(text.as_str().into()),
            TextPart::Hole(hole) => Part::Hole(self.operand(hole)),
            TextPart::Input(input) => Part::Input(self.operand(input)),
            TextPart::For { binder, source, body } => self.scoped(|this| Part::For {
                source: this.operand(source),
                binder: this.binder(binder, span),
                body: this.text_parts(body, span),
            }),
            TextPart::If { condition, then, otherwise } => Part::If {
                condition: self.expr(condition).boxed(),
                then: self.text_parts(then, span),
                otherwise: self.text_parts(otherwise, span),
            },
        };
        parts.iter().map(lower).collect()
    }

    fn ai(&mut self, input: Option<&'a Expr>, ai: &'a Ai, span: Span) -> Lowered {
        let mut ask = Ask {
            input: input.map(|input| self.operand(input)),
            prompt: self.operand(&ai.prompt),
            clauses: Vec::new(),
            output: ai.output.as_ref().map(|kind| self.module.lower_type(kind)),
            votes: None,
            stream: false,
            is_ensured: matches!(self.origin, crate::module::Origin::Function(function)
                if function.attributes.iter().any(|attribute| attribute.kind == AttributeKind::Ensures)),
            span,
        };
        for clause in &ai.clauses {
            let mut fill =
                |field: Clause, operand| ask.clauses.push((field, self.operand(operand)));
            match clause {
                AiClause::Using(tools) => fill(|call| &mut call.tools, tools),
                AiClause::With(session) => fill(|call| &mut call.session, session),
                AiClause::On(files) => fill(|call| &mut call.files, files),
                AiClause::Via(model) => fill(|call| &mut call.via, model),
                AiClause::Votes(count) => ask.votes = Some(*count),
                AiClause::Stream => ask.stream = true,
            }
        }
        Lowered::new(ask, false)
    }
}

pub(crate) fn has_repeated_key(entries: &[(Name, Expr)]) -> bool {
    let mut keys: smallvec::SmallVec<[&str; 8]> =
        entries.iter().map(|(key, _)| key.text.as_str()).collect();
    keys.sort_unstable();
    keys.windows(2).any(|pair| pair[0] == pair[1])
}
