//! Modules as their importers see them.

use ecow::EcoString;
use foldhash::HashMap;

use crate::heap::Shared;
use crate::module::Module;
use crate::value::Callee;
use crate::{Declared, Value, Vm};

/// What a name outside a file stands for.
#[derive(Clone)]
pub(crate) enum Member {
    /// Known when the file is linked: a function, a variant, a module or a constant.
    Value(Value),
    /// A top-level variable, by its index among the globals.
    Global { index: u32, mutable: bool },
}

impl Member {
    pub(crate) fn value(&self, vm: &Vm) -> Option<Value> {
        match self {
            Member::Value(value) => Some(value.clone()),
            Member::Global { index, .. } => vm.globals.items().get(*index as usize)?.clone(),
        }
    }

    fn describe(&self) -> ecko_check::Member {
        match self {
            Member::Value(Value::Function(function)) => match function.callee() {
                Callee::Native { native, .. } => ecko_check::Member::Native(native.signature),
                _ => ecko_check::Member::Value,
            },
            Member::Global { mutable: true, .. } => ecko_check::Member::Mutable,
            _ => ecko_check::Member::Value,
        }
    }
}

/// The exports of a module.
#[derive(Default)]
pub struct Namespace {
    pub(crate) name: EcoString,
    pub(crate) members: HashMap<EcoString, Member>,
    pub(crate) types: HashMap<EcoString, Declared>,
    /// The file whose top level has to run before the members are used.
    pub(crate) module: Option<Shared<Module>>,
}

impl Namespace {
    /// A module of ready values.
    pub fn of_values(
        name: &str,
        values: impl IntoIterator<Item = (EcoString, Value)>,
    ) -> Namespace {
        let members =
            values.into_iter().map(|(name, value)| (name, Member::Value(value))).collect();
        Namespace { name: name.into(), members, ..Namespace::default() }
    }

    /// The name that it prints with.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names of its members, in no set order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(EcoString::as_str)
    }

    /// The value of a member.
    pub fn value_of(&self, name: &str, vm: &Vm) -> Option<Value> {
        self.members.get(name)?.value(vm)
    }

    /// What the checks may know of a member or a type.
    pub fn describe(&self, name: &str) -> Option<ecko_check::Member> {
        let member = self.members.get(name).map(Member::describe);
        member.or_else(|| self.types.contains_key(name).then_some(ecko_check::Member::Value))
    }

    pub(crate) fn is(&self, other: &Namespace) -> bool {
        std::ptr::eq(self, other) || self.name == "core" && other.name == "core"
    }
}
