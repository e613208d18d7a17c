//! What a name from outside the file stands for, and whether a module has the member asked of it.

use ecko_syntax::ast::{Expr, ExprKind, ImportPath, Name};

use super::{Origin, Resolver};
use crate::findings::Findings;
use crate::{BindingId, Meaning, Member, Signature};

impl<'a> Resolver<'a> {
    fn is_core(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Name(name) if name.text == "core" && self.resolution.meaning(name) == Meaning::Builtin)
    }

    /// The binding that `expr` is, if it is only a name.
    pub(crate) fn binding_named(&self, expr: &Expr) -> Option<BindingId> {
        let ExprKind::Name(name) = &expr.kind else { return None };
        self.resolution.binding_of(name)
    }

    pub(crate) fn origin_of(&self, expr: &Expr) -> Option<Origin<'a>> {
        self.binding_named(expr).map(|binding| self.origin(binding))
    }

    /// The native function that a resolved expression names.
    pub(crate) fn native(&mut self, expr: &'a Expr) -> Option<Signature> {
        let (owner, name) = match &expr.kind {
            ExprKind::Name(name) => match self.origin_of(expr) {
                Some(Origin::Item { module, name }) => (Some(module), name),
                None if self.resolution.meaning(name) == Meaning::Builtin => (None, &*name.text),
                _ => return None,
            },
            ExprKind::Field(target, field) => match self.origin_of(target) {
                Some(Origin::Module(module)) => (Some(module), &*field.text),
                None if self.is_core(target) => (None, &*field.text),
                _ => return None,
            },
            _ => return None,
        };
        match owner {
            Some(module) => self.environment.interface(module)?.get(name)?.native,
            None => match self.builtin_named(name)? {
                Member::Native(signature) => Some(signature),
                Member::Value | Member::Mutable => None,
            },
        }
    }

    pub(super) fn check_field(&mut self, target: &Expr, field: &'a Name) {
        if let Some(Origin::Module(module)) = self.origin_of(target) {
            self.check_member(module, field);
        } else if self.is_core(target)
            && !field.text.is_empty()
            && self.builtin_named(&field.text).is_none()
        {
            let hint =
                self.did_you_mean(&field.text, |resolver| resolver.environment.builtin_names());
            self.findings.error(
                "unknown-member",
                field.span,
                format!("`core` has no member `{}`", field.text),
                hint,
            );
        }
    }

    pub(super) fn check_member(&mut self, path: &ImportPath, member: &Name) {
        let written = path.written();
        let is_standard = path.is_standard() && written != "std.defaults";
        if (is_standard || self.warnings)
            && let Some(module) = self.environment.interface(path)
            && !member.text.is_empty()
            && !module.may_have(&member.text)
        {
            let host = self.environment.host().filter(|_| matches!(path, ImportPath::Named(_)));
            let is_of_host = host.is_some_and(|host| host.modules.contains_key(written));
            let report =
                if is_standard || is_of_host { Findings::error } else { Findings::warning };
            let names = || module.iter().map(|(name, _)| name.to_owned()).collect();
            let near = self.did_you_mean(&member.text, |_| names());
            let hint = near.or_else(|| is_standard.then(|| offer(&member.text, names()))?);
            let message = format!("`{written}` has no member `{}`", member.text);
            report(&mut self.findings, "unknown-member", member.span, message, hint);
        }
    }
}

/// The member that `wanted` spells out, as `equal` does `eq`; or all, if they fit on a line.
fn offer(wanted: &str, members: Vec<String>) -> Option<String> {
    let is_short_for = |member: &&String| {
        member.len() > 1 && wanted.split('_').any(|word| word.starts_with(member.as_str()))
    };
    match members.iter().rfind(is_short_for) {
        Some(member) => Some(format!("did you mean `{member}`?")),
        None => (members.len() <= 10).then(|| format!("it has {}", members.join(", "))),
    }
}
