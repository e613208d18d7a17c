//! Every place that names the same thing, across the editor's folders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ecko_check::BindingKind;
use ecko_project::{MANIFEST, Purpose};
use ecko_syntax::Span;
use ecko_syntax::ast::{Import, ImportBinds, Name, StatementKind};

use crate::analysis::Analysis;
use crate::document::Document;
use crate::items::{Item, Named};
use crate::messages::Location;
use crate::project::Project;
use crate::text::Text;
use crate::walk::{Node, walk};

/// The name that introduces something. Two analyses of one file give equal ones.
#[derive(Clone)]
pub(crate) struct Declaration {
    pub home: Rc<Analysis>,
    pub span: Span,
}

impl PartialEq for Declaration {
    fn eq(&self, other: &Declaration) -> bool {
        self.span == other.span && self.home.module.origin == other.home.module.origin
    }
}

/// One name in a file, and what it leads to.
pub(crate) struct Mention {
    pub span: Span,
    pub named: Named,
}

impl Mention {
    fn declaration(&self) -> Option<Declaration> {
        let Item::Declared(home, binding) = &self.named.item else { return None };
        Some(Declaration { home: home.clone(), span: home.resolution.binding(*binding).span })
    }

    /// Where its spelling comes from: an alias, or else the declaration.
    pub fn spelling(&self) -> Option<Declaration> {
        let alias = self.named.alias.clone().map(|(home, span)| Declaration { home, span });
        alias.or_else(|| self.declaration())
    }

    fn means_the_same(&self, other: &Mention) -> bool {
        match (&self.named.item, &other.named.item) {
            (Item::Native(one), Item::Native(other)) => one.signature.name == other.signature.name,
            (Item::Host(one), Item::Host(other)) => one.code == other.code,
            (Item::Declared(..), _) => self.declaration() == other.declaration(),
            _ => self.spelling().is_some() && self.spelling() == other.spelling(),
        }
    }

    /// Whether no other file can name it.
    fn is_private(&self) -> bool {
        let Item::Declared(home, binding) = &self.named.item else { return false };
        let binding = home.resolution.binding(*binding);
        !binding.top_level && binding.kind != BindingKind::Parameter
    }
}

/// What each `wanted` name of a file leads to, in order.
pub(crate) fn mentions(
    project: &Project,
    analysis: &Rc<Analysis>,
    wanted: impl Fn(&Name) -> bool,
) -> Vec<Mention> {
    let mut found = Vec::new();
    walk(&analysis.file, |node| {
        if let Node::Name(name, role) = node
            && wanted(name)
            && let Some(named) = project.named(analysis, name, role)
        {
            found.push(Mention { span: name.span, named });
        }
    });
    found.sort_by_key(|mention| mention.span);
    // A record's name declares both a type and a constructor.
    found.dedup_by_key(|mention| mention.span);
    found
}

pub(crate) fn mention_at(
    project: &Project,
    analysis: &Rc<Analysis>,
    offset: u32,
) -> Option<Mention> {
    let is_there = |name: &Name| (name.span.start..=name.span.end).contains(&offset);
    mentions(project, analysis, is_there).pop()
}

/// The files that could mention what `mention`, in `analysis`, does by one of `words`.
pub(crate) fn files_to_search(
    project: &Project,
    folders: &[PathBuf],
    analysis: &Rc<Analysis>,
    mention: &Mention,
    words: &BTreeSet<String>,
) -> Vec<Rc<Analysis>> {
    let Some(here) = analysis.module.path().filter(|_| !mention.is_private()) else {
        return vec![analysis.clone()];
    };
    let mut above = here.ancestors().skip(1);
    let own = above.clone().find(|it| it.join(MANIFEST).is_file()).or(above.next());
    let is_listed =
        folders.iter().filter_map(|it| it.canonicalize().ok()).any(|it| here.starts_with(it));
    let roots = folders.iter().map(PathBuf::as_path).chain(own.filter(|_| !is_listed));
    let on_disk = roots.flat_map(|root| ecko_test::source_files(root).filter_map(Result::ok));
    let mut paths: BTreeSet<_> = on_disk.filter_map(|path| path.canonicalize().ok()).collect();
    paths.extend(project.documents.values().filter_map(|document| document.real.clone()));
    let homes = [mention.declaration(), mention.spelling()].into_iter().flatten();
    paths.extend(homes.filter_map(|it| it.home.module.path().map(Path::to_owned)));

    let analyse = |path: &PathBuf| {
        let text = project.document(path).map(Document::text).or_else(|| Text::read(path))?;
        let is_wanted = words.iter().any(|word| text.source.text().contains(word));
        is_wanted.then(|| project.load(text, Some(path), Purpose::Inspect).0)
    };
    paths.iter().filter_map(analyse).collect()
}

/// Where a file has a name after an `as` in braces.
fn aliases(analysis: &Analysis) -> BTreeSet<Span> {
    let items = analysis.file.body.statements.iter().flat_map(|statement| match &statement.kind {
        StatementKind::Import(Import { binds: ImportBinds::Items(items), .. })
        | StatementKind::Reexport { items: Some(items), .. } => &items[..],
        _ => &[],
    });
    items.filter_map(|item| Some(item.alias.as_ref()?.span)).collect()
}

pub(crate) fn references(
    project: &Project,
    folders: &[PathBuf],
    document: &Document,
    offset: u32,
    with_declaration: bool,
) -> Option<Vec<Location>> {
    let analysis = project.analyse(document);
    let subject = mention_at(project, &analysis, offset)?;
    let word = |home: &Analysis, span: Span| home.text.source.text()[span.range()].to_owned();
    let mut words = BTreeSet::from([word(&analysis, subject.span)]);
    words.extend(subject.declaration().map(|it| word(&it.home, it.span)));
    // Each round may find an alias, under which yet more files can name the same thing.
    loop {
        let (mut locations, mut spellings) = (Vec::new(), words.clone());
        for file in files_to_search(project, folders, &analysis, &subject, &words) {
            let Some(uri) = project.uri(&file) else { continue };
            // A new spelling can only come from an import or a re-export.
            let aliases = aliases(&file);
            let may_be_it =
                |name: &Name| words.contains(&*name.text) || aliases.contains(&name.span);
            for mention in mentions(project, &file, may_be_it) {
                if !subject.means_the_same(&mention) {
                    continue;
                }
                spellings.insert(word(&file, mention.span));
                let here = Declaration { home: file.clone(), span: mention.span };
                if with_declaration || Some(here) != mention.declaration() {
                    let range = file.text.range(mention.span);
                    locations.push(Location { uri: uri.clone(), range });
                }
            }
        }
        if spellings == words {
            return Some(locations);
        }
        words = spellings;
    }
}
