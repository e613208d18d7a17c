//! `std.io`: the verbs of every stream.

use std::sync::Arc;

use ecko_eval::{
    Bytes, Console, Data, Error, Millis, Native, NativeModule, Result, Str, Value, Vm, native,
};

use crate::stream::{PIECE, Stream};

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.io",
    "Streams: files, sockets, the pipes of a child, streamed HTTP bodies and the console.\n\n\
     All reads share one buffer, so they can be mixed. A clean end gives `null`; any failure raises \
     `io`. `for piece in stream` yields what `read` would. A stream closes when its last reference \
     goes.",
    &[&[
        &CLOSE,
        &LIMIT,
        &LINES,
        &PRINT,
        &READ,
        &READ_ALL,
        &READ_EXACT,
        &READ_LINE,
        &READ_TEXT,
        &READ_UNTIL,
        &SEEK,
        &STDERR,
        &STDIN,
        &STDOUT,
        &TELL,
        &TIMEOUT,
        &WRITE,
    ]],
);

fn piece_size(function: &str, size: Option<usize>) -> Result<usize> {
    match size {
        Some(0) => Err(Error::bug(format!("{function}: the size must be at least 1"))),
        _ => Ok(size.unwrap_or(PIECE)),
    }
}

fn or_stdin(vm: &Vm, stream: Option<Arc<Stream>>) -> Arc<Stream> {
    stream.unwrap_or_else(|| Stream::stdin(vm))
}

/// The bytes of one read: from 1 to `size`, which is 65536 by default and at most 1 MiB.
///
/// ```ecko
/// import std.fs
/// import std.io
/// fs.write("letters.txt", "abc")
/// print(string(io.read(fs.open("letters.txt"), 2)))  # => ab
/// ```
#[native(module = "io")]
fn read(vm: &mut Vm, stream: &Stream, size: Option<usize>) -> Result<Option<Bytes>> {
    let size = piece_size("io.read", size)?;
    stream.read(vm, "io.read", |reading| reading.piece(size))
}

/// `read` as a string. It never splits a character.
///
/// ```ecko
/// import std.fs
/// import std.io
/// fs.write("word.txt", "café")
/// print(io.read_text(fs.open("word.txt"), 4))  # => caf
/// ```
#[native(module = "io")]
fn read_text(vm: &mut Vm, stream: &Stream, size: Option<usize>) -> Result<Option<Str>> {
    let size = piece_size("io.read_text", size)?;
    stream.read(vm, "io.read_text", |reading| reading.text(size))
}

/// The next line without its `\n` or `\r\n`, from standard input by default.
///
/// ```ecko
/// import std.fs
/// import std.io
/// fs.write("two.txt", "one\r\ntwo")
/// print(io.read_line(fs.open("two.txt")))  # => one
/// ```
#[native(module = "io")]
fn read_line(vm: &mut Vm, stream: Option<Arc<Stream>>) -> Result<Option<Str>> {
    or_stdin(vm, stream).read(vm, "io.read_line", |reading| reading.line())
}

/// The lines of a stream, or of standard input, read one at a time by `for`.
///
/// ```ecko
/// import std.fs
/// import std.io
/// fs.write("numbers.txt", "1\n2\n3\n")
/// mut total = 0
/// for line in io.lines(fs.open("numbers.txt")) { total = total + int(line) }
/// print(total)  # => 6
/// ```
#[native(module = "io")]
fn lines(vm: &mut Vm, stream: Option<Arc<Stream>>) -> Arc<Stream> {
    Arc::new(or_stdin(vm, stream).lines())
}

/// Exactly `count` bytes. `null` if the stream had ended, and `io` if it ends part of the way.
///
/// ```ecko
/// import std.fs
/// import std.io
/// fs.write("header.bin", "GIF89a")
/// print(string(io.read_exact(fs.open("header.bin"), 3)))  # => GIF
/// ```
#[native(module = "io")]
fn read_exact(vm: &mut Vm, stream: &Stream, count: usize) -> Result<Option<Bytes>> {
    stream.read(vm, "io.read_exact", |reading| reading.exact(count))
}

/// The bytes up to and including `delimiter`. The end is treated as by `read_exact`.
///
/// ```ecko
/// import std.fs
/// import std.io
/// fs.write("fields.txt", "a;b;")
/// print(string(io.read_until(fs.open("fields.txt"), ";")))  # => a;
/// ```
#[native(module = "io")]
fn read_until(vm: &mut Vm, stream: &Stream, delimiter: Data) -> Result<Option<Bytes>> {
    if delimiter.is_empty() {
        return Err(Error::bug("io.read_until: the delimiter is empty"));
    }
    stream.read(vm, "io.read_until", |reading| reading.until(&delimiter))
}

