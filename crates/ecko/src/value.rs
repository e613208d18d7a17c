//! A script's values in the hands of the host: dynamic data, functions and the host's own objects.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use ecko_eval::Runtime;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::convert::{self, Mismatch, Origin, Raw};
use crate::kept::Kept;
use crate::{Decimal, Error, Result};

/// Any Ecko value, for data whose shape is not known in advance. It is immutable, `Send` and
/// `Sync`, and cloning it takes O(1).
///
/// `==` is Ecko's equality, `Display` is what `print` shows, and neither that nor `Debug` shows a
/// secret. It can be a field of a serde type. Formats such as JSON take it if it is plain data.
///
/// Taking a `Value` out of an engine makes the data that the engine already holds count its
/// references atomically, so prefer a Rust type where speed matters.
///
/// ```
/// let mut engine = ecko::Engine::new();
/// let order: ecko::Value = engine.eval(r#"{ id: 7, items: ["tea", "jam"] }"#)?;
/// assert_eq!(order.get("id"), Some(7.into()));
/// assert_eq!(order.get("items").unwrap().to::<Vec<String>>()?, ["tea", "jam"]);
/// # Ok::<(), ecko::Error>(())
/// ```
#[derive(Clone)]
pub struct Value(pub(crate) Kept<Raw>);

impl Value {
    /// Converts any serde type.
    pub fn new<T: Serialize + ?Sized>(value: &T) -> Result<Value> {
        let made = Runtime::charge(None, || convert::write(None, value));
        let made = made.map_err(|mismatch| Error::mismatch(&mismatch, "the value"))?;
        Ok(Value(Kept::new(made, Origin::new())))
    }

    /// Ecko's `bytes`. To serde, a `Vec<u8>` is a list of ints.
    pub fn bytes(bytes: &[u8]) -> Value {
        Value::made(|| Raw::Bytes(bytes.into()))
    }

    /// A secret, which a script can pass on but sees only through `reveal`.
    pub fn secret(text: &str) -> Value {
        Value::made(|| Raw::from(text).into_secret())
    }

    pub(crate) fn made(make: impl FnOnce() -> Raw) -> Value {
        Value(Kept::new(Runtime::charge(None, make), Origin::new()))
    }

    fn part(&self, part: &Raw) -> Value {
        Value(Kept::new(part.clone(), self.0.origin.clone()))
    }

    /// Converts to any serde type.
    pub fn to<T: DeserializeOwned>(&self) -> Result<T> {
        convert::read(self.0.origin.upgrade().as_ref(), &self.0)
            .map_err(|mismatch| Error::mismatch(&mismatch, "the value"))
    }

    /// What `type_of` calls it.
    pub fn type_name(&self) -> &'static str {
        self.0.type_name()
    }

    /// Whether it is `null`.
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// Whether a condition takes it as true.
    pub fn is_truthy(&self) -> bool {
        self.0.is_truthy()
    }

    /// The bool, if it is one.
    pub fn as_bool(&self) -> Option<bool> {
        self.0.as_bool()
    }

    /// The int, if it is one.
    pub fn as_int(&self) -> Option<i64> {
        self.0.as_int()
    }

    /// The number, if it is a float or an int.
    pub fn as_float(&self) -> Option<f64> {
        self.0.as_float()
    }

    /// The number, if it is a decimal or an int.
    pub fn as_decimal(&self) -> Option<Decimal> {
        self.0.as_decimal()
    }

    /// The text, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        self.0.as_str()
    }

    /// The bytes, if it is `bytes`.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Raw::Bytes(bytes) = &*self.0 { Some(bytes) } else { None }
    }

    /// The name of its variant, if it is a struct.
    pub fn variant(&self) -> Option<&str> {
        if let Raw::Struct(record) = &*self.0 { Some(&record.variant().name) } else { None }
    }

    /// What is inside, if it is a secret. No conversion looks inside one.
    pub fn reveal(&self) -> Option<Value> {
        if let Raw::Secret(inner) = &*self.0 { Some(self.part(inner)) } else { None }
    }

    /// An entry of a map, or a field of a struct.
    pub fn get(&self, key: &str) -> Option<Value> {
        ecko_eval::ops::member(&self.0, &key.into()).map(|member| self.part(member))
    }

    /// The items, if it is a list.
    pub fn items(&self) -> Option<Vec<Value>> {
        let Raw::List(list) = &*self.0 else { return None };
        Some(list.iter().map(|item| self.part(item)).collect())
    }

    /// The entries of a map or the fields of a struct, in order of their keys.
    pub fn entries(&self) -> Option<Vec<(&str, Value)>> {
        match &*self.0 {
            Raw::Map(map) => Some(map.iter().map(|(k, v)| (k.as_str(), self.part(v))).collect()),
            Raw::Struct(it) => Some(it.iter().map(|(k, v)| (k.as_str(), self.part(v))).collect()),
            _ => None,
        }
    }
}

