//! Recognises the expressions that are edits of their first operand, such as `push(list, x)`.

use ecko_syntax::Span;
use ecko_syntax::ast::{BinaryOp, Expr, ExprKind, Name, TextPart};

use super::fusion;
use super::plan::{Leaf, PartKey, Plan, Sink};
use super::stores::{Action, share};
use crate::Value;
use crate::builtins::edit as builtin;
use crate::fast::access::Key;
use crate::fast::edit::{AddTo, Builtin, Edit, MergeEntries, Pop, Push, Replace, Simple, Sum};
use crate::fast::part::Missing;
use crate::fast::place::Edited;
use crate::lower::expressions::has_repeated_key;
use crate::lower::syntax::{CallParts, address};
use crate::lower::{Lowered, Lowerer, syntax};
use crate::tree::variables::{Local, Move};
use crate::tree::{Boxed, Node, Operand, node};

/// What an expression does to its first operand.
pub(crate) enum Form<'a> {
    Change(Change<'a>),
    /// `+`, with each operand after the first, and the span of the sum that it ends.
    Add(Vec<(&'a Expr, Span)>),
    /// A string that starts with a hole, with what follows that.
    Append(&'a [TextPart]),
}

/// A call of one of the builtins that return a changed collection.
pub(crate) enum Change<'a> {
    Push(&'a Expr),
    Pop,
    Simple(Builtin, &'a Expr),
    Part(Missing, &'a Expr, &'a Expr),
    MergeEntries(&'a [(Name, Expr)]),
}

struct InTemporary(Operand, Option<Operand>, Span);

impl Sink for InTemporary {
    fn take(self, edit: impl Edit) -> Boxed {
        let InTemporary(target, release, span) = self;
        Boxed::new(Edited { target, edit, release, span })
    }
}

impl<'a> Lowerer<'a> {
    fn change(&self, expr: &'a Expr) -> Option<(&'a Expr, Change<'a>)> {
        let call = CallParts::of(expr).filter(|_| self.specialise)?;
        let native = self.plain_native(&call)?;
        let is = |other| std::ptr::eq(native, other);
        let mut arguments = call.values();
        let target = arguments.next()?;
        let change = match (arguments.next(), arguments.next()) {
            (Some(item), _) if is(&builtin::PUSH) => Change::Push(item),
            _ if is(&builtin::POP) => Change::Pop,
            (Some(key), _) if is(&builtin::REMOVE) => Change::Simple(Builtin::Remove, key),
            (Some(count), _) if is(&builtin::TAKE) => Change::Simple(Builtin::Take, count),
            (Some(count), _) if is(&builtin::DROP) => Change::Simple(Builtin::Drop, count),
            (Some(key), Some(value)) if is(&builtin::SET) => Change::Part(Missing::Set, key, value),
            (Some(key), Some(value)) if is(&builtin::INSERT) => {
                Change::Part(Missing::Insert, key, value)
            }
            (Some(other), None) if is(&builtin::MERGE) => match &other.kind {
                ExprKind::Map(entries) if !has_repeated_key(entries) => {
                    Change::MergeEntries(entries)
                }
                _ => Change::Simple(Builtin::Merge, other),
            },
            _ => return None,
        };
        Some((target, change))
    }

    /// The first operand of `expr` and what is done to it, if that is an edit.
    pub(crate) fn form(&self, expr: &'a Expr) -> Option<(&'a Expr, Form<'a>)> {
        let (mut first, mut others) = (expr, Vec::new());
        while let ExprKind::Binary(BinaryOp::Add, left, right) = &first.kind {
            others.push((&**right, first.span));
            first = left;
        }
        others.reverse();
        match &expr.kind {
            _ if !others.is_empty() => Some((first, Form::Add(others))),
            ExprKind::Text(parts) => match &parts[..] {
                [TextPart::Hole(first), rest @ ..] => Some((first, Form::Append(rest))),
                _ => None,
            },
            _ => self.change(expr).map(|(first, change)| (first, Form::Change(change))),
        }
    }

    pub(crate) fn plan_change(&mut self, change: Change<'a>) -> Plan {
        Plan::from(match change {
            Change::Push(item) => Leaf::Push(Push(self.operand(item))),
            Change::Pop => Leaf::Pop(Pop),
            Change::Simple(builtin, operand) => {
                Leaf::Simple(Simple(self.operand(operand), builtin))
            }
            Change::Part(missing, key, value) => {
                let key = PartKey(self.operand(key), missing);
                return self.plan_replacement(value).within(key);
            }
            Change::MergeEntries(entries) => {
                let (before, rest) = entries.split_at(
                    entries.iter().take_while(|(_, value)| self.reusing(value).is_none()).count(),
                );
                let before = self.entries(before);
                let edited = rest.first().map(|(key, value)| {
                    let key = Lowered::Constant(self.module.text(&key.text).into()).operand();
                    PartKey(key, Missing::Set).around(self.plan_replacement(value).erase())
                });
                let after = self.entries(rest.get(1..).unwrap_or_default());
                Leaf::Merge(MergeEntries { before, edited, after })
            }
        })
    }

    pub(crate) fn plan_addition(&mut self, more: &'a Expr) -> Plan {
        Leaf::AddTo(AddTo(self.operand(more))).into()
    }

    /// The form of a new value for some part, if that may well be an edit of the old one.
    fn reusing(&self, value: &'a Expr) -> Option<(&'a Expr, Form<'a>)> {
        self.form(value).filter(|(first, form)| match (form, &first.kind) {
            (Form::Add(_), ExprKind::Binary(BinaryOp::Coalesce, _, default)) => {
                !syntax::is_numeric(default)
            }
            (Form::Add(operands), _) => {
                operands.iter().any(|(operand, _)| syntax::is_sequence(operand))
                    && !syntax::is_sequence(first)
            }
            (Form::Append(_), kind) => {
                matches!(kind, ExprKind::Field(..) | ExprKind::Index(..) | ExprKind::Binary(..))
            }
            (Form::Change(_), _) => true,
        })
    }

    /// An edit that replaces its target with `value`.
    pub(crate) fn plan_replacement(&mut self, value: &'a Expr) -> Plan {
        match self.reusing(value) {
            Some((first, form)) => self.plan_reuse(first, form, syntax::error_span(value), false),
            None => Leaf::Replace(Replace(self.operand(value))).into(),
        }
    }

    /// An edit that replaces its target with the result of `form`. `is_target` tells that `first`
    /// reads that target.
    pub(crate) fn plan_reuse(
        &mut self,
        first: &'a Expr,
        form: Form<'a>,
        span: Span,
        is_target: bool,
    ) -> Plan {
        let source = self.operand(first);
        match form {
            Form::Change(change) => self.plan_change(change).reusing(source, span, is_target),
            Form::Add(more) => {
                let more: Box<[_]> =
                    more.iter().map(|&(it, span)| (self.operand(it), span)).collect();
                let action = match &*more {
                    [(more, _)] if is_target => share(more).map(Action::Add),
                    [(more, span)] => Action::sum(&source, more, *span),
                    _ => None,
                };
                Plan::from(Leaf::Sum(Sum { source, more })).with_action(action)
            }
            Form::Append(parts) => {
                let source = Operand::Node(node(move |vm, frame| {
                    let value = source.eval(vm, frame)?;
                    let text = vm.to_text(&value);
                    vm.at(span, text).map(Value::from)
                }));
                let more = Box::new([(self.text(parts, span).operand(), span)]);
                Leaf::Sum(Sum { source, more }).into()
            }
        }
    }

    /// Lowers `expr` if it is a call that returns a changed collection.
    pub(crate) fn edited(&mut self, expr: &'a Expr) -> Option<Lowered> {
        let (first, change) = self.change(expr)?;
        let target = self.operand(first);
        let release = self.release_target(expr, first).map(Lowered::operand);
        let sink = InTemporary(target, release, syntax::error_span(expr));
        Some(Lowered::Impure(self.plan_change(change).finish_change(sink)))
    }

    /// A read that takes `target` out of its variable, if only the edit's operands still need it.
    fn release_target(&self, edit: &Expr, target: &Expr) -> Option<Lowered> {
        let (whole, field) = match &target.kind {
            ExprKind::Field(whole, field) => (&**whole, Some(field)),
            _ => (target, None),
        };
        let ExprKind::Name(name) = &whole.kind else { return None };
        let binding = self.binding(name)?;
        let local = self.release(binding)?;
        let Some(field) = field else {
            let dies = self.liveness.dead_after_operands.get(&address(edit))?.contains(&binding);
            return dies.then_some(Lowered::Local(local));
        };
        // A field that has been taken already is not taken again.
        let is_wanted = self.liveness.first_field_dies.contains(&address(edit))
            && !self.liveness.last_parts.contains(&address(name));
        let whole = Lowered::Local(Local { moves: Move::Never, ..local });
        is_wanted.then(|| {
            fusion::field(whole, Key::new(self.module.text(&field.text)), Move::Last, target.span)
        })
    }
}
