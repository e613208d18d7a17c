//! Errors for calls that cannot be made, worded alike in every module.

use ecko_eval::{Error, Result, Value};

/// What to add to a message that refuses `value`, if it is a secret.
pub(crate) fn advice_on(value: &Value) -> &'static str {
    ecko_eval::ops::secret_advice(&[value.type_name()])
}

/// For an argument whose type only the native itself can check.
#[cold]
pub(crate) fn wrong_type(function: &str, expected: &str, got: &Value) -> Error {
    Error::bug(format!(
        "`{function}` expects {expected}, got {}{}",
        got.type_name(),
        advice_on(got)
    ))
}

/// For a value inside an argument, which `what` names.
pub(crate) fn wrong_part(function: &str, what: &str, expected: &str, got: &Value) -> Error {
    let (name, advice) = (got.type_name(), advice_on(got));
    Error::bug(format!("{function}: {what} must be {expected}, got {name}{advice}"))
}

pub(crate) fn string_argument<'a>(function: &str, what: &str, value: &'a Value) -> Result<&'a str> {
    value.as_str().ok_or_else(|| wrong_part(function, what, "a string", value))
}

/// For a function that this build has only the name of.
#[cfg(not(all(feature = "system", feature = "tokens")))]
pub(crate) fn left_out(function: &str, feature: &str) -> Error {
    Error::bug(format!(
        "`{function}` is not built into this program: it needs the Cargo feature `{feature}` of `ecko`"
    ))
}

/// For something that Ecko has and this implementation lacks.
#[cfg(feature = "net")]
pub(crate) fn unavailable(name: &str) -> Result<()> {
    Err(Error::bug(format!("{name} is not available in this implementation yet")))
}

/// A group of natives that raise [`unavailable`], so that a package which names them still loads.
#[cfg(feature = "net")]
macro_rules! not_yet {
    ($module:literal: $($name:literal),+) => {
        &[$(&ecko_eval::Native::new(
            concat!($module, ".", $name),
            const { &[ecko_eval::Native::rest("arguments")] },
            "Null",
            concat!(
                "Not available in this implementation yet.\n\n```ecko\nimport std.", $module,
                "\nprint(try { ", $module, ".", $name, "() } catch (e) { e.kind })  # => bug\n```\n",
            ),
            |_, _| $crate::refusals::unavailable(concat!($module, ".", $name)).map(Into::into),
        )),+]
    };
}
#[cfg(feature = "net")]
pub(crate) use not_yet;
