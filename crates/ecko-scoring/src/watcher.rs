//! Sees every request of a run: answers it from the journal, holds it to the run's limits, and
//! notes what came of it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use ecko_ai::{Failure, Keys, Message, Reason, Reply, Request, Role, Usage};
use ecko_eval::{Error, Result, Vm};
use ecko_events::text;
use ecko_stdlib::Process;
use ecko_stdlib::ai::{Answer, Answerer, Asked, Doubles, Observed, check_settings};
use parking_lot::Mutex;
use serde_json::json;

use crate::journal::{Entry, Journal, Stored, hash};
use crate::outcome::{Sample, Totals, Turn};

/// So many failures in a row are no accident, but a wrong key or model.
const HOPELESS: usize = 20;
const LONGEST_TURN: usize = 20_000;

/// What all files and models of a run share.
#[derive(Default)]
pub(crate) struct Budget {
    pub max_calls: Option<usize>,
    pub max_cost: Option<f64>,
    pub is_interrupted: Arc<AtomicBool>,
    pub paid: Mutex<Paid>,
    /// Why no more requests are made.
    stop: OnceLock<String>,
}

#[derive(Default)]
pub(crate) struct Paid {
    begun: usize,
    failures_in_a_row: usize,
    pub totals: Totals,
}

impl Budget {
    pub fn new(max_calls: Option<usize>, max_cost: Option<f64>) -> Budget {
        Budget { max_calls, max_cost, ..Budget::default() }
    }

    pub fn stop(&self, why: String) -> &str {
        self.stop.get_or_init(|| why)
    }

    pub fn why_stopped(&self) -> Option<&str> {
        match self.is_interrupted.load(Ordering::Relaxed) {
            true => Some(self.stop("the run was interrupted".to_owned())),
            false => self.stop.get().map(String::as_str),
        }
    }

    /// Counts a request, or says why it may not be made.
    fn admit(&self) -> Option<&str> {
        let mut paid = self.paid.lock();
        match (self.max_calls, self.max_cost, paid.totals.cost) {
            (Some(max), ..) if paid.begun >= max => {
                _ = self.stop(format!("--max-calls {max} was reached"))
            }
            (_, Some(max), Some(cost)) if cost >= max => {
                _ = self.stop(format!("--max-cost {max} was reached"))
            }
            (_, Some(_), None) => {
                _ = self.stop("a reply's cost is unknown, so --max-cost cannot be kept".to_owned())
            }
            _ => paid.begun += 1,
        }
        self.why_stopped()
    }
}

/// As a context, one sample while it runs. The code outside every row is one too.
#[derive(Default)]
pub(crate) struct Scope {
    /// Sets its requests apart from the same ones of other rows and repeats.
    name: String,
    pub sample: Mutex<Sample>,
    /// When each request that is under way began.
    pending: Mutex<HashMap<String, Instant>>,
}

impl Scope {
    pub fn new(name: String) -> Arc<Scope> {
        Arc::new(Scope { name, ..Scope::default() })
    }

    fn leave_unanswered(&self, why: &str) {
        self.sample.lock().unanswered.get_or_insert_with(|| why.to_owned());
    }
}

pub(crate) struct Watcher {
    pub budget: Arc<Budget>,
    /// `None` in a dry run.
    pub journal: Option<Journal>,
    pub is_offline: bool,
    pub keeps_details: bool,
}

fn scope(vm: &Vm) -> Arc<Scope> {
    vm.context().unwrap_or_default()
}

