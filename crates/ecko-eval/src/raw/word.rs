//! The one word behind a string: up to seven bytes inline, or a pointer to a block.
//!
//! A string that fits inline is always inline, so two such strings are equal exactly when their
//! words are.

use std::mem::ManuallyDrop;
use std::num::NonZero;
use std::ptr::NonNull;

use crate::Bytes;

const _: () = assert!(
    cfg!(all(target_endian = "little", target_pointer_width = "64")),
    "Ecko needs a 64-bit little-endian target"
);

pub(crate) const INLINE: usize = 7;

/// If odd: the length times two, plus one, in the low byte, and the text above it.
#[repr(transparent)]
pub(crate) struct Word(NonNull<u8>);

#[inline]
fn count_characters(text: &str) -> usize {
    let bytes = text.as_bytes();
    let word = |at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().expect("it is in bounds"));
    // Most text is short, and `is_ascii` would take that byte by byte.
    let all_bits = match bytes.len() {
        ..8 => pack(bytes),
        len @ 8..=16 => word(0) | word(len - 8),
        len @ 17..=32 => word(0) | word(8) | word(len - 16) | word(len - 8),
        len => (0..len / 8).fold(word(len - 8), |bits, index| bits | word(8 * index)),
    };
    if all_bits & 0x8080_8080_8080_8080 == 0 { text.len() } else { text.chars().count() }
}

/// Up to seven bytes as a number, read without a call to `memcpy`.
#[inline(always)]
fn pack(bytes: &[u8]) -> u64 {
    let len = bytes.len();
    if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u64::from(u32::from_le_bytes(*low))
            | u64::from(u32::from_le_bytes(*high)) << (8 * (len - 4))
    } else if len > 0 {
        let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
        byte(0) | byte(len / 2) | byte(len - 1)
    } else {
        0
    }
}

impl Word {
    #[inline(always)]
    const fn from_packed(packed: u64, len: usize) -> Word {
        let bits = (packed as usize) << 8 | len << 1 | 1;
        Word(NonNull::without_provenance(NonZero::new(bits).expect("the low bit is set")))
    }

    #[inline(always)]
    pub(crate) fn inline(text: &str) -> Option<Word> {
        (text.len() <= INLINE).then(|| Word::from_packed(pack(text.as_bytes()), text.len()))
    }

    #[inline]
    pub(crate) fn new(text: &str) -> Word {
        #[inline(never)]
        fn long(text: &str) -> Word {
            Word::allocate(text, "")
        }
        Word::inline(text).unwrap_or_else(|| long(text))
    }

    /// `first` and `second`, which together do not fit inline.
    #[inline(always)]
    fn allocate(first: &str, second: &str) -> Word {
        let characters = count_characters(first) + count_characters(second);
        Word::from_block(Bytes::joined(first.as_bytes(), second.as_bytes(), characters))
    }

    /// `text` is UTF-8 with its characters counted, and does not fit inline.
    #[inline(always)]
    fn from_block(text: Bytes) -> Word {
        debug_assert!(text.len() > INLINE);
        // SAFETY: a block is one non-null pointer. It is aligned, so even.
        Word(unsafe { std::mem::transmute::<Bytes, NonNull<u8>>(text) })
    }

    #[inline(always)]
    pub(crate) fn bits(&self) -> u64 {
        self.0.addr().get() as u64
    }

    #[inline(always)]
    pub(crate) fn is_inline(&self) -> bool {
        self.bits() & 1 == 1
    }

    #[inline(always)]
    pub(crate) fn block(&self) -> Option<&Bytes> {
        // SAFETY: an even word is a `Bytes`, and both are transparent over the pointer.
        (!self.is_inline()).then(|| unsafe { &*std::ptr::from_ref(self).cast::<Bytes>() })
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.block().map_or(self.bits() as u8 as usize >> 1, |text| text.len())
    }

    #[inline(always)]
    pub(crate) fn as_str(&self) -> &str {
        let bytes = match self.block() {
            Some(text) => text,
            // SAFETY: on a little-endian target the text follows the word's first byte.
            None => unsafe {
                std::slice::from_raw_parts(std::ptr::from_ref(self).cast::<u8>().add(1), self.len())
            },
        };
        // SAFETY: only whole `str`s are ever written.
        unsafe { std::str::from_utf8_unchecked(bytes) }
    }

    #[inline(always)]
    pub(crate) fn is_ascii(&self) -> bool {
        match self.block() {
            Some(text) => text.characters() == text.len(),
            None => self.bits() & 0x8080_8080_8080_8000 == 0,
        }
    }

