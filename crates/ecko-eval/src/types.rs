//! Annotations, as they are checked at run time.

use std::fmt;

use ecow::EcoString;

use crate::{Str, Value};

/// What an annotation accepts.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// `Any` and `json`.
    Any,
    /// `Bool`.
    Bool,
    /// `Int`.
    Int,
    /// `Float`, which takes an int too.
    Float,
    /// `Decimal`, which takes an int too.
    Decimal,
    /// `String`.
    String,
    /// `Bytes`.
    Bytes,
    /// `Fn`.
    Function,
    /// `T?`.
    Optional(Box<Type>),
    /// `List<T>`; a bare `List` has `Any`.
    List(Box<Type>),
    /// `Map<K, V>`; a bare `Map` has `Any` for both.
    Map(Box<Type>, Box<Type>),
    /// `{ k: T }`.
    Shape(Vec<(EcoString, Type)>),
    /// A type with variants. `Result<T, E>` is one, whose declaration is unknown.
    Declared(Declared),
}

/// Names a declared type. [`Vm::variants_of`](crate::Vm::variants_of) gives its variants.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Declared {
    /// The name in its declaration.
    pub name: EcoString,
    /// Tells it from types of that name in other files. `None` takes any of them.
    pub(crate) key: Option<u64>,
}

impl Declared {
    /// Whether `variant` is one of this type's.
    #[inline(always)]
    fn names(&self, variant: &crate::Variant) -> bool {
        match self.key {
            Some(key) if variant.type_key != crate::Variant::UNDECLARED => key == variant.type_key,
            _ => self.name == variant.type_name,
        }
    }

    /// Whether the annotation saw no declaration of this name.
    pub fn is_unknown(&self) -> bool {
        self.key.is_none()
    }

    pub(crate) fn new(file: &str, name: &EcoString) -> Declared {
        use std::hash::BuildHasher;
        let key = foldhash::quality::FixedState::default().hash_one((file, name));
        Declared { name: name.clone(), key: Some(key) }
    }

    pub(crate) fn table_key(&self) -> Option<Str> {
        self.key.map(|key| itoa::Buffer::new().format(key).into())
    }
}

/// One check of a container. A value that holds the same part many times at each level is small in
/// memory but huge as a tree, so a long check remembers the shared parts that it has been through.
#[derive(Default)]
struct Walk {
    visits: usize,
    seen: Option<foldhash::HashSet<(*const Type, usize)>>,
}

impl Walk {
    const VISITS_UNREMEMBERED: usize = 1 << 10;

    #[inline(always)]
    fn member(&mut self, kind: &Type, value: &Value) -> bool {
        kind.plainly_accepts(value) || self.has_seen(kind, value) || kind.fits(value, self)
    }

    /// A part that did not fit would have ended the check.
    fn has_seen(&mut self, kind: &Type, value: &Value) -> bool {
        self.visits += 1;
        self.visits > Self::VISITS_UNREMEMBERED
            && matches!(value, Value::List(_) | Value::Map(_))
            && value.count().filter(|count| !count.is_unique()).is_some_and(|count| {
                !self.seen.get_or_insert_default().insert((kind, std::ptr::from_ref(count).addr()))
            })
    }
}

impl Type {
    /// Whether `value` fits.
    #[inline(always)]
    pub fn accepts(&self, value: &Value) -> bool {
        self.plainly_accepts(value) || self.accepts_slowly(value)
    }

    #[inline(always)]
    fn plainly_accepts(&self, value: &Value) -> bool {
        matches!(
            (self, value),
            (Type::Any, _) | (Type::Int, Value::Int(_)) | (Type::Float, Value::Float(_))
        )
    }

    #[inline(never)]
    fn accepts_slowly(&self, value: &Value) -> bool {
        if let (Type::Declared(declared), Value::Struct(record)) = (self, value) {
            return declared.names(record.variant());
        }
        matches!((self, value), (Type::String, Value::Str(_)))
            || self.fits(value, &mut Walk::default())
    }

