//! Paths between a script's text and the system's bytes, and where they lead.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

/// As many links as Linux follows in one path.
pub(crate) const MOST_LINKS: usize = 40;
/// A byte of a name that is not UTF-8 shows as the character this far above it.
const ESCAPE: u32 = 0xF700;

/// The absolute form of `path`, with `..` and links resolved. It need not exist.
pub fn resolve_path(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = if path.is_absolute() { PathBuf::new() } else { std::env::current_dir()? };
    resolve_onto(&mut resolved, path, &mut 0)?;
    Ok(resolved)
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

fn escaped_byte(letter: char) -> Option<u8> {
    u8::try_from((letter as u32).checked_sub(ESCAPE)?).ok().filter(|byte| !byte.is_ascii())
}

/// A name or path as scripts see it. [`to_path`] gives back exactly the same bytes.
pub(crate) fn from_path(path: impl AsRef<OsStr>) -> String {
    let escape = |byte: u8| char::from_u32(ESCAPE + u32::from(byte));
    let mut text = String::new();
    for chunk in path.as_ref().as_encoded_bytes().utf8_chunks() {
        for letter in chunk.valid().chars() {
            if cfg!(unix) && escaped_byte(letter).is_some() {
                text.extend(letter.encode_utf8(&mut [0; 4]).bytes().filter_map(escape));
            } else {
                text.push(letter);
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(escape));
    }
    text
}

/// The system's form of a script's path.
pub(crate) fn to_path(text: &str) -> PathBuf {
    #[cfg(unix)]
    if !text.is_ascii() {
        let mut bytes = Vec::with_capacity(text.len());
        for letter in text.chars() {
            match escaped_byte(letter) {
                Some(byte) => bytes.push(byte),
                None => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    }
    text.into()
}