    /// The character at `position`, if the text is ASCII and has one there.
    #[inline(always)]
    pub(crate) fn ascii_at(&self, position: usize) -> Option<Word> {
        let byte = match self.block() {
            Some(text) => *text.ascii()?.get(position)?,
            None if position >= self.len() || !self.is_ascii() => return None,
            None => (self.bits() >> (8 + 8 * position)) as u8,
        };
        Some(Word::from_packed(byte.into(), 1))
    }

    #[inline(always)]
    pub(crate) fn char_count(&self) -> usize {
        match self.block() {
            Some(text) => text.characters(),
            None => {
                let continuations = self.bits() & !(self.bits() << 1) & 0x8080_8080_8080_8000;
                if continuations == 0 {
                    return self.len();
                }
                self.len() - continuations.count_ones() as usize
            }
        }
    }

    /// The byte at which character `position` starts, or the length if there is none.
    #[inline]
    pub(crate) fn offset_of(&self, position: usize) -> usize {
        match self.block() {
            _ if self.is_ascii() => position.min(self.len()),
            Some(text) => text.offset_of(position.min(text.characters())),
            None => self.as_str().char_indices().nth(position).map_or(self.len(), |(at, _)| at),
        }
    }

    /// The characters in `range`, which is in bounds.
    #[inline]
    pub(crate) fn slice(&self, range: std::ops::Range<usize>) -> Word {
        assert!(range.start <= range.end && range.end <= self.char_count());
        let offsets = || self.offset_of(range.start)..self.offset_of(range.end);
        let bytes = if self.is_ascii() { range.clone() } else { offsets() };
        match self.block() {
            Some(text) if bytes.len() > INLINE => Word::from_block(text.part(bytes, range.len())),
            _ => Word::new(&self.as_str()[bytes]),
        }
    }

    /// `part` as a word of its own, which shares its bytes if it is a long part of this text.
    #[inline]
    pub(crate) fn piece(&self, part: &str) -> Word {
        let Some(block) = self.block().filter(|_| part.len() > Bytes::SHORT) else {
            return Word::new(part);
        };
        let (text, start) =
            (self.as_str(), part.as_ptr().addr().wrapping_sub(block.as_ptr().addr()));
        let Some(after) = text.get(start..).and_then(|rest| rest.get(part.len()..)) else {
            return Word::new(part);
        };
        // Whichever is shorter is counted: the part, or what is cut off.
        let characters = match part.len() > text.len() / 2 {
            true => block.characters() - count_characters(&text[..start]) - count_characters(after),
            false => count_characters(part),
        };
        Word::from_block(block.part(start..start + part.len(), characters))
    }

    #[inline(always)]
    pub(crate) fn append_to(&self, out: &mut String) {
        if !self.is_inline() {
            return out.push_str(self.as_str());
        }
        let len = out.len() + self.len();
        // SAFETY: the word is text and then zeros, which is UTF-8, as it is again when the zeros go.
        let bytes = unsafe { out.as_mut_vec() };
        bytes.extend_from_slice(&(self.bits() >> 8).to_le_bytes());
        bytes.truncate(len);
    }

    /// Both texts as one, if that fits inline.
    #[inline(always)]
    pub(crate) fn join_inline(&self, other: &Word) -> Option<Word> {
        let both_inline = self.bits() & other.bits() & 1 == 1;
        (both_inline && self.len() + other.len() <= INLINE).then(|| {
            let packed = self.bits() >> 8 | (other.bits() >> 8) << (8 * self.len());
            Word::from_packed(packed, self.len() + other.len())
        })
    }

    #[inline]
    pub(crate) fn append(&mut self, more: &Word) {
        match more.block().filter(|more| more.dwarfs(self.len())) {
            Some(long) => {
                *self = Word::from_block(long.after(self.as_str().as_bytes(), self.char_count()))
            }
            None => self.push(more.as_str()),
        }
    }

    #[inline]
    pub(crate) fn push(&mut self, more: &str) {
        if !self.is_inline() {
            // SAFETY: as in `block`.
            let block = unsafe { &mut *std::ptr::from_mut(self).cast::<Bytes>() };
            return block.push(more.as_bytes(), count_characters(more));
        }
        let joined = Word::inline(more).and_then(|more| self.join_inline(&more));
        *self = joined.unwrap_or_else(|| Word::allocate(self.as_str(), more));
    }
}

impl Clone for Word {
    #[inline(always)]
    fn clone(&self) -> Word {
        let _retained = self.block().map(|text| ManuallyDrop::new(text.clone()));
        Word(self.0)
    }
}

impl Drop for Word {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the word owns one reference, and is not used again.
        drop(self.block().map(|text| unsafe { std::ptr::read(text) }));
    }
}
