//! The binary and prefix operators, for every type.

use std::cmp::Ordering;

use ecko_syntax::ast::BinaryOp;

use super::decimal::{self, Unfit};
use super::quick::{self, Operator};
use super::secret_advice;
use crate::value::Owned;
use crate::{Bytes, Compare, Error, List, Range, Result, Runtime, Str, Value};

/// `left op right`. `and`, `or` and `??` are given both sides already evaluated.
pub fn binary(op: BinaryOp, left: Value, right: &Value, runtime: &Runtime) -> Result<Value> {
    // Joining is by far the commonest work here, and needs few registers.
    if op != BinaryOp::Add {
        return other_than_add(op, left, right, runtime);
    }
    let mut sum = left.held();
    add_to(&mut sum, right, runtime).map(|()| sum.into_inner())
}

#[inline(never)]
fn other_than_add(op: BinaryOp, left: Value, right: &Value, runtime: &Runtime) -> Result<Value> {
    let ordered = |holds: fn(Ordering) -> bool| match left.try_compare(right)? {
        Ok(order) => Ok(order.is_some_and(holds).into()),
        Err(types) => Err(order_error(types)),
    };
    match op {
        BinaryOp::Add => binary(op, left, right, runtime),
        BinaryOp::Subtract => numeric::<quick::Subtract>(&left, right),
        BinaryOp::Multiply => multiply(&left, right, runtime),
        BinaryOp::Divide => numeric::<quick::Divide>(&left, right),
        BinaryOp::FloorDivide => numeric::<quick::FloorDivide>(&left, right),
        BinaryOp::Remainder => numeric::<quick::Remainder>(&left, right),
        BinaryOp::BitAnd => bitwise::<quick::BitAnd>(&left, right),
        BinaryOp::BitOr => bitwise::<quick::BitOr>(&left, right),
        BinaryOp::BitXor => bitwise::<quick::BitXor>(&left, right),
        BinaryOp::ShiftLeft => shift::<quick::ShiftLeft>(&left, right),
        BinaryOp::ShiftRight => shift::<quick::ShiftRight>(&left, right),
        BinaryOp::Equal => left.equals(right).map(Value::from),
        BinaryOp::NotEqual => left.equals(right).map(|equal| (!equal).into()),
        BinaryOp::Less => ordered(Ordering::is_lt),
        BinaryOp::LessEqual => ordered(Ordering::is_le),
        BinaryOp::Greater => ordered(Ordering::is_gt),
        BinaryOp::GreaterEqual => ordered(Ordering::is_ge),
        BinaryOp::In if matches!(left, Value::Secret(_)) => Err(mismatch(op, &left, right)),
        BinaryOp::In => super::contains(right, &left).map(Value::from),
        BinaryOp::And => Ok((left.is_truthy() && right.is_truthy()).into()),
        BinaryOp::Or => Ok((left.is_truthy() || right.is_truthy()).into()),
        BinaryOp::Coalesce => Ok(if left.is_null() { right.clone() } else { left }),
        BinaryOp::Range | BinaryOp::RangeInclusive => match (&left, right) {
            (&Value::Int(start), &Value::Int(end)) => {
                Ok(Range { start, end, inclusive: op == BinaryOp::RangeInclusive }.into())
            }
            _ => Err(mismatch(op, &left, right)),
        },
    }
}

/// `left + right`, where a long list on the right that is not shared can be changed in place too.
#[inline]
pub(crate) fn add(mut left: Owned, mut right: Owned, runtime: &Runtime) -> Result<Value> {
    if let (Value::List(front), Value::List(list)) = (&*left, &mut *right)
        && list.dwarfs(front)
    {
        reserve_items(runtime, front, list)?;
        list.prepend(front);
        return Ok(right.into_inner());
    }
    add_to(&mut left, &right, runtime).map(|()| left.into_inner())
}

#[inline]
fn reserve_items(runtime: &Runtime, list: &List, more: &List) -> Result<()> {
    let size = size_of::<Value>();
    super::reserve_growth(runtime, (list.len() + more.len()) * size, more.len() * size)
}

