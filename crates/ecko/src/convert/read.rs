//! From a script's value to a Rust type.

use std::fmt::Display;
use std::sync::Arc;

use ecko_eval::{Str, Struct};
use serde::de::value::{MapAccessDeserializer, SeqDeserializer};
use serde::de::{
    DeserializeSeed, EnumAccess, Error, IntoDeserializer, MapAccess, SeqAccess, VariantAccess,
    Visitor,
};
use serde::{Deserializer, forward_to_deserialize_any};

use super::{AS_IT_IS, Conversion, Mismatch, Raw, SLOT, is_decimal};

type Result<T> = std::result::Result<T, Mismatch>;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    conversion: &'a Conversion<'a>,
    value: &'a Raw,
    depth: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn new(conversion: &'a Conversion<'a>, value: &'a Raw) -> Reader<'a> {
        Reader { conversion, value, depth: 0 }
    }

    #[inline]
    fn part<'b>(self, value: &'b Raw) -> Reader<'b>
    where
        'a: 'b,
    {
        Reader { conversion: self.conversion, value, depth: self.depth + 1 }
    }

    fn refuse<T>(self, wanted: impl Display) -> Result<T> {
        Err(Mismatch::expected(wanted, self.value))
    }

    /// Reads a collection of `len` parts. Depth is limited since the host's own type will be
    /// dropped, cloned and printed by plain recursion.
    #[inline]
    fn descend<T>(self, len: usize, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let limit = self.conversion.limit(|limits| limits.parse_depth);
        if self.depth >= limit {
            return Err(Mismatch::new(format_args!("it nests more than {limit} deep")));
        }
        self.conversion.count_items(len)?;
        ecko_eval::with_stack(read)
    }

    fn items<'de, V: Visitor<'de>>(self, items: &[Raw], visitor: V) -> Result<V::Value> {
        self.descend(items.len(), || {
            let mut access = Items { reader: self, items, position: 0 };
            let value = visitor.visit_seq(&mut access)?;
            if access.position < items.len() {
                let wanted = access.position;
                return Err(Mismatch::new(format_args!(
                    "expected {wanted} items, got {}",
                    items.len()
                )));
            }
            Ok(value)
        })
    }

    /// Reads a sequence that is not stored as values.
    fn numbers<'de, V: Visitor<'de>, N: IntoDeserializer<'de, Mismatch>>(
        self,
        numbers: impl ExactSizeIterator<Item = N>,
        visitor: V,
    ) -> Result<V::Value> {
        self.conversion.count(numbers.len().saturating_mul(size_of::<N>()))?;
        SeqDeserializer::new(numbers).deserialize_any(visitor)
    }

    fn entries<'de, V: Visitor<'de>>(
        self,
        entries: impl ExactSizeIterator<Item = (&'a Str, &'a Raw)>,
        visitor: V,
    ) -> Result<V::Value> {
        self.descend(entries.len() * 2, || {
            visitor.visit_map(Entries { reader: self, entries, current: None })
        })
    }

    fn fields<'de, V: Visitor<'de>>(self, record: &'a Struct, visitor: V) -> Result<V::Value> {
        self.entries(record.variant().fields.iter().zip(record.values()), visitor)
    }

    /// A record is its fields. A variant looks as serde's own do: its name, or `{ name: contents }`.
    fn any_struct<'de, V: Visitor<'de>>(self, record: &'a Struct, visitor: V) -> Result<V::Value> {
        let variant = record.variant();
        if variant.type_name == variant.name.as_str() {
            return self.fields(record, visitor);
        }
        let contents = match (variant.fields.first().map(Str::as_str), record.values()) {
            (None, _) => return visitor.visit_str(&variant.name),
            (Some("value" | "error"), [only]) => only.clone(),
            (Some("_0"), values) => Raw::List(values.into()),
            (_, values) => {
                Raw::Map(variant.fields.iter().cloned().zip(values.iter().cloned()).collect())
            }
        };
        let reader = Reader { value: &contents, ..self };
        reader.entries([(&variant.name, &contents)].into_iter(), visitor)
    }
}

