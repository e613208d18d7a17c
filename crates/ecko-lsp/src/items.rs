//! Follows names through imports, to other files and to natives.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use ecko::native::{Native, NativeModule};
use ecko_check::{About, BindingId, BindingKind, Interface, Meaning};
use ecko_project::Origin;
use ecko_stdlib::{BUILTINS, MODULES};
use ecko_syntax::ast::{Expr, ExprKind, ImportItem, ImportPath, Name, StatementKind};
use ecko_syntax::visit::Role;
use ecko_syntax::{Location, Span, with_stack};

use crate::analysis::Analysis;
use crate::project::Project;

/// What a name stands for.
#[derive(Clone)]
pub(crate) enum Item {
    Declared(Rc<Analysis>, BindingId),
    Native(&'static Native),
    /// A constant of a native module, or a field of a shape, as `name: Type`.
    Undeclared(String),
    /// Something that the host offers.
    Host(Arc<About>),
    Module(Module),
}

/// An item as one name reaches it.
#[derive(Clone)]
pub(crate) struct Named {
    pub item: Item,
    /// The nearest name after an `as` on the way, which is where this spelling comes from.
    pub alias: Option<(Rc<Analysis>, Span)>,
}

#[derive(Clone)]
pub(crate) enum Module {
    File(Rc<Analysis>),
    /// With its Ecko part.
    Native(&'static NativeModule, Option<Rc<Analysis>>),
    /// Its name, documentation and members.
    Host(String, String, Arc<Interface>),
    Core,
}

pub(crate) type Members = BTreeMap<String, Named>;

pub(crate) fn native_modules() -> impl Iterator<Item = &'static NativeModule> {
    MODULES.iter().copied().chain([&ecko_test::MODULE])
}

impl From<Item> for Named {
    fn from(item: Item) -> Named {
        Named { item, alias: None }
    }
}

fn offered(interface: &Interface) -> Members {
    let about = interface.iter().filter_map(|(name, it)| Some((name, it.about.clone()?)));
    about.map(|(name, about)| (name.to_owned(), Item::Host(about).into())).collect()
}

impl Project<'_> {
    /// What the host offers without an import.
    pub fn host_globals(&self) -> Members {
        self.described_host().map(|described| offered(&described.host.globals)).unwrap_or_default()
    }

    pub fn host_modules(&self) -> BTreeMap<String, Module> {
        let Some(described) = self.described_host() else { return BTreeMap::new() };
        let modules = described.host.modules.clone().into_iter();
        modules
            .map(|(name, (doc, members))| (name.clone(), Module::Host(name, doc, members)))
            .collect()
    }

    pub fn module(&self, importer: &Analysis, import: &ImportPath) -> Option<Module> {
        let module = importer.module.imported(import)?;
        let analysis = self.imported(module);
        Some(match &module.origin {
            Origin::Native(name) => {
                Module::Native(native_modules().find(|it| it.name == name)?, Some(analysis))
            }
            Origin::Host(name) => self.host_modules().remove(&**name)?,
            Origin::File(_) | Origin::Text => Module::File(analysis),
        })
    }

    pub fn members(&self, module: &Module) -> Rc<Members> {
        let native = |it: &'static Native| (it.short_name().to_owned(), Item::Native(it).into());
        match module {
            Module::Core => Rc::new(BUILTINS.iter().map(native).collect()),
            Module::File(analysis) => self.exports(analysis),
            Module::Host(_, _, members) => Rc::new(offered(members)),
            Module::Native(module, part) => {
                let prefix = module.name.trim_start_matches("std.");
                let constants = module.constants.iter().map(|(name, _)| {
                    (name.to_string(), Item::Undeclared(format!("{prefix}.{name}: Float")).into())
                });
                let public = module.all_natives().filter(|it| !it.short_name().starts_with('_'));
                let mut members: Members = public.map(native).chain(constants).collect();
                part.iter().for_each(|part| members.extend(Members::clone(&self.exports(part))));
                Rc::new(members)
            }
        }
    }

    fn exports(&self, analysis: &Rc<Analysis>) -> Rc<Members> {
        let key = &analysis.module.key;
        if let Some(known) = self.exports.borrow().get(key) {
            return known.clone();
        }
        let mut members = Members::new();
        for statement in &analysis.file.body.statements {
            let StatementKind::Reexport { source, items } = &statement.kind else { continue };
            let Some(module) = self.module(analysis, &source.path) else { continue };
            match items {
                None => members.extend(Members::clone(&with_stack(|| self.members(&module)))),
                Some(items) => members.extend(items.iter().filter_map(|item| {
                    Some((item.bound().text.to_string(), self.taken(analysis, &module, item)?))
                })),
            }
        }
        let own = analysis.resolution.exports.iter();
        members.extend(own.map(|it| (it.name.to_string(), self.binding(analysis, it.binding))));
        self.exports.borrow_mut().entry(key.clone()).or_insert(Rc::new(members)).clone()
    }

    /// What `item`, in the braces of an import or re-export, takes from `module`.
    fn taken(&self, taker: &Rc<Analysis>, module: &Module, item: &ImportItem) -> Option<Named> {
        let named = with_stack(|| self.members(module)).get(&*item.name.text)?.clone();
        let alias = item.alias.as_ref().map(|alias| (taker.clone(), alias.span));
        Some(Named { alias: alias.or(named.alias), ..named })
    }

