//! Where edits are made: in a variable, in a temporary, or in a variable that a caller has lent.

use ecko_syntax::Span;
use ecow::EcoString;
use smallvec::SmallVec;

use super::edit::Edit;
use super::frame::Lent;
use super::variables::{Global, Held};
use super::{Filling, Flow, Frame, Node, Operand, Rest, Slot, Space};
use crate::value::Owned;
use crate::{Error, Function, Result, Runtime, Type, Value, Vm, ops};

/// A variable that can be assigned.
#[derive(Clone)]
pub(crate) enum Root {
    Slot(Slot),
    InBox(Held),
    Global(Global),
}

impl Root {
    /// The variable, if it can be written without a copy or a lock.
    #[inline(always)]
    pub(super) fn unshared<'a>(&self, vm: &'a mut Vm, frame: Frame) -> Option<&'a mut Value> {
        match self {
            Root::Slot(slot) => Some(vm.slot_mut(frame, *slot)),
            Root::Global(global) => {
                vm.globals.unique()?.into_items().get_mut(global.index as usize)?.as_mut()
            }
            Root::InBox(Held::Capture(index)) => match frame.capture(*index) {
                Value::Variable(variable) => vm.variables.private_mut(variable),
                _ => None,
            },
            Root::InBox(Held::Slot(_)) => None,
        }
    }

    #[inline(always)]
    fn change(
        &self,
        vm: &mut Vm,
        frame: Frame,
        change: impl FnOnce(&mut Value, &Runtime) -> Result<()>,
    ) -> Result<()> {
        let (value, runtime) = match self {
            Root::Slot(slot) => vm.slot_and_runtime(frame, *slot),
            Root::InBox(held) => {
                let variable = held.variable(vm, frame).clone();
                return vm.variables.update(&variable, |value| change(value, &vm.runtime));
            }
            Root::Global(global) => {
                let place = vm.globals.make_unique(0).into_items().get_mut(global.index as usize);
                (place.and_then(Option::as_mut).ok_or_else(|| global.unset())?, &*vm.runtime)
            }
        };
        change(value, runtime)
    }
}

/// An edit of a local that has no annotation.
pub(crate) struct EditLocal<E> {
    pub(crate) slot: Slot,
    pub(crate) edit: E,
    pub(crate) span: Span,
}

impl<E: Edit> Node for EditLocal<E> {
    super::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let operands = self.edit.operands(vm, frame)?;
        let (value, runtime) = vm.slot_and_runtime(frame, self.slot);
        self.edit.apply(value, operands, runtime).map_err(|error| vm.raise(error, self.span))?;
        rest.run(vm, frame)
    }
}

/// The annotation of a variable, and the variable's name.
pub(crate) struct Annotation(pub(crate) Type, pub(crate) EcoString);

impl Annotation {
    #[cold]
    pub(crate) fn misfit(&self, value: &Value) -> Error {
        Error::bug(format!(
            "variable `{}` expects {}, got {}",
            self.1,
            self.0,
            self.0.describe_misfit(value)
        ))
    }
}

/// An edit of any variable.
pub(crate) struct EditVariable<E> {
    pub(crate) root: Root,
    pub(crate) annotation: Option<Annotation>,
    pub(crate) edit: E,
    pub(crate) span: Span,
}

impl<E: Edit> Node for EditVariable<E> {
    super::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let operands = self.edit.operands(vm, frame)?;
        let changed = self.root.change(vm, frame, |value, runtime| match &self.annotation {
            None => self.edit.apply(value, operands, runtime),
            Some(annotation) => {
                self.edit.apply_checked(&annotation.0, value, operands, runtime, &|got| {
                    annotation.misfit(got)
                })
            }
        });
        vm.at(self.span, changed)?;
        rest.run(vm, frame)
    }
}

/// An edit as an expression, such as `push(list, x)`.
pub(crate) struct Edited<E> {
    pub(crate) target: Operand,
    pub(crate) edit: E,
    /// Takes the target out of its variable, if the operands are the last to read it.
    pub(crate) release: Option<Operand>,
    /// Whether its value is at once the result of the function, with nothing left that can raise.
    pub(crate) is_result: bool,
    pub(crate) span: Span,
}

