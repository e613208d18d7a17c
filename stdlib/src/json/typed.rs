//! `into:`, which reads JSON as a declared type by the rules of a model's reply.

use ecko_ai::Target;
use ecko_eval::{Error, Result, Type, Value, Vm};

use super::decode_json;
use crate::data;

/// `text` as plain data, or as the type that `into` names.
pub(super) fn decode(
    vm: &mut Vm,
    function: &str,
    text: &str,
    decimal: Option<bool>,
    into: Option<&Value>,
) -> Result<Value> {
    // Also for a type, so that malformed text gets the same errors.
    let plain = decode_json(vm.runtime(), function, text, decimal == Some(true))?;
    let Some(into) = into else { return Ok(plain) };
    drop(plain);
    if decimal == Some(true) {
        return Err(Error::bug(format!("{function} takes `decimal` or `into`, not both"))
            .hint("a field of type Decimal is exact already"));
    }
    let kind = named_type(into).ok_or_else(|| {
        Error::bug(format!("{function}: `into` is a record type or [Type], got {}", into.brief()))
    })?;
    let value = Target::of_type(vm, &kind)?.read_json(vm, text.trim_start_matches('\u{feff}'))?;
    value.map_err(|problem| data::malformed(function, "json", problem))
}

/// A type is no value, but its constructors are, and so are variants without fields.
fn named_type(into: &Value) -> Option<Type> {
    match into {
        Value::Function(constructor) => Some(constructor.variant()?.declared()),
        Value::Struct(variant) if variant.values().is_empty() => Some(variant.variant().declared()),
        Value::List(one) if one.len() == 1 && !matches!(one[0], Value::List(_)) => {
            Some(Type::List(Box::new(named_type(&one[0])?)))
        }
        _ => None,
    }
}
