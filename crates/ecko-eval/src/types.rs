//! Annotations, as they are checked at run time.

use std::fmt;

use ecow::EcoString;

use crate::check::Check;
use crate::{Str, Value};

/// What an annotation accepts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    pub(crate) fn names(&self, variant: &crate::Variant) -> bool {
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

    /// The type of a variant that a script has declared.
    pub(crate) fn of(variant: &crate::Variant) -> Declared {
        Declared { name: variant.type_name.clone(), key: Some(variant.type_key) }
    }

    pub(crate) fn table_key(&self) -> Option<Str> {
        self.key.map(|key| itoa::Buffer::new().format(key).into())
    }
}

impl Type {
    /// Whether `value` fits.
    pub fn accepts(&self, value: &Value) -> bool {
        Check::new(self, true).accepts(value)
    }

    /// What `value` is, for a message that says it does not fit.
    pub(crate) fn describe_misfit(&self, value: &Value) -> String {
        match (self, value) {
            (Type::Optional(inner), _) => inner.describe_misfit(value),
            (Type::List(item), Value::List(list)) => {
                let check = Check::new(item, true);
                match list.iter().enumerate().find(|(_, value)| !check.accepts(value)) {
                    Some((at, value)) => {
                        format!("list with {} at index {at}", item.describe_misfit(value))
                    }
                    None => "list".to_owned(),
                }
            }
            (Type::Map(_, item), Value::Map(map)) => {
                let check = Check::new(item, true);
                match map.iter().find(|(_, value)| !check.accepts(value)) {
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
