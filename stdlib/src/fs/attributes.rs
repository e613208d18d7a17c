//! What the system knows about a file.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::time::{Duration, UNIX_EPOCH};

use ecko_eval::{Capability, Error, Map, Native, Result, Vm, map, native};

use crate::files::{Links, Place};

pub(super) static NATIVES: &[&Native] = &[
    &CHMOD,
    &CHOWN,
    &EXISTS,
    &IS_DIR,
    &IS_FILE,
    &IS_SYMLINK,
    &MODE,
    &MODIFIED,
    &OWNER,
    &SET_MODIFIED,
    &SIZE,
];

fn links(follow: Option<bool>) -> Links {
    if follow.unwrap_or(true) { Links::Follow } else { Links::Keep }
}

/// Has `judge` look at a path's metadata, or at why there is none.
fn inspect<T>(
    vm: &Vm,
    function: &str,
    path: &str,
    links: Links,
    judge: impl FnOnce(io::Result<Metadata>) -> io::Result<T>,
) -> Result<T> {
    Place::of(vm, function, path, Capability::FsRead, links)?.apply(|path| {
        judge(if links == Links::Follow { fs::metadata(path) } else { fs::symlink_metadata(path) })
    })
}

fn is(
    vm: &Vm,
    function: &str,
    path: &str,
    links: Links,
    test: fn(&Metadata) -> bool,
) -> Result<bool> {
    inspect(vm, function, path, links, |found| match found {
        // Something may well be there.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(error),
        _ => Ok(found.is_ok_and(|found| test(&found))),
    })
}

/// Unix milliseconds, rounded down.
pub(super) fn modified_ms(found: &Metadata) -> io::Result<i64> {
    let nanos = match found.modified()?.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    };
    i64::try_from(nanos.div_euclid(1_000_000)).map_err(io::Error::other)
}

/// Whether anything is there. With `follow: false`, a link to nothing counts. A path inside a
/// directory that may not be entered raises, here and in `is_file` and the like.
///
/// ```ecko
/// import std.fs
/// print(fs.exists("."), fs.exists("no-such-file"))  # => true false
/// ```
#[native(module = "fs", needs = FsRead)]
fn exists(vm: &mut Vm, path: &str, #[named] follow: Option<bool>) -> Result<bool> {
    is(vm, "fs.exists", path, links(follow), |_| true)
}

/// Whether a regular file is there.
///
/// ```ecko
/// import std.fs
/// print(fs.is_file("."))  # => false
/// ```
#[native(module = "fs", needs = FsRead)]
fn is_file(vm: &mut Vm, path: &str) -> Result<bool> {
    is(vm, "fs.is_file", path, Links::Follow, Metadata::is_file)
}

/// Whether a directory is there.
///
/// ```ecko
/// import std.fs
/// print(fs.is_dir("."))  # => true
/// ```
#[native(module = "fs", needs = FsRead)]
fn is_dir(vm: &mut Vm, path: &str) -> Result<bool> {
    is(vm, "fs.is_dir", path, Links::Follow, Metadata::is_dir)
}

/// Whether a symbolic link is there.
///
/// ```ecko
/// import std.fs
/// fs.symlink("nowhere", "dangling")
/// print(fs.is_symlink("dangling"))  # => true
/// ```
#[native(module = "fs", needs = FsRead)]
fn is_symlink(vm: &mut Vm, path: &str) -> Result<bool> {
    is(vm, "fs.is_symlink", path, Links::Keep, Metadata::is_symlink)
}

/// The size in bytes.
///
/// ```ecko
/// import std.fs
/// fs.write("five.txt", "12345")
/// print(fs.size("five.txt"))  # => 5
/// ```
#[native(module = "fs", needs = FsRead)]
fn size(vm: &mut Vm, path: &str) -> Result<i64> {
    inspect(vm, "fs.size", path, Links::Follow, |found| Ok(found?.len() as i64))
}

/// When it was last changed, in Unix milliseconds.
///
/// ```ecko
/// import std.fs
/// print(fs.modified(".") > 0)  # => true
/// ```
#[native(module = "fs", needs = FsRead)]
fn modified(vm: &mut Vm, path: &str) -> Result<i64> {
    inspect(vm, "fs.modified", path, Links::Follow, |found| modified_ms(&found?))
}

/// Sets when a file or directory was last changed, in Unix milliseconds.
///
/// ```ecko
/// import std.fs
/// fs.write("old.txt", "")
/// fs.set_modified("old.txt", 86_400_000)
/// print(fs.modified("old.txt"))  # => 86400000
/// ```
#[native(module = "fs", needs = FsWrite)]
fn set_modified(vm: &mut Vm, path: &str, ms: i64) -> Result<()> {
    let span = Duration::from_millis(ms.unsigned_abs());
    let time = if ms < 0 { UNIX_EPOCH.checked_sub(span) } else { UNIX_EPOCH.checked_add(span) };
    let time = time.ok_or_else(|| Error::bug(format!("fs.set_modified: {ms} is out of range")))?;
    Place::write(vm, "fs.set_modified", path)?.apply(|path| system::set_modified(path, time))
}

