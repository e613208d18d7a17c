//! Doubles for the model: `test.stub_ai`, `test.ai_calls` and `test.replay`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ecko_ai::{Failure as AiFailure, Keys, Reply, Request};
use ecko_events::event::{Failure, Note, Party};
use ecko_events::protocol::Message;
use ecko_events::text;
use ecko_stdlib::ai::{Answer, Answerer, Asked, Doubles, Observed};

use super::call::Call;
use super::kit::Double;
use super::recording::Replay;
use super::stub::{Act, Stub};
use crate::case::Case;
use crate::door::{List, Native, Result, Value, Vm, native};

pub(crate) static NATIVES: &[&Native] = &[&STUB_AI, &AI_CALLS, &AI_ERROR, &AI_TOOLS, &REPLAY];

/// Answers the model calls whose prompt contains `pattern`, or for which `pattern(call)` holds.
///
/// `reply` is text, a value, or a function of the call, and goes through coercion and contracts
/// like a model's. `replies` gives one for each request in turn, and may hold `test.ai_tools` and
/// `test.ai_error`. `error` is a failure for every request, as `test.ai_error` takes it. `tools` lists
/// the `{ name, args }` that the model asks for first. A string contract is judged by a stub whose
/// pattern is its whole condition.
///
/// The case fails if it runs out of replies, leaves some over, or never uses a stub that it made.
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
    case.add_stub(stub, case.session.call_place(vm));
    Ok(())
}

/// A stub's reply in which the model asks for these tools, each a `{ name, args }`. One that the
/// call does not offer, or arguments that do not fit, fail the case.
///
/// ```ecko
/// import std.test
/// @tool("The stock of a product")
/// fn stock(product: String) = 7
/// test.case("looks before it answers", fn() {
///     test.stub_ai("tea", replies: [test.ai_tools([{ name: "stock", args: { product: "tea" } }]), "Yes"])
///     test.eq(ai[String] "Is there tea?" using [stock], "Yes")
///     test.eq(test.ai_calls()[0].tool_calls[0].content, "7")
/// })
/// ```
#[native(module = "test")]
fn ai_tools(vm: &mut Vm, tools: &List) -> Result<Value> {
    Act::tools(vm, tools)
}

/// A stub's reply in which the provider fails: its message, or `{ message, status, reason, quota }`.
/// The request is sent again if a real one would be, but without the pause. `quota: true` marks a
/// 429 that no pause mends.
///
/// ```ecko
/// import std.test
/// test.case("gets past a rate limit", fn() {
///     test.stub_ai("Hello", replies: [test.ai_error({ status: 429 }), "Hi"])
///     test.eq(ai "Hello", "Hi")
/// })
/// ```
#[native(module = "test")]
fn ai_error(error: &Value) -> Result<Value> {
    Act::failure(error)
}

/// The requests that this case has made of a model so far, retries and tool rounds included, as
/// `{ prompt, schema, model, tools, response }`. One that offers tools also has the `tool_calls` that
/// its reply led to. One with a `history`, `files` or `options` has those keys too.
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
    calls.iter().map(|call| call.describe(vm)).collect()
}

/// Answers this case's model calls and embeddings from a recording, whose `path` starts at the test
/// file's directory. A call that is not in it fails the case. `ecko --record FILE` makes it.
///
/// ```ecko
/// import std.test
/// test.case("says what was recorded", fn() {
///     path = "{test.temp_dir()}/colour.jsonl"
///     line = { version: 2, kind: "chat", prompt: "Name a colour", occurrence: 1, model: "m", reply: "Teal" }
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

/// What the pipeline asks before it goes to a model.
pub(super) struct Interceptor;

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
            Answerer::Stub | Answerer::Recording => {}
            Answerer::Model => add(replay),
            Answerer::Mock => {
                replay.spoil();
                self.refuse(vm, Failure::new("there is no model to record: set ECKO_AI_API_KEY, or use --provider ollama"));
            }
        });
    }
}

/// As a context, answers the requests that no stub or recording does. `None` leaves one to the mock.
pub(crate) struct Understudy(pub Box<Improvise>);

type Improvise = dyn Fn(&mut Vm, Asked) -> Result<Option<Result<Reply, AiFailure>>> + Send + Sync;

impl Doubles for Interceptor {
    fn chat(&self, vm: &mut Vm, asked: Asked, keys: &Keys) -> Result<Option<Answer>> {
        let Some(case) = Case::current(vm) else { return Ok(None) };
        vm.switch_point();
        for double in case.kit().doubles() {
            if let Double::Stub(stub) = &*double
                && stub.matches(vm, asked.request)?
            {
                return Ok(Some((Answerer::Stub, stub.answer(vm, &case, asked.request)?)));
            }
        }
        let found = case.with_replay(|replay| replay.chat(&case, asked, keys));
        let found = found.unwrap_or(Ok(None)).map_err(|miss| case.refuse(vm, *miss))?;
        match (found, vm.context::<Understudy>()) {
            (None, Some(understudy)) => {
                Ok(understudy.0(vm, asked)?.map(|outcome| (Answerer::Stub, outcome)))
            }
            (found, _) => Ok(found.map(|outcome| (Answerer::Recording, outcome))),
        }
    }

    fn embed(&self, vm: &mut Vm, texts: &[String], keys: &Keys) -> Result<Option<Vec<Vec<f64>>>> {
        let Some(case) = Case::current(vm) else { return Ok(None) };
        let found = case.with_replay(|replay| replay.embed(&case, texts, keys));
        found.unwrap_or(Ok(None)).map_err(|miss| case.refuse(vm, *miss))
    }

    fn spent(&self, vm: &Vm) -> Option<Arc<AtomicU64>> {
        Some(Case::current(vm)?.kit().spent.clone())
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
            Observed::Chat(what @ Asked { request, .. }, (answerer, outcome)) => {
                let reply = outcome.as_ref().ok().cloned();
                case.kit().met_mock.fetch_or(*answerer == Answerer::Mock, Ordering::Relaxed);
                let kit = case.kit();
                let mut calls = kit.calls.lock();
                let call = Call::new(request, reply, &calls);
                calls.push(call);
                drop(calls);
                case.record(vm, *answerer, |replay| replay.add_chat(what, outcome, keys));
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
            Observed::Round(prompt, round) => {
                for (call, result) in round[0].tool_calls.iter().zip(&round[1..]) {
                    answered(Party::Tool, &|| format!("{}: {}", call.name, result.content));
                }
                let kit = case.kit();
                if let Some(call) =
                    kit.calls.lock().iter_mut().rfind(|call| call.led_to(prompt, round))
                {
                    call.round = round.to_vec();
                }
            }
            Observed::Mistake(error) => case.blame(error),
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
