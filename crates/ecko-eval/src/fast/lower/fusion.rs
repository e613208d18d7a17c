//! Chooses the superinstruction for an operator, by the kinds of its operands.

use ecko_syntax::Span;
use ecko_syntax::ast::{BinaryOp, Expr, ExprKind};
use std::marker::PhantomData;

use crate::Value;
use crate::fast::access::{Field, Index, Key};
use crate::fast::moves::TakePart;
#[cfg_attr(not(feature = "fused"), expect(unused_imports))]
use crate::fast::operators::{
    Apply, Arithmetic, Equal, Float, Fused, Int, Less, Rule, Term, Within,
};
use crate::lower::syntax::address;
use crate::lower::{Lowered, Lowerer};
use crate::ops::quick;
use crate::ops::quick::Operator;
use crate::tree::operators::Binary;
use crate::tree::variables::{Constant, Move};
use crate::tree::{Boxed, Node, Slot, node};

/// Evaluates `$body` with `$node` as the node's own type if it has one of the listed shapes, and
/// boxed otherwise. Each shape is one more copy of the code that uses it.
#[cfg(feature = "fused")]
macro_rules! fuse {
    ($lowered:expr, [$($shape:ident),*], |$node:ident| $body:expr) => {
        match $lowered {
            $(fuse!(@pattern $shape $node) => {
                let $node = fuse!(@node $shape $node);
                $body
            })*
            other => {
                let $node = other.boxed();
                $body
            }
        }
    };
    (@pattern Int $node:ident) => { Lowered::Constant(Value::Int($node)) };
    (@pattern Float $node:ident) => { Lowered::Constant(Value::Float($node)) };
    (@pattern $shape:ident $node:ident) => { Lowered::$shape($node) };
    (@node Int $node:ident) => { Int($node) };
    (@node Float $node:ident) => { Float($node.get()) };
    (@node Constant $node:ident) => { Constant($node) };
    (@node $shape:ident $node:ident) => { $node };
}

/// A small build has no such copies.
#[cfg(not(feature = "fused"))]
macro_rules! fuse {
    ($lowered:expr, [$($shape:ident),*], |$node:ident| $body:expr) => {{
        let $node = $lowered.boxed();
        $body
    }};
}

pub(crate) use fuse;

/// Builds a node around a child of any type.
pub(crate) trait Consumer {
    fn take(self, node: impl Node) -> Boxed;
}

/// Leaves the child as it is.
pub(crate) struct Alone;

impl Consumer for Alone {
    fn take(self, node: impl Node) -> Boxed {
        Boxed::new(node)
    }
}

pub(crate) fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
}

/// The operands of a binary operator.
pub(crate) struct Pair {
    pub(crate) left: Lowered,
    pub(crate) right: Lowered,
    pub(crate) span: Span,
}

impl Pair {
    pub(crate) fn is_pure(&self) -> bool {
        self.left.is_pure() && self.right.is_pure()
    }

    fn apply(self, rule: impl Rule) -> Boxed {
        Boxed::new(Apply {
            rule,
            left: self.left.operand(),
            right: self.right.operand(),
            span: self.span,
        })
    }

    /// A comparison of pure operands, fused into `consumer`.
    pub(crate) fn compare(self, op: BinaryOp, consumer: impl Consumer) -> Boxed {
        fn with(
            rule: impl Rule,
            Pair { left, right, span }: Pair,
            consumer: impl Consumer,
        ) -> Boxed {
            fuse!(left, [Local, Field, Term], |left| {
                fuse!(right, [Local, Int, Constant, Field, Term, Length], |right| consumer
                    .take(Fused { rule, left, right, span }))
            })
        }
        match op {
            BinaryOp::Equal | BinaryOp::NotEqual => {
                with(Equal(op == BinaryOp::Equal), self, consumer)
            }
            BinaryOp::Less | BinaryOp::GreaterEqual => {
                with(Less::<false>(op == BinaryOp::Less), self, consumer)
            }
            _ => with(Less::<true>(op == BinaryOp::LessEqual), self, consumer),
        }
    }

    fn arithmetic<O: Operator>(self) -> Boxed {
        let (rule, span) = (Arithmetic::<O>(PhantomData), self.span);
        if !self.is_pure() {
            return self.apply(rule);
        }
        fuse!(self.left, [Local, Constant, Global, Field, Item, Term], |left| {
            fuse!(self.right, [Local, Int, Float, Captured, Field, Item, Term], |right| Boxed::new(
                Fused { rule, left, right, span }
            ))
        })
    }

    fn term<O: Operator>(self) -> Lowered {
        let (left, right, constant) = match (&self.left, &self.right) {
            (Lowered::Local(left), Lowered::Local(right)) => (left.slot, right.slot, 0),
            (Lowered::Local(left), &Lowered::Constant(Value::Int(constant))) => {
                (left.slot, Slot::NONE, constant)
            }
            _ => {
                let is_pure = self.is_pure();
                return Lowered::of(self.arithmetic::<O>(), is_pure);
            }
        };
        Lowered::Term(Term { left, right, constant, op: O::OP, whole: self.arithmetic::<O>() })
    }

    /// For the operators that are used less, and mostly with a constant.
    fn narrow(self, rule: impl Rule) -> Boxed {
        let span = self.span;
        if !self.is_pure() {
            return self.apply(rule);
        }
        fuse!(self.left, [Local, Global, Term], |left| fuse!(self.right, [Local, Int], |right| {
            Boxed::new(Fused { rule, left, right, span })
        }))
    }

