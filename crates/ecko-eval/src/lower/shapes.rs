//! Lowered expressions, and how they are fused into the nodes that use them.

use std::marker::PhantomData;

use ecko_syntax::Span;
use ecko_syntax::ast::BinaryOp;

use crate::Value;
use crate::ops::quick::{self, Operator};
use crate::tree::access::{Field, Index, Key, TakePart};
use crate::tree::looks::Length;
use crate::tree::operators::{Apply, Arithmetic, Equal, Fused, General, Less, Rule, Term, Within};
use crate::tree::variables::{Captured, Constant, Float, Global, Int, Local, Move};
use crate::tree::{Boxed, Node, Operand, Slot};

/// A node whose type is still known, if it is one of those that others fuse with.
pub(super) enum Lowered {
    Local(Local),
    Constant(Value),
    Captured(Captured),
    Global(Global),
    Field(TakePart<Field<Local>>),
    Item(Index<Local, Local>),
    Term(Term),
    Length(Length),
    Product(Fused<Arithmetic<quick::Multiply>, Local, Local>),
    Residue(Fused<Arithmetic<quick::Remainder>, Local, Int>),
    /// Is expected to have no effects, so it is peeked at first, and evaluated only if that fails.
    Pure(Boxed),
    Impure(Boxed),
}

impl Lowered {
    pub(super) const NULL: Lowered = Lowered::Constant(Value::Null);

    pub(super) fn new(node: impl Node, is_pure: bool) -> Lowered {
        Lowered::of(Boxed::new(node), is_pure)
    }

    pub(super) fn of(node: Boxed, is_pure: bool) -> Lowered {
        if is_pure { Lowered::Pure(node) } else { Lowered::Impure(node) }
    }

    pub(super) fn is_pure(&self) -> bool {
        !matches!(self, Lowered::Impure(_))
    }

    /// For a value that is only looked at, which gains nothing from being moved.
    pub(super) fn looked_at(mut self) -> Lowered {
        if let Lowered::Local(Local { moves, .. }) | Lowered::Field(TakePart { moves, .. }) =
            &mut self
        {
            *moves = Move::Never;
        }
        self
    }

    pub(super) fn boxed(self) -> Boxed {
        match self {
            Lowered::Local(node) => Boxed::new(node),
            Lowered::Constant(value) => Boxed::new(Constant(value)),
            Lowered::Captured(node) => Boxed::new(node),
            Lowered::Global(node) => Boxed::new(node),
            Lowered::Field(node) if node.moves == Move::Never => Boxed::new(node.read),
            Lowered::Field(node) => Boxed::new(node),
            Lowered::Item(node) => Boxed::new(node),
            Lowered::Term(Term { whole, .. }) | Lowered::Length(Length { whole, .. }) => whole,
            Lowered::Product(node) => Boxed::new(node),
            Lowered::Residue(node) => Boxed::new(node),
            Lowered::Pure(node) => node,
            Lowered::Impure(node) => node.impure(),
        }
    }

    pub(super) fn operand(self) -> Operand {
        match self {
            Lowered::Local(local) => Operand::Local(local),
            Lowered::Constant(value) => Operand::Constant(Constant(value)),
            other => Operand::Node(other.boxed()),
        }
    }
}

impl From<Operand> for Lowered {
    fn from(operand: Operand) -> Lowered {
        match operand {
            Operand::Local(local) => Lowered::Local(local),
            Operand::Constant(Constant(value)) => Lowered::Constant(value),
            Operand::Node(node) if node.is_impure() => Lowered::Impure(node),
            Operand::Node(node) => Lowered::Pure(node),
        }
    }
}

/// Evaluates `$body` with `$node` as the node's own type if it has one of the listed shapes, and
/// boxed otherwise. Each shape is one more copy of the code that uses it.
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

pub(super) use fuse;

/// Builds a node around a child of any type.
pub(super) trait Consumer {
    fn take(self, node: impl Node) -> Boxed;
}

/// Leaves the child as it is.
pub(super) struct Alone;

impl Consumer for Alone {
    fn take(self, node: impl Node) -> Boxed {
        Boxed::new(node)
    }
}

pub(super) fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
}

/// The operands of a binary operator.
pub(super) struct Pair {
    pub(super) left: Lowered,
    pub(super) right: Lowered,
    pub(super) span: Span,
}

