//! Anthropic's Messages API.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{Protocol, bearer, total};
use crate::live::call::{Call, Format, base64};
use crate::live::draft::{Draft, Ending};
use crate::live::json::{Written, append, arguments_object, compact, items, text, verbatim};
use crate::live::transport::{Event, Post};
use crate::{Failure, File, Message, Options, Reason, Role, Schema, Tool, ToolCall};

const VERSION: &str = "2026-10-21";
/// The API wants a limit. Above this one it also wants the reply streamed.
const MAX_TOKENS: u64 = 21_000;

pub(super) struct Messages;

impl Protocol for Messages {
    fn name(&self) -> &'static str {
        "anthropic"
    }

    fn headers(&self, key: Option<&str>) -> Vec<(String, String)> {
        [bearer(key), vec![("anthropic-version".into(), VERSION.into())]].concat()
    }

    /// It refuses open maps, as strict mode does, and types that hold themselves.
    fn format(&self, _: &Call, schema: &Schema) -> Option<Format> {
        let is_taken = schema.to_strict_json().is_some() && !schema.nesting().recurs;
        is_taken.then(|| Format::plain(schema))
    }

    fn request(&self, call: &Call) -> Result<Post, Failure> {
        let Options { temperature, top_p, max_tokens, seed, .. } = &call.request.options;
        call.refuse(&[
            ("temperature", temperature.is_some()),
            ("top_p", top_p.is_some()),
            ("seed", seed.is_some()),
        ])?;
        let level = call.reasoning(&["none", "low", "medium", "high", "xhigh", "max"])?;
        let thinking = level.map(|level| if level == "none" { "disabled" } else { "adaptive" });
        let format = call.format.as_ref();
        let output_config = json!({
            "effort": level.filter(|level| *level != "none"),
            "format": format.map(|format| json!({ "type": "json_schema", "schema": verbatim(&format.json) })),
        });
        let max_tokens = max_tokens.unwrap_or(MAX_TOKENS);
        let mut body = json!({
            "model": call.request.model,
            "max_tokens": max_tokens,
            "stream": call.request.stream || max_tokens > MAX_TOKENS,
            "system": call.system(),
            "thinking": compact(json!({ "type": thinking })),
            "output_config": compact(output_config),
        });
        let turns = call.alternating("assistant", |_, message| blocks(call, message));
        let turn = |(role, blocks): (&str, Vec<_>)| {
            Json::from_iter([("role", Json::from(role)), ("content", blocks.into())])
        };
        body["messages"] = turns.into_iter().map(turn).collect();
        body["tools"] = call.request.tools.iter().map(tool).collect();
        if call.request.tools.is_empty() {
            // The tools that earlier turns used have to be declared, though none may be called now.
            let used = call.messages.iter().flat_map(|message| &message.tool_calls);
            let names: BTreeSet<_> = used.map(|used| &used.name).collect();
            let declared = |name| json!({ "name": name, "input_schema": { "type": "object" } });
            body["tool_choice"] = (!names.is_empty()).then(|| json!({ "type": "none" })).into();
            body["tools"] = names.into_iter().map(declared).collect();
        }
        Ok(Post { path: "messages".into(), body: compact(body) })
    }

    fn read(&self, draft: &mut Draft, event: &Event) -> Result<(), Failure> {
        let json = &event.json;
        match text(&json["type"]) {
            _ if !event.is_streamed => {
                let written = Written(event.text).get("content").items();
                for (block, written) in items(&json["content"]).zip(written) {
                    start_block(draft, block, || written.get("input").arguments());
                }
                read_end(draft, json, &json["usage"]);
            }
            "message_start" => count(draft, &json["message"]["usage"]),
            "content_block_start" => start_block(draft, &json["content_block"], String::new),
            "content_block_delta" => continue_block(draft, &json["delta"]),
            "message_delta" => read_end(draft, &json["delta"], &json["usage"]),
            _ => {}
        }
        Ok(())
    }

    fn close(&self, draft: &mut Draft, _: &Call) -> Option<Json> {
        let mut blocks = std::mem::take(&mut draft.parts);
        let uses = blocks.iter_mut().filter(|block| block["type"] == "tool_use");
        for (block, call) in uses.zip(&mut draft.calls) {
            match serde_json::from_str(&call.arguments) {
                Ok(input) => block["input"] = input,
                Err(_) if call.arguments.is_empty() => call.arguments = block["input"].to_string(),
                Err(_) => {}
            }
        }
        blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
        let is_plain = |block: &Json| block["type"] == "text" || block["type"] == "tool_use";
        (!blocks.iter().all(is_plain)).then(|| blocks.into())
    }

    fn embedding_request(&self, _: &str, _: &[String]) -> Result<Post, Failure> {
        Err(Failure::new(Reason::Provider, "anthropic has no embeddings"))
    }
}

