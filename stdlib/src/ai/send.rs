//! Putting a request to a live provider or the host's, beside the script and within the provider's
//! limits.

use std::ops::ControlFlow;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use ecko_ai::{Failure, Listener, Provider, Reason, Reply, Request, Resends, Throttle};
use ecko_eval::sync::Waiters;
use ecko_eval::{Capability, Result, Vm};
use parking_lot::Mutex;

use super::HostProvider;
use super::awaited::{self, Answering, AnyAsyncProvider, AsyncListener};
use super::gate::{Gate, Pieces, Source};

/// Something to ask a provider of either kind.
pub(super) trait Query: Send + Sync + 'static {
    type Answer: Send + 'static;

    fn put(&self, provider: &dyn Provider, listener: &Listener) -> Result<Self::Answer, Failure>;

    fn put_async(
        self: Arc<Self>,
        provider: Arc<dyn AnyAsyncProvider>,
        listener: Box<AsyncListener>,
    ) -> Answering<Self::Answer>;
}

impl Query for Request {
    type Answer = Reply;

    fn put(&self, provider: &dyn Provider, listener: &Listener) -> Result<Reply, Failure> {
        self.check_support(|feature| provider.supports(feature))?;
        provider.chat(self, listener)
    }

    fn put_async(
        self: Arc<Self>,
        provider: Arc<dyn AnyAsyncProvider>,
        listener: Box<AsyncListener>,
    ) -> Answering<Reply> {
        provider.chat(self, listener)
    }
}

pub(super) struct Embedding {
    pub model: String,
    pub texts: Vec<String>,
}

impl Query for Embedding {
    type Answer = Vec<Vec<f64>>;

    fn put(&self, provider: &dyn Provider, _: &Listener) -> Result<Self::Answer, Failure> {
        provider.embed(&self.model, &self.texts)
    }

    fn put_async(
        self: Arc<Self>,
        provider: Arc<dyn AnyAsyncProvider>,
        _: Box<AsyncListener>,
    ) -> Answering<Self::Answer> {
        provider.embed(self.model.clone(), self.texts.clone())
    }
}

impl Gate {
    /// Who answers, and the queue for that.
    fn online(&self, vm: &Vm) -> Result<(HostProvider, Arc<Throttle>)> {
        match &self.source {
            Source::Mock => unreachable!("a mocked call never goes out"),
            Source::Missing => Err(self.no_provider()),
            Source::Host(host) => Ok((host.clone(), Throttle::of(vm.runtime(), &self.route))),
            Source::Live => {
                vm.grants().require(Capability::Net)?;
                // The calls of a program have one key, and so one rate limit.
                let throttle = Throttle::of(vm.runtime().program(), &self.route);
                Ok((HostProvider::Blocking(live(vm, self)?), throttle))
            }
        }
    }

    /// Puts a query to the real provider, again if it failed on its way.
    pub(super) fn go_out<Q: Query>(
        &self,
        vm: &mut Vm,
        pieces: &Pieces,
        query: Q,
    ) -> Result<Result<Q::Answer, Failure>> {
        let ((provider, throttle), query) = (self.online(vm)?, Arc::new(query));
        let (mut replies, mut resends) = (throttle.replies(), Resends::default());
        loop {
            // What a script has read cannot be taken back, so a stream is not begun twice.
            let mut has_begun = false;
            let pass_on = |piece: &str| {
                has_begun = true;
                pieces(piece);
            };
            let place = throttle.enter(vm, &self.settings)?;
            let (query, silence) = (query.clone(), self.settings.read_timeout);
            let outcome = match provider.clone() {
                HostProvider::Blocking(provider) => {
                    on_own_thread(vm, silence, pass_on, move |to| query.put(&*provider, to))?
                }
                HostProvider::Async(provider) => {
                    awaited::wait_for(vm, silence, pass_on, |to| query.put_async(provider, to))?
                }
            };
            place.leave(outcome.as_ref().err());
            let Err(failure) = outcome else { return Ok(outcome) };
            if std::mem::replace(&mut replies, throttle.replies()) != replies {
                resends.note_progress();
            }
            match resends.next(&failure).filter(|_| !has_begun) {
                Some(pause) => vm.sleep(pause)?,
                None => {
                    let message = self.keys.redact(&failure.message);
                    let response = failure.response.as_ref().map(|text| self.keys.redact(text));
                    return Ok(Err(Failure { message, response, ..failure }));
                }
            }
        }
    }
}

#[cfg(feature = "net")]
fn live(vm: &Vm, Gate { route, settings, .. }: &Gate) -> Result<Arc<dyn Provider>> {
    let agent = crate::http::agent(vm.runtime(), route.base_url())?;
    let learned = vm.runtime().program().state();
    Ok(Arc::new(ecko_ai::Live::new(agent, route.clone(), settings.read_timeout, learned)))
}

#[cfg(not(feature = "net"))]
fn live(_: &Vm, gate: &Gate) -> Result<Arc<dyn Provider>> {
    let message = format!(
        "can't reach {}: this program was built without the `net` feature",
        gate.route.service.name
    );
    Err(Failure::new(Reason::Transport, message).into())
}

