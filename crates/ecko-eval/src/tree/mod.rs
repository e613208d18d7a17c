//! The executable tree.
//!
//! A node is a [`Boxed`] value of some type that implements [`Node`]. Those in this folder are the
//! general path, which alone decides what the language means. [`fast`](crate::fast) has nodes that
//! stand in for them in common cases.

pub(crate) mod access;
pub(crate) mod ai;
pub(crate) mod annotation;
pub(crate) mod assign;
pub(crate) mod branch;
pub(crate) mod calls;
pub(crate) mod construct;
pub(crate) mod contract;
pub(crate) mod loops;
pub(crate) mod operators;
pub(crate) mod pattern;
pub(crate) mod probe;
pub(crate) mod statement;
pub(crate) mod step;
pub(crate) mod text;
pub(crate) mod variables;

use std::sync::atomic::AtomicU8;

use ecko_syntax::Span;

pub(crate) use self::statement::{import_file, run_file};
pub(crate) use self::step::Rest;
use self::variables::{Constant, Local};
use crate::fast::Speculate;
pub(crate) use crate::raw::boxed::Boxed;
pub(crate) use crate::raw::frame::{Filling, Frame, Slot, Space, call_bound, describe_tool};
pub(crate) use crate::raw::stack::Stack;
use crate::{Error, Result, Value, Vm};

/// Evaluation is unwinding, for the reason in [`Vm::jump`]. With nothing in it, every result fits
/// in registers.
pub(crate) struct Unwind;

pub(crate) type Flow<T> = Result<T, Unwind>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Jump {
    Error,
    Break,
    Continue,
    Return,
}

/// A piece of a function that can run. Only `eval` is needed: the rest saves work where the value is
/// a condition or a statement.
pub(crate) trait Node: Speculate + 'static {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value>;

    /// Evaluates as a condition.
    #[inline(always)]
    fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        self.eval(vm, frame).map(Value::into_truth)
    }

    /// Evaluates as a statement, and then does the `rest`.
    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        rest.give(self.eval(vm, frame)?, vm, frame)
    }

    /// Is told the `rest` that [`Node::exec`] will be given. A node that hands that on to a child
    /// tells the child too.
    fn link(&mut self, _rest: &Rest) {}
}

/// The rest of [`Node`] for one that defines `exec` and has no value.
macro_rules! as_statement {
    () => {
        fn eval(&self, _: &mut Vm, _: Frame) -> Flow<Value> {
            $crate::tree::no_value()
        }
    };
}
pub(crate) use as_statement;

#[cold]
pub(crate) fn no_value() -> Flow<Value> {
    unreachable!("a statement is only ever a step of a block")
}

/// A child that is told apart at run time: a branch costs less than a call.
#[derive(Clone)]
// A tag of its own takes fewer instructions to read than one that is packed into the constant.
#[repr(u8)]
pub(crate) enum Operand {
    Node(Boxed),
    Local(Local),
    Constant(Constant),
}

impl Node for Operand {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        match self {
            Operand::Node(node) => node.eval(vm, frame),
            Operand::Local(local) => local.eval(vm, frame),
            Operand::Constant(constant) => constant.eval(vm, frame),
        }
    }

    #[inline(always)]
    fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        match self {
            Operand::Node(node) => node.test(vm, frame),
            Operand::Local(local) => Ok(vm.slot(frame, local.slot).is_truthy()),
            Operand::Constant(constant) => Ok(constant.0.is_truthy()),
        }
    }

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        match self {
            Operand::Node(node) => node.exec(vm, frame, rest),
            Operand::Local(local) => local.exec(vm, frame, rest),
            Operand::Constant(constant) => constant.exec(vm, frame, rest),
        }
    }

    fn link(&mut self, rest: &Rest) {
        if let Operand::Node(node) = self {
            node.link(rest);
        }
    }
}

/// A node that is a closure, for what is too rare to need a type of its own.
pub(crate) struct Plain<F>(F);

impl<F: Fn(&mut Vm, Frame) -> Flow<Value> + 'static> Node for Plain<F> {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        (self.0)(vm, frame)
    }
}

pub(crate) fn node(eval: impl Fn(&mut Vm, Frame) -> Flow<Value> + 'static) -> Boxed {
    Boxed::new(Plain(eval))
}

/// Put between every so many levels of a deep tree, so that no chain overflows the native stack.
pub(crate) struct Guard(pub(crate) Boxed);

impl Node for Guard {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        vm.with_stack(|vm| self.0.eval(vm, frame))
    }
}

/// A lowered function.
pub(crate) struct Body {
    pub(crate) root: Boxed,
    /// `root` without the checks of the parameters.
    pub(crate) after_checks: Boxed,
    /// `after_checks` taken apart, so that a call can run the statements without a node between.
    pub(crate) block: branch::Sequence,
    /// The size of its frame. Parameters come first.
    pub(crate) slots: usize,
    pub(crate) defaults: Vec<Option<Boxed>>,
    pub(crate) tool: Option<Boxed>,
    /// How many more speculative calls may bail out before no more are tried.
    pub(crate) bailouts_left: AtomicU8,
}

impl Value {
    /// [`Value::is_truthy`] for a value that is then dropped.
    #[inline(always)]
    pub fn into_truth(self) -> bool {
        let truth = self.is_truthy();
        self.discard();
        truth
    }
}

impl Vm {
    /// Starts unwinding with `error`. If it has no place yet, that is `span`.
    #[cold]
    pub(crate) fn raise(&mut self, mut error: Error, span: Span) -> Unwind {
        if error.location().is_none() {
            error.place(self.locate(span), self.calls());
        }
        self.rethrow(error)
    }

    /// Raises at the call of the running function, since its caller is at fault.
    #[cold]
    pub(crate) fn raise_at_call(&mut self, mut error: Error) -> Unwind {
        let mut calls = self.calls();
        match calls.pop() {
            Some(call) => error.place(Some(call.location), calls),
            None => error.place(None, calls),
        }
        self.rethrow(error)
    }

    pub(crate) fn rethrow(&mut self, error: Error) -> Unwind {
        self.error = Some(error);
        self.jump = Jump::Error;
        Unwind
    }

    #[cold]
    pub(crate) fn take_error(&mut self) -> Error {
        let mut error = self.error.take().expect("only an error leaves a function");
        // With no script function left to return to, no `catch` can get it.
        if self.stack.module().is_none() {
            error.settle_hint();
        }
        error
    }

    #[inline(always)]
    pub(crate) fn at<T>(&mut self, span: Span, result: Result<T>) -> Flow<T> {
        result.map_err(|error| self.raise(error, span))
    }

    /// Counts a loop iteration or call at `span`.
    #[inline(always)]
    pub(crate) fn tick(&mut self, span: &Span) -> Flow<()> {
        #[cold]
        fn refuel(vm: &mut Vm, span: &Span) -> Flow<()> {
            vm.refuel().map_err(|error| vm.raise(error, *span))
        }
        if self.count_step() { Ok(()) } else { refuel(self, span) }
    }

    /// Turns a `return` that has reached its function into the result.
    #[inline(always)]
    pub(crate) fn returned(&mut self, result: Flow<Value>) -> Flow<Value> {
        match result {
            Err(Unwind) if self.jump == Jump::Return => Ok(std::mem::take(&mut self.carried)),
            other => other,
        }
    }
}
