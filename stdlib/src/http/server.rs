//! The server. Its connections are tasks, which a [`Pool`] runs by turns with the handlers.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use ecko_eval::sync::{Channel, Snapshot};
use ecko_eval::{Cancellation, Console, Deed, Error, Function, Portable, Result, Value, Vm};
use futures_util::future::{Either, select};
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc, oneshot, watch};
use tokio::time::{sleep, timeout};

use super::pool::Pool;
use super::response::{self, Content, bare};
use super::stall::Impatient;
use super::{RequestScope, request};
use crate::signal::Subscription;
use crate::waiting::{SLICE, background};

/// How many requests may be in the pool besides those that are running. The rest wait with their
/// connections, and go when those do.
const QUEUED: usize = 64;
/// How long the rest of a body that was refused is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);
/// How long a handler whose client has left keeps its worker, whoever waits for one.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct Options {
    pub(super) workers: usize,
    pub(super) max_body: usize,
    pub(super) max_conns: usize,
    pub(super) max_streams: usize,
    pub(super) read_timeout: Option<Duration>,
    pub(super) write_timeout: Option<Duration>,
    pub(super) request_timeout: Option<Duration>,
    pub(super) drain: Duration,
}

struct Server {
    options: Options,
    snapshot: Snapshot,
    handler: Portable,
    pool: Arc<Pool<Response<Outgoing>>>,
    /// A permit for each request in the pool.
    turns: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    /// The queue of handlers whose clients have left. The first is the next to be cancelled.
    deserted: tokio::sync::Mutex<()>,
    /// Set when the server stops. Each connection holds a receiver, so it also tells when all have gone.
    closing: watch::Sender<bool>,
}

/// Serves until `stop`, one of `endings`, or a reason for `vm` to stop.
pub(super) fn run(
    vm: &mut Vm,
    listener: std::net::TcpListener,
    handler: &Function,
    options: Options,
    stop: Arc<Notify>,
    endings: Option<Arc<Subscription>>,
) -> io::Result<()> {
    let pool = Pool::start(options.workers)?;
    let server = Arc::new(Server {
        snapshot: vm.snapshot(),
        handler: Portable::new(handler.clone().into()),
        pool: pool.clone(),
        turns: Arc::new(Semaphore::new(options.workers + QUEUED)),
        streams: Arc::new(Semaphore::new(options.max_streams)),
        deserted: Default::default(),
        closing: watch::Sender::new(false),
        options,
    });
    vm.listening(|vm| {
        let listener = {
            let _entered = pool.handle.enter();
            TcpListener::from_std(listener)
        };
        let served = listener.map(|listener| {
            let accepting = pool.handle.spawn(server.clone().accept(listener));
            let signalled = || endings.as_ref().is_some_and(|endings| endings.take().is_some());
            let told = async move { stop.notified().await };
            pool.watch_until(told, || signalled() || vm.poll().is_err());
            // From here on, a signal ends the process.
            drop(endings);
            accepting.abort();
            server.closing.send_replace(true);
            let drained =
                async move { timeout(server.options.drain, server.closing.closed()).await };
            pool.watch_until(drained, || vm.poll().is_err());
        });
        pool.close();
        served
    })
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        sleep(SLICE).await;
    }
}

async fn within<T>(time: Option<Duration>, work: impl Future<Output = T>) -> Option<T> {
    match time {
        Some(time) => timeout(time, work).await.ok(),
        None => Some(work.await),
    }
}

async fn next_frame(body: &mut Incoming) -> Option<hyper::Result<Frame<Bytes>>> {
    poll_fn(|cx| Pin::new(&mut *body).poll_frame(cx)).await
}

