//! The path and version of a package. Neither can pass for an option, or lead out of `vendor/`.

use std::fmt;

use crate::Result;

/// `HOST/OWNER/REPO`, with any number of groups for an owner.
#[derive(Clone, PartialEq)]
pub(crate) struct PackagePath(String);

impl PackagePath {
    pub fn new(path: &str) -> Result<PackagePath> {
        let is_plain = |part: &str| {
            part.starts_with(|it: char| it.is_ascii_alphanumeric() || it == '_')
                && part.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
        };
        if path.split('/').count() < 3 || !path.split('/').all(is_plain) {
            return Err(format!(
                "{path:?} is not a package's path: write HOST/OWNER/REPO, as in github.com/ecko-lang/heap"
            ));
        }
        Ok(PackagePath(path.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn default_alias(&self) -> String {
        self.0.rsplit('/').next().unwrap_or_default().replace('-', "_")
    }

    /// Where it is published. A mirror is the user's own affair, so the lock never names one.
    pub fn source(&self) -> String {
        format!("https://{self}")
    }
}

impl fmt::Display for PackagePath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// An exact version, without its `v`.
#[derive(Clone, PartialEq)]
pub(crate) struct Version(String);

impl Version {
    pub fn new(written: &str) -> Result<Version> {
        let version = written.strip_prefix('v').unwrap_or(written);
        let is_plain = version.starts_with(|it: char| it.is_ascii_digit())
            && version.chars().all(|it| it.is_ascii_alphanumeric() || ".+-".contains(it));
        if !is_plain {
            return Err(format!("{written:?} is not a version: write an exact one, such as 1.2.0"));
        }
        Ok(Version(version.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The highest of the `tags` that name a version. A pre-release counts only if all are.
    pub fn highest<'a>(tags: impl Iterator<Item = &'a str>) -> Option<Version> {
        let versions = tags.filter_map(|tag| semver::Version::parse(tag.strip_prefix('v')?).ok());
        let highest = versions.max_by_key(|version| (version.pre.is_empty(), version.clone()))?;
        Some(Version(highest.to_string()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}
