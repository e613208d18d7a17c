//! Loads a file and all that it imports: finds, parses and checks each, and runs none.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ecko_check::Types;
use ecko_syntax::ast::{ImportPath, ImportSource};
use ecko_syntax::{Diagnostic, Source, with_stack};
use foldhash::HashMap;

use crate::described::{DescribedHost, Hosted};
use crate::environment::Outside;
use crate::hints::{Unresolved, no_such_standard_module};
use crate::home::{Home, Trail};
use crate::module::is_error;
use crate::{
    BuiltIn, Bundle, Grants, Import, Module, ModuleText, Origin, Syntax, World, resolve_path,
};

/// The modules that have been imported so far, for one [`World`].
///
/// A sound module is read once, until [`Graph::outdate`]. Any other is read at each load. Either
/// way, it is parsed again only if its text has changed, and checked again only if that or one of
/// its imports has. No time stamp is trusted.
#[derive(Clone, Default)]
pub struct Graph {
    current: HashMap<String, Arc<Module>>,
    /// What may still be right.
    outdated: HashMap<String, Arc<Module>>,
    /// Text that stands in for the file at a canonical path, as an editor's does.
    pub unsaved: std::collections::HashMap<PathBuf, Arc<Source>>,
    /// Stands in for the whole disk.
    pub bundle: Option<Arc<Bundle>>,
    pub(crate) described: Option<Arc<DescribedHost>>,
}

/// The text that a load starts from.
pub struct Entry<'a> {
    /// The text.
    pub source: Arc<Source>,
    /// The file that it stands for. Without one, it imports from the working directory.
    pub path: Option<&'a Path>,
    /// What it may do, and so import.
    pub grants: Arc<Grants>,
    /// How deeply source may nest.
    pub max_depth: usize,
    /// What is wanted of it.
    pub purpose: Purpose,
}

/// How closely an entry is looked at. What it imports is always taken as for a run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Finds only the errors that stop a run.
    Run,
    /// Finds all that `ecko check` reports.
    Check,
    /// Works out its [`Module::exports`].
    Describe,
    /// Keeps the [`Module::types`], for an editor to ask about.
    Inspect,
    /// As `Inspect`, and finds what is in sight of the unknown name that starts at this offset.
    Complete(u32),
}

impl Graph {
    /// The module of `entry`, from which its imports can be reached.
    pub fn load(&mut self, world: &dyn World, entry: Entry) -> Arc<Module> {
        let Entry { source, path, grants, max_depth, purpose } = entry;
        let described = self.described.clone();
        let hosted = described.as_ref().map(|described| Hosted(world, described));
        let world = hosted.as_ref().map_or(world, |hosted| hosted);
        let file = match self.bundle {
            Some(_) => path.map(Path::to_owned),
            None => path.and_then(|path| resolve_path(path).ok()),
        };
        let chain = file.iter().map(|it| (it.display().to_string(), source.name().to_owned()));
        let mut load =
            Load { graph: self, world, max_depth, chain: chain.collect(), unsound: Vec::new() };
        // The Ecko part of a native module is checked with that module's natives in scope.
        let natives = if purpose == Purpose::Run { Vec::new() } else { world.native_modules() };
        let part_of = (natives.into_iter().filter_map(|name| world.native_module(name)))
            .find(|module| module.source == Some(source.text()));
        let draft = Draft {
            key: String::new(),
            name: "main",
            origin: file.clone().map_or(Origin::Text, Origin::File),
            home: &Home::of_entry(path, file, grants),
            part_of,
            purpose,
        };
        let module = load.finish(draft, Syntax::parse(source, max_depth), None);
        if purpose == Purpose::Describe {
            module.interface(world);
        }
        for key in load.unsound {
            self.outdated.extend(self.current.remove_entry(&key));
        }
        module
    }

    /// Has later loads look at every file again.
    pub fn outdate(&mut self) {
        self.outdated.extend(self.current.drain());
    }

    /// Forgets each module that is not to be `kept`.
    pub fn retain(&mut self, kept: impl Fn(&Module) -> bool) {
        self.current.retain(|_, module| kept(module));
        self.outdated.retain(|_, module| kept(module));
    }
}

impl Module {
    /// The module of `code`, which uses no name from outside.
    pub fn standalone(name: &str, code: &str) -> Arc<Module> {
        struct Empty;
        impl World for Empty {}
        let entry = Entry {
            source: Source::new(name, code),
            path: None,
            grants: Arc::default(),
            max_depth: ecko_syntax::DEFAULT_MAX_DEPTH,
            purpose: Purpose::Run,
        };
        Graph::default().load(&Empty, entry)
    }
}

