//! Helpers for the JSON of requests and answers.
//!
//! A `serde_json::Value` sorts keys and rounds long numbers. That would reorder a schema's fields
//! and change a tool's arguments, so those pass through as text.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value as Json, json};

/// The one key of an object that stands for the JSON text under it.
const VERBATIM: &str = "\0verbatim";

/// A value that [`to_bytes`] writes as the JSON `text`.
pub(super) fn verbatim(text: impl Into<String>) -> Json {
    json!({ VERBATIM: text.into() })
}

pub(super) fn to_bytes(json: &Json) -> Vec<u8> {
    serde_json::to_vec(&Wire(json)).expect("a request is always valid JSON")
}

struct Wire<'a>(&'a Json);

impl Serialize for Wire<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.0[VERBATIM].as_str();
        match (text.and_then(|text| serde_json::from_str::<&RawValue>(text).ok()), self.0) {
            (Some(raw), _) => raw.serialize(serializer),
            (_, Json::Array(items)) => serializer.collect_seq(items.iter().map(Wire)),
            (_, Json::Object(members)) => {
                serializer.collect_map(members.iter().map(|(key, json)| (key, Wire(json))))
            }
            (_, scalar) => scalar.serialize(serializer),
        }
    }
}

/// A part of a valid JSON document, as it was written. Empty if there is no such part.
#[derive(Clone, Copy)]
pub(super) struct Written<'a>(pub &'a str);

impl<'a> Written<'a> {
    pub fn get(self, key: &str) -> Written<'a> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(self.0).unwrap_or_default();
        Written(members.get(key).map_or("", |raw| raw.get()))
    }

    pub fn items(self) -> impl Iterator<Item = Written<'a>> {
        let items: Vec<&RawValue> = serde_json::from_str(self.0).unwrap_or_default();
        items.into_iter().map(|raw| Written(raw.get()))
    }

    /// A tool's arguments, which are an object, or a string that holds one.
    pub fn arguments(self) -> String {
        let quoted = serde_json::from_str::<Option<String>>(self.0);
        quoted.map_or_else(|_| self.0.to_owned(), Option::unwrap_or_default)
    }
}

pub(super) fn is_valid(text: &str) -> bool {
    serde_json::from_str::<&RawValue>(text).is_ok()
}

/// A tool's arguments for a protocol that wants an object, whatever the model wrote.
pub(super) fn arguments_object(arguments: &str) -> Json {
    let is_object = arguments.trim_start().starts_with('{') && is_valid(arguments);
    if is_object { verbatim(arguments) } else { json!({}) }
}

/// The members of `json`, if it is an array.
pub(super) fn items(json: &Json) -> std::slice::Iter<'_, Json> {
    json.as_array().map_or(&[][..], Vec::as_slice).iter()
}

/// The text of `json`, if it is a string.
pub(super) fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

/// Adds `more` to the string under `key`.
pub(super) fn append(object: &mut Map<String, Json>, key: &str, more: &str) {
    match object.get_mut(key) {
        Some(Json::String(text)) => *text += more,
        _ => drop(object.insert(key.to_owned(), more.into())),
    }
}

/// `object` without the members that are null or empty, which is how an option is left unset.
pub(super) fn compact(mut object: Json) -> Json {
    if let Json::Object(members) = &mut object {
        members.retain(|_, member| match member {
            Json::Array(items) => !items.is_empty(),
            Json::Object(members) => !members.is_empty(),
            _ => !member.is_null(),
        });
    }
    object
}

/// Lays `patch` over `json`: objects are merged, and a null takes a member out.
pub(super) fn merge(json: &mut Json, patch: &Map<String, Json>) {
    let Json::Object(members) = json else { return };
    for (key, new) in patch {
        match (members.get_mut(key), new) {
            (_, Json::Null) => drop(members.remove(key)),
            (Some(old), Json::Object(inner)) if old.is_object() && old[VERBATIM].is_null() => {
                merge(old, inner)
            }
            _ => drop(members.insert(key.clone(), new.clone())),
        }
    }
}
