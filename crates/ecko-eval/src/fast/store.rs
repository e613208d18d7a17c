//! Superinstructions for the commonest assignments: a number or the like goes into a variable that
//! nothing shares, as in `grid[i][j] += 1` or `p.x = 0`.
//!
//! They are speculative: anything unusual leaves all as it was, and the edit behind them then runs.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use super::Speculate;
use super::access::Key;
use crate::ops::quick::Operator;
use crate::tree::assign::Root;
use crate::tree::variables::{Constant, Held};
use crate::tree::{Boxed, Flow, Frame, Node, Operand, Rest, Slot};
use crate::value::Ref;
use crate::{Str, Value, Vm, ops};

/// A value that can be written without a copy or a lock.
pub(crate) struct Place<'a> {
    value: &'a mut Value,
    /// Whether it lies under an annotation or a summary. What fits one still does when a member gives way to another
    /// of the same type, so only such changes are made.
    is_typed: bool,
}

impl<'a> Place<'a> {
    #[inline(always)]
    fn item(mut self, index: i64) -> Option<Place<'a>> {
        let Value::List(list) = self.value else { return None };
        let value = ops::item_mut(list.0.plain_run(&mut self.is_typed)?, index)?;
        Some(Place { value, ..self })
    }

    #[inline(always)]
    fn entry(mut self, key: &Str) -> Option<Place<'a>> {
        match self.value {
            Value::Map(map) => {
                let value = map.find_unshared(key, &mut self.is_typed)?;
                Some(Place { value, ..self })
            }
            Value::Struct(record) => {
                let position = record.position(key)?;
                Some(Place {
                    value: record.0.unshared_parts()?.1.get_mut(position)?,
                    is_typed: true,
                })
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn store(self, value: Ref<'static>) -> Option<()> {
        (!self.is_typed || self.value.has_type_of(&value))
            .then(|| self.value.overwrite_plain(value))?
    }
}

pub(crate) trait Variable: 'static {
    fn unshared<'a>(&self, vm: &'a mut Vm, frame: Frame) -> Option<Place<'a>>;
}

/// A local that has no annotation.
impl Variable for Slot {
    #[inline(always)]
    fn unshared<'a>(&self, vm: &'a mut Vm, frame: Frame) -> Option<Place<'a>> {
        Some(Place { value: vm.slot_mut(frame, *self), is_typed: false })
    }
}

impl Root {
    /// The variable, if it can be written without a copy or a lock.
    #[inline(always)]
    pub(crate) fn unshared<'a>(&self, vm: &'a mut Vm, frame: Frame) -> Option<&'a mut Value> {
        match self {
            Root::Slot(slot) => Some(vm.slot_mut(frame, *slot)),
            Root::Global(global) => {
                vm.globals.unique()?.into_items().get_mut(global.index as usize)?.as_mut()
            }
            Root::InBox(Held::Capture(index)) => match frame.capture(*index) {
                Value::Variable(variable) => vm.variables.private_mut(variable),
                _ => None,
            },
            Root::InBox(Held::Slot(_)) => None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct AnyVariable {
    pub(crate) root: Root,
    pub(crate) is_typed: bool,
}

impl Variable for AnyVariable {
    #[inline(always)]
    fn unshared<'a>(&self, vm: &'a mut Vm, frame: Frame) -> Option<Place<'a>> {
        Some(Place { value: self.root.unshared(vm, frame)?, is_typed: self.is_typed })
    }
}

/// The way from a variable to a part of it. `()` stays where it is, and a pair takes two ways in turn.
pub(crate) trait Path: 'static {
    type Indices;

    fn indices(&self, vm: &Vm, frame: Frame) -> Option<Self::Indices>;

    fn follow<'a>(&self, from: Place<'a>, indices: &Self::Indices) -> Option<Place<'a>>;
}

impl Path for () {
    type Indices = ();

    #[inline(always)]
    fn indices(&self, _: &Vm, _: Frame) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn follow<'a>(&self, from: Place<'a>, (): &()) -> Option<Place<'a>> {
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
    fn follow<'a>(&self, from: Place<'a>, indices: &Self::Indices) -> Option<Place<'a>> {
        self.1.follow(self.0.follow(from, &indices.0)?, &indices.1)
    }
}

/// An item of a list.
pub(crate) struct At<K>(pub(crate) K);

impl<K: Node> Path for At<K> {
    type Indices = i64;

    #[inline(always)]
    fn indices(&self, vm: &Vm, frame: Frame) -> Option<i64> {
        self.0.speculate(vm, frame)?.as_int()
    }

    #[inline(always)]
    fn follow<'a>(&self, from: Place<'a>, index: &i64) -> Option<Place<'a>> {
        from.item(*index)
    }
}

/// Any number of steps through lists, maps and structs, with keys of any type.
pub(crate) struct Keys {
    steps: Box<[KeyStep]>,
    /// Those that no step needs are `null`.
    computed: [Operand; 2],
}

enum KeyStep {
    Name(Key),
    Index(i64),
    /// The key at this position among those that are computed.
    Computed(usize),
}

