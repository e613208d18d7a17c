//! One HTTP exchange: a JSON body goes out, and JSON comes back, whole or as a stream of events.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;

use serde_json::Value as Json;
use ureq::http::{HeaderName, HeaderValue, Response, Uri};

use super::{errors, json};
use crate::{Failure, Listener, Reason};

const LARGEST_BODY: u64 = 256 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Whoever waits for a reply gives up after a silence. The connection is freed this much later.
const GRACE: Duration = Duration::from_secs(1);

/// A base URL, in the parts that a path goes between.
pub(super) struct Endpoint {
    pub base: String,
    query: Option<String>,
}

impl Endpoint {
    pub fn new(url: &str) -> Endpoint {
        let (base, query) = url.split_once('?').map_or((url, None), |(a, b)| (a, Some(b)));
        Endpoint { base: base.trim_end_matches('/').to_owned(), query: query.map(str::to_owned) }
    }

    /// Takes `suffix` off the path, and says whether it was there.
    pub fn strip(&mut self, suffix: &str) -> bool {
        let kept = self.base.strip_suffix(suffix).map(str::len);
        kept.inspect(|&kept| self.base.truncate(kept)).is_some()
    }

    pub fn host(&self) -> String {
        self.uri().host().unwrap_or_default().to_owned()
    }

    fn uri(&self) -> Uri {
        self.base.parse().unwrap_or_default()
    }

    fn url(&self, path: &str) -> String {
        match &self.query {
            Some(query) if path.contains('?') => format!("{}/{path}&{query}", self.base),
            Some(query) => format!("{}/{path}?{query}", self.base),
            None => format!("{}/{path}", self.base),
        }
    }
}

/// What a protocol wants sent.
pub(super) struct Post {
    pub path: String,
    pub body: Json,
}

/// A whole answer, or one event of a stream.
pub(super) struct Event<'a> {
    pub json: Json,
    /// The same as the provider wrote it.
    pub text: &'a str,
    pub is_streamed: bool,
}

/// How an answer came to its end.
pub(super) enum End {
    /// It was one document, or a stream that said `[DONE]`.
    Marked,
    /// The stream stopped, so only its events can tell whether it is complete.
    Abrupt,
}

type Reader<'a> = dyn FnMut(&Event) -> Result<(), Failure> + 'a;

pub(super) struct Transport {
    pub agent: ureq::Agent,
    pub service: &'static str,
    pub endpoint: Endpoint,
    /// A later one replaces an earlier one of its name.
    pub headers: Vec<(String, String)>,
    pub read_timeout: Option<Duration>,
}

impl Transport {
    /// Sends `post`, and hands what comes back to `reader`.
    pub fn post(
        &self,
        post: &Post,
        listener: &Listener,
        reader: &mut Reader,
    ) -> Result<End, Failure> {
        let body = self.send(post)?.into_body();
        let is = |mime: &str| body.mime_type().is_some_and(|own| own.eq_ignore_ascii_case(mime));
        let (is_events, is_lines) = (is("text/event-stream"), is("application/x-ndjson"));
        let inner = body.into_with_config().limit(LARGEST_BODY).reader();
        let mut body = Watched { inner, listener };
        if is_events || is_lines {
            return self.read_stream(body, is_events, reader);
        }
        let mut bytes = Vec::new();
        body.read_to_end(&mut bytes).map_err(|error| self.broken(error))?;
        let text = str::from_utf8(&bytes).map_err(|_| errors::unexpected(&bytes))?;
        deliver(text, false, reader).map(|()| End::Marked)
    }

    fn send(&self, post: &Post) -> Result<Response<ureq::Body>, Failure> {
        let unsendable = |what| {
            Failure::new(Reason::Provider, format!("{what} has a character that can't be sent"))
        };
        let silence = self.read_timeout.map(|timeout| timeout.saturating_add(GRACE));
        let config = self.agent.post(self.endpoint.url(&post.path)).config();
        let config = config.timeout_connect(Some(CONNECT_TIMEOUT));
        let request = config.timeout_per_read(silence).timeout_per_write(silence).build();
        let mut request = request.content_type("application/json");
        let headers = request.headers_mut().ok_or_else(|| unsendable("the base URL"))?;
        for (name, value) in &self.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, value) = header.ok_or_else(|| unsendable("the key or a header"))?;
            headers.insert(name, value);
        }
        let mut response =
            request.send(&json::to_bytes(&post.body)[..]).map_err(|error| match error {
                ureq::Error::Http(_) | ureq::Error::BadUri(_) => unsendable("the base URL"),
                error => self.broken(error),
            })?;
        if response.status().is_success() {
            return Ok(response);
        }
        let body = response.body_mut().read_to_vec().unwrap_or_default();
        Err(errors::of_status(response.status(), response.headers(), &body))
    }

    /// Reads server-sent events, of which only `data` means anything here, or lines of JSON.
    fn read_stream(
        &self,
        body: impl Read,
        is_events: bool,
        reader: &mut Reader,
    ) -> Result<End, Failure> {
        let (mut data, mut end) = (String::new(), End::Abrupt);
        for line in BufReader::new(body).lines() {
            let line = line.map_err(|error| self.broken(error))?;
            let line = line.trim_start_matches('\u{feff}');
            data += if is_events { line.strip_prefix("data:").unwrap_or_default() } else { line };
            if is_events && !line.is_empty() {
                continue;
            }
            match data.trim() {
                "" => {}
                "[DONE]" => return Ok(End::Marked),
                text => deliver(text, true, reader)?,
            }
            data.clear();
        }
        // A last event may lack its blank line. One that was cut short is a broken stream.
        match data.trim() {
            "[DONE]" => end = End::Marked,
            text if json::is_valid(text) => deliver(text, true, reader)?,
            _ => {}
        }
        Ok(end)
    }

    /// Names only the host, since the rest of a URL may be a credential.
    pub fn broken(&self, error: impl Display) -> Failure {
        let uri = self.endpoint.uri();
        let port = uri.port().map(|port| format!(":{port}")).unwrap_or_default();
        let (name, host) = (self.service, uri.host().unwrap_or_default());
        Failure::new(Reason::Transport, format!("no reply from {name} at {host}{port}: {error}"))
    }
}

/// An error report is read too, since it may say what the request used up.
fn deliver(text: &str, is_streamed: bool, reader: &mut Reader) -> Result<(), Failure> {
    let text = text.trim_start_matches('\u{feff}');
    let json = serde_json::from_str(text).map_err(|_| errors::unexpected(text.as_bytes()))?;
    let event = Event { json, text, is_streamed };
    reader(&event)?;
    errors::within(&event.json).map_or(Ok(()), Err)
}

/// Tells the listener of every sign of life, and stops once it has gone.
struct Watched<'a, R> {
    inner: R,
    listener: &'a Listener<'a>,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if (self.listener)("").is_break() {
            return Err(io::Error::other("the call was given up"));
        }
        self.inner.read(buffer)
    }
}
