//! The warnings that need a walk of their own. It runs after every name is resolved.

use ecko_syntax::ast::*;
use ecko_syntax::with_stack;
use foldhash::{HashMap, HashSet};

use super::calls::literal_type;
use super::statements::bare_names;
use super::{Origin, Resolver};
use crate::{BindingId, BindingKind, Meaning};

/// Builtins whose namesakes in other languages change their argument.
const LOOK_LIKE_EDITS: [&str; 10] =
    ["insert", "merge", "pop", "push", "remove", "reverse", "set", "sort", "sort_by", "sort_with"];

pub(super) fn run<'a>(resolver: &mut Resolver<'a>, file: &'a Block) {
    report_unused(resolver);
    let (untrusted, divisible) = Default::default();
    Lints { resolver, untrusted, divisible, in_secret: false, in_template: false }.block(file);
}

fn report_unused(resolver: &mut Resolver) {
    for index in 0..resolver.details.len() {
        let (binding, details) = (&resolver.resolution.bindings[index], resolver.details[index]);
        if details.is_used || binding.name.starts_with('_') {
            continue;
        }
        if let Origin::Module(path) = details.origin
            && let Some(module) = resolver.environment.module(path)
            && resolver.unprefixed.iter().any(|name| module.member(name).is_some())
        {
            continue;
        }
        let name = &binding.name;
        let (rule, message, hint) = match binding.kind {
            BindingKind::Variable => (
                "unused-variable",
                format!("`{name}` is never read"),
                format!("remove it, or name it `_{name}`"),
            ),
            BindingKind::Import => (
                "unused-import",
                format!("`{name}` is imported and never used"),
                "remove it".into(),
            ),
            _ => continue,
        };
        resolver.warning(rule, binding.span, message, Some(hint));
    }
}

/// The untrusted name that a value is made from, if there is one.
type Taint<'a> = Option<&'a Name>;

struct Lints<'r, 'a> {
    resolver: &'r mut Resolver<'a>,
    untrusted: HashSet<BindingId>,
    /// How many of the tests around this point say `x % n == 0`, by the text of `x` and `n`.
    divisible: HashMap<(&'a str, &'a str), usize>,
    in_secret: bool,
    in_template: bool,
}

