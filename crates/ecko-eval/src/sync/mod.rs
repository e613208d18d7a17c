//! Tasks, parallel work, and the handles that they share.

mod aside;
mod cell;
mod channel;
mod parallel;
mod roster;
mod scheduler;
mod simulation;
mod snapshot;
mod task;
mod wait;

pub use self::cell::Cell;
pub use self::channel::Channel;
pub(crate) use self::roster::Roster;
pub(crate) use self::scheduler::Scheduler;
pub use self::simulation::{Director, Simulation, Strand};
pub use self::snapshot::Snapshot;
pub use self::task::{Task, TaskStatus, Unawaited};
pub(crate) use self::wait::Places;
pub use self::wait::Waiters;
