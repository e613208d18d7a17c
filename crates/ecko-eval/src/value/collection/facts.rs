//! What a collection knows about its members, and keeps up to date as they change.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering};

use super::summary::{Summaries, count_misfits};
use super::{Collection, Member};
use crate::Value;
use crate::check::Check;
use crate::heap::tally;
use crate::value::{Ref, Tag};

/// The most members that are looked through each time, where remembering would cost more.
const FEW: usize = 16;

/// Bits that tell a write, in one load, what it has to take care of.
pub(super) mod flag {
    /// There are pages, in place of the flat run or beside it.
    pub const PAGES: u8 = 1;
    pub const SUMMARIES: u8 = 2;
    /// Some summary counts a misfit.
    pub const MISFITS: u8 = 4;
    /// No member holds a handle.
    pub const NO_HANDLES: u8 = 8;
    /// A member holds a handle, or once did, or is too large to tell.
    pub const MAYBE_HANDLES: u8 = 16;
}

#[derive(Default)]
pub(crate) struct Facts {
    flags: AtomicU8,
    summaries: Summaries,
    /// The tags, and the key of the declared type, of members that change no fact. The single owner
    /// works them out, and each new fact clears them.
    harmless_tags: AtomicU32,
    harmless_key: AtomicU64,
}

impl Facts {
    #[inline(always)]
    pub(super) fn has(&self, flags: u8) -> bool {
        self.flags.load(Ordering::Relaxed) & flags != 0
    }

    #[inline(always)]
    pub(super) fn flags(&mut self) -> u8 {
        *self.flags.get_mut()
    }

    pub(super) fn set(&self, flags: u8) {
        self.flags.fetch_or(flags, Ordering::Relaxed);
        self.harmless_tags.store(0, Ordering::Relaxed);
    }

    /// Sets or clears `flag`, in a collection that has a single owner.
    fn put(&self, flag: u8, is_set: bool) {
        let others = self.flags.load(Ordering::Relaxed) & !flag;
        self.flags.store(others | if is_set { flag } else { 0 }, Ordering::Relaxed);
    }

    /// The facts of a flat copy of the collection, or of a part of it.
    pub(super) fn inherit(&self, is_part: bool) -> Facts {
        let handles = self.flags.load(Ordering::Relaxed) & (flag::NO_HANDLES | flag::MAYBE_HANDLES);
        let copy = Facts {
            flags: handles.into(),
            summaries: self.summaries.inherit(is_part),
            ..Facts::default()
        };
        copy.put(flag::SUMMARIES, !copy.summaries.is_empty());
        copy.put(flag::MISFITS, copy.summaries.have_misfits());
        copy
    }

    /// Before members are written in ways that nothing keeps track of.
    pub(super) fn forget(&mut self) {
        *self = Facts::default();
    }

    /// Keeps the facts true of a collection that has gained `member`, or in which it has changed.
    #[inline(always)]
    pub(crate) fn note_added(&self, member: &Value) {
        let tags = self.harmless_tags.load(Ordering::Relaxed);
        let is_harmless = match member {
            Value::Struct(record) => {
                tags & Tag::STRUCT != 0
                    && record.variant().type_key == self.harmless_key.load(Ordering::Relaxed)
            }
            _ => Tag::is_among(member, tags),
        };
        if !is_harmless {
            self.note(member.borrowed());
        }
    }

    fn find_harmless(&self) {
        let mut tags = if self.has(flag::NO_HANDLES) { Tag::PLAIN } else { u32::MAX };
        let key = self.summaries.checks().next().map(Check::type_key);
        for check in self.summaries.checks() {
            let of_its_type = if Some(check.type_key()) == key { Tag::STRUCT } else { 0 };
            tags &= check.tags() & !Tag::STRUCT | of_its_type;
        }
        self.harmless_key.store(key.unwrap_or_default(), Ordering::Relaxed);
        self.harmless_tags.store(tags, Ordering::Relaxed);
    }

