//! Where edits are made: in a variable, or in a temporary.

use ecko_syntax::Span;

use super::Speculate;
use super::edit::Edit;
use crate::tree::annotation::Annotation;
use crate::tree::assign::Root;
use crate::tree::{Flow, Frame, Node, Operand, Rest, Slot};
use crate::{Value, Vm};

/// An edit of a local that has no annotation.
pub(crate) struct EditLocal<E> {
    pub(crate) slot: Slot,
    pub(crate) edit: E,
    pub(crate) span: Span,
}

impl<E: Edit> Node for EditLocal<E> {
    crate::tree::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let operands = self.edit.operands(vm, frame)?;
        let (value, runtime) = vm.slot_and_runtime(frame, self.slot);
        self.edit.apply(value, operands, runtime).map_err(|error| vm.raise(error, self.span))?;
        rest.run(vm, frame)
    }
}

impl<E: Edit> Speculate for EditLocal<E> {}

/// An edit of any variable.
pub(crate) struct EditVariable<E> {
    pub(crate) root: Root,
    pub(crate) annotation: Option<Annotation>,
    pub(crate) edit: E,
    pub(crate) span: Span,
}

impl<E: Edit> EditVariable<E> {
    #[inline(always)]
    fn surely_fits(&self, value: &Value, operands: &E::Operands<'_>) -> bool {
        self.annotation.as_ref().is_none_or(|it| self.edit.keeps(&it.check, value, operands))
    }

    #[inline(never)]
    fn change(&self, operands: E::Operands<'_>, vm: &mut Vm, frame: Frame) -> crate::Result<()> {
        self.root.change(vm, frame, |value, runtime| match &self.annotation {
            Some(annotation) if !self.surely_fits(value, &operands) => {
                let misfit = |got: &Value| annotation.misfit(got);
                self.edit.apply_to_copy(&annotation.check, value, operands, runtime, &misfit)
            }
            _ => self.edit.apply(value, operands, runtime),
        })
    }
}

impl<E: Edit> Node for EditVariable<E> {
    crate::tree::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let operands = self.edit.operands(vm, frame)?;
        // Moving the operands into a closure would copy them through memory, which stalls.
        let changed = match self.root.unboxed(vm, frame) {
            Some((value, runtime)) if self.surely_fits(value, &operands) => {
                self.edit.apply(value, operands, runtime)
            }
            _ => self.change(operands, vm, frame),
        };
        vm.at(self.span, changed)?;
        rest.run(vm, frame)
    }
}

impl<E: Edit> Speculate for EditVariable<E> {}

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

impl<E: Edit> Speculate for Edited<E> {}
