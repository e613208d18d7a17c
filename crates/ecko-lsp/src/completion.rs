//! What can be written at a place.
//!
//! The word under the cursor is replaced with a name that nothing declares. The tree then has a
//! name there even if nothing was typed yet, and its role says what to offer.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use ecko_check::{BUILT_IN_TYPES, BindingId, BindingKind, ExportKind};
use ecko_eval::PREDECLARED;
use ecko_project::{Graph, Purpose};
use ecko_syntax::ast::{ExprKind, ImportPath};
use ecko_syntax::visit::Role;
use ecko_syntax::{CONTEXTUAL_WORDS, DiagnosticKind, RESERVED_WORDS, Span, continues_word};
use lsp_types::{CompletionItem, CompletionItemKind as Kind};

use crate::analysis::Analysis;
use crate::describe::Description;
use crate::document::Documents;
use crate::items::{Item, Members, Module, native_modules};
use crate::markup::Markup;
use crate::project::Project;
use crate::text::Text;
use crate::walk::{Node, walk};

const PLACEHOLDER: &str = "at_the_cursor__";

/// Reserved so that they can be refused with a hint.
const NEVER_OFFERED: [&str; 2] = ["const", "py"];

/// The word that `code` ends with, which may be empty, and the words that it could be the start
/// of. Imports are found from the working directory.
pub fn complete(code: &str) -> (&str, Vec<String>) {
    let typed = &code[code.trim_end_matches(continues_word).len()..];
    let text = Text::new("", code);
    let end = text.source.text().len() as u32;
    let (documents, mut graph) = (Documents::new(), Graph::default());
    let items = completions(&Project::new(&documents, &mut graph), &text, None, end, Markup::Plain);
    (typed, items.into_iter().map(|item| item.label).filter(|it| it.starts_with(typed)).collect())
}

/// In order of their labels. It is left to the editor to match them with what was typed.
pub(crate) fn completions(
    project: &Project,
    text: &Text,
    path: Option<&Path>,
    offset: u32,
    markup: Markup,
) -> Vec<CompletionItem> {
    let (before, after) = text.source.text().split_at(offset as usize);
    let (stem, after) =
        (before.trim_end_matches(continues_word), after.trim_start_matches(continues_word));
    // In `1.`, a fraction is on its way.
    let last_word = |text: &'_ str| text[text.trim_end_matches(continues_word).len()..].to_owned();
    if last_word(before.strip_suffix('.').unwrap_or(before)).starts_with(char::is_numeric) {
        return Vec::new();
    }
    let start = stem.len() as u32;
    let marked = Text::new("", &[stem, PLACEHOLDER, after].concat());
    let (analysis, _) = project.load(marked, path, Purpose::Complete(start));

    let mut offers = Offers { by_name: BTreeMap::new(), markup };
    let holds_cursor = |span: Span| span.range().contains(&(start as usize));
    if let Some(source) = analysis.file.imports().find(|source| holds_cursor(source.span)) {
        if let ImportPath::Named(written) = &source.path {
            offers.modules(project, written.split(PLACEHOLDER).next().unwrap_or_default());
        }
        return offers.finish();
    }
    let mut role = None;
    walk(&analysis.file, |node| match node {
        Node::Name(name, its_role) if name.text == PLACEHOLDER => role = Some(its_role),
        _ => {}
    });
    let host_globals = |are_types: bool| {
        let mut globals = project.host_globals();
        globals.retain(|_, named| (kind_of(&named.item) == Kind::STRUCT) == are_types);
        globals
    };
    match role {
        Some(Role::Value) => {
            offers.keywords();
            offers.words(PREDECLARED.into_iter().chain(["core"]), Kind::CONSTANT);
            offers.members(&project.members(&Module::Core));
            offers.members(&host_globals(false));
            offers.bindings(project, &analysis, analysis.resolution.in_sight.iter().copied());
        }
        Some(Role::Type) => {
            offers.words(BUILT_IN_TYPES, Kind::STRUCT);
            offers.members(&host_globals(true));
            let types =
                (0..analysis.resolution.bindings.len() as u32).map(BindingId).filter(|&id| {
                    let kind = analysis.resolution.binding(id).kind;
                    matches!(kind, BindingKind::Type | BindingKind::Import)
                });
            offers.bindings(project, &analysis, types);
        }
        Some(role) => {
            project.candidates(&analysis, role).inspect(|members| offers.members(members));
            if matches!(role, Role::FieldOf(_) | Role::LabelOf(_)) {
                let fields =
                    offers.by_name.values_mut().filter(|it| it.kind == Some(Kind::VARIABLE));
                fields.for_each(|offer| offer.kind = Some(Kind::FIELD));
            }
        }
        None if stem.ends_with('.') || is_in_prose(&analysis, holds_cursor) => {}
        None => offers.keywords(),
    }
    offers.finish()
}

