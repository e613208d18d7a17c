//! What the checker is told about the surroundings of one module.

use std::cell::RefCell;
use std::sync::Arc;

use ecko_check::{Environment, Host, Interface, Member};
use ecko_syntax::ast::ImportPath;
use ecko_syntax::with_stack;
use ecow::EcoString;
use foldhash::{HashMap, HashSet};

use crate::{BuiltIn, Grants, Import, Module, Origin, Syntax, World};

pub(crate) struct Outside<'a> {
    world: &'a dyn World,
    /// What each import gives, where that is known.
    interfaces: HashMap<&'a ImportPath, &'a Arc<Interface>>,
    /// Seen in place of the host's names: the natives of the module that this is a part of, or
    /// nothing for a package, which gets nothing that it was not granted.
    private: Option<&'a [(EcoString, Member)]>,
    pub outer_names: RefCell<HashSet<EcoString>>,
}

impl<'a> Outside<'a> {
    /// Unless it is `thorough`, it knows only native modules, which is all that a run needs.
    pub fn new(
        world: &'a dyn World,
        imports: &'a [Import],
        part_of: Option<&'a BuiltIn>,
        grants: &Grants,
        thorough: bool,
    ) -> Outside<'a> {
        let known = |import: &'a Import| {
            let module = import.module()?;
            let is_wanted = thorough || matches!(module.origin, Origin::Native(_));
            Some((&import.source.path, is_wanted.then(|| module.interface(world))??))
        };
        let natives = part_of.and_then(|module| module.members.as_deref());
        Outside {
            world,
            interfaces: imports.iter().filter_map(known).collect(),
            private: natives.or(grants.package.as_ref().map(|_| &[][..])),
            outer_names: RefCell::default(),
        }
    }
}

impl Module {
    /// What it exports, if it was loaded to be described.
    pub fn exports(&self) -> Option<&Interface> {
        self.interface.get()?.as_deref()
    }

    /// The signature of each export, worked out when it is first asked for. `None` if the module
    /// does not parse, or its members depend on the run.
    pub(crate) fn interface(&self, world: &dyn World) -> Option<&Arc<Interface>> {
        let make = || {
            if let Origin::Host(name) = &self.origin
                && let Some((_, members)) = world.host().and_then(|host| host.modules.get(&**name))
            {
                return Some(members.clone());
            }
            let Syntax { source, file, errors, .. } = &self.syntax;
            let natives = self.part_of.as_ref().map_or(Some(&[][..]), |it| it.members.as_deref());
            let natives = natives.filter(|_| errors.is_empty())?;
            let outside =
                Outside::new(world, &self.imports, self.part_of.as_ref(), &self.grants, true);
            let mut interface = Interface::of(source, file, &self.resolution, &outside);
            interface.extend(natives.iter().filter(|(name, _)| !name.starts_with('_')).cloned());
            Some(Arc::new(interface))
        };
        self.interface.get_or_init(|| with_stack(make)).as_ref()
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

    fn interface(&self, path: &ImportPath) -> Option<&Arc<Interface>> {
        self.interfaces.get(path).copied()
    }

    fn host(&self) -> Option<&Arc<Host>> {
        self.world.host().filter(|_| self.private.is_none())
    }

    fn offers_module(&self, path: &str) -> bool {
        self.world.native_modules().contains(&path)
    }
}
