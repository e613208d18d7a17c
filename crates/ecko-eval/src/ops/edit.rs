//! Changing a collection in place. It is copied first if it is shared, and on an error it is left
//! as it was, which is what lets `v = push(v, x)` work on the variable itself.

use super::access::{missing, position, shown_key};
use crate::{Error, Map, Result, Runtime, Seq, Value, Variant};

#[cold]
fn wrong_target(name: &str, expected: &str, got: &Value) -> Error {
    Error::bug(format!("`{name}` expects {expected}, got {}", got.type_name()))
}

#[cold]
pub(crate) fn field_mismatch(variant: &Variant, position: usize, value: &Value) -> Error {
    let (field, kind) = (&variant.fields[position], &variant.types[position]);
    Error::bug(format!(
        "field `{field}` of `{}` expects {kind}, got {}",
        variant.name,
        kind.describe_misfit(value)
    ))
    .label(variant.places.get(position).cloned(), format!("declared as {kind}"))
    .in_place_of(kind, value)
}

/// Lets `change` work on the item, entry or field `container[key]`, or gives it back if there is
/// none. The caller sees to it that a field still fits its type.
#[inline]
pub(crate) fn update<R, F: FnOnce(&mut Value) -> R>(
    container: &mut Value,
    key: &Value,
    change: F,
) -> Result<R, F> {
    match (container, key) {
        (Value::List(list), Value::Int(index)) if let Some(at) = position(*index, list.len()) => {
            Ok(list.update(at, change))
        }
        (Value::Map(map), Value::Str(key)) => map.update(key, change),
        (Value::Struct(record), Value::Str(key)) if let Some(at) = record.position(key) => {
            Ok(change(&mut record.0.make_unique(0).into_items()[at]))
        }
        _ => Err(change),
    }
}

/// Why [`update`] found nothing.
#[cold]
pub(crate) fn not_assignable(container: &Value, key: &Value) -> Error {
    match container {
        Value::List(_) | Value::Map(_) | Value::Struct(_) => missing(container, key),
        _ => Error::bug(format!("Can't assign into {}", container.type_name())),
    }
}

#[inline(always)]
pub(crate) fn push(target: &mut Value, item: Value, runtime: &Runtime) -> Result<()> {
    let Value::List(list) = target else { return push_to_range(target, item, runtime) };
    if let Err(error) = super::reserve_growth(runtime, (list.len() + 1) * size_of::<Value>(), 0) {
        item.discard();
        return Err(error);
    }
    list.push(item);
    Ok(())
}

#[cold]
fn push_to_range(target: &mut Value, item: Value, runtime: &Runtime) -> Result<()> {
    let Value::Range(range) = target else { return Err(wrong_target("push", "a list", target)) };
    let mut list = Seq::Range(**range).into_list(runtime)?;
    list.push(item);
    *target = list.into();
    Ok(())
}

#[inline]
pub(crate) fn pop(target: &mut Value) -> Result<()> {
    let Value::List(list) = target else { return Err(wrong_target("pop", "a list", target)) };
    list.pop().into_iter().for_each(Value::discard);
    Ok(())
}

/// `target[key] = value`.
#[inline]
pub(crate) fn set(target: &mut Value, key: &Value, value: Value, runtime: &Runtime) -> Result<()> {
    match (&mut *target, key) {
        (Value::Map(map), Value::Str(key)) => {
            let room = super::reserve_growth(runtime, map.len() * Map::ENTRY_SIZE, 0);
            room.or_else(|error| map.find(key).map(drop).ok_or(error))?;
            map.insert(key.clone(), value);
            return Ok(());
        }
        (Value::Map(_), _) => {
            return Err(Error::bug(format!("map keys must be strings, got {}", key.type_name()))
                .hint("make a string of it with string(key)"));
        }
        (Value::Struct(record), Value::Str(key)) => {
            let variant = record.variant();
            if let Some(at) = record.position(key).filter(|&at| !variant.checks[at].accepts(&value))
            {
                return Err(field_mismatch(variant, at, &value));
            }
        }
        _ => {}
    }
    update(target, key, |part| part.assign(value)).map_err(|_| not_assignable(target, key))
}

#[inline]
pub(crate) fn insert(
    target: &mut Value,
    key: &Value,
    value: Value,
    runtime: &Runtime,
) -> Result<()> {
    match (&mut *target, key) {
        (Value::Map(_), _) => set(target, key, value, runtime),
        (Value::List(list), Value::Int(index)) => {
            let at_end = Some(list.len()).filter(|&len| *index == len as i64);
            let Some(position) = at_end.or(position(*index, list.len())) else {
                return Err(missing(target, key));
            };
            super::reserve_growth(runtime, (list.len() + 1) * size_of::<Value>(), 0)?;
            list.insert(position, value);
            Ok(())
        }
        (Value::List(_), _) => Err(missing(target, key)),
        _ => Err(wrong_target("insert", "a map or list", target)),
    }
}

pub(crate) fn remove(target: &mut Value, key: &Value) -> Result<()> {
    match (&mut *target, key) {
        (Value::Map(map), Value::Str(key)) => drop(map.remove(key)),
        (Value::Map(map), _) => drop(shown_key(key).and_then(|key| map.remove(&key))),
        (Value::List(list), _) => {
            match key.as_int().and_then(|index| position(index, list.len())) {
                Some(position) => list.remove(position).discard(),
                None => return Err(missing(target, key)),
            }
        }
        _ => return Err(wrong_target("remove", "a map or list", target)),
    }
    Ok(())
}

pub(crate) fn merge(target: &mut Value, other: &Value, runtime: &Runtime) -> Result<()> {
    match (&mut *target, other) {
        (Value::Map(map), Value::Map(other)) => {
            super::reserve_growth(
                runtime,
                map.len() * Map::ENTRY_SIZE,
                other.len() * Map::ENTRY_SIZE,
            )?;
            map.merge(other);
            Ok(())
        }
        (Value::Map(_), _) => Err(wrong_target("merge", "maps", other)),
        _ => Err(wrong_target("merge", "maps", target)),
    }
}

pub(crate) fn take(target: &mut Value, count: &Value, runtime: &Runtime) -> Result<()> {
    keep("take", target, count, runtime, |count| (0, Some(count)))
}

pub(crate) fn drop_first(target: &mut Value, count: &Value, runtime: &Runtime) -> Result<()> {
    keep("drop", target, count, runtime, |count| (count, None))
}

fn keep(
    name: &str,
    target: &mut Value,
    count: &Value,
    runtime: &Runtime,
    bounds: fn(i64) -> (i64, Option<i64>),
) -> Result<()> {
    let Value::Int(count) = count else {
        return Err(wrong_target(name, "an Int count", count).in_place_of_int(count));
    };
    let (start, end) = bounds((*count).max(0));
    *target = match target {
        Value::List(_) | Value::Str(_) | Value::Bytes(_) => {
            super::slice(std::mem::take(target), start, end, false)?
        }
        Value::Range(range) => {
            let kept = super::clamp(start, end, range.len());
            Seq::check_listable(kept.len(), runtime)?;
            Value::List(kept.map(|position| range.get(position)).collect())
        }
        _ => return Err(wrong_target(name, "a list, range, string or bytes", target)),
    };
    Ok(())
}
