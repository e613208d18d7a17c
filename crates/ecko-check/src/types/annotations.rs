//! The names of the built-in types, and what an annotation stands for.

use std::sync::Arc;

use ecko_syntax::ast::{self, Name, TypeKind};
use ecko_syntax::{Location, Source, Span};
use ecow::EcoString;

use super::{FunctionType, Kinds, Known, ParameterType, Type};
use crate::ParameterKind;

/// A type that an annotation can name without a declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltInType {
    Any,
    /// `json<T>`, which is `T`.
    Json,
    Bool,
    Int,
    /// Takes an int too.
    Float,
    /// Takes an int too.
    Decimal,
    String,
    Bytes,
    Function,
    List,
    Map,
    /// The variants of any type that is declared with this name.
    Predeclared,
}

const NAMES: [(&str, BuiltInType); 15] = [
    ("Any", BuiltInType::Any),
    ("Bool", BuiltInType::Bool),
    ("Bytes", BuiltInType::Bytes),
    ("bytes", BuiltInType::Bytes),
    ("Decimal", BuiltInType::Decimal),
    ("Float", BuiltInType::Float),
    ("Fn", BuiltInType::Function),
    ("Function", BuiltInType::Function),
    ("Int", BuiltInType::Int),
    ("json", BuiltInType::Json),
    ("List", BuiltInType::List),
    ("Map", BuiltInType::Map),
    ("Option", BuiltInType::Predeclared),
    ("Result", BuiltInType::Predeclared),
    ("String", BuiltInType::String),
];

/// Every name of a [`BuiltInType`].
pub const BUILT_IN_TYPES: [&str; NAMES.len()] = {
    let (mut names, mut index) = ([""; NAMES.len()], 0);
    while index < NAMES.len() {
        names[index] = NAMES[index].0;
        index += 1;
    }
    names
};

impl BuiltInType {
    pub fn named(name: &str) -> Option<BuiltInType> {
        NAMES.iter().find(|(known, _)| *known == name).map(|&(_, built_in)| built_in)
    }

    /// The kinds of value that it accepts.
    pub(crate) fn kinds(self) -> Kinds {
        match self {
            BuiltInType::Any | BuiltInType::Json | BuiltInType::Predeclared => Kinds::all(),
            BuiltInType::Bool => Kinds::BOOL,
            BuiltInType::Int => Kinds::INT,
            BuiltInType::Float => Kinds::FLOAT | Kinds::INT,
            BuiltInType::Decimal => Kinds::DECIMAL | Kinds::INT,
            BuiltInType::String => Kinds::STRING,
            BuiltInType::Bytes => Kinds::BYTES,
            BuiltInType::Function => Kinds::FUNCTION,
            BuiltInType::List => Kinds::LIST,
            BuiltInType::Map => Kinds::MAP,
        }
    }
}

/// Reads the annotations of one file, whose names have been resolved.
pub(crate) trait Annotations {
    fn source(&self) -> &Arc<Source>;

    /// What `path` stands for, if it starts with a name that the file declares or imports.
    fn declared(&self, path: &[Name]) -> Option<Type>;

    fn accepted_by(&self, annotation: &ast::Type) -> Type {
        let (path, arguments) = match &annotation.kind {
            TypeKind::Optional(inner) => return self.accepted_by(inner).optional(),
            TypeKind::Shape(fields) => {
                let field = |(name, ty): &(Name, _)| (name.text.clone(), self.accepted_by(ty));
                return Type::Shape {
                    fields: fields.iter().map(field).collect(),
                    is_closed: false,
                };
            }
            TypeKind::Named { path, arguments } => (path, arguments),
        };
        if let Some(declared) = self.declared(path) {
            return declared;
        }
        let [name] = &path[..] else { return Type::ANY };
        match (BuiltInType::named(&name.text), &arguments[..]) {
            (Some(BuiltInType::Json), [inner, ..]) => self.accepted_by(inner),
            (Some(BuiltInType::List), [item, ..]) => Type::list(self.accepted_by(item)),
            (Some(BuiltInType::Map), [_, value, ..]) => {
                Type::Map(Arc::new(self.accepted_by(value)))
            }
            (built_in, _) => built_in.map_or(Type::ANY, |it| Type::Of(it.kinds())),
        }
    }

    fn location(&self, span: Span) -> Location {
        Location { source: self.source().clone(), span }
    }

    /// A parameter, a field, or anything else with a name that values have to fit.
    fn annotated(&self, name: &Name, annotation: Option<&ast::Type>) -> ParameterType {
        let written = annotation.and_then(|it| self.source().text().get(it.span.range()));
        let written = match (annotation, written) {
            (Some(annotation), Some(text)) if text.contains('\n') => annotation.to_string().into(),
            _ => EcoString::from(written.unwrap_or_default()),
        };
        ParameterType {
            name: name.text.clone(),
            kind: ParameterKind::Required,
            accepts: annotation.map_or(Type::ANY, |annotation| self.accepted_by(annotation)),
            written,
            declared_at: Some(self.location(name.span)),
        }
    }

    fn parameter_type(&self, parameter: &ast::Parameter, is_field: bool) -> ParameterType {
        let ast::Parameter { name, annotation, default, .. } = parameter;
        let is_nullable =
            annotation.as_ref().is_some_and(|it| matches!(it.kind, TypeKind::Optional(_)));
        let may_omit = default.is_some() || is_field && is_nullable;
        let kind = if may_omit { ParameterKind::Optional } else { ParameterKind::Required };
        ParameterType { kind, ..self.annotated(name, annotation.as_ref()) }
    }

    /// The signature of `function` as it is declared. Its body may tell more about the result.
    fn function_type(&self, function: &ast::Function) -> FunctionType {
        let name = function.name.as_ref();
        FunctionType {
            name: name.map_or("fn".into(), |name| name.text.clone()),
            parameters: function
                .parameters
                .iter()
                .map(|it| self.parameter_type(it, false))
                .collect(),
            result: function
                .returns
                .as_ref()
                .map_or(Known::ANY, |it| Known::stated(self.accepted_by(it))),
            is_async: function.is_async,
            is_constructor: false,
            is_of_host: false,
            declared_at: name.map(|name| self.location(name.span)),
            native: None,
        }
    }

    fn constructor_type(&self, variant: &ast::Variant, result: Type) -> FunctionType {
        FunctionType {
            name: variant.name.text.clone(),
            parameters: variant.fields.iter().map(|it| self.parameter_type(it, true)).collect(),
            result: Known::stated(result),
            is_async: false,
            is_constructor: true,
            is_of_host: false,
            declared_at: Some(self.location(variant.name.span)),
            native: None,
        }
    }
}
