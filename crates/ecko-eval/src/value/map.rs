//! Maps, which are both the language's records and its dictionaries.
//!
//! Entries lie in one run, in no set order. A small map is searched by comparing words, and a large
//! one gains a hash index. The sorted order is made only when it is asked for.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;

use super::{Str, Value};
use crate::heap::{Array, Item};

/// The most entries that are searched without an index.
const SMALL: usize = 8;
/// How many entries a map that is used as a record is likely to have at most.
const RECORD: usize = 32;

#[derive(Clone)]
struct Entry {
    key: Str,
    value: Value,
}

impl Item for Entry {
    #[inline(always)]
    fn release(self) {
        self.value.discard();
    }
}

#[derive(Clone, Default)]
struct Index {
    positions: HashTable<u32>,
    hasher: RandomState,
}

impl Index {
    #[inline(always)]
    fn find(&self, key: &Str, matches: impl Fn(usize) -> bool) -> Option<usize> {
        self.positions
            .find(self.hasher.hash_one(key), |&position| matches(position as usize))
            .map(|&position| position as usize)
    }

    #[inline]
    fn add(&mut self, entries: &[Entry], position: usize) {
        let hash = |&position: &u32| self.hasher.hash_one(&entries[position as usize].key);
        let position = u32::try_from(position).expect("sizes are reserved first");
        self.positions.insert_unique(hash(&position), position, hash);
    }

    fn slot(
        &mut self,
        key: &Str,
        position: usize,
    ) -> hashbrown::hash_table::OccupiedEntry<'_, u32> {
        let found =
            self.positions.find_entry(self.hasher.hash_one(key), |&at| at as usize == position);
        found.unwrap_or_else(|_| unreachable!("every entry is indexed"))
    }
}

/// Where a place in the code last found its key. Maps made by the same code have it there too.
#[derive(Default)]
pub(crate) struct Position(AtomicU32);

impl Position {
    #[inline(always)]
    pub(crate) fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed) as usize
    }

    #[inline(always)]
    pub(crate) fn set(&self, position: usize) {
        self.0.store(position as u32, Ordering::Relaxed);
    }
}

/// An Ecko map.
#[derive(Clone)]
#[repr(transparent)]
pub struct Map(Array<Option<Box<Index>>, Entry>);

impl Map {
    /// The bytes that one entry takes.
    pub const ENTRY_SIZE: usize = size_of::<Entry>();

    /// An empty map.
    pub fn new() -> Map {
        Map::with_capacity(0)
    }

    /// An empty map with room for `capacity` entries.
    #[inline]
    pub fn with_capacity(capacity: usize) -> Map {
        Map(Array::build(None, capacity, |_| {}))
    }

    /// A map with one entry for each of `sources`. Their keys must all differ.
    #[inline(always)]
    pub(crate) fn try_build<S, E>(
        sources: &[S],
        mut make: impl FnMut(&S) -> Result<(Str, Value), E>,
    ) -> Result<Map, E> {
        let mut block = Array::try_build(None, sources, |source| {
            make(source).map(|(key, value)| Entry { key, value })
        })?;
        if sources.len() > SMALL {
            let mut block = block.make_unique(0);
            let (index, entries) = block.parts();
            index_newest(index, entries);
        }
        Ok(Map(block))
    }

