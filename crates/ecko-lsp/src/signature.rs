//! The signature of the call that is being written, and which parameter is next.

use std::ops::Range;
use std::rc::Rc;

use ecko_check::{BindingKind, ParameterKind};
use ecko_project::Purpose;
use ecko_syntax::ast::{Argument, Expr, ExprKind, Parameter, StatementKind};
use lsp_types::{ParameterInformation, ParameterLabel, SignatureHelp, SignatureInformation};

use crate::analysis::{Analysis, is_unclosed};
use crate::describe::Description;
use crate::document::Document;
use crate::items::Item;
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
    let item = project.value_of(&analysis, callee)?;
    let Signature { label, parameters } = Signature::of(&item)?;

    let index = arguments.iter().position(|argument| offset <= argument.value.span.end);
    let index = index.unwrap_or(arguments.len().saturating_sub(1));
    let active = match arguments.get(index).and_then(|argument| argument.label.as_ref()) {
        Some(label) => parameters.iter().position(|parameter| parameter.name == label.text),
        None => {
            let position = index + usize::from(is_piped);
            let rest = parameters.iter().position(|parameter| parameter.takes_the_rest);
            Some(rest.map_or(position, |rest| rest.min(position)))
        }
    };
    let units = |end: usize| label[..end].encode_utf16().count() as u32;
    let describe = |parameter: &Shown| ParameterInformation {
        label: ParameterLabel::LabelOffsets(
            [parameter.place.start, parameter.place.end].map(units),
        ),
        documentation: None,
    };
    let signature = SignatureInformation {
        parameters: Some(parameters.iter().map(describe).collect()),
        documentation: markup.documentation(Description::of(&item).doc),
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
        project.load(text, document.path.as_deref(), Purpose::Run).0
    };
    let first = load("");
    let places = first.module.syntax.errors.iter().filter(|error| is_unclosed(error));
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

struct Signature {
    label: String,
    parameters: Vec<Shown>,
}

struct Shown {
    name: String,
    /// In the label.
    place: Range<usize>,
    takes_the_rest: bool,
}

impl Signature {
    fn of(item: &Item) -> Option<Signature> {
        match item {
            Item::Native(native) => {
                let label = native.signature.to_string();
                let mut start = native.signature.name.len();
                let mut parameters = Vec::new();
                for parameter in native.signature.parameters {
                    start += label[start..].find(parameter.name)?;
                    let takes_the_rest = parameter.kind == ParameterKind::Rest;
                    let last = if takes_the_rest { "" } else { parameter.accepts };
                    let after_name = start + parameter.name.len();
                    let end = after_name + label[after_name..].find(last)? + last.len();
                    let name = parameter.name.to_owned();
                    parameters.push(Shown { name, place: start..end, takes_the_rest });
                    start = end;
                }
                Some(Signature { label, parameters })
            }
            Item::Declared(home, binding) => {
                let (parameters, returns) = parameters_of(item)?;
                let mut signature = Signature {
                    label: format!("{}(", home.resolution.binding(*binding).name),
                    parameters: Vec::new(),
                };
                parameters.iter().for_each(|parameter| signature.push(home, parameter));
                signature.label.push(')');
                signature.label.extend(returns.map(|returns| format!(" -> {returns}")));
                Some(signature)
            }
            Item::Constant(_) | Item::Module(_) => None,
        }
    }

    fn push(&mut self, home: &Analysis, parameter: &Parameter) {
        let Parameter { name, annotation, default, .. } = parameter;
        if !self.parameters.is_empty() {
            self.label += ", ";
        }
        let start = self.label.len();
        self.label += &name.text;
        self.label.extend(annotation.iter().map(|annotation| format!(": {annotation}")));
        let written = |expr: &Expr| format!(" = {}", &home.text.source.text()[expr.span.range()]);
        self.label.extend(default.iter().map(written));
        let place = start..self.label.len();
        self.parameters.push(Shown { name: name.text.to_string(), place, takes_the_rest: false });
    }
}

/// The parameters and result of a declared function, or the fields of a variant or record.
pub(crate) fn parameters_of(
    item: &Item,
) -> Option<(&[Parameter], Option<&ecko_syntax::ast::Type>)> {
    let Item::Declared(home, binding) = item else { return None };
    let binding = home.resolution.binding(*binding);
    if binding.kind == BindingKind::Parameter || binding.mutable {
        return None;
    }
    let mut found = None;
    walk(&home.file, |node| {
        let Node::Statement(statement) = node else { return };
        let (names, value) = match &statement.kind {
            StatementKind::Function(function) => {
                if function.name.as_ref().is_some_and(|name| name.span == binding.span) {
                    found = Some((&function.parameters[..], function.returns.as_ref()));
                }
                return;
            }
            StatementKind::Type(declaration) => {
                let variant = declaration.variants.iter().find(|it| it.name.span == binding.span);
                return found = variant.map(|variant| (&variant.fields[..], None)).or(found);
            }
            StatementKind::Let(it) => (it.binder.names(), it.value.as_ref()),
            StatementKind::Assign(it) => (it.target.names(), Some(&it.value)),
            _ => return,
        };
        if let ([name], Some(Expr { kind: ExprKind::Lambda(function), .. })) = (names, value)
            && name.span == binding.span
        {
            found = Some((&function.parameters[..], function.returns.as_ref()));
        }
    });
    found
}