impl Keys {
    pub(crate) fn new(keys: &[Operand]) -> Option<Keys> {
        let mut computed = Vec::new();
        let step = |key: &Operand| match key {
            Operand::Constant(Constant(Value::Str(name))) => KeyStep::Name(Key::new(name.clone())),
            Operand::Constant(Constant(Value::Int(index))) => KeyStep::Index(*index),
            _ => {
                computed.push(key.clone());
                KeyStep::Computed(computed.len() - 1)
            }
        };
        let steps = keys.iter().map(step).collect();
        computed.resize(computed.len().max(2), Operand::Constant(Constant(Value::Null)));
        Some(Keys { steps, computed: computed.try_into().ok()? })
    }
}

impl Path for Keys {
    /// Uncounted copies. Nothing is freed before the path has been followed.
    type Indices = (ManuallyDrop<Value>, ManuallyDrop<Value>);

    #[inline(always)]
    fn indices(&self, vm: &Vm, frame: Frame) -> Option<Self::Indices> {
        let [first, second] = &self.computed;
        Some((first.speculate(vm, frame)?.into_bits(), second.speculate(vm, frame)?.into_bits()))
    }

    #[inline(always)]
    fn follow<'a>(&self, from: Place<'a>, (first, second): &Self::Indices) -> Option<Place<'a>> {
        let mut place = from;
        for step in &self.steps {
            place = match step {
                KeyStep::Name(key) => key.follow(place, &())?,
                KeyStep::Index(index) => place.item(*index)?,
                KeyStep::Computed(at) => match &**if *at == 0 { first } else { second } {
                    Value::Int(index) => place.item(*index)?,
                    Value::Str(name) => place.entry(name)?,
                    _ => return None,
                },
            };
        }
        Some(place)
    }
}

impl Path for Key {
    type Indices = ();

    #[inline(always)]
    fn indices(&self, _: &Vm, _: Frame) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn follow<'a>(&self, from: Place<'a>, (): &()) -> Option<Place<'a>> {
        let Place { value, mut is_typed } = from;
        Some(Place { value: self.find_unshared(value, &mut is_typed)?, is_typed })
    }
}

/// What is done at the end of the path.
pub(crate) trait Change: 'static {
    type Operand;

    fn operand(&self, vm: &Vm, frame: Frame) -> Option<Self::Operand>;

    fn apply(target: Place, operand: Self::Operand) -> Option<()>;
}

/// The first half of a change whose operand is its field `0`.
macro_rules! one_operand {
    () => {
        type Operand = Ref<'static>;

        #[inline(always)]
        fn operand(&self, vm: &Vm, frame: Frame) -> Option<Ref<'static>> {
            self.0.speculate(vm, frame)?.into_plain()
        }
    };
}

pub(crate) struct Store<V>(pub(crate) V);

impl<V: Node> Change for Store<V> {
    one_operand!();

    #[inline(always)]
    fn apply(target: Place, value: Ref<'static>) -> Option<()> {
        target.store(value)
    }
}

pub(crate) struct Operate<V, O>(pub(crate) V, pub(crate) PhantomData<O>);

impl<V: Node, O: Operator> Change for Operate<V, O> {
    one_operand!();

    #[inline(always)]
    fn apply(target: Place, operand: Ref<'static>) -> Option<()> {
        let result = O::numbers(target.value, &operand)?;
        target.store(result)
    }
}

pub(crate) struct Append<V>(pub(crate) V);

impl<V: Node> Change for Append<V> {
    one_operand!();

    #[inline(always)]
    fn apply(mut target: Place, item: Ref<'static>) -> Option<()> {
        let Value::List(list) = target.value else { return None };
        let mut block = list.0.plain_block(&mut target.is_typed)?;
        if target.is_typed && !block.parts().1.last()?.has_type_of(&item) {
            return None;
        }
        block.push_within(item.to_value()).map_err(std::mem::forget).ok()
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
    fn apply(target: Place, (): ()) -> Option<()> {
        let Value::List(list) = target.value else { return None };
        let mut block = list.0.plain_block(&mut false)?;
        block.parts().1.last().filter(|last| last.count().is_none())?;
        block.pop().map(std::mem::forget)
    }
}

pub(crate) struct FastStore<V, P, C> {
    pub(crate) variable: V,
    pub(crate) path: P,
    pub(crate) change: C,
    pub(crate) general: Boxed,
}

impl<V: Variable, P: Path, C: Change> FastStore<V, P, C> {
    #[inline(always)]
    fn attempt(&self, vm: &mut Vm, frame: Frame) -> Option<()> {
        let indices = self.path.indices(vm, frame)?;
        let operand = self.change.operand(vm, frame)?;
        C::apply(self.path.follow(self.variable.unshared(vm, frame)?, &indices)?, operand)
    }
}

impl<V: Variable, P: Path, C: Change> Node for FastStore<V, P, C> {
    crate::tree::as_statement!();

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

impl<V: Variable, P: Path, C: Change> Speculate for FastStore<V, P, C> {}
