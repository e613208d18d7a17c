//! Imports, types and functions, which are known before the statements around them are walked.

use std::rc::Rc;
use std::sync::Arc;

use ecko_syntax::Source;
use ecko_syntax::ast::{self, File, Function, Import, ImportBinds, Name, Statement, StatementKind};
use ecko_syntax::visit::Visitor;
use foldhash::HashMap;

use super::want::Owner;
use super::{Results, Typing, Want};
use crate::types::{Annotations, Known};
use crate::{
    BindingId, BindingKind, FunctionType, Kinds, ParameterType, Type, TypeDefinition, TypeId,
};

impl Annotations for Typing<'_> {
    fn source(&self) -> &Arc<Source> {
        self.source
    }

    fn declared(&self, path: &[Name]) -> Option<Type> {
        let id = match (self.resolution.binding_of(path.first()?), path) {
            (Some(binding), _) => self.type_named(binding, &path[1..]),
            (None, [name]) => Some(self.host_global(&name.text)?.names_type.as_ref()?),
            (None, _) => return None,
        };
        Some(id.map_or(Type::ANY, |id| Type::Declared { id: id.clone(), variant: None }))
    }
}

impl<'a> Typing<'a> {
    /// The type that `binding` is, or that `members` lead to from it.
    fn type_named(&self, binding: BindingId, members: &[Name]) -> Option<&TypeId> {
        let Some((last, modules)) = members.split_last() else {
            return self.named_types.get(&binding);
        };
        let is_import = self.resolution.binding(binding).kind == BindingKind::Import;
        let mut owner = is_import.then_some(&self.bindings[binding.0 as usize].value.ty)?;
        for name in modules {
            let Type::Module(module) = owner else { return None };
            owner = &module.get(&name.text)?.value.ty;
        }
        let Type::Module(module) = owner else { return None };
        module.get(&last.text)?.names_type.as_ref()
    }

    /// Walks the file's own code, and only the functions whose results that needs.
    pub(super) fn top_level(&mut self, file: &'a File) {
        let interfaces = file.imports().filter_map(|it| self.environment.interface(&it.path));
        self.definitions.imports = interfaces.cloned().collect();
        for statement in &file.body.statements {
            if let StatementKind::Import(import) = &statement.kind {
                self.import(import);
            }
        }
        self.name_types();
        self.declare(&file.body.statements);
        for statement in &file.body.statements {
            if !matches!(statement.kind, StatementKind::Function(_)) {
                self.statement(statement);
            }
        }
    }

    fn import(&mut self, import: &'a Import) {
        let Some(interface) = self.environment.interface(&import.source.path) else { return };
        let items = match &import.binds {
            ImportBinds::Module { name, .. } => {
                return self.set(name, Known::evident(Type::Module(interface.clone())));
            }
            ImportBinds::Items(items) => items,
        };
        for item in items {
            let binding = self.resolution.binding_of(item.bound());
            let Some((binding, export)) = binding.zip(interface.get(&item.name.text)) else {
                continue;
            };
            self.facts(binding).value = self.value_of(export);
            self.named_types.extend(export.names_type.clone().map(|id| (binding, id)));
            self.imported.insert(binding, export);
        }
    }

    /// A run does not tell two types of one name and file apart, so nothing is known about those.
    fn name_types(&mut self) {
        let mut by_name = HashMap::default();
        for (id, binding) in (0..).map(BindingId).zip(&self.resolution.bindings) {
            if binding.kind == BindingKind::Type {
                by_name.entry(&binding.name).and_modify(|only| *only = None).or_insert(Some(id));
            }
        }
        let file = self.source.name();
        let unique =
            by_name.into_iter().filter_map(|(name, id)| Some((id?, TypeId::new(file, name))));
        self.named_types.extend(unique);
    }

    /// Gives the types and functions of one block their signatures.
    pub(super) fn declare(&mut self, statements: &'a [Statement]) {
        for statement in statements {
            match &statement.kind {
                StatementKind::Type(declaration) => self.declare_type(declaration),
                StatementKind::Function(function) => {
                    let Some(binding) = self.binding_of_function(function) else { continue };
                    let signature = Arc::new(self.function_type(function));
                    let facts = self.facts(binding);
                    (facts.value, facts.unwalked) =
                        (Known::evident(Type::Function(signature)), Some(&**function));
                }
                _ => {}
            }
        }
    }

    pub(super) fn binding_of_function(&self, function: &Function) -> Option<BindingId> {
        self.resolution.binding_of(function.name.as_ref()?)
    }

