//! A scripted model: which requests it matches, and what it answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ecko_ai::{Failure as AiFailure, Mock, Provider, Reason, Reply, Request, ToolCall};
use ecko_events::event::{Detail, Failure};
use ecko_events::text;
use ecko_stdlib::encode_json;

use super::arguments::{evaluate, fields_of, read_status};
use super::{call, misspelling};
use crate::case::Case;
use crate::door::{Error, Handle, List, Map, Object, Portable, Result, Value, Vm};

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
}

/// A reply that is not words. It is a handle, which no reply that a model writes can be.
pub(crate) enum Act {
    Tools(Vec<ToolCall>),
    Failure(AiFailure),
}

impl Object for Act {
    fn type_name(&self) -> &'static str {
        match self {
            Act::Tools(_) => "ai_tools",
            Act::Failure(_) => "ai_error",
        }
    }
}

impl Act {
    /// A round of the `{ name, args }` in `tools`.
    pub fn tools(vm: &mut Vm, tools: &List) -> Result<Value> {
        if tools.is_empty() {
            return Err(Error::bug("a round of tools has at least one { name, args }"));
        }
        Ok(Handle::new(Act::Tools(read_tool_calls(vm, tools)?)).into())
    }

    /// The failure that a message or `{ message, status, reason, quota }` describes.
    pub fn failure(error: &Value) -> Result<Value> {
        Ok(Handle::new(Act::Failure(read_failure(error)?)).into())
    }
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
            (None, None, Some(error)) => Ending::Always(Portable::new(Act::failure(error)?)),
            _ => return Err(Error::bug("a stub takes one of a reply, `replies` and `error`")),
        };
        let tool_calls = tools.map_or(Ok(Vec::new()), |tools| read_tool_calls(vm, tools))?;
        let pattern = Portable::new(pattern.clone());
        Ok(Stub::of(Arc::new(Script { pattern, tool_calls, ending })))
    }

    fn of(script: Arc<Script>) -> Stub {
        Stub { script, matched: AtomicUsize::new(0), replied: AtomicUsize::new(0) }
    }

    pub fn renewed(&self) -> Stub {
        Stub::of(self.script.clone())
    }

    /// The failure for a stub that has not been used, or not to its end.
    pub(super) fn if_unused<'a>(&self, prompts: impl Iterator<Item = &'a str>) -> Option<Failure> {
        let stub = format!("the stub for {}", self.script.pattern.brief());
        let shown = |prompt: &str| {
            Detail::Note(format!("asked: {}", Value::from(&*text::cut(prompt, 200)).inspect()))
        };
        if self.matched.load(Ordering::Relaxed) == 0 {
            let details = prompts.take(PROMPTS_SHOWN).map(shown).collect();
            return Some(Failure { details, ..Failure::new(format!("{stub} was never used")) });
        }
        let Ending::InTurn(replies) = &self.script.ending else { return None };
        let replied = self.replied.load(Ordering::Relaxed);
        let next = replies.get().get(replied)?.brief();
        let (number, all) = (replied + 1, replies.len());
        Some(Failure::new(format!("{stub} was never asked for reply {number} of {all}, {next}")))
    }

    pub(super) fn matches(&self, vm: &mut Vm, request: &Request) -> Result<bool> {
        match (&*self.script.pattern, &request.condition) {
            // A broad stub is not meant to judge contracts, which pass offline unless one is named.
            (pattern, Some(condition)) => Ok(pattern.as_str() == Some(condition)),
            (Value::Function(_), None) => {
                Ok(evaluate(vm, &self.script.pattern, |vm| call::pending(vm, request))?.is_truthy())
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
        let ask_for = |vm: &Vm, calls: &[ToolCall]| match request.tools.is_empty() {
            true => Err(refuse(vm, "asks for tools, but the call has none".to_owned())),
            false => Ok(Ok(round(request, calls))),
        };
        self.matched.fetch_add(1, Ordering::Relaxed);
        if !tool_calls.is_empty() && !request.has_tool_results() {
            return ask_for(vm, tool_calls);
        }
        let reply = match ending {
            Ending::Mock => {
                let reply = Mock.chat(request, &|_| std::ops::ControlFlow::Continue(()));
                return Ok(reply.map(|reply| Reply::text(reply.text)));
            }
            Ending::Always(reply) => reply,
            Ending::InTurn(replies) => {
                let next = replies.get().get(self.replied.fetch_add(1, Ordering::Relaxed)).cloned();
                &next.ok_or_else(|| {
                    refuse(vm, format!("ran out of replies after {}", replies.len()))
                })?
            }
        };
        let reply = evaluate(vm, reply, |vm| call::pending(vm, request))?;
        match (reply.as_object::<Act>(), &reply) {
            (Some(Act::Tools(calls)), _) => ask_for(vm, calls),
            (Some(Act::Failure(failure)), _) => Ok(Err(failure.clone())),
            (None, Value::Str(text)) => Ok(Ok(Reply::text(text.as_str()))),
            (None, _) => {
                let json = encode_json(vm, "test.stub_ai", &reply, false)?;
                let parse = |json: &str| serde_json::from_str(json).unwrap_or_default();
                let schema = request.schema.as_ref().map(|schema| parse(&schema.to_json()));
                match schema.and_then(|schema| misspelling::find(&parse(&json), &schema)) {
                    Some((key, field)) => {
                        Err(refuse(vm, format!("gives `{key}`, where the type has `{field}`")))
                    }
                    None => Ok(Ok(Reply::text(json.as_str()))),
                }
            }
        }
    }
}

/// The reply that asks for `calls`, with ids that the conversation has not had.
fn round(request: &Request, calls: &[ToolCall]) -> Reply {
    let turns = request.history.iter().chain(&request.follow_ups);
    let numbers = turns.map(|turn| turn.tool_calls.len()).sum::<usize>()..;
    let numbered =
        |(call, number): (&ToolCall, _)| ToolCall { id: format!("call_{number}"), ..call.clone() };
    Reply { tool_calls: calls.iter().zip(numbers).map(numbered).collect(), ..Reply::default() }
}

fn read_failure(error: &Value) -> Result<AiFailure> {
    if let Some(message) = error.as_str() {
        return Ok(AiFailure::new(Reason::Provider, message));
    }
    let fields = fields_of("a stub's error", error, &["message", "status", "reason", "quota"])?;
    let reason =
        fields.get("reason").map(|reason| serde_json::from_value(reason.to_string().into()));
    let reason = reason
        .transpose()
        .map_err(|problem| Error::bug(format!("a stub's `reason`: {problem}")))?;
    let message =
        fields.get("message").map_or_else(|| "the provider failed".to_owned(), Value::to_string);
    Ok(AiFailure {
        status: fields.get("status").map(read_status).transpose()?,
        is_quota: fields.get("quota").is_some_and(Value::is_truthy),
        ..AiFailure::new(reason.unwrap_or(Reason::Provider), message)
    })
}

fn read_tool_calls(vm: &mut Vm, tools: &List) -> Result<Vec<ToolCall>> {
    tools.iter().map(|tool| read_tool_call(vm, tool)).collect()
}

fn read_tool_call(vm: &mut Vm, tool: &Value) -> Result<ToolCall> {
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
    Ok(ToolCall { id: String::new(), name: name.to_owned(), arguments })
}
