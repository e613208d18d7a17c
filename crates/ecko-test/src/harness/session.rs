//! The run of one file, from its first line to the message that it is finished.
//!
//! No lock is held while a script runs.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ecko::Source;
use ecko_eval::{Call, Console, Diagnostic, Location, Output, Result, Value, Vm};
use parking_lot::Mutex;

use super::case::{Case, Position};
use super::doubles::{self, Recordings};
use super::observer::Sightings;
use super::scopes::Progress;
use super::selection::Selection;
use super::snapshots::Album;
use crate::event::{self, Declaration, Detail, Failure, Place, Status, Stream};
use crate::process::Channel;
use crate::protocol::{Job, Message, Settings};

/// Output is sent in pieces, so that the runner never holds much of it.
const OUTPUT_PIECE: usize = 32 * 1024;

pub(crate) struct Session {
    /// What the report calls the file.
    pub(super) file: String,
    pub(super) settings: Settings,
    path: PathBuf,
    pub(super) selection: Selection,
    channel: Mutex<Channel>,
    pub(super) progress: Mutex<Progress>,
    pub(super) sightings: Mutex<Sightings>,
    pub(super) album: Mutex<Album>,
    pub(super) recordings: Recordings,
    /// Whether something failed, was skipped or is a known failure.
    blemished: AtomicBool,
}

impl Session {
    pub fn new(job: Job, channel: Channel) -> Arc<Session> {
        Arc::new(Session {
            selection: Selection::new(&job).expect("the runner checked the pattern"),
            file: job.name,
            path: job.path.into(),
            settings: job.settings,
            channel: Mutex::new(channel),
            progress: Mutex::new(Progress::new()),
            sightings: Mutex::default(),
            album: Mutex::default(),
            recordings: Recordings::default(),
            blemished: AtomicBool::new(false),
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

    pub(super) fn send(&self, message: &Message) {
        self.before_sending(message);
        self.channel.lock().send(message);
    }

    fn send_output(&self, console: Console, bytes: &[u8], message: fn(event::Output) -> Message) {
        let stream = if console == Console::Out { Stream::Stdout } else { Stream::Stderr };
        let mut channel = self.channel.lock();
        for piece in bytes.chunks(OUTPUT_PIECE) {
            channel.send(&message(event::Output { stream, bytes: piece.to_vec() }));
        }
    }

    pub(super) fn fail_file(&self, failure: Failure) {
        self.note(Status::Failed);
        self.send(&Message::FileFailed(failure));
    }

    pub(super) fn note(&self, status: Status) {
        self.blemished.fetch_or(status != Status::Passed, Ordering::Relaxed);
        if status == Status::Failed {
            self.settings.note_failure();
        }
    }

    /// Whether `source` is the test file itself.
    pub(super) fn is_own(&self, source: &Source) -> bool {
        Path::new(source.name()) == self.path || source.name() == self.file
    }

    /// The innermost of `site` and the `calls` that led to it that is in the test file.
    pub(super) fn place(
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
    pub(super) fn call_place(&self, vm: &Vm) -> Option<Place> {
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

    /// Runs the file, whose code `top_level` evaluates, and all that follows its last line.
    pub fn run(self: &Arc<Session>, vm: &mut Vm, top_level: impl FnOnce(&mut Vm) -> Result<Value>) {
        let file =
            Case::new(self.clone(), Declaration::top_level(), Vec::new(), Position::NONE, None);
        vm.runtime().set_state(file.clone());
        doubles::install(vm);
        self.begin_snapshots();
        let result = file.enter(vm, |vm| {
            self.start_stretch(vm);
            let result = top_level(vm).and_then(|_| vm.poll());
            self.leave_scope(vm, result)
        });
        if let Err(error) = &result {
            file.blame(error);
            self.report_unreached(error);
        }
        let tasks_ended = self.end_tasks(vm, &file, result.is_ok());

        let skipped = file.take_skip();
        let whole = (result.is_ok() || skipped.is_some()) && !self.progress.lock().left_out;
        if let Some(reason) = skipped {
            self.note(Status::Skipped);
            // The cases that it never declared are not known to match a selection.
            if self.selection.is_everything() && !self.settings.only_lists {
                self.send(&Message::FileSkipped(reason));
            }
        }
        for saved in self.recordings.save(whole) {
            match saved {
                Ok(notice) => self.send(&Message::Notice(notice)),
                Err(message) => self.fail_file(Failure::new(message)),
            }
        }
        let is_spotless = tasks_ended && !self.blemished.load(Ordering::Relaxed);
        let saw_every_case = result.is_ok() && !self.progress.lock().cut_short;
        self.end_snapshots(saw_every_case, whole && self.selection.is_everything() && is_spotless);
        if let vanished @ [_, ..] = &self.selection.vanished()[..]
            && result.is_ok()
        {
            self.send(&Message::Vanished(vanished.to_vec()));
        }
        self.send(&Message::Finished { whole });
    }

    /// Runs `work` outside the deadline of top-level code, which starts afresh after it.
    pub(super) fn off_the_clock<T>(&self, vm: &mut Vm, work: impl FnOnce(&mut Vm) -> T) -> T {
        vm.replace_deadline(None);
        let result = work(vm);
        self.start_stretch(vm);
        result
    }

    fn start_stretch(&self, vm: &mut Vm) {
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
pub(crate) struct Aside(pub Arc<Session>);

impl Output for Aside {
    fn write(&self, console: Console, bytes: &[u8]) -> io::Result<()> {
        self.0.send_output(console, bytes, Message::PrintedAside);
        Ok(())
    }
}
