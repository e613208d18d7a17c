//! Where a path leads.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

/// As many links as Linux follows in one path.
pub const MOST_LINKS: usize = 40;

/// The absolute form of `path`, with `..` and links resolved. It need not exist.
pub fn resolve_path(path: &Path) -> io::Result<PathBuf> {
    resolve_from(if path.is_absolute() { PathBuf::new() } else { std::env::current_dir()? }, path)
}

/// [`resolve_path`] from a `directory` that has been resolved.
pub(crate) fn resolve_from(mut directory: PathBuf, path: &Path) -> io::Result<PathBuf> {
    resolve_onto(&mut directory, path, &mut 0)?;
    Ok(directory)
}

fn resolve_onto(resolved: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                match fs::read_link(&resolved) {
                    Ok(_) if *links == MOST_LINKS => {
                        return Err(io::Error::other("too many levels of symbolic links"));
                    }
                    Ok(target) => {
                        *links += 1;
                        resolved.pop();
                        resolve_onto(resolved, &target, links)?;
                    }
                    // A path this long cannot be looked at, so nothing is known of where it leads.
                    Err(error) if error.kind() == io::ErrorKind::InvalidFilename => {
                        return Err(error);
                    }
                    Err(_) => {}
                }
            }
        }
    }
    Ok(())
}
