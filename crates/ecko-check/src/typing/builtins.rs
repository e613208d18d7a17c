//! What some natives do with types, beyond what their signatures can say.

use ecko_syntax::CallParts;
use ecko_syntax::ast::{Expr, ExprKind};

use super::Typing;
use crate::types::Known;
use crate::{Kinds, Type};

/// What the native `name` passes to the function that follows `items`.
pub(super) fn callback_arguments(name: &str, items: &Known) -> Vec<Known> {
    let item = || items.gives(items.ty.item());
    match name {
        "all" | "any" | "count" | "filter" | "find" | "group_by" | "map" | "partition" | "pmap"
        | "sort_by" => vec![item()],
        "sort_with" => vec![item(), item()],
        "reduce" => vec![Known::ANY, item()],
        _ => Vec::new(),
    }
}

impl<'a> Typing<'a> {
    /// The result of a call with positional `arguments`, if they tell more than the signature does.
    pub(super) fn native_result(
        &mut self,
        name: &str,
        expr: &Expr,
        call: CallParts<'a>,
        arguments: &[Known],
    ) -> Option<Known> {
        let span = |index: usize| call.values().nth(index).map_or(expr.span, |it| it.span);
        match (name, arguments) {
            ("error", _) => return Some(Known::NEVER),
            ("print", _) => return Some(Known::of(Kinds::NULL)),
            ("test.eq", [a, b, ..]) => self.compare((a, span(0)), (b, span(1)), expr.span),
            ("contains", [items, item]) => {
                self.look_for((item, span(1)), (items, span(0)), expr.span)
            }
            (
                "has" | "type_of" | "type_name" | "is_list" | "is_map" | "is_number" | "is_string",
                _,
            ) => {
                self.doubt(call.values().next()?);
            }
            _ => {}
        }

        let [first, rest @ ..] = arguments else { return None };
        let (source, item) = (first.ty.inner(), || first.ty.item());
        let is_list = matches!(source, Type::List(_) | Type::Tuple(_));
        Some(first.gives(match (name, rest, source) {
            (
                "filter" | "sort" | "sort_by" | "sort_with" | "unique" | "reverse" | "take"
                | "drop" | "slice",
                ..,
            ) if is_list => source.part_of_sequence(),
            ("first" | "last" | "find", ..) if is_list => item().optional(),
            ("list", ..) if self.definitions.host_type(source).is_some() => {
                Type::list(self.definitions.item(source))
            }
            ("enumerate", ..) => Type::list(Type::pair(&Type::Of(Kinds::INT), &item())),
            ("zip", [other], _) => Type::list(Type::pair(&item(), &other.ty.item())),
            ("values", _, Type::Map(value)) => Type::list((**value).clone()),
            ("get", [_], Type::Map(value)) => (**value).clone().optional(),
            ("map" | "pmap", [Known { ty: Type::Function(function), .. }], _) => {
                let result = function.call_result();
                return Some(result.gives(Type::list(result.ty.shallow())));
            }
            _ => return None,
        }))
    }

    /// From here on, nothing is reported about the variable that `asked_about` is or is a part of.
    /// Code that tests what a value is may have branches for what it can never be.
    pub(super) fn doubt(&mut self, mut asked_about: &Expr) {
        while let ExprKind::Field(inner, _) | ExprKind::Index(inner, _) = &asked_about.kind {
            asked_about = inner;
        }
        if let ExprKind::Name(name) = &asked_about.kind
            && let Some(binding) = self.resolution.binding_of(name)
            && matches!(
                self.resolution.binding(binding).kind,
                crate::BindingKind::Variable | crate::BindingKind::Parameter
            )
        {
            self.facts(binding).is_doubted = true;
        }
    }
}
