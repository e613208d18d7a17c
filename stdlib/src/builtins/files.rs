//! Builtins that read and write whole files.

use ecko_eval::{Data, Native, Result, Str, Vm, native};

use crate::files::{read_text, write_bytes};

pub(crate) static NATIVES: &[&Native] = &[&READ_FILE, &WRITE_FILE];

/// The text of a file. The same as `fs.read`.
///
/// ```ecko
/// write_file("greeting.txt", "hello")
/// print(read_file("greeting.txt"))  # => hello
/// ```
#[native(needs = FsRead)]
fn read_file(vm: &mut Vm, path: &str) -> Result<Str> {
    read_text(vm, "read_file", path)
}

/// Creates or replaces a file, from a string or bytes. If that fails, the old one stays. The same as
/// `fs.write`.
///
/// ```ecko
/// write_file("count.txt", "3")
/// print(int(read_file("count.txt")) + 1)  # => 4
/// ```
#[native(needs = FsWrite)]
fn write_file(vm: &mut Vm, path: &str, data: Data) -> Result<()> {
    write_bytes(vm, "write_file", path, &data)
}
