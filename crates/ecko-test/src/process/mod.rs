//! Test processes, behind one interface for every platform.
//!
//! A [`Worker`] gets ready once and then takes jobs. On Linux it forks a process for each and never
//! runs user code itself, so no file sees a trace of another. Elsewhere it runs one job and exits.
//!
//! The first workers on Linux are forks of the runner. Any other is this same program run again
//! with the same arguments, which [`is_worker`] tells apart and which must then call [`serve`].

mod child;
mod family;
#[cfg(target_os = "linux")]
mod fork;
mod launch;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
#[cfg(unix)]
mod serve;
#[cfg(target_os = "linux")]
mod zygote;

pub(crate) use child::prepare;
pub(crate) use family::Family;
#[cfg(windows)]
pub(crate) use platform::serve;
pub(crate) use platform::{Worker, describe, hangup_signal, stdout_is_closed};
#[cfg(target_os = "linux")]
pub(crate) use serve::forking::fork_workers;
#[cfg(unix)]
pub(crate) use serve::serve;

#[cfg(not(target_os = "linux"))]
pub(crate) fn fork_workers(
    _: usize,
    _: &launch::Environment,
    _: impl FnOnce() -> ecko_harness::Harness,
) -> Vec<Worker> {
    Vec::new()
}

/// Whether a runner started this process to run test files for it.
pub fn is_worker() -> bool {
    platform::worker_variable().is_some()
}
