//! `ecko test --watch` and `ecko dev`: running again after each save.

mod changes;
mod dev;
mod inputs;
mod own_writes;
mod remarks;
mod suite;

pub use self::dev::dev;
pub(crate) use self::suite::watch;
