//! Loads a module graph in the world of one engine or builder, and links it.

mod link;
mod preload;
mod substitute;
mod world;

use std::path::Path;
use std::sync::Arc;

use ecko_eval::NativeModule;
use ecko_project::{Entry, Graph, Module, ModuleText, Purpose};

use self::world::Surroundings;
use crate::{Builder, Source};

/// Supplies modules from wherever the host keeps them. They run with their importer's capabilities.
pub trait ModuleLoader: Send {
    /// The module that `import path` or `import "path"` means in the module called `importer`.
    /// `Ok(None)` leaves it to the file system, if the engine may read that.
    fn load(&self, importer: &str, path: &str) -> Result<Option<ModuleText>, String>;
}

impl<F: Fn(&str, &str) -> Result<Option<ModuleText>, String> + Send> ModuleLoader for F {
    fn load(&self, importer: &str, path: &str) -> Result<Option<ModuleText>, String> {
        self(importer, path)
    }
}

/// Where modules come from, other than files.
#[derive(Default)]
pub(crate) struct Sources {
    pub(crate) host: Option<Box<dyn ModuleLoader>>,
    pub(crate) natives: Vec<&'static NativeModule>,
    withheld: Vec<String>,
}

impl Sources {
    fn native_modules(&self) -> impl Iterator<Item = &'static NativeModule> {
        let all = self.natives.iter().chain(ecko_stdlib::MODULES).copied();
        all.filter(|module| !self.withheld.iter().any(|name| name == module.name))
    }

    /// The modules that this program lacks, each with what an importer is told.
    pub(crate) fn absent_modules(&self) -> impl Iterator<Item = (&str, String)> {
        let withheld = self.withheld.iter().map(|name| {
            (name.as_str(), format!("{name} is withheld by the program that runs this script"))
        });
        withheld.chain(ecko_stdlib::LEFT_OUT.iter().map(|&(name, feature)| {
            let needs = format!("it needs the Cargo feature `{feature}` of `ecko`");
            (name, format!("{name} is not built into this program: {needs}"))
        }))
    }

    fn native_module(&self, name: &str) -> Option<&'static NativeModule> {
        self.native_modules().find(|module| module.name == name)
    }
}

/// An engine's modules. Between loads, its graph holds only those that are linked.
#[derive(Default)]
pub(crate) struct Loader {
    pub(crate) sources: Sources,
    pub(crate) graph: Graph,
    substitution: substitute::Substitution,
    /// Whether the entry's top-level names go when it ends.
    pub(crate) forgets: bool,
}

/// The linker's key for a module that the host has defined.
pub(crate) fn host_module_key(name: &str) -> String {
    format!("host {name}")
}

impl Builder {
    /// Lets scripts import the `.ecko` files and packages in `directory` and below it, but read no
    /// file in any other way. A directory whose path cannot be resolved grants nothing.
    pub fn allow_imports(mut self, directory: impl AsRef<Path>) -> Builder {
        if let Ok(directory) = ecko_project::resolve_path(directory.as_ref()) {
            self.grants.allow_imports(directory);
        }
        self
    }

    /// Refuses every import of the module `name`, such as `std.os`, also to packages.
    ///
    /// # Panics
    ///
    /// If no build of Ecko has such a module, since a slip of the name would withhold nothing.
    #[track_caller]
    pub fn withhold(mut self, name: &str) -> Builder {
        let sources = &mut self.loader.sources;
        let is_known = sources.native_module(name).is_some()
            || sources.absent_modules().any(|(absent, _)| absent == name);
        assert!(is_known, "can't withhold `{name}`: give a module's whole name, as in `std.os`");
        sources.withheld.push(name.to_owned());
        self
    }

    /// Parses and checks `source` and what it imports, as an engine from this builder would, but
    /// without one. This is for tools: a `graph` that is used again spares them repeated work.
    #[doc(hidden)]
    pub fn load(
        &self,
        graph: &mut Graph,
        source: Arc<Source>,
        path: Option<&Path>,
        purpose: Purpose,
    ) -> Arc<Module> {
        let world = Surroundings { sources: &self.loader.sources, host: self, runtime: None };
        let (grants, max_depth) = (Arc::new(self.grants.clone()), self.limits.parse_depth);
        graph.load(&world, Entry { source, path, grants, max_depth, purpose })
    }
}
