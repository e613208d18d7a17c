//! The members of `std.str` that are global builtins too.

use ecko_eval::{List, Native, Result, Seq, Str, Value, Vm, native};

use crate::builtins::{convert, text as global};

pub(super) static NATIVES: &[&Native] = &[
    &CHARS,
    &CONTAINS,
    &ENDS_WITH,
    &FROM,
    &INDEX_OF,
    &JOIN,
    &LEN,
    &LINES,
    &LOWER,
    &REPLACE,
    &REVERSE,
    &SPLIT,
    &STARTS_WITH,
    &TRIM,
    &UPPER,
];

/// The global `chars`.
///
/// ```ecko
/// import std.str
/// print(str.chars("né"))  # => [n, é]
/// ```
#[native(module = "str", bulk)]
fn chars(vm: &mut Vm, text: &Str) -> Result<List> {
    global::chars(vm, text)
}

/// Whether `part` occurs in the text.
///
/// ```ecko
/// import std.str
/// print(str.contains("echo", "ch"))  # => true
/// ```
#[native(module = "str")]
fn contains(text: &str, part: &str) -> bool {
    text.contains(part)
}

/// Whether the text ends with `suffix`.
///
/// ```ecko
/// import std.str
/// print(str.ends_with("notes.txt", ".txt"))  # => true
/// ```
#[native(module = "str", pure)]
fn ends_with(text: &str, suffix: &str) -> bool {
    text.ends_with(suffix)
}

/// The global `string`.
///
/// ```ecko
/// import std.str
/// print(str.from(12) + "!")  # => 12!
/// ```
#[native(module = "str")]
fn from(vm: &mut Vm, value: &Value) -> Result<Str> {
    convert::string(vm, value)
}

/// The position of the first `part`, or -1.
///
/// ```ecko
/// import std.str
/// print(str.index_of("naïve", "v"))  # => 3
/// ```
#[native(module = "str")]
fn index_of(text: &Str, part: &str) -> i64 {
    global::position_at(text, text.offset_of_part(part))
}

/// The global `join`.
///
/// ```ecko
/// import std.str
/// print(str.join([1, 2], "+"))  # => 1+2
/// ```
#[native(module = "str")]
fn join(vm: &mut Vm, items: Seq, separator: &str) -> Result<Str> {
    global::join(vm, items, separator)
}

/// The number of characters.
///
/// ```ecko
/// import std.str
/// print(str.len("né"))  # => 2
/// ```
#[native(module = "str")]
fn len(text: &Str) -> usize {
    text.char_count()
}

/// The global `lines`.
///
/// ```ecko
/// import std.str
/// print(str.lines("a\nb\n"))  # => [a, b]
/// ```
#[native(module = "str")]
fn lines(vm: &mut Vm, text: &str) -> Result<List> {
    global::lines(vm, text)
}

/// The global `lower`.
///
/// ```ecko
/// import std.str
/// print(str.lower("ÉCOLE"))  # => école
/// ```
#[native(module = "str", bulk)]
fn lower(vm: &mut Vm, text: &Str) -> Result<Str> {
    global::lower(vm, text)
}

/// The global `replace`.
///
/// ```ecko
/// import std.str
/// print(str.replace("a-b-c", "-", ""))  # => abc
/// ```
#[native(module = "str")]
fn replace(vm: &mut Vm, text: &Str, old: &str, new: &str) -> Result<Str> {
    global::replace(vm, text, old, new)
}

/// The characters backwards.
///
/// ```ecko
/// import std.str
/// print(str.reverse("stop"))  # => pots
/// ```
#[native(module = "str", bulk)]
fn reverse(vm: &mut Vm, text: &str) -> Result<Str> {
    global::reversed(vm, text)
}

/// The global `split`.
///
/// ```ecko
/// import std.str
/// print(str.split("a:b:c", ":", 1))  # => [a, b:c]
/// ```
#[native(module = "str")]
fn split(vm: &mut Vm, text: &Str, separator: &str, limit: Option<usize>) -> Result<List> {
    global::split(vm, text, separator, limit)
}

/// Whether the text starts with `prefix`.
///
/// ```ecko
/// import std.str
/// print(str.starts_with("v1.2", "v"))  # => true
/// ```
#[native(module = "str", pure)]
fn starts_with(text: &str, prefix: &str) -> bool {
    text.starts_with(prefix)
}

/// The global `trim`.
///
/// ```ecko
/// import std.str
/// print(str.trim("[a]", "[]"))  # => a
/// ```
#[native(module = "str")]
fn trim(text: &Str, set: Option<&str>) -> Str {
    global::trim(text, set)
}

/// The global `upper`.
///
/// ```ecko
/// import std.str
/// print(str.upper("né"))  # => NÉ
/// ```
#[native(module = "str", bulk)]
fn upper(vm: &mut Vm, text: &Str) -> Result<Str> {
    global::upper(vm, text)
}
