//! Assignments, and the expressions that are edits of another value.

use ecko_check::Meaning;
use ecko_syntax::Span;
use ecko_syntax::ast::{self, BinaryOp, Expr, ExprKind, Name, TextPart};

use super::expressions::has_repeated_key;
use super::plan::{Leaf, PartKey, Plan, Sink};
use super::shapes::{self, Lowered, Pair};
use super::steps::Step;
use super::syntax::{self, CallParts, address};
use super::{Lowerer, failing};
use crate::builtins::{access, edit as builtin};
use crate::heap::Shared;
use crate::ops::{self, quick};
use crate::tree::access::Key;
use crate::tree::edit::{
    AddAll, AddTo, Change, Edit, Erased, MergeEntries, Missing, Pop, Push, Replace, Simple,
    SubtractFrom, operate,
};
use crate::tree::loan::LendingCall;
use crate::tree::place::{Annotation, EditLocal, EditVariable, Edited, Root};
use crate::tree::variables::{Local, Move};
use crate::tree::{Boxed, Node, Operand, Space, node};
use crate::{Type, Value};

/// What an expression does to its first operand.
enum Form<'a> {
    Push(&'a Expr),
    Pop,
    Subtract(&'a Expr),
    Simple(Change, &'a Expr, bool),
    Part(Missing, &'a Expr, &'a Expr),
    MergeEntries(&'a [(Name, Expr)]),
    /// `+`, with each operand after the first.
    Add(Vec<&'a Expr>),
    /// A string that starts with a hole, with what follows that.
    Append(&'a [TextPart], Span),
}

/// A variable and a path into it.
#[derive(Clone, Copy)]
struct Place<'a> {
    root: &'a Name,
    steps: &'a [ast::Step],
}

struct InVariable(Root, Option<Annotation>, Span);

impl Sink for InVariable {
    fn take(self, edit: impl Edit) -> Boxed {
        match self {
            InVariable(Root::Slot(slot), None, span) => Boxed::new(EditLocal { slot, edit, span }),
            InVariable(root, annotation, span) => {
                Boxed::new(EditVariable { root, annotation, edit, span })
            }
        }
    }
}

struct InTemporary(Operand, Option<Operand>, bool, Span);

impl Sink for InTemporary {
    fn take(self, edit: impl Edit) -> Boxed {
        let InTemporary(target, release, is_result, span) = self;
        Boxed::new(Edited { target, edit, release, is_result, span })
    }
}

/// What `op=` does with `value`.
fn compound_form(op: BinaryOp, value: &Expr) -> Form<'_> {
    let change: Change = match op {
        BinaryOp::Subtract => return Form::Subtract(value),
        BinaryOp::Multiply => operate::<quick::Multiply>,
        BinaryOp::Divide => operate::<quick::Divide>,
        BinaryOp::FloorDivide => operate::<quick::FloorDivide>,
        BinaryOp::Remainder => operate::<quick::Remainder>,
        _ => return Form::Add(vec![value]),
    };
    Form::Simple(change, value, false)
}

impl<'a> Lowerer<'a> {
    /// A call of one of the builtins that return a changed collection.
    fn call_form(&self, expr: &'a Expr) -> Option<(&'a Expr, Form<'a>)> {
        let call = CallParts::of(expr)?;
        let native = self.plain_native(&call)?;
        let is = |other| std::ptr::eq(native, other);
        let mut arguments = call.values();
        let form = match (arguments.next()?, arguments.next(), arguments.next()) {
            (list, Some(item), _) if is(&builtin::PUSH) => (list, Form::Push(item)),
            (list, ..) if is(&builtin::POP) => (list, Form::Pop),
            (target, Some(key), _) if is(&builtin::REMOVE) => {
                (target, Form::Simple(|it, key, _| ops::remove(it, key), key, true))
            }
            (target, Some(count), _) if is(&builtin::TAKE) => {
                (target, Form::Simple(ops::take, count, true))
            }
            (target, Some(count), _) if is(&builtin::DROP) => {
                (target, Form::Simple(ops::drop_first, count, true))
            }
            (target, Some(key), Some(value)) if is(&builtin::SET) => {
                (target, Form::Part(Missing::Set, key, value))
            }
            (target, Some(key), Some(value)) if is(&builtin::INSERT) => {
                (target, Form::Part(Missing::Insert, key, value))
            }
            (target, Some(other), None) if is(&builtin::MERGE) => match &other.kind {
                ExprKind::Map(entries) if !has_repeated_key(entries) => {
                    (target, Form::MergeEntries(entries))
                }
                _ => (target, Form::Simple(ops::merge, other, false)),
            },
            _ => return None,
        };
        Some(form)
    }

    /// [`Lowerer::call_form`], and the ways of adding to the end of something.
    fn form(&self, expr: &'a Expr) -> Option<(&'a Expr, Form<'a>)> {
        let (mut first, mut others) = (expr, Vec::new());
        while let ExprKind::Binary(BinaryOp::Add, left, right) = &first.kind {
            others.push(&**right);
            first = left;
        }
        others.reverse();
        match &expr.kind {
            _ if !others.is_empty() => Some((first, Form::Add(others))),
            ExprKind::Text(parts) => match &parts[..] {
                [TextPart::Hole(first), rest @ ..] => Some((first, Form::Append(rest, expr.span))),
                _ => None,
            },
            _ => self.call_form(expr),
        }
    }

    fn plan(&mut self, form: Form<'a>) -> Plan {
        Plan::from(match form {
            Form::Push(item) => Leaf::Push(Push(self.operand(item))),
            Form::Subtract(less) => Leaf::SubtractFrom(SubtractFrom(self.operand(less))),
            Form::Pop => Leaf::Pop(Pop),
            Form::Simple(change, operand, removes) => {
                Leaf::Simple(Simple(self.operand(operand), change, removes))
            }
            Form::Part(missing, key, value) => {
                let key = PartKey::new(self.operand(key), missing);
                return self.plan_replacement(value).within(key);
            }
            Form::MergeEntries(entries) => {
                let (before, rest) = entries.split_at(
                    entries.iter().take_while(|(_, value)| self.reusing(value).is_none()).count(),
                );
                let before = self.entries(before);
                let edited = rest.first().map(|(key, value)| {
                    let key = Lowered::Constant(self.module.text(&key.text).into()).operand();
                    PartKey::new(key, Missing::Set).around(self.plan_replacement(value).erase())
                });
                Leaf::Merge(MergeEntries {
                    before,
                    edited,
                    after: self.entries(rest.get(1..).unwrap_or_default()),
                })
            }
            Form::Add(operands) => match operands[..] {
                [more] => Leaf::AddTo(AddTo(self.operand(more))),
                _ => Leaf::Erased(Erased::new(AddAll(
                    operands.into_iter().map(|it| self.operand(it)).collect(),
                ))),
            },
            Form::Append(parts, span) => Leaf::AddTo(AddTo(self.text(parts, span).operand())),
        })
    }

    /// The form of a new value for some part, if that may well be an edit of the old one.
    fn reusing(&self, value: &'a Expr) -> Option<(&'a Expr, Form<'a>)> {
        self.form(value).filter(|(first, form)| match (form, &first.kind) {
            (Form::Add(_), ExprKind::Binary(BinaryOp::Coalesce, _, default)) => {
                !syntax::is_numeric(default)
            }
            (Form::Add(operands), _) => {
                operands.iter().any(|operand| syntax::is_sequence(operand))
                    && !syntax::is_sequence(first)
            }
            (Form::Append(..), kind) => {
                matches!(kind, ExprKind::Field(..) | ExprKind::Index(..) | ExprKind::Binary(..))
            }
            _ => true,
        })
    }

    fn plan_replacement(&mut self, value: &'a Expr) -> Plan {
        match self.reusing(value) {
            Some((first, form)) => self.plan_reuse(first, form, syntax::error_span(value)),
            None => Leaf::Replace(Replace(self.operand(value))).into(),
        }
    }

    fn plan_reuse(&mut self, first: &'a Expr, form: Form<'a>, span: Span) -> Plan {
        let mut source = self.kept(first);
        if let Form::Append(..) = form {
            let hole = source;
            source = Operand::Node(node(move |vm, frame| {
                let value = hole.eval(vm, frame)?;
                let text = vm.to_text(&value);
                vm.at(span, text).map(Value::from)
            }));
        }
        self.plan(form).reusing(source, span)
    }

    /// Lowers an operand whose contents live on in the result.
    fn kept(&mut self, expr: &'a Expr) -> Operand {
        let mut lowered = self.expr(expr);
        if let Lowered::Local(Local { moves: moves @ Move::Last, .. }) = &mut lowered {
            *moves = Move::Always;
        }
        lowered.operand()
    }

    /// Lowers `expr` if it is an edit of its first operand.
    pub(super) fn edited(&mut self, expr: &'a Expr, is_result: bool) -> Option<Lowered> {
        // A sum or a string needs this only to take up a loan.
        let is_result = is_result && !self.checks_result;
        let grows = |(first, form): &(&Expr, Form)| {
            matches!(first.kind, ExprKind::Name(_))
                && matches!(form, Form::Add(more) if more.iter().any(|it| syntax::is_sequence(it)))
        };
        let (first, form) =
            self.call_form(expr).or_else(|| is_result.then(|| self.form(expr).filter(grows))?)?;
        let target = self.kept(first);
        let release = self.release_target(expr, first).map(Lowered::operand);
        Some(Lowered::Impure(self.plan(form).finish_shallow(InTemporary(
            target,
            release,
            is_result,
            syntax::error_span(expr),
        ))))
    }

    /// A read that takes `target` out of its variable, if only the edit's operands still need it.
    fn release_target(&self, edit: &Expr, target: &Expr) -> Option<Lowered> {
        let (whole, field) = match &target.kind {
            ExprKind::Field(whole, field) => (&**whole, Some(field)),
            _ => (target, None),
        };
        let ExprKind::Name(name) = &whole.kind else { return None };
        let binding = self.binding(name)?;
        let slot = self.release(binding)?.slot;
        let Some(field) = field else {
            let dies = self.liveness.dead_after_operands.get(&address(edit))?.contains(&binding);
            return dies.then_some(Lowered::Local(Local { slot, moves: Move::Always }));
        };
        // A field that has been taken already is not taken again.
        let is_wanted = self.liveness.first_field_dies.contains(&address(edit))
            && !self.liveness.last_parts.contains(&address(name));
        let whole = Lowered::Local(Local { slot, moves: Move::Never });
        is_wanted.then(|| {
            shapes::field(whole, Key::new(self.module.text(&field.text)), Move::Always, target.span)
        })
    }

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
        if let Some(value) = self.by_moving(place, assign, span) {
            return self.replace(place.root, value, span, out);
        }
        let plan = self.pinning(self.binding(place.root), |this| {
            let keys: Vec<_> = place
                .steps
                .iter()
                .map(|step| this.pinning_all(|this| this.key(step)).operand())
                .collect();
            let plan = match assign.operator {
                Some(op) => this.plan_compound(place, op, &assign.value, span),
                None => this.plan_assignment(place, &assign.value),
            };
            let last = if assign.operator.is_none() { Missing::Set } else { Missing::Raise };
            let missing = [last].into_iter().chain(std::iter::repeat(Missing::Raise));
            keys.into_iter()
                .rev()
                .zip(missing)
                .fold(plan, |plan, (key, missing)| plan.within(PartKey::new(key, missing)))
        });
        self.apply(place.root, plan, span, out);
    }

    /// The new value of a local that can just be stored, since the old one is moved if it is read.
    fn by_moving(
        &mut self,
        place: Place<'a>,
        assign: &'a ast::Assign,
        span: Span,
    ) -> Option<Lowered> {
        let binding = self.binding(place.root).filter(|_| place.steps.is_empty())?;
        self.slot_of(binding).filter(|_| self.annotation(place.root).is_none())?;
        let value = &assign.value;
        if let Some(op) = assign.operator {
            if op == BinaryOp::Add
                && !syntax::is_numeric(value)
                && (syntax::is_sequence(value) || !self.is_last_use(place.root))
            {
                return None;
            }
            let pair = Pair { left: self.name(place.root), right: self.expr(value), span };
            return Some(self.binary(op, pair));
        }
        let is_unmoved = |expr: &Expr| matches!(&expr.kind, ExprKind::Name(name) if self.is_at(expr, place) && !self.is_last_use(name));
        let needs_place = match self.form(value) {
            Some((first, Form::Add(more))) => {
                let is_numeric = more.iter().any(|it| syntax::is_numeric(it));
                !is_numeric
                    && (is_unmoved(first)
                        || self.is_at(first, place)
                            && matches!(more[..], [it] if syntax::is_sequence(it)))
            }
            Some((first, Form::Append(..))) => is_unmoved(first),
            Some((first, _)) => self.is_at(first, place),
            None => {
                self.liveness.guarded.contains(&address(assign))
                    && self.lends(place, value).is_some()
            }
        };
        (!needs_place).then(|| {
            let before = self.replaced.replace(binding);
            let value = self.expr(value);
            self.replaced = before;
            value
        })
    }

    fn key(&mut self, step: &'a ast::Step) -> Lowered {
        match step {
            ast::Step::Field(name) => Lowered::Constant(self.module.text(&name.text).into()),
            ast::Step::Index(index) => self.expr(index),
        }
    }

    fn plan_compound(
        &mut self,
        place: Place<'a>,
        op: BinaryOp,
        value: &'a Expr,
        span: Span,
    ) -> Plan {
        let form = compound_form(op, value);
        if !self.may_write(value, place) {
            return self.plan(form);
        }
        let old = self.pinning_all(|this| {
            place.steps.iter().fold(this.name(place.root), |left, step| match step {
                ast::Step::Field(name) => {
                    shapes::field(left, Key::new(this.module.text(&name.text)), Move::Never, span)
                }
                ast::Step::Index(index) => Pair { left, right: this.expr(index), span }.index(),
            })
        });
        self.plan(form).reusing(old.operand(), span)
    }

    fn plan_assignment(&mut self, place: Place<'a>, value: &'a Expr) -> Plan {
        if let Some((first, form)) = self.form(value).filter(|(first, _)| self.is_at(first, place))
        {
            // With a path, the old value is read first, so that a missing one is reported as such.
            let is_direct = place.steps.is_empty()
                && !matches!(form, Form::Append(..))
                && !self.may_write(value, place);
            return match form {
                _ if is_direct => self.plan(form),
                Form::Add(more) if more.iter().any(|it| syntax::is_numeric(it)) => {
                    Leaf::Replace(Replace(self.operand(value))).into()
                }
                _ => self.plan_reuse(first, form, syntax::error_span(value)),
            };
        }
        let Some((call, root)) = self.lends(place, value).zip(self.root(place.root)) else {
            return self.plan_replacement(value);
        };
        let lending = LendingCall {
            keys: place
                .steps
                .iter()
                .map(|step| self.pinning_all(|this| this.key(step)).operand())
                .collect(),
            callee: self.operand(call.callee),
            arguments: self.arguments(value, call).into_iter().map(Lowered::operand).collect(),
            root: Shared::new(root),
            span: syntax::error_span(value),
        };
        Leaf::Replace(Replace(Lowered::new(lending, false).operand())).into()
    }

    /// The call that `value` is, if the place is one of its arguments and can be lent to it.
    fn lends(&self, place: Place<'a>, value: &'a Expr) -> Option<CallParts<'a>> {
        CallParts::of(value).filter(|call| {
            call.is_positional()
                && call.count() <= Space::ARGUMENTS
                && !syntax::pipes_first(call)
                && call.values().any(|argument| self.is_at(argument, place))
                && self.native(call.callee).is_none()
                && self.annotation(place.root).is_none_or(|kind| kind.ignores_members())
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

    /// Whether evaluating `value` could assign the place's variable.
    fn may_write(&self, value: &'a Expr, place: Place) -> bool {
        let is_local = matches!(self.root(place.root), Some(Root::Slot(_)));
        let is_inert = |native: &crate::Native| {
            access::NATIVES.iter().chain(builtin::NATIVES).any(|known| std::ptr::eq(*known, native))
        };
        syntax::contains(value, &mut |expr| {
            let runs_code = || {
                matches!(expr.kind, ExprKind::Ai(_))
                    || CallParts::of(expr)
                        .is_some_and(|call| !self.native(call.callee).is_some_and(is_inert))
            };
            syntax::has_assignments(expr) || !is_local && runs_code()
        })
    }

    fn annotation(&self, name: &Name) -> Option<Type> {
        self.module.tables.lock().annotations.get(&self.binding(name)?).cloned()
    }

    /// Assigns `value` to a variable that exists.
    pub(super) fn replace(&mut self, name: &Name, value: Lowered, span: Span, out: &mut Vec<Step>) {
        match self.root(name) {
            Some(Root::Slot(into)) if self.annotation(name).is_none() => {
                out.push(Step::Do { node: value.boxed(), into })
            }
            _ => self.apply(name, Leaf::Replace(Replace(value.operand())).into(), span, out),
        }
    }

    fn apply(&mut self, name: &Name, plan: Plan, span: Span, out: &mut Vec<Step>) {
        let annotation = self.annotation(name).map(|kind| Annotation(kind, name.text.clone()));
        let node = match self.root(name) {
            Some(root) => {
                let (parts, is_typed) =
                    (plan.shortcut().filter(|_| self.specialise), annotation.is_some());
                let general = plan.finish(InVariable(root.clone(), annotation, span));
                match parts {
                    Some(parts) => parts.finish(root, is_typed, general),
                    None => general,
                }
            }
            None => failing(format!("`{}` can't be assigned here", name.text), span),
        };
        out.push(node.into());
    }
}
