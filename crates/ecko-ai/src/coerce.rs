//! Makes a value of the wanted type from what a model wrote, or says what is wrong with it.
//!
//! JSON is taken apart one level at a time, as the type directs. So a number is still its digits
//! when it is known whether an int, a float or a decimal is wanted.

use std::borrow::Cow;
use std::collections::BTreeMap;

use base64::Engine;
use ecko_eval::{Bytes, Decimal, Error, List, Map, Result, Str, Value, Vm};
use serde_json::value::RawValue;

use crate::schema::{Field, Shape, Target};

/// A value, or the reason that goes back to the model.
pub type Coerced<T = Value> = std::result::Result<T, String>;

type Members<'a> = BTreeMap<String, &'a RawValue>;

impl Target {
    /// The value that `reply` stands for. It raises only if a field's default does.
    pub fn coerce(&self, vm: &mut Vm, reply: &str) -> Result<Coerced> {
        let text = without_fence(reply.trim());
        let mut reader = Reader::new(self, vm);
        let root = &self.schema.root;
        let Ok(json) = serde_json::from_str::<&RawValue>(text) else {
            return settle(reader.value(root, &crate::quoted(text)));
        };
        let wrapped = members(json.get()).filter(|members| members.len() == 1);
        let wrapped = wrapped.and_then(|members| members.get("value").copied());
        // Both readings are tried, the one that the schema asked for first.
        let (first, second) = match wrapped {
            Some(inner) if self.schema.is_object() => (json, Some(inner)),
            Some(inner) => (inner, Some(json)),
            None => (json, None),
        };
        let mut result = settle(reader.value(root, first.get()))?;
        if let (Err(_), Some(second)) = (&result, second) {
            result = settle(reader.value(root, second.get()))?.or(result);
        }
        Ok(match (result, root) {
            (Err(_), Shape::String) if wrapped.is_none() => Ok(text.into()),
            (result, _) => result,
        })
    }

    /// The value of a JSON document, by the rules for the values in a reply.
    pub fn read_json(&self, vm: &mut Vm, text: &str) -> Result<Coerced> {
        match serde_json::from_str::<&RawValue>(text) {
            Ok(json) => settle(Reader::new(self, vm).value(&self.schema.root, json.get())),
            Err(problem) => Ok(Err(problem.to_string())),
        }
    }

    /// The arguments that `json` gives a tool, in the order of its parameters. One that is left to
    /// its default is missing.
    pub fn coerce_arguments(&self, vm: &mut Vm, json: &str) -> Result<Coerced<Vec<(Str, Value)>>> {
        let Shape::Object(fields) = &self.schema.root else {
            unreachable!("the parameters of a tool are an object")
        };
        let json = if json.trim().is_empty() { "{}" } else { json };
        let Some(given) = members(json) else {
            return Ok(Err("the arguments are not a JSON object".into()));
        };
        if let Some(name) =
            given.keys().find(|name| fields.iter().all(|field| field.name != **name))
        {
            return Ok(Err(format!("there is no parameter `{name}`")));
        }
        settle(Reader::new(self, vm).fields(fields, &given))
    }
}

/// What is inside a Markdown code fence, if `text` is one.
fn without_fence(text: &str) -> &str {
    let Some(inside) = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")) else {
        return text;
    };
    let is_language = |line: &str| line.trim().chars().all(char::is_alphanumeric);
    match inside.split_once('\n') {
        Some((first, rest)) if is_language(first) && !rest.trim().is_empty() => rest.trim(),
        _ => inside.trim(),
    }
}

fn members(json: &str) -> Option<Members<'_>> {
    json.trim_start().starts_with('{').then(|| serde_json::from_str(json).ok())?
}

fn string(json: &str) -> Option<String> {
    json.starts_with('"').then(|| serde_json::from_str(json).ok())?
}