/// The permissions as a string of three octal digits, or four with special bits.
///
/// ```ecko
/// import std.fs
/// fs.write("shared.txt", "")
/// fs.chmod("shared.txt", "644")
/// print(fs.mode("shared.txt"))  # => 644
/// ```
#[native(module = "fs", needs = FsRead)]
fn mode(vm: &mut Vm, path: &str) -> Result<String> {
    inspect(vm, "fs.mode", path, Links::Follow, |found| {
        Ok(format!("{:03o}", system::mode(&found?)))
    })
}

/// Sets the permissions from a string such as `"644"` or `"2775"`.
///
/// ```ecko
/// import std.fs
/// fs.write("private.txt", "")
/// fs.chmod("private.txt", "600")
/// print(fs.mode("private.txt"))  # => 600
/// ```
#[native(module = "fs", needs = FsWrite)]
fn chmod(vm: &mut Vm, path: &str, mode: &str) -> Result<()> {
    let is_mode = matches!(mode.len(), 3 | 4) && !mode.starts_with('+');
    let bits = u32::from_str_radix(mode, 8).ok().filter(|_| is_mode).ok_or_else(|| {
        Error::bug(format!("fs.chmod: a mode is three or four octal digits, got {mode:?}"))
    })?;
    Place::write(vm, "fs.chmod", path)?.apply(|path| system::set_mode(path, bits))
}

/// `{ uid, gid }` of the owner. Unix only.
///
/// ```ecko
/// import std.fs
/// print(keys(fs.owner(".")))  # => [gid, uid]
/// ```
#[native(module = "fs", needs = FsRead)]
fn owner(vm: &mut Vm, path: &str, #[named] follow: Option<bool>) -> Result<Map> {
    let (uid, gid) = inspect(vm, "fs.owner", path, links(follow), |found| system::owner(&found?))?;
    Ok(map! { "uid" => uid, "gid" => gid })
}

/// Sets the owner and the group. Unix only.
///
/// ```ecko
/// import std.fs
/// fs.write("mine.txt", "")
/// let me = fs.owner("mine.txt")
/// fs.chown("mine.txt", me.uid, me.gid)
/// print(fs.owner("mine.txt") == me)  # => true
/// ```
#[native(module = "fs", needs = FsWrite)]
fn chown(
    vm: &mut Vm,
    path: &str,
    uid: usize,
    gid: usize,
    #[named] follow: Option<bool>,
) -> Result<()> {
    let (Ok(uid), Ok(gid)) = (u32::try_from(uid), u32::try_from(gid)) else {
        return Err(Error::bug("fs.chown: the id is too large"));
    };
    let links = links(follow);
    Place::of(vm, "fs.chown", path, Capability::FsWrite, links)?
        .apply(|path| system::set_owner(path, uid, gid, links))
}

#[cfg(unix)]
mod system {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, lchown};
    use std::path::Path;
    use std::time::SystemTime;

    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};

    use super::*;

    pub fn mode(found: &Metadata) -> u32 {
        found.mode() & 0o7777
    }

    pub fn set_mode(path: &Path, bits: u32) -> io::Result<()> {
        fs::set_permissions(path, fs::Permissions::from_mode(bits))
    }

    pub fn owner(found: &Metadata) -> io::Result<(u32, u32)> {
        Ok((found.uid(), found.gid()))
    }

    pub fn set_owner(path: &Path, uid: u32, gid: u32, links: Links) -> io::Result<()> {
        (if links == Links::Follow { chown } else { lchown })(path, Some(uid), Some(gid))
    }

    /// By path, since opening would block on a FIFO and fail on an unreadable file.
    pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
        let span = |span| Timespec::try_from(span).map_err(|_| ErrorKind::InvalidInput);
        let last_modification = match time.duration_since(UNIX_EPOCH) {
            Ok(after) => span(after)?,
            Err(before) => -span(before.duration())?,
        };
        let last_access = Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT };
        let times = Timestamps { last_access, last_modification };
        Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::empty())?)
    }
}

#[cfg(windows)]
mod system {
    use std::os::windows::fs::OpenOptionsExt;
    use std::path::Path;
    use std::time::SystemTime;

    use super::*;

    pub fn mode(found: &Metadata) -> u32 {
        if found.permissions().readonly() { 0o444 } else { 0o666 }
    }

    pub fn set_mode(path: &Path, bits: u32) -> io::Result<()> {
        let mut permissions = fs::metadata(path)?.permissions();
        permissions.set_readonly(bits & 0o200 == 0);
        fs::set_permissions(path, permissions)
    }

    pub fn owner(_found: &Metadata) -> io::Result<(u32, u32)> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn set_owner(_path: &Path, _uid: u32, _gid: u32, _links: Links) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
        // FILE_FLAG_BACKUP_SEMANTICS, without which a directory cannot be opened.
        fs::File::options().write(true).custom_flags(0x0200_0000).open(path)?.set_modified(time)
    }
}
