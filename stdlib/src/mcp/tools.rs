//! A server's tools as values, and what they give as values.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ecko_eval::{Error, Function, HostFunction, List, Map, Result, Value, Vm, map};
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock};
use serde_json::Value as Json;

use super::session::Server;
use crate::refusals::wrong_part;
use crate::{decode_json, effects, encode_json};

fn from_json(vm: &Vm, function: &str, text: serde_json::Result<String>) -> Result<Value> {
    let text = text.map_err(|error| Error::new("mcp", format!("{function}: {error}")))?;
    decode_json(vm.runtime(), function, &text, false)
}

pub(super) fn list(vm: &mut Vm, server: &Arc<Server>) -> Result<List> {
    const FUNCTION: &str = "mcp.tools";
    let tools =
        server.ask(vm, FUNCTION, |service| async move { service.list_all_tools().await })?;
    let describe = |tool: rmcp::model::Tool| {
        let (server, name) = (server.clone(), tool.name.to_string());
        let run = move |vm: &mut Vm, arguments: &mut [Value]| match arguments.first() {
            None => call(vm, &server, &name, &Map::new()),
            Some(Value::Map(arguments)) => call(vm, &server, &name, arguments),
            Some(other) => Err(wrong_part(&name, "the arguments", "a map", other)),
        };
        let call = HostFunction { name: (&*tool.name).into(), arity: 0..=1, run: Box::new(run) };
        Ok(map! {
            "name" => &*tool.name,
            "description" => tool.description.as_deref().or(tool.title.as_deref()).unwrap_or_default(),
            "schema" => from_json(vm, FUNCTION, serde_json::to_string(&*tool.input_schema))?,
            "call" => Function::from(call),
        })
    };
    tools.into_iter().map(describe).collect()
}

pub(super) fn call(vm: &mut Vm, server: &Server, name: &str, arguments: &Map) -> Result<Value> {
    const FUNCTION: &str = "mcp.call";
    let text = encode_json(vm, FUNCTION, &arguments.clone().into(), false)?;
    if let Some(secret) = find_secret(arguments.clone().into()) {
        return Err(wrong_part(FUNCTION, "an argument", "plain data", &secret));
    }
    let arguments = serde_json::from_str(&text)
        .map_err(|error| Error::bug(format!("{FUNCTION}: the arguments can't be sent: {error}")))?;
    let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
    ecko_eval::Deed::Other("a call of an MCP tool", format_args!("{name} {text}")).announce();
    effects::note(vm, || format!("called the tool '{name}'"));
    let result =
        server.ask(vm, FUNCTION, |service| async move { service.call_tool(request).await });
    result.and_then(|result| value(vm, FUNCTION, name, result)).map_err(|error| {
        match error.kind() {
            Some("mcp") => error.with("tool", name),
            _ => error,
        }
    })
}

/// JSON would have `"[secret]"` in its place, and the server would take that for the value.
fn find_secret(value: Value) -> Option<Value> {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match &value {
            Value::Secret(_) => return Some(value),
            Value::List(items) => pending.extend(items.iter().cloned()),
            Value::Map(map) => pending.extend(map.unordered().map(|(_, item)| item.clone())),
            Value::Struct(record) => pending.extend(record.iter().map(|(_, field)| field.clone())),
            _ => {}
        }
    }
    None
}

fn value(vm: &mut Vm, function: &str, name: &str, result: CallToolResult) -> Result<Value> {
    let texts: Vec<_> =
        result.content.iter().filter_map(|block| Some(&*block.as_text()?.text)).collect();
    if result.is_error == Some(true) {
        let words = match &result.structured_content {
            Some(data) if texts.is_empty() => data.to_string(),
            None if texts.is_empty() => "it gave no reason".to_owned(),
            _ => texts.join("\n"),
        };
        return Err(Error::new("mcp", format!("the tool '{name}' failed: {words}")));
    }
    if let Some(data) =
        result.structured_content.as_ref().filter(|_| texts.len() == result.content.len())
    {
        // The official SDKs wrap a result that is no object.
        let wrapped = data.as_object().filter(|fields| fields.len() == 1);
        let data: &Json = wrapped.and_then(|fields| fields.get("result")).unwrap_or(data);
        return from_json(vm, function, serde_json::to_string(data));
    }
    let blocks = result.content.iter().map(|block| block_value(vm, function, block));
    let blocks = blocks.collect::<Result<List>>()?;
    Ok(if blocks.len() > 1 { blocks.into() } else { blocks.first().cloned().unwrap_or_default() })
}

fn block_value(vm: &mut Vm, function: &str, block: &ContentBlock) -> Result<Value> {
    if let Some(text) = block.as_text() {
        return Ok((&*text.text).into());
    }
    let image =
        block.as_image().filter(|image| matches!(&*image.mime_type, "image/png" | "image/jpeg"));
    match image.and_then(|image| STANDARD.decode(&image.data).ok()) {
        Some(file) => crate::image::from_file(vm, function, &file).map(Value::from),
        None => from_json(vm, function, serde_json::to_string(block)),
    }
}
