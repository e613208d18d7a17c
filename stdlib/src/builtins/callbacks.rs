//! Builtins that call a function for each item.

use ecko_eval::{
    Compare, Function, List, Map, Native, Result, Seq, Value, Vm, give_way, native, ops,
};

use super::grow;
use super::keys::Keys;
use crate::refusals::wrong_type;

pub(crate) static NATIVES: &[&Native] =
    &[&ALL, &ANY, &COUNT, &FILTER, &FIND, &GROUP_BY, &MAP, &PARTITION, &REDUCE];

/// The first item whose verdict is `wanted`. Without `f`, an item is its own verdict.
#[inline]
fn search(
    vm: &mut Vm,
    name: &str,
    items: &Seq,
    f: Option<&Function>,
    wanted: bool,
) -> Result<Option<Value>> {
    f.map_or(Ok(()), |f| f.require_sync(name))?;
    let mut found = None;
    items.visit(|item| {
        let verdict = match f {
            Some(f) => holds(vm, f, item)?,
            None => vm.step().map(|()| item.is_truthy())?,
        };
        found = (verdict == wanted).then(|| item.clone());
        Ok(found.is_none())
    })?;
    Ok(found)
}

#[inline(always)]
fn holds(vm: &mut Vm, f: &Function, item: &Value) -> Result<bool> {
    vm.call_on(f, [item]).map(Value::into_truth)
}

/// Whether `f` holds for every item. Without `f`, whether every item is truthy. It stops at the
/// first that fails.
///
/// ```ecko
/// print(all([2, 4], fn(n) n % 2 == 0), all([]))  # => true true
/// ```
#[native]
fn all(vm: &mut Vm, items: Seq, f: Option<&Function>) -> Result<bool> {
    Ok(search(vm, "all", &items, f, false)?.is_none())
}

/// Whether `f` holds for some item. Without `f`, whether some item is truthy. It stops at the first
/// that passes.
///
/// ```ecko
/// print(any([1, 5], fn(n) n > 3), any([0, null]))  # => true false
/// ```
#[native]
fn any(vm: &mut Vm, items: Seq, f: Option<&Function>) -> Result<bool> {
    Ok(search(vm, "any", &items, f, true)?.is_some())
}

/// How many items equal `what`, or pass it if it is a function. Of two strings, how often the second
/// occurs in the first. Without `what`, the length.
///
/// ```ecko
/// print(count([1, 2, 1], 1), count(1..10, fn(n) n > 6), count("banana", "an"))  # => 2 3 2
/// ```
#[native]
fn count(vm: &mut Vm, items: &Value, what: Option<&Value>) -> Result<usize> {
    let seq = match (items, what) {
        (Value::List(list), _) => Seq::List(list.clone()),
        (Value::Range(range), _) => Seq::Range(**range),
        (Value::Str(text), None) => return Ok(text.char_count()),
        (Value::Str(text), Some(Value::Str(part))) => {
            return Ok(super::text::occurrences(text, part));
        }
        _ => return Err(wrong_type("count", "a list, a range or two strings", items)),
    };
    match (&seq, what) {
        (_, None) => ops::length(items),
        (_, Some(Value::Function(f))) => {
            f.require_sync("count")?;
            let mut total = 0;
            seq.visit(|item| {
                total += usize::from(holds(vm, f, item)?);
                Ok(true)
            })?;
            Ok(total)
        }
        (Seq::List(list), Some(what)) => {
            let mut equal = list.iter().map(|item| give_way().and_then(|()| item.equals(what)));
            equal.try_fold(0, |total, equal| Ok(total + usize::from(equal?)))
        }
        (Seq::Range(_), Some(what)) => ops::contains(items, what).map(usize::from),
    }
}

/// The items for which `f` holds.
///
/// ```ecko
/// print(filter(1..7, fn(n) n % 2 == 0))  # => [2, 4, 6]
/// ```
#[native]
fn filter(vm: &mut Vm, items: Seq, f: &Function) -> Result<List> {
    f.require_sync("filter")?;
    let mut kept = List::with_capacity(items.len().min(8));
    items.visit(|item| {
        if holds(vm, f, item)? {
            grow(vm, &mut kept, item.clone())?;
        }
        Ok(true)
    })?;
    Ok(kept)
}

/// The first item for which `f` holds, or `null`.
///
/// ```ecko
/// print(find(["a", "bc", "de"], fn(s) len(s) == 2))  # => bc
/// ```
#[native]
fn find(vm: &mut Vm, items: Seq, f: &Function) -> Result<Option<Value>> {
    search(vm, "find", &items, Some(f), true)
}

/// A map from the display form of `f(item)` to the items that gave it, in their order. Equal keys
/// share a group. Unequal ones that show the same, such as `1` and `"1"`, raise `bug`.
///
/// ```ecko
/// print(group_by(["a", "bc", "d"], len))  # => {1: [a, d], 2: [bc]}
/// ```
#[native]
fn group_by(vm: &mut Vm, items: Seq, f: &Function) -> Result<Map> {
    f.require_sync("group_by")?;
    vm.runtime().reserve_items(items.len())?;
    let (mut groups, mut keys) = (Map::new(), Keys::default());
    for item in items.iter() {
        let key = vm.call_on(f, [&item])?;
        let key = keys.of(vm, "group_by", &groups, &key)?;
        match groups.entry(&key) {
            Value::List(group) => group.push(item),
            new => *new = List::from([item]).into(),
        }
    }
    Ok(groups)
}

/// `f` of each item. An async `f` gives a list of tasks.
///
/// ```ecko
/// print(map([1, 2, 3], fn(n) n * 10))  # => [10, 20, 30]
/// ```
#[native]
pub(super) fn map(vm: &mut Vm, items: Seq, f: &Function) -> Result<List> {
    vm.runtime().reserve_items(items.len())?;
    let mut results = List::with_capacity(items.len());
    items.visit(|item| {
        results.push(vm.call_on(f, [item])?);
        Ok(true)
    })?;
    Ok(results)
}

/// The items for which `f` holds, and the others.
///
/// ```ecko
/// print(partition(1..6, fn(n) n < 3))  # => [[1, 2], [3, 4, 5]]
/// ```
#[native]
fn partition(vm: &mut Vm, items: Seq, f: &Function) -> Result<List> {
    f.require_sync("partition")?;
    vm.runtime().reserve_items(items.len())?;
    let (mut accepted, mut rejected) = (List::new(), List::new());
    for item in items.iter() {
        if holds(vm, f, &item)? { accepted.push(item) } else { rejected.push(item) }
    }
    Ok(List::from([accepted.into(), rejected.into()]))
}

/// Folds from the left: starts with `init`, and replaces it with `f(so_far, item)` for each item.
///
/// ```ecko
/// print(reduce([1, 2, 3], fn(total, n) total * 10 + n, 0))  # => 123
/// ```
#[native]
fn reduce(vm: &mut Vm, items: Seq, f: &Function, init: Value) -> Result<Value> {
    f.require_sync("reduce")?;
    // The accumulator moves into each call, so that `f` can change it in place.
    items.iter().try_fold(init, |so_far, item| vm.call(f, [so_far, item]))
}
