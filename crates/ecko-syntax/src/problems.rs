//! Collects the syntax errors of one file.

use std::sync::Arc;

use crate::{Diagnostic, DiagnosticKind, Location, Source, Span};

pub(crate) struct Problems<'a> {
    source: &'a Arc<Source>,
    found: Vec<Diagnostic>,
    /// Reading has stopped, so whatever is found from now on is only a consequence.
    pub stopped: bool,
}

impl<'a> Problems<'a> {
    pub fn new(source: &'a Arc<Source>) -> Problems<'a> {
        Problems { source, found: Vec::new(), stopped: false }
    }

    #[cold]
    pub fn add(&mut self, span: Span, mut diagnostic: Diagnostic) {
        if !diagnostic.kind.is_syntax() {
            diagnostic.kind = DiagnosticKind::Syntax;
        }
        if !self.stopped {
            self.found.push(diagnostic.at(Location { source: self.source.clone(), span }));
        }
    }

    /// Adds an error after which the rest of the file is not read.
    #[cold]
    pub fn stop(&mut self, span: Span, diagnostic: Diagnostic) {
        self.add(span, diagnostic);
        self.stopped = true;
    }

    #[cold]
    pub fn too_deep(&mut self, span: Span, max_depth: usize) {
        let error = Diagnostic::error(format!("code is nested more than {max_depth} levels deep"));
        self.stop(span, error.hint("name the inner parts, or raise ECKO_LIMIT_PARSE_DEPTH"));
    }

    pub fn in_source_order(mut self) -> Vec<Diagnostic> {
        self.found.sort_by_key(|found| found.location.as_ref().map(|at| at.span.start));
        self.found
    }
}
