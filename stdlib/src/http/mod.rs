//! `std.http`: a client and a server.

mod agent;
mod body;
mod client;
pub(crate) mod headers;
mod pool;
mod proxy;
mod request;
mod response;
mod serve;
mod server;
mod stall;
pub(crate) mod transport;
pub(crate) mod url;

use std::sync::atomic::AtomicU64;

use ecko_eval::NativeModule;

pub(crate) use self::agent::agent;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.http",
    "An HTTP/1.1 client and server.\n\n\
     A request gives `{ status, headers, body, body_bytes }` whatever the status. Failing to \
     connect, to verify a certificate or to finish in time raises `net` with `url`. Its options are:\n\n\
     - `headers:` a map of strings, numbers, or lists for repeats.\n\
     - `body:` a string, bytes, or a stream that is sent as it is read.\n\
     - `json:` a value to send as JSON.\n\
     - `timeout:` milliseconds for the whole exchange; 30000 by default.\n\
     - `stream:` with `true`, `body` is a stream, and the timeout ends with the headers.\n\n\
     `body` is the text in the response's `charset`, by default UTF-8. For what is no text, such as an \
     image, use `body_bytes` or a stream. gzip and deflate are undone, and `content-encoding` and \
     `content-length` are then left out; another compression or an unknown charset raises. If you send `accept-encoding` \
     yourself, only `body` is unpacked, and the bytes and headers stay as they came.\n\n\
     GET and HEAD follow up to 10 redirects, never from https to http, and drop the caller's headers \
     on leaving the origin. `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` apply, except to \
     loopback. `NO_PROXY` lists domains, addresses and ranges such as `10.0.0.0/8`, each with a port \
     or without. Header names arrive in lower case; repeats are joined, except that several \
     `set-cookie` form a list.",
    &[client::NATIVES, response::NATIVES, serve::NATIVES],
);

/// A [context](ecko_eval::Vm::context) that is new for each request to `http.serve`.
#[derive(Default)]
pub(crate) struct RequestScope {
    /// The model requests made while answering it, which have a budget of their own.
    pub(crate) ai_calls: AtomicU64,
}
