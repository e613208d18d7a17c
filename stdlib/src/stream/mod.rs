//! The one type behind files, sockets, pipes, HTTP bodies and the console.
//!
//! Every read goes through one buffer, and the views that `io.lines` and `io.limit` make share it.
//! So verbs can be mixed, and a view takes from its stream only what it yields. Writing takes no
//! part in that buffer's lock, so a blocked read does not hold it up.

mod devices;
mod pipe;
mod reading;

use std::any::Any;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use ecko_eval::{Console, Error, Object, ObjectArgument, Result, Value, Vm};
use parking_lot::Mutex;

pub(crate) use self::pipe::Pipe;
use self::reading::Buffer;
pub(crate) use self::reading::PIECE;
use crate::effects;
use crate::waiting::{self, Patience};

/// How many `io.limit` views may be stacked.
const MOST_WINDOWS: usize = 64;

/// What a stream reads from and writes to.
pub(crate) trait Device: Any + Send + Sync {
    /// Reads at least one byte, or none at the end.
    fn read(&self, _patience: &mut Patience, _into: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("the stream is not open for reading"))
    }

    /// Writes all of `bytes`.
    fn write(&self, _patience: &mut Patience, _bytes: &[u8]) -> io::Result<()> {
        Err(io::Error::other("the stream is not open for writing"))
    }

    /// The regular file behind it, if there is one.
    fn file(&self) -> Option<&std::fs::File> {
        None
    }

    /// Writes out what it holds back.
    fn flush(&self) -> io::Result<()> {
        Ok(())
    }

    /// Whether every write goes to the end of its file.
    fn appends(&self) -> bool {
        false
    }

    /// Whether text from it may start with a byte order mark.
    fn may_have_mark(&self) -> bool {
        false
    }

    /// Ends the reads and writes that are waiting.
    fn close(&self) {}
}

struct Source {
    /// `None` once closed.
    device: Mutex<Option<Arc<dyn Device>>>,
    buffer: Mutex<Buffer>,
    /// Zero for none.
    timeout_ms: AtomicU64,
}

/// The part of a stream that `io.limit` lets through.
struct Window {
    left: AtomicU64,
    closed: AtomicBool,
}

/// A value of type `stream`.
pub(crate) struct Stream {
    source: Arc<Source>,
    windows: Vec<Arc<Window>>,
    by_line: bool,
}

pub(crate) fn closed() -> io::Error {
    io::Error::other("the stream is closed")
}

impl Stream {
    pub(crate) fn new(device: Arc<dyn Device>) -> Stream {
        let (buffer, timeout_ms) = Default::default();
        let source = Source { device: Mutex::new(Some(device)), buffer, timeout_ms };
        Stream { source: Arc::new(source), windows: Vec::new(), by_line: false }
    }

    /// The error to raise when the native called `function` has failed to read or write a stream.
    pub(crate) fn failure(vm: &Vm, function: &str, error: &io::Error) -> Error {
        waiting::failure(vm, error, |reason| Error::new("io", format!("{function}: {reason}")))
    }

    /// An adapter for code that wants [`io::Read`]. Turn its errors into [`Stream::failure`].
    pub(crate) fn reader<'a>(&'a self, vm: &'a mut Vm) -> StreamReader<'a> {
        StreamReader { stream: self, vm }
    }

    pub(crate) fn device(&self) -> io::Result<Arc<dyn Device>> {
        let device = self.source.device.lock().clone();
        device.filter(|_| !self.view_is_closed()).ok_or_else(closed)
    }

    fn view_is_closed(&self) -> bool {
        self.windows.iter().any(|window| window.closed.load(Relaxed))
    }

    fn window_left(&self) -> Option<u64> {
        self.windows.iter().map(|window| window.left.load(Relaxed)).min()
    }

    pub(crate) fn patience<'a>(&self, vm: &'a mut Vm) -> Patience<'a> {
        let ms = self.source.timeout_ms.load(Relaxed);
        Patience::new(vm, (ms > 0).then(|| Duration::from_millis(ms)))
    }

    /// Sets the time that each later read or write may take. Zero is no limit.
    pub(crate) fn set_timeout(&self, time: Duration) {
        self.source.timeout_ms.store(time.as_millis() as u64, Relaxed);
    }

    /// A view that `for` reads line by line.
    pub(crate) fn lines(&self) -> Stream {
        Stream { source: self.source.clone(), windows: self.windows.clone(), by_line: true }
    }

    /// A view of the next `count` bytes.
    pub(crate) fn limit(&self, count: u64) -> io::Result<Stream> {
        self.device()?;
        if self.windows.len() == MOST_WINDOWS {
            return Err(io::Error::other(format!("limits nest at most {MOST_WINDOWS} deep")));
        }
        let mut windows = self.windows.clone();
        windows.push(Arc::new(Window { left: count.into(), closed: false.into() }));
        Ok(Stream { source: self.source.clone(), windows, by_line: false })
    }

    pub(crate) fn write(&self, vm: &mut Vm, bytes: &[u8]) -> io::Result<()> {
        let device = self.device()?;
        if !self.windows.is_empty() {
            return Err(io::Error::other("the stream is not open for writing"));
        }
        let kind = &*device as &dyn Any;
        if !kind.is::<Console>() {
            effects::note(vm, || "wrote to a stream".to_owned());
            if !kind.is::<devices::FileOutput>() {
                // Whoever gets this may go and read a file.
                crate::flush_files();
            }
        }
        device.write(&mut self.patience(vm), bytes)
    }

    pub(crate) fn close(&self) -> io::Result<()> {
        self.device()?;
        match self.windows.last() {
            Some(window) => window.closed.store(true, Relaxed),
            None => {
                let device = self.source.device.lock().take().ok_or_else(closed)?;
                crate::flush_files();
                device.close();
                if let Some(mut buffer) = self.source.buffer.try_lock() {
                    *buffer = Buffer::default();
                }
                device.flush()?;
            }
        }
        Ok(())
    }

    /// A copy of what has been read ahead. Empty while another task is reading, which will take it.
    pub(crate) fn read_ahead(&self) -> Vec<u8> {
        self.source.buffer.try_lock().map_or_else(Vec::new, |buffer| buffer.unread().to_vec())
    }
}

impl Object for Stream {
    fn type_name(&self) -> &'static str {
        "stream"
    }

    fn next(&self, vm: &mut Vm, _position: usize) -> Result<Option<Value>> {
        if self.by_line {
            Ok(self.read(vm, "io.lines", |reading| reading.line())?.map(Value::from))
        } else {
            Ok(self.read(vm, "io.read", |reading| reading.piece(PIECE))?.map(Value::from))
        }
    }
}

impl ObjectArgument for Stream {
    const ACCEPTS: &'static str = "Stream";
}

/// A [`Stream`] as an [`io::Read`].
pub(crate) struct StreamReader<'a> {
    stream: &'a Stream,
    vm: &'a mut Vm,
}

impl io::Read for StreamReader<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.stream.reading(self.vm)?.copy_to(into)
    }
}
