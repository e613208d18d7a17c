//! The file in which a host says what it offers scripts. The book describes its shape.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const VERSION: u64 = 1;

/// A whole file. Every type in it is written as an annotation is.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Definitions {
    /// What needs no import.
    pub globals: Scope,
    /// By the names that they are imported by.
    pub modules: BTreeMap<String, Scope>,
    /// The standard modules that the host has withheld, or was built without.
    pub lacks: Vec<String>,
}

/// The members of a module, or the globals.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Scope {
    /// Markdown.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// Its functions.
    pub functions: BTreeMap<String, Function>,
    /// Its constants and variables.
    pub values: BTreeMap<String, Field>,
    /// Its host types.
    pub types: BTreeMap<String, HostType>,
}

/// A function, or a method without its receiver.
#[derive(Deserialize, Serialize)]
pub struct Function {
    /// Markdown.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// They are passed by position only.
    pub parameters: Vec<Parameter>,
    /// The type of its result.
    pub returns: String,
}

/// A parameter of a function.
#[derive(Deserialize, Serialize)]
pub struct Parameter {
    /// For people to read.
    pub name: String,
    /// What it takes.
    #[serde(rename = "type")]
    pub annotation: String,
    /// Whether a call may leave it out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

/// A field, a constant or a variable.
#[derive(Deserialize, Serialize)]
pub struct Field {
    /// Markdown.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// What it holds.
    #[serde(rename = "type")]
    pub annotation: String,
}

/// A Rust type that scripts can use.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct HostType {
    /// Markdown.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub doc: String,
    /// Its fields.
    pub fields: BTreeMap<String, Field>,
    /// Its methods.
    pub methods: BTreeMap<String, Function>,
    /// The type of `value[key]`, if it has an index of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<String>,
    /// The type of what `for` gets, if it has items.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<String>,
}

#[derive(Serialize)]
struct Versioned<'a> {
    version: u64,
    #[serde(flatten)]
    definitions: &'a Definitions,
}

impl Definitions {
    pub(crate) fn parse(text: &str) -> Result<Definitions, String> {
        let file: serde_json::Value = serde_json::from_str(text).map_err(|it| it.to_string())?;
        match file["version"].as_u64() {
            Some(VERSION) => serde_json::from_str(text).map_err(|error| error.to_string()),
            Some(other) => {
                Err(format!("it has version {other}, and this ecko reads version {VERSION}"))
            }
            None => Err("it has no `version`, so it is not what a host has written".to_owned()),
        }
    }

    /// The text of the file. The same definitions always give the same text.
    pub fn to_text(&self) -> String {
        let file = Versioned { version: VERSION, definitions: self };
        serde_json::to_string_pretty(&file).expect("every key is a string") + "\n"
    }
}
