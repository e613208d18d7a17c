//! The one way from a script's path to the disk. Everything here checks the caller's grants.

use std::borrow::Cow;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use ecko_eval::{Capability, Deed, Error, Grants, Result, Str, Vm};

use crate::observer::{Watched, Writing};
use crate::paths::{resolve_path, to_path};
use crate::replace::{regular_target, replace};
use crate::stream::Stream;
use crate::{Access, effects, waiting, writer};

/// What a file is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    /// Writing from empty.
    Write,
    Append,
    /// Writing, only if nothing is there.
    CreateNew,
}

/// Whether an operation acts on what a link at the end of its path points to, or on the link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Links {
    Follow,
    Keep,
}

/// A path that the caller may use, with what is needed to word a failure.
pub(crate) struct Place<'a> {
    function: &'a str,
    pub(crate) given: &'a str,
    /// What to hand to the system. Under a scoped grant it is the path that was checked.
    pub(crate) path: PathBuf,
    /// For the host's observer, a write lasts as long as its place.
    _writing: Option<Writing>,
}

impl<'a> Place<'a> {
    /// Raises `capability` unless `grants` holds it for the path.
    pub(crate) fn check(
        grants: &Grants,
        function: &'a str,
        given: &'a str,
        capability: Capability,
        links: Links,
    ) -> Result<Place<'a>> {
        grants.require(capability)?;
        let mut place = Place { function, given, path: to_path(given), _writing: None };
        // The empty path names nothing, and must not come to mean the working directory.
        if !grants.is_unscoped(capability) && !given.is_empty() {
            let resolved = match (links, place.path.parent(), place.path.file_name()) {
                (Links::Keep, Some(parent), Some(name)) => {
                    resolve_path(parent).map(|parent| parent.join(name))
                }
                _ => resolve_path(&place.path),
            };
            place.path = place.outcome(resolved)?;
            grants.require_path(capability, &place.path)?;
        }
        if capability == Capability::FsWrite {
            Deed::Write { function, path: &place.path, follows: links == Links::Follow }.announce();
        }
        Ok(place)
    }

    /// [`Place::check`] for the running native's caller. The host's observer hears of the access.
    pub(crate) fn of(
        vm: &Vm,
        function: &'a str,
        given: &'a str,
        capability: Capability,
        links: Links,
    ) -> Result<Place<'a>> {
        let place = Place::check(&vm.grants(), function, given, capability, links)?;
        writer::settle(function)?;
        let embedded = vm.runtime().state::<crate::Process>().embedded(&place.path);
        if capability == Capability::FsRead {
            Access::Read(&to_path(given)).announce(vm.runtime());
            return Ok(Place { path: embedded.unwrap_or(place.path), ..place });
        }
        // A change to an embedded file is made to a copy, which then hides it.
        if let Some(original) = embedded.filter(|original| original.is_file()) {
            place.outcome(place.path.parent().map(fs::create_dir_all).transpose())?;
            place.apply(|path| fs::copy(original, path))?;
        }
        effects::note(vm, || format!("wrote to '{given}'"));
        Ok(Place { _writing: Some(Watched::new(vm.runtime(), &place.path).writing()), ..place })
    }

    pub(crate) fn read(vm: &Vm, function: &'a str, given: &'a str) -> Result<Place<'a>> {
        Place::of(vm, function, given, Capability::FsRead, Links::Follow)
    }

    pub(crate) fn write(vm: &Vm, function: &'a str, given: &'a str) -> Result<Place<'a>> {
        Place::of(vm, function, given, Capability::FsWrite, Links::Follow)
    }

    pub(crate) fn error(&self, reason: impl std::fmt::Display) -> Error {
        fs_error(self.function, self.given, reason)
    }

    pub(crate) fn outcome<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(|error| self.error(waiting::reason(&error)))
    }

    /// The file whose contents a write here replaces, unless it is something like a device.
    pub(crate) fn regular_target(&self) -> Option<PathBuf> {
        // Under a scoped grant `path` has its links resolved, which hides a `/dev/stdout`.
        let given = to_path(self.given);
        regular_target(&self.path)
            .filter(|_| given == self.path || regular_target(&given).is_some())
    }

    /// Runs one system operation on the path.
    pub(crate) fn apply<'b, T>(
        &'b self,
        work: impl FnOnce(&'b Path) -> io::Result<T>,
    ) -> Result<T> {
        self.outcome(work(&self.path))
    }
}

fn fs_error(function: &str, path: &str, reason: impl std::fmt::Display) -> Error {
    Error::new("fs", format!("{function}: '{path}': {reason}")).with("path", path)
}

/// The error to raise when reading or writing the file at `path` has failed.
pub(crate) fn file_failure(vm: &Vm, function: &str, path: &str, error: &io::Error) -> Error {
    waiting::failure(vm, error, |reason| fs_error(function, path, reason))
}

/// Opens a file for the native called `function`.
pub(crate) fn open_checked(vm: &mut Vm, function: &str, path: &str, mode: Mode) -> Result<File> {
    open_place(vm, function, path, mode)?.map_err(|error| file_failure(vm, function, path, &error))
}

/// For the writes to a file that has been opened.
pub(crate) fn watched(vm: &Vm, path: &str) -> Watched {
    Watched::new(vm.runtime(), &to_path(path))
}

