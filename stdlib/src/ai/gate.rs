//! Where requests leave. Nothing else in the library holds a live provider, so a forced mock and
//! the budget are enforced here and need no check anywhere else.

use std::ops::ControlFlow;
use std::sync::Arc;

use ecko_ai::{
    Failure, Keys, Mock, Provider, Reason, Reply, Request, Resends, Route, Settings, Via,
};
use ecko_eval::{Capability, Error, Result, Vm};

use super::doubles::{Answer, Answerer, Asked, Observed, Tester};
use super::exchange::Exchange;
use super::send::Embedding;
use super::setup::{HostProvider, settings};
use super::track::Tracked;
use super::wire::{self, Names};

/// Who answers what no double does.
pub(super) enum Source {
    Mock,
    Host(HostProvider),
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
    pub tester: Option<Arc<Tester>>,
    pub tracked: Tracked,
    /// See [`Asked::unquoted_prompt`].
    pub unquoted_prompt: Option<String>,
    /// See [`Asked::overlaps`].
    pub overlaps: Vec<bool>,
    via: Via,
}

/// Takes the pieces of a streamed reply.
pub(super) type Pieces<'a> = dyn Fn(&str) + 'a;

impl Gate {
    pub fn open(vm: &Vm, via: Via) -> Result<Gate> {
        let settings = settings(vm.runtime())?;
        let reads_env = via.base_url.is_some() && vm.grants().require(Capability::Env).is_ok();
        let route = settings.route(via.clone(), reads_env).map_err(Error::bug)?;
        let source = match vm.runtime().find_state::<HostProvider>() {
            _ if settings.forces_mock => Source::Mock,
            Some(host) => Source::Host(HostProvider::clone(&host)),
            None if route.lacks_key() => Source::Missing,
            None => Source::Live,
        };
        let (keys, tester) = (settings.keys(&route), vm.runtime().find_state());
        Ok(Gate {
            settings,
            route,
            keys,
            source,
            tester,
            tracked: Tracked::begin(vm),
            unquoted_prompt: None,
            overlaps: Vec::new(),
            via,
        })
    }

    pub fn is_mock(&self) -> bool {
        matches!(self.source, Source::Mock)
    }

    pub fn has_model(&self) -> bool {
        matches!(self.source, Source::Host(_) | Source::Live)
    }

