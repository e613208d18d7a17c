//! One walk over a file that resolves its names and makes the checks that can stop a run.
//!
//! The tree may come from a broken file, so a name may be empty. Such a name means nothing, and
//! causes no finding.

mod calls;
mod expressions;
mod lints;
mod members;
mod names;
mod statements;
mod types;

use std::sync::Arc;

use ecko_syntax::ast::{File, ImportPath, NodeId, Parameter, TypeDeclaration};
use ecko_syntax::{Diagnostic, Location, Severity, Source, Span};
use foldhash::HashSet;

pub use self::types::BUILT_IN_TYPES;
use crate::scopes::Scopes;
use crate::{BindingId, Environment, FunctionFacts, Meaning, Resolution, nearest};

/// Resolves the names of `file`, and returns the findings about it in source order.
///
/// Without `warnings`, only errors are looked for.
pub fn resolve(
    source: &Arc<Source>,
    file: &File,
    environment: &dyn Environment,
    warnings: bool,
) -> (Resolution, Vec<Diagnostic>) {
    walk(source, file, environment, warnings, None)
}

/// As [`resolve`], and fills [`Resolution::in_sight`] for the unknown name at `offset`.
pub fn resolve_at(
    source: &Arc<Source>,
    file: &File,
    environment: &dyn Environment,
    offset: u32,
) -> Resolution {
    walk(source, file, environment, false, Some(offset)).0
}

fn walk(
    source: &Arc<Source>,
    file: &File,
    environment: &dyn Environment,
    warnings: bool,
    cursor: Option<u32>,
) -> (Resolution, Vec<Diagnostic>) {
    let meanings = vec![Meaning::None; file.id_count as usize];
    let mut resolver = Resolver {
        source,
        environment,
        warnings,
        cursor,
        resolution: Resolution { meanings, ..Resolution::default() },
        details: Vec::new(),
        scopes: Scopes::default(),
        functions: Vec::new(),
        captures: HashSet::default(),
        loops: 0,
        mutable_reads: Vec::new(),
        bare_declarations: Vec::new(),
        unprefixed: HashSet::default(),
        has_nested_functions: false,
        suggestions_left: MAX_SUGGESTIONS,
        findings: Vec::new(),
    };
    resolver.collect_top_level(&file.body);
    resolver.statements(&file.body.statements);
    resolver.report_likely_typos();
    if warnings {
        lints::run(&mut resolver, &file.body);
    }
    let Resolver { mut resolution, mut findings, has_nested_functions, .. } = resolver;
    if has_nested_functions {
        number_in_source_order(&mut resolution);
    }
    findings.sort_by_key(|finding| finding.location.as_ref().map(|at| at.span.start));
    (resolution, findings)
}

/// Each suggestion compares with every name, so only the first findings get one.
const MAX_SUGGESTIONS: usize = 30;

struct Resolver<'a> {
    source: &'a Arc<Source>,
    environment: &'a dyn Environment,
    warnings: bool,
    /// Where the name starts that an editor is completing.
    cursor: Option<u32>,
    resolution: Resolution,
    /// Indexed like the bindings.
    details: Vec<Details<'a>>,
    scopes: Scopes<'a>,
    /// The functions being walked, outermost first.
    functions: Vec<(NodeId, FunctionFacts)>,
    captures: HashSet<(NodeId, BindingId)>,
    /// The loops around this point, within the current function.
    loops: usize,
    /// Every read of a `mut` so far.
    mutable_reads: Vec<BindingId>,
    bare_declarations: Vec<names::BareDeclaration>,
    /// Variants and types that this file does not declare, so an imported module may.
    unprefixed: HashSet<&'a str>,
    has_nested_functions: bool,
    suggestions_left: usize,
    findings: Vec<Diagnostic>,
}

/// What the checks know about a binding, beyond what the evaluator needs.
#[derive(Clone, Copy)]
struct Details<'a> {
    origin: Origin<'a>,
    /// It is read or exported.
    is_used: bool,
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    Other,
    Function { parameters: &'a [Parameter], is_template: bool },
    Variant { fields: &'a [Parameter], of: &'a TypeDeclaration },
    Type(&'a TypeDeclaration),
    Module(&'a ImportPath),
    Item { module: &'a ImportPath, name: &'a str },
}

impl<'a> Resolver<'a> {
    fn origin(&self, binding: BindingId) -> Origin<'a> {
        self.details[binding.0 as usize].origin
    }

    #[cold]
    fn report(
        &mut self,
        severity: Severity,
        rule: &'static str,
        span: Span,
        message: String,
        hint: Option<String>,
    ) {
        if severity == Severity::Error || self.warnings {
            let location = Location { source: self.source.clone(), span };
            self.findings.push(Diagnostic {
                severity,
                hint,
                ..Diagnostic::error(message).rule(rule).at(location)
            });
        }
    }

    fn error(&mut self, rule: &'static str, span: Span, message: String, hint: Option<String>) {
        self.report(Severity::Error, rule, span, message, hint);
    }

    fn warning(&mut self, rule: &'static str, span: Span, message: String, hint: Option<String>) {
        self.report(Severity::Warning, rule, span, message, hint);
    }

    fn did_you_mean(
        &mut self,
        word: &str,
        candidates: impl FnOnce(&Self) -> Vec<String>,
    ) -> Option<String> {
        self.suggestions_left = self.suggestions_left.checked_sub(1)?;
        nearest(word, candidates(self)).map(|near| format!("did you mean `{near}`?"))
    }
}

/// A nested `fn` gets its binding when its block is entered, ahead of what is declared above it.
fn number_in_source_order(resolution: &mut Resolution) {
    let mut bindings: Vec<_> =
        std::mem::take(&mut resolution.bindings).into_iter().enumerate().collect();
    bindings.sort_by_key(|(_, binding)| binding.span.start);
    let mut numbers = vec![BindingId(0); bindings.len()];
    for (new, (old, binding)) in bindings.into_iter().enumerate() {
        numbers[old] = BindingId(new as u32);
        resolution.bindings.push(binding);
    }
    let renumber = |id: &mut BindingId| *id = numbers[id.0 as usize];
    for meaning in &mut resolution.meanings {
        if let Meaning::Declares(id) | Meaning::Uses(id) = meaning {
            renumber(id);
        }
    }
    for facts in resolution.functions.values_mut() {
        facts.captures.iter_mut().chain(&mut facts.result).for_each(renumber);
    }
    resolution.in_sight.iter_mut().for_each(renumber);
    resolution.exports.iter_mut().for_each(|export| renumber(&mut export.binding));
}
