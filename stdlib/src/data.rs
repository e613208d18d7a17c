//! What the data formats have in common: their errors, their files, and the plain data they hold.

use std::fmt::Display;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ecko_eval::{Error, Map, Result, Str, Value, Vm};

use crate::files;

/// The key under which a struct's variant is written.
pub(crate) const TYPE_KEY: &str = "__type__";

/// The `parse` error of `function` for input that is not valid `format`.
#[cold]
pub(crate) fn malformed(function: &str, format: &str, problem: impl Display) -> Error {
    Error::new("parse", format!("{function}: {problem}")).with("format", format)
}

/// [`malformed`] at byte `offset` of `text`.
#[cold]
pub(crate) fn malformed_at(
    function: &str,
    format: &str,
    problem: impl Display,
    text: &str,
    offset: usize,
) -> Error {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
    let cause = likely_cause(text, &text[before.len()..]);
    malformed(function, format, format!("{problem} at line {line} column {column}{cause}"))
        .with("line", line)
}

/// What to add to a parser's message, if it stopped at `rest` for a reason that is easy to miss.
pub(crate) fn likely_cause(text: &str, rest: &str) -> &'static str {
    match rest.chars().next() {
        _ if text.trim_start().starts_with("```") => " - take off the Markdown code fence",
        Some('“' | '”' | '„' | '‘' | '’') => {
            " - that is a curly quote; use a straight one"
        }
        Some('\u{a0}') => " - that is a no-break space; use a plain one",
        _ => "",
    }
}

/// What to say of input that nests deeper than `limit`.
pub(crate) fn too_deep(limit: usize) -> String {
    format!("nesting deeper than {limit} levels (ECKO_LIMIT_PARSE_DEPTH)")
}

/// The error for a value that `format` has no way to hold.
#[cold]
pub(crate) fn unwritable(function: &str, format: &str, value: &Value) -> Error {
    let what = match value {
        Value::Float(_) => value.to_string(),
        _ => format!("a {}", value.type_name()),
    };
    let error = Error::bug(format!("{function}: can't write {what} as {format}"));
    if let Value::Range(_) = value { error.hint("make a list of it with list()") } else { error }
}

/// `bytes` as a string, or the `parse` error of `function`.
pub(crate) fn utf8(function: &str, bytes: &[u8]) -> Result<Str> {
    str::from_utf8(bytes).map(Str::from).map_err(|error| {
        malformed(function, "utf-8", format!("not valid UTF-8 at byte {}", error.valid_up_to()))
    })
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Reads the file at `path` and has `parse` make a value of its text.
pub(crate) fn read<T>(
    vm: &mut Vm,
    function: &str,
    path: &str,
    parse: impl FnOnce(&mut Vm, &str) -> Result<T>,
) -> Result<T> {
    let text = files::read_text(vm, function, path)?;
    parse(vm, &text).map_err(|error| in_file(error, path))
}

/// Names the file in a `parse` error.
pub(crate) fn in_file(error: Error, path: &str) -> Error {
    if error.kind() != Some("parse") {
        return error;
    }
    let message = format!("{} (in {path})", error.message());
    error.with("message", message).with("path", path)
}

/// `value` with bytes and secrets as strings and a struct as a map. Its members are left as they are.
pub(crate) fn plain(value: &Value) -> Value {
    match value {
        Value::Bytes(bytes) => STANDARD.encode(&**bytes).into(),
        Value::Secret(_) => value.to_string().into(),
        Value::Struct(record) => {
            let variant = (Str::from(TYPE_KEY), record.variant().name.clone().into());
            let fields = record.iter().map(|(name, field)| (name.clone(), field.clone()));
            fields.chain([variant]).collect::<Map>().into()
        }
        other => other.clone(),
    }
}

/// Checks that a memory limit has room for a parser that keeps `each` bytes for every one of `marks`.
pub(crate) fn reserve_tokens(vm: &Vm, text: &str, marks: &[u8], each: usize) -> Result<()> {
    vm.runtime().reserve_working(|| text.bytes().filter(|byte| marks.contains(byte)).count() * each)
}
