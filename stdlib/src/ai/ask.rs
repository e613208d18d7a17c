//! One evaluation of an `ai` expression, from its prompt to its value.

use std::cmp::Reverse;

use ecko_ai::{Cache, Coerced, Message, Request, Role, Target, Via};
use ecko_eval::sync::Cell;
use ecko_eval::{AiCall, Error, Result, Type, Value, Vm, map};

use super::gate::{Gate, Pieces};
use super::tools::Toolbox;
use super::trace::Log;
use super::{Answerer, builtins, stream};

pub(super) fn ask(vm: &mut Vm, call: AiCall) -> Result<Value> {
    let clauses = [call.votes.is_some(), call.tools.is_some(), call.session.is_some(), call.stream];
    if call.files.is_some() || clauses.iter().filter(|given| **given).count() > 1 {
        return Err(Error::bug("`on`, and these clauses together, are not supported"));
    }
    let mut prompt = String::new();
    vm.display(&call.prompt, &mut prompt)?;
    if let Some(input) = &call.input {
        prompt += "\n\n";
        vm.display(input, &mut prompt)?;
    }
    let gate = Gate::open(vm, call.via.as_ref().map_or(Ok(Via::default()), builtins::read_via)?)?;
    let mut request = gate.request(prompt);
    request.follow_ups.extend(call.feedback.map(|why| Message::new(Role::User, why)));
    if call.stream {
        request.stream = call.output.is_none();
        return stream::start(vm, move |vm, pieces| {
            let question = Question::new(vm, &gate, request, call.output.as_ref())?;
            Ok(Question { pieces, ..question }.with_cache(vm).answer(vm)?.value)
        });
    }
    let question = Question::new(vm, &gate, request, call.output.as_ref())?;
    match (call.votes, &call.tools, &call.session) {
        (Some(samples), ..) => question.vote(vm, samples),
        (_, Some(tools), _) => Ok(question.with_tools(Toolbox::new(vm, tools)?).answer(vm)?.value),
        (.., Some(session)) => question.converse(vm, session),
        _ => Ok(question.with_cache(vm).answer(vm)?.value),
    }
}

struct Question<'a> {
    gate: &'a Gate,
    request: Request,
    target: Option<Target>,
    toolbox: Option<Toolbox>,
    cache: Option<Cache>,
    pieces: &'a Pieces<'a>,
}

/// The value of a call, and the reply that it came from.
struct Outcome {
    value: Value,
    text: String,
}

