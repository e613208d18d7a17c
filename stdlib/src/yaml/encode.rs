//! Values to YAML in block style.

use std::fmt::Write;

use ecko_eval::{Result, Runtime, Str, Value, Vm, with_stack};

use super::decode::has_false_space;
use crate::data::{plain, unwritable};
use crate::json;

/// A longer key has to be marked with `?`.
const LONGEST_SIMPLE_KEY: usize = 1000;

pub(super) fn encode(vm: &mut Vm, function: &str, value: &Value) -> Result<Str> {
    vm.build_text(|vm, out| {
        Encoder { runtime: vm.runtime(), function, out }.node(&plain(value), 0)?;
        out.push('\n');
        vm.runtime().reserve(out.len())
    })
}

struct Encoder<'a> {
    runtime: &'a Runtime,
    function: &'a str,
    out: &'a mut String,
}

fn is_block(value: &Value) -> bool {
    matches!(value, Value::List(_) | Value::Map(_)) && value.is_truthy()
}

impl Encoder<'_> {
    fn new_line(&mut self, depth: usize) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n("  ", depth));
    }

    /// Writes a [`plain`] value where the line has got to, which for a block is column `2 * depth`.
    fn node(&mut self, value: &Value, depth: usize) -> Result<()> {
        self.runtime.reserve_growth(self.out.len(), 0)?;
        match value {
            Value::List(items) if is_block(value) => {
                for (position, item) in items.iter().enumerate() {
                    if position > 0 {
                        self.new_line(depth);
                    }
                    self.out.push_str("- ");
                    with_stack(|| self.node(&plain(item), depth + 1))?;
                }
            }
            Value::Map(map) if is_block(value) => {
                for (position, (key, value)) in map.iter().enumerate() {
                    if position > 0 {
                        self.new_line(depth);
                    }
                    with_stack(|| self.entry(key, &plain(value), depth))?;
                }
            }
            Value::Str(text) => write_text(text, self.out),
            Value::Float(number) => write_float(number.get(), self.out),
            Value::Function(_) | Value::Range(_) | Value::Module(_) | Value::Handle(_) => {
                return Err(unwritable(self.function, "YAML", value));
            }
            _ => _ = write!(self.out, "{value}"),
        }
        Ok(())
    }

    fn entry(&mut self, key: &str, value: &Value, depth: usize) -> Result<()> {
        let start = self.out.len();
        write_text(key, self.out);
        if self.out.len() - start > LONGEST_SIMPLE_KEY {
            self.out.insert_str(start, "? ");
            self.new_line(depth);
        }
        self.out.push(':');
        if is_block(value) {
            self.new_line(depth + 1)
        } else {
            self.out.push(' ')
        }
        self.node(value, depth + 1)
    }
}

/// YAML 1.1 wants a point, and a sign on the exponent.
fn write_float(number: f64, out: &mut String) {
    match zmij::Buffer::new().format(number) {
        "NaN" => out.push_str(".nan"),
        "inf" => out.push_str(".inf"),
        "-inf" => out.push_str("-.inf"),
        text => match text.split_once('e') {
            Some((digits, exponent)) => {
                let point = if digits.contains('.') { "" } else { ".0" };
                let sign = if exponent.starts_with(['-', '+']) { "" } else { "+" };
                out.extend([digits, point, "e", sign, exponent]);
            }
            None => out.push_str(text),
        },
    }
}

/// Whether YAML forbids the character in a document, or may take it for a line break.
fn is_unprintable(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether every reader takes `text`, written without quotes, for that string. Numbers, dates and
/// YAML's own marks never start with a letter.
fn can_be_bare(text: &str) -> bool {
    const WORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    text.starts_with(|letter: char| letter.is_alphabetic() || matches!(letter, '/' | '_'))
        && !text.ends_with([' ', ':'])
        && !text.contains(is_unprintable)
        && !text.contains(": ")
        && !text.contains(" #")
        && !has_false_space(text)
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn write_text(text: &str, out: &mut String) {
    if can_be_bare(text) {
        return out.push_str(text);
    }
    let mut quoted = String::new();
    json::quote(text, &mut quoted);
    for letter in quoted.chars() {
        if is_unprintable(letter) {
            _ = write!(out, "\\u{:04x}", u32::from(letter))
        } else {
            out.push(letter)
        }
    }
}