/// Whether the cursor is in a comment or a string.
fn is_in_prose(analysis: &Analysis, holds_cursor: impl Fn(Span) -> bool) -> bool {
    let mut found = analysis.file.comments.iter().any(|&comment| holds_cursor(comment));
    found |= analysis.module.syntax.errors.iter().any(|it| it.kind == DiagnosticKind::UnclosedText);
    walk(&analysis.file, |node| {
        if let Node::Expr(expr) = node {
            use ExprKind::{Invalid, Literal, Sql, Text};
            found |= matches!(expr.kind, Literal(_) | Text(_) | Sql { .. } | Invalid)
                && holds_cursor(expr.span);
        }
    });
    found
}

/// A later offer hides an earlier one of the same name.
struct Offers {
    by_name: BTreeMap<String, CompletionItem>,
    markup: Markup,
}

impl Offers {
    fn words<'a>(&mut self, words: impl IntoIterator<Item = &'a str>, kind: Kind) {
        for word in words {
            let item =
                CompletionItem { label: word.into(), kind: Some(kind), ..Default::default() };
            self.by_name.insert(word.into(), item);
        }
    }

    fn keywords(&mut self) {
        let words = RESERVED_WORDS.iter().chain(CONTEXTUAL_WORDS).copied();
        self.words(words.filter(|word| !NEVER_OFFERED.contains(word)), Kind::KEYWORD);
    }

    fn item(&mut self, name: &str, item: &Item) {
        let Description { code, doc } = Description::of(item);
        let offer = CompletionItem {
            label: name.into(),
            kind: Some(kind_of(item)),
            detail: Some(code),
            documentation: self.markup.documentation(doc),
            ..Default::default()
        };
        self.by_name.insert(name.into(), offer);
    }

    /// The rest of the name of each module of the library or the host that starts with `written`.
    fn modules(&mut self, project: &Project, written: &str) {
        let natives = native_modules().map(|it| (it.name.to_owned(), Module::Native(it, None)));
        for (name, module) in natives.chain(project.host_modules()) {
            if let Some(rest) = name.strip_prefix(written) {
                self.item(rest, &Item::Module(module));
            }
        }
    }

    fn members(&mut self, members: &Members) {
        members.iter().for_each(|(name, named)| self.item(name, &named.item));
    }

    fn bindings(
        &mut self,
        project: &Project,
        analysis: &Rc<Analysis>,
        bindings: impl Iterator<Item = BindingId>,
    ) {
        for binding in bindings {
            let name = &analysis.resolution.binding(binding).name;
            self.item(name, &project.binding(analysis, binding).item);
        }
    }

    fn finish(self) -> Vec<CompletionItem> {
        // The declaration that is being typed would show the placeholder.
        let tidy = |item: CompletionItem| CompletionItem {
            detail: item.detail.map(|detail| detail.replace(PLACEHOLDER, "")),
            ..item
        };
        self.by_name.into_values().map(tidy).collect()
    }
}

fn kind_of(item: &Item) -> Kind {
    match item {
        Item::Native(_) => Kind::FUNCTION,
        Item::Undeclared(_) => Kind::VARIABLE,
        Item::Module(_) => Kind::MODULE,
        Item::Host(about) => match about.kind {
            ExportKind::Function => Kind::FUNCTION,
            ExportKind::Type => Kind::STRUCT,
            ExportKind::Variant | ExportKind::Module | ExportKind::Variable => Kind::VARIABLE,
        },
        Item::Declared(analysis, binding) => match analysis.resolution.binding(*binding).kind {
            BindingKind::Variable | BindingKind::Parameter => Kind::VARIABLE,
            BindingKind::Function(_) => Kind::FUNCTION,
            BindingKind::Variant(_) => Kind::CONSTRUCTOR,
            BindingKind::Type => Kind::STRUCT,
            BindingKind::Import => Kind::MODULE,
        },
    }
}
