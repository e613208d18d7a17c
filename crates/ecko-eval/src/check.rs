//! Annotations in the form that is quickest to test.

use std::hash::BuildHasher;
use std::sync::Arc;

use ecow::EcoString;

use crate::value::{Position, Ref, Tag};
use crate::{Declared, Str, Type, Value};

/// Stands for no declared type. Keys are hashes, so as with any two of them, a clash is negligible.
const NO_KEY: u64 = u64::MAX;

/// A compiled [`Type`].
#[derive(Clone)]
pub(crate) struct Check {
    /// A bit for each tag whose values all fit.
    tags: u32,
    /// The key of the declared type that fits, or [`NO_KEY`]. Its structs need no further test.
    type_key: u64,
    /// What decides for a value with any other tag.
    inside: Inside,
    /// A hash of the type, by which a summary knows it from equal checks made elsewhere.
    fingerprint: u64,
    /// Off in the reference mode, which checks every member of a collection every time.
    is_specialised: bool,
}

#[derive(Clone)]
enum Inside {
    Nothing,
    Declared(Declared),
    List(Arc<Check>),
    Map(Arc<Check>),
    /// A map whose keys are to be something other than strings.
    EmptyMap,
    Shape(Arc<[Field]>),
    /// A list, map or struct whose members all fit.
    Members(Arc<Check>),
}

/// A field of a shape. It holds no block, since a summary takes it to any thread.
struct Field {
    name: EcoString,
    inline_name: Option<Str>,
    position: Position,
    check: Check,
}

impl Field {
    #[inline(always)]
    fn fits(&self, container: &Value) -> bool {
        let found = match (container, &self.inline_name) {
            (Value::Map(map), Some(name)) => map
                .probe(self.position.get(), name)
                .or_else(|| map.find_cached(name, &self.position)),
            (Value::Map(map), None) => map.get(&self.name),
            (Value::Struct(record), _) => record.get(&self.name),
            _ => None,
        };
        self.check.accepts(found.unwrap_or(&Value::Null))
    }
}

impl Check {
    #[allow(clippy::arc_with_non_send_sync)]
    pub(crate) fn new(kind: &Type, is_specialised: bool) -> Check {
        let compile = |kind| Check::new(kind, is_specialised);
        let (tags, inside) = match kind {
            Type::Any => (u32::MAX, Inside::Nothing),
            Type::Bool => (Tag::BOOL, Inside::Nothing),
            Type::Int => (Tag::INT, Inside::Nothing),
            Type::Float => (Tag::FLOAT | Tag::INT, Inside::Nothing),
            Type::Decimal => (Tag::DECIMAL | Tag::INT, Inside::Nothing),
            Type::String => (Tag::STRING, Inside::Nothing),
            Type::Bytes => (Tag::BYTES, Inside::Nothing),
            Type::Function => (Tag::FUNCTION, Inside::Nothing),
            Type::Optional(inner) => {
                let inner = compile(inner);
                (inner.tags | Tag::NULL, inner.inside)
            }
            Type::List(item) if **item == Type::Any => (Tag::LIST, Inside::Nothing),
            Type::List(item) => (0, Inside::List(Arc::new(compile(item)))),
            Type::Map(key, _) if compile(key).tags & Tag::STRING == 0 => (0, Inside::EmptyMap),
            Type::Map(_, item) if **item == Type::Any => (Tag::MAP, Inside::Nothing),
            Type::Map(_, item) => (0, Inside::Map(Arc::new(compile(item)))),
            Type::Shape(fields) => {
                let fields = fields.iter().map(|(name, kind)| Field {
                    name: name.clone(),
                    inline_name: Str::inline(name),
                    position: Position::default(),
                    check: compile(kind),
                });
                (0, Inside::Shape(fields.collect()))
            }
            Type::Declared(declared) => (0, Inside::Declared(declared.clone())),
        };
        let fingerprint = foldhash::quality::FixedState::default().hash_one((kind, is_specialised));
        let type_key = if let Inside::Declared(declared) = &inside { declared.key } else { None };
        Check { tags, type_key: type_key.unwrap_or(NO_KEY), inside, fingerprint, is_specialised }
    }