    /// An imported name is what it was imported from, if that can be found.
    pub fn binding(&self, analysis: &Rc<Analysis>, id: BindingId) -> Named {
        let binding = analysis.resolution.binding(id);
        let imported = || {
            let (path, item) = analysis.origin(id)?;
            let module = self.module(analysis, path)?;
            match item {
                Some(item) => self.taken(analysis, &module, item),
                None => Some(Named {
                    item: Item::Module(module),
                    alias: Some((analysis.clone(), binding.span)),
                }),
            }
        };
        let imported = (binding.kind == BindingKind::Import).then(imported).flatten();
        imported.unwrap_or_else(|| Item::Declared(analysis.clone(), id).into())
    }

    /// What a name in `role` could be: the members of a module, the fields of a value, or the
    /// parameters of a callee.
    pub fn candidates(&self, analysis: &Rc<Analysis>, role: Role) -> Option<Rc<Members>> {
        let members_of = |owner| match owner? {
            Item::Module(module) => Some(self.members(&module)),
            _ => None,
        };
        let entry = |name: &str, ty: &dyn std::fmt::Display, at: &Option<Location>| {
            let declared = at.as_ref().and_then(|at| self.declared_at(analysis, at));
            let item = declared.unwrap_or_else(|| Item::Undeclared(format!("{name}: {ty}")));
            (name.to_owned(), Named::from(item))
        };
        match role {
            Role::ItemOf(path) => Some(self.members(&self.module(analysis, path)?)),
            Role::PartOf(first) => members_of(self.item(analysis, first, Role::Value)),
            Role::FieldOf(target) => members_of(self.value_of(analysis, target)).or_else(|| {
                let types = analysis.types()?;
                let fields = types.fields(types.of_expr(target));
                let fields = fields.into_iter().map(|it| match it.about {
                    Some(about) => (it.name.to_string(), Item::Host(about).into()),
                    None => entry(&it.name, &it.ty, &it.declared_at),
                });
                Some(Rc::new(fields.collect()))
            }),
            Role::LabelOf(callee) => {
                let signature = analysis.types()?.signature(callee).filter(|it| !it.is_of_host)?;
                let parameters = signature.parameters.iter();
                Some(Rc::new(
                    parameters.map(|it| entry(&it.name, &it.accepts, &it.declared_at)).collect(),
                ))
            }
            Role::Value
            | Role::Bound
            | Role::Declared
            | Role::Assigned
            | Role::Type
            | Role::Variant
            | Role::Key => None,
        }
    }

    /// What is declared by the name `at` a place in `analysis`, or in a file that it imports.
    fn declared_at(&self, analysis: &Rc<Analysis>, at: &Location) -> Option<Item> {
        let holds =
            |module: &&Arc<ecko_project::Module>| Arc::ptr_eq(&module.syntax.source, &at.source);
        let home = match holds(&&analysis.module) {
            true => analysis.clone(),
            false => {
                let imports = analysis.module.reachable().into_iter().flat_map(|it| &it.imports);
                self.imported(imports.filter_map(|import| import.module()).find(holds)?)
            }
        };
        let index = home.resolution.bindings.iter().position(|binding| binding.span == at.span)?;
        Some(Item::Declared(home, BindingId(index as u32)))
    }

    /// What `expr` stands for, if it is a name or a module's member.
    pub fn value_of(&self, analysis: &Rc<Analysis>, expr: &Expr) -> Option<Item> {
        match &expr.kind {
            ExprKind::Name(name) => self.item(analysis, name, Role::Value),
            ExprKind::Field(target, field) => {
                with_stack(|| self.item(analysis, field, Role::FieldOf(target)))
            }
            _ => None,
        }
    }

    pub fn item(&self, analysis: &Rc<Analysis>, name: &Name, role: Role) -> Option<Item> {
        self.named(analysis, name, role).map(|named| named.item)
    }

    pub fn named(&self, analysis: &Rc<Analysis>, name: &Name, role: Role) -> Option<Named> {
        let among = |role| self.candidates(analysis, role)?.get(&*name.text).cloned();
        match (analysis.resolution.meaning(name), role) {
            (Meaning::Declares(id) | Meaning::Uses(id), _) => Some(self.binding(analysis, id)),
            (Meaning::Builtin, _) if name.text == "core" => Some(Item::Module(Module::Core).into()),
            (Meaning::Builtin, _) => {
                let offered = self
                    .described_host()
                    .and_then(|it| it.host.globals.get(&name.text)?.about.clone());
                offered
                    .map(Item::Host)
                    .or(BUILTINS.get(&name.text).map(Item::Native))
                    .map(Named::from)
            }
            (Meaning::None, Role::Declared) => {
                let exported = self.exports(analysis).get(&*name.text).cloned();
                exported.filter(|it| it.alias.as_ref().is_some_and(|(_, span)| *span == name.span))
            }
            // A pattern or an annotation may leave out the module of a variant or a type.
            (Meaning::None, Role::Variant | Role::Type) => {
                (analysis.file.imports()).find_map(|import| among(Role::ItemOf(&import.path)))
            }
            (Meaning::None, _) => among(role),
        }
    }
}
