//! Room on the native stack, which grows by segments.

/// Runs `work` with room on the native stack, moving to a new segment if little is left.
///
/// Operator chains and values have no depth limit, so every pass that recurses over one calls this.
#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    with_room(256 << 10, 4 << 20, work)
}

/// Runs `work` with at least `least` bytes of stack, if need be on a new segment of `size`.
#[inline(always)]
pub fn with_room<T>(least: usize, size: usize, work: impl FnOnce() -> T) -> T {
    if remaining().is_some_and(|left| left >= least) {
        return work();
    }
    #[cfg(feature = "async")]
    if Segment::remaining().is_some() {
        return Segment::grow(size, work);
    }
    stacker::grow(size, work)
}

/// The bytes that are left on the stack, if that can be told.
#[inline(always)]
pub fn remaining() -> Option<usize> {
    #[cfg(feature = "async")]
    if let Some(left) = Segment::remaining() {
        return Some(left);
    }
    stacker::remaining_stack()
}

#[cfg(feature = "async")]
pub use self::segment::Segment;

#[cfg(feature = "async")]
mod segment {
    use std::cell::Cell;

    use corosensei::stack::{DefaultStack, Stack};

    /// Left out at the low end, where the guard pages are.
    const GUARD: usize = 64 << 10;

    thread_local!(static CURRENT: Cell<Segment> = const { Cell::new(Segment { low: 0, size: 0 }) });

    /// The bounds of a stack that can move between threads. stacker cannot be told of one, and
    /// would put one thread's bounds back on another.
    #[derive(Clone, Copy, Default)]
    pub struct Segment {
        low: usize,
        size: usize,
    }

    // The thread-local is used only in functions that are never inlined, so that no caller keeps its
    // address while it moves to another thread.
    impl Segment {
        /// Those of `stack`.
        pub fn of(stack: &DefaultStack) -> Segment {
            let low = stack.limit().get();
            Segment { low, size: stack.base().get() - low }
        }

        /// Says that the thread is about to run on it. Gives the one before.
        #[inline(never)]
        pub fn enter(self) -> Segment {
            CURRENT.replace(self)
        }

        /// `None` if the thread is on another stack.
        #[inline(never)]
        pub(super) fn remaining() -> Option<usize> {
            let Segment { low, size } = CURRENT.get();
            let marker = std::mem::MaybeUninit::<u8>::uninit();
            let height = marker.as_ptr().addr().wrapping_sub(low);
            (height < size).then(|| height.saturating_sub(GUARD))
        }

        #[cold]
        pub(super) fn grow<T>(size: usize, work: impl FnOnce() -> T) -> T {
            struct Restore(Segment);

            impl Drop for Restore {
                fn drop(&mut self) {
                    self.0.enter();
                }
            }

            let stack = DefaultStack::new(size).expect("there is memory for a stack");
            let _restore = Restore(Segment::of(&stack).enter());
            corosensei::on_stack(stack, work)
        }
    }
}
