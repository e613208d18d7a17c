//! Builtins that test or change the type of a value.

use std::num::IntErrorKind;

use ecko_eval::{Bytes, Decimal, Error, Native, Result, Seq, Str, Value, Vm, native};

use crate::number::{Number, Rounding, is_out_of_range, parse_decimal};
use crate::refusals::{advice_on, wrong_type};
use crate::{data, json};

pub(crate) static NATIVES: &[&Native] = &[
    &BOOL,
    &BYTES,
    &DECIMAL,
    &FLOAT,
    &INT,
    &IS_LIST,
    &IS_MAP,
    &IS_NULL,
    &IS_NUMBER,
    &IS_SECRET,
    &IS_STRING,
    &JSON_DECODE,
    &JSON_ENCODE,
    &REVEAL,
    &SECRET,
    &STRING,
    &TYPE_NAME,
];

#[cold]
fn unreadable(text: &Value, target: &str, reason: &str) -> Error {
    Error::new("parse", format!("Can't convert {} to {target}{reason}", text.brief()))
        .with("format", target)
}

#[cold]
fn unconvertible(value: &Value, target: &str) -> Error {
    Error::bug(format!("Can't convert {} to {target}{}", value.type_name(), advice_on(value)))
}

/// Whether the value is truthy: anything but `null`, `false`, zero and what is empty.
///
/// ```ecko
/// print(bool([]), bool("false"))  # => false true
/// ```
#[native(pure)]
fn bool(value: &Value) -> bool {
    value.is_truthy()
}

/// The UTF-8 of a string, or the bytes of a list or range of ints from 0 to 255.
///
/// ```ecko
/// print(bytes("é"), bytes([104, 105]))  # => b"\xc3\xa9" b"hi"
/// ```
#[native]
fn bytes(value: Value) -> Result<Bytes> {
    let ints = match value {
        Value::Bytes(bytes) => return Ok(bytes),
        Value::Str(text) => return Ok(text.as_bytes().into()),
        Value::List(list) => Seq::List(list),
        Value::Range(range) => Seq::Range(*range),
        other => return Err(unconvertible(&other, "bytes")),
    };
    let byte = |item: Value| match item {
        Value::Int(int) => {
            u8::try_from(int).map_err(|_| Error::bug(format!("bytes: {int} is not in 0 to 255")))
        }
        other => Err(wrong_type("bytes", "ints", &other)),
    };
    ints.iter().map(byte).collect::<Result<Vec<_>>>().map(Bytes::from)
}

/// An exact decimal from an int, or from text, whose scale it keeps. Text that is not a number of up
/// to 28 digits raises `parse`. A float is refused, since it is not exact.
///
/// ```ecko
/// print(decimal("19.90") * 3)  # => 59.70
/// ```
#[native]
fn decimal(value: &Value) -> Result<Decimal> {
    match value {
        Value::Str(text) => parse_decimal(text.trim())
            .filter(|number| number.mantissa().abs() < 10_i128.pow(28))
            .ok_or_else(|| unreadable(value, "decimal", ": expected a number of up to 28 digits")),
        Value::Float(_) => Err(Error::bug(
            "decimal: a float has no exact digits to keep; write 0.1m, or give text",
        )),
        _ => value.as_decimal().ok_or_else(|| unconvertible(value, "decimal")),
    }
}

/// A float from an int or from text. Text that is not a number in a float's range raises `parse`. A
/// decimal is refused.
///
/// ```ecko
/// print(float(" 2.5e2 "), type_of(float(1)))  # => 250 float
/// ```
#[native(pure)]
fn float(value: &Value) -> Result<f64> {
    match value {
        Value::Str(text) => match text.trim().parse() {
            Ok(number) if is_out_of_range(text, number) => {
                Err(unreadable(value, "float", ": it is out of range"))
            }
            read => read.map_err(|_| unreadable(value, "float", "")),
        },
        Value::Decimal(_) => {
            Err(unconvertible(value, "float").hint("to give up its exactness: float(string(x))"))
        }
        _ => value.as_float().ok_or_else(|| unconvertible(value, "float")),
    }
}

