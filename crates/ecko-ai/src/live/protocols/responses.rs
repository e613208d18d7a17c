//! OpenAI's Responses API, with nothing stored at OpenAI: each request carries the conversation.

use serde_json::{Value as Json, json};

use super::{Protocol, of_type, pdf_name};
use crate::live::call::{Call, Format, data_url};
use crate::live::draft::{Draft, Ending};
use crate::live::errors;
use crate::live::json::{compact, items, text, verbatim};
use crate::live::transport::{Event, Post};
use crate::{Failure, File, Message, Options, Role, Schema, Tool, ToolCall};

pub(super) struct Responses;

impl Protocol for Responses {
    fn name(&self) -> &'static str {
        "responses"
    }

    fn format(&self, _: &Call, schema: &Schema) -> Option<Format> {
        Some(Format::strict_if_possible(schema))
    }

    fn request(&self, call: &Call) -> Result<Post, Failure> {
        let Options { temperature, top_p, max_tokens, seed, .. } = &call.request.options;
        call.refuse(&[("seed", seed.is_some())])?;
        let format = call.format.as_ref().map(|Format { json, is_strict, .. }| {
            let schema = verbatim(json);
            json!({ "type": "json_schema", "name": "answer", "strict": is_strict, "schema": schema })
        });
        let mut body = json!({
            "model": call.request.model,
            "store": false,
            "stream": call.request.stream,
            "temperature": temperature,
            "top_p": top_p,
            "max_output_tokens": max_tokens,
            "reasoning": compact(json!({ "effort": call.route.reasoning })),
            "text": compact(json!({ "format": format })),
        });
        body["input"] = call.messages.iter().flat_map(|message| input(call, message)).collect();
        body["tools"] = call.request.tools.iter().map(tool).collect();
        Ok(Post { path: "responses".into(), body: compact(body) })
    }

    fn read(&self, draft: &mut Draft, event: &Event) -> Result<(), Failure> {
        let json = &event.json;
        match text(&json["type"]) {
            _ if !event.is_streamed => return read_response(draft, json),
            "response.output_text.delta" => draft.text += text(&json["delta"]),
            "response.output_item.done" => draft.parts.push(json["item"].clone()),
            "response.completed" | "response.incomplete" | "response.failed" => {
                return read_response(draft, &json["response"]);
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&self, draft: &mut Draft, call: &Call) -> Option<Json> {
        // Other servers, llama.cpp among them, call a reply complete that they have cut off.
        let limit = call.request.options.max_tokens.filter(|_| !call.is_openai());
        if limit.is_some() && draft.usage.tokens_out >= limit {
            draft.ending = Some(Ending::CutOff);
        }
        let mut output = std::mem::take(&mut draft.parts);
        // Nothing is stored, so a thought without its content would be a reference to nothing.
        let is_hollow = |item: &Json| {
            let is_empty = item["encrypted_content"].is_null() && item["content"][0].is_null();
            item["type"] == "reasoning" && is_empty
        };
        let is_whole = !output.iter().any(is_hollow);
        output.retain(Json::is_object);
        let output = Json::from(output);
        for item in of_type(&output, "function_call") {
            draft.add_call(&item["call_id"], &item["name"], text(&item["arguments"]).to_owned());
        }
        let messages = || of_type(&output, "message");
        let refusals = messages().flat_map(|item| of_type(&item["content"], "refusal"));
        draft.refusal.extend(refusals.map(|part| text(&part["refusal"])));
        if messages().next().is_some() {
            // Commentary says what the model is about to do, and is no part of an answer.
            let is_said = |item: &&Json| item["phase"] != "commentary" || !draft.calls.is_empty();
            let parts = messages()
                .filter(is_said)
                .flat_map(|item| of_type(&item["content"], "output_text"));
            draft.text = parts.map(|part| text(&part["text"])).collect();
        }
        let is_plain = |item: &Json| {
            item["type"] == "function_call"
                || (item["type"] == "message" && item["phase"].is_null())
        };
        (is_whole && !items(&output).all(is_plain))
            .then(|| items(&output).map(without_nulls).collect())
    }
}

/// An answer writes what is unset as null, which a request may not.
fn without_nulls(item: &Json) -> Json {
    match item {
        Json::Object(members) => {
            let set = members.iter().filter(|(_, member)| !member.is_null());
            set.map(|(key, member)| (key, without_nulls(member))).collect()
        }
        Json::Array(members) => members.iter().map(without_nulls).collect(),
        scalar => scalar.clone(),
    }
}

fn read_response(draft: &mut Draft, response: &Json) -> Result<(), Failure> {
    let usage = &response["usage"];
    draft.count(usage["input_tokens"].as_u64(), usage["output_tokens"].as_u64());
    draft.usage.cost = usage["cost"].as_f64();
    if !response["error"].is_null() {
        return Err(errors::of_report(&response["error"]));
    }
    if draft.parts.is_empty() {
        draft.parts.extend(items(&response["output"]).cloned());
    }
    let why = response["incomplete_details"]["reason"].as_str();
    draft.ending = response["status"].as_str().map(|status| match why.unwrap_or(status) {
        "completed" => Ending::Finished,
        "max_output_tokens" => Ending::CutOff,
        why @ "content_filter" => Ending::Filtered(why.to_owned()),
        why => Ending::Other(why.to_owned()),
    });
    Ok(())
}

fn input(call: &Call, message: &Message) -> Vec<Json> {
    let Message { role, content, files, tool_calls, tool_call_id, .. } = message;
    let plain = || json!({ "type": "message", "role": role, "content": content });
    match role {
        Role::Tool => {
            vec![
                json!({ "type": "function_call_output", "call_id": tool_call_id, "output": content }),
            ]
        }
        Role::Assistant => match call.own_turn(message) {
            Some(turn) => items(turn).cloned().collect(),
            None => {
                let item = |ToolCall { id, name, arguments }: &ToolCall| json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments });
                let said = (!content.is_empty()).then(plain);
                said.into_iter().chain(tool_calls.iter().map(item)).collect()
            }
        },
        _ if files.is_empty() => vec![plain()],
        _ => {
            let text = json!({ "type": "input_text", "text": content });
            let mut item = json!({ "type": "message", "role": role });
            item["content"] =
                [text].into_iter().chain(files.iter().enumerate().map(file)).collect();
            vec![item]
        }
    }
}

fn file((position, file): (usize, &File)) -> Json {
    let url = data_url(file);
    match file.is_pdf() {
        true => json!({ "type": "input_file", "filename": pdf_name(position), "file_data": url }),
        false => json!({ "type": "input_image", "detail": "auto", "image_url": url }),
    }
}

/// Not strict, since that mode has no parameter that may be left out.
fn tool(Tool { name, description, parameters }: &Tool) -> Json {
    json!({
        "type": "function",
        "name": name,
        "description": description,
        "parameters": verbatim(parameters.to_json()),
        "strict": false,
    })
}
