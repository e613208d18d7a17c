//! Putting a request to a live provider or the host's, beside the script.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ecko_ai::{Failure, Listener, Provider, Reason, Route};
use ecko_eval::sync::Waiters;
use ecko_eval::{Capability, Result, Vm};

use super::gate::{Gate, Pieces, Source};

/// The pauses before a request that failed on its way is sent again.
const BACKOFF: [Duration; 2] = [Duration::from_millis(500), Duration::from_millis(1000)];
/// A provider that asks for a longer pause is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// Texts in one request for embeddings, well within what providers take.
pub(super) const BATCH: usize = 128;

impl Gate {
    fn online(&self, vm: &Vm) -> Result<Arc<dyn Provider>> {
        match &self.source {
            Source::Mock => unreachable!("a mocked call never goes out"),
            Source::Missing => Err(self.no_provider()),
            Source::Host(provider) => Ok(provider.clone()),
            Source::Live => {
                vm.grants().require(Capability::Net)?;
                live(vm, &self.route)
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
