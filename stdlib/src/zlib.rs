//! `std.zlib`.

use std::io::Read;

use ecko_eval::{Bytes, Data, Error, Native, NativeModule, Result, Vm, native};
use flate2::Compression;
use flate2::bufread::{DeflateDecoder, DeflateEncoder, GzEncoder, MultiGzDecoder};

use crate::data::malformed;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.zlib",
    "Compression. Input that is corrupt, cut short, empty or followed by other bytes raises `parse`. \
     Output stops with `limit` at the allocation limit, whatever size the input claims.",
    &[&[&DEFLATE, &GUNZIP, &GZIP, &INFLATE]],
);

fn compression(function: &str, level: Option<i64>) -> Result<Compression> {
    match level.unwrap_or(6) {
        level @ 0..=9 => Ok(Compression::new(level as u32)),
        level => Err(Error::bug(format!("{function}: the level must be 0 to 9, got {level}"))),
    }
}

/// All that `coder` gives, counted as it comes.
fn drain(vm: &Vm, function: &str, format: &str, coder: &mut dyn Read) -> Result<Bytes> {
    let (mut output, mut piece) = (Bytes::from(Vec::new()), vec![0; 1 << 15]);
    loop {
        let invalid =
            |error| malformed(function, format, format!("not valid {format} data: {error}"));
        let count = coder.read(&mut piece).map_err(invalid)?;
        if count == 0 {
            return Ok(output);
        }
        vm.poll()?;
        vm.runtime().reserve_growth(output.len() + count, count)?;
        output.extend_from_slice(&piece[..count]);
    }
}

/// The data compressed as raw DEFLATE (RFC 1951), with no zlib header. `level` is 0 to 9, by default 6.
///
/// ```ecko
/// import std.zlib
/// print(len(zlib.deflate("a" * 1000)) < 50)  # => true
/// ```
#[native(module = "zlib")]
fn deflate(vm: &mut Vm, data: Data, level: Option<i64>) -> Result<Bytes> {
    let function = "zlib.deflate";
    drain(vm, function, "deflate", &mut DeflateEncoder::new(data.0, compression(function, level)?))
}

/// The contents of gzip data, with those of all its members if it has several.
///
/// ```ecko
/// import std.zlib
/// print(zlib.gunzip(zlib.gzip("one ") + zlib.gzip("two")))  # => b"one two"
/// ```
#[native(module = "zlib")]
fn gunzip(vm: &mut Vm, bytes: &[u8]) -> Result<Bytes> {
    drain(vm, "zlib.gunzip", "gzip", &mut MultiGzDecoder::new(bytes))
}

/// The data compressed as gzip (RFC 1952), with no name or time. `level` is 0 to 9, by default 6.
///
/// ```ecko
/// import std.zlib
/// print(zlib.gzip("text")[..2])  # => b"\x1f\x8b"
/// ```
#[native(module = "zlib")]
fn gzip(vm: &mut Vm, data: Data, level: Option<i64>) -> Result<Bytes> {
    let function = "zlib.gzip";
    drain(vm, function, "gzip", &mut GzEncoder::new(data.0, compression(function, level)?))
}

/// The contents of raw DEFLATE data.
///
/// ```ecko
/// import std.zlib
/// print(string(zlib.inflate(zlib.deflate("text"))))  # => text
/// ```
#[native(module = "zlib")]
fn inflate(vm: &mut Vm, bytes: &[u8]) -> Result<Bytes> {
    let mut decoder = DeflateDecoder::new(bytes);
    let contents = drain(vm, "zlib.inflate", "deflate", &mut decoder)?;
    match decoder.into_inner().len() {
        0 => Ok(contents),
        extra => Err(malformed(
            "zlib.inflate",
            "deflate",
            format!("{extra} byte(s) follow the end of the data"),
        )),
    }
}
