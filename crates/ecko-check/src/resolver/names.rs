//! Declaring, reading and assigning a name.

use std::ops::Range;

use ecko_syntax::Span;
use ecko_syntax::ast::Name;
use ecow::EcoString;

use super::{Details, Origin, Resolver};
use crate::scopes::{Namespace, Symbol};
use crate::suggest::edits_within;
use crate::{Binding, BindingId, BindingKind, ExportedBinding, Meaning, Member};

/// Everything about a declaration but its name.
#[derive(Clone, Copy)]
pub(super) struct Declaration<'a> {
    pub kind: BindingKind,
    pub mutable: bool,
    pub origin: Origin<'a>,
}

impl<'a> Declaration<'a> {
    pub const VARIABLE: Declaration<'static> =
        Declaration::of(BindingKind::Variable, Origin::Other);

    pub const REQUIRED_BY_SYNTAX: Declaration<'static> =
        Declaration::of(BindingKind::Variable, Origin::RequiredBySyntax);

    pub const fn of(kind: BindingKind, origin: Origin<'a>) -> Declaration<'a> {
        Declaration { kind, mutable: false, origin }
    }

    pub fn namespace(&self) -> Namespace {
        if self.kind == BindingKind::Type { Namespace::Type } else { Namespace::Value }
    }
}

/// A bare assignment that declared, and so may be a misspelt assignment to a `mut`.
pub(super) struct BareDeclaration {
    binding: BindingId,
    value: Span,
    /// The part of `mutable_reads` that its value made.
    reads: Range<usize>,
}

/// Whether a name declares nothing: `_`, or the placeholder for a missing name.
pub(super) fn is_blank(name: &Name) -> bool {
    matches!(name.text.as_str(), "_" | "")
}

impl<'a> Resolver<'a> {
    pub(super) fn set_meaning(&mut self, name: &Name, meaning: Meaning) {
        self.resolution.meanings[name.id.0 as usize] = meaning;
    }

    pub(super) fn new_binding(
        &mut self,
        name: EcoString,
        span: Span,
        declaration: Declaration<'a>,
    ) -> BindingId {
        let Declaration { kind, mutable, origin } = declaration;
        let owner = self.functions.last().map(|(id, _)| *id);
        let top_level = self.scopes.at_top_level();
        self.resolution.bindings.push(Binding {
            name,
            span,
            kind,
            mutable,
            owner,
            top_level,
            captured: false,
            reassigned: false,
        });
        self.details.push(Details { origin, is_used: false, is_exported: false });
        BindingId(self.details.len() as u32 - 1)
    }

    /// The binding that `name` declares. It is made on the first call, which for a hoisted name
    /// comes before the walk reaches it.
    pub(super) fn binding_for(&mut self, name: &Name, declaration: Declaration<'a>) -> BindingId {
        if let Meaning::Declares(binding) = self.resolution.meaning(name) {
            return binding;
        }
        let binding = self.new_binding(name.text.clone(), name.span, declaration);
        self.set_meaning(name, Meaning::Declares(binding));
        binding
    }

    pub(super) fn declare(&mut self, name: &'a Name, declaration: Declaration<'a>) {
        if !is_blank(name) {
            let symbol = self.scopes.symbol(declaration.namespace(), &name.text);
            let binding = self.binding_for(name, declaration);
            self.scopes.declare(symbol, binding);
        }
    }

    pub(super) fn export(&mut self, name: &Name) {
        if let Some(binding) = self.resolution.binding_of(name) {
            let details = &mut self.details[binding.0 as usize];
            (details.is_used, details.is_exported) = (true, true);
            self.resolution.exports.push(ExportedBinding { name: name.text.clone(), binding });
        }
    }

    pub(super) fn builtin(&mut self, symbol: Symbol) -> Option<Member> {
        let spelling = self.scopes.spelling(symbol);
        *spelling.builtin.get_or_insert_with(|| self.environment.builtin(spelling.text))
    }

    pub(crate) fn builtin_named(&mut self, text: &'a str) -> Option<Member> {
        let symbol = self.scopes.symbol(Namespace::Value, text);
        self.builtin(symbol)
    }

