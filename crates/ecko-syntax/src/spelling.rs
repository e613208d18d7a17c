//! How operators and types are written, and how tightly operators bind.

use std::fmt;

use crate::ast::{AiClause, AttributeKind, BinaryOp, Type, TypeKind, UnaryOp};

impl BinaryOp {
    /// A higher number binds more tightly. [`UnaryOp::precedence`] is on the same scale.
    #[inline]
    pub const fn precedence(self) -> u16 {
        use BinaryOp::*;
        match self {
            Or => 3,
            And => 4,
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual | In => 6,
            Coalesce => 7,
            BitOr => 8,
            BitXor => 9,
            BitAnd => 10,
            ShiftLeft | ShiftRight => 11,
            Range | RangeInclusive => 12,
            Add | Subtract => 13,
            Multiply | Divide | FloorDivide | Remainder => 14,
        }
    }

    /// The operator as it is written.
    pub const fn symbol(self) -> &'static str {
        use BinaryOp::*;
        match self {
            Or => "or",
            And => "and",
            Equal => "==",
            NotEqual => "!=",
            Less => "<",
            LessEqual => "<=",
            Greater => ">",
            GreaterEqual => ">=",
            In => "in",
            Coalesce => "??",
            BitOr => "bor",
            BitXor => "bxor",
            BitAnd => "band",
            ShiftLeft => "shl",
            ShiftRight => "shr",
            Range => "..",
            RangeInclusive => "..=",
            Add => "+",
            Subtract => "-",
            Multiply => "*",
            Divide => "/",
            FloorDivide => "//",
            Remainder => "%",
        }
    }
}

impl fmt::Display for BinaryOp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.symbol())
    }
}

impl UnaryOp {
    /// On the scale of [`BinaryOp::precedence`].
    #[inline]
    pub const fn precedence(self) -> u16 {
        match self {
            UnaryOp::Not => 5,
            UnaryOp::Negate | UnaryOp::BitNot | UnaryOp::Await => 15,
        }
    }

    /// The operator as it is written.
    pub const fn symbol(self) -> &'static str {
        match self {
            UnaryOp::Negate => "-",
            UnaryOp::BitNot => "bnot",
            UnaryOp::Not => "not",
            UnaryOp::Await => "await",
        }
    }
}

impl AiClause {
    /// What introduces the clause.
    pub const fn keyword(&self) -> &'static str {
        match self {
            AiClause::Votes(_) => "votes",
            AiClause::Using(_) => "using",
            AiClause::With(_) => "with",
            AiClause::On(_) => "on",
            AiClause::Via(_) => "via",
            AiClause::Stream => "-> stream",
        }
    }
}

impl AttributeKind {
    /// The word after the `@`.
    pub const fn keyword(self) -> &'static str {
        match self {
            AttributeKind::Requires => "requires",
            AttributeKind::Ensures => "ensures",
            AttributeKind::Tool => "tool",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let before =
            |index: usize, first: &'static str, later| if index == 0 { first } else { later };
        match &self.kind {
            TypeKind::Named { path, arguments } => {
                for (index, segment) in path.iter().enumerate() {
                    write!(out, "{}{}", before(index, "", "."), segment.text)?;
                }
                for (index, argument) in arguments.iter().enumerate() {
                    write!(out, "{}{argument}", before(index, "<", ", "))?;
                }
                out.write_str(if arguments.is_empty() { "" } else { ">" })
            }
            TypeKind::Shape(fields) => {
                for (index, (name, field)) in fields.iter().enumerate() {
                    write!(out, "{}{}: {field}", before(index, "{ ", ", "), name.text)?;
                }
                out.write_str(if fields.is_empty() { "{}" } else { " }" })
            }
            TypeKind::Optional(inner) => write!(out, "{inner}?"),
        }
    }
}