    fn within(self) -> Boxed {
        if !self.is_pure() {
            return self.apply(Within);
        }
        let (left, right) = (self.left.operand(), self.right.operand());
        Boxed::new(Fused { rule: Within, left, right, span: self.span })
    }

    pub(crate) fn general(self, op: BinaryOp) -> Lowered {
        let (left, right) = (self.left.operand(), self.right.operand());
        Lowered::new(Binary { op, left, right, span: self.span }, false)
    }

    pub(crate) fn specialised(self, op: BinaryOp) -> Lowered {
        fn rule<O>() -> Arithmetic<O> {
            Arithmetic(PhantomData)
        }
        let is_pure = self.is_pure();
        let node = match op {
            BinaryOp::Add => return self.term::<quick::Add>(),
            BinaryOp::Subtract => return self.term::<quick::Subtract>(),
            BinaryOp::Multiply => return self.term::<quick::Multiply>(),
            BinaryOp::Divide => self.arithmetic::<quick::Divide>(),
            BinaryOp::FloorDivide => self.narrow(rule::<quick::FloorDivide>()),
            BinaryOp::Remainder => self.narrow(rule::<quick::Remainder>()),
            BinaryOp::BitAnd => self.narrow(rule::<quick::BitAnd>()),
            BinaryOp::BitOr => self.narrow(rule::<quick::BitOr>()),
            BinaryOp::BitXor => self.narrow(rule::<quick::BitXor>()),
            BinaryOp::ShiftLeft => self.narrow(rule::<quick::ShiftLeft>()),
            BinaryOp::ShiftRight => self.narrow(rule::<quick::ShiftRight>()),
            BinaryOp::In => self.within(),
            _ if !is_comparison(op) => return self.general(op),
            _ if is_pure => self.compare(op, Alone),
            BinaryOp::Equal | BinaryOp::NotEqual => self.apply(Equal(op == BinaryOp::Equal)),
            BinaryOp::Less | BinaryOp::GreaterEqual => {
                self.apply(Less::<false>(op == BinaryOp::Less))
            }
            _ => self.apply(Less::<true>(op == BinaryOp::LessEqual)),
        };
        Lowered::of(node, is_pure)
    }

    /// `left[right]`.
    pub(crate) fn index(self) -> Lowered {
        let (is_pure, Pair { left, right, span }) = (self.is_pure(), self);
        match (left, right) {
            (Lowered::Local(target), Lowered::Local(key)) => {
                Lowered::Item(Index { target, key, span })
            }
            (left, right) if is_pure => {
                fuse!(left, [Local, Captured, Global, Field, Item], |target| {
                    fuse!(right, [Local, Int, Term], |key| Lowered::new(
                        Index { target, key, span },
                        true
                    ))
                })
            }
            (left, right) => {
                let (target, key) = (left.operand(), right.operand());
                Lowered::Impure(node(move |vm, frame| {
                    crate::fast::access::index_generally(&target, &key, &span, vm, frame)
                }))
            }
        }
    }
}

/// `target.key`. `moves` is for the field, if the target is a local.
pub(crate) fn field(target: Lowered, key: Key, moves: Move, span: Span) -> Lowered {
    match target {
        Lowered::Local(whole) => {
            let name = key.name.clone().into();
            Lowered::Field(TakePart {
                read: Field { target: whole, key, span },
                whole,
                key: name,
                moves,
            })
        }
        Lowered::Impure(target) => Lowered::Impure(node(move |vm, frame| {
            crate::fast::access::field_generally(&target, &key, &span, vm, frame)
        })),
        pure => fuse!(pure, [Captured, Global, Field, Item], |target| Lowered::new(
            Field { target, key, span },
            true
        )),
    }
}

impl<'a> Lowerer<'a> {
    /// Whether this is the last read of the part of `target` that is being read.
    fn part_moves(&self, target: &Expr) -> Move {
        let ExprKind::Name(name) = &target.kind else { return Move::Never };
        let is_last = self.liveness.last_parts.contains(&address(name));
        if is_last && self.binding(name).is_some_and(|binding| self.may_move(binding)) {
            Move::Last
        } else {
            Move::Never
        }
    }

    pub(crate) fn fused_field(&mut self, target: &'a Expr, name: &str, span: Span) -> Lowered {
        field(self.expr(target), Key::new(self.module.text(name)), self.part_moves(target), span)
    }

    pub(crate) fn fused_index(&mut self, target: &'a Expr, index: &'a Expr, span: Span) -> Lowered {
        let moves = self.part_moves(target);
        match (self.expr(target), self.expr(index)) {
            (Lowered::Local(whole), Lowered::Constant(key @ (Value::Int(_) | Value::Str(_))))
                if moves != Move::Never =>
            {
                match key.as_int() {
                    Some(position) => {
                        let read = Index { target: whole, key: Int(position), span };
                        Lowered::new(TakePart { read, whole, key, moves }, true)
                    }
                    None => {
                        let read = Index { target: whole, key: Constant(key.clone()), span };
                        Lowered::new(TakePart { read, whole, key, moves }, true)
                    }
                }
            }
            (left, right) => Pair { left, right, span }.index(),
        }
    }
}
