//! The turns of a conversation as a script's plain data, and back. The book gives their shape.
//!
//! A tool's entry holds the call as well as its result. So no way of cutting a list of entries can
//! leave one without the other, which providers refuse.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ecko_ai::{File, Message, Role, ToolCall};
use ecko_eval::{Error, List, Map, Result, Value, Vm, map};
use serde_json::Value as Json;

use crate::{decode_json, encode_json};

/// How much the entries hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Files {
    /// All that it takes to go on with the conversation.
    Whole,
    /// A file's hash in place of its contents, and nothing that only a provider reads.
    Hashed,
}

/// Each turn, with the call that it is the result of, if it is one.
pub(super) fn with_calls<'a>(
    turns: impl IntoIterator<Item = &'a Message>,
) -> impl Iterator<Item = (&'a Message, Option<&'a ToolCall>)> {
    let mut calls = [].iter();
    turns.into_iter().map(move |turn| {
        if turn.role != Role::Tool {
            calls = turn.tool_calls.iter();
            return (turn, None);
        }
        (turn, calls.next())
    })
}

/// One entry for each of `turns`. It cannot fail, since it also runs for a call that was stopped.
pub fn entries<'a>(vm: &Vm, turns: impl IntoIterator<Item = &'a Message>, files: Files) -> List {
    with_calls(turns).map(|(turn, call)| entry(vm, turn, call, files)).collect()
}

fn entry(vm: &Vm, turn: &Message, call: Option<&ToolCall>, files: Files) -> Map {
    let role = ROLES.iter().find(|(_, role)| *role == turn.role).map(|(name, _)| *name);
    let mut entry = map! { "role" => role, "content" => turn.content.as_str() };
    if let Some(ToolCall { id, name, arguments }) = call {
        entry.insert("id", id.as_str());
        entry.insert("name", name.as_str());
        entry.insert("args", shown_arguments(vm, arguments));
        entry.insert("is_error", turn.is_error);
    }
    if !turn.files.is_empty() {
        let file = |file: &File| match files {
            Files::Whole => {
                map! { "type" => file.media_type(), "data" => STANDARD.encode(file.bytes()) }
            }
            Files::Hashed => map! { "type" => file.media_type(), "sha256" => file.hash() },
        };
        entry.insert("files", turn.files.iter().map(file).collect::<List>());
    }
    // As text, so that no trip through a script's values can change a number in it.
    if let Some(state) = turn.reasoning.as_ref().filter(|_| files == Files::Whole) {
        entry.insert("state", state.to_string());
    }
    entry
}

/// The arguments of a tool call, if they are a JSON object. Some models write none as nothing.
pub(super) fn read_arguments(vm: &Vm, json: &str) -> Option<Map> {
    // A float holds 15 digits for sure. With more, numbers become decimals.
    let mut numbers = json.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
    let is_long = numbers.any(|number| number.len() > 16 && number.contains('.'));
    let decode = |exact| decode_json(vm.runtime(), "a tool call", json, exact).ok();
    match is_long.then(|| decode(true)).flatten().or_else(|| decode(false)) {
        Some(Value::Map(arguments)) => Some(arguments),
        _ => json.trim().is_empty().then(Map::new),
    }
}

/// The arguments as an entry shows them: as they were written, if they are no JSON object.
fn shown_arguments(vm: &Vm, json: &str) -> Value {
    fn plain(json: Json) -> Value {
        match json {
            Json::Null => Value::Null,
            Json::Bool(truth) => truth.into(),
            Json::Number(number) => {
                number.as_i64().map_or_else(|| number.as_f64().into(), Value::from)
            }
            Json::String(text) => text.into(),
            Json::Array(items) => items.into_iter().map(plain).collect::<List>().into(),
            Json::Object(all) => {
                all.into_iter().map(|(key, it)| (key, plain(it))).collect::<Map>().into()
            }
        }
    }

    // The library's decoder raises once the call has been stopped, and this one does not.
    let unstoppable = || serde_json::from_str(json).ok().filter(Json::is_object).map(plain);
    read_arguments(vm, json).map(Value::from).or_else(unstoppable).unwrap_or_else(|| json.into())
}

