//! Blocks, and the `if`, `try` and `match` that are made of them.

use ecko_syntax::ast::*;

use crate::Formatter;
use crate::doc::Doc;
use crate::parentheses::{self, PIPE};

/// A part of an `if` or a `try`: the words that lead up to it, and its body.
struct Link<'a> {
    head: Doc<'a>,
    body: Body<'a>,
}

struct Body<'a> {
    /// Its line breaks, if it may stay on one line, are in no group yet.
    doc: Doc<'a>,
    /// For a block that was written on several lines, that layout.
    as_written: Option<Doc<'a>>,
}

impl<'a> From<Doc<'a>> for Body<'a> {
    fn from(doc: Doc<'a>) -> Body<'a> {
        Body { as_written: Some(doc.clone()), doc }
    }
}

impl<'a> Formatter<'a> {
    /// A block with each statement on its own line.
    pub(crate) fn block(&mut self, block: &'a Block) -> Doc<'a> {
        let statements = self.statements(block);
        self.braced_lines(statements)
    }

    /// A block that stands where any expression could.
    pub(crate) fn bare_block(&mut self, block: &'a Block) -> Doc<'a> {
        if !block.statements.is_empty() {
            return self.short_block(block).doc.group();
        }
        // Without the separator it would be a map.
        self.docs.text("{ ; }")
    }

    /// A block that can stay on one line if it holds one simple statement.
    fn short_block(&mut self, block: &'a Block) -> Body<'a> {
        let docs = self.docs;
        let is_on_one_line = self.is_on_one_line(block.span);
        let statements = self.statements(block);
        let short = match (&statements.items[..], &block.statements[..]) {
            ([only], [statement])
                if is_simple(statement, is_on_one_line)
                    && !only.doc.is_tall()
                    && !statements.has_comments() =>
            {
                let inside = (docs.line_or(" ") + only.doc.clone()).indent();
                Some(docs.text("{") + inside + docs.line_or(" ") + "}")
            }
            _ => None,
        };
        let tall = self.braced_lines(statements);
        match short {
            Some(doc) => Body { doc, as_written: (!is_on_one_line).then_some(tall) },
            None => tall.into(),
        }
    }

    /// An expression that a block follows.
    pub(crate) fn head(&mut self, expr: &'a Expr) -> Doc<'a> {
        let is_sql = |last: &Expr| matches!(&last.kind, ExprKind::Name(name) if name.text == "sql");
        self.enclosed_if(
            parentheses::level(expr) < PIPE || parentheses::right_edge(expr).any(is_sql),
            expr,
        )
    }

    /// Short blocks break together. Beside one that is tall, or is written the other way, each
    /// keeps to its own lines if it was written on them.
    fn chain_of_blocks(&self, links: Vec<Link<'a>>) -> Doc<'a> {
        let together = links.iter().map(|link| link.head.clone() + link.body.doc.clone());
        let together = self.docs.concat(together).group();
        let has_tall = links.iter().any(|link| link.body.doc.is_tall());
        let is_mixed = links.iter().any(|link| link.body.as_written.is_none())
            && links.iter().any(|link| link.body.as_written.as_ref().is_some_and(Doc::is_tall));
        if !is_mixed && !has_tall {
            return together;
        }
        // A short block shares its group with the next head, so that it breaks before that does.
        let mut chain = self.docs.nil();
        let mut previous = self.docs.nil();
        for Link { head, body } in links {
            let body = body.as_written.unwrap_or(body.doc);
            chain += (std::mem::replace(&mut previous, body) + head).group();
        }
        let apart = chain + previous.group();
        if has_tall { apart } else { together.if_first_line_fits(apart) }
    }

    pub(crate) fn conditional(&mut self, mut branch: &'a If) -> Doc<'a> {
        let docs = self.docs;
        let mut links = Vec::new();
        loop {
            let keyword = docs.text(if links.is_empty() { "" } else { " else " })
                + if branch.negated { "unless " } else { "if " };
            let head = keyword + self.head(&branch.condition) + " ";
            let body = match &branch.then.kind {
                ExprKind::Block(block) => self.short_block(block),
                _ => {
                    // An `if` at its end would take the `else`.
                    let ends_in_if = parentheses::right_edge(&branch.then)
                        .any(|last| matches!(last.kind, ExprKind::If(_)));
                    let is_enclosed =
                        ends_in_if || parentheses::starts_with_empty_map(&branch.then);
                    (docs.text("=> ") + self.enclosed_if(is_enclosed, &branch.then)).into()
                }
            };
            links.push(Link { head, body });
            let Some(otherwise) = &branch.otherwise else { break };
            let body = match &otherwise.kind {
                ExprKind::If(next) => {
                    branch = next;
                    continue;
                }
                ExprKind::Block(block) => self.short_block(block),
                _ => {
                    let misreads = matches!(
                        parentheses::leftmost(otherwise).kind,
                        ExprKind::If(_) | ExprKind::Block(_)
                    );
                    self.enclosed_if(
                        misreads || parentheses::starts_with_empty_map(otherwise),
                        otherwise,
                    )
                    .into()
                }
            };
            links.push(Link { head: docs.text(" else "), body });
            break;
        }
        self.chain_of_blocks(links)
    }

    pub(crate) fn attempt(&mut self, attempt: &'a Try) -> Doc<'a> {
        let docs = self.docs;
        let catch = attempt.catch.as_ref().map(|catch| {
            let name = catch.name.as_ref().map(|name| docs.text("(") + self.name(name) + ") ");
            (docs.text(" catch ") + name, &catch.body)
        });
        let finally = attempt.finally.as_ref().map(|body| (docs.text(" finally "), body));
        let parts = [(docs.text("try "), &attempt.body)].into_iter().chain(catch).chain(finally);
        let links =
            parts.map(|(head, block)| Link { head, body: self.short_block(block) }).collect();
        self.chain_of_blocks(links)
    }

    pub(crate) fn matching(&mut self, subject: &'a Expr, arms: &'a [Arm], end: u32) -> Doc<'a> {
        let docs = self.docs;
        let head = docs.text("match ") + self.head(subject) + " ";
        let arms = self.sequence(
            arms,
            end,
            |arm| arm.pattern.span.start,
            |formatter, arm| {
                let pattern = formatter.pattern(&arm.pattern);
                let guard = arm
                    .guard
                    .as_ref()
                    .map(|guard| docs.text(" when ") + formatter.expression(guard));
                let body = formatter.unbroken(arm.body.span, |it| it.expression(&arm.body));
                pattern + guard + " => " + body
            },
        );
        head + self.braced_lines(arms)
    }
}

/// An `if` or a `try` counts only where the author has put it on the line of its block.
fn is_simple(statement: &Statement, is_on_one_line: bool) -> bool {
    match &statement.kind {
        StatementKind::Expr(expr) => {
            is_on_one_line || !matches!(expr.kind, ExprKind::If(_) | ExprKind::Try(_))
        }
        StatementKind::Assign(_) | StatementKind::Let(_) => true,
        _ => false,
    }
}
