//! Puts back the files that a test writes outside its temporary directory.
//!
//! A mutant may write them too, but its contents must not stay, nor sway the next one's verdict.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ecko_events::files::remove_tree;
use ecko_events::stamp::Stamp;

/// SQLite's journals and a rotated log go with their file, under its name and one of these.
const COMPANIONS: [&str; 4] = ["-journal", "-wal", "-shm", ".1"];

/// How some paths were. A directory comes before what is in it.
pub(super) struct Originals(BTreeMap<PathBuf, Original>);

enum Original {
    Missing,
    Directory(Permissions),
    Link(PathBuf),
    File { copy: PathBuf, stamp: Stamp, permissions: Permissions, modified: SystemTime },
}

impl Originals {
    /// Copies into `store` what is at each path, and below it if the flag beside it is set.
    pub fn save(written: &[(OsString, bool)], store: &Path) -> io::Result<Originals> {
        let mut paths = Vec::new();
        for (path, with_all_below) in written {
            paths.push(PathBuf::from(path));
            paths.extend(
                COMPANIONS.map(|ending| [&**path, ending.as_ref()].join("".as_ref()).into()),
            );
            if *with_all_below && fs::symlink_metadata(path).is_ok_and(|found| found.is_dir()) {
                for entry in ignore::WalkBuilder::new(path).standard_filters(false).build() {
                    paths.push(entry.map_err(io::Error::other)?.into_path());
                }
            }
        }
        let mut originals = BTreeMap::new();
        for (number, path) in paths.into_iter().enumerate() {
            let original = Original::of(&path, store.join(number.to_string()));
            originals.extend(original.map_err(|it| naming(&path, it))?.map(|it| (path, it)));
        }
        Ok(Originals(originals))
    }

    pub fn restore(&mut self) -> io::Result<()> {
        // Nothing is removed until all that is missing is back, since it may only have been moved.
        for removes in [false, true] {
            let is_due = |original: &Original| matches!(original, Original::Missing) == removes;
            for (path, original) in self.0.iter_mut().filter(|(_, original)| is_due(original)) {
                original.restore(path).map_err(|error| naming(path, error))?;
            }
        }
        Ok(())
    }
}

impl Original {
    /// `None` for a device or the like.
    fn of(path: &Path, copy: PathBuf) -> io::Result<Option<Original>> {
        use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
        Ok(match fs::symlink_metadata(path) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => {
                Some(Original::Missing)
            }
            // What cannot be looked at cannot be written either.
            Err(_) => None,
            Ok(found) if found.is_symlink() => Some(Original::Link(fs::read_link(path)?)),
            Ok(found) if found.is_dir() => Some(Original::Directory(found.permissions())),
            Ok(found) if found.is_file() => {
                io::copy(&mut File::open(path)?, &mut File::create(&copy)?)?;
                let (permissions, modified) = (found.permissions(), found.modified()?);
                Some(Original::File { copy, stamp: Stamp::of(path), permissions, modified })
            }
            Ok(_) => None,
        })
    }

    fn restore(&mut self, path: &Path) -> io::Result<()> {
        let found = fs::symlink_metadata(path).ok();
        let clear = || match &found {
            None => Ok(()),
            Some(found) if found.is_dir() => remove_tree(path),
            Some(_) => fs::remove_file(path),
        };
        let permissions = match self {
            Original::Missing => return clear(),
            Original::Link(target) if fs::read_link(path).is_ok_and(|it| it == *target) => {
                return Ok(());
            }
            Original::Link(target) => return clear().and_then(|()| link(target, path)),
            Original::Directory(permissions) => {
                if !found.as_ref().is_some_and(fs::Metadata::is_dir) {
                    clear().and_then(|()| fs::create_dir_all(path))?;
                }
                permissions
            }
            Original::File { copy, stamp, permissions, modified } => {
                let is_file = found.as_ref().is_some_and(fs::Metadata::is_file);
                if !is_file || Stamp::of(path) != *stamp {
                    // Where it can be, it is overwritten, which keeps its owner and its other names.
                    let in_place = is_file.then(|| File::create(path).ok()).flatten();
                    let mut file = match in_place {
                        Some(file) => file,
                        None => clear().and_then(|()| File::create_new(path))?,
                    };
                    io::copy(&mut File::open(copy)?, &mut file)?;
                    _ = file.set_modified(*modified);
                    *stamp = Stamp::of(path);
                }
                permissions
            }
        };
        match fs::metadata(path)?.permissions() == *permissions {
            true => Ok(()),
            false => fs::set_permissions(path, permissions.clone()),
        }
    }
}

#[cfg(unix)]
use std::os::unix::fs::symlink as link;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as link;

fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