/// A number or a word, whether or not it is in quotes.
fn scalar(json: &str) -> Cow<'_, str> {
    string(json).map_or(json.into(), |text| text.trim().to_owned().into())
}

fn decimal(digits: &str) -> Option<Decimal> {
    match digits.contains(['e', 'E']) {
        true => Decimal::from_scientific(digits).ok(),
        false => Decimal::from_str_exact(digits).ok(),
    }
}

fn int(digits: &str) -> Option<i64> {
    let integral = || decimal(digits).filter(Decimal::is_integer)?.try_into().ok();
    digits.parse().ok().or_else(integral)
}

fn boolean(word: &str) -> Option<bool> {
    match word.to_ascii_lowercase().as_str() {
        "true" | "yes" => Some(true),
        "false" | "no" => Some(false),
        _ => None,
    }
}

enum Misfit {
    /// `path` leads from the fault outwards.
    Reply {
        path: Vec<String>,
        problem: String,
    },
    Raised(Error),
}

impl From<Error> for Misfit {
    fn from(error: Error) -> Misfit {
        Misfit::Raised(error)
    }
}

impl Misfit {
    fn new(problem: impl Into<String>) -> Misfit {
        Misfit::Reply { path: Vec::new(), problem: problem.into() }
    }

    fn expected(wanted: &str, json: &str) -> Misfit {
        let shown = &json[..json.floor_char_boundary(80)];
        let cut = if shown.len() < json.len() { "..." } else { "" };
        Misfit::new(format!("should be {wanted}, but is {shown}{cut}"))
    }

    fn within(mut self, step: String) -> Misfit {
        if let Misfit::Reply { path, .. } = &mut self {
            path.push(step);
        }
        self
    }
}

fn settle<T>(result: Result<T, Misfit>) -> Result<Coerced<T>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Misfit::Raised(error)) => Err(error),
        Err(Misfit::Reply { path, problem }) if path.is_empty() => {
            Ok(Err(format!("the reply {problem}")))
        }
        Err(Misfit::Reply { path, problem }) => {
            let path: String = path.into_iter().rev().collect();
            Ok(Err(format!("`{}` {problem}", path.trim_start_matches('.'))))
        }
    }
}

struct Reader<'a> {
    target: &'a Target,
    vm: &'a mut Vm,
    depth_left: usize,
}

