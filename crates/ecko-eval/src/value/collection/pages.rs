//! The paged form of a large collection: a persistent B-tree whose members are found by position.
//!
//! A write copies only those pages on its path that another version shares. A page that grows too
//! full is split in half, and one that empties is dropped. Pages are never merged: the height still
//! stays logarithmic in the number of insertions (Sen and Tarjan, "Deletion without rebalancing").

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use super::Member;
use super::summary::{Summaries, count_misfits};
use crate::check::Check;
use crate::cycles::Graph;
use crate::heap::{Array, Item, Unique};

/// The most members of a leaf, and the most children of a branch.
const PAGE: usize = 32;

/// A tree or a subtree. It is never empty.
#[derive(Clone)]
pub(crate) enum Pages<T: Member> {
    Leaf(Page<T>),
    Branch(Page<Child<T>>),
}

/// A page has summaries of its own, so that a new version is checked only where it is new.
type Page<T> = Array<Summaries, T>;

#[derive(Clone)]
pub(crate) struct Child<T: Member> {
    /// How many members this child and those before it have.
    end: usize,
    pub(crate) pages: Pages<T>,
}

impl<T: Member> Item for Child<T> {}

fn page<T: Item>(items: impl ExactSizeIterator<Item = T>) -> Page<T> {
    Array::build(Summaries::default(), items.len(), |page| page.push_all(items))
}

fn writable<T: Item + Clone>(page: &mut Page<T>, spare: usize) -> Unique<'_, Summaries, T> {
    if !page.count().is_unique() {
        let items = page.items();
        *page = Array::build(Summaries::default(), items.len() + spare, |copy| copy.extend(items));
    }
    let mut page = page.unique().expect("it has just been copied");
    *page.parts().0 = Summaries::default();
    page
}

/// Which child has the member at `position`, and how many members come before that child. The
/// position just past the end belongs to the last child.
#[inline]
fn locate<T: Member>(children: &[Child<T>], position: usize) -> (usize, usize) {
    let index = children.partition_point(|child| child.end <= position).min(children.len() - 1);
    (index, start_of(children, index))
}

#[inline]
fn start_of<T: Member>(children: &[Child<T>], index: usize) -> usize {
    index.checked_sub(1).map_or(0, |before| children[before].end)
}

impl<T: Member> Pages<T> {
    /// A tree of `members`, of which there is at least one.
    pub(super) fn new(mut members: impl ExactSizeIterator<Item = T>) -> Pages<T> {
        let leaves = 0..members.len().div_ceil(PAGE);
        let mut level: Vec<_> =
            leaves.map(|_| Pages::Leaf(page(members.by_ref().take(PAGE)))).collect();
        while level.len() > 1 {
            level = level.chunks(PAGE).map(|pages| Pages::branch(pages.iter().cloned())).collect();
        }
        level.pop().expect("there is a member")
    }

    fn branch(children: impl ExactSizeIterator<Item = Pages<T>>) -> Pages<T> {
        let mut end = 0;
        Pages::Branch(page(children.map(|pages| {
            end += pages.len();
            Child { end, pages }
        })))
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        match self {
            Pages::Leaf(leaf) => leaf.items().len(),
            Pages::Branch(branch) => branch.items().last().map_or(0, |child| child.end),
        }
    }

    /// The members from `position` to the end of its leaf.
    pub(super) fn run_at(mut self: &Self, mut position: usize) -> &[T] {
        loop {
            match self {
                Pages::Leaf(leaf) => return &leaf.items()[position..],
                Pages::Branch(branch) => {
                    let (index, start) = locate(branch.items(), position);
                    (self, position) = (&branch.items()[index].pages, position - start);
                }
            }
        }
    }

    pub(crate) fn get(&self, position: usize) -> Option<&T> {
        (position < self.len()).then(|| &self.run_at(position)[0])
    }

    fn first(&self) -> &T {
        match self {
            Pages::Leaf(leaf) => &leaf.items()[0],
            Pages::Branch(branch) => branch.items()[0].pages.first(),
        }
    }

    /// In a sorted tree: the position of the member for which `order` gives `Equal`, and the member,
    /// or else the position where it belongs.
    pub(crate) fn search(&self, order: &impl Fn(&T) -> Ordering) -> (usize, Option<&T>) {
        match self {
            Pages::Leaf(leaf) => match leaf.items().binary_search_by(order) {
                Ok(position) => (position, leaf.items().get(position)),
                Err(position) => (position, None),
            },
            Pages::Branch(branch) => {
                let children = branch.items();
                let index = children[1..].partition_point(|it| order(it.pages.first()).is_le());
                let (position, found) = children[index].pages.search(order);
                (start_of(children, index) + position, found)
            }
        }
    }

    pub(super) fn get_mut(&mut self, position: usize) -> &mut T {
        match self {
            Pages::Leaf(leaf) => &mut writable(leaf, 0).into_items()[position],
            Pages::Branch(branch) => {
                let children = writable(branch, 0).into_items();
                let (index, start) = locate(children, position);
                children[index].pages.get_mut(position - start)
            }
        }
    }

    pub(super) fn insert(&mut self, position: usize, member: T) {
        if let Some(right) = self.insert_and_split(position, member) {
            *self = Pages::branch([self.clone(), right].into_iter());
        }
    }

