//! The signature of the call that is being written, and which parameter is next.

use std::rc::Rc;

use ecko_check::{ParameterKind, ParameterType};
use ecko_project::Purpose;
use ecko_syntax::DiagnosticKind;
use ecko_syntax::ast::{Argument, Expr, ExprKind};
use lsp_types::{ParameterInformation, ParameterLabel, SignatureHelp, SignatureInformation};

use crate::analysis::Analysis;
use crate::describe::Description;
use crate::document::Document;
use crate::markup::Markup;
use crate::project::Project;
use crate::text::Text;
use crate::walk::{Node, walk};

/// Stands for an argument that has not been typed yet.
const PLACEHOLDER: &str = "at_the_cursor__";

pub(crate) fn help(
    project: &Project,
    document: &Document,
    offset: u32,
    markup: Markup,
) -> Option<SignatureHelp> {
    let analysis = mended(project, document, offset);
    let (callee, arguments, is_piped) = call_around(&analysis, offset)?;
    let signature = analysis.types()?.signature(callee)?;
    let (label, parameters) = (signature.to_string(), &signature.parameters);

    let index = arguments.iter().position(|argument| offset <= argument.value.span.end);
    let index = index.unwrap_or(arguments.len().saturating_sub(1));
    let active = match arguments.get(index).and_then(|argument| argument.label.as_ref()) {
        Some(label) => parameters.iter().position(|parameter| parameter.name == label.text),
        None => {
            let position = index + usize::from(is_piped);
            let rest = parameters.iter().position(|it| it.kind == ParameterKind::Rest);
            Some(rest.map_or(position, |rest| rest.min(position)))
        }
    };
    let units = |end: usize| label[..end].encode_utf16().count() as u32;
    let mut end = label.find('(')?;
    let describe = |parameter: &ParameterType| {
        let shown = parameter.to_string();
        let start = end + label[end..].find(&shown)?;
        end = start + shown.len();
        let label = ParameterLabel::LabelOffsets([start, end].map(units));
        Some(ParameterInformation { label, documentation: None })
    };
    let doc = project.value_of(&analysis, callee).map(|item| Description::of(&item).doc);
    let signature = SignatureInformation {
        parameters: parameters.iter().map(describe).collect(),
        documentation: markup.documentation(doc.unwrap_or_default()),
        active_parameter: None,
        label,
    };
    Some(SignatureHelp {
        signatures: vec![signature],
        active_signature: Some(0),
        active_parameter: Some(active.unwrap_or(parameters.len()) as u32),
    })
}

/// The document with an argument at the cursor, and with the calls closed that are open there.
fn mended(project: &Project, document: &Document, offset: u32) -> Rc<Analysis> {
    let text = document.text();
    let (before, after) = text.source.text().split_at(offset as usize);
    let is_vacant = before.trim_end().ends_with(['(', ',', ':', '{'])
        && after.trim_start_matches(' ').chars().next().is_none_or(|it| ",)}\n".contains(it));
    let argument = if is_vacant { PLACEHOLDER } else { "" };
    let load = |closers: &str| {
        let text = Text::new("", &[before, argument, closers, after].concat());
        project.load(text, document.path.as_deref(), Purpose::Inspect).0
    };
    let first = load("");
    let places =
        first.module.syntax.errors.iter().filter(|it| it.kind == DiagnosticKind::UnclosedBracket);
    let mut open: Vec<_> = places.filter_map(|error| Some(error.location.as_ref()?.span)).collect();
    open.sort();
    let is_call = |start: usize| before.get(start..).is_some_and(|it| it.starts_with('('));
    match open.iter().rev().take_while(|span| is_call(span.start as usize)).count() {
        0 => first,
        count => load(&")".repeat(count)),
    }
}

/// The innermost call whose brackets hold `offset`, and whether a pipe gives its first argument.
fn call_around(analysis: &Analysis, offset: u32) -> Option<(&Expr, &[Argument], bool)> {
    let (mut found, mut piped) = (None, Vec::new());
    walk(&analysis.file, |node| {
        let Node::Expr(expr) = node else { return };
        match &expr.kind {
            _ if !(expr.span.start..expr.span.end).contains(&offset) => {}
            ExprKind::Pipe(_, stage) => piped.push(stage.span),
            ExprKind::Call(callee, arguments)
            | ExprKind::Record { constructor: callee, fields: arguments }
                if callee.span.end < offset =>
            {
                found = Some((&**callee, &arguments[..], piped.contains(&expr.span)));
            }
            // The body of a callback is no place to be reminded of the call around it.
            ExprKind::Lambda(function) if function.body.span.start < offset => found = None,
            _ => {}
        }
    });
    found
}
