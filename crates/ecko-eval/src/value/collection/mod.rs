//! The storage of lists and maps, which is flat or paged.
//!
//! A *flat* collection is one run of members, which is fastest to read and to change in place. But
//! changing it copies every member if it is shared, and can move most of them if it is not. So a
//! large collection counts such costly changes, and after a few it turns into [`Pages`], where any
//! change takes O(log n). It turns flat again once it has been used often enough, without a costly
//! change, to pay for that. Either conversion is thus O(1) when spread over the work that led to it.
//!
//! A shared collection cannot change its form, so it keeps the other form beside its own: a flat
//! one the pages that later versions start from, and a paged one a flat copy to read. Its next owner
//! keeps one of the two.
//!
//! The block of a paged collection has no members. A fast path that looks only at [`Collection::run`]
//! therefore misses, and needs no test of its own.

mod facts;
mod pages;
mod summary;
#[cfg(test)]
mod tests;
mod write;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use self::facts::Facts;
use self::facts::flag;
pub(crate) use self::pages::{Members, Pages};
use super::Value;
use crate::cycles::Graph;
use crate::heap::{self, Array, Item, Lazy, Unique, tally};

/// The most members that are copied without counting that as costly.
pub(crate) const SMALL: usize = 64;
/// The most members that are moved up or down without counting that as costly.
const SHORT_SHIFT: usize = 512;
/// How many costly changes a flat collection and its copies make before they turn to pages.
const COSTLY_CHANGES: usize = 3;

/// An item of a list, or an entry of a map.
pub(crate) trait Member: Item + Clone {
    /// What finds a member of a flat collection other than by its position.
    type Index: Clone;
    /// How many members can be flattened for the cost of one use of the pages.
    const FLATTENED_PER_USE: usize;

    fn value(&self) -> &Value;

    fn value_mut(&mut self) -> &mut Value;

    /// The members of a flat collection, in the order that pages have them.
    fn in_order(members: &[Self]) -> impl ExactSizeIterator<Item = &Self>;

    fn index(members: &[Self]) -> Option<Self::Index>;
}

#[derive(Clone)]
#[repr(transparent)]
pub(crate) struct Collection<T: Member>(Array<Head<T>, T>);

pub(crate) struct Head<T: Member>(Lazy<Extra<T>>);

/// What only a large or a checked collection needs.
struct Extra<T: Member> {
    index: Option<T::Index>,
    facts: Facts,
    /// If flat, its costly changes so far. If paged, its uses since the last one. Threads that race
    /// may lose a count, which only delays a conversion.
    counter: AtomicUsize,
    pages: OnceLock<Pages<T>>,
    flat_copy: OnceLock<Collection<T>>,
}

impl<T: Member> Extra<T> {
    fn new(index: Option<T::Index>, facts: Facts, counter: usize) -> Extra<T> {
        let (pages, flat_copy) = Default::default();
        Extra { index, facts, counter: counter.into(), pages, flat_copy }
    }

    fn counter(&self) -> usize {
        self.counter.load(Ordering::Relaxed)
    }

    fn set_counter(&self, count: usize) {
        self.counter.store(count, Ordering::Relaxed);
    }

    /// Adds one to the counter, and tells whether it has passed `limit`.
    fn count_past(&self, limit: usize) -> bool {
        self.set_counter(self.counter() + 1);
        self.counter() > limit
    }
}

impl<T: Member> Head<T> {
    #[inline(always)]
    fn has(&mut self, flags: u8) -> bool {
        self.0.write().is_ok_and(|extra| extra.facts.has(flags))
    }

    #[inline(always)]
    pub(super) fn note_added(&self, member: &Value) {
        self.facts().inspect(|facts| facts.note_added(member));
    }

    /// The facts that a new or changed member has to be noted in, if there are any.
    #[inline(always)]
    pub(super) fn facts(&self) -> Option<&Facts> {
        Some(&self.0.get()?.facts).filter(|facts| facts.has(flag::SUMMARIES | flag::NO_HANDLES))
    }

    /// See [`Collection::plain_run`].
    #[inline(always)]
    fn allows_plain_write(&mut self, is_typed: &mut bool) -> bool {
        let Ok(extra) = self.0.write() else { return true };
        let flags = extra.facts.flags();
        *is_typed |= flags & flag::SUMMARIES != 0;
        flags & (flag::PAGES | flag::MISFITS) == 0
    }

    #[inline]
    fn extra_mut(&mut self) -> &mut Extra<T> {
        if self.0.write().is_err() {
            self.0 = Lazy::boxed(Extra::new(None, Facts::default(), 0));
        }
        self.0.write().expect("it has just been made")
    }

    #[inline]
    pub(super) fn index_mut(&mut self) -> &mut Option<T::Index> {
        &mut self.extra_mut().index
    }
}

/// The head for a flat copy of a flat collection.
impl<T: Member> Clone for Head<T> {
    #[inline]
    fn clone(&self) -> Head<T> {
        Head(self.0.get().map_or_else(Lazy::default, |extra| {
            Lazy::boxed(Extra::new(
                extra.index.clone(),
                extra.facts.inherit(false),
                extra.counter(),
            ))
        }))
    }
}

