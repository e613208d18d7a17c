//! Blocks and `if` with a value, jumps, and `try`.

use super::step::Chain;
use super::{Boxed, Flow, Frame, Jump, Node, Operand, Rest, Slot, Unwind};
use crate::value::Ref;
use crate::{Stop, Value, Vm};

/// Statements, and then the value of the block.
pub(crate) struct Sequence {
    pub(crate) steps: Chain,
    pub(crate) result: Operand,
}

impl Node for Sequence {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        self.steps.run(vm, frame)?;
        self.result.eval(vm, frame)
    }

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        self.steps.run(vm, frame)?;
        self.result.exec(vm, frame, rest)
    }

    fn peek<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.steps.peek(vm, frame)?;
        self.result.peek(vm, frame)
    }
}

/// An `if` whose value is used.
pub(crate) struct Choose<C> {
    pub(crate) condition: C,
    pub(crate) arms: Arms,
}

pub(crate) struct Arms {
    pub(crate) then: Operand,
    pub(crate) otherwise: Operand,
}

impl Arms {
    #[inline(always)]
    fn eval(&self, truth: bool, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        if truth { self.then.eval(vm, frame) } else { self.otherwise.eval(vm, frame) }
    }

    #[inline(never)]
    fn eval_by(&self, vm: &mut Vm, frame: Frame, condition: &dyn Node) -> Flow<Value> {
        self.eval(condition.test(vm, frame)?, vm, frame)
    }

    #[inline(always)]
    fn peek<'a>(&'a self, truth: bool, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        if truth { self.then.peek(vm, frame) } else { self.otherwise.peek(vm, frame) }
    }

    #[inline(never)]
    fn peek_by<'a>(&'a self, vm: &'a Vm, frame: Frame, condition: &dyn Node) -> Option<Ref<'a>> {
        self.peek(condition.peek(vm, frame)?.is_truthy(), vm, frame)
    }
}

impl<C: Node> Node for Choose<C> {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        match self.condition.holds(vm, frame) {
            Some(truth) => self.arms.eval(truth, vm, frame),
            None => self.arms.eval_by(vm, frame, self.condition.as_dyn()),
        }
    }

    fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        super::test_generally(self, vm, frame)
    }

    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        match self.condition.holds(vm, frame) {
            Some(true) => self.arms.then.exec(vm, frame, rest),
            Some(false) => self.arms.otherwise.exec(vm, frame, rest),
            None => super::step::exec_generally(self, vm, frame, rest),
        }
    }

    fn peek<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        match self.condition.holds(vm, frame) {
            Some(truth) => self.arms.peek(truth, vm, frame),
            None => self.arms.peek_by(vm, frame, self.condition.as_dyn()),
        }
    }
}

/// `return`, `break` or `continue`.
pub(crate) struct Leave {
    pub(crate) jump: Jump,
    pub(crate) value: Option<Operand>,
}

impl Node for Leave {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        if let Some(value) = &self.value {
            let value = value.eval(vm, frame)?;
            vm.carried.assign(value);
        }
        vm.jump = self.jump;
        Err(Unwind)
    }
}

pub(crate) struct Try {
    pub(crate) body: Boxed,
    /// The slot for what was thrown, and the handler.
    pub(crate) catch: Option<(Slot, Boxed)>,
    pub(crate) finally: Option<Boxed>,
}

impl Try {
    fn attempt(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let result = self.body.eval(vm, frame);
        let Some((slot, handler)) =
            self.catch.as_ref().filter(|_| result.is_err() && vm.jump == Jump::Error)
        else {
            return result;
        };
        let Some(error) = vm.error.take_if(|error| error.stop().is_none()) else { return result };
        vm.store(frame, *slot, error.value().clone());
        let outer = vm.handling.replace(error);
        let result = handler.eval(vm, frame);
        vm.handling = outer;
        result
    }
}

impl Node for Try {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let result = self.attempt(vm, frame);
        let Some(finally) = &self.finally else { return result };
        let stop = vm.error.as_ref().and_then(|error| error.stop());
        if let Some(Stop::Exit(_) | Stop::Halted) = stop {
            return result;
        }
        let pending = (vm.jump, std::mem::take(&mut vm.carried), vm.error.take());
        let clean_up = |vm: &mut Vm| finally.exec(vm, frame, &Rest::NOTHING);
        match stop {
            Some(stop) => vm.shielded(stop, clean_up)?,
            None => clean_up(vm)?,
        }
        (vm.jump, vm.carried, vm.error) = pending;
        result
    }
}
