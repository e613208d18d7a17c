//! Ranges, and the view that lets a native read a list or a range alike.

use super::collection::Members;
use super::{List, Value};
use crate::{Error, Result, Runtime};

/// The most ints that a range may be turned into.
const MOST_LISTED: usize = 10_000_000;

/// `start..end` or `start..=end`.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    /// The first int.
    pub start: i64,
    /// The end as written.
    pub end: i64,
    /// Whether the end is part of the range.
    pub inclusive: bool,
}

impl Range {
    fn count(&self) -> i128 {
        (i128::from(self.end) - i128::from(self.start) + i128::from(self.inclusive)).max(0)
    }

    /// How many ints it holds, which can be more than an int counts. The range of all ints has one
    /// more than this says.
    pub fn len(&self) -> usize {
        self.count().try_into().unwrap_or(usize::MAX)
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The int at `position`.
    pub fn get(&self, position: usize) -> Option<i64> {
        ((position as i128) < self.count()).then(|| self.start.wrapping_add(position as i64))
    }

    /// The int that `index` means; a negative one counts from the end.
    pub fn at(&self, index: i64) -> Option<i64> {
        let position = i128::from(index) + if index < 0 { self.count() } else { 0 };
        self.get(position.try_into().ok()?)
    }

    /// The last int.
    pub fn last(&self) -> Option<i64> {
        self.at(-1)
    }

    /// Whether it holds `number`.
    pub fn contains(&self, number: i64) -> bool {
        self.start <= number && (number < self.end || self.inclusive && number == self.end)
    }
}

/// A list or a range.
#[derive(Clone)]
pub enum Seq {
    /// A list.
    List(List),
    /// A range, which is never built.
    Range(Range),
}

impl Seq {
    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Seq::List(list) => list.len(),
            Seq::Range(range) => range.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at `position`.
    #[inline(always)]
    pub fn get(&self, position: usize) -> Option<Value> {
        match self {
            Seq::List(list) => list.get(position).cloned(),
            Seq::Range(range) => range.get(position).map(Value::Int),
        }
    }

    /// The items. A range can be endless in practice, so a loop over these that makes no call
    /// should call [`Vm::step`](crate::Vm::step) now and then.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator {
        self.items()
    }

    #[inline(always)]
    fn items(&self) -> Items<'_> {
        match self {
            Seq::List(list) => Items { list: list.0.iter(), start: 0, ints: 0..0 },
            Seq::Range(range) => {
                Items { list: Members::flat(&[]), start: range.start, ints: 0..range.len() }
            }
        }
    }

    /// Shows `visit` each item in turn, until it gives `false`. See [`Seq::iter`].
    #[inline(always)]
    pub fn visit(&self, mut visit: impl FnMut(&Value) -> Result<bool>) -> Result<()> {
        let (mut items, mut int) = (self.items(), Value::Null.held());
        loop {
            let item = match items.ints.next() {
                Some(distance) => {
                    int.assign(items.int(distance));
                    &*int
                }
                None => match items.list.next() {
                    Some(item) => item,
                    None => return Ok(()),
                },
            };
            if !visit(item)? {
                return Ok(());
            }
        }
    }

    /// The list itself, or the ints of a range that is not too long.
    pub fn into_list(self, runtime: &Runtime) -> Result<List> {
        if let Seq::List(list) = self {
            return Ok(list);
        }
        Seq::check_listable(self.len(), runtime)?;
        List::try_collect(self.len(), self.iter())
    }

    /// Refuses to make a list of `len` ints if that is too many.
    pub fn check_listable(len: usize, runtime: &Runtime) -> Result<()> {
        if len > MOST_LISTED {
            let message = format!(
                "range is too large to turn into a list ({len} elements, max {MOST_LISTED})"
            );
            return Err(Error::bug(message).hint("loop over the range itself"));
        }
        runtime.reserve_items(len)
    }
}

/// The items of a list, or else the ints at some distances from `start`.
struct Items<'a> {
    list: Members<'a, Value>,
    start: i64,
    ints: std::ops::Range<usize>,
}

impl Items<'_> {
    #[inline(always)]
    fn int(&self, distance: usize) -> Value {
        Value::Int(self.start.wrapping_add(distance as i64))
    }
}

impl Iterator for Items<'_> {
    type Item = Value;

    #[inline(always)]
    fn next(&mut self) -> Option<Value> {
        match self.ints.next() {
            Some(distance) => Some(self.int(distance)),
            None => self.list.next().cloned(),
        }
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.list.len() + self.ints.len();
        (len, Some(len))
    }
}

impl DoubleEndedIterator for Items<'_> {
    fn next_back(&mut self) -> Option<Value> {
        let int = self.ints.next_back().map(|distance| self.int(distance));
        int.or_else(|| self.list.next_back().cloned())
    }
}

impl ExactSizeIterator for Items<'_> {}
