//! Turns checked modules into ones that can run, and keeps the names that outlast one evaluation.

use std::sync::Arc;

use ecko_check::{BindingId, BindingKind};
use ecko_syntax::ast::{ImportBinds, ImportPath, StatementKind};
use ecow::EcoString;
use foldhash::HashMap;

use crate::cycles::is_held_only_by;
use crate::heap::Shared;
use crate::module::{Code, Linkage, Module, Origin, native_value};
use crate::namespace::Member;
use crate::{Declared, Grants, Namespace, NativeModule, Result, Value, Vm};

/// The variants that every file can use without declaring them.
pub const PREDECLARED: [&str; 4] = ["Ok", "Err", "Some", "None"];
const PRELUDE: &str = "export type Result = Ok { value: Any } | Err { error: Any }
export type Maybe = Some { value: Any } | None";

/// A sound module of the graph, and what it needs from the engine.
pub struct Unit<'a> {
    /// The module.
    pub module: &'a ecko_project::Module,
    /// What each of its imports gives.
    pub imports: HashMap<ImportPath, Shared<Namespace>>,
    /// The native module whose Ecko part this is.
    pub part_of: Option<&'static NativeModule>,
    /// Whether its top-level names are to be kept for later evaluations, by [`Linker::adopt`].
    pub persistent: bool,
}

/// The names that the host and earlier evaluations have defined, and the modules loaded so far.
#[derive(Default)]
pub struct Linker {
    scope: Namespace,
    /// The global of each name that was ever in `scope` as a variable, or was about to be.
    places: HashMap<EcoString, u32>,
    prelude: Option<Shared<Namespace>>,
    /// Scripts that will not be run again, but whose functions may still be called.
    retired: Vec<Shared<Module>>,
    free_globals: Vec<u32>,
    /// Modules, under whatever key the loader chooses.
    pub loaded: HashMap<String, Shared<Namespace>>,
}

impl Linker {
    /// Gives a module's top-level variables their places. The result has its exports, or for a
    /// persistent unit all its top-level names.
    pub fn link(&mut self, vm: &mut Vm, unit: Unit) -> Shared<Namespace> {
        let outer = self.outer_members(vm, &unit);
        let Unit { module: checked, imports, part_of, persistent } = unit;
        let mut linkage = Linkage {
            file: checked.syntax.file.clone(),
            resolution: checked.resolution.clone(),
            top_level: HashMap::default(),
            imported_types: HashMap::default(),
            outer,
            outer_types: self.scope.types.clone(),
            imports,
        };
        let own_globals = self.place_variables(vm, &mut linkage, persistent);
        bind_imports(&mut linkage);
        let module = Shared::new(Module {
            source: checked.syntax.source.clone(),
            #[allow(clippy::arc_with_non_send_sync)]
            linkage: Some(Arc::new(linkage)).into(),
            grants: checked.grants.clone(),
            engine: vm.runtime.id,
            own_globals,
            persistent,
            permanent: vm.runtime.settings.permanent,
            specialise: vm.runtime.settings.specialise,
            has_run: (!checked.key.is_empty()).then(|| new_global(vm)),
            tables: Default::default(),
        });
        module.keep(&module);
        declare_top_level(&module);

        let name = checked.name.clone();
        let mut namespace =
            Namespace { name, module: Some(module.clone()), ..Namespace::default() };
        if let Some(natives) = part_of {
            namespace.members = natives.members(&module.grants).collect();
        }
        publish(&module, &mut namespace, persistent);
        Shared::new(namespace)
    }

    /// What the names stand for that a module takes from outside, other than the builtins.
    fn outer_members(&mut self, vm: &mut Vm, unit: &Unit) -> HashMap<EcoString, Member> {
        let ecko_project::Module { outer_names, grants, .. } = unit.module;
        let mut members = HashMap::default();
        if PREDECLARED.iter().any(|name| outer_names.contains(*name)) {
            members.clone_from(&self.prelude(vm).members);
        }
        let find = |name: &EcoString| match unit.part_of {
            Some(module) => (module.all_natives().find(|native| native.short_name() == name))
                .map(|native| Member::Value(native_value(native, grants))),
            None if grants.package.is_some() => None,
            None => self.scope.members.get(name).cloned(),
        };
        members.extend(outer_names.iter().filter_map(|name| Some((name.clone(), find(name)?))));
        members
    }

    fn prelude(&mut self, vm: &mut Vm) -> Shared<Namespace> {
        if let Some(prelude) = &self.prelude {
            return prelude.clone();
        }
        let module = &ecko_project::Module::standalone("<prelude>", PRELUDE);
        let unit = Unit { module, imports: HashMap::default(), part_of: None, persistent: false };
        let prelude = self.link(vm, unit);
        self.prelude.insert(prelude).clone()
    }

