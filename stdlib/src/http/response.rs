//! Responses: the maps that a handler returns, and what is sent for them.

use std::sync::Arc;

use ecko_eval::sync::Channel;
use ecko_eval::{Error, Map, Native, Result, Str, Value, Vm, map, native};
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue, TRANSFER_ENCODING};
use hyper::{Response, StatusCode};

use super::{body, headers};
use crate::refusals::wrong_part;

pub(super) static NATIVES: &[&Native] = &[&HTML, &JSON, &NOT_FOUND, &RESPONSE, &TEXT];

const PLAIN_TEXT: &str = "text/plain; charset=utf-8";
const JSON_TYPE: &str = "application/json";
const OCTETS: &str = "application/octet-stream";

fn typed(status: i64, content_type: &str, body: Str) -> Map {
    map! { "status" => status, "headers" => map! { "content-type" => content_type }, "body" => body }
}

/// A response with any status, and a string or bytes as its body.
///
/// ```ecko
/// import std.http
/// let moved = http.response(302, "", { location: "/login" })
/// print(moved.status, moved.headers.location)  # => 302 /login
/// ```
#[native(module = "http")]
fn response(status: i64, body: Value, headers: Option<Map>) -> Result<Map> {
    status_code("http.response", status)?;
    data("http.response", &body)?;
    Ok(map! { "status" => status, "headers" => headers.unwrap_or_default(), "body" => body })
}

/// A 200 response of plain text.
///
/// ```ecko
/// import std.http
/// print(http.text("hello").headers["content-type"])  # => text/plain; charset=utf-8
/// ```
#[native(module = "http")]
fn text(body: Str) -> Map {
    typed(200, PLAIN_TEXT, body)
}

/// A 200 response of HTML.
///
/// ```ecko
/// import std.http
/// print(http.html("<h1>Hi</h1>").headers["content-type"])  # => text/html; charset=utf-8
/// ```
#[native(module = "http")]
fn html(body: Str) -> Map {
    typed(200, "text/html; charset=utf-8", body)
}

/// A 200 response of a value as JSON.
///
/// ```ecko
/// import std.http
/// print(http.json([1, true]).body)  # => [1,true]
/// ```
#[native(module = "http")]
fn json(vm: &mut Vm, value: &Value) -> Result<Map> {
    Ok(typed(200, JSON_TYPE, crate::encode_json(vm, "http.json", value, false)?))
}

/// A 404 response.
///
/// ```ecko
/// import std.http
/// print(http.not_found().status, http.not_found().body)  # => 404 Not Found
/// ```
#[native(module = "http")]
fn not_found() -> Map {
    typed(404, PLAIN_TEXT, "Not Found".into())
}

fn status_code(function: &str, status: i64) -> Result<StatusCode> {
    let code = u16::try_from(status).ok().filter(|code| *code >= 200);
    let code = code.and_then(|code| StatusCode::from_u16(code).ok());
    code.ok_or_else(|| Error::bug(format!("{function}: a status is from 200 to 999, got {status}")))
}

pub(super) fn data<'a>(function: &str, body: &'a Value) -> Result<&'a [u8]> {
    match body {
        Value::Null => Ok(b""),
        Value::Str(text) => Ok(text.as_bytes()),
        Value::Bytes(bytes) => Ok(bytes),
        _ => Err(wrong_part(function, "the body", "a string or bytes", body)),
    }
}

/// What follows the headers.
pub(super) enum Content {
    Whole(Vec<u8>),
    Stream(Arc<Channel>),
}

/// The server's own answer, which says no more than its status.
pub(super) fn bare(status: StatusCode) -> Response<Content> {
    let mut response =
        Response::new(Content::Whole(status.canonical_reason().unwrap_or_default().into()));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(PLAIN_TEXT));
    response
}

/// What to send for the value that a handler returned.
pub(super) fn from_value(vm: &mut Vm, value: &Value, is_head: bool) -> Result<Response<Content>> {
    const CONTENTS: [&str; 3] = ["body", "json", "stream"];
    let wrong = |what, expected, got| wrong_part("http.serve", what, expected, got);
    let map = match value {
        Value::Map(map) if !map.is_empty() => map,
        _ => {
            let expected = "a map with `status`, `headers` or `body`";
            return Err(wrong("a handler's result", expected, value));
        }
    };
    // Beside a body, other keys are the business of whatever the response has passed through.
    if CONTENTS.iter().all(|key| map.get(key).is_none())
        && let Some((key, _)) =
            map.iter().find(|(key, _)| !["status", "headers"].contains(&&***key))
    {
        let message = format!("http.serve: this response has no `body`, and `{key}` is not sent");
        return Err(Error::bug(message).hint("to send a value as JSON, return `http.json(value)`"));
    }
    let field = |key| map.get(key).filter(|value| !value.is_null());
    let status = match field("status") {
        None => StatusCode::OK,
        Some(status) => status_code(
            "http.serve",
            status.as_int().ok_or_else(|| wrong("the status", "an int", status))?,
        )?,
    };
    let mut headers = match field("headers") {
        None => Default::default(),
        Some(Value::Map(headers)) => headers::from_map("http.serve", headers)?,
        Some(other) => return Err(wrong("`headers`", "a map", other)),
    };
    let content = match field("stream") {
        None => Content::Whole(match (field("body"), field("body_bytes")) {
            // A client's result that is passed on unchanged, whose text may not be all of it.
            (Some(Value::Str(text)), Some(Value::Bytes(bytes)))
                if body::text(&headers, bytes) == text.as_str() =>
            {
                bytes.to_vec()
            }
            (None, _) if let Some(json) = field("json") => {
                headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(JSON_TYPE));
                crate::encode_json(vm, "http.serve", json, false)?.as_bytes().to_vec()
            }
            (body, _) => body.map_or(Ok(&[][..]), |body| data("http.serve", body))?.to_vec(),
        }),
        Some(_) if field("body").is_some_and(Value::is_truthy) => {
            return Err(Error::bug("http.serve: a response has a `body` or a `stream`, not both"));
        }
        Some(stream) => {
            let channel = if let Value::Handle(handle) = stream { handle.to_arc() } else { None };
            Content::Stream(channel.ok_or_else(|| wrong("`stream`", "a channel", stream))?)
        }
    };

    let is_empty = matches!(&content, Content::Whole(bytes) if bytes.is_empty());
    headers.remove(TRANSFER_ENCODING);
    // Only an answer to HEAD may state the length of a body that it does not hold.
    let stated = headers.remove(CONTENT_LENGTH).filter(|_| is_head && is_empty);
    headers.extend(stated.map(|length| (CONTENT_LENGTH, length)));
    if !matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED) {
        let is_bytes = matches!(field("body"), Some(Value::Bytes(_)));
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(if is_bytes {
            OCTETS
        } else {
            PLAIN_TEXT
        }));
    }
    let mut response = Response::new(content);
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    Ok(response)
}
