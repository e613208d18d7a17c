//! Turns assignments into edits that are made in place.

use ecko_syntax::Span;
use ecko_syntax::ast;
use ecko_syntax::ast::{BinaryOp, Expr, ExprKind, Name};

use super::edits::Form;
use super::fusion;
use super::fusion::Pair;
use super::plan::{Leaf, PartKey, Plan, Sink};
use super::stores::{Action, share};
use crate::Type;
use crate::fast::access::Key;
use crate::fast::edit::{Edit, Replace, Sum};
use crate::fast::part::Missing;
use crate::fast::place::{EditLocal, EditVariable};
use crate::lower::steps::Step;
use crate::lower::{Lowered, Lowerer, syntax};
use crate::tree::annotation::Annotation;
use crate::tree::assign::Root;
use crate::tree::variables::{Local, Move};
use crate::tree::{Boxed, Node, Operand, Slot, node};

/// A variable and a path into it.
#[derive(Clone, Copy)]
struct Place<'a> {
    root: &'a Name,
    steps: &'a [ast::Step],
}

/// A local whose annotation, if it has one, needs no check.
struct InLocal(Slot, Span);

impl Sink for InLocal {
    fn take(self, edit: impl Edit) -> Boxed {
        Boxed::new(EditLocal { slot: self.0, edit, span: self.1 })
    }
}

struct InVariable(Root, Option<Annotation>, Span);

impl Sink for InVariable {
    fn take(self, edit: impl Edit) -> Boxed {
        let InVariable(root, annotation, span) = self;
        Boxed::new(EditVariable { root, annotation, edit, span })
    }
}

fn index_of(step: &ast::Step) -> Option<&Expr> {
    if let ast::Step::Index(index) = step { Some(index) } else { None }
}

impl<'a> Lowerer<'a> {
    /// Lowers an assignment whose variable is at `root`.
    pub(crate) fn assign_in_place(
        &mut self,
        root: Root,
        assign: &'a ast::Assign,
        span: Span,
    ) -> Step {
        let place = Place { root: &assign.target.names()[0], steps: assign.target.steps() };
        let annotation =
            self.annotation(place.root).filter(|it| !self.keeps_type(&it.kind, assign));
        if let (&Root::Slot(slot), []) = (&root, place.steps)
            && let Some(step) = self.assign_local(slot, annotation.as_ref(), place, assign, span)
        {
            return step;
        }
        let mut plan = self.pinning(self.binding(place.root), |this| match assign.operator {
            Some(op) => this.scoped(|this| this.plan_compound(place, op, &assign.value, span)),
            None => this.plan_assignment(place, &assign.value),
        });
        let is_int = |key| self.surely_fits(key, &Type::Int);
        if let Some(parts) =
            plan.fast_store.as_mut().filter(|it| it.keys.len() == place.steps.len())
        {
            parts.has_int_indices = place.steps.iter().filter_map(index_of).all(is_int);
        }
        // A fast store takes no collection or struct, and would only read it for nothing.
        if self.form(&assign.value).is_none()
            && let Some(Type::Declared(_) | Type::List(_) | Type::Map(..)) =
                self.evident_type(&assign.value)
        {
            plan.fast_store = None;
        }
        self.finish_edit(root, annotation, plan, span).into()
    }

    /// An assignment to a whole local, unless it needs the general plan.
    fn assign_local(
        &mut self,
        slot: Slot,
        annotation: Option<&Annotation>,
        place: Place<'a>,
        assign: &'a ast::Assign,
        span: Span,
    ) -> Option<Step> {
        let value = &assign.value;
        let (form, old, edit_span) = match (assign.operator, self.form(value)) {
            (Some(BinaryOp::Add), _) => (Some(Form::Add(vec![(value, span)])), place.root, span),
            (None, Some((first @ Expr { kind: ExprKind::Name(name), .. }, form)))
                if self.is_at(first, place) =>
            {
                (Some(form), name, syntax::error_span(value))
            }
            _ => (None, place.root, span),
        };
        // If the old value is moved where it is read, it is unshared without any help.
        let is_moved = self.is_last_use(old);
        let form = form.filter(|form| match form {
            Form::Add(more) if more.iter().any(|(it, _)| syntax::is_numeric(it)) => false,
            Form::Add(more) => {
                !is_moved || matches!(more[..], [(it, _)] if syntax::is_sequence(it))
            }
            Form::Append(_) => !is_moved,
            Form::Change(_) => true,
        });
        // Editing the variable itself reads it after the operands, so they must not assign to it.
        let is_direct = || {
            annotation.is_none() && !syntax::contains(value, &mut |it| syntax::has_assignments(it))
        };
        let store = |value: Lowered| {
            let value =
                annotation.into_iter().fold(value, |value, it| value.checked(it.clone(), span));
            Some(Step::Do { node: value.boxed(), into: slot })
        };
        let binding = self.binding(place.root);
        let plan = match (form, assign.operator) {
            (Some(Form::Change(change)), _) if is_direct() => {
                self.pinning(binding, |this| this.plan_change(change))
            }
            (Some(Form::Add(more)), _) if more.len() == 1 && is_direct() => {
                self.pinning(binding, |this| this.plan_addition(more[0].0))
            }
            (Some(_), _) => return None,
            (None, None) => return store(self.expr(value)),
            (None, Some(op)) => {
                let pair = Pair { left: self.name(place.root), right: self.expr(value), span };
                return store(self.binary(op, pair));
            }
        };
        Some(self.finish_edit(Root::Slot(slot), None, plan, edit_span).into())
    }

