//! Explains how two values differ, above all when they look the same.

use std::fmt::Write;

use ecko_events::event::{Assertion, Detail, Failure};
use ecko_events::text;
use unicode_width::UnicodeWidthChar;

use crate::diff;
use crate::door::{Form, Value};
use crate::layout::{Layout, is_longer_than};

/// The most of each value that a message quotes.
const QUOTED: usize = 160;
/// Maps and records up to this long are compared by eye.
const SHORT: usize = 60;
const MAX_DEPTH: usize = 64;

/// The failure of `test.eq` on two unequal values.
pub(crate) fn mismatch(expected: &Value, actual: &Value) -> Failure {
    let mut details = diff(expected, actual);
    if !details.iter().any(|detail| matches!(detail, Detail::Expected(_) | Detail::Actual(_))) {
        details.clear();
    }
    let (shown_expected, shown_actual) = shown(expected, actual);
    let mut message = format!("expected {shown_expected}, got {shown_actual}");
    let (path, expected, actual) = first_difference(expected, actual);
    match subtlety(expected, actual) {
        Some(why) if path.is_empty() => _ = write!(message, " ({why})"),
        Some(why) => {
            details.push(Detail::Note(format!("{} differs: {why}", text::cut(&path, QUOTED))))
        }
        None if details.is_empty() && shown_expected == shown_actual => {
            details.push(Detail::Note(
                "they differ in a part that is too deep or too far in to show".to_owned(),
            ));
        }
        None => {}
    }
    let assertion =
        Assertion { expected: shown_expected, actual: shown_actual, ..Assertion::default() };
    Failure { details, assertion: Some(assertion), ..Failure::new(message) }
}

/// The inspect forms, cut to where they begin to differ, with nothing invisible in them.
pub(crate) fn shown(expected: &Value, actual: &Value) -> (String, String) {
    let (expected, actual) = (expected.inspect(), actual.inspect());
    let focus = text::first_difference(&expected, &actual);
    let show = |form| {
        text::escape(&text::cut_around(form, focus, QUOTED), text::is_invisible).into_owned()
    };
    (show(&expected), show(&actual))
}

fn diff(expected: &Value, actual: &Value) -> Vec<Detail> {
    let has_diff = match (expected, actual) {
        (Value::Str(expected), Value::Str(actual))
            if expected.contains('\n') || actual.contains('\n') =>
        {
            return diff::of_texts(expected, actual);
        }
        (Value::List(_), Value::List(_)) => true,
        (Value::Map(_), Value::Map(_)) | (Value::Struct(_), Value::Struct(_)) => {
            is_longer_than(expected, SHORT) || is_longer_than(actual, SHORT)
        }
        _ => false,
    };
    if !has_diff {
        return Vec::new();
    }
    diff::of_lines(&Layout::of_members(expected).lines(), &Layout::of_members(actual).lines())
}

/// The first pair of members that differ in themselves, and the way to them.
fn first_difference<'a>(
    mut expected: &'a Value,
    mut actual: &'a Value,
) -> (String, &'a Value, &'a Value) {
    let mut path = String::new();
    for _ in 0..MAX_DEPTH {
        let field = |key: &str, a: &'a Value, b: Option<&'a Value>| {
            b.filter(|b| a != *b).map(|b| (format!(".{key}"), a, b))
        };
        let member = match (expected, actual) {
            (Value::List(a), Value::List(b)) => a
                .iter()
                .zip(b.iter())
                .position(|(a, b)| a != b)
                .map(|at| (format!("[{at}]"), &a[at], &b[at])),
            (Value::Map(a), Value::Map(b)) => {
                a.iter().find_map(|(key, a)| field(key, a, b.find(key)))
            }
            (Value::Struct(a), Value::Struct(b)) => {
                a.iter().find_map(|(key, a)| field(key, a, b.find(key)))
            }
            _ => None,
        };
        let Some((step, a, b)) = member else { break };
        path += &step;
        (expected, actual) = (a, b);
    }
    (path, expected, actual)
}

/// What sets two values apart, if the eye is likely to miss it.
fn subtlety(expected: &Value, actual: &Value) -> Option<String> {
    let start = |value: &Value| value.show(Form::Display, QUOTED);
    match (expected, actual) {
        (Value::Str(expected), Value::Str(actual)) => look_alike_characters(expected, actual),
        _ if start(expected) != start(actual) => None,
        _ if expected.type_name() != actual.type_name() => {
            Some(format!("expected type {}, got {}", expected.type_name(), actual.type_name()))
        }
        (Value::Float(_), _) => Some("NaN equals nothing, not even itself".to_owned()),
        (Value::Secret(_), _) => Some("the secrets hold different values".to_owned()),
        (Value::Function(_) | Value::Module(_) | Value::Handle(_), _) => {
            Some(format!("a {} equals only itself", expected.type_name()))
        }
        _ => None,
    }
}

/// Names the first differing characters, if one is a combining mark or is next to one, or if a
/// letter of another script stands where an ASCII one does.
fn look_alike_characters(expected: &str, actual: &str) -> Option<String> {
    let at = text::first_difference(expected, actual);
    let [expected, actual] = [expected, actual].map(|text| &text[at..]);
    let is_mark = |character: char| character.width() == Some(0) && !text::is_invisible(character);
    let has_mark = [expected, actual].iter().any(|rest| rest.chars().take(2).any(is_mark));
    let (a, b) = (expected.chars().next()?, actual.chars().next()?);
    let mixes_scripts = a.is_ascii() != b.is_ascii() && a.is_alphabetic() && b.is_alphabetic();
    (has_mark || mixes_scripts)
        .then(|| format!("expected U+{:04X}, got U+{:04X}", a as u32, b as u32))
}
