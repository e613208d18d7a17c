//! Builtins that read or rearrange a collection.

use std::hash::BuildHasher;

use ecko_eval::{
    Argument, Bytes, Compare, Error, List, Map, Native, Result, Seq, Str, Value, Vm, give_way,
    native, ops,
};
use hashbrown::hash_table::{Entry, HashTable};

use super::keys::Keys;
use super::text;
use crate::refusals::wrong_type;

pub(crate) static NATIVES: &[&Native] = &[
    &CHUNK,
    &EMPTY_MAP,
    &ENUMERATE,
    &FIRST,
    &FLATTEN,
    &FREQUENCIES,
    &INDEX_OF,
    &KEYS,
    &LAST,
    &LIST,
    &REVERSE,
    &UNIQUE,
    &VALUES,
    &WINDOW,
    &ZIP,
];

/// A value whose parts have positions.
struct Indexed(Value);

impl<'a> Argument<'a> for Indexed {
    const ACCEPTS: &'static str = "List, Range, String or Bytes";

    #[inline(always)]
    fn take(value: &'a mut Value) -> Result<Self, &'a Value> {
        match value {
            Value::List(_) | Value::Range(_) | Value::Str(_) | Value::Bytes(_) => {
                Ok(Indexed(std::mem::take(value)))
            }
            other => Err(other),
        }
    }
}

fn pair(first: impl Into<Value>, second: impl Into<Value>) -> List {
    List::from([first.into(), second.into()])
}

/// Checks that `count` lists of `size` items each fit in the list that holds them.
fn reserve_lists(vm: &Vm, count: usize, size: usize) -> Result<()> {
    vm.runtime().reserve_items(count)?;
    vm.runtime().reserve_items(count.saturating_mul(size))
}

fn check_size(function: &str, size: i64) -> Result<usize> {
    let too_small =
        || Error::bug(format!("the size of a {function} must be at least 1, got {size}"));
    usize::try_from(size).ok().filter(|&size| size > 0).ok_or_else(too_small)
}

/// The items in consecutive lists of `size`. The last may be shorter.
///
/// ```ecko
/// print(chunk(1..=5, 2))  # => [[1, 2], [3, 4], [5]]
/// ```
#[native(bulk)]
fn chunk(vm: &mut Vm, items: Seq, size: i64) -> Result<List> {
    let size = check_size("chunk", size)?;
    Ok(items.into_list(vm.runtime())?.chunks(size).map(List::from).collect())
}

/// A map with no entries, the same as `{}`.
///
/// ```ecko
/// print(empty_map())  # => {}
/// ```
#[native]
fn empty_map() -> Map {
    Map::new()
}

/// Each item, character or byte in a pair with its position.
///
/// ```ecko
/// print(enumerate(["a", "b"]))  # => [[0, a], [1, b]]
/// ```
#[native(bulk)]
fn enumerate(vm: &mut Vm, items: Indexed) -> Result<List> {
    let items = list(vm, items.0)?;
    Ok(items.iter().enumerate().map(|(position, item)| pair(position, item.clone())).collect())
}

/// The first item, character or byte, or `null` if there is none.
///
/// ```ecko
/// print(first([7, 8]), first([]))  # => 7 null
/// ```
#[native]
fn first(vm: &mut Vm, items: Indexed) -> Option<Value> {
    ops::get(&items.0, &Value::Int(0), vm)
}

/// The items with inner lists and ranges spliced in, one level deep.
///
/// ```ecko
/// print(flatten([[1, [2]], 3, 4..6]))  # => [1, [2], 3, 4, 5]
/// ```
#[native]
fn flatten(vm: &mut Vm, items: Seq) -> Result<List> {
    let items = items.into_list(vm.runtime())?;
    let lengths = items.iter().map(|item| match item {
        Value::List(inner) => inner.len(),
        Value::Range(inner) => inner.len(),
        _ => 1,
    });
    let total = lengths.fold(0, usize::saturating_add);
    vm.runtime().reserve_items(total)?;
    let mut flat = List::with_capacity(total);
    for item in items.iter() {
        give_way()?;
        match item {
            Value::List(inner) => flat.extend_from_slice(inner),
            Value::Range(inner) => {
                flat.extend_from_slice(&Seq::Range(**inner).into_list(vm.runtime())?);
            }
            other => flat.push(other.clone()),
        }
    }
    Ok(flat)
}

/// A map from the display form of each item to the number of times that it occurs. Unequal items
/// that show the same raise `bug`, as in `group_by`.
///
/// ```ecko
/// print(frequencies(["a", "b", "a"]))  # => {a: 2, b: 1}
/// ```
#[native]
fn frequencies(vm: &mut Vm, items: Seq) -> Result<Map> {
    let (mut counts, mut keys) = (Map::new(), Keys::default());
    for item in items.into_list(vm.runtime())?.iter() {
        give_way()?;
        let key = keys.of(vm, "frequencies", &counts, item)?;
        let count = counts.entry(&key);
        *count = Value::Int(count.as_int().unwrap_or(0) + 1);
    }
    Ok(counts)
}

/// The first position of an item, of part of a string, or of part of bytes. `-1` if it is not there.
///
/// ```ecko
/// print(index_of([5, 6], 6), index_of("naïve", "ve"), index_of("a", "z"))  # => 1 3 -1
/// ```
#[native]
fn index_of(items: Indexed, item: &Value) -> Result<i64> {
    let position = match (&items.0, item) {
        (Value::List(list), _) => item.position_in(list)?,
        (Value::Str(text), Value::Str(part)) => {
            return Ok(text::position_at(text, text.offset_of_part(part)));
        }
        (Value::Bytes(bytes), Value::Bytes(part)) => memchr::memmem::find(bytes, part),
        (Value::Bytes(bytes), Value::Int(byte)) => {
            u8::try_from(*byte).ok().and_then(|byte| memchr::memchr(byte, bytes))
        }
        (Value::Range(range), _) if ops::contains(&items.0, item)? => {
            Some(super::convert::int(item)?.abs_diff(range.start) as usize)
        }
        (Value::Range(_), _) => None,
        (whole, _) => {
            return Err(wrong_type(
                "index_of",
                &format!("part of the {}", whole.type_name()),
                item,
            ));
        }
    };
    let overflow = |_| Error::bug(format!("integer overflow: the position of {item} in the range"));
    position.map_or(Ok(-1), |position| i64::try_from(position).map_err(overflow))
}

/// What `part` picks from each entry of a map or field of a struct, in key order.
fn entries(function: &str, map: &Value, part: impl Fn((&Str, &Value)) -> Value) -> Result<List> {
    match map {
        Value::Map(map) => Ok(map.iter().map(part).collect()),
        Value::Struct(record) => Ok(record.iter().map(part).collect()),
        other => Err(wrong_type(function, "a map or struct", other)),
    }
}

/// The keys of a map or the field names of a struct, sorted.
///
/// ```ecko
/// print(keys({ b: 1, a: 2 }))  # => [a, b]
/// ```
#[native(bulk)]
fn keys(map: &Value) -> Result<List> {
    entries("keys", map, |(key, _)| key.clone().into())
}

/// The last item, character or byte, or `null` if there is none.
///
/// ```ecko
/// print(last([7, 8]), last("end"))  # => 8 d
/// ```
#[native]
fn last(vm: &mut Vm, items: Indexed) -> Option<Value> {
    ops::get(&items.0, &Value::Int(-1), vm)
}

/// The ints of a range or of bytes, the characters of a string, the `[key, value]` pairs of a
/// map, or the items of a host type. A list is returned as it is. A range may hold up to 10,000,000 ints.
///
/// ```ecko
/// print(list(1..4), list(b"AB"), list({ a: 1 }))  # => [1, 2, 3] [65, 66] [[a, 1]]
/// ```
#[native]
fn list(vm: &mut Vm, items: Value) -> Result<List> {
    match items {
        Value::List(list) => Ok(list),
        Value::Range(range) => Seq::Range(*range).into_list(vm.runtime()),
        Value::Str(text) => text::chars(vm, &text),
        Value::Bytes(bytes) => {
            vm.runtime().reserve_items(bytes.len())?;
            Ok(bytes.iter().map(|&byte| i64::from(byte)).collect())
        }
        Value::Map(map) => {
            Ok(map.iter().map(|(key, value)| pair(key.clone(), value.clone())).collect())
        }
        other if let Some(items) = other.as_instance().and_then(|it| it.to_list(vm)) => items,
        other => Err(wrong_type("list", "a list, range, string, bytes or map", &other)),
    }
}

/// Moving an item takes the same time however large it is.
fn is_long(arguments: &[Value]) -> bool {
    match arguments {
        [Value::List(items)] => items.len() >= 1 << 16,
        _ => Native::any_is_bulky(arguments),
    }
}

/// The items, characters or bytes backwards.
///
/// ```ecko
/// print(reverse([1, 2, 3]), reverse("stop"))  # => [3, 2, 1] pots
/// ```
#[native(bulk = is_long)]
fn reverse(vm: &mut Vm, items: Indexed) -> Result<Value> {
    Ok(match items.0 {
        Value::Str(text) => text::reversed(vm, &text)?.into(),
        Value::Bytes(bytes) => Bytes::from(bytes.iter().rev().copied().collect::<Vec<_>>()).into(),
        other => {
            let mut items = if let Value::List(items) = other { items } else { list(vm, other)? };
            if items.len() > 1 {
                items.items_mut().reverse();
            }
            items.into()
        }
    })
}

/// The items without repeats, each where it first occurs.
///
/// ```ecko
/// print(unique([3, 1, 3, 1.0, "1"]))  # => [3, 1, 1]
/// ```
#[native]
fn unique(vm: &mut Vm, items: Seq) -> Result<List> {
    let items = items.into_list(vm.runtime())?;
    let hasher = foldhash::fast::RandomState::default();
    let mut seen = HashTable::<(u64, &Value)>::with_capacity(items.len().min(1024));
    let mut kept = List::new();
    for item in items.iter() {
        let hash = hasher.hash_one(item);
        // A reason to stop lasts, so `give_way` finds it again.
        let same = |seen: &(u64, &Value)| seen.0 == hash && seen.1.equals(item).unwrap_or(true);
        if let Entry::Vacant(vacant) = seen.entry(hash, same, |seen| seen.0) {
            // What holds a NaN equals nothing, and would only lengthen later searches.
            if item.equals(item)? {
                vacant.insert((hash, item));
            }
            kept.push(item.clone());
        }
        give_way()?;
    }
    Ok(kept)
}

/// The values of a map or struct, in the order of their keys.
///
/// ```ecko
/// print(values({ b: 1, a: 2 }))  # => [2, 1]
/// ```
#[native(bulk)]
fn values(map: &Value) -> Result<List> {
    entries("values", map, |(_, value)| value.clone())
}

/// Every run of `size` adjacent items.
///
/// ```ecko
/// print(window([1, 2, 3], 2))  # => [[1, 2], [2, 3]]
/// ```
#[native(bulk)]
fn window(vm: &mut Vm, items: Seq, size: i64) -> Result<List> {
    let size = check_size("window", size)?;
    let items = items.into_list(vm.runtime())?;
    reserve_lists(vm, items.windows(size).len(), size)?;
    Ok(items.windows(size).map(List::from).collect())
}

/// Pairs of the items at the same position, as far as the shorter goes.
///
/// ```ecko
/// print(zip(1..100, ["a", "b"]))  # => [[1, a], [2, b]]
/// ```
#[native(bulk)]
fn zip(vm: &mut Vm, left: Seq, right: Seq) -> Result<List> {
    reserve_lists(vm, left.len().min(right.len()), 2)?;
    Ok(left.iter().zip(right.iter()).map(|(left, right)| pair(left, right)).collect())
}
