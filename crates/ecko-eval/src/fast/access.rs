//! Fields and indices that are fused with their operands, and the inline cache for keys.

use std::mem::ManuallyDrop;

use ecko_syntax::Span;

use super::Speculate;
use crate::tree::step::exec_by;
use crate::tree::{Flow, Frame, Node, Rest};
use crate::value::{Position, Ref, keep_branch};
use crate::{Str, Value, Vm, ops};

/// A key that is written in the source, with an inline cache of the position where it was last found.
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
            return map.probe_unshared(&self.position, &self.name, is_typed);
        }
        let Value::Struct(record) = container else { return None };
        *is_typed = true;
        let mut at = self.position.get();
        if record.probe(at, &self.name).is_none() {
            std::hint::cold_path();
            at = record.variant().fields.iter().position(|name| name.bits() == self.name.bits())?;
            self.position.set(at);
        }
        record.0.unshared_parts()?.1.get_mut(at)
    }

    #[cold]
    fn search<'a>(&self, container: Ref<'a>) -> Option<Ref<'a>> {
        container.part(|container| {
            let value = match container {
                Value::Map(map) => map.find_cached(&self.name, &self.position)?,
                Value::Struct(record) => {
                    &record.values()[record.position_cached(&self.name, Some(&self.position))?]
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

/// [`Node`] for one that reads a part. It tries its own `read_inline`, and then `read`.
macro_rules! read_inline_first {
    () => {
        #[inline(always)]
        fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
            match self.read_inline(vm, frame) {
                Some(value) => Ok(value.to_value()),
                None => self.read(vm, frame),
            }
        }

        #[inline(always)]
        fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
            self.speculate_test(vm, frame)
                .map_or_else(|| self.read(vm, frame).map(Value::into_truth), Ok)
        }

        #[inline(always)]
        fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
            let Some(value) = self.read_inline(vm, frame).map(Ref::into_bits) else {
                return exec_by(Self::read, self, vm, frame, rest);
            };
            match vm.store_found(frame, rest.into, &value) {
                Some(()) => rest.run(vm, frame),
                None => give_copy(rest, vm, frame, value),
            }
        }
    };
}

/// Gives `rest` a copy of a part that has just been found.
#[inline(never)]
fn give_copy(rest: &Rest, vm: &mut Vm, frame: Frame, part: ManuallyDrop<Value>) -> Flow<()> {
    rest.give(Value::clone(&part), vm, frame)
}

/// [`Speculate`] for such a node, given its `read_inline`, and a `find` for the other cases.
macro_rules! find_inline_first {
    () => {
        #[inline(always)]
        fn speculate_test(&self, vm: &Vm, frame: Frame) -> Option<bool> {
            self.speculate_inline(vm, frame)?.as_bool()
        }

        #[inline(always)]
        fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
            if Self::has_boxed_child() {
                return self.find(vm, frame);
            }
            self.read_inline(vm, frame).or_else(
                #[inline(always)]
                || out_of_line(Self::find, self, vm, frame),
            )
        }
    };
}

/// Calls `find` as a function of its own, so that the inline path can end by jumping to it.
#[inline(never)]
fn out_of_line<'a, N>(
    find: impl Fn(&'a N, &'a Vm, Frame) -> Option<Ref<'a>>,
    node: &'a N,
    vm: &'a Vm,
    frame: Frame,
) -> Option<Ref<'a>> {
    find(node, vm, frame)
}

#[inline(never)]
fn other_item<'a>(container: Ref<'a>, key: Ref<'_>) -> Option<Ref<'a>> {
    container.part(|container| match (container, &*key) {
        (Value::Map(map), Value::Str(key)) => map.find(key).map(Value::borrowed),
        (Value::Str(text), &Value::Int(index))
            if let Some(letter) = text.ascii_at(index as usize) =>
        {
            Some(Ref::plain(letter))
        }
        _ => rare_item(container, key),
    })
}

#[inline(never)]
fn rare_item<'a>(container: &'a Value, key: Ref<'_>) -> Option<Ref<'a>> {
    match (container, &*key) {
        (Value::List(list), &Value::Int(index)) => ops::item(list, index).map(Value::borrowed),
        (Value::Str(text), &Value::Int(index)) => {
            text.char_at(ops::position(index, text.char_count())?).map(Ref::plain)
        }
        (Value::Bytes(bytes), &Value::Int(index)) => {
            Some(Ref::plain(i64::from(bytes[ops::position(index, bytes.len())?])))
        }
        (Value::Struct(record), Value::Str(key)) => record.find(key).map(Value::borrowed),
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
    fn read_inline<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.speculate_inline(vm, frame)
    }

    #[inline(always)]
    fn find<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.target.speculate(vm, frame)?.part(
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
    read_inline_first!();
}

impl<T: Node> Speculate for Field<T> {
    find_inline_first!();

    #[inline(always)]
    fn has_boxed_child() -> bool {
        T::has_boxed_child()
    }

    #[inline(always)]
    fn speculate_inline<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.target.speculate_inline(vm, frame)?.part(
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
pub(crate) fn index_generally<N: Node + ?Sized>(
    target: &N,
    key: &N,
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
    /// An item or a character. A node that calls others anyway finds any part at its first try.
    #[inline(always)]
    fn read_inline<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        if Self::has_boxed_child() {
            return self.find(vm, frame);
        }
        let target = self.target.speculate_inline(vm, frame)?;
        let key = self.key.speculate_inline(vm, frame)?;
        if let Value::List(_) = *target {
            return list_item(target, key);
        }
        keep_branch();
        let Value::Str(text) = &*target else { return None };
        text.ascii_at(key.as_int()? as usize).map(Ref::plain)
    }

    #[inline(always)]
    fn find<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        item(self.target.speculate(vm, frame)?, self.key.speculate(vm, frame)?)
    }

    #[inline(never)]
    fn read(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        match self.find(vm, frame) {
            Some(value) => Ok(value.to_value()),
            None => index_generally::<dyn Node>(&self.target, &self.key, &self.span, vm, frame),
        }
    }
}

impl<T: Node, K: Node> Node for Index<T, K> {
    read_inline_first!();
}

impl<T: Node, K: Node> Speculate for Index<T, K> {
    find_inline_first!();

    #[inline(always)]
    fn has_boxed_child() -> bool {
        T::has_boxed_child() || K::has_boxed_child()
    }

    #[inline(always)]
    fn speculate_inline<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        let target = self
            .target
            .speculate_inline(vm, frame)
            .filter(|target| matches!(**target, Value::List(_)))?;
        list_item(target, self.key.speculate_inline(vm, frame)?)
    }
}
