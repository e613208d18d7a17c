//! What models cost, as a project's `ecko.json` gives it. Ecko has no table of its own, since that
//! would go stale.

use std::collections::BTreeMap;

/// Dollars for a million tokens.
#[derive(Clone, Copy)]
pub(crate) struct Price {
    pub input: f64,
    pub output: f64,
}

impl Price {
    /// The dollars for so many tokens.
    pub fn of(self, tokens_in: f64, tokens_out: f64) -> f64 {
        (tokens_in * self.input + tokens_out * self.output) / 1e6
    }
}

/// The price of each model, by its name.
#[derive(Clone, Default)]
pub struct Prices(BTreeMap<String, Price>);

impl Prices {
    /// Reads the `prices` of a manifest. The key may also be a program's own, for `std.defaults`,
    /// so what is not a pair of numbers of 0 or more is no price.
    pub fn read(prices: &serde_json::Value) -> Prices {
        let price = |pair: &serde_json::Value| match pair.as_array()?.as_slice() {
            [input, output] => {
                let [input, output] = [input, output].map(|it| it.as_f64().filter(|it| *it >= 0.0));
                Some(Price { input: input?, output: output? })
            }
            _ => None,
        };
        let models = prices.as_object().into_iter().flatten();
        Prices(models.filter_map(|(model, pair)| Some((model.clone(), price(pair)?))).collect())
    }

    /// The dollars for so many tokens of `model`, if it has a price.
    pub fn cost(&self, model: &str, tokens_in: u64, tokens_out: u64) -> Option<f64> {
        Some(self.get(model)?.of(tokens_in as f64, tokens_out as f64))
    }

    pub(crate) fn get(&self, model: &str) -> Option<Price> {
        self.0.get(model).copied()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
