//! Starting, finding and stopping servers.

use std::sync::Arc;
use std::time::Duration;

use ecko_eval::{Error, Function, Millis, Native, Result, Value, Vm, native};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::server::{self, Options};
use crate::Process;
use crate::net::{LOOPBACK, bind, net_error, port_number};
use crate::refusals::unavailable;

pub(super) static NATIVES: &[&Native] = &[&PORT, &SERVE, &STOP];

/// More of anything would only exhaust the machine.
const LARGEST_COUNT: usize = 1 << 20;
/// Stands in for any longer time, which the clock could not add.
const LONGEST_MS: usize = u32::MAX as usize;

/// The port of each server that is listening, oldest first, and what stops it.
#[derive(Default)]
struct Servers(Mutex<Vec<(u16, Arc<Notify>)>>);

/// Serves HTTP on `port`, or with 0 on a free one, until `stop()`, SIGINT or SIGTERM. Requests that
/// are running then have `drain_ms` (25000) to finish.
///
/// `handler` gets `{ method, path, headers, params, body, body_bytes, json, form, files }` and
/// returns `{ status, headers, body }`. In place of `body` it can give `json`, a value to encode, or as
/// `stream` a channel, of which each value is sent as it arrives. Handlers run in parallel, each on its
/// own snapshot of the variables, so what they share belongs in a cell or a database. One that
/// raises gives a 500, and a line on standard error. One whose client has left runs on, so that its work
/// is not lost; after a second it is cancelled if another request needs its worker. A `stream` is closed
/// when its client leaves, so the next `send` raises `closed`. A task that ends in that is not reported.
///
/// In `params`, `form` and `files`, a name that comes more than once has a list of its values, and a
/// value that is no text is bytes. `json` is `null` unless the body is valid JSON by its content type
/// and text. A multipart body that is malformed gets 400.
///
/// | Option | Default | Meaning |
/// |---|---|---|
/// | `host` | `ECKO_HTTP_HOST`, or `127.0.0.1` | `"0.0.0.0"` opens every interface |
/// | `workers` | 8 | Handlers at once |
/// | `max_body` | 10 MiB | A larger body gets 413 |
/// | `max_conns`, `max_streams` | 1024 | Open connections; streaming responses |
/// | `read_timeout_ms` | 30000 | For the headers, and for silence within a body |
/// | `write_timeout_ms` | 30000 | A client that reads nothing for this long is cut off |
/// | `request_timeout_ms` | 0, none | A request that takes longer, with its wait for a worker, gets 503 |
///
/// Except for `host`, a variable such as `ECKO_HTTP_WORKERS` overrides the option.
///
/// ```ecko
/// import std.http
/// let server = (async fn() http.serve(0, fn(req) http.text(req.method + " " + req.path)))()
/// while http.port() == null { sleep(1) }
/// print(http.get("http://127.0.0.1:{http.port()}/hello").body)  # => GET /hello
/// http.stop()
/// await server
/// ```
#[native(module = "http", needs = Net)]
#[allow(clippy::too_many_arguments)]
fn serve(
    vm: &mut Vm,
    port: i64,
    handler: &Function,
    #[named] host: Option<&str>,
    #[named] workers: Option<usize>,
    #[named] max_body: Option<usize>,
    #[named] max_conns: Option<usize>,
    #[named] max_streams: Option<usize>,
    #[named] read_timeout_ms: Option<Millis>,
    #[named] write_timeout_ms: Option<Millis>,
    #[named] request_timeout_ms: Option<Millis>,
    #[named] drain_ms: Option<Millis>,
    #[named] on_ws: Option<&Value>,
    #[named] origins: Option<&Value>,
) -> Result<()> {
    if on_ws.or(origins).is_some_and(|option| !option.is_null()) {
        return unavailable("http.serve: WebSocket support (`on_ws:`, `origins:`)");
    }
    let process = vm.runtime().state::<Process>();
    let setting = |name: &str, given: Option<usize>, default: usize| -> Result<usize> {
        Ok(process
            .number(&format!("ECKO_HTTP_{}", name.to_uppercase()))?
            .or(given)
            .unwrap_or(default))
    };
    let count = |name, given, default| match setting(name, given, default)? {
        0 => Err(Error::bug(format!("http.serve: `{name}` must be at least 1"))),
        count => Ok(count.min(LARGEST_COUNT)),
    };
    let time = |name, given: Option<Millis>, default| -> Result<Duration> {
        let ms = setting(name, given.map(|ms| ms.0.as_millis() as usize), default)?;
        Ok(Duration::from_millis(ms.min(LONGEST_MS) as u64))
    };
    let unless_zero = |time: Duration| Some(time).filter(|time| !time.is_zero());
    let options = Options {
        workers: count("workers", workers, 8)?,
        max_body: setting("max_body", max_body, 10 << 20)?.min(vm.runtime().limits().allocation),
        max_conns: count("max_conns", max_conns, 1024)?,
        max_streams: count("max_streams", max_streams, 1024)?,
        read_timeout: unless_zero(time("read_timeout_ms", read_timeout_ms, 30_000)?),
        write_timeout: unless_zero(time("write_timeout_ms", write_timeout_ms, 30_000)?),
        request_timeout: unless_zero(time("request_timeout_ms", request_timeout_ms, 0)?),
        drain: time("drain_ms", drain_ms, 25_000)?,
    };
    let chosen = process.setting("ECKO_HTTP_HOST");
    let (host, port) =
        (host.or(chosen.as_deref()).unwrap_or(LOOPBACK), port_number("http.serve", port)?);

    let (servers, stop) = (vm.runtime().state::<Servers>(), Arc::new(Notify::new()));
    let served = bind(host, port).and_then(|listener| {
        // A host's signals are its own.
        let may_signal = vm.runtime().settings.grants.is_unscoped(ecko_eval::Capability::Exec);
        let endings = (process.inherits && may_signal).then(crate::signal::endings).transpose()?;
        servers.0.lock().push((listener.local_addr()?.port(), stop.clone()));
        server::run(vm, listener, handler, options, stop.clone(), endings)
    });
    servers.0.lock().retain(|(_, other)| !Arc::ptr_eq(other, &stop));
    served.map_err(|error| net_error(vm, "http.serve", host, Some(port), &error))?;
    vm.poll()
}

/// The port of the newest server, from any task, or `null` if none is listening.
///
/// ```ecko
/// import std.http
/// print(http.port())  # => null
/// ```
#[native(module = "http", needs = Net)]
fn port(vm: &mut Vm) -> Option<i64> {
    vm.runtime().state::<Servers>().0.lock().last().map(|(port, _)| i64::from(*port))
}

/// Has every server stop accepting and finish its running requests. It returns at once.
///
/// ```ecko
/// import std.http
/// let server = (async fn() http.serve(0, fn(req) http.text("hello")))()
/// while http.port() == null { sleep(1) }
/// http.stop()
/// print(await server, http.port())  # => null null
/// ```
#[native(module = "http", needs = Net)]
fn stop(vm: &mut Vm) {
    vm.runtime().state::<Servers>().0.lock().drain(..).for_each(|(_, stop)| stop.notify_one());
}
