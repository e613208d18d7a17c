//! Where edits are made: in a variable, or in a temporary.

use ecko_syntax::Span;

use super::annotation::Annotation;
use super::edit::Edit;
use super::variables::{Global, Held};
use super::{Flow, Frame, Node, Operand, Rest, Slot};

use crate::{Result, Runtime, Value, Vm};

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
    pub(crate) fn change(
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
                self.edit.apply_checked(&annotation.check, value, operands, runtime, &|got| {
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
        let edited = self.edit.apply(&mut target, operands, &vm.runtime);
        vm.at(self.span, edited).map(|()| target.into_inner())
    }
}
