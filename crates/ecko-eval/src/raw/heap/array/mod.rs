//! The one kind of block: a count, a head and a growable run of items, behind a thin pointer.
//!
//! Items are dropped from the front in O(1) by moving the count and the head up over them. The word
//! before such a block says how many items it has skipped.

mod shared;
mod unique;

use std::alloc::Layout;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

pub use self::shared::Shared;
pub(crate) use self::unique::Unique;
use super::{Count, meter, spare, tally};

#[repr(C)]
struct Block<H, T> {
    count: Count,
    len: u32,
    capacity: u32,
    head: H,
    items: [T; 0],
}

/// The bit of `capacity` that marks a block which has skipped items.
const HAS_SKIPPED: u32 = 1 << 31;

impl<H, T> Block<H, T> {
    /// Whether a block is still aligned, and has a word before it, once it has skipped an item.
    const CAN_SKIP: bool = size_of::<T>() > 0 && size_of::<T>().is_multiple_of(align_of::<Self>());
    const MOST: u32 = if Self::CAN_SKIP { !HAS_SKIPPED } else { u32::MAX };

    #[inline(always)]
    fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    fn capacity(&self) -> usize {
        (self.capacity & Self::MOST) as usize
    }

    #[inline(always)]
    fn narrow(capacity: usize) -> u32 {
        assert!(capacity <= Self::MOST as usize, "sizes are reserved first");
        capacity as u32
    }
}

/// What a block can hold a run of.
pub(crate) trait Item: Sized {
    /// Drops it. Values have a quicker way than the one the compiler makes.
    #[inline(always)]
    fn release(self) {}
}

impl Item for () {}
impl Item for u8 {}

/// A counted pointer to a block. Writing copies the block first unless this is its only pointer.
#[repr(transparent)]
pub(crate) struct Array<H, T: Item>(NonNull<Block<H, T>>);

impl<H, T: Item> Array<H, T> {
    #[inline(always)]
    fn layout(capacity: usize) -> Layout {
        let size = capacity.saturating_mul(size_of::<T>()).saturating_add(size_of::<Block<H, T>>());
        Layout::from_size_align(size, align_of::<Block<H, T>>()).expect("sizes are reserved first")
    }

    /// Makes a block with room for `capacity` items, and lets `fill` add them.
    #[inline(always)]
    pub(crate) fn build(head: H, capacity: usize, fill: impl FnOnce(&mut Unique<H, T>)) -> Self {
        // The head must not be dropped on a path that cannot return, or it would live in memory.
        let head = ManuallyDrop::new(head);
        let capacity = Block::<H, T>::narrow(capacity);
        let layout = Self::layout(capacity as usize);
        // SAFETY: the layout is never empty, since it includes the count.
        let block = unsafe { spare::allocate(layout) }.cast::<Block<H, T>>();
        meter(layout.size() as isize);
        let head = ManuallyDrop::into_inner(head);
        // SAFETY: the memory is fresh, and sized and aligned for a block.
        unsafe { block.write(Block { count: Count::one(), len: 0, capacity, head, items: [] }) };
        let mut array = Array(block);
        fill(&mut Unique(&mut array));
        array
    }

    /// Makes a block with one item for each of `sources`, unless making one fails.
    #[inline(always)]
    pub(crate) fn try_build<S, E>(
        head: H,
        sources: &[S],
        mut make: impl FnMut(&S) -> Result<T, E>,
    ) -> Result<Self, E> {
        let array = Self::build(head, sources.len(), |_| {});
        for (position, source) in sources.iter().enumerate() {
            let item = make(source)?;
            // SAFETY: there is room for every item, and nothing else has seen the block.
            unsafe {
                array.start().add(position).write(item);
                (*array.0.as_ptr()).len = position as u32 + 1;
            }
        }
        Ok(array)
    }

    #[inline(always)]
    fn block(&self) -> &Block<H, T> {
        // SAFETY: this pointer keeps the block alive, and only `Unique` writes to it.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    fn start(&self) -> *mut T {
        // SAFETY: the block is alive, so its field has an address.
        unsafe { (&raw mut (*self.0.as_ptr()).items).cast() }
    }

    #[inline(always)]
    pub(crate) fn count(&self) -> &Count {
        &self.block().count
    }

    #[inline(always)]
    pub(crate) fn head(&self) -> &H {
        &self.block().head
    }

    #[inline(always)]
    pub(crate) fn items(&self) -> &[T] {
        // SAFETY: the first `len` items are initialised.
        unsafe { std::slice::from_raw_parts(self.start(), self.block().len()) }
    }

    #[inline(always)]
    fn capacity(&self) -> usize {
        self.block().capacity()
    }

