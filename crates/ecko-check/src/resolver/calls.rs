//! Checks a direct call against its callee's parameters.

use ecko_syntax::Span;
use ecko_syntax::ast::*;
use foldhash::HashMap;

use super::{Origin, Resolver};
use crate::{ParameterKind, Signature, nearest};

/// A function whose parameters are known before the run.
#[derive(Clone, Copy)]
enum Callee<'a> {
    Native(Signature),
    Function(&'a str, &'a [Parameter]),
    Constructor(&'a str, &'a [Parameter]),
}

#[derive(Clone, Copy)]
struct Slot<'a> {
    name: &'a str,
    kind: ParameterKind,
    accepts: Accepts<'a>,
}

#[derive(Clone, Copy)]
enum Accepts<'a> {
    Native(&'static str),
    Annotation(Option<&'a Type>),
}

impl<'a> Callee<'a> {
    fn name(&self) -> &'a str {
        match *self {
            Callee::Native(signature) => signature.name,
            Callee::Function(name, _) | Callee::Constructor(name, _) => name,
        }
    }

    fn slots(self) -> impl Iterator<Item = Slot<'a>> + Clone {
        let (native, declared) = match self {
            Callee::Native(signature) => (signature.parameters, &[][..]),
            Callee::Function(_, declared) | Callee::Constructor(_, declared) => (&[][..], declared),
        };
        let is_constructor = matches!(self, Callee::Constructor(..));
        let native = native.iter().map(|info| Slot {
            name: info.name,
            kind: info.kind,
            accepts: Accepts::Native(info.accepts),
        });
        native.chain(declared.iter().map(move |parameter| {
            let annotation = parameter.annotation.as_ref();
            let is_nullable = annotation.is_some_and(|it| matches!(it.kind, TypeKind::Optional(_)));
            let is_optional = parameter.default.is_some() || is_constructor && is_nullable;
            let kind = if is_optional { ParameterKind::Optional } else { ParameterKind::Required };
            Slot { name: &parameter.name.text, kind, accepts: Accepts::Annotation(annotation) }
        }))
    }

    fn has(self, kind: ParameterKind) -> bool {
        self.slots().any(|slot| slot.kind == kind)
    }

    /// The callee is a module's function with options.
    fn takes_options(self) -> bool {
        self.name().contains('.') && self.has(ParameterKind::Named)
    }
}

/// What `type_of` would say of a literal.
pub(super) fn literal_type(expr: &Expr) -> Option<&'static str> {
    Some(match &expr.kind {
        ExprKind::Literal(Literal::Null) => "null",
        ExprKind::Literal(Literal::Bool(_)) => "bool",
        ExprKind::Literal(Literal::Int(_)) => "int",
        ExprKind::Literal(Literal::Float(_)) => "float",
        ExprKind::Literal(Literal::Decimal(_)) => "decimal",
        ExprKind::Literal(Literal::String(_)) | ExprKind::Text(_) => "string",
        ExprKind::Literal(Literal::Bytes(_)) => "bytes",
        ExprKind::List(_) => "list",
        ExprKind::Map(_) => "map",
        ExprKind::Lambda(_) => "function",
        ExprKind::Unary(UnaryOp::Negate, number) => {
            return literal_type(number).filter(|it| matches!(*it, "int" | "float" | "decimal"));
        }
        _ => return None,
    })
}

/// Whether the built-in type `name` can hold a value of type `found`. Any other name can.
fn holds(name: &str, found: &str) -> bool {
    match name {
        "Float" | "Decimal" if found == "int" => true,
        "Fn" | "Function" => found == "function",
        "Int" | "Float" | "Decimal" | "Bool" | "String" | "Bytes" | "bytes" | "List" | "Map" => {
            name.eq_ignore_ascii_case(found)
        }
        _ => true,
    }
}

