//! Declaring variables, functions and types, and importing.

use std::sync::Arc;

use ecko_check::{BindingId, Meaning};
use ecko_syntax::Span;
use ecko_syntax::ast::{self, Expr, ExprKind, Name, NodeId, Statement, StatementKind};

use super::Lowered;
use super::names::Access;
use super::steps::Step;
use super::syntax::{self, CallParts};
use super::{Lowerer, failing};
use crate::module::{Captures, Code, CodeRef, Origin};
use crate::namespace::Member;
use crate::tree::annotation::Subject;
use crate::tree::construct::{MakeClosure, MakeList, StartList};
use crate::tree::statement::{Binder, Destructure};
use crate::tree::variables::{Held, Local, Move};
use crate::tree::{self, Boxed, Node, Slot, node};
use crate::{Declared, Value};

/// Each function of a group gets a copy of all that the group captures. This bounds the total.
const MOST_COPIED: usize = 1 << 22;

impl<'a> Lowerer<'a> {
    pub(crate) fn declaration(
        &mut self,
        declaration: &'a ast::Let,
        span: Span,
        out: &mut Vec<Step>,
    ) {
        let name = match (&declaration.binder, &declaration.value) {
            (ast::Binder::One(name), _) => name,
            (ast::Binder::Several(names), Some(value)) => {
                return self.destructure(names, value, span, out);
            }
            (ast::Binder::Several(_), None) => return,
        };
        self.module.note_annotation(declaration);
        let Some(value) = &declaration.value else { return self.declare(name, Lowered::NULL, out) };
        let kind = declaration.annotation.as_ref().map(|kind| self.module.lower_type(kind));
        if kind.is_none() && !declaration.mutable {
            return self.declare_as(name, value, out);
        }
        let mut lowered = match &value.kind {
            ExprKind::List(items) if items.is_empty() && declaration.mutable && self.specialise => {
                Lowered::new(StartList, false)
            }
            _ => self.initial_value(name, value),
        };
        if let Some(kind) = kind {
            self.note_type(name, kind.clone());
            if !self.surely_fits(value, &kind) {
                let annotation = self.module.annotation(kind, Subject::Variable(name.text.clone()));
                lowered = lowered.checked(annotation, span);
            }
        }
        self.declare(name, lowered, out);
    }

    /// Declares an immutable variable that has no annotation.
    pub(crate) fn declare_as(&mut self, name: &Name, value: &'a Expr, out: &mut Vec<Step>) {
        let lowered = self.initial_value(name, value);
        self.evident_type(value).into_iter().for_each(|kind| self.note_type(name, kind));
        self.declare(name, lowered, out);
    }

    fn initial_value(&mut self, name: &Name, value: &'a Expr) -> Lowered {
        if self.may_alias(value) {
            self.aliases.extend(self.binding(name));
        }
        self.expr(value)
    }

    /// Whether `value` may share a collection with a variable that is edited.
    fn may_alias(&self, value: &'a Expr) -> bool {
        let is_edited = |name| {
            self.binding(name).is_some_and(|binding| self.liveness.edited.contains(&binding))
        };
        !self.liveness.edited.is_empty()
            && (matches!(value.kind, ExprKind::Name(_) | ExprKind::Field(..) | ExprKind::Index(..))
                || CallParts::of(value).is_some())
            && syntax::contains(
                value,
                &mut |expr| matches!(&expr.kind, ExprKind::Name(name) if is_edited(name)),
            )
    }

    /// Whether declaring `binding` takes no more than giving it a slot.
    fn is_plain(&self, binding: BindingId) -> bool {
        let facts = self.resolution.binding(binding);
        !(facts.captured && facts.mutable
            || self.linkage.top_level.contains_key(&binding)
            || self.access.contains_key(&binding))
    }

    pub(crate) fn declare(&mut self, name: &Name, value: Lowered, out: &mut Vec<Step>) {
        let Some(binding) = self.binding(name) else { return out.push(value.boxed().into()) };
        let facts = self.resolution.binding(binding);
        if let Some(Access::InBox(_)) = self.access.get(&binding) {
            return self.replace(name, value, name.span, out);
        }
        if let (Lowered::Constant(constant), false, true) = (&value, facts.mutable, self.specialise)
        {
            self.constants.insert(binding, constant.clone());
        }
        if let Some(&Member::Global { index, .. }) = self.linkage.top_level.get(&binding) {
            // The file's own code reads an immutable one from a slot, which is quicker.
            let copy = if facts.mutable { Slot::NONE } else { self.declare_binding(binding) };
            if let (Lowered::Constant(constant), false) = (&value, facts.mutable) {
                self.note_global(index, constant, name.span.start);
            }
            let value = value.operand();
            let set = node(move |vm, frame| {
                value.eval(vm, frame).inspect(|value| *vm.global_mut(index) = Some(value.clone()))
            });
            return out.push(Step::Do { node: set, into: copy });
        }
        if facts.captured && facts.mutable {
            return self.declare_box(binding, value, out);
        }
        out.push(Step::Do { node: value.boxed(), into: self.declare_binding(binding) });
    }

