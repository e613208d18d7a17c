//! `std.time`.

mod read;
mod zone;

use std::fmt::Display;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use chrono::format::{DelayedFormat, Item, StrftimeItems};
use chrono::{DateTime, Offset, SecondsFormat, Utc};
use ecko_eval::sync::Simulation;
use ecko_eval::{Error, Native, NativeModule, Result, Str, Value, Vm, native};

use crate::data::malformed;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.time",
    "Clocks, and dates as text. An instant is an int: the milliseconds since 1970 began in UTC. Patterns \
     are those of strftime, as Rust's `chrono` crate reads them, `%.3f` and `%:z` included.",
    &[&[&FORMAT, &FORMAT_LOCAL, &MONOTONIC, &MONOTONIC_NS, &NOW, &NOW_ISO, &PARSE, &PARSE_FORMAT]],
);

fn bad_pattern(function: &str) -> Error {
    Error::bug(format!(
        "{function}: invalid pattern - each % needs a known specifier, such as %Y or %%"
    ))
}

fn out_of_range(function: &str, ms: i64) -> Error {
    Error::bug(format!("{function}: {ms} ms is out of range for a date"))
}

fn instant(function: &str, ms: i64) -> Result<DateTime<Utc>> {
    DateTime::from_timestamp_millis(ms).ok_or_else(|| out_of_range(function, ms))
}

fn write(
    vm: &mut Vm,
    function: &str,
    time: DateTime<Utc>,
    zone: impl Offset + Display,
    pattern: &str,
) -> Result<Str> {
    let local = time.naive_utc().checked_add_offset(zone.fix());
    let local = local.ok_or_else(|| out_of_range(function, time.timestamp_millis()))?;
    let (date, time, items) = (local.date(), local.time(), StrftimeItems::new(pattern));
    vm.build_text(|vm, out| {
        let text = DelayedFormat::new_with_offset(Some(date), Some(time), &zone, items);
        text.write_to(out).map_err(|_| bad_pattern(function))?;
        vm.runtime().reserve(out.len())
    })
}

fn unreadable(function: &str, text: &str, wanted: &str, reason: impl Display) -> Error {
    malformed(
        function,
        "time",
        format!("can't read {} as {wanted}: {reason}", Value::from(text).brief()),
    )
}

fn elapsed(vm: &Vm) -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    vm.context::<Simulation>().map_or_else(|| START.elapsed(), |simulation| simulation.elapsed())
}

/// The instant as text, in UTC.
///
/// ```ecko
/// import std.time
/// print(time.format(86_400_500, "%Y-%m-%d %H:%M:%S%.3f"))  # => 1970-01-02 00:00:00.500
/// ```
#[native(module = "time")]
fn format(vm: &mut Vm, ms: i64, pattern: &str) -> Result<Str> {
    write(vm, "time.format", instant("time.format", ms)?, Utc, pattern)
}

/// The instant as text, in the time zone that `TZ` names, or else the machine's. Setting `TZ` with
/// `os.set_env` counts: give it a name such as `Europe/Paris` (not on Windows) or a POSIX rule.
/// `%Z` is its abbreviation at that instant, such as `CEST`.
///
/// ```ecko
/// import std.time
/// print(time.format_local(time.parse("2031-06-15T12:00:00Z"), "%B %Y"))  # => June 2031
/// ```
#[native(module = "time")]
fn format_local(vm: &mut Vm, ms: i64, pattern: &str) -> Result<Str> {
    let function = "time.format_local";
    let time = instant(function, ms)?;
    let zone = zone::local(vm.runtime(), function, time)?;
    write(vm, function, time, zone, pattern)
}

/// Milliseconds on a clock that never goes back. Only the difference of two readings means anything.
///
/// ```ecko
/// import std.time
/// let start = time.monotonic()
/// sleep(5)
/// print(time.monotonic() - start >= 5)  # => true
/// ```
#[native(module = "time")]
fn monotonic(vm: &mut Vm) -> i64 {
    elapsed(vm).as_millis() as i64
}

/// `monotonic` in nanoseconds.
///
/// ```ecko
/// import std.time
/// print(time.monotonic_ns() <= time.monotonic_ns())  # => true
/// ```
#[native(module = "time")]
fn monotonic_ns(vm: &mut Vm) -> i64 {
    elapsed(vm).as_nanos() as i64
}

/// The present instant.
///
/// ```ecko
/// import std.time
/// print(time.now() > time.parse("2020-01-01T00:00:00Z"))  # => true
/// ```
#[native(module = "time")]
fn now(vm: &mut Vm) -> i64 {
    DateTime::<Utc>::from(vm.now()).timestamp_millis()
}

/// The present in UTC and whole seconds, like `2031-03-09T18:05:00Z`.
///
/// ```ecko
/// import std.time
/// print(time.parse(time.now_iso()) <= time.now())  # => true
/// ```
#[native(module = "time")]
fn now_iso(vm: &mut Vm) -> String {
    DateTime::<Utc>::from(vm.now()).to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// The instant that RFC 3339 text names. A bare date or a missing offset raises `parse`.
///
/// ```ecko
/// import std.time
/// print(time.parse("1970-01-01T01:00:02+01:00"))  # => 2000
/// ```
#[native(module = "time")]
fn parse(text: &str) -> Result<i64> {
    let time = DateTime::parse_from_rfc3339(text).map(|time| time.timestamp_millis());
    time.map_err(|reason| unreadable("time.parse", text, "an RFC 3339 time", reason))
}

/// The instant that text in the form of `pattern` names. It is in UTC unless the pattern has an offset,
/// and at midnight unless it has a time. A mismatch or an incomplete date raises `parse`.
///
/// `%Z` reads `UTC`, an offset, or an abbreviation with one meaning, such as `EST` or `CEST`. Others,
/// such as `CST` and `IST`, raise unless `%z` gives the offset too. `%f` reads the digits of a fraction
/// of a second, of which an instant has room for three. A year of two digits needs `%y`.
///
/// ```ecko
/// import std.time
/// print(time.parse_format("02/01/1970", "%d/%m/%Y"))  # => 86400000
/// ```
#[native(module = "time")]
fn parse_format(text: &str, pattern: &str) -> Result<i64> {
    let function = "time.parse_format";
    if StrftimeItems::new(pattern).any(|item| item == Item::Error) {
        return Err(bad_pattern(function));
    }
    read::read(text, pattern)
        .map_err(|reason| unreadable(function, text, &Value::from(pattern).brief(), reason))
}
