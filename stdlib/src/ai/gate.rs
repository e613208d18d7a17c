//! Where requests leave. Nothing else in the library holds a live provider, so a forced mock and
//! the budget are enforced here and need no check anywhere else.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ecko_ai::{
    Failure, Keys, Listener, Mock, Provider, Reason, Reply, Request, Route, Settings, Via,
};
use ecko_eval::sync::Waiters;
use ecko_eval::{Capability, Console, Error, Result, Vm};

use super::{Answerer, HostProvider, Observed, Tester};

/// The pauses before a request that failed on its way is sent again.
const BACKOFF: [Duration; 2] = [Duration::from_millis(500), Duration::from_millis(1000)];
/// A provider that asks for a longer pause is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// Texts in one request for embeddings, well within what providers take.
const BATCH: usize = 128;

/// The requests that have been made.
#[derive(Default)]
struct Spent(AtomicU64);

/// Whether the user has been told that the key is missing.
#[derive(Default)]
struct Told(AtomicBool);

enum Source {
    Mock,
    Host(Arc<dyn Provider>),
    Live,
}

/// The way out for the requests of one call.
pub(super) struct Gate {
    pub settings: Settings,
    pub route: Route,
    pub keys: Keys,
    source: Source,
    tester: Option<Arc<Tester>>,
}

/// Takes the pieces of a streamed reply.
pub(super) type Pieces<'a> = dyn Fn(&str) + 'a;

impl Gate {
    pub fn open(vm: &Vm, via: Via) -> Result<Gate> {
        let settings = super::settings(vm.runtime())?;
        let reads_env = via.base_url.is_some() && vm.grants().require(Capability::Env).is_ok();
        let route = settings.route(via, reads_env).map_err(Error::bug)?;
        let source = match vm.runtime().find_state::<HostProvider>() {
            _ if settings.forces_mock => Source::Mock,
            Some(host) => Source::Host(host.0.clone()),
            None if route.lacks_key() => Source::Mock,
            None => Source::Live,
        };
        let (keys, tester) = (settings.keys(&route), vm.runtime().find_state());
        Ok(Gate { settings, route, keys, source, tester })
    }

    pub fn is_mock(&self) -> bool {
        matches!(self.source, Source::Mock)
    }

