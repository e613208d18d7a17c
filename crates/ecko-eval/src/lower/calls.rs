//! Calls.

use ecko_syntax::Span;
use ecko_syntax::ast::{Expr, ExprKind, Name};

use super::syntax::CallParts;
use super::{Lowered, Lowerer, syntax};
use crate::namespace::Member;
use crate::tree::calls::{AnyCall, Explainer};
use crate::value::Callee;
use crate::{Native, Value};

impl<'a> Lowerer<'a> {
    pub(crate) fn call(&mut self, whole: &'a Expr, call: CallParts<'a>) -> Lowered {
        let span = syntax::error_span(whole);
        if self.native(call.callee).is_some_and(|native| native.explains) {
            let explainer = call.values().next().map(|condition| self.explainer(condition));
            return self.pinning_all(|this| this.any_call(whole, call, explainer, span));
        }
        self.direct_call(whole, call).unwrap_or_else(|| self.any_call(whole, call, None, span))
    }

    fn any_call(
        &mut self,
        whole: &'a Expr,
        call: CallParts<'a>,
        explainer: Option<Explainer>,
        span: Span,
    ) -> Lowered {
        let callee = self.operand(call.callee);
        let values = self.arguments(whole, call).into_iter().map(Lowered::operand);
        let arguments = call
            .labels()
            .map(|label| label.map(|label| label.text.as_str().into()))
            .zip(values)
            .collect();
        Lowered::new(
            AnyCall {
                callee,
                arguments,
                piped: syntax::pipes_first(&call, self.resolution),
                explainer,
                span,
            },
            false,
        )
    }

    pub(crate) fn arguments(&mut self, whole: &'a Expr, call: CallParts<'a>) -> Vec<Lowered> {
        let mut arguments: Vec<_> = call.values().map(|value| self.expr(value)).collect();
        let last = arguments.pop().map(|last| self.then_release(whole, last));
        arguments.extend(last);
        arguments
    }

    /// The native that `callee` names, if it runs with this file's own rights.
    pub(crate) fn native(&self, callee: &Expr) -> Option<&'static Native> {
        let Member::Value(Value::Function(function)) = &self.linked(callee)? else { return None };
        let Callee::Native { native, origin } = function.callee() else { return None };
        origin.as_ref().is_none_or(|origin| *origin == self.module.grants).then_some(*native)
    }

    /// The native of a call with positional arguments that fit it.
    pub(crate) fn plain_native(&self, call: &CallParts) -> Option<&'static Native> {
        self.native(call.callee)
            .filter(|native| call.is_positional() && native.takes_directly(call.count()))
    }

    pub(crate) fn explainer(&mut self, condition: &'a Expr) -> Explainer {
        let mut names: Vec<&Name> = Vec::new();
        let mut seen = foldhash::HashSet::default();
        syntax::contains(condition, &mut |expr| {
            if let ExprKind::Name(name) = &expr.kind {
                let declared =
                    self.binding(name).map(|binding| self.resolution.binding(binding).span);
                let is_inside =
                    |span: Span| condition.span.range().contains(&(span.start as usize));
                let is_variable = declared
                    .map_or(self.linkage.outer.contains_key(&name.text), |span| !is_inside(span));
                names.extend((is_variable && seen.insert(&name.text)).then_some(name));
            }
            false
        });
        let read = |name: &Name| {
            (name.text.as_str().into(), self.pinning_all(|this| this.name(name)).boxed())
        };
        Explainer { condition: condition.span, variables: names.into_iter().map(read).collect() }
    }
}
