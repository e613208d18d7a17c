//! One walk over a file that resolves its names and makes the checks that can stop a run.
//!
//! The tree may come from a broken file, so a name may be empty. Such a name means nothing, and
//! causes no finding.

mod calls;
mod members;
mod names;
mod slips;
mod statements;
mod types;
mod walk;

use std::sync::Arc;

use ecko_syntax::ast::{Expr, File, Function, ImportPath, NodeId, TypeDeclaration, Variant};
use ecko_syntax::{Diagnostic, Source, Span};
use foldhash::HashSet;

use crate::findings::{Findings, did_you_mean};
use crate::scopes::Scopes;
use crate::{BindingId, Environment, FunctionFacts, Meaning, Resolution};

pub(crate) struct Resolver<'a> {
    pub source: &'a Arc<Source>,
    pub environment: &'a dyn Environment,
    warnings: bool,
    /// Where the name starts that an editor is completing.
    cursor: Option<u32>,
    pub resolution: Resolution,
    /// Indexed like the bindings.
    pub details: Vec<Details<'a>>,
    scopes: Scopes<'a>,
    /// The functions being walked, outermost first.
    functions: Vec<(NodeId, FunctionFacts)>,
    captures: HashSet<(NodeId, BindingId)>,
    /// The loops around this point, within the current function.
    loops: usize,
    /// Every read of a `mut` so far.
    mutable_reads: Vec<BindingId>,
    bare_declarations: Vec<names::BareDeclaration>,
    /// Every call so far.
    calls: Vec<&'a Expr>,
    /// The calls whose result is at once tested or put in a text, as a task never is on purpose.
    pub needed_now: Vec<&'a Expr>,
    /// The comparisons whose result nothing reads.
    dropped_comparisons: Vec<Span>,
    /// The calls and comparisons that have a finding, and need no second one.
    pub refused_calls: HashSet<Span>,
    /// Variants and types that this file does not declare, so an imported module may.
    pub unprefixed: HashSet<&'a str>,
    has_nested_functions: bool,
    pub has_untrusted: bool,
    pub findings: Findings<'a>,
}

/// What the checks know about a binding, beyond what the evaluator needs.
#[derive(Clone, Copy)]
pub(crate) struct Details<'a> {
    pub origin: Origin<'a>,
    /// It is read or exported.
    pub is_used: bool,
    pub is_exported: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Other,
    /// The variable of a loop or a `catch`, which is often there only because the form asks for one.
    RequiredBySyntax,
    /// Bound by a pattern.
    Pattern,
    Function(&'a Function),
    Variant {
        variant: &'a Variant,
        of: &'a TypeDeclaration,
    },
    Type(&'a TypeDeclaration),
    Module(&'a ImportPath),
    Item {
        module: &'a ImportPath,
        name: &'a str,
    },
}

impl<'a> Resolver<'a> {
    pub fn run(
        source: &'a Arc<Source>,
        file: &'a File,
        environment: &'a dyn Environment,
        warnings: bool,
        cursor: Option<u32>,
    ) -> Resolver<'a> {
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
            calls: Vec::new(),
            needed_now: Vec::new(),
            dropped_comparisons: Vec::new(),
            refused_calls: HashSet::default(),
            unprefixed: HashSet::default(),
            has_nested_functions: false,
            has_untrusted: false,
            findings: Findings::new(source),
        };
        resolver.collect_top_level(&file.body);
        resolver.statements(&file.body.statements);
        resolver.check_calls();
        resolver.report_likely_typos();
        resolver.report_missing_awaits();
        resolver.report_idle_tests();
        resolver
    }

    pub fn finish(mut self) -> (Resolution, Vec<Diagnostic>) {
        if self.has_nested_functions {
            number_in_source_order(&mut self.resolution);
        }
        (self.resolution, self.findings.list)
    }

    fn origin(&self, binding: BindingId) -> Origin<'a> {
        self.details[binding.0 as usize].origin
    }

    fn did_you_mean(
        &mut self,
        word: &str,
        candidates: impl FnOnce(&Self) -> Vec<String>,
    ) -> Option<String> {
        self.findings.may_suggest().then(|| did_you_mean(word, candidates(self)))?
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