impl<'a> Resolver<'a> {
    pub(super) fn check_call(
        &mut self,
        span: Span,
        callee: &'a Expr,
        piped: Option<&'a Expr>,
        arguments: &'a [Argument],
    ) {
        let callee = match (self.origin_of(callee), &callee.kind) {
            (Some(Origin::Function { parameters, .. }), ExprKind::Name(name)) => {
                Callee::Function(&name.text, parameters)
            }
            (Some(Origin::Variant { fields, .. }), ExprKind::Name(name)) => {
                Callee::Constructor(&name.text, fields)
            }
            _ => match self.native(callee) {
                Some(signature) => Callee::Native(signature),
                None => return,
            },
        };
        let name = callee.name();
        let count = usize::from(piped.is_some()) + arguments.len();
        let unlabelled = arguments.iter().filter(|argument| argument.label.is_none());
        let mut open = callee.slots().filter(|slot| slot.kind != ParameterKind::Named).peekable();
        for value in piped.into_iter().chain(unlabelled.map(|argument| &argument.value)) {
            let slot =
                open.next_if(|slot| slot.kind != ParameterKind::Rest).or(open.peek().copied());
            let fits = slot.is_some_and(|slot| self.fits(slot, value));
            if fits {
                continue;
            }
            let is_needed = slot.is_some_and(|slot| slot.kind == ParameterKind::Required);
            return match (&value.kind, slot) {
                (ExprKind::Map(entries), _) if callee.takes_options() && !is_needed => {
                    let message =
                        format!("'{name}' takes its options as named arguments, not as a map");
                    let hint = entries
                        .first()
                        .map(|(key, _)| format!("write `{}: ...` without the braces", key.text));
                    self.error("positional-options", value.span, message, hint);
                }
                (_, Some(slot)) => self.mismatch(callee, slot, value),
                (_, None) => {
                    let most =
                        callee.slots().filter(|slot| slot.kind != ParameterKind::Named).count();
                    self.error(
                        "arity-mismatch",
                        span,
                        format!("'{name}' takes at most {most} argument(s), got {count}"),
                        None,
                    );
                }
            };
        }

        // For each parameter that a label can name, whether it still lacks a value.
        let mut unfilled = HashMap::default();
        if arguments.iter().any(|argument| argument.label.is_some()) {
            unfilled.extend(
                callee.slots().map(|slot| (slot.name, (slot, slot.kind == ParameterKind::Named))),
            );
            unfilled.extend(open.clone().map(|slot| (slot.name, (slot, true))));
        }
        for Argument { label, value } in arguments {
            let Some(label) = label.as_ref().filter(|label| !label.text.is_empty()) else {
                continue;
            };
            let Some((slot, is_unfilled)) = unfilled.get_mut(label.text.as_str()) else {
                return self.unknown_label(callee, label);
            };
            // As in a map literal, the last of a record's duplicate keys counts.
            let may_repeat = matches!(callee, Callee::Constructor(..))
                && piped.is_none()
                && arguments[0].label.is_some();
            if !std::mem::take(is_unfilled) && !may_repeat {
                let message = format!("'{name}' is given its argument '{}' twice", slot.name);
                self.error("arity-mismatch", label.span, message, None);
            } else if !self.fits(*slot, value) {
                self.mismatch(callee, *slot, value);
            }
        }

        let is_unfilled =
            |slot: &Slot| unfilled.get(slot.name).is_none_or(|(_, is_unfilled)| *is_unfilled);
        let is_required = |slot: &Slot| slot.kind == ParameterKind::Required;
        if let Some(missing) = open.find(|slot| is_required(slot) && is_unfilled(slot)) {
            let least = callee.slots().filter(is_required).count();
            let (message, hint) = if count < least {
                let message = format!("'{name}' needs at least {least} argument(s), got {count}");
                (message, Some(format!("'{}' is missing", missing.name)))
            } else {
                (format!("'{name}' is missing required argument '{}'", missing.name), None)
            };
            self.error("arity-mismatch", span, message, hint);
        }
    }

    #[cold]
    fn unknown_label(&mut self, callee: Callee, label: &Name) {
        let (rule, what) = match callee.takes_options() {
            true => ("positional-options", "option"),
            false => ("unknown-named-argument", "parameter"),
        };
        let mut message = format!("'{}' has no {what} '{}'", callee.name(), label.text);
        if let Some(near) = nearest(&label.text, callee.slots().map(|slot| slot.name)) {
            message += &format!(" - did you mean '{near}'?");
        }
        self.error(rule, label.span, message, None);
    }

    #[cold]
    fn mismatch(&mut self, callee: Callee, slot: Slot, value: &Expr) {
        let what = if matches!(callee, Callee::Constructor(..)) { "field" } else { "parameter" };
        let expected = match slot.accepts {
            Accepts::Native(accepts) => accepts.to_owned(),
            Accepts::Annotation(annotation) => annotation.map(Type::to_string).unwrap_or_default(),
        };
        let found = literal_type(value).unwrap_or_default();
        let message = format!(
            "{what} `{}` of `{}` expects {expected}, got {found}",
            slot.name,
            callee.name()
        );
        self.error("type-mismatch", value.span, message, None);
    }

    /// False only if `value` is a literal that is certain to be refused.
    #[inline]
    fn fits(&mut self, slot: Slot<'a>, value: &Expr) -> bool {
        match (slot.accepts, literal_type(value)) {
            (Accepts::Annotation(None), _) | (_, None) => true,
            (Accepts::Annotation(Some(annotation)), Some(_)) => {
                self.fits_annotation(annotation, value)
            }
            (Accepts::Native(accepts), Some("null"))
                if accepts.ends_with('?') || slot.kind != ParameterKind::Required =>
            {
                true
            }
            (Accepts::Native(accepts), Some(found)) => {
                accepts.contains('|')
                    || holds(accepts.split(['<', '?']).next().unwrap_or(accepts), found)
            }
        }
    }

    fn fits_annotation(&mut self, annotation: &'a Type, value: &Expr) -> bool {
        let Some(found) = literal_type(value) else { return true };
        let (name, arguments) = match &annotation.kind {
            TypeKind::Optional(inner) => {
                return found == "null" || self.fits_annotation(inner, value);
            }
            TypeKind::Shape(_) => return found == "map",
            TypeKind::Named { path, arguments } => match &path[..] {
                [name] => (name.text.as_str(), arguments.as_slice()),
                _ => return true,
            },
        };
        match (name, arguments, &value.kind) {
            _ if self.declared_type(name).is_some() => false,
            ("json", [inner], _) => self.fits_annotation(inner, value),
            ("List", [item], ExprKind::List(items)) => {
                items.iter().all(|it| self.fits_annotation(item, it))
            }
            ("Map", [_, item], ExprKind::Map(entries)) => {
                entries.iter().all(|(_, it)| self.fits_annotation(item, it))
            }
            _ => holds(name, found),
        }
    }
}
