//! From a Rust type to a script's value.

use std::cell::Cell;
use std::fmt::Display;

use ecko_eval::{Decimal, List, Map, Str, Struct, with_stack};
use serde::ser::{
    SerializeMap, SerializeSeq, SerializeStruct, SerializeStructVariant, SerializeTuple,
    SerializeTupleStruct, SerializeTupleVariant,
};
use serde::{Serialize, Serializer};

use super::{AS_IT_IS, Conversion, Mismatch, Raw, SLOT, is_decimal};

type Result<T = Raw> = std::result::Result<T, Mismatch>;

/// The most room that is made on the word of a size hint, which another format may have read
/// from its input.
const MOST_RESERVED: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(super) struct Writer<'a> {
    conversion: &'a Conversion<'a>,
    /// If there is one, an outermost `Result` gives its contents, and an `Err` sets this.
    failed: Option<&'a Cell<bool>>,
}

impl<'a> Writer<'a> {
    #[inline]
    pub(super) fn new(conversion: &'a Conversion<'a>) -> Writer<'a> {
        Writer { conversion, failed: None }
    }

    #[inline]
    pub(super) fn unwrapping(self, failed: &'a Cell<bool>) -> Writer<'a> {
        Writer { failed: Some(failed), ..self }
    }

    #[inline]
    pub(super) fn write<T: Serialize + ?Sized>(self, value: &T) -> Result {
        let written = value.serialize(self)?;
        match written {
            // A float, if the host has turned on the `serde-float` feature of `rust_decimal`.
            Raw::Str(_) | Raw::Float(_) if is_decimal::<T>() => {
                written.to_string().parse::<Decimal>().map(Raw::from).map_err(Mismatch::new)
            }
            _ => Ok(written),
        }
    }

    #[inline]
    fn part<T: Serialize + ?Sized>(self, value: &T) -> Result {
        with_stack(|| Writer::new(self.conversion).write(value))
    }

    fn variant(self, kind: &'static str, name: &'static str) -> Result<Fields<'a>> {
        Ok(Fields { writer: self, kind, name, fields: Vec::new() })
    }
}

#[inline]
fn int(number: impl TryInto<i64> + Display + Copy) -> Result {
    let too_large = |_| Mismatch::new(format_args!("{number} does not fit in an Int"));
    number.try_into().map(Raw::Int).map_err(too_large)
}

macro_rules! scalars {
    ($($method:ident($value:ident: $kind:ty) $result:expr;)*) => {$(
        #[inline]
        fn $method(self, $value: $kind) -> Result {
            $result
        }
    )*};
}

impl<'a> Serializer for Writer<'a> {
    type Ok = Raw;
    type Error = Mismatch;
    type SerializeSeq = Items<'a>;
    type SerializeTuple = Items<'a>;
    type SerializeTupleStruct = Items<'a>;
    type SerializeTupleVariant = Fields<'a>;
    type SerializeMap = Entries<'a>;
    type SerializeStruct = Entries<'a>;
    type SerializeStructVariant = Fields<'a>;

    scalars! {
        serialize_bool(truth: bool) Ok(truth.into());
        serialize_i8(number: i8) int(number);
        serialize_i16(number: i16) int(number);
        serialize_i32(number: i32) int(number);
        serialize_i64(number: i64) int(number);
        serialize_i128(number: i128) int(number);
        serialize_u8(number: u8) int(number);
        serialize_u16(number: u16) int(number);
        serialize_u32(number: u32) int(number);
        serialize_u64(number: u64) int(number);
        serialize_u128(number: u128) int(number);
        serialize_f32(number: f32) Ok(f64::from(number).into());
        serialize_f64(number: f64) Ok(number.into());
        serialize_char(letter: char) Ok(letter.into());
        serialize_str(text: &str) Ok(text.into());
        serialize_bytes(bytes: &[u8]) Ok(Raw::Bytes(bytes.into()));
        serialize_unit_struct(_name: &'static str) Ok(Raw::Null);
    }

    #[inline]
    fn serialize_none(self) -> Result {
        Ok(Raw::Null)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        self.write(value)
    }

    #[inline]
    fn serialize_unit(self) -> Result {
        Ok(Raw::Null)
    }

    fn serialize_unit_variant(self, kind: &'static str, _: u32, name: &'static str) -> Result {
        self.variant(kind, name)?.finish()
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Result {
        if name != AS_IT_IS {
            return self.write(value);
        }
        SLOT.set(Some(Default::default()));
        let asked = self.write(value);
        let (value, origin) = SLOT.take().unwrap_or_default();
        asked.and_then(|_| self.conversion.admit(&value, &origin))
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        kind: &'static str,
        _: u32,
        name: &'static str,
        value: &T,
    ) -> Result {
        match (kind, name, self.failed) {
            ("Result", "Ok", Some(_)) => self.write(value),
            ("Result", "Err", Some(failed)) => {
                failed.set(true);
                self.part(value)
            }
            _ => {
                // The names that the predeclared variants give their one field.
                let field = if name == "Err" { "error" } else { "value" };
                let mut variant = self.variant(kind, name)?;
                variant.add(field.into(), value)?;
                variant.finish()
            }
        }
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Items<'a>> {
        Ok(Items { writer: self, list: List::with_capacity(len.unwrap_or(0).min(MOST_RESERVED)) })
    }

    fn serialize_tuple(self, len: usize) -> Result<Items<'a>> {
        self.serialize_seq(Some(len))
    }

    fn serialize_tuple_struct(self, _: &str, len: usize) -> Result<Items<'a>> {
        self.serialize_seq(Some(len))
    }