/// `*left = left + right`, in place if `left` is not shared. An error leaves it as it was.
#[inline]
pub(crate) fn add_to(left: &mut Value, right: &Value, runtime: &Runtime) -> Result<()> {
    match (&mut *left, right) {
        (Value::Str(text), Value::Str(more)) => {
            super::reserve_growth(runtime, text.len() + more.len(), more.len())?;
            text.append(more);
        }
        (Value::List(_), Value::List(more)) if more.is_empty() => {}
        (Value::List(list), Value::List(more)) => {
            reserve_items(runtime, list, more)?;
            list.append(more);
        }
        (Value::Bytes(bytes), Value::Bytes(more)) => {
            super::reserve_growth(runtime, bytes.len() + more.len(), more.len())?;
            bytes.append(more);
        }
        _ => *left = numeric::<quick::Add>(left, right)?,
    }
    Ok(())
}

/// The bytes that a string, a list or bytes counts for against the allocation limit.
#[inline]
pub(crate) fn size_of_sequence(value: &Value) -> Option<usize> {
    match value {
        Value::Str(text) => Some(text.len()),
        Value::List(list) => Some(list.len() * size_of::<Value>()),
        Value::Bytes(bytes) => Some(bytes.len()),
        _ => None,
    }
}

fn multiply(left: &Value, right: &Value, runtime: &Runtime) -> Result<Value> {
    match (left, right) {
        (Value::Str(text), Value::Int(times)) | (Value::Int(times), Value::Str(text)) => {
            let times = (*times).max(0) as usize;
            runtime.reserve(text.len().saturating_mul(times))?;
            Ok(Str::from(text.repeat(times)).into())
        }
        (Value::List(list), Value::Int(times)) => {
            let len = list.len().saturating_mul((*times).max(0) as usize);
            runtime.reserve_items(len)?;
            let repeated = match &**list {
                [item] => List::try_collect(len, std::iter::repeat(item).cloned()),
                items => List::try_collect(len, items.iter().cycle().cloned()),
            };
            repeated.map(Value::List)
        }
        _ => numeric::<quick::Multiply>(left, right),
    }
}

#[inline(never)]
fn numeric<O: Operator>(left: &Value, right: &Value) -> Result<Value> {
    if let Some(result) = O::numbers(left, right) {
        return Ok(result.to_value());
    }
    let decimals = left.as_decimal().zip(right.as_decimal());
    if decimals.is_none() && left.as_float().and(right.as_float()).is_none() {
        return Err(mismatch(O::OP, left, right));
    }
    if matches!(O::OP, BinaryOp::Divide | BinaryOp::FloorDivide | BinaryOp::Remainder)
        && !right.is_truthy()
    {
        return Err(Error::bug("division by zero"));
    }
    match decimals.filter(|_| left.as_int().and(right.as_int()).is_none()) {
        Some((a, b)) => decimal::operate(O::OP, a, b).map(Value::from).map_err(|why| match why {
            Unfit::Overflow => overflow("decimal", O::OP, left, right),
            Unfit::LostDigits => {
                Error::bug(format!("decimal result would lose digits: {left} {} {right}", O::OP))
                    .hint("a decimal has 28 digits and 28 places; round() an operand first")
            }
        }),
        None => Err(overflow("integer", O::OP, left, right)),
    }
}

fn bitwise<O: Operator>(left: &Value, right: &Value) -> Result<Value> {
    let (Value::Bytes(a), Value::Bytes(b)) = (left, right) else {
        return O::numbers(left, right)
            .map(|result| result.to_value())
            .ok_or_else(|| mismatch(O::OP, left, right));
    };
    if a.len() != b.len() {
        return Err(Error::bug(format!(
            "{} needs bytes of equal length, got {} and {}",
            O::OP,
            a.len(),
            b.len()
        )));
    }
    let combine =
        |(&a, &b): (&u8, &u8)| O::ints(a.into(), b.into())?.as_int().map(|bits| bits as u8);
    Ok(Bytes::from(a.iter().zip(b.iter()).filter_map(combine).collect::<Vec<_>>()).into())
}

