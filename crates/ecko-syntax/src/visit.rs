//! The one walk over the syntax tree.
//!
//! A pass implements [`Visitor`], overrides the methods for the pieces that it cares about, and
//! calls the matching `walk_` function to go on inside. Those functions name every variant and every
//! field, so new syntax does not compile until it is walked here, and then every pass reaches it.
//!
//! Pieces are visited in the order in which they are evaluated: the value of a `let` comes before
//! the names that it binds.

use crate::ast::*;
use crate::with_stack;

/// What a name does where it stands, which says where to look for its meaning.
#[derive(Clone, Copy, Debug)]
pub enum Role<'a> {
    /// Read as a value.
    Value,
    /// Bound by a loop, a pattern or `catch`, for the rest of the [scope](Visitor::scope).
    Bound,
    /// Declared by `let`, `mut`, `fn`, `type` or `import`, or as a parameter or a field.
    Declared,
    /// The variable that an assignment writes to or declares.
    Assigned,
    /// The first name in an annotation.
    Type,
    /// The first name in a pattern for a variant.
    Variant,
    /// After the dot that follows this name, in an annotation or a pattern.
    PartOf(&'a Name),
    /// After the dot that follows this expression.
    FieldOf(&'a Expr),
    /// Names an argument in a call of this callee.
    LabelOf(&'a Expr),
    /// In the braces of an import or a re-export. Without an alias, an import declares it too.
    ItemOf(&'a ImportPath),
    /// A key of a map, a shape or a pattern, or a field in the target of an assignment.
    Key,
}

/// A pass over the tree. By default, each method visits all that is inside its piece.
pub trait Visitor<'a>: Sized {
    fn block(&mut self, block: &'a Block) {
        walk_block(self, block);
    }

    fn statement(&mut self, statement: &'a Statement) {
        walk_statement(self, statement);
    }

    fn expr(&mut self, expr: &'a Expr) {
        walk_expr(self, expr);
    }

    fn function(&mut self, function: &'a Function) {
        walk_function(self, function);
    }

    fn variant(&mut self, variant: &'a Variant) {
        walk_variant(self, variant);
    }

    fn parameter(&mut self, parameter: &'a Parameter) {
        walk_parameter(self, parameter);
    }

    fn annotation(&mut self, annotation: &'a Type) {
        walk_annotation(self, annotation);
    }

    fn arm(&mut self, arm: &'a Arm) {
        walk_arm(self, arm);
    }

    fn pattern(&mut self, pattern: &'a Pattern) {
        walk_pattern(self, pattern);
    }

    fn text_part(&mut self, part: &'a TextPart) {
        walk_text_part(self, part);
    }

    fn name(&mut self, _name: &'a Name, _role: Role<'a>) {}

    /// Surrounds the names that are [`Role::Bound`] and the code that sees them.
    fn scope(&mut self, inside: impl FnOnce(&mut Self)) {
        inside(self);
    }
}

fn names<'a>(visitor: &mut impl Visitor<'a>, names: &'a [Name], role: Role<'a>) {
    names.iter().for_each(|name| visitor.name(name, role));
}

fn path<'a>(visitor: &mut impl Visitor<'a>, path: &'a [Name], role: Role<'a>) {
    path.iter().take(1).for_each(|first| visitor.name(first, role));
    path.windows(2).for_each(|pair| visitor.name(&pair[1], Role::PartOf(&pair[0])));
}

fn exprs<'a>(visitor: &mut impl Visitor<'a>, exprs: impl IntoIterator<Item = &'a Expr>) {
    exprs.into_iter().for_each(|expr| visitor.expr(expr));
}

fn text<'a>(visitor: &mut impl Visitor<'a>, parts: &'a [TextPart]) {
    parts.iter().for_each(|part| visitor.text_part(part));
}

fn items<'a>(visitor: &mut impl Visitor<'a>, source: &'a ImportSource, items: &'a [ImportItem]) {
    for ImportItem { name, alias } in items {
        visitor.name(name, Role::ItemOf(&source.path));
        names(visitor, alias.as_slice(), Role::Declared);
    }
}

pub fn walk_block<'a>(visitor: &mut impl Visitor<'a>, block: &'a Block) {
    block.statements.iter().for_each(|statement| visitor.statement(statement));
}

