//! What the checker is told about the world outside a file.

use std::fmt;
use std::sync::Arc;

use ecko_syntax::ast::ImportPath;

use crate::{Host, Interface};

/// How a native function is called, and its documentation.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// `push`, or `math.gcd` for a member of a module.
    pub name: &'static str,
    pub parameters: &'static [ParameterInfo],
    /// The result as an Ecko type.
    pub returns: &'static str,
    /// Markdown.
    pub doc: &'static str,
}

/// As the reference and an editor show it: `json.encode(value: Any; pretty: Bool) -> String`.
impl fmt::Display for Signature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}(", self.name)?;
        let first_option = self.parameters.iter().position(|it| it.kind == ParameterKind::Named);
        for (index, ParameterInfo { name, kind, accepts }) in self.parameters.iter().enumerate() {
            if Some(index) == first_option {
                out.write_str("; ")?;
            } else if index > 0 {
                out.write_str(", ")?;
            }
            match kind {
                ParameterKind::Required | ParameterKind::Named => write!(out, "{name}: {accepts}"),
                ParameterKind::Optional => write!(out, "{name}?: {accepts}"),
                ParameterKind::Rest => write!(out, "...{name}"),
            }?;
        }
        if self.returns == "Null" {
            out.write_str(")")
        } else {
            write!(out, ") -> {}", self.returns)
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ParameterInfo {
    pub name: &'static str,
    pub kind: ParameterKind,
    /// An Ecko type such as `Int`, `String`, `List` or `Any`. The checks also know `Count`,
    /// `Millis`, `Number`, `Seq` and `Data`, and take any other word to accept anything.
    pub accepts: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Required,
    Optional,
    /// Any number of further positional arguments.
    Rest,
    /// An option, which is only ever passed by name.
    Named,
}

/// A builtin, or something that a module exports.
#[derive(Clone, Copy, Debug)]
pub enum Member {
    Native(Signature),
    /// A value that the checker knows nothing about.
    Value,
    /// As [`Member::Value`], and a bare assignment changes it: a `mut` of an earlier evaluation.
    Mutable,
}

/// Supplies the names that a file does not declare. Importing is the caller's job, and so are the
/// findings about imports that fail.
pub trait Environment {
    /// A name in scope everywhere: builtins, `Ok` and its like, `core`, and what the host added.
    fn builtin(&self, name: &str) -> Option<Member>;
    /// Called only to suggest a name.
    fn builtin_names(&self) -> Vec<String>;
    /// `None` if the import failed or its members are not known before the run. The errors that
    /// stop a run depend only on the modules that are written in Rust.
    fn interface(&self, path: &ImportPath) -> Option<&Arc<Interface>>;
    /// What the host offers, if its definitions are at hand and this file may see it.
    fn host(&self) -> Option<&Arc<Host>> {
        None
    }
    /// Whether `import path` would find a native module. Called only to suggest that import.
    fn offers_module(&self, _path: &str) -> bool {
        false
    }
}
