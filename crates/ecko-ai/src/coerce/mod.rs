//! Makes a value of the wanted type from what a model wrote, or says what is wrong with it.
//!
//! Models wrap their JSON in many ways. A wrapping is taken off only where one reading is left:
//! a reply that could mean two values is refused, like one that means none.

mod find;
mod members;
mod misfit;
mod reader;

use ecko_eval::{Result, Str, Value, Vm};

use self::find::{Piece, Pieces};
use self::members::{Members, is_like};
use self::misfit::{Misfit, settle};
use self::reader::{Reader, string};
use crate::quoted;
use crate::schema::{Shape, Target};

/// A value, or the reason that goes back to the model.
pub type Coerced<T = Value> = std::result::Result<T, String>;

impl Target {
    /// The value that `reply` stands for. It raises only at a limit, or if a field's default does.
    pub fn coerce(&self, vm: &mut Vm, reply: &str) -> Result<Coerced> {
        settle("the reply", Reader::new(self, vm).reply(reply))
    }

    /// The value of a JSON document, by the rules for the values in a reply.
    pub fn read_json(&self, vm: &mut Vm, text: &str) -> Result<Coerced> {
        match find::document(text) {
            Ok(json) => settle("the JSON", Reader::new(self, vm).root(&json, false)),
            Err(problem) => Ok(Err(problem.to_string())),
        }
    }

    /// The arguments that `json` gives a tool, in the order of its parameters. One that is left to
    /// its default is missing.
    pub fn coerce_arguments(&self, vm: &mut Vm, json: &str) -> Result<Coerced<Vec<(Str, Value)>>> {
        let Shape::Object(fields) = &self.schema.root else {
            unreachable!("the parameters of a tool are an object")
        };
        let json = match find::document(if json.trim().is_empty() { "{}" } else { json }) {
            Ok(json) => find::within_string(&json).map_or(json, Into::into),
            Err(problem) => {
                return Ok(Err(format!("the arguments are not a JSON object: {problem}")));
            }
        };
        let read = |given: Option<Members>| {
            let given = given.ok_or_else(|| Misfit::new("is not a JSON object"))?;
            let is_known = |name: &&str| fields.iter().any(|field| is_like(name, &field.name));
            if let Some(name) = given.keys().find(|name| !is_known(name)) {
                return Err(Misfit::new(format!("is wrong, since there is no parameter `{name}`")));
            }
            Reader::new(self, vm).fields(fields, &given)
        };
        settle("the input", Members::of(&json).and_then(read))
    }
}

impl Reader<'_> {
    fn reply(&mut self, reply: &str) -> Result<Value, Misfit> {
        let text = find::without_fence(find::after_thoughts(reply));
        let root = self.target.schema.root.required();
        let is_text = matches!(root, Shape::String);
        if let Ok(json) = find::document(text) {
            return match self.root(&json, true) {
                // Text that happens to be JSON is still text.
                Err(Misfit::Reply { .. }) if is_text && !find::opens_wrapper(text) => {
                    Ok(text.into())
                }
                read => read,
            };
        }
        let (mut found, mut misfit) = (None::<(Value, &str)>, None);
        // A doubtful piece is no answer by itself, but it still contradicts another.
        let mut is_sure = false;
        for Piece { text, json, is_doubtful } in Pieces::new(text) {
            self.tick()?;
            let is_known = found.as_ref().is_some_and(|(_, source)| *source == text);
            is_sure |= is_known && !is_doubtful;
            if is_known || (is_text && !find::opens_wrapper(text)) {
                continue;
            }
            let read = match json {
                Ok(json) => self.root(&json, true),
                // The answer may be this one, and whatever else fits only a part or an example.
                Err(problem) if find::is_meant_as_json(text, matches!(root, Shape::List(_))) => {
                    return Err(Misfit::syntax(problem));
                }
                Err(problem) if found.is_some() && find::has_bare_key(text) => {
                    return Err(Misfit::syntax(problem));
                }
                Err(problem) => Err(Misfit::syntax(problem)),
            };
            match (read, &found) {
                (Ok(value), Some((earlier, _))) if value != *earlier => {
                    return Err(Misfit::two_readings());
                }
                (Ok(value), _) => (found, is_sure) = (Some((value, text)), is_sure || !is_doubtful),
                (Err(raised @ Misfit::Raised(_)), _) => return Err(raised),
                // A faulty answer after a good one is the model's last word.
                (Err(last), Some(_)) if last.is_inside() && text.starts_with('{') => {
                    return Err(last);
                }
                (Err(new), _) => misfit = misfit.filter(Misfit::is_inside).or(Some(new)),
            }
        }
        match (found, misfit) {
            (Some((value, _)), _) if is_sure => Ok(value),
            (Some(_), _) => Err(Misfit::new("should be only JSON, but is a sentence")),
            (None, Some(misfit)) if !matches!(root, Shape::Any) => Err(misfit),
            _ if text.is_empty() && !reply.trim().is_empty() => Err(Misfit::new("holds no answer")),
            _ => self.value(&self.target.schema.root, &quoted(text)),
        }
    }

    /// Reads a whole value, which may be inside a wrapper. A reply is asked for as
    /// `{ "value": ... }` unless its type is an object.
    fn root(&mut self, json: &str, is_reply: bool) -> Result<Value, Misfit> {
        let schema = &*self.target.schema;
        let (root, takes_strings) = (&schema.root, schema.root.takes_strings());
        let inner = find::within_string(json);
        let inner =
            inner.filter(|inner| !takes_strings || (is_reply && find::opens_wrapper(inner)));
        let json = inner.as_deref().unwrap_or(json);
        let Some(given) = Members::of(json)? else { return self.value(root, json) };
        if let (Shape::Declared(index), Some((key, inner))) = (root.required(), given.only()) {
            // A wrapper named after the type may also be a field's name in another case.
            let definition = &schema.types[*index];
            let is_field =
                definition.as_record().is_some_and(|all| all.iter().any(|field| field.name == key));
            if is_like(key, &definition.name) && definition.has_field_like(key) {
                return match (self.value(root, json), self.value(root, inner)) {
                    (Ok(one), Ok(other)) if one != other && !is_field => {
                        Err(Misfit::two_readings())
                    }
                    (whole, wrapped) => Misfit::or(whole, || wrapped),
                };
            }
        }
        // Other keys beside the wrapper's are passed over, unless the type may want them.
        let inner = match root.required() {
            _ if given.len() > 1 && root.takes_objects(schema) => None,
            Shape::Any => given.get("value"),
            _ => given.find("value", |_| false)?,
        };
        let Some(inner) = inner else { return self.value(root, json) };
        let (first, second) =
            if is_reply && !schema.is_object() { (inner, json) } else { (json, inner) };
        let first = self.value(root, first);
        Misfit::or(first, || self.value(root, second))
    }
}
