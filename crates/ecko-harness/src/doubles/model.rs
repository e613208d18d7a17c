//! Doubles for the model: `test.stub_ai`, `test.ai_calls` and `test.replay`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ecko::ai::{Failure as AiFailure, Keys, Listener, Provider, Reply, Request};
use ecko::stdlib::ai::{Answerer, Doubles, Observed};
use ecko::stdlib::decode_json;
use ecko_events::event::{Failure, Note, Party};
use ecko_events::protocol::Message;
use ecko_events::text;

use super::recording::Replay;
use super::stub::Stub;
use super::{Double, Interceptor};
use crate::case::Case;
use crate::door::{List, Native, Result, Value, Vm, map, native};

pub(crate) static NATIVES: &[&Native] = &[&STUB_AI, &AI_CALLS, &REPLAY];

/// Answers the model calls whose prompt contains `pattern`, or for which `pattern(call)` holds.
///
/// `reply` is text, a value, or a function of the call, and goes through coercion and contracts
/// like a model's. `replies` gives one for each request in turn. `error` is a provider's failure:
/// its message, or `{ message, status, reason }`. `tools` lists the `{ name, args }` that the model
/// asks for first. A string contract is judged by a stub whose pattern is its whole condition.
///
/// The case fails if it runs out of replies, or never uses a stub that it made.
///
/// ```ecko
/// import std.test
/// type Lane = Billing | Outage
/// test.case("reaches the second variant", fn() {
///     test.stub_ai("Pick a queue", Outage)
///     test.eq(ai[Lane] "Pick a queue", Outage)
/// })
/// ```
#[native(module = "test")]
fn stub_ai(
    vm: &mut Vm,
    pattern: &Value,
    reply: Option<&Value>,
    #[named] replies: Option<&List>,
    #[named] error: Option<&Value>,
    #[named] tools: Option<&List>,
) -> Result<()> {
    let case = Case::required(vm, "stub_ai")?;
    let stub = Stub::new(vm, pattern, reply, replies, error, tools)?;
    stub.add_to(&case, case.session.call_place(vm));
    Ok(())
}

/// The requests that this case has made of a model so far, retries and tool rounds included, as
/// `{ prompt, schema, model, tools, response }`.
///
/// ```ecko
/// import std.test
/// test.case("sends what is piped in", fn() {
///     "No power" |> ai "Summarise"
///     test.eq(test.ai_calls()[0].prompt, "Summarise\n\nNo power")
/// })
/// ```
#[native(module = "test")]
fn ai_calls(vm: &mut Vm) -> Result<List> {
    let calls = Case::required(vm, "ai_calls")?.kit().calls.lock().clone();
    calls.iter().map(|(request, response)| describe(vm, request, response.as_deref())).collect()
}

/// Answers this case's model calls and embeddings from a recording, whose `path` starts at the test
/// file's directory. A call that is not in it fails the case. `ecko --record FILE` makes it.
///
/// ```ecko
/// import std.test
/// test.case("says what was recorded", fn() {
///     path = "{test.temp_dir()}/colour.jsonl"
///     line = { version: 1, kind: "chat", prompt: "Name a colour", occurrence: 1, model: "m", reply: "Teal" }
///     write_file(path, json_encode(line))
///     test.replay(path)
///     test.eq(ai "Name a colour", "Teal")
/// })
/// ```
#[native(module = "test")]
fn replay(vm: &mut Vm, path: &str) -> Result<()> {
    let case = Case::required(vm, "replay")?;
    let replay = Replay::open(&case.session, path)
        .map_err(|message| case.refuse(vm, Failure::new(message)))?;
    case.add_double(Double::Replay(replay), None);
    Ok(())
}

/// A request as scripts see it.
pub(super) fn describe(vm: &mut Vm, request: &Request, response: Option<&str>) -> Result<Value> {
    let schema = request
        .schema
        .as_ref()
        .map(|schema| decode_json(vm.runtime(), "test.ai_calls", &schema.to_json(), false))
        .transpose()?;
    let call = map! {
        "prompt" => request.prompt.as_str(),
        "schema" => schema,
        "model" => request.model.as_str(),
        "tools" => request.tools.iter().map(|tool| tool.name.as_str()).collect::<List>(),
        "response" => response,
    };
    Ok(call.into())
}

/// The provider that gives one outcome, whatever it is asked.
pub(super) struct Canned(pub Result<Reply, AiFailure>);

impl Provider for Canned {
    fn chat(&self, _: &Request, _: &Listener) -> Result<Reply, AiFailure> {
        self.0.clone()
    }
}

