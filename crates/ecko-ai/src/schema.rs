//! A script's types, as plain data that a provider can read.

use std::sync::Arc;

use ecko_eval::{Declared, Error, List, Parameter, Result, Type, Value, Vm};

/// What a reply, or the arguments of a tool, have to look like.
#[derive(Debug)]
pub struct Schema {
    pub root: Shape,
    /// Every declared type that `root` leads to.
    pub types: Vec<Definition>,
    /// The JSON Schema, if it was given as such and not made from a type.
    pub raw: Option<String>,
}

#[derive(Debug)]
pub enum Shape {
    Any,
    Bool,
    Int,
    Float,
    Decimal,
    String,
    Bytes,
    Optional(Box<Shape>),
    List(Box<Shape>),
    Map(Box<Shape>),
    Object(Vec<Field>),
    /// A position in [`Schema::types`].
    Declared(usize),
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub description: Option<String>,
    pub shape: Shape,
    pub has_default: bool,
    /// Whether the model is told that it has to be there.
    pub is_required: bool,
}

#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub description: Option<String>,
    pub variants: Vec<Variant>,
    /// The first of the variants that lead soonest to a complete value.
    pub way_out: usize,
}

#[derive(Debug)]
pub struct Variant {
    pub name: String,
    pub description: Option<String>,
    pub fields: Vec<Field>,
}

impl Definition {
    /// Whether no variant has fields.
    pub fn is_enum(&self) -> bool {
        self.variants.iter().all(|variant| variant.fields.is_empty())
    }

    /// The fields, if there is one variant and it has some.
    pub fn as_record(&self) -> Option<&[Field]> {
        match &self.variants[..] {
            [only] if !only.fields.is_empty() => Some(&only.fields),
            _ => None,
        }
    }
}

