//! One view of the several ways to write a call.

use crate::ast::{Argument, Expr, ExprKind, Name};

/// A call in any of its spellings: `f(a)`, `x |> f(a)`, `x |> f` or `Pin { x: 3 }`.
#[derive(Clone, Copy)]
pub struct CallParts<'a> {
    pub callee: &'a Expr,
    /// The value before `|>`, which is the first argument.
    pub piped: Option<&'a Expr>,
    pub arguments: &'a [Argument],
}

impl<'a> CallParts<'a> {
    /// `None` if `expr` is no call, as `x |> ai "prompt"` is not.
    pub fn of(expr: &'a Expr) -> Option<CallParts<'a>> {
        let (piped, call) = match &expr.kind {
            ExprKind::Pipe(input, stage) => (Some(&**input), &**stage),
            _ => (None, expr),
        };
        match &call.kind {
            ExprKind::Call(callee, arguments)
            | ExprKind::Record { constructor: callee, fields: arguments } => {
                Some(CallParts { callee, piped, arguments })
            }
            ExprKind::Ai(_) => None,
            _ => piped.map(|_| CallParts { callee: call, piped, arguments: &[] }),
        }
    }

    /// How many arguments there are, with the piped one.
    pub fn count(&self) -> usize {
        usize::from(self.piped.is_some()) + self.arguments.len()
    }

    /// Each argument, in order.
    pub fn values(&self) -> impl Iterator<Item = &'a Expr> + Clone + use<'a> {
        self.piped.into_iter().chain(self.arguments.iter().map(|argument| &argument.value))
    }

    /// The label of each of [`values`](Self::values).
    pub fn labels(&self) -> impl Iterator<Item = Option<&'a Name>> + Clone + use<'a> {
        let written = self.arguments.iter().map(|argument| argument.label.as_ref());
        self.piped.map(|_| None).into_iter().chain(written)
    }

    /// Whether no argument has a label.
    pub fn is_positional(&self) -> bool {
        self.labels().all(|label| label.is_none())
    }
}
