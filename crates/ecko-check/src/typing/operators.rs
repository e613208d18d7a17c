//! Operators, and comparisons that can never be true.

use ecko_syntax::Span;
use ecko_syntax::ast::{BinaryOp, Expr, UnaryOp};

use super::Typing;
use crate::types::Known;
use crate::{Kinds, Type};

/// An expression that has been walked.
pub(super) type Operand<'k> = (&'k Known, Span);

/// `+` and `<` take two values from one of these.
const FAMILIES: [Kinds; 5] =
    [Kinds::NUMBER, Kinds::STRING, Kinds::BYTES, Kinds::LIST.union(Kinds::RANGE), Kinds::BOOL];

impl<'a> Typing<'a> {
    pub(super) fn unary(&mut self, operator: UnaryOp, operand: &'a Expr) -> Known {
        let operand = self.value(operand, None);
        match (operator, operand.ty.inner()) {
            (UnaryOp::Not, _) => Known::of(Kinds::BOOL),
            (UnaryOp::Await, Type::Task(result)) if !operand.ty.kinds().contains(Kinds::NULL) => {
                operand.gives((**result).clone())
            }
            (UnaryOp::Negate, number) if number.is_always(Kinds::NUMBER) => {
                operand.gives(number.without_null())
            }
            (UnaryOp::Await | UnaryOp::Negate | UnaryOp::BitNot, _) => Known::ANY,
        }
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOp,
        left: &'a Expr,
        right: &'a Expr,
        span: Span,
    ) -> Known {
        use BinaryOp::*;
        let (a, b) = (self.value(left, None), self.value(right, None));
        match operator {
            Equal | NotEqual => self.compare((&a, left.span), (&b, right.span), span),
            Less | LessEqual | Greater | GreaterEqual => _ = self.are_alike(operator, &a, &b, span),
            In => {
                self.look_for((&a, left.span), (&b, right.span), span);
                if b.ty.kinds().intersects(Kinds::STRUCT | Kinds::MAP) {
                    self.doubt(right);
                }
            }
            Or | And => {}
            Coalesce => return a.gives(a.ty.without_null()).or(b),
            Range | RangeInclusive => return Known::of(Kinds::RANGE),
            BitOr | BitXor | BitAnd | ShiftLeft | ShiftRight => return Known::ANY,
            Add | Subtract | Multiply | Divide | FloorDivide | Remainder => {
                return self.arithmetic(operator, &a, &b, span);
            }
        }
        Known::of(Kinds::BOOL)
    }

    pub(super) fn arithmetic(
        &mut self,
        operator: BinaryOp,
        a: &Known,
        b: &Known,
        span: Span,
    ) -> Known {
        let either = |kinds| a.ty.is_always(kinds) || b.ty.is_always(kinds);
        let both = |kinds| a.ty.is_always(kinds) && b.ty.is_always(kinds);
        let ty = match operator {
            BinaryOp::Add if !self.are_alike(operator, a, b, span) => Type::ANY,
            BinaryOp::Add if either(Kinds::STRING) => Type::Of(Kinds::STRING),
            BinaryOp::Add if both(Kinds::LIST) => Type::list(a.ty.item().or(b.ty.item())),
            // `*` also repeats a string or a list.
            BinaryOp::Add | BinaryOp::Multiply if !both(Kinds::NUMBER) => Type::ANY,
            _ => Type::Of(number(operator, a.ty.kinds(), b.ty.kinds())),
        };
        Known { ty, is_stated: a.is_stated && !b.ty.is_any() || b.is_stated && !a.ty.is_any() }
    }

    /// Reports operands that `+` or `<` is sure to refuse.
    fn are_alike(&mut self, operator: BinaryOp, a: &Known, b: &Known, span: Span) -> bool {
        let (left, right) = (a.ty.kinds(), b.ty.kinds());
        let is_known = |kinds: Kinds| !kinds.is_all() && !Kinds::NULL.contains(kinds);
        if !(a.is_stated || b.is_stated)
            || !is_known(left)
            || !is_known(right)
            || FAMILIES.iter().any(|family| family.intersects(left) && family.intersects(right))
        {
            return true;
        }
        let message =
            format!("`{operator}` cannot take {} and {}", a.ty.describe(), b.ty.describe());
        let joins_text = operator == BinaryOp::Add && (left | right).contains(Kinds::STRING);
        let hint = joins_text.then(|| "put the value in a hole: \"total: {total}\"".to_owned());
        self.findings.error("type-mismatch", span, message, hint);
        false
    }

    pub(super) fn compare(&mut self, (a, left): Operand, (b, right): Operand, span: Span) {
        if (a.is_stated || b.is_stated) && !self.definitions.may_equal(&a.ty, &b.ty) {
            let message = format!("{} is never equal to {}", a.ty.describe(), b.ty.describe());
            let hint =
                self.variant_for_text(&a.ty, right).or_else(|| self.variant_for_text(&b.ty, left));
            let mixes_text = (a.ty.kinds() | b.ty.kinds()).contains(Kinds::STRUCT | Kinds::STRING);
            let general =
                "a variant is not its name; compare two variants, or use `type_name(value)`";
            let hint = hint.or_else(|| mixes_text.then(|| general.to_owned()));
            self.findings.error("impossible-comparison", span, message, hint);
        }
    }

    pub(super) fn look_for(&mut self, item: Operand, (container, at): Operand, span: Span) {
        if let Some(items) = container.ty.list_item() {
            self.compare(item, (&container.gives(items), at), span);
        }
    }
}

/// What arithmetic gives, if it gives anything, for operands of these kinds.
fn number(operator: BinaryOp, left: Kinds, right: Kinds) -> Kinds {
    let mut result = Kinds::empty();
    // An int mixes with either of the others, which do not mix with each other.
    for kind in [Kinds::FLOAT, Kinds::DECIMAL] {
        let mixes = |a: Kinds, b: Kinds| a.contains(kind) && b.intersects(kind | Kinds::INT);
        if mixes(left, right) || mixes(right, left) {
            result = result | kind;
        }
    }
    if (left & right).contains(Kinds::INT) {
        result = result | if operator == BinaryOp::Divide { Kinds::FLOAT } else { Kinds::INT };
    }
    if result.is_empty() { Kinds::all() } else { result }
}
