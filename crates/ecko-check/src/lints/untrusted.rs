//! Follows `@untrusted` values, to see whether one reaches a prompt as plain text.

use ecko_syntax::ast::*;
use ecko_syntax::visit::{self, Role, Visitor};
use ecko_syntax::{CallParts, with_stack};
use foldhash::HashSet;

use crate::BindingId;
use crate::resolver::{Origin, Resolver};

pub(super) fn check<'a>(resolver: &mut Resolver<'a>, file: &'a Block) {
    Taint { resolver, untrusted: HashSet::default(), found: None, in_template: false }.block(file);
}

struct Taint<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    untrusted: HashSet<BindingId>,
    /// The first untrusted name that the value being walked is made from.
    found: Option<&'a Name>,
    in_template: bool,
}

impl<'a> Taint<'_, 'a> {
    /// The taint of what `walk` visits, which is kept out of the value around it.
    fn apart(&mut self, walk: impl FnOnce(&mut Self)) -> Option<&'a Name> {
        let outer = self.found.take();
        with_stack(|| walk(self));
        std::mem::replace(&mut self.found, outer)
    }

    fn of(&mut self, expr: &'a Expr) -> Option<&'a Name> {
        self.apart(|taint| taint.expr(expr))
    }

    fn distrust(&mut self, names: &[Name], is_untrusted: bool) {
        let resolution = &self.resolver.resolution;
        let names = names.iter().filter(|_| is_untrusted);
        self.untrusted.extend(names.filter_map(|name| resolution.binding_of(name)));
    }

    fn bind_items(&mut self, binder: &Binder, source: &'a Expr) {
        let is_untrusted = self.of(source).is_some();
        self.distrust(binder.names(), is_untrusted);
    }

    /// Walks text that goes to a model unfenced. The taint ends here, since it has been reported.
    fn prompt(&mut self, text: &'a Expr) {
        let Some(name) = self.of(text) else { return };
        let message = format!("`{}` is untrusted, and reaches a prompt as plain text", name.text);
        let hint = format!("fence it in a template with `{{input {}}}`", name.text);
        self.resolver.findings.warning("untrusted-in-prompt", name.span, message, Some(hint));
    }

    fn calls_template(&self, expr: &Expr) -> bool {
        let callee = CallParts::of(expr).and_then(|call| self.resolver.origin_of(call.callee));
        matches!(callee, Some(Origin::Function(Function { is_template: true, .. })))
    }
}

impl<'a> Visitor<'a> for Taint<'_, 'a> {
    fn block(&mut self, block: &'a Block) {
        let last =
            block.statements.iter().fold(None, |_, it| self.apart(|taint| taint.statement(it)));
        self.found = self.found.or(last);
    }

    fn statement(&mut self, statement: &'a Statement) {
        let (names, is_marked) = match &statement.kind {
            StatementKind::Expr(expr) => return self.expr(expr),
            StatementKind::Let(binding) => (binding.binder.names(), binding.untrusted),
            StatementKind::Assign(assign) => {
                self.apart(|taint| {
                    for step in assign.target.steps() {
                        if let Step::Index(index) = step {
                            taint.expr(index);
                        }
                    }
                });
                let is_untrusted = self.of(&assign.value).is_some();
                return self.distrust(assign.target.names(), is_untrusted);
            }
            _ => (&[][..], false),
        };
        let found = self.apart(|taint| visit::walk_statement(taint, statement));
        self.distrust(names, is_marked || found.is_some());
    }

    fn expr(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Pipe(piped, stage) if matches!(stage.kind, ExprKind::Ai(_)) => {
                self.prompt(piped);
                self.of(stage);
            }
            ExprKind::Ai(ai) => {
                ai.clauses.iter().filter_map(AiClause::operand).for_each(|it| _ = self.of(it));
                self.prompt(&ai.prompt);
            }
            ExprKind::If(branch) => {
                self.of(&branch.condition);
                let branches = std::iter::once(&branch.then).chain(&branch.otherwise);
                with_stack(|| branches.for_each(|branch| self.expr(branch)));
            }
            ExprKind::For(each) => {
                self.bind_items(&each.binder, &each.source);
                self.apart(|taint| taint.block(&each.body));
            }
            ExprKind::Match(subject, arms) => {
                let is_untrusted = self.of(subject).is_some();
                for Arm { pattern, guard, body } in arms {
                    pattern.for_each_binding(|name| {
                        self.distrust(std::slice::from_ref(name), is_untrusted)
                    });
                    guard.iter().for_each(|guard| _ = self.of(guard));
                    with_stack(|| self.expr(body));
                }
            }
            ExprKind::Binary(BinaryOp::Equal | BinaryOp::NotEqual, ..) | ExprKind::While(..) => {
                self.apart(|taint| visit::walk_expr(taint, expr));
            }
            // A template is checked where it is declared.
            _ if self.calls_template(expr) => _ = self.apart(|taint| visit::walk_expr(taint, expr)),
            _ => visit::walk_expr(self, expr),
        }
    }

    fn function(&mut self, function: &'a Function) {
        self.apart(|taint| {
            function.parameters.iter().for_each(|parameter| taint.parameter(parameter));
            function.attributes.iter().for_each(|attribute| taint.expr(&attribute.value));
        });
        let was_in_template = std::mem::replace(&mut self.in_template, function.is_template);
        self.expr(&function.body);
        self.in_template = was_in_template;
    }

    fn parameter(&mut self, parameter: &'a Parameter) {
        visit::walk_parameter(self, parameter);
        self.distrust(std::slice::from_ref(&parameter.name), parameter.untrusted);
    }

    fn text_part(&mut self, part: &'a TextPart) {
        match part {
            TextPart::Hole(value) if self.in_template => self.prompt(value),
            TextPart::Plain(_) | TextPart::Hole(_) => visit::walk_text_part(self, part),
            TextPart::Input(value) => {
                let was_in_template = std::mem::take(&mut self.in_template);
                self.of(value);
                self.in_template = was_in_template;
            }
            TextPart::For { binder, source, body } => {
                self.bind_items(binder, source);
                body.iter().for_each(|part| self.text_part(part));
            }
            TextPart::If { condition, then, otherwise } => {
                self.of(condition);
                then.iter().chain(otherwise).for_each(|part| self.text_part(part));
            }
        }
    }

    fn name(&mut self, name: &'a Name, role: Role<'a>) {
        let binding = self.resolver.resolution.binding_of(name);
        if matches!(role, Role::Value) && binding.is_some_and(|it| self.untrusted.contains(&it)) {
            self.found.get_or_insert(name);
        }
    }
}
