//! Making requests.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ecko_eval::{Bytes, Deed, Error, Map, Millis, Native, Result, Value, Vm, map, native};
use ureq::http::header::{
    ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, LOCATION, TRANSFER_ENCODING,
};
use ureq::http::{HeaderMap, HeaderValue, Method, Request, Response, Uri};
use ureq::{Agent, Body, SendBody};

use super::body::{self, Compression};
use super::transport::{interruptible, new_agent};
use super::{agent, headers, url};
use crate::builtins::text::within_limit;
use crate::refusals::wrong_part;
use crate::stream::{Device, Pipe, Stream};
use crate::waiting::{self, Patience, background};
use crate::{HttpInterceptor, HttpRequest, HttpResponse, effects, without_credentials};

pub(super) static NATIVES: &[&Native] = &[&DELETE, &GET, &HEAD, &PATCH, &POST, &PUT];

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// Stands in for any longer timeout, which the clock could not add.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);
const MOST_REDIRECTS: usize = 10;
/// How far a streamed body is read ahead of the script.
const READ_AHEAD: usize = 256 << 10;

/// Declares the natives that differ only in their method.
macro_rules! methods {
    ($($(#[doc = $doc:tt])* $name:ident: $method:ident;)*) => {$(
        $(#[doc = $doc])*
        #[native(module = "http", needs = Net)]
        fn $name(
            vm: &mut Vm,
            url: &str,
            #[named] headers: Option<&Map>,
            #[named] body: Option<&Value>,
            #[named] json: Option<&Value>,
            #[named] timeout: Option<Millis>,
            #[named] stream: Option<bool>,
        ) -> Result<Map> {
            let function = concat!("http.", stringify!($name));
            let timeout = timeout.map_or(DEFAULT_TIMEOUT, |ms| ms.0).min(LONGEST_TIMEOUT);
            let streams = stream.unwrap_or(false);
            Exchange { function, method: Method::$method, url, timeout, streams }.run(vm, headers, body, json)
        }
    )*};
}

methods! {
    /// Makes a GET request.
    ///
    /// ```ecko
    /// import std.http
    /// (async fn() http.serve(0, fn(req) http.text("hello " + req.params.name)))()
    /// while http.port() == null { sleep(1) }
    /// print(http.get("http://127.0.0.1:{http.port()}/?name=Ada").body)  # => hello Ada
    /// ```
    get: GET;

    /// Makes a HEAD request, whose response has no body.
    ///
    /// ```ecko
    /// import std.http
    /// (async fn() http.serve(0, fn(req) http.text("hello")))()
    /// while http.port() == null { sleep(1) }
    /// print(http.head("http://127.0.0.1:{http.port()}/").headers["content-length"])  # => 5
    /// ```
    head: HEAD;

    /// Makes a POST request.
    ///
    /// ```ecko
    /// import std.http
    /// (async fn() http.serve(0, fn(req) http.response(201, req.json.name)))()
    /// while http.port() == null { sleep(1) }
    /// let made = http.post("http://127.0.0.1:{http.port()}/pets", json: { name: "Rex" })
    /// print(made.status, made.body)  # => 201 Rex
    /// ```
    post: POST;

    /// Makes a PUT request.
    ///
    /// ```ecko
    /// import std.http
    /// (async fn() http.serve(0, fn(req) http.text(upper(req.body))))()
    /// while http.port() == null { sleep(1) }
    /// print(http.put("http://127.0.0.1:{http.port()}/note", body: "saved").body)  # => SAVED
    /// ```
    put: PUT;

    /// Makes a PATCH request.
    ///
    /// ```ecko
    /// import std.http
    /// (async fn() http.serve(0, fn(req) http.text(req.headers["if-match"])))()
    /// while http.port() == null { sleep(1) }
    /// print(http.patch("http://127.0.0.1:{http.port()}/", headers: { "If-Match": "v2" }).body)  # => v2
    /// ```
    patch: PATCH;

    /// Makes a DELETE request.
    ///
    /// ```ecko
    /// import std.http
    /// (async fn() http.serve(0, fn(req) http.not_found()))()
    /// while http.port() == null { sleep(1) }
    /// print(http.delete("http://127.0.0.1:{http.port()}/pets/7").status)  # => 404
    /// ```
    delete: DELETE;
}

#[derive(Clone, Copy)]
enum Payload<'a> {
    None,
    Bytes(&'a [u8]),
    Stream(&'a Stream),
}

/// One call of a native, with the redirects that it follows.
struct Exchange<'a> {
    function: &'static str,
    method: Method,
    url: &'a str,
    timeout: Duration,
    streams: bool,
}

impl Exchange<'_> {
    fn run(
        &self,
        vm: &mut Vm,
        headers: Option<&Map>,
        body: Option<&Value>,
        json: Option<&Value>,
    ) -> Result<Map> {
        let function = self.function;
        if self.url.contains(['\r', '\n', '\0']) {
            return Err(Error::bug(format!("{function}: the URL holds a line break or NUL")));
        }
        headers::require_revealed(function, "the URL", self.url)?;
        let mut headers =
            headers.map(|map| headers::of_request(function, map)).transpose()?.unwrap_or_default();
        let body = body.filter(|body| !body.is_null());
        let json = json
            .filter(|json| !json.is_null())
            .map(|json| crate::encode_json(vm, function, json, false))
            .transpose()?;
        let payload = match (body, &json) {
            (Some(_), Some(_)) => {
                return Err(Error::bug(format!("{function}: give `body:` or `json:`, not both")));
            }
            (None, Some(json)) => {
                headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
                Payload::Bytes(json.as_bytes())
            }
            (Some(Value::Str(text)), None) => Payload::Bytes(text.as_bytes()),
            (Some(Value::Bytes(bytes)), None) => Payload::Bytes(bytes),
            (Some(other), None) => Payload::Stream(other.as_object().ok_or_else(|| {
                wrong_part(function, "the body", "a string, bytes or a stream", other)
            })?),
            (None, None) if matches!(self.method, Method::POST | Method::PUT | Method::PATCH) => {
                Payload::Bytes(b"")
            }
            (None, None) => Payload::None,
        };

        if self.method != Method::GET {
            effects::note(vm, || format!("sent a {} request", self.method));
        }
        // Whoever asks for a compression gets to see it.
        let is_raw = headers.contains_key(ACCEPT_ENCODING);
        let Some(interceptor) = vm.context::<Box<dyn HttpInterceptor>>() else {
            return Ok(self.send(vm, headers, payload, is_raw)?.1);
        };
        let request = HttpRequest {
            method: self.method.as_str(),
            url: self.url,
            headers: headers::to_map(&headers),
            body: if let Payload::Bytes(bytes) = payload { bytes } else { b"" },
        };
        let (status, result) = match interceptor.answer(vm, &request)? {
            Some(HttpResponse { status, headers, body }) => {
                let answer = headers::from_map(function, &headers)?;
                let body = io::Cursor::new(body);
                (status, self.receive(vm, status, answer, body, None, is_raw)?)
            }
            None => self.send(vm, headers, payload, is_raw)?,
        };
        interceptor.observe(vm, &request, status);
        Ok(result)
    }

    fn error(&self, reason: impl std::fmt::Display) -> Error {
        let url = without_credentials(self.url);
        Error::new("net", format!("{}: {url}: {reason}", self.function)).with("url", url)
    }

    fn failure(&self, vm: &Vm, error: ureq::Error) -> Error {
        let error = match error {
            ureq::Error::Timeout(_) => {
                io::Error::other(format!("timed out after {} ms", self.timeout.as_millis()))
            }
            other => other.into_io(),
        };
        waiting::failure(vm, &error, |reason| self.error(reason))
    }

    fn send(
        &self,
        vm: &mut Vm,
        mut headers: HeaderMap,
        mut payload: Payload,
        is_raw: bool,
    ) -> Result<(u16, Map)> {
        let began = Instant::now();
        let mut uri = url::parse(self.url).map_err(|reason| self.error(reason))?;
        self.frame(vm, &mut headers, payload)?;
        for _ in 0..=MOST_REDIRECTS {
            let body = if let Payload::Bytes(bytes) = payload { bytes } else { b"" };
            announce(&self.method, &uri, &headers, body);
            let mut agent = agent(vm.runtime(), &uri.to_string())?;
            if self.streams {
                // One of its own, since shutting an agent down is the only way to end a blocked read.
                agent = new_agent(agent.config().clone());
            }
            let left = self.timeout.saturating_sub(began.elapsed());
            let response = vm.blocking(|vm| {
                interruptible(vm.watcher(), || self.call(vm, &agent, &uri, &headers, payload, left))
            });
            let response = response.map_err(|error| self.failure(vm, error))?;
            let Some(next) = self.redirect(&uri, &response) else {
                let (head, body) = response.into_parts();
                let (status, body) = (head.status.as_u16(), body.into_reader());
                return Ok((
                    status,
                    self.receive(vm, status, head.headers, body, Some(agent), is_raw)?,
                ));
            };
            if !url::same_origin(&uri, &next) {
                headers.clear();
            }
            headers.remove(CONTENT_LENGTH);
            (uri, payload) = (next, Payload::None);
        }
        Err(self.error(format!("more than {MOST_REDIRECTS} redirects")))
    }

    /// Declares the body's length where it is known. A wrong one would hang or cut the request.
    fn frame(&self, vm: &mut Vm, headers: &mut HeaderMap, payload: Payload) -> Result<()> {
        let length = match payload {
            Payload::None => None,
            Payload::Bytes(bytes) => Some(bytes.len() as u64),
            Payload::Stream(_) if headers.contains_key(CONTENT_LENGTH) => None,
            Payload::Stream(stream) => {
                stream.read(vm, self.function, |reading| reading.length_left())?
            }
        };
        headers.remove(TRANSFER_ENCODING);
        match (length, payload) {
            (Some(length), _) => drop(headers.insert(CONTENT_LENGTH, length.into())),
            (None, Payload::None) => drop(headers.remove(CONTENT_LENGTH)),
            (None, _) if !headers.contains_key(CONTENT_LENGTH) => {
                headers.insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
            }
            (None, _) => {}
        }
        Ok(())
    }

    fn call(
        &self,
        vm: &mut Vm,
        agent: &Agent,
        uri: &Uri,
        headers: &HeaderMap,
        payload: Payload,
        left: Duration,
    ) -> Result<Response<Body>, ureq::Error> {
        // Just past the caller's deadline, so that the failure is seen to be that deadline's.
        let left =
            Some(vm.time_left().map_or(left, |time| left.min(time + Duration::from_millis(5))));
        let mut request = Request::new(());
        *request.method_mut() = self.method.clone();
        *request.uri_mut() = uri.clone();
        *request.headers_mut() = headers.clone();
        let config = agent.configure_request(request);
        let config = if self.streams {
            let config =
                config.timeout_resolve(left).timeout_connect(left).timeout_send_request(left);
            config.timeout_send_body(left).timeout_recv_response(left)
        } else {
            config.timeout_global(left)
        };
        let request = config.build();
        match payload {
            Payload::None => agent.run(request),
            Payload::Bytes(bytes) => agent.run(request.map(|()| bytes)),
            Payload::Stream(stream) => {
                let mut reader = Upload { method: &self.method, uri, body: stream.reader(vm) };
                agent.run(request.map(|()| SendBody::from_reader(&mut reader)))
            }
        }
    }

    /// Where a response says to go, if that is to be followed.
    fn redirect(&self, from: &Uri, response: &Response<Body>) -> Option<Uri> {
        let moves = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
        let location =
            response.headers().get(LOCATION).filter(|_| moves && self.method.is_safe())?;
        let next = url::resolve(from, &headers::text(location))?;
        (from.scheme_str() == Some("http") || next.scheme_str() == Some("https")).then_some(next)
    }

    /// The result for a response, whose body comes through `agent` unless a test gave it.
    fn receive(
        &self,
        vm: &mut Vm,
        status: u16,
        mut headers: HeaderMap,
        body: impl Read + Send + 'static,
        agent: Option<Agent>,
        is_raw: bool,
    ) -> Result<Map> {
        let failed = |vm: &Vm, error: io::Error| self.failure(vm, error.into());
        // A part of a compressed body cannot be unpacked, and the others have none.
        let is_whole = self.method != Method::HEAD && !matches!(status, 204 | 206 | 304);
        let compression = if is_whole { Compression::of(&headers) } else { Compression::default() };
        let (undone, left) = match is_raw {
            true => (Compression::default(), compression),
            false => (compression, Compression::default()),
        };
        undone.check().map_err(|error| failed(vm, error))?;
        if !undone.is_none() {
            headers.remove(CONTENT_ENCODING);
            headers.remove(CONTENT_LENGTH);
        }
        let mut result =
            map! { "status" => u32::from(status), "headers" => headers::to_map(&headers) };
        if self.streams {
            let pipe = Pipe::new(READ_AHEAD);
            let weak = Arc::downgrade(&pipe);
            let pump = move || match undone.undo(body) {
                Ok(body) => Pipe::pump(&weak, body),
                Err(error) => Pipe::fail(&weak, &error),
            };
            background("ecko-http", pump).map_err(|error| failed(vm, error))?;
            result.insert("body", Arc::new(Stream::new(Arc::new(Download { pipe, agent }))));
            return Ok(result);
        }
        let bytes = read_all(vm, &undone, body).map_err(|error| failed(vm, error))?;
        let unpacked =
            (!left.is_none() && left.check().is_ok()).then(|| read_all(vm, &left, &*bytes));
        let unpacked = unpacked.transpose().map_err(|error| failed(vm, error))?;
        let content = unpacked.as_ref().unwrap_or(&bytes);
        body::check_charset(&headers, content).map_err(|error| failed(vm, error))?;
        result.insert("body", within_limit(vm, &body::text(&headers, content))?);
        result.insert("body_bytes", Bytes::from(bytes));
        Ok(result)
    }
}

fn read_all(vm: &mut Vm, compression: &Compression, body: impl Read) -> io::Result<Vec<u8>> {
    vm.blocking(|vm| {
        interruptible(vm.watcher(), || {
            let (mut bytes, mut body) = (Vec::new(), compression.undo(body)?);
            while body.by_ref().take(READ_AHEAD as u64).read_to_end(&mut bytes)? > 0 {
                let fits = vm.runtime().reserve(bytes.len());
                fits.and_then(|()| vm.poll()).map_err(waiting::stopped)?;
            }
            Ok(bytes)
        })
    })
}

/// A body that is read as it arrives.
struct Download {
    pipe: Arc<Pipe>,
    agent: Option<Agent>,
}

impl Device for Download {
    fn read(&self, patience: &mut Patience, into: &mut [u8]) -> io::Result<usize> {
        self.pipe.read(patience, into)
    }

    fn may_have_mark(&self) -> bool {
        true
    }

    fn close(&self) {
        self.pipe.close();
        self.agent.clone().into_iter().for_each(Agent::shutdown);
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.close();
    }
}

/// Tells the supervisor of deeds of a request, or of a further piece of its body.
fn announce(method: &Method, url: &Uri, headers: &HeaderMap, body: &[u8]) {
    if Deed::are_supervised() {
        // Their own `Debug` hides those that are marked as sensitive.
        let headers = headers.iter().map(|(name, value)| (name, headers::text(value)));
        let sent = format_args!("{:?} {}", headers.collect::<Vec<_>>(), body.escape_ascii());
        Deed::Request { method: method.as_str(), url, sent }.announce();
    }
}

/// The body of a request, as it is read from a stream.
struct Upload<'a, R> {
    method: &'a Method,
    uri: &'a Uri,
    body: R,
}

impl<R: Read> Read for Upload<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.body.read(into)?;
        announce(self.method, self.uri, &HeaderMap::new(), &into[..count]);
        Ok(count)
    }
}
