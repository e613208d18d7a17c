//! Paths between a script's text and the system's bytes.

use std::ffi::OsStr;
use std::path::PathBuf;

pub(crate) use ecko_project::MOST_LINKS;
pub use ecko_project::{follow_path, resolve_path};

/// A byte of a name that is not UTF-8 shows as the character this far above it.
const ESCAPE: u32 = 0xF700;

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
