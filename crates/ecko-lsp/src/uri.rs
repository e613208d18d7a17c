//! Between `file:` addresses and paths.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// `None` for a document that is in no file, such as a new buffer.
pub(crate) fn to_path(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file:")?;
    // `file:/a`, `file:///a` and `file://localhost/a` are all the same.
    let local = rest.strip_prefix("//localhost").filter(|path| path.starts_with('/'));
    let path = percent_decode_str(local.or(rest.strip_prefix("//")).unwrap_or(rest));
    let path = path.decode_utf8().ok()?;
    Some(match path.strip_prefix('/') {
        // `file:///C:/a`
        Some(with_drive) if cfg!(windows) => with_drive.into(),
        Some(_) => (*path).into(),
        // `file://server/share/a`
        None => format!("//{path}").into(),
    })
}

pub(crate) fn from_path(path: &Path) -> Option<String> {
    let path = path.to_str()?.replace(MAIN_SEPARATOR, "/");
    // Canonical paths on Windows start with `\\?\`.
    let path = path.replace("//?/UNC/", "//").replace("//?/", "");
    let start = match path.as_bytes() {
        [b'/', b'/', ..] => "file:",
        [b'/', ..] => "file://",
        _ => "file:///",
    };
    Some(format!("{start}{}", utf8_percent_encode(&path, ESCAPED)))
}
