//! Builtins on numbers.

use ecko_eval::{Decimal, Error, List, Native, Result, Seq, Value, Vm, native, ops};
use ecko_syntax::ast::BinaryOp;

use crate::number::{Number, Rounding};
use crate::refusals::wrong_type;

pub(crate) static NATIVES: &[&Native] =
    &[&ABS, &APPROX, &CEIL, &COSINE, &FLOOR, &POW, &ROUND, &SQRT, &SUM];

/// The number without its sign, of the same type.
///
/// ```ecko
/// print(abs(-3), abs(-1.50m))  # => 3 1.50
/// ```
#[native(pure)]
fn abs(x: Number) -> Result<Number> {
    let overflow = || Error::bug(format!("integer overflow: abs({})", i64::MIN));
    Ok(match x {
        Number::Int(x) => Number::Int(x.checked_abs().ok_or_else(overflow)?),
        Number::Float(x) => Number::Float(x.abs()),
        Number::Decimal(x) => Number::Decimal(x.abs()),
    })
}

/// Whether two numbers differ by at most `epsilon`, which is `1e-9` unless given.
///
/// ```ecko
/// print(approx(0.1 + 0.2, 0.3), approx(10, 10.4, 0.5))  # => true true
/// ```
#[native]
fn approx(a: f64, b: f64, epsilon: Option<f64>) -> bool {
    a == b || (a - b).abs() <= epsilon.unwrap_or(1e-9)
}

/// The least int that is not below `x`.
///
/// ```ecko
/// print(ceil(1.2), ceil(-1.2))  # => 2 -1
/// ```
#[native(pure)]
fn ceil(x: Number) -> Result<i64> {
    x.to_int("ceil", Rounding::Ceiling)
}

/// The cosine of the angle between two vectors of the same length: 1 if they point the same way.
/// It is 0 if either is all zeros.
///
/// ```ecko
/// print(cosine([1, 0], [3, 4]))  # => 0.6
/// ```
#[native]
fn cosine(a: &List, b: &List) -> Result<f64> {
    if a.len() != b.len() {
        let message =
            format!("cosine: the vectors have different lengths, {} and {}", a.len(), b.len());
        return Err(Error::bug(message));
    }
    let number =
        |item: &Value| item.as_float().ok_or_else(|| wrong_type("cosine", "ints and floats", item));
    let sums = |scale_a: f64, scale_b: f64| -> Result<_> {
        a.iter().zip(b.iter()).try_fold([0.0_f64; 3], |[dot, squares_a, squares_b], (a, b)| {
            let (a, b) = (number(a)? * scale_a, number(b)? * scale_b);
            Ok([dot + a * b, squares_a + a * a, squares_b + b * b])
        })
    };
    let [mut dot, mut squares_a, mut squares_b] = sums(1.0, 1.0)?;
    if !(squares_a * squares_b).is_normal() {
        // The squares of very large or small numbers leave a float's range.
        let scale = |vector: &List| {
            let sizes = vector.iter().filter_map(Value::as_float).map(f64::abs);
            sizes.fold(f64::MIN_POSITIVE, f64::max).recip()
        };
        [dot, squares_a, squares_b] = sums(scale(a), scale(b))?;
    }
    let lengths = (squares_a * squares_b).sqrt();
    Ok(if lengths == 0.0 { 0.0 } else { dot / lengths })
}

/// The greatest int that is not above `x`.
///
/// ```ecko
/// print(floor(1.8), floor(-1.2))  # => 1 -2
/// ```
#[native(pure)]
fn floor(x: Number) -> Result<i64> {
    x.to_int("floor", Rounding::Floor)
}

/// `x` to the power `y`. An int or decimal keeps its type if `y` is an int of 0 or more, and
/// overflow is then an error. Other ints and floats give a float.
///
/// ```ecko
/// print(pow(2, 10), pow(2, -1), pow(1.5m, 2))  # => 1024 0.5 2.25
/// ```
#[native(pure)]
fn pow(x: &Value, y: &Value) -> Result<Value> {
    match (x, y) {
        (&Value::Int(x), &Value::Int(y @ 0..)) => {
            let overflow = || Error::bug(format!("integer overflow: pow({x}, {y})"));
            power(x, y, 1, |a, b| a.checked_mul(b).ok_or_else(overflow)).map(Value::Int)
        }
        (Value::Decimal(base), &Value::Int(times @ 0..)) => {
            let out_of_range =
                || Error::bug(format!("decimal overflow or lost digits: pow({x}, {y})"));
            let multiply = |a, b| ops::decimal_product(a, b).ok_or_else(out_of_range);
            power(**base, times, Decimal::ONE, multiply).map(Value::from)
        }
        (Value::Decimal(_), _) | (_, Value::Decimal(_)) => {
            Err(Error::bug("pow: a decimal can only be raised to an int of 0 or more"))
        }
        _ => {
            let number =
                |value: &Value| value.as_float().ok_or_else(|| wrong_type("pow", "numbers", value));
            match (number(x)?, number(y)?) {
                (0.0, ..0.0) => Err(Error::bug(format!("division by zero: pow({x}, {y})"))),
                (x, y) => Ok(x.powf(y).into()),
            }
        }
    }
}

