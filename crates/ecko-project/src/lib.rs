//! Manifests, packages, and the module graph with each export's signature.
//!
//! Nothing here runs a script or knows a value. The engine, `ecko check`, the editor and the test
//! runner all learn from one [`Graph`] what an import means, so they cannot disagree.

#![warn(missing_docs)]

mod bundle;
mod confirm;
pub mod definitions;
mod described;
pub mod docs;
mod edited;
mod environment;
mod grants;
mod graph;
mod hints;
mod home;
mod installed;
mod manifest;
mod module;
mod paths;
mod read;
mod world;

pub use self::bundle::Bundle;
pub use self::described::DescribedHost;
pub use self::grants::{Capability, Denial, Grants};
pub use self::graph::{Entry, Graph, Purpose};
pub use self::installed::{INSTALLED, installed_in};
pub use self::manifest::{Dependency, MANIFEST, Manifest, Provenance};
pub use self::module::{Import, Module, Origin, Syntax};
pub use self::paths::{MOST_LINKS, follow_path, resolve_path};
pub use self::read::{Unreadable, read_source};
pub use self::world::{BuiltIn, ModuleText, World};
