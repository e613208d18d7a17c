//! Names that nothing reads, and names that hide a builtin.

use ecko_syntax::ast::{Expr, ExprKind};

use super::Lints;
use crate::BindingKind;
use crate::findings::warning;
use crate::resolver::{Origin, Resolver};

pub(super) fn report_unused(resolver: &mut Resolver) {
    for (binding, details) in resolver.resolution.bindings.iter().zip(&resolver.details) {
        let name = &binding.name;
        if details.is_used || name.starts_with('_') {
            continue;
        }
        let (rule, message, hint) = match (binding.kind, details.origin) {
            (_, Origin::RequiredBySyntax) => continue,
            (_, Origin::Module(path))
                if resolver.environment.interface(path).is_some_and(|module| {
                    resolver.unprefixed.iter().any(|name| module.may_have(name))
                }) =>
            {
                continue;
            }
            (BindingKind::Variable, _) => (
                "unused-variable",
                format!("`{name}` is never read"),
                format!("remove it, or name it `_{name}`"),
            ),
            (BindingKind::Import, _) => (
                "unused-import",
                format!("`{name}` is imported and never used"),
                "remove it".into(),
            ),
            _ => continue,
        };
        resolver.findings.warning(rule, binding.span, message, Some(hint));
    }
}

impl<'a> Lints<'_, 'a> {
    /// A local called `last` does no harm until someone writes `last(items)`.
    pub(super) fn check_hidden_builtin(&mut self, callee: &'a Expr) {
        let resolver = &mut *self.resolver;
        let (ExprKind::Name(name), Some(id)) = (&callee.kind, resolver.binding_named(callee))
        else {
            return;
        };
        let (binding, details) = (resolver.resolution.binding(id), resolver.details[id.0 as usize]);
        let declaration = resolver.findings.location(binding.span);
        let is_suspect = match binding.kind {
            BindingKind::Variable => true,
            // Its users write `heap.push`, so that may well be the best name.
            BindingKind::Function(_) => !details.is_exported,
            _ => false,
        };
        let text = &name.text;
        if is_suspect && resolver.builtin_named(text).is_some() && self.hiding.insert(id) {
            let finding = warning(format!("this does not call the builtin `{text}`"))
                .label(declaration, "this hides it")
                .hint(format!("choose another name, or write `core.{text}` for the builtin"));
            resolver.findings.add("shadows-builtin", name.span, finding);
        }
    }
}
