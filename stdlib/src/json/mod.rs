//! `std.json`.

mod decode;
mod encode;
mod typed;

use ecko_eval::{Native, NativeModule, Result, Str, Value, Vm, native};

pub use self::decode::decode_json;
pub use self::encode::encode_json;
pub(crate) use self::encode::quote;
use crate::{data, files};

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.json",
    "Reads and writes JSON. Malformed text raises `parse`, with `format`, `line` and, for a file, \
     `path`. A byte order mark is ignored, and a file may be UTF-16.",
    &[&[&DECODE, &ENCODE, &READ, &WRITE]],
);

/// The value that the text stands for. Whole numbers become ints, or decimals if an int cannot hold
/// them. Other numbers become floats, or exact decimals with `decimal: true`. A number out of
/// their range raises `parse`, and so does a key that is repeated with another value.
///
/// `into: Claim` gives a record of that type, read as a model's reply is, and `into: [Claim]` a list
/// of them. For a type with several variants, name any one. What does not fit raises `parse`.
///
/// ```ecko
/// import std.json
/// print(json.decode("[1, 2.50]"), json.decode("2.50", decimal: true))  # => [1, 2.5] 2.50
/// type Item { price: Decimal }
/// print(json.decode(json.encode(Item(4.50m)), into: Item) == Item(4.50m))  # => true
/// ```
#[native(module = "json")]
fn decode(
    vm: &mut Vm,
    text: &str,
    #[named] decimal: Option<bool>,
    #[named] into: Option<&Value>,
) -> Result<Value> {
    typed::decode(vm, "json.decode", text, decimal, into)
}

/// The value as JSON with sorted keys: compact, or indented by two with `pretty: true`.
///
/// A decimal is a number with its own digits, bytes are a base64 string, a secret is `"[secret]"`,
/// and a struct is an object whose `"__type__"` is its variant. A function, range, handle, NaN or
/// infinity raises `bug`.
///
/// ```ecko
/// import std.json
/// print(json.encode({ price: 4.50m, id: Some(7) }))  # => {"id":{"__type__":"Some","value":7},"price":4.50}
/// ```
#[native(module = "json")]
fn encode(vm: &mut Vm, value: &Value, #[named] pretty: Option<bool>) -> Result<Str> {
    encode_json(vm, "json.encode", value, pretty == Some(true))
}

/// `decode` of the file at `path`. Needs `fs:read`.
///
/// ```ecko
/// import std.json
/// write_file("sizes.json", "[1, 2]")
/// print(json.read("sizes.json"))  # => [1, 2]
/// ```
#[native(module = "json")]
fn read(
    vm: &mut Vm,
    path: &str,
    #[named] decimal: Option<bool>,
    #[named] into: Option<&Value>,
) -> Result<Value> {
    data::read(vm, "json.read", path, |vm, text| {
        typed::decode(vm, "json.read", text, decimal, into)
    })
}

/// Writes what `encode` gives to the file at `path`, which is left alone if that fails. Needs
/// `fs:write`.
///
/// ```ecko
/// import std.json
/// json.write("state.json", { runs: 1 })
/// print(read_file("state.json"))  # => {"runs":1}
/// ```
#[native(module = "json")]
fn write(vm: &mut Vm, path: &str, value: &Value, #[named] pretty: Option<bool>) -> Result<()> {
    let text = encode_json(vm, "json.write", value, pretty == Some(true))?;
    files::write_bytes(vm, "json.write", path, text.as_bytes())
}
