//! Blocks, bindings and assignments.

use std::rc::Rc;

use ecko_syntax::ast::{
    self, Assign, Binder, Block, Let, Name, Statement, StatementKind, Step, Target,
};
use ecko_syntax::visit::{self, Visitor};

use super::want::Owner;
use super::{Typing, Want};
use crate::types::{Annotations, Known};
use crate::{Kinds, Meaning};

/// For the pieces whose values nothing depends on.
impl<'a> Visitor<'a> for Typing<'a> {
    fn block(&mut self, block: &'a Block) {
        self.block_value(block, None);
    }

    fn statement(&mut self, statement: &'a Statement) {
        self.statement_value(statement, None);
    }

    fn expr(&mut self, expr: &'a ast::Expr) {
        self.value(expr, None);
    }

    fn text_part(&mut self, part: &'a ast::TextPart) {
        let ast::TextPart::For { binder, source, body } = part else {
            return visit::walk_text_part(self, part);
        };
        self.loop_over(binder, source);
        body.iter().for_each(|part| self.text_part(part));
    }
}

impl<'a> Typing<'a> {
    pub(super) fn block_value(&mut self, block: &'a Block, want: Option<Want>) -> Known {
        self.declare(&block.statements);
        let Some((last, earlier)) = block.statements.split_last() else {
            return Known::of(Kinds::NULL);
        };
        let mut is_left = false;
        for statement in earlier {
            is_left |= self.statement_value(statement, None).ty.kinds().is_empty();
        }
        let value = self.statement_value(last, want.filter(|_| !is_left));
        if is_left { Known::NEVER } else { value }
    }

    fn statement_value(&mut self, statement: &'a Statement, want: Option<Want>) -> Known {
        match &statement.kind {
            StatementKind::Expr(expr) => return self.value(expr, want),
            StatementKind::Let(binding) => self.binding(binding),
            StatementKind::Assign(assign) => self.assignment(assign),
            StatementKind::Function(function) => {
                self.binding_of_function(function).into_iter().for_each(|it| self.walk_named(it));
            }
            StatementKind::Type(declaration) => {
                declaration.variants.iter().for_each(|variant| self.field_defaults(variant));
            }
            StatementKind::Import(_) | StatementKind::Reexport { .. } => {}
        }
        self.require(Known::of(Kinds::NULL), statement.span, want)
    }

    fn binding(&mut self, Let { binder, annotation, value, mutable, .. }: &'a Let) {
        let (Binder::One(name), Some(annotation)) = (binder, annotation) else {
            let value = value.as_ref().map_or(Known::ANY, |value| self.value(value, None));
            return self.bind(binder.names(), value);
        };
        let annotated = self.annotated(name, Some(annotation));
        let ty = match value {
            Some(value) => {
                self.value(value, Want::new(&annotated, Owner::Variable));
                annotated.accepts.clone()
            }
            None => annotated.accepts.clone().optional(),
        };
        self.set(name, Known::stated(ty));
        if let Some(binding) = self.resolution.binding_of(name).filter(|_| *mutable) {
            self.facts(binding).annotation = Some(Rc::new(annotated));
        }
    }

    pub(super) fn loop_over(&mut self, binder: &Binder, source: &'a ast::Expr) {
        let source = self.value(source, None);
        self.bind(binder.names(), source.gives(self.definitions.item(&source.ty)));
    }

    /// Gives `value`, or its items if there are several names, to the variables that they declare.
    fn bind(&mut self, names: &[Name], value: Known) {
        for (index, name) in names.iter().enumerate() {
            let Meaning::Declares(id) = self.resolution.meaning(name) else { continue };
            let ty = if names.len() == 1 { value.ty.clone() } else { value.ty.nth(index) };
            let binding = self.resolution.binding(id);
            self.facts(id).value = match binding {
                _ if binding.reassigned => Known::ANY,
                // An assignment through a path changes what a collection holds, but not a struct's type.
                _ if binding.mutable => value.gives(ty.shallow()),
                _ => value.gives(ty),
            };
        }
    }

    fn assignment(&mut self, Assign { target, operator, value }: &'a Assign) {
        let steps = target.steps();
        let variable = match target {
            Target::Place { root, .. } => Some((root, self.resolution.meaning(root))),
            Target::Several(_) => None,
        };
        let Some((root, Meaning::Uses(binding))) = variable else {
            steps.iter().for_each(|step| _ = self.step(&Known::ANY, step));
            let value = self.value(value, None);
            return self.bind(target.names(), value);
        };

        let mut place = self.read(root);
        // The innermost annotation on the way, and the variant if it is that of a field.
        let mut guard = self.facts(binding).annotation.clone().map(|it| (it, None));
        let mut is_whole = true;
        for step in steps {
            is_whole = false;
            if let (Step::Field(name), Some([variant])) =
                (step, self.definitions.variants(&place.ty))
                && let Some(field) = variant.parameter(&name.text)
            {
                (guard, is_whole) = (Some((Rc::new(field.clone()), Some(variant.clone()))), true);
            }
            place = self.step(&place, step);
        }
        let want = guard.as_ref().and_then(|(annotated, variant)| {
            let want =
                Want::new(annotated, variant.as_deref().map_or(Owner::Variable, Owner::Callee))?;
            if is_whole { Some(want) } else { want.part(&place.ty) }
        });
        match operator {
            None => _ = self.value(value, want),
            Some(operator) => {
                let operand = self.value(value, None);
                let span = root.span.to(value.span);
                let result = self.arithmetic(*operator, &place, &operand, span);
                self.require(result, span, want);
            }
        }
    }

    fn step(&mut self, container: &Known, step: &'a Step) -> Known {
        match step {
            Step::Field(name) => self.field(container, &name.text, name.span),
            Step::Index(index) => self.index(container, index),
        }
    }
}