/// All that decides a reply, so that changed code or rows get no stale one.
fn key_of_chat(vm: &Vm, scope: &Scope, Asked { request, via, .. }: Asked) -> String {
    let turn = |turn: &Message| {
        let files: Vec<_> = turn.files.iter().map(|file| file.hash()).collect();
        json!([turn.role, turn.content, turn.tool_calls, files])
    };
    let tools =
        request.tools.iter().map(|it| json!([it.name, it.description, it.parameters.to_json()]));
    let process = vm.runtime().state::<Process>();
    let configured = ["ECKO_AI_PROVIDER", "ECKO_AI_REASONING"].map(|name| process.setting(name));
    let parts = json!([
        scope.name,
        [via.service.map(|it| it.name), via.reasoning.as_deref(), via.base_url.as_deref()],
        configured,
        request.model,
        request.options,
        request.messages().iter().map(turn).collect::<Vec<_>>(),
        request.schema.as_ref().map(|schema| schema.to_json()),
        tools.collect::<Vec<_>>(),
    ]);
    hash(&parts.to_string())
}

fn key_of_texts(vm: &Vm, scope: &Scope, texts: &[String]) -> String {
    let model = check_settings(&vm.runtime().state()).map(|settings| settings.embed_model);
    hash(&json!([scope.name, model.ok(), texts]).to_string())
}

impl Watcher {
    /// The stored answer under `key`, or `None` if the request may go out.
    fn look_up(
        &self,
        scope: &Scope,
        key: String,
        admit: impl FnOnce() -> Option<String>,
    ) -> Result<Option<Entry>> {
        let Some(journal) = &self.journal else { return Ok(None) };
        if let Some(entry) = journal.take(&key) {
            scope.sample.lock().seconds += entry.seconds;
            return Ok(Some(entry));
        }
        let refusal = match self.is_offline {
            true => Some("the last run has no reply to this request".to_owned()),
            false => admit(),
        };
        if let Some(why) = refusal {
            scope.leave_unanswered(&why);
            return Err(Error::new("budget", why));
        }
        scope.pending.lock().insert(key, Instant::now());
        Ok(None)
    }

    fn store(&self, scope: &Scope, key: &str, stored: Stored, usage: Usage) -> Totals {
        let seconds =
            scope.pending.lock().remove(key).map_or(0.0, |began| began.elapsed().as_secs_f64());
        let entry = Entry {
            stored,
            tokens: [usage.tokens_in, usage.tokens_out],
            cost: usage.cost,
            seconds,
        };
        self.budget.paid.lock().failures_in_a_row = 0;
        if let Some(journal) = &self.journal
            && let Err(error) = journal.add(key, &entry)
        {
            self.budget
                .stop(format!("cannot store replies in {}: {error}", journal.path.display()));
        }
        entry.usage()
    }

    fn note_failure(&self, scope: &Scope, failure: &Failure) {
        scope.leave_unanswered(&format!("the provider failed: {}", failure.message));
        let mut paid = self.budget.paid.lock();
        paid.failures_in_a_row += 1;
        if paid.failures_in_a_row >= HOPELESS {
            self.budget.stop(format!("the provider failed {HOPELESS} times in a row"));
        }
    }

    fn note_chat(&self, vm: &Vm, asked: Asked, (answerer, outcome): &Answer, keys: &Keys) {
        let scope = scope(vm);
        if self.keeps_details {
            scope.sample.lock().turns.extend(new_turns(asked.request, outcome, keys));
        }
        let (mut usage, stored) = match outcome.clone() {
            Ok(reply) => {
                let (usage, Reply { text, tool_calls, reasoning: state, .. }) =
                    (reply.usage(), reply);
                (usage, Stored::Reply { text: keys.redact(&text), tool_calls, state })
            }
            Err(failure) if matches!(failure.reason, Reason::Refusal | Reason::Length) => {
                (failure.usage, Stored::Failure(Box::new(failure)))
            }
            Err(failure) => return self.note_failure(&scope, &failure),
        };
        let prices = &vm.runtime().state::<Process>().prices;
        usage.cost = usage
            .cost
            .or_else(|| prices.cost(&asked.request.model, usage.tokens_in?, usage.tokens_out?));
        let used = if *answerer == Answerer::Model {
            let used = self.store(&scope, &key_of_chat(vm, &scope, asked), stored, usage);
            self.budget.paid.lock().totals.add(used);
            used
        } else {
            Entry {
                stored,
                tokens: [usage.tokens_in, usage.tokens_out],
                cost: usage.cost,
                seconds: 0.0,
            }
            .usage()
        };
        scope.sample.lock().usage.add(used);
    }
}

