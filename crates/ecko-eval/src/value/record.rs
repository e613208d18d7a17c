//! Records and variants.

use ecko_syntax::Location;
use ecow::EcoString;

use super::{Position, Str, Value};
use crate::check::Check;
use crate::heap::{Array, Shared};
use crate::types::Type;

/// What the structs of one variant have in common.
pub struct Variant {
    /// The variant's name.
    pub name: Str,
    /// The name of its type.
    pub type_name: EcoString,
    /// Tells its type from one of the same name in another file.
    pub(crate) type_key: u64,
    /// The field names in declared order.
    pub fields: Box<[Str]>,
    /// The type of each field.
    pub types: Box<[Type]>,
    /// Where each field is declared, if a script has done that.
    pub(crate) places: Box<[Location]>,
    pub(crate) checks: Box<[Check]>,
    /// The `##` comment above it. A record has only that of its type.
    pub description: Option<String>,
    /// The `##` comment above its type.
    pub type_description: Option<String>,
}

impl Variant {
    pub(crate) const UNDECLARED: u64 = 0;
}

/// A value of a declared type.
#[derive(Clone)]
#[repr(transparent)]
pub struct Struct(pub(crate) Array<Shared<Variant>, Value>);

impl Struct {
    /// A variant that no script has declared, such as one of a host's enums. It fits any annotation
    /// that names `type_name`.
    pub fn undeclared(type_name: &str, name: &str, fields: Vec<(Str, Value)>) -> Struct {
        let variant = Variant {
            name: name.into(),
            type_name: type_name.into(),
            type_key: Variant::UNDECLARED,
            fields: fields.iter().map(|(name, _)| name.clone()).collect(),
            types: fields.iter().map(|_| Type::Any).collect(),
            places: Box::default(),
            checks: fields.iter().map(|_| Check::new(&Type::Any, true)).collect(),
            description: None,
            type_description: None,
        };
        Struct(Array::build(Shared::new(variant), fields.len(), |block| {
            fields.into_iter().for_each(|(_, value)| block.push(value))
        }))
    }

    /// Its variant.
    #[inline(always)]
    pub fn variant(&self) -> &Variant {
        self.0.head()
    }

    /// The field values in declared order.
    #[inline(always)]
    pub fn values(&self) -> &[Value] {
        self.0.items()
    }

    #[inline]
    pub(crate) fn position(&self, field: &Str) -> Option<usize> {
        let names = || self.variant().fields.iter();
        // Within one file, equal names are the same word.
        let same_word = names().position(|name| name.bits() == field.bits());
        same_word.or_else(|| names().position(|name| name == field))
    }

    /// [`Struct::position`], looking first where `cache` says.
    #[inline(always)]
    pub(crate) fn position_cached(&self, field: &Str, cache: Option<&Position>) -> Option<usize> {
        #[cold]
        fn search(record: &Struct, field: &Str, cache: Option<&Position>) -> Option<usize> {
            let position = record.position(field)?;
            cache.inspect(|cache| cache.set(position));
            Some(position)
        }
        let known = cache.map(Position::get).filter(|&at| self.probe(at, field).is_some());
        known.or_else(|| search(self, field, cache))
    }

    /// The field at `position`, if its name is this very word.
    #[inline(always)]
    pub(crate) fn probe(&self, position: usize, field: &Str) -> Option<&Value> {
        let (name, value) = self.field_at(position)?;
        (name.bits() == field.bits()).then_some(value)
    }

    /// The value of `field`.
    pub fn find(&self, field: &Str) -> Option<&Value> {
        self.position(field).map(|position| &self.values()[position])
    }

    /// [`Struct::find`] for plain text.
    pub(crate) fn get(&self, field: &str) -> Option<&Value> {
        self.values().get(self.variant().fields.iter().position(|name| **name == *field)?)
    }

    /// The fields in code point order of their names, which is the order that scripts see.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Str, &Value)> {
        let mut fields: Vec<_> = self.variant().fields.iter().zip(self.values()).collect();
        fields.sort_unstable_by_key(|&(name, _)| name);
        fields.into_iter()
    }
}
