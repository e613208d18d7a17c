//! Fields, indices, slices, and the builtins that only look at a value.

use ecko_syntax::Span;

use super::variables::{Local, Move};
use super::{Boxed, Flow, Frame, Node, Operand, Rest, Slot};
use crate::native::{Glance, Pure};
use crate::value::{Position, Ref, keep_branch};
use crate::{Arguments, Error, Native, Str, Value, Vm, ops};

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

    /// The entry or field for writing, unless the container is shared.
    #[inline(always)]
    pub(crate) fn find_unshared<'a>(&self, container: &'a mut Value) -> Option<&'a mut Value> {
        if let Value::Map(map) = container {
            return map.probe_unshared(&self.position, &self.name);
        }
        let Value::Struct(record) = container else { return None };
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
            let (position, value) = match container {
                Value::Map(map) => map.position(&self.name).map(|at| (at, map.value_at(at)))?,
                Value::Struct(record) => {
                    record.position(&self.name).map(|at| (at, &record.values()[at]))?
                }
                _ => return None,
            };
            self.position.set(position);
            Some(value.borrowed())
        })
    }
}

/// `container[key]`, where it takes no allocation.
#[inline(always)]
fn item<'a>(container: Ref<'a>, key: Ref<'_>) -> Option<Ref<'a>> {
    if let Value::List(_) = *container {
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
            (Value::List(list), &Value::Int(index)) => ops::item(list, index).map(Value::borrowed),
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
        (Value::Bytes(bytes), &Value::Int(index)) => {
            Some(Ref::plain(i64::from(bytes[ops::position(index, bytes.len())?])))
        }
        (_, Value::Str(key)) => ops::member(container, key).map(Value::borrowed),
        _ => None,
    })
}

/// `item in container`, where that is quick enough to be done twice.
#[inline(always)]
pub(super) fn contains(container: &Value, item: &Value) -> Option<bool> {
    match (container, item) {
        (Value::Map(map), Value::Str(key)) => Some(map.position(key).is_some()),
        (Value::List(list), _) if list.len() <= 64 => list
            .iter()
            .map(|other| other.equals_at_a_glance(item))
            .find(|equal| *equal != Some(false))
            .unwrap_or(Some(false)),
        (Value::Str(text), Value::Str(part)) if text.len() <= 256 => Some(match part.as_bytes() {
            [byte] => text.as_bytes().contains(byte),
            _ => text.contains(part.as_str()),
        }),
        _ => None,
    }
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
            ops::part_mut(vm.slot_mut(frame, self.whole.slot), &self.key)
                .into_iter()
                .for_each(|place| place.assign(Value::Null));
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
        let wrong = || Error::bug(format!("slice bounds must be ints, got {}", bound.type_name()));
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

/// The common cases of a builtin of `N` arguments. `None` leaves the answer to the native.
pub(crate) trait Look<const N: usize>: 'static {
    fn look<'a>(&self, arguments: [Ref<'a>; N]) -> Option<Ref<'a>>;
}

pub(crate) struct Len;

impl Look<1> for Len {
    #[inline(always)]
    fn look<'a>(&self, [value]: [Ref<'a>; 1]) -> Option<Ref<'a>> {
        ops::len(&value).map(Ref::plain)
    }
}

/// `len` of a local, as the bound that so many loops compare with.
pub(crate) struct Length {
    pub(crate) slot: Slot,
    /// The same call as a node of its own.
    pub(crate) whole: Boxed,
}

impl Node for Length {
    super::as_leaf!();

    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        self.whole.eval(vm, frame)
    }

    #[inline(always)]
    fn peek<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        let value = vm.slot(frame, self.slot);
        if let Value::List(list) = value {
            return Some(Ref::plain(list.len()));
        }
        keep_branch();
        if let Value::Str(text) = value {
            return Some(Ref::plain(text.char_count()));
        }
        std::hint::cold_path();
        ops::len(value).map(Ref::plain)
    }
}