pub fn walk_statement<'a>(visitor: &mut impl Visitor<'a>, statement: &'a Statement) {
    match &statement.kind {
        StatementKind::Let(Let { binder, mutable: _, untrusted: _, annotation, value }) => {
            annotation.iter().for_each(|annotation| visitor.annotation(annotation));
            exprs(visitor, value);
            names(visitor, binder.names(), Role::Declared);
        }
        StatementKind::Assign(Assign { target, operator: _, value }) => {
            for step in target.steps() {
                match step {
                    Step::Field(field) => visitor.name(field, Role::Key),
                    Step::Index(index) => visitor.expr(index),
                }
            }
            visitor.expr(value);
            names(visitor, target.names(), Role::Assigned);
        }
        StatementKind::Function(function) => {
            names(visitor, function.name.as_slice(), Role::Declared);
            visitor.function(function);
        }
        StatementKind::Type(declaration) => {
            visitor.name(&declaration.name, Role::Declared);
            for variant in &declaration.variants {
                visitor.name(&variant.name, Role::Declared);
                visitor.variant(variant);
            }
        }
        StatementKind::Import(Import { source, binds }) => match binds {
            ImportBinds::Module { name, aliased: _ } => visitor.name(name, Role::Declared),
            ImportBinds::Items(chosen) => items(visitor, source, chosen),
        },
        StatementKind::Reexport { source, items: chosen } => {
            items(visitor, source, chosen.as_deref().unwrap_or_default());
        }
        StatementKind::Expr(expr) => visitor.expr(expr),
    }
}

/// Expressions nest to any depth, so this makes room on the stack as it goes.
#[inline]
pub fn walk_expr<'a>(visitor: &mut impl Visitor<'a>, expr: &'a Expr) {
    match &expr.kind {
        ExprKind::Literal(_) => {}
        ExprKind::Name(name) => visitor.name(name, Role::Value),
        _ => with_stack(|| walk_compound(visitor, expr)),
    }
}

fn walk_compound<'a>(visitor: &mut impl Visitor<'a>, expr: &'a Expr) {
    match &expr.kind {
        ExprKind::Literal(_) | ExprKind::Name(_) | ExprKind::Continue | ExprKind::Invalid => {}
        ExprKind::Text(parts) => text(visitor, parts),
        ExprKind::Sql { query: _, holes: items } | ExprKind::List(items) => exprs(visitor, items),
        ExprKind::Map(entries) => {
            for (key, value) in entries {
                visitor.name(key, Role::Key);
                visitor.expr(value);
            }
        }
        ExprKind::Record { constructor: callee, fields: arguments }
        | ExprKind::Call(callee, arguments) => {
            visitor.expr(callee);
            for Argument { label, value } in arguments {
                names(visitor, label.as_slice(), Role::LabelOf(callee));
                visitor.expr(value);
            }
        }
        ExprKind::Unary(_, operand) => visitor.expr(operand),
        ExprKind::Field(target, field) => {
            visitor.expr(target);
            visitor.name(field, Role::FieldOf(target));
        }
        ExprKind::Binary(_, left, right)
        | ExprKind::Pipe(left, right)
        | ExprKind::Index(left, right) => exprs(visitor, [&**left, right]),
        ExprKind::Slice(slice) => {
            let Slice { target, start, end, inclusive: _ } = &**slice;
            exprs(visitor, [target].into_iter().chain(start).chain(end));
        }
        ExprKind::Lambda(function) => visitor.function(function),
        ExprKind::Ai(ai) => {
            let Ai { output, prompt, clauses } = &**ai;
            output.iter().for_each(|output| visitor.annotation(output));
            visitor.expr(prompt);
            exprs(visitor, clauses.iter().filter_map(AiClause::operand));
        }
        ExprKind::Block(block) | ExprKind::Loop(block) => visitor.block(block),
        ExprKind::If(branch) => {
            let If { negated: _, condition, then, otherwise } = &**branch;
            exprs(visitor, [condition, then].into_iter().chain(otherwise));
        }
        ExprKind::Match(subject, arms) => {
            visitor.expr(subject);
            arms.iter().for_each(|arm| visitor.arm(arm));
        }
        ExprKind::Try(attempt) => {
            let Try { body, catch, finally } = &**attempt;
            visitor.block(body);
            if let Some(Catch { name, body }) = catch {
                visitor.scope(|visitor| {
                    names(visitor, name.as_slice(), Role::Bound);
                    visitor.block(body);
                });
            }
            finally.iter().for_each(|finally| visitor.block(finally));
        }
        ExprKind::While(condition, body) => {
            visitor.expr(condition);
            visitor.block(body);
        }
        ExprKind::For(each) => {
            let For { binder, source, body } = &**each;
            visitor.expr(source);
            visitor.scope(|visitor| {
                names(visitor, binder.names(), Role::Bound);
                visitor.block(body);
            });
        }
        ExprKind::Return(value) | ExprKind::Break(value) => exprs(visitor, value.as_deref()),
    }
}

/// The function's name belongs to the statement that declares it, and is visited there.
pub fn walk_function<'a>(visitor: &mut impl Visitor<'a>, function: &'a Function) {
    let Function {
        id: _,
        name: _,
        is_async: _,
        is_template: _,
        attributes,
        parameters,
        returns,
        body,
        span: _,
    } = function;
    parameters.iter().for_each(|parameter| visitor.parameter(parameter));
    returns.iter().for_each(|returns| visitor.annotation(returns));
    exprs(visitor, attributes.iter().map(|attribute| &attribute.value));
    visitor.expr(body);
}

