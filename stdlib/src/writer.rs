//! The files that are open for writing, and the writes to them that are held back.
//!
//! Holding back must not show. So everything is written out before the program touches any file,
//! starts another, waits, or sends anything to anyone; when it ends, also by a signal; and in any
//! case soon. The list is the process's, since files and signals are.

use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use ecko_eval::{Error, Result, Runtime};
use parking_lot::Mutex;

use crate::waiting::reason;

/// How much is held back for one file.
const CAPACITY: usize = 64 << 10;
/// How long it is held at most, for whoever follows the file from outside.
const LONGEST_HOLD: Duration = Duration::from_millis(50);

static WRITERS: Mutex<Vec<(Identity, Weak<Writer>)>> = Mutex::new(Vec::new());
/// The writers that may be holding something back. It stays locked while they are written out.
static PENDING: Mutex<Vec<Weak<Writer>>> = Mutex::new(Vec::new());
/// Writes that failed after `io.write` had returned, and that nobody has been told of.
static LOSSES: Mutex<Vec<Arc<Loss>>> = Mutex::new(Vec::new());

/// Tells files apart, whatever their names. `None` where that cannot be done.
type Identity = Option<(u64, u64)>;

fn identity(found: &Metadata) -> Identity {
    #[cfg(unix)]
    return Some((
        std::os::unix::fs::MetadataExt::dev(found),
        std::os::unix::fs::MetadataExt::ino(found),
    ));
    #[cfg(not(unix))]
    return (found, None).1;
}

/// As a state, says that the engine's writes may be held back.
struct Permission;

/// Lets `io.write` hold back what this engine writes to files. It is for a host that is nothing but
/// the script: its signals are handled, and its output has to call [`flush_files`] whenever it
/// writes or is flushed. Before it exits it has to call [`finish_files`].
pub fn buffer_files(runtime: &Runtime) {
    runtime.set_state(Arc::new(Permission));
}

/// Writes out what is held back for any file.
pub fn flush_files() {
    for writer in PENDING.lock().drain(..).filter_map(|writer| writer.upgrade()) {
        let mut held = writer.held.lock();
        held.is_pending = false;
        writer.write_out(&mut held);
    }
}

/// [`flush_files`], and a message for each failed write that the script was never told of.
pub fn finish_files() -> Vec<String> {
    flush_files();
    LOSSES.lock().drain(..).map(|loss| loss.to_string()).collect()
}

/// [`flush_files`] for a native that is about to use files. It raises if a write has failed
/// unnoticed, so that no script goes on to rename or read a file that was cut short.
pub(crate) fn settle(function: &str) -> Result<()> {
    flush_files();
    let Some(loss) = LOSSES.lock().pop() else { return Ok(()) };
    Err(Error::new("io", format!("{function}: {loss}")).with("path", &*loss.path))
}

/// Whether a stream or a log writes to the file.
pub(crate) fn is_open(found: &Metadata) -> bool {
    let sought = identity(found);
    WRITERS.lock().iter().any(|(file, writer)| *file == sought && writer.strong_count() > 0)
}

struct Loss {
    path: String,
    reason: String,
}

impl std::fmt::Display for Loss {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "an earlier write to '{}' failed: {}", self.path, self.reason)
    }
}

/// A file that is open for writing.
pub(crate) struct Writer {
    pub(crate) file: File,
    path: String,
    holds_back: AtomicBool,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    bytes: Vec<u8>,
    /// Whether the writer is in [`PENDING`].
    is_pending: bool,
    /// For the next write or the close to raise.
    loss: Option<Arc<Loss>>,
}

impl Writer {
    /// One that writes at once.
    pub(crate) fn new(file: File) -> io::Result<Arc<Writer>> {
        Writer::open(file, String::new(), false)
    }

    /// One that holds writes back, if the engine allows that.
    pub(crate) fn buffered(runtime: &Runtime, file: File, path: &str) -> io::Result<Arc<Writer>> {
        let holds_back = runtime.find_state::<Permission>().is_some()
            && crate::signal::watch_all().is_ok()
            && timer().is_some();
        Writer::open(file, path.to_owned(), holds_back)
    }

    fn open(file: File, path: String, holds_back: bool) -> io::Result<Arc<Writer>> {
        let own = identity(&file.metadata()?);
        let new =
            Arc::new(Writer { file, path, holds_back: holds_back.into(), held: Mutex::default() });
        let mut writers = WRITERS.lock();
        writers.retain(|(_, writer)| writer.strong_count() > 0);
        // Writes to one file through two handles have to keep their order.
        let same = writers.iter().filter(|(file, _)| *file == own);
        for other in same.filter_map(|(_, writer)| writer.upgrade()) {
            other.holds_back.store(false, SeqCst);
            new.holds_back.store(false, SeqCst);
        }
        writers.push((own, Arc::downgrade(&new)));
        Ok(new)
    }

    /// Writes all of `bytes`, now or later, and never in two parts.
    #[inline]
    pub(crate) fn write(self: &Arc<Writer>, bytes: &[u8]) -> io::Result<()> {
        let mut held = self.held.lock();
        let holds_back = bytes.len() < CAPACITY && self.holds_back.load(SeqCst);
        if !holds_back || held.bytes.len() + bytes.len() > CAPACITY || held.loss.is_some() {
            self.write_out(&mut held);
            held.report()?;
        }
        if !holds_back {
            return (&self.file).write_all(bytes);
        }
        held.bytes.extend_from_slice(bytes);
        if !held.is_pending {
            // The list is always locked first.
            drop(held);
            let mut pending = PENDING.lock();
            if !std::mem::replace(&mut self.held.lock().is_pending, true) {
                pending.push(Arc::downgrade(self));
            }
            timer().inspect(|timer| timer.unpark());
        }
        Ok(())
    }

    /// Writes out what is held, and fails if that or any earlier write did.
    pub(crate) fn flush(&self) -> io::Result<()> {
        let mut held = self.held.lock();
        self.write_out(&mut held);
        held.report()
    }

    /// Writes out what is held, and leaves a failure for the next use of any file to raise.
    pub(crate) fn abandon(&self) {
        self.write_out(&mut self.held.lock());
    }

    fn write_out(&self, held: &mut Held) {
        if let Err(error) = (&self.file).write_all(&held.bytes) {
            let loss = Arc::new(Loss { path: self.path.clone(), reason: reason(&error) });
            LOSSES.lock().push(held.loss.insert(loss).clone());
        }
        held.bytes.clear();
    }
}

impl Held {
    fn report(&mut self) -> io::Result<()> {
        let Some(loss) = self.loss.take() else { return Ok(()) };
        LOSSES.lock().retain(|other| !Arc::ptr_eq(other, &loss));
        Err(io::Error::other(loss.to_string()))
    }
}

/// The thread that writes out what has been held for [`LONGEST_HOLD`]. It sleeps until unparked.
fn timer() -> Option<&'static Thread> {
    static TIMER: OnceLock<Option<Thread>> = OnceLock::new();
    let run = || {
        loop {
            thread::park();
            thread::sleep(LONGEST_HOLD);
            flush_files();
        }
    };
    let start = || thread::Builder::new().name("ecko-files".to_owned()).spawn(run).ok();
    TIMER.get_or_init(|| Some(start()?.thread().clone())).as_ref()
}
