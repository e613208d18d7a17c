//! Conditions that are no bools, and what a condition tells about the code under it.

use ecko_syntax::ast::*;

use super::Lints;
use crate::{BuiltInType, Kinds};

impl<'a> Lints<'_, 'a> {
    pub(super) fn check_condition(&mut self, condition: &'a Expr) {
        let evident = match &condition.kind {
            ExprKind::Call(callee, _) => (self.resolver.native(callee))
                .and_then(|signature| BuiltInType::named(signature.returns))
                .map(BuiltInType::kinds),
            ExprKind::Binary(BinaryOp::Remainder, ..) => Some(Kinds::INT),
            _ => Kinds::written_out(condition),
        };
        let (what, test) = match evident {
            Some(Kinds::INT) => ("an int", "... != 0"),
            Some(Kinds::STRING) => ("a string", "... != \"\""),
            Some(Kinds::LIST) => ("a list", "len(...) > 0"),
            Some(Kinds::MAP) => ("a map", "len(...) > 0"),
            _ => return,
        };
        let message = format!("this condition is {what}, not a bool");
        self.warn(
            "non-bool-condition",
            condition.span,
            message,
            format!("say what is tested: `{test}`"),
        );
    }

    pub(super) fn check_operator(
        &mut self,
        whole: &Expr,
        operator: BinaryOp,
        left: &Expr,
        right: &Expr,
    ) {
        if operator == BinaryOp::Or && Kinds::written_out(right).is_some_and(|it| it != Kinds::BOOL)
        {
            let message = "`or` gives a bool, never this value".into();
            self.warn("non-bool-condition", right.span, message, "write `??` for a default");
        } else if operator == BinaryOp::Divide && !self.divisible.is_empty() {
            let (x, n) = (self.written(left), self.written(right));
            if self.divisible.contains_key(&(x, n)) {
                let message = format!("`/` gives a float, although `{n}` divides `{x}` here");
                self.warn("exact-division", whole.span, message, "write `//` for an int");
            }
        }
    }

    /// Walks `inside`, which runs only if `condition` comes out as `outcome`.
    pub(super) fn assuming(
        &mut self,
        condition: &'a Expr,
        outcome: bool,
        inside: impl FnOnce(&mut Self),
    ) {
        let (all_of, equals) = if outcome {
            (BinaryOp::And, BinaryOp::Equal)
        } else {
            (BinaryOp::Or, BinaryOp::NotEqual)
        };
        let (mut pending, mut facts) = (smallvec::SmallVec::from_buf([condition]), Vec::new());
        while let Some(test) = pending.pop() {
            let ExprKind::Binary(operator, left, right) = &test.kind else { continue };
            if *operator == all_of {
                pending.extend([&**left, &**right]);
            } else if *operator == equals
                && let ExprKind::Binary(BinaryOp::Remainder, x, n) = &left.kind
                && let ExprKind::Literal(Literal::Int(0)) = &right.kind
            {
                facts.push((self.written(x), self.written(n)));
            }
        }
        facts.iter().for_each(|&fact| *self.divisible.entry(fact).or_default() += 1);
        inside(self);
        for fact in facts {
            if let Some(count) = self.divisible.remove(&fact).filter(|&count| count > 1) {
                self.divisible.insert(fact, count - 1);
            }
        }
    }
}
