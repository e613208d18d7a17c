//! Builtins that only look at a value. Lowering reads them like operators.

use crate::{Error, Native, Result, Value, Vm, native, ops};

/// The natives of this file.
pub static NATIVES: &[&Native] = &[&CONTAINS, &GET, &HAS, &LEN, &RANGE, &SLICE, &TYPE_OF];

/// Whether `item` is in a list or range, is part of a string or bytes, or is a key of a map or a
/// field of a struct. `item in container` means the same.
///
/// ```ecko
/// print(contains([1, 2], 2), contains("echo", "ch"))  # => true true
/// ```
#[native]
pub(crate) fn contains(container: &Value, item: &Value) -> Result<bool> {
    ops::contains(container, item)
}

/// `container[key]`, or `null` if there is no such thing. Only a fault of the host makes it raise.
///
/// ```ecko
/// print(get({ port: 80 }, "port"), get([1, 2], 5))  # => 80 null
/// ```
#[native]
pub(crate) fn get(vm: &mut Vm, container: &Value, key: &Value) -> Result<Option<Value>> {
    container.as_instance().map_or_else(|| Ok(ops::get(container, key, vm)), |it| it.get(key, vm))
}

/// Whether a map or struct has `key`, even with the value `null`.
///
/// ```ecko
/// print(has({ note: null }, "note"))  # => true
/// ```
#[native]
pub(crate) fn has(map: &Value, key: &Value) -> Result<bool> {
    match map {
        Value::Map(_) | Value::Struct(_) => ops::contains(map, key),
        _ => Err(Error::bug(format!("`has` expects a map or struct, got {}", map.type_name()))),
    }
}

/// The number of items, characters, bytes, entries or fields.
///
/// ```ecko
/// print(len([1, 2, 3]), len("né"))  # => 3 2
/// ```
#[native]
pub(crate) fn len(container: &Value) -> Result<usize> {
    ops::length(container)
}

/// The ints from `start` up to but not including `end`, as a list. `range(n)` counts from 0, and
/// `step` may be negative.
///
/// ```ecko
/// print(range(3), range(10, 0, -4))  # => [0, 1, 2] [10, 6, 2]
/// ```
#[native]
pub(crate) fn range(
    vm: &mut Vm,
    start: i64,
    end: Option<i64>,
    step: Option<i64>,
) -> Result<crate::List> {
    let ints = Stepped::new(start, end, step)?;
    crate::Seq::check_listable(ints.len, vm.runtime())?;
    crate::List::try_collect(ints.len, ints.iter())
}

/// The ints that `range` gives.
pub(crate) struct Stepped {
    pub(crate) start: i64,
    pub(crate) step: i64,
    pub(crate) len: usize,
}

impl Stepped {
    #[inline]
    pub(crate) fn new(start: i64, end: Option<i64>, step: Option<i64>) -> Result<Stepped> {
        let (start, end) = end.map_or((0, start), |end| (start, end));
        let step = step.unwrap_or(1);
        if step == 0 {
            return Err(Error::bug("the step of `range` can't be 0"));
        }
        let distance = if (start < end) == (step > 0) { start.abs_diff(end) } else { 0 };
        Ok(Stepped { start, step, len: distance.div_ceil(step.unsigned_abs()) as usize })
    }

    fn iter(&self) -> impl Iterator<Item = i64> {
        (0..self.len)
            .map(|position| self.start.wrapping_add(self.step.wrapping_mul(position as i64)))
    }
}

/// `container[start..end]` of a list, string or bytes. Bounds are clamped, and negative ones count
/// from the end.
///
/// ```ecko
/// print(slice("language", 0, 4), slice([1, 2, 3], -2))  # => lang [2, 3]
/// ```
#[native]
pub(crate) fn slice(container: Value, start: i64, end: Option<i64>) -> Result<Value> {
    ops::slice(container, start, end, false)
}

/// The name of the value's type. Every record and variant is a `"struct"`.
///
/// ```ecko
/// print(type_of(1.5), type_of([]))  # => float list
/// ```
#[native]
pub(crate) fn type_of(value: &Value) -> &'static str {
    value.type_name()
}
