//! What a message's headers say about its body: how it is compressed, and how its text is encoded.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Encoding, UTF_8};
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use ureq::http::HeaderMap;
use ureq::http::header::{CONTENT_ENCODING, CONTENT_TYPE};

use super::headers;

/// The `charset` of the content type, as it is spelled.
fn label(headers: &HeaderMap) -> Option<String> {
    let content_type = headers.get(CONTENT_TYPE).map(headers::text)?;
    let mut parameters = content_type.split(';').filter_map(|part| part.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    // The `file` command calls what is no text "binary", and servers pass that on.
    Some(label.trim_matches([' ', '"', '\'']).to_lowercase()).filter(|label| label != "binary")
}

fn encoding(label: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(label.replace("latin-", "latin").as_bytes())
}

/// The encoding that the content type names, or UTF-8.
pub(super) fn charset(headers: &HeaderMap) -> &'static Encoding {
    label(headers).and_then(|label| encoding(&label)).unwrap_or(UTF_8)
}

/// Fails if the charset is unknown, and UTF-8 will not do in its place.
pub(super) fn check_charset(headers: &HeaderMap, bytes: &[u8]) -> io::Result<()> {
    match label(headers).filter(|label| !label.is_empty() && encoding(label).is_none()) {
        Some(label) if str::from_utf8(bytes).is_err() || bytes.contains(&0) => {
            Err(io::Error::other(format!(
                "can't read the charset '{label}'; `stream: true` gives the bytes"
            )))
        }
        _ => Ok(()),
    }
}

/// The text of a body, with U+FFFD for what is none. A byte order mark overrides the charset.
pub(super) fn text<'a>(headers: &HeaderMap, bytes: &'a [u8]) -> Cow<'a, str> {
    charset(headers).decode(bytes).0
}

/// The compressions that a body has been through, in order.
#[derive(Default)]
pub(super) struct Compression(Vec<String>);

/// More would only serve to make a small body huge.
const MOST_LAYERS: usize = 4;

impl Compression {
    /// Words such as `identity`, `none` and `utf-8`, which servers do send, name no compression.
    pub(super) fn of(headers: &HeaderMap) -> Compression {
        let known = ["gzip", "x-gzip", "deflate", "br", "zstd", "compress"];
        let values = headers.get_all(CONTENT_ENCODING).iter().map(headers::text);
        let listed = values.collect::<Vec<_>>().join(",").to_lowercase();
        let names = listed.split(',').map(str::trim).filter(|name| known.contains(name));
        Compression(names.map(str::to_owned).collect())
    }

    pub(super) fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    /// Fails unless it can be undone.
    pub(super) fn check(&self) -> io::Result<()> {
        if self.0.len() > MOST_LAYERS
            || self.0.iter().any(|it| !it.ends_with("gzip") && it != "deflate")
        {
            let names = self.0.join(", ");
            return Err(io::Error::other(format!("can't read a body compressed with {names}")));
        }
        Ok(())
    }

    /// The body as it was before. This waits for its first bytes.
    pub(super) fn undo<'a>(&self, body: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        self.check()?;
        self.0.iter().rev().try_fold(Box::new(body) as Box<dyn Read>, |body, name| {
            let mut body = BufReader::new(body);
            Ok(match &**name {
                _ if body.fill_buf()?.is_empty() => Box::new(io::empty()) as Box<dyn Read>,
                "deflate" => Box::new(ZlibDecoder::new(body)),
                _ => Box::new(MultiGzDecoder::new(body)),
            })
        })
    }
}
