//! Fields, indices and slices.

use ecko_syntax::Span;

use super::variables::{Local, Move};
use super::{Flow, Frame, Node, Operand, Rest};

use crate::value::{Position, Ref};
use crate::{Error, Str, Value, Vm, ops};

/// A key that is written in the source, and where it was last found.
pub(crate) struct Key {
    pub(crate) name: Str,
    position: Position,
}

impl Key {
    pub(crate) fn new(name: Str) -> Key {
        Key { name, position: Position::default() }
    }

    /// The entry or field of `container`.
    #[inline(always)]
    pub(crate) fn find<'a>(&self, container: &'a Value) -> Option<Ref<'a>> {
        self.probe(container).or_else(
            #[inline(always)]
            || self.search(container.borrowed()),
        )
    }

    /// The entry or field, if it is where it was last time.
    #[inline(always)]
    fn probe<'a>(&self, container: &'a Value) -> Option<Ref<'a>> {
        let found = if let Value::Map(map) = container {
            map.probe(self.position.get(), &self.name)
        } else if let Value::Struct(record) = container {
            record.probe(self.position.get(), &self.name)
        } else {
            None
        };
        found.map(Value::borrowed)
    }

    /// The entry or field for a fast path to write, unless the container is shared. This sets
    /// `is_typed` if the new value must have the type of the old.
    #[inline(always)]
    pub(crate) fn find_unshared<'a>(
        &self,
        container: &'a mut Value,
        is_typed: &mut bool,
    ) -> Option<&'a mut Value> {
        if let Value::Map(map) = container {
            map.0.allows_plain_write(is_typed).then_some(())?;
            return map.probe_unshared(&self.position, &self.name);
        }
        let Value::Struct(record) = container else { return None };
        *is_typed = true;
        let mut at = self.position.get();
        if record.probe(at, &self.name).is_none() {
            std::hint::cold_path();
            at = record.variant().fields.iter().position(|name| name.bits() == self.name.bits())?;
            self.position.set(at);
        }
        record.0.unshared_items()?.get_mut(at)
    }

    #[cold]
    fn search<'a>(&self, container: Ref<'a>) -> Option<Ref<'a>> {
        container.part(|container| {
            let value = match container {
                Value::Map(map) => map.find_cached(&self.name, &self.position)?,
                Value::Struct(record) => {
                    let position = record.position(&self.name)?;
                    self.position.set(position);
                    &record.values()[position]
                }
                _ => return None,
            };
            Some(value.borrowed())
        })
    }
}

/// `container[key]`, where it takes no allocation.
#[inline(always)]
fn item<'a>(container: Ref<'a>, key: Ref<'_>) -> Option<Ref<'a>> {
    if matches!(&*container, Value::List(list) if !list.0.run().is_empty()) {
        list_item(container, key)
    } else {
        other_item(container, key)
    }
}

#[inline(always)]
fn list_item<'a>(container: Ref<'a>, key: Ref<'_>) -> Option<Ref<'a>> {
    container.part(
        #[inline(always)]
        |container| match (container, &*key) {
            (Value::List(list), &Value::Int(index)) => {
                ops::flat_item(list, index).map(Value::borrowed)
            }
            _ => None,
        },
    )
}

/// The rest of [`Node`] for one that reads a part, and defines `glance`, `find` and `read`.
macro_rules! read_at_a_glance {
    () => {
        #[inline(always)]
        fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
            match self.glance(vm, frame) {
                Some(value) => Ok(value.to_value()),
                None => self.read(vm, frame),
            }
        }

        #[inline(always)]
        fn holds(&self, vm: &Vm, frame: Frame) -> Option<bool> {
            self.glance(vm, frame)?.as_bool()
        }

        #[inline(always)]
        fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
            self.holds(vm, frame).map_or_else(|| self.read(vm, frame).map(Value::into_truth), Ok)
        }

        #[inline(always)]
        fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
            match vm.store_found(frame, rest.into, |vm| self.glance(vm, frame).map(Ref::into_bits))
            {
                Some(()) => rest.run(vm, frame),
                None => super::step::exec_by(Self::read, self, vm, frame, rest),
            }
        }

        #[inline(always)]
        fn peek<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
            if Self::has_boxed_child() {
                return self.find(vm, frame);
            }
            self.glance(vm, frame).or_else(
                #[inline(always)]
                || super::apart(Self::find, self, vm, frame),
            )
        }
    };
}

