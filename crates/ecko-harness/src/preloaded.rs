//! An engine that compiles one test file after another, and runs nothing. Its forks each run one.

use std::collections::HashSet;
use std::mem;
use std::path::Path;

use ecko_events::protocol::Job;
use ecko_project::{Manifest, Module};
use ecko_stdlib::Process;

use crate::session::{Channel, Session};
use crate::worker::{Harness, Stage, Subject};

/// Every fork pays for all that is held. So past this many bytes of source, an engine is given up
/// once it holds [`MOST_SPARE`] times what a file needs.
const ALWAYS_HELD: usize = 512 << 10;
const MOST_SPARE: usize = 16;
/// Test files are never freed, since the next would then be spread over the gaps of the whole heap,
/// and each page that is written after a fork is a fault. An engine is given up once they outweigh
/// both its modules and this many bytes.
const ALWAYS_SPENT: usize = 64 << 10;

/// A [`Stage`] that serves more files than the one that it was set up for.
pub struct Preloaded {
    stage: Stage,
    /// `None` if it is good for that one only.
    project: Option<Project>,
    /// Whether it lowers each file too. The first one decides.
    lowers: Option<bool>,
    /// The keys of the modules that it holds, and the bytes of their source.
    held: HashSet<String>,
    size: usize,
    /// The bytes of the test files that it has compiled.
    spent: usize,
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

    /// Sets an engine up for `job`, and compiles its file.
    pub fn new(harness: Harness, job: Job, channel: Box<dyn Channel>) -> Preloaded {
        let project = Project::of(Path::new(&job.path));
        let stage = harness.set_up(job, channel);
        // A probe belongs to one session, and becomes part of the code that is lowered under it.
        let lowers = stage.session.follows_lines().then_some(false);
        let mut preloaded =
            Preloaded { stage, project, lowers, held: HashSet::new(), size: 0, spent: 0 };
        preloaded.compile().expect("a new engine suits any file");
        preloaded
    }

    /// Compiles the file of `job`, in place of the last one. `None` if it needs another engine, as
    /// when a file that is held has changed.
    pub fn turn_to(&mut self, job: Job, channel: Box<dyn Channel>) -> Option<()> {
        let Stage { engine: Ok(engine), session, output, subject, exit } = &mut self.stage else {
            return None;
        };
        let path = Path::new(&job.path);
        if self.spent > self.size.max(ALWAYS_SPENT)
            || edition(&job) != session.settings.edition
            || Project::of(path)? != *self.project.as_ref()?
        {
            return None;
        }
        *engine.runtime().state::<Process>().script.write() = std::path::absolute(path).ok();
        let earlier = mem::replace(session, Session::new(job, channel, *exit));
        session.sightings.lock().follow(&mut earlier.sightings.lock());
        session.observe(engine.runtime());
        output.redirect(session.clone());
        mem::forget(subject.take());
        self.compile()
    }

    /// In a fork: the stage for the latest job.
    pub fn into_stage(self) -> Stage {
        // To free these would be to write to them, and so to copy them.
        mem::forget((self.project, self.held));
        self.stage
    }

    fn compile(&mut self) -> Option<()> {
        let Stage { engine: Ok(engine), session, subject, .. } = &mut self.stage else {
            return Some(());
        };
        let subject = subject.insert(Subject::read(engine, session));
        let Some(source) = subject.source() else { return Some(()) };
        let is_new = self.spent == 0;
        self.spent += source.text().len().max(1);
        let compiled = match is_new {
            true => engine.compile_source(source.clone(), Some(session.path())),
            false => engine.compile_if_current(source.clone(), session.path())?,
        };
        if let Ok(script) = &compiled {
            let modules = script.module().reachable();
            let needed: usize = modules.iter().copied().map(source_size).sum();
            if self.size > ALWAYS_HELD.max(needed * MOST_SPARE) {
                return None;
            }
            for module in &modules[1..] {
                if !self.held.contains(&module.key) {
                    self.held.insert(module.key.clone());
                    self.size += source_size(module);
                }
            }
            let is_lowered = self.lowers != Some(false) && engine.lower_ahead(script);
            if *self.lowers.get_or_insert(is_lowered) != is_lowered {
                return None;
            }
        }
        if let Subject::Script(_) = subject {
            *subject = Subject::Compiled(compiled);
        }
        Some(())
    }
}

fn edition(job: &Job) -> Option<u64> {
    job.settings.edition.filter(|_| job.assignment.is_none() && job.settings.source.is_none())
}

fn source_size(module: &Module) -> usize {
    module.syntax.source.text().len()
}
