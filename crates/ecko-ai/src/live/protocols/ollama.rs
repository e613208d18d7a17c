//! Ollama's own API. Its imitation of OpenAI's cuts a long prompt without a word; this one can be
//! told not to.

use serde_json::{Value as Json, json};

use super::Protocol;
use crate::live::call::{Call, Format, Needs, base64};
use crate::live::draft::{Draft, Ending};
use crate::live::json::{Written, append, arguments_object, compact, items, text, verbatim};
use crate::live::transport::{Event, Post};
use crate::{Failure, File, Message, Options, Role, Schema, Tool, ToolCall};

/// The tokens that a widened context leaves for the reply, if the call sets no limit.
const REPLY_ROOM: u64 = 2048;
/// How many references are written out in one tool's schema, which may refer to itself.
const MOST_INLINED: usize = 64;

pub(super) struct Chat;

impl Protocol for Chat {
    fn name(&self) -> &'static str {
        "ollama"
    }

    /// It holds the whole reply to a format, which would leave no way to call a tool.
    fn format(&self, call: &Call, schema: &Schema) -> Option<Format> {
        call.request.tools.is_empty().then(|| Format::grammar(schema))
    }

    fn request(&self, call: &Call) -> Result<Post, Failure> {
        let Options { temperature, top_p, max_tokens, seed, .. } = &call.request.options;
        if call.messages.iter().flat_map(|message| &message.files).any(File::is_pdf) {
            return Err(call.cannot_take("a PDF"));
        }
        let level = call.reasoning(&["none", "low", "medium", "high", "max"])?;
        let options = json!({
            "temperature": temperature,
            "top_p": top_p,
            "num_predict": max_tokens,
            "seed": seed,
            "num_ctx": call.needs.context,
        });
        let mut body = json!({
            "model": call.request.model,
            "stream": call.request.stream,
            "truncate": false,
            "shift": false,
            "think": level.map(|level| if level == "none" { json!(false) } else { json!(level) }),
            "format": call.format.as_ref().map(|format| verbatim(&format.json)),
            "options": compact(options),
        });
        let messages = call.messages.iter().enumerate();
        body["messages"] = messages.map(|(index, turn)| message(call, index, turn)).collect();
        body["tools"] = call.request.tools.iter().map(tool).collect();
        Ok(Post { path: "api/chat".into(), body: compact(body) })
    }

    /// A whole answer and a line of a stream have one shape.
    fn read(&self, draft: &mut Draft, event: &Event) -> Result<(), Failure> {
        let (json, message) = (&event.json, &event.json["message"]);
        draft.count(json["prompt_eval_count"].as_u64(), json["eval_count"].as_u64());
        draft.text += text(&message["content"]);
        append(&mut draft.fields, "thinking", text(&message["thinking"]));
        let written = Written(event.text).get("message").get("tool_calls").items();
        for (wanted, written) in items(&message["tool_calls"]).zip(written) {
            let arguments = written.get("function").get("arguments").arguments();
            draft.add_call(&wanted["id"], &wanted["function"]["name"], arguments);
        }
        if json["done"] == true {
            draft.ending = json["done_reason"].as_str().map(|reason| match reason {
                "stop" => Ending::Finished,
                "length" => Ending::CutOff,
                _ => Ending::Other(reason.to_owned()),
            });
        }
        Ok(())
    }

    fn close(&self, draft: &mut Draft, _: &Call) -> Option<Json> {
        draft.fields.remove("thinking").filter(|thinking| thinking != "")
    }

    /// A context that holds the prompt. A token is seldom under two bytes. Powers of two spare the
    /// server from loading the model again for each length, and it stops at the model's own limit.
    fn needs_after(&self, call: &Call, error: &str) -> Needs {
        let turns = call.messages.iter().map(|turn| turn.content.len());
        let tools = call.request.tools.iter().map(|tool| tool.parameters.to_json().len());
        let tokens = turns.chain(tools).sum::<usize>() as u64 / 2;
        let room = call.request.options.max_tokens.unwrap_or(REPLY_ROOM);
        let context = tokens.saturating_add(room).checked_next_power_of_two();
        let context = context.filter(|_| error.contains("context")).max(call.needs.context);
        Needs { context, ..call.needs }
    }

    fn embedding_request(&self, model: &str, texts: &[String]) -> Result<Post, Failure> {
        let body = json!({ "model": model, "input": texts, "truncate": false });
        Ok(Post { path: "api/embed".into(), body })
    }

    fn vectors<'a>(&self, answer: &'a Json) -> Option<Vec<&'a Json>> {
        Some(answer["embeddings"].as_array()?.iter().collect())
    }
}

fn message(call: &Call, index: usize, message: &Message) -> Json {
    let wanted = |ToolCall { name, arguments, .. }: &ToolCall| {
        let mut function = json!({ "name": name });
        function["arguments"] = arguments_object(arguments);
        json!({ "function": function })
    };
    let mut entry = json!({
        "role": message.role,
        "content": message.content,
        "thinking": call.own_turn(message),
        "tool_name": (message.role == Role::Tool).then(|| call.tool_name(index)),
    });
    entry["images"] = message.files.iter().map(base64).collect();
    entry["tool_calls"] = message.tool_calls.iter().map(wanted).collect();
    compact(entry)
}

fn tool(Tool { name, description, parameters }: &Tool) -> Json {
    let schema = parameters.to_json();
    let parsed = serde_json::from_str::<Json>(&schema).ok();
    let parameters = match parsed.filter(|_| schema.contains(r#""$ref""#)) {
        Some(root) => inline(&root, &root, &mut Vec::new(), &mut { MOST_INLINED }),
        None => verbatim(schema),
    };
    let function = json!({ "name": name, "description": description, "parameters": parameters });
    json!({ "type": "function", "function": function })
}

/// Writes each reference out where it stands, since Ollama drops them. One that leads back into
/// what it is `within` becomes any object.
fn inline<'a>(json: &'a Json, root: &'a Json, within: &mut Vec<&'a str>, left: &mut usize) -> Json {
    if let Some(path) = json["$ref"].as_str() {
        let target = path.strip_prefix('#').and_then(|pointer| root.pointer(pointer));
        let Some(target) = target.filter(|_| *left > 0 && !within.contains(&path)) else {
            return json!({ "type": "object" });
        };
        *left -= 1;
        within.push(path);
        let inlined = ecko_eval::with_stack(|| inline(target, root, within, left));
        within.pop();
        return inlined;
    }
    let mut part = |part| ecko_eval::with_stack(|| inline(part, root, within, left));
    match json {
        Json::Array(members) => members.iter().map(part).collect(),
        Json::Object(members) => {
            let kept = members.iter().filter(|(key, _)| *key != "$defs");
            kept.map(|(key, member)| (key, part(member))).collect()
        }
        scalar => scalar.clone(),
    }
}