    /// What a value's name stands for at this point.
    #[inline]
    pub(super) fn look_up(&mut self, symbol: Symbol) -> Meaning {
        let mut binding = self.scopes.visible(symbol);
        if binding.is_none() && !self.functions.is_empty() {
            binding = self.scopes.spelling(symbol).first_at_top;
        }
        match binding {
            Some(binding) => Meaning::Uses(binding),
            None if self.builtin(symbol).is_some() => Meaning::Builtin,
            None => self.scopes.spelling(symbol).first_hoisted.map_or(Meaning::None, Meaning::Uses),
        }
    }

    /// Records that `name` has `meaning`, with the captures that follow from it.
    #[inline]
    pub(super) fn refer(&mut self, name: &Name, meaning: Meaning) {
        self.set_meaning(name, meaning);
        let Meaning::Uses(id) = meaning else { return };
        let binding = &mut self.resolution.bindings[id.0 as usize];
        if binding.owner == self.functions.last().map(|(function, _)| *function) {
            return;
        }
        binding.captured = true;
        if binding.top_level || binding.kind == BindingKind::Type {
            return;
        }
        for (function, facts) in self.functions.iter_mut().rev() {
            if Some(*function) == binding.owner || !self.captures.insert((*function, id)) {
                break;
            }
            facts.captures.push(id);
        }
    }

    #[inline]
    pub(super) fn read_as(&mut self, name: &Name, meaning: Meaning) {
        self.refer(name, meaning);
        if let Meaning::Uses(binding) = meaning {
            self.details[binding.0 as usize].is_used = true;
            if self.resolution.binding(binding).mutable {
                self.mutable_reads.push(binding);
            }
        }
    }

    pub(super) fn read(&mut self, name: &'a Name) {
        let symbol = self.scopes.symbol(Namespace::Value, &name.text);
        match self.look_up(symbol) {
            Meaning::None => self.unresolved(name, symbol),
            meaning => self.read_as(name, meaning),
        }
    }

    #[cold]
    fn unresolved(&mut self, name: &'a Name, symbol: Symbol) {
        if self.cursor == Some(name.span.start) {
            return self.note_what_is_in_sight();
        }
        let text = name.text.as_str();
        if let Some(binding) = self.scopes.upcoming(symbol) {
            self.details[binding.0 as usize].is_used = true;
            let hint = format!("it is declared on line {}", self.line_of(binding));
            let message = format!("`{text}` is used before it is declared");
            return self.findings.error("use-before-definition", name.span, message, Some(hint));
        }
        let hint = match text {
            "" => return,
            _ if self.source.text()[..name.span.start as usize].ends_with(" // ") => {
                Some("if this is a comment, start it with `#`; `//` divides".into())
            }
            _ if let Some(Origin::Type(declared)) =
                self.declared_type(text).map(|it| self.origin(it))
                && let Some(first) = declared.variants.first() =>
            {
                Some(format!(
                    "it is a type; as a value, name a variant, such as `{}`",
                    first.name.text
                ))
            }
            "_" => Some("`_` discards a value, and cannot be read".into()),
            "nil" | "undefined" => Some("write `null`".into()),
            "True" | "False" | "Null" => Some(format!("write `{}`", text.to_lowercase())),
            "console" => Some("write `print(value)`".into()),
            "JSON" => Some("write `json_encode(value)` or `json_decode(text)`".into()),
            "input" => Some("add `import std.io`, and read with `io.read_line()`".into()),
            "pass" => Some("a block may be empty: `{}`".into()),
            "self" | "this" => Some("there are no methods; pass the value as a parameter".into()),
            "str" => Some("convert with `string(value)`, or add `import std.str`".into()),
            _ if self.environment.offers_module(&format!("std.{text}")) => {
                Some(format!("add `import std.{text}`"))
            }
            _ => self.did_you_mean(text, |resolver| {
                let declared = resolver.scopes.known(Namespace::Value).map(str::to_owned);
                declared.chain(resolver.environment.builtin_names()).collect()
            }),
        };
        self.findings.error("undefined-name", name.span, format!("unknown name `{text}`"), hint);
    }

    fn note_what_is_in_sight(&mut self) {
        for text in self.scopes.known(Namespace::Value).collect::<Vec<_>>() {
            let symbol = self.scopes.symbol(Namespace::Value, text);
            if let Meaning::Uses(binding) = self.look_up(symbol) {
                self.resolution.in_sight.push(binding);
            }
        }
    }

    fn line_of(&self, binding: BindingId) -> usize {
        self.source.line(self.resolution.binding(binding).span.start)
    }

