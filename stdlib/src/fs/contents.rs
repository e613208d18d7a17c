//! What files hold.

use std::io::{ErrorKind, Write};
use std::sync::Arc;

use ecko_eval::{Bytes, Data, Error, Native, Result, Str, Vm, native};

use crate::files::{self, Mode};
use crate::paths::to_path;
use crate::stream::Stream;

pub(super) static NATIVES: &[&Native] = &[&APPEND, &CREATE_NEW, &OPEN, &READ, &READ_BYTES, &WRITE];

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark. The mark is dropped, and line
/// ends stay as they are.
///
/// ```ecko
/// import std.fs
/// fs.write("note.txt", "hello")
/// print(fs.read("note.txt"))  # => hello
/// ```
#[native(module = "fs", needs = FsRead)]
fn read(vm: &mut Vm, path: &str) -> Result<Str> {
    files::read_text(vm, "fs.read", path)
}

/// The exact bytes of a file.
///
/// ```ecko
/// import std.fs
/// fs.write("accent.txt", "é")
/// print(len(fs.read_bytes("accent.txt")))  # => 2
/// ```
#[native(module = "fs", needs = FsRead)]
fn read_bytes(vm: &mut Vm, path: &str) -> Result<Bytes> {
    files::read_bytes(vm, "fs.read_bytes", path).map(Bytes::from)
}

/// Creates or replaces a file, from a string or bytes. Its directory must exist.
///
/// If the write fails, as on a full disk, the old file stays as it was. Links to it, its owner and
/// its permissions are kept. Readers see the old contents or the new, unless the file has to be
/// overwritten where it lies: if it has a hard link, an access list or an owner that cannot be given
/// to a new file, if its directory cannot be written, or if this program has it open for writing.
///
/// ```ecko
/// import std.fs
/// fs.write("state.txt", "old")
/// fs.write("state.txt", "new")
/// print(fs.read("state.txt"))  # => new
/// ```
#[native(module = "fs", needs = FsWrite)]
fn write(vm: &mut Vm, path: &str, data: Data) -> Result<()> {
    files::write_bytes(vm, "fs.write", path, &data)
}

/// Adds to the end of a file, creating it if need be.
///
/// ```ecko
/// import std.fs
/// fs.write("trail.txt", "a")
/// fs.append("trail.txt", "b")
/// print(fs.read("trail.txt"))  # => ab
/// ```
#[native(module = "fs", needs = FsWrite)]
fn append(vm: &mut Vm, path: &str, data: Data) -> Result<()> {
    files::write_in(Mode::Append, vm, "fs.append", path, &data)
}

/// Creates a file in one step, unless anything is there. Tells whether it did.
///
/// ```ecko
/// import std.fs
/// print(fs.create_new("job.lock", "mine"), fs.create_new("job.lock", "yours"))  # => true false
/// ```
#[native(module = "fs", needs = FsWrite)]
fn create_new(vm: &mut Vm, path: &str, data: Data) -> Result<bool> {
    let opened = files::open_place(vm, "fs.create_new", path, Mode::CreateNew)?;
    let _writing = files::watched(vm, path).writing();
    let fill = |mut file: std::fs::File| {
        // The failure to report is the first one.
        file.write_all(&data).inspect_err(|_| drop(std::fs::remove_file(to_path(path))))
    };
    match opened.and_then(fill) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(files::file_failure(vm, "fs.create_new", path, &error)),
    }
}

/// A stream over a file, for `std.io`. `mode` is `"r"` to read (the default, needs `fs:read`), or
/// with `fs:write`, `"w"` to empty it and write, `"a"` to append or `"x"` to create a file that is not there.
///
/// ```ecko
/// import std.fs
/// import std.io
/// io.write(fs.open("report.txt", "w"), "title\nbody")
/// print(io.read_line(fs.open("report.txt")))  # => title
/// ```
#[native(module = "fs")]
fn open(vm: &mut Vm, path: &str, mode: Option<&str>) -> Result<Arc<Stream>> {
    let mode = match mode.unwrap_or("r") {
        "r" => Mode::Read,
        "w" => Mode::Write,
        "a" => Mode::Append,
        "x" => Mode::CreateNew,
        other => {
            let modes = r#""r", "w", "a" or "x""#;
            return Err(Error::bug(format!("fs.open: the mode must be {modes}, got {other:?}")));
        }
    };
    let file = files::open_checked(vm, "fs.open", path, mode)?;
    let stream = Stream::opened(vm, file, mode, path);
    stream.map(Arc::new).map_err(|error| files::file_failure(vm, "fs.open", path, &error))
}