    fn declare_box(&mut self, binding: BindingId, value: Lowered, out: &mut Vec<Step>) {
        let (value, into) = (value.operand(), self.new_slot());
        self.access.insert(binding, Access::InBox(Held::Slot(into)));
        let make = node(move |vm, frame| {
            value.eval(vm, frame).map(|value| Value::Variable(vm.variables.declare(value)))
        });
        out.push(Step::Do { node: make, into });
    }

    /// Declares or assigns each of `names`, after all of `value` has been evaluated.
    pub(crate) fn destructure(
        &mut self,
        names: &[Name],
        value: &'a Expr,
        span: Span,
        out: &mut Vec<Step>,
    ) {
        let slots: Box<[Slot]> = names.iter().map(|_| self.new_slot()).collect();
        match &value.kind {
            ExprKind::List(items) if items.len() == names.len() && self.specialise => {
                out.extend(
                    items
                        .iter()
                        .zip(&slots)
                        .map(|(item, &into)| Step::Do { node: self.expr(item).boxed(), into }),
                );
            }
            _ => {
                let destructure = Destructure {
                    value: self.operand(value),
                    binder: Binder::Several(slots.clone(), span),
                };
                out.push(Boxed::new(destructure).into());
            }
        }
        // Nothing is assigned unless all can be.
        for (name, &slot) in names.iter().zip(&slots) {
            if let Meaning::Uses(_) | Meaning::Builtin = self.resolution.meaning(name) {
                self.rehearse(name, slot, span, out);
            }
        }
        for (name, &slot) in names.iter().zip(&slots) {
            let item = Lowered::Local(Local { slot, moves: Move::Always });
            match self.resolution.meaning(name) {
                Meaning::Declares(binding) if self.is_plain(binding) => {
                    self.aliases.extend(self.may_alias(value).then_some(binding));
                    self.access.insert(binding, Access::Direct(Held::Slot(slot)));
                }
                Meaning::Declares(_) => self.declare(name, item, out),
                Meaning::Uses(_) | Meaning::Builtin => self.replace(name, item, span, out),
                Meaning::None => {}
            }
        }
    }

    /// What the functions `ids` capture together. `siblings` are those of them that have a name.
    fn captures(
        &self,
        ids: impl Iterator<Item = NodeId>,
        siblings: Vec<(BindingId, NodeId)>,
    ) -> Captures {
        let mut bindings: Vec<_> =
            ids.flat_map(|id| &self.resolution.functions[&id].captures).copied().collect();
        bindings.sort_unstable();
        bindings.dedup();
        bindings.retain(|binding| {
            siblings.binary_search_by_key(binding, |(sibling, _)| *sibling).is_err()
        });
        let is_boxed = |binding| {
            !matches!(self.access.get(&binding), Some(Access::Direct(_) | Access::Sibling(_)))
        };
        Captures {
            bindings: bindings.into_iter().map(|binding| (binding, is_boxed(binding))).collect(),
            siblings,
        }
    }

    fn make(&self, origin: Origin, captures: Arc<Captures>, span: Span) -> Lowered {
        let sources = captures
            .bindings
            .iter()
            .map(|(binding, _)| self.access.get(binding).map(|access| access.capture()));
        let Some(sources) = sources.collect() else {
            return Lowered::Impure(failing(
                "this function uses a name before its declaration has run".into(),
                span,
            ));
        };
        let code = Code::declare(&self.code.shared_module(), origin, Some(captures));
        self.leads_to(&code);
        code.unit().map_or_else(
            || Lowered::new(MakeClosure { code, captures: sources }, false),
            Lowered::Constant,
        )
    }

    pub(crate) fn lambda(&mut self, function: &Arc<ast::Function>) -> Lowered {
        let captures = self.captures([function.id].into_iter(), Vec::new());
        self.make(Origin::Function(function.clone()), Arc::new(captures), function.span)
    }