    /// A bare `name = value`, where the value made the reads from `first_read` on.
    pub(super) fn assign(&mut self, name: &'a Name, value: Span, first_read: usize) {
        if is_blank(name) {
            return;
        }
        let symbol = self.scopes.symbol(Namespace::Value, &name.text);
        let meaning = self.look_up(symbol);
        match meaning {
            Meaning::Uses(id) => {
                let binding = self.resolution.binding(id);
                let is_callable =
                    matches!(binding.kind, BindingKind::Function(_) | BindingKind::Variant(_));
                let is_below =
                    self.scopes.visible(symbol) != Some(id) || binding.span.start > name.span.start;
                let makes_local =
                    !self.functions.is_empty() && (is_below || binding.top_level && is_callable);
                if binding.mutable {
                    self.resolution.bindings[id.0 as usize].reassigned = true;
                    return self.refer(name, meaning);
                } else if binding.kind == BindingKind::Import {
                    let message = format!("this assignment hides the import `{}`", name.text);
                    let hint = "choose another name, or write `let` if that is meant".to_owned();
                    if self.warnings {
                        self.findings.warning("shadows-import", name.span, message, Some(hint));
                    }
                } else if !makes_local {
                    self.refer(name, meaning);
                    return self.immutable(name);
                }
            }
            Meaning::Builtin if matches!(self.builtin(symbol), Some(Member::Mutable)) => {
                return self.set_meaning(name, meaning);
            }
            _ => {}
        }
        let binding = self.binding_for(name, Declaration::VARIABLE);
        self.scopes.declare(symbol, binding);
        let reads = first_read..self.mutable_reads.len();
        if !reads.is_empty() && !name.text.starts_with('_') {
            self.bare_declarations.push(BareDeclaration { binding, value, reads });
        }
    }

    /// The root of `name += value` or `name.field = value`, which is read and then written.
    pub(super) fn update(&mut self, name: &'a Name) {
        self.read(name);
        let is_allowed = match self.resolution.meaning(name) {
            Meaning::Uses(binding) => self.resolution.binding(binding).mutable,
            Meaning::Builtin => matches!(self.builtin_named(&name.text), Some(Member::Mutable)),
            Meaning::None | Meaning::Declares(_) => true,
        };
        if !is_allowed {
            self.immutable(name);
        }
    }

    #[cold]
    fn immutable(&mut self, name: &Name) {
        let text = &name.text;
        let binding = self.resolution.binding_of(name);
        let is_bound = binding.is_some_and(|id| {
            matches!(self.origin(id), Origin::RequiredBySyntax | Origin::Pattern)
        });
        let hint = match binding.map(|id| (self.resolution.binding(id).kind, self.line_of(id))) {
            Some((BindingKind::Variable, line)) if is_bound => {
                format!("it is bound on line {line}; copy it first with `mut {text} = {text}`")
            }
            Some((BindingKind::Variable, line)) => {
                format!("to let it change, declare it on line {line} as `mut {text}`")
            }
            Some((BindingKind::Parameter, _)) => {
                format!("it is a parameter; copy it first with `mut {text} = {text}`")
            }
            Some((BindingKind::Import, line)) => format!("it is imported on line {line}"),
            Some((_, line)) => format!("it is the function or type declared on line {line}"),
            None => format!("copy it first with `mut {text} = {text}`"),
        };
        let message = format!("cannot assign to `{text}`, which is immutable");
        self.findings.error("immutable-reassign", name.span, message, Some(hint));
    }

    pub(super) fn report_likely_typos(&mut self) {
        for BareDeclaration { binding, value, reads } in std::mem::take(&mut self.bare_declarations)
        {
            if self.details[binding.0 as usize].is_used {
                continue;
            }
            let declared = self.resolution.binding(binding);
            let meant = (self.mutable_reads[reads].iter())
                .map(|&read| self.resolution.binding(read))
                .filter(|read| !value.range().contains(&(read.span.start as usize)))
                .find(|read| edits_within(&declared.name, &read.name, 2).is_some());
            if let Some(meant) = meant {
                let message = format!("this declares `{}`, which nothing reads", declared.name);
                let hint = format!("did you mean to assign to `{}`?", meant.name);
                self.findings.error("likely-typo", declared.span, message, Some(hint));
                // One finding about the name is enough.
                self.details[binding.0 as usize].is_used = true;
            }
        }
    }
}
