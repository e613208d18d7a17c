//! Programs that are compiled once, for many calls on any threads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko_eval::sync::Image;
use serde::de::DeserializeOwned;

use crate::{Arguments, Builder, Diagnostic, Engine, Error, Limits, Result, Run, Script};

/// Every call counts its steps, so that it can report them and take turns. None takes this many.
pub(crate) const ENDLESS: u64 = 1 << 62;

/// The handles of the library through which one call could reach another.
const STATEFUL: [&str; 8] =
    ["channel", "database", "hasher", "listener", "process", "server", "stream", "subscription"];

/// A script with its imports, whose top level has run. It is `Send + Sync`, and clones share it.
///
/// Each call starts from the variables as the top level left them, and nothing that it does to them
/// reaches another. To reload, compile a new program and put it in this one's place: the calls that
/// are under way finish on the old one.
///
/// ```
/// let program = ecko::Engine::builder().compile("counter", "mut n = 0\nfn next() { n += 1; n }")?;
/// assert_eq!(program.call::<i64>("next", ())?, 1);
/// assert_eq!(program.call::<i64>("next", ())?, 1);
/// # Ok::<(), ecko::Error>(())
/// ```
#[derive(Clone)]
pub struct Program {
    pub(crate) image: Arc<Image>,
    pub(crate) facts: Arc<Facts>,
}

pub(crate) struct Facts {
    pub(crate) limits: Limits,
    /// Whether the host has natives, whose frames may be tied to their thread.
    #[cfg(feature = "async")]
    pub(crate) has_natives: bool,
    files: Vec<PathBuf>,
}

impl Builder {
    /// Compiles `code` and all that it imports, and runs the top level, on this thread and within the
    /// limits. `name` is what messages call it.
    ///
    /// The top level may keep cells, of which each call has its own copy. It may not keep a channel,
    /// stream, database or the like, which all calls would share.
    pub fn compile(self, name: &str, code: &str) -> Result<Program> {
        self.compile_with(|engine| engine.compile(name, code))
    }

    /// [`Builder::compile`] for a file. The host reads it, so this takes no capability.
    pub fn compile_file(self, path: impl AsRef<Path>) -> Result<Program> {
        self.compile_with(|engine| engine.compile_file(path))
    }

    fn compile_with(
        mut self,
        compile: impl FnOnce(&mut Engine) -> Result<Script>,
    ) -> Result<Program> {
        self.limits.steps.get_or_insert(ENDLESS);
        let limits = self.limits.clone();
        #[cfg(feature = "async")]
        let has_natives = !self.loader.sources.natives.is_empty();
        let mut engine = self.keep_state(true).build();
        let script = compile(&mut engine)?;
        engine.execute(&script)?;
        let refuse = |message: String| Err(Error::setup(Diagnostic::error(message)));
        if !engine.finish() {
            return refuse("a task that the top level started has failed".into());
        }
        let (image, handles) = engine.into_machine().freeze();
        if let Some(kind) = handles.iter().find(|kind| STATEFUL.contains(kind)) {
            return refuse(format!(
                "the top level keeps a {kind}, which every call would share: \
                 make it in the function that uses it"
            ));
        }
        let own_file = script.module().path().map(Path::to_owned);
        let facts = Facts {
            limits,
            #[cfg(feature = "async")]
            has_natives,
            files: own_file.into_iter().chain(script.files().iter().cloned()).collect(),
        };
        Ok(Program { image: Arc::new(image), facts: Arc::new(facts) })
    }
}

impl Program {
    /// Calls a top-level function, within the builder's limits. See [`Run::call`].
    #[inline]
    pub fn call<T: DeserializeOwned + Send>(
        &self,
        function: &str,
        arguments: impl Arguments,
    ) -> Result<T> {
        self.run().call(function, arguments)
    }

    /// [`Program::call`] as a future. See [`Run::call_async`].
    #[cfg(feature = "async")]
    pub async fn call_async<T: DeserializeOwned>(
        &self,
        function: &str,
        arguments: impl Arguments,
    ) -> Result<T> {
        self.run().call_async(function, arguments).await
    }

    /// Starts setting up a call that has its own limits, context or cancel handle.
    #[inline]
    pub fn run(&self) -> Run<'_> {
        Run::new(self)
    }

    /// The files that it was made from: its own, its imports and their manifests, as canonical paths.
    pub fn files(&self) -> &[PathBuf] {
        &self.facts.files
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Program").finish_non_exhaustive()
    }
}