impl<'a> Question<'a> {
    fn new(
        vm: &Vm,
        gate: &'a Gate,
        mut request: Request,
        output: Option<&Type>,
    ) -> Result<Question<'a>> {
        let target = output.map(|kind| Target::of_type(vm, kind)).transpose()?;
        request.schema = target.as_ref().map(|target| target.schema.clone());
        Ok(Question { gate, request, target, toolbox: None, cache: None, pieces: &|_| {} })
    }

    fn with_tools(mut self, toolbox: Toolbox) -> Question<'a> {
        self.request.tools = toolbox.descriptions();
        Question { toolbox: Some(toolbox), ..self }
    }

    /// A contract's retry is not stored, and does not get the reply that has just been rejected.
    fn with_cache(self, vm: &Vm) -> Question<'a> {
        let usable = |_: &_| self.request.follow_ups.is_empty() && self.gate.may_cache(vm);
        let directory = self.gate.settings.cache.as_deref().filter(usable);
        Question {
            cache: directory
                .map(|directory| Cache::new(directory, &self.gate.route, &self.request)),
            ..self
        }
    }

    fn vote(&self, vm: &mut Vm, samples: u32) -> Result<Value> {
        let (mut tally, mut last_error) = (Vec::<(Value, u32)>::new(), None);
        for _ in 0..samples {
            match self.answer(vm) {
                Ok(Outcome { value, .. }) => {
                    match tally.iter_mut().find(|(seen, _)| *seen == value) {
                        Some((_, count)) => *count += 1,
                        None => tally.push((value, 1)),
                    }
                }
                Err(error) if error.kind() == Some("ai") => last_error = Some(error),
                Err(error) => return Err(error),
            }
        }
        // Of several minimums, `min_by_key` gives the first.
        let winner = tally.into_iter().min_by_key(|(_, count)| Reverse(*count));
        winner
            .map(|(value, _)| value)
            .ok_or_else(|| last_error.expect("a vote has at least one sample"))
    }

    fn converse(mut self, vm: &mut Vm, session: &Value) -> Result<Value> {
        let wrong = |what: &Value| {
            let message =
                format!("`with` expects a session: a cell with a list, got {}", what.type_name());
            Error::bug(message).hint("start one with `chat = session()`")
        };
        let cell: &Cell = session.as_object().ok_or_else(|| wrong(session))?;
        self.request.history = match cell.get(vm)? {
            Value::List(turns) => {
                turns.iter().map(|turn| read_turn(vm, turn)).collect::<Result<_>>()?
            }
            other => return Err(wrong(&other)),
        };
        let Outcome { value, text } = self.answer(vm)?;
        cell.update(vm, |vm, turns| {
            let Value::List(turns) = turns else { return Err(wrong(turns)) };
            vm.runtime().reserve_items(turns.len() + 2)?;
            turns.push(map! { "role" => "user", "content" => self.request.prompt });
            turns.push(map! { "role" => "assistant", "content" => text });
            Ok(value)
        })
    }

    /// Gets one sample.
    fn answer(&self, vm: &mut Vm) -> Result<Outcome> {
        self.gate.traced(vm, &self.request.prompt, |vm, log| {
            if let Some(text) = self.cache.as_ref().and_then(Cache::get)
                && let Ok(value) = self.read(vm, &text)?
            {
                (log.cached, log.response) = (true, Some(text.clone()));
                return Ok(Outcome { value, text });
            }
            let outcome = self.exchange(vm, log)?;
            if let Some(cache) = &self.cache
                && self.gate.keys.redact(&outcome.text) == outcome.text
            {
                // A reply that could not be stored is still a good reply.
                let _ = cache.set(outcome.text.clone());
            }
            Ok(outcome)
        })
    }

    fn read(&self, vm: &mut Vm, text: &str) -> Result<Coerced> {
        self.target.as_ref().map_or_else(|| Ok(Ok(text.into())), |target| target.coerce(vm, text))
    }

    /// Asks until the model wants no more tools and its reply fits.
    fn exchange(&self, vm: &mut Vm, log: &mut Log) -> Result<Outcome> {
        let (gate, mut request) = (self.gate, self.request.clone());
        let (mut rounds, mut last_result) = (0, None);
        loop {
            vm.poll()?;
            let (answerer, reply) = gate.chat(vm, &request, self.pieces)?;
            log.note(&reply);
            match self.toolbox.as_ref().filter(|_| !reply.tool_calls.is_empty()) {
                Some(toolbox) if answerer == Answerer::Mock => {
                    last_result = toolbox.run_in_turn(vm, gate, &reply.tool_calls)?
                }
                Some(toolbox) => {
                    rounds += 1;
                    if rounds >= gate.settings.max_tool_rounds {
                        return Err(out_of_rounds(rounds));
                    }
                    let round = toolbox.run_at_once(vm, gate, &reply.tool_calls)?;
                    last_result = round.last_result.or(last_result);
                    request.follow_ups.extend([reply.into()].into_iter().chain(round.messages));
                    continue;
                }
                None => {}
            }
            let text = reply.text;
            if let Some(value) = last_result.take_if(|_| self.target.is_none()) {
                return Ok(Outcome { value, text });
            }
            let problem = match self.read(vm, &text)? {
                Ok(value) => return Ok(Outcome { value, text }),
                Err(problem) => problem,
            };
            if log.retries >= gate.settings.max_retries {
                return Err(misfit(gate, &problem, log.retries + 1, &text));
            }
            log.retries += 1;
            let correction = format!("That does not fit the schema: {problem}. Answer again.");
            request.follow_ups.extend([
                Message::new(Role::Assistant, text),
                Message::new(Role::User, correction),
            ]);
        }
    }
}

/// The error for a reply that never came to fit its type.
pub(super) fn misfit(gate: &Gate, problem: &str, attempts: u32, response: &str) -> Error {
    let problem = gate.keys.redact(problem);
    Error::new(
        "ai",
        format!("the model's reply did not fit its type after {attempts} attempt(s): {problem}"),
    )
    .with("reason", "coercion")
    .with("attempts", attempts)
    .with("response", gate.keys.redact(response))
}

fn out_of_rounds(rounds: u32) -> Error {
    let message =
        format!("the model still wants tools after {rounds} round(s) (ECKO_AI_MAX_TOOL_ROUNDS)");
    Error::new("ai", message).with("reason", "tool_rounds").with("rounds", rounds)
}

fn read_turn(vm: &mut Vm, turn: &Value) -> Result<Message> {
    let field = |name: &str| match turn {
        Value::Map(fields) => fields.get(name),
        Value::Struct(record) => record.find(&name.into()),
        _ => None,
    };
    let role = match field("role").and_then(Value::as_str) {
        Some("system") => Some(Role::System),
        Some("user") => Some(Role::User),
        Some("assistant") => Some(Role::Assistant),
        _ => None,
    };
    let Some((role, content)) = role.zip(field("content")) else {
        return Err(Error::bug(format!(
            "a session's entries are {{ role, content }}, got {}",
            turn.brief()
        ))
        .hint(r#"the role is "system", "user" or "assistant""#));
    };
    Ok(Message::new(role, vm.to_text(content)?.as_str()))
}
