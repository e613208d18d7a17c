//! Gemini's `generateContent`, which keeps no conversation at Google.

use serde_json::{Value as Json, json};

use super::{Protocol, total};
use crate::live::call::{Call, Format, base64};
use crate::live::draft::{Draft, Ending, MADE_UP_ID};
use crate::live::json::{Written, append, arguments_object, compact, items, text, verbatim};
use crate::live::transport::{Event, Post};
use crate::{Failure, File, Message, Options, Reason, Role, Schema, Tool, ToolCall};

/// In base64, Google's stand-in for the signature of a call that some other model made.
const NO_SIGNATURE: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";

pub(super) struct GenerateContent;

impl Protocol for GenerateContent {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn headers(&self, key: Option<&str>) -> Vec<(String, String)> {
        key.map(|key| ("x-goog-api-key".to_owned(), key.to_owned())).into_iter().collect()
    }

    /// It takes a type that holds itself only in forms that Ecko's schemas need not have.
    fn format(&self, _: &Call, schema: &Schema) -> Option<Format> {
        (!schema.nesting().recurs).then(|| Format::plain(schema))
    }

    fn request(&self, call: &Call) -> Result<Post, Failure> {
        let Options { temperature, top_p, max_tokens, seed, .. } = &call.request.options;
        let level = call.reasoning(&["none", "minimal", "low", "medium", "high", "xhigh"])?;
        let thinking = level.map(|level| match level {
            "none" => json!({ "thinkingBudget": 0 }),
            _ => json!({ "thinkingLevel": level.to_uppercase() }),
        });
        let config = json!({
            "temperature": temperature,
            "topP": top_p,
            "maxOutputTokens": max_tokens,
            "seed": seed,
            "thinkingConfig": thinking,
            "responseMimeType": call.format.as_ref().map(|_| "application/json"),
            "responseJsonSchema": call.format.as_ref().map(|format| verbatim(&format.json)),
        });
        let tools: Vec<_> = call.request.tools.iter().map(tool).collect();
        let mut body = json!({
            "systemInstruction": call.system().map(|text| json!({ "parts": [{ "text": text }] })),
            "generationConfig": compact(config),
            "tools": (!tools.is_empty()).then(|| json!([{ "functionDeclarations": tools }])),
        });
        let turns = call.alternating("model", |index, message| parts(call, index, message));
        let turn = |(role, parts): (&str, Vec<_>)| {
            Json::from_iter([("role", Json::from(role)), ("parts", parts.into())])
        };
        body["contents"] = turns.into_iter().map(turn).collect();
        let method =
            if call.request.stream { "streamGenerateContent?alt=sse" } else { "generateContent" };
        Ok(Post {
            path: format!("{}:{method}", resource(&call.request.model)?),
            body: compact(body),
        })
    }

    /// A whole answer and an event of a stream have one shape.
    fn read(&self, draft: &mut Draft, event: &Event) -> Result<(), Failure> {
        let (candidate, usage) = (&event.json["candidates"][0], &event.json["usageMetadata"]);
        draft.count(
            total([&usage["promptTokenCount"], &usage["toolUsePromptTokenCount"]]),
            total([&usage["candidatesTokenCount"], &usage["thoughtsTokenCount"]]),
        );
        let written = Written(event.text).get("candidates").items().take(1);
        let written = written.flat_map(|candidate| candidate.get("content").get("parts").items());
        for (part, written) in items(&candidate["content"]["parts"]).zip(written) {
            if let Some(wanted) = part.get("functionCall").filter(|wanted| wanted.is_object()) {
                let arguments = written.get("functionCall").get("args").arguments();
                draft.add_call(&wanted["id"], &wanted["name"], arguments);
            }
            if part["thought"] != true {
                draft.text += text(&part["text"]);
            }
            match draft.parts.last_mut().filter(|last| is_only_text(last) && is_only_text(part)) {
                Some(Json::Object(last)) => append(last, "text", text(&part["text"])),
                _ => draft.parts.push(part.clone()),
            }
        }
        if let Some(reason) = event.json["promptFeedback"]["blockReason"].as_str() {
            draft.ending = Some(Ending::Filtered(reason.to_owned()));
        } else if let Some(reason) = candidate["finishReason"].as_str() {
            draft.ending = Some(ending(reason));
        }
        Ok(())
    }

