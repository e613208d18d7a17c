//! Numbers of any type as an argument, and exact work on their decimal digits.

use std::cmp::Ordering;

use ecko_eval::{Argument, Decimal, Error, Result, Value};

/// An int, a float or a decimal.
#[derive(Clone, Copy)]
pub(crate) enum Number {
    Int(i64),
    Float(f64),
    Decimal(Decimal),
}

impl<'a> Argument<'a> for Number {
    const ACCEPTS: &'static str = "Number";

    #[inline(always)]
    fn take(value: &'a mut Value) -> Result<Self, &'a Value> {
        Number::of(value).ok_or(value)
    }
}

impl From<Number> for Value {
    #[inline(always)]
    fn from(number: Number) -> Value {
        match number {
            Number::Int(number) => number.into(),
            Number::Float(number) => number.into(),
            Number::Decimal(number) => number.into(),
        }
    }
}

impl Number {
    #[inline(always)]
    pub(crate) fn of(value: &Value) -> Option<Number> {
        match value {
            Value::Int(number) => Some(Number::Int(*number)),
            Value::Float(number) => Some(Number::Float(number.get())),
            Value::Decimal(number) => Some(Number::Decimal(**number)),
            _ => None,
        }
    }

    /// The int that the number rounds to, if an int can hold it.
    #[inline(always)]
    pub(crate) fn whole(self, mode: Rounding) -> Option<i64> {
        let rounded = match (self, mode) {
            (Number::Int(number), _) => return Some(number),
            (Number::Float(number), Rounding::Floor) => number.floor(),
            (Number::Float(number), Rounding::Ceiling) => number.ceil(),
            (Number::Float(number), Rounding::HalfUp) => number.round(),
            // The cast below cuts the fraction off.
            (Number::Float(number), Rounding::Down) => number,
            _ => return self.digits()?.round(0, mode).at_scale(0)?.try_into().ok(),
        };
        (i64::MIN as f64..-(i64::MIN as f64)).contains(&rounded).then_some(rounded as i64)
    }

    /// [`Number::whole`], raising in the name of `function`.
    #[inline(always)]
    pub(crate) fn to_int(self, function: &str, mode: Rounding) -> Result<i64> {
        self.whole(mode).ok_or_else(|| self.no_int(function))
    }

    #[cold]
    fn no_int(self, function: &str) -> Error {
        Error::bug(format!("{function}: {} does not fit in an int", Value::from(self)))
    }

    /// Its digits as it prints. `None` if it is not finite.
    pub(crate) fn digits(self) -> Option<Digits> {
        match self {
            Number::Int(number) => Some(Digits { units: number.into(), scale: 0 }),
            Number::Float(number) => Digits::parse(zmij::Buffer::new().format(number)),
            Number::Decimal(number) => {
                Some(Digits { units: number.mantissa(), scale: number.scale().into() })
            }
        }
    }
}

/// Which neighbour a number is rounded to.
#[derive(Clone, Copy)]
pub(crate) enum Rounding {
    HalfUp,
    HalfEven,
    HalfDown,
    Up,
    Down,
    Ceiling,
    Floor,
}

/// The number `units / 10^scale`.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    pub(crate) units: i128,
    pub(crate) scale: i64,
}

fn power_of_ten(exponent: i64) -> Option<i128> {
    10_i128.checked_pow(exponent.try_into().ok()?)
}

impl Digits {
    /// Reads digits with an optional sign, point and exponent.
    pub(crate) fn parse(text: &str) -> Option<Digits> {
        let (text, exponent) = match text.split_once(['e', 'E']) {
            Some((text, exponent)) => (text, exponent.parse::<i32>().ok()?),
            None => (text, 0),
        };
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let units = whole.chars().chain(fraction.chars()).try_fold(0_i128, |units, digit| {
            units.checked_mul(10)?.checked_add(digit.to_digit(10)?.into())
        })?;
        (whole.len() + fraction.len() > 0).then_some(Digits {
            units: if text.starts_with('-') { -units } else { units },
            scale: fraction.len() as i64 - i64::from(exponent),
        })
    }

    /// With no more than `places` digits after the point.
    pub(crate) fn round(self, places: i64, mode: Rounding) -> Digits {
        if self.scale <= places {
            return self;
        }
        // A step too large to hold is still more than twice any units.
        let step = power_of_ten(self.scale.saturating_sub(places)).unwrap_or(i128::MAX);
        let (units, rest) = (self.units / step, self.units % step);
        let away = match (mode, rest.abs().cmp(&(step / 2))) {
            (Rounding::Up, _) => true,
            (Rounding::Down, _) => false,
            (Rounding::Ceiling, _) => rest > 0,
            (Rounding::Floor, _) => rest < 0,
            (Rounding::HalfUp, Ordering::Equal) => true,
            (Rounding::HalfEven, Ordering::Equal) => units % 2 != 0,
            (_, half) => half.is_gt(),
        };
        Digits { units: units + if away { rest.signum() } else { 0 }, scale: places }
    }

    /// The units at a `scale` that is no less than its own, if they can be held.
    pub(crate) fn at_scale(self, scale: i64) -> Option<i128> {
        if self.units == 0 {
            return Some(0);
        }
        self.units.checked_mul(power_of_ten(scale.checked_sub(self.scale)?)?)
    }

    /// A decimal with exactly `scale` places, or none if that is negative.
    pub(crate) fn to_decimal(self, scale: i64) -> Option<Decimal> {
        let scale = scale.max(0);
        Decimal::try_from_i128_with_scale(self.at_scale(scale)?, scale.try_into().ok()?).ok()
    }

    /// The nearest float.
    pub(crate) fn to_float(self) -> f64 {
        match power_of_ten(self.scale) {
            // Both are exact as floats, so the division rounds once.
            Some(step) if self.scale <= 22 && self.units.abs() < 1 << 53 => {
                self.units as f64 / step as f64
            }
            _ => format!("{}e{}", self.units, -i128::from(self.scale)).parse().unwrap_or(f64::NAN),
        }
    }
}

/// The decimal that `text` spells, with its scale, if one can hold it exactly.
pub(crate) fn parse_decimal(text: &str) -> Option<Decimal> {
    let digits = Digits::parse(text)?;
    digits.to_decimal(digits.scale)
}

/// Whether reading `text` as the float `number` went out of range: to infinity, or to zero.
pub(crate) fn is_out_of_range(text: &str, number: f64) -> bool {
    let digits = || text.split(['e', 'E']).next().unwrap_or_default();
    (number == 0.0 || number.is_infinite()) && digits().contains(|digit| matches!(digit, '1'..='9'))
}
