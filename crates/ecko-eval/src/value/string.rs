//! Strings. Length in characters is O(1), and so is indexing, for any text.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use crate::raw::word::Word;

/// An Ecko string. Up to seven bytes need no allocation.
#[derive(Clone)]
#[repr(transparent)]
pub struct Str(Word);

impl Str {
    /// The text.
    #[inline(always)]
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// The length in bytes.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is no text.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether all of it is ASCII, in O(1).
    #[inline(always)]
    pub fn is_ascii(&self) -> bool {
        self.0.is_ascii()
    }

    /// The length in characters, in O(1).
    #[inline(always)]
    pub fn char_count(&self) -> usize {
        self.0.char_count()
    }

    /// The byte at which character `position` starts, or the length if there is none.
    #[inline]
    pub fn offset_of(&self, position: usize) -> usize {
        self.0.offset_of(position)
    }

    /// The characters in `range`, which is clamped to the text.
    #[inline]
    pub fn substring(&self, range: std::ops::Range<usize>) -> &str {
        let start = self.offset_of(range.start);
        &self[start..self.offset_of(range.end).max(start)]
    }

    /// The characters in `range`, which must be in bounds. A long piece may share its bytes.
    #[inline]
    pub fn slice(&self, range: std::ops::Range<usize>) -> Str {
        Str(self.0.slice(range))
    }

    /// `part`, which has been borrowed from this text, as a string. A long one shares its bytes.
    #[inline(always)]
    pub fn piece(&self, part: &str) -> Str {
        if part.len() > super::Bytes::SHORT { Str(self.0.piece(part)) } else { part.into() }
    }

    /// The character at `position`.
    #[inline(always)]
    pub fn char_at(&self, position: usize) -> Option<Str> {
        self.ascii_at(position).or_else(|| self.any_char_at(position))
    }

    /// The character at `position`, if the text is ASCII. This calls no function.
    #[inline(always)]
    pub(crate) fn ascii_at(&self, position: usize) -> Option<Str> {
        self.0.ascii_at(position).map(Str)
    }

    #[inline(never)]
    fn any_char_at(&self, position: usize) -> Option<Str> {
        self[self.offset_of(position)..].chars().next().map(Str::from)
    }

    /// `out.push_str(self)`, without a call to `memcpy` for inline text.
    #[inline(always)]
    pub fn append_to(&self, out: &mut String) {
        self.0.append_to(out);
    }

    /// Appends `more`, in amortised time proportional to that alone.
    #[inline]
    pub fn push_str(&mut self, more: &str) {
        self.0.push(more);
    }

    /// See [`Bytes::dwarfs`](super::Bytes::dwarfs).
    #[inline]
    pub(crate) fn dwarfs(&self, len: usize) -> bool {
        self.0.block().is_some_and(|text| text.dwarfs(len))
    }

    /// [`Str::push_str`] that costs only the length of this text, if that is much the shorter.
    #[inline]
    pub(crate) fn append(&mut self, more: &Str) {
        self.0.append(&more.0);
    }

    #[inline(always)]
    pub(crate) fn inline(text: &str) -> Option<Str> {
        Word::inline(text).map(Str)
    }

    /// The order of two inline strings.
    #[inline(always)]
    pub(crate) fn cmp_inline(&self, other: &Str) -> Option<Ordering> {
        // The first byte of the text becomes the most significant, and the length the least.
        let key = |text: &Str| text.bits().rotate_right(8).swap_bytes();
        (self.is_inline() && other.is_inline()).then(|| key(self).cmp(&key(other)))
    }

    #[inline(always)]
    pub(crate) fn is_inline(&self) -> bool {
        self.0.is_inline()
    }

    /// A number that equal strings share, and that no script can make others share.
    #[inline(always)]
    pub(crate) fn digest(&self) -> u64 {
        self.0.block().map_or(self.bits(), super::Bytes::digest)
    }

    /// The digest of a long string, if it has been worked out.
    #[inline(always)]
    pub(crate) fn known_digest(&self) -> Option<u64> {
        self.0.block()?.known_digest()
    }