impl<E: Edit> Node for Edited<E> {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let mut target = self.target.eval(vm, frame)?.held();
        let operands = self.edit.operands(vm, frame)?;
        if let Some(release) = &self.release {
            release.eval(vm, frame)?.discard();
        }
        let edited = if self.is_result && vm.is_lending() {
            let mut operands = Some(operands);
            vm.edit_lent(&mut target, &mut |value, runtime| {
                operands.take().map_or(Ok(()), |operands| self.edit.apply(value, operands, runtime))
            })
        } else {
            self.edit.apply(&mut target, operands, &vm.runtime)
        };
        vm.at(self.span, edited).map(|()| target.into_inner())
    }
}

/// A caller's promise to overwrite a place with the result of the call that is under way.
///
/// The place keeps its value in case the call raises, so the callee's argument is shared. But an
/// edit that is the callee's result may be made in the place itself, and then copies nothing.
pub(crate) struct Loan {
    /// The depth of the callee.
    depth: usize,
    lender: Lender,
}

enum Lender {
    Native(Lent),
    Script { root: crate::Shared<Root>, frame: Frame, keys: SmallVec<[Value; 2]> },
}

/// The part of `value` at the end of `keys`, if no annotation on the way cares what it holds.
fn follow<'a>(mut value: &'a mut Value, keys: &[Value]) -> Option<&'a mut Value> {
    for key in keys {
        if let (Value::Struct(record), Value::Str(name)) = (&*value, key) {
            record.position(name).filter(|&at| record.variant().types[at].ignores_members())?;
        }
        value = ops::part_mut(value, key).ok()?;
    }
    Some(value)
}

impl Vm {
    #[inline(always)]
    fn is_lending(&self) -> bool {
        self.loan.as_ref().is_some_and(|loan| loan.depth == self.stack.depth())
    }

    /// Makes `edit` in the lent place if that holds `target`, and otherwise in `target`.
    fn edit_lent(
        &mut self,
        target: &mut Owned,
        edit: &mut dyn FnMut(&mut Value, &Runtime) -> Result<()>,
    ) -> Result<()> {
        let mut edit_at = |place: Option<&mut Value>, runtime: &Runtime| match place {
            Some(place) if place.shares_block_with(target) => {
                target.assign(Value::Null);
                edit(place, runtime).map(|()| target.assign(place.clone()))
            }
            _ => edit(target, runtime),
        };
        match self.loan.take().map(|loan| loan.lender) {
            Some(Lender::Native(lent)) => {
                let (place, runtime) = self.lent_and_runtime(&lent);
                edit_at(Some(place), runtime)
            }
            Some(Lender::Script { root, frame, keys }) => {
                root.change(self, frame, |value, runtime| edit_at(follow(value, &keys), runtime))
            }
            None => edit_at(None, &self.runtime),
        }
    }

    /// Calls `function` with `value`, which the caller then overwrites with the result. If the call
    /// raises, `value` is as it was.
    pub(crate) fn call_to_replace(
        &mut self,
        function: &Function,
        value: &mut Value,
    ) -> Result<Value> {
        let argument = value.clone();
        if function.code().is_none() || value.count().is_none() {
            return self.call(function, [argument]);
        }
        let depth = self.stack.depth().wrapping_add(1);
        self.lending(
            value,
            |lent| Loan { depth, lender: Lender::Native(lent) },
            |vm| vm.call(function, [argument]),
        )
    }
}

/// A call whose result goes to a place that is also one of its arguments: `s.items = add(s.items, x)`.
pub(crate) struct LendingCall {
    pub(crate) callee: Operand,
    pub(crate) arguments: Box<[Operand]>,
    pub(crate) root: crate::Shared<Root>,
    pub(crate) keys: Box<[Operand]>,
    pub(crate) span: Span,
}

impl Node for LendingCall {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let keys = self.keys.iter().map(|key| key.eval(vm, frame)).collect::<Flow<_>>()?;
        let callee = self.callee.eval(vm, frame)?;
        let mut space = Space::new();
        let mut filling: Filling =
            super::calls::Operands::fill(&self.arguments, &mut space, vm, frame)?;
        match &callee {
            Value::Function(function) if function.code().is_some() => {
                let lender = Lender::Script { root: self.root.clone(), frame, keys };
                let loan = Loan { depth: vm.stack.depth().wrapping_add(1), lender };
                vm.with_loan(loan, |vm| vm.call_filled(function, filling, &self.span))
            }
            _ => vm.call_any(&callee, filling.values(), Vec::new(), self.span),
        }
    }
}
