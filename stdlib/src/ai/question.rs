//! The loop at the heart of a call: ask, run the tools that the model wants, and ask again until its
//! reply fits.

use std::cell::Cell;

use ecko_ai::{Cache, Coerced, Message, Reply, Role, Target};
use ecko_eval::{Error, Result, Value, Vm};

use super::doubles::Answerer;
use super::exchange::Exchange;
use super::gate::{Gate, Pieces};
use super::toolbox::Toolbox;
use super::{stream, tools};
use crate::builtins::control::Retrying;

/// What stays the same through all the requests of a call.
pub(super) struct Question<'a> {
    pub gate: &'a Gate,
    pub target: Option<Target>,
    pub toolbox: Option<Toolbox>,
    pub cache: Option<Cache>,
    /// Whether the call's value is that of the last tool, if one ran.
    pub gives_last_result: bool,
    pub pieces: &'a Pieces<'a>,
}

impl Question<'_> {
    /// Gets one sample.
    pub fn answer(&self, vm: &mut Vm, exchange: &mut Exchange) -> Result<Value> {
        self.gate.traced(vm, exchange, |vm, exchange| {
            if vm.borrow_context::<Retrying>().is_none()
                && let Some(text) = self.cache.as_ref().and_then(Cache::get)
                && let Ok(value) = self.read(vm, &text)?
            {
                (exchange.is_cached, exchange.response) = (true, Some(text.clone()));
                exchange.close(Reply::text(text));
                return Ok(value);
            }
            let value = self.converse(vm, exchange)?;
            if let (Some(cache), Some(reply)) = (&self.cache, &exchange.reply)
                && self.gate.keys.redact(&reply.content) == reply.content
            {
                // A reply that could not be stored is still a good reply.
                let _ = cache.set(reply.content.clone());
            }
            Ok(value)
        })
    }

    fn read(&self, vm: &mut Vm, text: &str) -> Result<Coerced> {
        self.target.as_ref().map_or_else(|| Ok(Ok(text.into())), |target| target.coerce(vm, text))
    }

    fn converse(&self, vm: &mut Vm, exchange: &mut Exchange) -> Result<Value> {
        let (gate, mut rounds) = (self.gate, 0);
        loop {
            vm.poll()?;
            let has_streamed = Cell::new(false);
            let (answerer, mut reply) = gate.chat(vm, exchange, &|piece| {
                has_streamed.set(true);
                (self.pieces)(piece);
            })?;
            if exchange.request.stream && !has_streamed.get() {
                stream::words(&reply.text).for_each(self.pieces);
            }
            match self.toolbox.as_ref().filter(|_| !reply.tool_calls.is_empty()) {
                // The mock's one reply holds both its calls and its last words.
                Some(toolbox) if answerer == Answerer::Mock => {
                    let tool_calls = std::mem::take(&mut reply.tool_calls);
                    let turn = Reply { tool_calls, ..Reply::default() }.into();
                    tools::run_round(vm, gate, toolbox, answerer, turn, exchange)?;
                }
                Some(toolbox) => {
                    rounds += 1;
                    if rounds >= gate.settings.max_tool_rounds {
                        return Err(out_of_rounds(rounds));
                    }
                    tools::run_round(vm, gate, toolbox, answerer, reply.into(), exchange)?;
                    continue;
                }
                None => {}
            }
            let value = match exchange.last_result.clone().filter(|_| self.gives_last_result) {
                Some(value) => Ok(value),
                None => self.read(vm, &reply.text)?,
            };
            let problem = match value {
                Ok(value) => {
                    exchange.close(reply);
                    return Ok(value);
                }
                Err(problem) => problem,
            };
            if exchange.retries >= gate.settings.max_retries {
                return Err(misfit(gate, &problem, exchange.retries + 1, &reply.text));
            }
            exchange.retries += 1;
            let correction = format!("That does not fit the schema: {problem}. Answer again.");
            exchange.request.follow_ups.extend([
                Message::new(Role::Assistant, reply.text),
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
