//! Writes that go to a snapshot, where nothing else sees them.

use ecko_syntax::CallParts;
use ecko_syntax::ast::*;
use ecko_syntax::visit::{Role, Visitor};

use super::Lints;

/// The names that some code assigns to.
struct Assigned<'a>(Vec<&'a Name>);

impl<'a> Visitor<'a> for Assigned<'a> {
    fn name(&mut self, name: &'a Name, role: Role<'a>) {
        self.0.extend(matches!(role, Role::Assigned).then_some(name));
    }
}

impl<'a> Lints<'_, 'a> {
    /// `native` runs each call of the lambda that it is given on a snapshot of the variables.
    pub(super) fn check_lost_writes(&mut self, native: &str, call: CallParts<'a>) {
        for lambda in call.values().filter(|value| matches!(value.kind, ExprKind::Lambda(_))) {
            let mut assigned = Assigned(Vec::new());
            assigned.expr(lambda);
            for name in assigned.0 {
                let resolution = &self.resolver.resolution;
                let declared = resolution.binding_of(name).map(|it| resolution.binding(it).span);
                if declared.is_some_and(|it| !lambda.span.range().contains(&(it.start as usize))) {
                    let text = &name.text;
                    let message = format!("each call by `{native}` has its own copy of `{text}`");
                    let hint = "to share a change, keep the value in a `cell`";
                    self.warn("lost-write", name.span, message, hint);
                }
            }
        }
    }
}