/// `null`.
impl Default for Value {
    fn default() -> Value {
        Value::from(())
    }
}

macro_rules! from_scalars {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Value {
            fn from(value: $kind) -> Value {
                Value::made(|| value.into())
            }
        }
    )*};
}

from_scalars!((), bool, i32, i64, u32, f64, Decimal, &str, String);

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        *self.0 == *other.0
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&*self.0, out)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&*self.0, out)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        convert::give(&self.0, &self.0.origin, out)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Value, D::Error> {
        convert::take(input).map(|(value, origin)| Value(Kept::new(value, origin)))
    }
}

/// A script's function or closure that the host keeps, to [call](crate::Engine::call) later on the
/// engine that it came from.
///
/// It comes from [`Engine::function`](crate::Engine::function), or from any conversion: as a result,
/// a parameter or a field.
///
/// ```
/// let mut engine = ecko::Engine::new();
/// let double: ecko::Function = engine.eval("fn(n) n * 2")?;
/// assert_eq!(engine.call::<i64>(&double, (21,))?, 42);
/// # Ok::<(), ecko::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Function(pub(crate) Value);

impl Function {
    #[inline]
    pub(crate) fn raw(&self) -> &ecko_eval::Function {
        let Raw::Function(function) = &*self.0.0 else { unreachable!("it was checked when made") };
        function
    }

    /// Its name, unless it is a lambda.
    pub fn name(&self) -> Option<&str> {
        self.raw().name()
    }
}

impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Function, D::Error> {
        match convert::take(input)? {
            (value @ Raw::Function(_), origin) => Ok(Function(Value(Kept::new(value, origin)))),
            (other, _) => Err(D::Error::custom(Mismatch::expected("Fn", &other))),
        }
    }
}

impl From<Function> for Value {
    fn from(function: Function) -> Value {
        function.0
    }
}

/// A Rust value that scripts can hold and hand back, but not look into. Clones share it. For one
/// with fields and methods, see [`HostType`](crate::HostType).
///
/// `type_of` gives the name of `T`, and an object is equal only to itself. Tasks may use it at the
/// same time, so whatever changes in it needs a `Mutex` or an atomic.
///
/// ```
/// use std::sync::atomic::{AtomicI64, Ordering};
/// use ecko::{Engine, Object};
///
/// struct Counter(AtomicI64);
///
/// let mut engine = Engine::builder()
///     .define("counter", || Object::new(Counter(0.into())))
///     .define("bump", |counter: Object<Counter>| counter.0.fetch_add(1, Ordering::Relaxed) + 1)
///     .build();
/// assert_eq!(engine.eval::<i64>("c = counter()\nbump(c)\nbump(c)")?, 2);
/// assert_eq!(engine.eval::<String>("type_of(c)")?, "Counter");
/// # Ok::<(), ecko::Error>(())
/// ```
pub struct Object<T>(Arc<Opaque<T>>);

struct Opaque<T>(T);

/// The name of `T` without its path or parameters.
pub(crate) fn short_name<T>() -> &'static str {
    let full = std::any::type_name::<T>();
    let path = full.split_once('<').map_or(full, |(path, _)| path);
    path.rsplit_once("::").map_or(path, |(_, name)| name)
}

impl<T: Send + Sync + 'static> ecko_eval::Object for Opaque<T> {
    fn type_name(&self) -> &'static str {
        short_name::<T>()
    }
}

impl<T: Send + Sync + 'static> Object<T> {
    /// Wraps `value`.
    pub fn new(value: T) -> Object<T> {
        Object(Arc::new(Opaque(value)))
    }
}

impl<T> Clone for Object<T> {
    fn clone(&self) -> Object<T> {
        Object(self.0.clone())
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.0
    }
}

impl<T: fmt::Debug> fmt::Debug for Object<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.0.fmt(out)
    }
}

impl<T: Send + Sync + 'static> Serialize for Object<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        convert::give(&self.0.clone().into(), &Origin::new(), out)
    }
}

impl<'de, T: Send + Sync + 'static> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Object<T>, D::Error> {
        let (value, _) = convert::take(input)?;
        let object = if let Raw::Handle(handle) = &value { handle.to_arc() } else { None };
        let refuse = || D::Error::custom(Mismatch::expected(short_name::<T>(), &value));
        object.map(Object).ok_or_else(refuse)
    }
}

impl<T: Send + Sync + 'static> From<Object<T>> for Value {
    fn from(object: Object<T>) -> Value {
        Value::made(|| object.0.into())
    }
}
