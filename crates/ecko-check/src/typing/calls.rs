//! Calls of anything whose signature is known, in this file or another.

use std::sync::Arc;

use ecko_syntax::CallParts;
use ecko_syntax::ast::{Expr, ExprKind};
use ecko_syntax::visit::Visitor;
use smallvec::SmallVec;

use super::builtins::callback_arguments;
use super::want::Owner;
use super::{Typing, Want};
use crate::types::{Definitions, Known};
use crate::{FunctionType, Kinds, Type};

impl Definitions {
    /// How a value of `ty` is called. A variant without fields can be, and gives itself.
    pub(super) fn signature(&self, ty: &Type) -> Option<Arc<FunctionType>> {
        match (ty.inner(), self.variants(ty)) {
            (Type::Function(function), _) => Some(function.clone()),
            (_, Some([variant])) if variant.parameters.is_empty() => Some(variant.clone()),
            _ => None,
        }
    }
}

impl<'a> Typing<'a> {
    pub(super) fn call(
        &mut self,
        expr: &'a Expr,
        call: CallParts<'a>,
        result: Option<Want>,
    ) -> Known {
        let value = self.value(call.callee, None);
        let Some(callee) = self.definitions.signature(&value.ty) else {
            if value.is_stated && value.ty.is_always(!(Kinds::FUNCTION | Kinds::STRUCT)) {
                let message = format!("this is {}, which cannot be called", value.ty.describe());
                self.findings.error("type-mismatch", call.callee.span, message, None);
            }
            call.values().for_each(|argument| self.expr(argument));
            return Known::ANY;
        };
        let is_refused = !self.refused_calls.is_empty() && self.refused_calls.contains(&expr.span);
        // A variable that holds a function is checked only if there is an annotation to go by.
        let is_checked = !is_refused && (callee.is_declared() || callee.is_annotated());
        let places = is_checked.then(|| callee.place(expr, call, &mut self.findings)).flatten();

        let native = callee.native.map_or("", |native| native.name);
        // What is passed to `test.err` is meant to go wrong.
        let was_muted = self.findings.is_muted;
        self.findings.is_muted |= native == "test.err";
        let mut arguments = SmallVec::<[Known; 4]>::new();
        for (index, argument) in call.values().enumerate() {
            let parameter = places.as_ref().and_then(|places| places[index]);
            let want = match (native, parameter) {
                ("push", Some(_)) if index == 1 && call.is_positional() => {
                    result.and_then(Want::item)
                }
                _ => parameter.and_then(|it| Want::new(it, Owner::Callee(&callee))),
            };
            arguments.push(match (&argument.kind, &arguments[..]) {
                (ExprKind::Lambda(function), [items])
                    if !native.is_empty() && call.is_positional() =>
                {
                    let function = self.lambda(function, &callback_arguments(native, items));
                    self.require(function, argument.span, want)
                }
                _ => self.value(argument, want),
            });
        }
        self.findings.is_muted = was_muted;

        if !native.is_empty() && call.is_positional() {
            return self
                .native_result(native, expr, call, &arguments)
                .unwrap_or(callee.result.clone());
        }
        let into = call.labels().position(|label| label.is_some_and(|it| it.text == "into"));
        let decoded = into.filter(|_| matches!(native, "json.decode" | "json.read"));
        decoded
            .and_then(|into| self.record_made_by(&arguments[into].ty))
            .unwrap_or_else(|| callee.call_result())
    }

    /// The type that `constructor` is one variant of.
    fn record_made_by(&self, constructor: &Type) -> Option<Known> {
        let constructor = self.definitions.signature(constructor).filter(|it| it.is_constructor)?;
        let Type::Declared { id, .. } = constructor.result() else { return None };
        Some(Known::stated(Type::Declared { id: id.clone(), variant: None }))
    }
}

impl FunctionType {
    fn is_declared(&self) -> bool {
        self.declared_at.is_some() || self.native.is_some() || self.is_of_host
    }

    fn is_annotated(&self) -> bool {
        self.parameters.iter().any(|parameter| !parameter.written.is_empty())
    }

    pub(super) fn call_result(&self) -> Known {
        match self.is_async {
            true => self.result.gives(Type::Task(Arc::new(self.result.ty.clone()))),
            false => self.result.clone(),
        }
    }
}