impl<'a> Reader<'a> {
    fn new(target: &'a Target, vm: &'a mut Vm) -> Reader<'a> {
        Reader { target, depth_left: vm.runtime().limits().parse_depth, vm }
    }

    /// `json` is valid, and has no space around it.
    fn value(&mut self, shape: &Shape, json: &str) -> Result<Value, Misfit> {
        let (wanted, value) = match shape {
            Shape::Optional(_) if json == "null" => return Ok(Value::Null),
            Shape::Optional(inner) => return self.value(inner, json),
            Shape::Declared(index) => return self.declared(*index, json),
            Shape::Any => ("less deeply nested", serde_json::from_str(json).ok().map(untyped)),
            Shape::Bool => ("true or false", boolean(&scalar(json)).map(Value::from)),
            Shape::Int => ("an integer", int(&scalar(json)).map(Value::from)),
            Shape::Float => {
                let number = scalar(json).parse::<f64>().ok();
                ("a number", number.filter(|number| number.is_finite()).map(Value::from))
            }
            Shape::Decimal => ("a decimal number", decimal(&scalar(json)).map(Value::from)),
            Shape::String => ("a string", string(json).map(Value::from)),
            Shape::Bytes => {
                let decode = |text| base64::prelude::BASE64_STANDARD.decode(text).ok();
                (
                    "a base64 string",
                    string(json).and_then(decode).map(|all| Bytes::from(all).into()),
                )
            }
            Shape::List(item) => {
                let items = serde_json::from_str(json).ok();
                ("an array", items.map(|items| self.list(item, items)).transpose()?)
            }
            Shape::Map(item) => {
                ("an object", members(json).map(|given| self.map(item, given)).transpose()?)
            }
            Shape::Object(fields) => {
                let values = members(json).map(|given| self.fields(fields, &given)).transpose()?;
                ("an object", values.map(|values| Map::from_iter(values).into()))
            }
        };
        value.ok_or_else(|| Misfit::expected(wanted, json))
    }

    fn member(
        &mut self,
        shape: &Shape,
        json: &RawValue,
        step: impl FnOnce() -> String,
    ) -> Result<Value, Misfit> {
        if self.depth_left == 0 {
            return Err(Misfit::new("is nested too deeply"));
        }
        self.depth_left -= 1;
        let value = ecko_eval::with_stack(|| self.value(shape, json.get()));
        self.depth_left += 1;
        value.map_err(|misfit| misfit.within(step()))
    }

    fn list(&mut self, item: &Shape, items: Vec<&RawValue>) -> Result<Value, Misfit> {
        self.vm.runtime().reserve_items(items.len())?;
        let value = |(index, json)| self.member(item, json, || format!("[{index}]"));
        Ok(items.into_iter().enumerate().map(value).collect::<Result<List, _>>()?.into())
    }

    fn map(&mut self, item: &Shape, given: Members) -> Result<Value, Misfit> {
        let mut map = Map::with_capacity(given.len());
        for (key, json) in given {
            map.insert(key.as_str(), self.member(item, json, || format!(".{key}"))?);
        }
        Ok(map.into())
    }

    fn fields(&mut self, fields: &[Field], given: &Members) -> Result<Vec<(Str, Value)>, Misfit> {
        let mut values = Vec::with_capacity(fields.len());
        for field in fields {
            let step = || format!(".{}", field.name);
            let takes_null = matches!(field.shape, Shape::Optional(_) | Shape::Any);
            let value = match given.get(&field.name) {
                None if field.has_default => continue,
                // Strict mode has no way to leave a field out but to make it null.
                Some(json) if field.has_default && !takes_null && json.get() == "null" => continue,
                Some(json) => self.member(&field.shape, json, step)?,
                None if matches!(field.shape, Shape::Optional(_)) => Value::Null,
                None => return Err(Misfit::new("is missing").within(step())),
            };
            values.push((field.name.as_str().into(), value));
        }
        Ok(values)
    }

    fn declared(&mut self, index: usize, json: &str) -> Result<Value, Misfit> {
        let target = self.target;
        let definition = &target.schema.types[index];
        let variants = &definition.variants;
        let given = members(json);
        let position = if definition.as_record().is_some() {
            given.as_ref().map(|_| 0).ok_or_else(|| Misfit::expected("an object", json))?
        } else {
            let tag = given.as_ref().and_then(|given| given.get("__type__"));
            let name = scalar(tag.map_or(json, |tag| tag.get()));
            let names = || variants.iter().map(|variant| variant.name.as_str());
            let any_case = || names().position(|known| known.to_lowercase() == name.to_lowercase());
            names().position(|known| known == name).or_else(any_case).ok_or_else(|| {
                let tagged =
                    if definition.is_enum() { "" } else { "an object whose `__type__` is " };
                let names = names().collect::<Vec<_>>().join(", ");
                Misfit::expected(&format!("{tagged}one of {names}"), json)
            })?
        };
        match &target.constructors[index][position] {
            Value::Function(constructor) => {
                let values = self.fields(&variants[position].fields, &given.unwrap_or_default())?;
                Ok(self.vm.call_named(constructor, Vec::new(), values)?)
            }
            fieldless => Ok(fieldless.clone()),
        }
    }
}

fn untyped(json: serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => truth.into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(items) => items.into_iter().map(untyped).collect::<List>().into(),
        Json::Object(members) => {
            members.into_iter().map(|(key, json)| (key, untyped(json))).collect::<Map>().into()
        }
    }
}
