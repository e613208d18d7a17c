//! `std.yaml`.

mod decode;
mod encode;

use ecko_eval::{Native, NativeModule, Result, Str, Value, Vm, native};

use self::decode::decode;
use self::encode::encode;
use crate::{data, files};

pub use self::decode::decode as decode_yaml;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.yaml",
    "Reads and writes one YAML document of plain data. Malformed text raises `parse`, with `format`, \
     `line` and, for a file, `path`.",
    &[&[&PARSE, &READ, &STRINGIFY, &WRITE]],
);

/// The value that a YAML document stands for, or `null` if it is empty.
///
/// It follows the core schema of YAML 1.2, so `no`, `on` and dates are strings. Keys become strings,
/// and aliases and `<<` are expanded. A second document, a repeated key, a key that is not a scalar
/// or a custom tag raises `parse`.
///
/// ```ecko
/// import std.yaml
/// print(yaml.parse("ports: [80, 443]\ncountry: no"))  # => {country: no, ports: [80, 443]}
/// ```
#[native(module = "yaml", bulk)]
fn parse(vm: &mut Vm, text: &str) -> Result<Value> {
    decode(vm, "yaml.parse", text)
}

/// `parse` of the file at `path`. Needs `fs:read`.
///
/// ```ecko
/// import std.yaml
/// write_file("steps.yaml", "- build\n- test\n")
/// print(yaml.read("steps.yaml"))  # => [build, test]
/// ```
#[native(module = "yaml")]
fn read(vm: &mut Vm, path: &str) -> Result<Value> {
    data::read(vm, "yaml.read", path, |vm, text| decode(vm, "yaml.read", text))
}

/// The value as YAML in block style, with sorted keys. A string is quoted if YAML 1.1 or 1.2 could read
/// it as anything else. Decimals, bytes, structs and secrets are written as `json.encode` writes them.
///
/// ```ecko
/// import std.yaml
/// print(lines(yaml.stringify({ name: "demo", country: "no" })))  # => [country: "no", name: demo]
/// ```
#[native(module = "yaml")]
fn stringify(vm: &mut Vm, value: &Value) -> Result<Str> {
    encode(vm, "yaml.stringify", value)
}

/// Writes what `stringify` gives to the file at `path`, which is left alone if that fails. Needs
/// `fs:write`.
///
/// ```ecko
/// import std.yaml
/// yaml.write("steps.yaml", ["build", "test"])
/// print(lines(read_file("steps.yaml")))  # => [- build, - test]
/// ```
#[native(module = "yaml")]
fn write(vm: &mut Vm, path: &str, value: &Value) -> Result<()> {
    let text = encode(vm, "yaml.write", value)?;
    files::write_bytes(vm, "yaml.write", path, text.as_bytes())
}
