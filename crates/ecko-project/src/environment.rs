//! What the checker is told about the surroundings of one module.

use std::cell::RefCell;

use ecko_check::{Environment, Member, ModuleInfo, Resolution};
use ecko_syntax::ast::{self, ImportPath, StatementKind};
use ecow::EcoString;
use foldhash::{HashMap, HashSet};

use crate::{Import, World};

pub(crate) struct Outside<'a> {
    world: &'a dyn World,
    /// What each import gives, where that is known.
    interfaces: HashMap<&'a ImportPath, &'a Interface>,
    /// Seen in place of the host's names: the natives of the module that this is a part of, or
    /// nothing for a package, which gets nothing that it was not granted.
    private: Option<&'a [(EcoString, Member)]>,
    pub outer_names: RefCell<HashSet<EcoString>>,
}

impl<'a> Outside<'a> {
    pub fn new(
        world: &'a dyn World,
        imports: &'a [Import],
        private: Option<&'a [(EcoString, Member)]>,
    ) -> Outside<'a> {
        let known = |it: &'a Import| Some((&it.source.path, it.module()?.interface.as_deref()?));
        let interfaces = imports.iter().filter_map(known).collect();
        Outside { world, interfaces, private, outer_names: RefCell::default() }
    }

    /// What importers of the module see.
    pub fn interface(&self, file: &ast::File, resolution: &Resolution) -> Option<Interface> {
        let natives = self.private.unwrap_or_default().iter().cloned();
        let mut members: HashMap<_, _> = natives.filter(|it| !it.0.starts_with('_')).collect();
        for statement in &file.body.statements {
            let StatementKind::Reexport { source, items } = &statement.kind else { continue };
            let Interface(theirs) = self.interfaces.get(&source.path)?;
            match items {
                None => members.extend(theirs.clone()),
                Some(items) => members.extend(items.iter().filter_map(|item| {
                    Some((item.bound().text.clone(), *theirs.get(&item.name.text)?))
                })),
            }
        }
        members.extend(resolution.exports.iter().map(|it| (it.name.clone(), Member::Value)));
        Some(Interface(members))
    }
}

impl Environment for Outside<'_> {
    fn builtin(&self, name: &str) -> Option<Member> {
        let own = match self.private {
            Some(members) => members.iter().find(|it| it.0 == name).map(|it| it.1),
            None => self.world.defined(name),
        };
        let member = own.or_else(|| self.world.builtin(name))?;
        if own.is_some() || !matches!(member, Member::Native(_)) {
            self.outer_names.borrow_mut().insert(name.into());
        }
        Some(member)
    }

    fn builtin_names(&self) -> Vec<String> {
        self.world.names()
    }

    fn module(&self, path: &ImportPath) -> Option<&dyn ModuleInfo> {
        self.interfaces.get(path).map(|interface| *interface as _)
    }

    fn offers_module(&self, path: &str) -> bool {
        self.world.native_modules().contains(&path)
    }
}

/// The exports of a module.
pub struct Interface(HashMap<EcoString, Member>);

impl ModuleInfo for Interface {
    fn member(&self, name: &str) -> Option<Member> {
        self.0.get(name).copied()
    }

    fn member_names(&self) -> Vec<String> {
        self.0.keys().map(String::from).collect()
    }
}
