//! Maps, which are both the language's records and its dictionaries.
//!
//! The entries of a flat map lie in no set order. A small one is searched by comparing words, and a
//! large one gains a hash index. They are sorted when a script asks for their order. A paged map is
//! always sorted, so a large map that is sorted again and again turns into one.

use std::hash::{BuildHasher, Hasher};
use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;

use super::collection::{Collection, Facts, Form, Member, Members};
use super::{Ref, Str, Value};
use crate::heap::{Item, tally};

/// The most entries that are searched without an index.
const SMALL: usize = 8;
/// How many entries a map that is used as a record is likely to have at most.
const RECORD: usize = 32;

#[derive(Clone)]
pub(crate) struct Entry {
    key: Str,
    value: Value,
}

impl Item for Entry {
    #[inline(always)]
    fn release(self) {
        self.value.release();
    }
}

impl Member for Entry {
    type Index = Index;
    const FLATTENED_PER_USE: usize = 2;

    #[inline(always)]
    fn value(&self) -> &Value {
        &self.value
    }

    #[inline(always)]
    fn value_mut(&mut self) -> &mut Value {
        &mut self.value
    }

    #[inline(always)]
    fn in_order(entries: &[Entry]) -> impl ExactSizeIterator<Item = &Entry> {
        #[cold]
        fn break_tie(a: &Entry, b: &Entry) -> std::cmp::Ordering {
            a.key.cmp(&b.key)
        }
        tally(entries.len());
        // Keys are compared by their first bytes, which lie together, and read again only on a tie.
        let mut sorted = SmallVec::<[_; SMALL]>::with_capacity(entries.len());
        for entry in entries {
            sorted.push((entry.key.prefix(), entry));
        }
        sorted
            .sort_unstable_by(|a, b| if a.0 == b.0 { break_tie(a.1, b.1) } else { a.0.cmp(&b.0) });
        sorted.into_iter().map(|(_, entry)| entry)
    }

    fn index(entries: &[Entry]) -> Option<Index> {
        let mut index = None;
        if entries.len() > SMALL {
            index_newest(&mut index, entries);
        }
        index
    }
}

#[derive(Clone, Default)]
pub(crate) struct Index {
    positions: HashTable<u32>,
    hasher: RandomState,
}

/// The hash of a key with this [`Str::digest`].
#[inline(always)]
fn hash(hasher: &RandomState, digest: u64) -> u64 {
    let mut state = hasher.build_hasher();
    state.write_u64(digest);
    state.finish()
}

impl Index {
    #[inline(always)]
    fn find(&self, digest: u64, matches: impl Fn(usize) -> bool) -> Option<usize> {
        let matches = |&position: &u32| matches(position as usize);
        self.positions.find(hash(&self.hasher, digest), matches).map(|&position| position as usize)
    }

    #[inline]
    fn add(&mut self, entries: &[Entry], position: usize) {
        let hash = |&position: &u32| hash(&self.hasher, entries[position as usize].key.digest());
        let position = u32::try_from(position).expect("sizes are reserved first");
        self.positions.insert_unique(hash(&position), position, hash);
    }

