//! Renames a declaration and all that is spelled after it, or says why that would not be safe.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use ecko_check::{BindingKind, Meaning};
use ecko_project::{Origin, Purpose};
use ecko_syntax::Span;
use ecko_syntax::ast::{PatternKind, StatementKind};
use lsp_types::{Range, TextEdit};

use crate::analysis::Analysis;
use crate::document::Document;
use crate::items::Item;
use crate::project::Project;
use crate::references::{Declaration, Mention, files_to_search, mention_at, mentions};
use crate::text::Text;
use crate::walk::{Node, walk};

pub(crate) fn prepare(
    project: &Project,
    document: &Document,
    offset: u32,
) -> Result<Range, String> {
    let analysis = project.analyse(document);
    subject(project, &analysis, offset).map(|(mention, _)| analysis.text.range(mention.span))
}

/// The edits, by the address of each file.
pub(crate) fn rename(
    project: &Project,
    folders: &[PathBuf],
    document: &Document,
    offset: u32,
    new: &str,
) -> Result<BTreeMap<String, Vec<TextEdit>>, String> {
    let analysis = project.analyse(document);
    let (mention, declaration) = subject(project, &analysis, offset)?;
    let old = &analysis.text.source.text()[mention.span.range()];
    if !ecko_syntax::is_word(new) || new == "_" {
        return Err(format!("`{new}` is not a name"));
    }
    let mut changes = BTreeMap::new();
    let words = BTreeSet::from([old.to_owned()]);
    for file in files_to_search(project, folders, &analysis, &mention, &words) {
        let shown = file.module.path().and_then(|path| path.file_name());
        let shown = shown.map_or("this file".into(), |name| name.to_string_lossy());
        if !file.module.syntax.errors.is_empty() {
            return Err(format!("{shown} may use `{old}`, and does not parse: mend it first"));
        }
        let shorthands = shorthands(&file);
        let edit = |Mention { span, .. }| match shorthands.contains(&span) {
            true => (span, format!("{old}: {new}")),
            false => (span, new.to_owned()),
        };
        let found = mentions(project, &file, |name| name.text == old).into_iter();
        let edits: Vec<_> =
            found.filter(|it| it.spelling().as_ref() == Some(&declaration)).map(edit).collect();
        if edits.is_empty() {
            continue;
        }
        if !means_the_same_after(project, &file, &edits) {
            return Err(format!("`{new}` is a keyword, or would mean something else in {shown}"));
        }
        let edits = edits.into_iter().map(|(span, new)| TextEdit::new(file.text.range(span), new));
        changes.insert(project.uri(&file).ok_or("a file has no address")?, edits.collect());
    }
    Ok(changes)
}

fn subject(
    project: &Project,
    analysis: &Rc<Analysis>,
    offset: u32,
) -> Result<(Mention, Declaration), String> {
    let mention = mention_at(project, analysis, offset).ok_or("there is no name to rename here")?;
    let word = &analysis.text.source.text()[mention.span.range()];
    if matches!(mention.named.item, Item::Undeclared(_) | Item::Host(_)) {
        return Err(format!("`{word}` has no declaration to rename"));
    }
    let foreign = || format!("`{word}` belongs to the library or to a package");
    let declaration = mention.spelling().ok_or_else(foreign)?;
    let Declaration { home, span } = &declaration;
    if home.module.grants.package.is_some() || matches!(home.module.origin, Origin::Native(_)) {
        return Err(foreign());
    }
    if home.file.imports().any(|source| source.span == *span) {
        return Err("this name comes from the module's path: give it another with `as`".to_owned());
    }
    if home.text.source.text().get(span.range()) != Some(word) {
        return Err(format!("`{word}` is given by the language"));
    }
    if let (Item::Declared(home, binding), None) = (&mention.named.item, &mention.named.alias) {
        if home.resolution.binding(*binding).kind == BindingKind::Import {
            return Err(format!("the import of `{word}` finds nothing"));
        }
        if is_field(home, *span) {
            return Err(format!(
                "`{word}` is a field, and not every `.{word}` can be traced to it"
            ));
        }
    }
    Ok((mention, declaration))
}

fn is_field(analysis: &Analysis, span: Span) -> bool {
    let mut found = false;
    walk(&analysis.file, |node| {
        if let Node::Statement(statement) = node
            && let StatementKind::Type(declaration) = &statement.kind
        {
            let mut fields = declaration.variants.iter().flat_map(|variant| &variant.fields);
            found |= fields.any(|field| field.name.span == span);
        }
    });
    found
}

/// The names that are both a key and a variable, as in the pattern `{ name }`.
fn shorthands(analysis: &Analysis) -> BTreeSet<Span> {
    let mut found = BTreeSet::new();
    walk(&analysis.file, |node| {
        if let Node::Pattern(pattern) = node
            && let PatternKind::Fields { fields, .. } = &pattern.kind
        {
            found.extend(fields.iter().filter(|(key, it)| key.span == it.span).map(|it| it.0.span));
        }
    });
    found
}

/// Whether each name of a file has the same binding after `edits`, so that none hides another.
fn means_the_same_after(project: &Project, before: &Analysis, edits: &[(Span, String)]) -> bool {
    let mut code = before.text.source.text().to_owned();
    edits.iter().rev().for_each(|(span, new)| code.replace_range(span.range(), new));
    let (after, _) = project.load(Text::new("", &code), before.module.path(), Purpose::Run);
    let meanings = |analysis: &Analysis| {
        let mut meanings = Vec::<Meaning>::new();
        walk(&analysis.file, |node| {
            if let Node::Name(name, _) = node {
                meanings.push(analysis.resolution.meaning(name));
            }
        });
        meanings
    };
    let exports = |analysis: &Analysis| {
        analysis.resolution.exports.iter().map(|it| &it.name).collect::<BTreeSet<_>>().len()
    };
    after.module.syntax.errors.is_empty()
        && after.module.own_findings.len() <= before.module.own_findings.len()
        && exports(&after) == exports(before)
        && meanings(&after) == meanings(before)
}
