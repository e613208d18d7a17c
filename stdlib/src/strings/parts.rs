//! Finding, cutting and padding.

use ecko_eval::{Error, List, Native, Result, Str, Vm, native, ops};

use crate::builtins::collect;
use crate::builtins::text::{append, is_trimmed, occurrences, part_of, position_at, within_limit};

pub(super) static NATIVES: &[&Native] = &[
    &CENTER,
    &CHAR_AT,
    &COUNT,
    &LAST_INDEX_OF,
    &PAD_END,
    &PAD_START,
    &PARTITION,
    &REPEAT,
    &REPLACE_FIRST,
    &RPARTITION,
    &RSPLIT,
    &SPLIT_WHITESPACE,
    &SUBSTRING,
    &TRIM_END,
    &TRIM_PREFIX,
    &TRIM_START,
    &TRIM_SUFFIX,
    &ZFILL,
];

/// How many characters `text` lacks to be `width` wide.
fn shortfall(text: &Str, width: i64) -> usize {
    (width.max(0) as usize).saturating_sub(text.char_count())
}

/// Appends the first `count` characters of `fill` repeated, which must not be empty.
fn append_fill(vm: &Vm, out: &mut String, fill: &str, count: usize) -> Result<()> {
    let most = count.div_ceil(fill.chars().count()).saturating_mul(fill.len());
    vm.runtime().reserve(out.len().saturating_add(most))?;
    out.extend(fill.chars().cycle().take(count));
    Ok(())
}

/// Pads to `width`. `before` says how many of the missing characters go before the text.
fn pad(
    vm: &mut Vm,
    function: &str,
    text: &Str,
    width: i64,
    fill: Option<&str>,
    before: fn(usize) -> usize,
) -> Result<Str> {
    let (fill, missing) = (fill.unwrap_or(" "), shortfall(text, width));
    if fill.is_empty() {
        return Err(Error::bug(format!("{function}: the fill can't be empty")));
    }
    vm.build_text(|vm, out| {
        append_fill(vm, out, fill, before(missing))?;
        out.push_str(text);
        append_fill(vm, out, fill, missing - before(missing))
    })
}

/// The text with `fill`, or spaces, on both sides up to `width`. An odd one goes on the right.
///
/// ```ecko
/// import std.str
/// print(str.center("ab", 5, "*"))  # => *ab**
/// ```
#[native(module = "str", bulk)]
fn center(vm: &mut Vm, text: &Str, width: i64, fill: Option<&str>) -> Result<Str> {
    pad(vm, "str.center", text, width, fill, |missing| missing / 2)
}

/// The character at `index`. A negative one counts from the end, and one out of range is an error.
///
/// ```ecko
/// import std.str
/// print(str.char_at("héllo", 1), str.char_at("héllo", -1))  # => é o
/// ```
#[native(module = "str", pure)]
fn char_at(text: &Str, index: i64) -> Result<Str> {
    let len = text.char_count();
    let letter = ops::position(index, len).and_then(|position| text.char_at(position));
    letter.ok_or_else(|| {
        Error::bug(format!("str.char_at: index {index} is out of bounds (len {len})"))
    })
}

/// How often `part` occurs, without overlapping. An empty `part` gives 0.
///
/// ```ecko
/// import std.str
/// print(str.count("aaaa", "aa"))  # => 2
/// ```
#[native(module = "str")]
fn count(text: &str, part: &str) -> usize {
    occurrences(text, part)
}

/// The position of the last `part`, or -1.
///
/// ```ecko
/// import std.str
/// print(str.last_index_of("a.b.c", "."))  # => 3
/// ```
#[native(module = "str")]
fn last_index_of(text: &Str, part: &str) -> i64 {
    position_at(text, text.rfind(part))
}

/// The text with `fill`, or spaces, after it up to `width`. `fill` repeats and is cut to fit.
///
/// ```ecko
/// import std.str
/// print(str.pad_end("ab", 5, ".-"))  # => ab.-.
/// ```
#[native(module = "str", bulk)]
fn pad_end(vm: &mut Vm, text: &Str, width: i64, fill: Option<&str>) -> Result<Str> {
    pad(vm, "str.pad_end", text, width, fill, |_| 0)
}

/// The text with `fill`, or spaces, before it up to `width`. `fill` repeats and is cut to fit.
///
/// ```ecko
/// import std.str
/// print(str.pad_start("7", 3, "0"))  # => 007
/// ```
#[native(module = "str", bulk)]
fn pad_start(vm: &mut Vm, text: &Str, width: i64, fill: Option<&str>) -> Result<Str> {
    pad(vm, "str.pad_start", text, width, fill, |missing| missing)
}

/// `[before, separator, after]` at the first `separator`. Without one, `[text, "", ""]`.
///
/// ```ecko
/// import std.str
/// print(str.partition("k=v=w", "="))  # => [k, =, v=w]
/// ```
#[native(module = "str")]
fn partition(text: &Str, separator: &str) -> List {
    let parts = text
        .offset_of_part(separator)
        .map(|at| [&text[..at], separator, &text[at + separator.len()..]]);
    parts.unwrap_or([text, "", ""]).into_iter().map(|part| text.piece(part)).collect()
}

