//! A count of the members that are copied, moved, sorted or checked, for tests of what things cost.
//! Unlike a clock, it gives the same figure on a busy machine. Only debug builds keep it.

use std::cell::Cell;

thread_local!(static HANDLED: Cell<usize> = const { Cell::new(0) });

#[inline(always)]
pub(crate) fn tally(members: usize) {
    if cfg!(debug_assertions) {
        HANDLED.set(HANDLED.get().wrapping_add(members));
    }
}

/// How many members of collections this thread has handled in bulk. Zero in a release build.
#[doc(hidden)]
pub fn members_handled() -> usize {
    HANDLED.get()
}
