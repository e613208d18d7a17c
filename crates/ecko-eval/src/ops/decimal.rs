//! Arithmetic on decimals.
//!
//! A decimal has 28 digits, and at most 28 places. A result that needs more is rounded, as `1m / 3`
//! must be, but only where what is dropped is negligible. Anything else is an error.

use ecko_syntax::ast::BinaryOp;
use rust_decimal::Decimal;

/// The fewest significant digits that a rounded result may have.
const DIGITS_KEPT: u32 = 15;
/// The fewest places that a rounded sum or product may have.
const PLACES_KEPT: u32 = 10;

/// Why there is no result.
pub(super) enum Unfit {
    Overflow,
    LostDigits,
}

type Outcome = Result<Decimal, Unfit>;

/// `a op b`, where `b` is not zero if it divides.
pub(super) fn operate(op: BinaryOp, a: Decimal, b: Decimal) -> Outcome {
    match op {
        BinaryOp::Add => add(a, b),
        BinaryOp::Subtract => add(a, -b),
        BinaryOp::Multiply => multiply(a, b),
        BinaryOp::Divide => divide(a, b),
        BinaryOp::FloorDivide => {
            // Taking the remainder away first makes the quotient whole.
            let rest = a.checked_rem(b).ok_or(Unfit::Overflow)?;
            let towards_zero = add(a, -rest)?.checked_div(b).ok_or(Unfit::Overflow)?.round();
            add(towards_zero, -Decimal::from(u8::from(has_other_sign(rest, b))))
                .map(|it| it.normalize())
        }
        _ => {
            let rest = a.checked_rem(b).ok_or(Unfit::Overflow)?;
            Ok(if has_other_sign(rest, b) { add(rest, b)? } else { rest }.normalize())
        }
    }
}

fn has_other_sign(rest: Decimal, divisor: Decimal) -> bool {
    !rest.is_zero() && rest.is_sign_negative() != divisor.is_sign_negative()
}

/// The library skips the scale when an operand is zero.
fn scaled(mut result: Decimal, scale: u32) -> Decimal {
    result.rescale(scale.min(Decimal::MAX_SCALE).max(result.scale()));
    if result.is_zero() { result.abs() } else { result }
}

fn has_enough_digits(rounded: Decimal) -> bool {
    scaled(rounded, Decimal::MAX_SCALE).mantissa().unsigned_abs() >= 10u128.pow(DIGITS_KEPT - 1)
}

fn add(a: Decimal, b: Decimal) -> Outcome {
    let scale = a.scale().max(b.scale());
    let sum = scaled(a.checked_add(b).ok_or(Unfit::Overflow)?, scale);
    if sum.scale() == scale {
        return Ok(sum);
    }
    // The digits of an operand that the sum has no place for, in units of the last place.
    let beyond = |term: Decimal| {
        let places = term.scale().saturating_sub(sum.scale());
        term.mantissa() % 10i128.pow(places) * 10i128.pow(scale - term.scale())
    };
    let is_exact = (beyond(a) + beyond(b)) % 10i128.pow(scale - sum.scale()) == 0;
    let is_negligible = sum.scale() >= PLACES_KEPT && sum != a && sum != b;
    if is_exact || is_negligible { Ok(sum) } else { Err(Unfit::LostDigits) }
}

/// How many places the exact product has, without trailing zeros.
fn places_of_product(a: Decimal, b: Decimal) -> u32 {
    let factors = |prime: u128| {
        let count = |term: Decimal| {
            let divide = |rest: &u128| rest.is_multiple_of(prime).then(|| rest / prime);
            std::iter::successors(Some(term.mantissa().unsigned_abs()), divide).count() as u32 - 1
        };
        count(a) + count(b)
    };
    if a.is_zero() || b.is_zero() {
        return 0;
    }
    (a.scale() + b.scale()).saturating_sub(factors(2).min(factors(5)))
}

fn multiply(a: Decimal, b: Decimal) -> Outcome {
    let scale = a.scale() + b.scale();
    let product = scaled(a.checked_mul(b).ok_or(Unfit::Overflow)?, scale);
    let is_kept = product.scale() == scale
        || product.scale() >= PLACES_KEPT && has_enough_digits(product)
        || product.scale() >= places_of_product(a, b);
    if is_kept { Ok(product) } else { Err(Unfit::LostDigits) }
}

fn divide(a: Decimal, b: Decimal) -> Outcome {
    let quotient = a.checked_div(b).ok_or(Unfit::Overflow)?.normalize();
    let is_exact = || {
        let product = quotient.checked_mul(b);
        product == Some(a) && places_of_product(quotient, b) <= a.scale()
    };
    if has_enough_digits(quotient) || is_exact() { Ok(quotient) } else { Err(Unfit::LostDigits) }
}

/// `a * b`, or `None` where the operator would raise.
pub fn decimal_product(a: Decimal, b: Decimal) -> Option<Decimal> {
    multiply(a, b).ok()
}