impl Schema {
    /// A tool's parameters as a JSON Schema, which providers get as it stands.
    pub fn raw(json: &str) -> Result<Schema, String> {
        let parsed: serde_json::Value =
            serde_json::from_str(json).map_err(|problem| format!("not JSON: {problem}"))?;
        let raw = match parsed.as_object().map(|keywords| (keywords.get("type"), keywords.len())) {
            Some((Some(kind), _)) if kind == "object" => json.to_owned(),
            // Providers insist on being told that the arguments are an object.
            Some((None, 0)) => r#"{"type":"object","properties":{}}"#.to_owned(),
            Some((None, _)) => json.replacen('{', r#"{"type":"object","#, 1),
            _ => return Err(r#"expected a JSON Schema whose `type` is "object""#.to_owned()),
        };
        Ok(Schema { root: Shape::Map(Box::new(Shape::Any)), types: Vec::new(), raw: Some(raw) })
    }

    /// Whether a value of it is always a JSON object. Anything else travels as `{ "value": ... }`.
    pub(crate) fn is_object(&self) -> bool {
        match self.root {
            Shape::Object(_) | Shape::Map(_) => true,
            Shape::Declared(index) => self.types[index].as_record().is_some(),
            _ => false,
        }
    }
}

/// A [`Schema`], with the constructors that make values of it.
pub struct Target {
    /// The part that providers see.
    pub schema: Arc<Schema>,
    /// For each of the schema's types, what [`Vm::variants_of`] gives.
    pub constructors: Vec<List>,
}

impl Target {
    /// The target of `ai[T]`.
    pub fn of_type(vm: &Vm, kind: &Type) -> Result<Target> {
        let mut builder = Builder::new(vm);
        let root = builder.shape(kind)?;
        builder.finish(root)
    }

    /// The arguments of a tool. A parameter without an annotation is a string.
    pub fn of_parameters(vm: &Vm, parameters: &[Parameter]) -> Result<Target> {
        let mut builder = Builder::new(vm);
        let mut fields = builder.fields(parameters, &Type::String)?;
        fields.iter_mut().for_each(|field| field.is_required = !field.has_default);
        builder.finish(Shape::Object(fields))
    }
}

struct Builder<'a> {
    vm: &'a Vm,
    declared: Vec<Declared>,
    constructors: Vec<List>,
}

impl<'a> Builder<'a> {
    fn new(vm: &'a Vm) -> Builder<'a> {
        Builder { vm, declared: Vec::new(), constructors: Vec::new() }
    }

    fn shape(&mut self, kind: &Type) -> Result<Shape> {
        Ok(match kind {
            Type::Any => Shape::Any,
            Type::Bool => Shape::Bool,
            Type::Int => Shape::Int,
            Type::Float => Shape::Float,
            Type::Decimal => Shape::Decimal,
            Type::String => Shape::String,
            Type::Bytes => Shape::Bytes,
            Type::Function => return Err(Error::bug("a model can't produce a function")),
            Type::Optional(inner) => Shape::Optional(Box::new(self.shape(inner)?)),
            Type::List(item) => Shape::List(Box::new(self.shape(item)?)),
            Type::Map(_, item) => Shape::Map(Box::new(self.shape(item)?)),
            Type::Shape(fields) => {
                let fields = fields.iter().map(|(name, kind)| self.field(name, kind, false));
                Shape::Object(fields.collect::<Result<_>>()?)
            }
            Type::Declared(declared) => self.refer_to(declared)?,
        })
    }

    /// Only notes the type. `finish` describes it, so that a chain of types is no recursion.
    fn refer_to(&mut self, declared: &Declared) -> Result<Shape> {
        if let Some(index) = self.declared.iter().position(|known| known == declared) {
            return Ok(Shape::Declared(index));
        }
        match self.vm.variants_of(declared) {
            Some(variants) => self.constructors.push(variants),
            None if declared.name == "Result" => return Ok(Shape::Any),
            None if declared.is_hosts() => {
                let name = &declared.name;
                return Err(Error::bug(format!(
                    "`{name}` is a host type, which only the host can make"
                )));
            }
            None if declared.is_unknown() => {
                let error = Error::bug(format!("no type named `{}` is in scope", declared.name));
                return Err(match ecko_eval::type_meant(&declared.name) {
                    Some(meant) => error.hint(format!("did you mean `{meant}`?")),
                    None => error,
                });
            }
            None => {
                let name = &declared.name;
                return Err(Error::bug(format!("type `{name}` is used before it is declared")));
            }
        }
        self.declared.push(declared.clone());
        Ok(Shape::Declared(self.declared.len() - 1))
    }

    fn field(&mut self, name: &str, kind: &Type, has_default: bool) -> Result<Field> {
        let is_required = !has_default && !matches!(kind, Type::Optional(_));
        let (name, shape) = (name.to_owned(), self.shape(kind)?);
        Ok(Field { name, description: None, shape, has_default, is_required })
    }

    fn fields(&mut self, parameters: &[Parameter], unannotated: &Type) -> Result<Vec<Field>> {
        let field = |Parameter { name, annotation, has_default, description }: &Parameter| {
            let field =
                self.field(name, annotation.as_ref().unwrap_or(unannotated), *has_default)?;
            Ok(Field { description: description.clone(), ..field })
        };
        parameters.iter().map(field).collect()
    }

    fn variant(&mut self, constructor: &Value) -> Result<Variant> {
        let parameters = match constructor {
            Value::Function(function) => function.parameters().unwrap_or_default(),
            _ => Vec::new(),
        };
        let ecko_eval::Variant { name, description, .. } = declaration_of(constructor);
        let fields = self.fields(&parameters, &Type::Any)?;
        Ok(Variant { name: name.to_string(), description: description.clone(), fields })
    }

    fn finish(mut self, root: Shape) -> Result<Target> {
        let mut types = Vec::new();
        while let Some(constructors) = self.constructors.get(types.len()).cloned() {
            let variants = constructors.iter().map(|constructor| self.variant(constructor));
            let variants = variants.collect::<Result<_>>()?;
            let name = self.declared[types.len()].name.to_string();
            let description = declaration_of(&constructors[0]).type_description.clone();
            types.push(Definition { name, description, variants, way_out: 0 });
        }
        find_ways_out(&mut types)?;
        Ok(Target {
            schema: Arc::new(Schema { root, types, raw: None }),
            constructors: self.constructors,
        })
    }
}

fn declaration_of(constructor: &Value) -> &ecko_eval::Variant {
    let variant = match constructor {
        Value::Function(function) => function.variant(),
        Value::Struct(record) => Some(record.variant()),
        _ => None,
    };
    variant.expect("a variant is a constructor or a struct")
}

/// Works out, from the leaves up, how a value of each type can come to an end.
fn find_ways_out(types: &mut [Definition]) -> Result<()> {
    fn all_end(fields: &[Field], ends: &[bool]) -> bool {
        fields.iter().all(|field| match &field.shape {
            Shape::Declared(index) => ends[*index],
            Shape::Object(fields) => all_end(fields, ends),
            _ => true,
        })
    }

    let mut ends = vec![false; types.len()];
    while let Some(open) = ends.iter().rposition(|ends| !ends) {
        let mut progressed = false;
        for (index, definition) in types.iter_mut().enumerate().rev() {
            let ending = |variant: &Variant| !ends[index] && all_end(&variant.fields, &ends);
            if let Some(way_out) = definition.variants.iter().position(ending) {
                (definition.way_out, ends[index], progressed) = (way_out, true, true);
            }
        }
        if !progressed {
            let message = format!("no value of type `{}` ever ends", types[open].name);
            return Err(Error::bug(message).hint("make the field that recurs optional, or a list"));
        }
    }
    Ok(())
}
