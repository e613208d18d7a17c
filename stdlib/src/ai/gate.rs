//! Where requests leave. Nothing else in the library holds a live provider, so a forced mock and
//! the budget are enforced here and need no check anywhere else.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ecko_ai::{Failure, Keys, Mock, Provider, Reason, Reply, Request, Route, Settings, Via};
use ecko_eval::{Capability, Error, Result, Vm};

use super::{Answerer, HostProvider, Observed, Tester};

/// The requests that have been made.
#[derive(Default)]
struct Spent(AtomicU64);

/// Who answers what no double does.
pub(super) enum Source {
    Mock,
    Host(Arc<dyn Provider>),
    Live,
    /// The provider needs a key and has none, and nobody asked for the mock.
    Missing,
}

/// The way out for the requests of one call.
pub(super) struct Gate {
    pub settings: Settings,
    pub route: Route,
    pub keys: Keys,
    pub source: Source,
    /// Whether `via` chose the provider or the endpoint, which `ECKO_AI_API_KEY` is then not for.
    is_elsewhere: bool,
    tester: Option<Arc<Tester>>,
}

/// Takes the pieces of a streamed reply.
pub(super) type Pieces<'a> = dyn Fn(&str) + 'a;

impl Gate {
    pub fn open(vm: &Vm, via: Via) -> Result<Gate> {
        let settings = super::settings(vm.runtime())?;
        let reads_env = via.base_url.is_some() && vm.grants().require(Capability::Env).is_ok();
        let is_elsewhere = via.service.is_some() || via.base_url.is_some();
        let route = settings.route(via, reads_env).map_err(Error::bug)?;
        let source = match vm.runtime().find_state::<HostProvider>() {
            _ if settings.forces_mock => Source::Mock,
            Some(host) => Source::Host(host.0.clone()),
            None if route.lacks_key() => Source::Missing,
            None => Source::Live,
        };
        let (keys, tester) = (settings.keys(&route), vm.runtime().find_state());
        Ok(Gate { settings, route, keys, source, is_elsewhere, tester })
    }

    pub fn is_mock(&self) -> bool {
        matches!(self.source, Source::Mock)
    }

    pub fn has_model(&self) -> bool {
        matches!(self.source, Source::Host(_) | Source::Live)
    }

    /// The error for a call that nobody can answer.
    pub fn no_provider(&self) -> Error {
        let name = self.route.service.name;
        let remedy = match self.is_elsewhere {
            true => {
                format!("give `key:` to model(...), or set {}", self.route.service.key_variables[0])
            }
            false => "set ECKO_AI_API_KEY, or ECKO_AI_PROVIDER=ollama for a local one".to_owned(),
        };
        let message = format!(
            "there is no model to ask, since {name} has no key: {remedy}. \
             For made-up answers, ask for the mock with --mock or ECKO_AI_MOCK=1"
        );
        Error::new("ai", message).with("reason", "no_provider").with("status", None::<u32>)
    }

    /// Whether a stored reply may stand in for a request. Not while a test is watching.
    pub fn may_cache(&self, vm: &Vm) -> bool {
        self.tester.is_none()
            && match self.source {
                Source::Mock | Source::Missing => false,
                Source::Host(_) => true,
                Source::Live => vm.grants().require(Capability::Net).is_ok(),
            }
    }

    /// A request for the model of this call.
    pub fn request(&self, prompt: String) -> Request {
        Request { model: self.route.model.clone(), prompt, ..Request::default() }
    }

    pub fn observe(&self, vm: &Vm, observed: Observed) {
        if let Some(tester) = &self.tester {
            tester.0.observe(vm, observed, &self.keys);
        }
    }

    /// The double that answers `request`. Asking uses up one of its replies.
    pub fn double(&self, vm: &mut Vm, request: &Request) -> Result<Option<Arc<dyn Provider>>> {
        self.tester.as_ref().map_or(Ok(None), |tester| tester.0.for_chat(vm, request))
    }

    /// Makes one request.
    pub fn chat(
        &self,
        vm: &mut Vm,
        request: &Request,
        pieces: &Pieces,
    ) -> Result<(Answerer, Reply)> {
        self.spend(vm)?;
        let double = self.double(vm, request)?;
        self.send(vm, request, double, pieces)
    }

    /// The second half of [`Gate::chat`], for a request that has been paid for.
    pub fn send(
        &self,
        vm: &mut Vm,
        request: &Request,
        double: Option<Arc<dyn Provider>>,
        pieces: &Pieces,
    ) -> Result<(Answerer, Reply)> {
        let answerer = self.answerer(double.as_deref());
        let outcome = match self.offline(double.as_deref()) {
            Some(provider) => provider.chat(request, &|_| ControlFlow::Continue(())),
            None => {
                let request = request.clone();
                self.go_out(vm, pieces, move |provider, listener| {
                    request.check_support(provider)?;
                    provider.chat(&request, listener)
                })
                .inspect_err(|_| self.observe(vm, Observed::Unanswered))?
            }
        };
        self.observe(vm, Observed::Chat(answerer, request, &outcome));
        let reply = outcome?;
        vm.runtime().reserve(reply.text.len())?;
        Ok((answerer, reply))
    }

    /// One vector for each text. It costs nothing of the budget.
    pub fn embed(&self, vm: &mut Vm, texts: &[String]) -> Result<Vec<Vec<f64>>> {
        let double =
            self.tester.as_ref().map_or(Ok(None), |tester| tester.0.for_embedding(vm, texts))?;
        let mut all = Vec::with_capacity(texts.len());
        for batch in ecko_ai::embedding_batches(texts) {
            vm.poll()?;
            let vectors = match self.offline(double.as_deref()) {
                Some(provider) => provider.embed(&self.settings.embed_model, batch),
                None => {
                    let (model, batch) = (self.settings.embed_model.clone(), batch.to_vec());
                    self.go_out(vm, &|_| {}, move |provider, _| provider.embed(&model, &batch))
                        .inspect_err(|_| self.observe(vm, Observed::Unanswered))?
                }
            };
            self.observe(
                vm,
                Observed::Embedding(self.answerer(double.as_deref()), batch, &vectors),
            );
            let vectors = vectors?;
            if vectors.len() != batch.len() {
                let message = format!("got {} embeddings for {} texts", vectors.len(), batch.len());
                return Err(Failure::new(Reason::Provider, message).into());
            }
            vm.runtime().reserve_items(texts.len().saturating_mul(vectors[0].len()))?;
            all.extend(vectors);
        }
        Ok(all)
    }

    /// Counts a request, unless it would exceed the budget.
    pub fn spend(&self, vm: &Vm) -> Result<()> {
        let run = vm.runtime().state::<Spent>();
        let spent = &run.0;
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

    fn answerer(&self, double: Option<&dyn Provider>) -> Answerer {
        match double {
            Some(_) => Answerer::Double,
            None if self.is_mock() => Answerer::Mock,
            None => Answerer::Model,
        }
    }

    fn offline<'a>(&self, double: Option<&'a dyn Provider>) -> Option<&'a dyn Provider> {
        double.or(self.is_mock().then_some(&Mock))
    }
}