#[inline(never)]
fn other_item<'a>(container: Ref<'a>, key: Ref<'_>) -> Option<Ref<'a>> {
    container.part(|container| match (container, &*key) {
        (Value::Str(text), &Value::Int(index)) => {
            text.char_at(ops::position(index, text.char_count())?).map(Ref::plain)
        }
        (Value::List(list), &Value::Int(index)) => ops::item(list, index).map(Value::borrowed),
        (Value::Bytes(bytes), &Value::Int(index)) => {
            Some(Ref::plain(i64::from(bytes[ops::position(index, bytes.len())?])))
        }
        (_, Value::Str(key)) => ops::member(container, key).map(Value::borrowed),
        _ => None,
    })
}

pub(crate) struct Field<T> {
    pub(crate) target: T,
    pub(crate) key: Key,
    pub(crate) span: Span,
}

#[inline(never)]
pub(crate) fn field_generally(
    target: &dyn Node,
    key: &Key,
    span: &Span,
    vm: &mut Vm,
    frame: Frame,
) -> Flow<Value> {
    let target = target.eval(vm, frame)?.held();
    if let Some(value) = key.find(&target) {
        return Ok(value.to_value());
    }
    let result = ops::field(&target, &key.name, vm);
    vm.at(*span, result)
}

impl<T: Node> Field<T> {
    #[inline(always)]
    fn find<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.target.peek(vm, frame)?.part(
            #[inline(always)]
            |target| self.key.find(target),
        )
    }

    #[inline(never)]
    fn read(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        match self.find(vm, frame) {
            Some(value) => Ok(value.to_value()),
            None => field_generally(&self.target, &self.key, &self.span, vm, frame),
        }
    }
}

impl<T: Node> Node for Field<T> {
    read_at_a_glance!();

    #[inline(always)]
    fn has_boxed_child() -> bool {
        T::has_boxed_child()
    }

    #[inline(always)]
    fn glance<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.target.glance(vm, frame)?.part(
            #[inline(always)]
            |target| self.key.probe(target),
        )
    }
}

pub(crate) struct Index<T, K> {
    pub(crate) target: T,
    pub(crate) key: K,
    pub(crate) span: Span,
}

#[inline(never)]
pub(crate) fn index_generally(
    target: &dyn Node,
    key: &dyn Node,
    span: &Span,
    vm: &mut Vm,
    frame: Frame,
) -> Flow<Value> {
    let target = target.eval(vm, frame)?.held();
    let key = key.eval(vm, frame)?.held();
    if let Some(value) = item(target.borrowed(), key.borrowed()) {
        return Ok(value.to_value());
    }
    let result = ops::index(&target, &key, vm);
    vm.at(*span, result)
}

impl<T: Node, K: Node> Index<T, K> {
    #[inline(always)]
    fn find<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        item(self.target.peek(vm, frame)?, self.key.peek(vm, frame)?)
    }

    #[inline(never)]
    fn read(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        match self.find(vm, frame) {
            Some(value) => Ok(value.to_value()),
            None => index_generally(&self.target, &self.key, &self.span, vm, frame),
        }
    }
}

impl<T: Node, K: Node> Node for Index<T, K> {
    read_at_a_glance!();

    #[inline(always)]
    fn has_boxed_child() -> bool {
        T::has_boxed_child() || K::has_boxed_child()
    }

    #[inline(always)]
    fn glance<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        let target =
            self.target.glance(vm, frame).filter(|target| matches!(**target, Value::List(_)))?;
        list_item(target, self.key.glance(vm, frame)?)
    }
}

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
    fn has_boxed_child() -> bool {
        N::has_boxed_child()
    }

    #[inline(always)]
    fn glance<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.read.glance(vm, frame)
    }

    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let Some(part) = self.read.glance(vm, frame) else { return self.take(vm, frame) };
        if self.may_take(&part, vm, frame) { self.take(vm, frame) } else { Ok(part.to_value()) }
    }

    #[inline(always)]
    fn peek<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.read.peek(vm, frame)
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
