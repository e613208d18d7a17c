//! Sorting, and the least and greatest.

use std::cmp::Ordering;

use ecko_eval::{Compare, Error, Function, List, Native, Result, Seq, Value, Vm, give_way, native};

use crate::refusals::wrong_type;

pub(crate) static NATIVES: &[&Native] = &[&MAX, &MIN, &SORT, &SORT_BY, &SORT_WITH];

#[inline]
fn is_nan(value: &Value) -> bool {
    matches!(value, Value::Float(number) if number.get().is_nan())
}

/// The language's ordering, with NaN after every number.
#[inline]
fn compare(function: &str, left: &Value, right: &Value) -> Result<Ordering> {
    if let (Value::Int(left), Value::Int(right)) = (left, right) {
        return Ok(left.cmp(right));
    }
    give_way()?;
    match left.try_compare(right)? {
        Ok(order) => Ok(order.unwrap_or_else(|| is_nan(left).cmp(&is_nan(right)))),
        Err([left, right]) => {
            Err(Error::bug(format!("{function}: can't compare {left} and {right}")))
        }
    }
}

/// The first of the items that no other is `beyond`.
#[inline(always)]
fn extreme(function: &str, first: &Value, more: &[Value], beyond: Ordering) -> Result<Value> {
    let (order, second) = match (first, more) {
        (Value::Int(a), [second @ Value::Int(b)]) => (b.cmp(a), second),
        (Value::Float(a), [second @ Value::Float(b)])
            if let Some(order) = b.get().partial_cmp(&a.get()) =>
        {
            (order, second)
        }
        _ => return extreme_of_any(function, first, more, beyond),
    };
    Ok(if order == beyond { second.clone() } else { first.clone() })
}

fn extreme_of_any(
    function: &str,
    first: &Value,
    more: &[Value],
    beyond: Ordering,
) -> Result<Value> {
    let empty = || Error::bug(format!("{function} of an empty list"));
    let (mut best, others) = match (first, more) {
        (Value::List(list), []) => list.split_first().ok_or_else(empty)?,
        (Value::Range(range), []) if range.is_empty() => return Err(empty()),
        (Value::Range(range), []) => {
            let last = range.end - i64::from(!range.inclusive);
            return Ok(Value::Int(if beyond.is_lt() { range.start } else { last }));
        }
        (_, []) => return Err(wrong_type(function, "a list, a range or several values", first)),
        _ => (first, more),
    };
    for other in others {
        let order = match (best, other) {
            (Value::Int(best), Value::Int(other)) => best.cmp(other),
            _ => compare(function, best, other)?,
        };
        // A NaN is no number to choose among, so it is the answer of `min` as of `max`.
        if !is_nan(best) && (order == beyond.reverse() || is_nan(other)) {
            best = other;
        }
    }
    Ok(best.clone())
}

/// The greatest item of a list or range, or the greatest of several arguments. The first wins a tie.
/// With a NaN among them it is NaN.
///
/// ```ecko
/// print(max([3, 9, 4]), max("a", "b"))  # => 9 b
/// ```
#[native(pure)]
fn max(first: &Value, #[rest] more: &[Value]) -> Result<Value> {
    extreme("max", first, more, Ordering::Greater)
}

/// The least item of a list or range, or the least of several arguments. The first wins a tie.
/// With a NaN among them it is NaN.
///
/// ```ecko
/// print(min([3, 9, 4]), min(2.5, 7))  # => 3 2.5
/// ```
#[native(pure)]
fn min(first: &Value, #[rest] more: &[Value]) -> Result<Value> {
    extreme("min", first, more, Ordering::Less)
}

/// The items in ascending order. Equal items keep their order, and NaN comes last.
///
/// ```ecko
/// print(sort([3, 1.5, 2]), sort(["b", "a", "B"]))  # => [1.5, 2, 3] [B, a, b]
/// ```
#[native(bulk)]
fn sort(vm: &mut Vm, items: Seq) -> Result<List> {
    let items = items.into_list(vm.runtime())?;
    if let Some(mut ints) = extract(&items, |_, item| item.as_int()) {
        ints.sort_unstable();
        return Ok(ints.into_iter().collect());
    }
    arrange("sort", &items, &items)
}

/// The items in ascending order of `f(item)`, which is called once for each. Items with equal keys
/// keep their order. A list makes a key of several parts.
///
/// ```ecko
/// print(sort_by(["ccc", "b", "a"], len))  # => [b, a, ccc]
/// ```
#[native]
fn sort_by(vm: &mut Vm, items: Seq, f: &Function) -> Result<List> {
    f.require_sync("sort_by")?;
    let items = items.into_list(vm.runtime())?;
    let keys = super::callbacks::map(vm, Seq::List(items.clone()), f)?;
    let sorted = vm.in_bulk(&mut [items.into(), keys.into()], Native::any_is_bulky, |_, lists| {
        let [Value::List(items), Value::List(keys)] = lists else { unreachable!("both are lists") };
        arrange("sort_by", items, keys).map(Value::List)
    });
    let Value::List(sorted) = sorted? else { unreachable!("it is a list") };
    Ok(sorted)
}

