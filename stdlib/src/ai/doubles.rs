//! How a test stands in for the model, and hears of what happens in a call.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use ecko_ai::{Failure, Keys, Message, Reply, Request, ToolCall, Via};
use ecko_eval::{Error, Location, Result, Vm};

/// As the engine's [state](ecko_eval::Runtime::set_state), lets a test see and answer model calls.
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
    /// The prompt as a recording of version 1 has it, if the strings piped into it needed quotes.
    pub unquoted_prompt: Option<&'a str>,
    /// For each of the request's tools, whether the later ones of a round start before it has ended.
    pub overlaps: &'a [bool],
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
