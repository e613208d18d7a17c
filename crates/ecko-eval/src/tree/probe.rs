//! The node that reports a point being reached.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{Boxed, Flow, Frame, Node, Rest};
use crate::probes::{Listener, Point};
use crate::{Value, Vm};

/// Stands in front of `inner`. Once its listener has heard enough, it is a load and a jump.
pub(crate) struct Probe {
    pub(crate) inner: Boxed,
    is_spent: AtomicBool,
    point: Point,
    pub(crate) listener: Listener,
}

impl Probe {
    pub(crate) fn new(point: Point, listener: Listener, inner: Boxed) -> Probe {
        Probe { inner, is_spent: AtomicBool::new(false), point, listener }
    }

    #[inline(always)]
    pub(crate) fn is_spent(&self) -> bool {
        self.is_spent.load(Ordering::Relaxed)
    }

    /// Kept out of line and in tail position, so that a spent probe saves no registers.
    #[cold]
    #[inline(never)]
    fn report<T>(
        &self,
        vm: &mut Vm,
        frame: Frame,
        then: impl FnOnce(&Boxed, &mut Vm, Frame) -> T,
    ) -> T {
        self.tell(vm);
        then(&self.inner, vm, frame)
    }

    pub(crate) fn tell(&self, vm: &Vm) {
        (self.listener.hear)(vm, self.point);
        self.is_spent.store(!self.listener.repeats, Ordering::Relaxed);
    }
}

impl Node for Probe {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        if self.is_spent() {
            self.inner.eval(vm, frame)
        } else {
            self.report(vm, frame, Node::eval)
        }
    }

    fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        if self.is_spent() {
            self.inner.test(vm, frame)
        } else {
            self.report(vm, frame, Node::test)
        }
    }

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        match self.is_spent() {
            true => self.inner.exec(vm, frame, rest),
            false => self.report(vm, frame, move |inner, vm, frame| inner.exec(vm, frame, rest)),
        }
    }

    fn link(&mut self, rest: &Rest) {
        self.inner.link(rest);
    }
}
