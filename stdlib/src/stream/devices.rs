//! Streams over files and the console.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use ecko_eval::{Console, Deed, Vm};
use rustix::event::PollFlags;

use super::{Device, Pipe, Stream, closed};
use crate::Process;
use crate::files::{Mode, watched};
use crate::observer::Watched;
use crate::paths::to_path;
use crate::replace::regular_target;
use crate::waiting::{Patience, pipe_ready, stopped};
use crate::writer::{Writer, flush_files};

/// A regular file, or a pipe or terminal, which has to be waited for.
pub(super) struct FileDevice {
    file: File,
    /// Tells what is written to it from what is written to another.
    name: String,
    reads: bool,
    regular: bool,
    closed: AtomicBool,
}

impl FileDevice {
    fn when_ready(
        &self,
        patience: &mut Patience,
        direction: PollFlags,
        mut work: impl FnMut(&File) -> io::Result<usize>,
    ) -> io::Result<usize> {
        patience.retry(|time| {
            if self.closed.load(Relaxed) {
                return Err(closed());
            }
            if !self.regular {
                pipe_ready(&self.file, direction, time)?;
            }
            work(&self.file)
        })
    }
}

impl Device for FileDevice {
    fn read(&self, patience: &mut Patience, into: &mut [u8]) -> io::Result<usize> {
        if !self.reads {
            return Err(io::Error::other("the stream is not open for reading"));
        }
        if self.regular {
            flush_files();
        }
        self.when_ready(patience, PollFlags::IN, |mut file| file.read(into))
    }

    fn write(&self, patience: &mut Patience, mut bytes: &[u8]) -> io::Result<()> {
        if self.reads {
            return Err(io::Error::other("the stream is not open for writing"));
        }
        let input = bytes.escape_ascii();
        Deed::Other("input to a program or device", format_args!("{} {input}", self.name))
            .announce();
        while !bytes.is_empty() {
            match self.when_ready(patience, PollFlags::OUT, |mut file| file.write(bytes))? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => bytes = &bytes[count..],
            }
        }
        Ok(())
    }

    fn file(&self) -> Option<&File> {
        self.regular.then_some(&self.file)
    }

    fn may_have_mark(&self) -> bool {
        true
    }

    fn close(&self) {
        self.closed.store(true, Relaxed);
    }
}

/// Input that ends early is other input: half of a command may be a command too.
impl Drop for FileDevice {
    fn drop(&mut self) {
        if !self.reads {
            Deed::Other("the end of a program's input", format_args!("{}", self.name)).announce();
        }
    }
}

/// A regular file that a script has opened for writing.
pub(super) struct FileOutput {
    path: String,
    writer: Arc<Writer>,
    appends: bool,
    watched: Watched,
}

impl Device for FileOutput {
    fn write(&self, _patience: &mut Patience, bytes: &[u8]) -> io::Result<()> {
        Deed::Contents(format_args!("{} {}", self.path, bytes.escape_ascii())).announce();
        let _writing = self.watched.writing();
        self.writer.write(bytes)
    }

    fn file(&self) -> Option<&File> {
        Some(&self.writer.file)
    }

    fn flush(&self) -> io::Result<()> {
        self.writer.flush()
    }

    fn appends(&self) -> bool {
        self.appends
    }
}

impl Drop for FileOutput {
    fn drop(&mut self) {
        self.writer.abandon();
    }
}

impl Device for Console {
    fn write(&self, patience: &mut Patience, bytes: &[u8]) -> io::Result<()> {
        patience.vm.write(*self, bytes).map_err(stopped)
    }
}

/// An engine's console streams, so that every call gives the same one.
#[derive(Default)]
struct Consoles([OnceLock<Arc<Stream>>; 3]);

impl Stream {
    /// A stream over a file that was opened in `mode`.
    pub(crate) fn file(file: File, mode: Mode) -> Stream {
        Stream::named(file, mode, String::new())
    }

    /// [`Stream::file`], with a name for the supervisor of deeds.
    pub(crate) fn named(file: File, mode: Mode, name: String) -> Stream {
        let regular = file.metadata().is_ok_and(|found| found.is_file());
        let reads = mode == Mode::Read;
        Stream::new(Arc::new(FileDevice { file, name, reads, regular, closed: false.into() }))
    }

    /// A stream over the file that a script has opened at `path`.
    pub(crate) fn opened(vm: &Vm, mut file: File, mode: Mode, path: &str) -> io::Result<Stream> {
        if mode == Mode::Read || !file.metadata()?.is_file() {
            return Ok(Stream::named(file, mode, path.to_owned()));
        }
        let appends = mode == Mode::Append;
        if appends {
            // Only for `io.tell`, and some files in /proc have no end.
            let _ = file.seek(SeekFrom::End(0));
        }
        let writer = match regular_target(&to_path(path)) {
            Some(_) => Writer::buffered(vm.runtime(), file, path)?,
            None => Writer::new(file)?,
        };
        let (path, watched) = (path.to_owned(), watched(vm, path));
        Ok(Stream::new(Arc::new(FileOutput { path, writer, appends, watched })))
    }

    /// Standard input. It is empty unless the engine [inherits](Process::inherits).
    pub(crate) fn stdin(vm: &Vm) -> Arc<Stream> {
        let open = || {
            let inherits = vm.runtime().state::<Process>().inherits;
            Arc::new(match inherits.then(standard_input) {
                Some(Ok(file)) => Stream::file(file, Mode::Read),
                _ => Stream::new(Pipe::holding(Vec::new())),
            })
        };
        vm.runtime().state::<Consoles>().0[0].get_or_init(open).clone()
    }

    pub(crate) fn console(vm: &Vm, console: Console) -> Arc<Stream> {
        let open = || Arc::new(Stream::new(Arc::new(console)));
        vm.runtime().state::<Consoles>().0[1 + console as usize].get_or_init(open).clone()
    }
}

/// A copy of the descriptor, since the buffer inside [`io::Stdin`] would hide bytes from `poll`.
fn standard_input() -> io::Result<File> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    copy.map(File::from)
}
