//! Converts between a script's values and any serde type, with no format in between.
//!
//! serde's data model has no place for a function or a handle. [`Value`](crate::Value),
//! [`Function`](crate::Function) and [`Object`](crate::Object) therefore ask for a newtype called
//! [`AS_IT_IS`]. Our reader and writer then pass the script's value through a slot of the thread,
//! and any other format sees plain data.

mod read;
mod write;

use std::any::type_name;
use std::cell::Cell;
use std::fmt::{self, Display};
use std::sync::{Arc, Weak};

pub(crate) use ecko_eval::Value as Raw;
use ecko_eval::{Decimal, Limits, Runtime};
use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserializer, Serialize, Serializer};

use self::read::Reader;
use self::write::Writer;

const AS_IT_IS: &str = "ecko::Value";

/// The engine that a value came from. The host's own values have none.
pub(crate) type Origin = Weak<Runtime>;

thread_local! {
    /// Holds a value only from one call of the reader or writer to the next.
    static SLOT: Cell<Option<(Raw, Origin)>> = const { Cell::new(None) };
}

/// Why a value could not be converted. It never quotes a secret.
#[derive(Debug)]
pub struct Mismatch(Box<Reason>);

#[derive(Debug)]
struct Reason {
    message: String,
    /// The way to the part that did not fit, innermost step first.
    path: Vec<String>,
}

impl Mismatch {
    #[cold]
    pub(crate) fn new(message: impl Display) -> Mismatch {
        Mismatch(Box::new(Reason { message: message.to_string(), path: Vec::new() }))
    }

    #[cold]
    pub(crate) fn expected(wanted: impl Display, got: &Raw) -> Mismatch {
        let (name, advice) = match got {
            Raw::Struct(record) => (record.variant().name.as_str(), ""),
            _ => (got.type_name(), ecko_eval::ops::secret_advice(&[got.type_name()])),
        };
        Mismatch::new(format_args!("expected {wanted}, got {name}{advice}"))
    }

    #[cold]
    fn within(mut self, step: fmt::Arguments) -> Mismatch {
        const SHOWN: usize = 16;
        if self.0.path.len() == SHOWN {
            self.0.path.remove(0);
        }
        self.0.path.push(step.to_string());
        self
    }

    /// The whole message, given what was being converted.
    #[cold]
    pub(crate) fn about(&self, subject: impl Display) -> String {
        let path: String = self.0.path.iter().rev().map(String::as_str).collect();
        let at = if path.is_empty() { "" } else { ", at " };
        format!("{subject}{at}{}: {self}", path.trim_start_matches('.'))
    }
}

impl Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.message)
    }
}

impl std::error::Error for Mismatch {}

impl serde::ser::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Mismatch {
        Mismatch::new(message)
    }
}

impl serde::de::Error for Mismatch {
    fn custom<T: Display>(message: T) -> Mismatch {
        Mismatch::new(message)
    }
}

/// One conversion to or from an engine, or outside any.
struct Conversion<'a> {
    runtime: Option<&'a Arc<Runtime>>,
    /// Bytes copied so far. Shared parts and ranges let a small value stand for an enormous one.
    copied: Cell<usize>,
}