/// The items in the order that `f(a, b)` gives: negative if `a` comes first, positive if `b` does,
/// and zero to leave them as they are.
///
/// ```ecko
/// print(sort_with([1, 3, 2], fn(a, b) b - a))  # => [3, 2, 1]
/// ```
#[native]
fn sort_with(vm: &mut Vm, items: Seq, f: &Function) -> Result<List> {
    f.require_sync("sort_with")?;
    let items = items.into_list(vm.runtime())?;
    merge_sort(&items, |a, b| match vm.call_on(f, [&items[a], &items[b]])? {
        Value::Int(order) => Ok(order > 0),
        Value::Float(order) if !order.get().is_nan() => Ok(order.get() > 0.0),
        Value::Decimal(order) => Ok(order.is_sign_positive() && !order.is_zero()),
        other => Err(Error::bug(format!(
            "sort_with: the function must return a negative, zero or positive number, got {}",
            other.brief()
        ))),
    })
}

/// `key` of each value and its position, if all have one.
#[inline]
fn extract<'a, K>(
    values: &'a [Value],
    key: impl Fn(usize, &'a Value) -> Option<K>,
) -> Option<Vec<K>> {
    key(0, values.first()?)?;
    let mut keys = Vec::with_capacity(values.len());
    for (position, value) in values.iter().enumerate() {
        keys.push(key(position, value)?);
    }
    Some(keys)
}

/// `items` in the order of `keys`. Keys of one simple type are sorted as machine words, with the
/// position as the tie-break that keeps the sort stable.
fn arrange(function: &str, items: &[Value], keys: &[Value]) -> Result<List> {
    let with_position = |word: u64, position: usize| u128::from(word) << 64 | position as u128;
    let numbers = extract(keys, |at, key| Some(with_position(key.as_int()? as u64 ^ 1 << 63, at)))
        .or_else(|| extract(keys, |at, key| Some(with_position(float_word(key)?, at))));
    if let Some(mut numbers) = numbers {
        numbers.sort_unstable();
        return Ok(numbers.into_iter().map(|entry| items[entry as u64 as usize].clone()).collect());
    }
    // The start of a text shares one word with its position. Texts that start alike are then sorted in full.
    let low_bits = keys.len().next_power_of_two() as u64 - 1;
    let position = |entry: u64| (entry & low_bits) as usize;
    if let Some(mut texts) =
        extract(keys, |at, key| Some(text_word(key.as_str()?) & !low_bits | at as u64))
    {
        texts.sort_unstable();
        for ties in texts.chunk_by_mut(|a, b| a ^ b <= low_bits).filter(|ties| ties.len() > 1) {
            ties.sort_by_key(|&entry| keys[position(entry)].as_str());
        }
        return Ok(texts.into_iter().map(|entry| items[position(entry)].clone()).collect());
    }
    // Keys such as `[-score, name]` mostly differ in their first item.
    let leading =
        |key: &Value| if let Value::List(key) = key { key.first()?.as_int() } else { None };
    merge_sort(items, |a, b| match (leading(&keys[a]), leading(&keys[b])) {
        (Some(a), Some(b)) if a != b => give_way().map(|()| a > b),
        _ => Ok(compare(function, &keys[a], &keys[b])?.is_gt()),
    })
}

/// A word that orders as the number does, for a float or an int that a float holds exactly.
fn float_word(key: &Value) -> Option<u64> {
    if key.as_int().is_some_and(|int| int.unsigned_abs() > 1 << 53) {
        return None;
    }
    // Adding zero makes -0.0 the same as 0.0.
    let number = key.as_float()? + 0.0;
    Some(match number.to_bits() {
        _ if number.is_nan() => u64::MAX,
        bits if number < 0.0 => !bits,
        bits => bits | 1 << 63,
    })
}

/// The first eight bytes of `text`, as a word that orders as they do.
fn text_word(text: &str) -> u64 {
    let short =
        || text.bytes().zip((0..8).rev()).map(|(byte, at)| u64::from(byte) << (8 * at)).sum();
    text.as_bytes().first_chunk().map_or_else(short, |start| u64::from_be_bytes(*start))
}

/// A stable sort, given whether the item at one position belongs after the item at a later one.
/// The standard library's sorts cannot stop at an error, and may panic if the answers contradict
/// each other.
fn merge_sort(
    items: &[Value],
    mut after: impl FnMut(usize, usize) -> Result<bool>,
) -> Result<List> {
    let mut order: Vec<usize> = (0..items.len()).collect();
    let mut merged = Vec::with_capacity(items.len());
    let mut width = 1;
    while width < items.len() {
        for run in order.chunks(2 * width) {
            let (mut left, mut right) = run.split_at(width.min(run.len()));
            while let ([a, more_left @ ..], [b, more_right @ ..]) = (left, right) {
                if after(*a, *b)? {
                    merged.push(*b);
                    right = more_right;
                } else {
                    merged.push(*a);
                    left = more_left;
                }
            }
            merged.extend(left.iter().chain(right));
        }
        std::mem::swap(&mut order, &mut merged);
        merged.clear();
        width *= 2;
    }
    Ok(order.into_iter().map(|position| items[position].clone()).collect())
}
