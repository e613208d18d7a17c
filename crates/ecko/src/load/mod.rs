//! Loads a file and all that it imports, before any of it runs.

mod files;
mod hints;
pub(crate) mod manifest;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko_eval::{Linker, Namespace, NativeModule, Shared, Unit, Vm};
use ecko_stdlib::Access;
use ecko_syntax::Location;
use ecko_syntax::ast::{self, ImportPath};

use self::files::Home;
use self::hints::{import_meant, no_such_standard_module};
use crate::{Diagnostic, Severity, Source};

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

/// A module from a [`ModuleLoader`].
pub struct ModuleText {
    /// Identifies it: a module of one name runs once. Messages use this too.
    pub name: String,
    /// Its source.
    pub code: String,
}

#[derive(Default)]
pub(crate) struct Loader {
    pub(crate) host: Option<Box<dyn ModuleLoader>>,
    pub(crate) natives: Vec<&'static NativeModule>,
    /// Whether the entry's top-level names go when it ends.
    pub(crate) forgets: bool,
}

pub(crate) struct Entry<'a> {
    pub(crate) source: Arc<Source>,
    pub(crate) path: Option<&'a Path>,
    pub(crate) warnings: bool,
}

#[derive(Default)]
pub(crate) struct Loaded {
    /// `None` if any finding is an error.
    pub(crate) namespace: Option<Shared<Namespace>>,
    pub(crate) findings: Vec<Diagnostic>,
    /// The native modules that were imported.
    pub(crate) modules: Vec<String>,
    pub(crate) files: Vec<PathBuf>,
}

/// The linker's key for a module that the host has defined.
pub(crate) fn host_module_key(name: &str) -> String {
    format!("host {name}")
}

impl Loader {
    fn native_modules(&self) -> impl Iterator<Item = &'static NativeModule> {
        self.natives.iter().chain(ecko_stdlib::MODULES).copied()
    }

    pub(crate) fn load(&self, vm: &mut Vm, linker: &mut Linker, entry: Entry) -> Loaded {
        let grants = vm.runtime().settings.grants.clone();
        let mut load = Load {
            loader: self,
            vm,
            linker,
            chain: Vec::new(),
            failed: Vec::new(),
            loaded: Loaded::default(),
        };
        let (file, errors) = load.parse(&entry.source);
        if !errors.is_empty() {
            return Loaded { findings: errors, ..Loaded::default() };
        }
        let imports_files = file.imports().any(|import| !import.path.is_standard());
        let real = entry
            .path
            .filter(|_| imports_files)
            .and_then(|path| ecko_stdlib::resolve_path(path).ok());
        load.chain.extend(
            real.as_ref().map(|file| (file.display().to_string(), entry.source.name().to_owned())),
        );
        let home = Home {
            shown: entry.path.map(Path::to_owned).unwrap_or_default(),
            file: real,
            grants,
            package: None,
        };
        // The Ecko part of a native module is checked with that module's natives in scope.
        let part_of = (self.native_modules())
            .find(|module| entry.warnings && module.source == Some(entry.source.text()));
        let unit = Unit {
            part_of,
            persistent: !self.forgets,
            warnings: entry.warnings,
            ..load.unit("main", entry.source, file, &home)
        };
        let namespace = load.link(unit).filter(|_| !load.loaded.findings.iter().any(is_error));
        Loaded { namespace, ..load.loaded }
    }
}

/// The file that `import` means in the file at `importer`.
pub(crate) fn locate(
    grants: Arc<ecko_eval::Grants>,
    importer: Option<&Path>,
    import: &ImportPath,
) -> Option<PathBuf> {
    let file = importer.and_then(|path| ecko_stdlib::resolve_path(path).ok());
    let home = Home { shown: PathBuf::new(), file, grants, package: None };
    let found = match import {
        ImportPath::File(path) => home.of_file(path),
        ImportPath::Named(name) => home.of_package(name, &mut Vec::new()),
    };
    found.ok()?.file
}

fn is_error(finding: &Diagnostic) -> bool {
    finding.severity == Severity::Error
}

/// Why an import gave nothing.
enum Failure {
    Unresolved(String),
    Unparsable(Vec<Diagnostic>),
    /// Its own findings have said why.
    Reported,
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Unresolved(message)
    }
}

struct Load<'a> {
    loader: &'a Loader,
    vm: &'a mut Vm,
    linker: &'a mut Linker,
    /// The identity and name of each module whose imports are being loaded.
    chain: Vec<(String, String)>,
    failed: Vec<String>,
    loaded: Loaded,
}

