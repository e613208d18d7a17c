//! `if`, `match`, `try`, loops and jumps.

use ecko_syntax::Span;
use ecko_syntax::ast::{self, BinaryOp, Block, Expr, ExprKind, PatternKind, UnaryOp};

use super::Lowered;
use super::Lowerer;
use super::blocks::sequence;
use super::steps::{Step, Test, chain};
use super::syntax::{self, CallParts};
use crate::builtins::access::RANGE;
use crate::fast::access::Key;
use crate::fast::lower::fusion::{Consumer, Pair, fuse, is_comparison};
use crate::fast::scan::Lending;
use crate::fast::switch::switch;
use crate::probes::Point;
use crate::tree::branch::{Choose, Leave, Try};
use crate::tree::loops::{Count, Each, Loop, LoopBody, Numbered, While};
use crate::tree::step::{Chains, Fork};

use crate::tree::pattern::{Arm, Match, Pattern};
use crate::tree::statement::Binder;
use crate::tree::{Boxed, Jump, Node, Operand, Slot};
use crate::{Arguments, Result, Str, Type, Value, Vm, ops};

/// How deep `and`, `or` and `not` are taken apart into forks.
const FORKED_LEVELS: usize = 5;

/// A condition that has not been built yet, so that it can be fused into what tests it.
pub(crate) enum Condition {
    Comparison(BinaryOp, Pair),
    Other(Lowered),
}

impl Condition {
    fn is_pure(&self) -> bool {
        !matches!(self, Condition::Other(Lowered::Impure(_)))
    }

    fn choose(self, mut arms: [Lowered; 2], swapped: bool) -> Lowered {
        if swapped {
            arms.reverse();
        }
        let is_pure = self.is_pure() && arms.iter().all(Lowered::is_pure);
        Lowered::of(self.fuse(arms.map(Lowered::operand)), is_pure)
    }

    fn fuse(self, consumer: impl Consumer) -> Boxed {
        match self {
            Condition::Comparison(op, pair) => pair.compare(op, consumer),
            Condition::Other(other) => fuse!(other, [Local, Item], |other| consumer.take(other)),
        }
    }
}

impl Consumer for [Operand; 2] {
    fn take(self, condition: impl Node) -> Boxed {
        let [then, otherwise] = self;
        Boxed::new(Choose { condition, then, otherwise })
    }
}

struct Forking;

impl Consumer for Forking {
    fn take(self, condition: impl Node) -> Boxed {
        Boxed::new(Fork(condition))
    }
}

/// What follows the first condition of a `while`.
struct Repeating(Option<Boxed>, LoopBody);

impl Consumer for Repeating {
    fn take(self, condition: impl Node) -> Boxed {
        Boxed::new(While { condition, also: self.0, body: self.1 })
    }
}

impl<'a> Lowerer<'a> {
    fn condition(&mut self, expr: &'a Expr) -> Condition {
        let ExprKind::Binary(op, left, right) = &expr.kind else {
            return Condition::Other(self.expr(expr));
        };
        if !is_comparison(*op) {
            return Condition::Other(self.expr(expr));
        }
        let pair = Pair { left: self.expr(left), right: self.expr(right), span: expr.span };
        if self.specialise && pair.is_pure() {
            Condition::Comparison(*op, pair)
        } else {
            Condition::Other(self.binary(*op, pair))
        }
    }

