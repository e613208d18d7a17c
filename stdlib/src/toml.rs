//! `std.toml`.

use std::fmt::Write;

use ecko_eval::{
    Error, List, Map, Native, NativeModule, Result, Runtime, Str, Value, Vm, native, with_stack,
};
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_writer::{ToTomlKey, ToTomlValue, TomlStringBuilder};

use crate::data::{self, malformed_at, plain, too_deep, unwritable, without_bom};
use crate::files;
use crate::number::is_out_of_range;
use crate::refusals::wrong_type;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.toml",
    "Reads and writes TOML. Tables are maps, and dates and times are strings. Malformed text raises \
     `parse`, with `format`, `line` and, for a file, `path`.",
    &[&[&PARSE, &READ, &STRINGIFY, &WRITE]],
);

/// The map that a TOML document stands for.
///
/// ```ecko
/// import std.toml
/// print(toml.parse("[server]\nport = 8080"))  # => {server: {port: 8080}}
/// ```
#[native(module = "toml", bulk)]
fn parse(vm: &mut Vm, text: &str) -> Result<Map> {
    decode(vm, "toml.parse", text)
}

/// `parse` of the file at `path`. Needs `fs:read`.
///
/// ```ecko
/// import std.toml
/// write_file("app.toml", "since = 2031-03-09")
/// print(toml.read("app.toml").since)  # => 2031-03-09
/// ```
#[native(module = "toml")]
fn read(vm: &mut Vm, path: &str) -> Result<Map> {
    data::read(vm, "toml.read", path, |vm, text| decode(vm, "toml.read", text))
}

/// A map as a TOML document with sorted keys. Decimals, bytes, structs and secrets are written as
/// `json.encode` writes them. TOML has no `null`, so one raises `bug`.
///
/// ```ecko
/// import std.toml
/// print(lines(toml.stringify({ db: { port: 5432 }, on: true })))  # => [on = true, , [db], port = 5432]
/// ```
#[native(module = "toml")]
fn stringify(vm: &mut Vm, map: &Value) -> Result<Str> {
    encode(vm, "toml.stringify", map)
}

/// Writes what `stringify` gives to the file at `path`, which is left alone if that fails. Needs
/// `fs:write`.
///
/// ```ecko
/// import std.toml
/// toml.write("app.toml", { name: "demo" })
/// print(trim(read_file("app.toml")))  # => name = "demo"
/// ```
#[native(module = "toml")]
fn write(vm: &mut Vm, path: &str, map: &Value) -> Result<()> {
    let text = encode(vm, "toml.write", map)?;
    files::write_bytes(vm, "toml.write", path, text.as_bytes())
}

fn decode(vm: &Vm, function: &str, text: &str) -> Result<Map> {
    data::reserve_tokens(vm, text, b"[]{},=.\n", 64)?;
    let text = &without_bom(text).replace("\r\n", "\n");
    let reader = Reader { function, text, limit: vm.runtime().limits().parse_depth };
    // The parser recurses, up to a depth limit of its own.
    ecko_eval::with_room(2 << 20, 8 << 20, || match DeTable::parse(text) {
        Ok(table) => reader.table(table.get_ref(), 1),
        Err(error) => Err(reader.error(error.message(), error.span().map_or(0, |span| span.start))),
    })
}

struct Reader<'a> {
    function: &'a str,
    text: &'a str,
    limit: usize,
}

impl Reader<'_> {
    fn error(&self, problem: &str, offset: usize) -> Error {
        malformed_at(self.function, "toml", problem, self.text, offset)
    }

    fn table(&self, table: &DeTable, depth: usize) -> Result<Map> {
        table.iter().map(|(key, value)| Ok((&**key.get_ref(), self.value(value, depth)?))).collect()
    }

    fn value(&self, value: &Spanned<DeValue>, depth: usize) -> Result<Value> {
        let fail = |problem: &str| self.error(problem, value.span().start);
        let out_of_range = || fail("number out of range");
        Ok(match value.get_ref() {
            DeValue::String(text) => (&**text).into(),
            DeValue::Boolean(truth) => (*truth).into(),
            DeValue::Datetime(time) => time.to_string().into(),
            DeValue::Integer(int) => {
                i64::from_str_radix(int.as_str(), int.radix()).map_err(|_| out_of_range())?.into()
            }
            DeValue::Float(float) => {
                let is_meant = |number: &f64| !is_out_of_range(float.as_str(), *number);
                float.as_str().parse().ok().filter(is_meant).ok_or_else(out_of_range)?.into()
            }
            _ if depth >= self.limit => return Err(fail(&too_deep(self.limit))),
            DeValue::Table(table) => with_stack(|| self.table(table, depth + 1))?.into(),
            DeValue::Array(items) => {
                let items = items.iter().map(|item| self.value(item, depth + 1));
                with_stack(|| items.collect::<Result<List>>())?.into()
            }
        })
    }
}

