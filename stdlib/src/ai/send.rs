//! Putting a request to a live provider or the host's, beside the script and within the provider's
//! limits.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use ecko_ai::{Failure, Listener, Provider, Reason, Resends, Throttle};
use ecko_eval::sync::Waiters;
use ecko_eval::{Capability, Result, Vm};
use parking_lot::Mutex;

use super::gate::{Gate, Pieces, Source};

impl Gate {
    fn online(&self, vm: &Vm) -> Result<Arc<dyn Provider>> {
        match &self.source {
            Source::Mock => unreachable!("a mocked call never goes out"),
            Source::Missing => Err(self.no_provider()),
            Source::Host(provider) => Ok(provider.clone()),
            Source::Live => {
                vm.grants().require(Capability::Net)?;
                live(vm, self)
            }
        }
    }

    /// Puts a question to the real provider, again if it failed on its way.
    pub(super) fn go_out<T: Send + 'static>(
        &self,
        vm: &mut Vm,
        pieces: &Pieces,
        ask: impl Fn(&dyn Provider, &Listener) -> Result<T, Failure> + Send + Sync + 'static,
    ) -> Result<Result<T, Failure>> {
        let (provider, ask) = (self.online(vm)?, Arc::new(ask));
        let (throttle, mut resends) = (Throttle::of(vm, &self.route), Resends::default());
        let mut replies = throttle.replies();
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
                let must_stop = move || watcher.must_stop();
                move |listener: &Listener| {
                    crate::http::transport::interruptible_by(must_stop, || work(listener))
                }
            };
            let place = throttle.enter(vm, &self.settings)?;
            let outcome = on_own_thread(vm, self.settings.read_timeout, pass_on, work)?;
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
    let learned = vm.runtime().state();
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
        let panicked = |_| Err(Failure::new(Reason::Provider, "the provider panicked"));
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&listener))).unwrap_or_else(panicked);
        if let Some(mailbox) = address.upgrade() {
            mailbox.news.lock().outcome = Some(outcome);
            mailbox.waiters.wake_all();
        }
    };
    let idle = vm.runtime().state::<IdleThreads>();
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
                let ms = longest_silence.unwrap_or_default().as_millis();
                let message =
                    format!("the provider sent nothing for {ms} ms (ECKO_AI_READ_TIMEOUT_MS)");
                return Ok(Err(Failure::new(Reason::Timeout, message)));
            }
            None => {}
        }
    }
}
