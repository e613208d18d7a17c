//! What a host or the environment decides about model calls.

use std::sync::Arc;

use ecko_ai::{Keys, Provider, Settings};
use ecko_eval::{Error, Result, Runtime};

use super::awaited::AnyAsyncProvider;
use crate::Process;

/// As the engine's [state](Runtime::set_state), takes the place of the live providers.
#[derive(Clone)]
pub enum HostProvider {
    /// One that is given a thread.
    Blocking(Arc<dyn Provider>),
    /// One whose futures the script waits for.
    Async(Arc<dyn AnyAsyncProvider>),
}

pub(super) fn settings(runtime: &Runtime) -> Result<Settings> {
    check_settings(&runtime.state::<Process>()).map_err(Error::bug)
}

/// Reads the `ECKO_AI_*` settings, or says which one is invalid.
pub fn check_settings(process: &Process) -> Result<Settings, String> {
    Settings::read(&|name| process.variable(name))
}

/// Has the mock answer every call from now on, in the programs that a script starts as well, and
/// takes the keys away. [`Process::set_variable`] sees to it that a script cannot undo this.
pub fn force_mock(process: &Process) {
    process.set_variable(Settings::MOCK, Some("1".into()));
    Keys::VARIABLES.iter().for_each(|name| process.set_variable(name, None));
}