    /// The error for a call that nobody can answer.
    pub fn no_provider(&self) -> Error {
        let service = self.route.service;
        let remedy = match (&self.via.base_url, self.via.service) {
            (Some(_), _) => "give `key:` to model(...)".to_owned(),
            (_, Some(_)) => format!("set {}, or give `key:`", service.key_variables[0]),
            _ => "set ECKO_AI_API_KEY, or ECKO_AI_PROVIDER=ollama for a local one".to_owned(),
        };
        let message = format!(
            "there is no model to ask, since {} has no key: {remedy}. \
             For made-up answers, ask for the mock with --mock before the file, or ECKO_AI_MOCK=1",
            service.name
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
        let Route { model, options, .. } = &self.route;
        Request { model: model.clone(), prompt, options: options.clone(), ..Request::default() }
    }

    pub fn observe(&self, vm: &Vm, observed: Observed) {
        if let Some(tester) = &self.tester {
            tester.0.observe(vm, observed, &self.keys);
        }
    }

    fn asked<'a>(&'a self, request: &'a Request) -> Asked<'a> {
        Asked {
            request,
            via: &self.via,
            unquoted_prompt: self.unquoted_prompt.as_deref(),
            overlaps: &self.overlaps,
        }
    }

    /// What a double answers to `request`. Asking uses up one of its replies.
    pub fn double(&self, vm: &mut Vm, request: &Request) -> Result<Option<Answer>> {
        let asked = self.asked(request);
        self.tester.as_ref().map_or(Ok(None), |tester| tester.0.chat(vm, asked, &self.keys))
    }

    /// Makes the next request of `exchange`.
    pub fn chat(
        &self,
        vm: &mut Vm,
        exchange: &mut Exchange,
        pieces: &Pieces,
    ) -> Result<(Answerer, Reply)> {
        self.spend(vm)?;
        let double = self.double(vm, &exchange.request)?;
        self.send(vm, exchange, double, pieces)
    }

    /// The second half of [`Gate::chat`], for a request that has been counted.
    pub fn send(
        &self,
        vm: &mut Vm,
        exchange: &mut Exchange,
        mut double: Option<Answer>,
        pieces: &Pieces,
    ) -> Result<(Answerer, Reply)> {
        let (request, mut resends) = (&exchange.request, Resends::default());
        let answer = loop {
            let answer = match double {
                Some(answer) => answer,
                None => self.ask_source(vm, request, pieces)?,
            };
            self.observe(vm, Observed::Chat(self.asked(request), &answer));
            match &answer {
                // A stream that breaks has given its first pieces, and so is not begun again.
                (Answerer::Stub, Err(Failure { response: Some(begun), .. })) if request.stream => {
                    super::stream::words(begun).for_each(pieces);
                    break answer;
                }
                // As a live provider's failure is, but without the pause.
                (Answerer::Stub, Err(failure)) if resends.next(failure).is_some() => {
                    double = self.double(vm, request)?;
                }
                _ => break answer,
            }
        };
        exchange.response = match &answer.1 {
            Ok(reply) => Some(reply.text.clone()),
            Err(failure) => failure.response.clone(),
        };
        let within_limits = self.charge(vm, exchange, &answer);
        let (answerer, reply) = (answer.0, answer.1?);
        vm.runtime().reserve(reply.text.len())?;
        within_limits.map(|()| (answerer, reply))
    }

    fn ask_source(&self, vm: &mut Vm, request: &Request, pieces: &Pieces) -> Result<Answer> {
        if self.is_mock() {
            return Ok((Answerer::Mock, Mock.chat(request, &|_| ControlFlow::Continue(()))));
        }
        let (mut request, mut names) = (request.clone(), Names::default());
        if matches!(self.source, Source::Live) {
            names = wire::prepare(&mut request);
        }
        let outcome = self
            .go_out(vm, pieces, request)
            .inspect_err(|_| self.observe(vm, Observed::Unanswered))?;
        Ok((Answerer::Model, outcome.map(|reply| names.restore(reply))))
    }

    /// One vector for each text. It costs nothing of the budget.
    pub fn embed(&self, vm: &mut Vm, texts: &[String]) -> Result<Vec<Vec<f64>>> {
        let mut all = Vec::with_capacity(texts.len());
        for batch in ecko_ai::embedding_batches(texts) {
            vm.poll()?;
            let (answerer, vectors) = self.embed_batch(vm, batch)?;
            let vectors = vectors.and_then(|vectors| {
                let (got, wanted) = (vectors.len(), batch.len());
                let wrong = || format!("got {got} embeddings for {wanted} texts");
                (got == wanted)
                    .then_some(vectors)
                    .ok_or_else(|| Failure::new(Reason::Provider, wrong()))
            });
            self.observe(vm, Observed::Embedding(answerer, batch, &vectors));
            let vectors = vectors?;
            vm.runtime().reserve_items(texts.len().saturating_mul(vectors[0].len()))?;
            all.extend(vectors);
        }
        Ok(all)
    }

    fn embed_batch(&self, vm: &mut Vm, texts: &[String]) -> Result<(Answerer, Embedded)> {
        self.spend_on_embedding(texts)?;
        if let Some(tester) = &self.tester
            && let Some(vectors) = tester.0.embed(vm, texts, &self.keys)?
        {
            return Ok((Answerer::Recording, Ok(vectors)));
        }
        if self.is_mock() {
            return Ok((Answerer::Mock, Mock.embed(&self.settings.embed_model, texts)));
        }
        let (model, texts) = (self.settings.embed_model.clone(), texts.to_vec());
        let vectors = self
            .go_out(vm, &|_| {}, Embedding { model, texts })
            .inspect_err(|_| self.observe(vm, Observed::Unanswered))?;
        Ok((Answerer::Model, vectors))
    }
}

type Embedded = Result<Vec<Vec<f64>>, Failure>;
