//! Doubles for side effects: `test.stub_http` and `test.stub_proc`.

use std::sync::Arc;

use ecko::stdlib::proc::{ProcessCall, ProcessInterceptor, ProcessResult};
use ecko::stdlib::{HttpInterceptor, HttpRequest, HttpResponse, encode_json, without_credentials};
use ecko_events::event::{Detail, Failure, Note, Party};

use super::{Double, Interceptor, evaluate, fields_of};
use crate::case::Case;
use crate::door::{Error, List, Map, Native, Portable, Result, Value, Vm, map, native};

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
    Arc::new(Fixture::http(vm, method, url, response)?).add_to(&case);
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
    Arc::new(Fixture::process(cmd, result)?).add_to(&case);
    Ok(())
}

pub(crate) enum Fixture {
    /// `call` reads like `GET https://shop.example/`.
    Http { call: String, response: Portable },
    /// One word may be a program's name or a whole command line.
    Process { words: Vec<String>, result: Portable },
    /// Answers nothing, and lets nothing through.
    Sealed,
}

impl Fixture {
    pub fn http(vm: &mut Vm, method: &str, url: &str, response: &Value) -> Result<Fixture> {
        if !matches!(response, Value::Function(_)) {
            read_response(vm, response)?;
        }
        Ok(Fixture::Http {
            call: format!("{} {url}", method.to_uppercase()),
            response: Portable::new(response.clone()),
        })
    }

    pub fn process(command: &Value, result: &Value) -> Result<Fixture> {
        let words = match command {
            Value::Str(line) => vec![line.to_string()],
            Value::List(words) if !words.is_empty() => words.iter().map(Value::to_string).collect(),
            _ => {
                return Err(Error::bug(format!(
                    "a command is a string or a list, got {}",
                    command.brief()
                )));
            }
        };
        if !matches!(result, Value::Function(_)) {
            read_result(result)?;
        }
        Ok(Fixture::Process { words, result: Portable::new(result.clone()) })
    }

    pub fn add_to(self: Arc<Fixture>, case: &Case) {
        case.add_double(Double::Fixture(self), None);
    }
}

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

pub(super) fn read_status(status: &Value) -> Result<u16> {
    let code = status.as_int().filter(|code| (100..1000).contains(code));
    code.map(|code| code as u16)
        .ok_or_else(|| Error::bug(format!("a status is a number like 200, got {}", status.brief())))
}

fn read_data(fields: &Map, name: &str) -> Result<Vec<u8>> {
    match fields.get(name) {
        None => Ok(Vec::new()),
        Some(Value::Str(text)) => Ok(text.as_bytes().to_vec()),
        Some(Value::Bytes(bytes)) => Ok(bytes.to_vec()),
        Some(other) => {
            Err(Error::bug(format!("`{name}` is a string or bytes, got {}", other.type_name())))
        }
    }
}

fn read_response(vm: &mut Vm, response: &Value) -> Result<HttpResponse> {
    let fields = fields_of("a response", response, &["status", "headers", "body", "json"])?;
    let mut headers = match fields.get("headers") {
        None => Map::new(),
        Some(Value::Map(headers)) => headers.clone(),
        Some(other) => {
            return Err(Error::bug(format!("`headers` are a map, got {}", other.type_name())));
        }
    };
    let body = match (fields.get("json"), fields.get("body")) {
        (None, _) => read_data(fields, "body")?,
        (Some(_), Some(_)) => return Err(Error::bug("a response has `body` or `json`, not both")),
        (Some(json), None) => {
            if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
                headers.insert("content-type", "application/json");
            }
            encode_json(vm, "test.stub_http", json, false)?.as_bytes().to_vec()
        }
    };
    Ok(HttpResponse { status: fields.get("status").map_or(Ok(200), read_status)?, headers, body })
}

fn read_result(result: &Value) -> Result<ProcessResult> {
    let fields =
        fields_of("a program's result", result, &["code", "stdout", "stderr", "timed_out"])?;
    let code = fields.get("code").map_or(Some(0), |code| code.as_int()?.try_into().ok());
    Ok(ProcessResult {
        code: code.ok_or_else(|| Error::bug("`code` is an exit status"))?,
        stdout: read_data(fields, "stdout")?,
        stderr: read_data(fields, "stderr")?,
        timed_out: fields.get("timed_out").is_some_and(Value::is_truthy),
    })
}
