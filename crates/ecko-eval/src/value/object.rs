//! Handles: values that are shared by reference.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Class, Value};
use crate::heap::Shared;
use crate::{Error, Result, Vm};

/// What stands behind a handle. Without a class, it shows as `<type name>` and is equal only to
/// itself.
pub trait Object: Any + Send + Sync {
    /// What `type_of` calls it.
    fn type_name(&self) -> &'static str;

    /// Its members, if it is of a host type.
    fn class(&self) -> Option<&'static Class> {
        None
    }

    /// The next item for a `for` loop, which has had `position` items, or `None` at the end.
    fn next(&self, _vm: &mut Vm, _position: usize) -> Result<Option<Value>> {
        Err(Error::bug(format!("Can't iterate over {}", self.type_name())))
    }

    /// The result of `await`. `None` leaves the handle as it is.
    fn wait(&self, _vm: &mut Vm) -> Result<Option<Value>> {
        Ok(None)
    }

    /// What `print`, `string` and a hole show in its place, which may take waiting for.
    fn text(&self, _vm: &mut Vm) -> Result<Option<Value>> {
        Ok(None)
    }
}

/// Set once any handle exists. Until then, no value has a drop that a script could notice.
static ANY_MADE: AtomicBool = AtomicBool::new(false);

/// A reference to an [`Object`].
#[derive(Clone)]
#[repr(transparent)]
pub struct Handle(Shared<Arc<dyn Object>>);

impl Handle {
    /// The first handle to `object`.
    pub fn new(object: impl Object) -> Handle {
        Handle::from(Arc::new(object))
    }

    /// The object.
    #[inline]
    pub fn object(&self) -> &dyn Object {
        &**self.0
    }

    /// The object, if it is a `T`.
    #[inline]
    pub fn downcast<T: Object>(&self) -> Option<&T> {
        (self.object() as &dyn Any).downcast_ref()
    }

    /// A pointer to the object that other threads can hold, if it is a `T`.
    pub fn to_arc<T: Object>(&self) -> Option<Arc<T>> {
        (Arc::clone(&self.0) as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    pub(super) fn shared_object(&self) -> Arc<dyn Object> {
        Arc::clone(&self.0)
    }

    pub(super) fn of_shared(object: Arc<dyn Object>) -> Handle {
        if !Handle::any_made() {
            ANY_MADE.store(true, Ordering::Relaxed);
        }
        Handle(Shared::new(object))
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    #[inline(always)]
    pub(crate) fn any_made() -> bool {
        ANY_MADE.load(Ordering::Relaxed)
    }
}

impl<T: Object> From<Arc<T>> for Handle {
    fn from(object: Arc<T>) -> Handle {
        Handle::of_shared(object)
    }
}
