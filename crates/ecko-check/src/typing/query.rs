//! The types in a file, for an editor to ask about.

use std::sync::Arc;

use ecko_syntax::ast::{Expr, File};
use ecko_syntax::{Source, Span};
use foldhash::HashMap;

use super::Typing;
use crate::types::Definitions;
use crate::{
    BindingId, Environment, Field, FunctionType, Resolution, Type, TypeDefinition, TypeId,
};

/// What is known about the bindings and expressions of one file. The rest are [`Type::ANY`].
pub struct Types {
    bindings: Vec<(Span, Type)>,
    expressions: HashMap<Span, Type>,
    definitions: Definitions,
}

impl Types {
    /// The file may be broken.
    pub fn infer(
        source: &Arc<Source>,
        file: &File,
        resolution: &Resolution,
        environment: &dyn Environment,
    ) -> Types {
        let mut typing = Typing::new(source, resolution, environment);
        typing.recorded = Some(HashMap::default());
        typing.whole_file(file);
        let spans = resolution.bindings.iter().map(|binding| binding.span);
        Types {
            bindings: spans.zip(typing.bindings.into_iter().map(|it| it.value.ty)).collect(),
            expressions: typing.recorded.unwrap_or_default(),
            definitions: typing.definitions,
        }
    }

    pub fn of_binding(&self, binding: BindingId) -> &Type {
        &self.bindings[binding.0 as usize].1
    }

    pub fn of_expr(&self, expr: &Expr) -> &Type {
        const UNKNOWN: &Type = &Type::ANY;
        self.expressions.get(&expr.span).unwrap_or(UNKNOWN)
    }

    /// The innermost declared name or expression around `offset` that has a known type.
    pub fn at(&self, offset: u32) -> Option<(Span, &Type)> {
        let bindings = self.bindings.iter().map(|(span, ty)| (span, ty));
        let around = (bindings.chain(&self.expressions))
            .filter(|(span, ty)| (span.start..=span.end).contains(&offset) && !ty.is_any());
        around.min_by_key(|(span, _)| (span.range().len(), **span)).map(|(span, ty)| (*span, ty))
    }

    /// What may follow a value of `ty` and a dot, in order of their names.
    pub fn fields(&self, ty: &Type) -> Vec<Field> {
        let Type::Module(module) = ty else { return self.definitions.fields(ty) };
        module.fields()
    }

    /// How `callee` is called.
    pub fn signature(&self, callee: &Expr) -> Option<Arc<FunctionType>> {
        self.definitions.signature(self.of_expr(callee))
    }

    pub fn definition(&self, id: &TypeId) -> Option<&Arc<TypeDefinition>> {
        self.definitions.get(id)
    }
}
