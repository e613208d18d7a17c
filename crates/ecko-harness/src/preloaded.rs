//! An engine that holds the imports which test files share, and runs nothing. Its forks each run one.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use ecko::Engine;
use ecko_events::protocol::Job;
use ecko_project::{Manifest, Module};
use ecko_stdlib::{Observer, Process};

use crate::session::{Channel, Session};
use crate::worker::{Harness, Stage, Subject};

/// Every fork pays for all that is held. So past this many bytes of source, an engine is given up
/// once it holds [`MOST_SPARE`] times what a file needs.
const ALWAYS_HELD: usize = 512 << 10;
const MOST_SPARE: usize = 16;

/// A [`Stage`] that serves more files than the one that it was set up for.
pub struct Preloaded {
    stage: Stage,
    /// `None` if it is good for that one only.
    project: Option<Project>,
    /// The keys of the modules that it holds, and the bytes of their source.
    held: HashSet<String>,
    size: usize,
    /// The keys of those that a fork has had to load for itself.
    missed: HashSet<String>,
}

/// All that an engine's settings take from the place of its file.
#[derive(PartialEq)]
struct Project {
    manifest: Option<Manifest>,
    /// `std.defaults` shows only a manifest that lies beside the file.
    is_beside: bool,
}

impl Project {
    fn of(file: &Path) -> Option<Project> {
        let file = std::path::absolute(file).ok()?;
        let manifest = Manifest::nearest(&file).ok()?;
        let is_beside = manifest.as_ref().map(Manifest::directory) == file.parent();
        Some(Project { manifest, is_beside })
    }
}

impl Preloaded {
    /// Whether one can be made for `job`.
    pub fn is_possible(harness: &Harness, job: &Job) -> bool {
        edition(job).is_some() && harness.builder.can_preload()
    }

    /// Sets an engine up for `job`, and loads what its file imports.
    pub fn new(harness: Harness, job: Job, channel: Box<dyn Channel>) -> Preloaded {
        let project = Project::of(Path::new(&job.path));
        let stage = harness.set_up(job, channel);
        let (held, missed) = Default::default();
        let mut preloaded = Preloaded { stage, project, held, size: 0, missed };
        let session = preloaded.stage.session.clone();
        preloaded.load(&session.file, session.path());
        preloaded
    }

    /// In a fork: the stage for the job that it was made for.
    pub fn first(self) -> Stage {
        self.stage
    }

    /// Whether `job` is worth a fork, as far as that is known without a look at the disk.
    pub fn may_suit(&self, job: &Job) -> bool {
        edition(job) == self.stage.session.settings.edition
    }

    /// In a fork: the stage for `job`, and the keys of the modules that had to be loaded for it.
    /// `None` if it needs another engine, as when a file that is held has changed.
    pub fn turn_to(self, job: Job, channel: Box<dyn Channel>) -> Option<(Stage, Vec<String>)> {
        // To free these would be to write to them, and so to copy them.
        let (project, held, _) = &*Box::leak(Box::new((self.project, self.held, self.missed)));
        let mut stage = self.stage;
        let (engine, path) = (stage.engine.as_mut().ok()?, Path::new(&job.path));
        if Project::of(path)? != *project.as_ref()? {
            return None;
        }
        *engine.runtime().state::<Process>().script.write() = std::path::absolute(path).ok();
        let session = Session::new(job, channel, stage.exit);
        session.observe(engine.runtime());
        stage.output.redirect(session.clone());

        let subject = Subject::read(engine, &session);
        let mut missed = Vec::new();
        if let Some(source) = subject.source() {
            let entry = engine.confirm(source.clone(), session.path())?;
            let modules = entry.reachable();
            let needed: usize = modules.iter().copied().map(source_size).sum();
            if self.size > ALWAYS_HELD.max(needed * MOST_SPARE) {
                return None;
            }
            let keys = modules[1..].iter().map(|module| &module.key);
            missed.extend(keys.filter(|key| !held.contains(*key)).cloned());
        }
        (stage.session, stage.subject) = (session, Some(subject));
        Some((stage, missed))
    }

    /// Takes note of what the fork for `job` has `missed`. A module is worth holding once a second
    /// file has needed it.
    pub fn learn(&mut self, job: &Job, missed: Vec<String>) {
        let is_shared = missed.iter().any(|key| self.missed.contains(key));
        self.missed.extend(missed);
        if let (true, Ok(engine)) = (is_shared, &self.stage.engine) {
            // Each fork tells the runner of what it uses.
            engine.runtime().set_state(Arc::new(Observer(Box::new(|_| ()))));
            self.load(&job.name, Path::new(&job.path));
        }
    }

    /// Loading leaves gaps all over the heap, and a fork that allocated in them would have to copy
    /// a page for each. On a thread of its own, it gets its own part of the heap.
    fn load(&mut self, name: &str, path: &Path) {
        let Preloaded { stage: Stage { engine: Ok(engine), session, .. }, held, size, .. } = self
        else {
            return;
        };
        // A probe belongs to one session, and becomes part of the code that is lowered under it.
        let lowers = !session.follows_lines();
        let load = |engine: &mut Engine| {
            let source = Subject::of_file(engine, name, path).source()?.clone();
            let entry = Some(engine.preload(source, path, lowers)).filter(|it| it.is_sound())?;
            let imported = entry.reachable().into_iter().skip(1);
            *size +=
                imported.filter(|it| held.insert(it.key.clone())).map(source_size).sum::<usize>();
            Some(())
        };
        // Without the thread, each fork loads what it needs.
        thread::scope(|scope| {
            let loader = thread::Builder::new().spawn_scoped(scope, || { load }(engine));
            if let Ok(Err(panic)) = loader.map(|loader| loader.join()) {
                std::panic::resume_unwind(panic);
            }
        });
    }
}

fn edition(job: &Job) -> Option<u64> {
    job.settings.edition.filter(|_| job.assignment.is_none())
}

fn source_size(module: &Module) -> usize {
    module.syntax.source.text().len()
}
