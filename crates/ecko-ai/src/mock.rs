//! The provider that needs no model. The same request always gets the same reply.

use std::hash::Hasher;

use serde_json::{Value as Json, json};

use crate::schema::{Field, Schema, Shape};
use crate::{
    Failure, Feature, File, Listener, Provider, Reason, Reply, Request, Tool, ToolCall, quoted,
};

const DIMENSIONS: usize = 256;
/// A few types that each hold the next one twice describe a value of any size.
const LARGEST_REPLY: usize = 64 << 20;
const DEEPEST_REPLY: usize = 128;
const RAW_VISITS: usize = 128;

/// Answers with a fixed value of the wanted type, and asks for the tools that the prompt names.
///
/// Its reply holds both the tool calls and the final text, so a call is one request.
pub struct Mock;

impl Provider for Mock {
    fn chat(&self, request: &Request, _: &Listener) -> Result<Reply, Failure> {
        let mut plain = format!("[AI Mock] {}", request.prompt);
        if request.schema.is_none() {
            let sizes = request.files.iter().filter_map(File::dimensions);
            plain.extend(sizes.map(|(width, height)| format!(" [image {width}x{height}]")));
        }
        let named =
            |tool: &&Tool| request.prompt.contains(&tool.name) && !request.has_tool_results();
        let call = |tool: &Tool| {
            let arguments = Sample::new(&tool.parameters, &plain).arguments(&request.prompt)?;
            Ok(ToolCall { id: tool.name.clone(), name: tool.name.clone(), arguments })
        };
        let tool_calls = request.tools.iter().filter(named).map(call).collect::<Result<_, _>>()?;
        let text = match request.schema.as_deref() {
            None => plain,
            // Bare text is trimmed, and searched for JSON and for thoughts, before it is the value.
            Some(Schema { root: Shape::String, .. })
                if plain.trim() == plain && !plain.contains("</think>") && !plain.contains('{') =>
            {
                plain
            }
            Some(schema) => Sample::new(schema, &plain).reply()?,
        };
        Ok(Reply { tool_calls, ..Reply::text(text) })
    }

    /// Texts that share words get vectors that are close.
    fn embed(&self, _: &str, texts: &[String]) -> Result<Vec<Vec<f64>>, Failure> {
        Ok(texts.iter().map(|text| count_words(text)).collect())
    }

    fn supports(&self, _: Feature) -> bool {
        true
    }
}

/// The least value that fits `schema`, a part of the JSON Schema `root`. Every string is `text`.
/// `visits` bounds the work, since a schema may refer to itself.
fn least(schema: &Json, root: &Json, text: &str, visits: &mut usize) -> Json {
    let Some(left) = visits.checked_sub(1) else { return Json::Null };
    *visits = left;
    let referred = schema["$ref"].as_str().and_then(|path| root.pointer(path.get(1..)?));
    let first = |keyword: &str| schema[keyword].get(0);
    if let Some(other) = referred.or(first("anyOf")).or(first("oneOf")).or(first("allOf")) {
        return least(other, root, text, visits);
    }
    if let Some(fixed) = schema.get("const").or(first("enum")) {
        return fixed.clone();
    }
    match first("type").unwrap_or(&schema["type"]).as_str() {
        Some("object") => {
            let required = schema["required"].as_array().into_iter().flatten();
            let member = |name| (name, least(&schema["properties"][name], root, text, visits));
            required.filter_map(Json::as_str).map(member).collect()
        }
        Some("array") => json!([]),
        Some("integer" | "number") => json!(42),
        Some("boolean") => json!(true),
        Some("null") => Json::Null,
        _ => json!(text),
    }
}

fn count_words(text: &str) -> Vec<f64> {
    let mut vector = vec![0.0; DIMENSIONS];
    let text = text.to_lowercase();
    for word in text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
    {
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(word.as_bytes());
        vector[(hasher.finish() % DIMENSIONS as u64) as usize] += 1.0;
    }
    let length = vector.iter().map(|count| count * count).sum::<f64>().sqrt().max(1.0);
    vector.iter().map(|count| count / length).collect()
}

