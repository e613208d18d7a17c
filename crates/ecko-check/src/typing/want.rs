//! What a value has to fit, and the finding when it cannot.

use ecko_syntax::Span;

use super::Typing;
use crate::types::Known;
use crate::{FunctionType, Kinds, ParameterType, Type};

/// The annotation that an expression's value will be checked against.
#[derive(Clone, Copy)]
pub(super) struct Want<'w> {
    /// What `annotated` accepts, or the part of that which the value goes into.
    pub ty: &'w Type,
    annotated: &'w ParameterType,
    owner: Owner<'w>,
}

#[derive(Clone, Copy)]
pub(super) enum Owner<'w> {
    /// It is a parameter or a field of this.
    Callee(&'w FunctionType),
    Variable,
    /// It has the name of its function.
    Result,
}

impl<'w> Want<'w> {
    /// `None` if anything fits.
    pub fn new(annotated: &'w ParameterType, owner: Owner<'w>) -> Option<Want<'w>> {
        Want { ty: &annotated.accepts, annotated, owner }.part(&annotated.accepts)
    }

    /// For an item of the value, if that has to be a list of some type.
    pub fn item(self) -> Option<Want<'w>> {
        if let Type::List(item) = self.ty.inner() { self.part(item) } else { None }
    }

    /// For an item or a field of the value.
    pub fn part(self, ty: &'w Type) -> Option<Want<'w>> {
        (!ty.is_any()).then_some(Want { ty, ..self })
    }
}

impl Typing<'_> {
    /// Passes `found` on if it may fit. If not, it reports that, and nothing more is known.
    #[inline]
    pub(super) fn require(&mut self, found: Known, span: Span, want: Option<Want>) -> Known {
        match want {
            Some(want) if !self.definitions.may_fit(&found.ty, want.ty) => {
                self.report_misfit(&found, span, want);
                Known::ANY
            }
            _ => found,
        }
    }

    #[cold]
    fn report_misfit(&mut self, found: &Known, span: Span, want: Want) {
        let Want { ty: wanted, annotated, owner } = want;
        let title = match owner {
            Owner::Callee(callee) if callee.native.is_some() && !found.is_stated => return,
            Owner::Callee(callee) => callee.title_of(annotated),
            Owner::Variable => format!("variable `{}`", annotated.name),
            Owner::Result => format!("the result of `{}`", annotated.name),
        };
        let mut got = found.ty.describe();
        if found.ty.meets(wanted) {
            got += &match self.definitions.misfit_field(&found.ty, wanted) {
                Some((name, ty)) => format!(" with no `{name}` that fits {ty}"),
                None => " with values that do not fit".to_owned(),
            };
        } else if got == wanted.to_string() {
            got += ", which is another type of that name";
        }
        if !std::ptr::eq(wanted, &annotated.accepts) {
            got += &format!(" inside it, in place of {wanted}");
        }
        let mut finding = annotated.mismatch(&title, &got);
        finding.hint = match found.ty.inner() {
            Type::Task(_) => {
                Some("an `async fn` gives a task; write `await` for its result".into())
            }
            float
                if float.is_always(Kinds::FLOAT | Kinds::DECIMAL)
                    && wanted.is_always(Kinds::INT)
                    && self.source.slice(span).contains('/') =>
            {
                Some("`/` never gives an int; write `//` for that".into())
            }
            _ => self.variant_for_text(wanted, span),
        };
        self.findings.add("type-mismatch", span, finding);
    }

    /// The hint for a string literal that stands where a variant of `declared` belongs.
    pub(super) fn variant_for_text(&mut self, declared: &Type, literal: Span) -> Option<String> {
        let text =
            self.source.slice(literal).strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
        let Type::Declared { id, .. } = declared.inner() else { return None };
        let names = self.definitions.get(id)?.variants.iter().map(|variant| variant.name.as_str());
        let same = names.clone().find(|name| *name == text).map(String::from);
        let meant =
            same.or_else(|| self.findings.may_suggest().then(|| crate::nearest(text, names))?)?;
        Some(format!("write the variant `{meant}`, without quotes"))
    }
}