    pub(crate) fn nested_function(
        &mut self,
        function: &Arc<ast::Function>,
        rest: &[Statement],
        out: &mut Vec<Step>,
    ) {
        let Some(name) = function.name.as_ref().filter(|name| self.top_level_code(name).is_none())
        else {
            return;
        };
        if !self.groups.contains_key(&function.id) {
            self.form_group(function, rest, out);
        }
        let captures = self.groups[&function.id].clone();
        if captures.siblings.len().saturating_mul(captures.bindings.len()) > MOST_COPIED {
            let message =
                "too many nested functions share too many variables - move them to the top level";
            return out.push(failing(message.into(), name.span).into());
        }
        let made = self.make(Origin::Function(function.clone()), captures, function.span);
        self.declare(name, made, out);
    }

    /// A function that uses one further down shares its captures with all those further down.
    fn form_group(&mut self, first: &Arc<ast::Function>, rest: &[Statement], out: &mut Vec<Step>) {
        let own = first.name.as_ref().and_then(|name| self.binding(name));
        let mut captured = self.resolution.functions[&first.id].captures.iter();
        let looks_ahead =
            captured.any(|binding| !self.access.contains_key(binding) && Some(*binding) != own);
        let later =
            rest.iter().take_while(|_| looks_ahead).filter_map(|statement| match &statement.kind {
                StatementKind::Function(function) => Some(function),
                _ => None,
            });
        let members: Vec<_> = [first].into_iter().chain(later).collect();
        let siblings = members
            .iter()
            .filter_map(|member| Some((self.binding(member.name.as_ref()?)?, member.id)))
            .collect();
        let captures = Arc::new(self.captures(members.iter().map(|member| member.id), siblings));
        for &(binding, _) in &captures.bindings {
            if !self.access.contains_key(&binding) {
                self.declare_box(binding, Lowered::NULL, out);
            }
        }
        for member in members {
            Code::declare(
                &self.code.shared_module(),
                Origin::Function(member.clone()),
                Some(captures.clone()),
            );
            self.groups.insert(member.id, captures.clone());
        }
    }

    pub(crate) fn nested_type(
        &mut self,
        declaration: &Arc<ast::TypeDeclaration>,
        out: &mut Vec<Step>,
    ) {
        if declaration
            .variants
            .first()
            .is_some_and(|variant| self.top_level_code(&variant.name).is_some())
        {
            return;
        }
        for (index, variant) in declaration.variants.iter().enumerate() {
            let own = self.binding(&variant.name).map(|binding| (binding, variant.id));
            let captures = self.captures([variant.id].into_iter(), own.into_iter().collect());
            let made =
                self.make(Origin::variant(declaration, index), Arc::new(captures), variant.span);
            self.declare(&variant.name, made, out);
        }
        self.register_type(declaration, out);
    }

    /// Makes the type's variants known to [`Vm::variants_of`](crate::Vm::variants_of).
    pub(crate) fn register_type(
        &mut self,
        declaration: &ast::TypeDeclaration,
        out: &mut Vec<Step>,
    ) {
        let Some(key) =
            Declared::new(self.module.source.name(), &declaration.name.text).table_key()
        else {
            return;
        };
        let variants = MakeList(
            declaration.variants.iter().map(|variant| self.name(&variant.name).operand()).collect(),
        );
        let register = node(move |vm, frame| {
            let variants = variants.eval(vm, frame)?;
            vm.types.get_or_insert_default().insert(key.clone(), variants);
            Ok(Value::Null)
        });
        out.push(register.into());
    }

    pub(crate) fn import(
        &mut self,
        source: &ast::ImportSource,
        items: &[ast::ImportItem],
        out: &mut Vec<Step>,
    ) {
        let span = source.span;
        let Some(namespace) = self.linkage.imports.get(&source.path) else {
            return out.push(failing("this import was not found".into(), span).into());
        };
        if let Some(module) = &namespace.module {
            let file = CodeRef::imported(&module.code(None));
            self.leads_to(&file);
            out.push(node(move |vm, _| tree::import_file(vm, &file, span)).into());
        }
        let is_missing = |name: &&Name| {
            !namespace.members.contains_key(&name.text) && !namespace.types.contains_key(&name.text)
        };
        if let Some(name) = items.iter().map(|item| &item.name).find(is_missing) {
            out.push(
                failing(
                    format!("module '{}' has no member '{}'", namespace.name, name.text),
                    name.span,
                )
                .into(),
            );
        }
    }
}
