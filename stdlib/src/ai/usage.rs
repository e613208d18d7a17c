//! What requests use up: the run's budget, and the counts and limits of `llm.track`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use ecko_ai::{Reason, Request, Usage, Via};
use ecko_eval::sync::Waiters;
use ecko_eval::{Error, Function, List, Map, Portable, Result, Value, Vm, map};
use parking_lot::Mutex;

use super::exchange::Exchange;
use super::gate::Gate;
use super::transcript::{self, Files};
use super::{Answer, Answerer};
use crate::Process;

/// For an estimate, where no tokens were counted. It is about right for English.
const BYTES_IN_TOKEN: usize = 4;
const NOTHING: Usage = Usage { tokens_in: Some(0), tokens_out: Some(0), cost: Some(0.0) };

/// The requests that the run has made.
#[derive(Default)]
struct Spent(AtomicU64);

/// The usage of some requests together. A figure is unknown if it is for any one of them.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally(pub Option<Usage>);

impl Tally {
    fn add(&mut self, more: Usage) {
        let sum = self.0.unwrap_or(NOTHING);
        let add = |sum: Option<u64>, more: Option<u64>| Some(sum?.saturating_add(more?));
        self.0 = Some(Usage {
            tokens_in: add(sum.tokens_in, more.tokens_in),
            tokens_out: add(sum.tokens_out, more.tokens_out),
            cost: sum.cost.zip(more.cost).map(|(sum, more)| sum + more),
        });
    }
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub calls: Option<usize>,
    pub tokens: Option<usize>,
    pub cost: Option<f64>,
}

/// One `llm.track`. It is a context, so the tasks that its function starts count too.
struct Tracker {
    outer: Option<Arc<Tracker>>,
    limits: Limits,
    totals: Mutex<Totals>,
    /// The calls that have begun and not ended, and who waits for that.
    open: AtomicUsize,
    waiters: Waiters,
}

#[derive(Default)]
struct Totals {
    calls: usize,
    tally: Tally,
    /// Tokens in and out, with an estimate for those that were not reported.
    tokens: u64,
    turns: Vec<Portable<List>>,
}

impl Totals {
    fn to_map(&self) -> Map {
        let Usage { tokens_in, tokens_out, cost } = self.tally.0.unwrap_or(NOTHING);
        let count = |tokens: Option<u64>| tokens.map(|it| i64::try_from(it).unwrap_or(i64::MAX));
        map! {
            "calls" => self.calls,
            "tokens_in" => count(tokens_in),
            "tokens_out" => count(tokens_out),
            "cost" => cost,
        }
    }

    fn exhausted(&self, limit: &str, max: impl Into<Value>, what: &str) -> Error {
        let error =
            Error::new("budget", format!("AI budget exhausted: {what} ({limit} of llm.track)"));
        let error = error.with("limit", limit).with("max", max);
        self.to_map().iter().fold(error, |error, (name, value)| error.with(name, value.clone()))
    }

    /// Raises if a limit has been passed, or if one is reached and there `is_more` to come.
    fn check(&self, limits: Limits, is_more: bool) -> Result<()> {
        let is_out = |used: f64, max: f64| used > max || is_more && used == max;
        let (calls, tokens) = (self.calls, self.tokens);
        if let Some(max) = limits.calls.filter(|&max| is_out(calls as f64, max as f64)) {
            return Err(self.exhausted("max_calls", max, &format!("{calls} of {max} calls made")));
        }
        if let Some(max) = limits.tokens.filter(|&max| is_out(tokens as f64, max as f64)) {
            return Err(self.exhausted(
                "max_tokens",
                max,
                &format!("{tokens} of {max} tokens used"),
            ));
        }
        match (limits.cost, self.tally.0.unwrap_or(NOTHING).cost) {
            (Some(max), None) => {
                Err(self.exhausted("max_cost", max, "the provider did not say what a request used"))
            }
            (Some(max), Some(cost)) if is_out(cost, max) => {
                Err(self.exhausted("max_cost", max, &format!("${cost:.6} of ${max} spent")))
            }
            _ => Ok(()),
        }
    }

    fn unpriced(&self, max: f64, model: &str) -> Error {
        let message = format!(
            "`max_cost` cannot be kept, since '{model}' has no price: \
             add \"prices\": {{ \"{model}\": [input, output] }} to ecko.json"
        );
        self.exhausted("max_cost", max, "").with("message", message).with("cost", Value::Null)
    }
}

