//! Blocks, declarations and functions.

use ecko_syntax::ast::*;
use ecko_syntax::visit::{Visitor, walk_statement};

use super::names::{Declaration, is_blank};
use super::{Origin, Resolver};
use crate::scopes::Namespace;
use crate::{BindingKind, FunctionFacts, Member};

/// Visits the names that `statement` always declares, which those of a bare assignment are not.
fn for_each_declared<'a>(
    statement: &'a Statement,
    mut visit: impl FnMut(&'a Name, Declaration<'a>),
) {
    match &statement.kind {
        StatementKind::Let(binding) => {
            let declaration = Declaration { mutable: binding.mutable, ..Declaration::VARIABLE };
            binding.binder.names().iter().for_each(|name| visit(name, declaration));
        }
        StatementKind::Function(function) => {
            let origin = Origin::Function(function);
            let declaration = Declaration::of(BindingKind::Function(function.id), origin);
            function.name.iter().for_each(|name| visit(name, declaration));
        }
        StatementKind::Type(of) => {
            visit(&of.name, Declaration::of(BindingKind::Type, Origin::Type(of)));
            for variant in &of.variants {
                let origin = Origin::Variant { variant, of };
                visit(&variant.name, Declaration::of(BindingKind::Variant(variant.id), origin));
            }
        }
        StatementKind::Import(Import { source, binds }) => match binds {
            ImportBinds::Module { name, .. } => {
                visit(name, Declaration::of(BindingKind::Import, Origin::Module(&source.path)));
            }
            ImportBinds::Items(items) => {
                for item in items {
                    let origin = Origin::Item { module: &source.path, name: &item.name.text };
                    visit(item.bound(), Declaration::of(BindingKind::Import, origin));
                }
            }
        },
        StatementKind::Assign(_) | StatementKind::Reexport { .. } | StatementKind::Expr(_) => {}
    }
}

/// The names of a bare assignment, each of which it either declares or assigns.
fn bare_names(statement: &Statement) -> &[Name] {
    match &statement.kind {
        StatementKind::Assign(Assign { target, operator: None, .. }) => match target {
            Target::Place { root, steps } if steps.is_empty() => std::slice::from_ref(root),
            Target::Place { .. } => &[],
            Target::Several(names) => names,
        },
        _ => &[],
    }
}

impl<'a> Resolver<'a> {
    /// Makes the bindings of the top level ahead of the walk, since functions see them all.
    pub(super) fn collect_top_level(&mut self, file: &'a Block) {
        for statement in &file.statements {
            for_each_declared(statement, |name, declaration| self.collect(name, declaration));
            for name in bare_names(statement) {
                let symbol = self.scopes.symbol(Namespace::Value, &name.text);
                let declares = match self.scopes.spelling(symbol).last_at_top {
                    Some(earlier) => self.resolution.binding(earlier).kind == BindingKind::Import,
                    None => !matches!(self.builtin(symbol), Some(Member::Mutable)),
                };
                if declares {
                    self.collect(name, Declaration::VARIABLE);
                }
            }
        }
    }

    fn collect(&mut self, name: &'a Name, declaration: Declaration<'a>) {
        if is_blank(name) {
            return;
        }
        let binding = self.binding_for(name, declaration);
        let symbol = self.scopes.symbol(declaration.namespace(), &name.text);
        let spelling = self.scopes.spelling(symbol);
        spelling.last_at_top = Some(binding);
        spelling.first_at_top.get_or_insert(binding);
        if !matches!(declaration.kind, BindingKind::Variable | BindingKind::Import) {
            spelling.first_hoisted.get_or_insert(binding);
        }
    }

    /// The `fn` declarations of a block see each other.
    pub(super) fn announce_functions(&mut self, block: &'a Block) {
        for statement in &block.statements {
            if matches!(statement.kind, StatementKind::Function(_)) {
                self.has_nested_functions = true;
                for_each_declared(statement, |name, declaration| {
                    if !is_blank(name) {
                        let symbol = self.scopes.symbol(Namespace::Value, &name.text);
                        let binding = self.binding_for(name, declaration);
                        self.scopes.announce(symbol, binding);
                    }
                });
            }
        }
    }

