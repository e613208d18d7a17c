//! A request as a handler sees it.

use std::convert::Infallible;

use ecko_eval::{Bytes, Map, Result, Value, Vm, map};
use futures_util::{FutureExt, stream};
use hyper::header::CONTENT_TYPE;
use hyper::http::request::Parts;

use super::headers;
use crate::builtins::text::lossy_text;

pub(super) fn to_map(vm: &mut Vm, head: &Parts, body: Vec<u8>) -> Result<Map> {
    let content_type = head.headers.get(CONTENT_TYPE).map(headers::text).unwrap_or_default();
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_lowercase();
    let is_json = media_type == "application/json" || media_type.ends_with("+json");
    let json = str::from_utf8(&body)
        .ok()
        .filter(|_| is_json)
        .and_then(|text| crate::decode_json(vm.runtime(), "http.serve", text, false).ok());
    let (form, files) = match &*media_type {
        "application/x-www-form-urlencoded" => (fields(&body), Map::new()),
        "multipart/form-data" => multipart(&content_type, &body).unwrap_or_default(),
        _ => Default::default(),
    };
    Ok(map! {
        "method" => head.method.as_str().to_uppercase(),
        "path" => head.uri.path(),
        "headers" => headers::to_map(&head.headers),
        "params" => fields(head.uri.query().unwrap_or_default().as_bytes()),
        "body" => lossy_text(vm, &body)?,
        "body_bytes" => Bytes::from(body),
        "json" => json,
        "form" => form,
        "files" => files,
    })
}

fn fields(encoded: &[u8]) -> Map {
    let mut fields = Map::new();
    form_urlencoded::parse(encoded).for_each(|(name, value)| fields.insert(&*name, &*value));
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
        let content = part.bytes().now_or_never()?.ok()?;
        match filename {
            None => form.insert(name, &*String::from_utf8_lossy(&content)),
            // What a browser sends for a file input that was left empty.
            Some(filename) if filename.is_empty() && content.is_empty() => {}
            Some(filename) => {
                let (size, content) = (content.len(), Bytes::from(&*content));
                let file = map! { "filename" => filename, "content_type" => content_type, "size" => size, "content" => content };
                files.insert(name, file);
            }
        }
    }
    Some((form, files))
}

/// An upload's name without anything that leads to another directory.
fn last_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().filter(|name| !matches!(*name, "." | "..")).unwrap_or_default()
}
