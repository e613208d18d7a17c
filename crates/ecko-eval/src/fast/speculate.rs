//! How the nodes of the general path are evaluated speculatively.

use std::sync::atomic::Ordering;

use super::Speculate;
use crate::tree::access::{ReadField, ReadIndex, Slice};
use crate::tree::ai::Ask;
use crate::tree::annotation::{Annotated, Annotation, Parameters, Returned};
use crate::tree::assign::Assign;
use crate::tree::branch::{Choose, Leave, Sequence, Try, with_arm};
use crate::tree::calls::AnyCall;
use crate::tree::construct::{MakeClosure, MakeList, MakeMap, MakeStruct, StartList};
use crate::tree::contract::Contracts;
use crate::tree::loops::{Count, Each, Loop, Numbered, While};
use crate::tree::operators::{Binary, Coalesce, Logic, Negate, Not};
use crate::tree::pattern::Match;
use crate::tree::probe::Probe;
use crate::tree::statement::Destructure;
use crate::tree::step::{Chain, Chains, Fork};
use crate::tree::text::Text;
use crate::tree::variables::{Captured, Constant, Global, InBox, Local};
use crate::tree::{Body, Frame, Guard, Node, Operand, Plain, Slot};
use crate::value::Ref;
use crate::{Value, Vm};

impl Speculate for Annotated {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.value.speculate(vm, frame).filter(|value| self.annotation.check.accepts(value))
    }
}

impl Speculate for Returned {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.0.speculate(vm, frame)
    }
}

impl<L: AsRef<[(Slot, Annotation)]> + 'static> Speculate for Parameters<L> {
    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        if self.fit_by_type(vm, frame) {
            self.body.speculate(vm, frame)
        } else {
            self.speculate_generally(vm, frame)
        }
    }
}

impl Speculate for Sequence {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.steps.speculate(vm, frame)?;
        self.result.speculate(vm, frame)
    }
}

impl Speculate for Operand {
    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        match self {
            Operand::Node(node) => node.speculate(vm, frame),
            Operand::Local(local) => local.speculate(vm, frame),
            Operand::Constant(constant) => constant.speculate(vm, frame),
        }
    }
}

impl Speculate for Logic {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        for operand in &self.operands {
            if operand.speculate(vm, frame)?.is_truthy() == self.decides {
                return Some(Ref::plain(self.decides));
            }
        }
        Some(Ref::plain(!self.decides))
    }
}

impl Speculate for Not {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.0.speculate(vm, frame).map(|value| Ref::plain(!value.is_truthy()))
    }
}

impl Speculate for Coalesce {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        let value = self.0.speculate(vm, frame)?;
        if value.is_null() { self.1.speculate(vm, frame) } else { Some(value) }
    }
}

impl Speculate for Negate {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        crate::ops::quick::negate(&*self.0.speculate(vm, frame)?)
    }
}

impl Speculate for Probe {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        if self.is_spent() {
            self.inner.speculate(vm, frame)
        } else {
            self.report_and_speculate(vm, frame)
        }
    }
}

impl<C: Node> Speculate for Fork<C> {
    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.0.speculate(vm, frame)
    }
}

impl<L: AsRef<[Chain]> + 'static> Speculate for Chains<L> {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.0.as_ref().iter().try_for_each(|chain| chain.speculate(vm, frame)).map(|()| Ref::NULL)
    }
}

impl Speculate for Constant {
    crate::fast::as_leaf!();

    #[inline(always)]
    fn speculate<'a>(&'a self, _: &'a Vm, _: Frame) -> Option<Ref<'a>> {
        Some(self.0.borrowed())
    }
}

impl Speculate for Local {
    crate::fast::as_leaf!();

    #[inline(always)]
    fn speculate_test(&self, vm: &Vm, frame: Frame) -> Option<bool> {
        vm.slot(frame, self.slot).as_bool()
    }

    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        Some(vm.slot(frame, self.slot).borrowed())
    }
}

impl Speculate for Captured {
    crate::fast::as_leaf!();

    #[inline(always)]
    fn speculate<'a>(&'a self, _: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        Some(frame.capture(self.0).borrowed())
    }
}

impl Speculate for InBox {
    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        vm.variables.private(self.0.variable(vm, frame))
    }
}

impl Speculate for Global {
    crate::fast::as_leaf!();

    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, _: Frame) -> Option<Ref<'a>> {
        vm.globals.items().get(self.index as usize)?.as_ref().map(Value::borrowed)
    }
}

impl<C: Node> Speculate for Choose<C> {
    #[inline(always)]
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        #[inline(never)]
        fn in_full<'a, C: Node>(node: &'a Choose<C>, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
            with_arm!(node, node.condition.speculate(vm, frame)?.is_truthy(), |arm| arm
                .speculate(vm, frame))
        }
        match self.condition.speculate_test(vm, frame) {
            Some(truth) => with_arm!(self, truth, |arm| arm.speculate(vm, frame)),
            None => in_full(self, vm, frame),
        }
    }
}

impl Chain {
    /// Runs the steps within a speculative call.
    #[inline(always)]
    pub(crate) fn speculate(mut self: &Chain, vm: &Vm, frame: Frame) -> Option<()> {
        while let Some(step) = &self.0 {
            let (value, rest) = (step.speculate(vm, frame)?, step.rest());
            self = if rest.is_fork && !value.is_truthy() { &rest.otherwise } else { &rest.next };
            vm.store_borrowed(frame, rest.into, value)?;
        }
        Some(())
    }
}

impl<L: AsRef<[(Slot, Annotation)]>> Parameters<L> {
    #[inline(never)]
    fn speculate_generally<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.first_misfit(vm, frame).is_none().then(|| self.body.speculate(vm, frame))?
    }
}

impl Probe {
    /// A speculation may bail out and be evaluated again, which a listener that repeats would hear twice.
    #[cold]
    #[inline(never)]
    fn report_and_speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        if self.listener.repeats {
            return None;
        }
        self.tell(vm);
        self.inner.speculate(vm, frame)
    }
}

impl Body {
    #[inline(always)]
    pub(crate) fn may_speculate(&self) -> bool {
        self.bailouts_left.load(Ordering::Relaxed) > 0
    }

    #[cold]
    pub(crate) fn note_bailout(&self) {
        self.bailouts_left
            .store(self.bailouts_left.load(Ordering::Relaxed).saturating_sub(1), Ordering::Relaxed);
    }
}

// These have effects, allocate or can raise, so speculation always bails out at them.
impl Speculate for ReadField {}
impl Speculate for ReadIndex {}
impl Speculate for Slice {}
impl Speculate for Ask {}
impl Speculate for Assign {}
impl Speculate for Leave {}
impl Speculate for Try {}
impl Speculate for AnyCall {}
impl Speculate for MakeList {}
impl Speculate for StartList {}
impl Speculate for MakeMap {}
impl<F> Speculate for MakeStruct<F> {}
impl Speculate for MakeClosure {}
impl Speculate for Contracts {}
impl Speculate for Loop {}
impl<C> Speculate for While<C> {}
impl Speculate for Count {}
impl Speculate for Each {}
impl Speculate for Numbered {}
impl<F> Speculate for Plain<F> {}
impl Speculate for Guard {}
impl Speculate for Binary {}
impl Speculate for Match {}
impl Speculate for Destructure {}
impl Speculate for Text {}