fn encode(vm: &mut Vm, function: &str, value: &Value) -> Result<Str> {
    let map = as_table(value).ok_or_else(|| wrong_type(function, "a map", value))?;
    vm.build_text(|vm, out| {
        Writer { runtime: vm.runtime(), function, path: Vec::new(), out }.table(&map)
    })
}

fn as_table(value: &Value) -> Option<Map> {
    match value {
        Value::Map(map) => Some(map.clone()),
        Value::Struct(_) => as_table(&plain(value)),
        _ => None,
    }
}

/// The tables that `value` is written as, each under a header, unless it fits after a `=`.
fn sections(value: &Value) -> Option<Vec<Map>> {
    match value {
        Value::List(items) if !items.is_empty() => items.iter().map(as_table).collect(),
        _ => as_table(value).map(|table| vec![table]),
    }
}

struct Writer<'a> {
    runtime: &'a Runtime,
    function: &'a str,
    /// The keys that lead to what is being written, as TOML spells them.
    path: Vec<String>,
    out: &'a mut String,
}

impl Writer<'_> {
    fn push(&mut self, text: &str) -> Result<()> {
        self.out.push_str(text);
        self.runtime.reserve_growth(self.out.len(), text.len())
    }

    fn under(&mut self, key: &str, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.path.push(key.to_toml_key());
        with_stack(|| write(self))?;
        self.path.pop();
        Ok(())
    }

    fn table(&mut self, table: &Map) -> Result<()> {
        let mut later = Vec::new();
        for (key, value) in table.iter() {
            match sections(value) {
                Some(sections) => later.push((key, matches!(value, Value::List(_)), sections)),
                None => self.entry(key, value).and_then(|()| self.push("\n"))?,
            }
        }
        for (key, is_list, sections) in later {
            let (open, close) = if is_list { ("[[", "]]") } else { ("[", "]") };
            self.under(key, |writer| {
                sections.iter().try_for_each(|section| {
                    let gap = if writer.out.is_empty() { "" } else { "\n" };
                    writer.push(&format!("{gap}{open}{}{close}\n", writer.path.join(".")))?;
                    writer.table(section)
                })
            })?;
        }
        Ok(())
    }

    fn entry(&mut self, key: &str, value: &Value) -> Result<()> {
        _ = write!(self.out, "{} = ", key.to_toml_key());
        self.under(key, |writer| writer.inline(value))
    }

    fn inline(&mut self, value: &Value) -> Result<()> {
        match plain(value) {
            Value::Str(text) => {
                self.push(&TomlStringBuilder::new(&text).as_basic().to_toml_value())
            }
            Value::Float(number) => {
                self.push(&zmij::Buffer::new().format(number.get()).to_lowercase())
            }
            // Without a point this would be a TOML integer, which has 64 bits.
            Value::Decimal(number) if number.scale() == 0 && i64::try_from(*number).is_err() => {
                self.push(&format!("{value}.0"))
            }
            Value::True | Value::False | Value::Int(_) | Value::Decimal(_) => {
                self.push(&value.to_string())
            }
            Value::List(items) => {
                self.push("[")?;
                for (position, item) in items.iter().enumerate() {
                    self.push(if position == 0 { "" } else { ", " })?;
                    with_stack(|| self.inline(item))?;
                }
                self.push("]")
            }
            Value::Map(map) => {
                self.push("{")?;
                for (position, (key, value)) in map.iter().enumerate() {
                    self.push(if position == 0 { " " } else { ", " })?;
                    self.entry(key, value)?;
                }
                self.push(if map.is_empty() { "}" } else { " }" })
            }
            Value::Null => {
                let (function, key) = (self.function, self.path.join("."));
                Err(Error::bug(format!(
                    "{function}: TOML has no null, but there is one at '{key}'"
                )))
            }
            _ => Err(unwritable(self.function, "TOML", value)),
        }
    }
}
