//! Reading a part of a value.

use ecko_syntax::ast::{Expr, ExprKind, Literal};
use ecko_syntax::{Diagnostic, Span};

use super::Typing;
use crate::findings::did_you_mean;
use crate::types::Known;
use crate::{Kinds, Type};

/// With more fields than this, a hint does not list them.
const MOST_LISTED: usize = 8;

impl Type {
    /// A slice of a value of this type, or its items in another order.
    pub(super) fn part_of_sequence(&self) -> Type {
        match self.inner() {
            list @ (Type::List(_) | Type::Tuple(_)) => Type::list(list.item()),
            other if other.is_always(Kinds::STRING | Kinds::BYTES | Kinds::LIST) => {
                Type::Of(other.kinds() - Kinds::NULL)
            }
            _ => Type::ANY,
        }
    }
}

impl<'a> Typing<'a> {
    pub(super) fn field(&mut self, target: &Known, name: &str, span: Span) -> Known {
        if let Type::Module(module) = &target.ty {
            return module.get(name).map_or(Known::ANY, |export| self.value_of(export));
        }
        let is_declared = matches!(target.ty.inner(), Type::Declared { .. });
        let is_stated = target.is_stated || is_declared;
        match self.definitions.field(&target.ty, name) {
            Some(ty) => return Known { ty, is_stated },
            None if is_stated && !name.is_empty() => self.report_missing(&target.ty, name, span),
            None => {}
        }
        Known::ANY
    }

    pub(super) fn index(&mut self, target: &Known, index: &'a Expr) -> Known {
        let key = self.value(index, None).ty;
        if let Some(indexed) =
            self.definitions.host_type(&target.ty).and_then(|it| it.index.clone())
        {
            return Known::stated(indexed);
        }
        match (target.ty.inner(), &index.kind) {
            (_, ExprKind::Literal(Literal::String(name))) => self.field(target, name, index.span),
            (Type::Map(value), _) => target.gives((**value).clone()),
            // An index that is a range gives a slice.
            (list @ (Type::List(_) | Type::Tuple(_)), _) if !key.kinds().contains(Kinds::RANGE) => {
                target.gives(list.item())
            }
            _ => Known::ANY,
        }
    }

    #[cold]
    pub(super) fn report_missing(&mut self, ty: &Type, name: &str, span: Span) {
        let ty = ty.without_null();
        let variants = self.definitions.variants(&ty);
        let owner = match (variants, &ty) {
            (Some([only]), _) => format!("`{}`", only.name),
            (_, Type::Task(_)) => "a task".to_owned(),
            _ => format!("`{ty}`"),
        };
        let what =
            if self.definitions.host_type(&ty).is_some() { "field or method" } else { "field" };
        let mut finding = Diagnostic::error(format!("{owner} has no {what} `{name}`"));
        if let Type::Declared { id, .. } = &ty
            && let Some(definition) = self.definitions.get(id)
        {
            finding = finding.label(definition.declared_at.clone(), "declared here");
        }
        finding.hint = match &ty {
            Type::Task(_) => Some("write `await` for its result".to_owned()),
            Type::Declared { .. } | Type::Shape { .. } => self.offer_fields(&ty, name),
            Type::List(item) if self.definitions.fields(item).iter().any(|it| it.name == name) => {
                Some(format!("its items do; pick one, or write `map(items, fn(item) item.{name})`"))
            }
            _ => Some("there are no methods; pass the value to a function".to_owned()),
        };
        self.findings.add("unknown-field", span, finding);
    }

    fn offer_fields(&mut self, ty: &Type, name: &str) -> Option<String> {
        let fields = self.findings.may_suggest().then(|| self.definitions.fields(ty))?;
        let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
        let is_short = (1..=MOST_LISTED).contains(&names.len());
        did_you_mean(name, &names)
            .or_else(|| is_short.then(|| format!("it has {}", names.join(", "))))
    }
}