macro_rules! ints {
    ($($method:ident $visit:ident $kind:ty;)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let Raw::Int(number) = *self.value else { return self.refuse("Int") };
            match <$kind>::try_from(number).ok() {
                Some(number) => visitor.$visit(number),
                None => Err(out_of_range(<$kind>::MIN as i128, <$kind>::MAX as u128, number)),
            }
        }
    )*};
}

#[cold]
fn out_of_range(least: i128, most: u128, got: i64) -> Mismatch {
    Mismatch::new(if most >= i64::MAX as u128 {
        format!("expected an Int of at least {least}, got {got}")
    } else {
        format!("expected an Int from {least} to {most}, got {got}")
    })
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Raw::Null => visitor.visit_unit(),
            Raw::False | Raw::True => self.deserialize_bool(visitor),
            Raw::Int(number) => visitor.visit_i64(*number),
            Raw::Float(number) => visitor.visit_f64(number.get()),
            // As text, which loses no digit and is what decimal types read.
            Raw::Decimal(number) => visitor.visit_string(number.to_string()),
            Raw::Str(_) => self.deserialize_str(visitor),
            Raw::Bytes(_) => self.deserialize_bytes(visitor),
            Raw::List(_) | Raw::Range(_) => self.deserialize_seq(visitor),
            Raw::Map(_) => self.deserialize_map(visitor),
            Raw::Struct(record) => self.any_struct(record, visitor),
            _ => self.refuse("plain data"),
        }
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.value.as_bool().map_or_else(|| self.refuse("Bool"), |truth| visitor.visit_bool(truth))
    }

    ints! {
        deserialize_i8 visit_i8 i8; deserialize_i16 visit_i16 i16; deserialize_i32 visit_i32 i32;
        deserialize_i64 visit_i64 i64; deserialize_i128 visit_i128 i128;
        deserialize_u8 visit_u8 u8; deserialize_u16 visit_u16 u16; deserialize_u32 visit_u32 u32;
        deserialize_u64 visit_u64 u64; deserialize_u128 visit_u128 u128;
    }

    #[inline]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_f64(visitor)
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.value.as_float().map_or_else(|| self.refuse("Float"), |it| visitor.visit_f64(it))
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let text = match self.value {
            Raw::Str(text) => text,
            // It asks for text if the host has turned on the `serde-str` feature of `rust_decimal`.
            _ if is_decimal::<V::Value>() => return self.deserialize_any(visitor),
            _ => return self.refuse("String"),
        };
        self.conversion.count(text.len())?;
        visitor.visit_str(text)
    }

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let Raw::Bytes(bytes) = self.value else { return self.deserialize_any(visitor) };
        self.conversion.count(bytes.len())?;
        visitor.visit_bytes(bytes)
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_bytes(visitor)
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Raw::Null => visitor.visit_none(),
            Raw::Struct(record) if record.variant().type_name == "Maybe" => {
                match (record.variant().name.as_str(), record.values()) {
                    ("None", []) => visitor.visit_none(),
                    ("Some", [value]) => self.descend(1, || visitor.visit_some(self.part(value))),
                    _ => visitor.visit_some(self),
                }
            }
            _ => visitor.visit_some(self),
        }
    }

    /// A host that asks for `()` has no use for the value, whatever it is.
    #[inline]
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.depth == 0 || self.value.is_null() {
            visitor.visit_unit()
        } else {
            self.refuse("null")
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value> {
        if name != AS_IT_IS {
            return visitor.visit_newtype_struct(self);
        }
        let origin = self.conversion.runtime.map(Arc::downgrade).unwrap_or_default();
        SLOT.set(Some((self.value.clone(), origin)));
        let taken = visitor.visit_unit();
        SLOT.take();
        taken
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Raw::List(list) => self.items(list, visitor),
            Raw::Bytes(bytes) => self.numbers(bytes.iter().copied(), visitor),
            Raw::Range(range) => {
                self.numbers((0..range.len()).map(|at| range.start + at as i64), visitor)
            }
            _ => self.refuse("List"),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value> {
        match self.value {
            Raw::Struct(record) => self.items(record.values(), visitor),
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Raw::Map(map) => self.entries(map.iter(), visitor),
            Raw::Struct(record) => self.fields(record, visitor),
            _ => self.refuse("Map"),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.value {
            Raw::Map(map) => self.entries(map.unordered(), visitor),
            _ => self.deserialize_map(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.value {
            Raw::Struct(record) => visitor.visit_enum(Variant { reader: self, record }),
            Raw::Str(text) => visitor.visit_enum(text.as_str().into_deserializer()),
            Raw::Map(map) if map.len() == 1 => self.descend(2, || {
                let entries = Entries { reader: self, entries: map.unordered(), current: None };
                visitor.visit_enum(MapAccessDeserializer::new(entries))
            }),
            _ => self.refuse(format_args!("{name} ({})", variants.join(", "))),
        }
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }
}

struct Items<'a> {
    reader: Reader<'a>,
    items: &'a [Raw],
    position: usize,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Mismatch;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let position = self.position;
        let Some(item) = self.items.get(position) else { return Ok(None) };
        self.position += 1;
        let read = seed.deserialize(self.reader.part(item));
        read.map(Some).map_err(|mismatch| mismatch.within(format_args!("[{position}]")))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.items.len() - self.position)
    }
}

struct Entries<'a, I> {
    reader: Reader<'a>,
    entries: I,
    current: Option<(&'a Str, &'a Raw)>,
}