/// Where to look a member up.
pub(super) enum Form<'a, T: Member> {
    Flat(&'a Collection<T>),
    Paged(&'a Pages<T>),
}

impl<T: Member> Collection<T> {
    #[inline(always)]
    pub(super) fn build(capacity: usize, fill: impl FnOnce(&mut Unique<Head<T>, T>)) -> Self {
        Collection(Array::build(Head(Lazy::default()), capacity, fill))
    }

    #[inline(always)]
    pub(super) fn try_build<S, E>(
        sources: &[S],
        make: impl FnMut(&S) -> Result<T, E>,
    ) -> Result<Self, E> {
        Array::try_build(Head(Lazy::default()), sources, make).map(Collection)
    }

    #[inline(always)]
    fn extra(&self) -> Option<&Extra<T>> {
        self.0.head().0.get()
    }

    fn extra_or_default(&self) -> &Extra<T> {
        self.0.head().0.get_or_init(|_| Extra::new(None, Facts::default(), 0))
    }

    #[inline(always)]
    fn has(&self, flags: u8) -> bool {
        self.extra().is_some_and(|extra| extra.facts.has(flags))
    }

    #[inline(always)]
    pub(super) fn index(&self) -> Option<&T::Index> {
        self.extra()?.index.as_ref()
    }

    /// The members of a flat collection. A paged one has none here.
    #[inline(always)]
    pub(crate) fn run(&self) -> &[T] {
        self.0.items()
    }

    /// The pages, whether they are its own form or kept beside that.
    #[inline(always)]
    pub(crate) fn pages(&self) -> Option<&Pages<T>> {
        self.extra()?.pages.get()
    }

    /// The pages, if they are its own form.
    #[inline(always)]
    pub(super) fn paged(&self) -> Option<&Pages<T>> {
        if !self.run().is_empty() {
            return None;
        }
        std::hint::cold_path();
        self.pages()
    }

    /// The flat copy that a paged collection keeps, if it has made one.
    pub(crate) fn flat_copy(&self) -> Option<&Collection<T>> {
        self.extra()?.flat_copy.get()
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.paged().map_or(self.run().len(), Pages::len)
    }

    #[inline(always)]
    pub(super) fn iter(&self) -> Members<'_, T> {
        match self.paged() {
            Some(pages) => Members::paged(pages, 0..pages.len()),
            None => Members::flat(self.run()),
        }
    }

    /// Tells the cycle collector of every reference that it counts, in either form.
    pub(crate) fn trace(&self, graph: &mut Graph) {
        graph.block(self.0.count(), |graph| {
            graph.values(self.run().iter().map(T::value));
            self.pages().inspect(|pages| pages.trace(graph));
            self.flat_copy().inspect(|copy| copy.trace(graph));
        })
    }

    /// The form for one lookup.
    pub(super) fn form(&self) -> Form<'_, T> {
        match self.paged() {
            Some(pages) if !self.is_worth_flattening() => Form::Paged(pages),
            _ => Form::Flat(self.flat()),
        }
    }

    /// Counts one use of the pages.
    fn is_worth_flattening(&self) -> bool {
        self.flat_copy().is_some()
            || self.extra_or_default().count_past(self.len() / T::FLATTENED_PER_USE)
    }

    /// Counts one costly change of a flat collection, or one sort.
    fn is_worth_paging(&self) -> bool {
        self.has(flag::PAGES) || self.extra_or_default().count_past(COSTLY_CHANGES)
    }

    /// The collection in flat form. If it is paged, that takes O(n) the first time.
    #[inline(always)]
    pub(super) fn flat(&self) -> &Collection<T> {
        #[cold]
        fn copy<T: Member>(paged: &Collection<T>) -> &Collection<T> {
            let copy = || paged.reachable_from_here(|| Collection::flat_from(paged.iter()));
            paged.extra_or_default().flat_copy.get_or_init(copy)
        }
        if self.paged().is_some() { copy(self) } else { self }
    }

    fn flat_from(members: Members<T>) -> Collection<T> {
        tally(members.len());
        Collection::build(members.len(), |block| {
            block.push_all(members.cloned());
            let (head, members) = block.parts();
            if let Some(index) = T::index(members) {
                *head.index_mut() = Some(index);
            }
        })
    }

    /// The collection in paged form. If it is flat, that takes a copy the first time.
    fn to_pages(&self) -> &Pages<T> {
        let extra = self.extra_or_default();
        extra.pages.get_or_init(|| {
            extra.facts.set(flag::PAGES);
            tally(self.len());
            self.reachable_from_here(|| Pages::new(T::in_order(self.run()).cloned()))
        })
    }

    /// Makes blocks that every thread which can reach this one will be able to reach.
    fn reachable_from_here<R>(&self, make: impl FnOnce() -> R) -> R {
        if self.0.count().is_private() { make() } else { heap::sharing(make) }
    }

    /// The members in order, unless they had better be sorted for this once.
    pub(super) fn ordered(&self) -> Option<Members<'_, T>> {
        if self.paged().is_some() {
            self.extra_or_default().set_counter(0);
        } else if self.len() <= SMALL || !self.is_worth_paging() {
            return None;
        }
        Some(Members::paged(self.to_pages(), 0..self.len()))
    }
}
