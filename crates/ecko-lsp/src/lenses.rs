//! Finds the tests that a document declares, and puts a lens on each that runs it.

use ecko_syntax::Span;
use ecko_syntax::ast::{Expr, ExprKind, ImportPath, Literal, Name, TextPart};
use lsp_types::{CodeLens, Command};
use serde_json::json;

use crate::analysis::Analysis;
use crate::document::Document;
use crate::walk::{Node, walk};

/// Takes the address of a test file and, to run only some cases, a pattern for their names.
pub(crate) const RUN_COMMAND: &str = "ecko.runTests";

/// A call of `test.case`, `test.each` or `test.group`.
pub(crate) struct TestCall<'a> {
    pub function: &'a str,
    pub name: &'a Expr,
    pub span: Span,
}

pub(crate) fn test_calls(analysis: &Analysis) -> Vec<TestCall<'_>> {
    let imported = |name: &Name| {
        let binding = analysis.resolution.binding_of(name)?;
        let is_import =
            analysis.resolution.binding(binding).kind == ecko_check::BindingKind::Import;
        let (path, item) = is_import.then(|| analysis.origin(binding))??;
        let member = item.map(|item| item.name.text.as_str());
        matches!(path, ImportPath::Named(name) if name == ecko_test::MODULE.name).then_some(member)
    };
    let mut calls = Vec::new();
    walk(&analysis.file, |node| {
        let Node::Expr(Expr { kind: ExprKind::Call(callee, arguments), span }) = node else {
            return;
        };
        let function = match &callee.kind {
            ExprKind::Name(name) => imported(name).flatten(),
            ExprKind::Field(target, field) => match &target.kind {
                ExprKind::Name(name) if imported(name) == Some(None) => Some(field.text.as_str()),
                _ => None,
            },
            _ => None,
        };
        let name = arguments.iter().find(|it| it.label.as_ref().is_none_or(|it| it.text == "name"));
        if let (Some(function @ ("case" | "each" | "group" | "property" | "explore")), Some(name)) =
            (function, name)
        {
            calls.push(TestCall { function, name: &name.value, span: *span });
        }
    });
    calls
}

impl TestCall<'_> {
    /// A regular expression for the names that it can declare, if the source tells anything of them.
    fn pattern(&self) -> Option<String> {
        let name = match &self.name.kind {
            ExprKind::Literal(Literal::String(name)) => regex::escape(name),
            ExprKind::Text(parts) => (parts.iter())
                .map(|part| match part {
                    TextPart::Plain(text) => regex::escape(text),
                    _ => ".*".to_owned(),
                })
                .collect(),
            _ => return None,
        };
        Some(format!("(?s)^{name}{}", if self.function == "each" { ": " } else { "$" }))
    }
}

pub(crate) fn lenses(document: &Document, analysis: &Analysis) -> Vec<CodeLens> {
    let lens = |call: &TestCall| {
        let arguments = vec![json!(document.uri), json!(call.pattern())];
        CodeLens {
            range: analysis.text.range(Span { end: call.name.span.end, ..call.span }),
            command: Some(Command::new("Run".into(), RUN_COMMAND.into(), Some(arguments))),
            data: None,
        }
    };
    test_calls(analysis).iter().filter(|_| document.path.is_some()).map(lens).collect()
}