/// The text, `times` times over.
///
/// ```ecko
/// import std.str
/// print(str.repeat("ab", 3))  # => ababab
/// ```
#[native(module = "str", bulk)]
fn repeat(vm: &mut Vm, text: &str, times: usize) -> Result<String> {
    vm.runtime().reserve(text.len().saturating_mul(times))?;
    Ok(text.repeat(times))
}

/// The text with the first `old` replaced.
///
/// ```ecko
/// import std.str
/// print(str.replace_first("a-b-c", "-", "+"))  # => a+b-c
/// ```
#[native(module = "str")]
fn replace_first(vm: &mut Vm, text: &str, old: &str, new: &str) -> Result<Str> {
    within_limit(vm, &text.replacen(old, new, 1))
}

/// `[before, separator, after]` at the last `separator`. Without one, `["", "", text]`.
///
/// ```ecko
/// import std.str
/// print(str.rpartition("a.tar.gz", "."))  # => [a.tar, ., gz]
/// ```
#[native(module = "str")]
fn rpartition(text: &Str, separator: &str) -> List {
    let parts = text.rsplit_once(separator).map(|(before, after)| [before, separator, after]);
    parts.unwrap_or(["", "", text]).into_iter().map(|part| text.piece(part)).collect()
}

/// `split` with the cuts made from the right. The pieces stay in reading order.
///
/// ```ecko
/// import std.str
/// print(str.rsplit("a:b:c", ":", 1))  # => [a:b, c]
/// ```
#[native(module = "str")]
fn rsplit(vm: &mut Vm, text: &Str, separator: &str, limit: Option<usize>) -> Result<List> {
    let cuts = limit.unwrap_or(usize::MAX);
    if separator.is_empty() {
        let (uncut, letters) =
            text.split_at(text.offset_of(text.char_count().saturating_sub(cuts).max(1)));
        let uncut = Some(Str::from(uncut)).filter(|uncut| !uncut.is_empty());
        return collect(vm, uncut.into_iter().chain(letters.chars().map(Str::from)));
    }
    let mut pieces = collect(vm, text.rsplitn(cuts.saturating_add(1), separator))?;
    pieces.items_mut().reverse();
    Ok(pieces)
}

/// The words between runs of whitespace.
///
/// ```ecko
/// import std.str
/// print(str.split_whitespace("  one \t two\n"))  # => [one, two]
/// ```
#[native(module = "str")]
fn split_whitespace(vm: &mut Vm, text: &str) -> Result<List> {
    collect(vm, text.split_whitespace())
}

/// The characters from `start` up to but not including `end`. Bounds are clamped, and negative ones
/// count from the end.
///
/// ```ecko
/// import std.str
/// print(str.substring("héllo", 1, 3), str.substring("héllo", -2))  # => él lo
/// ```
#[native(module = "str")]
fn substring(text: &Str, start: i64, end: Option<i64>) -> Str {
    part_of(text, text.substring(ops::clamp(start, end, text.char_count())))
}

/// The text without whitespace at its end, or without any of the characters in `set`.
///
/// ```ecko
/// import std.str
/// print(str.trim_end("1.500", "0"))  # => 1.5
/// ```
#[native(module = "str")]
fn trim_end(text: &Str, set: Option<&str>) -> Str {
    part_of(text, text.trim_end_matches(is_trimmed(set)))
}

/// The text without one `prefix`, if it starts with that.
///
/// ```ecko
/// import std.str
/// print(str.trim_prefix("--x", "-"))  # => -x
/// ```
#[native(module = "str")]
fn trim_prefix(text: &Str, prefix: &str) -> Str {
    part_of(text, text.strip_prefix(prefix).unwrap_or(text))
}

/// The text without whitespace at its start, or without any of the characters in `set`.
///
/// ```ecko
/// import std.str
/// print(str.trim_start("007", "0"))  # => 7
/// ```
#[native(module = "str")]
fn trim_start(text: &Str, set: Option<&str>) -> Str {
    part_of(text, text.trim_start_matches(is_trimmed(set)))
}

/// The text without one `suffix`, if it ends with that.
///
/// ```ecko
/// import std.str
/// print(str.trim_suffix("notes.txt", ".txt"))  # => notes
/// ```
#[native(module = "str")]
fn trim_suffix(text: &Str, suffix: &str) -> Str {
    part_of(text, text.strip_suffix(suffix).unwrap_or(text))
}

/// The text with zeros before it up to `width`. They go after a leading sign.
///
/// ```ecko
/// import std.str
/// print(str.zfill("-7", 4))  # => -007
/// ```
#[native(module = "str", bulk)]
fn zfill(vm: &mut Vm, text: &Str, width: i64) -> Result<Str> {
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    vm.build_text(|vm, out| {
        out.push_str(sign);
        append_fill(vm, out, "0", shortfall(text, width))?;
        append(vm, out, digits)
    })
}