impl Pair {
    pub(super) fn is_pure(&self) -> bool {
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
    pub(super) fn compare(self, op: BinaryOp, consumer: impl Consumer) -> Boxed {
        fn with(
            rule: impl Rule,
            Pair { left, right, span }: Pair,
            consumer: impl Consumer,
        ) -> Boxed {
            fuse!(left, [Local, Field, Term], |left| {
                fuse!(right, [Local, Int, Constant, Term, Length], |right| consumer.take(Fused {
                    rule,
                    left,
                    right,
                    span
                }))
            })
        }
        let is_equality = matches!(op, BinaryOp::Equal | BinaryOp::NotEqual);
        match (op, self) {
            (
                _,
                Pair {
                    left: Lowered::Residue(left),
                    right: Lowered::Constant(Value::Int(right)),
                    span,
                },
            ) if is_equality => consumer.take(Fused {
                rule: Equal(op == BinaryOp::Equal),
                left,
                right: Int(right),
                span,
            }),
            (_, pair) if is_equality => with(Equal(op == BinaryOp::Equal), pair, consumer),
            (BinaryOp::Less | BinaryOp::GreaterEqual, pair) => {
                with(Less::<false>(op == BinaryOp::Less), pair, consumer)
            }
            (_, pair) => with(Less::<true>(op == BinaryOp::LessEqual), pair, consumer),
        }
    }

    fn arithmetic<O: Operator>(self) -> Boxed {
        let (rule, span) = (Arithmetic::<O>(PhantomData), self.span);
        if !self.is_pure() {
            return self.apply(rule);
        }
        fuse!(self.left, [Local, Constant, Field, Item, Term], |left| {
            fuse!(self.right, [Local, Int, Float, Captured, Field, Item], |right| Boxed::new(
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
                return Lowered::of(self.sum::<O>(), is_pure);
            }
        };
        Lowered::Term(Term {
            left,
            right,
            constant,
            subtracts: O::OP == BinaryOp::Subtract,
            whole: self.sum::<O>(),
        })
    }

    /// [`Pair::arithmetic`], fusing products as well.
    fn sum<O: Operator>(self) -> Boxed {
        let (rule, span) = (Arithmetic::<O>(PhantomData), self.span);
        if !self.is_pure()
            || ![&self.left, &self.right].iter().any(|side| matches!(side, Lowered::Product(_)))
        {
            return self.arithmetic::<O>();
        }
        fuse!(self.left, [Local, Product], |left| fuse!(self.right, [Local, Product], |right| {
            Boxed::new(Fused { rule, left, right, span })
        }))
    }

    /// For the operators that are used less, and mostly with a constant.
    fn narrow(self, rule: impl Rule) -> Boxed {
        let span = self.span;
        if !self.is_pure() {
            return self.apply(rule);
        }
        fuse!(self.left, [Local, Term], |left| fuse!(self.right, [Local, Int], |right| Boxed::new(
            Fused { rule, left, right, span }
        )))
    }

    pub(super) fn general(self, op: BinaryOp) -> Lowered {
        Lowered::Impure(self.apply(General(op)))
    }

    pub(super) fn specialised(self, op: BinaryOp) -> Lowered {
        fn rule<O>() -> Arithmetic<O> {
            Arithmetic(PhantomData)
        }
        let (is_pure, span) = (self.is_pure(), self.span);
        match (op, &self.left, &self.right) {
            (BinaryOp::Multiply, &Lowered::Local(left), &Lowered::Local(right)) => {
                return Lowered::Product(Fused { rule: rule(), left, right, span });
            }
            (BinaryOp::Remainder, &Lowered::Local(left), &Lowered::Constant(Value::Int(right))) => {
                return Lowered::Residue(Fused { rule: rule(), left, right: Int(right), span });
            }
            _ => {}
        }
        let node = match op {
            BinaryOp::Add => return self.term::<quick::Add>(),
            BinaryOp::Subtract => return self.term::<quick::Subtract>(),
            BinaryOp::Multiply => self.arithmetic::<quick::Multiply>(),
            BinaryOp::Divide => self.arithmetic::<quick::Divide>(),
            BinaryOp::FloorDivide => self.narrow(rule::<quick::FloorDivide>()),
            BinaryOp::Remainder => self.narrow(rule::<quick::Remainder>()),
            BinaryOp::BitAnd => self.narrow(rule::<quick::BitAnd>()),
            BinaryOp::BitOr => self.narrow(rule::<quick::BitOr>()),
            BinaryOp::BitXor => self.narrow(rule::<quick::BitXor>()),
            BinaryOp::ShiftLeft => self.narrow(rule::<quick::ShiftLeft>()),
            BinaryOp::ShiftRight => self.narrow(rule::<quick::ShiftRight>()),
            BinaryOp::In => self.narrow(Within),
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
    pub(super) fn index(self) -> Lowered {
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
                Lowered::Impure(crate::tree::node(move |vm, frame| {
                    crate::tree::access::index_generally(&target, &key, &span, vm, frame)
                }))
            }
        }
    }
}

/// `target.key`. `moves` is for the field, if the target is a local.
pub(super) fn field(target: Lowered, key: Key, moves: Move, span: Span) -> Lowered {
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
        Lowered::Impure(target) => Lowered::Impure(crate::tree::node(move |vm, frame| {
            crate::tree::access::field_generally(&target, &key, &span, vm, frame)
        })),
        pure => fuse!(pure, [Captured, Global, Field, Item], |target| Lowered::new(
            Field { target, key, span },
            true
        )),
    }
}