impl Load<'_> {
    fn parse(&self, source: &Arc<Source>) -> (ast::File, Vec<Diagnostic>) {
        ecko_syntax::parse(source, self.vm.runtime().limits().parse_depth)
    }

    /// Loads the imports of `file`.
    fn unit(&mut self, name: &str, source: Arc<Source>, file: ast::File, home: &Home) -> Unit {
        let mut found = foldhash::HashMap::default();
        let on_offer: Vec<_> = self.loader.native_modules().map(|module| module.name).collect();
        for import in file.imports() {
            let written = import.path.written();
            let at = |rule, message| {
                Diagnostic::error(message)
                    .rule(rule)
                    .at(Location { source: source.clone(), span: import.span })
            };
            match ecko_syntax::with_stack(|| self.import(&import.path, source.name(), home)) {
                Ok(namespace) => drop(found.insert(import.path.clone(), namespace)),
                Err(Failure::Unresolved(message)) => {
                    let hint = import_meant(&import.path, &message, &on_offer);
                    let finding = at("unresolved-import", message);
                    self.loaded.findings.push(Diagnostic { hint, ..finding })
                }
                Err(Failure::Unparsable(errors)) => {
                    self.loaded.findings.push(at(
                        "unparsable-import",
                        format!("import '{written}' resolves but does not parse"),
                    ));
                    self.loaded.findings.extend(errors);
                }
                Err(Failure::Reported) => {}
            }
        }
        let grants = home.grants.clone();
        Unit {
            name: name.into(),
            source,
            file,
            grants,
            imports: found,
            on_offer,
            part_of: None,
            persistent: false,
            warnings: false,
        }
    }

    fn link(&mut self, unit: Unit) -> Option<Shared<Namespace>> {
        let is_whole = unit.file.imports().all(|import| unit.imports.contains_key(&import.path));
        let linked = self.linker.link(self.vm, unit);
        let is_sound = is_whole && !linked.findings.iter().any(is_error);
        self.loaded.findings.extend(linked.findings);
        is_sound.then_some(linked.namespace)
    }

    fn import(
        &mut self,
        path: &ImportPath,
        importer: &str,
        home: &Home,
    ) -> Result<Shared<Namespace>, Failure> {
        let written = path.written();
        if let ImportPath::Named(name) = path {
            if let Some(module) = self.loader.native_modules().find(|module| module.name == name) {
                return self.native(module, home);
            }
            if let Some(module) =
                self.linker.loaded.get(&host_module_key(name)).filter(|_| home.package.is_none())
            {
                return Ok(module.clone());
            }
            if path.is_standard() {
                return Err(no_such_standard_module(name).into());
            }
        }
        let stem = Path::new(written).file_stem().unwrap_or_default().to_string_lossy();
        if let Some(host) = self.loader.host.as_ref().filter(|_| home.package.is_none())
            && let Some(ModuleText { name, code }) = host.load(importer, written)?
        {
            return self.once(format!("loader {name}"), &name, home, |load| {
                load.text(&stem, Source::new(&name, &code), home, None)
            });
        }

        let home = match path {
            ImportPath::File(path) => home.of_file(path)?,
            ImportPath::Named(name) => {
                let known = self.loaded.files.len();
                let home = home.of_package(name, &mut self.loaded.files);
                for manifest in &self.loaded.files[known..] {
                    Access::Read(manifest).announce(self.vm.runtime());
                }
                home?
            }
        };
        let (file, shown) =
            (home.file.clone().unwrap_or_default(), home.shown.display().to_string());
        self.once(file.display().to_string(), &shown, &home, |load| {
            load.loaded.files.push(file.clone());
            Access::Import(&file, &shown).announce(load.vm.runtime());
            // Reading a device or a pipe may never end, and checking a file must.
            if file.metadata().is_ok_and(|found| !found.is_file()) {
                return Err(format!("can't import '{written}': {shown} is not a file").into());
            }
            let bytes = std::fs::read(&file)
                .map_err(|error| format!("can't import '{written}': {shown}: {error}"))?;
            let source =
                Source::decode(&shown, &bytes).map_err(|error| Failure::Unparsable(vec![error]))?;
            load.text(&stem, source, &home, None)
        })
    }

    fn native(
        &mut self,
        module: &'static NativeModule,
        home: &Home,
    ) -> Result<Shared<Namespace>, Failure> {
        self.loaded.modules.push(module.name.to_owned());
        self.once(module.name.to_owned(), module.name, home, |load| match module.source {
            Some(code) => load.text(
                module.name.trim_start_matches("std."),
                Source::new(module.name, code),
                home,
                Some(module),
            ),
            None => Ok(Shared::new(
                module.instantiate(load.vm, &home.grants).map_err(|error| error.message())?,
            )),
        })
    }

    fn text(
        &mut self,
        name: &str,
        source: Arc<Source>,
        home: &Home,
        part_of: Option<&'static NativeModule>,
    ) -> Result<Shared<Namespace>, Failure> {
        let (file, errors) = self.parse(&source);
        if !errors.is_empty() {
            return Err(Failure::Unparsable(errors));
        }
        let unit = Unit { part_of, ..self.unit(name, source, file, home) };
        self.link(unit).ok_or(Failure::Reported)
    }

    /// Loads the module with `identity`, unless it has been loaded with these grants before.
    fn once(
        &mut self,
        identity: String,
        name: &str,
        home: &Home,
        load: impl FnOnce(&mut Self) -> Result<Shared<Namespace>, Failure>,
    ) -> Result<Shared<Namespace>, Failure> {
        let key = match &home.grants.package {
            // A file is shared by all who import it with the same rights, but a denial names the package.
            Some(package) if identity == name => {
                format!("{identity} {package} {}", home.grants.rights())
            }
            Some(_) => format!("{identity} {}", home.grants.rights()),
            None => identity.clone(),
        };
        if let Some(namespace) = self.linker.loaded.get(&key) {
            return Ok(namespace.clone());
        }
        if let Some(start) = self.chain.iter().position(|(other, _)| *other == identity) {
            let names: Vec<_> =
                self.chain[start..].iter().map(|(_, name)| name.as_str()).chain([name]).collect();
            return Err(format!("import cycle: {}", names.join(" -> ")).into());
        }
        if self.failed.contains(&key) {
            return Err(Failure::Reported);
        }
        self.chain.push((identity, name.to_owned()));
        let loaded = load(self);
        self.chain.pop();
        match &loaded {
            Ok(namespace) => drop(self.linker.loaded.insert(key, namespace.clone())),
            Err(Failure::Unresolved(_)) => {}
            Err(_) => self.failed.push(key),
        }
        loaded
    }
}