/// Writes the JSON of a schema's mock value.
struct Sample<'a> {
    schema: &'a Schema,
    /// What every string is, in quotes.
    string: String,
    /// The declared types that the value being written is inside.
    within: Vec<usize>,
    out: String,
}

impl<'a> Sample<'a> {
    fn new(schema: &'a Schema, string: &str) -> Sample<'a> {
        Sample { schema, string: quoted(string), within: Vec::new(), out: String::new() }
    }

    fn reply(mut self) -> Result<String, Failure> {
        self.write(&self.schema.root)?;
        Ok(self.out)
    }

    fn arguments(mut self, prompt: &str) -> Result<String, Failure> {
        fn takes_text(shape: &Shape) -> bool {
            match shape {
                Shape::Optional(inner) => takes_text(inner),
                _ => matches!(shape, Shape::String | Shape::Any),
            }
        }

        if let Some(raw) = &self.schema.raw {
            let schema = serde_json::from_str(raw).unwrap_or_default();
            return Ok(least(&schema, &schema, prompt, &mut { RAW_VISITS }).to_string());
        }
        let Shape::Object(fields) = &self.schema.root else {
            unreachable!("the parameters of a tool are an object")
        };
        self.out.push('{');
        for field in fields.iter().filter(|field| !field.has_default) {
            self.key(&field.name);
            match takes_text(&field.shape) {
                true => self.out += &quoted(prompt),
                false => self.write(&field.shape)?,
            }
        }
        Ok(self.out + "}")
    }

    fn key(&mut self, name: &str) {
        if !self.out.ends_with('{') {
            self.out.push(',');
        }
        self.out += &quoted(name);
        self.out.push(':');
    }

    fn recurs(&self, shape: &Shape) -> bool {
        match shape {
            Shape::Declared(index) => self.within.contains(index),
            Shape::Optional(inner) | Shape::List(inner) | Shape::Map(inner) => self.recurs(inner),
            Shape::Object(fields) => fields.iter().any(|field| self.recurs(&field.shape)),
            _ => false,
        }
    }

    fn write(&mut self, shape: &Shape) -> Result<(), Failure> {
        if self.out.len() > LARGEST_REPLY || self.within.len() > DEEPEST_REPLY {
            return Err(Failure::new(Reason::Length, "the type is too large to mock"));
        }
        match shape {
            Shape::Any | Shape::String => self.out += &self.string,
            Shape::Bool => self.out += "true",
            Shape::Int | Shape::Decimal => self.out += "42",
            Shape::Float => self.out += "42.0",
            // "mock"
            Shape::Bytes => self.out += r#""bW9jaw==""#,
            Shape::Optional(inner) if self.recurs(inner) => self.out += "null",
            Shape::List(item) if self.recurs(item) => self.out += "[]",
            Shape::Map(item) if self.recurs(item) => self.out += "{}",
            Shape::Optional(inner) => self.write(inner)?,
            Shape::List(item) => self.enclose("[", item, "]")?,
            Shape::Map(item) => self.enclose(r#"{"key":"#, item, "}")?,
            Shape::Object(fields) => self.object(None, fields)?,
            Shape::Declared(index) => self.declared(*index)?,
        }
        Ok(())
    }

    fn enclose(&mut self, before: &str, shape: &Shape, after: &str) -> Result<(), Failure> {
        self.out += before;
        self.write(shape)?;
        self.out += after;
        Ok(())
    }

    fn object(&mut self, tag: Option<&str>, fields: &[Field]) -> Result<(), Failure> {
        self.out.push('{');
        if let Some(tag) = tag {
            self.key("__type__");
            self.out += &quoted(tag);
        }
        for field in fields {
            self.key(&field.name);
            ecko_eval::with_stack(|| self.write(&field.shape))?;
        }
        self.out.push('}');
        Ok(())
    }

    fn declared(&mut self, index: usize) -> Result<(), Failure> {
        let definition = &self.schema.types[index];
        let position = if self.within.contains(&index) { definition.way_out } else { 0 };
        let variant = &definition.variants[position];
        if definition.is_enum() {
            self.out += &quoted(&variant.name);
            return Ok(());
        }
        self.within.push(index);
        self.object(definition.as_record().is_none().then_some(&variant.name), &variant.fields)?;
        self.within.pop();
        Ok(())
    }
}
