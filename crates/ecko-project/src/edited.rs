//! A module with a small change to its text, without loading again what it imports.

use std::sync::{Arc, OnceLock};

use ecko_syntax::Source;

use crate::environment::Outside;
use crate::module::is_error;
use crate::{Import, Module, Syntax, World};

impl Module {
    /// This sound module as it would be with `text`, which must have the same imports.
    pub fn with_text(&self, world: &dyn World, text: &str) -> Module {
        let source = Source::new(self.syntax.source.name(), text);
        let syntax = Syntax::parse(source, self.syntax.max_depth);
        let outside = Outside::new(world, &self.imports, None, &self.grants, false);
        let (resolution, own_findings) =
            ecko_check::resolve(&syntax.source, &syntax.file, &outside, false);
        let copy = |Import { source, target, manifests }: &Import| Import {
            source: source.clone(),
            target: target.clone(),
            manifests: manifests.clone(),
        };
        Module {
            key: self.key.clone(),
            name: self.name.clone(),
            origin: self.origin.clone(),
            grants: self.grants.clone(),
            resolution: Arc::new(resolution),
            imports: self.imports.iter().map(copy).collect(),
            outer_names: outside.outer_names.into_inner(),
            is_sound: syntax.errors.is_empty() && !own_findings.iter().any(is_error),
            own_findings,
            types: None,
            part_of: None,
            interface: OnceLock::new(),
            syntax,
        }
    }
}
