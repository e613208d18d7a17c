//! What surrounds the body of a function: defaults, annotations and contracts.

use ecko_syntax::ast::{self, AttributeKind, Expr, ExprKind, Literal};
use ecko_syntax::{Location, Span};

use super::Lowered;
use super::Lowerer;
use crate::Type;
use crate::fast::lower::liveness::Walk;
use crate::module::Origin;
use crate::tree::annotation::{Annotated, Annotation, Parameters, Returned, Subject};
use crate::tree::contract::{Condition, Contracts};
use crate::tree::{Boxed, Operand, Slot};

impl<'a> Lowerer<'a> {
    /// `body`, behind the checks of the first parameters, one for each of `slots`.
    pub(crate) fn checking(&self, slots: &[Slot], body: Boxed) -> Boxed {
        match self.origin {
            Origin::Function(function) => self.checking_for(function, slots, body),
            // A constructor checks the struct that it has made.
            _ => body,
        }
    }

    /// [`Lowerer::checking`] for any function of the file, such as one that is inlined.
    pub(crate) fn checking_for(&self, of: &ast::Function, slots: &[Slot], body: Boxed) -> Boxed {
        let code = self.module.code(Some(of.id));
        let annotate = |(parameter, &slot): (&ast::Parameter, _)| {
            let kind = self.module.lower_type(parameter.annotation.as_ref()?);
            let (name, function) = (parameter.name.text.clone(), code.title().into());
            let place = Location { source: self.module.source.clone(), span: parameter.name.span };
            let subject = Subject::Parameter { name, function, place };
            (kind != Type::Any).then(|| (slot, self.module.annotation(kind, subject)))
        };
        let annotated: Vec<_> = of.parameters.iter().zip(slots).filter_map(annotate).collect();
        if annotated.is_empty() {
            return body;
        }
        super::unrolled!(annotated, [1, 2], Boxed::new(Parameters { annotated, body }))
    }

    /// The default of the parameter that follows those in `earlier`, which it may rely on.
    pub(crate) fn default(&mut self, earlier: &[Slot]) -> Option<Boxed> {
        let value = self.expr(self.origin.parameters()[earlier.len()].default.as_ref()?).boxed();
        Some(self.checking(earlier, value))
    }

    /// Everything that follows the checks of the parameters.
    pub(crate) fn function(&mut self, function: &'a ast::Function, slots: &[Slot]) -> Boxed {
        let facts = &self.resolution.functions[&function.id];
        self.note_parameter_types(function);
        let result = facts.result.map_or(Slot::NONE, |binding| self.declare_binding(binding));
        let (requires, ensures) = (
            self.conditions(function, AttributeKind::Requires),
            self.conditions(function, AttributeKind::Ensures),
        );
        if !ensures.is_empty() {
            let names = function.parameters.iter().map(|parameter| &parameter.name);
            self.pinned.extend(names.filter_map(|name| self.resolution.binding_of(name)));
        }
        let body = self.body(function);
        if requires.is_empty() && ensures.is_empty() {
            return body;
        }
        let parameters = function.parameters.iter().zip(slots);
        Boxed::new(Contracts {
            name: self.code.title().into(),
            parameters: parameters.map(|(it, &slot)| (it.name.text.clone(), slot)).collect(),
            requires,
            body,
            ensures,
            result,
            retries: facts.asks_model,
        })
    }

    pub(crate) fn note_parameter_types(&self, function: &ast::Function) {
        for parameter in &function.parameters {
            if let Some(kind) = &parameter.annotation {
                self.note_type(&parameter.name, self.module.lower_type(kind));
            }
        }
    }

    /// The body, with the check of its result.
    fn body(&mut self, function: &'a ast::Function) -> Boxed {
        self.liveness =
            Walk::run(self.resolution, Some(function.id), |walk| walk.expr(&function.body));
        let result = function.returns.as_ref().map(|kind| {
            let subject = Subject::Result { function: self.code.title().into() };
            (self.module.annotation(self.module.lower_type(kind), subject), kind.span)
        });
        self.result = result.clone().filter(|_| self.specialise);
        let body = self.value(&function.body, true).boxed();
        match result.filter(|_| self.has_unchecked_return || !self.specialise) {
            Some((annotation, span)) => {
                let value = Operand::Node(Boxed::new(Returned(body)));
                Boxed::new(Annotated { value, annotation, span })
            }
            None => body,
        }
    }

    /// What the function's result has to be checked against if `value`, or else `null`, gives it.
    pub(crate) fn result_check(&self, value: Option<&Expr>) -> Option<&(Annotation, Span)> {
        self.result.as_ref().filter(|(annotation, _)| match value {
            Some(value) => !self.surely_fits(value, &annotation.kind),
            None => !annotation.check.accepts(&crate::Value::Null),
        })
    }

    /// `lowered`, which is the function's result, with the check that it needs.
    pub(crate) fn checked_result(&self, value: Option<&Expr>, lowered: Lowered) -> Lowered {
        let Some((annotation, span)) = self.result_check(value).cloned() else { return lowered };
        lowered.checked(annotation, span)
    }

    /// The `null` of a block or branch that has no value.
    pub(crate) fn no_value(&self, is_result: bool) -> Lowered {
        if is_result { self.checked_result(None, Lowered::NULL) } else { Lowered::NULL }
    }

    fn conditions(&mut self, function: &'a ast::Function, kind: AttributeKind) -> Box<[Condition]> {
        let conditions = function.attributes.iter().filter(|attribute| attribute.kind == kind);
        let lower = |attribute: &'a ast::Attribute| match &attribute.value.kind {
            ExprKind::Literal(Literal::String(text)) => {
                Condition::Judged(text.clone(), attribute.value.span)
            }
            _ => Condition::Tested(
                self.expr(&attribute.value).boxed(),
                self.explainer(&attribute.value),
            ),
        };
        conditions.map(lower).collect()
    }
}