pub(crate) struct TypeOf;

impl Look<1> for TypeOf {
    #[inline(always)]
    fn look<'a>(&self, [value]: [Ref<'a>; 1]) -> Option<Ref<'a>> {
        Str::inline(value.type_name()).map(Ref::plain)
    }
}

/// `first`, or with `true`, `last`.
pub(crate) struct End<const LAST: bool>;

impl<const LAST: bool> Look<1> for End<LAST> {
    #[inline(always)]
    fn look<'a>(&self, [items]: [Ref<'a>; 1]) -> Option<Ref<'a>> {
        items.part(|items| match items {
            Value::List(list) => Some(
                if LAST { list.last() } else { list.first() }.map_or(Ref::NULL, Value::borrowed),
            ),
            _ => None,
        })
    }
}

/// A native that is declared `pure`.
impl Look<1> for Pure {
    #[inline(always)]
    fn look<'a>(&self, [only]: [Ref<'a>; 1]) -> Option<Ref<'a>> {
        (self.one)(Glance(only)).map(|result| result.0)
    }
}

impl Look<2> for Pure {
    #[inline(always)]
    fn look<'a>(&self, [first, second]: [Ref<'a>; 2]) -> Option<Ref<'a>> {
        (self.two)(Glance(first), Glance(second)).map(|result| result.0)
    }
}

pub(crate) struct Get;

impl Look<2> for Get {
    #[inline(always)]
    fn look<'a>(&self, [container, key]: [Ref<'a>; 2]) -> Option<Ref<'a>> {
        container.part(|container| match (container, &*key) {
            (Value::Map(map), Value::Str(key)) => {
                Some(map.find(key).map_or(Ref::plain(()), Value::borrowed))
            }
            (Value::List(list), &Value::Int(index)) => {
                Some(ops::item(list, index).map_or(Ref::NULL, Value::borrowed))
            }
            _ => None,
        })
    }
}

pub(crate) struct Has;

impl Look<2> for Has {
    #[inline(always)]
    fn look<'a>(&self, [map, key]: [Ref<'a>; 2]) -> Option<Ref<'a>> {
        if let Value::Map(_) = *map { contains(&map, &key).map(Ref::plain) } else { None }
    }
}

pub(crate) struct Contains;

impl Look<2> for Contains {
    #[inline(always)]
    fn look<'a>(&self, [container, item]: [Ref<'a>; 2]) -> Option<Ref<'a>> {
        contains(&container, &item).map(Ref::plain)
    }
}

/// A call of a builtin that only looks at its arguments.
pub(crate) struct Looking<L, const N: usize> {
    pub(crate) look: L,
    pub(crate) native: &'static Native,
    pub(crate) arguments: [Operand; N],
    /// Whether the arguments have no effects.
    pub(crate) is_pure: bool,
    pub(crate) span: Span,
}

impl<L: Look<N>, const N: usize> Looking<L, N> {
    #[inline(never)]
    fn eval_generally(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let mut space = super::Space::new();
        let mut filling = super::calls::Operands::fill(&self.arguments, &mut space, vm, frame)?;
        let values = filling.values();
        if let Some(value) = self.look.look(std::array::from_fn(|at| values[at].borrowed())) {
            return Ok(value.to_value());
        }
        let result = (self.native.run)(vm, Arguments { values, omitted: 0 });
        vm.at(self.span, result)
    }
}

impl<L: Look<N>, const N: usize> Node for Looking<L, N> {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        match if self.is_pure { self.peek(vm, frame) } else { None } {
            Some(value) => Ok(value.to_value()),
            None => self.eval_generally(vm, frame),
        }
    }

    #[inline(always)]
    fn peek<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        let mut values = [const { Ref::NULL }; N];
        for (value, argument) in values.iter_mut().zip(&self.arguments) {
            *value = argument.peek(vm, frame)?;
        }
        self.look.look(values)
    }
}
