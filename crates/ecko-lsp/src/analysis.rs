//! One module of the graph, as the editor looks at it.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use ecko_check::{BindingId, Resolution, Types};
use ecko_project::Module;
use ecko_syntax::ast::{File, ImportBinds, ImportItem, ImportPath, Name, StatementKind};
use ecko_syntax::{DEFAULT_MAX_DEPTH, Source};

use crate::describe::Description;
use crate::text::Text;

pub(crate) struct Analysis {
    pub module: Arc<Module>,
    pub text: Text,
    pub file: Arc<File>,
    pub resolution: Arc<Resolution>,
    pub descriptions: OnceCell<HashMap<BindingId, Description>>,
}

impl Analysis {
    /// `text` is that of the module, as the editor counts positions in it.
    pub fn new(module: Arc<Module>, text: Text) -> Analysis {
        let (file, resolution) = (module.syntax.file.clone(), module.resolution.clone());
        Analysis { module, text, file, resolution, descriptions: OnceCell::new() }
    }

    /// Only the file that a request is about has them, not those that it imports.
    pub fn types(&self) -> Option<&Types> {
        self.module.types.as_ref()
    }

    /// The module that an import takes `binding` from, and the item, unless it is the module.
    pub fn origin(&self, binding: BindingId) -> Option<(&ImportPath, Option<&ImportItem>)> {
        let binds = |name: &Name| self.resolution.binding_of(name) == Some(binding);
        self.file.body.statements.iter().find_map(|statement| {
            let StatementKind::Import(import) = &statement.kind else { return None };
            let item = match &import.binds {
                ImportBinds::Module { name, .. } => binds(name).then_some(None)?,
                ImportBinds::Items(items) => Some(items.iter().find(|item| binds(item.bound()))?),
            };
            Some((&import.source.path, item))
        })
    }
}

/// Whether `code` fails to parse only because more has to follow, as after `fn f() {` or `1 +`.
pub fn is_unfinished(code: &str) -> bool {
    let source = Source::new("", code);
    let (_, errors) = ecko_syntax::parse(&source, DEFAULT_MAX_DEPTH);
    !errors.is_empty() && errors.iter().all(|error| error.kind.wants_more())
}
