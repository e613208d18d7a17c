//! The ways in which a run changes the file system.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Writes a file, and the directories above it, so that no reader ever sees a part of it. A kill can
/// leave the draft behind, under a name that starts with a dot and so is passed over by every search.
/// A link stays a link, and the file keeps its permissions.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let directory = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(directory)?;
    // Made by hand so that it gets the usual permissions, not those of a secret.
    let mut draft = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
    write(draft.as_file_mut())?;
    if let Ok(old) = path.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.persist(path)?;
    Ok(())
}

/// Makes other runs wait with their changes to `directory`, until the result is dropped. `None` on
/// a file system that has no locks.
pub fn lock(directory: &Path) -> Option<File> {
    let file = match cfg!(windows) {
        // There a directory cannot be locked.
        true => File::create(std::env::temp_dir().join("ecko-test.lock")),
        false => File::open(Path::new(".").join(directory)),
    };
    file.ok().filter(|file| file.lock().is_ok())
}

/// Removes a directory and all that is in it, read-only parts too, without following links.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        #[cfg(unix)]
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            open_up(path)?;
            fs::remove_dir_all(path)
        }
        result => result,
    }
}

#[cfg(unix)]
fn open_up(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    if fs::symlink_metadata(path)?.is_dir() {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
        fs::read_dir(path)?.try_for_each(|entry| open_up(&entry?.path()))?;
    }
    Ok(())
}