    /// A turn with calls is always kept, or it would go back with a signature that it never had.
    fn close(&self, draft: &mut Draft, _: &Call) -> Option<Json> {
        let mut parts = std::mem::take(&mut draft.parts);
        parts.retain(|part| !is_only_text(part) || part["text"] != "");
        (!parts.iter().all(is_only_text)).then(|| parts.into())
    }

    fn embedding_request(&self, model: &str, texts: &[String]) -> Result<Post, Failure> {
        let model = resource(model)?;
        let request = |text| json!({ "model": model, "content": { "parts": [{ "text": text }] } });
        let body = json!({ "requests": texts.iter().map(request).collect::<Json>() });
        Ok(Post { path: format!("{model}:batchEmbedContents"), body })
    }

    fn vectors<'a>(&self, answer: &'a Json) -> Option<Vec<&'a Json>> {
        Some(answer["embeddings"].as_array()?.iter().map(|item| &item["values"]).collect())
    }
}

/// The model's path. Its name must not lead the request, and the key, anywhere else.
fn resource(model: &str) -> Result<String, Failure> {
    let (kind, name) = model.split_once('/').unwrap_or(("models", model));
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
    match ["models", "tunedModels"].contains(&kind) && name.chars().all(is_plain) {
        true => Ok(format!("{kind}/{name}")),
        false => {
            Err(Failure::new(Reason::Provider, format!("'{model}' is no name of a Gemini model")))
        }
    }
}

fn is_only_text(part: &Json) -> bool {
    part.as_object().is_some_and(|fields| fields.len() == 1) && part["text"].is_string()
}

fn ending(reason: &str) -> Ending {
    let filters =
        ["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR"];
    match reason {
        "STOP" => Ending::Finished,
        "MAX_TOKENS" => Ending::CutOff,
        _ if filters.iter().any(|filter| reason.ends_with(filter)) => {
            Ending::Filtered(reason.to_owned())
        }
        _ => Ending::Other(reason.to_owned()),
    }
}

/// A call's id, if the model gave it one.
fn given(id: &str) -> Option<&str> {
    Some(id).filter(|id| !id.starts_with(MADE_UP_ID))
}

fn parts(call: &Call, index: usize, message: &Message) -> Vec<Json> {
    let content = &message.content;
    if message.role == Role::Tool {
        let key = if message.is_error { "error" } else { "output" };
        let response = json!({
            "id": message.tool_call_id.as_deref().and_then(given),
            "name": call.tool_name(index),
            "response": { key: content },
        });
        return vec![json!({ "functionResponse": compact(response) })];
    }
    if let Some(turn) = call.own_turn(message) {
        return items(turn).cloned().collect();
    }
    let said = (!content.is_empty()).then(|| json!({ "text": content }));
    let wanted = |(position, ToolCall { id, name, arguments }): (usize, &ToolCall)| {
        let wanted = json!({ "id": given(id), "name": name, "args": arguments_object(arguments) });
        let signature = (position == 0).then_some(NO_SIGNATURE);
        compact(json!({ "functionCall": compact(wanted), "thoughtSignature": signature }))
    };
    let calls = message.tool_calls.iter().enumerate().map(wanted);
    message.files.iter().map(file).chain(said).chain(calls).collect()
}

fn file(file: &File) -> Json {
    json!({ "inlineData": { "mimeType": file.media_type(), "data": base64(file) } })
}

fn tool(Tool { name, description, parameters }: &Tool) -> Json {
    let schema = verbatim(parameters.to_json());
    json!({ "name": name, "description": description, "parametersJsonSchema": schema })
}
