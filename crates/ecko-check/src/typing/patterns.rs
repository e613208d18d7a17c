//! `match`: the types of what patterns bind, and patterns that can never fit.

use ecko_syntax::ast::{Arm, Expr, Name, Pattern, PatternKind};
use ecko_syntax::visit::Visitor;
use ecko_syntax::{Severity, Span};

use super::{Typing, Want};
use crate::findings::did_you_mean;
use crate::types::Known;
use crate::{Kinds, Type};

impl<'a> Typing<'a> {
    pub(super) fn matching(
        &mut self,
        subject: &'a Expr,
        arms: &'a [Arm],
        want: Option<Want>,
    ) -> Known {
        let span = subject.span;
        let mut subject = self.value(subject, None);
        // A `match` has to cover every variant, even if this one is known.
        if let Type::Declared { id, .. } = subject.ty.inner() {
            let whole = Type::Declared { id: id.clone(), variant: None };
            subject.ty = whole.or(subject.ty);
        }
        self.cover_imported(span, &subject.ty, arms);
        let results = arms.iter().map(|Arm { pattern, guard, body }| {
            self.fit(pattern, &subject);
            guard.iter().for_each(|guard| self.expr(guard));
            self.value(body, want)
        });
        results.reduce(Known::or).unwrap_or(Known::ANY)
    }

    /// The resolver refuses a `match` that misses a variant of this file's own types. One on an
    /// imported type runs, and may never meet that variant, so this only warns.
    fn cover_imported(&mut self, span: Span, subject: &Type, arms: &[Arm]) {
        let Type::Declared { id, .. } = subject.inner() else { return };
        let imported = self.definitions.get(id).filter(|_| !self.definitions.own.contains_key(id));
        let Some(definition) = imported else { return };
        let mut covered = foldhash::HashSet::default();
        for arm in arms.iter().filter(|arm| arm.guard.is_none()) {
            let variant = match &arm.pattern.kind {
                PatternKind::Variant { path, .. } | PatternKind::Fields { path, .. } => path.last(),
                PatternKind::Wildcard | PatternKind::Bind(_) => None,
                PatternKind::Literal(_) | PatternKind::List(_) => continue,
            };
            let Some(variant) = variant else { return };
            covered.insert(variant.text.as_str());
        }
        let variants = definition.variants.iter().map(|variant| variant.name.as_str());
        let missing = variants.filter(|variant| !covered.contains(variant));
        self.findings.uncovered(Severity::Warning, span, id.name(), missing);
    }

    /// What is inside a pattern that cannot fit stays unknown.
    fn fit(&mut self, pattern: &Pattern, subject: &Known) {
        match &pattern.kind {
            PatternKind::Wildcard => {}
            PatternKind::Bind(name) => self.set(name, subject.clone()),
            PatternKind::Literal(literal) => {
                let literal = Type::Of(Kinds::of_literal(literal));
                if !self.definitions.may_equal(&subject.ty, &literal) {
                    let hint = self.variant_for_text(&subject.ty, pattern.span);
                    self.never_fits(pattern, subject, hint);
                }
            }
            PatternKind::List(items) if self.may_be(Kinds::LIST, pattern, subject) => {
                for (index, item) in items.iter().enumerate() {
                    self.fit(item, &subject.gives(subject.ty.nth(index)));
                }
            }
            PatternKind::List(_) => {}
            PatternKind::Variant { path, items } => {
                let narrowed = self.narrow(path, pattern, subject);
                let (Some([variant]), Some(items)) =
                    (self.definitions.variants(&narrowed.ty), items)
                else {
                    return;
                };
                let variant = variant.clone();
                if items.len() != variant.parameters.len() {
                    let hint =
                        format!("`{}` has {} field(s)", variant.name, variant.parameters.len());
                    return self.never_fits(pattern, &narrowed, Some(hint));
                }
                for (item, field) in items.iter().zip(&variant.parameters) {
                    self.fit(item, &Known::stated(field.accepts.clone()));
                }
            }
            PatternKind::Fields { path, fields, .. } => {
                let narrowed = match path.is_empty() {
                    true if self.may_be(Kinds::MAP | Kinds::STRUCT, pattern, subject) => {
                        subject.clone()
                    }
                    true => Known::ANY,
                    false => self.narrow(path, pattern, subject),
                };
                for (key, field) in fields {
                    let value = self.field(&narrowed, &key.text, key.span);
                    self.fit(field, &value);
                }
            }
        }
    }

    /// The subject, given that it is the variant at the end of `path`. Variants match by name, so
    /// only the subject's own type can say which fields that has.
    fn narrow(&mut self, path: &[Name], pattern: &Pattern, subject: &Known) -> Known {
        let Some(name) = path.last().filter(|it| !it.text.is_empty()) else { return Known::ANY };
        let Type::Declared { id, .. } = subject.ty.inner() else {
            self.may_be(Kinds::STRUCT, pattern, subject);
            return Known::ANY;
        };
        let Some(definition) = self.definitions.get(id) else { return Known::ANY };
        let names = definition.variants.iter().map(|variant| variant.name.as_str());
        if let Some(index) = names.clone().position(|variant| variant == name.text) {
            return Known::stated(Type::Declared { id: id.clone(), variant: Some(index as u32) });
        }
        let hint = self.findings.may_suggest().then(|| did_you_mean(&name.text, names)).flatten();
        self.never_fits(pattern, subject, hint);
        Known::ANY
    }

    fn may_be(&mut self, kinds: Kinds, pattern: &Pattern, subject: &Known) -> bool {
        let may = !subject.ty.is_always(!kinds);
        if !may {
            self.never_fits(pattern, subject, None);
        }
        may
    }

    fn never_fits(&mut self, pattern: &Pattern, subject: &Known, hint: Option<String>) {
        if subject.is_stated {
            let message = format!("this pattern never fits {}", subject.ty.describe());
            self.findings.error("impossible-pattern", pattern.span, message, hint);
        }
    }
}
