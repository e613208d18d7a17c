//! Lending a variable to the call whose result will replace it.

use std::ptr::NonNull;

use ecko_syntax::Span;
use smallvec::SmallVec;

use super::place::Root;
use super::{Filling, Flow, Frame, Node, Operand, Space};
use crate::value::Owned;
use crate::{Function, Result, Runtime, Value, Vm, ops};

/// A caller's promise to overwrite a place with the result of the call that is under way.
///
/// The place keeps its value in case the call raises, so the callee's argument is shared. But an
/// edit that is the callee's result may be made in the place itself, and then copies nothing.
pub(crate) struct Loan {
    /// The depth of the callee.
    depth: usize,
    lender: Lender,
}

enum Lender {
    Native(Lent),
    Script { root: crate::Shared<Root>, frame: Frame, keys: SmallVec<[Value; 2]> },
}

/// The part of `value` at the end of `keys`, if no annotation on the way cares what it holds.
fn follow<'a>(mut value: &'a mut Value, keys: &[Value]) -> Option<&'a mut Value> {
    for key in keys {
        if let (Value::Struct(record), Value::Str(name)) = (&*value, key) {
            record.position(name).filter(|&at| record.variant().types[at].ignores_members())?;
        }
        value = ops::part_mut(value, key).ok()?;
    }
    Some(value)
}

impl Vm {
    #[inline(always)]
    pub(super) fn is_lending(&self) -> bool {
        self.loan.as_ref().is_some_and(|loan| loan.depth == self.stack.depth())
    }

    /// Makes `edit` in the lent place if that holds `target`, and otherwise in `target`.
    pub(super) fn edit_lent(
        &mut self,
        target: &mut Owned,
        edit: &mut dyn FnMut(&mut Value, &Runtime) -> Result<()>,
    ) -> Result<()> {
        let mut edit_at = |place: Option<&mut Value>, runtime: &Runtime| match place {
            Some(place) if place.shares_block_with(target) => {
                target.assign(Value::Null);
                edit(place, runtime).map(|()| target.assign(place.clone()))
            }
            _ => edit(target, runtime),
        };
        match self.loan.take().map(|loan| loan.lender) {
            Some(Lender::Native(lent)) => {
                let (place, runtime) = self.lent_and_runtime(&lent);
                edit_at(Some(place), runtime)
            }
            Some(Lender::Script { root, frame, keys }) => {
                root.change(self, frame, |value, runtime| edit_at(follow(value, &keys), runtime))
            }
            None => edit_at(None, &self.runtime),
        }
    }

    /// Calls `function` with `value`, which the caller then overwrites with the result. If the call
    /// raises, `value` is as it was.
    pub(crate) fn call_to_replace(
        &mut self,
        function: &Function,
        value: &mut Value,
    ) -> Result<Value> {
        let argument = value.clone();
        if function.code().is_none() || value.count().is_none() {
            return self.call(function, [argument]);
        }
        let depth = self.stack.depth().wrapping_add(1);
        self.lending(
            value,
            |lent| Loan { depth, lender: Lender::Native(lent) },
            |vm| vm.call(function, [argument]),
        )
    }
}

/// A call whose result goes to a place that is also one of its arguments: `s.items = add(s.items, x)`.
pub(crate) struct LendingCall {
    pub(crate) callee: Operand,
    pub(crate) arguments: Box<[Operand]>,
    pub(crate) root: crate::Shared<Root>,
    pub(crate) keys: Box<[Operand]>,
    pub(crate) span: Span,
}

impl Node for LendingCall {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let keys = self.keys.iter().map(|key| key.eval(vm, frame)).collect::<Flow<_>>()?;
        let callee = self.callee.eval(vm, frame)?;
        let mut space = Space::new();
        let mut filling: Filling =
            super::calls::Operands::fill(&self.arguments, &mut space, vm, frame)?;
        match &callee {
            Value::Function(function) if function.code().is_some() => {
                let lender = Lender::Script { root: self.root.clone(), frame, keys };
                let loan = Loan { depth: vm.stack.depth().wrapping_add(1), lender };
                vm.with_loan(loan, |vm| vm.call_filled(function, filling, &self.span))
            }
            _ => vm.call_any(&callee, filling.values(), Vec::new(), self.span),
        }
    }
}

/// A value in a caller's hands, which is reached while that caller waits.
struct Lent(NonNull<Value>);

impl Vm {
    /// Runs `work` while [`Vm::loan`] is what `loan` makes of a pointer to `value`.
    fn lending<T>(
        &mut self,
        value: &mut Value,
        loan: impl FnOnce(Lent) -> Loan,
        work: impl FnOnce(&mut Vm) -> T,
    ) -> T {
        self.with_loan(loan(Lent(value.into())), work)
    }

    /// Runs `work` with `loan` on offer, and takes it away again even if `work` panics.
    fn with_loan<T>(&mut self, loan: Loan, work: impl FnOnce(&mut Vm) -> T) -> T {
        struct Restore<'a>(&'a mut Vm, Option<Loan>);
        impl Drop for Restore<'_> {
            fn drop(&mut self) {
                self.0.loan = self.1.take();
            }
        }
        let before = self.loan.replace(loan);
        work(Restore(self, before).0)
    }

    #[allow(unsafe_code)]
    fn lent_and_runtime(&mut self, lent: &Lent) -> (&mut Value, &Runtime) {
        // SAFETY: a `Lent` exists only within `lending`, which holds the value's only borrow.
        (unsafe { &mut *lent.0.as_ptr() }, &self.runtime)
    }
}
