//! A lowered expression.

use ecko_syntax::Span;

use crate::Value;
use crate::fast::access::{Field, Index};
use crate::fast::intrinsics::Length;
use crate::fast::moves::TakePart;
use crate::fast::operators::Term;
use crate::tree::annotation::{Annotated, Annotation};
use crate::tree::variables::{Captured, Constant, Global, Local, Move};
use crate::tree::{Boxed, Node, Operand};

/// A node. The first kinds keep their type, so that a fast path can fuse them into their parent.
pub(crate) enum Lowered {
    Local(Local),
    Constant(Value),
    Captured(Captured),
    Global(Global),
    Field(TakePart<Field<Local>>),
    Item(Index<Local, Local>),
    Term(Term),
    Length(Length),
    /// Is expected to have no effects, so it is evaluated speculatively first.
    Pure(Boxed),
    Impure(Boxed),
}

impl Lowered {
    pub(crate) const NULL: Lowered = Lowered::Constant(Value::Null);

    pub(crate) fn new(node: impl Node, is_pure: bool) -> Lowered {
        Lowered::of(Boxed::new(node), is_pure)
    }

    pub(crate) fn of(node: Boxed, is_pure: bool) -> Lowered {
        if is_pure { Lowered::Pure(node) } else { Lowered::Impure(node) }
    }

    pub(crate) fn is_pure(&self) -> bool {
        !matches!(self, Lowered::Impure(_))
    }

    /// Whether it is a variable or a part of one, which goes on holding it.
    pub(crate) fn is_read_in_place(&self) -> bool {
        match self {
            Lowered::Local(Local { moves, .. }) | Lowered::Field(TakePart { moves, .. }) => {
                *moves == Move::Never
            }
            Lowered::Captured(_) | Lowered::Global(_) | Lowered::Item(_) => true,
            _ => false,
        }
    }

    /// For a value that is only read, which gains nothing from being moved.
    pub(crate) fn unmoved(mut self) -> Lowered {
        if let Lowered::Local(Local { moves, .. }) | Lowered::Field(TakePart { moves, .. }) =
            &mut self
        {
            *moves = Move::Never;
        }
        self
    }

    /// The same value, which has to fit `annotation`.
    pub(crate) fn checked(self, annotation: Annotation, span: Span) -> Lowered {
        let is_pure = self.is_pure();
        Lowered::new(Annotated { value: self.operand(), annotation, span }, is_pure)
    }

    pub(crate) fn boxed(self) -> Boxed {
        match self {
            Lowered::Local(node) => Boxed::new(node),
            Lowered::Constant(value) => Boxed::new(Constant(value)),
            Lowered::Captured(node) => Boxed::new(node),
            Lowered::Global(node) => Boxed::new(node),
            Lowered::Field(node) if node.moves == Move::Never => Boxed::new(node.read),
            Lowered::Field(node) => Boxed::new(node),
            Lowered::Item(node) => Boxed::new(node),
            Lowered::Term(Term { whole, .. }) | Lowered::Length(Length { whole, .. }) => whole,
            Lowered::Pure(node) => node,
            Lowered::Impure(node) => node.impure(),
        }
    }

    pub(crate) fn operand(self) -> Operand {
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
