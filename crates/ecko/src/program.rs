//! The settings that a program takes from its manifest and the environment.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko_project::{Bundle, Manifest};

use crate::{Builder, Diagnostic, Error, Result};

const RENAMED: [(&str, &str); 8] = [
    ("ECKO_MAX_DEPTH", "ECKO_LIMIT_DEPTH"),
    ("ECKO_MAX_STEPS", "ECKO_LIMIT_STEPS"),
    ("ECKO_MAX_PARSE_DEPTH", "ECKO_LIMIT_PARSE_DEPTH"),
    ("ECKO_MAX_ALLOC", "ECKO_LIMIT_ALLOC"),
    ("ECKO_MAX_PARALLEL", "ECKO_LIMIT_PARALLEL"),
    ("ECKO_MAX_TASKS", "ECKO_LIMIT_TASKS"),
    ("ECKO_API_KEY", "ECKO_AI_API_KEY"),
    ("ECKO_TRACE", "ECKO_AI_TRACE"),
];

fn refuse(message: String) -> Error {
    Error::setup(Diagnostic::error(message))
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|error| refuse(error.to_string()))
}

impl Builder {
    /// Sets the engine up to run `entry` as the `ecko` command does: the `environment` of the
    /// nearest `ecko.json` fills in unset variables, and `ECKO_LIMIT_*` variables set the limits.
    /// The process's own variables count only if [`Capability::Env`](crate::Capability::Env) has
    /// been granted. With no `entry` there is no manifest: one that merely lies in the working
    /// directory could send model calls, and the user's key, anywhere.
    pub fn program(self, entry: Option<&Path>) -> Result<Builder> {
        let entry = entry.map(absolute).transpose()?;
        let manifest = entry.as_deref().map_or(Ok(None), Manifest::nearest).map_err(refuse)?;
        self.governed_by(manifest, entry)
    }

    /// [`Builder::program`] for a built program, whose imports and manifest come from `bundle`.
    /// `embedded` is the folder with its embedded files.
    #[doc(hidden)]
    pub fn bundle(mut self, bundle: Arc<Bundle>, embedded: Option<PathBuf>) -> Result<Builder> {
        let manifest = bundle.manifest.as_ref().map(|text| Manifest::parse(Path::new(""), text));
        let entry = absolute(&bundle.entry)?;
        self.process.built =
            Some(ecko_stdlib::Built { defaults: bundle.defaults.clone(), embedded });
        self.loader.graph.bundle = Some(bundle);
        self.governed_by(manifest.transpose().map_err(refuse)?, Some(entry))
    }

    fn governed_by(
        mut self,
        manifest: Option<Manifest>,
        entry: Option<PathBuf>,
    ) -> Result<Builder> {
        if let Some(manifest) = manifest {
            self.process.prices = ecko_stdlib::ai::Prices::read(manifest.prices());
            for (name, value) in manifest.environment().map_err(refuse)? {
                if self.process.variable(name).is_none() {
                    self.process.set_variable(name, Some(value));
                }
            }
        }
        *self.process.script.get_mut() = entry;
        self.read_limits().map_err(refuse)?;
        ecko_stdlib::ai::check_settings(&self.process).map_err(refuse)?;
        Ok(self)
    }

    fn read_limits(&mut self) -> Result<(), String> {
        let variable = |name: &str| self.process.setting(name);
        if let Some((old, new)) = RENAMED.iter().find(|(old, _)| variable(old).is_some()) {
            return Err(format!("{old} is no longer read: set {new} in its place"));
        }
        let read = |name: &str| {
            let wrong =
                |value: &str| format!("{name} must be a whole number of at least 1, got '{value}'");
            let parse = |value: String| {
                value.trim().parse().ok().filter(|&n: &usize| n > 0).ok_or_else(|| wrong(&value))
            };
            variable(name).map(parse).transpose()
        };
        let limits = &mut self.limits;
        limits.depth = read("ECKO_LIMIT_DEPTH")?.unwrap_or(limits.depth);
        limits.steps = read("ECKO_LIMIT_STEPS")?.map(|steps| steps as u64).or(limits.steps);
        limits.parse_depth = read("ECKO_LIMIT_PARSE_DEPTH")?.unwrap_or(limits.parse_depth);
        limits.allocation = read("ECKO_LIMIT_ALLOC")?.unwrap_or(limits.allocation);
        limits.parallel = read("ECKO_LIMIT_PARALLEL")?.or(limits.parallel);
        limits.tasks = read("ECKO_LIMIT_TASKS")?.unwrap_or(limits.tasks);
        Ok(())
    }
}