    /// Gives the upper half of this page if it has grown too full.
    fn insert_and_split(&mut self, position: usize, member: T) -> Option<Pages<T>> {
        match self {
            Pages::Leaf(leaf) => {
                let mut leaf = writable(leaf, 1);
                let mut upper = (leaf.len() == PAGE).then(|| leaf.split_off(PAGE / 2));
                match &mut upper {
                    Some(upper) if position > PAGE / 2 => {
                        writable(upper, 1).insert(position - PAGE / 2, member)
                    }
                    _ => leaf.insert(position, member),
                }
                upper.map(Pages::Leaf)
            }
            Pages::Branch(branch) => {
                let mut branch = writable(branch, 0);
                let children = branch.parts().1;
                let (index, start) = locate(children, position);
                children[index..].iter_mut().for_each(|child| child.end += 1);
                let child = &mut children[index];
                let pages = child.pages.insert_and_split(position - start, member)?;
                let end = std::mem::replace(&mut child.end, start + child.pages.len());
                branch.insert(index + 1, Child { end, pages });
                (branch.len() > PAGE).then(|| {
                    let upper = branch.split_off(PAGE / 2);
                    Pages::branch(upper.items().iter().map(|child| child.pages.clone()))
                })
            }
        }
    }

    /// Removes a member, which is not the only one.
    pub(super) fn remove(&mut self, position: usize) -> T {
        let member = self.remove_below(position);
        self.lower_root();
        member
    }

    fn remove_below(&mut self, position: usize) -> T {
        match self {
            Pages::Leaf(leaf) => writable(leaf, 0).take(position),
            Pages::Branch(branch) => {
                let mut branch = writable(branch, 0);
                let children = branch.parts().1;
                let (index, start) = locate(children, position);
                children[index..].iter_mut().for_each(|child| child.end -= 1);
                let member = children[index].pages.remove_below(position - start);
                if children[index].end == start {
                    branch.take(index);
                }
                member
            }
        }
    }

    /// Keeps only the members in `range`, which is not empty.
    pub(super) fn keep(&mut self, range: Range<usize>) {
        self.keep_below(range);
        self.lower_root();
    }

    fn keep_below(&mut self, range: Range<usize>) {
        if range.len() == self.len() {
            return;
        }
        match self {
            Pages::Leaf(leaf) => writable(leaf, 0).keep(range),
            Pages::Branch(branch) => {
                let (first, mut start) = locate(branch.items(), range.start);
                let (last, _) = locate(branch.items(), range.end - 1);
                let mut branch = writable(branch, 0);
                branch.keep(first..last + 1);
                for child in branch.into_items() {
                    let (from, to) = (range.start.max(start), range.end.min(child.end));
                    if from > start || to < child.end {
                        child.pages.keep_below(from - start..to - start);
                    }
                    start = std::mem::replace(&mut child.end, to - range.start);
                }
            }
        }
    }

    fn lower_root(&mut self) {
        while let Pages::Branch(branch) = self
            && let [only] = branch.items()
        {
            *self = only.pages.clone();
        }
    }

    pub(super) fn trace(&self, graph: &mut Graph) {
        match self {
            Pages::Leaf(leaf) => {
                graph.block(leaf.count(), |graph| graph.values(leaf.items().iter().map(T::value)))
            }
            Pages::Branch(branch) => graph.block(branch.count(), |graph| {
                branch.items().iter().for_each(|child| child.pages.trace(graph))
            }),
        }
    }

    /// How many members `check` refuses.
    pub(super) fn misfits(&self, check: &Arc<Check>) -> usize {
        match self {
            Pages::Leaf(leaf) => leaf.head().misfits(check, || count_misfits(leaf.items(), check)),
            Pages::Branch(branch) => branch.head().misfits(check, || {
                branch.items().iter().map(|child| child.pages.misfits(check)).sum()
            }),
        }
    }
}

/// The members of a list or map, in whichever form it has.
pub(crate) struct Members<'a, T: Member> {
    /// What is left of the flat run or of the current leaf.
    run: std::slice::Iter<'a, T>,
    pages: Option<&'a Pages<T>>,
    /// The positions in `pages` that come after `run`.
    rest: Range<usize>,
}

impl<'a, T: Member> Members<'a, T> {
    #[inline(always)]
    pub(crate) fn flat(members: &'a [T]) -> Self {
        Members { run: members.iter(), pages: None, rest: 0..0 }
    }

    #[inline(always)]
    pub(super) fn paged(pages: &'a Pages<T>, range: Range<usize>) -> Self {
        Members { run: [].iter(), pages: Some(pages), rest: range }
    }
}

impl<T: Member> Clone for Members<'_, T> {
    fn clone(&self) -> Self {
        Members { run: self.run.clone(), pages: self.pages, rest: self.rest.clone() }
    }
}

impl<'a, T: Member> Iterator for Members<'a, T> {
    type Item = &'a T;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a T> {
        if let Some(member) = self.run.next() {
            return Some(member);
        }
        std::hint::cold_path();
        let run = self.pages.filter(|_| !self.rest.is_empty())?.run_at(self.rest.start);
        self.run = run[..run.len().min(self.rest.len())].iter();
        self.rest.start += self.run.len();
        self.run.next()
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.run.len() + self.rest.len();
        (len, Some(len))
    }
}

impl<'a, T: Member> DoubleEndedIterator for Members<'a, T> {
    #[inline]
    fn next_back(&mut self) -> Option<&'a T> {
        match self.pages.zip(self.rest.next_back()) {
            Some((pages, position)) => pages.run_at(position).first(),
            None => self.run.next_back(),
        }
    }
}

impl<T: Member> ExactSizeIterator for Members<'_, T> {}