    fn slot(
        &mut self,
        key: &Str,
        position: usize,
    ) -> hashbrown::hash_table::OccupiedEntry<'_, u32> {
        let found = self
            .positions
            .find_entry(hash(&self.hasher, key.digest()), |&at| at as usize == position);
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

/// An Ecko map. Changing one entry takes amortised O(log n) at worst, even if the map is shared.
#[derive(Clone)]
#[repr(transparent)]
pub struct Map(pub(crate) Collection<Entry>);

/// Where `key` is among the entries of a flat map.
#[inline(always)]
fn position_in(flat: &Collection<Entry>, key: &Str) -> Option<usize> {
    /// An inline key is compared and hashed as one word, which takes few registers.
    #[inline(never)]
    fn of_inline(flat: &Collection<Entry>, bits: u64) -> Option<usize> {
        let entries = flat.run();
        match flat.index() {
            None => entries.iter().position(|entry| entry.key.bits() == bits),
            Some(index) => index.find(bits, |position| entries[position].key.bits() == bits),
        }
    }
    /// Most often the first entry that is tried decides, which takes no loop over their text.
    #[inline(never)]
    fn of_long(flat: &Collection<Entry>, key: Ref) -> Option<usize> {
        let Value::Str(text) = &*key else { return None };
        if let (Some(index), Some(digest)) = (flat.index(), text.known_digest()) {
            let first = index.find(digest, |_| true)?;
            if flat.run().get(first).is_some_and(|entry| entry.key == *text) {
                return Some(first);
            }
        }
        by_text(flat, key)
    }
    #[inline(never)]
    fn by_text(flat: &Collection<Entry>, key: Ref) -> Option<usize> {
        let Value::Str(key) = &*key else { return None };
        let entries = flat.run();
        match flat.index() {
            None => entries.iter().position(|entry| entry.key == *key),
            Some(index) => index.find(key.digest(), |position| entries[position].key == *key),
        }
    }
    if key.is_inline() { of_inline(flat, key.bits()) } else { of_long(flat, key.borrowed()) }
}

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
        Map(Collection::build(capacity, |_| {}))
    }

    /// A map with one entry for each of `sources`. Their keys must all differ.
    #[inline(always)]
    pub(crate) fn try_build<S, E>(
        sources: &[S],
        mut make: impl FnMut(&S) -> Result<(Str, Value), E>,
    ) -> Result<Map, E> {
        let entry = |source: &S| make(source).map(|(key, value)| Entry { key, value });
        let mut entries = Collection::try_build(sources, entry)?;
        if sources.len() > SMALL {
            let mut block = entries.block_mut(0);
            let (head, entries) = block.parts();
            index_newest(head.index_mut(), entries);
        }
        Ok(Map(entries))
    }

    /// The number of entries.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value under `key`.
    #[inline(always)]
    pub fn find(&self, key: &Str) -> Option<&Value> {
        #[cold]
        fn in_pages<'a>(entries: &'a Collection<Entry>, key: &Str) -> Option<&'a Entry> {
            entries.paged()?;
            match entries.form() {
                Form::Flat(flat) => flat.run().get(position_in(flat, key)?),
                Form::Paged(pages) => pages.search(&|entry| entry.key.cmp(key)).1,
            }
        }
        match position_in(&self.0, key) {
            Some(position) => self.0.run().get(position),
            None if self.0.run().is_empty() => in_pages(&self.0, key),
            None => None,
        }
        .map(Entry::value)
    }

    /// [`Map::find`] for plain text.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let entries = self.0.run();
        match Str::inline(key) {
            Some(key) => self.find(&key),
            None if (1..=SMALL).contains(&entries.len()) => {
                entries.iter().find(|entry| *entry.key == *key).map(Entry::value)
            }
            None => self.find(&Str::from(key)),
        }
    }

    /// The entry at `position`, if its key is this very word.
    #[inline(always)]
    pub(crate) fn probe(&self, position: usize, key: &Str) -> Option<&Value> {
        let entry = self.0.run().get(position)?;
        (entry.key.bits() == key.bits()).then_some(&entry.value)
    }

    /// Where `key` is in a flat map, looking first where `cache` says.
    #[inline(always)]
    pub(crate) fn position(&self, key: &Str, cache: Option<&Position>) -> Option<usize> {
        let Some(cache) = cache else { return position_in(&self.0, key) };
        let known = Some(cache.get()).filter(|&position| self.probe(position, key).is_some());
        known.or_else(|| position_in(&self.0, key).inspect(|&position| cache.set(position)))
    }

    /// [`Map::find`], looking first where `cache` says.
    #[inline]
    pub(crate) fn find_cached(&self, key: &Str, cache: &Position) -> Option<&Value> {
        match self.position(key, Some(cache)) {
            Some(position) => self.0.run().get(position).map(Entry::value),
            None => self.0.paged().and_then(|_| self.find(key)),
        }
    }

    /// [`Map::probe`] for a fast path that writes, unless the map is shared. A record is searched if
    /// the key has moved.
    #[inline(always)]
    pub(crate) fn probe_unshared(
        &mut self,
        position: &Position,
        key: &Str,
        is_typed: &mut bool,
    ) -> Option<&mut Value> {
        let (entries, mut at) = (self.0.plain_run(is_typed)?, position.get());
        let is_it = |entry: &Entry| entry.key.bits() == key.bits();
        if !entries.get(at).is_some_and(is_it) {
            std::hint::cold_path();
            at = entries.iter().take(RECORD).position(is_it)?;
            position.set(at);
        }
        entries.get_mut(at).map(|entry| &mut entry.value)
    }

    /// [`Map::find`] for a fast path that writes, unless the map is shared.
    #[inline]
    pub(crate) fn find_unshared(&mut self, key: &Str, is_typed: &mut bool) -> Option<&mut Value> {
        let position = position_in(&self.0, key)?;
        self.0.plain_run(is_typed)?.get_mut(position).map(Entry::value_mut)
    }

    /// The value at `position`, if it can be written where it lies, and the facts to tell afterwards.
    #[inline(always)]
    pub(crate) fn simple_value_mut(
        &mut self,
        position: usize,
    ) -> Option<(&mut Value, Option<&Facts>)> {
        let (head, entries) = self.0.simple_block(0)?.into_parts();
        Some((&mut entries.get_mut(position)?.value, head.facts()))
    }

    /// Whether [`Map::position`] sees every entry.
    #[inline(always)]
    pub(crate) fn is_flat(&self) -> bool {
        self.0.paged().is_none()
    }

    /// Gets ready for a change, and gives the position of `key`, or else the one that it would get.
    fn prepare(&mut self, key: &Str) -> Result<usize, usize> {
        self.0.prepare(1, 0);
        let Some(pages) = self.0.paged() else {
            return position_in(&self.0, key).ok_or(self.len());
        };
        let (position, found) = pages.search(&|entry| entry.key.cmp(key));
        found.map(|_| position).ok_or(position)
    }

    /// Lets `change` work on the value under `key`, or gives it back if there is none.
    #[inline]
    pub(crate) fn update<R, F: FnOnce(&mut Value) -> R>(
        &mut self,
        key: &Str,
        change: F,
    ) -> Result<R, F> {
        match self.prepare(key) {
            Ok(position) => Ok(self.0.update(position, change)),
            Err(_) => Err(change),
        }
    }

    /// The value under `key`, for writing. A missing key is added with `null`. This is for filling
    /// a new map: it takes O(n) if the map is shared.
    #[inline]
    pub fn entry(&mut self, key: &Str) -> &mut Value {
        if !self.0.has_no_facts() {
            self.0.run_mut();
        }
        let position = position_in(&self.0, key).unwrap_or_else(|| {
            self.push_flat(key.clone(), Value::Null);
            self.len() - 1
        });
        &mut self.0.block_mut(0).into_items()[position].value
    }

    /// Sets `key`.
    #[inline]
    pub fn insert(&mut self, key: impl Into<Str>, value: impl Into<Value>) {
        let (key, value) = (key.into(), value.into());
        if self.0.simple_block(1).is_none() {
            return self.insert_generally(key, value);
        }
        self.0.note_added(&value);
        match position_in(&self.0, &key) {
            Some(position) => self.0.block_mut(0).into_items()[position].value.assign(value),
            None => self.push_flat(key, value),
        }
    }

    #[inline(never)]
    fn insert_generally(&mut self, key: Str, value: Value) {
        match self.prepare(&key) {
            Ok(position) => self.0.update(position, |old| old.assign(value)),
            Err(position) if self.0.paged().is_some() => {
                self.0.insert(position, [Entry { key, value }].into_iter())
            }
            Err(_) => {
                self.0.note_added(&value);
                self.push_flat(key, value);
            }
        }
    }

    /// Adds a key without searching for it. The caller knows that it is not there.
    #[inline(always)]
    pub fn push_new(&mut self, key: Str, value: Value) {
        if self.0.simple_block(1).is_some() {
            self.0.note_added(&value);
            self.push_flat(key, value)
        } else {
            self.insert_generally(key, value)
        }
    }

    #[inline(always)]
    fn push_flat(&mut self, key: Str, value: Value) {
        let is_indexed = self.0.run().len() >= SMALL || self.0.index().is_some();
        let mut block = self.0.block_mut(1);
        block.push(Entry { key, value });
        if is_indexed {
            let (head, entries) = block.parts();
            index_newest(head.index_mut(), entries);
        }
    }

    /// Sets every key of `other`. The larger of the two maps is the one that is changed.
    pub(crate) fn merge(&mut self, other: &Map) {
        if other.len() <= self.len().max(RECORD) {
            return other
                .unordered()
                .for_each(|(key, value)| self.insert(key.clone(), value.clone()));
        }
        let earlier = std::mem::replace(self, other.clone());
        for (key, value) in earlier.unordered().filter(|(key, _)| other.find(key).is_none()) {
            self.push_new(key.clone(), value.clone());
        }
    }

    /// Removes `key`, and returns its value.
    pub fn remove(&mut self, key: &Str) -> Option<Value> {
        if !self.0.is_unshared() {
            self.find(key)?;
        }
        let mut position = self.prepare(key).ok()?;
        if self.0.paged().is_none() {
            // The last entry takes its place, so that no other has to move.
            let is_indexed = self.0.index().is_some();
            let mut block = self.0.block_mut(0);
            let (head, entries) = block.parts();
            let last = entries.len() - 1;
            if is_indexed && let Some(index) = head.index_mut() {
                index.slot(key, position).remove();
                if position != last {
                    *index.slot(&entries[last].key, last).get_mut() = position as u32;
                }
            }
            entries.swap(position, last);
            position = last;
        }
        Some(self.0.remove(position).value)
    }

    /// The entries in code point order of their keys, which is the order that scripts see.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Str, &Value)> {
        let ordered = self.0.ordered();
        let sorted = Entry::in_order(if ordered.is_some() { &[] } else { self.0.run() });
        InOrder { sorted, ordered }
    }

    /// The entries in no set order, without the cost of sorting.
    pub fn unordered(&self) -> impl ExactSizeIterator<Item = (&Str, &Value)> {
        self.0.iter().map(|entry| (&entry.key, &entry.value))
    }

    /// The values in the order of [`Map::unordered`], for writing. Cloning a map and filling these
    /// in is the quickest way to make many maps with the same keys.
    pub fn values_mut(&mut self) -> impl ExactSizeIterator<Item = &mut Value> {
        self.0.run_mut().iter_mut().map(Entry::value_mut)
    }
}

