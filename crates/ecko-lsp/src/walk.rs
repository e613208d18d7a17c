//! Shows the pieces of a file to a closure, for the many small searches that an editor makes.

use ecko_syntax::ast::{Expr, File, Name, Parameter, Pattern, Statement};
use ecko_syntax::visit::{self, Role, Visitor};

#[derive(Clone, Copy)]
pub(crate) enum Node<'a> {
    Statement(&'a Statement),
    Expr(&'a Expr),
    Parameter(&'a Parameter),
    Pattern(&'a Pattern),
    Name(&'a Name, Role<'a>),
}

/// Parents come before their children.
pub(crate) fn walk<'a>(file: &'a File, mut visit: impl FnMut(Node<'a>)) {
    Walk(&mut visit).block(&file.body);
}

struct Walk<'v, 'a>(&'v mut dyn FnMut(Node<'a>));

impl<'a> Visitor<'a> for Walk<'_, 'a> {
    fn statement(&mut self, statement: &'a Statement) {
        self.0(Node::Statement(statement));
        visit::walk_statement(self, statement);
    }

    fn expr(&mut self, expr: &'a Expr) {
        self.0(Node::Expr(expr));
        visit::walk_expr(self, expr);
    }

    fn parameter(&mut self, parameter: &'a Parameter) {
        self.0(Node::Parameter(parameter));
        visit::walk_parameter(self, parameter);
    }

    fn pattern(&mut self, pattern: &'a Pattern) {
        self.0(Node::Pattern(pattern));
        visit::walk_pattern(self, pattern);
    }

    fn name(&mut self, name: &'a Name, role: Role<'a>) {
        self.0(Node::Name(name, role));
    }
}