    /// Whether `part` occurs in it.
    #[inline(always)]
    pub(crate) fn has_part(&self, part: &Str) -> bool {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        if !self.is_inline() || !part.is_inline() || part.len() != 1 {
            return self.offset_of_part(part).is_some();
        }
        // All seven bytes are compared at once. One that is equal becomes zero, and then borrows.
        let differences = (self.bits() >> 8) ^ ((part.bits() >> 8) * ONES);
        let equal = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        (equal.trailing_zeros() as usize) < 8 * self.len()
    }

    /// The byte at which `part` first occurs.
    #[inline(never)]
    pub fn offset_of_part(&self, part: &str) -> Option<usize> {
        match *part.as_bytes() {
            [byte] => memchr::memchr(byte, self.as_bytes()),
            _ => memchr::memmem::find(self.as_bytes(), part.as_bytes()),
        }
    }

    /// The first sixteen bytes, padded with zeros, as a number that orders as the text does.
    #[inline(always)]
    pub(crate) fn prefix(&self) -> u128 {
        if self.is_inline() {
            return u128::from((self.bits() >> 8).swap_bytes()) << 64;
        }
        let bytes = self.as_bytes();
        let bytes = &bytes[..bytes.len().min(16)];
        let word = |chunk: Option<&[u8; 8]>| chunk.map_or(0, |chunk| u64::from_be_bytes(*chunk));
        let rest = word(bytes.last_chunk()).unbounded_shl(8 * (16 - bytes.len()) as u32);
        u128::from(word(bytes.first_chunk())) << 64 | u128::from(rest)
    }

    /// A non-zero number that equal strings share, and most others do not.
    #[inline(always)]
    pub(crate) fn signature(&self) -> u64 {
        if self.is_inline() {
            self.bits()
        } else {
            self.as_bytes().first_chunk().map_or(1, |start| u64::from_le_bytes(*start) | 1)
        }
    }

    /// Equal bits mean equal text. For an inline string the reverse holds too.
    #[inline(always)]
    pub(crate) fn bits(&self) -> u64 {
        self.0.bits()
    }
}

impl Default for Str {
    #[inline]
    fn default() -> Str {
        Str::from("")
    }
}

impl From<&str> for Str {
    #[inline]
    fn from(text: &str) -> Str {
        Str(Word::new(text))
    }
}

impl From<String> for Str {
    fn from(text: String) -> Str {
        Str::from(text.as_str())
    }
}

impl From<char> for Str {
    #[inline]
    fn from(letter: char) -> Str {
        Str::from(&*letter.encode_utf8(&mut [0; 4]))
    }
}

impl Deref for Str {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl PartialEq for Str {
    #[inline(always)]
    fn eq(&self, other: &Str) -> bool {
        self.bits() == other.bits()
            || (self.bits() | other.bits()) & 1 == 0
                && long_equal(self.as_bytes(), other.as_bytes())
    }
}

/// Most strings that are too long to be inline are still compared without a call.
#[inline(always)]
fn long_equal(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        len if len != b.len() => false,
        len @ 8..=16 => a[..8] == b[..8] && a[len - 8..] == b[len - 8..],
        len @ 17..=32 => a[..16] == b[..16] && a[len - 16..] == b[len - 16..],
        _ => a == b,
    }
}

impl Eq for Str {}

impl Ord for Str {
    #[inline]
    fn cmp(&self, other: &Str) -> Ordering {
        self.cmp_inline(other).unwrap_or_else(|| self.as_str().cmp(other.as_str()))
    }
}

impl PartialOrd for Str {
    #[inline]
    fn partial_cmp(&self, other: &Str) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Not the hash of `str`, so a table keyed by `Str` cannot be searched with one.
impl Hash for Str {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.digest());
    }
}

impl fmt::Write for Str {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

impl fmt::Display for Str {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(out)
    }
}

impl fmt::Debug for Str {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(out)
    }
}
