//! Values to JSON text.

use std::fmt::Write;

use ecko_eval::{Result, Runtime, Str, Value, Vm, with_stack};

use crate::data::{TYPE_KEY, plain, unwritable};

/// `value` as JSON with sorted keys: compact, or with `pretty` indented by two. What JSON cannot
/// hold raises `bug`, with a message that starts with `function`.
pub fn encode_json(vm: &mut Vm, function: &str, value: &Value, pretty: bool) -> Result<Str> {
    vm.build_text(|vm, out| {
        Encoder { runtime: vm.runtime(), function, pretty, out }.value(value, 0)?;
        vm.runtime().reserve(out.len())
    })
}

/// Appends `text` as a JSON string, escaping no more than it has to.
#[inline]
pub(crate) fn quote(text: &str, out: &mut String) {
    let is_special = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\');
    out.push('"');
    // Without an early exit, this test takes many bytes at a time.
    if !text.bytes().fold(false, |found, byte| found | is_special(byte)) {
        out.push_str(text);
    } else {
        let mut written = 0;
        for (at, byte) in text.bytes().enumerate().filter(|&(_, byte)| is_special(byte)) {
            out.push_str(&text[written..at]);
            written = at + 1;
            match byte {
                0x08 => out.push_str("\\b"),
                0x0c => out.push_str("\\f"),
                b'"' | b'\\' | b'\n' | b'\r' | b'\t' => {
                    out.extend(byte.escape_ascii().map(char::from))
                }
                _ => _ = write!(out, "\\u{byte:04x}"),
            }
        }
        out.push_str(&text[written..]);
    }
    out.push('"');
}

struct Encoder<'a> {
    runtime: &'a Runtime,
    function: &'a str,
    pretty: bool,
    out: &'a mut String,
}

impl Encoder<'_> {
    #[inline]
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        match value {
            Value::Str(text) => quote(text, self.out),
            Value::Int(number) => self.out.push_str(itoa::Buffer::new().format(*number)),
            Value::Float(number) if number.get().is_finite() => {
                self.out.push_str(zmij::Buffer::new().format_finite(number.get()));
            }
            Value::Null => self.out.push_str("null"),
            Value::True => self.out.push_str("true"),
            Value::False => self.out.push_str("false"),
            _ if depth % 16 == 15 => with_stack(|| self.compound(value, depth))?,
            _ => self.compound(value, depth)?,
        }
        self.runtime.reserve_growth(self.out.len(), 0)
    }

    fn compound(&mut self, value: &Value, depth: usize) -> Result<()> {
        match value {
            Value::List(list) => self.members(['[', ']'], list.iter(), depth, |encoder, item| {
                encoder.value(item, depth + 1)
            }),
            Value::Map(map) => self.object(map.iter(), depth),
            Value::Struct(record) => {
                let variant = (&Str::from(TYPE_KEY), &record.variant().name.clone().into());
                self.object([variant].into_iter().chain(record.iter()), depth)
            }
            Value::Decimal(number) => {
                _ = write!(self.out, "{}", **number);
                Ok(())
            }
            Value::Bytes(_) | Value::Secret(_) => self.value(&plain(value), depth),
            _ => Err(unwritable(self.function, "JSON", value)),
        }
    }

    #[inline]
    fn object<'v>(
        &mut self,
        entries: impl Iterator<Item = (&'v Str, &'v Value)>,
        depth: usize,
    ) -> Result<()> {
        self.members(['{', '}'], entries, depth, |encoder, (key, value)| {
            quote(key, encoder.out);
            encoder.out.push(':');
            if encoder.pretty {
                encoder.out.push(' ');
            }
            encoder.value(value, depth + 1)
        })
    }

    #[inline]
    fn members<T>(
        &mut self,
        [open, close]: [char; 2],
        members: impl Iterator<Item = T>,
        depth: usize,
        write: impl Fn(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.out.push(open);
        let mut is_empty = true;
        for member in members {
            if !std::mem::take(&mut is_empty) {
                self.out.push(',');
            }
            self.new_line(depth + 1)?;
            write(self, member)?;
        }
        if !is_empty {
            self.new_line(depth)?;
        }
        self.out.push(close);
        Ok(())
    }

    #[inline(always)]
    fn new_line(&mut self, depth: usize) -> Result<()> {
        if self.pretty {
            self.runtime.reserve_growth(self.out.len(), 0)?;
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n("  ", depth));
        }
        Ok(())
    }
}
