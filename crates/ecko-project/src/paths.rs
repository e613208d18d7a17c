//! Where a path leads.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

/// As many links as Linux follows in one path.
pub const MOST_LINKS: usize = 40;

/// The absolute form of `path`, with `..` and links resolved. It need not exist.
pub fn resolve_path(path: &Path) -> io::Result<PathBuf> {
    follow_path(path, &mut Vec::new())
}

/// [`resolve_path`], which adds to `links` where each link on the way lies.
pub fn follow_path(path: &Path, links: &mut Vec<PathBuf>) -> io::Result<PathBuf> {
    let start = if path.is_absolute() { PathBuf::new() } else { std::env::current_dir()? };
    follow_from(start, path, links)
}

/// [`follow_path`] from a `directory` that has been resolved.
pub(crate) fn follow_from(
    mut directory: PathBuf,
    path: &Path,
    links: &mut Vec<PathBuf>,
) -> io::Result<PathBuf> {
    let mut own_links = Vec::new();
    let outcome = resolve_onto(&mut directory, path, &mut own_links);
    links.append(&mut own_links);
    outcome.map(|()| directory)
}

fn resolve_onto(resolved: &mut PathBuf, path: &Path, links: &mut Vec<PathBuf>) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                match fs::read_link(&resolved) {
                    Ok(_) if links.len() == MOST_LINKS => {
                        return Err(io::Error::other("too many levels of symbolic links"));
                    }
                    Ok(target) => {
                        links.push(resolved.clone());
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
