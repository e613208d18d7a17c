//! Gets an engine ready for files without running any of them, so that its forks can.

use std::path::Path;
use std::sync::Arc;

use ecko_project::{Module, Purpose};

use super::world::Surroundings;
use crate::{Builder, Engine, Source};

impl Builder {
    /// Whether [`Engine::preload`] would call no code of the host, and whether a script would fare
    /// the same whatever else has been preloaded.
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
    /// Loads and links what `source` imports, and keeps nothing of `source` itself. With `lowers`,
    /// the top level of each import is lowered too.
    #[doc(hidden)]
    pub fn preload(&mut self, source: Arc<Source>, path: &Path, lowers: bool) -> Arc<Module> {
        let loader = &mut self.loader;
        self.machine.enter(|vm, linker| {
            let entry = loader.load(vm, linker, source, Some(path), Purpose::Run);
            for import in entry.imports.iter().filter(|_| entry.is_sound()) {
                // Compiling it will meet any error again.
                let linked = loader.link_import(vm, linker, &entry, import);
                linked.iter().filter(|_| lowers).for_each(|module| module.lower(vm));
            }
            loader.forget_unlinked(linker);
            entry
        })
    }

    /// Loads `source` for the [`Engine::compile_source`] that follows. `None` if the disk no longer
    /// has what was preloaded for its imports, so that it needs another engine.
    #[doc(hidden)]
    pub fn confirm(&mut self, source: Arc<Source>, path: &Path) -> Option<Arc<Module>> {
        let loader = &mut self.loader;
        self.machine.enter(|vm, linker| {
            let entry = loader.load(vm, linker, source, Some(path), Purpose::Run);
            let runtime = Some(&**vm.runtime());
            let world = Surroundings { sources: &loader.sources, host: &*linker, runtime };
            let is_current = entry.has_current_imports(&world, path);
            is_current.then(|| loader.substitution.entry.insert(entry).clone())
        })
    }
}
