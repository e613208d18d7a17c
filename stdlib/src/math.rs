//! `std.math`.

use std::cmp::Ordering;
use std::f64::consts::{E, PI, TAU};

use ecko_eval::{Error, Native, NativeModule, Result, Value, native, ops};

use crate::number::{Number, Rounding};

pub(crate) static MODULE: NativeModule = NativeModule {
    constants: &[("pi", PI), ("e", E), ("tau", TAU), ("inf", f64::INFINITY), ("nan", f64::NAN)],
    ..NativeModule::new(
        "std.math",
        "Functions on ints and floats, and the constants `pi`, `e`, `tau`, `inf` and `nan`. Outside its \
         domain a function gives NaN or infinity. A decimal is refused unless the function says otherwise.",
        &[&[
            &ACOS, &ACOSH, &ASIN, &ASINH, &ATAN, &ATAN2, &ATANH, &CBRT, &CLAMP, &COPYSIGN, &COS,
            &COSH, &DEGREES, &EXP, &FACTORIAL, &FMOD, &GCD, &HYPOT, &ISCLOSE, &ISFINITE, &ISINF,
            &ISNAN, &LCM, &LN, &LOG, &LOG10, &LOG2, &POW, &RADIANS, &SIGN, &SIN, &SINH, &SQRT,
            &TAN, &TANH, &TRUNC,
        ]],
    )
};

