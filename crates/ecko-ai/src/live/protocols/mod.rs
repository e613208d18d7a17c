//! The adapters. Each turns a call into one protocol's JSON, and its answers into a draft.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;

use serde_json::{Value as Json, json};

use super::call::{Call, Format, Needs};
use super::draft::Draft;
use super::json::items;
use super::transport::{Endpoint, Event, Post};
use crate::{Failure, Route, Schema, Service};

/// The defaults are OpenAI's ways, which most servers share.
pub(super) trait Protocol: Sync {
    /// Marks the turns that it has made. Stored conversations hold it.
    fn name(&self) -> &'static str;

    fn headers(&self, key: Option<&str>) -> Vec<(String, String)> {
        bearer(key)
    }

    /// The schema for the server to enforce. With `None` it goes in the prompt.
    fn format(&self, call: &Call, schema: &Schema) -> Option<Format>;

    fn request(&self, call: &Call) -> Result<Post, Failure>;

    /// Takes in a whole answer, or one event of a stream.
    fn read(&self, draft: &mut Draft, event: &Event) -> Result<(), Failure>;

    /// Completes the draft, and gives the turn if it holds more than the text and the calls.
    fn close(&self, draft: &mut Draft, call: &Call) -> Option<Json>;

    /// What the server needs, going by the `error` that it gave for `call`. Needs only ever grow.
    fn needs_after(&self, call: &Call, _error: &str) -> Needs {
        call.needs
    }

    fn embedding_request(&self, model: &str, texts: &[String]) -> Result<Post, Failure> {
        let body = json!({ "model": model, "input": texts, "encoding_format": "float" });
        Ok(Post { path: "embeddings".into(), body })
    }

    /// The vectors in an answer, in the order of their texts.
    fn vectors<'a>(&self, answer: &'a Json) -> Option<Vec<&'a Json>> {
        let mut data: Vec<_> = answer["data"].as_array()?.iter().collect();
        data.sort_by_key(|item| item["index"].as_u64());
        Some(data.into_iter().map(|item| &item["embedding"]).collect())
    }
}

fn bearer(key: Option<&str>) -> Vec<(String, String)> {
    key.map(|key| ("authorization".to_owned(), format!("Bearer {key}"))).into_iter().collect()
}

/// The protocol that `route` speaks. Leaves `endpoint` where that protocol's paths begin.
pub(super) fn choose(route: &Route, endpoint: &mut Endpoint) -> &'static dyn Protocol {
    let service = route.service;
    if service == Service::ANTHROPIC {
        add_version(endpoint, "/v1");
        return &anthropic::Messages;
    }
    if service == Service::GEMINI {
        add_version(endpoint, "/v1beta");
        return &gemini::GenerateContent;
    }
    if endpoint.strip("/responses") || (service == Service::OPENAI && !route.has_own_url) {
        return &responses::Responses;
    }
    if endpoint.strip("/chat/completions") {
        return &chat::Completions;
    }
    // `ollama` with `/v1` names any server that takes no key, but on its own port it is Ollama.
    let is_other_server = endpoint.base.ends_with("/v1") && !endpoint.base.ends_with(":11434/v1");
    if service == Service::OLLAMA && !is_other_server {
        let _ = endpoint.strip("/v1") || endpoint.strip("/api");
        return &ollama::Chat;
    }
    &chat::Completions
}

/// These providers' own SDKs take a base URL without the version, so it may be left out.
fn add_version(endpoint: &mut Endpoint, version: &str) {
    if !["/v1", "/v1alpha", "/v1beta"].iter().any(|known| endpoint.base.ends_with(known)) {
        endpoint.base += version;
    }
}

/// The sum of those of `counts` that are there.
fn total<const N: usize>(counts: [&Json; N]) -> Option<u64> {
    counts.into_iter().filter_map(Json::as_u64).reduce(u64::saturating_add)
}

/// The members of `parts` whose `type` is `kind`.
fn of_type<'a>(parts: &'a Json, kind: &'a str) -> impl Iterator<Item = &'a Json> {
    items(parts).filter(move |part| part["type"] == kind)
}

/// OpenAI wants a name for a PDF, and shows it to the model.
fn pdf_name(position: usize) -> String {
    format!("document-{}.pdf", position + 1)
}
