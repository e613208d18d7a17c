//! Making lists, maps, structs and closures.

use ecko_syntax::Span;

use super::variables::Held;
use super::{Boxed, Flow, Frame, Node, Operand};
use crate::check::Check;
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
pub(crate) struct MakeStruct<F> {
    variant: Shared<Variant>,
    /// Each with what it has to fit.
    fields: F,
    /// `None` in the body of the constructor, where a misfit is its caller's.
    span: Option<Span>,
}

/// A [`MakeStruct`], with the loop over its fields unrolled if they are few.
pub(crate) fn make_struct(
    variant: &Shared<Variant>,
    fields: Vec<Operand>,
    span: Option<Span>,
) -> Boxed {
    let fields: Vec<_> = fields.into_iter().zip(variant.checks.iter().cloned()).collect();
    let variant = variant.clone();
    crate::lower::unrolled!(fields, [1, 2, 3, 4], Boxed::new(MakeStruct { variant, fields, span }))
}

impl<F: AsRef<[(Operand, Check)]> + 'static> Node for MakeStruct<F> {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let mut surely_fits = true;
        let record = Struct(Array::try_build(
            self.variant.clone(),
            self.fields.as_ref(),
            #[inline(always)]
            |(field, check)| {
                let value = field.eval(vm, frame)?.held();
                if !check.accepts_at_once(&value) {
                    surely_fits = false;
                }
                Ok(value.into_inner())
            },
        )?);
        if surely_fits { Ok(record.into()) } else { check_fields(record, self.span, vm) }
    }
}

#[inline(never)]
fn check_fields(record: Struct, span: Option<Span>, vm: &mut Vm) -> Flow<Value> {
    let mut fields = record.variant().checks.iter().zip(record.values());
    let Some(misfit) = fields.position(|(check, value)| !check.accepts(value)) else {
        return Ok(record.into());
    };
    let error = ops::field_mismatch(record.variant(), misfit, &record.values()[misfit]);
    Err(match span {
        Some(span) => vm.raise(error, span),
        None => vm.raise_at_call(error),
    })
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
        Ok(self.code.close_over(self.captures.iter().map(
            #[inline(always)]
            |capture| capture.get(vm, frame),
        )))
    }
}