fn shift<O: Operator>(left: &Value, right: &Value) -> Result<Value> {
    let (Value::Int(a), Value::Int(count)) = (left, right) else {
        return Err(mismatch(O::OP, left, right));
    };
    let shifted = O::ints(*a, *count).map(|result| result.to_value());
    shifted
        .ok_or_else(|| Error::bug(format!("the count of {} must be 0 to 63, got {count}", O::OP)))
}

/// `-value`.
pub fn negate(value: &Value) -> Result<Value> {
    match value {
        Value::Int(number) => number
            .checked_neg()
            .map(Value::Int)
            .ok_or_else(|| Error::bug(format!("integer overflow: -({number})"))),
        Value::Float(number) => Ok((-number.get()).into()),
        Value::Decimal(number) => Ok(if number.is_zero() { **number } else { -**number }.into()),
        _ => Err(Error::bug(format!(
            "Can't negate {}{}",
            value.type_name(),
            advice([value.type_name(); 2])
        ))),
    }
}

pub(crate) fn bit_not(value: &Value) -> Result<Value> {
    match value {
        Value::Int(number) => Ok(Value::Int(!number)),
        Value::Bytes(bytes) => {
            Ok(Bytes::from(bytes.iter().map(|byte| !byte).collect::<Vec<_>>()).into())
        }
        _ => Err(Error::bug(format!("Can't apply bnot to {}", value.type_name()))),
    }
}

/// The error for two types that have no order, as [`Value::compare`] names them.
#[cold]
pub fn order_error(types: [&'static str; 2]) -> Error {
    let error = Error::bug(format!("Can't compare {} and {}{}", types[0], types[1], advice(types)));
    if types[0] == "bool" {
        error.hint("comparisons do not chain; write `a < x and x < b`")
    } else {
        error
    }
}

#[cold]
fn overflow(kind: &str, op: BinaryOp, left: &Value, right: &Value) -> Error {
    Error::bug(format!("{kind} overflow: {left} {op} {right}"))
}

#[cold]
fn mismatch(op: BinaryOp, left: &Value, right: &Value) -> Error {
    // Existing programs know this message in one order only.
    let types = match [left.type_name(), right.type_name()] {
        ["secret", "string"] => ["string", "secret"],
        types => types,
    };
    let verb = match op {
        BinaryOp::Add => "add".to_owned(),
        BinaryOp::Subtract => "subtract".to_owned(),
        BinaryOp::Multiply => "multiply".to_owned(),
        BinaryOp::Divide | BinaryOp::FloorDivide => "divide".to_owned(),
        BinaryOp::Range | BinaryOp::RangeInclusive => "make a range of".to_owned(),
        _ => format!("apply {op} to"),
    };
    let error = Error::bug(format!("Can't {verb} {} and {}{}", types[0], types[1], advice(types)));
    if types.contains(&"decimal") && types.contains(&"float") {
        return error.hint("write the float as a decimal, such as 0.2m, or convert through text");
    }
    let needs_int = match op {
        BinaryOp::Multiply => {
            [left, right].iter().any(|it| matches!(it, Value::Str(_) | Value::List(_)))
        }
        BinaryOp::Range | BinaryOp::RangeInclusive | BinaryOp::ShiftLeft | BinaryOp::ShiftRight => {
            true
        }
        _ => matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor),
    };
    if needs_int { error.in_place_of_int(left).in_place_of_int(right) } else { error }
}

fn advice(types: [&str; 2]) -> &'static str {
    if types.contains(&"secret") {
        secret_advice(&types)
    } else if types[0] != types[1]
        && types.iter().all(|name| ["int", "float", "decimal", "string"].contains(name))
    {
        " - try converting one with int(), float(), string(), or decimal()."
    } else {
        ""
    }
}
