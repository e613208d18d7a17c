//! The choices of one run.

use std::cmp::Ordering;
use std::hash::Hasher;
use std::ops::Range;

/// What a choice stands for, as far as shrinking needs to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A quantity.
    Number,
    /// A quantity that a script asked for, and so may use as a length or to pick a branch.
    Asked,
    /// One of several ways to go on.
    Branch,
    /// Whether a list has another item.
    More,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Choice {
    pub value: i64,
    pub low: i64,
    pub high: i64,
    pub kind: Kind,
    /// The same for the choices that one place in the code makes, in any run.
    pub site: u64,
}

impl Choice {
    /// The simplest value of its range.
    pub fn origin(&self) -> i64 {
        0.clamp(self.low, self.high)
    }

    /// How far the value is from the origin, and in which direction.
    pub fn offset(&self) -> i128 {
        i128::from(self.value) - i128::from(self.origin())
    }

    /// The place of the value in the order 0, 1, -1, 2, -2.
    pub fn rank(&self) -> u128 {
        self.offset().unsigned_abs() * 2 - u128::from(self.offset() > 0)
    }

    pub fn is_number(&self) -> bool {
        matches!(self.kind, Kind::Number | Kind::Asked)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Label {
    List,
    /// Begins with the choice that the list goes on.
    Item,
    /// One of these can stand in for another with the same number.
    Value(u64),
}

/// The choices that made one thing.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub range: Range<usize>,
    pub label: Label,
    /// The position of the span around it.
    pub parent: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    pub choices: Vec<Choice>,
    /// In the order of their starts.
    pub spans: Vec<Span>,
}

impl Record {
    /// The script that repeats the run.
    pub fn values(&self) -> Vec<i64> {
        self.choices.iter().map(|choice| choice.value).collect()
    }

    /// The items of the list with this position among the spans.
    pub fn items(&self, list: usize) -> Vec<Range<usize>> {
        let end = self.spans[list].range.end;
        let inside = self.spans[list..].iter().take_while(|span| span.range.start < end);
        let items = inside.filter(|span| span.parent == Some(list) && span.label == Label::Item);
        items.map(|span| span.range.clone()).collect()
    }
}

/// Fewer choices are simpler, and of as many, those that are first to have a simpler value.
pub(crate) fn compare(a: &[Choice], b: &[Choice]) -> Ordering {
    a.len().cmp(&b.len()).then_with(|| a.iter().map(Choice::rank).cmp(b.iter().map(Choice::rank)))
}

/// Continues the hash `start`, in the same way on every machine.
pub(crate) fn hash(start: u64, bytes: impl AsRef<[u8]>) -> u64 {
    let mut hasher = fnv::FnvHasher::with_key(start ^ fnv::FnvHasher::default().finish());
    hasher.write(bytes.as_ref());
    hasher.finish()
}