const ROLES: [(&str, Role); 4] = [
    ("system", Role::System),
    ("user", Role::User),
    ("assistant", Role::Assistant),
    ("tool", Role::Tool),
];

/// The turns that a session's entries stand for.
pub(super) fn turns<'a>(
    vm: &mut Vm,
    entries: impl Iterator<Item = &'a Value>,
) -> Result<Vec<Message>> {
    let mut turns: Vec<Message> = Vec::new();
    // The turn of the model's that a tool's entry belongs to, if one comes next.
    let mut asker = None;
    for (index, entry) in entries.enumerate() {
        let (turn, call) = read_entry(vm, entry, index)?;
        match call {
            Some(call) => {
                let asker = *asker.get_or_insert_with(|| {
                    turns.push(Message::new(Role::Assistant, ""));
                    turns.len() - 1
                });
                turns[asker].tool_calls.push(call);
            }
            None => asker = (turn.role == Role::Assistant).then_some(turns.len()),
        }
        turns.push(turn);
    }
    // What is left of a round whose tools were cut out.
    turns.retain(|turn| {
        turn.role != Role::Assistant || !turn.content.is_empty() || !turn.tool_calls.is_empty()
    });
    Ok(turns)
}

fn field<'a>(entry: &'a Value, name: &str) -> Option<&'a Value> {
    let value = match entry {
        Value::Map(fields) => fields.get(name),
        Value::Struct(record) => record.find(&name.into()),
        _ => None,
    };
    value.filter(|value| name == "content" || !value.is_null())
}

fn read_entry(vm: &mut Vm, entry: &Value, index: usize) -> Result<(Message, Option<ToolCall>)> {
    let wrong = |rule: &str| Error::bug(format!("{rule}, got {}", entry.brief()));
    let text = |name| field(entry, name).and_then(Value::as_str);
    let role = ROLES.iter().find(|(name, _)| Some(*name) == text("role"));
    let Some(((_, role), content)) = role.zip(field(entry, "content")) else {
        return Err(wrong("a session's entries are { role, content }")
            .hint(r#"the role is "system", "user", "assistant" or "tool""#));
    };
    let mut turn = Message::new(*role, vm.to_text(content)?.as_str());
    if let Some(files) = field(entry, "files") {
        turn.files = read_files(files).ok_or_else(|| {
            wrong("an entry's `files` are a list of { data }, each an image or PDF in base64")
        })?;
    }
    if let Some(state) = field(entry, "state") {
        let state = state.as_str().and_then(|json| serde_json::from_str(json).ok());
        turn.reasoning =
            Some(state.ok_or_else(|| wrong("an entry's `state` must not be changed"))?);
    }
    if *role != Role::Tool {
        return Ok((turn, None));
    }
    let name = text("name").ok_or_else(|| wrong("a tool's entry has a `name`"))?.to_owned();
    let id = text("id").map_or_else(|| format!("call_{index}"), str::to_owned);
    let arguments = match field(entry, "args") {
        None => "{}".to_owned(),
        Some(Value::Str(as_written)) => as_written.to_string(),
        Some(arguments) => encode_json(vm, "a tool's `args`", arguments, false)?.to_string(),
    };
    turn.tool_call_id = Some(id.clone());
    turn.is_error = field(entry, "is_error").is_some_and(Value::is_truthy);
    Ok((turn, Some(ToolCall { id, name, arguments })))
}

fn read_files(files: &Value) -> Option<Vec<File>> {
    let Value::List(files) = files else { return None };
    let read = |file| File::new(STANDARD.decode(field(file, "data")?.as_str()?).ok()?).ok();
    files.iter().map(read).collect()
}