type Job = Box<dyn FnOnce() + Send>;

/// Threads that have finished a request. Starting one costs more than the rest of a call does.
#[derive(Default)]
struct IdleThreads(Mutex<Vec<mpsc::SyncSender<Job>>>);

impl IdleThreads {
    const LONGEST_IDLE: Duration = Duration::from_secs(5);

    /// Gives the way to the thread that runs `job`. Dropping that ends the thread after the job.
    fn start(&self, mut job: Job) -> std::io::Result<mpsc::SyncSender<Job>> {
        let next_idle = || self.0.lock().pop();
        while let Some(thread) = next_idle() {
            match thread.send(job) {
                Ok(()) => return Ok(thread),
                Err(mpsc::SendError(unsent)) => job = unsent,
            }
        }
        // The channel holds nothing, so no job can be left in it when the thread ends.
        let (thread, jobs) = mpsc::sync_channel::<Job>(0);
        std::thread::Builder::new().name("ecko-ai".to_owned()).spawn(move || {
            job();
            while let Ok(job) = jobs.recv_timeout(IdleThreads::LONGEST_IDLE) {
                job();
            }
        })?;
        Ok(thread)
    }
}

/// What a provider's thread leaves for the script's.
struct Mailbox<T> {
    news: Mutex<News<T>>,
    waiters: Waiters,
}

struct News<T> {
    pieces: Vec<String>,
    outcome: Option<Result<T, Failure>>,
    /// The latest sign of life. One alone wakes nobody.
    heard_at: Instant,
}

/// Runs `work` beside the script, which can then be cancelled or time out while a provider blocks.
fn on_own_thread<T: Send + 'static>(
    vm: &mut Vm,
    longest_silence: Option<Duration>,
    mut pieces: impl FnMut(&str),
    work: impl FnOnce(&Listener) -> Result<T, Failure> + Send + 'static,
) -> Result<Result<T, Failure>> {
    vm.poll()?;
    let news = Mutex::new(News { pieces: Vec::new(), outcome: None, heard_at: Instant::now() });
    let mailbox = Arc::new(Mailbox { news, waiters: Waiters::default() });
    // The mailbox goes when the script stops waiting.
    let address = Arc::downgrade(&mailbox);
    let watcher = vm.watcher();
    let run = move || {
        // Time may have run out while the thread started. The script has then been woken already.
        if watcher.must_stop() {
            return;
        }
        let listener = |piece: &str| {
            let Some(mailbox) = address.upgrade() else { return ControlFlow::Break(()) };
            mailbox.news.lock().heard_at = Instant::now();
            if !piece.is_empty() {
                mailbox.news.lock().pieces.push(piece.to_owned());
                mailbox.waiters.wake_all();
            }
            ControlFlow::Continue(())
        };
        let work = || work(&listener);
        // Hanging up as soon as the script is stopped also stops the model.
        #[cfg(feature = "net")]
        let work = || {
            let watcher = watcher.clone();
            crate::http::transport::interruptible_by(move || watcher.must_stop(), work)
        };
        let outcome = watcher.serve(work).unwrap_or_else(|_| Err(panicked()));
        if let Some(mailbox) = address.upgrade() {
            mailbox.news.lock().outcome = Some(outcome);
            mailbox.waiters.wake_all();
        }
    };
    let idle = vm.runtime().program().state::<IdleThreads>();
    let thread = match idle.start(Box::new(run)) {
        Ok(thread) => thread,
        Err(error) => {
            let message = format!("can't start a thread: {error}");
            return Ok(Err(Failure::new(Reason::Transport, message)));
        }
    };
    let collect = || {
        let mut news = mailbox.news.lock();
        let has_news = news.outcome.is_some() || !news.pieces.is_empty();
        has_news.then(|| (std::mem::take(&mut news.pieces), news.outcome.take()))
    };
    loop {
        vm.poll()?;
        let silence = mailbox.news.lock().heard_at.elapsed();
        let patience = longest_silence.map(|longest| longest.saturating_sub(silence));
        match vm.wait_until(&[&mailbox.waiters], patience, collect)? {
            Some((new, outcome)) => {
                new.iter().for_each(|piece| pieces(piece));
                if let Some(outcome) = outcome {
                    idle.0.lock().push(thread);
                    // A provider that hung up because the script was stopped has not failed.
                    return vm.poll().map(|()| outcome);
                }
            }
            None if patience == Some(Duration::ZERO) => {
                return Ok(Err(silent_for(longest_silence)));
            }
            None => {}
        }
    }
}

pub(super) fn panicked() -> Failure {
    Failure::new(Reason::Provider, "the provider panicked")
}

pub(super) fn silent_for(time: Option<Duration>) -> Failure {
    let ms = time.unwrap_or_default().as_millis();
    let message = format!("the provider sent nothing for {ms} ms (ECKO_AI_READ_TIMEOUT_MS)");
    Failure::new(Reason::Timeout, message)
}