struct Load<'a> {
    graph: &'a mut Graph,
    world: &'a dyn World,
    max_depth: usize,
    /// The identity and name of each module whose imports are being loaded.
    chain: Vec<(String, String)>,
    unsound: Vec<String>,
}

/// What is known of a module before its text is.
struct Draft<'a> {
    key: String,
    name: &'a str,
    origin: Origin,
    home: &'a Home,
    part_of: Option<BuiltIn>,
    purpose: Purpose,
}

/// Where a module's text is to be had.
enum Text<'a> {
    Given(&'a str),
    /// In the file at this canonical path, which an import names so.
    File(&'a Path, &'a str),
}

type Found = Result<Arc<Module>, Unresolved>;

impl Load<'_> {
    fn import(&mut self, source: &ImportSource, importer: &Syntax, home: &Home) -> Import {
        let mut trail = Trail::default();
        let name = importer.source.name();
        let found = with_stack(|| self.find(&source.path, name, home, &mut trail));
        let target = found.map_err(|unresolved| {
            let (message, hint) = unresolved.explain(&source.path, &self.world.native_modules());
            let error = importer.error_at(source, message).rule("unresolved-import");
            Box::new(Diagnostic { hint, ..error })
        });
        Import { source: source.clone(), target, manifests: trail.manifests }
    }

    fn find(&mut self, path: &ImportPath, importer: &str, home: &Home, trail: &mut Trail) -> Found {
        let (world, written, sees_host) = (self.world, path.written(), home.package.is_none());
        let stem = stem_of(written);
        if let ImportPath::Named(name) = path {
            let native = world.native_module(name).map(|it| (it, Origin::Native(name.clone())));
            let host = || Some((world.host_module(name)?, Origin::Host(name.clone())));
            if let Some((module, origin)) = native.or_else(|| sees_host.then(host)?) {
                let text = Text::Given(module.source.unwrap_or_default());
                let draft = Draft::new(name, name.trim_start_matches("std."), origin, home);
                return self.once(name, name, Draft { part_of: Some(module), ..draft }, text);
            }
            if let Some(reason) = world.absence(name) {
                return Err(reason.into());
            }
            if path.is_standard() {
                return Err(no_such_standard_module(name, &world.native_modules()).into());
            }
        }
        if sees_host && let Some(ModuleText { name, code }) = world.supply(importer, written)? {
            let identity = format!("loader {name}");
            let draft = Draft::new(&identity, &stem, Origin::Text, home);
            return self.once(&identity, &name, draft, Text::Given(&code));
        }
        let home = match &self.graph.bundle {
            Some(bundle) => (bundle.link(&home.shown, path))
                .ok_or_else(|| format!("'{written}' was not built into this program"))
                .and_then(|link| home.of_link(written, link))
                .map_err(Into::into),
            None => home.of_import(path, trail),
        };
        trail.tell(world);
        let home = home?;
        let file = home.file.as_deref().unwrap_or(Path::new(""));
        let identity = file.display().to_string();
        let draft = Draft::new(&identity, &stem, Origin::File(file.to_owned()), &home);
        self.once(&identity, &home.shown.display().to_string(), draft, Text::File(file, written))
    }

    /// Loads the module with `identity`, unless it has been loaded with these grants before.
    fn once(&mut self, identity: &str, shown: &str, draft: Draft, text: Text) -> Found {
        if let Some(module) = self.graph.current.get(&draft.key) {
            return Ok(module.clone());
        }
        if let Some(start) = self.chain.iter().position(|(other, _)| other == identity) {
            let names: Vec<_> =
                self.chain[start..].iter().map(|(_, name)| name.as_str()).chain([shown]).collect();
            return Err(format!("import cycle: {}", names.join(" -> ")).into());
        }
        let source = match text {
            Text::Given(code) => Ok(Source::new(shown, code)),
            Text::File(file, written) => self
                .read(file, shown)
                .map_err(|reason| format!("can't import '{written}': {reason}"))?,
        };
        let earlier = self.graph.outdated.remove(&draft.key).filter(|earlier| {
            let Syntax { source: old, max_depth, .. } = &earlier.syntax;
            let is_same = |new: &Arc<Source>| (new.name(), new.text()) == (old.name(), old.text());
            *max_depth == self.max_depth && source.as_ref().is_ok_and(is_same)
        });
        let syntax = match (&earlier, source) {
            (Some(earlier), _) => earlier.syntax.clone(),
            (None, Ok(source)) => Syntax::parse(source, self.max_depth),
            (None, Err(error)) => Syntax::empty(shown, vec![error]),
        };
        self.chain.push((identity.to_owned(), shown.to_owned()));
        let module = self.finish(draft, syntax, earlier);
        self.chain.pop();
        if !module.is_sound {
            self.unsound.push(module.key.clone());
        }
        self.graph.current.insert(module.key.clone(), module.clone());
        Ok(module)
    }

    /// The outer error is why there is nothing to read, and the inner one why that is not text.
    fn read(&self, file: &Path, shown: &str) -> Result<Result<Arc<Source>, Diagnostic>, String> {
        if let Some(source) = self.graph.bundle.as_ref().and_then(|bundle| bundle.source(file)) {
            return Ok(Ok(source));
        }
        self.world.will_import(file, shown);
        if let Some(unsaved) = self.graph.unsaved.get(file) {
            return Ok(Ok(Source::new(shown, unsaved.text())));
        }
        // Reading a device or a pipe may never end, and checking a file must.
        if file.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(format!("{shown} is not a file"));
        }
        let bytes = std::fs::read(file).map_err(|error| format!("{shown}: {error}"))?;
        Ok(Source::decode(shown, &bytes))
    }

    /// Loads the imports and checks the text. `earlier` is a module of this very text.
    fn finish(
        &mut self,
        draft: Draft,
        syntax: Syntax,
        earlier: Option<Arc<Module>>,
    ) -> Arc<Module> {
        let Draft { key, name, origin, home, part_of, purpose } = draft;
        let imports: Vec<_> =
            syntax.file.imports().map(|source| self.import(source, &syntax, home)).collect();
        let is_same = |(old, new): (&Import, &Import)| {
            old.module().zip(new.module()).is_some_and(|(old, new)| Arc::ptr_eq(old, new))
                && old.manifests == new.manifests
        };
        let is_right = |earlier: &Arc<Module>| {
            (&*earlier.name, &earlier.grants) == (name, &home.grants)
                && earlier.imports.iter().zip(&imports).all(is_same)
        };
        if let Some(earlier) = earlier.filter(is_right) {
            return earlier;
        }

        let outside = Outside::new(
            self.world,
            &imports,
            part_of.as_ref(),
            &home.grants,
            purpose != Purpose::Run,
        );
        let Syntax { source, file, errors, .. } = &syntax;
        let (resolution, own_findings) = match purpose {
            Purpose::Complete(offset) => {
                (ecko_check::resolve_at(source, file, &outside, offset), Vec::new())
            }
            _ => {
                let thorough = purpose == Purpose::Check && errors.is_empty();
                ecko_check::resolve(source, file, &outside, thorough)
            }
        };
        let is_for_an_editor = matches!(purpose, Purpose::Inspect | Purpose::Complete(_));
        let types = is_for_an_editor.then(|| Types::infer(source, file, &resolution, &outside));
        let is_sound = errors.is_empty()
            && !own_findings.iter().any(is_error)
            && imports.iter().all(|import| import.module().is_some_and(|it| it.is_sound));
        Arc::new(Module {
            key,
            name: name.into(),
            origin,
            grants: home.grants.clone(),
            resolution: Arc::new(resolution),
            outer_names: outside.outer_names.into_inner(),
            own_findings,
            types,
            part_of,
            interface: OnceLock::new(),
            is_sound,
            imports,
            syntax,
        })
    }
}

impl<'a> Draft<'a> {
    fn new(identity: &str, name: &'a str, origin: Origin, home: &'a Home) -> Draft<'a> {
        let key = key_of(identity, &origin, home);
        Draft { key, name, origin, home, part_of: None, purpose: Purpose::Run }
    }
}

pub(crate) fn key_of(identity: &str, origin: &Origin, home: &Home) -> String {
    match (&home.grants.package, origin) {
        (None, _) => identity.to_owned(),
        // A file is shared by all who import it with the same rights, but a denial names the package.
        (Some(package), Origin::Native(_)) => {
            format!("{identity} {package} {}", home.grants.rights())
        }
        (Some(_), _) => format!("{identity} {}", home.grants.rights()),
    }
}

/// The name of the module that an import spells as `written`.
pub(crate) fn stem_of(written: &str) -> Cow<'_, str> {
    Path::new(written).file_stem().unwrap_or_default().to_string_lossy()
}
