//! Binary and prefix operators.

use ecko_syntax::Span;
use ecko_syntax::ast::BinaryOp;

use super::{Boxed, Flow, Frame, Node, Operand};
use crate::{Value, Vm, ops};

pub(crate) struct Binary {
    pub(crate) op: BinaryOp,
    pub(crate) left: Operand,
    pub(crate) right: Operand,
    pub(crate) span: Span,
}

impl Node for Binary {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let left = self.left.eval(vm, frame)?.held();
        let right = self.right.eval(vm, frame)?.held();
        let result = match self.op {
            BinaryOp::Add => ops::add(left, right, &vm.runtime),
            op => ops::binary(op, left.into_inner(), &right, &vm.runtime),
        };
        vm.at(self.span, result)
    }
}

/// A chain of `and`, or of `or`, which ends at the first operand whose truth is `decides`.
pub(crate) struct Logic {
    pub(crate) operands: Box<[Boxed]>,
    pub(crate) decides: bool,
}

impl Node for Logic {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        self.test(vm, frame).map(Value::from)
    }

    #[inline(always)]
    fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        for operand in &self.operands {
            if operand.test(vm, frame)? == self.decides {
                return Ok(self.decides);
            }
        }
        Ok(!self.decides)
    }
}

pub(crate) struct Not(pub(crate) Boxed);

impl Node for Not {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        self.test(vm, frame).map(Value::from)
    }

    #[inline(always)]
    fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        self.0.test(vm, frame).map(|truth| !truth)
    }
}

/// `??`.
pub(crate) struct Coalesce(pub(crate) Operand, pub(crate) Operand);

impl Node for Coalesce {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let value = self.0.eval(vm, frame)?.held();
        if value.is_null() { self.1.eval(vm, frame) } else { Ok(value.into_inner()) }
    }
}

pub(crate) struct Negate(pub(crate) Operand, pub(crate) Span);

impl Node for Negate {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let value = self.0.eval(vm, frame)?.held();
        if let Some(negated) = ops::quick::negate(&value) {
            return Ok(negated.to_value());
        }
        let result = ops::negate(&value);
        vm.at(self.1, result)
    }
}