    fn plan_assignment(&mut self, place: Place<'a>, value: &'a Expr) -> Plan {
        let keys: Vec<_> = place.steps.iter().map(|step| self.key(step)).collect();
        let plan = match self.form(value).filter(|(first, _)| self.is_at(first, place)) {
            Some((_, Form::Add(more))) if more.iter().any(|(it, _)| syntax::is_numeric(it)) => {
                Leaf::Replace(Replace(self.operand(value))).into()
            }
            Some((first, form)) => self.plan_reuse(first, form, syntax::error_span(value), true),
            None => self.plan_replacement(value),
        };
        let missing = [Missing::Set].into_iter().chain(std::iter::repeat(Missing::Raise));
        let steps = keys.into_iter().rev().zip(missing);
        steps.fold(plan, |plan, (key, missing)| plan.within(PartKey(key, missing)))
    }

    fn plan_compound(
        &mut self,
        place: Place<'a>,
        op: BinaryOp,
        value: &'a Expr,
        span: Span,
    ) -> Plan {
        // Names and literals can be read twice. Otherwise each key is saved in a slot of its own.
        let is_simple = |key: &Expr| matches!(key.kind, ExprKind::Name(_) | ExprKind::Literal(_));
        let is_saved = !place.steps.iter().filter_map(index_of).all(is_simple);
        let slots: Vec<_> = place
            .steps
            .iter()
            .map(|it| index_of(it).filter(|_| is_saved).map(|_| self.new_slot()))
            .collect();
        let mut old = self.pinning_all(|this| this.name(place.root));
        let mut keys = Vec::new();
        for (step, slot) in place.steps.iter().zip(slots) {
            let key = self.key(step);
            let (left, shared) = (old, share(&key));
            old = match (step, slot) {
                (ast::Step::Field(name), _) => {
                    fusion::field(left, Key::new(self.module.text(&name.text)), Move::Never, span)
                }
                (_, None) => Pair { left, right: key.clone().into(), span }.index(),
                (_, Some(slot)) => {
                    let right = Lowered::Local(Local { slot, moves: Move::Never });
                    Pair { left, right, span }.index()
                }
            };
            keys.push((slot.into_iter().fold(key, saving), shared));
        }

        let (source, more) = (old.operand(), self.operand(value));
        let action = match op {
            BinaryOp::Add => share(&more).map(Action::Add),
            BinaryOp::Subtract => share(&more).map(Action::Subtract),
            _ => None,
        };
        let plan = Plan::from(if op == BinaryOp::Add {
            Leaf::Sum(Sum { source, more: Box::new([(more, span)]) })
        } else {
            let pair = Pair { left: source.into(), right: more.into(), span };
            Leaf::Replace(Replace(self.binary(op, pair).operand()))
        });
        // A fast store saves no keys, so it cannot store a value that reads them.
        let plan = if action.is_some() || is_saved { plan.with_action(action) } else { plan };
        let steps = keys.into_iter().rev();
        steps.fold(plan, |plan, (key, shared)| {
            plan.within_saved(PartKey(key, Missing::Raise), shared)
        })
    }

    /// Whether `expr` reads `place`, going by its text. Only names and literals count as keys.
    fn is_at(&self, mut expr: &Expr, place: Place) -> bool {
        let same_name = |a: &Name, b: &Name| a.text == b.text && self.binding(a) == self.binding(b);
        for step in place.steps.iter().rev() {
            expr = match (&expr.kind, step) {
                (ExprKind::Field(target, a), ast::Step::Field(b)) if a.text == b.text => target,
                (ExprKind::Index(target, a), ast::Step::Index(b)) => match (&a.kind, &b.kind) {
                    (ExprKind::Name(a), ExprKind::Name(b)) if same_name(a, b) => target,
                    (ExprKind::Literal(a), ExprKind::Literal(b)) if a == b => target,
                    _ => return false,
                },
                _ => return false,
            };
        }
        matches!(&expr.kind, ExprKind::Name(name) if same_name(name, place.root))
    }

    fn finish_edit(
        &self,
        root: Root,
        annotation: Option<Annotation>,
        mut plan: Plan,
        span: Span,
    ) -> Boxed {
        let (fast_store, is_typed) = (plan.fast_store.take(), annotation.is_some());
        let general = match (&root, annotation) {
            (&Root::Slot(slot), None) if plan.is_change() => {
                plan.finish_change(InLocal(slot, span))
            }
            (&Root::Slot(slot), None) => plan.finish(InLocal(slot, span)),
            (_, annotation) => plan.finish(InVariable(root.clone(), annotation, span)),
        };
        match fast_store {
            Some(parts) => parts.finish(root, is_typed, general),
            None => general,
        }
    }
}

/// Evaluates `key`, and keeps a copy in `slot`.
fn saving(key: Operand, slot: Slot) -> Operand {
    Operand::Node(node(move |vm, frame| {
        key.eval(vm, frame).inspect(|key| vm.store(frame, slot, key.clone()))
    }))
}
