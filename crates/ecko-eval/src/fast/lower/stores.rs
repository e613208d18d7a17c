//! Chooses the type of a [`FastStore`].

use ecko_syntax::Span;
use ecko_syntax::ast::BinaryOp;
use std::marker::PhantomData;

use super::fusion::Pair;
use crate::Value;
use crate::fast::access::Key;
use crate::fast::store::{
    AnyVariable, Append, At, Change, DropLast, FastStore, Keys, Operate, Path, Store, Variable,
};
use crate::lower::Lowered;
use crate::ops::quick::{Add, Operator, Subtract};
use crate::tree::assign::Root;
use crate::tree::variables::Constant;
use crate::tree::{Boxed, Operand};

/// The parts of an edit that can have a fast store.
pub(crate) struct Parts {
    /// Outermost first.
    pub(crate) keys: Vec<Operand>,
    /// Whether each key that is not a name is known to be an int.
    pub(crate) has_int_indices: bool,
    pub(crate) action: Action,
}

#[derive(Clone)]
pub(crate) enum Action {
    Store(Operand),
    Add(Operand),
    Subtract(Operand),
    Append(Operand),
    DropLast,
}

/// A second owner of `operand`, unless speculation is unlikely to make a number of it.
pub(crate) fn share(operand: &Operand) -> Option<Operand> {
    match operand {
        Operand::Node(node) if node.is_impure() => None,
        _ => Some(operand.clone()),
    }
}

/// Evaluates `$body` with `$node` as the operand's own type.
macro_rules! typed {
    ($operand:expr, |$node:ident| $body:expr) => {
        match $operand {
            Operand::Node($node) => $body,
            Operand::Local($node) => $body,
            Operand::Constant($node) => $body,
        }
    };
}

/// Evaluates `$body` with `$path` as the step that `$key` takes.
macro_rules! stepping {
    ($key:expr, |$path:ident| $body:expr) => {
        match $key {
            Operand::Constant(Constant(Value::Str(name))) => {
                let $path = Key::new(name);
                $body
            }
            Operand::Local(index) => {
                let $path = At(index);
                $body
            }
            index => {
                let $path = At(index);
                $body
            }
        }
    };
}

impl Parts {
    /// `general` makes the same edit in any case.
    pub(crate) fn finish(self, root: Root, is_typed: bool, general: Boxed) -> Boxed {
        if !cfg!(feature = "fused") {
            return general;
        }
        match root {
            Root::Slot(slot) if !is_typed => self.in_variable(slot, general),
            root => self.in_variable(AnyVariable { root, is_typed }, general),
        }
    }

    fn in_variable(self, variable: impl Variable + Clone, general: Boxed) -> Boxed {
        // The general edit looks these paths up twice, to read and then to write.
        let is_name = |key: &Operand| matches!(key, Operand::Constant(Constant(Value::Str(_))));
        let is_worth_a_second_try = !matches!(self.action, Action::Store(_))
            && (self.keys.len() > 2 || !self.has_int_indices && !self.keys.iter().all(is_name));
        let general = match is_worth_a_second_try.then(|| Keys::new(&self.keys)).flatten() {
            Some(path) => self.action.clone().at_depth(variable.clone(), path, general),
            None => general,
        };
        let (mut keys, action) = (self.keys.into_iter(), self.action);
        match (keys.next(), keys.next(), keys.next()) {
            (None, ..) => action.at(variable, (), general),
            (Some(key), None, _) => stepping!(key, |path| action.at(variable, path, general)),
            (Some(outer), Some(inner), None) => stepping!(outer, |outer| {
                stepping!(inner, |inner| action.at_depth(variable, (outer, inner), general))
            }),
            _ => general,
        }
    }
}

fn fast_store(
    variable: impl Variable,
    path: impl Path,
    change: impl Change,
    general: Boxed,
) -> Boxed {
    Boxed::new(FastStore { variable, path, change, general })
}

fn operate<O: Operator, V>(operand: V) -> Operate<V, O> {
    Operate(operand, PhantomData)
}

impl Action {
    #[inline(never)]
    fn at(self, variable: impl Variable, path: impl Path, general: Boxed) -> Boxed {
        match self {
            Action::Store(value) => {
                typed!(value, |it| fast_store(variable, path, Store(it), general))
            }
            Action::Add(more) => {
                typed!(more, |it| fast_store(variable, path, operate::<Add, _>(it), general))
            }
            Action::Append(item) => {
                typed!(item, |it| fast_store(variable, path, Append(it), general))
            }
            other => other.at_depth(variable, path, general),
        }
    }

    /// [`Action::at`] with fewer types, for the paths of which there are many.
    #[inline(never)]
    fn at_depth(self, variable: impl Variable, path: impl Path, general: Boxed) -> Boxed {
        match self {
            Action::Store(value) => fast_store(variable, path, Store(value), general),
            Action::Add(more) => fast_store(variable, path, operate::<Add, _>(more), general),
            Action::Subtract(less) => {
                fast_store(variable, path, operate::<Subtract, _>(less), general)
            }
            Action::Append(item) => fast_store(variable, path, Append(item), general),
            Action::DropLast => fast_store(variable, path, DropLast, general),
        }
    }

    /// Storing `source + more`.
    pub(crate) fn sum(source: &Operand, more: &Operand, span: Span) -> Option<Action> {
        let [left, right] = [share(source)?, share(more)?].map(Lowered::from);
        Some(Action::Store(Pair { left, right, span }.specialised(BinaryOp::Add).operand()))
    }
}
