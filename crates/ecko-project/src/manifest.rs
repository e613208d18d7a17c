//! `ecko.json`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ecko_syntax::Source;
use serde::Deserialize;
use serde_json::Value;

/// The name of a project's manifest.
pub const MANIFEST: &str = "ecko.json";

/// An `ecko.json`. Fields are kept as JSON until they are needed, since the file may be there only
/// for `std.defaults`.
pub struct Manifest {
    pub(crate) directory: PathBuf,
    fields: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
pub(crate) struct Dependency {
    pub(crate) path: String,
    #[serde(default)]
    pub(crate) grant: Vec<String>,
}

impl Manifest {
    /// The manifest in `directory`, if it has one.
    pub(crate) fn read(directory: &Path) -> Result<Option<Manifest>, String> {
        let path = directory.join(MANIFEST);
        let bytes = match std::fs::read(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            read => read.map_err(|error| format!("can't read {}: {error}", path.display()))?,
        };
        let text = Source::decode(path.display().to_string(), &bytes)
            .map_err(|diagnostic| diagnostic.message)?;
        let fields = serde_json::from_str(text.text())
            .map_err(|error| format!("{} is not a valid JSON object: {error}", path.display()))?;
        Ok(Some(Manifest { directory: directory.to_owned(), fields }))
    }

    /// The manifest that governs the file at the absolute path `file`.
    pub fn nearest(file: &Path) -> Result<Option<Manifest>, String> {
        file.ancestors()
            .skip(1)
            .find_map(|directory| Manifest::read(directory).transpose())
            .transpose()
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.directory.join(MANIFEST)
    }

    fn fault(&self, fault: std::fmt::Arguments) -> String {
        format!("{}: {fault}", self.path().display())
    }

    pub(crate) fn text(&self, key: &str) -> Result<Option<&str>, String> {
        let wrong = || self.fault(format_args!("`{key}` must be a string"));
        self.fields.get(key).map(|value| value.as_str().ok_or_else(wrong)).transpose()
    }

    fn table(&self, key: &str) -> Result<impl Iterator<Item = (&String, &Value)>, String> {
        let wrong = || self.fault(format_args!("`{key}` must be an object"));
        Ok(self
            .fields
            .get(key)
            .map(|value| value.as_object().ok_or_else(wrong))
            .transpose()?
            .into_iter()
            .flatten())
    }

    pub(crate) fn dependency(&self, name: &str) -> Result<Option<Dependency>, String> {
        let Some((_, entry)) = self.table("dependencies")?.find(|(key, _)| *key == name) else {
            return Ok(None);
        };
        let mut dependency = match entry {
            Value::String(path) => Dependency { path: path.clone(), grant: Vec::new() },
            _ => Dependency::deserialize(entry)
                .map_err(|error| self.fault(format_args!("dependency `{name}`: {error}")))?,
        };
        dependency.path.truncate(dependency.path.find('@').unwrap_or(dependency.path.len()));
        Ok(Some(dependency))
    }

    /// The value of `prices`, as it stands.
    pub fn prices(&self) -> &Value {
        self.fields.get("prices").unwrap_or(&Value::Null)
    }

    /// The variables of `environment`, as text.
    pub fn environment(&self) -> Result<Vec<(&str, String)>, String> {
        if let Some(key) = self.fields.keys().find(|key| !ecko_syntax::is_word(key)) {
            return Err(self.fault(format_args!("the key `{key}` must be an identifier")));
        }
        let mut variables = Vec::new();
        for (name, value) in self.table("environment")? {
            let value = match value {
                _ if !ecko_syntax::is_word(name) => Err("must be an identifier"),
                Value::String(text) if text.contains('\0') => Err("must not hold NUL"),
                Value::String(text) => Ok(text.clone()),
                Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
                _ => Err("must be a string, a number or a boolean"),
            };
            variables.push((
                name.as_str(),
                value
                    .map_err(|rule| self.fault(format_args!("`{name}` in `environment` {rule}")))?,
            ));
        }
        Ok(variables)
    }
}
