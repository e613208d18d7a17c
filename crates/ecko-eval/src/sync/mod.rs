//! Tasks, parallel work, and the handles that they share.

mod aside;
mod cell;
mod channel;
#[cfg(feature = "async")]
mod fibers;
mod future;
mod image;
mod parallel;
mod roster;
mod scheduler;
mod simulation;
mod snapshot;
mod task;
mod wait;

pub use self::cell::Cell;
pub use self::channel::Channel;
#[cfg(feature = "async")]
pub(crate) use self::fibers::{Fibers, Parked};
pub use self::future::HostFuture;
pub use self::image::{Image, Invocation};
pub(crate) use self::parallel::Helpers;
pub(crate) use self::roster::Roster;
pub(crate) use self::scheduler::Scheduler;
pub use self::simulation::{Director, Simulation, Strand};
pub use self::snapshot::Snapshot;
pub use self::task::{Task, TaskStatus, Unawaited};
pub(crate) use self::wait::Places;
pub use self::wait::Waiters;
