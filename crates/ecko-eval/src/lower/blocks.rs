//! Blocks. Where an `if` leaves early, the rest of the block becomes its `else`, which saves the jump.

use ecko_syntax::ast::{Block, ExprKind, Statement, StatementKind};

use super::Lowered;
use super::Lowerer;
use super::steps::{Step, chain};
use super::syntax::{address, early_exit};
use crate::fast::moves::Release;
use crate::probes::{Point, start_of};
use crate::tree::branch::Sequence;
use crate::tree::{Boxed, Guard};

fn point(statement: &Statement) -> Point {
    Point::Start(start_of(statement).unwrap_or(statement.span))
}

pub(crate) fn sequence(steps: Vec<Step>, result: Lowered) -> Lowered {
    Lowered::new(Sequence { steps: chain(steps), result: result.operand() }, false)
}

impl<'a> Lowerer<'a> {
    /// A block whose value is used.
    pub(crate) fn block(&mut self, block: &'a Block, is_result: bool) -> Lowered {
        self.scoped(|this| this.finish_block(Vec::new(), &block.statements, is_result))
    }

    pub(crate) fn finish_block(
        &mut self,
        mut steps: Vec<Step>,
        statements: &'a [Statement],
        is_result: bool,
    ) -> Lowered {
        let mut result = None;
        for (position, statement) in statements.iter().enumerate() {
            let rest = &statements[position + 1..];
            let returning = early_exit(statement, |kind| matches!(kind, ExprKind::Return(_)));
            if let Some(branch) = returning.filter(|_| is_result && self.specialise) {
                let otherwise = |this: &mut Self| this.finish_block(Vec::new(), rest, true);
                result = Some(self.probed(point(statement), |this| {
                    this.nested(|this| this.choose(branch, true, otherwise))
                }));
                break;
            }
            match &statement.kind {
                StatementKind::Expr(last)
                    if rest.is_empty()
                        && !matches!(last.kind, ExprKind::For(_) | ExprKind::While(..)) =>
                {
                    result = Some(self.value(last, is_result));
                }
                _ => self.statement(statement, rest, false, &mut steps),
            }
        }
        let result = result.unwrap_or_else(|| self.no_value(is_result));
        if steps.is_empty() { result } else { sequence(steps, result) }
    }

    /// Statements whose value is not used. `ends_loop` tells that the loop goes on after them.
    pub(crate) fn statements(
        &mut self,
        statements: &'a [Statement],
        ends_loop: bool,
        out: &mut Vec<Step>,
    ) {
        for (position, statement) in statements.iter().enumerate() {
            let rest = &statements[position + 1..];
            let continuing = early_exit(statement, |kind| matches!(kind, ExprKind::Continue));
            if let Some(branch) = continuing.filter(|_| ends_loop && self.specialise) {
                return self.nested_steps(point(statement), out, |this, out| {
                    out.push(
                        this.branch(branch, true, |this, out| this.statements(rest, true, out)),
                    );
                });
            }
            self.statement(statement, rest, ends_loop && rest.is_empty(), out);
        }
    }

    /// `rest` is what follows in the same block.
    fn statement(
        &mut self,
        statement: &'a Statement,
        rest: &'a [Statement],
        ends_loop: bool,
        out: &mut Vec<Step>,
    ) {
        match &statement.kind {
            StatementKind::Let(declaration) => {
                self.probed_steps(point(statement), out, |this, out| {
                    this.declaration(declaration, statement.span, out)
                })
            }
            StatementKind::Assign(assign) => {
                self.probed_steps(point(statement), out, |this, out| {
                    this.assign(assign, statement.span, out)
                })
            }
            StatementKind::Function(function) => self.nested_function(function, rest, out),
            StatementKind::Type(declaration) => self.nested_type(declaration, out),
            StatementKind::Import(import) => {
                let items = if let ecko_syntax::ast::ImportBinds::Items(items) = &import.binds {
                    &items[..]
                } else {
                    &[]
                };
                self.import(&import.source, items, out);
            }
            StatementKind::Reexport { source, items } => {
                self.import(source, items.as_deref().unwrap_or_default(), out)
            }
            StatementKind::Expr(expr) => self.effect(expr, ends_loop, out),
        }

        // `let row = grid[i]` would otherwise make a later `grid[i][j] = x` copy the row.
        let dead =
            self.liveness.dead_after_statement.get(&address(statement)).into_iter().flatten();
        let dead: Box<[_]> = dead
            .filter(|it| self.aliases.contains(it) && !self.is_never_edited(**it))
            .filter_map(|&binding| self.release(binding))
            .collect();
        if !dead.is_empty() {
            out.push(Boxed::new(Release(dead)).into());
        }
    }

    /// As [`Lowerer::nested`], for the statements that begin at `point`.
    pub(crate) fn nested_steps(
        &mut self,
        point: Point,
        out: &mut Vec<Step>,
        lower: impl FnOnce(&mut Self, &mut Vec<Step>),
    ) {
        let start = out.len();
        if self.deeper(|this| this.probed_steps(point, out, lower)).1 {
            let steps = sequence(out.split_off(start), Lowered::NULL).boxed();
            out.push(Boxed::new(Guard(steps)).into());
        }
    }
}
