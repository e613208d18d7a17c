//! Statements that run in order.
//!
//! A statement holds the rest of its block, and calls it as the last thing it does. That compiles to
//! a jump, which costs under half as much as a loop that calls each statement in turn. The arms of an
//! `if` share what follows them, so the `if` too is only a jump.
//!
//! Nothing relies on the jumps being made: lowering cuts a block into short [`Chain`]s.

use super::{Boxed, Flow, Frame, Node, Slot};
use crate::{Value, Vm};

/// Steps that each lead to the next. It may have none.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Chain(pub(crate) Option<Boxed>);

/// What is left to do when a statement has its value.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Rest {
    /// Where the value goes, or [`Slot::NONE`].
    pub(crate) into: Slot,
    pub(crate) next: Chain,
    /// For a [`Fork`], what comes in place of `next` if its condition does not hold.
    pub(crate) otherwise: Chain,
    pub(crate) is_fork: bool,
}

impl Chain {
    /// `node`, whose value goes to `into`, and then these steps.
    pub(crate) fn after(self, mut node: Boxed, into: Slot) -> Chain {
        node.link(&Rest { into, next: self, ..Rest::default() });
        Chain(Some(node))
    }

    /// The steps of `next` if the condition of `fork` holds, and else those of `otherwise`.
    pub(crate) fn forked(mut fork: Boxed, next: Chain, otherwise: Chain) -> Chain {
        fork.link(&Rest { into: Slot::NONE, next, otherwise, is_fork: true });
        Chain(Some(fork))
    }

    #[inline(always)]
    pub(crate) fn run(&self, vm: &mut Vm, frame: Frame) -> Flow<()> {
        let Some(step) = &self.0 else { return Ok(()) };
        if cfg!(debug_assertions) {
            // Unoptimised code makes no jumps, and has large frames.
            return vm.with_stack(|vm| step.run(vm, frame));
        }
        step.run(vm, frame)
    }
}

impl Rest {
    /// Goes on after a statement that has no value, or has stored it.
    #[inline(always)]
    pub(crate) fn run(&self, vm: &mut Vm, frame: Frame) -> Flow<()> {
        self.next.run(vm, frame)
    }

    /// Stores `value`, and goes on.
    #[inline(always)]
    pub(crate) fn give(&self, value: Value, vm: &mut Vm, frame: Frame) -> Flow<()> {
        vm.store(frame, self.into, value);
        self.run(vm, frame)
    }

    /// [`Rest::give`] as one shared piece of code, for what is not common.
    #[inline(never)]
    pub(crate) fn give_slowly(&self, vm: &mut Vm, frame: Frame, value: Value) -> Flow<()> {
        self.give(value, vm, frame)
    }

    /// [`Rest::give`] where the slot rarely holds anything to drop. It then saves no registers.
    #[inline(always)]
    pub(crate) fn give_number(&self, value: Value, vm: &mut Vm, frame: Frame) -> Flow<()> {
        if self.into != Slot::NONE && vm.slot(frame, self.into).is_scalar() {
            return self.give(value, vm, frame);
        }
        std::hint::cold_path();
        self.give_slowly(vm, frame, value)
    }

    #[inline(always)]
    fn fork(&self, truth: bool, vm: &mut Vm, frame: Frame) -> Flow<()> {
        if truth { self.next.run(vm, frame) } else { self.otherwise.run(vm, frame) }
    }
}

/// [`Node::exec`] by way of `eval`, as a function of its own, which a short path can jump to.
#[inline(never)]
pub(crate) fn exec_by<N>(
    eval: impl Fn(&N, &mut Vm, Frame) -> Flow<Value>,
    node: &N,
    vm: &mut Vm,
    frame: Frame,
    rest: &Rest,
) -> Flow<()> {
    let value = eval(node, vm, frame)?;
    rest.give_slowly(vm, frame, value)
}

/// One condition of an `if` whose value is not used.
pub(crate) struct Fork<C>(pub(crate) C);

impl<C: Node> Fork<C> {
    #[inline(never)]
    fn exec_generally(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        rest.fork(self.0.test(vm, frame)?, vm, frame)
    }
}

impl<C: Node> Node for Fork<C> {
    crate::tree::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        match self.0.speculate_test(vm, frame) {
            Some(truth) => rest.fork(truth, vm, frame),
            None => self.exec_generally(vm, frame, rest),
        }
    }
}

/// Chains that run in turn, as one statement.
pub(crate) struct Chains<L>(pub(crate) L);

impl<L: AsRef<[Chain]> + 'static> Node for Chains<L> {
    crate::tree::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        self.0.as_ref().iter().try_for_each(|chain| chain.run(vm, frame))?;
        rest.run(vm, frame)
    }
}
