//! One node of the graph, and what can be learned by following its imports.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ecko_check::{Interface, Resolution, Types};
use ecko_syntax::ast::{self, ImportPath, ImportSource};
use ecko_syntax::{Diagnostic, Location, Severity, Source, with_stack};
use ecow::EcoString;
use foldhash::HashSet;

use crate::{BuiltIn, Grants};

/// A module that has been parsed and checked, whether or not it is sound. It never changes.
pub struct Module {
    /// Modules with the same key are the same module, and run once.
    pub key: String,
    /// The name that it prints with.
    pub name: EcoString,
    /// Where it came from.
    pub origin: Origin,
    /// What it may do.
    pub grants: Arc<Grants>,
    /// Its text and tree. A module of natives alone has empty ones.
    pub syntax: Syntax,
    /// What each of its names means.
    pub resolution: Arc<Resolution>,
    /// One for each `import` and re-export, in order.
    pub imports: Vec<Import>,
    /// The names that it uses without declaring them, other than the language's natives.
    pub outer_names: HashSet<EcoString>,
    /// What the checks found in its own text. After a syntax error, some may be due to that.
    pub own_findings: Vec<Diagnostic>,
    /// What is known of its expressions, if it was loaded for an editor.
    pub types: Option<Types>,
    pub(crate) part_of: Option<BuiltIn>,
    pub(crate) interface: OnceLock<Option<Arc<Interface>>>,
    pub(crate) is_sound: bool,
}

/// Where a module came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The file at this canonical path.
    File(PathBuf),
    /// Text that was handed in.
    Text,
    /// The module of natives with this name.
    Native(EcoString),
    /// The module that the host defined with this name.
    Host(EcoString),
}

/// A text and its tree.
#[derive(Clone)]
pub struct Syntax {
    /// The text.
    pub source: Arc<Source>,
    /// The tree, with as much of a broken text as could be read.
    pub file: Arc<ast::File>,
    /// Why it does not parse.
    pub errors: Vec<Diagnostic>,
    pub(crate) max_depth: usize,
}

impl Syntax {
    pub(crate) fn parse(source: Arc<Source>, max_depth: usize) -> Syntax {
        let (file, errors) = ecko_syntax::parse(&source, max_depth);
        Syntax { source, file: Arc::new(file), errors, max_depth }
    }

    pub(crate) fn empty(name: &str, errors: Vec<Diagnostic>) -> Syntax {
        Syntax { source: Source::new(name, ""), file: Arc::default(), errors, max_depth: 0 }
    }

    pub(crate) fn error_at(&self, import: &ImportSource, message: String) -> Diagnostic {
        Diagnostic::error(message).at(Location { source: self.source.clone(), span: import.span })
    }
}

/// An edge of the graph.
pub struct Import {
    /// As it is written.
    pub source: ImportSource,
    /// What it leads to, or why it leads nowhere.
    pub target: Result<Arc<Module>, Box<Diagnostic>>,
    /// The manifests that decided that.
    pub manifests: Vec<PathBuf>,
}

impl Import {
    /// What it leads to.
    pub fn module(&self) -> Option<&Arc<Module>> {
        self.target.as_ref().ok()
    }
}

pub(crate) fn is_error(finding: &Diagnostic) -> bool {
    finding.severity == Severity::Error
}

impl Module {
    /// Whether it may be run: neither it nor anything that it imports has an error.
    pub fn is_sound(&self) -> bool {
        self.is_sound
    }

    /// Its canonical path, if it is a file.
    pub fn path(&self) -> Option<&Path> {
        if let Origin::File(path) = &self.origin { Some(path) } else { None }
    }

    /// What `import path` gives in this module.
    pub fn imported(&self, path: &ImportPath) -> Option<&Arc<Module>> {
        self.imports.iter().find(|import| import.source.path == *path)?.module()
    }

    /// Itself and all that it imports, directly or not, each once.
    pub fn reachable(&self) -> Vec<&Module> {
        let (mut found, mut seen, mut next) = (vec![self], HashSet::default(), 0);
        while let Some(&module) = found.get(next) {
            let imported = module.imports.iter().filter_map(Import::module);
            found.extend(imported.filter(|it| seen.insert(&it.key)).map(Arc::as_ref));
            next += 1;
        }
        found
    }

    /// The canonical paths of the files that its imports depend on: modules and manifests.
    pub fn files(&self) -> Vec<PathBuf> {
        let imports = self.reachable().into_iter().flat_map(|module| &module.imports);
        let paths = imports.flat_map(|import| {
            let manifests = import.manifests.iter().map(PathBuf::as_path);
            manifests.chain(import.module().and_then(|module| module.path()))
        });
        let mut seen = HashSet::default();
        paths.filter(|path| seen.insert(*path)).map(Path::to_owned).collect()
    }

    /// What is wrong with it, after the errors in what it imports. Syntax errors hide the rest.
    pub fn findings(&self) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        self.report(&mut HashSet::default(), &mut findings);
        findings
    }

    /// For each import in turn, the errors that it is the first to lead to.
    pub fn errors_by_import(&self) -> impl Iterator<Item = (&Import, Vec<Diagnostic>)> {
        let mut seen = HashSet::default();
        self.imports.iter().map(move |import| {
            let mut errors = Vec::new();
            self.report_import(import, &mut seen, &mut errors);
            (import, errors)
        })
    }

    fn report<'a>(&'a self, seen: &mut HashSet<&'a str>, findings: &mut Vec<Diagnostic>) {
        if !self.syntax.errors.is_empty() {
            return findings.extend_from_slice(&self.syntax.errors);
        }
        self.imports.iter().for_each(|import| self.report_import(import, seen, findings));
        findings.extend_from_slice(&self.own_findings);
    }

    fn report_import<'a>(
        &self,
        import: &'a Import,
        seen: &mut HashSet<&'a str>,
        findings: &mut Vec<Diagnostic>,
    ) {
        match &import.target {
            Err(problem) => findings.push(Diagnostic::clone(problem)),
            Ok(module) if module.is_sound || !seen.insert(&module.key) => {}
            Ok(module) => {
                if !module.syntax.errors.is_empty() {
                    let written = import.source.path.written();
                    let message = format!("import '{written}' resolves but does not parse");
                    let error = self.syntax.error_at(&import.source, message);
                    findings.push(error.rule("unparsable-import"));
                }
                with_stack(|| module.report(seen, findings));
            }
        }
    }
}

impl Drop for Module {
    /// A chain of imports can be of any length.
    fn drop(&mut self) {
        if !self.imports.is_empty() {
            let imports = std::mem::take(&mut self.imports);
            with_stack(|| drop(imports));
        }
    }
}
