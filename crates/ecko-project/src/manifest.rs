//! `ecko.json`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ecko_syntax::Source;
use serde::Deserialize;
use serde_json::Value;

/// The name of a project's manifest.
pub const MANIFEST: &str = "ecko.json";

pub(crate) const ENTRYPOINT: &str = "main.ecko";

/// An `ecko.json`. Fields are kept as JSON until they are needed, since the file may be there only
/// for `std.defaults`.
#[derive(PartialEq)]
pub struct Manifest {
    directory: PathBuf,
    text: String,
    fields: BTreeMap<String, Value>,
}

/// One entry of `dependencies`.
#[derive(Clone)]
pub struct Dependency {
    /// Where its files are.
    pub provenance: Provenance,
    /// The capabilities that it is given, as written.
    pub grant: Vec<String>,
}

/// Where a dependency's files are.
#[derive(Clone)]
pub enum Provenance {
    /// In `vendor/`.
    Vendored {
        /// Its folder there, which is also where it is published.
        path: String,
        /// The version that is asked for.
        version: Option<String>,
    },
    /// In this folder, from the manifest's.
    Local(String),
}

impl Dependency {
    /// Its path, if it is vendored.
    pub fn path(&self) -> Option<&str> {
        if let Provenance::Vendored { path, .. } = &self.provenance { Some(path) } else { None }
    }

    fn read(entry: &Value) -> Result<Dependency, String> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Written {
            path: Option<String>,
            version: Option<String>,
            dir: Option<String>,
            grant: Vec<String>,
        }
        let Written { path, version, dir, grant } = match entry {
            Value::String(path) => Written { path: Some(path.clone()), ..Written::default() },
            _ => Written::deserialize(entry).map_err(|error| error.to_string())?,
        };
        let provenance = match (path, dir) {
            (Some(path), None) => match path.split_once('@') {
                Some((path, at)) => {
                    Provenance::Vendored { path: path.into(), version: version.or(Some(at.into())) }
                }
                None => Provenance::Vendored { path, version },
            },
            (None, Some(dir)) => Provenance::Local(dir),
            _ => return Err("it needs either a `path` or a `dir`".to_owned()),
        };
        Ok(Dependency { provenance, grant })
    }
}

impl Manifest {
    /// The manifest in `directory`, if it has one.
    pub fn read(directory: &Path) -> Result<Option<Manifest>, String> {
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
        Manifest::parse(directory, text.text()).map(Some)
    }

    /// The manifest that `directory` has, if `text` is in it.
    pub fn parse(directory: &Path, text: &str) -> Result<Manifest, String> {
        let fields = serde_json::from_str(text).map_err(|error| {
            format!("{} is not a valid JSON object: {error}", directory.join(MANIFEST).display())
        })?;
        Ok(Manifest { directory: directory.to_owned(), text: text.to_owned(), fields })
    }

    /// The manifest that governs the file at the absolute path `file`.
    pub fn nearest(file: &Path) -> Result<Option<Manifest>, String> {
        file.ancestors()
            .skip(1)
            .find_map(|directory| Manifest::read(directory).transpose())
            .transpose()
    }

    pub(crate) fn into_text(self) -> String {
        self.text
    }

    /// The root of its project.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Its own path.
    pub fn path(&self) -> PathBuf {
        self.directory.join(MANIFEST)
    }

    fn fault(&self, fault: std::fmt::Arguments) -> String {
        format!("{}: {fault}", self.path().display())
    }

    /// The file that importing its package loads.
    pub fn entrypoint(&self) -> Result<&str, String> {
        Ok(self.text("entrypoint")?.unwrap_or(ENTRYPOINT))
    }

    /// The list of strings under `key`, which is empty if there is none.
    pub fn texts(&self, key: &str) -> Result<Vec<&str>, String> {
        let wrong = |_| self.fault(format_args!("`{key}` must be a list of strings"));
        self.fields.get(key).map_or(Ok(Vec::new()), |list| Vec::deserialize(list).map_err(wrong))
    }

    /// The string under `key`.
    pub fn text(&self, key: &str) -> Result<Option<&str>, String> {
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

    fn read_dependency(&self, alias: &str, entry: &Value) -> Result<Dependency, String> {
        Dependency::read(entry).map_err(|it| self.fault(format_args!("dependency `{alias}`: {it}")))
    }

    pub(crate) fn dependency(&self, alias: &str) -> Result<Option<Dependency>, String> {
        let entry = self.table("dependencies")?.find(|(key, _)| *key == alias);
        entry.map(|(_, entry)| self.read_dependency(alias, entry)).transpose()
    }

    /// Each dependency, by the name that it is imported by.
    pub fn dependencies(&self) -> Result<BTreeMap<String, Dependency>, String> {
        let entries = self.table("dependencies")?;
        entries.map(|(alias, it)| Ok((alias.clone(), self.read_dependency(alias, it)?))).collect()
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
