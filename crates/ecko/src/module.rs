//! Modules that the host defines.

use std::sync::Arc;

use ecko_eval::{HostFunction, Linker, Namespace, Shared};

use crate::convert::Raw;
use crate::load::host_module_key;
use crate::{HostFn, Value};

/// Functions and constants that scripts get with `import name`. Vendored packages cannot import
/// it. Clones share the closures, so one module can serve many engines.
///
/// ```
/// use ecko::{Engine, Module};
///
/// let geo = Module::new("geo").constant("EARTH_KM", 6371).define("hypot", f64::hypot);
/// let mut engine = Engine::builder().module(geo).build();
/// assert_eq!(engine.eval::<f64>("import geo\ngeo.hypot(3, 4)")?, 5.0);
/// # Ok::<(), ecko::Error>(())
/// ```
#[derive(Clone)]
pub struct Module {
    name: String,
    members: Vec<(String, Member)>,
}

#[derive(Clone)]
enum Member {
    Function(Arc<HostFunction>),
    Constant(Value),
}

impl Module {
    /// An empty module. The name may have dots, as in `app.orders`.
    pub fn new(name: &str) -> Module {
        Module { name: name.to_owned(), members: Vec::new() }
    }

    /// Adds a function.
    pub fn define<Kind>(mut self, name: &str, function: impl HostFn<Kind>) -> Module {
        let dot = if self.name.is_empty() { "" } else { "." };
        let function = function.into_function(&format!("{}{dot}{name}", self.name));
        self.members.push((name.to_owned(), Member::Function(Arc::new(function))));
        self
    }

    /// Adds a constant. [`Value::new`] makes one of any serde type.
    pub fn constant(mut self, name: &str, value: impl Into<Value>) -> Module {
        self.members.push((name.to_owned(), Member::Constant(value.into())));
        self
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|(name, _)| name.as_str())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// Makes it importable. The members of a module with no name need no import.
    pub(crate) fn install(self, linker: &mut Linker) {
        let members = self.members.into_iter().map(|(name, member)| match member {
            Member::Function(function) => (name, Raw::Function(function.into())),
            Member::Constant(value) => (name, (*value.0).clone()),
        });
        if self.name.is_empty() {
            return members.for_each(|(name, value)| linker.define(&name, value));
        }
        let members = members.map(|(name, value)| (name.into(), value));
        let namespace = Shared::new(Namespace::of_values(&self.name, members));
        linker.loaded.insert(host_module_key(&self.name), namespace);
    }
}
