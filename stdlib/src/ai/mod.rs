//! The `ai` expression and its relatives, on top of [`ecko_ai`].
//!
//! Every request leaves through [`gate`], which alone decides who answers it. All that is done with
//! a reply is the same for the mock, a test's doubles and a live model.

mod ask;
mod attempts;
pub(crate) mod builtins;
mod exchange;
mod files;
mod gate;
mod judge;
pub(crate) mod llm;
mod model;
mod prices;
mod send;
mod session;
mod stream;
mod toolbox;
mod tools;
mod trace;
mod transcript;
mod usage;
mod wire;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use ecko_ai::{Failure, Keys, Message, Provider, Reply, Request, Settings, ToolCall, Via};
use ecko_eval::{AiHooks, Error, Location, Result, Runtime, Vm};

pub use self::prices::Prices;
pub use self::transcript::{Files, entries};
use crate::Process;

/// What answers `ai`, and sees to the contracts that involve a model.
pub static AI: AiHooks = AiHooks { ask: ask::ask, judge: judge::judge, ensure: attempts::ensure };

/// As the engine's [state](Runtime::set_state), takes the place of the live providers.
pub struct HostProvider(pub Arc<dyn Provider>);

/// As the engine's [state](Runtime::set_state), lets a test see and answer model calls.
pub struct Tester(pub Arc<dyn Doubles>);

/// A test's stand-ins for the model. They are asked first, and never open a connection. `keys`
/// must stay out of anything that they keep.
pub trait Doubles: Send + Sync {
    /// What a double answers to `asked`, if one does.
    fn chat(&self, vm: &mut Vm, asked: Asked, keys: &Keys) -> Result<Option<Answer>>;

    /// The vectors that a double has for `texts`, if one does.
    fn embed(&self, vm: &mut Vm, texts: &[String], keys: &Keys) -> Result<Option<Vec<Vec<f64>>>>;

    /// Told of what has happened, whoever answered.
    fn observe(&self, vm: &Vm, observed: Observed, keys: &Keys);

    /// The count of the running test's requests, which have a budget of their own.
    fn spent(&self, vm: &Vm) -> Option<Arc<AtomicU64>>;
}

/// A request, and what the script said about its model.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    /// The request.
    pub request: &'a Request,
    /// The operand of `via`, without what the settings fill in.
    pub via: &'a Via,
}

/// Who answered a request, and its outcome.
pub type Answer = (Answerer, Result<Reply, Failure>);

/// Who answered a request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answerer {
    /// A reply that a test wrote out.
    Stub,
    /// What a model said in an earlier run.
    Recording,
    /// The mock.
    Mock,
    /// A live provider, or the host's.
    Model,
}

/// Something that a [`Doubles`] is told.
pub enum Observed<'a> {
    /// A request, and its outcome.
    Chat(Asked<'a>, &'a Answer),
    /// Texts, and their vectors.
    Embedding(Answerer, &'a [String], &'a Result<Vec<Vec<f64>>, Failure>),
    /// A request was given up, or had no provider to go to.
    Unanswered,
    /// A tool is about to run.
    ToolCall(&'a ToolCall),
    /// The turn that asked for tools, and then their results, in the call with this prompt.
    Round(&'a str, &'a [Message]),
    /// A mistake in a tool or in a stub, which the model is about to be told and may well hide.
    Mistake(&'a Error),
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
