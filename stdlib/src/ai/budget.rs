//! Counting each request before it is made, and what it used afterwards.

use std::sync::atomic::{AtomicU64, Ordering};

use ecko_ai::{Reason, Request, Usage};
use ecko_eval::{Error, Result, Vm};

use super::doubles::{Answer, Answerer};
use super::exchange::Exchange;
use super::gate::{Gate, Source};
use crate::Process;

/// For an estimate, where no tokens were counted. It is about right for English.
const BYTES_IN_TOKEN: usize = 4;

/// The requests that the run has made.
#[derive(Default)]
struct Spent(AtomicU64);

impl Gate {
    /// Whether the cost of a request will be known once it has been made. A provider of the host's
    /// is trusted to say, and the budget ends at its first reply that does not.
    pub fn knows_cost(&self, vm: &Vm) -> bool {
        matches!(self.source, Source::Host(_))
            || self.route.service.name == "openrouter"
            || vm.runtime().state::<Process>().prices.get(&self.route.model).is_some()
    }

    /// Counts a request, unless it would exceed a limit.
    pub fn spend(&self, vm: &Vm) -> Result<()> {
        let is_unpriced = !self.tracked.is_empty() && !self.knows_cost(vm);
        self.tracked.count(is_unpriced.then_some(&self.route.model), || self.spend_of_run(vm))
    }

    /// Counts a request for the embeddings of `texts`, unless it would exceed the host's budget.
    pub fn spend_on_embedding(&self, texts: &[String]) -> Result<()> {
        let tokens = texts.iter().map(|text| text.len().div_ceil(BYTES_IN_TOKEN) as u64);
        self.tracked.count_embedding(tokens.sum())
    }

    fn spend_of_run(&self, vm: &Vm) -> Result<()> {
        let run = vm.runtime().state::<Spent>();
        let tested = self.tester.as_ref().and_then(|tester| tester.0.spent(vm));
        let spent = tested.as_deref().unwrap_or(&run.0);
        #[cfg(feature = "net")]
        let served = vm.context::<crate::http::RequestScope>();
        #[cfg(feature = "net")]
        let spent = served.as_ref().map_or(spent, |request| &request.ai_calls);

        let max = self.settings.max_calls.unwrap_or(usize::MAX);
        let one_more = |calls| (calls < max as u64).then_some(calls + 1);
        let Err(calls) = spent.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more) else {
            return Ok(());
        };
        let message =
            format!("AI call budget exhausted: {calls} of {max} calls made (ECKO_AI_MAX_CALLS)");
        Err(Error::new("budget", message).with("calls", calls as usize).with("max", max))
    }

    /// Adds up what the latest request of `exchange` used, and raises if that passed a limit.
    pub fn charge(&self, vm: &Vm, exchange: &mut Exchange, answer: &Answer) -> Result<()> {
        let (reported, reply) = match &answer.1 {
            Ok(reply) => {
                let calls =
                    reply.tool_calls.iter().map(|call| call.name.len() + call.arguments.len());
                (reply.usage(), reply.text.len() + calls.sum::<usize>())
            }
            // The model wrote these, so they were paid for.
            Err(failure)
                if !failure.usage.is_unknown()
                    || matches!(failure.reason, Reason::Refusal | Reason::Length) =>
            {
                (failure.usage, failure.response.as_ref().map_or(0, String::len))
            }
            Err(_) => return Ok(()),
        };
        let priced = |usage: Usage| {
            let process = vm.runtime().state::<Process>();
            let cost =
                || process.prices.cost(&self.route.model, usage.tokens_in?, usage.tokens_out?);
            Usage { cost: usage.cost.or_else(cost), ..usage }
        };
        exchange.tally.add(priced(reported));
        if self.tracked.is_empty() {
            return Ok(());
        }
        let estimate = |bytes: usize| bytes.div_ceil(BYTES_IN_TOKEN) as u64;
        let tokens_in = reported.tokens_in.unwrap_or_else(|| estimate(length(&exchange.request)));
        let tokens_out = reported.tokens_out.unwrap_or_else(|| estimate(reply));
        // Where the reply is made up, so are its tokens, and a test can reach the limits.
        let usage = priced(match answer.0 {
            Answerer::Model => reported,
            _ => Usage { tokens_in: Some(tokens_in), tokens_out: Some(tokens_out), ..reported },
        });
        let verdict = self.tracked.add(usage, tokens_in.saturating_add(tokens_out));
        let response = exchange.response.as_deref();
        verdict.map_err(|error| error.with("response", response.map(|text| self.keys.redact(text))))
    }
}

/// The bytes of text in `request`.
fn length(request: &Request) -> usize {
    let turns = request.history.iter().chain(&request.follow_ups);
    request.prompt.len() + turns.map(|turn| turn.content.len()).sum::<usize>()
}
