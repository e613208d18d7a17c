//! `std.encoding`.

use std::fmt::Display;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use ecko_eval::{Bytes, Data, Native, NativeModule, Result, Str, Value, Vm, native};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use crate::builtins::text::append;
use crate::data::{malformed, utf8};

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.encoding",
    "Base64, hex and URL encoding. The encoders take a string, as UTF-8, or bytes. Bad input raises \
     `parse`.",
    &[&[
        &BASE64_DECODE,
        &BASE64_DECODE_TEXT,
        &BASE64_ENCODE,
        &HEX_DECODE,
        &HEX_DECODE_TEXT,
        &HEX_ENCODE,
        &URL_DECODE,
        &URL_ENCODE,
    ]],
);

const RESERVED_IN_URLS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// `bytes` as a string, or as they are if they are no text in `charset`.
pub(crate) fn text_or_bytes(bytes: &[u8], charset: &'static encoding_rs::Encoding) -> Value {
    let text = charset.decode_without_bom_handling_and_without_replacement(bytes);
    text.map_or_else(|| Bytes::from(bytes).into(), |text| Value::from(&*text))
}

fn decoded(function: &str, format: &str, result: Result<Vec<u8>, impl Display>) -> Result<Vec<u8>> {
    result.map_err(|error| malformed(function, format, format!("not valid {format}: {error}")))
}

fn from_base64(function: &str, text: &str) -> Result<Vec<u8>> {
    decoded(function, "base64", STANDARD_PAD_INDIFFERENT.decode(text.replace(['\r', '\n'], "")))
}

/// The bytes that base64 text stands for. It may lack its padding and hold line breaks.
///
/// ```ecko
/// import std.encoding
/// print(encoding.base64_decode("AP8="))  # => b"\x00\xff"
/// ```
#[native(module = "encoding", bulk)]
fn base64_decode(text: &str) -> Result<Bytes> {
    from_base64("encoding.base64_decode", text).map(Bytes::from)
}

/// `base64_decode`, with the result read as UTF-8.
///
/// ```ecko
/// import std.encoding
/// print(encoding.base64_decode_text("aGVsbG8"))  # => hello
/// ```
#[native(module = "encoding", bulk)]
fn base64_decode_text(text: &str) -> Result<Str> {
    let function = "encoding.base64_decode_text";
    utf8(function, &from_base64(function, text)?)
}

/// Base64 in the standard alphabet, padded, on one line.
///
/// ```ecko
/// import std.encoding
/// print(encoding.base64_encode("hello"))  # => aGVsbG8=
/// ```
#[native(module = "encoding", bulk)]
fn base64_encode(vm: &mut Vm, data: Data) -> Result<String> {
    vm.runtime().reserve(data.len().div_ceil(3) * 4)?;
    Ok(STANDARD.encode(data.0))
}

/// The bytes that hex digits of either case stand for.
///
/// ```ecko
/// import std.encoding
/// print(encoding.hex_decode("00Ff"))  # => b"\x00\xff"
/// ```
#[native(module = "encoding", bulk)]
fn hex_decode(text: &str) -> Result<Bytes> {
    decoded("encoding.hex_decode", "hex", hex::decode(text)).map(Bytes::from)
}

/// `hex_decode`, with the result read as UTF-8.
///
/// ```ecko
/// import std.encoding
/// print(encoding.hex_decode_text("6869"))  # => hi
/// ```
#[native(module = "encoding", bulk)]
fn hex_decode_text(text: &str) -> Result<Str> {
    let function = "encoding.hex_decode_text";
    utf8(function, &decoded(function, "hex", hex::decode(text))?)
}

/// Two lowercase hex digits for each byte.
///
/// ```ecko
/// import std.encoding
/// print(encoding.hex_encode("hi"))  # => 6869
/// ```
#[native(module = "encoding", bulk)]
fn hex_encode(vm: &mut Vm, data: Data) -> Result<String> {
    vm.runtime().reserve(data.len() * 2)?;
    Ok(hex::encode(data.0))
}

/// The text with each `%XX` decoded. `+` and a stray `%` are left alone.
///
/// ```ecko
/// import std.encoding
/// print(encoding.url_decode("caf%C3%A9+100%"))  # => café+100%
/// ```
#[native(module = "encoding", bulk)]
fn url_decode(text: &str) -> Result<Str> {
    utf8("encoding.url_decode", &percent_decode_str(text).collect::<Vec<_>>())
}

/// The text with every byte but letters, digits and `-_.~` written as `%XX`.
///
/// ```ecko
/// import std.encoding
/// print(encoding.url_encode("a b&c=é"))  # => a%20b%26c%3D%C3%A9
/// ```
#[native(module = "encoding")]
fn url_encode(vm: &mut Vm, data: Data) -> Result<Str> {
    vm.build_text(|vm, out| {
        percent_encode(&data, RESERVED_IN_URLS).try_for_each(|part| append(vm, out, part))
    })
}