impl Case {
    fn with_replay<T>(&self, work: impl FnOnce(&Replay) -> T) -> Option<T> {
        let doubles = self.kit().doubles();
        doubles
            .iter()
            .find_map(
                |double| if let Double::Replay(replay) = &**double { Some(replay) } else { None },
            )
            .map(work)
    }

    /// Adds a model's answer to the recording that is being made, if there is one.
    fn record(&self, vm: &Vm, answerer: Answerer, add: impl FnOnce(&Replay)) {
        self.with_replay(|replay| match answerer {
            Answerer::Double => {}
            Answerer::Model => add(replay),
            Answerer::Mock => {
                replay.spoil();
                self.refuse(vm, Failure::new("there is no model to record: set ECKO_AI_API_KEY, or use --provider ollama"));
            }
        });
    }
}

impl Doubles for Interceptor {
    fn for_chat(&self, vm: &mut Vm, request: &Request) -> Result<Option<Arc<dyn Provider>>> {
        let Some(case) = Case::current(vm) else { return Ok(None) };
        for double in case.kit().doubles() {
            if let Double::Stub(stub) = &*double
                && stub.matches(vm, request)?
            {
                return Ok(Some(Arc::new(Canned(stub.answer(vm, &case, request)?))));
            }
        }
        let found = case.with_replay(|replay| replay.for_chat(request));
        found.unwrap_or(Ok(None)).map_err(|miss| case.refuse(vm, *miss))
    }

    fn for_embedding(&self, vm: &mut Vm, texts: &[String]) -> Result<Option<Arc<dyn Provider>>> {
        let Some(case) = Case::current(vm) else { return Ok(None) };
        let found = case.with_replay(|replay| replay.for_embedding(texts));
        found.unwrap_or(Ok(None)).map_err(|miss| case.refuse(vm, *miss))
    }

    fn observe(&self, vm: &Vm, observed: Observed, keys: &Keys) {
        let Some(case) = Case::current(vm) else { return };
        let asked = |party, what: &dyn Fn() -> String| {
            case.narrate(|| Note::call(party, &keys.redact(&what())))
        };
        let answered = |party, what: &dyn Fn() -> String| {
            case.narrate(|| Note::answer(party, &keys.redact(&what())))
        };
        match observed {
            Observed::Chat(answerer, request, outcome) => {
                let response = outcome.as_ref().ok().map(|reply| reply.text.clone());
                case.kit().met_mock.fetch_or(answerer == Answerer::Mock, Ordering::Relaxed);
                case.kit().calls.lock().push((request.clone(), response));
                case.record(vm, answerer, |replay| replay.add_chat(request, outcome, keys));
                asked(Party::Model, &|| question(request));
                answered(Party::Model, &|| outcome.as_ref().map_or_else(failed, answer));
            }
            Observed::Embedding(answerer, texts, outcome) => {
                case.record(vm, answerer, |replay| replay.add_embeddings(texts, outcome, keys));
                asked(Party::Model, &|| format!("embed {}", texts.join(", ")));
                answered(Party::Model, &|| {
                    outcome.as_ref().map_or_else(failed, |all| text::counted(all.len(), "vector"))
                });
            }
            Observed::Unanswered => case.record(vm, Answerer::Model, Replay::spoil),
            Observed::ToolCall(call) => {
                asked(Party::Tool, &|| format!("{} {}", call.name, call.arguments))
            }
            Observed::ToolResult(name, result) => {
                answered(Party::Tool, &|| format!("{name}: {result}"))
            }
            Observed::Unchecked(site) => {
                // Test files reach one module by different paths, but its text is the same.
                let mut hasher = DefaultHasher::new();
                (site.source.text(), site.span.start).hash(&mut hasher);
                case.session.send(&Message::Unchecked(hasher.finish()));
            }
        }
    }
}

/// What is new in a request.
fn question(request: &Request) -> String {
    match request.follow_ups.last() {
        Some(latest) if latest.tool_call_id.is_some() => "the tools' results".to_owned(),
        Some(latest) => latest.content.clone(),
        None => request.prompt.clone(),
    }
}

fn answer(reply: &Reply) -> String {
    let tools: Vec<_> = reply.tool_calls.iter().map(|call| call.name.as_str()).collect();
    if tools.is_empty() { reply.text.clone() } else { format!("asks for {}", tools.join(", ")) }
}

fn failed(failure: &AiFailure) -> String {
    format!("fails: {}", failure.message)
}
