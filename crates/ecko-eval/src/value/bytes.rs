//! Bytes, which are also what a long string is made of.
//!
//! They lie in the block itself, and are appended to in place while it is unshared. Where that would
//! copy many bytes for a small change, the result is a [`Window`] instead, whose later versions share
//! one buffer: adding to either end of a shared value, or dropping from it, then takes amortised O(1).

use std::hash::{BuildHasher, Hasher};
use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use parking_lot::Mutex;

use crate::heap::{Array, Lazy, Window, tally};

/// How many characters lie between two entries of [`Extra::starts`].
const STRIDE: usize = 16;
/// The most characters that are stepped over without a thought of making [`Extra::starts`].
const NEAR: usize = 4 * STRIDE;

/// Ecko's `bytes`.
// Until more is needed, the head is a number that only a string uses: its characters in the low
// half, and above them its digest, or zero.
#[derive(Clone)]
#[repr(transparent)]
pub struct Bytes(Array<Lazy<Extra>, u8>);

#[derive(Default)]
struct Extra {
    characters: usize,
    /// If there is one, the block itself has no bytes.
    window: Option<Window>,
    /// Where every [`STRIDE`]th character starts, for indexing text that is not ASCII.
    starts: OnceLock<Vec<usize>>,
    /// How many characters have been stepped over for want of `starts`.
    stepped: AtomicUsize,
    /// A copy of the bytes around the last long piece that was cut from either end, and where that
    /// copy starts. Pieces such as `text[i..]` for one `i` after another share it.
    last_cut: Mutex<Option<(usize, Window)>>,
}

impl Bytes {
    /// The most bytes that are simply copied.
    pub(crate) const SHORT: usize = 512;

    /// `first` and then `second`, which have so many `characters` together.
    #[inline(always)]
    pub(crate) fn joined(first: &[u8], second: &[u8], characters: usize) -> Bytes {
        // Allocators round sizes up, so the rest of the last step is free to use.
        let capacity = (first.len() + second.len()).next_multiple_of(16);
        Bytes(Array::build(Lazy::number(characters), capacity, |block| {
            block.append(first);
            block.append(second);
        }))
    }

    fn in_window(window: Window, characters: usize) -> Bytes {
        let extra = Extra { characters, window: Some(window), ..Extra::default() };
        Bytes(Array::build(Lazy::boxed(extra), 0, |_| {}))
    }

    fn window(&self) -> Option<&Window> {
        self.0.head().get()?.window.as_ref()
    }

    fn extra(&self) -> &Extra {
        self.0
            .head()
            .get_or_init(|number| Extra { characters: low_half(number), ..Extra::default() })
    }

    #[inline(always)]
    pub(crate) fn characters(&self) -> usize {
        self.0.head().read().map_or_else(low_half, |extra| extra.characters)
    }

    /// The bytes, if each is a character.
    #[inline(always)]
    pub(crate) fn ascii(&self) -> Option<&[u8]> {
        let (bytes, characters) = match self.0.head().read() {
            Err(number) => (self.0.items(), low_half(number)),
            Ok(extra) => {
                (extra.window.as_ref().map_or(self.0.items(), Window::bytes), extra.characters)
            }
        };
        (bytes.len() == characters).then_some(bytes)
    }

