//! Doubles for side effects: `test.stub_http` and `test.stub_proc`.

use std::sync::Arc;

use ecko_events::event::{Detail, Failure, Note, Party};
use ecko_stdlib::proc::{ProcessCall, ProcessInterceptor, ProcessResult};
use ecko_stdlib::{HttpInterceptor, HttpRequest, HttpResponse, without_credentials};

use super::arguments::evaluate;
use super::fixture::{Fixture, read_response, read_result};
use super::kit::Double;
use crate::case::Case;
use crate::door::{List, Native, Result, Value, Vm, map, native};

pub(crate) static NATIVES: &[&Native] = &[&STUB_HTTP, &STUB_PROC];

/// Answers the requests with this method and URL. `response` is `{ status, headers, body }`, with
/// `json` in place of `body` if you like, or a function of `{ method, url, headers, body }`. From
/// then on, a request that has no fixture fails the case.
///
/// ```ecko
/// import std.http
/// import std.test
/// test.case("handles a miss", fn() {
///     test.stub_http("GET", "https://shop.example/orders/1", { status: 404 })
///     test.eq(http.get("https://shop.example/orders/1").status, 404)
/// })
/// ```
#[native(module = "test")]
fn stub_http(vm: &mut Vm, method: &str, url: &str, response: &Value) -> Result<()> {
    let case = Case::required(vm, "stub_http")?;
    case.add_fixture(Arc::new(Fixture::http(vm, method, url, response)?));
    Ok(())
}

/// Answers for a program. `cmd` is its name, a whole command line, or a list of its name and
/// arguments. `result` is `{ code, stdout, stderr }`, or a function of `{ cmd, args }`. From then
/// on, a program that has no fixture fails the case.
///
/// ```ecko
/// import std.proc
/// import std.test
/// test.case("reads the branch", fn() {
///     test.stub_proc("git branch --show-current", { stdout: "main" })
///     test.eq(proc.run("git", ["branch", "--show-current"]).stdout, "main")
/// })
/// ```
#[native(module = "test")]
fn stub_proc(vm: &mut Vm, cmd: &Value, result: &Value) -> Result<()> {
    let case = Case::required(vm, "stub_proc")?;
    case.add_fixture(Arc::new(Fixture::process(cmd, result)?));
    Ok(())
}

/// What the natives for requests and processes ask before they reach the outside.
pub(super) struct Interceptor;

impl Case {
    /// The answer of the latest fixture that fits `call`. For each fixture of the kind in question,
    /// `look` gives what it is for, and its answer if it fits.
    fn find_fixture(
        &self,
        vm: &Vm,
        call: &str,
        look: impl Fn(&Fixture) -> Option<(String, Option<Value>)>,
    ) -> Result<Option<Value>> {
        let (mut is_sealed, mut details) = (false, Vec::new());
        for double in self.kit().doubles() {
            let Double::Fixture(fixture) = &*double else { continue };
            is_sealed |= matches!(**fixture, Fixture::Sealed);
            match look(fixture) {
                Some((_, Some(answer))) => return Ok(Some(answer)),
                Some((other, None)) => {
                    details.push(Detail::Note(format!("there is one for {other}")))
                }
                None => {}
            }
        }
        if self.session.settings.allow_live || !is_sealed && details.is_empty() {
            return Ok(None);
        }
        details.push(Detail::Note("add a fixture, or run with --allow-live".to_owned()));
        Err(self.refuse(vm, Failure { details, ..Failure::new(format!("no fixture for {call}")) }))
    }
}

impl HttpInterceptor for Interceptor {
    fn answer(&self, vm: &mut Vm, request: &HttpRequest) -> Result<Option<HttpResponse>> {
        let Some(case) = Case::current(vm) else { return Ok(None) };
        let HttpRequest { method, url, headers, body } = request;
        let shown = format!("{method} {}", without_credentials(url));
        case.narrate(|| Note::call(Party::Http, &shown));
        let wanted = format!("{method} {url}");
        let found = case.find_fixture(vm, &shown, |fixture| match fixture {
            Fixture::Http { call, response } => {
                Some((call.clone(), (*call == wanted).then(|| response.get())))
            }
            _ => None,
        })?;
        let Some(response) = found else { return Ok(None) };
        let body = String::from_utf8_lossy(body);
        let request = map! { "method" => *method, "url" => *url, "headers" => headers.clone(), "body" => &*body };
        let response = evaluate(vm, &response, |_| Ok(request.into()))?;
        read_response(vm, &response).map(Some)
    }

    fn observe(&self, vm: &mut Vm, _: &HttpRequest, status: u16) {
        Case::current(vm)
            .inspect(|case| case.narrate(|| Note::answer(Party::Http, &status.to_string())));
    }
}

impl ProcessInterceptor for Interceptor {
    fn answer(&self, vm: &mut Vm, call: &ProcessCall) -> Result<Option<ProcessResult>> {
        let Some(case) = Case::current(vm) else { return Ok(None) };
        let all = [&[call.command], &call.arguments[..]].concat();
        let line = all.join(" ");
        case.narrate(|| Note::call(Party::Process, &line));
        let found = case.find_fixture(vm, &line, |fixture| {
            let Fixture::Process { words, result } = fixture else { return None };
            let fits = *words == all || *words == [call.command] || *words == [line.as_str()];
            Some((words.join(" "), fits.then(|| result.get())))
        })?;
        let Some(result) = found else { return Ok(None) };
        let call = map! { "cmd" => call.command, "args" => call.arguments.iter().copied().collect::<List>() };
        read_result(&evaluate(vm, &result, |_| Ok(call.into()))?).map(Some)
    }

    fn observe(&self, vm: &mut Vm, _: &ProcessCall, result: &ProcessResult) {
        Case::current(vm).inspect(|case| {
            case.narrate(|| Note::answer(Party::Process, &format!("exit {}", result.code)))
        });
    }
}
