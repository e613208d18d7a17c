//! What hover and completion say about an item.

use std::collections::HashMap;

use ecko_check::{BindingId, Meaning};
use ecko_project::docs::{fence_examples, parameters_and_result};
use ecko_syntax::Source;
use ecko_syntax::ast::{Function, Name, Statement, StatementKind};

use crate::analysis::Analysis;
use crate::items::{Item, Module};
use crate::walk::{Node, walk};

/// How much of a variable's declaration is shown, in characters.
const WIDTH: usize = 100;

#[derive(Clone)]
pub(crate) struct Description {
    /// The signature or declaration.
    pub code: String,
    /// Markdown.
    pub doc: String,
}

impl Description {
    pub fn of(item: &Item) -> Description {
        let (code, doc) = match item {
            Item::Declared(analysis, binding) => {
                let all = analysis.descriptions.get_or_init(|| describe_bindings(analysis));
                let Some(description) = all.get(binding) else {
                    let code = analysis.resolution.binding(*binding).name.to_string();
                    return Description { code, doc: String::new() };
                };
                return description.clone();
            }
            Item::Native(native) => {
                let needs = native.needs.map(|capability| format!("\nNeeds `{capability}`."));
                let doc = format!("{}{}", native.signature.doc, needs.unwrap_or_default());
                (native.signature.to_string(), doc)
            }
            Item::Undeclared(code) => (code.clone(), String::new()),
            Item::Host(about) => (about.code.clone(), about.doc.clone()),
            Item::Module(Module::Host(name, doc, _)) => (name.clone(), doc.clone()),
            Item::Module(Module::Native(module, _)) => (module.name.into(), module.doc.into()),
            Item::Module(Module::Core) => {
                ("core".into(), "Every builtin, even one whose name this file has taken.".into())
            }
            Item::Module(Module::File(analysis)) => {
                let name = analysis.module.path().and_then(|path| path.file_name());
                let doc = analysis.file.module_doc(&analysis.text.source).unwrap_or_default();
                (name.unwrap_or_default().display().to_string(), fence_examples(&doc))
            }
        };
        Description { code, doc }
    }

    pub fn markdown(&self) -> String {
        format!("```ecko\n{}\n```\n\n{}", self.code, self.doc).trim_end().to_owned()
    }
}

fn describe_bindings(analysis: &Analysis) -> HashMap<BindingId, Description> {
    let source = &*analysis.text.source;
    let mut descriptions = HashMap::new();
    let mut add = |name: &Name, code: String, statement: Option<&Statement>| {
        if let Meaning::Declares(binding) = analysis.resolution.meaning(name) {
            let doc = statement.and_then(|statement| analysis.file.doc(source, statement));
            let doc = fence_examples(&doc.unwrap_or_default());
            descriptions.insert(binding, Description { code, doc });
        }
    };
    walk(&analysis.file, |node| match node {
        Node::Parameter(parameter) => {
            if let Some(annotation) = &parameter.annotation {
                add(&parameter.name, format!("{}: {annotation}", parameter.name.text), None);
            }
        }
        Node::Statement(statement) => {
            let text = source.text().get(statement.span.range()).unwrap_or_default();
            let text = text.strip_prefix("export ").unwrap_or(text);
            let mut add = |name, code| add(name, code, Some(statement));
            match &statement.kind {
                StatementKind::Function(function) => {
                    function.name.iter().for_each(|name| add(name, head(source, function, name)));
                }
                StatementKind::Type(declaration) => {
                    add(&declaration.name, text.to_owned());
                    for variant in &declaration.variants {
                        let code = source.text().get(variant.span.range()).unwrap_or_default();
                        let is_record = declaration.variants.len() == 1;
                        add(&variant.name, if is_record { text } else { code }.to_owned());
                    }
                }
                StatementKind::Let(binding) => {
                    binding.binder.names().iter().for_each(|name| add(name, opening(text)));
                }
                StatementKind::Assign(assign) => {
                    assign.target.names().iter().for_each(|name| add(name, opening(text)));
                }
                _ => {}
            }
        }
        Node::Expr(_) | Node::Pattern(_) | Node::Name(..) => {}
    });
    descriptions
}

/// A named function up to its body.
fn head(source: &Source, function: &Function, name: &Name) -> String {
    let keyword = match function {
        Function { is_template: true, .. } => "template",
        Function { is_async: true, .. } => "async fn",
        _ => "fn",
    };
    format!("{keyword} {}{}", name.text, parameters_and_result(source, function))
}

fn opening(text: &str) -> String {
    let shown: String =
        text.chars().take_while(|&character| character != '\n').take(WIDTH).collect();
    if shown.len() < text.len() { shown + " ..." } else { shown }
}
