//! The symbols of a document.

use ecko_check::Meaning;
use ecko_syntax::Span;
use ecko_syntax::ast::{ExprKind, Literal, Name, StatementKind};
use lsp_types::{DocumentSymbol, SymbolKind};
use serde_json::{Value, json};

use crate::analysis::Analysis;
use crate::lenses::{TestCall, test_calls};
use crate::walk::{Node, walk};

/// The top-level declarations, nested functions and tests.
pub(crate) fn symbols(analysis: &Analysis) -> Vec<DocumentSymbol> {
    let mut symbols = Vec::new();
    let mut add = |name: &str, kind, at: Span, whole: Span| {
        // Editors refuse a blank name, and one that lies outside its symbol.
        let whole = Span { start: whole.start.min(at.start), end: whole.end.max(at.end) };
        #[expect(deprecated, reason = "the protocol's old field has to be given a value")]
        symbols.extend((!name.trim().is_empty()).then(|| DocumentSymbol {
            name: name.to_owned(),
            kind,
            range: analysis.text.range(whole),
            selection_range: analysis.text.range(at),
            detail: None,
            tags: None,
            deprecated: None,
            children: None,
        }));
    };
    let is_global = |name: &&Name| match analysis.resolution.meaning(name) {
        Meaning::Declares(binding) => analysis.resolution.binding(binding).top_level,
        _ => false,
    };
    walk(&analysis.file, |node| {
        let Node::Statement(statement) = node else { return };
        let mut declare = |name: &Name, kind, whole| add(&name.text, kind, name.span, whole);
        let variables = match &statement.kind {
            StatementKind::Let(binding) => binding.binder.names(),
            StatementKind::Assign(assign) => assign.target.names(),
            StatementKind::Function(function) => {
                let names = function.name.iter();
                return names.for_each(|name| declare(name, SymbolKind::FUNCTION, statement.span));
            }
            StatementKind::Type(declaration) => {
                let name = &declaration.name;
                if matches!(&declaration.variants[..], [only] if only.name.text == name.text) {
                    return declare(name, SymbolKind::STRUCT, statement.span);
                }
                declare(name, SymbolKind::ENUM, statement.span);
                let variants = declaration.variants.iter();
                return variants.for_each(|it| declare(&it.name, SymbolKind::ENUM_MEMBER, it.span));
            }
            _ => return,
        };
        for name in variables.iter().filter(is_global) {
            let whole = if variables.len() == 1 { statement.span } else { name.span };
            declare(name, SymbolKind::VARIABLE, whole);
        }
    });
    for TestCall { function, name, span } in test_calls(analysis) {
        let kind = if function == "group" { SymbolKind::NAMESPACE } else { SymbolKind::METHOD };
        let shown = match &name.kind {
            ExprKind::Literal(Literal::String(text)) => text,
            _ => analysis.text.source.text().get(name.span.range()).unwrap_or_default(),
        };
        add(shown, kind, name.span, span);
    }
    symbols.sort_by_key(|symbol| symbol.range.start);
    symbols.into_iter().fold(Vec::new(), |mut nested, symbol| {
        nest(&mut nested, symbol);
        nested
    })
}

/// Puts `symbol`, which starts after all of `siblings`, inside the one that surrounds it.
fn nest(siblings: &mut Vec<DocumentSymbol>, symbol: DocumentSymbol) {
    match siblings.last_mut().filter(|last| symbol.range.end <= last.range.end) {
        Some(parent) => nest(parent.children.get_or_insert_default(), symbol),
        None => siblings.push(symbol),
    }
}

/// The same symbols for an editor that cannot nest them.
pub(crate) fn flattened(uri: &str, symbols: &[DocumentSymbol], parent: Option<&str>) -> Vec<Value> {
    let mut flat = Vec::new();
    for DocumentSymbol { name, kind, range, children, .. } in symbols {
        let mut symbol =
            json!({ "name": name, "kind": kind, "location": { "uri": uri, "range": range } });
        parent.inspect(|parent| symbol["containerName"] = json!(parent));
        flat.push(symbol);
        flat.extend(flattened(uri, children.as_deref().unwrap_or_default(), Some(name)));
    }
    flat
}
