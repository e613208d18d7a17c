//! The system's allocator, behind a list of spare small blocks for each thread and size.
//!
//! Scripts make and free small blocks all the time. An allocator that is built for that spreads its
//! sizes over pages of their own, which every start and every test process pays for in page faults.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

const STEP: usize = 16;
/// What glibc's header leaves of a step. Sizes are this much more than a multiple of one.
const REMAINDER: usize = 8;
const SIZES: usize = 17;

/// Keeps at most `KEPT` spare blocks in each list.
pub struct Recycling<const KEPT: usize>;

struct List {
    /// A spare block starts with a pointer to the next.
    first: Cell<*mut u8>,
    /// How many more it may take. Zero until the thread has arranged to empty it, and after that.
    room: Cell<usize>,
}

/// Empties the lists when its thread ends.
struct Sweeper(Cell<bool>);

thread_local! {
    static LISTS: [List; SIZES] = const {
        [const { List { first: Cell::new(ptr::null_mut()), room: Cell::new(0) } }; SIZES]
    };
    static SWEEPER: Sweeper = const { Sweeper(Cell::new(false)) };
}

/// The list whose blocks fit `layout`, if it is small.
#[inline(always)]
fn list_for(layout: Layout) -> Option<usize> {
    let index = (layout.size() + (STEP - 1 - REMAINDER)) / STEP;
    (index < SIZES && layout.align() <= REMAINDER).then_some(index)
}

/// How the blocks of a list are allocated from the system.
#[inline(always)]
fn layout_of(index: usize) -> Layout {
    // SAFETY: the alignment is a power of two, and the size is small.
    unsafe { Layout::from_size_align_unchecked(index * STEP + REMAINDER, REMAINDER) }
}

impl List {
    #[inline(always)]
    fn take(&self) -> Option<*mut u8> {
        let block = Some(self.first.get()).filter(|block| !block.is_null())?;
        // SAFETY: `keep` wrote the pointer, and nobody else has the block.
        self.first.set(unsafe { block.cast::<*mut u8>().read() });
        self.room.set(self.room.get() + 1);
        Some(block)
    }

    /// # Safety
    /// `block` must have this list's layout. It is given up if the result is `Some`.
    #[inline(always)]
    unsafe fn keep(&self, block: *mut u8) -> Option<()> {
        self.room.set(self.room.get().checked_sub(1)?);
        // SAFETY: every block has the size and alignment for a pointer.
        unsafe { block.cast::<*mut u8>().write(self.first.replace(block)) };
        Some(())
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        LISTS.with(|lists| {
            for (index, list) in lists.iter().enumerate() {
                while let Some(block) = list.take() {
                    // SAFETY: the block came from the system with this layout.
                    unsafe { System.dealloc(block, layout_of(index)) };
                }
                list.room.set(0);
            }
        });
    }
}

impl<const KEPT: usize> Recycling<KEPT> {
    /// Frees a block that its list has no room for, and opens the lists the first time.
    ///
    /// # Safety
    /// As for [`List::keep`].
    #[inline(never)]
    unsafe fn release(block: *mut u8, index: usize) {
        if SWEEPER.try_with(|sweeper| sweeper.0.replace(true)) == Ok(false) {
            LISTS.with(|lists| lists.iter().for_each(|list| list.room.set(KEPT)));
        }
        // SAFETY: by the caller's promise.
        unsafe { System.dealloc(block, layout_of(index)) };
    }
}

// SAFETY: a small block always comes from the system with its list's layout, which covers the one that
// was asked for, and is in no list while it is in use. Any thread may free what another allocated.
unsafe impl<const KEPT: usize> GlobalAlloc for Recycling<KEPT> {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let index = list_for(layout);
        let spare = index.and_then(|index| LISTS.with(|lists| lists[index].take()));
        // SAFETY: neither layout is empty.
        spare.unwrap_or_else(|| unsafe { System.alloc(index.map_or(layout, layout_of)) })
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the same layout leads to the same list as it did in `alloc`.
        unsafe {
            let Some(index) = list_for(layout) else { return System.dealloc(block, layout) };
            if LISTS.with(|lists| lists[index].keep(block)).is_none() {
                Self::release(block, index);
            }
        }
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`. The system need not clear pages that are fresh.
        unsafe { System.alloc_zeroed(list_for(layout).map_or(layout, layout_of)) }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the size makes a layout, and that the block has `old`.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            if list_for(old).is_none() && list_for(new).is_none() {
                return System.realloc(block, old, size);
            }
            let moved = self.alloc(new);
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, old.size().min(size));
                self.dealloc(block, old);
            }
            moved
        }
    }
}

/// Has glibc keep a few megabytes of freed memory for reuse, as it does once it has seen a block of
/// that size go. A loop that builds and drops a table would otherwise fault in its pages each time.
pub fn expect_large_blocks() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 20)));
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALLOCATOR: Recycling<3> = Recycling;

    /// A live block, which is filled with one byte.
    struct Block(usize, Layout, u8);

    impl Block {
        fn pointer(&self) -> *mut u8 {
            ptr::with_exposed_provenance_mut(self.0)
        }

        fn check(&self, len: usize) {
            assert!(self.0.is_multiple_of(self.1.align()));
            // SAFETY: the block is live, and this much of it has been written.
            let bytes = unsafe { std::slice::from_raw_parts(self.pointer(), len) };
            assert!(bytes.iter().all(|byte| *byte == self.2));
        }
    }

    fn churn(seed: u64, mut blocks: Vec<Block>) -> Vec<Block> {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..4000 {
            let size = random.usize(1..2 * SIZES * STEP);
            let old = (blocks.len() > random.usize(..40))
                .then(|| blocks.swap_remove(random.usize(..blocks.len())));
            old.iter().for_each(|old| old.check(old.1.size()));
            let align = old.as_ref().map_or(1 << random.u32(..6), |old| old.1.align());
            let layout = Layout::from_size_align(size, align).unwrap();
            // SAFETY: each block is used with its own layout, and not after it has been given up.
            let (pointer, kept, byte) = unsafe {
                match (old, random.bool()) {
                    (Some(old), true) => {
                        ALLOCATOR.dealloc(old.pointer(), old.1);
                        continue;
                    }
                    (Some(old), false) => (
                        ALLOCATOR.realloc(old.pointer(), old.1, size),
                        size.min(old.1.size()),
                        old.2,
                    ),
                    (None, true) => (ALLOCATOR.alloc_zeroed(layout), size, 0),
                    (None, false) => (ALLOCATOR.alloc(layout), 0, 0),
                }
            };
            Block(pointer.expose_provenance(), layout, byte).check(kept);
            let block = Block(pointer.addr(), layout, random.u8(1..));
            // SAFETY: the block has this size.
            unsafe { pointer.write_bytes(block.2, size) };
            blocks.push(block);
        }
        blocks
    }

    #[test]
    fn blocks_keep_their_contents_from_thread_to_thread() {
        let left = (0..4).fold(Vec::new(), |blocks, seed| {
            std::thread::spawn(move || churn(seed, blocks)).join().unwrap()
        });
        for block in left {
            block.check(block.1.size());
            // SAFETY: as in `churn`.
            unsafe { ALLOCATOR.dealloc(block.pointer(), block.1) };
        }
    }
}