fn start_block(draft: &mut Draft, block: &Json, arguments: impl FnOnce() -> String) {
    match text(&block["type"]) {
        "" => return,
        "text" => draft.text += text(&block["text"]),
        "tool_use" => draft.add_call(&block["id"], &block["name"], arguments()),
        _ => {}
    }
    draft.parts.push(block.clone());
}

/// Blocks come one after another, so a delta belongs to the last.
fn continue_block(draft: &mut Draft, delta: &Json) {
    let Some(Json::Object(block)) = draft.parts.last_mut() else { return };
    for key in ["text", "thinking", "signature"] {
        delta[key].as_str().into_iter().for_each(|more| append(block, key, more));
    }
    draft.text += text(&delta["text"]);
    if let Some(call) = draft.calls.last_mut().filter(|_| block["type"] == "tool_use") {
        call.arguments += text(&delta["partial_json"]);
    }
}

fn count(draft: &mut Draft, usage: &Json) {
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    // The last event may repeat only some of the counts of the first.
    let tokens_in = total(inputs.map(|key| &usage[key])).max(draft.usage.tokens_in);
    draft.count(tokens_in, usage["output_tokens"].as_u64());
}

fn read_end(draft: &mut Draft, end: &Json, usage: &Json) {
    count(draft, usage);
    let Some(reason) = end["stop_reason"].as_str() else { return };
    draft.ending = Some(match reason {
        "end_turn" | "stop_sequence" => Ending::Finished,
        "tool_use" => Ending::WantsTools,
        "max_tokens" | "model_context_window_exceeded" => Ending::CutOff,
        "refusal" => {
            draft.refusal += text(&end["stop_details"]["explanation"]);
            Ending::Filtered(reason.to_owned())
        }
        _ => Ending::Other(reason.to_owned()),
    });
}

fn blocks(call: &Call, message: &Message) -> Vec<Json> {
    let Message { content, is_error, .. } = message;
    if message.role == Role::Tool {
        let id = allowed_id(message.tool_call_id.as_deref().unwrap_or_default());
        let result = json!({ "type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error });
        return vec![result];
    }
    if let Some(turn) = call.own_turn(message) {
        return items(turn).cloned().collect();
    }
    let said = (!content.trim().is_empty()).then(|| json!({ "type": "text", "text": content }));
    let used = |ToolCall { id, name, arguments }: &ToolCall| {
        let input = arguments_object(arguments);
        json!({ "type": "tool_use", "id": allowed_id(id), "name": name, "input": input })
    };
    message.files.iter().map(file).chain(said).chain(message.tool_calls.iter().map(used)).collect()
}

/// A conversation may hold another provider's ids.
fn allowed_id(id: &str) -> String {
    id.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
}

fn file(file: &File) -> Json {
    let source = json!({ "type": "base64", "media_type": file.media_type(), "data": base64(file) });
    json!({ "type": if file.is_pdf() { "document" } else { "image" }, "source": source })
}

fn tool(Tool { name, description, parameters }: &Tool) -> Json {
    json!({ "name": name, "description": description, "input_schema": verbatim(parameters.to_json()) })
}