impl<'a> Lints<'_, 'a> {
    fn block(&mut self, block: &'a Block) -> Taint<'a> {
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
            let hint = "the statement before it always jumps away".to_owned();
            self.resolver.warning(
                "unreachable-code",
                first.span,
                "this never runs".into(),
                Some(hint),
            );
        }
        block.statements.iter().rev().skip(1).for_each(|statement| self.dropped(Some(statement)));
        block.statements.iter().fold(None, |_, statement| self.statement(statement))
    }

    fn loop_body(&mut self, body: &'a Block) -> Taint<'a> {
        self.dropped(body.statements.last());
        self.block(body)
    }

    /// Nothing reads the value of `statement`.
    fn dropped(&mut self, statement: Option<&'a Statement>) {
        if let Some(StatementKind::Expr(expr)) = statement.map(|statement| &statement.kind) {
            self.dropped_value(expr);
        }
    }

    fn dropped_value(&mut self, expr: &'a Expr) {
        let (callee, subject) = match &expr.kind {
            ExprKind::Block(block) => return self.dropped(block.statements.last()),
            ExprKind::Binary(BinaryOp::Equal | BinaryOp::NotEqual, ..) => {
                let message = "nothing reads the result of this comparison".into();
                let hint = "to require it, use `test.eq`, `test.ok` or `assert`".into();
                return self.resolver.warning("unused-result", expr.span, message, Some(hint));
            }
            ExprKind::If(branch) => {
                let branches = std::iter::once(&branch.then).chain(&branch.otherwise);
                return branches.for_each(|branch| with_stack(|| self.dropped_value(branch)));
            }
            ExprKind::Call(callee, arguments) => (callee, arguments.first().map(|it| &it.value)),
            ExprKind::Pipe(piped, stage) => match &stage.kind {
                ExprKind::Call(callee, _) => (callee, Some(&**piped)),
                _ => (stage, Some(&**piped)),
            },
            _ => return,
        };
        if let Some(name) = self.resolver.native(callee).map(|signature| signature.name)
            && LOOK_LIKE_EDITS.contains(&name)
            && let Some(subject) = subject
            && matches!(subject.kind, ExprKind::Name(_) | ExprKind::Field(..) | ExprKind::Index(..))
        {
            let subject = self.written(subject);
            let message =
                format!("`{name}` leaves `{subject}` as it is, and its result is dropped");
            let hint = format!("keep the result: `{subject} = {}`", self.written(expr));
            self.resolver.warning("unused-result", expr.span, message, Some(hint));
        }
    }

    fn statement(&mut self, statement: &'a Statement) -> Taint<'a> {
        let mut taint = None;
        statement.for_each_child(|child| taint = self.expression(child));
        match &statement.kind {
            StatementKind::Expr(_) => return taint,
            StatementKind::Let(binding) => {
                self.check_shadowing(binding.binder.names());
                self.distrust(binding.binder.names(), binding.untrusted || taint.is_some());
            }
            StatementKind::Assign(assign) => {
                self.check_shadowing(bare_names(statement));
                self.distrust(assign.target.names(), taint.is_some());
            }
            StatementKind::Function(function) => {
                // Its users write `heap.push`, so that may well be the best name.
                if !statement.exported {
                    self.check_shadowing(function.name.as_slice());
                }
                self.function(function);
            }
            StatementKind::Type(declaration) => {
                declaration.variants.iter().for_each(|variant| self.parameters(&variant.fields));
            }
            StatementKind::Import(_) | StatementKind::Reexport { .. } => {}
        }
        None
    }

    fn check_shadowing(&mut self, names: &'a [Name]) {
        for name in names {
            let text = &name.text;
            if matches!(self.resolver.resolution.meaning(name), Meaning::Declares(_))
                && self.resolver.builtin_named(text).is_some()
            {
                let hint =
                    format!("choose another name; the builtin stays reachable as `core.{text}`");
                self.resolver.warning(
                    "shadows-builtin",
                    name.span,
                    format!("`{text}` hides the builtin of that name"),
                    Some(hint),
                );
            }
        }
    }

    fn distrust(&mut self, names: &[Name], is_untrusted: bool) {
        if is_untrusted {
            self.untrusted
                .extend(names.iter().filter_map(|name| self.resolver.resolution.binding_of(name)));
        }
    }

    fn parameters(&mut self, parameters: &'a [Parameter]) {
        for parameter in parameters {
            self.all(&parameter.default);
            self.distrust(std::slice::from_ref(&parameter.name), parameter.untrusted);
        }
    }

    fn function(&mut self, function: &'a Function) -> Taint<'a> {
        self.parameters(&function.parameters);
        self.all(function.attributes.iter().map(|attribute| &attribute.value));
        let was_in_template = std::mem::replace(&mut self.in_template, function.is_template);
        let taint = self.expression(&function.body);
        self.in_template = was_in_template;
        taint
    }

    fn all(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Taint<'a> {
        exprs.into_iter().fold(None, |taint, expr| taint.or(self.expression(expr)))
    }

    fn children(&mut self, expr: &'a Expr) -> Taint<'a> {
        let mut taint = None;
        expr.for_each_child(|child| taint = taint.or(self.expression(child)));
        taint
    }

    fn expression(&mut self, expr: &'a Expr) -> Taint<'a> {
        with_stack(|| match &expr.kind {
            ExprKind::Name(name) => self
                .resolver
                .resolution
                .binding_of(name)
                .filter(|it| self.untrusted.contains(it))
                .and(Some(name)),
            ExprKind::Text(parts) => self.text(parts),
            ExprKind::Call(callee, arguments) => self.call(expr, callee, None, arguments),
            ExprKind::Pipe(piped, stage) => match &stage.kind {
                ExprKind::Call(callee, arguments) => {
                    self.call(stage, callee, Some(piped), arguments)
                }
                ExprKind::Ai(_) => self.prompt(piped).or(self.expression(stage)),
                _ => self.call(stage, stage, Some(piped), &[]),
            },
            ExprKind::Binary(BinaryOp::Equal | BinaryOp::NotEqual, left, right) => {
                self.within_secret(is_absent(left) || is_absent(right), |lints| {
                    lints.children(expr)
                });
                None
            }
            ExprKind::Binary(BinaryOp::Divide, left, right) => {
                let (x, n) = (self.written(left), self.written(right));
                if !self.divisible.is_empty() && self.divisible.contains_key(&(x, n)) {
                    let message = format!("`/` gives a float, although `{n}` divides `{x}` here");
                    self.resolver.warning(
                        "exact-division",
                        expr.span,
                        message,
                        Some("write `//` for an int".into()),
                    );
                }
                self.children(expr)
            }
            ExprKind::Binary(BinaryOp::Or, _, right)
                if literal_type(right).is_some_and(|name| name != "bool") =>
            {
                let message = "`or` gives a bool, never this value".into();
                let hint = "write `??` for a default".into();
                self.resolver.warning("non-bool-condition", right.span, message, Some(hint));
                self.children(expr)
            }
            ExprKind::Lambda(function) => self.function(function),
            ExprKind::Ai(ai) => {
                self.all(ai.clauses.iter().filter_map(AiClause::operand));
                self.prompt(&ai.prompt)
            }
            ExprKind::Block(block) => self.block(block),
            ExprKind::Loop(body) => self.loop_body(body),
            ExprKind::If(branch) => {
                let If { negated, condition, then, otherwise } = &**branch;
                self.condition(condition);
                let taint = self.assuming(condition, !negated, |lints| lints.expression(then));
                taint.or(self.assuming(condition, *negated, |lints| lints.all(otherwise)))
            }
            ExprKind::While(condition, body) => {
                self.condition(condition);
                self.assuming(condition, true, |lints| lints.loop_body(body)).and(None)
            }
            ExprKind::For(each) => {
                let taint = self.expression(&each.source);
                self.distrust(each.binder.names(), taint.is_some());
                self.loop_body(&each.body).and(None)
            }
            ExprKind::Match(subject, arms) => {
                let is_untrusted = self.expression(subject).is_some();
                arms.iter().fold(None, |taint, arm| {
                    if is_untrusted {
                        self.distrust_pattern(&arm.pattern);
                    }
                    arm.guard.iter().for_each(|guard| self.condition(guard));
                    taint.or(self.expression(&arm.body))
                })
            }
            ExprKind::Try(attempt) => {
                let blocks = [
                    Some(&attempt.body),
                    attempt.catch.as_ref().map(|it| &it.body),
                    attempt.finally.as_ref(),
                ];
                blocks.into_iter().flatten().fold(None, |taint, block| taint.or(self.block(block)))
            }
            _ => self.children(expr),
        })
    }

    fn distrust_pattern(&mut self, pattern: &Pattern) {
        match &pattern.kind {
            PatternKind::Bind(name) => self.distrust(std::slice::from_ref(name), true),
            PatternKind::List(items) | PatternKind::Variant { items: Some(items), .. } => {
                items.iter().for_each(|item| self.distrust_pattern(item));
            }
            PatternKind::Fields { fields, .. } => {
                fields.iter().for_each(|(_, it)| self.distrust_pattern(it))
            }
            _ => {}
        }
    }

    fn written(&self, expr: &Expr) -> &'a str {
        self.resolver.source.slice(expr.span)
    }

    /// Walks text that goes to a model unfenced. The taint ends here, since it has been reported.
    fn prompt(&mut self, text: &'a Expr) -> Taint<'a> {
        let name = self.expression(text)?;
        let message = format!("`{}` is untrusted, and reaches a prompt as plain text", name.text);
        let hint = format!("fence it in a template with `{{input {}}}`", name.text);
        self.resolver.warning("untrusted-in-prompt", name.span, message, Some(hint));
        None
    }

    fn text(&mut self, parts: &'a [TextPart]) -> Taint<'a> {
        parts.iter().fold(None, |taint, part| {
            taint.or(match part {
                TextPart::Plain(_) => None,
                TextPart::Hole(value) if self.in_template => self.prompt(value),
                TextPart::Hole(value) => self.expression(value),
                TextPart::Input(value) => {
                    let was_in_template = std::mem::take(&mut self.in_template);
                    self.expression(value);
                    self.in_template = was_in_template;
                    None
                }
                TextPart::For { binder, source, body } => {
                    let taint = self.expression(source);
                    self.distrust(binder.names(), taint.is_some());
                    self.text(body)
                }
                TextPart::If { condition, then, otherwise } => {
                    self.condition(condition);
                    self.text(then).or(self.text(otherwise))
                }
            })
        })
    }

    fn within_secret<T>(&mut self, is_secret: bool, inside: impl FnOnce(&mut Self) -> T) -> T {
        let was_in_secret = self.in_secret;
        self.in_secret |= is_secret;
        let output = inside(self);
        self.in_secret = was_in_secret;
        output
    }

    fn call(
        &mut self,
        call: &Expr,
        callee: &'a Expr,
        piped: Option<&'a Expr>,
        arguments: &'a [Argument],
    ) -> Taint<'a> {
        let native = self.resolver.native(callee).map(|signature| signature.name);
        let values = piped.into_iter().chain(arguments.iter().map(|argument| &argument.value));
        // A case that returns `false` fails, but cannot say which values it compared.
        if matches!(native, Some("test.case" | "test.each")) {
            for value in values.clone() {
                if let ExprKind::Lambda(case) = &value.kind {
                    self.dropped_value(&case.body);
                }
            }
        }
        if native == Some("os.env")
            && !self.in_secret
            && let Some(ExprKind::Literal(Literal::String(variable))) =
                values.clone().next().map(|it| &it.kind)
            && (variable.contains("KEY") || variable.contains("TOKEN"))
        {
            let message =
                format!("`{variable}` looks like a credential, and is read as plain text");
            let hint =
                "wrap it in `secret(...)`, so that it cannot be printed or logged".to_owned();
            self.resolver.warning("unwrapped-credential", call.span, message, Some(hint));
        }
        let taint =
            self.within_secret(native == Some("secret"), |lints| lints.all(values.chain([callee])));
        // A template is checked where it is declared.
        taint.filter(|_| {
            !matches!(
                self.resolver.origin_of(callee),
                Some(Origin::Function { is_template: true, .. })
            )
        })
    }

    fn condition(&mut self, condition: &'a Expr) {
        self.expression(condition);
        let evident = match &condition.kind {
            ExprKind::Call(callee, _) => {
                self.resolver.native(callee).map(|signature| signature.returns)
            }
            ExprKind::Binary(BinaryOp::Remainder, ..) => Some("int"),
            _ => literal_type(condition),
        };
        let evident = evident.filter(|it| !it.ends_with('?')).and_then(|it| it.split('<').next());
        let (what, test) = match evident.map(str::to_ascii_lowercase).as_deref() {
            Some("int") => ("an int", "... != 0"),
            Some("string") => ("a string", "... != \"\""),
            Some("list") => ("a list", "len(...) > 0"),
            Some("map") => ("a map", "len(...) > 0"),
            _ => return,
        };
        let (message, hint) = (
            format!("this condition is {what}, not a bool"),
            format!("say what is tested: `{test}`"),
        );
        self.resolver.warning("non-bool-condition", condition.span, message, Some(hint));
    }

    /// Walks `inside`, which runs only if `condition` comes out as `outcome`.
    fn assuming(
        &mut self,
        condition: &'a Expr,
        outcome: bool,
        inside: impl FnOnce(&mut Self) -> Taint<'a>,
    ) -> Taint<'a> {
        let (all_of, equals) = if outcome {
            (BinaryOp::And, BinaryOp::Equal)
        } else {
            (BinaryOp::Or, BinaryOp::NotEqual)
        };
        let (mut pending, mut facts) = (vec![condition], Vec::new());
        while let Some(test) = pending.pop() {
            let ExprKind::Binary(operator, left, right) = &test.kind else { continue };
            if *operator == all_of {
                pending.extend([&**left, &**right]);
            } else if *operator == equals
                && let (
                    ExprKind::Binary(BinaryOp::Remainder, x, n),
                    ExprKind::Literal(Literal::Int(0)),
                ) = (&left.kind, &right.kind)
            {
                facts.push((self.written(x), self.written(n)));
            }
        }
        facts.iter().for_each(|&fact| *self.divisible.entry(fact).or_default() += 1);
        let taint = inside(self);
        for fact in facts {
            if let Some(count) = self.divisible.remove(&fact).filter(|&count| count > 1) {
                self.divisible.insert(fact, count - 1);
            }
        }
        taint
    }
}

/// `null` or `""`.
fn is_absent(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Literal(Literal::String(text)) => text.is_empty(),
        kind => matches!(kind, ExprKind::Literal(Literal::Null)),
    }
}
