//! The display and inspect forms.

use std::fmt::{self, Write};

use ecko_syntax::with_stack;

use super::{Str, Value};

/// The most bytes that `Display` and [`Value::inspect`] give before they end with `...`.
const LONGEST: usize = 64 << 20;
/// The most bytes of a value that an error message quotes.
const BRIEF: usize = 200;

/// How a value is turned into text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// As `print` shows it.
    Display,
    /// With strings quoted and number types told apart.
    Inspect,
}

/// Writes values, and fails once `room` bytes are used up.
pub(crate) struct Printer<'a, W> {
    pub(crate) out: &'a mut W,
    pub(crate) room: usize,
    pub(crate) form: Form,
}

impl<W: Write> Write for Printer<'_, W> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let Some(room) = self.room.checked_sub(text.len()) else {
            self.out.write_str(&text[..text.floor_char_boundary(self.room.min(BRIEF))])?;
            return Err(fmt::Error);
        };
        self.room = room;
        self.out.write_str(text)
    }
}

impl<W: Write> Printer<'_, W> {
    pub(crate) fn value(&mut self, value: &Value) -> fmt::Result {
        let inspect = self.form == Form::Inspect;
        match value {
            Value::Null => self.write_str("null"),
            Value::False => self.write_str("false"),
            Value::True => self.write_str("true"),
            Value::Int(number) => self.write_str(itoa::Buffer::new().format(*number)),
            Value::Float(number) => {
                let point = if inspect && number.get().fract() == 0.0 { ".0" } else { "" };
                write!(self, "{}{point}", number.get())
            }
            Value::Decimal(number) => {
                write!(self, "{}{}", **number, if inspect { "m" } else { "" })
            }
            Value::Str(text) if inspect => self.quoted(text),
            Value::Str(text) => self.write_str(text),
            Value::Bytes(bytes) => self.bytes(bytes),
            Value::List(list) => with_stack(|| {
                self.write_str("[")?;
                for (position, item) in list.iter().enumerate() {
                    self.write_str(if position == 0 { "" } else { ", " })?;
                    self.value(item)?;
                }
                self.write_str("]")
            }),
            Value::Map(map) => self.fields(&mut map.iter()),
            Value::Struct(record) => {
                self.write_str(&record.variant().name)?;
                if record.values().is_empty() { Ok(()) } else { self.fields(&mut record.iter()) }
            }
            Value::Range(range) => {
                write!(
                    self,
                    "{}..{}{}",
                    range.start,
                    if range.inclusive { "=" } else { "" },
                    range.end
                )
            }
            Value::Secret(_) => self.write_str("[secret]"),
            Value::Function(function) => match function.name() {
                Some(name) => write!(self, "<fn {name}>"),
                None => self.write_str("<fn>"),
            },
            Value::Module(module) => write!(self, "<module {}>", module.name()),
            Value::Handle(_)
                if let Some(Ok(text)) = value.as_instance().and_then(|it| it.text()) =>
            {
                self.write_str(&text)
            }
            Value::Handle(_) | Value::Variable(_) => write!(self, "<{}>", value.type_name()),
        }
    }

    fn fields(&mut self, fields: &mut dyn Iterator<Item = (&Str, &Value)>) -> fmt::Result {
        with_stack(|| {
            self.write_str("{")?;
            for (position, (key, value)) in fields.enumerate() {
                self.write_str(if position == 0 { "" } else { ", " })?;
                if self.form == Form::Inspect && !is_name(key) {
                    self.quoted(key)?;
                } else {
                    self.write_str(key)?;
                }
                self.write_str(": ")?;
                self.value(value)?;
            }
            self.write_str("}")
        })
    }

    fn quoted(&mut self, text: &str) -> fmt::Result {
        self.write_str("\"")?;
        let mut written = 0;
        for (at, letter) in text.match_indices(|c: char| c.is_control() || c == '"' || c == '\\') {
            self.write_str(&text[written..at])?;
            written = at + letter.len();
            write!(self, "{}", letter.escape_default())?;
        }
        self.write_str(&text[written..])?;
        self.write_str("\"")
    }

    fn bytes(&mut self, bytes: &[u8]) -> fmt::Result {
        self.write_str("b\"")?;
        for &byte in bytes {
            match byte {
                b'\'' => self.write_str("'")?,
                _ => write!(self, "{}", byte.escape_ascii())?,
            }
        }
        self.write_str("\"")
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

impl Value {
    /// The value in `form`, cut with `...` after about `room` bytes.
    pub fn show(&self, form: Form, room: usize) -> String {
        let mut text = String::new();
        if (Printer { out: &mut text, room, form }).value(self).is_err() {
            text.push_str("...");
        }
        text
    }

    /// The inspect form.
    pub fn inspect(&self) -> String {
        self.show(Form::Inspect, LONGEST)
    }

    /// The start of the inspect form, for a message.
    pub fn brief(&self) -> String {
        self.show(Form::Inspect, BRIEF)
    }
}

/// For messages. Text that a script gets comes from [`Vm::display`](crate::Vm::display), which
/// keeps to the allocation limit and waits for streams.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.show(Form::Display, LONGEST))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.inspect())
    }
}
