//! Follows the running file: what it reads and writes, and which lines it reaches.

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko::Source;
use ecko::stdlib::resolve_path;
use ecko::stdlib::{Access, Observer};
use ecko_eval::probes::{Listener, Point, Probes};
use ecko_eval::{Runtime, Vm};
use parking_lot::Mutex;

use super::case::Case;
use super::session::Session;
use crate::event::Detail;
use crate::observed::{Mark, Observation};
use crate::protocol::Message;
use crate::text;
use crate::watch::{Stamp, Version};

const TRAIL_LINES: usize = 10;
const MAX_LINE: usize = 120;

/// What a session has seen of its file.
#[derive(Default)]
pub(super) struct Sightings {
    /// The file behind each imported source's name.
    modules: HashMap<String, Arc<Path>>,
    read: HashSet<PathBuf>,
    /// The cases' own directories, which no save concerns.
    temp_dirs: HashSet<PathBuf>,
    /// Reached, and not yet sent.
    reached: HashMap<Arc<Path>, Vec<Mark>>,
}

impl Session {
    /// Has the engine tell this session as much as the run's options need.
    pub fn observe(self: &Arc<Session>, runtime: &Runtime) {
        let follows_lines = self.settings.covers || self.settings.traces_lines;
        if follows_lines {
            let session = self.clone();
            runtime.set_state(Arc::new(Probes(Box::new(move |source| session.listener(source)))));
        }
        if follows_lines || self.settings.watches {
            let session = self.clone();
            runtime.set_state(Arc::new(Observer(Box::new(move |access| session.saw(access)))));
        }
    }

    /// Passes an access on to the runner, at once, so that a crash loses none.
    pub(super) fn saw(&self, access: Access) {
        if let Access::Import(path, name) = access {
            let Sightings { modules, reached, .. } = &mut *self.sightings.lock();
            modules.insert(name.to_owned(), path.into());
            reached.entry(path.into()).or_default();
        }
        if !self.settings.watches {
            return;
        }
        let (Access::Import(path, _)
        | Access::Read(path)
        | Access::Write(path)
        | Access::Wrote(path)) = access
        else {
            return self.send(&Message::Observed(Observation::Spawned));
        };
        let Sightings { read, temp_dirs, .. } = &mut *self.sightings.lock();
        let is_temporary = |path: &PathBuf| path.ancestors().any(|above| temp_dirs.contains(above));
        for path in spellings(path).filter(|path| !is_temporary(path)) {
            let named = path.clone().into();
            let observation = match access {
                Access::Write(_) => Observation::Writing(named, Version::of(&path)),
                Access::Wrote(_) => Observation::Wrote(named, Version::of(&path)),
                _ if read.insert(path.clone())
                    && let Some(stamp) = Stamp::of_input(&path) =>
                {
                    Observation::Read(named, stamp)
                }
                _ => continue,
            };
            self.send(&Message::Observed(observation));
        }
    }

    /// Keeps up with what the session is about to send.
    pub(super) fn before_sending(&self, message: &Message) {
        match message {
            Message::TempDirMade(path) if self.settings.watches => {
                self.sightings.lock().temp_dirs.extend(resolve_path(Path::new(path)));
            }
            Message::CaseFinished { .. } | Message::Finished { .. } if self.settings.covers => {
                for (path, marks) in mem::take(&mut self.sightings.lock().reached) {
                    self.send(&Message::Observed(Observation::Reached((*path).into(), marks)));
                }
            }
            _ => {}
        }
    }

    fn listener(self: &Arc<Session>, source: &Arc<Source>) -> Option<Listener> {
        let module = self.sightings.lock().modules.get(source.name()).cloned();
        let traces = self.settings.traces_lines && (self.is_own(source) || module.is_some());
        let covered = module.filter(|_| self.settings.covers);
        if !traces && covered.is_none() {
            return None;
        }
        let (session, source) = (self.clone(), source.clone());
        // A probe that traces is never spent, and its point is worth sending only once.
        let seen = Mutex::new(HashSet::new());
        let hear = move |vm: &Vm, point: Point| {
            if let Some(path) = covered.as_ref().filter(|_| seen.lock().insert(point)) {
                let reached = &mut session.sightings.lock().reached;
                reached.entry(path.clone()).or_default().push(point.into());
            }
            if let (true, Point::Start(span)) = (traces, point)
                && let Some(case) = Case::current(vm)
            {
                case.trail.lock().push(&source, source.line(span.start));
            }
        };
        Some(Listener { hear: Arc::new(hear), repeats: traces })
    }
}

/// Where `path` leads, and also the link at its end if it is one.
fn spellings(path: &Path) -> impl Iterator<Item = PathBuf> {
    let link = path.parent().zip(path.file_name()).filter(|_| path.is_symlink());
    let link = link.and_then(|(parent, name)| Some(resolve_path(parent).ok()?.join(name)));
    resolve_path(path).into_iter().chain(link)
}

/// The last lines that a case ran, with its tasks.
#[derive(Default)]
pub(super) struct Trail(VecDeque<(Arc<Source>, usize)>);

impl Trail {
    fn push(&mut self, source: &Arc<Source>, line: usize) {
        if self.0.back().is_some_and(|last| Arc::ptr_eq(&last.0, source) && last.1 == line) {
            return;
        }
        if self.0.len() == TRAIL_LINES {
            self.0.pop_front();
        }
        self.0.push_back((source.clone(), line));
    }

    /// The lines as a failure shows them. A later failure shows only those run after this one.
    pub fn take(&mut self) -> Vec<Detail> {
        let place = |(source, line): &(Arc<Source>, usize)| format!("{}:{line}", source.name());
        let Some(width) = self.0.iter().map(|step| place(step).chars().count()).max() else {
            return Vec::new();
        };
        let lines = self.0.drain(..).map(|step| {
            let (source, line) = &step;
            let code = text::first_line(&source.text()[source.line_starts()[line - 1] as usize..]);
            format!("  {:width$}  {}", place(&step), text::cut(code.trim(), MAX_LINE))
        });
        ["last lines run:".to_owned()].into_iter().chain(lines).map(Detail::Note).collect()
    }
}
