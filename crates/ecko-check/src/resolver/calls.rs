//! The findings about calls that stop a run: those that a direct call shows by itself.

use std::sync::Arc;

use ecko_syntax::ast::{Expr, ExprKind, Name};
use ecko_syntax::{CallParts, Source};
use foldhash::HashMap;

use super::{Origin, Resolver};
use crate::types::Annotations;
use crate::{BindingKind, BuiltInType, FunctionType, Kinds, ParameterKind, Type, TypeId};

impl Annotations for Resolver<'_> {
    fn source(&self) -> &Arc<Source> {
        self.source
    }

    /// An imported type accepts anything here, since a run does not look into other files.
    fn declared(&self, path: &[Name]) -> Option<Type> {
        let binding = self.resolution.binding(self.resolution.binding_of(path.first()?)?);
        Some(match binding.kind {
            BindingKind::Type => {
                Type::Declared { id: TypeId::new(self.source.name(), &binding.name), variant: None }
            }
            _ => Type::ANY,
        })
    }
}

/// Tells the callees of one file apart.
#[derive(PartialEq, Eq, Hash)]
enum Callee {
    Declared(crate::BindingId),
    Native(&'static str),
}

impl Resolver<'_> {
    /// This comes after the walk, since a callee's annotations may be further down.
    pub(super) fn check_calls(&mut self) {
        let mut signatures = HashMap::default();
        for call in std::mem::take(&mut self.calls) {
            let Some(parts) = CallParts::of(call) else { continue };
            let declared = self.binding_named(parts.callee).map(|it| (it, self.origin(it)));
            let callee = match declared {
                Some((binding, Origin::Function(function))) => signatures
                    .entry(Callee::Declared(binding))
                    .or_insert_with(|| self.function_type(function)),
                Some((binding, Origin::Variant { variant, .. })) => signatures
                    .entry(Callee::Declared(binding))
                    .or_insert_with(|| self.constructor_type(variant, Type::ANY)),
                _ => match self.native(parts.callee) {
                    Some(native) => signatures
                        .entry(Callee::Native(native.name))
                        .or_insert_with(|| FunctionType::of_native(native)),
                    None => continue,
                },
            };
            self.note_conditions(parts);
            if !self.check_call(callee, call, parts) {
                self.refused_calls.insert(call.span);
            }
        }
    }

    /// Whether the call passes.
    fn check_call(&mut self, callee: &FunctionType, call: &Expr, parts: CallParts) -> bool {
        let Some(places) = callee.place(call, parts, &mut self.findings) else { return false };
        let mut passes = true;
        for (value, parameter) in parts.values().zip(places) {
            let Some((parameter, found)) = parameter.zip(Kinds::written_out(value)) else {
                continue;
            };
            // Only `ecko check` reads the words that are no annotation, such as `Seq`.
            if literal_fits(value, &parameter.accepts)
                || callee.native.is_some() && BuiltInType::named(&parameter.written).is_none()
            {
                continue;
            }
            passes = false;
            if parameter.kind != ParameterKind::Optional
                || !callee.is_given_options_map(value, &mut self.findings)
            {
                let finding =
                    parameter.mismatch(&callee.title_of(parameter), &Type::Of(found).describe());
                self.findings.add("type-mismatch", value.span, finding);
            }
        }
        passes
    }
}

/// False only if `value` is written out, and is certain to be refused.
fn literal_fits(value: &Expr, wanted: &Type) -> bool {
    match (&value.kind, wanted.inner()) {
        (ExprKind::List(items), Type::List(wanted)) => {
            items.iter().all(|it| literal_fits(it, wanted))
        }
        (ExprKind::Map(entries), Type::Map(wanted)) => {
            entries.iter().all(|(_, it)| literal_fits(it, wanted))
        }
        _ => Kinds::written_out(value).is_none_or(|found| wanted.kinds().contains(found)),
    }
}