/// `llm.track`.
pub(super) fn track(vm: &mut Vm, function: &Function, limits: Limits) -> Result<Map> {
    // With no price at all, the function would only be stopped halfway, at its first call.
    if let Some(max) = limits.cost.filter(|_| vm.runtime().state::<Process>().prices.is_empty()) {
        let gate = Gate::open(vm, Via::default())?;
        if !gate.knows_cost(vm) {
            return Err(Totals::default().unpriced(max, &gate.route.model));
        }
    }
    let (totals, open, waiters) = Default::default();
    let tracker = Arc::new(Tracker { outer: vm.context(), limits, totals, open, waiters });
    let outer = vm.set_context(Some(tracker.clone()));
    let value = vm.call(function, []);
    vm.set_context(outer);
    let value = if function.is_async() { vm.wait_for(value?)? } else { value? };
    // A stream may still be under way.
    vm.wait(&[&tracker.waiters], || (tracker.open.load(Ordering::SeqCst) == 0).then_some(()))?;

    let totals = tracker.totals.lock();
    let mut run = totals.to_map();
    run.insert("value", value);
    run.insert(
        "turns",
        totals.turns.iter().flat_map(|turns| turns.iter().cloned()).collect::<List>(),
    );
    Ok(run)
}

/// The trackers that a call counts for, innermost first. They wait for it to be dropped.
pub(super) struct Tracked(Vec<Arc<Tracker>>);

impl Tracked {
    pub fn begin(vm: &Vm) -> Tracked {
        let all = std::iter::successors(vm.context::<Tracker>(), |tracker| tracker.outer.clone());
        Tracked(all.inspect(|tracker| _ = tracker.open.fetch_add(1, Ordering::SeqCst)).collect())
    }

    /// Adds what was said in a call to their transcripts.
    pub fn transcribe(&self, vm: &Vm, exchange: &Exchange) {
        if self.0.is_empty() {
            return;
        }
        let opening = (exchange.carried == 0).then(|| exchange.opening());
        let follow_ups = &exchange.request.follow_ups[exchange.carried..];
        let turns = opening.iter().chain(follow_ups).chain(&exchange.reply);
        let turns = transcript::entries(vm, turns, Files::Hashed);
        self.0.iter().for_each(|it| it.totals.lock().turns.push(Portable::new(turns.clone())));
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        for tracker in &self.0 {
            if tracker.open.fetch_sub(1, Ordering::SeqCst) == 1 {
                tracker.waiters.wake_all();
            }
        }
    }
}

impl Gate {
    /// Whether the cost of a request will be known once it has been made.
    fn knows_cost(&self, vm: &Vm) -> bool {
        self.route.service.name == "openrouter"
            || vm.runtime().state::<Process>().prices.get(&self.route.model).is_some()
    }

    /// Counts a request, unless it would exceed a limit.
    pub fn spend(&self, vm: &Vm) -> Result<()> {
        // All stay locked, so that a request is counted by every tracker or by none.
        let mut totals: Vec<_> = self.tracked.0.iter().map(|it| it.totals.lock()).collect();
        for (tracker, totals) in self.tracked.0.iter().zip(&totals) {
            if let Some(max) = tracker.limits.cost.filter(|_| !self.knows_cost(vm)) {
                return Err(totals.unpriced(max, &self.route.model));
            }
            totals.check(tracker.limits, true)?;
        }
        self.spend_of_run(vm)?;
        totals.iter_mut().for_each(|totals| totals.calls += 1);
        Ok(())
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
            let price = || vm.runtime().state::<Process>().prices.get(&self.route.model);
            let cost = || Some(price()?.of(usage.tokens_in? as f64, usage.tokens_out? as f64));
            Usage { cost: usage.cost.or_else(cost), ..usage }
        };
        exchange.tally.add(priced(reported));
        if self.tracked.0.is_empty() {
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
        let mut verdict = Ok(());
        for tracker in &self.tracked.0 {
            let mut totals = tracker.totals.lock();
            totals.tally.add(usage);
            totals.tokens = totals.tokens.saturating_add(tokens_in).saturating_add(tokens_out);
            verdict = verdict.and(totals.check(tracker.limits, false));
        }
        let response = exchange.response.as_deref();
        verdict.map_err(|error| error.with("response", response.map(|text| self.keys.redact(text))))
    }
}

/// The bytes of text in `request`.
fn length(request: &Request) -> usize {
    let turns = request.history.iter().chain(&request.follow_ups);
    request.prompt.len() + turns.map(|turn| turn.content.len()).sum::<usize>()
}
