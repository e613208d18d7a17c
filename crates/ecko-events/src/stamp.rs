//! The state of a path, as a test process and the watcher compare it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Larger files are told apart by their times and sizes alone.
const MAX_HASHED: u64 = 1024 * 1024;
/// What lies here differs at every look.
const NOT_FILES: [&str; 3] = ["/proc", "/sys", "/dev"];

/// What tells one write to a path from the next, without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Version {
    Missing,
    File(u64),
    Other,
}

impl Version {
    pub fn of(path: &Path) -> Version {
        match fs::metadata(path) {
            Err(_) => Version::Missing,
            Ok(found) if found.is_file() => Version::File(times_and_size(&found)),
            Ok(_) => Version::Other,
        }
    }
}

/// The state of a path, as far as a reader can tell.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stamp {
    Missing,
    /// `content` tells apart two saves within one tick of the file system's clock. A large file has
    /// none.
    File {
        version: u64,
        content: Option<u64>,
    },
    Directory {
        names: BTreeSet<OsString>,
    },
    /// A link to a directory, which stands for where it points.
    Link(OsString),
    Other,
}

fn times_and_size(found: &fs::Metadata) -> u64 {
    digest((found.modified().ok(), found.created().ok(), found.len()))
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Stamp {
    pub fn of(path: &Path) -> Stamp {
        match fs::metadata(path) {
            Err(_) => Stamp::Missing,
            Ok(found) if found.is_file() => {
                let bytes = (found.len() <= MAX_HASHED).then(|| fs::read(path).ok());
                Stamp::File { version: times_and_size(&found), content: bytes.map(digest) }
            }
            Ok(_) if let Ok(target) = fs::read_link(path) => Stamp::Link(target.into()),
            Ok(found) if found.is_dir() => {
                let entries = fs::read_dir(path).into_iter().flatten().flatten();
                Stamp::Directory { names: entries.map(|entry| entry.file_name()).collect() }
            }
            Ok(_) => Stamp::Other,
        }
    }

    /// The stamp of something that can be saved.
    pub fn of_input(path: &Path) -> Option<Stamp> {
        let is_file = !NOT_FILES.iter().any(|root| path.starts_with(root));
        (is_file || path.starts_with("/dev/shm")).then(|| Stamp::of(path))
    }

    pub fn version(&self) -> Version {
        match self {
            Stamp::Missing => Version::Missing,
            Stamp::File { version, .. } => Version::File(*version),
            Stamp::Directory { .. } | Stamp::Link(_) | Stamp::Other => Version::Other,
        }
    }

    /// The same for two stamps between which only a file's times have changed.
    pub fn contents(&self) -> u64 {
        match self {
            Stamp::File { content: Some(content), .. } => *content,
            other => digest(other),
        }
    }
}
