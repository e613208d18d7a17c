//! `std.fmt`.

use ecko_eval::{Error, Native, NativeModule, Result, Str, Value, Vm, native};

use crate::builtins::convert::string;
use crate::builtins::text::append;
use crate::number::{Number, Rounding};

pub(crate) static MODULE: NativeModule =
    NativeModule::new("std.fmt", "Turns values into text.", &[&[&FIXED, &FORMAT, &INSPECT]]);

/// The number with exactly `places` decimals. Halves go away from zero, and a float is rounded by the
/// digits that it prints as.
///
/// ```ecko
/// import std.fmt
/// print(fmt.fixed(1.005, 2), fmt.fixed(3, 1), fmt.fixed(-0.001, 2))  # => 1.01 3.0 0.00
/// ```
#[native(module = "fmt")]
fn fixed(vm: &mut Vm, x: Number, places: usize) -> Result<Str> {
    vm.runtime().reserve(places)?;
    let Some(digits) = x.digits() else { return vm.to_text(&x.into()) };
    let digits = digits.round(places as i64, Rounding::HalfUp);
    let mut buffer = itoa::Buffer::new();
    let units = buffer.format(digits.units.unsigned_abs());
    let trailing = (places as i64 - digits.scale) as usize;
    let leading = (places + 1).saturating_sub(units.len() + trailing);
    vm.build_text(|_, out| {
        out.push_str(if digits.units < 0 { "-" } else { "" });
        out.extend(std::iter::repeat_n('0', leading));
        out.push_str(units);
        out.extend(std::iter::repeat_n('0', trailing));
        if places > 0 {
            out.insert(out.len() - places, '.');
        }
        Ok(())
    })
}

/// The template with each `{}` replaced by the next value, as `string` shows it. `{0}` picks a value
/// by its position, and `{{` and `}}` are braces. Write the template as a raw string, which has no
/// holes of its own. Too few values raise `bug`, and so do too many, unless a hole picks by position.
///
/// ```ecko
/// import std.fmt
/// print(fmt.format(r"{} of {}, {{{0}}}", 3, 12))  # => 3 of 12, {3}
/// ```
#[native(module = "fmt")]
fn format(vm: &mut Vm, template: &str, #[rest] values: &[Value]) -> Result<Str> {
    vm.build_text(|vm, out| {
        let (mut rest, mut unused, mut picks) = (template, 0.., false);
        while let Some(at) = rest.find(['{', '}']) {
            out.push_str(&rest[..at]);
            let (brace, after) = rest[at..].split_at(1);
            let after_digits = after.trim_start_matches(|letter: char| letter.is_ascii_digit());
            let Some(after_hole) = after_digits.strip_prefix('}').filter(|_| brace == "{") else {
                out.push_str(brace);
                rest = after.strip_prefix(brace).unwrap_or(after);
                continue;
            };
            let written = &after[..after.len() - after_digits.len()];
            picks |= !written.is_empty();
            let position = if written.is_empty() { unused.next() } else { written.parse().ok() };
            let value =
                position.and_then(|position: usize| values.get(position)).ok_or_else(|| {
                    Error::bug(format!(
                        "fmt.format: no value for {{{written}}}: got {} value(s)",
                        values.len()
                    ))
                })?;
            let text = string(vm, value)?;
            append(vm, out, &text)?;
            rest = after_hole;
        }
        if !picks && unused.start < values.len() {
            let (holes, given) = (unused.start, values.len());
            let message =
                format!("fmt.format: the template has {holes} `{{}}`, got {given} value(s)");
            return Err(Error::bug(message).hint("a hole has no name or format; see fmt.fixed"));
        }
        append(vm, out, rest)
    })
}

/// Any value on one line, with strings quoted and floats and decimals told from ints. It never
/// raises: a huge value is cut short.
///
/// ```ecko
/// import std.fmt
/// print(fmt.inspect(["1", 1, 1.0, 1m]))  # => ["1", 1, 1.0, 1m]
/// ```
#[native(module = "fmt", bulk)]
fn inspect(vm: &mut Vm, value: &Value) -> String {
    match vm.runtime().limits().memory {
        Some(memory) => value.show(ecko_eval::Form::Inspect, memory / 4),
        None => value.inspect(),
    }
}
