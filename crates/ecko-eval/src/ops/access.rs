//! Reading a part of a value.

use std::ops::Range;

use super::secret_advice;
use crate::{Compare, Error, Instance, List, Result, Str, Value, Vm};

/// The position that `index` means among `len` items; a negative one counts from the end.
#[inline(always)]
pub fn position(index: i64, len: usize) -> Option<usize> {
    if (index as usize) < len {
        return Some(index as usize);
    }
    std::hint::cold_path();
    usize::try_from(index.checked_add(len as i64).filter(|_| index < 0)?).ok()
}

/// The item that `index` means.
#[inline(always)]
pub(crate) fn item(list: &List, index: i64) -> Option<&Value> {
    #[cold]
    fn paged_item(list: &List, index: i64) -> Option<&Value> {
        list.get(position(index, list.len())?)
    }
    flat_item(list, index).or_else(|| paged_item(list, index))
}

/// [`item`], unless the list is paged.
#[inline(always)]
pub(crate) fn flat_item(list: &List, index: i64) -> Option<&Value> {
    let items = list.0.run();
    if let Some(item) = items.get(index as usize) {
        return Some(item);
    }
    std::hint::cold_path();
    items.get(items.len().wrapping_add(index as usize)).filter(|_| index < 0)
}

/// The item that `index` means, for writing.
#[inline(always)]
pub(crate) fn item_mut(items: &mut [Value], index: i64) -> Option<&mut Value> {
    if (index as usize) < items.len() {
        return items.get_mut(index as usize);
    }
    std::hint::cold_path();
    items.get_mut(items.len().wrapping_add(index as usize)).filter(|_| index < 0)
}

/// The positions that slice bounds mean among `len` items: from the end if negative, then clamped.
#[inline]
pub fn clamp(start: i64, end: Option<i64>, len: usize) -> Range<usize> {
    let bound = |at: i64| {
        if at < 0 { len.saturating_sub(at.unsigned_abs() as usize) } else { len.min(at as usize) }
    };
    bound(start)..end.map_or(len, bound).max(bound(start))
}

/// The size of a list, range, string, bytes, map or struct, unless that is more than an int holds.
#[inline(always)]
pub fn len(value: &Value) -> Option<usize> {
    if let Value::List(list) = value {
        return Some(list.len());
    }
    Some(match value {
        Value::Str(text) => text.char_count(),
        Value::Map(map) => map.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::Struct(record) => record.values().len(),
        Value::Range(range) if range.len() <= i64::MAX as usize => range.len(),
        _ => return None,
    })
}

/// [`len`], or the reason why there is none.
pub fn length(value: &Value) -> Result<usize> {
    if let Some(len) = value.as_instance().and_then(Instance::len) {
        return len;
    }
    len(value).ok_or_else(|| match value {
        Value::Range(_) => Error::bug(format!("integer overflow: the length of {value}")),
        _ => {
            let advice = secret_advice(&[value.type_name()]);
            Error::bug(format!("Can't take the length of {}{advice}", value.type_name()))
        }
    })
}

/// The entry of a map, or the field of a struct.
#[inline]
pub fn member<'a>(value: &'a Value, key: &Str) -> Option<&'a Value> {
    match value {
        Value::Map(map) => map.find(key),
        Value::Struct(record) => record.find(key),
        _ => None,
    }
}

/// `container[key]` if there is such a thing.
pub fn get(container: &Value, key: &Value, vm: &Vm) -> Option<Value> {
    match (container, key) {
        (Value::Module(module), Value::Str(name)) => module.value_of(name, vm),
        (_, Value::Str(key)) => member(container, key).cloned(),
        (Value::Map(map), _) => map.get(&shown_key(key)?).cloned(),
        (Value::Range(range), Value::Int(index)) => range.at(*index).map(Value::Int),
        (_, Value::Int(index)) => {
            let position = position(*index, len(container)?)?;
            match container {
                Value::List(list) => Some(list[position].clone()),
                Value::Str(text) => text.char_at(position).map(Value::Str),
                Value::Bytes(bytes) => Some(Value::Int(bytes[position].into())),
                _ => None,
            }
        }
        _ => None,
    }
}

/// `container.name`.
pub fn field(container: &Value, name: &Str, vm: &Vm) -> Result<Value> {
    if let Some(instance) = container.as_instance() {
        return instance.field(name, vm);
    }
    let key = Value::Str(name.clone());
    get(container, &key, vm).ok_or_else(|| missing_field(container, name))
}

/// `container[key]`.
pub fn index(container: &Value, key: &Value, vm: &Vm) -> Result<Value> {
    if let Value::Range(range) = key {
        return slice(container.clone(), range.start, Some(range.end), range.inclusive);
    }
    if let Some(instance) = container.as_instance() {
        return instance.index(key, vm);
    }
    get(container, key, vm).ok_or_else(|| missing(container, key))
}

