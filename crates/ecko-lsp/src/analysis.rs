//! One file, parsed and resolved, whether or not it is sound.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ecko::native::PREDECLARED;
use ecko::stdlib::BUILTINS;
use ecko::{Builder, Diagnostic, Engine};
use ecko_check::{BindingId, Environment, Member, ModuleInfo, Resolution};
use ecko_syntax::ast::{File, ImportBinds, ImportPath, Name, StatementKind};
use ecko_syntax::{DEFAULT_MAX_DEPTH, Source};

use crate::describe::Description;
use crate::text::Text;

pub(crate) struct Analysis {
    pub text: Text,
    pub path: Option<PathBuf>,
    pub file: File,
    pub resolution: Resolution,
    pub syntax_errors: Vec<Diagnostic>,
    /// The errors that can be found without looking at imports, syntax errors aside.
    pub errors: Vec<Diagnostic>,
    pub descriptions: OnceCell<HashMap<BindingId, Description>>,
}

impl Analysis {
    pub fn new(text: Text, path: Option<&Path>) -> Analysis {
        Analysis::with(text, path, |text, file| {
            ecko_check::resolve(&text.source, file, &Builtins, false)
        })
    }

    /// Also finds what is in sight of the unknown name at `offset`.
    pub fn at(text: Text, path: Option<&Path>, offset: u32) -> Analysis {
        Analysis::with(text, path, |text, file| {
            (ecko_check::resolve_at(&text.source, file, &Builtins, offset), Vec::new())
        })
    }

    fn with(
        text: Text,
        path: Option<&Path>,
        resolve: impl FnOnce(&Text, &File) -> (Resolution, Vec<Diagnostic>),
    ) -> Analysis {
        let (file, syntax_errors) = ecko_syntax::parse(&text.source, DEFAULT_MAX_DEPTH);
        let (resolution, errors) = resolve(&text, &file);
        let path = path.map(Path::to_owned);
        Analysis {
            text,
            path,
            file,
            resolution,
            syntax_errors,
            errors,
            descriptions: OnceCell::new(),
        }
    }

    /// The module that an import takes `binding` from, and the member, unless it is the module.
    pub fn origin(&self, binding: BindingId) -> Option<(&ImportPath, Option<&str>)> {
        let binds = |name: &Name| self.resolution.binding_of(name) == Some(binding);
        self.file.body.statements.iter().find_map(|statement| {
            let StatementKind::Import(import) = &statement.kind else { return None };
            let member = match &import.binds {
                ImportBinds::Module { name, .. } => binds(name).then_some(None)?,
                ImportBinds::Items(items) => {
                    Some(items.iter().find(|item| binds(item.bound()))?.name.text.as_str())
                }
            };
            Some((&import.source.path, member))
        })
    }
}

/// The names in scope everywhere that are not natives.
pub(crate) fn predeclared() -> impl Iterator<Item = &'static str> {
    PREDECLARED.into_iter().chain(["core"])
}

struct Builtins;

impl Environment for Builtins {
    fn builtin(&self, name: &str) -> Option<Member> {
        let native = BUILTINS.get(name).map(|native| Member::Native(native.signature));
        native.or_else(|| predeclared().any(|other| other == name).then_some(Member::Value))
    }

    fn builtin_names(&self) -> Vec<String> {
        let natives = BUILTINS.iter().map(|native| native.signature.name);
        natives.chain(predeclared()).map(String::from).collect()
    }

    fn module(&self, _: &ImportPath) -> Option<&dyn ModuleInfo> {
        None
    }
}

/// For engines that load and check files as the `ecko` command does. They run none.
pub(crate) fn builder() -> Builder {
    Engine::builder().allow_all().keep_state(false).native_module(&ecko_test::MODULE)
}

/// Whether `error` is about a bracket or a string that is still open.
pub(crate) fn is_unclosed(error: &Diagnostic) -> bool {
    error.message.ends_with("is never closed")
}

/// Whether `code` fails to parse only because more has to follow, as after `fn f() {` or `1 +`.
pub fn is_unfinished(code: &str) -> bool {
    let source = Source::new("", code);
    let (_, errors) = ecko_syntax::parse(&source, DEFAULT_MAX_DEPTH);
    let wants_more = |error: &Diagnostic| {
        is_unclosed(error) || error.message.ends_with("found the end of the file")
    };
    !errors.is_empty() && errors.iter().all(wants_more)
}
