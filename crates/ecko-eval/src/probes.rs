//! Following a program as it runs, for coverage and line tracing.
//!
//! Functions are lowered at their first call, so what could have run is read off the syntax tree.
//! Lowering asks the same [`Outline`] where its probes go, which keeps the two in step.

use std::sync::Arc;

use ecko_syntax::ast::{self, Expr, ExprKind, Statement, StatementKind};
use ecko_syntax::visit::{self, Visitor};
use ecko_syntax::{Source, Span};

use crate::Vm;

/// A place that evaluation can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Point {
    /// The start of the statement, arm or function body with this span.
    Start(Span),
    /// The way past the `if` without `else` that has this condition.
    Bypass(Span),
}

/// Hears of the points in one source.
#[derive(Clone)]
pub struct Listener {
    /// Called as evaluation reaches a point, on whichever thread does.
    pub hear: Arc<Hear>,
    /// Whether it is called every time. If not, it hears of each point at least once.
    pub repeats: bool,
}

type Hear = dyn Fn(&Vm, Point) + Send + Sync;

/// As a state of the [`Runtime`](crate::Runtime), has probes put into the code that is lowered from
/// then on. It gives the listener for a source, or `None` to leave that one alone.
pub struct Probes(pub Box<ListenerFor>);

type ListenerFor = dyn Fn(&Arc<Source>) -> Option<Listener> + Send + Sync;

/// The points in some code.
#[derive(Default)]
pub struct Outline {
    /// The span of each [`Point::Start`].
    pub starts: Vec<Span>,
    /// Each `if` and `match`, with the point that each of its ways begins at.
    pub decisions: Vec<(Span, Vec<Point>)>,
    /// The name of each named function, with the point that its body begins at.
    pub functions: Vec<(Span, Point)>,
    enters_functions: bool,
}

impl Outline {
    /// All the points in a file.
    pub fn of(file: &ast::File) -> Outline {
        let mut outline = Outline { enters_functions: true, ..Outline::default() };
        outline.block(&file.body);
        outline
    }

    /// The points in one function, apart from those of the functions in it.
    pub(crate) fn own(&mut self, function: &ast::Function) {
        let entry = self.entry(&function.body);
        self.functions.extend(function.name.as_ref().map(|name| (name.span, entry)));
        visit::walk_function(self, function);
    }

    /// The point that `body` begins at. A block shares it with its first statement.
    fn entry(&mut self, body: &Expr) -> Point {
        let first = match &body.kind {
            ExprKind::Block(block) => block.statements.first().and_then(start_of),
            _ => None,
        };
        self.starts.extend(first.is_none().then_some(body.span));
        Point::Start(first.unwrap_or(body.span))
    }

    fn decision(&mut self, expr: &Expr) {
        let ways = match &expr.kind {
            ExprKind::If(branch) => {
                let otherwise = branch.otherwise.as_ref().map(|otherwise| self.entry(otherwise));
                vec![
                    self.entry(&branch.then),
                    otherwise.unwrap_or(Point::Bypass(branch.condition.span)),
                ]
            }
            ExprKind::Match(_, arms) => arms.iter().map(|arm| self.entry(&arm.body)).collect(),
            _ => return,
        };
        self.decisions.push((expr.span, ways));
    }
}

impl Visitor<'_> for Outline {
    fn statement(&mut self, statement: &Statement) {
        self.starts.extend(start_of(statement));
        visit::walk_statement(self, statement);
    }

    fn expr(&mut self, expr: &Expr) {
        self.decision(expr);
        visit::walk_expr(self, expr);
    }

    fn function(&mut self, function: &ast::Function) {
        if self.enters_functions {
            self.own(function);
        }
    }

    fn variant(&mut self, variant: &ast::Variant) {
        if self.enters_functions {
            visit::walk_variant(self, variant);
        }
    }
}

/// The span of the statement's [`Point::Start`]. Those that only name something have none.
pub(crate) fn start_of(statement: &Statement) -> Option<Span> {
    match &statement.kind {
        StatementKind::Let(_) | StatementKind::Assign(_) => Some(statement.span),
        StatementKind::Expr(expr) => Some(expr.span),
        StatementKind::Function(_) | StatementKind::Type(_) => None,
        StatementKind::Import(_) | StatementKind::Reexport { .. } => None,
    }
}
