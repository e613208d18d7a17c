//! Annotations and type declarations.

use ecko_check::{BindingKind, BuiltInType};
use ecko_syntax::Location;
use ecko_syntax::ast::{self, TypeKind};

use crate::check::Check;
use crate::heap::Shared;
use crate::module::{Linkage, Module};
use crate::namespace::Member;
use crate::tree::annotation::{Annotation, Subject};
use crate::{Declared, Type, Value, Variant};

impl Module {
    pub(crate) fn lower_type(&self, kind: &ast::Type) -> Type {
        let (path, arguments) = match &kind.kind {
            TypeKind::Optional(inner) => return Type::Optional(Box::new(self.lower_type(inner))),
            TypeKind::Shape(fields) => {
                return Type::Shape(
                    fields
                        .iter()
                        .map(|(name, kind)| (name.text.clone(), self.lower_type(kind)))
                        .collect(),
                );
            }
            TypeKind::Named { path, arguments } => (path, arguments),
        };
        if let Some(declared) = self.declared_type(path) {
            return Type::Declared(declared);
        }
        let argument = |position: usize| {
            arguments.get(position).map_or(Type::Any, |kind| self.lower_type(kind))
        };
        let name = &path[path.len() - 1].text;
        match BuiltInType::named(name) {
            Some(BuiltInType::Any) => Type::Any,
            Some(BuiltInType::Json) => argument(0),
            Some(BuiltInType::Bool) => Type::Bool,
            Some(BuiltInType::Int) => Type::Int,
            Some(BuiltInType::Float) => Type::Float,
            Some(BuiltInType::Decimal) => Type::Decimal,
            Some(BuiltInType::String) => Type::String,
            Some(BuiltInType::Bytes) => Type::Bytes,
            Some(BuiltInType::Function) => Type::Function,
            Some(BuiltInType::List) => Type::List(Box::new(argument(0))),
            Some(BuiltInType::Map) => Type::Map(Box::new(argument(0)), Box::new(argument(1))),
            Some(BuiltInType::Predeclared) | None => {
                Type::Declared(Declared { name: name.clone(), key: None })
            }
        }
    }

    fn declared_type(&self, path: &[ast::Name]) -> Option<Declared> {
        let (last, prefix) = path.split_last()?;
        let Linkage { resolution, top_level, imported_types, outer_types, .. } = &*self.linkage();
        let Some(binding) = resolution.binding_of(&path[0]) else {
            return outer_types.get(&last.text).cloned();
        };
        if prefix.is_empty() {
            return match resolution.binding(binding).kind {
                BindingKind::Type => Some(Declared::new(self.source.name(), &last.text)),
                _ => imported_types.get(&binding).cloned(),
            };
        }
        let mut member = top_level.get(&binding)?;
        for (position, name) in path.iter().enumerate().skip(1) {
            let Member::Value(Value::Module(namespace)) = member else { return None };
            if position == prefix.len() {
                return namespace.types.get(&name.text).cloned();
            }
            member = namespace.members.get(&name.text)?;
        }
        None
    }

    pub(crate) fn check(&self, kind: &Type) -> Check {
        Check::new(kind, self.specialise)
    }

    pub(crate) fn annotation(&self, kind: Type, subject: Subject) -> Annotation {
        Annotation { check: self.check(&kind), kind, subject }
    }

    /// Keeps the annotation of a `mut`, for the assignments that any function makes to it.
    pub(crate) fn note_annotation(&self, declaration: &ast::Let) {
        let (Some(kind), [name], true) =
            (&declaration.annotation, declaration.binder.names(), declaration.mutable)
        else {
            return;
        };
        let annotation = self
            .linkage()
            .resolution
            .binding_of(name)
            .map(|binding| (binding, self.lower_type(kind)));
        self.tables.lock().annotations.extend(annotation);
    }

    pub(crate) fn variant(
        &self,
        declaration: &ast::TypeDeclaration,
        variant: &ast::Variant,
    ) -> Shared<Variant> {
        let ast::Variant { name, fields, .. } = variant;
        let annotation = |field: &ast::Parameter| {
            field.annotation.as_ref().map_or(Type::Any, |kind| self.lower_type(kind))
        };
        let describe = |name| self.linkage().file.description(&self.source, name);
        let variant = Variant {
            name: self.text(&name.text),
            type_name: declaration.name.text.clone(),
            type_key: Declared::new(self.source.name(), &declaration.name.text)
                .key
                .unwrap_or_default(),
            fields: fields.iter().map(|field| self.text(&field.name.text)).collect(),
            types: fields.iter().map(annotation).collect(),
            places: fields
                .iter()
                .map(|field| Location { source: self.source.clone(), span: field.name.span })
                .collect(),
            checks: fields.iter().map(|field| self.check(&annotation(field))).collect(),
            description: describe(name).filter(|_| name.span != declaration.name.span),
            type_description: describe(&declaration.name),
        };
        let variant = Shared::new(variant);
        self.keep(&variant);
        variant
    }
}
