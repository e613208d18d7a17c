//! Follows names through imports, to other files and to natives.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ecko::Engine;
use ecko::native::{Native, NativeModule};
use ecko::stdlib::{BUILTINS, MODULES};
use ecko_check::{BindingId, Meaning};
use ecko_syntax::ast::{Expr, ExprKind, ImportPath, Name, StatementKind};
use lsp_types::Uri;

use crate::analysis::{Analysis, builder};
use crate::document::Documents;
use crate::text::Text;
use crate::uri;
use crate::walk::Role;

/// What a name stands for.
#[derive(Clone)]
pub(crate) enum Item {
    Declared(Rc<Analysis>, BindingId),
    Native(&'static Native),
    /// A member of a native module that is not a function, with the name of its type.
    Constant(String, String),
    Module(Module),
}

#[derive(Clone)]
pub(crate) enum Module {
    File(Rc<Analysis>),
    Native(&'static NativeModule),
    Core,
}

type Members = BTreeMap<String, Item>;

/// The files as they are during one request. An open document stands in for its file.
pub(crate) struct Project<'a> {
    documents: &'a Documents,
    engine: RefCell<Engine>,
    /// By canonical path.
    files: RefCell<HashMap<PathBuf, Rc<Analysis>>>,
    /// An entry is empty while it is being worked out, which is what ends a cycle of re-exports.
    exports: RefCell<HashMap<Option<PathBuf>, Members>>,
}

pub(crate) fn native_modules() -> impl Iterator<Item = &'static NativeModule> {
    MODULES.iter().copied().chain([&ecko_test::MODULE])
}

