//! Lists.

use std::mem::ManuallyDrop;
use std::ops::{Deref, Index, Range};

use super::Value;
use super::collection::{Collection, Facts, Form, Member, SMALL};

impl Member for Value {
    type Index = std::convert::Infallible;
    const FLATTENED_PER_USE: usize = 8;

    #[inline(always)]
    fn value(&self) -> &Value {
        self
    }

    #[inline(always)]
    fn value_mut(&mut self) -> &mut Value {
        self
    }

    fn in_order(items: &[Value]) -> impl ExactSizeIterator<Item = &Value> {
        items.iter()
    }

    fn index(_: &[Value]) -> Option<Self::Index> {
        None
    }
}

/// An Ecko list. Changing one item takes amortised O(log n) at worst, even if the list is shared.
///
/// It can be used as a slice, which may cost O(n) once for each version of a large list. Its own
/// methods, and indexing by position, never do.
#[derive(Clone)]
#[repr(transparent)]
pub struct List(pub(crate) Collection<Value>);

impl List {
    /// An empty list.
    pub fn new() -> List {
        List::with_capacity(0)
    }

    /// An empty list with room for `capacity` items. Where a script chooses the number, call
    /// [`Runtime::reserve_items`](crate::Runtime::reserve_items) first.
    #[inline]
    pub fn with_capacity(capacity: usize) -> List {
        List(Collection::build(capacity, |_| {}))
    }

    /// A list with one item for each of `sources`, unless making one fails.
    #[inline(always)]
    pub(crate) fn try_build<S, E>(
        sources: &[S],
        make: impl FnMut(&S) -> Result<Value, E>,
    ) -> Result<List, E> {
        Collection::try_build(sources, make).map(List)
    }

    /// The number of items.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no items.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at `position`.
    #[inline(always)]
    pub fn get(&self, position: usize) -> Option<&Value> {
        #[cold]
        fn in_pages(items: &Collection<Value>, position: usize) -> Option<&Value> {
            match items.form() {
                Form::Flat(flat) => flat.run().get(position),
                Form::Paged(pages) => pages.get(position),
            }
        }
        self.0.run().get(position).or_else(|| in_pages(&self.0, position))
    }

    /// The first item.
    #[inline(always)]
    pub fn first(&self) -> Option<&Value> {
        self.get(0)
    }

    /// The last item.
    #[inline(always)]
    pub fn last(&self) -> Option<&Value> {
        self.0.run().last().or_else(|| self.get(self.len().checked_sub(1)?))
    }

    /// The items in order.
    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Value> + DoubleEndedIterator + Clone {
        self.0.iter()
    }

    /// Appends one item.
    #[inline(always)]
    pub fn push(&mut self, item: impl Into<Value>) {
        #[inline(never)]
        fn push_generally(list: &mut List, item: Value) {
            list.insert(list.len(), item);
        }
        // The item must not be dropped on a path that cannot return, or it would live in memory.
        let item = ManuallyDrop::new(item.into());
        match self.0.simple_block(1) {
            Some(mut block) => {
                block.parts().0.note_added(&item);
                block.push(ManuallyDrop::into_inner(item))
            }
            None => push_generally(self, ManuallyDrop::into_inner(item)),
        }
    }

    /// Removes the last item.
    #[inline]
    pub fn pop(&mut self) -> Option<Value> {
        match self.0.simple_block(0) {
            Some(mut block) => block.pop(),
            None => self.len().checked_sub(1).map(|last| self.remove(last)),
        }
    }

    /// Appends copies of `items`.
    #[inline]
    pub fn extend_from_slice(&mut self, items: &[Value]) {
        match self.0.simple_block(items.len()) {
            Some(mut block) => {
                if let Some(facts) = block.parts().0.facts() {
                    items.iter().for_each(|item| facts.note_added(item));
                }
                block.extend(items)
            }
            None => self.splice(self.len(), items.iter().cloned()),
        }
    }

    /// Appends the items of `more`. The longer of the two lists is the one that is changed.
    #[inline]
    pub(crate) fn append(&mut self, more: &List) {
        if more.len() <= SMALL { self.extend_from_slice(more) } else { self.append_many(more) }
    }

    #[inline(never)]
    fn append_many(&mut self, more: &List) {
        if more.dwarfs(self) {
            let front = std::mem::replace(self, more.clone());
            self.prepend(&front);
        } else {
            self.splice(self.len(), more.iter().cloned());
        }
    }

