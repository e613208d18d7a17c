//! Giving a file new contents, so that a failure leaves the old ones.
//!
//! The contents go to a draft beside the file, which then takes its name in one step. Where anyone
//! could tell the draft from the file, as by a hard link or an owner, the file is overwritten where
//! it lies instead, in an order that can be undone.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::paths::MOST_LINKS;

/// The most that is kept in memory for undoing an overwrite.
const LARGEST_BACKUP: u64 = 256 << 20;

/// The regular file that writing to `path` reaches or would create, with the links at its end
/// followed. `None` for anything else, such as a device, `/dev/stdout` or a setting of the kernel's.
pub(crate) fn regular_target(path: &Path) -> Option<PathBuf> {
    // The system may refuse to follow a link, as another user's in /tmp, and that has to stand.
    if fs::metadata(path).is_err_and(|error| error.kind() != ErrorKind::NotFound) {
        return None;
    }
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..=MOST_LINKS {
        let folder = fs::canonicalize(path.parent()?).ok()?;
        if ["/proc", "/sys", "/dev/fd"].iter().any(|system| folder.starts_with(system)) {
            return None;
        }
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_symlink() => path = folder.join(fs::read_link(&path).ok()?),
            Ok(found) => return found.is_file().then_some(path),
            Err(error) => return (error.kind() == ErrorKind::NotFound).then_some(path),
        }
    }
    None
}

/// Makes `contents` those of a [`regular_target`]. It keeps its permissions unless others are given.
pub(crate) fn replace(
    target: &Path,
    contents: &mut (impl Read + Seek),
    permissions: Option<Permissions>,
) -> io::Result<()> {
    // Opened even if it is never written, so that a read-only file is refused. And with `create`, on
    // which Linux refuses a file that another user has put in /tmp.
    let opened = File::options().write(true).create(target.exists()).truncate(false).open(target);
    let mut old = match opened {
        Ok(old) => old,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let mut draft = draft_beside(target, permissions.is_some())?;
            fill(&mut draft, contents, permissions)?;
            return draft.persist(target).map(drop).map_err(|failed| failed.error);
        }
        Err(error) => return Err(error),
    };
    let found = old.metadata()?;
    let draft = (!crate::writer::is_open(&found)).then(|| draft_beside(target, true).ok());
    if let Some(mut draft) = draft.flatten().filter(|draft| stands_in(draft.as_file(), &old)) {
        fill(&mut draft, contents, permissions.clone().or(Some(found.permissions())))?;
        // A file that is a mount point of its own, as in a container, cannot be renamed over.
        if draft.persist(target).is_ok() {
            return Ok(());
        }
    }
    permissions.map(|permissions| old.set_permissions(permissions)).transpose()?;
    overwrite(target, &mut old, contents).inspect_err(|_| {
        // The failure to report is the first one.
        let _ = old.set_permissions(found.permissions());
    })
}

/// An empty file that is removed when it is dropped. Unless private, it has a new file's permissions.
fn draft_beside(target: &Path, is_private: bool) -> io::Result<NamedTempFile> {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_private { 0o600 } else { 0o666 });
    #[cfg(not(unix))]
    let _ = is_private;
    let folder = target.parent().ok_or(ErrorKind::InvalidInput)?;
    tempfile::Builder::new().prefix(".ecko-").make_in(folder, |path| options.open(path))
}

fn fill(
    draft: &mut NamedTempFile,
    contents: &mut impl Read,
    permissions: Option<Permissions>,
) -> io::Result<()> {
    let draft = draft.as_file_mut();
    io::copy(contents, draft)?;
    match permissions {
        // Some file systems give every file the same permissions, and refuse to set any.
        Some(wanted) if draft.metadata()?.permissions() != wanted => draft.set_permissions(wanted),
        _ => Ok(()),
    }
}

/// Gives `draft` the owner of `old`, and tells whether it can then take its place unnoticed.
#[cfg(unix)]
fn stands_in(draft: &File, old: &File) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};

    let (Ok(new), Ok(found)) = (draft.metadata(), old.metadata()) else { return false };
    // No link is left if another writer has just replaced the file.
    found.nlink() <= 1
        && ((new.uid(), new.gid()) == (found.uid(), found.gid())
            || fchown(draft, Some(found.uid()), Some(found.gid())).is_ok())
        && attributes(draft) == attributes(old)
}

/// Links and access lists cannot be looked at here, so the file always stays where it is.
#[cfg(not(unix))]
fn stands_in(_draft: &File, _old: &File) -> bool {
    false
}

/// The extended attributes, which hold access lists and security labels.
#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn attributes(file: &File) -> std::collections::BTreeMap<Vec<u8>, Vec<u8>> {
    use rustix::fs::{fgetxattr, flistxattr};

    // With no room, each call tells how much it needs.
    let read = |call: &dyn Fn(&mut [u8]) -> rustix::io::Result<usize>| {
        let mut bytes = vec![0; call(&mut []).unwrap_or(0)];
        let length = if bytes.is_empty() { 0 } else { call(&mut bytes).unwrap_or(0) };
        bytes.truncate(length);
        bytes
    };
    let names = read(&|into| flistxattr(file, into));
    let names = names.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    names.map(|name| (name.to_vec(), read(&|into| fgetxattr(file, name, into)))).collect()
}

#[cfg(all(unix, not(any(target_os = "linux", target_vendor = "apple"))))]
fn attributes(_file: &File) {}

/// Writes from the back: the last byte, which meets any limit on size, then the rest of what needs
/// new room on the disk, and only then over the old bytes.
fn overwrite(path: &Path, file: &mut File, contents: &mut (impl Read + Seek)) -> io::Result<()> {
    let old_length = file.metadata()?.len();
    // A file in /proc has no known length, and is then written from the front.
    let last = contents.seek(SeekFrom::End(0)).unwrap_or(0).saturating_sub(1);
    let mut backup = Vec::new();
    if let Ok(old) = File::open(path) {
        old.take(LARGEST_BACKUP).read_to_end(&mut backup)?;
    }
    let mut write = |from: u64, count: u64| {
        contents.seek(SeekFrom::Start(from))?;
        file.seek(SeekFrom::Start(from))?;
        io::copy(&mut contents.by_ref().take(count), file)
    };
    let shared = old_length.min(last);
    let mut parts = [(last, u64::MAX), (shared, last - shared), (0, shared)].into_iter();
    let written = parts.try_fold(0, |length, (from, count)| Ok(length + write(from, count)?));
    written.and_then(|length| file.set_len(length)).inspect_err(|_| {
        // The failure to report is the first one.
        let _ = file.set_len(old_length);
        let _ = file.rewind().and_then(|()| file.write_all(&backup));
    })
}
