//! The answer that a test has ready for a request or a program.

use ecko_stdlib::proc::ProcessResult;
use ecko_stdlib::{HttpResponse, encode_json};

use super::arguments::{fields_of, read_status};
use crate::door::{Error, Map, Portable, Result, Value, Vm};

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

pub(super) fn read_response(vm: &mut Vm, response: &Value) -> Result<HttpResponse> {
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

pub(super) fn read_result(result: &Value) -> Result<ProcessResult> {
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
