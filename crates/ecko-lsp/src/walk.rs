//! Visits every statement, expression and meaningful name of a file, functions included.

use ecko_syntax::ast::*;
use ecko_syntax::with_stack;

#[derive(Clone, Copy)]
pub(crate) enum Node<'a> {
    Statement(&'a Statement),
    Expr(&'a Expr),
    Parameter(&'a Parameter),
    Pattern(&'a Pattern),
    Name(&'a Name, Role<'a>),
}

/// The place of a name, which says where to look for its meaning. Keys and labels have none.
#[derive(Clone, Copy)]
pub(crate) enum Role<'a> {
    /// Read as a value.
    Value,
    /// Declared or assigned, or the variant in a pattern.
    Target,
    /// The first name in an annotation.
    Type,
    /// After a dot in an expression.
    FieldOf(&'a Expr),
    /// After a dot in an annotation or a pattern.
    PartOf(&'a Name),
    /// In the braces of an import or a re-export.
    ItemOf(&'a ImportPath),
}

/// Parents come before their children.
pub(crate) fn walk<'a>(file: &'a File, mut visit: impl FnMut(Node<'a>)) {
    Walk(&mut visit).block(&file.body);
}

/// The name that `offset` is in or at the end of.
pub(crate) fn name_at(file: &File, offset: u32) -> Option<(&Name, Role<'_>)> {
    let mut found = None;
    walk(file, |node| {
        if let Node::Name(name, role) = node
            && (name.span.start..=name.span.end).contains(&offset)
            && !name.text.is_empty()
        {
            found = Some((name, role));
        }
    });
    found
}

struct Walk<'v, 'a>(&'v mut dyn FnMut(Node<'a>));

impl<'a> Walk<'_, 'a> {
    fn name(&mut self, name: &'a Name, role: Role<'a>) {
        self.0(Node::Name(name, role));
    }

    fn targets(&mut self, names: &'a [Name]) {
        names.iter().for_each(|name| self.name(name, Role::Target));
    }

    fn path(&mut self, path: &'a [Name], role: Role<'a>) {
        let [first, rest @ ..] = path else { return };
        self.name(first, role);
        rest.iter().take(1).for_each(|name| self.name(name, Role::PartOf(first)));
    }

    fn block(&mut self, block: &'a Block) {
        block.statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &'a Statement) {
        self.0(Node::Statement(statement));
        match &statement.kind {
            StatementKind::Let(binding) => {
                self.targets(binding.binder.names());
                binding.annotation.iter().for_each(|annotation| self.annotation(annotation));
            }
            StatementKind::Assign(assign) => self.targets(assign.target.names()),
            StatementKind::Function(function) => self.function(function),
            StatementKind::Type(declaration) => {
                self.name(&declaration.name, Role::Target);
                for variant in &declaration.variants {
                    self.name(&variant.name, Role::Target);
                    self.parameters(&variant.fields);
                }
            }
            StatementKind::Import(Import { source, binds }) => match binds {
                ImportBinds::Module { name, .. } => self.name(name, Role::Target),
                ImportBinds::Items(items) => self.items(source, items),
            },
            StatementKind::Reexport { source, items } => {
                self.items(source, items.as_deref().unwrap_or_default());
            }
            StatementKind::Expr(_) => {}
        }
        statement.for_each_child(|child| self.expr(child));
    }

    fn items(&mut self, source: &'a ImportSource, items: &'a [ImportItem]) {
        for item in items {
            self.name(&item.name, Role::ItemOf(&source.path));
            self.targets(item.alias.as_slice());
        }
    }

    fn function(&mut self, function: &'a Function) {
        function.attributes.iter().for_each(|attribute| self.expr(&attribute.value));
        self.targets(function.name.as_slice());
        self.parameters(&function.parameters);
        function.returns.iter().for_each(|returns| self.annotation(returns));
        self.expr(&function.body);
    }

    fn parameters(&mut self, parameters: &'a [Parameter]) {
        for parameter in parameters {
            self.0(Node::Parameter(parameter));
            self.name(&parameter.name, Role::Target);
            parameter.annotation.iter().for_each(|annotation| self.annotation(annotation));
            parameter.default.iter().for_each(|default| self.expr(default));
        }
    }

    fn annotation(&mut self, annotation: &'a Type) {
        match &annotation.kind {
            TypeKind::Named { path, arguments } => {
                self.path(path, Role::Type);
                arguments.iter().for_each(|argument| self.annotation(argument));
            }
            TypeKind::Shape(fields) => fields.iter().for_each(|(_, field)| self.annotation(field)),
            TypeKind::Optional(inner) => self.annotation(inner),
        }
    }

    fn pattern(&mut self, pattern: &'a Pattern) {
        self.0(Node::Pattern(pattern));
        match &pattern.kind {
            PatternKind::Wildcard | PatternKind::Literal(_) => {}
            PatternKind::Bind(name) => self.name(name, Role::Target),
            PatternKind::List(items) => items.iter().for_each(|item| self.pattern(item)),
            PatternKind::Variant { path, items } => {
                self.path(path, Role::Target);
                items.iter().flatten().for_each(|item| self.pattern(item));
            }
            PatternKind::Fields { path, fields, .. } => {
                self.path(path, Role::Target);
                fields.iter().for_each(|(_, field)| self.pattern(field));
            }
        }
    }

    fn directives(&mut self, parts: &'a [TextPart]) {
        for part in parts {
            match part {
                TextPart::For { binder, body, .. } => {
                    self.targets(binder.names());
                    self.directives(body);
                }
                TextPart::If { then, otherwise, .. } => {
                    self.directives(then);
                    self.directives(otherwise);
                }
                TextPart::Plain(_) | TextPart::Hole(_) | TextPart::Input(_) => {}
            }
        }
    }

    fn expr(&mut self, expr: &'a Expr) {
        self.0(Node::Expr(expr));
        with_stack(|| self.inside(expr));
    }

    /// Blocks are entered here, since `for_each_child` looks past their declarations.
    fn inside(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Block(block) | ExprKind::Loop(block) => return self.block(block),
            ExprKind::While(condition, body) => {
                self.expr(condition);
                return self.block(body);
            }
            ExprKind::For(each) => {
                self.targets(each.binder.names());
                self.expr(&each.source);
                return self.block(&each.body);
            }
            ExprKind::Try(attempt) => {
                self.block(&attempt.body);
                if let Some(catch) = &attempt.catch {
                    self.targets(catch.name.as_slice());
                    self.block(&catch.body);
                }
                return attempt.finally.iter().for_each(|finally| self.block(finally));
            }
            ExprKind::Name(name) => self.name(name, Role::Value),
            ExprKind::Field(target, field) => self.name(field, Role::FieldOf(target)),
            ExprKind::Lambda(function) => self.function(function),
            ExprKind::Ai(ai) => ai.output.iter().for_each(|output| self.annotation(output)),
            ExprKind::Match(_, arms) => arms.iter().for_each(|arm| self.pattern(&arm.pattern)),
            ExprKind::Text(parts) => self.directives(parts),
            _ => {}
        }
        expr.for_each_child(|child| self.expr(child));
    }
}
