//! The one shape of every message about a program: syntax errors, findings and uncaught errors.

use crate::Location;

/// How grave a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// Stops a run, or fails a check.
    Error,
    /// Shown only when asked for.
    Warning,
}

/// What a diagnostic is about, for tools that act on it. The wording of messages may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiagnosticKind {
    /// A bracket is still open where it should have ended.
    UnclosedBracket,
    /// A string or an `sql` block never ends.
    UnclosedText,
    /// The file ends where more has to follow, as after `1 +`.
    EndsEarly,
    /// Any other reason why the text cannot be parsed.
    Syntax,
    /// A finding, which has a [`rule`](Diagnostic::rule), or an error of a run.
    Other,
}

impl DiagnosticKind {
    /// Whether the text could not be parsed.
    pub fn is_syntax(self) -> bool {
        self != DiagnosticKind::Other
    }

    /// Whether something is left open, and so has swallowed what follows it.
    pub fn is_unclosed(self) -> bool {
        matches!(self, DiagnosticKind::UnclosedBracket | DiagnosticKind::UnclosedText)
    }

    /// Whether more text at the end could mend it.
    pub fn wants_more(self) -> bool {
        self.is_unclosed() || self == DiagnosticKind::EndsEarly
    }
}

/// Another place that has a part in a fault, such as the parameter that an argument does not fit.
#[derive(Clone, Debug)]
pub struct Label {
    /// The place, which may be in another file.
    pub location: Location,
    /// What it has to do with the fault.
    pub text: String,
}

/// One entry of a call stack.
#[derive(Clone, Debug)]
pub struct Call {
    /// The function that was called.
    pub name: String,
    /// Where it was called.
    pub location: Location,
}

/// A message about a program.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// Error or warning.
    pub severity: Severity,
    /// What it is about.
    pub kind: DiagnosticKind,
    /// The check that fired, such as `undefined-name`.
    pub rule: Option<&'static str>,
    /// What is wrong.
    pub message: String,
    /// Where, if the fault has a place in a file.
    pub location: Option<Location>,
    /// The other places that have a part in it.
    pub labels: Vec<Label>,
    /// What to do about it.
    pub hint: Option<String>,
    /// The calls that led to a run-time error, outermost first.
    pub calls: Vec<Call>,
}

impl Diagnostic {
    /// An error with no rule, place or hint yet.
    pub fn error(message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            severity: Severity::Error,
            kind: DiagnosticKind::Other,
            rule: None,
            message: message.into(),
            location: None,
            labels: Vec::new(),
            hint: None,
            calls: Vec::new(),
        }
    }

    /// Says what it is about.
    pub fn kind(self, kind: DiagnosticKind) -> Diagnostic {
        Diagnostic { kind, ..self }
    }

    /// Names the check that fired.
    pub fn rule(self, rule: &'static str) -> Diagnostic {
        Diagnostic { rule: Some(rule), ..self }
    }

    /// Sets the place.
    pub fn at(self, location: Location) -> Diagnostic {
        Diagnostic { location: Some(location), ..self }
    }

    /// Adds another place.
    pub fn label(mut self, location: Location, text: impl Into<String>) -> Diagnostic {
        self.labels.push(Label { location, text: text.into() });
        self
    }

    /// Sets the hint.
    pub fn hint(self, hint: impl Into<String>) -> Diagnostic {
        Diagnostic { hint: Some(hint.into()), ..self }
    }
}