fn common_divisor(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn fitted(function: &str, result: Option<u64>) -> Result<i64> {
    let result = result.and_then(|result| result.try_into().ok());
    result.ok_or_else(|| Error::bug(format!("{function}: integer overflow")))
}

/// The angle in radians whose cosine is `x`.
///
/// ```ecko
/// import std.math
/// print(round(math.acos(-1), 4))  # => 3.1416
/// ```
#[native(module = "math")]
fn acos(x: f64) -> f64 {
    x.acos()
}

/// The inverse of `cosh`.
///
/// ```ecko
/// import std.math
/// print(round(math.acosh(2), 4))  # => 1.317
/// ```
#[native(module = "math")]
fn acosh(x: f64) -> f64 {
    x.acosh()
}

/// The angle in radians whose sine is `x`.
///
/// ```ecko
/// import std.math
/// print(round(math.asin(1), 4))  # => 1.5708
/// ```
#[native(module = "math")]
fn asin(x: f64) -> f64 {
    x.asin()
}

/// The inverse of `sinh`.
///
/// ```ecko
/// import std.math
/// print(round(math.asinh(1), 4))  # => 0.8814
/// ```
#[native(module = "math")]
fn asinh(x: f64) -> f64 {
    x.asinh()
}

/// The angle in radians whose tangent is `x`.
///
/// ```ecko
/// import std.math
/// print(round(math.atan(1), 4))  # => 0.7854
/// ```
#[native(module = "math")]
fn atan(x: f64) -> f64 {
    x.atan()
}

/// The angle in radians of the point `(x, y)`, from -π to π.
///
/// ```ecko
/// import std.math
/// print(round(math.atan2(1, -1), 4))  # => 2.3562
/// ```
#[native(module = "math", pure)]
fn atan2(y: f64, x: f64) -> f64 {
    y.atan2(x)
}

/// The inverse of `tanh`.
///
/// ```ecko
/// import std.math
/// print(round(math.atanh(0.5), 4))  # => 0.5493
/// ```
#[native(module = "math")]
fn atanh(x: f64) -> f64 {
    x.atanh()
}

/// The cube root.
///
/// ```ecko
/// import std.math
/// print(round(math.cbrt(-27), 4))  # => -3
/// ```
#[native(module = "math")]
fn cbrt(x: f64) -> f64 {
    x.cbrt()
}

/// `x`, or the bound that it lies beyond, with its type kept. Decimals are accepted.
///
/// ```ecko
/// import std.math
/// print(math.clamp(12, 0, 10), math.clamp(0.5, 0, 1))  # => 10 0.5
/// ```
#[native(module = "math")]
fn clamp(x: Number, low: Number, high: Number) -> Result<Number> {
    let less = |a: Number, b: Number| {
        let order = Value::from(a).compare(&b.into()).map_err(ops::order_error);
        order.map(|order| order.is_some_and(Ordering::is_lt))
    };
    if less(high, low)? {
        let (low, high) = (Value::from(low), Value::from(high));
        return Err(Error::bug(format!(
            "math.clamp: the low bound {low} is above the high bound {high}"
        )));
    }
    Ok(if less(x, low)? {
        low
    } else if less(high, x)? {
        high
    } else {
        x
    })
}

/// `x` with the sign of `y`.
///
/// ```ecko
/// import std.math
/// print(math.copysign(3, -0.1))  # => -3
/// ```
#[native(module = "math")]
fn copysign(x: f64, y: f64) -> f64 {
    x.copysign(y)
}

/// The cosine of an angle in radians.
///
/// ```ecko
/// import std.math
/// print(math.cos(math.pi))  # => -1
/// ```
#[native(module = "math", pure)]
fn cos(x: f64) -> f64 {
    x.cos()
}

/// The hyperbolic cosine.
///
/// ```ecko
/// import std.math
/// print(round(math.cosh(1), 4))  # => 1.5431
/// ```
#[native(module = "math")]
fn cosh(x: f64) -> f64 {
    x.cosh()
}

/// An angle in radians, in degrees.
///
/// ```ecko
/// import std.math
/// print(math.degrees(math.pi))  # => 180
/// ```
#[native(module = "math")]
fn degrees(x: f64) -> f64 {
    x.to_degrees()
}

/// e to the power `x`.
///
/// ```ecko
/// import std.math
/// print(round(math.exp(1), 4))  # => 2.7183
/// ```
#[native(module = "math", pure)]
fn exp(x: f64) -> f64 {
    x.exp()
}

/// The product of the ints from 1 to `n`. Above 20 that overflows.
///
/// ```ecko
/// import std.math
/// print(math.factorial(5))  # => 120
/// ```
#[native(module = "math")]
fn factorial(n: usize) -> Result<i64> {
    fitted("math.factorial", (1..=n as u64).try_fold(1, u64::checked_mul))
}

/// The remainder of `x / y`, with the sign of `x`.
///
/// ```ecko
/// import std.math
/// print(math.fmod(-7, 2))  # => -1
/// ```
#[native(module = "math")]
fn fmod(x: f64, y: f64) -> f64 {
    x % y
}

/// The greatest common divisor, which is never negative.
///
/// ```ecko
/// import std.math
/// print(math.gcd(12, -18))  # => 6
/// ```
#[native(module = "math", pure)]
fn gcd(a: i64, b: i64) -> Result<i64> {
    fitted("math.gcd", Some(common_divisor(a.unsigned_abs(), b.unsigned_abs())))
}

/// The distance of the point `(x, y)` from the origin.
///
/// ```ecko
/// import std.math
/// print(math.hypot(3, 4))  # => 5
/// ```
#[native(module = "math", pure)]
fn hypot(x: f64, y: f64) -> f64 {
    x.hypot(y)
}

/// Whether two numbers are equal, or finite and apart by at most `tolerance` (`1e-9`) times the
/// largest of 1 and their magnitudes.
///
/// ```ecko
/// import std.math
/// print(math.isclose(1e12, 1e12 + 1))  # => true
/// ```
#[native(module = "math")]
fn isclose(a: f64, b: f64, tolerance: Option<f64>) -> bool {
    let allowed = tolerance.unwrap_or(1e-9) * a.abs().max(b.abs()).max(1.0);
    a == b || a.is_finite() && b.is_finite() && (a - b).abs() <= allowed
}

/// Whether `x` is neither infinite nor NaN.
///
/// ```ecko
/// import std.math
/// print(math.isfinite(1e308))  # => true
/// ```
#[native(module = "math")]
fn isfinite(x: f64) -> bool {
    x.is_finite()
}

/// Whether `x` is infinite, of either sign.
///
/// ```ecko
/// import std.math
/// print(math.isinf(-math.inf))  # => true
/// ```
#[native(module = "math")]
fn isinf(x: f64) -> bool {
    x.is_infinite()
}

/// Whether `x` is NaN.
///
/// ```ecko
/// import std.math
/// print(math.isnan(math.sqrt(-1)))  # => true
/// ```
#[native(module = "math", pure)]
fn isnan(x: f64) -> bool {
    x.is_nan()
}

/// The least common multiple, which is never negative.
///
/// ```ecko
/// import std.math
/// print(math.lcm(4, 6))  # => 12
/// ```
#[native(module = "math")]
fn lcm(a: i64, b: i64) -> Result<i64> {
    let (a, b) = (a.unsigned_abs(), b.unsigned_abs());
    fitted("math.lcm", (a / common_divisor(a, b).max(1)).checked_mul(b))
}

/// The natural logarithm.
///
/// ```ecko
/// import std.math
/// print(math.ln(math.e))  # => 1
/// ```
#[native(module = "math", pure)]
fn ln(x: f64) -> f64 {
    x.ln()
}

/// The logarithm to `base`, or the natural one.
///
/// ```ecko
/// import std.math
/// print(math.log(1000, 10))  # => 3
/// ```
#[native(module = "math")]
fn log(x: f64, base: Option<f64>) -> f64 {
    match base {
        None => x.ln(),
        Some(2.0) => x.log2(),
        Some(10.0) => x.log10(),
        Some(base) => x.log(base),
    }
}

/// The logarithm to base 10.
///
/// ```ecko
/// import std.math
/// print(math.log10(0.01))  # => -2
/// ```
#[native(module = "math", pure)]
fn log10(x: f64) -> f64 {
    x.log10()
}

/// The logarithm to base 2.
///
/// ```ecko
/// import std.math
/// print(math.log2(1024))  # => 10
/// ```
#[native(module = "math", pure)]
fn log2(x: f64) -> f64 {
    x.log2()
}

/// `x` to the power `y`, always as a float. The global `pow` keeps ints.
///
/// ```ecko
/// import std.math
/// print(math.pow(4, 0.5))  # => 2
/// ```
#[native(module = "math", pure)]
fn pow(x: f64, y: f64) -> f64 {
    x.powf(y)
}

/// An angle in degrees, in radians.
///
/// ```ecko
/// import std.math
/// print(round(math.radians(90), 4))  # => 1.5708
/// ```
#[native(module = "math")]
fn radians(x: f64) -> f64 {
    x.to_radians()
}

/// -1, 0 or 1 as an int, or NaN for NaN. Decimals are accepted.
///
/// ```ecko
/// import std.math
/// print(math.sign(-2.5))  # => -1
/// ```
#[native(module = "math", pure)]
fn sign(x: Number) -> Number {
    match x {
        Number::Int(x) => Number::Int(x.signum()),
        Number::Float(x) => {
            x.partial_cmp(&0.0).map_or(Number::Float(x), |order| Number::Int(order as i64))
        }
        Number::Decimal(x) => Number::Int(x.mantissa().signum() as i64),
    }
}

/// The sine of an angle in radians.
///
/// ```ecko
/// import std.math
/// print(math.sin(math.pi / 2))  # => 1
/// ```
#[native(module = "math", pure)]
fn sin(x: f64) -> f64 {
    x.sin()
}

/// The hyperbolic sine.
///
/// ```ecko
/// import std.math
/// print(round(math.sinh(1), 4))  # => 1.1752
/// ```
#[native(module = "math")]
fn sinh(x: f64) -> f64 {
    x.sinh()
}

/// The square root.
///
/// ```ecko
/// import std.math
/// print(math.sqrt(16))  # => 4
/// ```
#[native(module = "math", pure)]
fn sqrt(x: f64) -> f64 {
    x.sqrt()
}

/// The tangent of an angle in radians.
///
/// ```ecko
/// import std.math
/// print(round(math.tan(1), 4))  # => 1.5574
/// ```
#[native(module = "math", pure)]
fn tan(x: f64) -> f64 {
    x.tan()
}

/// The hyperbolic tangent.
///
/// ```ecko
/// import std.math
/// print(round(math.tanh(1), 4))  # => 0.7616
/// ```
#[native(module = "math")]
fn tanh(x: f64) -> f64 {
    x.tanh()
}

/// `x` without its fraction, as an int whenever one can hold it. Decimals are accepted.
///
/// ```ecko
/// import std.math
/// print(math.trunc(-2.7))  # => -2
/// ```
#[native(module = "math", pure)]
fn trunc(x: Number) -> Number {
    match (x.whole(Rounding::Down), x) {
        (Some(whole), _) => Number::Int(whole),
        (None, Number::Decimal(x)) => Number::Decimal(x.trunc()),
        (None, x) => x,
    }
}
