//! The findings about a call whose callee is known: which arguments it gets, and how they fit.

use ecko_syntax::ast::{Expr, ExprKind};
use ecko_syntax::{CallParts, Diagnostic, Span};
use foldhash::HashSet;
use smallvec::SmallVec;

use crate::findings::Findings;
use crate::{FunctionType, Misfit, ParameterKind, ParameterType, bind, nearest};

/// The parameter of each argument. It has none if it goes to the rest, or is overridden.
pub(crate) type Places<'f> = SmallVec<[Option<&'f ParameterType>; 4]>;

/// Where a finding about the whole call goes. In a pipeline, that is the stage.
fn span_of(call: &Expr) -> Span {
    if let ExprKind::Pipe(_, stage) = &call.kind { stage.span } else { call.span }
}

impl FunctionType {
    /// It is a module's native with options.
    fn takes_options(&self) -> bool {
        self.name.contains('.') && self.parameters.iter().any(|it| it.kind == ParameterKind::Named)
    }

    /// What messages call its parameters.
    pub(crate) fn noun(&self) -> &'static str {
        if self.is_constructor { "field" } else { "parameter" }
    }

    /// Matches the arguments of `call` with the parameters, or reports why they do not match.
    pub(crate) fn place(
        &self,
        call: &Expr,
        parts: CallParts,
        findings: &mut Findings,
    ) -> Option<Places<'_>> {
        let labels = parts.labels().enumerate().filter_map(|(index, label)| Some((index, label?)));
        let mut labels: SmallVec<[_; 4]> = labels.collect();
        let positional = parts.count() - labels.len();
        // Both are syntax errors, which have been reported.
        if labels.iter().any(|(index, label)| *index < positional || label.text.is_empty()) {
            return None;
        }
        if let Some((_, label)) = labels.first().filter(|_| self.is_of_host) {
            let message = format!("'{}' takes no named arguments", self.name);
            findings.error("unknown-named-argument", label.span, message, None);
            return None;
        }
        let bind = |labels: &[(usize, &ecko_syntax::ast::Name)]| {
            let parameters = self.parameters.iter().map(|it| (it.name.as_str(), it.kind));
            bind(parameters, positional, labels.iter().map(|(_, label)| label.text.as_str()))
        };
        let mut bound = bind(&labels);
        if self.is_constructor && positional == 0 && matches!(bound, Err(Misfit::Twice { .. })) {
            // As in a map literal, the last of a record's duplicate keys counts.
            let mut seen = HashSet::default();
            labels.reverse();
            labels.retain(|&mut (_, label)| seen.insert(&label.text));
            bound = bind(&labels);
        }

        let name = &self.name;
        let (rule, span, finding) = match bound {
            Ok(named) => {
                let by_position = |it: &&ParameterType| {
                    matches!(it.kind, ParameterKind::Required | ParameterKind::Optional)
                };
                let leading = self.parameters.iter().take(positional).take_while(by_position);
                let mut places: Places = leading.map(Some).collect();
                places.resize(parts.count(), None);
                for ((index, _), place) in labels.into_iter().zip(named) {
                    places[index] = Some(&self.parameters[place]);
                }
                return Some(places);
            }
            Err(Misfit::TooMany { most, .. }) => {
                if self.is_given_options_map(parts.values().nth(most)?, findings) {
                    return None;
                }
                let message =
                    format!("'{name}' takes at most {most} argument(s), got {}", parts.count());
                ("arity-mismatch", span_of(call), self.label(Diagnostic::error(message)))
            }
            Err(Misfit::Unknown { label }) => {
                let label = labels[label].1;
                let (rule, what) = match self.takes_options() {
                    true => ("positional-options", "option"),
                    false => ("unknown-named-argument", "parameter"),
                };
                let near = nearest(&label.text, self.parameters.iter().map(|it| &it.name));
                let near =
                    near.map(|near| format!(" - did you mean '{near}'?")).unwrap_or_default();
                let message = format!("'{name}' has no {what} '{}'{near}", label.text);
                (rule, label.span, self.label(Diagnostic::error(message)))
            }
            Err(Misfit::Twice { label }) => {
                let label = labels[label].1;
                let message = format!("'{name}' is given its argument '{}' twice", label.text);
                ("arity-mismatch", label.span, self.label(Diagnostic::error(message)))
            }
            Err(Misfit::Missing { parameter, least }) => {
                let (missing, count) = (&self.parameters[parameter], parts.count());
                let finding = if count < least {
                    Diagnostic::error(format!(
                        "'{name}' needs at least {least} argument(s), got {count}"
                    ))
                    .hint(format!("'{}' is missing", missing.name))
                } else {
                    Diagnostic::error(format!(
                        "'{name}' is missing required argument '{}'",
                        missing.name
                    ))
                };
                ("arity-mismatch", span_of(call), missing.label(finding, "this gets no value"))
            }
        };
        findings.add(rule, span, finding);
        None
    }

    fn label(&self, finding: Diagnostic) -> Diagnostic {
        match &self.declared_at {
            Some(at) => finding.label(at.clone(), "declared here"),
            None => finding,
        }
    }

    /// Reports `surplus` if it is a map that stands in for named options.
    pub(crate) fn is_given_options_map(&self, surplus: &Expr, findings: &mut Findings) -> bool {
        let (ExprKind::Map(entries), true) = (&surplus.kind, self.takes_options()) else {
            return false;
        };
        let message = format!("'{}' takes its options as named arguments, not as a map", self.name);
        let hint =
            entries.first().map(|(key, _)| format!("write `{}: ...` without the braces", key.text));
        findings.error("positional-options", surplus.span, message, hint);
        true
    }

    /// What messages call one of its parameters.
    pub(crate) fn title_of(&self, parameter: &ParameterType) -> String {
        format!("{} `{}` of `{}`", self.noun(), parameter.name, self.name)
    }
}

impl ParameterType {
    fn label(&self, finding: Diagnostic, text: &str) -> Diagnostic {
        match &self.declared_at {
            Some(at) => finding.label(at.clone(), text),
            None => finding,
        }
    }

    /// The finding about a value, described as `found`, that this does not accept.
    pub(crate) fn mismatch(&self, title: &str, found: &str) -> Diagnostic {
        let message = format!("{title} expects {}, got {found}", self.written);
        self.label(Diagnostic::error(message), &format!("declared as {}", self.written))
    }
}
