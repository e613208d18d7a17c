//! Thread-locals for code that may go on on another thread, as that of an async call does.
//!
//! The compiler takes it that a function stays on one thread, and may keep a thread-local's address
//! across any call. So here each use is a function of its own, which is never inlined and during
//! which no call is suspended. Without the `async` feature the standard macro is used, at no cost.
//!
//! The same goes for other crates' thread-locals, such as the seed of a new hash table: a function
//! that waits or runs a script must not have a use of one inlined both before and after that.

use std::cell::Cell;
use std::marker::PhantomData;
use std::thread::{AccessError, LocalKey};

macro_rules! thread_local {
    ($($(#[$attribute:meta])* static $name:ident: $kind:ty = const $initial:block);* $(;)?) => {$(
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum $name {}

        impl $crate::local::Key for $name {
            type Value = $kind;

            #[inline(always)]
            fn key() -> &'static std::thread::LocalKey<$kind> {
                std::thread_local!(static KEY: $kind = const $initial);
                &KEY
            }
        }

        $(#[$attribute])*
        const $name: $crate::local::Local<$name> = $crate::local::Local(std::marker::PhantomData);
    )*};
}

pub(crate) trait Key {
    type Value: 'static;

    fn key() -> &'static LocalKey<Self::Value>;
}

pub(crate) struct Local<K>(pub(crate) PhantomData<K>);

impl<K: Key> Local<K> {
    #[inline(never)]
    pub(crate) fn try_with<T>(self, work: impl FnOnce(&K::Value) -> T) -> Result<T, AccessError> {
        K::key().try_with(work)
    }
}

impl<T: 'static, K: Key<Value = Cell<T>>> Local<K> {
    #[inline(never)]
    pub(crate) fn get(self) -> T
    where
        T: Copy,
    {
        K::key().with(Cell::get)
    }

    #[inline(always)]
    pub(crate) fn set(self, value: T) {
        self.replace(value);
    }

    #[inline(never)]
    pub(crate) fn replace(self, value: T) -> T {
        K::key().with(|cell| cell.replace(value))
    }
}