impl Project<'_> {
    pub fn new(documents: &Documents) -> Project<'_> {
        let engine = RefCell::new(builder().build());
        Project { documents, engine, files: RefCell::default(), exports: RefCell::default() }
    }

    /// The address by which the editor knows the file with the canonical path `real`.
    pub fn uri(&self, real: &Path) -> Option<Uri> {
        let open = self.documents.values().find(|document| document.is(real));
        open.map(|document| document.uri.clone()).or_else(|| uri::from_path(real))
    }

    pub fn module(&self, importer: &Analysis, import: &ImportPath) -> Option<Module> {
        if let ImportPath::Named(name) = import
            && let Some(module) = native_modules().find(|module| module.name == name)
        {
            return Some(Module::Native(module));
        }
        let real = self.engine.borrow().locate(importer.path.as_deref(), import)?;
        let mut files = self.files.borrow_mut();
        if !files.contains_key(&real) {
            let open = self.documents.values().find(|document| document.is(&real));
            let text = open.map(|document| document.text()).or_else(|| Text::read(&real))?;
            files.insert(real.clone(), Rc::new(Analysis::new(text, Some(&real))));
        }
        Some(Module::File(files[&real].clone()))
    }

    pub fn members(&self, module: &Module) -> Members {
        let native =
            |native: &'static Native| (native.short_name().to_owned(), Item::Native(native));
        match module {
            Module::Core => BUILTINS.iter().map(native).collect(),
            Module::File(analysis) => self.exports(analysis),
            Module::Native(module) => {
                let public = module.all_natives().filter(|it| !it.short_name().starts_with('_'));
                let mut members: Members = public.map(native).collect();
                members.extend(self.constants(module));
                if let Some(code) = module.source {
                    let part = Rc::new(Analysis::new(Text::new(module.name, code), None));
                    members.extend(self.own_exports(&part));
                }
                members
            }
        }
    }

    fn constants(&self, module: &'static NativeModule) -> Members {
        let mut engine = self.engine.borrow_mut();
        // Values are made only within a run, so this runs an empty script.
        let typed = engine.compile("", "").and_then(|nothing| {
            engine.run_with(&nothing, |vm, _| {
                let values = (module.values)(vm.runtime())?;
                let typed = values
                    .unordered()
                    .map(|(name, value)| (name.as_str().to_owned(), value.type_name().to_string()));
                Ok(typed.collect::<Vec<_>>())
            })
        });
        let prefix = module.name.trim_start_matches("std.");
        let constant = |(name, kind): (String, String)| {
            let constant = Item::Constant(format!("{prefix}.{name}"), kind);
            (name, constant)
        };
        typed.unwrap_or_default().into_iter().map(constant).collect()
    }

    fn exports(&self, analysis: &Rc<Analysis>) -> Members {
        if let Some(known) = self.exports.borrow().get(&analysis.path) {
            return known.clone();
        }
        self.exports.borrow_mut().insert(analysis.path.clone(), Members::new());
        let mut members = Members::new();
        for statement in &analysis.file.body.statements {
            let StatementKind::Reexport { source, items } = &statement.kind else { continue };
            let Some(module) = self.module(analysis, &source.path) else { continue };
            let theirs = ecko_syntax::with_stack(|| self.members(&module));
            match items {
                None => members.extend(theirs),
                Some(items) => members.extend(items.iter().filter_map(|item| {
                    Some((item.bound().text.to_string(), theirs.get(&*item.name.text)?.clone()))
                })),
            }
        }
        members.extend(self.own_exports(analysis));
        self.exports.borrow_mut().insert(analysis.path.clone(), members.clone());
        members
    }

    fn own_exports(&self, analysis: &Rc<Analysis>) -> Members {
        let exports = analysis.resolution.exports.iter();
        exports.map(|it| (it.name.to_string(), self.binding(analysis, it.binding))).collect()
    }

    /// An imported name is what it was imported from, if that can be found.
    pub fn binding(&self, analysis: &Rc<Analysis>, binding: BindingId) -> Item {
        let is_import =
            analysis.resolution.binding(binding).kind == ecko_check::BindingKind::Import;
        let imported = || {
            let (path, member) = analysis.origin(binding)?;
            let module = self.module(analysis, path)?;
            match member {
                Some(member) => self.members(&module).remove(member),
                None => Some(Item::Module(module)),
            }
        };
        is_import
            .then(imported)
            .flatten()
            .unwrap_or_else(|| Item::Declared(analysis.clone(), binding))
    }

    /// The module that a name in `role` is a member of.
    pub fn owner(&self, analysis: &Rc<Analysis>, role: Role) -> Option<Module> {
        let owner = match role {
            Role::ItemOf(path) => return self.module(analysis, path),
            Role::PartOf(first) => self.item(analysis, first, Role::Value),
            Role::FieldOf(target) => self.value_of(analysis, target),
            Role::Value | Role::Target | Role::Type => None,
        };
        if let Item::Module(module) = owner? { Some(module) } else { None }
    }

    fn value_of(&self, analysis: &Rc<Analysis>, expr: &Expr) -> Option<Item> {
        match &expr.kind {
            ExprKind::Name(name) => self.item(analysis, name, Role::Value),
            ExprKind::Field(target, field) => {
                ecko_syntax::with_stack(|| self.item(analysis, field, Role::FieldOf(target)))
            }
            _ => None,
        }
    }

    pub fn item(&self, analysis: &Rc<Analysis>, name: &Name, role: Role) -> Option<Item> {
        match analysis.resolution.meaning(name) {
            Meaning::Declares(binding) | Meaning::Uses(binding) => {
                Some(self.binding(analysis, binding))
            }
            Meaning::Builtin if name.text == "core" => Some(Item::Module(Module::Core)),
            Meaning::Builtin => BUILTINS.get(&name.text).map(Item::Native),
            Meaning::None => self.members(&self.owner(analysis, role)?).remove(&*name.text),
        }
    }

    /// Whether `import` loads the file with the canonical path `real`, directly or not.
    pub fn leads_to(&self, importer: &Analysis, import: &ImportPath, real: &Path) -> bool {
        let mut found: Vec<_> = self.module(importer, import).into_iter().collect();
        let mut seen = std::collections::HashSet::new();
        while let Some(module) = found.pop() {
            let Module::File(analysis) = module else { continue };
            if analysis.path.as_deref() == Some(real) {
                return true;
            }
            if seen.insert(analysis.path.clone()) {
                let sources = analysis.file.imports();
                found.extend(sources.filter_map(|source| self.module(&analysis, &source.path)));
            }
        }
        false
    }
}