    /// Accepts only values that are equal to themselves: those with no float, which could be NaN,
    /// and with no more than `depth` levels.
    #[allow(clippy::arc_with_non_send_sync)]
    pub(crate) fn self_equal(depth: u64) -> Check {
        let members = |depth| Inside::Members(Arc::new(Check::self_equal(depth)));
        Check {
            tags: Tag::NULL | Tag::BOOL | Tag::INT | Tag::DECIMAL | Tag::STRING | Tag::BYTES,
            type_key: NO_KEY,
            inside: depth.checked_sub(1).map_or(Inside::Nothing, members),
            fingerprint: depth,
            is_specialised: true,
        }
    }

    #[inline(always)]
    pub(crate) fn accepts(&self, value: &Value) -> bool {
        self.accepts_at_once(value) || self.accepts_inside(value.borrowed())
    }

    /// Whether `value` fits, going by its type alone.
    #[inline(always)]
    pub(crate) fn accepts_at_once(&self, value: &Value) -> bool {
        self.accepts_all_like(value)
            || matches!(value, Value::Struct(record) if record.variant().type_key == self.type_key)
    }

    /// Whether every value of the same type as `value` fits, whatever it holds.
    #[inline(always)]
    pub(crate) fn accepts_all_like(&self, value: &Value) -> bool {
        Tag::is_among(value, self.tags)
    }

    #[inline(never)]
    fn accepts_inside(&self, value: Ref) -> bool {
        let is_known = match (&self.inside, &*value) {
            (Inside::List(item), Value::List(list)) => list.0.plainly_fits(item),
            (Inside::Map(item), Value::Map(map)) => map.0.plainly_fits(item),
            _ => false,
        };
        is_known || self.accepts_generally(value)
    }

    #[inline(never)]
    fn accepts_generally(&self, value: Ref) -> bool {
        match (&self.inside, &*value) {
            (Inside::Declared(declared), Value::Struct(record)) => declared.names(record.variant()),
            (Inside::Declared(declared), Value::Handle(_)) => declared.names_instance(&value),
            (Inside::List(item) | Inside::Members(item), Value::List(list)) => list.0.all_fit(item),
            (Inside::Map(item) | Inside::Members(item), Value::Map(map)) => map.0.all_fit(item),
            (Inside::Members(item), Value::Struct(record)) => {
                record.values().iter().all(|field| item.accepts(field))
            }
            (Inside::EmptyMap, Value::Map(map)) => map.is_empty(),
            (Inside::Shape(fields), Value::Map(_) | Value::Struct(_)) => {
                fields.iter().all(|field| field.fits(&value))
            }
            _ => false,
        }
    }

    pub(crate) fn tags(&self) -> u32 {
        self.tags
    }

    pub(crate) fn type_key(&self) -> u64 {
        self.type_key
    }

    #[inline(always)]
    pub(crate) fn is_same(&self, other: &Check) -> bool {
        self.fingerprint == other.fingerprint
    }

    pub(crate) fn has_members(&self) -> bool {
        matches!(self.inside, Inside::List(_) | Inside::Map(_) | Inside::Shape(_))
    }

    pub(crate) fn is_specialised(&self) -> bool {
        self.is_specialised
    }

    /// What every member has to fit, if this is a list or map type that says.
    pub(crate) fn member(&self) -> Option<&Check> {
        if let Inside::List(member) | Inside::Map(member) = &self.inside {
            Some(member)
        } else {
            None
        }
    }

    /// Whether a value that fits still does after `fits` has been found to hold of what its part
    /// under `key` has to fit. A struct checks its own fields.
    pub(crate) fn allows_part(&self, key: &Value, fits: impl Fn(&Check) -> bool) -> bool {
        match &self.inside {
            Inside::Declared(_) => true,
            Inside::List(member) | Inside::Map(member) => fits(member),
            Inside::Shape(fields) => {
                let is_it = |field: &&Field| key.as_str() == Some(&field.name);
                fields.iter().filter(is_it).all(|field| fits(&field.check))
            }
            Inside::Nothing | Inside::EmptyMap | Inside::Members(_) => false,
        }
    }
}