#[inline]
fn power<T: Copy>(
    mut base: T,
    mut exponent: i64,
    one: T,
    multiply: impl Fn(T, T) -> Result<T>,
) -> Result<T> {
    let mut result = one;
    loop {
        if exponent & 1 == 1 {
            result = multiply(result, base)?;
        }
        exponent >>= 1;
        if exponent == 0 {
            return Ok(result);
        }
        base = multiply(base, base)?;
    }
}

/// `x` rounded to an int, or with `places` to that many decimals in its own type. Negative `places`
/// round to tens, hundreds and so on. A float is rounded by the digits that it prints as.
///
/// `mode` is `"half_up"` (the default: ties go away from zero), `"half_even"`, `"half_down"`, `"up"`
/// (away from zero), `"down"`, `"ceiling"` or `"floor"`.
///
/// ```ecko
/// print(round(2.5), round(1.005, 2), round(1250, -2))  # => 3 1.01 1300
/// print(round(2.345m, 2, "half_even"), round(2m, 2))  # => 2.34 2.00
/// ```
#[native]
fn round(x: Number, places: Option<i64>, mode: Option<&str>) -> Result<Number> {
    let mode = match mode {
        None | Some("half_up") => Rounding::HalfUp,
        Some("half_even") => Rounding::HalfEven,
        Some("half_down") => Rounding::HalfDown,
        Some("up") => Rounding::Up,
        Some("down") => Rounding::Down,
        Some("ceiling") => Rounding::Ceiling,
        Some("floor") => Rounding::Floor,
        Some(other) => {
            let modes = "half_up, half_even, half_down, up, down, ceiling or floor";
            return Err(Error::bug(format!("round: unknown mode '{other}' - use {modes}")));
        }
    };
    let Some(places) = places else { return x.to_int("round", mode).map(Number::Int) };
    let Some(digits) = x.digits() else { return Ok(x) };
    let digits = digits.round(places, mode);
    let rounded = match x {
        Number::Int(_) => {
            digits.at_scale(0).and_then(|units| units.try_into().ok()).map(Number::Int)
        }
        Number::Float(_) => Some(Number::Float(digits.to_float())),
        Number::Decimal(_) => digits.to_decimal(places).map(Number::Decimal),
    };
    rounded.ok_or_else(|| {
        let x = Value::from(x);
        Error::bug(format!("{} overflow: round({x}, {places})", x.type_name()))
    })
}

/// The square root, as a float. NaN for a negative number.
///
/// ```ecko
/// print(sqrt(6.25))  # => 2.5
/// ```
#[native(pure)]
fn sqrt(x: f64) -> f64 {
    x.sqrt()
}

/// The numbers added up with `+`, starting from 0.
///
/// ```ecko
/// print(sum(1..=100), sum([0.10m, 2]))  # => 5050 2.10
/// ```
#[native]
fn sum(vm: &mut Vm, numbers: Seq) -> Result<Number> {
    let numbers = match numbers {
        Seq::List(list) => list,
        Seq::Range(range) => {
            let (first, end) =
                (i128::from(range.start), i128::from(range.end) + i128::from(range.inclusive));
            let total = (end - first).max(0).checked_mul(first + end - 1);
            let total = total.and_then(|twice| i64::try_from(twice / 2).ok());
            let overflow = || Error::bug(format!("integer overflow: sum({})", Value::from(range)));
            return total.map(Number::Int).ok_or_else(overflow);
        }
    };
    let mut total = Number::Int(0);
    for item in numbers.iter() {
        total = match (total, item) {
            (Number::Int(total), Value::Int(item)) if let Some(sum) = total.checked_add(*item) => {
                Number::Int(sum)
            }
            (Number::Float(total), Value::Float(item)) => Number::Float(total + item.get()),
            _ => {
                let not_a_number = || wrong_type("sum", "numbers", item);
                Number::of(item).ok_or_else(not_a_number)?;
                let sum = ops::binary(BinaryOp::Add, total.into(), item, vm.runtime())?;
                Number::of(&sum).ok_or_else(not_a_number)?
            }
        };
    }
    Ok(total)
}
