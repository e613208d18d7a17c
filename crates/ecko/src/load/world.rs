//! Tells the module graph about the library and the host.

use std::path::Path;

use ecko_check::Member;
use ecko_eval::{Linker, Namespace, NativeModule, PREDECLARED, Runtime};
use ecko_project::{BuiltIn, ModuleText, World};
use ecko_stdlib::{Access, BUILTINS};

use super::{Sources, host_module_key};
use crate::Builder;

/// What a host has defined: in a builder so far, or in a running engine.
pub(super) trait Host {
    fn defined(&self, name: &str) -> Option<Member>;
    fn names(&self) -> Vec<&str>;
    /// The names of a module's members.
    fn module(&self, name: &str) -> Option<Vec<&str>>;
}

impl Host for Linker {
    fn defined(&self, name: &str) -> Option<Member> {
        self.scope().describe(name)
    }

    fn names(&self) -> Vec<&str> {
        self.scope().names().collect()
    }

    fn module(&self, name: &str) -> Option<Vec<&str>> {
        self.loaded
            .get(&host_module_key(name))
            .map(|module| Namespace::names(module).chain(module.type_names()).collect())
    }
}

impl Host for Builder {
    fn defined(&self, name: &str) -> Option<Member> {
        self.names().contains(&name).then_some(Member::Value)
    }

    fn names(&self) -> Vec<&str> {
        let unnamed = self.modules.iter().filter(|module| module.name().is_empty());
        unnamed.chain([&self.functions]).flat_map(|module| module.names()).collect()
    }

    fn module(&self, name: &str) -> Option<Vec<&str>> {
        self.modules.iter().rfind(|it| it.name() == name).map(|module| module.names().collect())
    }
}

pub(super) struct Surroundings<'a> {
    pub sources: &'a Sources,
    pub host: &'a dyn Host,
    /// Whose observer hears of each file that is read.
    pub runtime: Option<&'a Runtime>,
}

fn describe(module: &NativeModule) -> BuiltIn {
    let natives = module.all_natives().map(|it| (it.short_name(), Member::Native(it.signature)));
    let constants = module.constants.iter().map(|(name, _)| (*name, Member::Value));
    let members = natives.chain(constants).map(|(name, member)| (name.into(), member));
    BuiltIn { members: module.values.is_none().then(|| members.collect()), source: module.source }
}

impl World for Surroundings<'_> {
    fn builtin(&self, name: &str) -> Option<Member> {
        let native = BUILTINS.get(name).map(|native| Member::Native(native.signature));
        native.or_else(|| (PREDECLARED.contains(&name) || name == "core").then_some(Member::Value))
    }

    fn defined(&self, name: &str) -> Option<Member> {
        self.host.defined(name)
    }

    fn names(&self) -> Vec<String> {
        let builtins = BUILTINS.iter().map(|native| native.signature.name).chain(PREDECLARED);
        self.host.names().into_iter().map(String::from).chain(builtins.map(String::from)).collect()
    }

    fn native_module(&self, name: &str) -> Option<BuiltIn> {
        self.sources.native_module(name).map(describe)
    }

    fn absence(&self, name: &str) -> Option<String> {
        self.sources.absent_modules().find(|(absent, _)| *absent == name).map(|(_, reason)| reason)
    }

    fn native_modules(&self) -> Vec<&'static str> {
        self.sources.native_modules().map(|module| module.name).collect()
    }

    fn host_module(&self, name: &str) -> Option<BuiltIn> {
        let members = self.host.module(name)?.into_iter().map(|it| (it.into(), Member::Value));
        Some(BuiltIn { members: Some(members.collect()), source: None })
    }

    fn supply(&self, importer: &str, path: &str) -> Result<Option<ModuleText>, String> {
        self.sources.host.as_ref().map_or(Ok(None), |host| host.load(importer, path))
    }

    fn will_import(&self, file: &Path, shown: &str) {
        self.runtime.inspect(|runtime| Access::Import(file, shown).announce(runtime));
    }

    fn has_consulted(&self, manifest: &Path) {
        self.runtime.inspect(|runtime| Access::Read(manifest).announce(runtime));
    }

    fn has_followed(&self, link: &Path) {
        self.runtime.inspect(|runtime| Access::Follow(link).announce(runtime));
    }
}
