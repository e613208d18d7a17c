//! Gets an engine ready for files without running any of them, so that its forks can.

use std::path::Path;
use std::sync::Arc;

use super::world::Surroundings;
use crate::{Builder, Engine, Result, Script, Source};

impl Builder {
    /// Whether compiling would call no code of the host, and whether a script would fare the same
    /// whatever else has been compiled.
    #[doc(hidden)]
    pub fn can_preload(&self) -> bool {
        let sources = &self.loader.sources;
        sources.host.is_none()
            && sources.natives.iter().all(|module| module.values.is_none())
            && self.limits.memory.is_none()
            && self.limits.time.is_none()
    }
}

impl Engine {
    /// [`Engine::compile_source`], unless the disk no longer has what was loaded for an earlier script,
    /// so that this one needs another engine.
    #[doc(hidden)]
    pub fn compile_if_current(
        &mut self,
        source: Arc<Source>,
        path: &Path,
    ) -> Option<Result<Script>> {
        let module = self.load(source, Some(path));
        let sources = &self.loader.sources;
        let is_current = self.machine.enter(|vm, linker| {
            let world = Surroundings { sources, host: &*linker, runtime: Some(vm.runtime()) };
            module.has_current_imports(&world, path)
        });
        is_current.then(|| self.link(module))
    }

    /// Lowers all that `script` names, unless it has a file in which code runs before an import.
    /// Tells whether it did. After it has, the engine must not run such a script.
    #[doc(hidden)]
    pub fn lower_ahead(&mut self, script: &Script) -> bool {
        let modules = script.module().reachable();
        let is_orderly = modules.iter().all(|it| ecko_eval::imports_first(&it.syntax.file));
        if is_orderly {
            self.machine.enter(|vm, linker| vm.lower_ahead(&linker.loaded[script.key()]));
        }
        is_orderly
    }
}