/// [`open_checked`], leaving the system's refusal for the caller to judge.
pub(crate) fn open_place(
    vm: &mut Vm,
    function: &str,
    path: &str,
    mode: Mode,
) -> Result<io::Result<File>> {
    let capability = if mode == Mode::Read { Capability::FsRead } else { Capability::FsWrite };
    let links = if mode == Mode::CreateNew { Links::Keep } else { Links::Follow };
    let place = Place::of(vm, function, path, capability, links)?;
    let mut options = OpenOptions::new();
    match mode {
        Mode::Read => options.read(true),
        Mode::Write => options.write(true).create(true).truncate(true),
        Mode::Append => options.append(true).create(true),
        Mode::CreateNew => options.write(true).create_new(true),
    };
    Ok(match fs::metadata(&place.path) {
        Ok(found) if found.is_dir() && mode == Mode::Read => {
            Err(io::ErrorKind::IsADirectory.into())
        }
        Ok(found) if !found.is_file() => open_special(vm, options, &place.path, mode),
        _ => options.open(&place.path),
    })
}

/// Opens a device, or a FIFO, which waits for its other end.
#[cfg(target_os = "linux")]
fn open_special(
    vm: &mut Vm,
    mut options: OpenOptions,
    path: &Path,
    mode: Mode,
) -> io::Result<File> {
    use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

    use rustix::{event::PollFlags, fs::OFlags, io::Errno};

    if !fs::metadata(path)?.file_type().is_fifo() {
        return vm.blocking(|_| options.open(path));
    }
    vm.flush();
    options.custom_flags(OFlags::NONBLOCK.bits() as i32);
    let mut patience = waiting::Patience::new(vm, None);
    let file = patience.retry(|time| {
        std::thread::sleep(time);
        options.open(path).map_err(|error| match Errno::from_io_error(&error) {
            Some(Errno::NXIO) => io::ErrorKind::WouldBlock.into(),
            _ => error,
        })
    })?;
    if mode == Mode::Read {
        // Until a writer has come, a read would report the end.
        patience.retry(|time| waiting::ready(&file, PollFlags::IN, time))?;
        rustix::io::ioctl_fionbio(&file, false)?;
    }
    Ok(file)
}

#[cfg(not(target_os = "linux"))]
fn open_special(vm: &mut Vm, options: OpenOptions, path: &Path, _mode: Mode) -> io::Result<File> {
    vm.blocking(|_| options.open(path))
}

/// All the bytes of a file, within the allocation limit.
pub(crate) fn read_bytes(vm: &mut Vm, function: &str, path: &str) -> Result<Vec<u8>> {
    let file = open_checked(vm, function, path, Mode::Read)?;
    read_whole(vm, file).map_err(|error| file_failure(vm, function, path, &error))
}

pub(crate) fn read_whole(vm: &mut Vm, file: File) -> io::Result<Vec<u8>> {
    writer::flush_files();
    let found = file.metadata()?;
    let runtime = vm.runtime().clone();
    // The size is only a hint: files in /proc report none.
    let size = usize::try_from(found.len()).unwrap_or(usize::MAX);
    runtime.reserve(size).map_err(waiting::stopped)?;
    let most = runtime.limits().allocation;
    let mut bytes = Vec::with_capacity(size);
    if found.is_file() {
        file.take(most as u64 + 1).read_to_end(&mut bytes)?;
    } else {
        Stream::file(file, Mode::Read).reader(vm).take(most as u64 + 1).read_to_end(&mut bytes)?;
    }
    runtime.reserve(bytes.len()).map_err(waiting::stopped)?;
    Ok(bytes)
}

/// The text of a file's bytes: UTF-8, or UTF-16 that has a byte order mark. The mark is dropped.
pub(crate) fn decode_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    // The mark of UTF-32 starts as that of UTF-16 does.
    (!malformed && !bytes.starts_with(b"\xFF\xFE\0\0")).then_some(text)
}

/// The whole of a text file.
pub(crate) fn read_text(vm: &mut Vm, function: &str, path: &str) -> Result<Str> {
    let bytes = read_bytes(vm, function, path)?;
    let text = decode_text(&bytes).ok_or_else(|| {
        fs_error(function, path, "the file is not valid UTF-8")
            .hint("save it as UTF-8, or read it with fs.read_bytes")
    })?;
    vm.runtime().reserve(text.len())?;
    Ok(Str::from(&*text))
}

/// Creates or replaces a file. If that fails, the old one stays.
pub(crate) fn write_bytes(vm: &mut Vm, function: &str, path: &str, bytes: &[u8]) -> Result<()> {
    let place = Place::write(vm, function, path)?;
    match place.regular_target() {
        Some(target) => place.outcome(replace(&target, &mut io::Cursor::new(bytes), None)),
        None => write_in(Mode::Write, vm, function, path, bytes),
    }
}

pub(crate) fn write_in(
    mode: Mode,
    vm: &mut Vm,
    function: &str,
    path: &str,
    bytes: &[u8],
) -> Result<()> {
    let mut file = open_checked(vm, function, path, mode)?;
    let _writing = watched(vm, path).writing();
    let written = match file.metadata() {
        Ok(found) if found.is_file() => file.write_all(bytes),
        _ => Stream::file(file, mode).write(vm, bytes),
    };
    written.map_err(|error| file_failure(vm, function, path, &error))
}
