//! Gives a compiled program another text for one of its files. No other file is read, parsed or
//! checked again, and only those that import it are linked again.

use std::path::Path;
use std::sync::Arc;

use ecko_eval::Linker;
use ecko_project::{Import, Module};
use foldhash::HashSet;

use super::Loader;
use super::world::Surroundings;
use crate::Source;

#[derive(Default)]
pub(super) struct Substitution {
    entry: Option<Arc<Module>>,
    /// A file is several modules if it is imported with different grants.
    edited: Vec<Arc<Module>>,
}

impl Substitution {
    pub(super) fn entry_of(&self, source: &Source) -> Option<Arc<Module>> {
        self.entry.clone().filter(|entry| {
            let own = &entry.syntax.source;
            (own.name(), own.text()) == (source.name(), source.text())
        })
    }

    pub(super) fn apply<'a>(&'a self, module: &'a Arc<Module>) -> &'a Arc<Module> {
        self.edited.iter().find(|edited| edited.key == module.key).unwrap_or(module)
    }
}

impl Loader {
    /// Tells whether `text` is sound. If not, nothing changes.
    pub(crate) fn substitute(
        &mut self,
        linker: &mut Linker,
        entry: &Arc<Module>,
        path: &Path,
        text: &str,
    ) -> bool {
        let world = Surroundings { sources: &self.sources, host: &*linker, runtime: None };
        let modules = entry.reachable();
        let originals = modules.iter().filter(|module| module.path() == Some(path));
        let edited: Vec<_> = originals.map(|it| Arc::new(it.with_text(&world, text))).collect();
        if !edited.iter().all(|module| module.is_sound()) {
            return false;
        }
        let mut stale: HashSet<&str> = edited.iter().map(|module| module.key.as_str()).collect();
        let mut known = 0;
        while known < stale.len() {
            known = stale.len();
            for module in modules.iter().rev() {
                let mut imported = module.imports.iter().filter_map(Import::module);
                if imported.any(|imported| stale.contains(imported.key.as_str())) {
                    stale.insert(&module.key);
                }
            }
        }
        stale.into_iter().for_each(|key| _ = linker.loaded.remove(key));
        self.substitution = Substitution { entry: Some(entry.clone()), edited };
        true
    }
}
