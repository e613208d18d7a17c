//! Headers between maps and the wire.

use std::borrow::Cow;

use ecko_eval::{Error, Map, Result, Value};
use ureq::http::header::{COOKIE, SET_COOKIE};
use ureq::http::{HeaderMap, HeaderName, HeaderValue};

use crate::refusals::wrong_part;

/// UTF-8, or failing that Latin-1.
pub(crate) fn text(value: &HeaderValue) -> Cow<'_, str> {
    let bytes = value.as_bytes();
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::mem::decode_latin1(bytes), Cow::from)
}

pub(crate) fn to_map(headers: &HeaderMap) -> Map {
    let joined = |name: &HeaderName| -> Value {
        let values: Vec<_> = headers.get_all(name).iter().map(text).collect();
        match &values[..] {
            [only] => (&**only).into(),
            // A cookie's date holds a comma, so these cannot be joined and split again.
            _ if name == SET_COOKIE => Value::List(values.iter().map(|value| &**value).collect()),
            _ => values.join(if name == COOKIE { "; " } else { ", " }).into(),
        }
    };
    headers.keys().map(|name| (name.as_str(), joined(name))).collect()
}

/// Raises if `text`, which is about to be sent, has what a secret shows as. The server would only say
/// that the key is wrong.
pub(crate) fn require_revealed(function: &str, what: &str, text: &str) -> Result<()> {
    if !text.contains("[secret]") {
        return Ok(());
    }
    Err(Error::bug(format!("{function}: {what} holds `[secret]` in place of a secret's value"))
        .hint(r#"write the hole with `reveal`, as in "Bearer {reveal(key)}""#))
}

/// [`from_map`] for the headers of a request.
pub(crate) fn of_request(function: &str, map: &Map) -> Result<HeaderMap> {
    let headers = from_map(function, map)?;
    for (name, value) in &headers {
        require_revealed(function, &format!("header \"{name}\""), &text(value))?;
    }
    Ok(headers)
}

pub(crate) fn from_map(function: &str, map: &Map) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, values) in map.iter() {
        let invalid = |reason: &str| Error::bug(format!("{function}: header {name:?} {reason}"));
        let header =
            HeaderName::try_from(name.as_str()).map_err(|_| invalid("has an invalid name"))?;
        let values =
            if let Value::List(repeats) = values { repeats } else { std::slice::from_ref(values) };
        for value in values {
            let text: Cow<str> = match value {
                Value::Str(text) => text.as_str().into(),
                Value::Int(_) | Value::Float(_) | Value::Decimal(_) => value.to_string().into(),
                _ => {
                    return Err(wrong_part(
                        function,
                        &format!("header {name:?}"),
                        "a string or number",
                        value,
                    ));
                }
            };
            let value = HeaderValue::from_bytes(text.as_bytes());
            let value = value.map_err(|_| invalid("holds a line break or control character"))?;
            headers.try_append(&header, value).map_err(|_| invalid("is one too many"))?;
        }
    }
    Ok(headers)
}