/// The variant's name belongs to the statement that declares it, and is visited there.
pub fn walk_variant<'a>(visitor: &mut impl Visitor<'a>, variant: &'a Variant) {
    let Variant { id: _, name: _, fields, span: _ } = variant;
    fields.iter().for_each(|field| visitor.parameter(field));
}

pub fn walk_parameter<'a>(visitor: &mut impl Visitor<'a>, parameter: &'a Parameter) {
    let Parameter { name, untrusted: _, annotation, default } = parameter;
    annotation.iter().for_each(|annotation| visitor.annotation(annotation));
    exprs(visitor, default);
    visitor.name(name, Role::Declared);
}

pub fn walk_annotation<'a>(visitor: &mut impl Visitor<'a>, annotation: &'a Type) {
    match &annotation.kind {
        TypeKind::Named { path: segments, arguments } => {
            path(visitor, segments, Role::Type);
            arguments.iter().for_each(|argument| visitor.annotation(argument));
        }
        TypeKind::Shape(fields) => {
            for (key, field) in fields {
                visitor.name(key, Role::Key);
                visitor.annotation(field);
            }
        }
        TypeKind::Optional(inner) => visitor.annotation(inner),
    }
}

pub fn walk_arm<'a>(visitor: &mut impl Visitor<'a>, arm: &'a Arm) {
    let Arm { pattern, guard, body } = arm;
    visitor.scope(|visitor| {
        visitor.pattern(pattern);
        exprs(visitor, guard.iter().chain([body]));
    });
}

pub fn walk_pattern<'a>(visitor: &mut impl Visitor<'a>, pattern: &'a Pattern) {
    match &pattern.kind {
        PatternKind::Wildcard | PatternKind::Literal(_) => {}
        PatternKind::Bind(name) => visitor.name(name, Role::Bound),
        PatternKind::List(items) => items.iter().for_each(|item| visitor.pattern(item)),
        PatternKind::Variant { path: segments, items } => {
            path(visitor, segments, Role::Variant);
            items.iter().flatten().for_each(|item| visitor.pattern(item));
        }
        PatternKind::Fields { path: segments, fields, rest: _ } => {
            path(visitor, segments, Role::Variant);
            for (key, field) in fields {
                visitor.name(key, Role::Key);
                visitor.pattern(field);
            }
        }
    }
}

pub fn walk_text_part<'a>(visitor: &mut impl Visitor<'a>, part: &'a TextPart) {
    match part {
        TextPart::Plain(_) => {}
        TextPart::Hole(value) | TextPart::Input(value) => visitor.expr(value),
        TextPart::For { binder, source, body } => {
            visitor.expr(source);
            visitor.scope(|visitor| {
                names(visitor, binder.names(), Role::Bound);
                text(visitor, body);
            });
        }
        TextPart::If { condition, then, otherwise } => {
            visitor.expr(condition);
            text(visitor, then);
            text(visitor, otherwise);
        }
    }
}

/// Hands over the outermost expressions, and enters no function.
struct Children<F>(F);

impl<'a, F: FnMut(&'a Expr)> Visitor<'a> for Children<F> {
    fn expr(&mut self, expr: &'a Expr) {
        self.0(expr);
    }

    fn function(&mut self, _: &'a Function) {}

    fn variant(&mut self, _: &'a Variant) {}
}

impl Expr {
    /// Visits each directly nested expression outside functions, looking through blocks and
    /// statements.
    pub fn for_each_child<'a>(&'a self, visit: impl FnMut(&'a Expr)) {
        walk_compound(&mut Children(visit), self);
    }
}

impl Block {
    /// Visits the outermost expressions of each statement, outside functions.
    pub fn for_each_child<'a>(&'a self, visit: impl FnMut(&'a Expr)) {
        walk_block(&mut Children(visit), self);
    }
}

impl Statement {
    /// Visits the statement's outermost expressions, outside functions.
    pub fn for_each_child<'a>(&'a self, visit: impl FnMut(&'a Expr)) {
        walk_statement(&mut Children(visit), self);
    }
}

impl Pattern {
    /// Visits each name that the pattern binds.
    pub fn for_each_binding<'a>(&'a self, visit: impl FnMut(&'a Name)) {
        struct Bindings<F>(F);

        impl<'a, F: FnMut(&'a Name)> Visitor<'a> for Bindings<F> {
            fn name(&mut self, name: &'a Name, role: Role<'a>) {
                if matches!(role, Role::Bound) {
                    self.0(name);
                }
            }
        }

        walk_pattern(&mut Bindings(visit), self);
    }
}
