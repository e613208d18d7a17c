//! The warnings. They are looked for after every name is resolved.

mod conditions;
mod credentials;
mod flow;
mod names;
mod snapshots;
mod untrusted;

use ecko_syntax::ast::*;
use ecko_syntax::visit::{self, Visitor};
use ecko_syntax::{CallParts, with_stack};
use foldhash::{HashMap, HashSet};

use crate::BindingId;
use crate::resolver::Resolver;

pub(crate) fn run<'a>(resolver: &mut Resolver<'a>, file: &'a Block) {
    names::report_unused(resolver);
    if resolver.has_untrusted {
        untrusted::check(resolver, file);
    }
    let (hiding, divisible) = Default::default();
    Lints { resolver, hiding, divisible, in_secret: false }.block(file);
}

/// One walk, which calls on the checks in the other modules.
struct Lints<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    /// The declarations that have been reported for hiding a builtin.
    hiding: HashSet<BindingId>,
    /// How many of the tests around this point say `x % n == 0`, by the text of `x` and `n`.
    divisible: HashMap<(&'a str, &'a str), usize>,
    /// A credential that is read here is not exposed.
    in_secret: bool,
}

impl<'a> Visitor<'a> for Lints<'_, 'a> {
    fn block(&mut self, block: &'a Block) {
        self.check_flow(block);
        visit::walk_block(self, block);
    }

    fn expr(&mut self, expr: &'a Expr) {
        if let Some(call) = CallParts::of(expr) {
            return with_stack(|| self.call(expr, call));
        }
        match &expr.kind {
            ExprKind::Binary(operator, left, right) => {
                self.check_operator(expr, *operator, left, right);
                let is_guarded = credentials::tests_for_absence(*operator, left, right);
                return self.within_secret(is_guarded, |lints| visit::walk_expr(lints, expr));
            }
            ExprKind::If(branch) => {
                let If { negated, condition, then, otherwise } = &**branch;
                self.check_condition(condition);
                return with_stack(|| {
                    self.expr(condition);
                    self.assuming(condition, !negated, |lints| lints.expr(then));
                    if let Some(otherwise) = otherwise {
                        self.assuming(condition, *negated, |lints| lints.expr(otherwise));
                    }
                });
            }
            ExprKind::While(condition, body) => {
                self.check_condition(condition);
                self.dropped(body.statements.last());
                return with_stack(|| {
                    self.expr(condition);
                    self.assuming(condition, true, |lints| lints.block(body));
                });
            }
            ExprKind::Loop(body) => self.dropped(body.statements.last()),
            ExprKind::For(each) => self.dropped(each.body.statements.last()),
            _ => {}
        }
        visit::walk_expr(self, expr);
    }

    fn arm(&mut self, arm: &'a Arm) {
        arm.guard.iter().for_each(|guard| self.check_condition(guard));
        visit::walk_arm(self, arm);
    }

    fn text_part(&mut self, part: &'a TextPart) {
        if let TextPart::If { condition, .. } = part {
            self.check_condition(condition);
        }
        visit::walk_text_part(self, part);
    }
}

impl<'a> Lints<'_, 'a> {
    fn call(&mut self, expr: &'a Expr, call: CallParts<'a>) {
        let native = self.resolver.native(call.callee).map(|signature| signature.name);
        match native {
            Some("test.case" | "test.each") => self.check_case(call),
            Some("os.env") => self.check_credential(expr, call),
            Some(native @ ("pmap" | "http.serve")) => self.check_lost_writes(native, call),
            Some(_) => {}
            None => self.check_hidden_builtin(call.callee),
        }
        self.within_secret(native == Some("secret"), |lints| {
            call.values().chain([call.callee]).for_each(|part| lints.expr(part));
        });
    }

    fn written(&self, expr: &Expr) -> &'a str {
        self.resolver.source.slice(expr.span)
    }

    fn warn(
        &mut self,
        rule: &'static str,
        span: ecko_syntax::Span,
        message: String,
        hint: impl Into<String>,
    ) {
        self.resolver.findings.warning(rule, span, message, Some(hint.into()));
    }
}
