//! What a script sees of the process that it runs in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko_eval::Runtime;
use parking_lot::RwLock;

use crate::paths::{from_path, to_path};

/// The arguments, entry file and environment of one engine, kept as its
/// [state](ecko_eval::Runtime::state). The default has none of them.
#[derive(Default)]
pub struct Process {
    /// What follows the script's name.
    pub arguments: Vec<String>,
    /// The entry file.
    pub script: RwLock<Option<PathBuf>>,
    /// Whether the real environment and standard input show through.
    pub inherits: bool,
    /// What models cost.
    pub prices: crate::prices::Prices,
    /// What `ecko build` put in, if this is such a program.
    pub built: Option<Built>,
    /// Variables that were set, or with `None` unset. The real environment is never changed.
    pub(crate) overlay: RwLock<BTreeMap<String, Option<String>>>,
}

/// What a built program has in place of its project's folder.
#[derive(Clone)]
pub struct Built {
    /// The manifest that `std.defaults` shows.
    pub defaults: Option<String>,
    /// The folder that has its embedded files.
    pub embedded: Option<PathBuf>,
}

impl Process {
    /// That of `runtime`, for changing. A call of a program gets a copy, which no other call sees.
    pub(crate) fn to_change(runtime: &Arc<Runtime>) -> Arc<Process> {
        let process = runtime.state::<Process>();
        runtime.own_state(|| Process {
            arguments: process.arguments.clone(),
            script: process.script.read().clone().into(),
            inherits: process.inherits,
            prices: process.prices.clone(),
            built: process.built.clone(),
            overlay: process.overlay.read().clone().into(),
        })
    }

    /// The embedded file or folder that stands in for `path`, where the disk has nothing.
    pub(crate) fn embedded(&self, path: &Path) -> Option<PathBuf> {
        let folder = self.built.as_ref()?.embedded.as_ref()?;
        let (here, real) = (std::env::current_dir().ok()?, crate::resolve_path(path).ok()?);
        Some(folder.join(real.strip_prefix(here).ok()?)).filter(|it| !real.exists() && it.exists())
    }

    /// The value of an environment variable.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.overlay.read().get(name).cloned().unwrap_or_else(|| {
            let value = self.inherits.then(|| std::env::var_os(name))??;
            Some(from_path(value))
        })
    }

    /// Sets or unsets an environment variable, for this engine and the programs that it starts.
    ///
    /// Once `ECKO_AI_MOCK` is 1 it stays so. That is what keeps a test from reaching a model.
    pub fn set_variable(&self, name: &str, value: Option<String>) {
        // Windows ignores the case of a variable's name.
        let mock = ecko_ai::Settings::MOCK;
        if name.eq_ignore_ascii_case(mock) && self.variable(mock).is_some_and(|on| on.trim() == "1")
        {
            return;
        }
        self.overlay.write().insert(name.to_owned(), value);
    }

    /// A variable that is read as a setting. An empty one is not set.
    pub fn setting(&self, name: &str) -> Option<String> {
        self.variable(name).filter(|text| !text.is_empty())
    }

    /// A setting that holds a count.
    pub(crate) fn number(&self, name: &str) -> ecko_eval::Result<Option<usize>> {
        let Some(text) = self.setting(name) else { return Ok(None) };
        let wrong =
            |_| ecko_eval::Error::bug(format!("{name} must be a whole number, got {text:?}"));
        text.trim().parse().map(Some).map_err(wrong)
    }

    /// Gives a child the environment that the script sees.
    pub(crate) fn pass_environment(&self, command: &mut std::process::Command) {
        if !self.inherits {
            command.env_clear();
        }
        for (name, value) in self.overlay.read().iter() {
            match value {
                Some(value) => command.env(name, to_path(value)),
                None => command.env_remove(name),
            };
        }
    }
}
