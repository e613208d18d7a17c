//! A scripted model: which requests it matches, and what it answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ecko::ai::{Failure as AiFailure, Mock, Provider, Reason, Reply, Request, ToolCall};
use ecko::stdlib::encode_json;
use ecko_events::event::{Detail, Failure, Place};
use ecko_events::text;

use super::model::describe;
use super::{Double, evaluate, fields_of};
use crate::case::Case;
use crate::door::{Error, List, Map, Portable, Result, Value, Vm};

/// How many prompts are shown beside a stub that matched none.
const PROMPTS_SHOWN: usize = 5;

pub(crate) struct Stub {
    script: Arc<Script>,
    /// The requests that it has matched, and the replies that it has given.
    matched: AtomicUsize,
    replied: AtomicUsize,
}

struct Script {
    pattern: Portable,
    tool_calls: Vec<ToolCall>,
    ending: Ending,
}

/// What follows the tool calls.
enum Ending {
    Mock,
    Always(Portable),
    InTurn(Portable<List>),
    Fails(AiFailure),
}

impl Stub {
    pub fn new(
        vm: &mut Vm,
        pattern: &Value,
        reply: Option<&Value>,
        replies: Option<&List>,
        error: Option<&Value>,
        tools: Option<&List>,
    ) -> Result<Stub> {
        if !matches!(pattern, Value::Str(_) | Value::Function(_)) {
            return Err(Error::bug(format!(
                "a stub matches by a string or a function, got {}",
                pattern.type_name()
            )));
        }
        let ending = match (reply, replies, error) {
            (None, None, None) => Ending::Mock,
            (Some(reply), None, None) => Ending::Always(Portable::new(reply.clone())),
            (None, Some(replies), None) => Ending::InTurn(Portable::new(replies.clone())),
            (None, None, Some(error)) => Ending::Fails(read_failure(error)?),
            _ => return Err(Error::bug("a stub takes one of a reply, `replies` and `error`")),
        };
        let tools = tools.into_iter().flat_map(|tools| tools.iter()).enumerate();
        let tool_calls =
            tools.map(|(index, tool)| read_tool_call(vm, index, tool)).collect::<Result<_>>()?;
        Ok(Stub::of(Arc::new(Script {
            pattern: Portable::new(pattern.clone()),
            tool_calls,
            ending,
        })))
    }

    fn of(script: Arc<Script>) -> Stub {
        Stub { script, matched: AtomicUsize::new(0), replied: AtomicUsize::new(0) }
    }

    pub fn renewed(&self) -> Stub {
        Stub::of(self.script.clone())
    }

    pub fn add_to(self, case: &Case, made_at: Option<Place>) {
        case.add_double(Double::Stub(self), made_at);
    }

    pub(super) fn if_unused<'a>(&self, prompts: impl Iterator<Item = &'a str>) -> Option<Failure> {
        let shown = |prompt: &str| {
            Detail::Note(format!("asked: {}", Value::from(&*text::cut(prompt, 200)).inspect()))
        };
        (self.matched.load(Ordering::Relaxed) == 0).then(|| Failure {
            details: prompts.take(PROMPTS_SHOWN).map(shown).collect(),
            ..Failure::new(format!("the stub for {} was never used", self.script.pattern.brief()))
        })
    }

    pub(super) fn matches(&self, vm: &mut Vm, request: &Request) -> Result<bool> {
        match (&*self.script.pattern, &request.condition) {
            // A broad stub is not meant to judge contracts, which pass offline unless one is named.
            (pattern, Some(condition)) => Ok(pattern.as_str() == Some(condition)),
            (Value::Function(_), None) => {
                Ok(evaluate(vm, &self.script.pattern, |vm| describe(vm, request, None))?
                    .is_truthy())
            }
            (pattern, None) => {
                Ok(pattern.as_str().is_some_and(|text| request.prompt.contains(text)))
            }
        }
    }

    pub(super) fn answer(
        &self,
        vm: &mut Vm,
        case: &Case,
        request: &Request,
    ) -> Result<Result<Reply, AiFailure>> {
        let Script { pattern, tool_calls, ending } = &*self.script;
        let refuse = |vm: &Vm, what| {
            case.refuse(vm, Failure::new(format!("the stub for {} {what}", pattern.brief())))
        };
        self.matched.fetch_add(1, Ordering::Relaxed);
        if !tool_calls.is_empty() && !request.has_tool_results() {
            if request.tools.is_empty() {
                return Err(refuse(vm, "asks for tools, but the call has none".to_owned()));
            }
            return Ok(Ok(Reply { tool_calls: tool_calls.clone(), ..Reply::default() }));
        }
        let reply = match ending {
            Ending::Mock => {
                let reply = Mock.chat(request, &|_| std::ops::ControlFlow::Continue(()));
                return Ok(reply.map(|reply| Reply::text(reply.text)));
            }
            Ending::Fails(failure) => return Ok(Err(failure.clone())),
            Ending::Always(reply) => reply,
            Ending::InTurn(replies) => {
                let next = replies.get().get(self.replied.fetch_add(1, Ordering::Relaxed)).cloned();
                &next.ok_or_else(|| {
                    refuse(vm, format!("ran out of replies after {}", replies.len()))
                })?
            }
        };
        Ok(Ok(Reply::text(match evaluate(vm, reply, |vm| describe(vm, request, None))? {
            Value::Str(text) => text.to_string(),
            value => encode_json(vm, "test.stub_ai", &value, false)?.to_string(),
        })))
    }
}

fn read_failure(error: &Value) -> Result<AiFailure> {
    if let Some(message) = error.as_str() {
        return Ok(AiFailure::new(Reason::Provider, message));
    }
    let fields = fields_of("a stub's error", error, &["message", "status", "reason"])?;
    let reason =
        fields.get("reason").map(|reason| serde_json::from_value(reason.to_string().into()));
    let reason = reason
        .transpose()
        .map_err(|problem| Error::bug(format!("a stub's `reason`: {problem}")))?;
    let message =
        fields.get("message").map_or_else(|| "the provider failed".to_owned(), Value::to_string);
    let status = fields.get("status").map(super::fixtures::read_status).transpose()?;
    Ok(AiFailure { status, ..AiFailure::new(reason.unwrap_or(Reason::Provider), message) })
}

fn read_tool_call(vm: &mut Vm, index: usize, tool: &Value) -> Result<ToolCall> {
    let fields = fields_of("a stub's tool", tool, &["name", "args"])?;
    let name = fields
        .get("name")
        .and_then(Value::as_str)
        .ok_or_else(|| Error::bug("a stub's tool needs a `name`"))?;
    let arguments = match fields.get("args").unwrap_or(&Map::new().into()) {
        arguments @ Value::Map(_) => encode_json(vm, "test.stub_ai", arguments, false)?.to_string(),
        other => {
            return Err(Error::bug(format!(
                "a tool's `args` are a map by name, got {}",
                other.type_name()
            )));
        }
    };
    Ok(ToolCall { id: format!("call_{index}"), name: name.to_owned(), arguments })
}
