//! Reads a provider's report of an error. They all write one in much the same way.

use std::time::{Duration, SystemTime};

use serde_json::Value as Json;
use ureq::http::{HeaderMap, StatusCode};

use super::json::items;
use crate::{Failure, Reason};

/// How much of a body that is no reply is shown.
const EXCERPT: usize = 2000;
/// Parts of the codes that mean that waiting will not help.
const SPENT: [&str; 5] = ["insufficient_quota", "spend_limit", "usage_limit", "credit", "billing"];

/// The failure for an answer with a status other than success.
pub(super) fn of_status(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Failure {
    let json = serde_json::from_slice(body).unwrap_or_default();
    let error = error_in(&json);
    let message = describe(error).or_else(|| excerpt(body));
    let failure = read(error, message.unwrap_or_else(|| format!("HTTP {status}")));
    let retry_after = retry_after(headers).or(failure.retry_after);
    Failure { status: Some(status.as_u16()), retry_after, ..failure }
}

/// The error in a document or an event. A provider has sent its 200 by the time that a model fails.
pub(super) fn within(json: &Json) -> Option<Failure> {
    let is_event = json["type"] == "error";
    let places = [&json["error"], &json["choices"][0]["error"], &json[0]["error"]];
    let error = places.into_iter().find(|error| !error.is_null()).or(is_event.then_some(json))?;
    Some(of_report(error))
}

/// The failure for an error object that came without a status.
pub(super) fn of_report(error: &Json) -> Failure {
    let code = error["code"].as_u64().and_then(|code| code.try_into().ok());
    let implied = codes(error).find_map(|code| match code {
        "rate_limit_exceeded" | "rate_limit_error" => Some(429),
        "server_error" | "api_error" => Some(500),
        "overloaded_error" => Some(529),
        _ => None,
    });
    let message = describe(error).unwrap_or_else(|| error.to_string());
    Failure { status: code.or(implied), ..read(error, message) }
}

/// The failure for a body that came with a good status, but is not JSON.
pub(super) fn unexpected(body: &[u8]) -> Failure {
    let said = excerpt(body).unwrap_or_else(|| "nothing".into());
    Failure::new(Reason::Provider, format!("the provider's answer is not JSON: {said}"))
}

fn error_in(json: &Json) -> &Json {
    // Gemini puts the error of a streamed request in a list.
    let json = json.get(0).unwrap_or(json);
    json.get("error").unwrap_or(json)
}

fn codes(error: &Json) -> impl Iterator<Item = &str> {
    [&error["code"], &error["type"]].into_iter().filter_map(Json::as_str)
}

/// Gemini gives its pause, and the name of the quota that was reached, among the `details`.
fn read(error: &Json, message: String) -> Failure {
    let details = || items(&error["details"]);
    let delay = details().find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'));
    let quotas = details().flat_map(|detail| items(&detail["violations"]));
    let is_daily =
        quotas.filter_map(|quota| quota["quotaId"].as_str()).any(|id| id.contains("PerDay"));
    let is_spent = codes(error).any(|code| SPENT.iter().any(|part| code.contains(part)));
    Failure {
        retry_after: delay.and_then(|delay| seconds(delay, 1.0)),
        is_quota: is_daily || is_spent,
        ..Failure::new(Reason::Provider, message)
    }
}

/// An error is text, or an object with a `message`. OpenRouter adds the upstream provider's words.
fn describe(error: &Json) -> Option<String> {
    let message = error.as_str().or(error["message"].as_str())?;
    Some(match error["metadata"]["raw"].as_str() {
        Some(upstream) => format!("{message}: {upstream}"),
        None => message.to_owned(),
    })
}

/// The start of a body. `None` if it is empty.
fn excerpt(body: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(body);
    // Cutting between words leaves no part of a key behind that redaction would miss.
    let mut room = EXCERPT;
    let fits = |word: &&str| room.checked_sub(word.len() + 1).map(|left| room = left).is_some();
    let words: Vec<_> = text.split_whitespace().take_while(fits).collect();
    (!words.is_empty()).then(|| words.join(" "))
}

fn seconds(number: &str, unit: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * unit).ok()
}

/// `Retry-After` is seconds or a date. OpenAI also sends the finer `retry-after-ms`.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    header("retry-after-ms").and_then(|number| seconds(number, 0.001)).or_else(|| {
        let text = header("retry-after")?;
        let date = httpdate::parse_http_date(text).ok();
        let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
        date.map(until).or_else(|| seconds(text, 1.0))
    })
}
