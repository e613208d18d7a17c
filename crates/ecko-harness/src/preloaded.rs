//! An engine that holds the imports which test files share, and runs nothing. Its forks each run one.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, thread};

use ecko::Source;
use ecko_events::protocol::Job;
use ecko_project::{Manifest, Module};
use ecko_stdlib::{Observer, Process};

use crate::session::{Channel, Session};
use crate::worker::{Harness, Stage, Subject};

/// Every fork pays for all that is held. So past this many bytes of source, an engine is given up
/// once it holds [`MOST_SPARE`] times what a file needs.
const ALWAYS_HELD: usize = 512 << 10;
const MOST_SPARE: usize = 16;
/// Modules are much cheaper to load together than one by one between forks. So when the files of a
/// directory have brought new ones this often, what the rest have in common is loaded too.
const LOOKS_AHEAD_AT: usize = 3;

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
    /// How often it has loaded for a file of each directory.
    loads: HashMap<PathBuf, usize>,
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
        let (held, missed, loads) = Default::default();
        let mut preloaded = Preloaded { stage, project, held, size: 0, missed, loads };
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
        let kept = Box::leak(Box::new((self.project, self.held, self.missed, self.loads)));
        let (project, held, ..) = &*kept;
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
        let Stage { engine: Ok(engine), session, .. } = &mut self.stage else { return };
        let (held, size) = (&mut self.held, &mut self.size);
        let directory = path.with_file_name(".");
        let loads = self.loads.entry(directory.clone()).or_default();
        *loads += 1;
        let looks_ahead = *loads == LOOKS_AHEAD_AT;
        // A probe belongs to one session, and becomes part of the code that is lowered under it.
        let lowers = !session.follows_lines();
        let load = || {
            let own = Subject::of_file(engine, name, path).source().cloned();
            let common = if looks_ahead { common_imports(&directory) } else { Vec::new() };
            for source in own.into_iter().chain(common) {
                let entry = engine.preload(source, path, lowers);
                let linked = entry.reachable().into_iter().skip(1).filter(|_| entry.is_sound());
                let new = linked.filter(|module| held.insert(module.key.clone()));
                *size += new.map(source_size).sum::<usize>();
                if *size > ALWAYS_HELD / 2 {
                    break;
                }
            }
        };
        // Without the thread, each fork loads what it needs.
        thread::scope(|scope| {
            let loader = thread::Builder::new().spawn_scoped(scope, load);
            if let Ok(Err(panic)) = loader.map(|loader| loader.join()) {
                std::panic::resume_unwind(panic);
            }
        });
    }
}

/// A script for each file that several in `directory` seem to import. A wrong guess costs only time.
fn common_imports(directory: &Path) -> Vec<Arc<Source>> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let scripts = (entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())))
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "ecko"));
    let (mut counts, mut common) = (HashMap::<String, usize>::new(), Vec::new());
    for text in scripts.flat_map(fs::read_to_string) {
        let imports =
            text.lines().filter_map(|line| line.strip_prefix("import \"")?.split_once('"'));
        for (path, _) in imports {
            let count = counts.entry(path.to_owned()).or_default();
            *count += 1;
            if *count == 2 {
                common.push(Source::new("", &format!("import \"{path}\" as it")));
            }
        }
    }
    common
}

fn edition(job: &Job) -> Option<u64> {
    job.settings.edition.filter(|_| job.assignment.is_none())
}

fn source_size(module: &Module) -> usize {
    module.syntax.source.text().len()
}