    /// The number of entries.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.items().len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub(crate) fn position(&self, key: &Str) -> Option<usize> {
        let entries = self.0.items();
        match self.0.head() {
            None if key.is_inline() => {
                entries.iter().position(|entry| entry.key.bits() == key.bits())
            }
            None => entries.iter().position(|entry| entry.key == *key),
            // An inline key is compared and hashed as one word.
            Some(index) if key.is_inline() => {
                index.find(key, |position| entries[position].key.bits() == key.bits())
            }
            Some(index) => index.find(key, |position| entries[position].key == *key),
        }
    }

    /// The entry at `position`, if its key is this very word.
    #[inline(always)]
    pub(crate) fn probe(&self, position: usize, key: &Str) -> Option<&Value> {
        let entry = self.0.items().get(position)?;
        (entry.key.bits() == key.bits()).then_some(&entry.value)
    }

    /// [`Map::probe`] for writing, unless the map is shared. A record is searched if the key has moved.
    #[inline(always)]
    pub(crate) fn probe_unshared(&mut self, position: &Position, key: &Str) -> Option<&mut Value> {
        let (entries, mut at) = (self.0.unshared_items()?, position.get());
        let is_it = |entry: &Entry| entry.key.bits() == key.bits();
        if !entries.get(at).is_some_and(is_it) {
            std::hint::cold_path();
            at = entries.iter().take(RECORD).position(is_it)?;
            position.set(at);
        }
        entries.get_mut(at).map(|entry| &mut entry.value)
    }

    #[inline(always)]
    pub(crate) fn value_at(&self, position: usize) -> &Value {
        &self.0.items()[position].value
    }

    #[inline(always)]
    pub(crate) fn value_at_mut(&mut self, position: usize) -> &mut Value {
        &mut self.0.make_unique(0).into_items()[position].value
    }

    /// The value under `key`.
    #[inline]
    pub fn find(&self, key: &Str) -> Option<&Value> {
        self.position(key).map(|position| self.value_at(position))
    }

    /// [`Map::find`] for plain text.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.find(&Str::from(key))
    }

    /// The value under `key`, for writing. A missing key is added with `null`.
    #[inline]
    pub fn entry(&mut self, key: &Str) -> &mut Value {
        let position = self.position(key).unwrap_or_else(|| {
            self.push_new(key.clone(), Value::Null);
            self.len() - 1
        });
        self.value_at_mut(position)
    }

    /// Sets `key`.
    #[inline]
    pub fn insert(&mut self, key: impl Into<Str>, value: impl Into<Value>) {
        let key = key.into();
        match self.position(&key) {
            Some(position) => self.value_at_mut(position).assign(value.into()),
            None => self.push_new(key, value.into()),
        }
    }

    /// Adds a key without searching for it. The caller knows that it is not there.
    #[inline(always)]
    pub fn push_new(&mut self, key: Str, value: Value) {
        let mut block = self.0.make_unique(1);
        block.push(Entry { key, value });
        let (index, entries) = block.parts();
        if entries.len() > SMALL || index.is_some() {
            index_newest(index, entries);
        }
    }

    /// Removes `key`, and returns its value.
    pub fn remove(&mut self, key: &Str) -> Option<Value> {
        let position = self.position(key)?;
        let mut block = self.0.make_unique(0);
        let (index, entries) = block.parts();
        let last = entries.len() - 1;
        if let Some(index) = index {
            index.slot(key, position).remove();
            if position != last {
                *index.slot(&entries[last].key, last).get_mut() = position as u32;
            }
        }
        entries.swap(position, last);
        block.pop().map(|entry| entry.value)
    }

    /// The entries in code point order of their keys, which is the order that scripts see.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Str, &Value)> {
        // Keys are compared by their first bytes, which lie together, and read again only on a tie.
        let mut sorted: SmallVec<[_; SMALL]> =
            self.0.items().iter().map(|entry| (entry.key.prefix(), entry)).collect();
        sorted.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.key.cmp(&b.1.key)));
        sorted.into_iter().map(|(_, entry)| (&entry.key, &entry.value))
    }

    /// The entries in no set order, without the cost of sorting.
    pub fn unordered(&self) -> impl ExactSizeIterator<Item = (&Str, &Value)> {
        self.0.items().iter().map(|entry| (&entry.key, &entry.value))
    }

    /// The values in the order of [`Map::unordered`], for writing. Cloning a map and filling these
    /// in is the quickest way to make many maps with the same keys.
    pub fn values_mut(&mut self) -> impl ExactSizeIterator<Item = &mut Value> {
        self.0.make_unique(0).into_items().iter_mut().map(|entry| &mut entry.value)
    }
}

#[inline(never)]
fn index_newest(index: &mut Option<Box<Index>>, entries: &[Entry]) {
    let index = index.get_or_insert_with(|| {
        Box::new(Index { positions: HashTable::with_capacity(SMALL + 1), ..Index::default() })
    });
    let indexed = index.positions.len();
    if indexed < index.positions.capacity() && indexed + 1 == entries.len() {
        return index.add(entries, indexed);
    }
    // Starting over reads the keys in order, where the table's own growth would jump about.
    index.positions = HashTable::with_capacity(entries.len() + entries.len() / 2);
    (0..entries.len()).for_each(|position| index.add(entries, position));
}

impl Default for Map {
    fn default() -> Map {
        Map::new()
    }
}

impl<K: Into<Str>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Map {
        let entries = entries.into_iter();
        let mut map = Map::with_capacity(entries.size_hint().0);
        entries.for_each(|(key, value)| map.insert(key, value));
        map
    }
}

/// Makes a [`Map`]: `map! { "code" => 0, "stdout" => text }`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        [$(($crate::Str::from($key), $crate::Value::from($value))),*]
            .into_iter()
            .collect::<$crate::Map>()
    };
}