    fn test(&mut self, expr: &'a Expr, levels: usize) -> Test {
        let is_split = levels > 0 && self.specialise;
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, inner) if is_split => {
                Test::Not(Box::new(self.test(inner, levels - 1)))
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) if is_split => {
                let both = Box::new([left, right].map(|side| self.test(side, levels - 1)));
                if *op == BinaryOp::And { Test::And(both) } else { Test::Or(both) }
            }
            _ => Test::Fork(self.condition(expr).fuse(Forking)),
        }
    }

    /// The condition of `branch` without a leading `not`, and whether its arms are to be swapped.
    fn test_of(&mut self, branch: &'a ast::If) -> (Condition, bool) {
        match &branch.condition.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => (self.condition(inner), !branch.negated),
            _ => (self.condition(&branch.condition), branch.negated),
        }
    }

    /// An `if` with a value. `otherwise` lowers what stands for its `else`.
    pub(crate) fn choose(
        &mut self,
        branch: &'a ast::If,
        is_result: bool,
        otherwise: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let (condition, swapped) = self.test_of(branch);
        let bypass = Point::Bypass(branch.condition.span);
        let arms = [self.value(&branch.then, is_result), self.probed(bypass, otherwise)];
        condition.choose(arms, swapped)
    }

    /// A short chain of `and` or `or` as one `if` within another, so that each is fused with its test.
    pub(super) fn choices(&mut self, decides: bool, operands: &[&'a Expr]) -> Lowered {
        let (first, rest) = match operands {
            [] => return Lowered::Constant((!decides).into()),
            [last] if self.surely_fits(last, &Type::Bool) => return self.expr(last),
            [first, rest @ ..] => (first, rest),
        };
        let (condition, swapped) = match &first.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => (self.condition(inner), decides),
            _ => (self.condition(first), !decides),
        };
        let arms = [Lowered::Constant(decides.into()), self.choices(decides, rest)];
        condition.choose(arms, swapped)
    }

    /// An `if` as a statement. `otherwise` lowers what stands for its `else`.
    pub(crate) fn branch(
        &mut self,
        branch: &'a ast::If,
        ends_loop: bool,
        otherwise: impl FnOnce(&mut Self, &mut Vec<Step>),
    ) -> Step {
        let (test, swapped) = (self.test(&branch.condition, FORKED_LEVELS), branch.negated);
        let mut arms = [Vec::new(), Vec::new()];
        self.effect(&branch.then, ends_loop, &mut arms[usize::from(swapped)]);
        let bypass = Point::Bypass(branch.condition.span);
        self.probed_steps(bypass, &mut arms[usize::from(!swapped)], otherwise);
        Step::branch(test, arms)
    }

    /// Lowers an expression that has a value and holds statements.
    pub(crate) fn control(&mut self, expr: &'a Expr, is_result: bool) -> Lowered {
        let leave = |jump, value: &'a Option<Box<Expr>>, this: &mut Self| {
            let value = value.as_ref().map_or(Lowered::NULL, |value| this.expr(value));
            Lowered::new(Leave { jump, value: Some(value.operand()) }, false)
        };
        match &expr.kind {
            ExprKind::Block(block) => self.block(block, is_result),
            ExprKind::If(branch) => {
                self.choose(branch, is_result, |this| match &branch.otherwise {
                    Some(otherwise) => this.value(otherwise, is_result),
                    None => this.no_value(is_result),
                })
            }
            ExprKind::Match(subject, arms) => Lowered::Impure(self.matching(
                subject,
                arms,
                expr.span,
                |this, body| this.value(body, is_result),
            )),
            ExprKind::Try(attempt) => self.attempt(attempt),
            ExprKind::Loop(body) => Lowered::new(Loop(self.loop_body(body, expr.span)), false),
            ExprKind::Return(Some(value)) if is_result => self.value(value, true),
            ExprKind::Return(None) if is_result => self.no_value(true),
            ExprKind::Return(value) => {
                let lowered = leave(Jump::Return, value, self);
                self.has_unchecked_return |= self.result_check(value.as_deref()).is_some();
                lowered
            }
            ExprKind::Break(value) => leave(Jump::Break, value, self),
            ExprKind::Continue => Lowered::new(Leave { jump: Jump::Continue, value: None }, false),
            _ => {
                let mut steps = Vec::new();
                self.effect(expr, false, &mut steps);
                sequence(steps, Lowered::NULL)
            }
        }
    }

    /// Lowers an expression whose value is not used. `ends_loop` tells that the loop then goes on.
    pub(crate) fn effect(&mut self, expr: &'a Expr, ends_loop: bool, out: &mut Vec<Step>) {
        self.nested_steps(Point::Start(expr.span), out, |this, out| {
            let node = match &expr.kind {
                ExprKind::Continue if ends_loop => return,
                ExprKind::Block(block) => {
                    return this.scoped(|this| this.statements(&block.statements, ends_loop, out));
                }
                ExprKind::If(branch) => {
                    return out.push(this.branch(branch, ends_loop, |this, out| {
                        branch
                            .otherwise
                            .iter()
                            .for_each(|otherwise| this.effect(otherwise, ends_loop, out));
                    }));
                }
                ExprKind::Match(subject, arms) => {
                    this.matching(subject, arms, expr.span, |this, body| {
                        let mut steps = Vec::new();
                        this.effect(body, ends_loop, &mut steps);
                        match <[Step; 1]>::try_from(steps) {
                            Ok([Step::Do { node, into: Slot::NONE }]) => Lowered::Impure(node),
                            Ok(step) => Lowered::new(Chains([chain(step.into())]), false),
                            Err(steps) => Lowered::new(Chains([chain(steps)]), false),
                        }
                    })
                }
                ExprKind::While(condition, body) => this.repeat_while(condition, body, expr.span),
                ExprKind::For(each) => this.scoped(|this| this.each(each, expr.span)),
                _ => this.expr(expr).boxed(),
            };
            out.push(node.into());
        });
    }

    fn repeat_while(&mut self, condition: &'a Expr, body: &'a Block, span: Span) -> Boxed {
        let conditions = match self.specialise {
            true => syntax::operands_of(BinaryOp::And, condition),
            false => vec![condition],
        };
        let first = self.condition(conditions[0]);
        let also = match conditions[1..] {
            [] => None,
            [second] => Some(self.expr(second).boxed()),
            _ => Some(self.logic(BinaryOp::And, &conditions[1..]).boxed()),
        };
        first.fuse(Repeating(also, self.loop_body(body, span)))
    }

    fn loop_body(&mut self, body: &'a Block, whole: Span) -> LoopBody {
        let mut steps = Vec::new();
        self.scoped(|this| this.statements(&body.statements, true, &mut steps));
        let span = Span { end: body.span.start.max(whole.start), ..whole };
        LoopBody { steps: chain(steps), span }
    }

    pub(crate) fn binder(&mut self, binder: &ast::Binder, span: Span) -> Binder {
        match binder {
            ast::Binder::One(name) => Binder::One(self.declare_slot(name)),
            ast::Binder::Several(names) => {
                Binder::Several(names.iter().map(|name| self.declare_slot(name)).collect(), span)
            }
        }
    }

    fn each(&mut self, each: &'a ast::For, whole: Span) -> Boxed {
        type General = fn(&mut Vm, &mut [Value]) -> Result<Value>;
        let span = each.source.span;
        let (names, is_one) = (each.binder.names(), matches!(each.binder, ast::Binder::One(_)));
        self.note_loop_types(names, is_one, &each.source);
        let counted: Option<(Vec<&Expr>, bool, General)> =
            match (&each.source.kind, CallParts::of(&each.source)) {
                (
                    ExprKind::Binary(op @ (BinaryOp::Range | BinaryOp::RangeInclusive), start, end),
                    _,
                ) if self.specialise => {
                    let general: General = |vm, bounds| {
                        ops::binary(BinaryOp::Range, bounds[0].clone(), &bounds[1], &vm.runtime)
                    };
                    Some((vec![start, end], *op == BinaryOp::RangeInclusive, general))
                }
                (_, Some(call))
                    if self
                        .plain_native(&call)
                        .is_some_and(|native| std::ptr::eq(native, &RANGE)) =>
                {
                    Some((call.values().collect(), false, |vm, values| {
                        (RANGE.run)(vm, Arguments { values, omitted: 0 })
                    }))
                }
                _ => None,
            };
        if let (Some((bounds, inclusive, general)), ast::Binder::One(name)) =
            (counted, &each.binder)
        {
            let bounds = bounds.into_iter().map(|bound| self.operand(bound)).collect();
            let slot = self.declare_slot(name);
            return Boxed::new(Count {
                bounds,
                inclusive,
                general,
                slot,
                span,
                body: self.loop_body(&each.body, whole),
            });
        }
        let numbered = CallParts::of(&each.source).and_then(|call| {
            let native = self.plain_native(&call).filter(|it| it.signature.name == "enumerate")?;
            Some((native, call.values().next()?))
        });
        let numbered = numbered.filter(|_| self.specialise && each.binder.names().len() == 2);
        let source = self.operand(numbered.map_or(&each.source, |(_, list)| list));
        let binder = self.binder(&each.binder, span);
        let lent = self.binding(&names[0]).filter(|_| is_one);
        let body = self.pinning(lent, |this| this.loop_body(&each.body, whole));
        match numbered {
            Some((enumerate, _)) => {
                let span = syntax::error_span(&each.source);
                Boxed::new(Numbered { each: Each { source, binder, span, body }, enumerate })
            }
            None if self.specialise => Boxed::new(Lending(Each { source, binder, span, body })),
            None => Boxed::new(Each { source, binder, span, body }),
        }
    }

    fn attempt(&mut self, attempt: &'a ast::Try) -> Lowered {
        let body = self.block(&attempt.body, false).boxed();
        let catch = match (&attempt.catch, &attempt.finally) {
            (Some(catch), _) => Some(self.scoped(|this| {
                let slot = catch.name.as_ref().map_or(Slot::NONE, |name| this.declare_slot(name));
                (slot, this.block(&catch.body, false).boxed())
            })),
            (None, None) => Some((Slot::NONE, Lowered::NULL.boxed())),
            (None, Some(_)) => None,
        };
        let finally = attempt.finally.as_ref().map(|finally| self.block(finally, false).boxed());
        Lowered::new(Try { body, catch, finally }, false)
    }

    fn matching(
        &mut self,
        subject: &'a Expr,
        arms: &'a [ast::Arm],
        whole: Span,
        mut body: impl FnMut(&mut Self, &'a Expr) -> Lowered,
    ) -> Boxed {
        let (span, subject) = (whole.to(subject.span), self.expr(subject));
        // What a pattern binds may be edited, so a subject that is taken apart is moved.
        let mut takes_apart = false;
        for arm in arms.iter().filter(|arm| !matches!(arm.pattern.kind, PatternKind::Bind(_))) {
            arm.pattern.for_each_binding(|_| takes_apart = true);
        }
        let subject = if takes_apart { subject } else { subject.unmoved() };
        let (borrows, subject) = (subject.is_read_in_place(), subject.operand());
        let lower = |arm: &'a ast::Arm| {
            self.scoped(|this| {
                let pattern = this.pattern(&arm.pattern);
                let guard = arm.guard.as_ref().map(|guard| this.expr(guard).boxed());
                Arm { pattern, guard, body: body(this, &arm.body).operand() }
            })
        };
        let general = Match { subject, arms: arms.iter().map(lower).collect(), span };
        if self.specialise { switch(general, borrows) } else { Boxed::new(general) }
    }

    fn pattern(&mut self, pattern: &ast::Pattern) -> Pattern {
        let all = |items: &[ast::Pattern], this: &mut Self| {
            items.iter().map(|item| this.pattern(item)).collect()
        };
        match &pattern.kind {
            PatternKind::Wildcard => Pattern::Bind(Slot::NONE),
            PatternKind::Bind(name) => Pattern::Bind(self.declare_slot(name)),
            PatternKind::Literal(literal) => Pattern::Literal(self.literal(literal)),
            PatternKind::List(items) => Pattern::List(all(items, self)),
            PatternKind::Variant { path, items } => Pattern::Variant(
                self.variant_name(path).unwrap_or_default(),
                items.as_deref().map(|items| all(items, self)),
            ),
            PatternKind::Fields { path, fields, .. } => {
                let name = self.variant_name(path);
                Pattern::Fields(
                    name,
                    fields
                        .iter()
                        .map(|(key, field)| {
                            (Key::new(self.module.text(&key.text)), self.pattern(field))
                        })
                        .collect(),
                )
            }
        }
    }

    /// The declared name of the variant that `path` means, which an import may have renamed.
    fn variant_name(&self, path: &[ast::Name]) -> Option<Str> {
        let last = path.last()?;
        let imported = self
            .binding(last)
            .and_then(|binding| self.linkage.top_level.get(&binding)?.value(self.vm));
        Some(match &imported {
            Some(Value::Struct(record)) if record.values().is_empty() => {
                record.variant().name.clone()
            }
            Some(Value::Function(function)) if let Some(name) = function.name() => {
                self.module.text(name)
            }
            _ => self.module.text(&last.text),
        })
    }
}
