//! Free lists of small blocks, in front of the allocator.
//!
//! Most blocks are freed soon after they are made, and the next one is often of the same size. Taking
//! it from a list of the thread's own costs a tenth of a call of `free` and one of `malloc`.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::NonNull;

/// Sizes are rounded up to the next of 24, 40, 56 and so on, which is what glibc hands out anyway.
const STEP: usize = 16;
const ALIGN: usize = 8;
/// A debug build keeps nothing, so that valgrind sees every block being freed.
const CLASSES: usize = if cfg!(debug_assertions) { 0 } else { 13 };
/// The most blocks on one list. A thread thus keeps under 400 kB from other uses.
const LONGEST: usize = 256;

/// What a block holds while it is on a list.
struct Spare {
    next: Option<NonNull<Spare>>,
    /// The length of the list from here on.
    length: usize,
}

/// For each class of size, blocks that were allocated with its layout and that nothing else points to.
struct Lists([Cell<Option<NonNull<Spare>>>; CLASSES]);

thread_local! {
    static LISTS: Lists = const { Lists([const { Cell::new(None) }; CLASSES]) };
}

#[inline(always)]
fn class_of(layout: Layout) -> Option<usize> {
    let class = (layout.size() + ALIGN - 1) / STEP;
    (layout.align() == ALIGN && class != 0 && (..CLASSES).contains(&class)).then_some(class)
}

#[inline(always)]
fn layout_of(class: usize) -> Layout {
    Layout::from_size_align(class * STEP + ALIGN, ALIGN).expect("it is small")
}

impl Lists {
    #[inline(always)]
    fn pop(&self, class: usize) -> Option<NonNull<u8>> {
        let first = self.0[class].get()?;
        // SAFETY: `push` wrote this, and nothing else has had the block since.
        self.0[class].set(unsafe { first.as_ref() }.next);
        Some(first.cast())
    }

    /// Tells whether there was room.
    ///
    /// # Safety
    /// `block` must have been allocated with the layout of `class`, and is given up.
    #[inline(always)]
    unsafe fn push(&self, class: usize, block: NonNull<u8>) -> bool {
        let next = self.0[class].get();
        // SAFETY: as in `pop`.
        let length = next.map_or(0, |next| unsafe { next.as_ref() }.length) + 1;
        if length <= LONGEST {
            // SAFETY: the block is this list's now, and even the smallest has the room.
            unsafe { block.cast().write(Spare { next, length }) };
            self.0[class].set(Some(block.cast()));
        }
        length <= LONGEST
    }
}

impl Drop for Lists {
    fn drop(&mut self) {
        for class in 0..self.0.len() {
            while let Some(block) = self.pop(class) {
                // SAFETY: it was allocated with this layout, and is off the list.
                unsafe { alloc::dealloc(block.as_ptr(), layout_of(class)) };
            }
        }
    }
}

/// # Safety
/// `layout` must not be empty.
#[inline(always)]
pub(super) unsafe fn allocate(layout: Layout) -> NonNull<u8> {
    #[inline(never)]
    unsafe fn afresh(layout: Layout) -> NonNull<u8> {
        let layout = class_of(layout).map_or(layout, layout_of);
        // SAFETY: by the caller's promise.
        NonNull::new(unsafe { alloc::alloc(layout) })
            .unwrap_or_else(|| alloc::handle_alloc_error(layout))
    }
    let spare = class_of(layout).and_then(|class| LISTS.try_with(|it| it.pop(class)).ok()?);
    // SAFETY: by the caller's promise.
    spare.unwrap_or_else(|| unsafe { afresh(layout) })
}

/// # Safety
/// `block` must have come from this module with `layout`, on any thread, and is not used again.
#[inline(always)]
pub(super) unsafe fn free(block: NonNull<u8>, layout: Layout) {
    let class = class_of(layout);
    // SAFETY: by the caller's promise, the block was allocated with the layout of its class.
    unsafe {
        if !class.is_some_and(|class| LISTS.try_with(|it| it.push(class, block)) == Ok(true)) {
            alloc::dealloc(block.as_ptr(), class.map_or(layout, layout_of));
        }
    }
}

/// Moves the contents of `block` to a larger one.
///
/// # Safety
/// As for [`free`], with `old`. `new` must be larger, and aligned alike.
#[inline]
pub(super) unsafe fn grow(block: NonNull<u8>, old: Layout, new: Layout) -> NonNull<u8> {
    // SAFETY: by the caller's promise. A block that is in no class has its own layout, as has any larger.
    unsafe {
        if class_of(old).is_none() {
            let moved = NonNull::new(alloc::realloc(block.as_ptr(), old, new.size()));
            return moved.unwrap_or_else(|| alloc::handle_alloc_error(new));
        }
        let moved = allocate(new);
        moved.copy_from_nonoverlapping(block, old.size());
        free(block, old);
        moved
    }
}
