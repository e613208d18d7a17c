//! A model whose every answer, tool call and failure is a choice.

use std::ops::ControlFlow;
use std::time::Duration;

use ecko_ai::schema::{Schema, Shape};
use ecko_ai::{Failure, Mock, Provider, Reason, Reply, Request, Role, Tool, ToolCall};
use ecko_stdlib::ai::Asked;
use ecko_stdlib::encode_json;

use super::choices::hash;
use super::chooser::{Chooser, site_of};
use super::values::{Generator, Hints};
use crate::door::{Result, Vm};

const MAX_TOOL_CALLS: usize = 3;
/// How long a model that times out stays silent, so that a script's own timeout comes first.
const SILENCE: Duration = Duration::from_secs(120);
/// What a model that never fits the type says.
const RAMBLING: &str = "Hmm, that depends on what you mean.";
/// What a stream has given by the time that it breaks or is cut off.
const FIRST_PIECE: &str = "Well, ";

/// How each kind of failure is told, with its reason and HTTP status. Only a stream has the last.
const FAILURES: [(&str, Reason, Option<u16>); 5] = [
    ("the model refuses", Reason::Refusal, None),
    ("the model times out", Reason::Timeout, None),
    ("the reply is cut off", Reason::Length, None),
    ("the provider limits the rate", Reason::Provider, Some(429)),
    ("the stream breaks after its first piece", Reason::Transport, None),
];

fn takes_any_text(shape: &Shape) -> bool {
    match shape {
        Shape::Optional(inner) => takes_any_text(inner),
        _ => matches!(shape, Shape::String | Shape::Any | Shape::Bytes),
    }
}

fn mock(request: &Request) -> Reply {
    Mock.chat(request, &|_| ControlFlow::Continue(())).unwrap_or_default()
}

impl Chooser {
    /// The outcome of a request that no stub answers. `None` leaves it to the mock.
    pub(super) fn improvise(
        &self,
        vm: &mut Vm,
        Asked { request, overlaps, .. }: Asked,
    ) -> Result<Option<Result<Reply, Failure>>> {
        if request.condition.is_some() {
            return Ok(None);
        }
        let site = site_of(vm.call_site().as_ref());
        if let Some(time) = vm.time_to_next_wake().filter(|time| *time < SILENCE)
            && self.lock().branch(hash(site, "slow"), 2)? == 1
        {
            self.tell(vm, || format!("the model takes {} ms", time.as_millis()));
            vm.sleep(time)?;
        }
        if let Some(outcome) = self.mishap(vm, request, hash(site, "failure"))? {
            return Ok(Some(outcome));
        }
        let tool_calls = self.tool_calls(vm, request, overlaps, hash(site, "tool"))?;
        if !tool_calls.is_empty() {
            return Ok(Some(Ok(Reply { tool_calls, ..Reply::default() })));
        }
        self.lock().took_edges |= request.schema.is_none();
        let text = match &request.schema {
            Some(schema) => {
                let json = self.json(vm, schema, &Hints::for_answer(&request.prompt), site)?;
                self.tell(vm, || format!("the model answers {json}"));
                json
            }
            // The mock would ask for the tools that the prompt names.
            None if !request.tools.is_empty() => mock(request).text,
            None => return Ok(None),
        };
        Ok(Some(Ok(Reply::text(text))))
    }

    /// The calls of one round. Asking for a plain tool together with a later one is the same as asking
    /// in turn, so a round goes on only after a tool that `overlaps` with the next.
    fn tool_calls(
        &self,
        vm: &mut Vm,
        request: &Request,
        overlaps: &[bool],
        mut site: u64,
    ) -> Result<Vec<ToolCall>> {
        let made = request.follow_ups.iter().filter(|turn| turn.role == Role::Tool).count();
        let mut calls = Vec::new();
        while made + calls.len() < MAX_TOOL_CALLS && !request.tools.is_empty() {
            let chosen = self.lock().branch(site, request.tools.len() + 1)?;
            let Some(at) = chosen.checked_sub(1) else { break };
            let tool = &request.tools[at];
            let arguments = self.arguments(vm, request, tool, hash(site, &tool.name))?;
            let when = if calls.is_empty() { "" } else { "at the same time, " };
            self.tell(vm, || format!("{when}the model calls {} with {arguments}", tool.name));
            let number = request.history.len() + request.follow_ups.len() + calls.len();
            calls.push(ToolCall {
                id: format!("call_{number}"),
                name: tool.name.clone(),
                arguments,
            });
            if overlaps.get(at) != Some(&true) {
                break;
            }
            site = hash(site, "together");
        }
        Ok(calls)
    }

    /// The outcome, if the request is to go wrong.
    fn mishap(
        &self,
        vm: &mut Vm,
        request: &Request,
        site: u64,
    ) -> Result<Option<Result<Reply, Failure>>> {
        if !self.has_failures {
            return Ok(None);
        }
        let ramble = || Ok(Some(Ok(Reply::text(RAMBLING))));
        if request.follow_ups.iter().any(|turn| turn.content == RAMBLING) {
            return ramble();
        }
        let can_misfit =
            request.schema.as_ref().is_some_and(|schema| !takes_any_text(&schema.root));
        let failures = &FAILURES[..FAILURES.len() - usize::from(!request.stream)];
        let chosen = self.lock().branch(site, 1 + failures.len() + usize::from(can_misfit))?;
        let Some(chosen) = chosen.checked_sub(1) else { return Ok(None) };
        let Some(&(what, reason, status)) = failures.get(chosen) else {
            self.tell(vm, || "the model's answers never fit the type".to_owned());
            return ramble();
        };
        self.tell(vm, || what.to_owned());
        if reason == Reason::Timeout {
            vm.sleep(SILENCE)?;
        }
        // A rate limit that passes changes nothing for a script, so this one is not worth waiting out.
        let retry_after = status.map(|_| Duration::from_secs(3600));
        let has_begun = request.stream && matches!(reason, Reason::Length | Reason::Transport);
        let response = has_begun.then(|| FIRST_PIECE.to_owned());
        Ok(Some(Err(Failure { status, retry_after, response, ..Failure::new(reason, what) })))
    }

    fn arguments(&self, vm: &mut Vm, request: &Request, tool: &Tool, site: u64) -> Result<String> {
        if tool.parameters.raw.is_none() {
            return self.json(vm, &tool.parameters, &Hints::for_arguments(request), site);
        }
        // A JSON Schema is no type, so it gets the one value that the mock has for it.
        self.lock().took_edges = true;
        let naming =
            Request { prompt: tool.name.clone(), tools: vec![tool.clone()], ..Request::default() };
        Ok(mock(&naming).tool_calls.pop().map(|call| call.arguments).unwrap_or_default())
    }

    fn json(&self, vm: &mut Vm, schema: &Schema, hints: &Hints, site: u64) -> Result<String> {
        let (state, enumerates) = (&mut self.lock(), self.enumerates);
        let mut generator = Generator {
            vm,
            state,
            schema,
            constructors: None,
            hints,
            enumerates,
            within: Vec::new(),
        };
        let value = generator.value(&schema.root, site)?;
        Ok(encode_json(vm, "the model's answer", &value, false)?.to_string())
    }
}
