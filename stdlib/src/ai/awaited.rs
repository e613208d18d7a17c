//! Providers of the host that are `async`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use ecko_ai::{Failure, Feature, Reason, Reply, Request};
use ecko_eval::sync::HostFuture;
use ecko_eval::{Result, Vm};
use parking_lot::Mutex;

use super::send::{panicked, silent_for};

/// Takes each piece of a streamed reply. An empty piece only shows that the provider is still at work.
pub type AsyncListener = dyn Fn(&str) + Send + Sync;

/// A [`Provider`](ecko_ai::Provider) whose methods are `async fn`s. It must not block, and its future
/// is dropped when the script is stopped.
pub trait AsyncProvider: Send + Sync + 'static {
    /// Answers one request.
    ///
    /// If [`Request::stream`] is set, it may also hand the text to `listener` as it arrives.
    fn chat(
        &self,
        request: &Request,
        listener: &AsyncListener,
    ) -> impl Future<Output = Result<Reply, Failure>> + Send;

    /// One vector for each of `texts`.
    fn embed(
        &self,
        model: &str,
        texts: &[String],
    ) -> impl Future<Output = Result<Vec<Vec<f64>>, Failure>> + Send {
        let _ = (model, texts);
        async { Err(Failure::new(Reason::Provider, "this provider has no embeddings")) }
    }

    /// Whether it acts on this part of a request. If not, a call that has the part raises.
    fn supports(&self, feature: Feature) -> bool {
        let _ = feature;
        false
    }
}

pub(super) type Answering<T> = HostFuture<Result<T, Failure>>;

/// An [`AsyncProvider`] of any type.
pub trait AnyAsyncProvider: Send + Sync {
    fn chat(self: Arc<Self>, request: Arc<Request>, to: Box<AsyncListener>) -> Answering<Reply>;
    fn embed(self: Arc<Self>, model: String, texts: Vec<String>) -> Answering<Vec<Vec<f64>>>;
}

impl<P: AsyncProvider> AnyAsyncProvider for P {
    fn chat(self: Arc<P>, request: Arc<Request>, to: Box<AsyncListener>) -> Answering<Reply> {
        Box::pin(async move {
            request.check_support(|feature| self.supports(feature))?;
            AsyncProvider::chat(&*self, &request, &*to).await
        })
    }

    fn embed(self: Arc<P>, model: String, texts: Vec<String>) -> Answering<Vec<Vec<f64>>> {
        Box::pin(async move { AsyncProvider::embed(&*self, &model, &texts).await })
    }
}

/// What a provider has said since the script last looked.
#[derive(Default)]
struct Heard {
    pieces: Vec<String>,
    waker: Option<Waker>,
}

/// Waits for the future that `ask` makes, and passes on the pieces that it streams meanwhile.
pub(super) fn wait_for<T: Send + 'static>(
    vm: &mut Vm,
    longest_silence: Option<Duration>,
    mut pieces: impl FnMut(&str),
    ask: impl FnOnce(Box<AsyncListener>) -> Answering<T>,
) -> Result<Result<T, Failure>> {
    let heard = Arc::new(Mutex::new(Heard::default()));
    let address = Arc::downgrade(&heard);
    let mut answering = ask(Box::new(move |piece| {
        let waker = address.upgrade().and_then(|heard| {
            let mut heard = heard.lock();
            heard.pieces.push(piece.to_owned());
            heard.waker.take()
        });
        waker.into_iter().for_each(Waker::wake);
    }));
    loop {
        vm.poll()?;
        let news = Box::pin(until_news(answering, heard.clone()));
        let waited = catch_unwind(AssertUnwindSafe(|| vm.block_on(news, longest_silence)));
        let Ok(news) = waited else { return Ok(Err(panicked())) };
        let Some(news) = news? else { return Ok(Err(silent_for(longest_silence))) };
        let new = std::mem::take(&mut heard.lock().pieces);
        new.iter().filter(|piece| !piece.is_empty()).for_each(|piece| pieces(piece));
        match news {
            News::Answer(outcome) => return Ok(outcome),
            News::Pieces(rest) => answering = rest,
        }
    }
}

enum News<T> {
    Answer(Result<T, Failure>),
    /// With the future, which is still at work.
    Pieces(Answering<T>),
}

async fn until_news<T>(mut answering: Answering<T>, heard: Arc<Mutex<Heard>>) -> News<T> {
    let outcome = std::future::poll_fn(|context| {
        if let Poll::Ready(outcome) = answering.as_mut().poll(context) {
            return Poll::Ready(Some(outcome));
        }
        let mut heard = heard.lock();
        heard.waker = Some(context.waker().clone());
        if heard.pieces.is_empty() { Poll::Pending } else { Poll::Ready(None) }
    });
    outcome.await.map_or(News::Pieces(answering), News::Answer)
}
