//! `ecko.lock`, which pins each package's version, and `ecko.sum`, which pins its contents.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Result;
use crate::address::{PackagePath, Version};
use crate::edits::read_text;

pub(crate) const LOCK: &str = "ecko.lock";
pub(crate) const SUM: &str = "ecko.sum";
const LOCK_VERSION: u64 = 1;
/// Starts a hash of ours. The closed implementation's `h1:` is of bytes that are not published.
const PREFIX: &str = "t1:";

#[derive(Serialize, Deserialize)]
pub(crate) struct Lock {
    version: u64,
    #[serde(default)]
    packages: BTreeMap<String, Pin>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Pin {
    /// For readers. What is fetched follows from the path alone.
    source: String,
    version: String,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

impl Lock {
    pub fn read(project: &Path) -> Result<Lock> {
        let Some(text) = read_text(&project.join(LOCK))? else {
            return Ok(Lock { version: LOCK_VERSION, packages: [].into(), others: [].into() });
        };
        let damaged = |error| format!("{LOCK} is damaged: {error}");
        let json: Value = serde_json::from_str(&text).map_err(damaged)?;
        if json["version"] != LOCK_VERSION {
            let found = &json["version"];
            return Err(format!("{LOCK} has version {found}, and this Ecko reads {LOCK_VERSION}"));
        }
        serde_json::from_value(json).map_err(damaged)
    }

    pub fn version_of(&self, path: &PackagePath) -> Result<Option<Version>> {
        let pin = self.packages.get(path.as_str());
        pin.map(|pin| Version::new(&pin.version).map_err(|it| format!("{LOCK}: {it}"))).transpose()
    }

    pub fn pin(&mut self, path: &PackagePath, version: &Version) {
        if self.packages.get(path.as_str()).is_none_or(|pin| pin.version != version.as_str()) {
            let others = [("dependencies".to_owned(), serde_json::json!({}))].into();
            let pin = Pin { source: path.source(), version: version.to_string(), others };
            self.packages.insert(path.to_string(), pin);
        }
    }

    pub fn remove(&mut self, path: &str) {
        self.packages.remove(path);
    }

    pub fn text(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self).map_err(|error| error.to_string())? + "\n")
    }
}

/// The lines of `ecko.sum`, each a path, a version and a hash.
pub(crate) struct Sums(Vec<[String; 3]>);

pub(crate) enum Verdict {
    Same,
    /// There was no hash for this version, so it is noted now.
    New,
    /// As `New`, but for one of another kind.
    Uncheckable,
}

impl Sums {
    pub fn read(project: &Path) -> Result<Sums> {
        let text = read_text(&project.join(SUM))?.unwrap_or_default();
        let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        let fields = |(line, number): (&str, usize)| {
            let fields: Vec<_> = line.split_whitespace().map(String::from).collect();
            fields
                .try_into()
                .map_err(|_| format!("{SUM}, line {number}: expected PATH VERSION HASH"))
        };
        lines.map(fields).collect::<Result<_>>().map(Sums)
    }

    /// Compares `hex` with what was noted. Hashes of other versions stay, in case one comes back.
    pub fn check(&mut self, path: &PackagePath, version: &Version, hex: &str) -> Result<Verdict> {
        let hash = format!("{PREFIX}{hex}");
        let is_its = |[of, at, _]: &&[String; 3]| {
            of == path.as_str() && at.trim_start_matches('v') == version.as_str()
        };
        let (ours, others): (Vec<_>, Vec<_>) = self
            .0
            .iter()
            .filter(is_its)
            .map(|line| &line[2])
            .partition(|it| it.starts_with(PREFIX));
        if let Some(noted) = ours.iter().find(|noted| ***noted != hash) {
            return Err(format!(
                "{path} {version} is not what {SUM} says: its tag has been moved, or the hash is wrong\n  \
                 noted:   {noted}\n  fetched: {hash}\n\
                 hint: if you trust the new contents, delete that line of {SUM}"
            ));
        }
        if !ours.is_empty() {
            return Ok(Verdict::Same);
        }
        let verdict = if others.is_empty() { Verdict::New } else { Verdict::Uncheckable };
        self.0.push([path.to_string(), version.to_string(), hash]);
        self.0.sort();
        Ok(verdict)
    }

    pub fn remove(&mut self, path: &str) {
        self.0.retain(|[of, ..]| of != path);
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|line| line.join(" ") + "\n").collect()
    }
}