#[cold]
fn missing_field(container: &Value, name: &Str) -> Error {
    let lacking = |message| Error::bug(message).suggesting(name, container);
    match container {
        Value::Map(_) => lacking(format!("map has no key '{name}'")),
        Value::Struct(_) => lacking(format!("struct has no field '{name}'")),
        Value::Module(module) => {
            lacking(format!("module '{}' has no member '{name}'", module.name()))
        }
        Value::Secret(_) => Error::bug(format!(
            "Can't access field '{name}' of secret{}",
            secret_advice(&["secret"])
        )),
        _ => {
            let error =
                Error::bug(format!("Can't access field '{name}' of {}", container.type_name()));
            match container {
                Value::Null => error,
                Value::Str(_) if matches!(name.as_str(), "kind" | "message") => error.hint(
                    "`error(\"text\")` throws the text itself; `get(e, \"kind\")` is safe on it",
                ),
                _ => error.hint(format!("there are no methods; write `{}`", call_for_method(name))),
            }
        }
    }
}

/// How to do what other languages do with a method called `name`.
fn call_for_method(name: &str) -> String {
    match name {
        "len" | "length" | "size" => "len(value)".into(),
        "push" | "append" => "items = push(items, x)".into(),
        "join" => "join(items, separator)".into(),
        _ => format!("f(value, ..)` or `value |> f(..)` in place of `value.{name}(..)"),
    }
}

/// Why `container[key]` does not exist.
#[cold]
pub(super) fn missing(container: &Value, key: &Value) -> Error {
    match (container, key) {
        (Value::Map(_) | Value::Struct(_) | Value::Module(_), Value::Str(name)) => {
            missing_field(container, name)
        }
        (Value::List(_) | Value::Str(_) | Value::Bytes(_) | Value::Range(_), Value::Int(index)) => {
            Error::bug(format!(
                "index {index} is out of bounds (len {})",
                len(container).unwrap_or(0)
            ))
        }
        _ => {
            let advice = secret_advice(&[container.type_name(), key.type_name()]);
            let error = Error::bug(format!(
                "Can't index {} with {}{advice}",
                container.type_name(),
                key.type_name()
            ));
            if let Value::Map(_) | Value::Struct(_) = container {
                error
            } else {
                error.in_place_of_int(key)
            }
        }
    }
}

/// `container[start..end]`. A list that is not shared is cut in place.
pub fn slice(container: Value, start: i64, end: Option<i64>, inclusive: bool) -> Result<Value> {
    // One past -1 is the end, not the start.
    let end =
        if inclusive { end.filter(|&end| end != -1).map(|end| end.saturating_add(1)) } else { end };
    match container {
        Value::Str(text) => Ok(text.slice(clamp(start, end, text.char_count())).into()),
        Value::Bytes(bytes) => Ok(bytes.slice(clamp(start, end, bytes.len())).into()),
        Value::List(mut list) => {
            list.keep(clamp(start, end, list.len()));
            Ok(list.into())
        }
        other => Err(Error::bug(format!("Can't slice {}", other.type_name()))),
    }
}

/// The key under which `group_by` and `frequencies` put a number, a bool or a bare variant. A lookup
/// that cannot raise would otherwise miss it in silence.
#[cold]
pub(super) fn shown_key(value: &Value) -> Option<Str> {
    let is_simple = match value {
        Value::Struct(record) => record.variant().fields.is_empty(),
        Value::Int(_) | Value::Float(_) | Value::Decimal(_) | Value::True | Value::False => true,
        _ => false,
    };
    is_simple.then(|| value.to_string().into())
}

/// `item in container`.
pub fn contains(container: &Value, item: &Value) -> Result<bool> {
    Ok(match (container, item) {
        (Value::Map(_) | Value::Struct(_), Value::Str(key)) => member(container, key).is_some(),
        (Value::Map(map), _) => shown_key(item).is_some_and(|key| map.get(&key).is_some()),
        (Value::Struct(_), _) => false,
        (Value::List(list), _) => item.position_in(list)?.is_some(),
        (Value::Str(text), Value::Str(part)) => text.has_part(part),
        (Value::Range(range), _) => {
            let whole = item.as_int().or_else(|| item.as_float().map(|number| number as i64));
            let whole = whole.or_else(|| item.as_decimal()?.try_into().ok());
            whole.is_some_and(|whole| Value::Int(whole) == *item && range.contains(whole))
        }
        (Value::Bytes(bytes), Value::Bytes(part)) => memchr::memmem::find(bytes, part).is_some(),
        (Value::Bytes(bytes), Value::Int(byte)) => {
            u8::try_from(*byte).is_ok_and(|byte| bytes.contains(&byte))
        }
        _ => {
            let advice = secret_advice(&[container.type_name()]);
            let (container, item) = (container.type_name(), item.type_name());
            return Err(Error::bug(format!("Can't look for {item} in {container}{advice}")));
        }
    })
}
