//! What `ecko check` would say about a document.

use std::path::{Path, PathBuf};

use ecko::Severity;
use ecko_project::{Module, Purpose};
use ecko_syntax::{Location, Span, continues_word};
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, NumberOrString,
};

use crate::document::Document;
use crate::project::Project;
use crate::text::Text;
use crate::uri;

/// The diagnostics, and the files that they depend on.
pub(crate) fn check(project: &Project, document: &Document) -> (Vec<Diagnostic>, Vec<PathBuf>) {
    let (analysis, mut findings) =
        project.load(document.text(), document.path.as_deref(), Purpose::Check);
    let (module, text) = (&analysis.module, &analysis.text);
    let mut elsewhere = Vec::new();
    if module.syntax.errors.is_empty() {
        for (import, errors) in module.errors_by_import() {
            let is_here = |at: &Location| std::sync::Arc::ptr_eq(&at.source, &text.source);
            let (here, there): (Vec<_>, Vec<_>) =
                errors.into_iter().partition(|it| it.location.as_ref().is_none_or(is_here));
            findings.extend(here);
            elsewhere.extend(at_import(text, import.source.span, &there));
        }
        findings.extend_from_slice(&module.own_findings);
    } else {
        findings.extend_from_slice(&module.syntax.errors);
        findings.extend(errors_in_sound_parts(module));
    }
    findings.sort_by_key(|finding| finding.severity == Severity::Warning);
    let diagnostics = findings.iter().map(|finding| convert(text, finding)).chain(elsewhere);
    let definitions = project.described_host().map(|described| described.path.clone());
    (diagnostics.collect(), module.files().into_iter().chain(definitions).collect())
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
        related_information: (!finding.labels.is_empty()).then(|| {
            finding.labels.iter().filter_map(|it| related(&it.location, &it.text)).collect()
        }),
        tags: is_dead.then(|| vec![DiagnosticTag::UNNECESSARY]),
        ..Default::default()
    }
}

/// The errors of a file that does not parse, less those that a syntax error may have caused.
fn errors_in_sound_parts(module: &Module) -> Vec<ecko::Diagnostic> {
    let syntax_errors = &module.syntax.errors;
    // What is left open swallows the declarations after it.
    if syntax_errors.iter().any(|error| error.kind.is_unclosed()) {
        return Vec::new();
    }
    let statements = &module.syntax.file.body.statements;
    let statement_of = |finding: &ecko::Diagnostic| {
        statements.partition_point(|statement| statement.span.start <= span_of(finding).start)
    };
    let broken: Vec<_> = syntax_errors.iter().map(statement_of).collect();
    // A broken statement may have been meant to declare a name, or to give it other parameters.
    let start_of = |index: usize| statements.get(index).map(|it| it.span.start as usize);
    let text = module.syntax.source.text();
    let doubtful: std::collections::HashSet<_> = (broken.chunk_by(|a, b| a == b))
        .flat_map(|same| {
            let start = same[0].checked_sub(1).and_then(start_of).unwrap_or(0);
            words(&text[start..start_of(same[0]).unwrap_or(text.len())])
        })
        .collect();
    let mut errors = module.own_findings.clone();
    errors.retain(|error| {
        let subject = words(&text[span_of(error).range()]).next();
        broken.binary_search(&statement_of(error)).is_err()
            && subject.is_none_or(|word| !doubtful.contains(word))
    });
    errors
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !continues_word(it)).filter(|word| !word.is_empty())
}

/// One error for each imported file that has any, at the import that leads to it.
fn at_import(text: &Text, import: Span, errors: &[ecko::Diagnostic]) -> Vec<Diagnostic> {
    let mut seen = std::collections::HashSet::new();
    let first_in_file = |error: &ecko::Diagnostic| {
        let at = error.location.as_ref().filter(|at| seen.insert(at.source.name().to_owned()))?;
        let name = Path::new(at.source.name()).file_name().unwrap_or_default().display();
        Some(Diagnostic {
            range: text.range(import),
            severity: Some(DiagnosticSeverity::ERROR),
            source: Some("ecko".into()),
            message: format!("in {name}, line {}: {}", at.line(), error.message),
            related_information: related(at, &error.message).map(|there| vec![there]),
            ..Default::default()
        })
    };
    errors.iter().filter_map(first_in_file).collect()
}

fn related(at: &Location, message: &str) -> Option<DiagnosticRelatedInformation> {
    let uri = uri::from_path(&Path::new(at.source.name()).canonicalize().ok()?)?.parse().ok()?;
    let location = lsp_types::Location::new(uri, Text::of(at.source.clone()).range(at.span));
    Some(DiagnosticRelatedInformation { location, message: message.to_owned() })
}