    pub(super) fn statements(&mut self, statements: &'a [Statement]) {
        statements.iter().rev().skip(1).for_each(|statement| self.note_dropped(statement));
        for statement in statements {
            self.resolve_statement(statement);
            let is_import = matches!(statement.kind, StatementKind::Import(_));
            if (statement.exported || is_import) && !self.scopes.at_top_level() {
                let message = format!(
                    "`{}` belongs at the top level of a file",
                    if is_import { "import" } else { "export" }
                );
                self.findings.error(
                    "misplaced-import",
                    statement.span,
                    message,
                    Some("move it out of the block".into()),
                );
            } else if statement.exported {
                for_each_declared(statement, |name, _| self.export(name));
                bare_names(statement).iter().for_each(|name| self.export(name));
            }
        }
    }

    fn declare_all(&mut self, statement: &'a Statement) {
        for_each_declared(statement, |name, declaration| self.declare(name, declaration));
    }

    fn resolve_statement(&mut self, statement: &'a Statement) {
        match &statement.kind {
            StatementKind::Assign(assign) => self.assignment(statement, assign),
            // A function and a type are in sight within themselves.
            StatementKind::Function(_) => {
                self.declare_all(statement);
                self.scopes.set_in_declared_function(true);
                walk_statement(self, statement);
                self.scopes.set_in_declared_function(false);
            }
            StatementKind::Type(_) => {
                self.declare_all(statement);
                walk_statement(self, statement);
            }
            StatementKind::Let(binding) => {
                self.has_untrusted |= binding.untrusted;
                walk_statement(self, statement);
                self.declare_all(statement);
            }
            StatementKind::Import(_) | StatementKind::Reexport { .. } | StatementKind::Expr(_) => {
                walk_statement(self, statement);
                self.declare_all(statement);
            }
        }
    }

    fn assignment(&mut self, statement: &'a Statement, assign: &'a Assign) {
        let first_read = self.mutable_reads.len();
        walk_statement(self, statement);
        let names = bare_names(statement);
        names.iter().for_each(|name| self.assign(name, assign.value.span, first_read));
        let ([], Target::Place { root, steps }) = (names, &assign.target) else { return };
        self.update(root);
        if let Some(binding) = self.resolution.binding_of(root).filter(|_| steps.is_empty()) {
            self.resolution.bindings[binding.0 as usize].reassigned = true;
        }
    }

    /// Walks `inside` as the function or constructor `id`.
    pub(super) fn within_function(&mut self, id: NodeId, inside: impl FnOnce(&mut Self)) {
        let loops = std::mem::take(&mut self.loops);
        self.functions.push((id, FunctionFacts::default()));
        self.scope(inside);
        self.resolution.functions.extend(self.functions.pop());
        self.loops = loops;
    }

    pub(super) fn function_parts(&mut self, function: &'a Function) {
        function.parameters.iter().for_each(|parameter| self.parameter(parameter));
        function.returns.iter().for_each(|returns| self.annotation(returns));
        let mut result = None;
        for attribute in &function.attributes {
            self.scopes.enter();
            if attribute.kind == AttributeKind::Ensures {
                let binding = *result.get_or_insert_with(|| {
                    self.new_binding(
                        "result".into(),
                        attribute.span,
                        Declaration::REQUIRED_BY_SYNTAX,
                    )
                });
                let symbol = self.scopes.symbol(Namespace::Value, "result");
                self.scopes.declare(symbol, binding);
            }
            self.expr(&attribute.value);
            self.scopes.leave();
        }
        if let Some((_, facts)) = self.functions.last_mut() {
            facts.result = result;
            facts.asks_model = false;
        }
        self.expr(&function.body);
    }
}
