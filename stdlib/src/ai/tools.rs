//! The functions after `using`, and running them for the model.

use std::sync::Arc;
use std::time::Duration;

use ecko_ai::{Message, Role, Target, Tool, ToolCall};
use ecko_eval::{Error, Function, List, Map, Parameter, Portable, Result, Str, Value, Vm};

use super::Observed;
use super::gate::Gate;

/// Providers take no longer name.
const LONGEST_NAME: usize = 64;

pub(super) struct Toolbox(Vec<Entry>);

struct Entry {
    tool: Tool,
    function: Function,
    parameters: Vec<Parameter>,
    target: Target,
}

/// What came of the tool calls of one reply.
pub(super) struct Round {
    /// One for each call, for the model.
    pub messages: Vec<Message>,
    /// The value of the last call that had one.
    pub last_result: Option<Value>,
}

impl Toolbox {
    pub fn new(vm: &mut Vm, tools: &Value) -> Result<Toolbox> {
        let Value::List(tools) = tools else {
            return Err(Error::bug(format!(
                "`using` expects a list of tools, got {}",
                tools.type_name()
            )));
        };
        let mut entries: Vec<Entry> = Vec::with_capacity(tools.len());
        for tool in tools.iter() {
            let entry = match tool {
                Value::Function(function) => Entry::declared(vm, function),
                Value::Map(fields) => Entry::described(vm, fields),
                other => Err(not_a_tool(&other.brief())),
            }?;
            if entries.iter().any(|earlier| earlier.tool.name == entry.tool.name) {
                return Err(Error::bug(format!("two tools are called `{}`", entry.tool.name)));
            }
            entries.push(entry);
        }
        Ok(Toolbox(entries))
    }

    pub fn descriptions(&self) -> Vec<Tool> {
        self.0.iter().map(|entry| entry.tool.clone()).collect()
    }

    /// Runs the calls one after another, as the script's own: an error goes to the caller.
    pub fn run_in_turn(
        &self,
        vm: &mut Vm,
        gate: &Gate,
        calls: &[ToolCall],
    ) -> Result<Option<Value>> {
        let mut last_result = None;
        for call in calls {
            gate.observe(vm, Observed::ToolCall(call));
            let result = self.prepare(vm, call).and_then(|prepared| invoke(vm, &prepared));
            let shown = result.as_ref().map_or_else(error_text, Value::brief);
            gate.observe(vm, Observed::ToolResult(&call.name, &shown));
            last_result = Some(result?);
        }
        Ok(last_result)
    }

    /// Runs the calls side by side. Whatever goes wrong is told to the model.
    pub fn run_at_once(&self, vm: &mut Vm, gate: &Gate, calls: &[ToolCall]) -> Result<Round> {
        calls.iter().for_each(|call| gate.observe(vm, Observed::ToolCall(call)));
        let prepared =
            Portable::new(calls.iter().map(|call| self.prepare(vm, call)).collect::<Vec<_>>());
        let timeout = gate.settings.tool_timeout;
        let outcomes = vm.parallel(calls.len(), move |vm, index| {
            let result =
                prepared[index].clone().and_then(|prepared| invoke_within(vm, &prepared, timeout));
            // A list holds a result, and a string is an error.
            match result {
                Ok(value) => Ok(List::from([value]).into()),
                Err(error) if error.stop().is_none() => Ok(error_text(&error).into()),
                Err(stop) => Err(stop),
            }
        })?;
        let mut round = Round { messages: Vec::new(), last_result: None };
        for (call, outcome) in calls.iter().zip(outcomes.iter()) {
            let text = match outcome {
                Value::List(result) => result_text(vm, round.last_result.insert(result[0].clone())),
                error => error.to_string(),
            };
            let text = cut(text, gate.settings.tool_max_result);
            gate.observe(vm, Observed::ToolResult(&call.name, &text));
            round.messages.push(Message {
                tool_call_id: Some(call.id.clone()),
                ..Message::new(Role::Tool, text)
            });
        }
        Ok(round)
    }

