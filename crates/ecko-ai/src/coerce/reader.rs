//! Makes a value of valid JSON, as a type directs.
//!
//! JSON is taken apart one level at a time. So a number is still its digits when it is known
//! whether an int, a float or a decimal is wanted. No part is read twice in search of a reading
//! that fits, which keeps the work within the length times the limit on depth.

use std::borrow::Cow;

use base64::Engine;
use ecko_eval::{Bytes, Decimal, List, Map, Result, Str, Value, Vm};
use serde_json::value::RawValue;

use super::find;
use super::members::{Members, is_like};
use super::misfit::Misfit;
use crate::schema::{Definition, Field, Schema, Shape, Target, Variant};

/// The key that names an object's variant.
const TAG: &str = "__type__";
/// The values between two looks for a reason to stop.
const POLL_EVERY: u32 = 1024;

pub(super) fn string(json: &str) -> Option<String> {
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

impl Shape {
    /// What it is apart from allowing null.
    pub(super) fn required(&self) -> &Shape {
        match self {
            Shape::Optional(inner) => inner.required(),
            _ => self,
        }
    }

    /// Whether any string fits, so that JSON inside one has to stay text.
    pub(super) fn takes_strings(&self) -> bool {
        matches!(self.required(), Shape::String | Shape::Any)
    }

    pub(super) fn takes_objects(&self, schema: &Schema) -> bool {
        match self.required() {
            Shape::Declared(index) => !schema.types[*index].is_enum(),
            other => matches!(other, Shape::Any | Shape::Map(_) | Shape::Object(_)),
        }
    }
}

impl Definition {
    pub(super) fn has_field_like(&self, key: &str) -> bool {
        let mut fields = self.variants.iter().flat_map(|variant| &variant.fields);
        fields.any(|field| is_like(&field.name, key))
    }

    /// The position of the variant called `name`, or of the only one whose name is like it.
    fn variant_named(&self, name: &str) -> Option<usize> {
        let variants = || self.variants.iter().enumerate();
        // A sign, as in the grade `A-`, joins no words.
        let is_signed = name.starts_with('-') || name.ends_with('-');
        let mut alike =
            variants().filter(|(_, variant)| !is_signed && is_like(&variant.name, name));
        let exact = variants().find(|(_, variant)| variant.name == name);
        exact
            .or_else(|| alike.next().filter(|_| alike.next().is_none()))
            .map(|(position, _)| position)
    }
}

pub(super) struct Reader<'a> {
    pub target: &'a Target,
    vm: &'a mut Vm,
    depth_left: usize,
    ticks: u32,
}

