//! Statements that never run, and results that nothing reads.

use ecko_syntax::ast::*;
use ecko_syntax::{CallParts, with_stack};

use super::Lints;

/// Builtins whose namesakes in other languages change their argument.
const LOOK_LIKE_EDITS: [&str; 10] =
    ["insert", "merge", "pop", "push", "remove", "reverse", "set", "sort", "sort_by", "sort_with"];

impl<'a> Lints<'_, 'a> {
    pub(super) fn check_flow(&mut self, block: &'a Block) {
        let is_jump = |statement: &Statement| {
            matches!(&statement.kind, StatementKind::Expr(expr)
                if matches!(expr.kind, ExprKind::Return(_) | ExprKind::Break(_) | ExprKind::Continue))
        };
        let after_jump =
            block.statements.iter().skip_while(|statement| !is_jump(statement)).skip(1);
        // Functions and types can be used from above.
        let mut dead = after_jump
            .filter(|it| !matches!(it.kind, StatementKind::Function(_) | StatementKind::Type(_)));
        if let Some(first) = dead.next() {
            let hint = "the statement before it always jumps away";
            self.warn("unreachable-code", first.span, "this never runs".into(), hint);
        }
        block.statements.iter().rev().skip(1).for_each(|statement| self.dropped(Some(statement)));
    }

    /// A case that returns `false` fails, but cannot say which values it compared.
    pub(super) fn check_case(&mut self, call: CallParts<'a>) {
        for value in call.values() {
            if let ExprKind::Lambda(case) = &value.kind {
                self.dropped_value(&case.body);
            }
        }
    }

    /// Nothing reads the value of `statement`.
    pub(super) fn dropped(&mut self, statement: Option<&'a Statement>) {
        if let Some(StatementKind::Expr(expr)) = statement.map(|statement| &statement.kind) {
            self.dropped_value(expr);
        }
    }

    fn dropped_value(&mut self, expr: &'a Expr) {
        match &expr.kind {
            _ if self.resolver.refused_calls.contains(&expr.span) => {}
            ExprKind::Block(block) => with_stack(|| self.dropped(block.statements.last())),
            ExprKind::If(branch) => {
                let branches = std::iter::once(&branch.then).chain(&branch.otherwise);
                branches.for_each(|branch| with_stack(|| self.dropped_value(branch)));
            }
            ExprKind::Binary(BinaryOp::Equal | BinaryOp::NotEqual, ..) => {
                let message = "nothing reads the result of this comparison".into();
                let hint = "to require it, use `test.eq`, `test.ok` or `assert`";
                self.warn("unused-result", expr.span, message, hint);
            }
            ExprKind::Unary(UnaryOp::Negate, _) => {
                let message = "nothing reads the result of this `-`".into();
                let hint = "to go on from the line above, end that line with the `-`";
                self.warn("unused-result", expr.span, message, hint);
            }
            _ => self.dropped_edit(expr),
        }
    }

    fn dropped_edit(&mut self, expr: &'a Expr) {
        if let Some(call) = CallParts::of(expr)
            && let Some(name) = self.resolver.native(call.callee).map(|signature| signature.name)
            && LOOK_LIKE_EDITS.contains(&name)
            && let Some(subject) = call.values().next()
            && matches!(subject.kind, ExprKind::Name(_) | ExprKind::Field(..) | ExprKind::Index(..))
        {
            let subject = self.written(subject);
            let message =
                format!("`{name}` leaves `{subject}` as it is, and its result is dropped");
            let hint = format!("keep the result: `{subject} = {}`", self.written(expr));
            self.warn("unused-result", expr.span, message, hint);
        }
    }
}
