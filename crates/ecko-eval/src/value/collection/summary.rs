//! What a collection remembers of the annotations that it has been checked against.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Member;
use crate::Value;
use crate::check::Check;
use crate::heap::{Lazy, tally};

/// For each type that the members have been checked against, how many of them do not fit. An update
/// adjusts the counts by the members that come and go, so they stay exact and are never recomputed.
///
/// This is a linked list, so that a thread can add to it while others read.
#[derive(Default)]
pub(crate) struct Summaries(Lazy<Summary>);

struct Summary {
    check: Arc<Check>,
    /// Changes only while the collection has a single owner.
    misfits: AtomicUsize,
    next: Summaries,
}

impl Summary {
    fn misfits(&self) -> usize {
        self.misfits.load(Ordering::Relaxed)
    }
}

pub(super) fn count_misfits<T: Member>(members: &[T], check: &Check) -> usize {
    tally(members.len());
    members.iter().filter(|member| !check.accepts(member.value())).count()
}

impl Summaries {
    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = &Summary> {
        std::iter::successors(self.0.get(), |summary| summary.next.0.get())
    }

    #[inline(always)]
    pub(super) fn checks(&self) -> impl Iterator<Item = &Check> {
        self.iter().map(|summary| &*summary.check)
    }

    /// How many members `check` refuses. `count` finds that out the first time.
    #[inline]
    pub(super) fn misfits(&self, check: &Arc<Check>, count: impl FnOnce() -> usize) -> usize {
        self.known_misfits(check).unwrap_or_else(|| self.add(check, count()))
    }

    #[inline(always)]
    pub(super) fn known_misfits(&self, check: &Check) -> Option<usize> {
        let mut summary = self.0.get()?;
        while !summary.check.is_same(check) {
            summary = summary.next.0.get()?;
        }
        Some(summary.misfits())
    }

    /// Of two threads that add at once, one may lose its summary, and count again next time.
    fn add(&self, check: &Arc<Check>, misfits: usize) -> usize {
        let end = self.iter().last().map_or(self, |last| &last.next);
        end.0.get_or_init(|_| Summary {
            check: check.clone(),
            misfits: misfits.into(),
            next: Summaries::default(),
        });
        misfits
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.get().is_none()
    }

    pub(super) fn have_misfits(&self) -> bool {
        self.iter().any(|summary| summary.misfits() > 0)
    }

    /// Tells whether any summary counts `member` as a misfit.
    #[inline]
    pub(super) fn note_added(&self, member: &Value) -> bool {
        let refusing = self.iter().filter(|summary| !summary.check.accepts(member));
        refusing.inspect(|summary| _ = summary.misfits.fetch_add(1, Ordering::Relaxed)).count() > 0
    }

    pub(super) fn note_removed(&self, member: &Value) {
        for summary in self.iter().filter(|it| it.misfits() > 0 && !it.check.accepts(member)) {
            summary.misfits.fetch_sub(1, Ordering::Relaxed);
        }
    }

    /// The summaries for a copy. For a copy of a part, only those without misfits still hold.
    pub(super) fn inherit(&self, is_part: bool) -> Summaries {
        let copy = Summaries::default();
        for summary in self.iter().filter(|summary| !is_part || summary.misfits() == 0) {
            copy.add(&summary.check, summary.misfits());
        }
        copy
    }
}
