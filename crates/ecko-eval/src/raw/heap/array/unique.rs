//! Changing a block through its only pointer.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr;

use super::{Array, Block, HAS_SKIPPED, Item};
use crate::heap::{Count, meter, spare, tally};

/// An [`Array`] that is known to be the only pointer to its block.
pub(crate) struct Unique<'a, H, T: Item>(pub(super) &'a mut Array<H, T>);

impl<'a, H, T: Item> Unique<'a, H, T> {
    #[inline(always)]
    fn block(&mut self) -> &mut Block<H, T> {
        // SAFETY: there is no other pointer to the block, and this one is borrowed mutably.
        unsafe { self.0.0.as_mut() }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.0.items().len()
    }

    #[inline(always)]
    fn set_len(&mut self, len: usize) {
        debug_assert!(len <= self.0.capacity());
        self.block().len = len as u32;
    }

    /// Adds `item` if it fits without growing.
    #[inline(always)]
    pub(crate) fn push_within(&mut self, item: T) -> Result<(), T> {
        if self.block().len() >= self.block().capacity() {
            return Err(item);
        }
        self.push(item);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn parts(&mut self) -> (&mut H, &mut [T]) {
        let start = self.0.start();
        let block = self.block();
        // SAFETY: the items are initialised, lie past the head, and have no other pointer.
        (&mut block.head, unsafe { std::slice::from_raw_parts_mut(start, block.len as usize) })
    }

    #[inline(always)]
    pub(crate) fn into_parts(mut self) -> (&'a mut H, &'a mut [T]) {
        let (head, items) = self.parts();
        let (head, items) = (ptr::from_mut(head), ptr::from_mut(items));
        // SAFETY: the borrow of the array passes to both.
        unsafe { (&mut *head, &mut *items) }
    }

    #[inline(always)]
    pub(crate) fn into_items(self) -> &'a mut [T] {
        self.into_parts().1
    }

