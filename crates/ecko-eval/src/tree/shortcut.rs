//! The commonest edits, with every choice made while lowering: a number or the like goes into a
//! variable that nothing shares, as in `grid[i][j] += 1` or `p.x = 0`.
//!
//! As with a peek, anything unusual leaves all as it was, and the general edit then runs.

use std::marker::PhantomData;

use super::access::Key;
use super::place::Root;
use super::{Boxed, Flow, Frame, Node, Rest, Slot};
use crate::ops::{self, quick::Operator};
use crate::value::Ref;
use crate::{Value, Vm};

pub(crate) trait Variable: 'static {
    /// The variable, if it can be written without a copy or a lock.
    fn unshared<'a>(&self, vm: &'a mut Vm, frame: Frame) -> Option<&'a mut Value>;
}

impl Variable for Slot {
    #[inline(always)]
    fn unshared<'a>(&self, vm: &'a mut Vm, frame: Frame) -> Option<&'a mut Value> {
        Some(vm.slot_mut(frame, *self))
    }
}

impl Variable for Root {
    #[inline(always)]
    fn unshared<'a>(&self, vm: &'a mut Vm, frame: Frame) -> Option<&'a mut Value> {
        Root::unshared(self, vm, frame)
    }
}

/// The way from a variable to a part of it. `()` stays where it is, and a pair takes two ways in turn.
pub(crate) trait Path: 'static {
    type Indices;

    fn indices(&self, vm: &Vm, frame: Frame) -> Option<Self::Indices>;

    fn follow<'a>(&self, from: &'a mut Value, indices: Self::Indices) -> Option<&'a mut Value>;
}

impl Path for () {
    type Indices = ();

    #[inline(always)]
    fn indices(&self, _: &Vm, _: Frame) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn follow<'a>(&self, from: &'a mut Value, (): ()) -> Option<&'a mut Value> {
        Some(from)
    }
}

impl<A: Path, B: Path> Path for (A, B) {
    type Indices = (A::Indices, B::Indices);

    #[inline(always)]
    fn indices(&self, vm: &Vm, frame: Frame) -> Option<Self::Indices> {
        Some((self.0.indices(vm, frame)?, self.1.indices(vm, frame)?))
    }

    #[inline(always)]
    fn follow<'a>(&self, from: &'a mut Value, indices: Self::Indices) -> Option<&'a mut Value> {
        self.1.follow(self.0.follow(from, indices.0)?, indices.1)
    }
}

/// An item of a list.
pub(crate) struct At<K>(pub(crate) K);

impl<K: Node> Path for At<K> {
    type Indices = i64;

    #[inline(always)]
    fn indices(&self, vm: &Vm, frame: Frame) -> Option<i64> {
        self.0.peek(vm, frame)?.as_int()
    }

    #[inline(always)]
    fn follow<'a>(&self, from: &'a mut Value, index: i64) -> Option<&'a mut Value> {
        let Value::List(list) = from else { return None };
        let items = list.0.unshared_items()?;
        items.get_mut(ops::position(index, items.len())?)
    }
}

impl Path for Key {
    type Indices = ();

    #[inline(always)]
    fn indices(&self, _: &Vm, _: Frame) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn follow<'a>(&self, from: &'a mut Value, (): ()) -> Option<&'a mut Value> {
        self.find_unshared(from)
    }
}

/// What is done at the end of the path.
pub(crate) trait Change: 'static {
    type Operand;

    fn operand(&self, vm: &Vm, frame: Frame) -> Option<Self::Operand>;

    fn apply(target: &mut Value, operand: Self::Operand) -> Option<()>;
}

/// The first half of a change whose operand is its field `0`.
macro_rules! one_operand {
    () => {
        type Operand = Ref<'static>;

        #[inline(always)]
        fn operand(&self, vm: &Vm, frame: Frame) -> Option<Ref<'static>> {
            self.0.peek(vm, frame)?.into_plain()
        }
    };
}

pub(crate) struct Store<V>(pub(crate) V);

impl<V: Node> Change for Store<V> {
    one_operand!();

    #[inline(always)]
    fn apply(target: &mut Value, value: Ref<'static>) -> Option<()> {
        target.overwrite_plain(value)
    }
}

pub(crate) struct Operate<V, O>(pub(crate) V, pub(crate) PhantomData<O>);

impl<V: Node, O: Operator> Change for Operate<V, O> {
    one_operand!();

    #[inline(always)]
    fn apply(target: &mut Value, operand: Ref<'static>) -> Option<()> {
        target.overwrite_plain(O::numbers(target, &operand)?)
    }
}

pub(crate) struct Append<V>(pub(crate) V);

impl<V: Node> Change for Append<V> {
    one_operand!();

    #[inline(always)]
    fn apply(target: &mut Value, item: Ref<'static>) -> Option<()> {
        let Value::List(list) = target else { return None };
        list.0.unique()?.push_within(item.to_value()).map_err(std::mem::forget).ok()
    }
}

pub(crate) struct DropLast;

impl Change for DropLast {
    type Operand = ();

    #[inline(always)]
    fn operand(&self, _: &Vm, _: Frame) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn apply(target: &mut Value, (): ()) -> Option<()> {
        let Value::List(list) = target else { return None };
        list.last().filter(|last| last.count().is_none())?;
        list.0.unique()?.pop().map(std::mem::forget)
    }
}

pub(crate) struct Shortcut<V, P, C> {
    pub(crate) variable: V,
    pub(crate) path: P,
    pub(crate) change: C,
    pub(crate) general: Boxed,
}

impl<V: Variable, P: Path, C: Change> Shortcut<V, P, C> {
    #[inline(always)]
    fn attempt(&self, vm: &mut Vm, frame: Frame) -> Option<()> {
        let indices = self.path.indices(vm, frame)?;
        let operand = self.change.operand(vm, frame)?;
        C::apply(self.path.follow(self.variable.unshared(vm, frame)?, indices)?, operand)
    }
}

impl<V: Variable, P: Path, C: Change> Node for Shortcut<V, P, C> {
    super::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        match self.attempt(vm, frame) {
            Some(()) => rest.run(vm, frame),
            None => {
                std::hint::cold_path();
                self.general.exec(vm, frame, rest)
            }
        }
    }

    fn link(&mut self, rest: &Rest) {
        self.general.link(rest);
    }
}
