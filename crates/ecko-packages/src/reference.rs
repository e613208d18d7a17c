//! A module's reference page, from its `##` comments.

use std::fmt::Write;
use std::sync::Arc;

use ecko_check::{Export, ExportKind};
use ecko_project::Module;
use ecko_project::docs::{fence_examples, parameters_and_result};
use ecko_syntax::ast::{Statement, StatementKind};

/// Markdown with a heading for each export of a module that was loaded to be described, in the
/// order of their declarations. `None` if it exports nothing.
pub fn reference(title: &str, module: &Module) -> Option<String> {
    let modules = module.reachable();
    let declaration = |export: &Export| {
        let at = export.declared_at.as_ref()?;
        let index = modules.iter().position(|it| Arc::ptr_eq(&it.syntax.source, &at.source))?;
        let statements = &modules[index].syntax.file.body.statements;
        Some((index, statements.iter().find(|it| it.span.end >= at.span.end)?))
    };
    let place = |export: &Export| declaration(export).map(|(index, it)| (index, it.span));
    let mut exports: Vec<_> = module.exports()?.iter().collect();
    exports.sort_by_cached_key(|(_, export)| place(export));
    let types = exports.iter().filter(|(_, export)| export.names_type.is_some());
    let types: Vec<_> = types.map(|(_, export)| place(export)).collect();
    // A type's entry shows its variants.
    exports.retain(|(_, it)| it.kind != ExportKind::Variant || !types.contains(&place(it)));

    let mut page = format!("# {title}\n");
    if let Some(doc) = module.syntax.file.module_doc(&module.syntax.source) {
        _ = write!(page, "\n{}", fence_examples(&doc));
    }
    for (name, export) in &exports {
        let (heading, doc) = match (declaration(export), export.native) {
            (Some((index, statement)), _) => entry(name, export, modules[index], statement),
            (None, Some(native)) => {
                (native.to_string().replacen(native.name, name, 1), native.doc.to_owned())
            }
            (None, None) => (name.to_string(), UNDOCUMENTED.to_owned()),
        };
        let (open, close) = if heading.contains('`') { ("`` ", " ``") } else { ("`", "`") };
        _ = write!(page, "\n## {open}{heading}{close}\n\n{}\n", doc.trim_end());
    }
    (!exports.is_empty()).then_some(page)
}

const UNDOCUMENTED: &str = "*Undocumented.*\n";

fn entry(name: &str, export: &Export, home: &Module, statement: &Statement) -> (String, String) {
    let source = &home.syntax.source;
    let doc = home.syntax.file.doc(source, statement);
    let doc = doc.map_or(UNDOCUMENTED.to_owned(), |doc| fence_examples(&doc));
    match &statement.kind {
        StatementKind::Function(function) => {
            let described = function.parameters.iter().filter_map(|parameter| {
                let text = home.syntax.file.description(source, &parameter.name)?;
                Some(format!("- `{}`: {}\n", parameter.name.text, text.replace('\n', " ")))
            });
            let doc = format!("{doc}\n{}", described.collect::<String>());
            let lines = parameters_and_result(source, function).lines().map(str::trim);
            let lines: Vec<_> = lines.filter(|line| !line.starts_with('#')).collect();
            let flat =
                lines.join(" ").replacen("( ", "(", 1).replace(", )", ")").replace(" )", ")");
            (format!("{}{name}{flat}", if function.is_async { "async " } else { "" }), doc)
        }
        StatementKind::Type(_) => {
            let code = source.slice(statement.span).trim_start_matches("export ");
            let keyword = if export.names_type.is_some() { "type " } else { "" };
            (format!("{keyword}{name}"), format!("{doc}\n```ecko\n{code}\n```"))
        }
        _ => (name.to_owned(), doc),
    }
}
