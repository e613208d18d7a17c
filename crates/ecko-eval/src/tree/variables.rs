//! Reading constants and variables.

use ecko_syntax::Span;
use ecow::EcoString;

use super::{Flow, Frame, Node, Rest, Slot};
use crate::fast::Speculate;
use crate::heap::Shared;
use crate::variable::Variable;
use crate::{Error, Handle, Value, Vm};

#[derive(Clone)]
pub(crate) struct Constant(pub(crate) Value);

impl Node for Constant {
    #[inline(always)]
    fn eval(&self, _: &mut Vm, _: Frame) -> Flow<Value> {
        Ok(self.0.clone())
    }

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        rest.give_number(self.0.clone(), vm, frame)
    }
}

/// Whether a read takes the value out of its variable, which leaves it unshared for an edit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Move {
    /// The variable is read again.
    Never,
    /// This is its last use. But a stream closes with its last reference, and must stay open to the
    /// end of the scope, so a value that may hold a handle stays.
    Last,
    /// It is a temporary, which is no variable of the program.
    Always,
}

impl Move {
    #[inline(always)]
    pub(crate) fn takes(self, value: &Value) -> bool {
        match self {
            Move::Never => false,
            Move::Last => !Handle::any_made() || !value.may_hold_handle(),
            Move::Always => true,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Local {
    pub(crate) slot: Slot,
    pub(crate) moves: Move,
}

impl Node for Local {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        #[inline(never)]
        fn take(value: &mut Value, moves: Move) -> Value {
            if moves.takes(value) { std::mem::take(value) } else { value.clone() }
        }
        let value = vm.slot_mut(frame, self.slot);
        if value.is_scalar() {
            return Ok(value.clone());
        }
        Ok(match self.moves {
            Move::Never => value.clone(),
            _ if !Handle::any_made() => std::mem::take(value),
            moves => take(value, moves),
        })
    }

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        #[inline(never)]
        fn exec(local: &Local, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
            rest.give(local.eval(vm, frame)?, vm, frame)
        }
        let value = vm.slot(frame, self.slot);
        if value.is_scalar() {
            return rest.give_number(value.clone(), vm, frame);
        }
        exec(self, vm, frame, rest)
    }
}

/// What a slot or the running closure holds, as it is: for a boxed variable, the box.
#[derive(Clone, Copy)]
pub(crate) enum Held {
    Slot(Slot),
    Capture(u32),
}

impl Held {
    #[inline(always)]
    pub(crate) fn get(self, vm: &Vm, frame: Frame) -> &Value {
        match self {
            Held::Slot(slot) => vm.slot(frame, slot),
            Held::Capture(index) => frame.capture(index),
        }
    }

    #[inline(always)]
    pub(crate) fn variable(self, vm: &Vm, frame: Frame) -> &Shared<Variable> {
        match self.get(vm, frame) {
            Value::Variable(variable) => variable,
            _ => unreachable!("a boxed variable is declared before it is used"),
        }
    }
}

/// An immutable variable of an enclosing function.
pub(crate) struct Captured(pub(crate) u32);

impl Node for Captured {
    #[inline(always)]
    fn eval(&self, _: &mut Vm, frame: Frame) -> Flow<Value> {
        Ok(frame.capture(self.0).clone())
    }
}

/// A variable that lives in a box.
pub(crate) struct InBox(pub(crate) Held);

impl Node for InBox {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        if let Some(value) = self.speculate(vm, frame) {
            return Ok(value.to_value());
        }
        let variable = self.0.variable(vm, frame).clone();
        Ok(vm.variables.get(&variable))
    }
}

/// A top-level variable that functions or other files can see.
#[derive(Clone)]
pub(crate) struct Global {
    pub(crate) index: u32,
    pub(crate) name: EcoString,
    pub(crate) span: Span,
}

impl Global {
    #[cold]
    pub(crate) fn unset(&self) -> Error {
        Error::bug(format!("`{}` is used before its declaration has run", self.name))
    }

    #[cold]
    fn before_declaration(&self, vm: &mut Vm) -> Flow<Value> {
        let builtin = vm.runtime.settings.builtins.get(&self.name);
        match builtin.zip(vm.stack.module()) {
            Some((native, module)) => Ok(module.native(native)),
            None => Err(vm.raise(self.unset(), self.span)),
        }
    }
}

impl Node for Global {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        match self.speculate(vm, frame) {
            Some(value) => Ok(value.to_value()),
            None => self.before_declaration(vm),
        }
    }
}