    /// Makes a global of each top-level variable that anything but the top level can see.
    /// Gives those that are the module's alone.
    fn place_variables(
        &mut self,
        vm: &mut Vm,
        linkage: &mut Linkage,
        persistent: bool,
    ) -> Vec<u32> {
        let (resolution, mut own_globals) = (&linkage.resolution, Vec::new());
        let exported: foldhash::HashSet<_> =
            resolution.exports.iter().map(|export| export.binding).collect();
        let mut redeclared = foldhash::HashSet::default();
        for (id, binding) in resolution.bindings.iter().enumerate().rev() {
            let id = BindingId(id as u32);
            let is_variable = binding.top_level && binding.kind == BindingKind::Variable;
            // The last declaration of a name takes over the place of an earlier evaluation's, so
            // that evaluating in a loop does not grow, and earlier functions see the new value.
            let index = if is_variable && persistent && redeclared.insert(&binding.name) {
                self.place(vm, &binding.name)
            } else if is_variable && (binding.captured || exported.contains(&id)) {
                let index = self.free_globals.pop().unwrap_or_else(|| new_global(vm));
                own_globals.push(index);
                index
            } else {
                continue;
            };
            linkage.top_level.insert(id, Member::Global { index, mutable: binding.mutable });
        }
        own_globals
    }

    fn place(&mut self, vm: &mut Vm, name: &str) -> u32 {
        match self.scope.members.get(name) {
            Some(&Member::Global { index, .. }) => index,
            _ => *self.places.entry(name.into()).or_insert_with(|| new_global(vm)),
        }
    }

    /// Keeps the top-level names of a persistent unit for later ones. Call it after the unit has
    /// run: variables whose declaration was never reached are left out.
    pub fn adopt(&mut self, vm: &Vm, namespace: &Namespace) {
        let is_set = |member: &Member| match member {
            Member::Global { index, .. } => vm.globals.items()[*index as usize].is_some(),
            Member::Value(_) => true,
        };
        for (name, member) in namespace.members.iter().filter(|(_, member)| is_set(member)) {
            self.scope.members.insert(name.clone(), member.clone());
        }
        self.scope
            .types
            .extend(namespace.types.iter().map(|(name, kind)| (name.clone(), kind.clone())));
    }

    /// Forgets the script under `key`. Its variables are freed once none of its functions is left:
    /// at once if that is so now, and otherwise when the list is full, which takes linear time.
    pub fn retire(&mut self, vm: &mut Vm, key: &str) {
        let module = self.loaded.remove(key).and_then(|namespace| namespace.module.clone());
        let free_globals = &mut self.free_globals;
        let mut stays = |module: &Shared<Module>| !free_variables(vm, module, free_globals);
        let Some(module) = module.filter(|it| !it.own_globals.is_empty() && stays(it)) else {
            return;
        };
        crate::cycles::push_pruning(&mut self.retired, module, stays);
    }

    /// Ends linking, and gives the names. All code is lowered now, so that its syntax can be freed.
    pub(crate) fn finish(&mut self, vm: &Vm) -> Namespace {
        let namespaces = self.loaded.values().chain(&self.prelude);
        let modules = namespaces.flat_map(|namespace| &namespace.module).chain(&self.retired);
        modules.clone().for_each(|module| module.lower_all(vm));
        modules.for_each(|module| module.shed());
        std::mem::take(&mut self.scope)
    }

    /// Gives later evaluations a name that never changes, such as a function of the host.
    pub fn define(&mut self, name: &str, value: Value) {
        self.scope.members.insert(name.into(), Member::Value(value));
    }

    /// Lets later evaluations name a host type.
    pub fn define_host_type(&mut self, name: &str) {
        self.scope.add_host_type(name);
    }

    /// Sets a top-level variable, declaring it if need be. Code already linked sees the new value.
    pub fn set(&mut self, vm: &mut Vm, name: &str, value: Value) {
        let index = match self.scope.members.get(name) {
            Some(&Member::Global { index, .. }) => index,
            _ => {
                let index = self.place(vm, name);
                self.scope.members.insert(name.into(), Member::Global { index, mutable: true });
                index
            }
        };
        *vm.global_mut(index) = Some(value);
    }

    /// The names that the host and earlier evaluations have defined.
    #[inline]
    pub fn scope(&self) -> &Namespace {
        &self.scope
    }
}

/// Frees the variables and types of `module`, if nothing else leads to its code. Tells whether it did.
fn free_variables(vm: &mut Vm, module: &Shared<Module>, free_globals: &mut Vec<u32>) -> bool {
    // A task that shares either table then has references of its own, which show.
    vm.globals.make_unique(0);
    let is_own = |variants: &Value| match variants {
        Value::List(all) => {
            all.iter().any(|it| matches!(it, Value::Function(it) if module.has(it)))
        }
        _ => false,
    };
    let (own_types, other_types): (Vec<_>, Vec<_>) = (vm.types.take().iter())
        .flat_map(|types| types.unordered().map(|(key, it)| (key.clone(), it.clone())))
        .partition(|(_, variants)| is_own(variants));
    let globals = module.own_globals.iter().flat_map(|&index| &vm.globals.items()[index as usize]);
    let is_unused = is_held_only_by(module, globals.chain(own_types.iter().map(|(_, it)| it)));
    let kept = own_types.into_iter().filter(|_| !is_unused);
    vm.types = Some(other_types.into_iter().chain(kept).collect());
    if is_unused {
        module.own_globals.iter().for_each(|&index| *vm.global_mut(index) = None);
        free_globals.extend(&module.own_globals);
    }
    is_unused
}

