//! Making lists, maps, structs and closures.

use ecko_syntax::Span;

use super::variables::Held;
use super::{Flow, Frame, Node, Operand};
use crate::heap::{Array, Shared};
use crate::module::CodeRef;
use crate::{List, Map, Str, Struct, Value, Variant, Vm, ops};

pub(crate) struct MakeList(pub(crate) Box<[Operand]>);

impl Node for MakeList {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        Ok(List::try_build(&self.0, |item| item.eval(vm, frame))?.into())
    }
}

/// The `[]` that a `mut` starts as, which is about to be pushed to.
pub(crate) struct StartList;

impl Node for StartList {
    fn eval(&self, _: &mut Vm, _: Frame) -> Flow<Value> {
        Ok(List::with_capacity(4).into())
    }
}

/// A map literal whose keys are all different.
pub(crate) struct MakeMap(pub(crate) Box<[(Str, Operand)]>);

impl Node for MakeMap {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        Ok(Map::try_build(&self.0, |(key, value)| Ok((key.clone(), value.eval(vm, frame)?)))?
            .into())
    }
}

/// A struct, from one operand for each field in declared order.
pub(crate) struct MakeStruct {
    pub(crate) variant: Shared<Variant>,
    pub(crate) fields: Box<[Operand]>,
    /// `None` in the body of the constructor, where a misfit is its caller's.
    pub(crate) span: Option<Span>,
}

impl Node for MakeStruct {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let record = Struct(Array::try_build(self.variant.clone(), &self.fields, |field| {
            field.eval(vm, frame)
        })?);
        let mut fields = self.variant.checks.iter().zip(record.values());
        let Some(misfit) = fields.position(|(check, value)| !check.accepts(value)) else {
            return Ok(record.into());
        };
        let error = ops::field_mismatch(&self.variant, misfit, &record.values()[misfit]);
        Err(match self.span {
            Some(span) => vm.raise(error, span),
            None => vm.raise_at_call(error),
        })
    }
}

/// Where a new closure gets one of its captures from.
pub(crate) enum Capture {
    Held(Held),
    /// The running nested function, or one of its siblings.
    Sibling(CodeRef),
}

impl Capture {
    #[inline(always)]
    pub(crate) fn get(&self, vm: &Vm, frame: Frame) -> Value {
        match self {
            Capture::Held(held) => held.get(vm, frame).clone(),
            Capture::Sibling(code) => sibling(code, frame),
        }
    }
}

#[inline(never)]
fn sibling(code: &CodeRef, frame: Frame) -> Value {
    code.close_over(frame.function().captures().iter().cloned())
}

pub(crate) struct MakeClosure {
    pub(crate) code: CodeRef,
    pub(crate) captures: Box<[Capture]>,
}

impl Node for MakeClosure {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        Ok(self.code.close_over(self.captures.iter().map(|capture| capture.get(vm, frame))))
    }
}
