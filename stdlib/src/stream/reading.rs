//! The read verbs. Each consumes nothing unless it succeeds, so bytes survive a timeout.

use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ecko_eval::{Bytes, Result, Str, Vm};
use parking_lot::MutexGuard;

use super::Stream;
use crate::waiting::{Patience, stopped};

/// The size of one read from a device, and of a piece unless the script says otherwise.
pub(crate) const PIECE: usize = 64 << 10;
const LARGEST_PIECE: usize = 1 << 20;
const MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Default)]
pub(super) struct Buffer {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
    /// Whether the next byte is other than the device's first.
    past_start: bool,
}

impl Buffer {
    pub(super) fn unread(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }
}

/// One task's turn at reading a stream.
pub(crate) struct Reading<'a> {
    stream: &'a Stream,
    buffer: MutexGuard<'a, Buffer>,
    patience: Patience<'a>,
}

impl Stream {
    pub(crate) fn reading<'a>(&'a self, vm: &'a mut Vm) -> io::Result<Reading<'a>> {
        self.reading_with(self.patience(vm))
    }

    /// A turn that may wait for `time`, whatever the stream's own timeout is.
    pub(crate) fn reading_within<'a>(
        &'a self,
        vm: &'a mut Vm,
        time: Option<Duration>,
    ) -> io::Result<Reading<'a>> {
        self.reading_with(Patience::new(vm, time))
    }

    fn reading_with<'a>(&'a self, mut patience: Patience<'a>) -> io::Result<Reading<'a>> {
        let buffer = patience.lock(&self.source.buffer)?;
        if self.view_is_closed() || self.source.device.lock().is_none() {
            return Err(super::closed());
        }
        Ok(Reading { stream: self, buffer, patience })
    }

    /// Runs one verb for the native called `function`.
    pub(crate) fn read<T>(
        &self,
        vm: &mut Vm,
        function: &str,
        verb: impl FnOnce(&mut Reading) -> io::Result<T>,
    ) -> Result<T> {
        let result = self.reading(vm).and_then(|mut reading| verb(&mut reading));
        result.map_err(|error| Stream::failure(vm, function, &error))
    }
}

fn not_text() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "the data is not valid UTF-8")
}

impl<'a> Reading<'a> {
    /// The buffered bytes that this view may take.
    #[inline]
    fn available(&self) -> &[u8] {
        let unread = self.buffer.unread();
        match self.stream.window_left() {
            Some(left) => &unread[..left.min(unread.len() as u64) as usize],
            None => unread,
        }
    }

    #[inline]
    pub(crate) fn consume(&mut self, count: usize) {
        self.buffer.start += count;
        self.buffer.past_start |= count > 0;
        for window in &self.stream.windows {
            window.left.fetch_sub(count as u64, Relaxed);
        }
    }

    /// Makes more bytes available. `false` at the end.
    fn fill(&mut self) -> io::Result<bool> {
        let held = self.buffer.unread().len();
        if self.stream.window_left().is_some_and(|left| left <= held as u64) {
            return Ok(false);
        }
        self.reserve(held)?;
        self.patience.vm.poll().map_err(stopped)?;
        let buffer = &mut *self.buffer;
        if buffer.start > 0 {
            buffer.bytes.copy_within(buffer.start..buffer.end, 0);
            (buffer.start, buffer.end) = (0, held);
        }
        if buffer.bytes.len() < held + PIECE {
            buffer.bytes.resize(held + PIECE, 0);
        }
        let into = &mut buffer.bytes[held..held + PIECE];
        let count = self.stream.device()?.read(&mut self.patience, into)?;
        if count == 0 {
            // Another task may have closed the stream, which is not a clean end.
            self.stream.device()?;
        }
        buffer.end += count;
        Ok(count > 0)
    }

    #[inline]
    fn reserve(&self, count: usize) -> io::Result<()> {
        self.patience.vm.runtime().reserve(count).map_err(stopped)
    }

    /// Reads until `count` bytes are available. `false` if the end comes first.
    fn gather(&mut self, count: usize) -> io::Result<bool> {
        while self.available().len() < count {
            if !self.fill()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What has arrived, once that is `count` bytes or the stream or the time has ended.
    pub(crate) fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        match self.gather(count) {
            Err(error) if error.kind() != ErrorKind::TimedOut => Err(error),
            _ => Ok(self.available()),
        }
    }

    /// The length through the first `delimiter`, or `None` if the end comes first.
    fn find(&mut self, delimiter: &[u8]) -> io::Result<Option<usize>> {
        let mut searched = 0;
        loop {
            let fresh = &self.available()[searched..];
            let found = match delimiter {
                [byte] => memchr::memchr(*byte, fresh),
                _ => memchr::memmem::find(fresh, delimiter),
            };
            if let Some(at) = found {
                return Ok(Some(searched + at + delimiter.len()));
            }
            searched = (self.available().len() + 1).saturating_sub(delimiter.len());
            if !self.fill()? {
                return Ok(None);
            }
        }
    }

    fn take_bytes(&mut self, count: usize) -> io::Result<Bytes> {
        self.reserve(count)?;
        let bytes = Bytes::from(&self.available()[..count]);
        self.consume(count);
        Ok(bytes)
    }

    /// The first `count` bytes as text. Consumes `consumed` even if they are not text, so that a
    /// script can go on after a bad line.
    fn take_text(&mut self, count: usize, consumed: usize) -> io::Result<Str> {
        self.reserve(count)?;
        let text = str::from_utf8(&self.available()[..count]).map(Str::from);
        self.consume(consumed);
        text.map_err(|_| not_text())
    }

    #[inline]
    fn skip_mark(&mut self) -> io::Result<()> {
        if self.buffer.past_start || !self.stream.device()?.may_have_mark() {
            return Ok(());
        }
        while self.available().len() < MARK.len()
            && MARK.starts_with(self.available())
            && self.fill()?
        {}
        match self.available() {
            bytes if bytes.starts_with(MARK) => self.consume(MARK.len()),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
                return Err(io::Error::other("the data is UTF-16, not UTF-8; fs.read can read it"));
            }
            _ => {}
        }
        Ok(())
    }

