//! What all the code of one test file shares: its settings, and the way to the runner.
//!
//! No lock is held while a script runs.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ecko::Source;
use ecko_events::event::{self, Detail, Failure, Place, Status, Stream};
use ecko_events::protocol::{Job, Message, Settings};
use ecko_stdlib::Access;
use parking_lot::{Mutex, RwLock};

use crate::attachments::Attachments;
use crate::door::{Call, Console, Diagnostic, Location, Output, Vm};
use crate::mutation::{Fork, Lab};
use crate::progress::Progress;
use crate::selection::Selection;
use crate::sightings::Sightings;

/// Output is sent in pieces, so that the runner never holds much of it.
const OUTPUT_PIECE: usize = 32 * 1024;

/// Takes a test process's messages to the runner.
pub trait Channel: Send {
    /// Returns once `message` is on its way, so that a crash does not lose it.
    fn send(&mut self, message: &Message);

    /// Makes a copy of the process, which sends on the same channel, and waits for it to end.
    fn fork(&mut self) -> Fork {
        Fork::Unable
    }
}

pub(crate) struct Session {
    /// What the report calls the file.
    pub(crate) file: String,
    pub(crate) settings: Settings,
    path: PathBuf,
    pub(crate) selection: Selection,
    channel: Mutex<Box<dyn Channel>>,
    pub(crate) progress: Mutex<Progress>,
    pub(crate) sightings: Mutex<Sightings>,
    pub(crate) attachments: Attachments,
    /// Set if the file is run for the sake of mutants.
    pub(crate) lab: Option<Arc<Lab>>,
    /// Whether something failed, was skipped or is a known failure.
    blemished: AtomicBool,
    /// Set during the runs of a search that no report shows.
    muted: AtomicBool,
}