    /// A hash of the bytes, which the block remembers if it has the room.
    #[inline(always)]
    pub(crate) fn digest(&self) -> u64 {
        #[inline(never)]
        fn compute(bytes: &Bytes) -> u64 {
            static SEED: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);
            let mut hasher = SEED.build_hasher();
            hasher.write(bytes);
            let hash = hasher.finish();
            let digest = ((hash ^ hash >> 32) as u32 >> 1).max(1) as usize;
            let characters = bytes.characters();
            bytes.0.head().replace_number(characters, digest << 32 | characters);
            digest as u64
        }
        self.known_digest().unwrap_or_else(|| compute(self))
    }

    #[inline(always)]
    pub(crate) fn known_digest(&self) -> Option<u64> {
        Some(self.0.head().read().err()? as u64 >> 32).filter(|digest| *digest != 0)
    }

    /// Whether `len` bytes had better be put before these than these after them.
    #[inline(always)]
    pub(crate) fn dwarfs(&self, len: usize) -> bool {
        self.len() > Bytes::SHORT && len <= self.len() / 4
    }

    /// `front`, which has so many `characters`, and then these bytes.
    #[inline(never)]
    pub(crate) fn after(&self, front: &[u8], characters: usize) -> Bytes {
        if front.is_empty() {
            return self.clone();
        }
        let grown = self.window().cloned().and_then(|mut it| it.try_prepend(front).then_some(it));
        let window = grown.unwrap_or_else(|| {
            let spare = self.len() / 4;
            let mut window = Window::between(spare + front.len(), self, spare);
            assert!(window.try_prepend(front));
            window
        });
        Bytes::in_window(window, self.characters() + characters)
    }

    /// [`Bytes::extend_from_slice`] that costs only the length of these, if they are much the fewer.
    pub(crate) fn append(&mut self, more: &Bytes) {
        if more.dwarfs(self.len()) { *self = more.after(self, 0) } else { self.push(more, 0) }
    }

    /// Appends `more`.
    pub fn extend_from_slice(&mut self, more: &[u8]) {
        self.push(more, 0);
    }

    /// Appends `more`, which has so many `characters`.
    #[inline]
    pub(crate) fn push(&mut self, more: &[u8], characters: usize) {
        if let Some(mut block) = self.0.unique()
            && let Err(before) = block.parts().0.write()
        {
            *block.parts().0 = Lazy::number(low_half(before) + characters);
            return block.append(more);
        }
        self.push_generally(more, characters);
    }

    #[inline(never)]
    fn push_generally(&mut self, more: &[u8], characters: usize) {
        let (len, total) = (self.len(), self.characters() + characters);
        if let Some(mut block) = self.0.unique()
            && let Ok(extra) = block.parts().0.write()
        {
            if let Some(starts) = extra.starts.get_mut() {
                let skip = extra.characters.next_multiple_of(STRIDE) - extra.characters;
                starts.extend(starts_in(more).skip(skip).step_by(STRIDE).map(|at| len + at));
            }
            extra.characters = total;
            return match &mut extra.window {
                Some(window) => append_to(window, more),
                None => block.append(more),
            };
        }
        if len <= Bytes::SHORT || more.len() > len / 4 && self.window().is_none() {
            *self = Bytes::joined(self, more, total);
            return;
        }
        let mut window = self.window().cloned().unwrap_or_else(|| Window::new(self, len / 4));
        append_to(&mut window, more);
        *self = Bytes::in_window(window, total);
    }

    /// The bytes in `range`.
    pub fn slice(&self, range: Range<usize>) -> Bytes {
        self.part(range, 0)
    }

    /// The bytes in `range`, which are so many `characters`.
    #[inline]
    pub(crate) fn part(&self, range: Range<usize>, characters: usize) -> Bytes {
        if range.len() == self.len() {
            return self.clone();
        }
        match (range.len() > Bytes::SHORT).then(|| self.window_on(range.clone())).flatten() {
            Some(window) => Bytes::in_window(window, characters),
            None => Bytes::joined(&self[range], &[], characters),
        }
    }

    #[inline(never)]
    fn window_on(&self, range: Range<usize>) -> Option<Window> {
        if let Some(part) = self.window().and_then(|window| window.part(range.clone())) {
            return Some(part);
        }
        if range.start > 0 && range.end < self.len() {
            // Trimming both ends is likely to be repeated on the result.
            return (range.len() > self.len() / 2).then(|| Window::new(&self[range], 0));
        }
        let within = |(start, copy): &(usize, Window)| {
            let part = range.start.checked_sub(*start)?..range.end - start;
            (part.end <= copy.bytes().len()).then(|| copy.part(part))?
        };
        let mut last_cut = self.extra().last_cut.lock();
        last_cut.as_ref().and_then(within).or_else(|| {
            let margin = range.len() / 4;
            let around = range.start.saturating_sub(margin)..self.len().min(range.end + margin);
            within(last_cut.insert((around.start, Window::new(&self[around], 0))))
        })
    }

    /// In text: the byte at which character `position` starts, or the length if there is none.
    pub(crate) fn offset_of(&self, position: usize) -> usize {
        let characters = self.characters();
        let Some(from_end) = characters.checked_sub(position + 1) else { return self.len() };
        let steps = position.min(from_end);
        // A window is made in O(1), so it must not pay O(n) for a table before it has earned one.
        let is_stepped = steps <= NEAR
            || self.window().is_some()
                && self.extra().starts.get().is_none()
                && self.extra().stepped.fetch_add(steps, Ordering::Relaxed) < characters;
        let found = if !is_stepped {
            let table = self.extra().starts.get_or_init(|| {
                tally(characters);
                starts_in(self).step_by(STRIDE).collect()
            });
            let from = table[position / STRIDE];
            starts_in(&self[from..]).nth(position % STRIDE).map(|at| from + at)
        } else if position <= from_end {
            starts_in(self).nth(position)
        } else {
            starts_in(self).nth_back(from_end)
        };
        found.expect("the count of characters is exact")
    }
}

#[inline(always)]
fn low_half(number: usize) -> usize {
    number as u32 as usize
}

fn append_to(window: &mut Window, more: &[u8]) {
    while !window.try_append(more) {
        *window = Window::new(window.bytes(), window.bytes().len() / 2 + more.len());
    }
}

/// Where each character of UTF-8 text starts.
fn starts_in(text: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
    (0..text.len()).filter(|&at| text[at] & 0xc0 != 0x80)
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        #[cold]
        #[inline(never)]
        fn in_window(head: &Lazy<Extra>) -> &[u8] {
            head.get().and_then(|extra| extra.window.as_ref()).map_or(&[], Window::bytes)
        }
        let bytes = self.0.items();
        if bytes.is_empty() { in_window(self.0.head()) } else { bytes }
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Bytes {
        Bytes::joined(bytes, &[], 0)
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Bytes {
        Bytes::from(bytes.as_slice())
    }
}
