//! Bytes that several versions of a long text share.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Metered, tally};

/// Append-only storage. Bytes that a window covers are never written again.
struct Buffer {
    bytes: Box<[UnsafeCell<MaybeUninit<u8>>]>,
    /// How many bytes have been claimed. Whoever raises this may write the bytes that it gains.
    claimed: AtomicUsize,
    _size: Metered,
}

// SAFETY: each byte is written by the one thread that claimed it, before any window covers it.
unsafe impl Sync for Buffer {}

/// A range of a shared buffer, like a slice in Go. The window that ends where the claimed bytes
/// end can grow in place, since no other can see what follows it.
#[derive(Clone)]
pub(crate) struct Window {
    buffer: Arc<Buffer>,
    range: Range<usize>,
}

impl Window {
    /// A copy of `bytes`, with room for `spare` more.
    pub(crate) fn new(bytes: &[u8], spare: usize) -> Window {
        let capacity = bytes.len() + spare;
        // SAFETY: the items are `MaybeUninit` themselves.
        let storage = unsafe { Box::new_uninit_slice(capacity).assume_init() };
        let buffer = Buffer { bytes: storage, claimed: 0.into(), _size: Metered::new(capacity) };
        let mut window = Window { buffer: Arc::new(buffer), range: 0..0 };
        assert!(window.try_append(bytes));
        window
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        let cells = &self.buffer.bytes[self.range.clone()];
        // SAFETY: a window covers only bytes that have been written, and that stay as they are.
        unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len()) }
    }

    /// Appends `more`, unless there is no room or another window has grown from here already.
    pub(crate) fn try_append(&mut self, more: &[u8]) -> bool {
        let (end, new_end) = (self.range.end, self.range.end + more.len());
        if let Some(buffer) = Arc::get_mut(&mut self.buffer) {
            // No other window is left to cover what follows this one.
            *buffer.claimed.get_mut() = end;
        }
        let Some(cells) = self.buffer.bytes.get(end..new_end) else { return false };
        let claimed = &self.buffer.claimed;
        if claimed.compare_exchange(end, new_end, Ordering::Relaxed, Ordering::Relaxed).is_err() {
            return false;
        }
        tally(more.len());
        // SAFETY: these bytes have just been claimed, so no window covers them, nor does `more`.
        unsafe {
            UnsafeCell::raw_get(cells.as_ptr()).cast::<u8>().copy_from(more.as_ptr(), more.len())
        };
        self.range.end = new_end;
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
