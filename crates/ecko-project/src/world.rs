//! What a graph is told about everything that is not a source file.

use std::path::Path;
use std::sync::Arc;

use ecko_check::{Host, Member};
use ecow::EcoString;

/// The builtins, the native modules, and whatever a host has added. By default there are none.
#[expect(unused_variables)]
pub trait World {
    /// A name that the language gives to every file.
    fn builtin(&self, name: &str) -> Option<Member> {
        None
    }
    /// A name that the host or an earlier evaluation has defined. Packages do not see these.
    fn defined(&self, name: &str) -> Option<Member> {
        None
    }
    /// The names of both kinds. Called only to suggest one.
    fn names(&self) -> Vec<String> {
        Vec::new()
    }
    /// The module of natives called `name`.
    fn native_module(&self, name: &str) -> Option<BuiltIn> {
        None
    }
    /// Why there is no module of natives called `name`, if other programs have one.
    fn absence(&self, name: &str) -> Option<String> {
        None
    }
    /// The name of each module of natives.
    fn native_modules(&self) -> Vec<&'static str> {
        Vec::new()
    }
    /// The module that the host has defined as `name`. Packages do not see these.
    fn host_module(&self, name: &str) -> Option<BuiltIn> {
        None
    }
    /// The types and documentation of what the host offers, if its definitions are at hand.
    fn host(&self) -> Option<&Arc<Host>> {
        None
    }
    /// The text that the host supplies for `import path` in `importer`. `None` leaves it to the disk.
    fn supply(&self, importer: &str, path: &str) -> Result<Option<ModuleText>, String> {
        Ok(None)
    }
    /// The file at this canonical path is about to be read as a module, under the name `shown`.
    fn will_import(&self, file: &Path, shown: &str) {}
    /// This manifest was consulted to find a package.
    fn has_consulted(&self, manifest: &Path) {}
    /// The symbolic link that lies here was on the way to a module.
    fn has_followed(&self, link: &Path) {}
}

/// A module that is part of the program that hosts the script.
pub struct BuiltIn {
    /// `None` if they are not known before the run. One whose name starts with `_` is seen by
    /// `source` only.
    pub members: Option<Vec<(EcoString, Member)>>,
    /// The part written in Ecko, which sees the members as builtins.
    pub source: Option<&'static str>,
}

/// The text of a module that is in no file.
pub struct ModuleText {
    /// Identifies it: a module of one name runs once. Messages use this too.
    pub name: String,
    /// Its source.
    pub code: String,
}