    fn serialize_tuple_variant(
        self,
        kind: &'static str,
        _: u32,
        name: &'static str,
        _: usize,
    ) -> Result<Fields<'a>> {
        self.variant(kind, name)
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Entries<'a>> {
        let map = Map::with_capacity(len.unwrap_or(0).min(MOST_RESERVED));
        Ok(Entries { writer: self, map, key: Str::default() })
    }

    fn serialize_struct(self, _: &str, len: usize) -> Result<Entries<'a>> {
        self.serialize_map(Some(len))
    }

    fn serialize_struct_variant(
        self,
        kind: &'static str,
        _: u32,
        name: &'static str,
        _: usize,
    ) -> Result<Fields<'a>> {
        self.variant(kind, name)
    }
}

pub(super) struct Items<'a> {
    writer: Writer<'a>,
    list: List,
}

macro_rules! item_writers {
    ($($writes:ident $method:ident)*) => {$(
        impl $writes for Items<'_> {
            type Ok = Raw;
            type Error = Mismatch;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
                let at = |mismatch: Mismatch| mismatch.within(format_args!("[{}]", self.list.len()));
                let item = self.writer.part(value).map_err(at)?;
                self.list.push(item);
                Ok(())
            }

            fn end(self) -> Result {
                Ok(self.list.into())
            }
        }
    )*};
}

item_writers! {
    SerializeSeq serialize_element
    SerializeTuple serialize_element
    SerializeTupleStruct serialize_field
}

pub(super) struct Entries<'a> {
    writer: Writer<'a>,
    map: Map,
    key: Str,
}

impl SerializeMap for Entries<'_> {
    type Ok = Raw;
    type Error = Mismatch;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.key = match self.writer.part(key)? {
            Raw::Str(text) => text,
            key @ (Raw::Int(_) | Raw::Decimal(_) | Raw::True | Raw::False) => {
                key.to_string().into()
            }
            Raw::Struct(record) if record.values().is_empty() => record.variant().name.clone(),
            other => return Err(Mismatch::expected("a key that can be a String", &other)),
        };
        Ok(())
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let key = std::mem::take(&mut self.key);
        let at = |mismatch: Mismatch| mismatch.within(format_args!(".{key}"));
        let value = self.writer.part(value).map_err(at)?;
        self.map.insert(key, value);
        Ok(())
    }

    fn end(self) -> Result {
        Ok(self.map.into())
    }
}

impl SerializeStruct for Entries<'_> {
    type Ok = Raw;
    type Error = Mismatch;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Result<()> {
        self.key = name.into();
        self.serialize_value(value)
    }

    fn end(self) -> Result {
        SerializeMap::end(self)
    }
}

/// The variant `name` of the enum `kind`.
pub(super) struct Fields<'a> {
    writer: Writer<'a>,
    kind: &'static str,
    name: &'static str,
    fields: Vec<(Str, Raw)>,
}

impl Fields<'_> {
    fn add<T: Serialize + ?Sized>(&mut self, name: Str, value: &T) -> Result<()> {
        let at = |mismatch: Mismatch| mismatch.within(format_args!(".{name}"));
        let value = self.writer.part(value).map_err(at)?;
        self.fields.push((name, value));
        Ok(())
    }

    fn finish(self) -> Result {
        Ok(Struct::undeclared(self.kind, self.name, self.fields).into())
    }
}

impl SerializeTupleVariant for Fields<'_> {
    type Ok = Raw;
    type Error = Mismatch;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        self.add(format!("_{}", self.fields.len()).into(), value)
    }

    fn end(self) -> Result {
        self.finish()
    }
}

impl SerializeStructVariant for Fields<'_> {
    type Ok = Raw;
    type Error = Mismatch;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Result<()> {
        self.add(name.into(), value)
    }

    fn end(self) -> Result {
        self.finish()
    }
}
