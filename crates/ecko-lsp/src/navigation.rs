//! Hover, and go to definition.

use std::rc::Rc;

use ecko_syntax::Span;
use lsp_types::{Hover, HoverContents};

use crate::analysis::Analysis;
use crate::describe::Description;
use crate::document::Document;
use crate::items::{Item, Module};
use crate::markup::Markup;
use crate::messages::Location;
use crate::project::Project;
use crate::references::mention_at;

/// What is named at `offset`, and where that name is.
fn item_at(project: &Project, analysis: &Rc<Analysis>, offset: u32) -> Option<(Item, Span)> {
    let mut sources = analysis.file.imports();
    if let Some(source) = sources.find(|it| (it.span.start..=it.span.end).contains(&offset)) {
        return Some((Item::Module(project.module(analysis, &source.path)?), source.span));
    }
    mention_at(project, analysis, offset).map(|mention| (mention.named.item, mention.span))
}

pub(crate) fn hover(
    project: &Project,
    document: &Document,
    offset: u32,
    markup: Markup,
) -> Option<Hover> {
    let analysis = project.analyse(document);
    let (item, span) = item_at(project, &analysis, offset)?;
    Some(Hover {
        contents: HoverContents::Markup(markup.content(Description::of(&item).markdown())),
        range: Some(analysis.text.range(span)),
    })
}

pub(crate) fn definition(project: &Project, document: &Document, offset: u32) -> Option<Location> {
    let (home, span) = match item_at(project, &project.analyse(document), offset)?.0 {
        Item::Declared(home, binding) => {
            let span = home.resolution.binding(binding).span;
            (home, span)
        }
        Item::Module(Module::File(home)) => (home, Span::default()),
        Item::Module(_) | Item::Native(_) | Item::Host(_) | Item::Undeclared(_) => return None,
    };
    Some(Location { uri: project.uri(&home)?, range: home.text.range(span) })
}
