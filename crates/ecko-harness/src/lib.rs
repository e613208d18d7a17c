//! `std.test`, and all else that happens in a test process.
//!
//! `worker` builds the engine, and `file` runs the file in it. `scopes` runs each case as the file
//! declares it, between its hooks. A `case` collects what goes wrong, and the `session` sends that
//! to the runner. `search` runs a case many times. The evaluator is reached through `door` alone.

mod assertions;
mod attachments;
mod case;
mod clock;
mod compare;
mod declarations;
mod diff;
mod door;
mod doubles;
mod file;
mod layout;
mod module;
mod mutation;
mod narration;
mod observer;
mod outline;
mod preloaded;
mod progress;
mod scenario;
mod scopes;
mod search;
mod selection;
mod session;
mod sightings;
mod snapshot_store;
mod snapshots;
mod step;
mod tools;
mod trail;
mod worker;

pub use self::module::MODULE;
pub use self::mutation::{Fork, Offspring, subject};
pub use self::outline::Outline;
pub use self::preloaded::Preloaded;
pub use self::session::Channel;
pub use self::worker::{Harness, Stage, imports_of};
