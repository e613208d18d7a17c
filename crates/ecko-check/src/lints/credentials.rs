//! Credentials that are read as plain text.

use ecko_syntax::CallParts;
use ecko_syntax::ast::{BinaryOp, Expr, ExprKind, Literal};

use super::Lints;

impl Lints<'_, '_> {
    /// `call` is one of `os.env`.
    pub(super) fn check_credential(&mut self, expr: &Expr, call: CallParts) {
        if !self.in_secret
            && let Some(ExprKind::Literal(Literal::String(variable))) =
                call.values().next().map(|it| &it.kind)
            && (variable.contains("KEY") || variable.contains("TOKEN"))
        {
            let message =
                format!("`{variable}` looks like a credential, and is read as plain text");
            let hint = "wrap it in `secret(...)`, so that it cannot be printed or logged";
            self.warn("unwrapped-credential", expr.span, message, hint);
        }
    }

    pub(super) fn within_secret(&mut self, is_secret: bool, inside: impl FnOnce(&mut Self)) {
        let was_in_secret = self.in_secret;
        self.in_secret |= is_secret;
        inside(self);
        self.in_secret = was_in_secret;
    }
}

/// Whether this compares with `null` or `""`, which exposes nothing.
pub(super) fn tests_for_absence(operator: BinaryOp, left: &Expr, right: &Expr) -> bool {
    let is_absent = |expr: &Expr| match &expr.kind {
        ExprKind::Literal(Literal::String(text)) => text.is_empty(),
        kind => matches!(kind, ExprKind::Literal(Literal::Null)),
    };
    matches!(operator, BinaryOp::Equal | BinaryOp::NotEqual)
        && (is_absent(left) || is_absent(right))
}
