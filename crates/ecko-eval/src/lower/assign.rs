//! Assignments.
//!
//! `v[k] = x` evaluates its keys, then the right side, and then stores. `v[k] += x` evaluates its
//! keys once, and reads the old value before it evaluates the right side.

use ecko_check::Meaning;
use ecko_syntax::Span;
use ecko_syntax::ast::{self, BinaryOp, Expr, ExprKind, Name};

use super::edits::Form;
use super::plan::{Leaf, PartKey, Plan, Sink};
use super::shapes::{self, Lowered, Pair};
use super::shortcuts::{Action, share};
use super::steps::Step;
use super::syntax;
use super::{Lowerer, failing};
use crate::Value;
use crate::tree::access::Key;
use crate::tree::annotation::{Annotated, Annotation, Subject};
use crate::tree::edit::{Edit, Missing, Replace, Sum};
use crate::tree::place::{EditLocal, EditVariable, Root};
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
    pub(super) fn assign(&mut self, assign: &'a ast::Assign, span: Span, out: &mut Vec<Step>) {
        let place = match &assign.target {
            ast::Target::Several(names) => {
                return self.destructure(names, &assign.value, span, out);
            }
            ast::Target::Place { root, steps } => Place { root, steps },
        };
        if let Meaning::Declares(_) | Meaning::None = self.module.resolution.meaning(place.root) {
            return self.declare_as(place.root, &assign.value, out);
        }
        if place.steps.len() > self.vm.runtime.limits().parse_depth {
            return out.push(
                failing("this assignment reaches too deep into its variable".into(), span).into(),
            );
        }
        let annotation =
            self.annotation(place.root).filter(|it| !self.keeps_type(&it.kind, assign));
        if let (Some(Root::Slot(slot)), [], None) =
            (self.root(place.root), place.steps, &annotation)
            && let Some(step) = self.assign_local(slot, place, assign, span)
        {
            return out.push(step);
        }
        let plan = self.pinning(self.binding(place.root), |this| match assign.operator {
            Some(op) => this.scoped(|this| this.plan_compound(place, op, &assign.value, span)),
            None => this.plan_assignment(place, &assign.value),
        });
        self.apply(place.root, annotation, plan, span, out);
    }

    /// An assignment to a whole local that has nothing to check, unless it needs the general plan.
    fn assign_local(
        &mut self,
        slot: Slot,
        place: Place<'a>,
        assign: &'a ast::Assign,
        span: Span,
    ) -> Option<Step> {
        let value = &assign.value;
        let (form, old, span) = match (assign.operator, self.form(value)) {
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
            _ if !self.specialise => false,
            Form::Add(more) if more.iter().any(|(it, _)| syntax::is_numeric(it)) => false,
            Form::Add(more) => {
                !is_moved || matches!(more[..], [(it, _)] if syntax::is_sequence(it))
            }
            Form::Append(_) => !is_moved,
            Form::Change(_) => true,
        });
        // Editing the variable itself reads it after the operands, so they must not assign to it.
        let is_steady = || !syntax::contains(value, &mut |expr| syntax::has_assignments(expr));
        let binding = self.binding(place.root);
        let plan = match (form, assign.operator) {
            (Some(Form::Change(change)), _) if is_steady() => {
                self.pinning(binding, |this| this.plan_change(change))
            }
            (Some(Form::Add(more)), _) if more.len() == 1 && is_steady() => {
                self.pinning(binding, |this| this.plan_addition(more[0].0))
            }
            (Some(_), _) => return None,
            (None, None) => return Some(Step::Do { node: self.expr(value).boxed(), into: slot }),
            (None, Some(op)) => {
                let pair = Pair { left: self.name(place.root), right: self.expr(value), span };
                return Some(Step::Do { node: self.binary(op, pair).boxed(), into: slot });
            }
        };
        Some(self.finish_edit(Root::Slot(slot), None, plan, span).into())
    }

    fn key(&mut self, step: &'a ast::Step) -> Operand {
        match step {
            ast::Step::Field(name) => Lowered::Constant(self.module.text(&name.text).into()),
            ast::Step::Index(index) => self.pinning_all(|this| this.expr(index)),
        }
        .operand()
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
            let (left, shared) = (self.looked_into(old), share(&key));
            old = match (step, slot) {
                (ast::Step::Field(name), _) => {
                    shapes::field(left, Key::new(self.module.text(&name.text)), Move::Never, span)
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
        let plan = Plan::from(if op == BinaryOp::Add && self.specialise {
            Leaf::Sum(Sum { source, more: Box::new([(more, span)]) })
        } else {
            let pair = Pair { left: source.into(), right: more.into(), span };
            Leaf::Replace(Replace(self.binary(op, pair).operand()))
        });
        // A shortcut saves no keys, so it cannot store a value that reads them.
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

    fn annotation(&self, name: &Name) -> Option<Annotation> {
        let kind = self.module.tables.lock().annotations.get(&self.binding(name)?).cloned()?;
        Some(self.module.annotation(kind, Subject::Variable(name.text.clone())))
    }

    /// Raises whatever assigning the value in `slot` to `name` would, and changes nothing.
    pub(super) fn rehearse(&self, name: &Name, slot: Slot, span: Span, out: &mut Vec<Step>) {
        if let Some(root @ Root::Global(_)) = self.root(name) {
            let exists = node(move |vm, frame| {
                let found = root.change(vm, frame, |_, _| Ok(()));
                vm.at(span, found).map(|()| Value::Null)
            });
            out.push(exists.into());
        }
        if let Some(annotation) = self.annotation(name) {
            let value = Operand::Local(Local { slot, moves: Move::Never });
            out.push(Boxed::new(Annotated { value, annotation, span }).into());
        }
    }

    /// Assigns `value` to a variable that exists.
    pub(super) fn replace(&mut self, name: &Name, value: Lowered, span: Span, out: &mut Vec<Step>) {
        match (self.root(name), self.annotation(name)) {
            (Some(Root::Slot(into)), None) => out.push(Step::Do { node: value.boxed(), into }),
            (_, annotation) => {
                let plan = Leaf::Replace(Replace(value.operand())).into();
                self.apply(name, annotation, plan, span, out)
            }
        }
    }

    fn apply(
        &mut self,
        name: &Name,
        annotation: Option<Annotation>,
        plan: Plan,
        span: Span,
        out: &mut Vec<Step>,
    ) {
        let node = match self.root(name) {
            Some(root) => self.finish_edit(root, annotation, plan, span),
            None => failing(format!("`{}` can't be assigned here", name.text), span),
        };
        out.push(node.into());
    }

    fn finish_edit(
        &self,
        root: Root,
        annotation: Option<Annotation>,
        mut plan: Plan,
        span: Span,
    ) -> Boxed {
        let (shortcut, is_typed) = (plan.shortcut.take(), annotation.is_some());
        let general = match (&root, annotation) {
            (&Root::Slot(slot), None) if plan.is_change() => {
                plan.finish_change(InLocal(slot, span))
            }
            (&Root::Slot(slot), None) => plan.finish(InLocal(slot, span)),
            (_, annotation) => plan.finish(InVariable(root.clone(), annotation, span)),
        };
        match shortcut.filter(|_| self.specialise) {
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
