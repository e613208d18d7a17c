//! The failures of the latest test runs, as diagnostics.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use lsp_types::{Diagnostic, DiagnosticSeverity, Range};

use super::process::{Case, Failure};
use super::{Cause, Job};
use crate::text::Text;

/// What the runner calls a failure outside every case.
const WHOLE_FILE: &str = "(file)";

#[derive(Default)]
pub(crate) struct Failures(BTreeMap<PathBuf, Vec<Shown>>);

struct Shown {
    case: String,
    diagnostic: Diagnostic,
}

impl Failures {
    /// Replaces what is known of the cases that ran. Gives the files that need showing again.
    pub fn record(&mut self, job: &Job, cases: &[Case]) -> Vec<PathBuf> {
        let mut by_file = BTreeMap::<PathBuf, Vec<&Case>>::new();
        for case in cases {
            by_file.entry(job.directory.join(&case.file)).or_default().push(case);
        }
        let mut changed: Vec<_> =
            self.0.extract_if(.., |file, _| !file.exists()).map(|(file, _)| file).collect();
        for file in &job.files {
            let cases = by_file.remove(file).unwrap_or_default();
            let mut shown = self.0.remove(file).unwrap_or_default();
            let had_any = !shown.is_empty();
            let ran: HashSet<_> = cases.iter().map(|case| title(case)).collect();
            let is_partial = matches!(job.cause, Cause::Asked(Some(_)));
            shown.retain(|old| is_partial && old.case != WHOLE_FILE && !ran.contains(&old.case));

            let failed: Vec<_> = cases.into_iter().filter(|case| case.status == "failed").collect();
            if !failed.is_empty() {
                let text = Text::read(file).unwrap_or_else(|| Text::new("", ""));
                shown.extend(failed.into_iter().flat_map(|case| show(&text, case)));
            }
            if had_any || !shown.is_empty() {
                changed.push(file.clone());
                self.0.insert(file.clone(), shown);
            }
        }
        changed
    }

    /// Those of `file`. One that only repeats an error among `findings` is left out.
    pub fn of(&self, file: &Path, findings: &[Diagnostic]) -> Vec<Diagnostic> {
        let is_refused = findings.iter().any(|it| it.severity == Some(DiagnosticSeverity::ERROR));
        let shown = self.0.get(file).into_iter().flatten();
        let shown = shown.filter(|shown| !(is_refused && shown.case == WHOLE_FILE));
        shown.map(|shown| shown.diagnostic.clone()).collect()
    }

    /// Keeps the failures below an edit at their lines.
    pub fn follow_edit(&mut self, file: &Path, replaced: Range, new_text: &str) {
        let last_line = replaced.start.line.saturating_add(new_text.matches('\n').count() as u32);
        for Shown { diagnostic, .. } in self.0.get_mut(file).into_iter().flatten() {
            let Range { start, end } = &mut diagnostic.range;
            if *start >= replaced.end {
                start.line = last_line.saturating_add(start.line - replaced.end.line);
                end.line = start.line;
            }
        }
    }
}

fn title(case: &Case) -> String {
    case.groups.iter().chain([&case.name]).cloned().collect::<Vec<_>>().join(" > ")
}

fn show(text: &Text, case: &Case) -> Vec<Shown> {
    let message = case.message.clone().unwrap_or_default();
    let plain = [Failure { message, ..Failure::default() }];
    let failures = if case.failures.is_empty() { &plain[..] } else { &case.failures };
    let show = |failure: &Failure| {
        let mut message = format!("{}: {}", title(case), failure.message);
        let (line, column) = match (&failure.file, failure.line) {
            (Some(file), Some(line)) if *file == case.file => (Some(line), failure.column),
            (Some(file), Some(line)) => {
                message += &format!("\nat {file}:{line}");
                (case.line, None)
            }
            _ => (case.line, None),
        };
        if let Some(diff) = &failure.diff {
            message.extend(["\n", diff.trim_end()]);
        }
        message.extend(failure.story.iter().flat_map(|step| ["\n", step]));
        if !case.output.is_empty() {
            message.extend(["\noutput:\n", case.output.trim_end()]);
        }
        let diagnostic = Diagnostic {
            range: text.range(text.source.rest_of_line(line.unwrap_or(1), column.unwrap_or(1))),
            severity: Some(DiagnosticSeverity::ERROR),
            source: Some("ecko test".into()),
            message,
            ..Default::default()
        };
        Shown { case: title(case), diagnostic }
    };
    failures.iter().map(show).collect()
}
