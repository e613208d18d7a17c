//! A request as a handler sees it.

use std::convert::Infallible;

use ecko_eval::{Bytes, List, Map, Result, Value, Vm, map};
use encoding_rs::{Encoding, UTF_8};
use futures_util::{FutureExt, stream};
use hyper::header::CONTENT_TYPE;
use hyper::http::request::Parts;
use percent_encoding::percent_decode;

use super::body::charset;
use super::headers;
use crate::builtins::text::within_limit;
use crate::encoding::text_or_bytes;

/// `None` if its multipart body is malformed.
pub(super) fn to_map(vm: &mut Vm, head: &Parts, body: Vec<u8>) -> Result<Option<Map>> {
    let content_type = head.headers.get(CONTENT_TYPE).map(headers::text).unwrap_or_default();
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_lowercase();
    let charset = charset(&head.headers);
    let (text, _, is_malformed) = charset.decode(&body);
    let is_json = media_type == "application/json" || media_type.ends_with("+json");
    let json = (is_json && !is_malformed)
        .then(|| crate::decode_json(vm.runtime(), "http.serve", &text, false).ok());
    let parts = match &*media_type {
        "application/x-www-form-urlencoded" => Some((fields(&body, charset), Map::new())),
        "multipart/form-data" if !body.is_empty() => multipart(&content_type, &body),
        _ => Some(Default::default()),
    };
    let Some((form, files)) = parts else { return Ok(None) };
    Ok(Some(map! {
        "method" => head.method.as_str().to_uppercase(),
        "path" => head.uri.path(),
        "headers" => headers::to_map(&head.headers),
        "params" => fields(head.uri.query().unwrap_or_default().as_bytes(), UTF_8),
        "body" => within_limit(vm, &text)?,
        "body_bytes" => Bytes::from(body),
        "json" => json.flatten(),
        "form" => form,
        "files" => files,
    }))
}

/// Sets a field, or makes a list of it if it has been set before.
fn add(fields: &mut Map, name: &str, value: Value) {
    match fields.entry(&name.into()) {
        Value::List(values) => values.push(value),
        first @ Value::Null => *first = value,
        earlier => *earlier = List::from([std::mem::take(earlier), value]).into(),
    }
}

fn fields(encoded: &[u8], charset: &'static Encoding) -> Map {
    let decode = |part: Option<&[u8]>| {
        let spaced =
            part.unwrap_or_default().iter().map(|&byte| if byte == b'+' { b' ' } else { byte });
        percent_decode(&spaced.collect::<Vec<_>>()).collect::<Vec<_>>()
    };
    let mut fields = Map::new();
    for field in encoded.split(|&byte| byte == b'&').filter(|field| !field.is_empty()) {
        let mut parts = field.splitn(2, |&byte| byte == b'=');
        let (name, value) = (decode(parts.next()), decode(parts.next()));
        let name = charset.decode_without_bom_handling(&name).0;
        add(&mut fields, &name, text_or_bytes(&value, charset));
    }
    fields
}

/// The text fields and the uploads. `None` if the body is malformed.
fn multipart(content_type: &str, body: &[u8]) -> Option<(Map, Map)> {
    let whole = stream::iter([Ok::<_, Infallible>(body.to_vec())]);
    let mut parts = multer::Multipart::new(whole, multer::parse_boundary(content_type).ok()?);
    let (mut form, mut files) = (Map::new(), Map::new());
    // All of the body is there, so nothing has to be waited for.
    while let Some(part) = parts.next_field().now_or_never()?.ok()? {
        let name = part.name().unwrap_or_default().to_owned();
        let filename = part.file_name().map(|path| last_name(path).to_owned());
        let content_type = part.content_type().map_or("application/octet-stream", AsRef::as_ref);
        let content_type = Value::from(content_type);
        let label = part.content_type().and_then(|kind| kind.get_param("charset"));
        let charset = label.and_then(|label| Encoding::for_label(label.as_str().as_bytes()));
        let content = part.bytes().now_or_never()?.ok()?;
        match filename {
            None => add(&mut form, &name, text_or_bytes(&content, charset.unwrap_or(UTF_8))),
            // What a browser sends for a file input that was left empty.
            Some(filename) if filename.is_empty() && content.is_empty() => {}
            Some(filename) => {
                let (size, content) = (content.len(), Bytes::from(&*content));
                let file = map! { "filename" => filename, "content_type" => content_type, "size" => size, "content" => content };
                add(&mut files, &name, file.into());
            }
        }
    }
    Some((form, files))
}

/// An upload's name without anything that leads to another directory.
fn last_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().filter(|name| !matches!(*name, "." | "..")).unwrap_or_default()
}
