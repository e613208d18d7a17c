//! Edits before their type is settled. The common ones become a single node; the rest are erased.

use ecko_syntax::Span;

use super::stores::{Action, Parts, share};
use crate::Value;
use crate::fast::edit::{
    AddTo, Edit, Erased, MergeEntries, Pop, Push, Replace, Reuse, Simple, Sum,
};
use crate::fast::part::{Missing, Part};
use crate::tree::variables::Constant;
use crate::tree::{Boxed, Operand};

/// Builds a node around an edit of any type.
pub(crate) trait Sink {
    fn take(self, edit: impl Edit) -> Boxed;
}

/// What is done at the end of the path. The first four replace what is there.
pub(crate) enum Leaf {
    Replace(Replace),
    ReusePush(Reuse<Push>),
    Sum(Sum),
    Erased(Erased),
    AddTo(AddTo),
    Push(Push),
    Pop(Pop),
    Simple(Simple),
    Merge(MergeEntries),
}

/// Evaluates `$body` with `$edit` as the leaf's own type, if that is one of the listed, and erased
/// otherwise. Each type is one more copy of the code that uses it.
macro_rules! with_leaf {
    ($leaf:expr, [$($variant:ident),*], |$edit:ident| $body:expr) => {
        match $leaf {
            $(Leaf::$variant($edit) => $body,)*
            other => {
                let $edit = other.erase();
                $body
            }
        }
    };
}

impl Leaf {
    fn erase(self) -> Erased {
        match self {
            Leaf::Erased(erased) => erased,
            Leaf::Replace(edit) => Erased::new(edit),
            Leaf::ReusePush(edit) => Erased::new(edit),
            Leaf::Sum(edit) => Erased::new(edit),
            Leaf::AddTo(edit) => Erased::new(edit),
            Leaf::Push(edit) => Erased::new(edit),
            Leaf::Pop(edit) => Erased::new(edit),
            Leaf::Simple(edit) => Erased::new(edit),
            Leaf::Merge(edit) => Erased::new(edit),
        }
    }
}

/// One step of a path.
pub(crate) struct PartKey(pub(crate) Operand, pub(crate) Missing);

impl PartKey {
    pub(crate) fn around<E>(self, inner: E) -> Part<E> {
        let PartKey(key, missing) = self;
        Part {
            position: matches!(key, Operand::Constant(_)).then(Default::default),
            key,
            missing,
            inner,
        }
    }
}

pub(crate) struct Plan {
    /// Innermost first.
    keys: Vec<PartKey>,
    leaf: Leaf,
    /// What a fast store for this edit is made of, if it can have one.
    pub(crate) fast_store: Option<Parts>,
}

impl From<Leaf> for Plan {
    fn from(leaf: Leaf) -> Plan {
        let action = match &leaf {
            Leaf::Replace(Replace(value)) => share(value).map(Action::Store),
            Leaf::AddTo(AddTo(more)) => share(more).map(Action::Add),
            Leaf::Push(Push(item)) => share(item).map(Action::Append),
            Leaf::Pop(_) => Some(Action::DropLast),
            _ => None,
        };
        Plan { keys: Vec::new(), leaf, fast_store: None }.with_action(action)
    }
}

impl Plan {
    /// This edit, which has no path yet, with another fast store.
    pub(crate) fn with_action(self, action: Option<Action>) -> Plan {
        Plan {
            fast_store: action.map(|action| Parts {
                keys: Vec::new(),
                has_int_indices: false,
                action,
            }),
            ..self
        }
    }

    /// The same edit, made to a part of the target.
    pub(crate) fn within(self, key: PartKey) -> Plan {
        let shared = share(&key.0);
        self.within_saved(key, shared)
    }

    /// [`Plan::within`] where a fast store is to evaluate `shared` in place of the key.
    pub(crate) fn within_saved(mut self, key: PartKey, shared: Option<Operand>) -> Plan {
        // In a list, `insert` makes room.
        let is_name = matches!(key.0, Operand::Constant(Constant(Value::Str(_))));
        let shared = shared.filter(|_| is_name || key.1 != Missing::Insert);
        self.fast_store = self.fast_store.zip(shared).map(|(mut parts, key)| {
            parts.keys.insert(0, key);
            parts
        });
        self.keys.push(key);
        self
    }

    /// The same edit, made to `source`, with the result replacing the target. `is_target` tells
    /// that `source` reads the target.
    pub(crate) fn reusing(mut self, source: Operand, span: Span, is_target: bool) -> Plan {
        let fast_store = self.fast_store.take().filter(|_| is_target);
        let leaf = match (self.keys.len(), self.leaf) {
            (0, Leaf::Push(edit)) => Leaf::ReusePush(Reuse { source, edit, span }),
            (0, leaf) => Leaf::Erased(with_leaf!(leaf, [Pop, Simple, Merge], |edit| {
                Erased::new(Reuse { source, edit, span })
            })),
            (_, leaf) => {
                let mut plan = Plan { leaf, ..self }.cut(1);
                let key = plan.keys.remove(0);
                Leaf::Erased(with_leaf!(plan.leaf, [Replace], |edit| {
                    Erased::new(Reuse { source, edit: key.around(edit), span })
                }))
            }
        };
        Plan { keys: Vec::new(), leaf, fast_store }
    }

    pub(crate) fn erase(self) -> Erased {
        self.keys.into_iter().fold(self.leaf.erase(), |inner, key| Erased::new(key.around(inner)))
    }

    /// Erases all but the outermost `depth` steps.
    fn cut(mut self, depth: usize) -> Plan {
        if self.keys.len() <= depth {
            return self;
        }
        let keys = self.keys.split_off(self.keys.len() - depth);
        Plan { keys, leaf: Leaf::Erased(self.erase()), fast_store: None }
    }

    /// Builds an edit that changes its target, and has at most one step of its own type.
    pub(crate) fn finish_change(self, sink: impl Sink) -> Boxed {
        let Plan { mut keys, leaf, .. } = self.cut(1);
        match keys.pop() {
            None => with_leaf!(leaf, [AddTo, Push, Pop, Simple, Merge], |edit| sink.take(edit)),
            Some(key) => {
                with_leaf!(leaf, [Replace, ReusePush, Sum], |edit| sink.take(key.around(edit)))
            }
        }
    }

    /// Whether this changes its target, as opposed to replacing it or a part of it.
    pub(crate) fn is_change(&self) -> bool {
        !matches!(self.leaf, Leaf::Replace(_) | Leaf::ReusePush(_) | Leaf::Sum(_) | Leaf::Erased(_))
    }

    /// Builds an edit that replaces its target, or a part of it.
    pub(crate) fn finish(self, sink: impl Sink) -> Boxed {
        let Plan { keys, leaf, .. } = self.cut(2);
        let mut keys = keys.into_iter();
        with_leaf!(leaf, [Replace, ReusePush, Sum], |edit| match (keys.next(), keys.next()) {
            (None, _) => sink.take(edit),
            (Some(key), None) => sink.take(key.around(edit)),
            (Some(inner), Some(outer)) => sink.take(outer.around(inner.around(edit))),
        })
    }
}
