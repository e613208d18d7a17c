//! Hover, and go to definition.

use std::rc::Rc;

use ecko_syntax::Span;
use lsp_types::{Hover, HoverContents, Location, MarkupContent, MarkupKind, Position};

use crate::analysis::Analysis;
use crate::describe::Description;
use crate::document::Document;
use crate::project::{Item, Module, Project};
use crate::walk::name_at;

pub(crate) fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

/// What is named at `position`, and where that name is.
fn item_at(project: &Project, analysis: &Rc<Analysis>, position: Position) -> Option<(Item, Span)> {
    let offset = analysis.text.offset(position);
    let mut sources = analysis.file.imports();
    if let Some(source) = sources.find(|it| (it.span.start..=it.span.end).contains(&offset)) {
        return Some((Item::Module(project.module(analysis, &source.path)?), source.span));
    }
    let (name, role) = name_at(&analysis.file, offset)?;
    Some((project.item(analysis, name, role)?, name.span))
}

pub(crate) fn hover(project: &Project, document: &Document, position: Position) -> Option<Hover> {
    let analysis = Rc::new(Analysis::new(document.text(), document.path.as_deref()));
    let (item, span) = item_at(project, &analysis, position)?;
    Some(Hover {
        contents: HoverContents::Markup(markdown(Description::of(&item).markdown())),
        range: Some(analysis.text.range(span)),
    })
}

pub(crate) fn definition(
    project: &Project,
    document: &Document,
    position: Position,
) -> Option<Location> {
    let analysis = Rc::new(Analysis::new(document.text(), document.path.as_deref()));
    let (home, span) = match item_at(project, &analysis, position)?.0 {
        Item::Declared(home, binding) => {
            let span = home.resolution.binding(binding).span;
            (home, span)
        }
        Item::Module(Module::File(home)) => (home, Span::default()),
        Item::Module(_) | Item::Native(_) | Item::Constant(..) => return None,
    };
    let is_here = Rc::ptr_eq(&home, &analysis);
    let uri = if is_here { document.uri.clone() } else { project.uri(home.path.as_deref()?)? };
    Some(Location { uri, range: home.text.range(span) })
}
