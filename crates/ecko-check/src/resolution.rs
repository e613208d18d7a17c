//! What each name in a file means. Made once, for the checks, the evaluator and the editor.

use std::collections::HashMap;

use ecko_syntax::Span;
use ecko_syntax::ast::{Name, NodeId};
use ecow::EcoString;

/// An index into [`Resolution::bindings`]. Bindings of one block are numbered in source order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BindingId(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Meaning {
    /// A field, a label, `_`, a built-in type, or a name that resolves to nothing.
    #[default]
    None,
    /// Introduces the binding. This includes a bare assignment that declares.
    Declares(BindingId),
    /// Reads or assigns the binding. In a type or a pattern, the first name of a path has this too.
    Uses(BindingId),
    /// Something that the [`Environment`](crate::Environment) supplies, `core` included.
    Builtin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BindingKind {
    /// From `let`, `mut`, a bare assignment, a loop, a pattern, `catch`, or `result` in `@ensures`.
    Variable,
    Parameter,
    /// A named function or a template, with the id of its `Function`.
    Function(NodeId),
    /// With the id of its `Variant`.
    Variant(NodeId),
    /// The name of a declared type. Types have a namespace of their own, and no value.
    Type,
    /// A module, or an item taken from one.
    Import,
}

#[derive(Debug)]
pub struct Binding {
    pub name: EcoString,
    /// The name in its declaration.
    pub span: Span,
    pub kind: BindingKind,
    pub mutable: bool,
    /// The function or variant that declares it; `None` for the file's own code.
    pub owner: Option<NodeId>,
    /// Declared directly in the file, outside every block.
    pub top_level: bool,
    /// Used by a function other than its owner.
    pub captured: bool,
    /// Some assignment replaces its whole value.
    pub reassigned: bool,
}

/// What is known about a function, a lambda or a variant's constructor.
#[derive(Debug, Default)]
pub struct FunctionFacts {
    /// The bindings from outside that it or anything nested in it uses, each once. Top-level
    /// bindings and types are left out. A nested `fn` that calls itself lists its own binding.
    pub captures: Vec<BindingId>,
    /// The `result` that its `@ensures` conditions read.
    pub result: Option<BindingId>,
    /// The body holds an `ai` expression outside nested functions.
    pub asks_model: bool,
}

/// A name that the file's own declarations publish. Re-exports bind nothing and are not listed.
#[derive(Debug)]
pub struct ExportedBinding {
    pub name: EcoString,
    pub binding: BindingId,
}

#[derive(Debug, Default)]
pub struct Resolution {
    pub bindings: Vec<Binding>,
    /// Indexed by [`NodeId`].
    pub meanings: Vec<Meaning>,
    /// Has an entry for every function, lambda and variant.
    pub functions: HashMap<NodeId, FunctionFacts, foldhash::fast::FixedState>,
    /// For `export type`, the type and each variant.
    pub exports: Vec<ExportedBinding>,
    /// After [`resolve_at`](crate::resolve_at), the values that a name at that place could mean.
    pub in_sight: Vec<BindingId>,
}

impl Resolution {
    pub fn meaning(&self, name: &Name) -> Meaning {
        self.meanings[name.id.0 as usize]
    }

    /// The binding that `name` declares or uses.
    pub fn binding_of(&self, name: &Name) -> Option<BindingId> {
        match self.meaning(name) {
            Meaning::Declares(id) | Meaning::Uses(id) => Some(id),
            Meaning::None | Meaning::Builtin => None,
        }
    }

    pub fn binding(&self, id: BindingId) -> &Binding {
        &self.bindings[id.0 as usize]
    }
}