impl<'de, 'a, I: ExactSizeIterator<Item = (&'a Str, &'a Raw)>> MapAccess<'de> for Entries<'a, I> {
    type Error = Mismatch;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.current = self.entries.next();
        let Some((key, _)) = self.current else { return Ok(None) };
        self.reader.conversion.count(key.len())?;
        seed.deserialize(Key(key)).map(Some)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        let (key, value) = self.current.ok_or_else(|| Mismatch::new("a value has no key"))?;
        let read = seed.deserialize(self.reader.part(value));
        read.map_err(|mismatch| mismatch.within(format_args!(".{:.60}", key.as_str())))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.entries.len())
    }
}

/// A map's key. Keys are text, so numbers and bools are parsed back out of it.
struct Key<'a>(&'a str);

macro_rules! parsed_keys {
    ($($method:ident $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match self.0.parse() {
                Ok(key) => visitor.$visit(key),
                Err(_) => visitor.visit_str(self.0),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'_> {
    type Error = Mismatch;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.0)
    }

    parsed_keys! {
        deserialize_bool visit_bool deserialize_i8 visit_i64 deserialize_i16 visit_i64
        deserialize_i32 visit_i64 deserialize_i64 visit_i64 deserialize_i128 visit_i64
        deserialize_u8 visit_i64 deserialize_u16 visit_i64 deserialize_u32 visit_i64
        deserialize_u64 visit_i64 deserialize_u128 visit_i64
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(self.0.into_deserializer())
    }

    forward_to_deserialize_any! {
        f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct map
        struct identifier ignored_any
    }
}

struct Variant<'a> {
    reader: Reader<'a>,
    record: &'a Struct,
}

impl<'de> EnumAccess<'de> for Variant<'_> {
    type Error = Mismatch;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self)> {
        Ok((seed.deserialize(Key(&self.record.variant().name))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_> {
    type Error = Mismatch;

    fn unit_variant(self) -> Result<()> {
        match self.record.values().len() {
            0 => Ok(()),
            count => Err(Mismatch::custom(format_args!(
                "expected {} to have no fields, got {count}",
                self.record.variant().name
            ))),
        }
    }

    /// One field is the contents. Any other number are the fields of a struct inside.
    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        let contents = if let [only] = self.record.values() { only } else { self.reader.value };
        self.reader.descend(1, || seed.deserialize(self.reader.part(contents)))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.reader.items(self.record.values(), visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value> {
        self.reader.fields(self.record, visitor)
    }
}
