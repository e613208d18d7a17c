//! `std.llm`.

use ecko_ai::{Message, Role, Via};
use ecko_eval::{Error, Map, Native, NativeModule, Result, Value, Vm, native};

use super::gate::Gate;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.llm",
    "Plain chat with the provider of `ai`, without coercion, retries, tools or the cache.",
    &[&[&CHAT, &IS_MOCK]],
);

/// The model's reply to `user`, with `system` as its instructions. `model` picks another model for
/// this call. The three are fields of a map, or named arguments.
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
    let gate = Gate::open(vm, model.map_or(Ok(Via::default()), super::builtins::read_via)?)?;
    let mut request = gate.request(user.to_string());
    if let Some(system) = system {
        request.history.push(Message::new(Role::System, vm.to_text(system)?.as_str()));
    }
    gate.traced(vm, &user, |vm, log| {
        let (_, reply) = gate.chat(vm, &request, &|_| {})?;
        log.note(&reply);
        Ok(reply.text)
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
