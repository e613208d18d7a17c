//! Telling a host which files a program depends on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko_eval::Runtime;

/// Something that a program is about to do, or has just done.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// Load the file at this canonical path as a module, which messages call by this name.
    Import(&'a Path, &'a str),
    /// Follow the symbolic link that lies here, on the way to a module.
    Follow(&'a Path),
    /// Read or look at a file or directory, which need not exist.
    Read(&'a Path),
    /// Create, change or remove a file or directory.
    Write(&'a Path),
    /// The [`Access::Write`] of this path is over, whether or not it changed anything.
    Wrote(&'a Path),
    /// Start another program, whose own accesses are not seen.
    Spawn,
}

/// As a state of the [`Runtime`], hears of each [`Access`].
pub struct Observer(pub Box<dyn Fn(Access) + Send + Sync>);

impl Access<'_> {
    /// Tells the engine's [`Observer`], if it has one.
    pub fn announce(self, runtime: &Runtime) {
        runtime.find_state::<Observer>().inspect(|observer| observer.0(self));
    }
}

/// A path that a program writes to, now or later. It holds nothing if nobody is observing.
#[derive(Clone, Default)]
pub(crate) struct Watched(Option<(Arc<Observer>, PathBuf)>);

impl Watched {
    pub(crate) fn new(runtime: &Runtime, path: &Path) -> Watched {
        let absolute = || std::path::absolute(path).ok();
        Watched(runtime.find_state().and_then(|observer| Some((observer, absolute()?))))
    }

    /// Announces a write, which lasts until the result is dropped.
    pub(crate) fn writing(&self) -> Writing {
        self.0.iter().for_each(|(observer, path)| observer.0(Access::Write(path)));
        Writing(self.clone())
    }
}

#[must_use]
pub(crate) struct Writing(Watched);

impl Drop for Writing {
    fn drop(&mut self) {
        self.0.0.iter().for_each(|(observer, path)| observer.0(Access::Wrote(path)));
    }
}