impl<'a> Reader<'a> {
    pub fn new(target: &'a Target, vm: &'a mut Vm) -> Reader<'a> {
        Reader { target, depth_left: vm.runtime().limits().parse_depth, vm, ticks: 0 }
    }

    /// Counts a piece of work, and raises now and then if the script has to stop.
    pub fn tick(&mut self) -> Result<()> {
        self.ticks = (self.ticks + 1) % POLL_EVERY;
        if self.ticks == 0 { self.vm.poll() } else { Ok(()) }
    }

    /// `json` is valid, and has no space around it.
    pub fn value(&mut self, shape: &Shape, json: &str) -> Result<Value, Misfit> {
        let is_nested =
            matches!(shape, Shape::List(_) | Shape::Map(_) | Shape::Object(_) | Shape::Declared(_));
        let inner = is_nested.then(|| find::within_string(json)).flatten();
        let json = inner.as_deref().unwrap_or(json);
        let (wanted, value) = match shape {
            Shape::Optional(_) if json == "null" => return Ok(Value::Null),
            Shape::Optional(inner) => return self.value(inner, json),
            Shape::Declared(index) => return self.declared(*index, json),
            Shape::Any => return self.untyped(json),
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
            Shape::List(item) => ("an array", self.list(item, json)?),
            Shape::Map(item) => {
                ("an object", Members::of(json)?.map(|given| self.map(item, &given)).transpose()?)
            }
            Shape::Object(fields) => {
                let values =
                    Members::of(json)?.map(|given| self.fields(fields, &given)).transpose()?;
                ("an object", values.map(|values| Map::from_iter(values).into()))
            }
        };
        value.ok_or_else(|| Misfit::expected(wanted, json))
    }

    /// A whole number that no int holds becomes a decimal, since a float would round it.
    fn untyped(&mut self, json: &str) -> Result<Value, Misfit> {
        match json.as_bytes()[0] {
            b'{' => self.map(&Shape::Any, &Members::of(json)?.unwrap_or_default()),
            b'[' => Ok(self.list(&Shape::Any, json)?.into()),
            b'"' => self.value(&Shape::String, json),
            b't' | b'f' => Ok((json == "true").into()),
            b'n' => Ok(Value::Null),
            _ if json.contains(['.', 'e', 'E']) => self.value(&Shape::Float, json),
            _ => {
                json.parse::<i64>().map(Value::from).or_else(|_| self.value(&Shape::Decimal, json))
            }
        }
    }

    fn member(
        &mut self,
        shape: &Shape,
        json: &str,
        step: impl FnOnce() -> String,
    ) -> Result<Value, Misfit> {
        if self.depth_left == 0 {
            return Err(Misfit::new("is nested too deeply"));
        }
        self.tick()?;
        self.depth_left -= 1;
        let value = ecko_eval::with_stack(|| self.value(shape, json));
        self.depth_left += 1;
        value.map_err(|misfit| misfit.within(step()))
    }

    fn list(&mut self, item: &Shape, json: &str) -> Result<Option<Value>, Misfit> {
        // A list of some type may come in a wrapper named after that type.
        let json = match (item.required(), Members::of(json)?.as_ref().and_then(Members::only)) {
            (Shape::Declared(index), Some((key, inner))) => {
                let name = &self.target.schema.types[*index].name;
                let is_named =
                    ["", "s", "es", "list"].iter().any(|end| is_like(key, &format!("{name}{end}")));
                if is_named { inner } else { json }
            }
            _ => json,
        };
        let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) else { return Ok(None) };
        self.vm.runtime().reserve_items(items.len())?;
        let value =
            |(index, json): (_, &RawValue)| self.member(item, json.get(), || format!("[{index}]"));
        Ok(Some(items.into_iter().enumerate().map(value).collect::<Result<List, _>>()?.into()))
    }

    fn map(&mut self, item: &Shape, given: &Members) -> Result<Value, Misfit> {
        self.vm.runtime().reserve_items(given.len())?;
        let mut map = Map::with_capacity(given.len());
        for (key, json) in given.iter() {
            map.insert(key, self.member(item, json, || format!(".{}", Misfit::cut(key)))?);
        }
        Ok(map.into())
    }

    pub fn fields(
        &mut self,
        fields: &[Field],
        given: &Members,
    ) -> Result<Vec<(Str, Value)>, Misfit> {
        let is_taken = |key: &str| key == TAG || fields.iter().any(|field| field.name == key);
        let found = fields.iter().map(|field| given.find(&field.name, is_taken));
        let found = found.collect::<Result<Vec<_>, _>>()?;
        // Such an object is about something else, though it may lack no field that is required.
        let is_foreign = !fields.is_empty() && found.iter().all(Option::is_none);
        if let Some(key) = given.keys().find(|key| is_foreign && *key != TAG) {
            let names = fields.iter().map(|field| format!("`{}`", field.name)).collect::<Vec<_>>();
            let (key, names) = (Misfit::cut(key), names.join(", "));
            return Err(Misfit::new(format!("has the key `{key}`, but none of {names}")));
        }
        let mut values = Vec::with_capacity(fields.len());
        for (field, json) in fields.iter().zip(found) {
            let step = || format!(".{}", field.name);
            let is_absent = |field: &Field| given.get(&field.name).is_none();
            let is_rival = |other: &Field| {
                other.name != field.name && is_absent(other) && is_like(&other.name, &field.name)
            };
            let takes_null = matches!(field.shape, Shape::Optional(_) | Shape::Any);
            let value = match json {
                Some(_) if is_absent(field) && fields.iter().any(is_rival) => {
                    return Err(Misfit::new("has to be spelled exactly").within(step()));
                }
                None if field.has_default => continue,
                // Strict mode has no way to leave a field out but to make it null.
                Some("null") if field.has_default && !takes_null => continue,
                Some(json) => self.member(&field.shape, json, step)?,
                None if matches!(field.shape, Shape::Optional(_)) => Value::Null,
                None => return Err(Misfit::new("is missing").within(step())),
            };
            values.push((field.name.as_str().into(), value));
        }
        Ok(values)
    }

    fn declared(&mut self, index: usize, json: &str) -> Result<Value, Misfit> {
        let definition = &self.target.schema.types[index];
        let given = Members::of(json)?;
        // A wrapper is named after the type or the variant, and is no field's name.
        let wrapper = given.as_ref().and_then(Members::only);
        if let Some((key, inner)) =
            wrapper.filter(|(key, _)| *key != TAG && !definition.has_field_like(key))
        {
            if is_like(key, &definition.name) {
                return self.member(&Shape::Declared(index), inner, || format!(".{key}"));
            }
            if let Some((position, given)) = definition.variant_named(key).zip(Members::of(inner)?)
            {
                return self.construct(index, position, &given);
            }
        }
        if definition.as_record().is_some() {
            return self.construct(
                index,
                0,
                &given.ok_or_else(|| Misfit::expected("an object", json))?,
            );
        }
        let given = given.unwrap_or_default();
        let tag = given.find(TAG, |key| definition.has_field_like(key))?;
        let position = definition.variant_named(&scalar(tag.unwrap_or(json))).ok_or_else(|| {
            let tagged = if definition.is_enum() { "" } else { "an object whose `__type__` is " };
            let names = definition.variants.iter().map(|Variant { name, .. }| name.as_str());
            Misfit::expected(
                &format!("{tagged}one of {}", names.collect::<Vec<_>>().join(", ")),
                json,
            )
        })?;
        self.construct(index, position, &given)
    }

    fn construct(
        &mut self,
        index: usize,
        position: usize,
        given: &Members,
    ) -> Result<Value, Misfit> {
        let target = self.target;
        match &target.constructors[index][position] {
            Value::Function(constructor) => {
                let values =
                    self.fields(&target.schema.types[index].variants[position].fields, given)?;
                Ok(self.vm.call_named(constructor, Vec::new(), values)?)
            }
            fieldless => Ok(fieldless.clone()),
        }
    }
}
