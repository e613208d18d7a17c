//! `std.llm`.

use ecko_ai::{Message, Role, Via};
use ecko_eval::{Error, Function, Map, Native, NativeModule, Result, Value, Vm, native};

use super::exchange::Exchange;
use super::gate::Gate;
use super::model::{amount, read_via};
use super::track::{Limits, unpriced};
use crate::Process;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.llm",
    "What model calls use up, and plain chat with the provider of `ai`.",
    &[&[&CHAT, &IS_MOCK, &TRACK]],
);

/// The model's reply to `user`, with `system` as its instructions. `model` picks another model for
/// this call. The three are fields of a map, or named arguments. There is no coercion, tool or cache.
///
/// ```ecko
/// import std.llm
/// print(llm.chat(user: "Hello", system: "Be brief"))  # => [AI Mock] Hello
/// ```
#[native(module = "llm")]
fn chat(
    vm: &mut Vm,
    fields: Option<&Map>,
    #[named] user: Option<&Value>,
    #[named] system: Option<&Value>,
    #[named] model: Option<&Value>,
) -> Result<String> {
    let mut names = fields.into_iter().flat_map(|fields| fields.iter().map(|(name, _)| name));
    if let Some(name) = names.find(|name| !["user", "system", "model"].contains(&name.as_str())) {
        return Err(Error::bug(format!("`llm.chat` takes user, system and model, not `{name}`")));
    }
    let [user, system, model] = [("user", user), ("system", system), ("model", model)]
        .map(|(name, named)| named.or_else(|| fields?.get(name)).filter(|value| !value.is_null()));
    let user = vm.to_text(user.ok_or_else(|| Error::bug("`llm.chat` needs `user`"))?)?;
    let via = read_via(vm, model)?;
    let gate = Gate::open(vm, via)?;
    let mut request = gate.request(user.to_string());
    if let Some(system) = system {
        request.history.push(Message::new(Role::System, vm.to_text(system)?.as_str()));
    }
    gate.traced(vm, &mut Exchange::new(request), |vm, exchange| {
        let (_, reply) = gate.chat(vm, exchange, &|_| {})?;
        let text = reply.text.clone();
        exchange.close(reply);
        Ok(text)
    })
}

/// Whether there is no model: calls get the mock if it was asked for, and otherwise raise `ai`.
///
/// ```ecko
/// import std.llm
/// print(llm.is_mock())  # => true
/// ```
#[native(module = "llm")]
fn is_mock(vm: &mut Vm) -> Result<bool> {
    Ok(!Gate::open(vm, Via::default())?.has_model())
}

/// Calls `f()`, and gives `{ value, calls, tokens_in, tokens_out, cost, turns }`: its result, what its
/// model calls used, and their transcript. The tasks that it starts count too. A figure that is not
/// known is `null`.
///
/// It raises `budget` in place of a request once a limit is reached, and after a reply that passes
/// `max_tokens` or `max_cost`. The cost is in dollars, and needs the model's `prices` in `ecko.json`
/// unless the provider reports it.
///
/// ```ecko
/// import std.llm
/// run = llm.track(fn() ai[Int] "Pick a number" votes 3, max_calls: 5)
/// print(run.value, run.calls, run.cost)  # => 42 3 null
/// ```
#[native(module = "llm")]
fn track(
    vm: &mut Vm,
    f: &Function,
    #[named] max_calls: Option<usize>,
    #[named] max_tokens: Option<usize>,
    #[named] max_cost: Option<&Value>,
) -> Result<Map> {
    let dollars = |max: &Value| {
        let wrong = || format!("`max_cost` is a number of 0 or more, got {}", max.brief());
        amount(max).ok_or_else(|| Error::bug(wrong()))
    };
    let cost = max_cost.filter(|max| !max.is_null()).map(dollars).transpose()?;
    // With no price at all, the function would only be stopped halfway, at its first call.
    if let Some(max) = cost.filter(|_| vm.runtime().state::<Process>().prices.is_empty()) {
        let gate = Gate::open(vm, Via::default())?;
        if !gate.knows_cost(vm) {
            return Err(unpriced(max, &gate.route.model));
        }
    }
    super::track::track(vm, f, Limits { calls: max_calls, tokens: max_tokens, cost })
}
