//! How a test stands in for a server. It is here with or without the `net` feature, so that a test
//! runner never misses a request for having been built without it.

use ecko_eval::{Map, Result, Vm};

/// A request that a script wants to make.
pub struct HttpRequest<'a> {
    /// In capitals.
    pub method: &'a str,
    /// As the script gave it.
    pub url: &'a str,
    /// With names in lower case.
    pub headers: Map,
    /// Empty if there is none, or if it is a stream.
    pub body: &'a [u8],
}

/// The answer that an interceptor gives in place of a server's.
#[derive(Clone)]
pub struct HttpResponse {
    /// The status code.
    pub status: u16,
    /// As a script would write them.
    pub headers: Map,
    /// The body.
    pub body: Vec<u8>,
}

/// Sees each request that a script makes. Set a `Box<dyn HttpInterceptor>` as a
/// [context](Vm::set_context).
pub trait HttpInterceptor: Send + Sync {
    /// The response to give without sending anything, or `None` to send the request.
    fn answer(&self, vm: &mut Vm, request: &HttpRequest) -> Result<Option<HttpResponse>>;

    /// Told the status that a request got, whether or not it was answered.
    fn observe(&self, _vm: &mut Vm, _request: &HttpRequest, _status: u16) {}
}

/// A URL as messages show it, without the `user:password@` that it may have.
pub fn without_credentials(url: &str) -> String {
    let start = url.find("://").map_or(0, |at| at + 3);
    let authority = url[start..].split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rfind('@').map_or(start, |at| start + at + 1);
    format!("{}{}", &url[..start], &url[host..])
}
