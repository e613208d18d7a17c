//! Chat Completions, which OpenRouter, Azure, llama.cpp, vLLM and many others serve.
//!
//! A whole completion and a chunk of a streamed one differ only in calling their content `message`
//! or `delta`, so one reader serves for both.

use serde_json::{Map, Value as Json, json};

use super::{Protocol, of_type, pdf_name};
use crate::live::call::{Call, Format, Needs, data_url};
use crate::live::draft::{Draft, Ending};
use crate::live::json::{append, compact, items, text, verbatim};
use crate::live::transport::{Event, Post};
use crate::{Failure, File, Message, Options, Role, Schema, Service, Tool, ToolCall};

const NEWER_LIMIT_NAME: &str = "max_completion_tokens";

pub(super) struct Completions;

impl Protocol for Completions {
    fn name(&self) -> &'static str {
        "chat_completions"
    }

    fn format(&self, call: &Call, schema: &Schema) -> Option<Format> {
        // Most servers hold the whole reply to a format, which leaves no way to call a tool.
        if !call.request.tools.is_empty() && !call.is_openai() {
            return None;
        }
        if call.route.service == Service::OLLAMA {
            return Some(Format::grammar(schema));
        }
        Some(Format::strict_if_possible(schema))
    }

    fn request(&self, call: &Call) -> Result<Post, Failure> {
        let Options { temperature, top_p, max_tokens, seed, .. } = &call.request.options;
        let (stream, reasoning) = (call.request.stream, &call.route.reasoning);
        let format = call.format.as_ref().map(|Format { json, is_strict, .. }| {
            let named = json!({ "name": "answer", "strict": is_strict, "schema": verbatim(json) });
            json!({ "type": "json_schema", "json_schema": named })
        });
        let mut body = json!({
            "model": call.request.model,
            "stream": stream,
            "stream_options": stream.then(|| json!({ "include_usage": true })),
            "temperature": temperature,
            "top_p": top_p,
            "seed": seed,
        });
        body["messages"] = call.messages.iter().map(|turn| message(call, turn)).collect();
        body["tools"] = call.request.tools.iter().map(tool).collect();
        body["response_format"] = format.into();
        // Most servers pass over the newer name, so it is kept for those that refuse the older.
        let limit = if call.needs.newer_limit_name { NEWER_LIMIT_NAME } else { "max_tokens" };
        body[limit] = json!(max_tokens);
        if call.route.service == Service::OPENROUTER {
            body["reasoning"] = compact(json!({ "effort": reasoning }));
            // It would otherwise drop what the model that it picks does not take.
            let has_options = temperature.is_some() || top_p.is_some() || seed.is_some();
            body["provider"] = has_options.then(|| json!({ "require_parameters": true })).into();
        } else {
            body["reasoning_effort"] = json!(reasoning);
        }
        Ok(Post { path: "chat/completions".into(), body: compact(body) })
    }

    fn read(&self, draft: &mut Draft, event: &Event) -> Result<(), Failure> {
        let (choice, usage) = (&event.json["choices"][0], &event.json["usage"]);
        draft.count(usage["prompt_tokens"].as_u64(), usage["completion_tokens"].as_u64());
        draft.usage.cost = usage["cost"].as_f64().or(draft.usage.cost);
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            draft.ending = Some(ending(reason));
        }
        let message = choice["delta"].as_object().filter(|_| event.is_streamed);
        for (key, value) in message.or(choice["message"].as_object()).into_iter().flatten() {
            match (key.as_str(), value) {
                ("role" | "annotations" | "index", _) | (_, Json::Null) => {}
                ("refusal", _) => draft.refusal += text(value),
                ("content", Json::String(more)) => draft.text += more,
                ("content", _) => {
                    draft.text.extend(of_type(value, "text").map(|part| text(&part["text"])));
                    let refusals = of_type(value, "refusal");
                    draft.refusal.extend(refusals.map(|part| text(&part["refusal"])));
                    // Mistral's thoughts are parts of the content.
                    if !event.is_streamed && of_type(value, "thinking").next().is_some() {
                        draft.fields.insert(key.clone(), value.clone());
                    }
                }
                ("tool_calls", _) => {
                    items(value).for_each(|piece| add_call(&mut draft.parts, piece, event))
                }
                (_, Json::String(more)) => append(&mut draft.fields, key, more),
                (_, Json::Array(pieces)) => {
                    let all = draft.fields.entry(key).or_insert_with(|| json!([]));
                    if let Json::Array(all) = all {
                        pieces.iter().for_each(|piece| add_detail(all, piece, event));
                    }
                }
                _ => drop(draft.fields.insert(key.clone(), value.clone())),
            }
        }
        Ok(())
    }

    fn close(&self, draft: &mut Draft, call: &Call) -> Option<Json> {
        let mut parts = std::mem::take(&mut draft.parts);
        for part in &parts {
            let arguments = match &part["function"]["arguments"] {
                Json::String(text) => text.clone(),
                Json::Null => String::new(),
                object => object.to_string(),
            };
            draft.add_call(&part["id"], &part["function"]["name"], arguments);
        }
        draft.name_calls(call);
        let Json::Object(fields) = compact(std::mem::take(&mut draft.fields).into()) else {
            unreachable!("an object stays one")
        };
        let mut has_more = !fields.is_empty();
        let mut turn = assistant(&draft.text, &draft.calls);
        for (position, part) in parts.iter_mut().enumerate() {
            let is_known = |key: &str| ["index", "id", "type", "function"].contains(&key);
            let others = part.as_object_mut().map(std::mem::take).into_iter().flatten();
            for (key, value) in others.filter(|(key, _)| !is_known(key)) {
                (turn["tool_calls"][position][key], has_more) = (value, true);
            }
        }
        fields.into_iter().for_each(|(key, value)| turn[key] = value);
        has_more.then_some(turn)
    }

    fn needs_after(&self, call: &Call, error: &str) -> Needs {
        let is_refused =
            call.request.options.max_tokens.is_some() && error.contains(NEWER_LIMIT_NAME);
        Needs { newer_limit_name: call.needs.newer_limit_name || is_refused, ..call.needs }
    }
}