/// The rest of a stream, or of standard input, as one string.
///
/// ```ecko
/// import std.fs
/// import std.io
/// fs.write("letter.txt", "Dear you,\nhello")
/// let letter = fs.open("letter.txt")
/// io.read_line(letter)
/// print(io.read_all(letter))  # => hello
/// ```
#[native(module = "io")]
fn read_all(vm: &mut Vm, stream: Option<Arc<Stream>>) -> Result<Str> {
    or_stdin(vm, stream).read(vm, "io.read_all", |reading| reading.rest())
}

/// Writes all of a string or bytes, and returns the number of bytes.
///
/// The `ecko` command gathers small writes to a file, for at most 50 ms. They are in the file before
/// the program uses any file, starts another, waits, sends output or ends, also by a signal that can
/// be caught. If they then fail, the next use of the stream or of any file raises `io`, and with none
/// the program exits with 1.
///
/// ```ecko
/// import std.fs
/// import std.io
/// print(io.write(fs.open("out.txt", "w"), "café"))  # => 5
/// ```
#[native(module = "io")]
fn write(vm: &mut Vm, stream: &Stream, data: Data) -> Result<usize> {
    stream.write(vm, &data).map_err(|error| Stream::failure(vm, "io.write", &error))?;
    Ok(data.len())
}

/// Gives each later read or write `ms` milliseconds, or with 0 any time, and returns the stream.
/// What had arrived before a timeout can still be read.
///
/// ```ecko
/// import std.io
/// print(io.timeout(io.stdout(), 0))  # => <stream>
/// ```
#[native(module = "io")]
fn timeout(stream: Arc<Stream>, ms: Millis) -> Arc<Stream> {
    stream.set_timeout(ms.0);
    stream
}

/// Closes a stream. Using it again, even to close it, raises `io`.
///
/// ```ecko
/// import std.fs
/// import std.io
/// let file = fs.open("done.txt", "w")
/// io.close(file)
/// print(try { io.write(file, "more") } catch (e) { e.kind })  # => io
/// ```
#[native(module = "io")]
fn close(vm: &mut Vm, stream: &Stream) -> Result<()> {
    stream.close().map_err(|error| Stream::failure(vm, "io.close", &error))
}

/// The offset in a file of the next byte to be read or written.
///
/// ```ecko
/// import std.fs
/// import std.io
/// fs.write("rows.txt", "one\ntwo\n")
/// let rows = fs.open("rows.txt")
/// io.read_line(rows)
/// print(io.tell(rows))  # => 4
/// ```
#[native(module = "io")]
fn tell(vm: &mut Vm, stream: &Stream) -> Result<i64> {
    Ok(stream.read(vm, "io.tell", |reading| reading.tell())? as i64)
}

/// Moves to an offset from the start of a file.
///
/// ```ecko
/// import std.fs
/// import std.io
/// fs.write("digits.txt", "0123456789")
/// let digits = fs.open("digits.txt")
/// io.seek(digits, 7)
/// print(io.read_all(digits))  # => 789
/// ```
#[native(module = "io")]
fn seek(vm: &mut Vm, stream: &Stream, offset: usize) -> Result<()> {
    ecko_eval::Deed::Contents(format_args!("seek {offset}")).announce();
    stream.read(vm, "io.seek", |reading| reading.seek(offset as u64))
}

/// A stream of the next `count` bytes of another, which moves on by just what this one yields.
/// Closing it leaves the other open.
///
/// ```ecko
/// import std.fs
/// import std.io
/// fs.write("parts.txt", "headbody")
/// let parts = fs.open("parts.txt")
/// print(io.read_all(io.limit(parts, 4)), io.read_all(parts))  # => head body
/// ```
#[native(module = "io")]
fn limit(vm: &mut Vm, stream: &Stream, count: usize) -> Result<Arc<Stream>> {
    stream
        .limit(count as u64)
        .map(Arc::new)
        .map_err(|error| Stream::failure(vm, "io.limit", &error))
}

/// Standard input.
///
/// ```ecko
/// import std.io
/// print(type_of(io.stdin()))  # => stream
/// ```
#[native(module = "io")]
fn stdin(vm: &mut Vm) -> Arc<Stream> {
    Stream::stdin(vm)
}

/// Standard output. It keeps order with `print`.
///
/// ```ecko
/// import std.io
/// io.write(io.stdout(), "ready\n")  # => ready
/// ```
#[native(module = "io")]
fn stdout(vm: &mut Vm) -> Arc<Stream> {
    Stream::console(vm, Console::Out)
}

/// Standard error.
///
/// ```ecko
/// import std.io
/// print(io.write(io.stderr(), "careful\n"))  # => 8
/// ```
#[native(module = "io")]
fn stderr(vm: &mut Vm) -> Arc<Stream> {
    Stream::console(vm, Console::Err)
}

/// The global `print`.
///
/// ```ecko
/// import std.io
/// io.print("total", 3)  # => total 3
/// ```
#[native(module = "io")]
fn print(vm: &mut Vm, #[rest] values: &[Value]) -> Result<()> {
    crate::builtins::control::print(vm, values)
}
