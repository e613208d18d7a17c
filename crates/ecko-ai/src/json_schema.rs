//! Writes a [`Schema`] as JSON Schema.
//!
//! The text is put together by hand because order matters: a model fills in properties in the order
//! in which they are listed, so that has to be the order in which they were declared.

use crate::quoted;
use crate::schema::{Definition, Field, Schema, Shape, Variant};

// The largest schema that OpenAI's strict mode takes.
const STRICT_PROPERTIES: usize = 5000;
const STRICT_ENUM_VALUES: usize = 1000;
const STRICT_DEPTH: usize = 10;

/// How a schema with a description starts, up to the text.
const DESCRIPTION: &str = r#"{"description":""#;

impl Schema {
    /// The JSON Schema. Its root is always an object: other types are wrapped as `{ "value": ... }`.
    pub fn to_json(&self) -> String {
        self.raw.clone().unwrap_or_else(|| Writer::new(self, false).document())
    }

    /// The same without the descriptions that come from a script's `##` comments.
    pub fn to_bare_json(&self) -> String {
        let bare = || Writer { described: false, ..Writer::new(self, false) }.document();
        self.raw.clone().unwrap_or_else(bare)
    }

    /// The JSON Schema in the dialect of OpenAI's strict mode, where every field is required and
    /// one that may be left out takes `null`. `None` if that dialect cannot describe the type.
    pub fn to_strict_json(&self) -> Option<String> {
        let mut writer = Writer::new(self, true);
        let document = writer.document();
        let fits =
            writer.properties <= STRICT_PROPERTIES && writer.enum_values <= STRICT_ENUM_VALUES;
        (fits && !writer.open_ended && self.nesting().depth <= STRICT_DEPTH).then_some(document)
    }

    /// How the objects of a value lie inside each other.
    pub(crate) fn nesting(&self) -> Nesting {
        let mut walk =
            Walk { schema: self, depths: vec![Seen::No; self.types.len()], recurs: false };
        let depth = walk.shape(&self.root) + usize::from(!self.is_object());
        Nesting { depth, recurs: walk.recurs }
    }
}

pub(crate) struct Nesting {
    /// The levels of objects, not counting a type's return to itself.
    pub depth: usize,
    /// Whether some type holds itself.
    #[cfg_attr(not(feature = "net"), allow(dead_code))]
    pub recurs: bool,
}

#[derive(Clone, Copy)]
enum Seen {
    No,
    Entered,
    Depth(usize),
}

struct Walk<'a> {
    schema: &'a Schema,
    /// For each of the schema's types.
    depths: Vec<Seen>,
    recurs: bool,
}

impl Walk<'_> {
    fn shape(&mut self, shape: &Shape) -> usize {
        match shape {
            Shape::Optional(inner) | Shape::List(inner) => self.shape(inner),
            Shape::Map(item) => 1 + self.shape(item),
            Shape::Object(fields) => self.fields(fields),
            Shape::Declared(index) => ecko_eval::with_stack(|| self.declared(*index)),
            _ => 0,
        }
    }

    fn fields(&mut self, fields: &[Field]) -> usize {
        fields.iter().map(|field| 1 + self.shape(&field.shape)).max().unwrap_or(0)
    }

    fn declared(&mut self, index: usize) -> usize {
        match self.depths[index] {
            Seen::Depth(depth) => depth,
            Seen::Entered => {
                self.recurs = true;
                0
            }
            Seen::No => {
                self.depths[index] = Seen::Entered;
                let variants = self.schema.types[index].variants.iter();
                let depth = variants.map(|variant| self.fields(&variant.fields)).max().unwrap_or(0);
                self.depths[index] = Seen::Depth(depth);
                depth
            }
        }
    }
}

struct Writer<'a> {
    schema: &'a Schema,
    strict: bool,
    described: bool,
    /// The types that belong in `$defs`, in order of first mention.
    referred: Vec<usize>,
    /// Whether some part leaves its keys or its type open.
    open_ended: bool,
    properties: usize,
    enum_values: usize,
}