    #[inline(always)]
    fn skipped(&self) -> usize {
        if self.block().capacity <= Block::<H, T>::MOST {
            return 0;
        }
        std::hint::cold_path();
        // SAFETY: `skip` wrote this word, within the allocation, when it set the bit.
        unsafe { self.0.cast::<u32>().sub(1).read() as usize }
    }

    /// How many items the memory that it keeps alive could hold.
    #[inline(always)]
    pub(crate) fn footprint(&self) -> usize {
        self.capacity() + self.skipped()
    }

    #[inline(always)]
    pub(crate) fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    /// Write access, unless the block has other pointers to it.
    #[inline(always)]
    pub(crate) fn unique(&mut self) -> Option<Unique<'_, H, T>> {
        self.count().is_unique().then_some(Unique(self))
    }

    /// The head and the items for writing, unless the block has other pointers to it.
    #[inline(always)]
    pub(crate) fn unshared_parts(&mut self) -> Option<(&mut H, &mut [T])> {
        // A copy, since the pointer would be loaded again after the atomic load of the count.
        let mut copy = ManuallyDrop::new(Array(self.0));
        let mut block = copy.unique()?;
        let (head, items) = block.parts();
        let (head, items) = (ptr::from_mut(head), ptr::from_mut(items));
        // SAFETY: both lie in the block, whose only pointer stays borrowed.
        Some(unsafe { (&mut *head, &mut *items) })
    }

    /// [`Array::make_unique`], unless the block is shared and `may_copy` refuses.
    #[inline(always)]
    pub(crate) fn make_unique_if(
        &mut self,
        spare: usize,
        may_copy: impl FnOnce(&Self) -> bool,
    ) -> Option<Unique<'_, H, T>>
    where
        H: Clone,
        T: Clone,
    {
        if !self.count().is_unique() {
            std::hint::cold_path();
            may_copy(self).then(|| self.unshare(spare))?;
        }
        Some(Unique(self))
    }

    /// Write access, after copying the block with room for `spare` more items if it is shared.
    #[inline(always)]
    pub(crate) fn make_unique(&mut self, spare: usize) -> Unique<'_, H, T>
    where
        H: Clone,
        T: Clone,
    {
        if !self.count().is_unique() {
            self.unshare(spare);
        }
        Unique(self)
    }

    #[inline(never)]
    fn unshare(&mut self, spare: usize)
    where
        H: Clone,
        T: Clone,
    {
        let items = self.items();
        // One that starts empty is likely to gain more.
        let room = if items.is_empty() && spare > 0 { spare.max(4) } else { items.len() + spare };
        let copy = Self::build(self.head().clone(), room, |_| {});
        tally(items.len());
        // SAFETY: there is room for every item, and nothing else has seen the copy.
        unsafe {
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| copy.start().add(at).write(item.clone()));
            (*copy.0.as_ptr()).len = items.len() as u32;
        }
        *self = copy;
    }

    /// # Safety
    /// `block` must be the last pointer to its block.
    #[inline(never)]
    unsafe fn free(block: NonNull<Block<H, T>>) {
        let array = ManuallyDrop::new(Array(block));
        let (layout, skipped) = (Self::layout(array.footprint()), array.skipped());
        // SAFETY: by the caller's promise, the head and each item are dropped once.
        unsafe {
            let (start, len) = (array.start(), array.block().len());
            let drop_head = || ptr::drop_in_place(&raw mut (*block.as_ptr()).head);
            // Only in a block without items can the head be a link of a long chain.
            if size_of::<T>() == 0 {
                descend(drop_head)
            } else {
                drop_head()
            }
            (0..len).for_each(|position| start.add(position).read().release());
        }
        meter(-(layout.size() as isize));
        // SAFETY: the block was allocated there, with this layout.
        unsafe { spare::free(block.byte_sub(skipped * size_of::<T>()).cast(), layout) };
    }
}

/// Drops one level of a nested value, looking at the native stack every so many levels.
#[inline(always)]
pub(crate) fn descend(drop_contents: impl FnOnce()) {
    #[cold]
    #[inline(never)]
    fn with_stack(drop_contents: impl FnOnce()) {
        ecko_syntax::with_stack(drop_contents);
    }
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let depth = DEPTH.get() + 1;
    DEPTH.set(depth);
    if depth.is_multiple_of(32) {
        with_stack(drop_contents)
    } else {
        drop_contents()
    }
    DEPTH.set(depth - 1);
}

impl<H, T: Item> Clone for Array<H, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        self.count().retain();
        Array(self.0)
    }
}

impl<H, T: Item> Drop for Array<H, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.count().release() {
            // SAFETY: that was the last reference.
            unsafe { Self::free(self.0) };
        }
    }
}
