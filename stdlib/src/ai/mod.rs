//! The `ai` expression and its relatives, on top of [`ecko_ai`].
//!
//! Every request leaves through [`gate`], which alone decides who answers it. All that is done with
//! a reply is the same for the mock, a test's doubles and a live model.

mod ask;
pub(crate) mod builtins;
mod contract;
mod gate;
pub(crate) mod llm;
mod send;
mod stream;
mod tools;
mod trace;

use std::sync::Arc;

use ecko_ai::{Failure, Keys, Provider, Reply, Request, Settings, ToolCall};
use ecko_eval::{AiHooks, Error, Location, Result, Runtime, Vm};

use crate::Process;

/// What answers `ai` and judges string contracts.
pub static AI: AiHooks = AiHooks {
    ask: ask::ask,
    judge: contract::judge,
    retries: |vm| Ok(settings(vm.runtime())?.max_retries),
};

/// As the engine's [state](Runtime::set_state), takes the place of the live providers.
pub struct HostProvider(pub Arc<dyn Provider>);

/// As the engine's [state](Runtime::set_state), lets a test see and answer model calls.
pub struct Tester(pub Arc<dyn Doubles>);

/// A test's stand-ins for the model. They are asked first, and never open a connection.
pub trait Doubles: Send + Sync {
    /// The double that answers `request`, if any.
    fn for_chat(&self, vm: &mut Vm, request: &Request) -> Result<Option<Arc<dyn Provider>>>;

    /// The double that embeds `texts`, if any.
    fn for_embedding(&self, vm: &mut Vm, texts: &[String]) -> Result<Option<Arc<dyn Provider>>>;

    /// Told of what has happened, whoever answered. `keys` must stay out of anything kept.
    fn observe(&self, vm: &Vm, observed: Observed, keys: &Keys);
}

/// Who answered a request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answerer {
    /// One of a test's doubles.
    Double,
    /// The mock.
    Mock,
    /// A live provider, or the host's.
    Model,
}

/// Something that a [`Doubles`] is told.
pub enum Observed<'a> {
    /// A request, and its outcome.
    Chat(Answerer, &'a Request, &'a Result<Reply, Failure>),
    /// Texts, and their vectors.
    Embedding(Answerer, &'a [String], &'a Result<Vec<Vec<f64>>, Failure>),
    /// A request was given up, or had no provider to go to.
    Unanswered,
    /// A tool is about to run.
    ToolCall(&'a ToolCall),
    /// The tool of this name gave this result or error.
    ToolResult(&'a str, &'a str),
    /// The string contract at this place passed only because there is no model to judge it.
    Unchecked(&'a Location),
}

fn settings(runtime: &Runtime) -> Result<Settings> {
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
