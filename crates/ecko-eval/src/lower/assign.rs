//! Assignments.

use ecko_check::Meaning;
use ecko_syntax::Span;
use ecko_syntax::ast;
use ecko_syntax::ast::Name;

use super::steps::Step;
use super::{Lowered, Lowerer, failing};
use crate::Value;
use crate::tree::annotation::{Annotated, Annotation, Subject};
use crate::tree::assign::{Assign, Root, Spelling};
use crate::tree::variables::{Local, Move};
use crate::tree::{Boxed, Operand, Slot, node};

impl<'a> Lowerer<'a> {
    pub(crate) fn assign(&mut self, assign: &'a ast::Assign, span: Span, out: &mut Vec<Step>) {
        let (name, steps) = match &assign.target {
            ast::Target::Several(names) => {
                return self.destructure(names, &assign.value, span, out);
            }
            ast::Target::Place { root, steps } => (root, steps),
        };
        if let Meaning::Declares(_) | Meaning::None = self.resolution.meaning(name) {
            return self.declare_as(name, &assign.value, out);
        }
        out.push(match self.root(name) {
            _ if steps.len() > self.vm.runtime.limits().parse_depth => {
                failing("this assignment reaches too deep into its variable".into(), span).into()
            }
            None => unassignable(name, span),
            Some(root) if self.specialise => self.assign_in_place(root, assign, span),
            Some(root) => {
                let keys = steps.iter().map(|step| match step {
                    ast::Step::Field(_) => (self.key(step), Spelling::Field),
                    ast::Step::Index(_) => (self.key(step), Spelling::Index),
                });
                let keys = keys.collect();
                let compound = assign.operator.map(|op| (op, self.name(name).operand()));
                let (annotation, value) = (self.annotation(name), self.operand(&assign.value));
                Boxed::new(Assign { root, annotation, keys, compound, value, span }).into()
            }
        });
    }

    /// Assigns `value` to a variable that exists.
    pub(crate) fn replace(&mut self, name: &Name, value: Lowered, span: Span, out: &mut Vec<Step>) {
        out.push(match (self.root(name), self.annotation(name)) {
            (Some(Root::Slot(into)), None) => Step::Do { node: value.boxed(), into },
            (Some(root), annotation) => {
                let (keys, value) = (Box::default(), value.operand());
                Boxed::new(Assign { root, annotation, keys, compound: None, value, span }).into()
            }
            (None, _) => unassignable(name, span),
        });
    }

    pub(crate) fn key(&mut self, step: &'a ast::Step) -> Operand {
        match step {
            ast::Step::Field(name) => Lowered::Constant(self.module.text(&name.text).into()),
            ast::Step::Index(index) => self.pinning_all(|this| this.expr(index)),
        }
        .operand()
    }

    pub(crate) fn annotation(&self, name: &Name) -> Option<Annotation> {
        let kind = self.module.tables.lock().annotations.get(&self.binding(name)?).cloned()?;
        Some(self.module.annotation(kind, Subject::Variable(name.text.clone())))
    }

    /// Raises whatever assigning the value in `slot` to `name` would, and changes nothing.
    pub(crate) fn rehearse(&self, name: &Name, slot: Slot, span: Span, out: &mut Vec<Step>) {
        if let Some(root @ Root::Global(_)) = self.root(name) {
            let exists = node(move |vm, frame| {
                let found = root.change(vm, frame, |_, _| Ok(()));
                vm.at(span, found).map(|()| Value::Null)
            });
            out.push(exists.into());
        }
        if let Some(annotation) = self.annotation(name) {
            let value = Operand::Local(Local { slot, moves: Move::Never });
            out.push(Boxed::new(Annotated { value, annotation, span }).into());
        }
    }
}

fn unassignable(name: &Name, span: Span) -> Step {
    failing(format!("`{}` can't be assigned here", name.text), span).into()
}
