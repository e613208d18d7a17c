//! Loads into a running engine: gives each module of the graph its place in the linker.

use std::path::Path;
use std::sync::Arc;

use ecko_eval::{Linker, Namespace, Shared, Unit, Vm};
use ecko_project::{Entry, Import, Module, Origin, Purpose};
use ecko_syntax::{Location, with_stack};

use super::world::Surroundings;
use super::{Loader, host_module_key};
use crate::{Diagnostic, Source};

type Linked<Fault> = Result<Shared<Namespace>, Fault>;

impl Loader {
    /// What `ecko check` finds in `source`. The engine is left as it was.
    pub(crate) fn check(
        &mut self,
        vm: &Vm,
        linker: &Linker,
        source: Arc<Source>,
        path: Option<&Path>,
    ) -> Vec<Diagnostic> {
        let module = self.load(vm, linker, source, path, Purpose::Check);
        self.forget_unlinked(linker);
        module.findings()
    }

    /// Links `module` and all that it imports, or says what is wrong with them.
    pub(crate) fn compile(
        &mut self,
        vm: &mut Vm,
        linker: &mut Linker,
        module: &Module,
    ) -> Linked<Vec<Diagnostic>> {
        let linked = match module.is_sound() {
            true => self.link(vm, linker, module, !self.forgets).map_err(|error| vec![*error]),
            false => Err(module.findings()),
        };
        linked.inspect_err(|_| self.forget_unlinked(linker))
    }

    pub(crate) fn load(
        &mut self,
        vm: &Vm,
        linker: &Linker,
        source: Arc<Source>,
        path: Option<&Path>,
        purpose: Purpose,
    ) -> Arc<Module> {
        if let Some(entry) = self.substitution.entry_of(&source) {
            return entry;
        }
        let runtime = vm.runtime();
        let world = Surroundings { sources: &self.sources, host: linker, runtime: Some(runtime) };
        let (grants, max_depth) = (runtime.settings.grants.clone(), runtime.limits().parse_depth);
        self.graph.load(&world, Entry { source, path, grants, max_depth, purpose })
    }

    /// A module is checked against the names that the host has defined at the time, which may have
    /// changed before it is next imported.
    pub(crate) fn forget_unlinked(&mut self, linker: &Linker) {
        self.graph.retain(|module| linker.loaded.contains_key(&module.key));
    }

    fn link(
        &self,
        vm: &mut Vm,
        linker: &mut Linker,
        module: &Module,
        persistent: bool,
    ) -> Linked<Box<Diagnostic>> {
        let mut imports = foldhash::HashMap::default();
        for import in &module.imports {
            let namespace = with_stack(|| self.link_import(vm, linker, module, import))?;
            imports.insert(import.source.path.clone(), namespace);
        }
        let part_of = match &module.origin {
            Origin::Native(name) => self.sources.native_module(name),
            _ => None,
        };
        Ok(linker.link(vm, Unit { module, imports, part_of, persistent }))
    }

    fn link_import(
        &self,
        vm: &mut Vm,
        linker: &mut Linker,
        importer: &Module,
        import: &Import,
    ) -> Linked<Box<Diagnostic>> {
        let module = self.substitution.apply(import.target.as_ref().map_err(Box::clone)?);
        let (key, native) = match &module.origin {
            Origin::Host(name) => (&host_module_key(name), None),
            Origin::Native(name) => (&module.key, self.sources.native_module(name)),
            Origin::File(_) | Origin::Text => (&module.key, None),
        };
        if let Some(namespace) = linker.loaded.get(key) {
            return Ok(namespace.clone());
        }
        let namespace = match native.filter(|native| native.source.is_none()) {
            Some(native) => {
                Shared::new(native.instantiate(vm, &module.grants).map_err(|error| {
                    let (source, span) = (importer.syntax.source.clone(), import.source.span);
                    let error = Diagnostic::error(error.message()).rule("unresolved-import");
                    Box::new(error.at(Location { source, span }))
                })?)
            }
            None => self.link(vm, linker, module, false)?,
        };
        linker.loaded.insert(key.clone(), namespace.clone());
        Ok(namespace)
    }
}
