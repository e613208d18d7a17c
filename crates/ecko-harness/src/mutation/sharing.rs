//! Whether one case of a file could leave something behind for another to find.
//!
//! Values never change, so that takes an assignment to an outer variable, a handle, or state in the
//! library. In doubt the answer is yes, which only costs time: the whole file is then run.

use ecko_check::{Meaning, Resolution};
use ecko_project::{Module, Origin};
use ecko_syntax::ast::{Function, Name, NodeId};
use ecko_syntax::visit::{self, Role, Visitor};

/// The modules that keep nothing between calls, other than through [`KEEPERS`] and through deeds.
const FORGETFUL: [&str; 19] = [
    "defaults", "encoding", "fmt", "fs", "hash", "http", "image", "json", "llm", "math", "os",
    "random", "re", "str", "test", "time", "toml", "uuid", "yaml",
];
const KEEPERS: [&str; 9] =
    ["before_all", "cell", "channel", "open", "seed", "session", "set_env", "stream", "unset_env"];

pub(super) fn may_share_state(module: &Module) -> bool {
    match &module.origin {
        Origin::Native(name) => {
            !name.strip_prefix("std.").is_some_and(|it| FORGETFUL.contains(&it))
        }
        Origin::Host(_) => true,
        Origin::File(_) | Origin::Text => {
            let mut search = Search { resolution: &module.resolution, owner: None, found: false };
            search.block(&module.syntax.file.body);
            search.found
        }
    }
}

/// Whether its deeds may come from several threads. A needless yes only has a mutant wait a while.
pub(super) fn may_start_tasks(module: &Module) -> bool {
    ["async", "pmap", "std.bg"].iter().any(|word| module.syntax.source.text().contains(word))
}

struct Search<'a> {
    resolution: &'a Resolution,
    owner: Option<NodeId>,
    found: bool,
}

impl Visitor<'_> for Search<'_> {
    fn function(&mut self, function: &Function) {
        self.found |= function.is_async;
        let outer = self.owner.replace(function.id);
        visit::walk_function(self, function);
        self.owner = outer;
    }

    fn name(&mut self, name: &Name, role: Role) {
        self.found |= match (role, self.resolution.meaning(name)) {
            (Role::Assigned, Meaning::Uses(id)) => self.resolution.binding(id).owner != self.owner,
            (Role::Assigned, Meaning::Builtin) => true,
            (Role::Value, Meaning::Builtin)
            | (Role::FieldOf(_) | Role::ItemOf(_) | Role::LabelOf(_), _) => {
                KEEPERS.contains(&name.text.as_str())
            }
            _ => false,
        };
    }
}
