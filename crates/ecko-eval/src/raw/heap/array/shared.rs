//! A block with a head and no items.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;

use super::{Array, Block};
use crate::heap::Count;

/// A counted pointer to one immutable `T`.
#[repr(transparent)]
pub struct Shared<T>(Array<T, ()>);

impl<T> Shared<T> {
    /// Moves `value` into a block.
    #[inline]
    pub fn new(value: T) -> Shared<T> {
        Shared(Array::build(value, 0, |_| {}))
    }

    #[inline(always)]
    pub(crate) fn count(&self) -> &Count {
        self.0.count()
    }

    /// Another pointer to the block that holds `value`.
    ///
    /// # Safety
    /// `value` must point into a live `Shared<T>`, and come from [`Shared::as_raw`].
    #[inline(always)]
    pub(crate) unsafe fn from_raw(value: NonNull<T>) -> Shared<T> {
        // SAFETY: by the caller's promise there is a block around the value.
        let block = unsafe { value.byte_sub(std::mem::offset_of!(Block<T, ()>, head)) };
        Shared(Array::clone(&ManuallyDrop::new(Array(block.cast()))))
    }

    pub(crate) fn as_raw(&self) -> NonNull<T> {
        // SAFETY: the head lies inside the block.
        unsafe { self.0.0.byte_add(std::mem::offset_of!(Block<T, ()>, head)).cast() }
    }
}

impl<T> Clone for Shared<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Shared(self.0.clone())
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0.head()
    }
}
