//! The operand of `using`: what the model is told of each tool, and how its arguments are read.

use std::sync::Arc;

use ecko_ai::{Coerced, Schema, Target, Tool, ToolCall};
use ecko_eval::{Error, Function, Map, Parameter, Result, Str, Value, Vm};

use super::transcript::read_arguments;

pub(super) struct Toolbox(Vec<Entry>);

struct Entry {
    tool: Tool,
    function: Function,
    takes: Takes,
}

enum Takes {
    /// An argument for each parameter, coerced to its annotation.
    Parameters(Vec<Parameter>, Target),
    /// One map, which this JSON Schema describes.
    Schema(Map),
}

/// A function with its arguments.
pub(super) struct Invocation {
    pub function: Function,
    pub positional: Vec<Value>,
    pub named: Vec<(Str, Value)>,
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

    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.0.iter().map(|entry| &entry.function)
    }

    /// How to make `call`, or what is wrong with it. JSON Schema allows arguments that it does not
    /// name unless it says otherwise, but with `is_strict` it has to say so.
    pub fn prepare(
        &self,
        vm: &mut Vm,
        call: &ToolCall,
        is_strict: bool,
    ) -> Result<Coerced<Invocation>> {
        let name = &call.name;
        let Some(entry) = self.0.iter().find(|entry| entry.tool.name == *name) else {
            let names: Vec<_> = self.0.iter().map(|entry| entry.tool.name.as_str()).collect();
            return Ok(Err(format!("there is no tool called `{name}`, only {}", names.join(", "))));
        };
        let arguments = match &entry.takes {
            Takes::Parameters(parameters, target) => target
                .coerce_arguments(vm, &call.arguments)?
                .map(|given| arrange(given, parameters)),
            Takes::Schema(schema) => read_arguments(vm, &call.arguments)
                .ok_or_else(|| "the arguments are not a JSON object".to_owned())
                .and_then(|given| check_names(given, schema, is_strict))
                .map(|given| (vec![given.into()], Vec::new())),
        };
        Ok(match arguments {
            Ok((positional, named)) => {
                Ok(Invocation { function: entry.function.clone(), positional, named })
            }
            Err(problem) => Err(format!("wrong arguments for `{name}`: {problem}")),
        })
    }
}

/// Arguments go by position up to the first that was left out, and by name from there.
fn arrange(
    mut given: Vec<(Str, Value)>,
    parameters: &[Parameter],
) -> (Vec<Value>, Vec<(Str, Value)>) {
    let in_place = |((name, _), parameter): &(&(Str, Value), &Parameter)| **name == *parameter.name;
    let leading = given.iter().zip(parameters).take_while(in_place).count();
    let named = given.split_off(leading);
    (given.into_iter().map(|(_, value)| value).collect(), named)
}

/// Holds the names of the arguments against the schema. Their values are for the tool to check.
fn check_names(given: Map, schema: &Map, is_strict: bool) -> Coerced<Map> {
    if let Some(Value::List(required)) = schema.get("required")
        && let Some(name) =
            required.iter().filter_map(Value::as_str).find(|name| given.get(name).is_none())
    {
        return Err(format!("`{name}` is missing"));
    }
    let is_closed =
        schema.get("additionalProperties").map_or(is_strict, |open| *open == false.into());
    if let Some(Value::Map(known)) = schema.get("properties").filter(|_| is_closed)
        && let Some((name, _)) = given.iter().find(|(name, _)| known.get(name).is_none())
    {
        return Err(format!("there is no parameter `{name}`"));
    }
    Ok(given)
}

fn not_a_tool(what: &str) -> Error {
    Error::bug(format!("{what} is not a tool")).hint(
        r#"declare a function with @tool("what it does"), or give { name, description, call } with `params` or `schema`"#,
    )
}

impl Entry {
    fn declared(vm: &mut Vm, function: &Function) -> Result<Entry> {
        let name = function.name().unwrap_or("fn");
        let description =
            vm.tool_description(function)?.ok_or_else(|| not_a_tool(&format!("`{name}`")))?;
        let takes = Takes::parameters(vm, function.parameters().unwrap_or_default())?;
        Ok(Entry::new(name, &description, function, takes))
    }

    fn described(vm: &mut Vm, fields: &Map) -> Result<Entry> {
        let lacks = |what| not_a_tool(&format!("a map without {what}"));
        let given = |key| fields.get(key).filter(|value| !value.is_null());
        let text = |key| given(key).and_then(Value::as_str);
        let name = text("name").filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| lacks("a string `name`"))?;
        let description = text("description").ok_or_else(|| lacks("a string `description`"))?;
        let Some(Value::Function(function)) = given("call") else {
            return Err(lacks("a function `call`"));
        };
        let parameter = |name: &Value| {
            let name = name.as_str()?.into();
            Some(Parameter { name, annotation: None, has_default: false, description: None })
        };
        let takes = match (given("params"), given("schema")) {
            (Some(_), Some(_)) => Err(not_a_tool("a map with both `params` and `schema`")),
            (None, Some(schema)) => Takes::schema(vm, name, schema),
            (None, None) => Takes::parameters(vm, Vec::new()),
            (Some(names), None) => {
                let parameters = match names {
                    Value::List(names) => names.iter().map(parameter).collect(),
                    _ => None,
                };
                Takes::parameters(
                    vm,
                    parameters.ok_or_else(|| lacks("a list of names as `params`"))?,
                )
            }
        }?;
        Ok(Entry::new(name, description, function, takes))
    }

    fn new(
        name: &str,
        description: &str,
        function: &Function,
        (takes, parameters): Described,
    ) -> Entry {
        let tool = Tool { name: name.into(), description: description.into(), parameters };
        Entry { tool, function: function.clone(), takes }
    }
}

/// How a tool takes its arguments, and what the model is told of them.
type Described = (Takes, Arc<Schema>);

impl Takes {
    fn parameters(vm: &Vm, parameters: Vec<Parameter>) -> Result<Described> {
        let target = Target::of_parameters(vm, &parameters)?;
        let schema = target.schema.clone();
        Ok((Takes::Parameters(parameters, target), schema))
    }

    /// The schema is a map, or JSON text, which keeps the order of its properties.
    fn schema(vm: &mut Vm, name: &str, schema: &Value) -> Result<Described> {
        let json = match schema {
            Value::Str(json) => json.clone(),
            _ => crate::encode_json(vm, "a tool's `schema`", schema, false)?,
        };
        let schema = Schema::raw(&json)
            .map_err(|problem| Error::bug(format!("the `schema` of `{name}`: {problem}")))?;
        Ok((Takes::Schema(read_arguments(vm, &json).unwrap_or_default()), Arc::new(schema)))
    }
}