    #[inline(always)]
    pub(crate) fn into_head(self) -> &'a mut H {
        self.into_parts().0
    }

    #[inline(always)]
    pub(crate) fn reserve(&mut self, more: usize) {
        let block = self.block();
        if block.len() + more > block.capacity() {
            self.grow(more);
        }
    }

    #[inline(never)]
    fn grow(&mut self, more: usize) {
        let skipped = self.0.skipped();
        if skipped > 0 {
            self.move_back(skipped);
            // The items that were dropped have paid for that, if they were many enough.
            if skipped >= more.max(self.len() / 2) {
                return;
            }
        }
        let block = self.block();
        let capacity = block
            .len()
            .saturating_add(more)
            .max((block.capacity() * 2).clamp(4, Block::<H, T>::MOST as usize));
        let old = Array::<H, T>::layout(block.capacity());
        let new = Array::<H, T>::layout(capacity);
        // SAFETY: the block was allocated with `old`, and the only pointer to it is replaced below.
        self.0.0 = unsafe { spare::grow(self.0.0.cast(), old, new) }.cast();
        meter((new.size() - old.size()) as isize);
        self.block().capacity = Block::<H, T>::narrow(capacity);
        // Nobody else can reach a block with one pointer, so it may be private again.
        self.block().count = Count::one();
    }

    /// Moves the block back to the start of its allocation.
    fn move_back(&mut self, skipped: usize) {
        let (len, footprint) = (self.len(), self.0.footprint());
        tally(len);
        // SAFETY: the allocation starts that far back, and the only pointer to the block follows it.
        unsafe {
            let start = self.0.0.byte_sub(skipped * size_of::<T>());
            start.cast::<u8>().copy_from(self.0.0.cast(), Array::<H, T>::layout(len).size());
            self.0.0 = start;
        }
        self.block().capacity = footprint as u32;
    }

    /// Forgets the first `count` items, and leaves the `len` after them.
    ///
    /// # Safety
    /// Those are at least one and have been moved out, and these are initialised.
    unsafe fn skip(&mut self, count: usize, len: usize) {
        assert!(Block::<H, T>::CAN_SKIP);
        let (skipped, capacity) = (self.0.skipped() + count, self.0.capacity() - count);
        // SAFETY: the header moves up by the room that the items have left, so it stays aligned and has
        // a free word before it. The only pointer to the block follows it.
        unsafe {
            let moved = self.0.0.byte_add(count * size_of::<T>());
            moved.copy_from(self.0.0, 1);
            moved.cast::<u32>().sub(1).write(skipped as u32);
            self.0.0 = moved;
        }
        self.block().capacity = capacity as u32 | HAS_SKIPPED;
        self.set_len(len);
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) {
        // The item must not be dropped on a path that cannot return, or it would live in memory.
        let item = ManuallyDrop::new(item);
        self.reserve(1);
        let len = self.block().len();
        // SAFETY: there is room for one more item.
        unsafe { self.0.start().add(len).write(ManuallyDrop::into_inner(item)) };
        self.set_len(len + 1);
    }

    /// Adds as many of `items` as there is room for.
    #[inline(always)]
    pub(crate) fn fill(&mut self, items: impl Iterator<Item = T>) {
        let (start, mut len) = (self.0.start(), self.len());
        for item in items.take(self.0.capacity() - len) {
            // SAFETY: the position is within the capacity. A panic would only leak the items.
            unsafe { start.add(len).write(item) };
            len += 1;
        }
        self.set_len(len);
    }

    /// Adds all of `items`. Those that there is room for need no check each.
    #[inline(always)]
    pub(crate) fn push_all(&mut self, mut items: impl Iterator<Item = T>) {
        self.fill(&mut items);
        if self.len() < self.0.capacity() {
            return;
        }
        for item in items {
            self.push(item);
        }
    }

    #[inline]
    pub(crate) fn extend(&mut self, items: &[T])
    where
        T: Clone,
    {
        tally(items.len());
        self.reserve(items.len());
        let (start, len) = (self.0.start(), self.block().len());
        for (offset, item) in items.iter().enumerate() {
            // SAFETY: there is room for all of `items`.
            unsafe { start.add(len + offset).write(item.clone()) };
        }
        self.set_len(len + items.len());
    }

    #[inline(always)]
    pub(crate) fn append(&mut self, items: &[T])
    where
        T: Copy,
    {
        tally(items.len());
        self.reserve(items.len());
        let len = self.block().len();
        // SAFETY: there is room, and `items` cannot lie in a block that is borrowed mutably.
        unsafe { ptr::copy_nonoverlapping(items.as_ptr(), self.0.start().add(len), items.len()) };
        self.set_len(len + items.len());
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<T> {
        let len = self.block().len().checked_sub(1)?;
        self.set_len(len);
        // SAFETY: the item was initialised, and now lies past the end.
        Some(unsafe { self.0.start().add(len).read() })
    }

    /// Puts `item` before `position`.
    pub(crate) fn insert(&mut self, position: usize, item: T) {
        let len = self.len();
        assert!(position <= len);
        tally(len - position);
        self.reserve(1);
        // SAFETY: there is room to move the tail up by one, and the gap is filled at once.
        unsafe {
            let gap = self.0.start().add(position);
            ptr::copy(gap, gap.add(1), len - position);
            gap.write(item);
        }
        self.set_len(len + 1);
    }

    /// Takes out the item at `position` and closes the gap.
    pub(crate) fn take(&mut self, position: usize) -> T {
        let len = self.len();
        assert!(position < len);
        if position == 0 {
            // SAFETY: the first item is moved out, and the others are initialised.
            return unsafe {
                let item = self.0.start().read();
                self.skip(1, len - 1);
                item
            };
        }
        tally(len - position);
        self.set_len(len - 1);
        // SAFETY: the item is initialised, and the tail takes its place once it has been read.
        unsafe {
            let gap = self.0.start().add(position);
            let item = gap.read();
            ptr::copy(gap.add(1), gap, len - 1 - position);
            item
        }
    }

    /// Moves the items from `position` on to a new block, which has as much room as this one needed.
    pub(crate) fn split_off(&mut self, position: usize) -> Array<H, T>
    where
        H: Default,
        T: Clone,
    {
        let len = self.len();
        let tail = Array::build(H::default(), len, |tail| tail.extend(&self.0.items()[position..]));
        self.truncate(position);
        tail
    }

    /// Drops the items outside `range`.
    pub(crate) fn keep(&mut self, range: Range<usize>) {
        assert!(range.start <= range.end);
        self.truncate(range.end);
        if range.start > 0 {
            // The length hides the items while they change, in case a drop panics.
            self.set_len(0);
            // SAFETY: the items before the range are dropped once, and those in it are initialised.
            unsafe {
                self.release(0..range.start);
                self.skip(range.start, range.len());
            }
        }
    }

    /// Drops all but the first `kept` items.
    fn truncate(&mut self, kept: usize) {
        let len = self.len();
        assert!(kept <= len);
        self.set_len(kept);
        // SAFETY: the items were initialised, and now lie past the end.
        unsafe { self.release(kept..len) };
    }

    /// # Safety
    /// The items in `range` must be initialised, and are not used again.
    #[inline]
    unsafe fn release(&mut self, range: Range<usize>) {
        tally(range.len());
        // SAFETY: by the caller's promise.
        range.for_each(|position| unsafe { self.0.start().add(position).read() }.release());
    }
}