impl Server {
    async fn accept(self: Arc<Server>, listener: TcpListener) {
        let connections = Arc::new(Semaphore::new(self.options.max_conns));
        while let Ok(place) = connections.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((tcp, _)) => {
                    drop(tokio::spawn(self.clone().converse(tcp, self.closing.subscribe(), place)))
                }
                // Most likely out of descriptors, until some connection closes.
                Err(_) => sleep(SLICE).await,
            }
        }
    }

    async fn converse(
        self: Arc<Server>,
        tcp: TcpStream,
        mut closing: watch::Receiver<bool>,
        _place: OwnedSemaphorePermit,
    ) {
        // Here and below, an error means that the client has gone or does not speak HTTP.
        let _ = tcp.set_nodelay(true);
        let service = service_fn(|request| {
            let server = self.clone();
            async move {
                let reply = server.clone().answer(request).await;
                Ok::<_, Infallible>(reply.unwrap_or_else(|status| server.outgoing(bare(status))))
            }
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(self.options.read_timeout);
        let tcp = TokioIo::new(Impatient::new(tcp, self.options.write_timeout));
        let mut connection = pin!(builder.serve_connection(tcp, service));
        let told_to_close = pin!(async { closing.wait_for(|closing| *closing).await.is_ok() });
        if let Either::Right(_) = select(connection.as_mut(), told_to_close).await {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }

    async fn answer(
        self: Arc<Server>,
        request: Request<Incoming>,
    ) -> Result<Response<Outgoing>, StatusCode> {
        let (head, body) = request.into_parts();
        let body = self.read_body(body).await?;
        let time = self.options.request_timeout;
        let handled = within(time, async {
            let turn = self.turns.clone().acquire_owned().await.ok()?;
            let (cancellation, server) = (Arc::new(Cancellation::default()), self.clone());
            let own = cancellation.clone();
            let work = move || {
                let _turn = turn;
                let handle = |vm: &mut Vm| server.handle(vm, &head, body);
                server.outgoing(server.snapshot.run_cancellable(&own, handle))
            };
            let job = Job { response: self.pool.run(work), cancellation };
            let mut awaited = Awaited { job: Some(job), server: self.clone() };
            (&mut awaited.job.as_mut()?.response).await.ok()
        });
        handled
            .await
            .ok_or(StatusCode::SERVICE_UNAVAILABLE)?
            .ok_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    /// Lets a handler whose client has left run on until its worker is needed.
    async fn look_after(self: Arc<Server>, mut job: Job) {
        let needed = async {
            let closing = self.closing.subscribe();
            sleep(GRACE).await;
            drop(closing);
            let _first = self.deserted.lock().await;
            until(|| self.turns.available_permits() < QUEUED).await;
            job.cancellation.cancel();
            // So that the next one is not cancelled for the same request.
            sleep(SLICE).await;
        };
        select(&mut job.response, pin!(needed)).await;
    }

    async fn read_body(&self, mut body: Incoming) -> Result<Vec<u8>, StatusCode> {
        let mut bytes = Vec::new();
        loop {
            if body.size_hint().lower().saturating_add(bytes.len() as u64)
                > self.options.max_body as u64
            {
                // Hanging up on a client that is still sending would keep it from seeing the answer.
                let discard = async move { while let Some(Ok(_)) = next_frame(&mut body).await {} };
                tokio::spawn(timeout(LINGER, discard));
                return Err(StatusCode::PAYLOAD_TOO_LARGE);
            }
            if body.is_end_stream() {
                return Ok(bytes);
            }
            let frame = within(self.options.read_timeout, next_frame(&mut body));
            let Some(frame) = frame.await.ok_or(StatusCode::REQUEST_TIMEOUT)? else {
                return Ok(bytes);
            };
            let frame = frame.map_err(|_| StatusCode::BAD_REQUEST)?;
            bytes.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        }
    }

    fn handle(&self, vm: &mut Vm, head: &Parts, body: Vec<u8>) -> Response<Content> {
        vm.set_context(Some(Arc::new(RequestScope::default())));
        // Set only if the deadline is the request's, not one of the handler's own.
        let mut is_late = false;
        let outcome =
            vm.with_deadline(self.options.request_timeout.unwrap_or(Duration::MAX), |vm| {
                vm.poll().inspect_err(|_| is_late = true)?;
                let Some(request) = request::to_map(vm, head, body)? else {
                    return Ok(bare(StatusCode::BAD_REQUEST));
                };
                let value = vm
                    .call_value(&self.handler, vec![request.into()])
                    .and_then(|value| vm.wait_for(value))
                    .inspect_err(|error| is_late = error.stop().is_some())?;
                Deed::Answers(format_args!("{value}")).announce();
                response::from_value(vm, &value, head.method == Method::HEAD)
            });
        let response = outcome.unwrap_or_else(|error| {
            report(vm, &format!("{} {}", head.method, head.uri.path()), &error);
            bare(if is_late {
                StatusCode::SERVICE_UNAVAILABLE
            } else {
                StatusCode::INTERNAL_SERVER_ERROR
            })
        });
        vm.flush();
        response
    }

    fn outgoing(self: &Arc<Server>, response: Response<Content>) -> Response<Outgoing> {
        let (head, content) = response.into_parts();
        let channel = match content {
            Content::Whole(bytes) => {
                return Response::from_parts(head, Outgoing::Whole(bytes.into()));
            }
            Content::Stream(channel) => channel,
        };
        let (sender, pieces) = mpsc::channel(4);
        let body = Outgoing::Stream { pieces, channel: channel.clone() };
        let server = self.clone();
        let started = self.streams.clone().try_acquire_owned().is_ok_and(|place| {
            let pump = move || {
                let _place = place;
                server.snapshot.run(|vm| pump(vm, &channel, &sender));
            };
            background("ecko-stream", pump).is_ok()
        });
        if started {
            Response::from_parts(head, body)
        } else {
            self.outgoing(bare(StatusCode::SERVICE_UNAVAILABLE))
        }
    }
}

/// A handler that is running or about to. It is cancelled when this goes, as when the server does.
struct Job {
    response: oneshot::Receiver<Response<Outgoing>>,
    cancellation: Arc<Cancellation>,
}

impl Job {
    fn is_finished(&self) -> bool {
        self.response.is_terminated() || !self.response.is_empty()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if !self.is_finished() {
            self.cancellation.cancel();
        }
    }
}

/// A job that a client waits for. `hyper` drops this if the client leaves.
struct Awaited {
    job: Option<Job>,
    server: Arc<Server>,
}

impl Drop for Awaited {
    fn drop(&mut self) {
        let job = self.job.take().filter(|job| !job.is_finished());
        if let Some((job, runtime)) = job.zip(tokio::runtime::Handle::try_current().ok()) {
            runtime.spawn(self.server.clone().look_after(job));
        }
    }
}

fn report(vm: &Vm, what: &str, error: &Error) {
    if error.stop().is_none() {
        let place =
            error.location().map_or_else(String::new, |location| format!(" (at {location})"));
        let line = format!("http.serve: {what}: {}{place}", error.message());
        // There is nowhere left to report a failure to write.
        let _ = vm.write(Console::Err, format!("{}\n", crate::log::one_line(&line)).as_bytes());
    }
}

/// Sends each value of a channel to the client. After an error the response is cut short, so that
/// the client can tell.
fn pump(vm: &mut Vm, channel: &Channel, sender: &mpsc::Sender<io::Result<Bytes>>) {
    let next = |vm: &mut Vm| -> Result<Option<Bytes>> {
        let Some(value) = channel.receive(vm)? else { return Ok(None) };
        let value = if let Value::Bytes(_) | Value::Secret(_) = value {
            value
        } else {
            vm.to_text(&value)?.into()
        };
        Deed::Answers(format_args!("{value}")).announce();
        Ok(Some(Bytes::copy_from_slice(response::data("http.serve", &value)?)))
    };
    while let Some(piece) = next(vm).inspect_err(|error| report(vm, "stream", error)).transpose() {
        let failed = piece.is_err();
        if sender.blocking_send(piece.map_err(|_| io::ErrorKind::Other.into())).is_err() || failed {
            break;
        }
    }
}

enum Outgoing {
    Whole(Bytes),
    Stream { pieces: mpsc::Receiver<io::Result<Bytes>>, channel: Arc<Channel> },
}

impl Body for Outgoing {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        match self.get_mut() {
            Outgoing::Whole(bytes) => {
                Poll::Ready((!bytes.is_empty()).then(|| Ok(Frame::data(std::mem::take(bytes)))))
            }
            Outgoing::Stream { pieces, .. } => pieces.poll_recv(cx).map_ok(Frame::data),
        }
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Outgoing::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Outgoing::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Outgoing::Stream { .. } => SizeHint::default(),
        }
    }
}

/// Tells the producer, and the thread that waits for it, that the client has gone.
impl Drop for Outgoing {
    fn drop(&mut self) {
        if let Outgoing::Stream { channel, .. } = self {
            channel.abandon();
        }
    }
}
