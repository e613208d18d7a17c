//! Virtual time, and tasks that take turns, for tests.
//!
//! A [`Simulation`] has members: the thread of work that entered it, and the tasks and `pmap`
//! workers that those start. Its time stands still while a member can run, and otherwise jumps to
//! the next timer, as in Go's `testing/synctest`. With a [`Director`], one member runs at a time and
//! the director says which, as in loom and shuttle. Other threads, such as a server's handlers, read
//! its time and wait in real time. Work outside a simulation pays one test at each wait or switch.

mod member;
mod turns;

pub(crate) use self::member::{Member, Recruiter};
pub(crate) use self::turns::Pause;
pub use self::turns::{Director, Simulation, Strand};
