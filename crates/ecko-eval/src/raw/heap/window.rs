//! Bytes that several versions of a long text share.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Metered, tally};

/// Storage that fills outwards. Bytes that a window covers are never written again.
struct Buffer {
    bytes: Box<[UnsafeCell<MaybeUninit<u8>>]>,
    /// Where the claimed bytes start and end. Whoever moves either may write the bytes that it gains.
    start: AtomicUsize,
    end: AtomicUsize,
    _size: Metered,
}

// SAFETY: each byte is written by the one thread that claimed it, before any window covers it.
unsafe impl Sync for Buffer {}

/// A range of a shared buffer, like a slice in Go. A window that reaches an end of the claimed
/// bytes can grow there in place, since no other can see what lies beyond.
#[derive(Clone)]
pub(crate) struct Window {
    buffer: Arc<Buffer>,
    range: Range<usize>,
}

impl Window {
    /// A copy of `bytes`, with room for `spare` more.
    pub(crate) fn new(bytes: &[u8], spare: usize) -> Window {
        Window::between(0, bytes, spare)
    }

    /// A copy of `bytes`, with room for so many more `before` and `after` them.
    pub(crate) fn between(before: usize, bytes: &[u8], after: usize) -> Window {
        let capacity = before + bytes.len() + after;
        // SAFETY: the items are `MaybeUninit` themselves.
        let storage = unsafe { Box::new_uninit_slice(capacity).assume_init() };
        let (start, end) = (before.into(), before.into());
        let buffer = Buffer { bytes: storage, start, end, _size: Metered::new(capacity) };
        let mut window = Window { buffer: Arc::new(buffer), range: before..before };
        assert!(window.try_append(bytes));
        window
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: a window lies within its buffer, and covers only bytes that have been written and
        // that stay as they are.
        unsafe {
            let start = self.buffer.bytes.as_ptr().add(self.range.start);
            std::slice::from_raw_parts(start.cast(), self.range.end - self.range.start)
        }
    }

    /// Appends `more`, unless there is no room or another window has grown from here already.
    pub(crate) fn try_append(&mut self, more: &[u8]) -> bool {
        let (end, new_end) = (self.range.end, self.range.end + more.len());
        if let Some(buffer) = Arc::get_mut(&mut self.buffer) {
            // No other window is left to cover what follows this one.
            *buffer.end.get_mut() = end;
        }
        let has_grown = self.claim(&self.buffer.end, end, new_end, more);
        self.range.end = if has_grown { new_end } else { end };
        has_grown
    }

    /// [`Window::try_append`] at the front.
    pub(crate) fn try_prepend(&mut self, more: &[u8]) -> bool {
        let start = self.range.start;
        let Some(new_start) = start.checked_sub(more.len()) else { return false };
        let has_grown = self.claim(&self.buffer.start, start, new_start, more);
        self.range.start = if has_grown { new_start } else { start };
        has_grown
    }

    /// Moves one `edge` of the claimed bytes outwards, and writes `more` to those that it gains.
    fn claim(&self, edge: &AtomicUsize, from: usize, to: usize, more: &[u8]) -> bool {
        let Some(cells) = self.buffer.bytes.get(from.min(to)..from.max(to)) else { return false };
        if edge.compare_exchange(from, to, Ordering::Relaxed, Ordering::Relaxed).is_err() {
            return false;
        }
        assert_eq!(cells.len(), more.len());
        tally(more.len());
        // SAFETY: these bytes have just been claimed, so no window covers them, nor does `more`.
        unsafe {
            UnsafeCell::raw_get(cells.as_ptr()).cast::<u8>().copy_from(more.as_ptr(), more.len())
        };
        true
    }

    /// A part of this window, unless it would keep over four times its own size alive.
    pub(crate) fn part(&self, range: Range<usize>) -> Option<Window> {
        assert!(range.start <= range.end && range.end <= self.range.len());
        (range.len() >= self.buffer.bytes.len() / 4).then(|| Window {
            buffer: self.buffer.clone(),
            range: self.range.start + range.start..self.range.start + range.end,
        })
    }
}
