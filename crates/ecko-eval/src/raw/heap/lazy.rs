//! A box that is allocated on first use, in one word.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, Ordering};

/// A tagged pointer: a number until [`Lazy::get_or_init`] replaces it with a boxed `T`. Most blocks
/// never need their `T`, and a `OnceLock` would make each of them a word larger.
///
/// An odd word is the number times two, plus one. An even word is a box, which this owns.
pub(crate) struct Lazy<T>(AtomicPtr<T>, PhantomData<*mut T>);

impl<T> Lazy<T> {
    #[inline(always)]
    pub(crate) fn number(number: usize) -> Lazy<T> {
        Lazy(AtomicPtr::new(std::ptr::without_provenance_mut(number << 1 | 1)), PhantomData)
    }

    pub(crate) fn boxed(value: T) -> Lazy<T> {
        const { assert!(align_of::<T>() > 1) };
        Lazy(AtomicPtr::new(Box::into_raw(Box::new(value))), PhantomData)
    }

    /// The `T`, or else the number.
    #[inline(always)]
    pub(crate) fn read(&self) -> Result<&T, usize> {
        let word = self.0.load(Ordering::Acquire);
        if word.addr() & 1 == 1 {
            return Err(word.addr() >> 1);
        }
        crate::value::keep_branch();
        // SAFETY: an even word is a box, which stays in place while `self` is borrowed.
        unsafe {
            std::hint::assert_unchecked(!word.is_null());
            Ok(&*word)
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&T> {
        self.read().ok()
    }

    /// The `T` for writing, or else the number.
    #[inline(always)]
    pub(crate) fn write(&mut self) -> Result<&mut T, usize> {
        let word = *self.0.get_mut();
        // SAFETY: an even word is a box, and `&mut self` is the only way to it.
        if word.addr() & 1 == 1 { Err(word.addr() >> 1) } else { Ok(unsafe { &mut *word }) }
    }

    /// Replaces the number, if it still is `old`.
    #[inline]
    pub(crate) fn replace_number(&self, old: usize, new: usize) {
        let [old, new] = [old, new].map(|number| *Lazy::<T>::number(number).0.get_mut());
        _ = self.0.compare_exchange(old, new, Ordering::Relaxed, Ordering::Relaxed);
    }

    /// The `T`, which `make` makes from the number if need be. If threads race, one of them wins.
    pub(crate) fn get_or_init(&self, make: impl Fn(usize) -> T) -> &T {
        while let Err(number) = self.read() {
            let mut made = Lazy::boxed(make(number));
            let (old, new) = (*Lazy::number(number).0.get_mut(), *made.0.get_mut());
            if self.0.compare_exchange(old, new, Ordering::AcqRel, Ordering::Acquire).is_ok() {
                std::mem::forget(made);
            }
        }
        self.get().expect("a box is never replaced through a shared reference")
    }
}

impl<T> Default for Lazy<T> {
    #[inline(always)]
    fn default() -> Lazy<T> {
        Lazy::number(0)
    }
}

impl<T> Drop for Lazy<T> {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn free<T>(value: Box<T>) {
            drop(value);
        }
        let word = *self.0.get_mut();
        if word.addr() & 1 == 0 {
            // SAFETY: an even word came from `Box::into_raw`, and is not used again.
            free(unsafe { Box::from_raw(word) });
        }
    }
}
