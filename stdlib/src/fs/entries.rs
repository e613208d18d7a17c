//! Making, moving and removing what directories hold.

use std::fs;
use std::path::{Path, PathBuf, is_separator};

use ecko_eval::Capability::{FsRead, FsWrite};
use ecko_eval::{Error, Native, Result, Vm, native};

use crate::files::{Links, Place};
use crate::observer::Watched;
use crate::paths::{from_path, to_path};
use crate::replace::replace;

pub(super) static NATIVES: &[&Native] =
    &[&CANONICAL, &COPY, &MKDIR, &READLINK, &REMOVE, &RENAME, &SYMLINK, &TEMP_DIR, &TEMP_FILE];

/// A name in a directory that the caller may change.
fn entry<'a>(vm: &Vm, function: &'a str, path: &'a str) -> Result<Place<'a>> {
    Place::of(vm, function, path, FsWrite, Links::Keep)
}

/// Creates a directory and its parents. One that exists is fine.
///
/// ```ecko
/// import std.fs
/// fs.mkdir("build/out")
/// print(fs.is_dir("build/out"))  # => true
/// ```
#[native(module = "fs", needs = FsWrite)]
fn mkdir(vm: &mut Vm, path: &str) -> Result<()> {
    Place::write(vm, "fs.mkdir", path)?.apply(fs::create_dir_all)
}

/// Removes a file, a link, or a directory with all that is in it. Links are never followed. It
/// refuses the root, and a path that ends in `.` or `..`.
///
/// ```ecko
/// import std.fs
/// fs.mkdir("scratch/deep")
/// fs.remove("scratch")
/// print(fs.exists("scratch"))  # => false
/// ```
#[native(module = "fs", needs = FsWrite)]
fn remove(vm: &mut Vm, path: &str) -> Result<()> {
    let place = entry(vm, "fs.remove", path)?;
    let name = path.split(is_separator).rfind(|name| !name.is_empty());
    if matches!(name, None | Some("." | "..")) || place.path.file_name().is_none() {
        return Err(place.error("refusing to remove the root, '', '.' or '..'"));
    }
    // Without any last separator, with which the system would follow a link.
    let path: PathBuf = place.path.components().collect();
    let is_dir = place.outcome(fs::symlink_metadata(&path))?.is_dir();
    place.outcome(if is_dir { fs::remove_dir_all(path) } else { fs::remove_file(path) })
}

/// Copies one file with its permissions, replacing `to` as `write` does. Needs `fs:read` for `from` as well.
///
/// ```ecko
/// import std.fs
/// fs.write("original.txt", "same")
/// fs.copy("original.txt", "copy.txt")
/// print(fs.read("copy.txt"))  # => same
/// ```
#[native(module = "fs", needs = FsWrite)]
fn copy(vm: &mut Vm, from: &str, to: &str) -> Result<()> {
    let (from, to) = (Place::read(vm, "fs.copy", from)?, Place::write(vm, "fs.copy", to)?);
    if !from.apply(fs::metadata)?.is_file() {
        return Err(from.error("not a regular file"));
    }
    let mut source = from.apply(same_file::Handle::from_path)?;
    if to.path.is_file() && same_file::Handle::from_path(&to.path).is_ok_and(|to| to == source) {
        return Err(to.error("can't copy a file onto itself"));
    }
    let permissions = from.outcome(source.as_file().metadata())?.permissions();
    vm.blocking(|_| match to.regular_target() {
        Some(target) => to.outcome(replace(&target, source.as_file_mut(), Some(permissions))),
        None => to.outcome(fs::copy(&from.path, &to.path)).map(drop),
    })
}

/// Moves a file or directory in one step, replacing a file at `to`.
///
/// ```ecko
/// import std.fs
/// fs.write("draft.txt", "done")
/// fs.rename("draft.txt", "final.txt")
/// print(fs.exists("draft.txt"), fs.read("final.txt"))  # => false done
/// ```
#[native(module = "fs", needs = FsWrite)]
fn rename(vm: &mut Vm, from: &str, to: &str) -> Result<()> {
    let (from, to) = (entry(vm, "fs.rename", from)?, entry(vm, "fs.rename", to)?);
    fs::rename(&from.path, &to.path).or_else(|error| {
        from.apply(fs::symlink_metadata)?;
        to.outcome(Err(error))
    })
}

