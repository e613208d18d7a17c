//! The builtins that go with `ai`.

use std::sync::Arc;

use ecko_ai::Via;
use ecko_eval::sync::Cell;
use ecko_eval::{Error, List, Native, Result, Value, Vm, map, native};

use super::gate::Gate;
use super::model::{MODEL, amount, read_via};
use crate::Process;
use crate::prices::Price;

pub(crate) static NATIVES: &[&Native] = &[&COST, &EMBED, &EMBED_ALL, &MODEL, &SESSION, &TOKENS];

/// `tokens` looks for a reason to stop after about this many bytes.
const COUNTED_AT_ONCE: usize = 16 << 10;

/// What tokens cost, in dollars. `cost(model, tokens_in, tokens_out)` takes the model's price from
/// the `prices` in `ecko.json`, and raises if it has none.
/// `cost(tokens_in, tokens_out, price_in, price_out)` is given the prices of a million tokens.
///
/// ```ecko
/// print(cost(2000, 500, 2.50, 10))  # => 0.01
/// ```
#[native]
fn cost(vm: &mut Vm, #[rest] values: &[Value]) -> Result<f64> {
    let number = |value: &Value| {
        let wrong = || format!("`cost` expects a number of 0 or more, got {}", value.brief());
        amount(value).ok_or_else(|| Error::bug(wrong()))
    };
    let (price, tokens_in, tokens_out) = match values {
        [tokens_in, tokens_out, input, output] => {
            (Price { input: number(input)?, output: number(output)? }, tokens_in, tokens_out)
        }
        [model @ (Value::Str(_) | Value::Map(_)), tokens_in, tokens_out] => {
            let via = read_via(vm, Some(model))?;
            let model = Gate::open(vm, via)?.route.model;
            let price = vm.runtime().state::<Process>().prices.get(&model).ok_or_else(|| {
                Error::bug(format!(
                    "'{model}' has no price: add \"prices\": {{ \"{model}\": [input, output] }} \
                     to ecko.json, in dollars for a million tokens"
                ))
            })?;
            (price, tokens_in, tokens_out)
        }
        _ => {
            return Err(Error::bug(
                "`cost` takes (model, tokens_in, tokens_out) or (tokens_in, tokens_out, price_in, price_out)",
            ));
        }
    };
    Ok(price.of(number(tokens_in)?, number(tokens_out)?))
}

/// The embedding of a text: a list of floats to compare with `cosine`. Offline, texts that share
/// words are close.
///
/// ```ecko
/// let query = embed("reset my password")
/// print(cosine(query, embed("password reset")) > cosine(query, embed("opening hours")))  # => true
/// ```
#[native]
fn embed(vm: &mut Vm, text: &str) -> Result<List> {
    let vectors = Gate::open(vm, Via::default())?.embed(vm, &[text.to_owned()])?;
    Ok(vectors.into_iter().flatten().collect())
}

/// One embedding for each text, in as few requests as it takes.
///
/// ```ecko
/// print(len(embed_all(["one", "two"])))  # => 2
/// ```
#[native]
fn embed_all(vm: &mut Vm, texts: &List) -> Result<List> {
    let text = |item: &Value| {
        let wrong = || Error::bug(format!("`embed_all` expects strings, got {}", item.type_name()));
        item.as_str().map(str::to_owned).ok_or_else(wrong)
    };
    vm.runtime().reserve_working(|| texts.iter().filter_map(Value::as_str).map(str::len).sum())?;
    let texts: Vec<_> = texts.iter().map(text).collect::<Result<_>>()?;
    let vectors = Gate::open(vm, Via::default())?.embed(vm, &texts)?;
    Ok(vectors.into_iter().map(List::from_iter).collect())
}

/// A conversation for `ai ... with`: a cell that holds the list of its entries. `system` is an
/// instruction for the model to follow throughout.
///
/// ```ecko
/// chat = session(system: "Answer in French")
/// ai "Name a cheese" with chat
/// print(map(cell_get(chat), fn(entry) entry.role))  # => [system, user, assistant]
/// ```
#[native]
fn session(#[named] system: Option<&str>) -> Arc<Cell> {
    let entries = system.map(|text| map! { "role" => "system", "content" => text });
    Cell::new(entries.into_iter().collect::<List>().into())
}

/// How many tokens the text has in the encoding cl100k_base. Each model counts in its own way, so
/// take it as an estimate; `llm.track` has what the provider counted.
///
/// ```ecko
/// print(tokens("Hello, world"))  # => 3
/// ```
#[native]
fn tokens(vm: &mut Vm, mut text: &str) -> Result<usize> {
    let mut count = 0;
    while !text.is_empty() {
        vm.poll()?;
        // No token spans a visible character and a space after it.
        let mut pairs = text.as_bytes().windows(2).enumerate().skip(COUNTED_AT_ONCE);
        let gap = pairs.find(|(_, pair)| pair[0].is_ascii_graphic() && pair[1] == b' ');
        let (piece, rest) = text.split_at(gap.map_or(text.len(), |(at, _)| at + 1));
        // The encoder keeps several words of state for each byte of a long run of letters.
        vm.runtime().reserve_working(|| piece.len() * 64)?;
        count += count_tokens(piece)?;
        text = rest;
    }
    Ok(count)
}

#[cfg(feature = "tokens")]
fn count_tokens(text: &str) -> Result<usize> {
    tiktoken_rs::cl100k_base_singleton().count(text, &Default::default()).map_err(|_| {
        Error::bug("`tokens` cannot count a text with so long a run of one kind of character")
    })
}

#[cfg(not(feature = "tokens"))]
fn count_tokens(_: &str) -> Result<usize> {
    Err(crate::refusals::left_out("tokens", "tokens"))
}
