//! What `ecko check` would say about a document.

use std::path::Path;
use std::sync::Arc;

use ecko::Severity;
use ecko_syntax::{Location, Span, continues_word};
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, NumberOrString,
};

use crate::analysis::{Analysis, builder, is_unclosed};
use crate::document::{Document, Documents};
use crate::project::Project;
use crate::text::Text;
use crate::uri;

/// Imports are checked as they are on disk.
pub(crate) fn check(document: &Document) -> Vec<Diagnostic> {
    let (text, path) = (document.text(), document.path.as_deref());
    // A fault in the manifest is reported, and does not hide those in the file.
    let (builder, mut findings) = match builder().program(path) {
        Ok(builder) => (builder, Vec::new()),
        Err(error) => (builder(), error.diagnostics().to_vec()),
    };
    findings.extend(builder.build().check(text.source.clone(), path));

    let is_here = |at: &Location| Arc::ptr_eq(&at.source, &text.source);
    let (elsewhere, mut here): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|it| it.location.as_ref().is_some_and(|at| !is_here(at)));
    // A check stops at syntax errors, which are under no rule or this one.
    if here.iter().any(|it| matches!(it.rule, None | Some("deprecated-syntax"))) {
        here.extend(errors_in_sound_parts(Analysis::new(text.clone(), path)));
    }
    let mut diagnostics: Vec<_> = here.iter().map(|finding| convert(&text, finding)).collect();
    if !elsewhere.is_empty() {
        diagnostics.extend(at_imports(&Analysis::new(text, path), &elsewhere));
    }
    diagnostics
}

fn span_of(finding: &ecko::Diagnostic) -> Span {
    finding.location.as_ref().map(|at| at.span).unwrap_or_default()
}

fn convert(text: &Text, finding: &ecko::Diagnostic) -> Diagnostic {
    let is_dead =
        matches!(finding.rule, Some("unused-variable" | "unused-import" | "unreachable-code"));
    Diagnostic {
        range: text.range(span_of(finding)),
        severity: Some(match finding.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
        }),
        code: finding.rule.map(|rule| NumberOrString::String(rule.into())),
        source: Some("ecko".into()),
        message: match &finding.hint {
            Some(hint) => format!("{}\nhint: {hint}", finding.message),
            None => finding.message.clone(),
        },
        tags: is_dead.then(|| vec![DiagnosticTag::UNNECESSARY]),
        ..Default::default()
    }
}

/// The errors of a file that does not parse, less those that a syntax error may have caused.
fn errors_in_sound_parts(mut analysis: Analysis) -> Vec<ecko::Diagnostic> {
    let syntax_errors = &analysis.syntax_errors;
    // What is left open swallows the declarations after it.
    if syntax_errors.is_empty() || syntax_errors.iter().any(is_unclosed) {
        return Vec::new();
    }
    let statements = &analysis.file.body.statements;
    let statement_of = |finding: &ecko::Diagnostic| {
        statements.partition_point(|statement| statement.span.start <= span_of(finding).start)
    };
    let broken: Vec<_> = syntax_errors.iter().map(statement_of).collect();
    // A broken statement may have been meant to declare a name, or to give it other parameters.
    let start_of = |index: usize| statements.get(index).map(|it| it.span.start as usize);
    let text = analysis.text.source.text();
    let doubtful: std::collections::HashSet<_> = (broken.chunk_by(|a, b| a == b))
        .flat_map(|same| {
            let start = same[0].checked_sub(1).and_then(start_of).unwrap_or(0);
            words(&text[start..start_of(same[0]).unwrap_or(text.len())])
        })
        .collect();
    analysis.errors.retain(|error| {
        let subject = words(&text[span_of(error).range()]).next();
        broken.binary_search(&statement_of(error)).is_err()
            && subject.is_none_or(|word| !doubtful.contains(word))
    });
    analysis.errors
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !continues_word(it)).filter(|word| !word.is_empty())
}

/// One error for each imported file that has any, at the import that leads to it.
fn at_imports(analysis: &Analysis, findings: &[ecko::Diagnostic]) -> Vec<Diagnostic> {
    let on_disk = Documents::new();
    let project = Project::new(&on_disk);
    let mut seen = std::collections::HashSet::new();
    let first_in_file = |finding: &ecko::Diagnostic| {
        let at = finding.location.as_ref().filter(|at| seen.insert(at.source.name().to_owned()))?;
        let real = Path::new(at.source.name()).canonicalize().unwrap_or_default();
        let import =
            analysis.file.imports().find(|source| project.leads_to(analysis, &source.path, &real));
        let there = uri::from_path(&real).map(|uri| DiagnosticRelatedInformation {
            location: lsp_types::Location::new(uri, Text::of(at.source.clone()).range(at.span)),
            message: finding.message.clone(),
        });
        let name = real.file_name().unwrap_or_default().display();
        Some(Diagnostic {
            range: analysis.text.range(import.map(|import| import.span).unwrap_or_default()),
            severity: Some(DiagnosticSeverity::ERROR),
            source: Some("ecko".into()),
            message: format!("in {name}, line {}: {}", at.line(), finding.message),
            related_information: there.map(|there| vec![there]),
            ..Default::default()
        })
    };
    findings.iter().filter_map(first_in_file).collect()
}