/// Makes `link` a symbolic link that holds `target` exactly as given.
///
/// ```ecko
/// import std.fs
/// fs.write("v2.txt", "two")
/// fs.symlink("v2.txt", "latest.txt")
/// print(fs.read("latest.txt"))  # => two
/// ```
#[native(module = "fs", needs = FsWrite)]
fn symlink(vm: &mut Vm, target: &str, link: &str) -> Result<()> {
    entry(vm, "fs.symlink", link)?.apply(|link| make_link(&to_path(target), link))
}

#[cfg(unix)]
fn make_link(target: &Path, link: &Path) -> std::io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
fn make_link(target: &Path, link: &Path) -> std::io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    (if link.with_file_name(target).is_dir() { symlink_dir } else { symlink_file })(target, link)
}

/// What a symbolic link holds, whether or not anything is there.
///
/// ```ecko
/// import std.fs
/// fs.symlink("../elsewhere", "pointer")
/// print(fs.readlink("pointer"))  # => ../elsewhere
/// ```
#[native(module = "fs", needs = FsRead)]
fn readlink(vm: &mut Vm, path: &str) -> Result<String> {
    let place = Place::of(vm, "fs.readlink", path, FsRead, Links::Keep)?;
    place.apply(fs::read_link).map(from_path)
}

/// The absolute path with links and `..` resolved. It must exist.
///
/// ```ecko
/// import std.fs
/// fs.mkdir("inner")
/// print(fs.canonical("inner/..") == fs.canonical("."))  # => true
/// ```
#[native(module = "fs", needs = FsRead)]
fn canonical(vm: &mut Vm, path: &str) -> Result<String> {
    Place::read(vm, "fs.canonical", path)?.apply(fs::canonicalize).map(from_path)
}

/// Has `make` create something in the system's temporary directory.
fn temporary(
    vm: &Vm,
    function: &str,
    make: impl FnOnce(&mut tempfile::Builder, PathBuf) -> std::io::Result<PathBuf>,
) -> Result<String> {
    let chosen = vm.runtime().state::<crate::Process>().setting("TMPDIR");
    let root = chosen.unwrap_or_else(|| from_path(std::env::temp_dir()));
    let place = Place::check(&vm.grants(), function, &root, FsWrite, Links::Follow)?;
    let root = place.apply(fs::canonicalize)?;
    let made = place.outcome(make(tempfile::Builder::new().prefix("ecko-"), root))?;
    // Its name was not known any sooner.
    drop(Watched::new(vm.runtime(), &made).writing());
    Ok(from_path(made))
}

/// Creates a new, private, empty directory among the system's temporary files, and returns its
/// path. Removing it is up to the script.
///
/// ```ecko
/// import std.fs
/// let work = fs.temp_dir()
/// print(fs.list_dir(work))  # => []
/// fs.remove(work)
/// ```
#[native(module = "fs", needs = FsWrite)]
fn temp_dir(vm: &mut Vm) -> Result<String> {
    temporary(vm, "fs.temp_dir", |builder, root| {
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        Ok(builder.tempdir_in(root)?.keep())
    })
}

/// `temp_dir` for a file, whose name ends in `suffix`.
///
/// ```ecko
/// import std.fs
/// let path = fs.temp_file(".csv")
/// print(fs.extension(path), fs.size(path))  # => csv 0
/// fs.remove(path)
/// ```
#[native(module = "fs", needs = FsWrite)]
fn temp_file(vm: &mut Vm, suffix: Option<&str>) -> Result<String> {
    let suffix = suffix.unwrap_or_default();
    if suffix.contains(is_separator) {
        return Err(Error::bug("fs.temp_file: the suffix can't hold a path separator"));
    }
    temporary(vm, "fs.temp_file", |builder, root| {
        Ok(builder.clone().suffix(suffix).tempfile_in(root)?.keep()?.1)
    })
}