    fn declare_type(&mut self, declaration: &ast::TypeDeclaration) {
        let binding = self.resolution.binding_of(&declaration.name);
        let Some(id) = binding.and_then(|it| self.named_types.get(&it)).cloned() else { return };
        let mut variants = Vec::new();
        for (index, variant) in (0..).zip(&declaration.variants) {
            let made = Type::Declared { id: id.clone(), variant: Some(index) };
            let constructor = Arc::new(self.constructor_type(variant, made.clone()));
            let value =
                if variant.fields.is_empty() { made } else { Type::Function(constructor.clone()) };
            self.set(&variant.name, Known::stated(value));
            variants.push(constructor);
        }
        let declared_at = self.location(declaration.name.span);
        self.definitions.own.insert(id, Arc::new(TypeDefinition { declared_at, variants }));
    }

    /// Walks the defaults of a type's fields.
    pub(super) fn field_defaults(&mut self, variant: &'a ast::Variant) {
        if variant.fields.iter().any(|field| field.default.is_some()) {
            let constructor = self.constructor_type(variant, Type::ANY);
            self.parameters(&variant.fields, &constructor, &[]);
        }
    }

    /// Walks the function that `binding` declares, unless that has been done or is under way.
    pub(super) fn walk_named(&mut self, binding: BindingId) {
        let facts = self.facts(binding);
        let (Some(function), Type::Function(declared)) =
            (facts.unwalked.take(), facts.value.ty.clone())
        else {
            return;
        };
        // The code that asked may be expected to raise, which excuses nothing in here.
        let was_muted = std::mem::take(&mut self.findings.is_muted);
        let result = self.body(function, &declared, &[]);
        self.findings.is_muted = was_muted;
        if function.returns.is_none() && !result.ty.is_any() {
            let inferred = FunctionType { result, ..Arc::unwrap_or_clone(declared) };
            self.facts(binding).value.ty = Type::Function(Arc::new(inferred));
        }
    }

    /// `arguments` are what it is known to be called with.
    pub(super) fn lambda(&mut self, function: &'a Function, arguments: &[Known]) -> Known {
        let mut signature = self.function_type(function);
        signature.result = self.body(function, &signature, arguments);
        Known::evident(Type::Function(Arc::new(signature)))
    }

    fn parameters(
        &mut self,
        parameters: &'a [ast::Parameter],
        of: &FunctionType,
        arguments: &[Known],
    ) {
        for (index, (parameter, declared)) in parameters.iter().zip(&of.parameters).enumerate() {
            if let Some(default) = &parameter.default {
                self.value(default, Want::new(declared, Owner::Callee(of)));
            }
            if parameter.annotation.is_some() {
                self.set(&parameter.name, Known::stated(declared.accepts.clone()));
            } else if let Some(argument) = arguments.get(index) {
                self.set(&parameter.name, argument.clone());
            }
        }
    }

    /// Walks a function, and gives what it returns.
    fn body(
        &mut self,
        function: &'a Function,
        signature: &FunctionType,
        arguments: &[Known],
    ) -> Known {
        let annotation =
            function.name.as_ref().zip(function.returns.as_ref()).map(|(name, returns)| {
                let declared_at = Some(self.location(returns.span));
                Rc::new(ParameterType { declared_at, ..self.annotated(name, Some(returns)) })
            });
        let results = Results { annotation: annotation.clone(), returned: Known::NEVER };
        let outer = self.current.replace(results);
        self.parameters(&function.parameters, signature, arguments);
        let want = annotation.as_ref().and_then(|it| Want::new(it, Owner::Result));
        let last = self.value(&function.body, want);
        let returned =
            std::mem::replace(&mut self.current, outer).map_or(Known::ANY, |it| it.returned);
        let inferred = last.or(returned);
        // What a function returns is kept flat, so that a chain of them cannot make a type grow.
        let inferred = match inferred.ty.inner() {
            Type::Function(_) | Type::Task(_) => inferred.gives(Type::Of(inferred.ty.kinds())),
            _ if function.is_template => Known::of(Kinds::STRING),
            _ => inferred,
        };

        if !function.attributes.is_empty() {
            if let Some(result) =
                self.resolution.functions.get(&function.id).and_then(|it| it.result)
            {
                let known = if annotation.is_some() { &signature.result } else { &inferred };
                self.facts(result).value = known.clone();
            }
            function.attributes.iter().for_each(|attribute| self.expr(&attribute.value));
        }
        inferred
    }
}
