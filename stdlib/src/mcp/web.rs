//! A server behind a URL. `rmcp` runs the transport, and this makes its requests with the engine's
//! own client, which has the proxies and the trust store. Each request blocks a thread of its own.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use hyper::body::Bytes;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorData, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::{Sse, SseStream};
use tokio::sync::{mpsc, oneshot};
use ureq::Agent;
use ureq::http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use ureq::http::response::Parts;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Method, Request, StatusCode, Uri};

use crate::http::transport::interruptible_by;
use crate::http::{headers, url};
use crate::waiting::{background, reason};

const SESSION: &str = "mcp-session-id";
const MOST_REDIRECTS: usize = 3;

type Failure = StreamableHttpError<io::Error>;
type Extra = HashMap<HeaderName, HeaderValue>;
type Body = BoxStream<'static, io::Result<Bytes>>;

#[derive(Clone)]
pub(super) struct Client {
    pub(super) agent: Agent,
    pub(super) uri: Uri,
    /// The script's.
    pub(super) headers: HeaderMap,
    /// The most bytes in one response.
    pub(super) longest: usize,
}

fn failure(reason: impl ToString) -> Failure {
    Failure::Io(io::Error::other(reason.to_string()))
}

impl Client {
    /// Sends a request. It is cut off when the future or the body is dropped, which for the newest
    /// revision is how a call is cancelled.
    async fn send(
        &self,
        method: Method,
        session: Option<&str>,
        extra: Extra,
        body: Vec<u8>,
    ) -> Result<(Parts, Body), Failure> {
        let mut client = self.clone();
        client.headers.extend(extra);
        client
            .headers
            .insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if let Some(session) = session {
            client.headers.insert(SESSION, session.try_into().map_err(failure)?);
        }
        let ((give_head, head), (give, mut pieces)) = (oneshot::channel(), mpsc::channel(4));
        let watched = give.clone();
        let exchange = move || {
            let (head, body) = match client.fetch(method, &body) {
                Ok(response) => response.into_parts(),
                Err(error) => return drop(give_head.send(Err(error))),
            };
            // From here on, a failure to send means that nobody is listening.
            let _ = give_head.send(Ok(head));
            let (mut body, mut piece, mut total) = (body.into_reader(), vec![0; 16 << 10], 0);
            let error = loop {
                let count = match body.read(&mut piece) {
                    Ok(0) => return,
                    Ok(count) => count,
                    Err(error) => break error,
                };
                total += count;
                if total > client.longest {
                    break io::Error::other("the response is over the allocation limit");
                }
                if give.blocking_send(Ok(Bytes::copy_from_slice(&piece[..count]))).is_err() {
                    return;
                }
            };
            let _ = give.blocking_send(Err(error));
        };
        let run = move || interruptible_by(move || watched.is_closed(), exchange);
        background("ecko-mcp-http", run).map_err(failure)?;
        let head = head.await.map_err(failure)?.map_err(|error| failure(reason(&error)))?;
        if head.status == StatusCode::NOT_FOUND && session.is_some() {
            return Err(Failure::SessionExpired);
        }
        Ok((head, stream::poll_fn(move |cx| pieces.poll_recv(cx)).boxed()))
    }

    /// Follows a redirect that keeps the method and the origin, as from `/mcp` to `/mcp/`.
    fn fetch(&self, method: Method, body: &[u8]) -> io::Result<ureq::http::Response<ureq::Body>> {
        let mut uri = self.uri.clone();
        for _ in 0..=MOST_REDIRECTS {
            let mut request = Request::new(());
            (*request.method_mut(), *request.uri_mut()) = (method.clone(), uri.clone());
            *request.headers_mut() = self.headers.clone();
            let response = if body.is_empty() {
                self.agent.run(request)
            } else {
                request
                    .headers_mut()
                    .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
                self.agent.run(request.map(|()| body))
            };
            let response = response.map_err(ureq::Error::into_io)?;
            let location = response.headers().get(LOCATION);
            let location = location.filter(|_| matches!(response.status().as_u16(), 307 | 308));
            match location.and_then(|location| url::resolve(&uri, &headers::text(location))) {
                Some(next) if url::same_origin(&uri, &next) => uri = next,
                _ => return Ok(response),
            }
        }
        Err(io::Error::other(format!("more than {MOST_REDIRECTS} redirects")))
    }
}

fn is_event_stream(head: &Parts) -> bool {
    let content_type = head.headers.get(CONTENT_TYPE).map(headers::text).unwrap_or_default();
    head.status.is_success() && content_type.to_lowercase().starts_with("text/event-stream")
}

impl StreamableHttpClient for Client {
    type Error = io::Error;

    async fn post_message(
        &self,
        _uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        extra: Extra,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        let sent = serde_json::to_vec(&message).map_err(failure)?;
        let (head, body) = self.send(Method::POST, session.as_deref(), extra, sent).await?;
        let status = head.status;
        let refused = || failure(format!("the server answered with HTTP {status}"));
        let ClientJsonRpcMessage::Request(request) = message else {
            return status
                .is_success()
                .then_some(StreamableHttpPostResponse::Accepted)
                .ok_or_else(refused);
        };
        let session = head.headers.get(SESSION).map(|id| headers::text(id).into_owned());
        if is_event_stream(&head) {
            return Ok(StreamableHttpPostResponse::Sse(
                SseStream::from_bytes_stream(body).boxed(),
                session,
            ));
        }
        let body = body.try_collect::<Vec<_>>().await.map_err(failure)?.concat();
        let is_probe = matches!(request.request, ClientRequest::DiscoverRequest(_));
        let error = match serde_json::from_slice(&body) {
            _ if matches!(status.as_u16(), 401 | 403 | 429) => return Err(refused()),
            Ok(ServerJsonRpcMessage::Error(refusal)) => refusal.error,
            Ok(answer) if status.is_success() => {
                return Ok(StreamableHttpPostResponse::Json(answer, session));
            }
            _ if status.is_success() => return Err(failure("the answer is not a message of MCP")),
            // An older server refuses the probe in words of its own.
            _ if is_probe && status.is_client_error() => {
                ErrorData::invalid_request(status.to_string(), None)
            }
            _ => return Err(refused()),
        };
        // A server that refuses a request unread does not know its id, and opens no session.
        Ok(StreamableHttpPostResponse::Json(
            ServerJsonRpcMessage::error(error, Some(request.id)),
            None,
        ))
    }

    async fn delete_session(
        &self,
        _uri: Arc<str>,
        session: Arc<str>,
        _token: Option<String>,
        extra: Extra,
    ) -> Result<(), Failure> {
        self.send(Method::DELETE, Some(&session), extra, Vec::new()).await.map(drop)
    }

    /// Only takes up an answer that was broken off. A script has no use for a server's own news.
    async fn get_stream(
        &self,
        _uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _token: Option<String>,
        mut extra: Extra,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, Failure> {
        let last_event = last_event.ok_or(Failure::ServerDoesNotSupportSse)?;
        extra.insert(
            HeaderName::from_static("last-event-id"),
            last_event.try_into().map_err(failure)?,
        );
        let (head, body) = self.send(Method::GET, session.as_deref(), extra, Vec::new()).await?;
        let events = is_event_stream(&head).then(|| SseStream::from_bytes_stream(body).boxed());
        events.ok_or(Failure::ServerDoesNotSupportSse)
    }
}
