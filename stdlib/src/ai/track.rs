//! `llm.track`: the counts, limits and transcript of the calls that a function makes.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ecko_ai::Usage;
use ecko_eval::sync::Waiters;
use ecko_eval::{Error, Function, List, Map, Portable, Result, Value, Vm, map};
use parking_lot::Mutex;

use super::exchange::{Exchange, Tally};
use super::transcript::{self, Files};
use crate::effects::Grace;

/// What some model calls may use in all.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    /// Requests.
    pub calls: Option<usize>,
    /// Tokens, in and out.
    pub tokens: Option<usize>,
    /// Dollars.
    pub cost: Option<f64>,
}

impl Limits {
    /// Puts them on all that this thread of work does from now on, as the host's budget.
    pub fn impose(self, vm: &mut Vm) {
        let tracker = Tracker::new(vm, self);
        tracker.totals.lock().is_hosts = true;
        vm.set_context(Some(tracker));
    }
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

impl Tracker {
    fn new(vm: &Vm, limits: Limits) -> Arc<Tracker> {
        let (totals, open, waiters) = Default::default();
        Arc::new(Tracker { outer: vm.context(), limits, totals, open, waiters })
    }
}

#[derive(Default)]
struct Totals {
    calls: usize,
    tally: Tally,
    /// Tokens in and out, with an estimate for those that were not reported.
    tokens: u64,
    turns: Vec<Portable<List>>,
    /// Whether one of its own limits has raised.
    is_exhausted: Cell<bool>,
    /// Whether they are for the host's budget, which embeddings count for too.
    is_hosts: bool,
}

impl Totals {
    fn to_map(&self) -> Map {
        let Usage { tokens_in, tokens_out, cost } = self.tally.sum();
        let count = |tokens: Option<u64>| tokens.map(|it| i64::try_from(it).unwrap_or(i64::MAX));
        map! {
            "calls" => self.calls,
            "tokens_in" => count(tokens_in),
            "tokens_out" => count(tokens_out),
            "cost" => cost,
        }
    }

    fn exhausted(&self, limit: &str, max: impl Into<Value>, what: &str) -> Error {
        let owner = if self.is_hosts { "the host" } else { "llm.track" };
        let error =
            Error::new("budget", format!("AI budget exhausted: {what} ({limit} of {owner})"));
        self.is_exhausted.set(true);
        self.add_figures(error.with("limit", limit).with("max", max))
    }

    fn add_figures(&self, error: Error) -> Error {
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
        match (limits.cost, self.tally.sum().cost) {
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

/// The error for a `max_cost` on a model whose cost cannot be known.
pub(super) fn unpriced(max: f64, model: &str) -> Error {
    Totals::default().unpriced(max, model)
}

/// Calls `function` under a new tracker, and gives its report.
pub(super) fn track(vm: &mut Vm, function: &Function, limits: Limits) -> Result<Map> {
    let tracker = Tracker::new(vm, limits);
    let outer = vm.set_context(Some(tracker.clone()));
    let value = vm.call(function, []);
    vm.set_context(outer);
    let calls_end = || (tracker.open.load(Ordering::SeqCst) == 0).then_some(());
    let value =
        match value.and_then(|it| if function.is_async() { vm.wait_for(it) } else { Ok(it) }) {
            // The requests that were under way when the limit was reached are paid for too.
            Err(error)
                if error.kind() == Some("budget") && tracker.totals.lock().is_exhausted.get() =>
            {
                vm.wait(&[&tracker.waiters], calls_end)?;
                return Err(tracker.totals.lock().add_figures(error));
            }
            value => value?,
        };
    // A stream or a task may still be under way. One that is slow to ask may never end, as a server
    // does not, so only calls that have begun are waited for without a limit.
    let mut grace = Grace::default();
    loop {
        vm.wait(&[&tracker.waiters], calls_end)?;
        if Arc::strong_count(&tracker) == 1 || !grace.pause(vm)? {
            break;
        }
    }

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

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Counts a request, if no limit is in its way and `also` allows it. `unpriced` is its model,
    /// if its cost cannot be known.
    pub fn count(&self, unpriced: Option<&str>, also: impl FnOnce() -> Result<()>) -> Result<()> {
        // All stay locked, so that a request is counted by every tracker or by none.
        let mut totals: Vec<_> = self.0.iter().map(|it| it.totals.lock()).collect();
        for (tracker, totals) in self.0.iter().zip(&totals) {
            if let Some((max, model)) = tracker.limits.cost.zip(unpriced) {
                return Err(totals.unpriced(max, model));
            }
            totals.check(tracker.limits, true)?;
        }
        also()?;
        totals.iter_mut().for_each(|totals| totals.calls += 1);
        Ok(())
    }

    /// Counts a request for the embeddings of about `tokens` tokens, unless the host's budget is in its way.
    pub fn count_embedding(&self, tokens: u64) -> Result<()> {
        let Some(outermost) = self.0.last() else { return Ok(()) };
        let mut totals = outermost.totals.lock();
        if totals.is_hosts {
            totals.check(outermost.limits, true)?;
            totals.calls += 1;
            totals.tokens = totals.tokens.saturating_add(tokens);
            totals.check(outermost.limits, false)?;
        }
        Ok(())
    }

    /// Adds what a request used, and raises if that passed a limit. `tokens` counts for the limit.
    pub fn add(&self, usage: Usage, tokens: u64) -> Result<()> {
        let mut verdict = Ok(());
        for tracker in &self.0 {
            let mut totals = tracker.totals.lock();
            totals.tally.add(usage);
            totals.tokens = totals.tokens.saturating_add(tokens);
            verdict = verdict.and(totals.check(tracker.limits, false));
        }
        verdict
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
