//! Values: two words each, so that they travel in registers.

mod bytes;
mod class;
pub(crate) mod collection;
mod compare;
mod function;
mod list;
mod map;
mod object;
mod record;
mod seq;
mod show;
mod string;

use std::sync::Arc;

use rust_decimal::Decimal;

pub use self::bytes::Bytes;
pub(crate) use self::class::MethodCache;
pub use self::class::{Class, Cursor, Instance};
pub use self::compare::Compare;
pub(crate) use self::function::Callee;
pub use self::function::{Function, HostFunction, Parameter};
pub use self::list::List;
pub use self::map::Map;
pub(crate) use self::map::Position;
pub use self::object::{Handle, Object};
pub use self::record::{Struct, Variant};
pub use self::seq::{Range, Seq};
pub use self::show::Form;
pub(crate) use self::show::Printer;
pub use self::string::Str;
use crate::heap::Shared;
use crate::namespace::Namespace;
pub(crate) use crate::raw::bits::{Owned, Ref, Tag, keep_branch};
use crate::variable::Variable;

/// An Ecko value. Cloning is O(1). To keep one for another thread, see [`Portable`](crate::Portable).
///
/// `==` is Ecko's equality, and `Display` its display form.
// Each payload is one integer or pointer word, or the pair would be passed through memory. That is
// why there is no `Bool(bool)`, and why a float is wrapped. Odd discriminants point to blocks.
#[repr(u64)]
#[derive(Default)]
pub enum Value {
    /// `null`.
    #[default]
    Null = 0,
    /// `false`.
    False = 2,
    /// `true`.
    True = 4,
    /// An int.
    Int(i64) = 6,
    /// A float.
    Float(Float) = 8,
    /// A string. From here on, payloads point to counted blocks.
    Str(Str) = 9,
    /// Bytes.
    Bytes(Bytes) = 11,
    /// A list.
    List(List) = 13,
    /// A map.
    Map(Map) = 15,
    /// A record or variant.
    Struct(Struct) = 17,
    /// Anything that can be called.
    Function(Function) = 19,
    /// A decimal.
    Decimal(Shared<Decimal>) = 21,
    /// A lazy range of ints.
    Range(Shared<Range>) = 23,
    /// A value that never shows in text.
    Secret(Shared<Value>) = 25,
    /// An imported module.
    Module(Shared<Namespace>) = 27,
    /// A cell, channel, task, stream or host object.
    Handle(Handle) = 29,
    /// The box of a captured `mut`. Only frames and closures hold one.
    #[doc(hidden)]
    Variable(Shared<Variable>) = 31,
}

/// The bits of an `f64`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Float(u64);

impl Float {
    /// The number.
    #[inline(always)]
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl Value {
    /// What `type_of` calls this value.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::False | Value::True => "bool",
            Value::Int(_) => "int",
            Value::Float(_) => "float",
            Value::Str(_) => "string",
            Value::Bytes(_) => "bytes",
            Value::List(_) => "list",
            Value::Map(_) => "map",
            Value::Struct(_) => "struct",
            Value::Function(_) => "function",
            Value::Decimal(_) => "decimal",
            Value::Range(_) => "range",
            Value::Secret(_) => "secret",
            Value::Module(_) => "module",
            Value::Handle(handle) => handle.object().type_name(),
            Value::Variable(_) => "variable",
        }
    }

    /// Whether a condition takes this value as true.
    #[inline(always)]
    pub fn is_truthy(&self) -> bool {
        if self.has_payload() { self.borrowed().has_content() } else { matches!(self, Value::True) }
    }
}

impl Ref<'_> {
    #[inline(never)]
    fn has_content(self) -> bool {
        match &*self {
            Value::Int(number) => *number != 0,
            Value::Float(number) => number.get() != 0.0,
            Value::Decimal(number) => !number.is_zero(),
            Value::Str(text) => !text.is_empty(),
            Value::Bytes(bytes) => !bytes.is_empty(),
            Value::List(list) => !list.is_empty(),
            Value::Map(map) => !map.is_empty(),
            Value::Range(range) => !range.is_empty(),
            _ => true,
        }
    }
}

impl Value {
    /// Whether this is `null`.
    #[inline(always)]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// The bool, if this is one.
    #[inline(always)]
    pub fn as_bool(&self) -> Option<bool> {
        matches!(self, Value::True | Value::False).then_some(matches!(self, Value::True))
    }

    /// The int, if this is one.
    #[inline(always)]
    pub fn as_int(&self) -> Option<i64> {
        if let Value::Int(number) = self { Some(*number) } else { None }
    }

    /// The number, if this is a float or an int.
    #[inline(always)]
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Value::Float(number) => Some(number.get()),
            Value::Int(number) => Some(*number as f64),
            _ => None,
        }
    }

    /// The number, if this is a decimal or an int.
    pub fn as_decimal(&self) -> Option<Decimal> {
        match self {
            Value::Decimal(number) => Some(**number),
            Value::Int(number) => Some(Decimal::from(*number)),
            _ => None,
        }
    }

    /// The text, if this is a string.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Value::Str(text) = self { Some(text) } else { None }
    }

    /// The object behind a handle, if it is a `T`.
    pub fn as_object<T: Object>(&self) -> Option<&T> {
        if let Value::Handle(handle) = self { handle.downcast() } else { None }
    }

    /// Wraps the value as a secret, unless it is one.
    pub fn into_secret(self) -> Value {
        if let Value::Secret(_) = self { self } else { Value::Secret(Shared::new(self)) }
    }
}

macro_rules! conversions {
    ($($from:ty => |$value:pat_param| $body:expr;)*) => {$(
        impl From<$from> for Value {
            #[inline(always)]
            fn from($value: $from) -> Value {
                $body
            }
        }
    )*};
}

conversions! {
    () => |()| Value::Null;
    bool => |truth| if truth { Value::True } else { Value::False };
    i64 => |number| Value::Int(number);
    i32 => |number| Value::Int(number.into());
    u32 => |number| Value::Int(number.into());
    usize => |number| Value::Int(number as i64);
    f64 => |number| Value::Float(Float(number.to_bits()));
    Decimal => |number| Value::Decimal(Shared::new(number));
    &str => |text| Value::Str(text.into());
    String => |text| Value::Str(text.as_str().into());
    char => |letter| Value::Str(letter.into());
    Str => |text| Value::Str(text);
    Bytes => |bytes| Value::Bytes(bytes);
    List => |list| Value::List(list);
    Map => |map| Value::Map(map);
    Struct => |record| Value::Struct(record);
    Function => |function| Value::Function(function);
    Range => |range| Value::Range(Shared::new(range));
    Handle => |handle| Value::Handle(handle);
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline]
    fn from(option: Option<T>) -> Value {
        option.map_or(Value::Null, T::into)
    }
}

impl<T: Object> From<Arc<T>> for Value {
    fn from(object: Arc<T>) -> Value {
        Value::Handle(Handle::from(object))
    }
}
