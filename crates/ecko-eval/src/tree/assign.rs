//! Assignment.

use ecko_syntax::Span;
use ecko_syntax::ast::BinaryOp;

use super::annotation::Annotation;
use super::variables::{Global, Held};
use super::{Flow, Frame, Node, Operand, Slot};
use crate::{Result, Runtime, Value, Vm, ops};

/// A variable that can be assigned.
#[derive(Clone)]
pub(crate) enum Root {
    Slot(Slot),
    InBox(Held),
    Global(Global),
}

impl Root {
    /// The variable, unless it is in a box or has not been declared yet.
    #[inline(always)]
    pub(crate) fn unboxed<'a>(
        &self,
        vm: &'a mut Vm,
        frame: Frame,
    ) -> Option<(&'a mut Value, &'a Runtime)> {
        match self {
            Root::Slot(slot) => Some(vm.slot_and_runtime(frame, *slot)),
            Root::InBox(_) => None,
            Root::Global(global) => {
                let place = vm.globals.make_unique(0).into_items().get_mut(global.index as usize);
                Some((place?.as_mut()?, &vm.runtime))
            }
        }
    }

    #[inline(always)]
    pub(crate) fn change(
        &self,
        vm: &mut Vm,
        frame: Frame,
        change: impl FnOnce(&mut Value, &Runtime) -> Result<()>,
    ) -> Result<()> {
        match (self.unboxed(vm, frame), self) {
            (Some((value, runtime)), _) => change(value, runtime),
            (None, Root::InBox(held)) => {
                let variable = held.variable(vm, frame).clone();
                vm.variables.update(&variable, |value| change(value, &vm.runtime))
            }
            (None, Root::Global(global)) => Err(global.unset()),
            (None, Root::Slot(_)) => unreachable!("a slot always has a value"),
        }
    }
}

/// `variable[key] = value`, with any number of keys, or with an operator, `variable[key] += value`.
pub(crate) struct Assign {
    pub(crate) root: Root,
    pub(crate) annotation: Option<Annotation>,
    pub(crate) keys: Box<[(Operand, Spelling)]>,
    /// The operator, and a read of the variable.
    pub(crate) compound: Option<(BinaryOp, Operand)>,
    pub(crate) value: Operand,
    pub(crate) span: Span,
}

/// How a key is written, which decides the words of an error.
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    Field,
    Index,
}

impl Assign {
    fn read(&self, variable: Value, keys: &[Value], vm: &Vm) -> Result<Value> {
        keys.iter().zip(&self.keys).try_fold(variable, |container, (key, (_, step))| {
            match (step, key) {
                (Spelling::Field, Value::Str(name)) => ops::field(&container, name, vm),
                _ => ops::index(&container, key, vm),
            }
        })
    }

    /// `container` with `value` at the end of `keys`. Only a plain assignment can add the last key.
    fn stored(
        &self,
        mut container: Value,
        keys: &[Value],
        value: Value,
        runtime: &Runtime,
    ) -> Result<Value> {
        let Some((key, rest)) = keys.split_first() else { return Ok(value) };
        let part = match ops::update(&mut container, key, |part| part.clone()) {
            Ok(part) => self.stored(part, rest, value, runtime)?,
            Err(_) if rest.is_empty() && self.compound.is_none() => value,
            Err(_) => return Err(ops::not_assignable(&container, key)),
        };
        ops::set(&mut container, key, part, runtime).map(|()| container)
    }
}

impl Node for Assign {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let keys =
            self.keys.iter().map(|(key, _)| key.eval(vm, frame)).collect::<Flow<Vec<_>>>()?;
        let value = match &self.compound {
            None => self.value.eval(vm, frame)?,
            Some((op, variable)) => {
                let old = self.read(variable.eval(vm, frame)?, &keys, vm);
                let (old, operand) = (vm.at(self.span, old)?, self.value.eval(vm, frame)?);
                let new = ops::binary(*op, old, &operand, &vm.runtime);
                vm.at(self.span, new)?
            }
        };
        // The change is made to a copy, so an error leaves the variable as it was.
        let stored = self.root.change(vm, frame, |variable, runtime| {
            let changed = self.stored(variable.clone(), &keys, value, runtime)?;
            if let Some(annotation) =
                self.annotation.as_ref().filter(|it| !it.check.accepts(&changed))
            {
                return Err(annotation.misfit(&changed));
            }
            *variable = changed;
            Ok(())
        });
        vm.at(self.span, stored).map(|()| Value::Null)
    }
}