impl<'a> Conversion<'a> {
    #[inline]
    fn new(runtime: Option<&'a Arc<Runtime>>) -> Conversion<'a> {
        Conversion { runtime, copied: Cell::new(0) }
    }

    #[inline]
    fn limit(&self, choose: impl Fn(&Limits) -> usize) -> usize {
        self.runtime.map_or_else(|| choose(&Limits::default()), |runtime| choose(runtime.limits()))
    }

    #[inline]
    fn count(&self, bytes: usize) -> Result<(), Mismatch> {
        let limit = self.limit(|limits| limits.allocation);
        self.copied.set(self.copied.get().saturating_add(bytes));
        if self.copied.get() > limit {
            return Err(Mismatch::new(format_args!("a copy would take over {limit} bytes")));
        }
        Ok(())
    }

    #[inline]
    fn count_items(&self, items: usize) -> Result<(), Mismatch> {
        self.count(items.saturating_mul(size_of::<Raw>()))
    }

    /// Takes in a value from `origin`. A memory limit counts what its own engine makes and frees,
    /// so data that comes from elsewhere is copied.
    fn admit(&self, value: &Raw, origin: &Origin) -> Result<Raw, Mismatch> {
        let is_own = self.runtime.is_some_and(|runtime| Arc::as_ptr(runtime) == origin.as_ptr());
        let is_counted = |runtime: &Arc<Runtime>| runtime.limits().memory.is_some();
        let copies = !is_own
            && (self.runtime.is_some_and(is_counted)
                || origin.upgrade().as_ref().is_some_and(is_counted));
        if copies { self.copy(value) } else { Ok(value.clone()) }
    }

    fn copy(&self, value: &Raw) -> Result<Raw, Mismatch> {
        self.count_items(1)?;
        ecko_eval::with_stack(|| match value {
            Raw::Str(text) => self.count(text.len()).map(|()| text.as_str().into()),
            Raw::Bytes(bytes) => self.count(bytes.len()).map(|()| Raw::Bytes((**bytes).into())),
            Raw::Secret(inner) => self.copy(inner).map(Raw::into_secret),
            Raw::List(list) => {
                list.iter().map(|item| self.copy(item)).collect::<Result<_, _>>().map(Raw::List)
            }
            Raw::Map(map) => map
                .unordered()
                .map(|(key, item)| Ok((key.as_str(), self.copy(item)?)))
                .collect::<Result<_, _>>()
                .map(Raw::Map),
            other => Ok(other.clone()),
        })
    }
}

/// Reads a `T` out of a value of `runtime`'s.
#[inline]
pub(crate) fn read<T: DeserializeOwned>(
    runtime: Option<&Arc<Runtime>>,
    value: &Raw,
) -> Result<T, Mismatch> {
    T::deserialize(Reader::new(&Conversion::new(runtime), value))
}

/// Makes a value for `runtime`.
#[inline]
pub(crate) fn write<T: Serialize + ?Sized>(
    runtime: Option<&Arc<Runtime>>,
    value: &T,
) -> Result<Raw, Mismatch> {
    Writer::new(&Conversion::new(runtime)).write(value)
}

/// [`write()`] for what a host's function returned. A `Result` keeps its meaning.
#[inline]
pub(crate) fn write_outcome<T: Serialize>(
    runtime: &Arc<Runtime>,
    value: &T,
) -> Result<Result<Raw, Raw>, Mismatch> {
    let (conversion, failed) = (Conversion::new(Some(runtime)), Cell::new(false));
    let value = Writer::new(&conversion).unwrapping(&failed).write(value)?;
    Ok(if failed.get() { Err(value) } else { Ok(value) })
}

/// A value from `origin`, made fit for `runtime` to hold.
pub(crate) fn admit(runtime: &Arc<Runtime>, value: &Raw, origin: &Origin) -> Result<Raw, Mismatch> {
    Conversion::new(Some(runtime)).admit(value, origin)
}

/// Serialises a script's value: as it is for an engine, and as data for any other format.
pub(crate) fn give<S: Serializer>(value: &Raw, origin: &Origin, out: S) -> Result<S::Ok, S::Error> {
    struct Given<'a>(&'a Raw, &'a Origin);

    impl Serialize for Given<'_> {
        fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            // Our writer asks by filling the slot.
            if SLOT.take().is_some() {
                SLOT.set(Some((self.0.clone(), self.1.clone())));
                return out.serialize_unit();
            }
            let runtime = self.1.upgrade();
            serde_transcode::transcode(Reader::new(&Conversion::new(runtime.as_ref()), self.0), out)
        }
    }

    out.serialize_newtype_struct(AS_IT_IS, &Given(value, origin))
}

/// Deserialises a script's value: as it is from an engine, and as data from any other format.
pub(crate) fn take<'de, D: Deserializer<'de>>(input: D) -> Result<(Raw, Origin), D::Error> {
    struct Taker;

    impl<'de> Visitor<'de> for Taker {
        type Value = (Raw, Origin);

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("any value")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(SLOT.take().unwrap_or_default())
        }

        fn visit_newtype_struct<D: Deserializer<'de>>(
            self,
            input: D,
        ) -> Result<Self::Value, D::Error> {
            let make = || serde_transcode::transcode(input, Writer::new(&Conversion::new(None)));
            let value = Runtime::charge(None, make).map_err(serde::de::Error::custom)?;
            Ok((value, Origin::new()))
        }
    }

    input.deserialize_newtype_struct(AS_IT_IS, Taker)
}

/// Whether `T` is a `Decimal`, or points to one. To serde it is text, so only its name can tell.
#[inline]
fn is_decimal<T: ?Sized>() -> bool {
    const POINTERS: [&str; 5] =
        ["&", "mut ", "alloc::boxed::Box<", "alloc::rc::Rc<", "alloc::sync::Arc<"];
    let Some(mut rest) =
        type_name::<T>().trim_end_matches('>').strip_suffix(type_name::<Decimal>())
    else {
        return false;
    };
    while let Some(inner) = POINTERS.iter().find_map(|pointer| rest.strip_prefix(pointer)) {
        rest = inner;
    }
    rest.is_empty()
}

/// Whether `T` is an `Option`.
pub(crate) fn is_option<T: DeserializeOwned>() -> bool {
    struct Absent;

    impl<'de> Deserializer<'de> for Absent {
        type Error = serde::de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(serde::de::Error::custom(""))
        }

        fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
            visitor.visit_none()
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
            unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
        }
    }

    T::deserialize(Absent).is_ok()
}
