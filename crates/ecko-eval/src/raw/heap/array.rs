//! The one kind of block: a count, a head and a growable run of items, behind a thin pointer.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::mem::{ManuallyDrop, needs_drop};
use std::ops::{Deref, Range};
use std::ptr::{self, NonNull};

use super::{Count, meter, tally};

#[repr(C)]
struct Block<H, T> {
    count: Count,
    len: u32,
    capacity: u32,
    head: H,
    items: [T; 0],
}

impl<H, T> Block<H, T> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    fn capacity(&self) -> usize {
        self.capacity as usize
    }
}

#[inline(always)]
fn narrow(size: usize) -> u32 {
    u32::try_from(size).expect("sizes are reserved first")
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

/// An [`Array`] that is known to be the only pointer to its block.
pub(crate) struct Unique<'a, H, T: Item>(&'a mut Array<H, T>);

impl<H, T: Item> Array<H, T> {
    #[inline(always)]
    fn layout(capacity: usize) -> Layout {
        let size = capacity.saturating_mul(size_of::<T>()).saturating_add(size_of::<Block<H, T>>());
        Layout::from_size_align(size, align_of::<Block<H, T>>()).expect("sizes are reserved first")
    }

    /// Makes a block with room for `capacity` items, and lets `fill` add them.
    #[inline(always)]
    pub(crate) fn build(head: H, capacity: usize, fill: impl FnOnce(&mut Unique<H, T>)) -> Self {
        let layout = Self::layout(capacity);
        // SAFETY: the layout is never empty, since it includes the count.
        let Some(block) = NonNull::new(unsafe { alloc::alloc(layout) }.cast::<Block<H, T>>())
        else {
            alloc::handle_alloc_error(layout)
        };
        meter(layout.size() as isize);
        // SAFETY: the memory is fresh, and sized and aligned for a block.
        unsafe {
            block.write(Block {
                count: Count::one(),
                len: 0,
                capacity: narrow(capacity),
                head,
                items: [],
            })
        };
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
    pub(crate) fn capacity(&self) -> usize {
        self.block().capacity()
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
        *self = Array::build(self.head().clone(), items.len() + spare, |copy| copy.extend(items));
    }

    #[inline(never)]
    fn free(&mut self) {
        let layout = Self::layout(self.block().capacity());
        let (start, len, block) = (self.start(), self.block().len(), self.0.as_ptr());
        descend(
            needs_drop::<T>() || size_of::<T>() == 0,
            #[inline(always)]
            move || {
                // SAFETY: this was the last pointer, and `drop` does not use the block again.
                unsafe {
                    ptr::drop_in_place(&raw mut (*block).head);
                    for position in 0..len {
                        start.add(position).read().release();
                    }
                }
            },
        );
        meter(-(layout.size() as isize));
        // SAFETY: the block was allocated with this layout.
        unsafe { alloc::dealloc(block.cast(), layout) };
    }
}

/// Drops one level of a nested value, looking at the native stack every so many levels.
#[inline(always)]
fn descend(may_nest: bool, drop_contents: impl FnOnce()) {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    if !may_nest {
        return drop_contents();
    }
    let depth = DEPTH.get() + 1;
    DEPTH.set(depth);
    if depth.is_multiple_of(32) {
        std::hint::cold_path();
        ecko_syntax::with_stack(drop_contents);
    } else {
        drop_contents();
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
            // A copy, so that the caller's pointer can stay in a register.
            ManuallyDrop::new(Array(self.0)).free();
        }
    }
}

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
    pub(crate) fn into_items(self) -> &'a mut [T] {
        // SAFETY: as in `parts`; the borrow of the array passes to the slice.
        unsafe { std::slice::from_raw_parts_mut(self.0.start(), self.0.block().len()) }
    }

    #[inline(always)]
    pub(crate) fn into_head(self) -> &'a mut H {
        // SAFETY: as in `block`; the borrow of the array passes to the head.
        unsafe { &mut (*self.0.0.as_ptr()).head }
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
        let block = self.block();
        let capacity = block
            .len()
            .saturating_add(more)
            .max((block.capacity() * 2).clamp(4, u32::MAX as usize));
        let old = Array::<H, T>::layout(block.capacity());
        let new = Array::<H, T>::layout(capacity);
        // SAFETY: the block was allocated with `old`, and the only pointer to it is replaced below.
        let moved = unsafe { alloc::realloc(self.0.0.as_ptr().cast(), old, new.size()) };
        let Some(moved) = NonNull::new(moved.cast()) else { alloc::handle_alloc_error(new) };
        meter((new.size() - old.size()) as isize);
        self.0.0 = moved;
        self.block().capacity = narrow(capacity);
        // Nobody else can reach a block with one pointer, so it may be private again.
        self.block().count = Count::one();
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

    /// Adds all of `items`. Those that there is room for need no check each.
    #[inline(always)]
    pub(crate) fn push_all(&mut self, mut items: impl Iterator<Item = T>) {
        let (start, room) = (self.0.start(), self.len()..self.0.capacity());
        for position in room.clone() {
            let Some(item) = items.next() else { return self.set_len(position) };
            // SAFETY: the position is within the capacity. A panic would only leak the items.
            unsafe { start.add(position).write(item) };
        }
        self.set_len(room.end);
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
        self.remove(position..len);
        tail
    }

    /// Drops the items outside `range`.
    pub(crate) fn keep(&mut self, range: Range<usize>) {
        if range.end < self.len() {
            self.remove(range.end..self.len());
        }
        if range.start > 0 {
            self.remove(0..range.start);
        }
    }

    /// Drops the items in `range` and closes the gap.
    fn remove(&mut self, range: Range<usize>) {
        let len = self.block().len();
        assert!(range.start <= range.end && range.end <= len);
        tally(len - range.start);
        self.set_len(range.start);
        // SAFETY: the range is in bounds, and the length hides it and the tail while they change.
        unsafe {
            let gap = self.0.start().add(range.start);
            for offset in 0..range.len() {
                gap.add(offset).read().release();
            }
            ptr::copy(gap.add(range.len()), gap, len - range.end);
        }
        self.set_len(len - range.len());
    }
}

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
