//! Collects what the checks find in one file.

use std::sync::Arc;

use ecko_syntax::{Diagnostic, Location, Severity, Source, Span};

use crate::nearest;

/// Each suggestion compares with every name, so only the first findings get one.
const MAX_SUGGESTIONS: usize = 30;

pub(crate) struct Findings<'a> {
    source: &'a Arc<Source>,
    pub list: Vec<Diagnostic>,
    suggestions_left: usize,
    /// While this is set, what is found is dropped.
    pub is_muted: bool,
}

impl<'a> Findings<'a> {
    pub fn new(source: &'a Arc<Source>) -> Findings<'a> {
        Findings { source, list: Vec::new(), suggestions_left: MAX_SUGGESTIONS, is_muted: false }
    }

    pub fn location(&self, span: Span) -> Location {
        Location { source: self.source.clone(), span }
    }

    #[cold]
    pub fn add(&mut self, rule: &'static str, span: Span, finding: Diagnostic) {
        if !self.is_muted {
            self.list.push(finding.rule(rule).at(self.location(span)));
        }
    }

    pub fn error(&mut self, rule: &'static str, span: Span, message: String, hint: Option<String>) {
        self.add(rule, span, Diagnostic { hint, ..Diagnostic::error(message) });
    }

    pub fn warning(
        &mut self,
        rule: &'static str,
        span: Span,
        message: String,
        hint: Option<String>,
    ) {
        self.add(rule, span, Diagnostic { hint, ..warning(message) });
    }

    pub fn missing_await(&mut self, call: Span) {
        let message = "this is a task, which is not its result".to_owned();
        self.error("missing-await", call, message, Some("write `await` before the call".into()));
    }

    /// Reports the `missing` variants of the type `of`, if any, at the subject of a `match`.
    pub fn uncovered<'v>(
        &mut self,
        severity: Severity,
        subject: Span,
        of: &str,
        missing: impl Iterator<Item = &'v str>,
    ) {
        let missing: Vec<_> = missing.map(|variant| format!("`{variant}`")).collect();
        if !missing.is_empty() {
            let message = format!("this match on `{of}` does not cover {}", missing.join(", "));
            let finding = Diagnostic { severity, ..Diagnostic::error(message) };
            let hint = "add an arm without `when` for each, or end with `_ => ...`";
            self.add("non-exhaustive-match", subject, finding.hint(hint));
        }
    }

    /// Whether another suggestion can be afforded.
    pub fn may_suggest(&mut self) -> bool {
        let may = self.suggestions_left > 0 && !self.is_muted;
        self.suggestions_left -= usize::from(may);
        may
    }
}

pub(crate) fn warning(message: String) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, ..Diagnostic::error(message) }
}

pub(crate) fn did_you_mean<S: AsRef<str>>(
    word: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<String> {
    nearest(word, candidates).map(|near| format!("did you mean `{near}`?"))
}
