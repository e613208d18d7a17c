//! Code that is legal, but would quietly do something other than what it seems to say.

use ecko_syntax::ast::*;
use ecko_syntax::{CallParts, with_stack};

use super::{Origin, Resolver};
use crate::scopes::Namespace;
use crate::{BindingKind, Meaning};

impl<'a> Resolver<'a> {
    /// The prompt and each clause take in the operators after them, so `ai "Is it?" and n < 5` would
    /// ask the model about `false`.
    pub(super) fn check_ai_operands(&mut self, ai: &Ai) {
        use BinaryOp::*;
        for operand in [&ai.prompt].into_iter().chain(ai.clauses.iter().flat_map(AiClause::operand))
        {
            let ExprKind::Binary(operator, left, _) = &operand.kind else { continue };
            let is_written_out = matches!(
                left.kind,
                ExprKind::Literal(Literal::String(_)) | ExprKind::Text(_) | ExprKind::List(_)
            );
            let is_meant_for_reply = match operator {
                And | Or | In | Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => {
                    true
                }
                Coalesce => is_written_out,
                Multiply => is_written_out && ai.output.is_some(),
                _ => false,
            };
            if is_meant_for_reply {
                let message = format!("this `{operator}` is part of what `ai` is given");
                let hint = format!("to apply it to the reply, write `(ai ...) {operator} ...`");
                self.findings.error("operator-in-prompt", operand.span, message, Some(hint));
            }
        }
    }

    /// The only braces that are left in a `query` are those between SQL's quotes.
    pub(super) fn check_quoted_holes(&mut self, block: &Expr, query: &'a str) {
        let is_in_path = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.');
        let insides = query.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        for path in insides.filter(|inside| inside.chars().all(is_in_path)) {
            let name = path.split('.').next().unwrap_or_default();
            if self.is_variable(name) {
                let message = format!("`{{{path}}}` is between SQL's quotes, so it is no hole");
                let hint = format!(
                    "make the whole text one hole, as in `{{{path}}}` or `{{\"%{{{path}}}%\"}}`"
                );
                self.findings.error("literal-interpolation", block.span, message, Some(hint));
            }
        }
    }

    #[inline]
    pub(super) fn need_now(&mut self, value: &'a Expr) {
        match &value.kind {
            ExprKind::Call(..) | ExprKind::Pipe(..) => self.needed_now.push(value),
            ExprKind::Block(block) => {
                if let Some(StatementKind::Expr(last)) = block.statements.last().map(|it| &it.kind)
                {
                    with_stack(|| self.need_now(last));
                }
            }
            _ => {}
        }
    }

    /// Notes what a builtin is going to take as true or false.
    pub(super) fn note_conditions(&mut self, call: CallParts<'a>) {
        let ExprKind::Name(callee) = &call.callee.kind else { return };
        let condition = match &*callee.text {
            "assert" => call.values().next(),
            "all" | "any" | "count" | "filter" | "find" | "partition" => {
                call.values().find_map(|value| match &value.kind {
                    ExprKind::Lambda(test) => Some(&test.body),
                    _ => None,
                })
            }
            _ => None,
        };
        if let Some(condition) = condition.filter(|_| self.native(call.callee).is_some()) {
            self.need_now(condition);
        }
    }

    /// A task is truthy and shows as `<task>`. The calls that only types can judge are left noted.
    pub(super) fn report_missing_awaits(&mut self) {
        let mut calls = std::mem::take(&mut self.needed_now);
        calls.retain(|call| {
            let callee = CallParts::of(call).and_then(|parts| self.origin_of(parts.callee));
            let is_task = matches!(callee, Some(Origin::Function(function)) if function.is_async);
            if is_task {
                self.findings.missing_await(call.span);
            }
            !is_task
        });
        self.needed_now = calls;
    }

    /// Nothing reads the value of `statement`.
    #[inline]
    pub(super) fn note_dropped(&mut self, statement: &Statement) {
        use BinaryOp::*;
        if let StatementKind::Expr(Expr { kind: ExprKind::Binary(operator, ..), span }) =
            &statement.kind
            && matches!(operator, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual | In)
        {
            self.dropped_comparisons.push(*span);
        }
    }

    /// What looks like a test but cannot fail. Other runners find a test by its name, and some take
    /// each comparison for an assertion.
    pub(super) fn report_idle_tests(&mut self) {
        let is_of_std_test = |origin: Origin| {
            matches!(origin, Origin::Module(path) | Origin::Item { module: path, .. }
                if path.is_standard() && path.written() == "std.test")
        };
        if !self.details.iter().any(|details| is_of_std_test(details.origin)) {
            return;
        }
        for &span in &self.dropped_comparisons {
            self.refused_calls.insert(span);
            let message = "this comparison cannot fail the test".to_owned();
            let hint = "to require it, use `test.eq` or `test.ok`".to_owned();
            self.findings.error("test-never-run", span, message, Some(hint));
        }
        for (binding, details) in self.resolution.bindings.iter().zip(&self.details) {
            if let Origin::Function(function) = details.origin
                && let Some(subject) = binding.name.strip_prefix("test_")
                && binding.top_level
                && function.parameters.is_empty()
                && !details.is_used
            {
                let name = &binding.name;
                let message = format!("`{name}` looks like a test, but nothing runs it");
                let hint = format!("add `test.case(\"{subject}\", {name})`, or remove it");
                self.findings.error("test-never-run", binding.span, message, Some(hint));
            }
        }
    }

    /// A pattern names a variant that this file cannot see. It may be one, since variants match by name.
    pub(super) fn check_unseen_variant(&mut self, name: &'a Name) {
        let text = name.text.as_str();
        let (message, hint) = if self.is_variable(text) {
            let message = format!("this fits a variant called `{text}`, not the variable's value");
            (message, format!("to compare with the variable, write `x when x == {text}`"))
        } else {
            let variants = |resolver: &Self| {
                let all = resolver.resolution.bindings.iter();
                let variants = all.filter(|it| matches!(it.kind, BindingKind::Variant(_)));
                variants.map(|variant| variant.name.to_string()).collect()
            };
            let Some(hint) = self.did_you_mean(text, variants) else { return };
            (format!("no variant named `{text}` is in scope"), hint)
        };
        self.findings.warning("unknown-variant", name.span, message, Some(hint));
    }

    fn is_variable(&mut self, text: &'a str) -> bool {
        let symbol = self.scopes.symbol(Namespace::Value, text);
        let Meaning::Uses(binding) = self.look_up(symbol) else { return false };
        let kind = self.resolution.binding(binding).kind;
        matches!(kind, BindingKind::Variable | BindingKind::Parameter)
    }
}
