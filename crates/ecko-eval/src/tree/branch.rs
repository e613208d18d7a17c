//! Blocks and `if` with a value, jumps, and `try`.

use super::step::{Chain, exec_by};
use super::{Boxed, Flow, Frame, Jump, Node, Operand, Rest, Slot, Unwind};
use crate::{Stop, Value, Vm};

/// Statements, and then the value of the block.
#[derive(Clone)]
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

    fn link(&mut self, rest: &Rest) {
        self.result.link(rest);
    }
}

/// An `if` whose value is used.
pub(crate) struct Choose<C> {
    pub(crate) condition: C,
    pub(crate) then: Operand,
    pub(crate) otherwise: Operand,
}

/// Evaluates `$body` with `$arm` as the arm that `$truth` picks. Each has a call site of its own.
macro_rules! with_arm {
    ($choose:expr, $truth:expr, |$arm:ident| $body:expr) => {
        if $truth {
            let $arm = &$choose.then;
            $body
        } else {
            let $arm = &$choose.otherwise;
            $body
        }
    };
}

pub(crate) use with_arm;

impl<C: Node> Choose<C> {
    #[inline(never)]
    fn eval_generally(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        with_arm!(self, self.condition.test(vm, frame)?, |arm| arm.eval(vm, frame))
    }

    #[inline(never)]
    fn test_generally(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        with_arm!(self, self.condition.test(vm, frame)?, |arm| arm.test(vm, frame))
    }
}

impl<C: Node> Node for Choose<C> {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        match self.condition.speculate_test(vm, frame) {
            Some(truth) => with_arm!(self, truth, |arm| arm.eval(vm, frame)),
            None => self.eval_generally(vm, frame),
        }
    }

    #[inline(always)]
    fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        match self.condition.speculate_test(vm, frame) {
            Some(truth) => with_arm!(self, truth, |arm| arm.test(vm, frame)),
            None => self.test_generally(vm, frame),
        }
    }

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let arm = match self.condition.speculate_test(vm, frame) {
            Some(true) => &self.then,
            Some(false) => &self.otherwise,
            None => return exec_by(Self::eval_generally, self, vm, frame, rest),
        };
        arm.exec(vm, frame, rest)
    }

    fn link(&mut self, rest: &Rest) {
        self.then.link(rest);
        self.otherwise.link(rest);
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
        let outer = vm.handling.replace(error.caught());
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
        let clean_up = |vm: &mut Vm| finally.eval(vm, frame).map(Value::discard);
        match stop {
            Some(stop) => vm.shielded(stop, clean_up)?,
            None => clean_up(vm)?,
        }
        (vm.jump, vm.carried, vm.error) = pending;
        result
    }
}
