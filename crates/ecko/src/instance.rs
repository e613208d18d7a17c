//! Values of a host type.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use ecko_eval::{Class, Handle};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::call::Caller;
use crate::convert::{self, Mismatch, Origin, Raw};
use crate::host::Borrowed;
use crate::host_type::Described;
use crate::{HostType, Parameter, Value};

/// A value of a [`HostType`], as it goes to a script and comes back. Clones share it.
///
/// Tasks may use it at the same time, so whatever changes in it needs a `Mutex` or an atomic. A
/// function of the host that only looks at it can take `&T` instead.
pub struct Instance<T>(Arc<Typed<T>>);

struct Typed<T> {
    class: &'static Class,
    value: T,
}

impl<T: HostType> ecko_eval::Object for Typed<T> {
    fn type_name(&self) -> &'static str {
        self.class.name
    }

    fn class(&self) -> Option<&'static Class> {
        Some(self.class)
    }
}

/// What is behind a handle that the class of `T` was given.
#[inline]
pub(crate) fn receiver<T: HostType>(handle: &Handle) -> &T {
    &handle.downcast::<Typed<T>>().expect("a class gets only its own instances").value
}

#[cold]
fn refuse<T: HostType>(got: &Raw) -> Mismatch {
    Mismatch::expected(Described::of::<T>().class.name, got)
}

impl<T: HostType> Instance<T> {
    /// Wraps `value`.
    pub fn new(value: T) -> Instance<T> {
        Instance(Arc::new(Typed { class: &Described::of::<T>().class, value }))
    }
}

impl<T> Clone for Instance<T> {
    fn clone(&self) -> Instance<T> {
        Instance(self.0.clone())
    }
}

impl<T> Deref for Instance<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Instance<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.value.fmt(out)
    }
}

impl<T: HostType> Serialize for Instance<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        convert::give(&self.0.clone().into(), &Origin::new(), out)
    }
}

impl<'de, T: HostType> Deserialize<'de> for Instance<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Instance<T>, D::Error> {
        let (value, _) = convert::take(input)?;
        let typed = if let Raw::Handle(handle) = &value { handle.to_arc() } else { None };
        typed.map(Instance).ok_or_else(|| D::Error::custom(refuse::<T>(&value)))
    }
}

impl<T: HostType> From<Instance<T>> for Value {
    fn from(instance: Instance<T>) -> Value {
        Value::made(|| instance.0.into())
    }
}

impl<T: HostType> Parameter<Borrowed> for &T {
    type Read<'a> = &'a T;

    #[inline]
    fn read<'a>(_: &'a Caller<'a>, value: &'a Raw) -> Result<&'a T, Mismatch> {
        value.as_object::<Typed<T>>().map(|typed| &typed.value).ok_or_else(|| refuse::<T>(value))
    }
}
