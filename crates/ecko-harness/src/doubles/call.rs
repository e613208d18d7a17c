//! A request to a model, as a test sees it.

use std::sync::Arc;

use ecko_ai::{Message, Reply, Request};
use ecko_stdlib::ai::{Files, entries};
use ecko_stdlib::decode_json;
use parking_lot::Mutex;

use crate::door::{List, Result, Value, Vm, map};

/// How many of the latest calls are tried for a history to share, as conversations may alternate.
const LOOKED_BACK: usize = 16;

#[derive(Clone)]
pub(super) struct Call {
    /// Without its history and follow-ups.
    pub request: Request,
    /// Its history is the first so many of these turns. The calls of one conversation share them,
    /// or memory would grow with the square of its length.
    history: (Arc<Mutex<Vec<Message>>>, usize),
    pub reply: Option<Reply>,
    /// The turn that asked for tools and their results, once they have run.
    pub round: Vec<Message>,
}

impl Call {
    pub fn new(request: &Request, reply: Option<Reply>, earlier: &[Call]) -> Call {
        let mut request = request.clone();
        let history = std::mem::take(&mut request.history);
        request.follow_ups = Vec::new();
        let agrees = |turns: &&Arc<Mutex<Vec<Message>>>| {
            turns.lock().iter().zip(&history).all(|(a, b)| a == b)
        };
        let mut latest = earlier.iter().rev().take(LOOKED_BACK).map(|call| &call.history.0);
        let turns = latest.find(agrees).cloned().unwrap_or_default();
        let (length, known) = (history.len(), turns.lock().len());
        turns.lock().extend(history.into_iter().skip(known));
        Call { request, history: (turns, length), reply, round: Vec::new() }
    }

    /// Whether `round` is what came of this request's reply.
    pub fn led_to(&self, prompt: &str, round: &[Message]) -> bool {
        let asked = |reply: &Reply| reply.tool_calls.starts_with(&round[0].tool_calls);
        self.round.is_empty()
            && self.request.prompt == prompt
            && self.reply.as_ref().is_some_and(asked)
    }

    pub fn describe(&self, vm: &Vm) -> Result<Value> {
        let history = self.history.0.lock()[..self.history.1].to_vec();
        let request = Request { history, ..self.request.clone() };
        describe(vm, &request, self.reply.as_ref(), &self.round)
    }
}

/// A request that has not been answered yet.
pub(super) fn pending(vm: &Vm, request: &Request) -> Result<Value> {
    describe(vm, request, None, &[])
}

/// The keys that only some calls have are left out of the others, which so compare in a line.
fn describe(vm: &Vm, request: &Request, reply: Option<&Reply>, round: &[Message]) -> Result<Value> {
    let decode = |json: String| decode_json(vm.runtime(), "test.ai_calls", &json, false);
    let mut call = map! {
        "prompt" => request.prompt.as_str(),
        "schema" => request.schema.as_ref().map(|schema| decode(schema.to_json())).transpose()?,
        "model" => request.model.as_str(),
        "tools" => request.tools.iter().map(|tool| tool.name.as_str()).collect::<List>(),
        "response" => reply.map(|reply| reply.text.as_str()),
    };
    if !request.tools.is_empty() {
        let results = entries(vm, round, Files::Hashed);
        call.insert("tool_calls", results.iter().skip(1).cloned().collect::<List>());
    }
    if !request.history.is_empty() {
        call.insert("history", entries(vm, &request.history, Files::Hashed));
    }
    if !request.files.is_empty() {
        call.insert("files", request.files.iter().map(|file| file.hash()).collect::<List>());
    }
    if !request.options.is_empty() {
        call.insert("options", decode(serde_json::json!(request.options).to_string())?);
    }
    Ok(call.into())
}