fn message(call: &Call, message: &Message) -> Json {
    let Message { role, content, files, .. } = message;
    match role {
        Role::Assistant => call
            .own_turn(message)
            .cloned()
            .unwrap_or_else(|| assistant(content, &message.tool_calls)),
        Role::Tool => {
            json!({ "role": role, "tool_call_id": message.tool_call_id, "content": content })
        }
        _ if files.is_empty() => json!({ "role": role, "content": content }),
        _ => {
            let text = json!({ "type": "text", "text": content });
            let mut entry = json!({ "role": role });
            entry["content"] =
                [text].into_iter().chain(files.iter().enumerate().map(file)).collect();
            entry
        }
    }
}

fn assistant(content: &str, calls: &[ToolCall]) -> Json {
    if calls.is_empty() {
        return json!({ "role": "assistant", "content": content });
    }
    let call = |ToolCall { id, name, arguments }: &ToolCall| {
        // Servers parse the arguments to fill in their templates.
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
    };
    let (content, calls) = (Some(content).filter(|text| !text.is_empty()), calls.iter().map(call));
    json!({ "role": "assistant", "content": content, "tool_calls": calls.collect::<Json>() })
}

fn file((position, file): (usize, &File)) -> Json {
    let url = data_url(file);
    match file.is_pdf() {
        true => {
            json!({ "type": "file", "file": { "filename": pdf_name(position), "file_data": url } })
        }
        false => json!({ "type": "image_url", "image_url": { "url": url } }),
    }
}

fn tool(Tool { name, description, parameters }: &Tool) -> Json {
    let parameters = verbatim(parameters.to_json());
    let function = json!({ "name": name, "description": description, "parameters": parameters });
    json!({ "type": "function", "function": function })
}

fn ending(reason: &str) -> Ending {
    match reason.to_ascii_lowercase().as_str() {
        "stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence" => Ending::Finished,
        "tool_calls" | "function_call" => Ending::WantsTools,
        "length" | "max_tokens" | "model_length" => Ending::CutOff,
        "content_filter" | "refusal" => Ending::Filtered(reason.to_owned()),
        _ => Ending::Other(reason.to_owned()),
    }
}

/// Takes in a tool call, or in a stream a piece of one.
fn add_call(calls: &mut Vec<Json>, piece: &Json, event: &Event) {
    let Json::Object(fields) = piece else { return };
    // Some servers number no call, or every call 0, and then a new id or name starts a new one.
    let (id, name) = (text(&piece["id"]), text(&piece["function"]["name"]));
    let goes_on = |call: &&mut Json| match id {
        "" => name.is_empty() || call["function"]["arguments"].as_str().is_none_or(str::is_empty),
        _ => call["id"] == id,
    };
    let is_same_place =
        |call: &&mut Json| piece["index"].is_null() || call["index"] == piece["index"];
    let begun = calls.iter_mut().rev().find(is_same_place).filter(goes_on);
    match begun.filter(|_| event.is_streamed) {
        Some(Json::Object(call)) => join(call, fields, &["arguments"]),
        _ => calls.push(piece.clone()),
    }
}

/// Takes in a member of a list such as `reasoning_details`, or in a stream a piece of one.
fn add_detail(details: &mut Vec<Json>, piece: &Json, event: &Event) {
    let goes_on = |last: &&mut Json| {
        let is_same = ["type", "index"].iter().all(|key| last[key] == piece[key]);
        event.is_streamed && is_same && piece["data"].is_null()
    };
    match (details.last_mut().filter(goes_on), piece) {
        (Some(Json::Object(last)), Json::Object(piece)) => join(last, piece, &["text", "summary"]),
        _ => details.push(piece.clone()),
    }
}

/// Adds a piece to what came before. The strings under `growing` continue, and others replace.
fn join(whole: &mut Map<String, Json>, piece: &Map<String, Json>, growing: &[&str]) {
    for (key, value) in piece {
        match (whole.get_mut(key), value) {
            (_, Json::Null) => {}
            (Some(Json::Object(whole)), Json::Object(piece)) => join(whole, piece, growing),
            (_, Json::String(more)) if more.is_empty() || growing.contains(&key.as_str()) => {
                append(whole, key, more)
            }
            _ => drop(whole.insert(key.clone(), value.clone())),
        }
    }
}
