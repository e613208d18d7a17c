//! The names in annotations and patterns, and the exhaustiveness of `match`.

use ecko_syntax::Severity;
use ecko_syntax::ast::*;
use foldhash::HashSet;

use super::{Origin, Resolver};
use crate::scopes::Namespace;
use crate::{BUILT_IN_TYPES, BindingId, BindingKind, Meaning, type_meant};

impl<'a> Resolver<'a> {
    pub(super) fn declared_type(&mut self, text: &'a str) -> Option<BindingId> {
        let symbol = self.scopes.symbol(Namespace::Type, text);
        self.scopes.visible(symbol).or(self.scopes.spelling(symbol).first_at_top)
    }

    fn value_named(&mut self, name: &'a Name) -> Meaning {
        let symbol = self.scopes.symbol(Namespace::Value, &name.text);
        self.look_up(symbol)
    }

    pub(super) fn type_path(&mut self, path: &'a [Name]) {
        let [first, rest @ ..] = path else { return };
        let text = first.text.as_str();
        if rest.is_empty() {
            if let Some(declared) = self.declared_type(text) {
                return self.read_as(first, Meaning::Uses(declared));
            } else if text.is_empty() || BUILT_IN_TYPES.contains(&text) {
                return;
            }
        }
        let meaning = self.value_named(first);
        let names_a_type = match meaning {
            Meaning::None => false,
            _ if !rest.is_empty() => true,
            Meaning::Uses(binding) => matches!(self.origin(binding), Origin::Item { .. }),
            _ => text.starts_with(char::is_uppercase),
        };
        if names_a_type {
            self.read_as(first, meaning);
            if let (Meaning::Uses(binding), Some(member)) = (meaning, rest.first())
                && let Origin::Module(module) = self.origin(binding)
            {
                self.check_member(module, member);
            }
        } else if self.warnings {
            self.unprefixed.insert(text);
            let meant = type_meant(text).map(|meant| format!("did you mean `{meant}`?"));
            let hint = meant.or_else(|| {
                self.did_you_mean(text, |resolver| {
                    resolver
                        .scopes
                        .known(Namespace::Type)
                        .chain(BUILT_IN_TYPES)
                        .map(str::to_owned)
                        .collect()
                })
            });
            let what = if rest.is_empty() { "type" } else { "module" };
            self.findings.warning(
                "unknown-type",
                first.span,
                format!("no {what} named `{text}` is in scope"),
                hint,
            );
        }
    }

    /// Variants match by name, so one that this file cannot see is no mistake.
    pub(super) fn variant_path(&mut self, path: &'a [Name]) {
        let [first, rest @ ..] = path else { return };
        let declared = if rest.is_empty() { None } else { self.declared_type(&first.text) };
        let meaning = match (declared, self.value_named(first)) {
            (Some(declared), _) => Meaning::Uses(declared),
            (None, Meaning::Uses(binding))
                if rest.is_empty()
                    && !matches!(
                        self.resolution.binding(binding).kind,
                        BindingKind::Variant(_) | BindingKind::Import
                    ) =>
            {
                Meaning::None
            }
            (None, meaning) => meaning,
        };
        if meaning == Meaning::None && self.warnings {
            self.unprefixed.insert(&first.text);
            if rest.is_empty() {
                self.check_unseen_variant(first);
            }
        }
        self.read_as(first, meaning);
    }

    pub(super) fn check_exhaustive(&mut self, subject: &Expr, arms: &'a [Arm]) {
        let mut declaration: Option<&TypeDeclaration> = None;
        let mut covered = HashSet::default();
        for arm in arms {
            let path = match &arm.pattern.kind {
                PatternKind::Variant { path, .. } | PatternKind::Fields { path, .. } => {
                    path.as_slice()
                }
                PatternKind::Wildcard | PatternKind::Bind(_) => &[],
                PatternKind::Literal(_) | PatternKind::List(_) => continue,
            };
            let (Some(first), Some(variant)) = (path.first(), path.last()) else {
                if arm.guard.is_none() {
                    return;
                }
                continue;
            };
            let origin = self.resolution.binding_of(first).map(|binding| self.origin(binding));
            let Some(Origin::Variant { of, .. } | Origin::Type(of)) = origin else { return };
            if !std::ptr::eq(*declaration.get_or_insert(of), of) {
                return;
            }
            if arm.guard.is_none() {
                covered.insert(variant.text.as_str());
            }
        }
        let Some(declaration) = declaration else { return };
        let variants = declaration.variants.iter().map(|variant| variant.name.text.as_str());
        let missing = variants.filter(|variant| !covered.contains(variant));
        self.findings.uncovered(Severity::Error, subject.span, &declaration.name.text, missing);
    }
}
