//! Inlines the function that is written in a call of a builtin such as `map`.

use ecko_syntax::Span;
use ecko_syntax::ast::{self, Expr, ExprKind};

use super::calls::SMALL_FUNCTION;
use crate::Native;
use crate::fast::scan::{Contained, Kind, Scan};
use crate::lower::syntax::{self, CallParts};
use crate::lower::{Lowered, Lowerer};
use crate::tree::{Boxed, Slot};

const BUILTINS: [&str; 7] = ["all", "any", "count", "filter", "find", "map", "reduce"];

impl<'a> Lowerer<'a> {
    /// Lowers a call of `native` as a loop, if it can be one.
    pub(crate) fn scan(
        &mut self,
        native: &'static Native,
        call: CallParts<'a>,
        span: Span,
    ) -> Option<Lowered> {
        let (name, mut arguments) = (native.signature.name, call.values());
        let (items, ExprKind::Lambda(function)) = (arguments.next()?, &arguments.next()?.kind)
        else {
            return None;
        };
        let first = arguments.next();
        let arity = 1 + usize::from(first.is_some());
        if !cfg!(feature = "fused")
            || !BUILTINS.contains(&name)
            || !self.is_inlinable(function, arity)
        {
            return None;
        }
        let (source, closure) = (self.operand(items), self.lambda(function).operand());
        let code = self.module.code(Some(function.id));
        self.spare(&code);
        // The body reads its captures after this has been evaluated.
        let captures = self.resolution.functions[&function.id].captures.iter().copied();
        let first = first.map(|first| self.pinning(captures, |this| this.operand(first)));
        let item = std::slice::from_ref(&function.parameters[arity - 1].name);
        self.note_loop_types(item, true, items);
        self.note_parameter_types(function);
        let (parameters, body) = self.inlined(function);
        let kind = match (name, first) {
            (_, Some(first)) => Kind::Reduce(parameters[0], first),
            ("all", _) => Kind::All,
            ("any", _) => Kind::Any,
            ("count", _) => Kind::Count,
            ("filter", _) => Kind::Filter,
            ("find", _) => Kind::Find,
            _ => Kind::Map,
        };
        let item = parameters[arity - 1];
        Some(Lowered::new(Scan { kind, source, code, item, body, native, closure, span }, false))
    }

    /// Whether a call of `function` with so many arguments only checks annotations and evaluates its body.
    fn is_inlinable(&self, function: &ast::Function, arity: usize) -> bool {
        let mut captures = self.resolution.functions[&function.id].captures.iter();
        self.may_inline()
            && function.parameters.len() == arity
            && function.parameters.iter().all(|it| it.default.is_none())
            && function.attributes.is_empty()
            && !function.is_async
            && function.span.range().len() <= SMALL_FUNCTION
            && captures.all(|binding| self.access.contains_key(binding))
            // A model call is told of the contracts of the function that it is in.
            && !syntax::contains(&function.body, &mut |it| matches!(it.kind, ExprKind::Ai(_)))
    }

    /// The slots of the parameters, and the body. The last parameter is pinned, so that it can be lent.
    fn inlined(&mut self, function: &'a ast::Function) -> (Vec<Slot>, Boxed) {
        let ((parameters, body), mut slots) = self.within(function, |this| {
            let names = || function.parameters.iter().map(|parameter| &parameter.name);
            let parameters: Vec<_> = names().map(|name| this.declare_slot(name)).collect();
            let lent = names().next_back().and_then(|name| this.binding(name));
            let body = this.pinning(lent, |this| this.value(&function.body, true)).boxed();
            let checked = this.checking_for(function, &parameters, body);
            (parameters, checked)
        });
        slots.retain(|slot| Some(slot) != parameters.last());
        let mut is_return = |expr: &Expr| matches!(expr.kind, ExprKind::Return(_));
        if slots.is_empty() && !syntax::contains(&function.body, &mut is_return) {
            return (parameters, body);
        }
        (parameters, Boxed::new(Contained { body, slots: slots.into() }))
    }
}