    /// Whether a stored reply may stand in for a request. Not while a test is watching.
    pub fn may_cache(&self, vm: &Vm) -> bool {
        self.tester.is_none()
            && match self.source {
                Source::Mock => false,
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
        self.note_missing_key(vm, answerer)?;
        let outcome = match self.offline(double.as_deref()) {
            Some(provider) => provider.chat(request, &|_| ControlFlow::Continue(())),
            None => {
                let request = request.clone();
                self.go_out(vm, pieces, move |provider, listener| {
                    provider.chat(&request, listener)
                })?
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
        for batch in texts.chunks(BATCH) {
            vm.poll()?;
            let vectors = match self.offline(double.as_deref()) {
                Some(provider) => provider.embed(&self.settings.embed_model, batch),
                None => {
                    let (model, batch) = (self.settings.embed_model.clone(), batch.to_vec());
                    self.go_out(vm, &|_| {}, move |provider, _| provider.embed(&model, &batch))?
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

    fn note_missing_key(&self, vm: &Vm, answerer: Answerer) -> Result<()> {
        let is_surprise =
            answerer == Answerer::Mock && self.settings.expects_model && !self.settings.forces_mock;
        if !is_surprise || vm.runtime().state::<Told>().0.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        let note = format!(
            "note: there is no key for {}, so the mock answers; set ECKO_AI_API_KEY, or ECKO_AI_MOCK=1\n",
            self.route.service.name
        );
        vm.write(Console::Err, note.as_bytes())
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

    fn online(&self, vm: &Vm) -> Result<Arc<dyn Provider>> {
        match &self.source {
            Source::Mock => unreachable!("a mocked call never goes out"),
            Source::Host(provider) => Ok(provider.clone()),
            Source::Live => {
                vm.grants().require(Capability::Net)?;
                live(vm, &self.route)
            }
        }
    }

    /// Puts a question to the real provider, again if it failed on its way.
    fn go_out<T: Send + 'static>(
        &self,
        vm: &mut Vm,
        pieces: &Pieces,
        ask: impl Fn(&dyn Provider, &Listener) -> Result<T, Failure> + Send + Sync + 'static,
    ) -> Result<Result<T, Failure>> {
        let (provider, ask) = (self.online(vm)?, Arc::new(ask));
        let mut backoff = BACKOFF.into_iter();
        loop {
            let (provider, ask) = (provider.clone(), ask.clone());
            // What a script has read cannot be taken back, so a stream is not begun twice.
            let mut has_begun = false;
            let pass_on = |piece: &str| {
                has_begun = true;
                pieces(piece);
            };
            let work = move |listener: &Listener| ask(&*provider, listener);
            #[cfg(feature = "net")]
            let work = {
                // Hanging up as soon as the script is stopped also stops the model.
                let watcher = vm.watcher();
                move |listener: &Listener| crate::http::interruptible(watcher, || work(listener))
            };
            let failure = match on_own_thread(vm, self.settings.read_timeout, pass_on, work)? {
                Ok(answer) => return Ok(Ok(answer)),
                Err(failure) => failure,
            };
            match backoff.next().map(|pause| failure.retry_after.unwrap_or(pause)) {
                Some(pause) if failure.is_transient() && !has_begun && pause <= LONGEST_PAUSE => {
                    vm.sleep(pause)?
                }
                _ => {
                    let message = self.keys.redact(&failure.message);
                    let response = failure.response.as_ref().map(|text| self.keys.redact(text));
                    return Ok(Err(Failure { message, response, ..failure }));
                }
            }
        }
    }
}

#[cfg(feature = "net")]
fn live(vm: &Vm, route: &Route) -> Result<Arc<dyn Provider>> {
    let agent = crate::http::agent(vm.runtime(), route.base_url())?;
    Ok(Arc::new(ecko_ai::Live::new(agent, route.clone())))
}

#[cfg(not(feature = "net"))]
fn live(_: &Vm, route: &Route) -> Result<Arc<dyn Provider>> {
    let message = format!(
        "can't reach {}: this program was built without the `net` feature",
        route.service.name
    );
    Err(Failure::new(Reason::Transport, message).into())
}

/// Runs `work` beside the script, which can then be cancelled or time out while a provider blocks.
fn on_own_thread<T: Send + 'static>(
    vm: &mut Vm,
    longest_silence: Option<Duration>,
    mut pieces: impl FnMut(&str),
    work: impl FnOnce(&Listener) -> Result<T, Failure> + Send + 'static,
) -> Result<Result<T, Failure>> {
    enum News<T> {
        Piece(String),
        Done(Result<T, Failure>),
    }

    let (sender, receiver) = mpsc::channel();
    let waiters = Arc::new(Waiters::default());
    let woken = waiters.clone();
    let run = move || {
        let tell = |news| {
            let sent = sender.send(news);
            woken.wake_all();
            if sent.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let outcome =
            catch_unwind(AssertUnwindSafe(|| work(&|piece| tell(News::Piece(piece.into())))));
        let panicked = |_| Err(Failure::new(Reason::Provider, "the provider panicked"));
        let _ = tell(News::Done(outcome.unwrap_or_else(panicked)));
    };
    if let Err(error) = std::thread::Builder::new().spawn(run) {
        return Ok(Err(Failure::new(Reason::Transport, format!("can't start a thread: {error}"))));
    }
    loop {
        vm.poll()?;
        match vm.wait_until(&[&waiters], longest_silence, || receiver.try_recv().ok())? {
            Some(News::Piece(piece)) if piece.is_empty() => {}
            Some(News::Piece(piece)) => pieces(&piece),
            Some(News::Done(outcome)) => return Ok(outcome),
            None => {
                let ms = longest_silence.unwrap_or_default().as_millis();
                let message =
                    format!("the provider sent nothing for {ms} ms (ECKO_AI_READ_TIMEOUT_MS)");
                return Ok(Err(Failure::new(Reason::Timeout, message)));
            }
        }
    }
}