    fn prepare(&self, vm: &mut Vm, call: &ToolCall) -> Result<Prepared> {
        let name = &call.name;
        let entry = self.0.iter().find(|entry| entry.tool.name == *name);
        let entry = entry.ok_or_else(|| Error::bug(format!("there is no tool called `{name}`")))?;
        let given = entry.target.coerce_arguments(vm, &call.arguments)?;
        let given = given
            .map_err(|problem| Error::bug(format!("wrong arguments for `{name}`: {problem}")))?;
        // Arguments go by position up to the first that was left out, and by name from there.
        let in_place =
            |((name, _), parameter): &(&(Str, Value), &Parameter)| **name == *parameter.name;
        let leading = given.iter().zip(&entry.parameters).take_while(in_place).count();
        let positional: List = given[..leading].iter().map(|(_, value)| value.clone()).collect();
        let named: Map = given.into_iter().skip(leading).collect();
        Ok((entry.function.clone(), (positional, named)))
    }
}

/// A function, with its positional and named arguments.
type Prepared = (Function, (List, Map));

fn invoke(vm: &mut Vm, (function, (positional, named)): &Prepared) -> Result<Value> {
    let named = named.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    let result = vm.call_named(function, positional.to_vec(), named)?;
    if function.is_async() { vm.wait_for(result) } else { Ok(result) }
}

fn invoke_within(vm: &mut Vm, prepared: &Prepared, timeout: Option<Duration>) -> Result<Value> {
    match timeout {
        Some(timeout) => vm.with_deadline(timeout, |vm| invoke(vm, prepared)),
        None => invoke(vm, prepared),
    }
}

fn error_text(error: &Error) -> String {
    format!("Error: {}", error.message())
}

fn result_text(vm: &mut Vm, result: &Value) -> String {
    match result {
        Value::Str(text) => text.to_string(),
        _ => crate::encode_json(vm, "the tool's result", result, false)
            .map_or_else(|error| error_text(&error), |json| json.to_string()),
    }
}

fn cut(text: String, limit: usize) -> String {
    let kept = text.floor_char_boundary(limit);
    match text.len() - kept {
        0 => text,
        dropped => format!("{}\n[truncated: {dropped} more bytes]", &text[..kept]),
    }
}

fn not_a_tool(what: &str) -> Error {
    Error::bug(format!("{what} is not a tool"))
        .hint(r#"declare a function with @tool("what it does"), or give { name, description, call, params }"#)
}

impl Entry {
    fn declared(vm: &mut Vm, function: &Function) -> Result<Entry> {
        let name = function.name().unwrap_or("fn");
        let description =
            vm.tool_description(function)?.ok_or_else(|| not_a_tool(&format!("`{name}`")))?;
        Entry::new(vm, name, &description, function, function.parameters().unwrap_or_default())
    }

    fn described(vm: &mut Vm, fields: &Map) -> Result<Entry> {
        let lacks = |what| not_a_tool(&format!("a map without {what}"));
        let text = |key| fields.get(key).and_then(Value::as_str);
        let name = text("name").ok_or_else(|| lacks("a string `name`"))?;
        let description = text("description").ok_or_else(|| lacks("a string `description`"))?;
        let Some(Value::Function(function)) = fields.get("call") else {
            return Err(lacks("a function `call`"));
        };
        let parameter = |name: &Value| {
            Some(Parameter {
                name: name.as_str()?.into(),
                annotation: None,
                has_default: false,
                description: None,
            })
        };
        let parameters = match fields.get("params") {
            None | Some(Value::Null) => Some(Vec::new()),
            Some(Value::List(names)) => names.iter().map(parameter).collect(),
            Some(_) => None,
        };
        Entry::new(
            vm,
            name,
            description,
            function,
            parameters.ok_or_else(|| lacks("a list of names as `params`"))?,
        )
    }

    fn new(
        vm: &Vm,
        name: &str,
        description: &str,
        function: &Function,
        parameters: Vec<Parameter>,
    ) -> Result<Entry> {
        if name.is_empty() || name.len() > LONGEST_NAME {
            return Err(Error::bug(format!(
                "a tool's name has 1 to {LONGEST_NAME} characters, got '{name}'"
            )));
        }
        let target = Target::of_parameters(vm, &parameters)?;
        let tool = Tool {
            name: name.into(),
            description: description.into(),
            parameters: Arc::clone(&target.schema),
        };
        Ok(Entry { tool, function: function.clone(), parameters, target })
    }
}
