//! Nodes that empty a local, or a part of one, that will not be read again. Its value is then unshared,
//! and can be changed in place.

use super::Speculate;
use crate::tree::variables::{Local, Move};
use crate::tree::{Boxed, Flow, Frame, Node};
use crate::value::Ref;
use crate::{Value, Vm, ops};

/// The last use of one part of a local, which takes that part out if nothing else shares the whole.
/// That keeps `{ items: push(q.items, x) }` from copying the list.
pub(crate) struct TakePart<N> {
    pub(crate) read: N,
    pub(crate) whole: Local,
    pub(crate) key: Value,
    pub(crate) moves: Move,
}

impl<N: Node> TakePart<N> {
    #[inline(always)]
    fn may_take(&self, part: &Value, vm: &Vm, frame: Frame) -> bool {
        part.count().is_some()
            && vm.slot(frame, self.whole.slot).count().is_some_and(|count| count.is_unique())
    }

    #[inline(never)]
    fn take(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let part = self.read.eval(vm, frame)?;
        if self.may_take(&part, vm, frame) && self.moves.takes(&part) {
            let whole = vm.slot_mut(frame, self.whole.slot);
            _ = ops::update(whole, &self.key, |place| place.assign(Value::Null));
        }
        Ok(part)
    }
}

impl<N: Node> Node for TakePart<N> {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let Some(part) = self.read.speculate_inline(vm, frame) else { return self.take(vm, frame) };
        if self.may_take(&part, vm, frame) { self.take(vm, frame) } else { Ok(part.to_value()) }
    }
}

impl<N: Node> Speculate for TakePart<N> {
    #[inline(always)]
    fn has_boxed_child() -> bool {
        N::has_boxed_child()
    }

    #[inline(always)]
    fn speculate_inline<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.read.speculate_inline(vm, frame)
    }

    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.read.speculate(vm, frame)
    }
}

/// Empties variables that will not be read again, so that they stop sharing a collection.
pub(crate) struct Release(pub(crate) Box<[Local]>);

impl Node for Release {
    #[inline]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        for local in &self.0 {
            let value = vm.slot_mut(frame, local.slot);
            if !value.is_scalar() && local.moves.takes(value) {
                value.assign(Value::Null);
            }
        }
        Ok(Value::Null)
    }
}

impl Speculate for Release {}

/// Evaluates a node, and then releases what it was the last to read.
pub(crate) struct ThenRelease(pub(crate) Boxed, pub(crate) Release);

impl Node for ThenRelease {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let value = self.0.eval(vm, frame)?;
        self.1.eval(vm, frame)?;
        Ok(value)
    }
}

impl Speculate for ThenRelease {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.0.speculate(vm, frame)
    }
}
