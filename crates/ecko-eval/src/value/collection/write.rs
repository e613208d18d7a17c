//! Changing a collection, and choosing its form for that. Every method leaves it unshared.

use std::ops::Range;

use super::facts::{Facts, flag};
use super::{Collection, Extra, Head, Member, Members, Pages, SHORT_SHIFT, SMALL};
use crate::Value;
use crate::heap::{Array, Lazy, Unique, tally};

impl<T: Member> Collection<T> {
    pub(in crate::value) fn is_unshared(&self) -> bool {
        self.0.count().is_unique()
    }

    /// The block, if a write at the end or in place needs no more than that: the collection is flat,
    /// counts no misfit, and is unshared or small enough to be copied now. The caller tells
    /// [`Head::note_added`] of each new or changed member.
    #[inline(always)]
    pub(in crate::value) fn simple_block(
        &mut self,
        spare: usize,
    ) -> Option<Unique<'_, Head<T>, T>> {
        let is_small = |block: &Array<Head<T>, T>| {
            let is_paged = || block.head().0.get().is_some_and(|it| it.facts.has(flag::PAGES));
            block.items().len() <= SMALL && !is_paged()
        };
        let mut block = self.0.make_unique_if(spare, is_small)?;
        let has_duties = block.parts().0.has(flag::PAGES | flag::MISFITS);
        (!has_duties).then_some(block)
    }

    /// Whether any member may be written without a word to the head.
    #[inline(always)]
    pub(in crate::value) fn has_no_facts(&self) -> bool {
        !self.has(flag::PAGES | flag::SUMMARIES | flag::NO_HANDLES)
    }

    /// The block of a flat collection, copied with room for `spare` more members if it is shared.
    /// The caller keeps the facts true.
    #[inline(always)]
    pub(in crate::value) fn block_mut(&mut self, spare: usize) -> Unique<'_, Head<T>, T> {
        debug_assert!(!self.has(flag::PAGES));
        self.0.make_unique(spare)
    }

    /// The members, unless they are shared, for a fast path that writes no value with a block. It
    /// must also change no member's type if `is_typed`, which this sets if there are summaries. That
    /// keeps every fact true.
    #[inline(always)]
    pub(crate) fn plain_run(&mut self, is_typed: &mut bool) -> Option<&mut [T]> {
        let (head, members) = self.0.unshared_parts()?;
        head.allows_plain_write(is_typed).then_some(members)
    }

    /// [`Collection::plain_run`] for adding or removing a member.
    #[inline(always)]
    pub(crate) fn plain_block(&mut self, is_typed: &mut bool) -> Option<Unique<'_, Head<T>, T>> {
        let mut block = self.0.unique()?;
        block.parts().0.allows_plain_write(is_typed).then_some(block)
    }

    /// The members as one run, to be written in any way.
    pub(in crate::value) fn run_mut(&mut self) -> &mut [T] {
        if self.paged().is_some() {
            self.flatten();
        }
        let mut block = self.0.make_unique(0);
        if let Ok(extra) = block.parts().0.0.write() {
            extra.facts.forget();
            extra.pages.take();
        }
        block.into_items()
    }

    fn extra_mut(&mut self) -> &mut Extra<T> {
        self.0.unique().expect("it has been made unshared").into_head().extra_mut()
    }

    fn pages_mut(&mut self) -> Option<&mut Pages<T>> {
        self.paged()?;
        self.extra_mut().pages.get_mut()
    }

    fn inherited_facts(&self, is_part: bool) -> Facts {
        self.extra().map_or_else(Facts::default, |extra| extra.facts.inherit(is_part))
    }

    fn flatten(&mut self) {
        let copy = self.0.count().is_unique().then(|| self.extra_mut().flat_copy.take()).flatten();
        let mut flat = copy.unwrap_or_else(|| Collection::flat_from(self.iter()));
        flat.extra_mut().facts = self.inherited_facts(false);
        *self = flat;
    }

    /// Makes it paged, with a block of its own and no flat copy.
    fn page(&mut self) {
        if self.paged().is_some() && self.0.count().is_unique() {
            let extra = self.extra_mut();
            extra.flat_copy.take();
            return extra.set_counter(0);
        }
        self.settle_handles();
        let mut extra = Extra::new(None, self.inherited_facts(false), 0);
        extra.facts.set(flag::PAGES);
        extra.pages = self.to_pages().clone().into();
        *self = Collection(Array::build(Head(Lazy::boxed(extra)), 0, |_| {}));
    }

    /// Chooses the form for a change that adds `added` members and, if flat, moves `shifted`.
    /// Positions in a map are valid only after this.
    pub(in crate::value) fn prepare(&mut self, added: usize, shifted: usize) {
        let len = self.len();
        let is_large = len > SMALL && added <= len / T::FLATTENED_PER_USE;
        let is_costly = is_large && (!self.0.count().is_unique() || shifted > SHORT_SHIFT);
        if self.paged().is_none() {
            if self.has(flag::PAGES) || is_costly && self.is_worth_paging() {
                self.page();
            } else {
                self.0.make_unique(added);
            }
        } else if is_costly {
            self.page();
        } else if !is_large || self.is_worth_flattening() {
            self.flatten();
        }
    }

    pub(in crate::value) fn note_added(&self, member: &Value) {
        self.0.head().note_added(member);
    }

    pub(in crate::value) fn note_removed(&self, member: &Value) {
        self.extra().inspect(|extra| extra.facts.note_removed(member));
    }

    fn value_mut(&mut self, position: usize) -> &mut Value {
        if self.paged().is_none() {
            return self.block_mut(0).into_items()[position].value_mut();
        }
        self.pages_mut().expect("it is paged").get_mut(position).value_mut()
    }

    fn value_at(&self, position: usize) -> &Value {
        self.paged().map_or_else(|| &self.run()[position], |it| &it.run_at(position)[0]).value()
    }

    /// Lets `change` work on the value at `position`. Call [`Collection::prepare`] first.
    #[inline]
    pub(in crate::value) fn update<R>(
        &mut self,
        position: usize,
        change: impl FnOnce(&mut Value) -> R,
    ) -> R {
        if self.has(flag::MISFITS) {
            self.note_removed(self.value_at(position));
        }
        let result = change(self.value_mut(position));
        if self.has(flag::SUMMARIES | flag::NO_HANDLES) {
            self.note_added(self.value_at(position));
        }
        result
    }

    /// Puts `members` before `position`. Call [`Collection::prepare`] first.
    pub(in crate::value) fn insert(
        &mut self,
        position: usize,
        members: impl ExactSizeIterator<Item = T>,
    ) {
        let added = members.len();
        if self.paged().is_none() {
            let mut block = self.block_mut(added);
            block.reserve(added);
            block.push_all(members);
            let moved = &mut block.into_items()[position..];
            tally(moved.len());
            moved.rotate_right(added);
            if let Some(extra) = self.extra() {
                let members = &self.run()[position..][..added];
                members.iter().for_each(|member| extra.facts.note_added(member.value()));
            }
            return;
        }
        for (offset, member) in members.enumerate() {
            self.note_added(member.value());
            self.pages_mut().expect("it is paged").insert(position + offset, member);
        }
    }

    /// Removes the member at `position`. Call [`Collection::prepare`] first.
    pub(in crate::value) fn remove(&mut self, position: usize) -> T {
        let member = match self.pages_mut() {
            Some(pages) => pages.remove(position),
            None => self.block_mut(0).take(position),
        };
        self.note_removed(member.value());
        member
    }

    /// Keeps only the members of a list that are in `range`.
    #[inline]
    pub(in crate::value) fn keep(&mut self, range: Range<usize>) {
        if !self.is_unshared() && range.len() <= SMALL && range.len() < self.run().len() {
            *self = Collection::build(range.len(), |copy| copy.extend(&self.run()[range]));
        } else if self.extra().is_some() || self.0.footprint() > SMALL || !self.is_unshared() {
            self.keep_generally(range);
        } else {
            self.block_mut(0).keep(range);
        }
    }

    #[inline(never)]
    fn keep_generally(&mut self, range: Range<usize>) {
        let (len, kept) = (self.len(), range.len());
        if kept == len {
            return;
        }
        // A small piece moves out of a large block, which it would otherwise keep alive.
        let is_in_place = self.0.count().is_unique()
            && !self.has(flag::PAGES)
            && (kept >= self.0.footprint() / 4 || self.0.footprint() <= SMALL);
        if is_in_place && !self.has(flag::MISFITS) {
            return self.block_mut(0).keep(range);
        }
        if !is_in_place && kept > SMALL && self.is_worth_paging() {
            self.page();
            self.pages_mut().expect("it is paged").keep(range);
            if self.has(flag::MISFITS) {
                self.extra_mut().facts = self.inherited_facts(true);
                self.extra_mut().facts.set(flag::PAGES);
            }
            return;
        }

        // Cutting off a quarter or more each time adds up to O(n), so it starts the count afresh.
        let inherited = self.extra().filter(|_| kept > SMALL).map(|extra| {
            let counter = if kept > len - len / 4 { extra.counter() } else { 0 };
            Extra::new(None, extra.facts.inherit(true), counter)
        });
        if is_in_place {
            self.block_mut(0).keep(range);
        } else if let Some(pages) = self.paged() {
            *self = Collection::flat_from(Members::paged(pages, range));
        } else {
            *self = Collection::build(kept, |block| block.extend(&self.run()[range]));
        }
        *self.0.make_unique(0).into_head() =
            Head(inherited.map_or_else(Lazy::default, Lazy::boxed));
    }
}
