//! Modules that the host defines.

use std::sync::Arc;

use ecko_eval::{HostFunction, Linker, Namespace, Shared};

use crate::convert::Raw;
use crate::declaration::Declaration;
use crate::host_type::Described;
use crate::load::host_module_key;
use crate::{HostFn, HostType, Value};

/// Functions, constants and types that scripts get with `import name`. Vendored packages cannot import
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
    pub(crate) doc: String,
    pub(crate) members: Vec<(Declaration, Member)>,
}

#[derive(Clone)]
pub(crate) enum Member {
    Function(Arc<HostFunction>),
    Constant(Value),
    Type(&'static Described),
    /// A variable that the host will set. Only the definitions know of it.
    Variable,
}

impl Module {
    /// An empty module. The name may have dots, as in `app.orders`.
    pub fn new(name: &str) -> Module {
        Module { name: name.to_owned(), doc: String::new(), members: Vec::new() }
    }

    /// Adds a function. For the [definitions](crate::Builder::definitions), `name` may go on as the
    /// head of an Ecko function does: `"find(id)"`, or `"find(id) -> { name: String }"`.
    pub fn define<Kind>(self, name: &str, function: impl HostFn<Kind>) -> Module {
        let declaration = Declaration::of_function(name, &function);
        let dot = if self.name.is_empty() { "" } else { "." };
        let function = function.into_function(&format!("{}{dot}{}", self.name, declaration.name()));
        self.with(declaration, Member::Function(Arc::new(function)))
    }

    /// Adds a constant. [`Value::new`] makes one of any serde type.
    pub fn constant(self, name: &str, value: impl Into<Value>) -> Module {
        self.with(Declaration::new(name), Member::Constant(value.into()))
    }

    /// Adds the name of a host type, for annotations and the definitions.
    pub fn host_type<T: HostType>(self) -> Module {
        let described = Described::of::<T>();
        self.with(Declaration::new(described.class.name), Member::Type(described))
    }

    /// Documents the member that was added last, in Markdown; before any, the module.
    pub fn doc(mut self, doc: &str) -> Module {
        *self.members.last_mut().map_or(&mut self.doc, |(last, _)| &mut last.doc) = doc.to_owned();
        self
    }

    pub(crate) fn with(mut self, declaration: Declaration, member: Member) -> Module {
        self.members.push((declaration, member));
        self
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let present = self.members.iter().filter(|(_, member)| !matches!(member, Member::Variable));
        present.map(|(declaration, _)| declaration.name())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// Makes it importable. The members of a module with no name need no import.
    pub(crate) fn install(self, linker: &mut Linker) {
        let (mut values, mut types) = (Vec::new(), Vec::new());
        for (declaration, member) in &self.members {
            let name = declaration.name();
            match member {
                Member::Function(it) => values.push((name, Raw::Function(it.clone().into()))),
                Member::Constant(value) => values.push((name, (*value.0).clone())),
                Member::Type(_) => types.push(name),
                Member::Variable => {}
            }
        }
        if self.name.is_empty() {
            types.into_iter().for_each(|name| linker.define_host_type(name));
            return values.into_iter().for_each(|(name, value)| linker.define(name, value));
        }
        let values = values.into_iter().map(|(name, value)| (name.into(), value));
        let mut namespace = Namespace::of_values(&self.name, values);
        types.into_iter().for_each(|name| namespace.add_host_type(name));
        linker.loaded.insert(host_module_key(&self.name), Shared::new(namespace));
    }
}