fn new_global(vm: &mut Vm) -> u32 {
    vm.globals.make_unique(1).push(None);
    vm.globals.items().len() as u32 - 1
}

impl NativeModule {
    fn members(&self, grants: &Arc<Grants>) -> impl Iterator<Item = (EcoString, Member)> {
        let public = self.all_natives().filter(|native| !native.short_name().starts_with('_'));
        public
            .map(|native| (native.short_name().into(), Member::Value(native_value(native, grants))))
    }

    /// The module as code with `grants` imports it, leaving out its Ecko part.
    pub fn instantiate(&self, vm: &Vm, grants: &Arc<Grants>) -> Result<Namespace> {
        let values = self.values.map(|values| values(&vm.runtime)).transpose()?;
        let values = (values.iter().flat_map(|values| values.unordered()))
            .map(|(name, value)| (name.as_str().into(), value.clone()))
            .chain(self.constants.iter().map(|&(name, value)| (name.into(), value.into())));
        let mut namespace = Namespace::of_values(self.name.trim_start_matches("std."), values);
        namespace.members.extend(self.members(grants));
        Ok(namespace)
    }
}

fn bind_imports(linkage: &mut Linkage) {
    let resolution = &linkage.resolution;
    for statement in &linkage.file.body.statements {
        let StatementKind::Import(import) = &statement.kind else { continue };
        let Some(namespace) = linkage.imports.get(&import.source.path) else { continue };
        match &import.binds {
            ImportBinds::Module { name, .. } => {
                let member = Member::Value(Value::Module(namespace.clone()));
                linkage.top_level.extend(resolution.binding_of(name).map(|id| (id, member)));
            }
            ImportBinds::Items(items) => {
                for item in items {
                    let id = resolution.binding_of(item.bound());
                    linkage
                        .top_level
                        .extend(id.zip(namespace.members.get(&item.name.text).cloned()));
                    linkage
                        .imported_types
                        .extend(id.zip(namespace.types.get(&item.name.text).cloned()));
                }
            }
        }
    }
}

fn declare_top_level(module: &Shared<Module>) {
    Code::declare(module, Origin::File, None);
    for statement in &module.linkage().file.body.statements {
        match &statement.kind {
            StatementKind::Function(function) => {
                Code::declare(module, Origin::Function(function.clone()), None);
            }
            StatementKind::Type(declaration) => {
                for index in 0..declaration.variants.len() {
                    Code::declare(module, Origin::variant(declaration, index), None);
                }
            }
            StatementKind::Let(declaration) => module.note_annotation(declaration),
            _ => {}
        }
    }
}

fn publish(module: &Module, namespace: &mut Namespace, persistent: bool) {
    let linkage = module.linkage();
    for statement in &linkage.file.body.statements {
        let StatementKind::Reexport { source, items } = &statement.kind else { continue };
        let Some(from) = linkage.imports.get(&source.path) else { continue };
        let Some(items) = items else {
            namespace.members.extend(from.members.clone());
            namespace.types.extend(from.types.clone());
            continue;
        };
        for item in items {
            let name = &item.bound().text;
            namespace.members.extend(
                from.members.get(&item.name.text).map(|member| (name.clone(), member.clone())),
            );
            namespace
                .types
                .extend(from.types.get(&item.name.text).map(|kind| (name.clone(), kind.clone())));
        }
    }

    let resolution = &linkage.resolution;
    let all = (0..resolution.bindings.len() as u32)
        .map(BindingId)
        .filter(|&id| resolution.binding(id).top_level);
    let exported = resolution.exports.iter().map(|export| export.binding);
    for id in if persistent { all.collect::<Vec<_>>() } else { exported.collect() } {
        let binding = resolution.binding(id);
        let member = match binding.kind {
            BindingKind::Function(code) | BindingKind::Variant(code) => {
                Some(Member::Value(module.code(Some(code)).value()))
            }
            _ => linkage.top_level.get(&id).cloned(),
        };
        let kind = match binding.kind {
            BindingKind::Type => Some(Declared::new(module.source.name(), &binding.name)),
            _ => linkage.imported_types.get(&id).cloned(),
        };
        namespace.members.extend(member.map(|member| (binding.name.clone(), member)));
        namespace.types.extend(kind.map(|kind| (binding.name.clone(), kind)));
    }
}