    /// Whether `front` had better be put before this list than this list after it.
    #[inline]
    pub(crate) fn dwarfs(&self, front: &List) -> bool {
        self.len() > SMALL && front.len() <= self.len() / Value::FLATTENED_PER_USE
    }

    pub(crate) fn prepend(&mut self, front: &List) {
        self.splice(0, front.iter().cloned());
    }

    #[inline(never)]
    fn splice(&mut self, position: usize, items: impl ExactSizeIterator<Item = Value>) {
        if items.len() > 0 {
            self.0.prepare(items.len(), self.len() - position);
            self.0.insert(position, items);
        }
    }

    /// The items, for writing. This takes O(n) if the list is shared.
    pub fn items_mut(&mut self) -> &mut [Value] {
        self.0.run_mut()
    }

    /// The items, if they can be written in any way and at no cost.
    #[inline(always)]
    pub(crate) fn unshared_items(&mut self) -> Option<&mut [Value]> {
        (self.0.is_unshared() && self.0.has_no_facts()).then(|| self.0.block_mut(0).into_items())
    }

    /// The item that `index` means, if it can be written where it lies, and the facts to tell afterwards.
    #[inline(always)]
    pub(crate) fn simple_item_mut(&mut self, index: i64) -> Option<(&mut Value, Option<&Facts>)> {
        let (head, items) = self.0.simple_block(0)?.into_parts();
        Some((crate::ops::item_mut(items, index)?, head.facts()))
    }

    /// Lets `change` work on the item at `position`, which must exist.
    #[inline]
    pub(crate) fn update<R>(&mut self, position: usize, change: impl FnOnce(&mut Value) -> R) -> R {
        self.0.prepare(0, 0);
        self.0.update(position, change)
    }

    /// Puts `item` before `position`, which is at most the length.
    #[inline(never)]
    pub fn insert(&mut self, position: usize, item: Value) {
        self.splice(position, [item].into_iter());
    }

    /// Removes the item at `position`, which must exist.
    pub fn remove(&mut self, position: usize) -> Value {
        self.0.prepare(0, if position == 0 { 0 } else { self.len() - position });
        self.0.remove(position)
    }

    /// Keeps only the items in `range`, which must be in bounds.
    pub fn keep(&mut self, range: Range<usize>) {
        self.0.keep(range);
    }
}

impl Default for List {
    fn default() -> List {
        List::new()
    }
}

impl Deref for List {
    type Target = [Value];

    #[inline(always)]
    fn deref(&self) -> &[Value] {
        self.0.flat().run()
    }
}

impl Index<usize> for List {
    type Output = Value;

    #[inline(always)]
    fn index(&self, position: usize) -> &Value {
        self.get(position).expect("the position is in bounds")
    }
}

/// Without these, the compiler would not look past `Index<usize>` to the slice.
macro_rules! index_by_ranges {
    ($($range:ident)*) => {$(
        impl Index<std::ops::$range<usize>> for List {
            type Output = [Value];

            fn index(&self, range: std::ops::$range<usize>) -> &[Value] {
                &(**self)[range]
            }
        }
    )*};
}

index_by_ranges!(Range RangeFrom RangeTo);

impl Index<std::ops::RangeFull> for List {
    type Output = [Value];

    fn index(&self, _: std::ops::RangeFull) -> &[Value] {
        self
    }
}

impl From<&[Value]> for List {
    fn from(items: &[Value]) -> List {
        List(Collection::build(items.len(), |list| list.extend(items)))
    }
}

impl<const N: usize> From<[Value; N]> for List {
    #[inline]
    fn from(items: [Value; N]) -> List {
        items.into_iter().collect()
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> List {
        items.into_iter().collect()
    }
}

impl List {
    /// `collect` for a length that a script chooses. Raises if the work has to stop.
    #[inline]
    pub(crate) fn try_collect<T: Into<Value>>(
        len: usize,
        mut items: impl Iterator<Item = T>,
    ) -> crate::Result<List> {
        const UNCHECKED: usize = 1 << 16;
        let mut outcome = Ok(());
        let list = Collection::build(len, |list| {
            outcome = (0..len).step_by(UNCHECKED).try_for_each(|start| {
                let part = items.by_ref().take(UNCHECKED.min(len - start));
                list.push_all(part.map(T::into));
                crate::checkpoint()
            })
        });
        outcome.map(|()| List(list))
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> List {
        let items = items.into_iter();
        let room = items.size_hint().0;
        List(Collection::build(room, |list| list.push_all(items.map(T::into))))
    }
}
