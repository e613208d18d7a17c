//! Questions about the syntax tree that lowering asks.

use ecko_check::{BindingKind, Resolution};
pub(crate) use ecko_syntax::CallParts;
use ecko_syntax::ast::*;
use ecko_syntax::{Span, with_stack};

/// Identifies a piece of the tree.
pub(crate) fn address<T>(piece: &T) -> usize {
    std::ptr::from_ref(piece).addr()
}

/// Whether it can matter that the piped value is evaluated before the callee.
pub(crate) fn pipes_first(call: &CallParts, resolution: &Resolution) -> bool {
    let is_fixed = |name| {
        resolution.binding_of(name).map(|it| resolution.binding(it)).is_none_or(|binding| {
            // A top-level variable may still be unset, which is an error.
            let may_be_unset = binding.top_level && binding.kind == BindingKind::Variable;
            !binding.mutable && !may_be_unset
        })
    };
    call.piped.is_some() && !matches!(&call.callee.kind, ExprKind::Name(name) if is_fixed(name))
}

/// Where an error of `expr` itself is reported. In a pipeline, that is the stage.
pub(crate) fn error_span(expr: &Expr) -> Span {
    match CallParts::of(expr) {
        Some(call) if call.piped.is_some() => call.callee.span.to(expr.span),
        _ => expr.span,
    }
}

/// Whether `expr`, or an expression in it outside functions, is `wanted`.
pub(crate) fn contains<'a>(expr: &'a Expr, wanted: &mut impl FnMut(&'a Expr) -> bool) -> bool {
    let mut found = wanted(expr);
    with_stack(|| expr.for_each_child(|child| found = found || contains(child, wanted)));
    found
}

/// The operands of `a op b op c`, in order. Any other expression is its own only operand.
pub(crate) fn operands_of(op: BinaryOp, mut chain: &Expr) -> Vec<&Expr> {
    let mut operands = Vec::new();
    while let ExprKind::Binary(same, left, right) = &chain.kind
        && *same == op
    {
        operands.push(&**right);
        chain = left;
    }
    operands.push(chain);
    operands.reverse();
    operands
}

/// Whether `expr` has statements directly in it, which may assign a variable.
pub(crate) fn has_assignments(expr: &Expr) -> bool {
    let assigns = |block: &Block| {
        block.statements.iter().any(|it| matches!(it.kind, StatementKind::Assign(_)))
    };
    match &expr.kind {
        ExprKind::Block(block) => assigns(block),
        ExprKind::Loop(_) | ExprKind::While(..) | ExprKind::For(_) | ExprKind::Try(_) => true,
        _ => false,
    }
}

/// Whether `expr` evidently gives a number, if it gives anything.
pub(crate) fn is_numeric(expr: &Expr) -> bool {
    use BinaryOp::*;
    match &expr.kind {
        ExprKind::Literal(literal) => {
            matches!(literal, Literal::Int(_) | Literal::Float(_) | Literal::Decimal(_))
        }
        ExprKind::Unary(op, _) => *op == UnaryOp::Negate,
        ExprKind::Binary(op, ..) => {
            matches!(op, Subtract | Divide | FloorDivide | Remainder | ShiftLeft | ShiftRight)
        }
        _ => false,
    }
}

/// Whether `expr` evidently gives a string or a list.
pub(crate) fn is_sequence(expr: &Expr) -> bool {
    matches!(
        &expr.kind,
        ExprKind::Literal(Literal::String(_)) | ExprKind::Text(_) | ExprKind::List(_)
    )
}

/// Whether the block's last statement is a jump of which `wanted` holds.
pub(crate) fn ends_with(expr: &Expr, wanted: fn(&ExprKind) -> bool) -> bool {
    match &expr.kind {
        ExprKind::Block(block) => {
            matches!(block.statements.last(), Some(Statement { kind: StatementKind::Expr(last), .. }) if wanted(&last.kind))
        }
        other => wanted(other),
    }
}

/// The `if` of a statement that has no `else` and whose branch ends with such a jump.
pub(crate) fn early_exit(statement: &Statement, wanted: fn(&ExprKind) -> bool) -> Option<&If> {
    let StatementKind::Expr(Expr { kind: ExprKind::If(branch), .. }) = &statement.kind else {
        return None;
    };
    (branch.otherwise.is_none() && ends_with(&branch.then, wanted)).then_some(branch)
}
