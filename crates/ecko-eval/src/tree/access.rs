//! Fields, indices and slices.

use ecko_syntax::Span;

use super::{Flow, Frame, Node, Operand};
use crate::{Error, Str, Value, Vm, ops};

pub(crate) struct ReadField {
    pub(crate) target: Operand,
    pub(crate) name: Str,
    pub(crate) span: Span,
}

impl Node for ReadField {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let target = self.target.eval(vm, frame)?;
        let found = ops::field(&target, &self.name, vm);
        vm.at(self.span, found)
    }
}

pub(crate) struct ReadIndex {
    pub(crate) target: Operand,
    pub(crate) key: Operand,
    pub(crate) span: Span,
}

impl Node for ReadIndex {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let (target, key) = (self.target.eval(vm, frame)?, self.key.eval(vm, frame)?);
        let found = ops::index(&target, &key, vm);
        vm.at(self.span, found)
    }
}

pub(crate) struct Slice {
    pub(crate) target: Operand,
    pub(crate) start: Option<Operand>,
    pub(crate) end: Option<Operand>,
    pub(crate) inclusive: bool,
    pub(crate) span: Span,
}

impl Slice {
    #[inline(always)]
    fn bound(&self, bound: &Option<Operand>, vm: &mut Vm, frame: Frame) -> Flow<Option<i64>> {
        let Some(bound) = bound else { return Ok(None) };
        let bound = bound.eval(vm, frame)?.held();
        let wrong = || {
            Error::bug(format!("slice bounds must be ints, got {}", bound.type_name()))
                .in_place_of_int(&bound)
        };
        vm.at(self.span, bound.as_int().map(Some).ok_or_else(wrong))
    }
}

impl Node for Slice {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let target = self.target.eval(vm, frame)?.held();
        let start = self.bound(&self.start, vm, frame)?.unwrap_or(0);
        let end = self.bound(&self.end, vm, frame)?;
        vm.at(self.span, ops::slice(target.into_inner(), start, end, self.inclusive))
    }
}