    #[inline(never)]
    fn note(&self, member: Ref) {
        if self.harmless_tags.load(Ordering::Relaxed) == 0 {
            self.find_harmless();
        }
        if self.summaries.note_added(&member) {
            self.put(flag::MISFITS, true);
        }
        if self.has(flag::NO_HANDLES) && member.may_hold_handle() {
            self.put(flag::NO_HANDLES, false);
            self.put(flag::MAYBE_HANDLES, true);
        }
    }

    pub(super) fn note_removed(&self, member: &Value) {
        if self.has(flag::MISFITS) {
            self.summaries.note_removed(member);
            self.put(flag::MISFITS, self.summaries.have_misfits());
        }
    }
}

impl<T: Member> Collection<T> {
    /// Whether a summary says that `check` accepts every member, or they are few and their types do.
    #[inline(always)]
    pub(crate) fn plainly_fits(&self, check: &Check) -> bool {
        match self.extra() {
            Some(extra) => extra.facts.summaries.known_misfits(check) == Some(0),
            None => {
                self.run().len() <= FEW
                    && self.run().iter().all(|it| check.accepts_at_once(it.value()))
            }
        }
    }

    /// Whether `check` accepts every member. For all but the first time, this takes O(1).
    #[inline]
    pub(crate) fn all_fit(&self, check: &Arc<Check>) -> bool {
        // Even a few members are too many to check again if each has members of its own.
        let few = if check.has_members() { 1 } else { FEW };
        if self.len() <= few || !check.is_specialised() {
            return self.iter().all(|member| check.accepts(member.value()));
        }
        let extra = self.extra_or_default();
        let count = || {
            let misfits = match self.pages() {
                Some(pages) => pages.misfits(check),
                None => count_misfits(self.run(), check),
            };
            extra.facts.set(flag::SUMMARIES | if misfits > 0 { flag::MISFITS } else { 0 });
            misfits
        };
        extra.facts.summaries.misfits(check, count) == 0
    }

    fn may_hold_handle(&self, search: &mut HandleSearch) -> bool {
        if self.len() <= FEW {
            return self.iter().any(|member| search.finds(member.value()));
        }
        let facts = &self.extra_or_default().facts;
        if !facts.has(flag::NO_HANDLES | flag::MAYBE_HANDLES) {
            tally(self.len());
            let mut members = self.iter().map(Member::value);
            let finds = |member| HandleSearch::new(search.depth + 1).finds(member);
            let may = search.depth == HandleSearch::DEEPEST || members.any(finds);
            facts.set(if may { flag::MAYBE_HANDLES } else { flag::NO_HANDLES });
        }
        facts.has(flag::MAYBE_HANDLES)
    }

    /// Finds out about handles now, so that the versions made from this one need not each do so.
    pub(super) fn settle_handles(&self) {
        if crate::Handle::any_made() {
            self.may_hold_handle(&mut HandleSearch::new(0));
        }
    }
}

/// A bounded search for a handle. Where it gives up, it answers that there may be one.
struct HandleSearch {
    /// How many more containers it may open. Each member of a large collection has its own allowance.
    containers: usize,
    /// How many large collections it is inside.
    depth: usize,
}

impl HandleSearch {
    const DEEPEST: usize = 6;

    fn new(depth: usize) -> HandleSearch {
        HandleSearch { containers: 32, depth }
    }

    #[inline(always)]
    fn finds(&mut self, value: &Value) -> bool {
        !value.is_scalar() && !matches!(value, Value::Str(_)) && self.opens(value)
    }

    fn opens(&mut self, value: &Value) -> bool {
        let Some(left) = self.containers.checked_sub(1) else { return true };
        self.containers = left;
        match value {
            Value::Handle(_) | Value::Variable(_) => true,
            Value::List(list) => list.0.may_hold_handle(self),
            Value::Map(map) => map.0.may_hold_handle(self),
            Value::Struct(record) => record.values().iter().any(|field| self.finds(field)),
            Value::Function(function) => function.captures().iter().any(|it| self.finds(it)),
            Value::Secret(inner) => self.finds(inner),
            _ => false,
        }
    }
}

impl Value {
    /// `false` only if dropping this value surely closes no stream or other handle.
    #[inline(never)]
    pub(crate) fn may_hold_handle(&self) -> bool {
        HandleSearch::new(0).finds(self)
    }
}