impl Doubles for Watcher {
    fn chat(&self, vm: &mut Vm, asked: Asked, _: &Keys) -> Result<Option<Answer>> {
        let (scope, process, model) =
            (scope(vm), vm.runtime().state::<Process>(), &asked.request.model);
        let admit = || {
            let configured = process.setting("ECKO_AI_PROVIDER");
            let reports_cost =
                asked.via.service.map(|it| it.name).or(configured.as_deref()) == Some("openrouter");
            if self.budget.max_cost.is_some()
                && !reports_cost
                && process.prices.cost(model, 0, 0).is_none()
            {
                self.budget.stop(format!(
                    "--max-cost needs the price of '{model}' under \"prices\" in ecko.json"
                ));
            }
            self.budget.admit().map(str::to_owned)
        };
        let entry = self.look_up(&scope, key_of_chat(vm, &scope, asked), admit)?;
        Ok(entry.and_then(Entry::into_outcome).map(|outcome| (Answerer::Recording, outcome)))
    }

    fn embed(&self, vm: &mut Vm, texts: &[String], _: &Keys) -> Result<Option<Vec<Vec<f64>>>> {
        let (scope, admit) = (scope(vm), || self.budget.why_stopped().map(str::to_owned));
        Ok(match self.look_up(&scope, key_of_texts(vm, &scope, texts), admit)? {
            Some(Entry { stored: Stored::Vectors(vectors), .. }) => Some(vectors),
            _ => None,
        })
    }

    fn observe(&self, vm: &Vm, observed: Observed, keys: &Keys) {
        match observed {
            Observed::Chat(asked, answer) => self.note_chat(vm, asked, answer, keys),
            Observed::Embedding(Answerer::Model, texts, Ok(vectors)) => {
                let (scope, stored) = (scope(vm), Stored::Vectors(vectors.clone()));
                self.store(&scope, &key_of_texts(vm, &scope, texts), stored, Usage::default());
            }
            Observed::Embedding(_, _, Err(failure)) => self.note_failure(&scope(vm), failure),
            Observed::Unanswered => {
                scope(vm).leave_unanswered("a request was given up, or had no provider")
            }
            _ => {}
        }
    }

    fn spent(&self, _: &Vm) -> Option<Arc<AtomicU64>> {
        None
    }
}

/// What a request adds to its sample's transcript, and the reply.
fn new_turns(request: &Request, outcome: &Result<Reply, Failure>, keys: &Keys) -> Vec<Turn> {
    let said = |turn: &Message| (turn.role, turn.content.clone());
    let mut turns: Vec<_> =
        match request.follow_ups.iter().rposition(|turn| turn.role == Role::Assistant) {
            Some(last_reply) => request.follow_ups[last_reply + 1..].iter().map(said).collect(),
            None => {
                let instructions = request.history.iter().filter(|turn| turn.role == Role::System);
                instructions.map(said).chain([(Role::User, request.prompt.clone())]).collect()
            }
        };
    let reply = match outcome {
        Ok(reply) => {
            let calls =
                reply.tool_calls.iter().map(|call| format!("\n{}({})", call.name, call.arguments));
            reply.text.clone() + &calls.collect::<String>()
        }
        Err(failure) => format!("(no reply: {})", failure.message),
    };
    turns.push((Role::Assistant, reply));
    let turn = |(role, content): (Role, String)| Turn {
        role,
        content: text::cut(keys.redact(&content).trim(), LONGEST_TURN).into_owned(),
    };
    turns.into_iter().map(turn).collect()
}
