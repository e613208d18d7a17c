//! What the resolver does at each piece of the tree.

use ecko_syntax::ast::*;
use ecko_syntax::visit::{self, Role, Visitor};
use ecko_syntax::with_stack;

use super::names::Declaration;
use super::{Origin, Resolver};
use crate::BindingKind;

impl<'a> Visitor<'a> for Resolver<'a> {
    fn block(&mut self, block: &'a Block) {
        self.scope(|resolver| {
            resolver.announce_functions(block);
            resolver.statements(&block.statements);
        });
    }

    #[inline]
    fn expr(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Name(name) => self.read(name),
            _ => self.compound(expr),
        }
    }

    fn function(&mut self, function: &'a Function) {
        self.within_function(function.id, |resolver| resolver.function_parts(function));
    }

    fn variant(&mut self, variant: &'a Variant) {
        self.within_function(variant.id, |resolver| visit::walk_variant(resolver, variant));
    }

    fn parameter(&mut self, parameter: &'a Parameter) {
        visit::walk_parameter(self, parameter);
        self.has_untrusted |= parameter.untrusted;
        self.declare(&parameter.name, Declaration::of(BindingKind::Parameter, Origin::Other));
    }

    fn annotation(&mut self, annotation: &'a Type) {
        if let TypeKind::Named { path, .. } = &annotation.kind {
            self.type_path(path);
        }
        visit::walk_annotation(self, annotation);
    }

    fn pattern(&mut self, pattern: &'a Pattern) {
        match &pattern.kind {
            PatternKind::Bind(name) => {
                return self.declare(name, Declaration::of(BindingKind::Variable, Origin::Pattern));
            }
            PatternKind::Variant { path, .. } | PatternKind::Fields { path, .. } => {
                self.variant_path(path);
            }
            PatternKind::Wildcard | PatternKind::Literal(_) | PatternKind::List(_) => {}
        }
        visit::walk_pattern(self, pattern);
    }

    fn text_part(&mut self, part: &'a TextPart) {
        if let TextPart::Hole(Expr { kind: ExprKind::Literal(literal), span }) = part
            && matches!(literal, Literal::Int(_) | Literal::Float(_) | Literal::Decimal(_))
        {
            let number = self.source.slice(*span);
            let message = format!("this hole only inserts `{number}`, and its braces are lost");
            let hint = format!("to keep them, write `\\{{{number}}}` or use a raw string r\"...\"");
            self.findings.error("literal-interpolation", *span, message, Some(hint));
        }
        if let TextPart::Hole(value)
        | TextPart::Input(value)
        | TextPart::If { condition: value, .. } = part
        {
            self.need_now(value);
        }
        visit::walk_text_part(self, part);
    }

    #[inline]
    fn name(&mut self, name: &'a Name, role: Role<'a>) {
        match role {
            Role::Value => self.read(name),
            Role::Bound => self.declare(name, Declaration::REQUIRED_BY_SYNTAX),
            Role::FieldOf(target) => self.check_field(target, name),
            Role::ItemOf(path) => self.check_member(path, name),
            // These depend on what is around them, and are resolved with it.
            Role::Declared | Role::Assigned | Role::Type | Role::Variant | Role::PartOf(_) => {}
            Role::LabelOf(_) | Role::Key => {}
        }
    }

    fn scope(&mut self, inside: impl FnOnce(&mut Self)) {
        self.scopes.enter();
        inside(self);
        self.scopes.leave();
    }
}

impl<'a> Resolver<'a> {
    fn compound(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Call(..) | ExprKind::Record { .. } => self.calls.push(expr),
            ExprKind::Pipe(piped, stage) => {
                self.calls.push(expr);
                // The stage is no whole call, since it lacks its first argument.
                if matches!(stage.kind, ExprKind::Call(..) | ExprKind::Record { .. }) {
                    with_stack(|| self.expr(piped));
                    return visit::walk_expr(self, stage);
                }
            }
            ExprKind::Sql { query, .. } => self.check_quoted_holes(expr, query),
            ExprKind::Ai(ai) => {
                self.check_ai_operands(ai);
                self.functions
                    .last_mut()
                    .into_iter()
                    .for_each(|(_, facts)| facts.asks_model = true);
            }
            ExprKind::Match(subject, arms) => {
                arms.iter().flat_map(|arm| &arm.guard).for_each(|guard| self.need_now(guard));
                visit::walk_expr(self, expr);
                return self.check_exhaustive(subject, arms);
            }
            ExprKind::Loop(body) => return self.loop_body(&[], body),
            ExprKind::If(branch) => self.need_now(&branch.condition),
            ExprKind::Unary(UnaryOp::Not, operand) => self.need_now(operand),
            ExprKind::Binary(
                BinaryOp::And | BinaryOp::Or | BinaryOp::Equal | BinaryOp::NotEqual,
                left,
                right,
            ) => [left, right].into_iter().for_each(|operand| self.need_now(operand)),
            ExprKind::While(condition, body) => {
                self.need_now(condition);
                with_stack(|| self.expr(condition));
                return self.loop_body(&[], body);
            }
            ExprKind::For(each) => {
                with_stack(|| self.expr(&each.source));
                return self.loop_body(each.binder.names(), &each.body);
            }
            ExprKind::Break(_) if self.loops == 0 => self.misplaced_jump("break", expr),
            ExprKind::Continue if self.loops == 0 => self.misplaced_jump("continue", expr),
            _ => {}
        }
        visit::walk_expr(self, expr);
    }

    fn loop_body(&mut self, variables: &'a [Name], body: &'a Block) {
        self.loops += 1;
        body.statements.last().into_iter().for_each(|last| self.note_dropped(last));
        self.scope(|resolver| {
            variables.iter().for_each(|name| resolver.name(name, Role::Bound));
            with_stack(|| resolver.block(body));
        });
        self.loops -= 1;
    }

    #[cold]
    fn misplaced_jump(&mut self, keyword: &str, jump: &Expr) {
        let hint = "a jump cannot leave its function; use `return`";
        let hint = (!self.functions.is_empty()).then(|| hint.to_owned());
        let message = format!("`{keyword}` is outside a loop");
        self.findings.error("misplaced-jump", jump.span, message, hint);
    }
}
