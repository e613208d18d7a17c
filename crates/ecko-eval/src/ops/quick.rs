//! Each operator on ints and on floats, as a type that nodes can be generic over.
//!
//! `None` means that the answer is not a plain number: the general path finds out what it is.

use ecko_syntax::ast::BinaryOp;

use crate::Value;
use crate::value::Ref;

pub(crate) trait Operator: 'static {
    const OP: BinaryOp;

    fn ints(a: i64, b: i64) -> Option<Ref<'static>>;

    fn floats(a: f64, b: f64) -> Option<f64>;

    #[inline(always)]
    fn numbers(a: &Value, b: &Value) -> Option<Ref<'static>> {
        if let (Value::Int(a), Value::Int(b)) = (a, b) {
            return Self::ints(*a, *b);
        }
        if let (Value::Float(a), Value::Float(b)) = (a, b) {
            return Self::floats(a.get(), b.get()).map(Ref::plain);
        }
        std::hint::cold_path();
        Self::floats(a.as_float()?, b.as_float()?).map(Ref::plain)
    }
}

macro_rules! operators {
    ($($name:ident: |$a:ident, $b:ident| $ints:expr $(, $floats:expr)?;)*) => {$(
        pub(crate) struct $name;

        impl Operator for $name {
            const OP: BinaryOp = BinaryOp::$name;

            #[inline(always)]
            fn ints($a: i64, $b: i64) -> Option<Ref<'static>> {
                $ints.map(Ref::plain)
            }

            #[inline(always)]
            #[allow(unused_variables)]
            fn floats($a: f64, $b: f64) -> Option<f64> {
                None $(.or($floats))?
            }
        }
    )*};
}

operators! {
    Add: |a, b| a.checked_add(b), Some(a + b);
    Subtract: |a, b| a.checked_sub(b), Some(a - b);
    Multiply: |a, b| a.checked_mul(b), Some(a * b);
    Divide: |a, b| divide(a, b), (b != 0.0).then(|| a / b);
    FloorDivide: |a, b| floor_divide(a, b), (b != 0.0).then(|| floor_divide_floats(a, b));
    Remainder: |a, b| remainder(a, b), (b != 0.0).then(|| float_remainder(a, b));
    BitAnd: |a, b| Some(a & b);
    BitOr: |a, b| Some(a | b);
    BitXor: |a, b| Some(a ^ b);
    ShiftLeft: |a, b| (0..64).contains(&b).then(|| a << b);
    ShiftRight: |a, b| (0..64).contains(&b).then(|| a >> b);
}

#[inline(always)]
pub(crate) fn negate(value: &Value) -> Option<Ref<'static>> {
    match value {
        Value::Int(number) => number.checked_neg().map(Ref::plain),
        Value::Float(number) => Some(Ref::plain(-number.get())),
        _ => None,
    }
}

/// The float nearest to the exact quotient.
#[inline(always)]
fn divide(a: i64, b: i64) -> Option<f64> {
    // Up to here every int is a float, so only the division rounds.
    const EXACT: i64 = 1 << f64::MANTISSA_DIGITS;
    let shifted = |n: i64| n.wrapping_add(EXACT) as u64;
    if (shifted(a) | shifted(b)) < 2 * EXACT as u64 {
        return (b != 0).then(|| a as f64 / b as f64);
    }
    std::hint::cold_path();
    (b != 0).then(|| divide_large(a, b))
}

#[inline(never)]
fn divide_large(a: i64, b: i64) -> f64 {
    // The scaled quotient has over 60 bits, and its last one records whether anything was left over.
    let shift = (64 + a.unsigned_abs().leading_zeros()).min(127);
    let (dividend, divisor) = (u128::from(a.unsigned_abs()) << shift, u128::from(b.unsigned_abs()));
    let quotient = (dividend / divisor) | u128::from(dividend % divisor != 0);
    let magnitude = quotient as f64 / (1u128 << shift) as f64;
    if (a < 0) == (b < 0) { magnitude } else { -magnitude }
}

#[inline(always)]
fn floor_divide(a: i64, b: i64) -> Option<i64> {
    if a >= 0 && b > 0 {
        let (a, b) = (a as u64, b as u64);
        return Some(if b.is_power_of_two() { a >> b.trailing_zeros() } else { a / b } as i64);
    }
    let quotient = a.checked_div(b)?;
    Some(quotient - i64::from(a % b != 0 && (a < 0) != (b < 0)))
}

#[inline(always)]
fn remainder(a: i64, b: i64) -> Option<i64> {
    if a >= 0 && b > 0 {
        let (a, b) = (a as u64, b as u64);
        return Some(if b.is_power_of_two() { a & (b - 1) } else { a % b } as i64);
    }
    let rest = (b != 0).then(|| a.wrapping_rem(b))?;
    Some(if rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest })
}

#[inline(never)]
fn float_remainder(a: f64, b: f64) -> f64 {
    let rest = a % b;
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
}

/// Agrees with the remainder, where rounding `a / b` first would make `1 // 0.1` ten.
#[inline(never)]
fn floor_divide_floats(a: f64, b: f64) -> f64 {
    let (quotient, rest) = (a / b, a % b);
    if !quotient.is_finite() {
        return quotient;
    }
    let towards_zero = ((a - rest) / b).round().copysign(quotient);
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { towards_zero - 1.0 } else { towards_zero }
}