impl<'a> Writer<'a> {
    fn new(schema: &'a Schema, strict: bool) -> Writer<'a> {
        Writer {
            schema,
            strict,
            described: true,
            referred: Vec::new(),
            open_ended: false,
            properties: 0,
            enum_values: 0,
        }
    }

    fn document(&mut self) -> String {
        let schema = self.schema;
        let root = match schema.root {
            Shape::Declared(index) => self.definition(index),
            _ => self.shape(&schema.root),
        };
        let mut document = match schema.is_object() {
            true => root,
            false => object(&[format!(r#""value":{root}"#)], &[quoted("value")]),
        };
        let mut definitions = Vec::new();
        while let Some(&index) = self.referred.get(definitions.len()) {
            definitions.push(format!("{}:{}", quoted(&self.key(index)), self.definition(index)));
        }
        if !definitions.is_empty() {
            document.pop();
            document += &format!(r#","$defs":{{{}}}}}"#, definitions.join(","));
        }
        document
    }

    /// The type's name in `$defs`. Two files may each declare a type of one name.
    fn key(&self, index: usize) -> String {
        let types = &self.schema.types;
        let name = &types[index].name;
        let taken = types[..index].iter().any(|earlier| earlier.name == *name);
        if taken { format!("{name}-{index}") } else { name.clone() }
    }

    fn shape(&mut self, shape: &Shape) -> String {
        self.open_ended |= matches!(shape, Shape::Any | Shape::Map(_));
        match shape {
            Shape::Any => "{}".into(),
            Shape::Bool => r#"{"type":"boolean"}"#.into(),
            Shape::Int => r#"{"type":"integer"}"#.into(),
            Shape::Float => r#"{"type":"number"}"#.into(),
            Shape::Decimal => text_of("A decimal number"),
            Shape::String => r#"{"type":"string"}"#.into(),
            Shape::Bytes => text_of("Base64"),
            Shape::Optional(inner) => self.nullable(inner),
            Shape::List(item) => format!(r#"{{"type":"array","items":{}}}"#, self.shape(item)),
            Shape::Map(item) => {
                format!(r#"{{"type":"object","additionalProperties":{}}}"#, self.shape(item))
            }
            Shape::Object(fields) => self.fields(None, fields),
            Shape::Declared(index) if self.schema.types[*index].is_enum() => {
                self.definition(*index)
            }
            Shape::Declared(index) => {
                if !self.referred.contains(index) {
                    self.referred.push(*index);
                }
                format!(r#"{{"$ref":{}}}"#, quoted(&format!("#/$defs/{}", self.key(*index))))
            }
        }
    }

    fn nullable(&mut self, shape: &Shape) -> String {
        match shape {
            Shape::Optional(inner) => self.nullable(inner),
            _ => format!(r#"{{"anyOf":[{},{{"type":"null"}}]}}"#, self.shape(shape)),
        }
    }

    fn definition(&mut self, index: usize) -> String {
        let definition = &self.schema.types[index];
        let Definition { description, variants, .. } = definition;
        if let Some(fields) = definition.as_record() {
            let record = self.fields(None, fields);
            return self
                .describe(record, description.as_ref().or(variants[0].description.as_ref()));
        }
        if definition.is_enum() {
            // An enum's values have no place of their own for a description.
            let line = |variant: &Variant| {
                Some(format!("{}: {}", variant.name, variant.description.as_ref()?))
            };
            let lines = description.iter().cloned().chain(variants.iter().filter_map(line));
            let names = self.names(variants);
            return self.describe(names, lines.reduce(|all, line| all + "\n" + &line).as_ref());
        }
        let tagged = |variant: &Variant| {
            let object = self.fields(Some(variant), &variant.fields);
            self.describe(object, variant.description.as_ref())
        };
        let variants: Vec<_> = variants.iter().map(tagged).collect();
        self.describe(format!(r#"{{"anyOf":[{}]}}"#, variants.join(",")), description.as_ref())
    }

    /// Adds a description to the JSON of a schema, before any that it has.
    fn describe(&self, json: String, description: Option<&String>) -> String {
        let Some(description) = description.filter(|_| self.described) else { return json };
        let description = quoted(description);
        let opening = format!("{DESCRIPTION}{}", &description[1..description.len() - 1]);
        match json.strip_prefix(DESCRIPTION) {
            Some(rest) => format!("{opening}\\n{rest}"),
            None if json == "{}" => format!(r#"{opening}"}}"#),
            // Strict mode allows nothing beside a reference.
            None if json.starts_with(r#"{"$ref""#) => format!(r#"{opening}","anyOf":[{json}]}}"#),
            None => format!(r#"{opening}",{}"#, &json[1..]),
        }
    }

    fn names(&mut self, variants: &[Variant]) -> String {
        self.enum_values += variants.len();
        let names: Vec<_> = variants.iter().map(|variant| quoted(&variant.name)).collect();
        format!(r#"{{"type":"string","enum":[{}]}}"#, names.join(","))
    }

    fn fields(&mut self, tag: Option<&Variant>, fields: &[Field]) -> String {
        let (mut properties, mut required) = (Vec::new(), Vec::new());
        if let Some(variant) = tag {
            properties.push(format!(r#""__type__":{}"#, self.names(std::slice::from_ref(variant))));
            required.push(quoted("__type__"));
        }
        for field in fields {
            let shape = match self.strict && field.has_default {
                true => self.nullable(&field.shape),
                false => self.shape(&field.shape),
            };
            let shape = self.describe(shape, field.description.as_ref());
            properties.push(format!("{}:{shape}", quoted(&field.name)));
            required.extend((self.strict || field.is_required).then(|| quoted(&field.name)));
        }
        self.properties += properties.len();
        object(&properties, &required)
    }
}

/// A string that stands for something else.
fn text_of(what: &str) -> String {
    format!(r#"{DESCRIPTION}{what}","type":"string"}}"#)
}

fn object(properties: &[String], required: &[String]) -> String {
    let (properties, required) = (properties.join(","), required.join(","));
    format!(
        r#"{{"type":"object","properties":{{{properties}}},"required":[{required}],"additionalProperties":false}}"#
    )
}
