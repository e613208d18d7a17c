//! `std.mcp`: the tools of a Model Context Protocol server.

mod program;
mod session;
mod tools;
mod web;

use std::sync::Arc;
use std::time::Duration;

use ecko_eval::{List, Map, Millis, Native, NativeModule, Result, Value, Vm, native};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
};

use self::program::Program;
use self::session::{Server, driver, mcp_error};
use crate::http::{agent, headers, url};
use crate::paths::to_path;
use crate::proc::ProcessCall;
use crate::refusals::string_argument;
use crate::waiting::reason;
use crate::{HttpInterceptor, HttpRequest, without_credentials};

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.mcp",
    "The tools of a Model Context Protocol server, for `ai \"...\" using mcp.tools(server)`.\n\n\
     Revision 2026-07-28 is spoken where the server knows it, and otherwise an older one, back to \
     2024-11-05. Over HTTP the transport is Streamable HTTP, not the earlier one with an `/sse` \
     address. Resources, prompts, sampling, elicitation and OAuth are not offered.\n\n\
     Tasks may share a server, and their calls overlap. The start and each request may take `timeout:` \
     milliseconds (60000). A call that runs out of time or is cancelled is withdrawn from the server. \
     Any failure raises `mcp`. A server is closed with its last handle or tool, and at the latest when \
     the program ends.",
    &[&[&CALL, &CLOSE, &CONNECT, &START, &TOOLS]],
);

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const STUBBED: &str =
    "a stub can't hold a conversation; give the code under test tools of your own";

/// Starts a server that speaks on its standard input and output. No shell is involved.
///
/// It gets the environment with `env:` added, and without the keys of model providers unless they are
/// in `env:`. Its standard error shows only in the message, if it ends early. To stop it, its input is
/// closed; a second later it is sent TERM, and then KILL.
///
/// ```ecko
/// import std.mcp
/// let failed = try { mcp.start("sh", ["-c", "echo no token >&2"], env: { REGION: "eu" }) } catch (e) { e }
/// print(failed.kind, last(lines(failed.message)))  # => mcp no token
/// ```
#[native(module = "mcp", needs = Exec)]
fn start(
    vm: &mut Vm,
    program: &str,
    args: Option<&List>,
    #[named] env: Option<&Map>,
    #[named] timeout: Option<Millis>,
) -> Result<Arc<Server>> {
    const FUNCTION: &str = "mcp.start";
    let call = ProcessCall::new(FUNCTION, program, args)?;
    let mut command = call.to_command(vm);
    for name in ecko_ai::Keys::VARIABLES {
        command.env_remove(name);
    }
    for (name, value) in env.into_iter().flat_map(Map::iter) {
        let value = string_argument(FUNCTION, &format!("the variable {name}"), value)?;
        command.env(name.as_str(), to_path(value));
    }
    if call.announce(vm)?.is_some() {
        return Err(mcp_error(FUNCTION, program, STUBBED));
    }
    let (started, pipes) = Program::start(vm, &mut command).map_err(|error| {
        mcp_error(FUNCTION, program, format!("can't start it: {}", reason(&error)))
    })?;
    let timeout = timeout.map_or(DEFAULT_TIMEOUT, |ms| ms.0);
    Server::open(vm, FUNCTION, program.to_owned(), timeout, Some(started), pipes)
}

/// Connects to the server at `url`, and sends `headers:` with every request. Proxies and certificates
/// are as for `std.http`.
///
/// ```ecko
/// import std.http
/// import std.mcp
/// (async fn() http.serve(0, fn(req) http.response(401, "")))()
/// while http.port() == null { sleep(1) }
/// let url = "http://127.0.0.1:{http.port()}/mcp"
/// let failed = try { mcp.connect(url, headers: { authorization: "Bearer old" }) } catch (e) { e }
/// print(ends_with(failed.message, "HTTP 401 Unauthorized"))  # => true
/// ```
#[native(module = "mcp", needs = Net)]
fn connect(
    vm: &mut Vm,
    url: &str,
    #[named] headers: Option<&Map>,
    #[named] timeout: Option<Millis>,
) -> Result<Arc<Server>> {
    const FUNCTION: &str = "mcp.connect";
    // Many such addresses have a key in their query.
    let name = without_credentials(url.split('?').next().unwrap_or_default());
    let uri = url::parse(url).map_err(|reason| mcp_error(FUNCTION, &name, reason))?;
    let headers = headers::of_request(FUNCTION, &headers.cloned().unwrap_or_default())?;
    if let Some(interceptor) = vm.context::<Box<dyn HttpInterceptor>>() {
        let request =
            HttpRequest { method: "POST", url, headers: headers::to_map(&headers), body: b"" };
        if interceptor.answer(vm, &request)?.is_some() {
            return Err(mcp_error(FUNCTION, &name, STUBBED));
        }
    }
    let (agent, longest) =
        (agent(vm.runtime(), &uri.to_string())?, vm.runtime().limits().allocation);
    let transport = {
        let _inside = driver().map_err(|error| mcp_error(FUNCTION, &name, error))?.enter();
        let mut config = StreamableHttpClientTransportConfig::with_uri(&*name);
        config.max_concurrent_requests = vm.runtime().limits().tasks;
        StreamableHttpClientTransport::with_client(
            web::Client { agent, uri, headers, longest },
            config,
        )
    };
    Server::open(vm, FUNCTION, name, timeout.map_or(DEFAULT_TIMEOUT, |ms| ms.0), None, transport)
}