/// An int from a number, which is cut toward zero, from a bool, or from text in base 10. Text that
/// is not a whole number raises `parse`.
///
/// ```ecko
/// print(int(-2.9), int(" 042 "), int(true))  # => -2 42 1
/// ```
#[native(pure)]
pub(super) fn int(value: &Value) -> Result<i64> {
    match value {
        Value::Str(text) => text.parse().or_else(|_| text.trim().parse::<i64>()).map_err(|error| {
            let overflow =
                matches!(error.kind(), IntErrorKind::PosOverflow | IntErrorKind::NegOverflow);
            unreadable(value, "int", if overflow { ": it does not fit in 64 bits" } else { "" })
        }),
        Value::True => Ok(1),
        Value::False => Ok(0),
        _ => Number::of(value)
            .ok_or_else(|| unconvertible(value, "int"))?
            .to_int("int", Rounding::Down),
    }
}

/// Whether the value is a list. A range is not.
///
/// ```ecko
/// print(is_list([1]), is_list(1..3))  # => true false
/// ```
#[native(pure)]
fn is_list(value: &Value) -> bool {
    matches!(value, Value::List(_))
}

/// Whether the value is a map. A struct is not.
///
/// ```ecko
/// print(is_map({ a: 1 }), is_map(Some(1)))  # => true false
/// ```
#[native(pure)]
fn is_map(value: &Value) -> bool {
    matches!(value, Value::Map(_))
}

/// Whether the value is `null`.
///
/// ```ecko
/// print(is_null(null), is_null(0))  # => true false
/// ```
#[native(pure)]
fn is_null(value: &Value) -> bool {
    value.is_null()
}

/// Whether the value is an int, a float or a decimal.
///
/// ```ecko
/// print(is_number(1.5m), is_number("1"))  # => true false
/// ```
#[native(pure)]
fn is_number(value: &Value) -> bool {
    Number::of(value).is_some()
}

/// Whether the value is a secret.
///
/// ```ecko
/// print(is_secret(secret("key")), is_secret("key"))  # => true false
/// ```
#[native]
fn is_secret(value: &Value) -> bool {
    matches!(value, Value::Secret(_))
}

/// Whether the value is a string. A secret is not.
///
/// ```ecko
/// print(is_string(""), is_string(b""))  # => true false
/// ```
#[native(pure)]
fn is_string(value: &Value) -> bool {
    matches!(value, Value::Str(_))
}

/// The value that JSON text stands for, as `json.decode` gives it.
///
/// ```ecko
/// print(json_decode(r"""{"sizes": [1, 2.5]}""").sizes)  # => [1, 2.5]
/// ```
#[native]
fn json_decode(vm: &mut Vm, text: &str) -> Result<Value> {
    json::decode_json(vm.runtime(), "json_decode", text, false)
}

/// The value as compact JSON with sorted keys, as `json.encode` gives it.
///
/// ```ecko
/// print(json_encode({ b: [1.0, null], a: "é" }))  # => {"a":"é","b":[1.0,null]}
/// ```
#[native]
fn json_encode(vm: &mut Vm, value: &Value) -> Result<Str> {
    json::encode_json(vm, "json_encode", value, false)
}

/// The value inside a secret. Any other value is returned as it is.
///
/// ```ecko
/// print(reveal(secret("hunter2")))  # => hunter2
/// ```
#[native]
fn reveal(value: Value) -> Value {
    if let Value::Secret(inner) = &value { Value::clone(inner) } else { value }
}

/// Wraps a value so that it shows as `[secret]` in all text, until `reveal` unwraps it.
///
/// ```ecko
/// print("key: {secret("hunter2")}")  # => key: [secret]
/// ```
#[native]
fn secret(value: Value) -> Value {
    value.into_secret()
}

/// The value as `print` shows it. Bytes are decoded instead, and raise `parse` unless they are UTF-8.
///
/// ```ecko
/// print(string([1, "a"]) + "!", string(b"ok"))  # => [1, a]! ok
/// ```
#[native]
pub(crate) fn string(vm: &mut Vm, value: &Value) -> Result<Str> {
    match value {
        Value::Bytes(bytes) => data::utf8("string", bytes),
        _ => vm.to_text(value),
    }
}

/// The name of a struct's variant. For any other value, what `type_of` gives.
///
/// ```ecko
/// print(type_name(Some(1)), type_name(1))  # => Some int
/// ```
#[native]
fn type_name(value: &Value) -> Str {
    match value {
        Value::Struct(record) => record.variant().name.clone(),
        other => other.type_name().into(),
    }
}