    /// How many bytes one read gives, up to `most`. Only a file is read further than it has to be.
    fn piece_length(&mut self, most: usize) -> io::Result<usize> {
        let most =
            most.min(LARGEST_PIECE).min(self.patience.vm.runtime().limits().allocation.max(1));
        if self.available().len() < most {
            let is_file = self.stream.device()?.file().is_some();
            self.gather(if is_file { most } else { 1 })?;
        }
        Ok(self.available().len().min(most))
    }

    /// From 1 to `most` bytes.
    pub(crate) fn piece(&mut self, most: usize) -> io::Result<Option<Bytes>> {
        let count = self.piece_length(most)?;
        (count > 0).then(|| self.take_bytes(count)).transpose()
    }

    pub(super) fn copy_to(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.piece_length(into.len())?;
        into[..count].copy_from_slice(&self.available()[..count]);
        self.consume(count);
        Ok(count)
    }

    /// Whole characters in up to `most` bytes, but at least one.
    pub(crate) fn text(&mut self, most: usize) -> io::Result<Option<Str>> {
        self.skip_mark()?;
        let mut count = self.piece_length(most)?;
        while count > 0 {
            match str::from_utf8(&self.available()[..count]).map(str::len) {
                Ok(_) => return self.take_text(count, count).map(Some),
                Err(error) if error.valid_up_to() > 0 => count = error.valid_up_to(),
                Err(error) if error.error_len().is_none() && self.gather(count + 1)? => count += 1,
                Err(_) => return Err(not_text()),
            }
        }
        Ok(None)
    }

    pub(crate) fn line(&mut self) -> io::Result<Option<Str>> {
        self.skip_mark()?;
        let length = self.find(b"\n")?.unwrap_or_else(|| self.available().len());
        let count = match self.available()[..length] {
            [] => return Ok(None),
            [.., b'\r', b'\n'] => length - 2,
            [.., b'\n'] => length - 1,
            _ => length,
        };
        self.take_text(count, length).map(Some)
    }

    pub(crate) fn rest(&mut self) -> io::Result<Str> {
        self.skip_mark()?;
        while self.fill()? {}
        let count = self.available().len();
        self.take_text(count, count)
    }

    pub(crate) fn exact(&mut self, count: usize) -> io::Result<Option<Bytes>> {
        self.reserve(count)?;
        if self.gather(count)? {
            return self.take_bytes(count).map(Some);
        }
        self.ended_early(format_args!("of {count} bytes"))
    }

    pub(crate) fn until(&mut self, delimiter: &[u8]) -> io::Result<Option<Bytes>> {
        match self.find(delimiter)? {
            Some(count) => self.take_bytes(count).map(Some),
            None => self.ended_early(format_args!("bytes, before the delimiter")),
        }
    }

    fn ended_early(&self, wanted: std::fmt::Arguments) -> io::Result<Option<Bytes>> {
        match self.available().len() {
            0 => Ok(None),
            got => Err(io::Error::other(format!("the stream ended after {got} {wanted}"))),
        }
    }

    fn move_file(&self, to: SeekFrom) -> io::Result<u64> {
        let device = self.stream.device()?;
        if device.appends() && to != SeekFrom::Current(0) {
            return Err(io::Error::other(
                "a file that is open for appending is written at its end",
            ));
        }
        device.flush()?;
        let file = device.file().filter(|_| self.stream.windows.is_empty());
        file.ok_or_else(|| io::Error::other("only a file has a position"))?.seek(to)
    }

    pub(crate) fn tell(&mut self) -> io::Result<u64> {
        Ok(self.move_file(SeekFrom::Current(0))?.saturating_sub(self.buffer.unread().len() as u64))
    }

    pub(crate) fn seek(&mut self, offset: u64) -> io::Result<()> {
        self.move_file(SeekFrom::Start(offset))?;
        (self.buffer.start, self.buffer.end, self.buffer.past_start) = (0, 0, offset > 0);
        Ok(())
    }

    /// Lends the turn's patience, if nothing has been read ahead.
    #[cfg(feature = "net")]
    pub(crate) fn exhausted(&mut self) -> Option<&mut Patience<'a>> {
        self.buffer.unread().is_empty().then_some(&mut self.patience)
    }

    /// How many bytes are left, if that is known beforehand.
    #[cfg(feature = "net")]
    pub(crate) fn length_left(&mut self) -> io::Result<Option<u64>> {
        let device = self.stream.device()?;
        crate::flush_files();
        let in_file = device.file().map(|mut file| -> io::Result<u64> {
            let ahead = file.metadata()?.len().saturating_sub(file.stream_position()?);
            Ok(ahead + self.buffer.unread().len() as u64)
        });
        Ok(in_file.transpose()?.into_iter().chain(self.stream.window_left()).min())
    }
}