/// The server's tools, each as `{ name, description, schema, call }`. `schema` is a JSON Schema, and
/// `call(arguments)` is `mcp.call` for that tool. Filter the list to give a model only some.
///
/// ```ecko
/// import std.http
/// import std.mcp
/// let results = {
///     initialize: { protocolVersion: "2025-11-25", capabilities: {}, serverInfo: { name: "a", version: "1" } },
///     "tools/list": { tools: [{ name: "greet", inputSchema: { type: "object" } }] },
/// }
/// (async fn() http.serve(0, fn(req) match get(results, req.json.method) {
///     null => http.response(if has(req.json, "id") { 400 } else { 202 }, "")
///     result => http.json({ jsonrpc: "2.0", id: req.json.id, result: result })
/// }))()
/// while http.port() == null { sleep(1) }
/// let server = mcp.connect("http://127.0.0.1:{http.port()}/mcp")
/// print(map(mcp.tools(server), fn(tool) tool.name))  # => [greet]
/// ```
#[native(module = "mcp")]
fn tools(vm: &mut Vm, server: Arc<Server>) -> Result<List> {
    tools::list(vm, &server)
}

/// What a tool gives for a map of arguments: its structured result if it has one, and otherwise its
/// content. There, text is a string, a PNG or JPEG is a `std.image` value, anything else is the
/// protocol's map, and several parts are a list. A tool's error raises `mcp` with `tool`.
///
/// ```ecko
/// import std.http
/// import std.mcp
/// let results = {
///     initialize: { protocolVersion: "2025-11-25", capabilities: {}, serverInfo: { name: "a", version: "1" } },
///     "tools/call": { content: [{ type: "text", text: "Hello" }] },
/// }
/// (async fn() http.serve(0, fn(req) match get(results, req.json.method) {
///     null => http.response(if has(req.json, "id") { 400 } else { 202 }, "")
///     result => http.json({ jsonrpc: "2.0", id: req.json.id, result: result })
/// }))()
/// while http.port() == null { sleep(1) }
/// let server = mcp.connect("http://127.0.0.1:{http.port()}/mcp")
/// print(mcp.call(server, "greet", { name: "Ada" }))  # => Hello
/// ```
#[native(module = "mcp")]
fn call(vm: &mut Vm, server: &Server, name: &str, arguments: Option<&Map>) -> Result<Value> {
    tools::call(vm, server, name, &arguments.cloned().unwrap_or_default())
}

/// Ends the session, and a server that was started. Later calls raise `mcp`.
///
/// ```ecko
/// import std.http
/// import std.mcp
/// let results = {
///     initialize: { protocolVersion: "2025-11-25", capabilities: {}, serverInfo: { name: "a", version: "1" } },
/// }
/// (async fn() http.serve(0, fn(req) match get(results, req.json.method) {
///     null => http.response(if has(req.json, "id") { 400 } else { 202 }, "")
///     result => http.json({ jsonrpc: "2.0", id: req.json.id, result: result })
/// }))()
/// while http.port() == null { sleep(1) }
/// let server = mcp.connect("http://127.0.0.1:{http.port()}/mcp")
/// mcp.close(server)
/// print(try { mcp.tools(server) } catch (e) { e.kind })  # => mcp
/// ```
#[native(module = "mcp")]
fn close(vm: &mut Vm, server: &Server) {
    vm.blocking(|_| server.0.end());
}