/// The entries of a map that has just been sorted, or else of its pages.
struct InOrder<'a, I> {
    sorted: I,
    ordered: Option<Members<'a, Entry>>,
}

impl<'a, I: ExactSizeIterator<Item = &'a Entry>> Iterator for InOrder<'a, I> {
    type Item = (&'a Str, &'a Value);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.sorted.next().or_else(|| self.ordered.as_mut()?.next())?;
        Some((&entry.key, &entry.value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ordered.as_ref().map_or(self.sorted.size_hint(), Members::size_hint)
    }
}

impl<'a, I: ExactSizeIterator<Item = &'a Entry>> ExactSizeIterator for InOrder<'a, I> {}

#[inline(never)]
fn index_newest(index: &mut Option<Index>, entries: &[Entry]) {
    let index = index.get_or_insert_with(|| Index {
        positions: HashTable::with_capacity(SMALL + 1),
        ..Index::default()
    });
    let indexed = index.positions.len();
    if indexed < index.positions.capacity() && indexed + 1 == entries.len() {
        return index.add(entries, indexed);
    }
    // Starting over reads the keys in order, where the table's own growth would jump about.
    // While the table is small, room to spare costs less than starting over often.
    let spare = if entries.len() < 512 { 2 * entries.len() } else { entries.len() / 2 };
    index.positions = HashTable::with_capacity(entries.len() + spare);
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