impl Session {
    pub fn new(mut job: Job, channel: Box<dyn Channel>, exit: fn(i32) -> !) -> Arc<Session> {
        let (lab, channel) = Lab::set_up(job.assignment.take(), channel, exit);
        Arc::new(Session {
            selection: Selection::new(&job).expect("the runner checked the pattern"),
            file: job.name,
            path: job.path.into(),
            settings: job.settings,
            channel: Mutex::new(channel),
            progress: Mutex::new(Progress::new()),
            sightings: Mutex::default(),
            attachments: Attachments::default(),
            lab,
            blemished: AtomicBool::new(false),
            muted: AtomicBool::new(false),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name and text of a script that is in no file.
    pub fn source(&self) -> Option<(&str, &str)> {
        Some((&self.file, self.settings.source.as_deref()?))
    }

    /// Whether model calls are live, and recorded.
    pub fn records(&self) -> bool {
        self.settings.record
    }

    pub(crate) fn send(&self, message: &Message) {
        match message {
            Message::TempDirMade(path) if self.settings.watches => {
                self.sightings.lock().ignore(Path::new(path));
            }
            Message::CaseFinished { .. } | Message::Finished { .. } if self.settings.covers => {
                let reached = self.sightings.lock().take_reached();
                reached.for_each(|observation| self.send(&Message::Observed(observation)));
            }
            _ => {}
        }
        self.channel.lock().send(message);
    }

    /// Passes an access on to the runner, at once, so that a crash loses none.
    pub(crate) fn saw(&self, access: Access) {
        let mut sightings = self.sightings.lock();
        if let (Access::Import(path, name), true) = (access, self.follows_lines()) {
            sightings.add_module(path, name);
        }
        if self.settings.watches {
            sightings.observe(access, |observation| self.send(&Message::Observed(observation)));
        }
    }

    /// How many groups are open.
    pub(crate) fn depth(&self) -> usize {
        self.progress.lock().scopes.len().saturating_sub(1)
    }

    fn send_output(&self, console: Console, bytes: &[u8], message: fn(event::Output) -> Message) {
        if self.is_muted() {
            return;
        }
        let stream = if console == Console::Out { Stream::Stdout } else { Stream::Stderr };
        let mut channel = self.channel.lock();
        for piece in bytes.chunks(OUTPUT_PIECE) {
            channel.send(&message(event::Output { stream, bytes: piece.to_vec() }));
        }
    }

    pub(crate) fn fail_file(&self, failure: Failure) {
        self.note(Status::Failed);
        self.send(&Message::FileFailed(failure));
    }

    pub(crate) fn note(&self, status: Status) {
        self.blemished.fetch_or(status != Status::Passed, Ordering::Relaxed);
        if status == Status::Failed {
            self.settings.note_failure();
        }
    }

    /// Drops what is printed, checked and called from now on, or stops doing so.
    pub(crate) fn mute(&self, is_muted: bool) {
        self.muted.store(is_muted, Ordering::Relaxed);
    }

    pub(crate) fn is_muted(&self) -> bool {
        self.muted.load(Ordering::Relaxed)
    }

    /// Names a task that was cancelled at its case's or file's end.
    pub(crate) fn name_unfinished(&self, name: Option<&str>, how: &str, at: Option<&Location>) {
        let name = name.map(|name| format!(" `{name}`")).unwrap_or_default();
        let place = self.place(at, Vec::new).map(|place| format!(" {how} at {place}"));
        let notice = format!("cancelled the unfinished task{name}{}", place.unwrap_or_default());
        self.send(&Message::Notice(notice));
    }

    pub(crate) fn is_blemished(&self) -> bool {
        self.blemished.load(Ordering::Relaxed)
    }

    /// Whether `source` is the test file itself.
    pub(crate) fn is_own(&self, source: &Source) -> bool {
        Path::new(source.name()) == self.path || source.name() == self.file
    }

    /// The innermost of `site` and the `calls` that led to it that is in the test file.
    pub(crate) fn place(
        &self,
        site: Option<&Location>,
        calls: impl FnOnce() -> Vec<Call>,
    ) -> Option<Place> {
        let in_file =
            |location: &Location| self.is_own(&location.source).then(|| self.place_of(location));
        site.and_then(in_file)
            .or_else(|| calls().iter().rev().find_map(|call| in_file(&call.location)))
            .or_else(|| site.map(|site| self.place_of(site)))
    }

    fn place_of(&self, location: &Location) -> Place {
        let file = if self.is_own(&location.source) { &self.file } else { location.source.name() };
        Place { file: file.to_owned(), line: location.line(), column: location.column() }
    }

    /// Where the test file called the running native from.
    pub(crate) fn call_place(&self, vm: &Vm) -> Option<Place> {
        self.place(vm.call_site().as_ref(), || vm.calls())
    }

    /// Ends a file that cannot be run at all.
    pub fn refuse(&self, diagnostics: &[Diagnostic]) {
        for Diagnostic { message, location, hint, .. } in diagnostics {
            self.fail_file(Failure {
                place: location.as_ref().map(|location| self.place_of(location)),
                details: hint.iter().map(|hint| Detail::Note(format!("hint: {hint}"))).collect(),
                ..Failure::new(message)
            });
        }
        self.send(&Message::Finished { whole: false });
    }

    /// Runs `work` outside the deadline of top-level code, which starts afresh after it.
    pub(crate) fn off_the_clock<T>(&self, vm: &mut Vm, work: impl FnOnce(&mut Vm) -> T) -> T {
        vm.replace_deadline(None);
        let result = work(vm);
        self.start_stretch(vm);
        result
    }

    pub(crate) fn start_stretch(&self, vm: &mut Vm) {
        if self.settings.timeout_ms > 0 && !vm.is_background() {
            vm.replace_deadline(
                Instant::now().checked_add(Duration::from_millis(self.settings.timeout_ms)),
            );
        }
    }
}

/// As an output, the session takes what the running case prints.
impl Output for Session {
    fn write(&self, console: Console, bytes: &[u8]) -> io::Result<()> {
        self.send_output(console, bytes, Message::Printed);
        Ok(())
    }
}

/// The engine's own output, which gets what no case holds back.
pub(crate) struct Aside(RwLock<Arc<Session>>);

impl Aside {
    pub fn new(session: Arc<Session>) -> Aside {
        Aside(RwLock::new(session))
    }

    pub fn redirect(&self, session: Arc<Session>) {
        *self.0.write() = session;
    }
}

impl Output for Aside {
    fn write(&self, console: Console, bytes: &[u8]) -> io::Result<()> {
        self.0.read().send_output(console, bytes, Message::PrintedAside);
        Ok(())
    }
}
