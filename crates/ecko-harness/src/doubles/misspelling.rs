//! Finds the misspelt field in a value that a stub gives. A reply may have extra keys and lack
//! optional ones, so such a field would quietly be `null`.

use serde_json::Value as Json;
use similar::TextDiff;

/// How alike a key and a field's name are, for one to be taken for the other.
const LIKENESS: f32 = 0.6;

/// A key of `reply` that its type lacks, and the optional field that it was probably meant to be.
pub(super) fn find(reply: &Json, schema: &Json) -> Option<(String, String)> {
    // What is no object travels as `{ "value": ... }`.
    let wrapped = schema["properties"].get("value").filter(|_| reply.is_array());
    within(reply, wrapped.unwrap_or(schema), schema)
}

fn within(reply: &Json, shape: &Json, root: &Json) -> Option<(String, String)> {
    let shape = match shape["anyOf"].as_array().map(Vec::as_slice) {
        Some([inner, null]) if null["type"] == "null" => inner,
        _ => shape,
    };
    let referred = shape["$ref"].as_str().and_then(|path| root.pointer(path.strip_prefix('#')?));
    let shape = referred.unwrap_or(shape);
    if let Json::Array(items) = reply {
        return items.iter().find_map(|item| within(item, shape.get("items")?, root));
    }
    let (given, fields) = (reply.as_object()?, shape["properties"].as_object()?);
    let is_required = |name: &str| {
        shape["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name))
    };
    let letters = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    given.iter().find_map(|(key, value)| match fields.get(key) {
        Some(field) => within(value, field, root),
        None => {
            let mut missing =
                fields.keys().filter(|name| !given.contains_key(*name) && !is_required(name));
            let is_near = |name: &&String| {
                letters(name) != letters(key)
                    && TextDiff::from_chars(name.as_str(), key.as_str()).ratio() >= LIKENESS
            };
            Some((key.clone(), missing.find(is_near)?.clone()))
        }
    })
}
