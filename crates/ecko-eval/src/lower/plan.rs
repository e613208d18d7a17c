//! Edits before their type is settled. The common ones become a single node; the rest are erased.

use ecko_syntax::Span;

use super::shortcuts::{Action, Parts, share};
use crate::Value;
use crate::tree::edit::{
    AddTo, Edit, Erased, MergeEntries, Missing, Part, Pop, Push, Replace, Reuse, Simple,
    SubtractFrom,
};
use crate::tree::variables::Constant;
use crate::tree::{Boxed, Operand};

/// Builds a node around an edit of any type.
pub(super) trait Sink {
    fn take(self, edit: impl Edit) -> Boxed;
}

/// What is done at the end of the path.
pub(super) enum Leaf {
    Replace(Replace),
    AddTo(AddTo),
    SubtractFrom(SubtractFrom),
    Push(Push),
    Pop(Pop),
    Simple(Simple),
    ReusePush(Reuse<Push>),
    ReuseAdd(Reuse<AddTo>),
    Merge(MergeEntries),
    Erased(Erased),
}

/// Evaluates `$body` with `$edit` as the leaf's own type.
macro_rules! with_leaf {
    ($leaf:expr, |$edit:ident| $body:expr) => {
        with_leaf!($leaf, $edit, $body, Replace AddTo SubtractFrom Push Pop Simple ReusePush ReuseAdd Merge Erased)
    };
    ($leaf:expr, $edit:ident, $body:expr, $($variant:ident)*) => {
        match $leaf {
            $(Leaf::$variant($edit) => $body,)*
        }
    };
}

/// One step of a path.
pub(super) struct PartKey(Operand, Missing);

impl PartKey {
    pub(super) fn new(key: Operand, missing: Missing) -> PartKey {
        PartKey(key, missing)
    }

    pub(super) fn around<E>(self, inner: E) -> Part<E> {
        let PartKey(key, missing) = self;
        Part {
            position: matches!(key, Operand::Constant(_)).then(Default::default),
            key,
            missing,
            inner,
        }
    }
}

pub(super) struct Plan {
    /// Innermost first.
    keys: Vec<PartKey>,
    leaf: Leaf,
}

impl From<Leaf> for Plan {
    fn from(leaf: Leaf) -> Plan {
        Plan { keys: Vec::new(), leaf }
    }
}

impl Plan {
    /// The same edit, made to a part of the target.
    pub(super) fn within(mut self, key: PartKey) -> Plan {
        self.keys.push(key);
        self
    }

    /// The same edit, made to `source`, with the result replacing the target.
    pub(super) fn reusing(self, source: Operand, span: Span) -> Plan {
        Plan::from(match (self.keys.is_empty(), self.leaf) {
            (true, Leaf::Push(push)) => Leaf::ReusePush(Reuse(source, push, span)),
            (true, Leaf::AddTo(add)) => Leaf::ReuseAdd(Reuse(source, add, span)),
            (_, leaf) => Leaf::Erased(Erased::new(Reuse(
                source,
                Plan { keys: self.keys, leaf }.erase(),
                span,
            ))),
        })
    }

    /// What a shortcut for this edit is made of, if it can have one.
    pub(super) fn shortcut(&self) -> Option<Parts> {
        let action = match &self.leaf {
            Leaf::Replace(Replace(value)) => Action::Store(share(value)?),
            Leaf::AddTo(AddTo(more)) => Action::Add(share(more)?),
            Leaf::SubtractFrom(SubtractFrom(less)) => Action::Subtract(share(less)?),
            Leaf::Push(Push(item)) => Action::Append(share(item)?),
            Leaf::Pop(_) => Action::DropLast,
            Leaf::ReuseAdd(Reuse(source, AddTo(more), span)) => Action::sum(source, more, *span)?,
            _ => return None,
        };
        let keys = self.keys.iter().rev().map(|PartKey(key, missing)| {
            // In a list, `insert` makes room.
            let is_name = matches!(key, Operand::Constant(Constant(Value::Str(_))));
            share(key).filter(|_| is_name || *missing != Missing::Insert)
        });
        Some(Parts { keys: keys.collect::<Option<_>>()?, action })
    }

    pub(super) fn erase(self) -> Erased {
        let leaf = match self.leaf {
            Leaf::Erased(erased) => erased,
            other => with_leaf!(other, |edit| Erased::new(edit)),
        };
        self.keys.into_iter().fold(leaf, |inner, key| Erased::new(key.around(inner)))
    }

    /// Erases all but the outermost `depth` steps.
    fn cut(mut self, depth: usize) -> Plan {
        if self.keys.len() <= depth {
            return self;
        }
        let keys = self.keys.split_off(self.keys.len() - depth);
        Plan { keys, leaf: Leaf::Erased(self.erase()) }
    }

    pub(super) fn finish_shallow(self, sink: impl Sink) -> Boxed {
        let Plan { mut keys, leaf } = self.cut(1);
        match keys.pop() {
            None => with_leaf!(leaf, |edit| sink.take(edit)),
            Some(key) => with_leaf!(leaf, |edit| sink.take(key.around(edit))),
        }
    }

    pub(super) fn finish(self, sink: impl Sink) -> Boxed {
        let Plan { keys, leaf } = self.cut(2);
        match <[PartKey; 2]>::try_from(keys) {
            Ok([inner, outer]) => {
                with_leaf!(leaf, |edit| sink.take(outer.around(inner.around(edit))))
            }
            Err(keys) => Plan { keys, leaf }.finish_shallow(sink),
        }
    }
}