    fn fits(&self, value: &Value, walk: &mut Walk) -> bool {
        match (self, value) {
            (Type::Bool, Value::True | Value::False)
            | (Type::Float | Type::Decimal, Value::Int(_))
            | (Type::Decimal, Value::Decimal(_))
            | (Type::String, Value::Str(_))
            | (Type::Bytes, Value::Bytes(_))
            | (Type::Function, Value::Function(_))
            | (Type::Optional(_), Value::Null) => true,
            (Type::Optional(inner), _) => inner.plainly_accepts(value) || inner.fits(value, walk),
            (Type::List(item), Value::List(list)) => {
                matches!(**item, Type::Any) || list.iter().all(|value| walk.member(item, value))
            }
            (Type::Map(key, item), Value::Map(map)) => {
                (map.is_empty() || key.accepts(&Value::from("")))
                    && (matches!(**item, Type::Any)
                        || map.unordered().all(|(_, value)| walk.member(item, value)))
            }
            (Type::Shape(fields), Value::Map(_) | Value::Struct(_)) => {
                fields.iter().all(|(name, kind)| {
                    walk.member(
                        kind,
                        crate::ops::member(value, &name.as_str().into()).unwrap_or(&Value::Null),
                    )
                })
            }
            (Type::Declared(declared), Value::Struct(record)) => declared.names(record.variant()),
            _ => false,
        }
    }

    /// The type of the members, if this is a list or map type.
    pub(crate) fn member(&self) -> Option<&Type> {
        match self {
            Type::List(member) => Some(member),
            Type::Map(key, member) if matches!(**key, Type::Any | Type::String) => Some(member),
            Type::Optional(inner) => inner.member(),
            _ => None,
        }
    }

    /// Whether a collection that fits goes on fitting, whatever is put in it.
    pub(crate) fn ignores_members(&self) -> bool {
        matches!(self.member().unwrap_or(self), Type::Any) || *self == Type::String
    }

    /// What `value` is, for a message that says it does not fit.
    pub(crate) fn describe_misfit(&self, value: &Value) -> String {
        match (self, value) {
            (Type::Optional(inner), _) => inner.describe_misfit(value),
            (Type::List(item), Value::List(list)) => match list
                .iter()
                .position(|v| !item.accepts(v))
            {
                Some(at) => format!("list with {} at index {at}", item.describe_misfit(&list[at])),
                None => "list".to_owned(),
            },
            (Type::Map(_, item), Value::Map(map)) => {
                match map.iter().find(|(_, v)| !item.accepts(v)) {
                    Some((key, value)) => {
                        format!("map with {} at '{key}'", item.describe_misfit(value))
                    }
                    None => "map".to_owned(),
                }
            }
            (Type::Declared(_), Value::Struct(record)) => record.variant().name.to_string(),
            (Type::Declared(Declared { name, key: None }), _)
                if let Some(meant) = ecko_check::type_meant(name) =>
            {
                format!("{} - there is no type `{name}`: write `{meant}`", value.type_name())
            }
            _ => value.type_name().to_owned(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Function => out.write_str("Fn"),
            Type::Optional(inner) => write!(out, "{inner}?"),
            Type::List(item) if **item == Type::Any => out.write_str("List"),
            Type::List(item) => write!(out, "List<{item}>"),
            Type::Map(key, item) if **key == Type::Any && **item == Type::Any => {
                out.write_str("Map")
            }
            Type::Map(key, item) => write!(out, "Map<{key}, {item}>"),
            Type::Shape(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|(name, kind)| format!("{name}: {kind}")).collect();
                write!(out, "{{ {} }}", fields.join(", "))
            }
            Type::Declared(declared) => out.write_str(&declared.name),
            simple => write!(out, "{simple:?}"),
        }
    }
}
