//! Notes what each case of a file reaches, does and costs, in a run without a mutant.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::hash::BuildHasherDefault;
use std::mem;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use ecko::Source;
use ecko_events::mutation::{Reach, Step, Survey, digest};
use ecko_events::observation::Mark;
use ecko_project::Module;
use fnv::FnvHasher;
use parking_lot::Mutex;

use super::deeds::{Act, Kind};
use super::sharing::{may_share_state, may_start_tasks};
use crate::door::{Listener, Probes, Runtime, Vm};
use crate::outline::mark;

/// How long a task of a mutant waits for its turn, besides twice the time of the longest case.
const SPARE_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Surveyor {
    survey: Survey,
    /// The case that is running.
    case: usize,
    /// When its current stretch began, and how many steps were left then.
    since: (Instant, u64),
    /// By the index of the module. This is looked up at every statement.
    reached: HashMap<(usize, Mark), Vec<usize>, BuildHasherDefault<FnvHasher>>,
    written: BTreeMap<OsString, bool>,
    /// The thread that runs the cases, unless another may have deeds too.
    only_thread: Option<ThreadId>,
    reaches_outside: bool,
}

impl Surveyor {
    pub fn new() -> Surveyor {
        Surveyor {
            survey: Survey::default(),
            case: 0,
            since: (Instant::now(), 0),
            reached: HashMap::default(),
            written: BTreeMap::new(),
            only_thread: Some(thread::current().id()),
            reaches_outside: false,
        }
    }

    /// Has `runtime` tell of the points that it reaches in what `entry` imports.
    pub fn follow(this: &Arc<Mutex<Surveyor>>, runtime: &Runtime, entry: &Module) {
        let mut surveyor = this.lock();
        surveyor.survey.bounds.version = version_of(entry);
        let mut by_name = HashMap::new();
        for (position, module) in entry.reachable().into_iter().enumerate() {
            surveyor.survey.shares_state |= may_share_state(module);
            surveyor.only_thread.take_if(|_| may_start_tasks(module));
            let Some(path) = module.path().filter(|_| position > 0) else { continue };
            let source = &module.syntax.source;
            let index = surveyor.add_module(path.into(), digest(source.text()));
            by_name.insert(source.name().to_owned(), index);
        }
        let this = this.clone();
        let listener_for = move |source: &Arc<Source>| {
            let (index, this) = (*by_name.get(source.name())?, this.clone());
            let hear = move |vm: &Vm, point| {
                let mut this = this.lock();
                this.reach(index, mark(point));
                this.note_memory(vm.runtime().memory_in_use());
            };
            Some(Listener { hear: Arc::new(hear), repeats: true })
        };
        runtime.set_state(Arc::new(Probes(Box::new(listener_for))));
    }

    pub fn module_at(&self, path: &OsString) -> Option<usize> {
        self.survey.modules.iter().position(|module| module.path == *path)
    }

    /// Gives its index.
    pub fn add_module(&mut self, path: OsString, version: u64) -> usize {
        self.module_at(&path).unwrap_or_else(|| {
            self.survey.modules.push(Reach { path, version, points: HashMap::new() });
            self.survey.modules.len() - 1
        })
    }

    pub fn reach(&mut self, module: usize, point: Mark) {
        let cases = self.reached.entry((module, point)).or_default();
        if cases.last() != Some(&self.case) {
            cases.push(self.case);
        }
    }

    pub fn note_memory(&mut self, bytes: usize) {
        self.survey.bounds.memory = self.survey.bounds.memory.max(bytes);
    }

    pub fn start_counting(&mut self, runtime: &Runtime) {
        self.since.1 = runtime.steps_left();
    }

    /// Books what has happened so far to the case that was running, and goes on with `case`.
    pub fn switch(&mut self, runtime: &Runtime, scratch: &Path, case: usize, name: &str) {
        let (began, steps_left) =
            mem::replace(&mut self.since, (Instant::now(), runtime.steps_left()));
        let effort = self.survey.cases.entry(mem::replace(&mut self.case, case)).or_default();
        effort.time += began.elapsed();
        effort.steps += steps_left.saturating_sub(self.since.1);
        let named = &mut self.survey.cases.entry(case).or_default().name;
        if named.is_empty() {
            name.clone_into(named);
        }
        self.note_memory(runtime.memory_in_use());
        // A case's own directory does not last until here.
        self.survey.shares_state = self.survey.shares_state || !is_empty(scratch);
    }

    pub fn pass(&mut self, landmark: Step) {
        self.survey.bounds.route.push(landmark);
    }

    pub fn note(&mut self, act: Act) {
        self.only_thread.take_if(|only| *only != thread::current().id());
        let Survey { bounds, shares_state, .. } = &mut self.survey;
        bounds.route.extend(act.step(self.case));
        match act.kind {
            Kind::Contents => return,
            Kind::Temporary(is_the_cases_own) => return *shares_state |= !is_the_cases_own,
            Kind::Write(function, path) => {
                bounds.writes_outside = true;
                // A change to a database is a deed of its own.
                if !matches!(&*function, "sql.open" | "attach") {
                    *self.written.entry(path).or_default() |=
                        matches!(&*function, "fs.remove" | "fs.rename");
                }
            }
            Kind::Listening => {}
            _ => self.reaches_outside = true,
        }
        *shares_state = true;
        *bounds.deeds.entry((self.case, act.digest)).or_default() += 1;
    }

    pub fn finish(&mut self) -> Survey {
        let mut survey = mem::take(&mut self.survey);
        for ((module, point), mut cases) in self.reached.drain() {
            cases.sort_unstable();
            cases.dedup();
            survey.modules[module].points.insert(point, cases);
        }
        survey.written = mem::take(&mut self.written).into_iter().collect();
        if !self.reaches_outside {
            survey.bounds.route.clear();
        } else if self.only_thread.is_none() {
            let longest = survey.cases.values().map(|effort| effort.time).max();
            survey.bounds.patience = 2 * longest.unwrap_or_default() + SPARE_PATIENCE;
        }
        survey
    }
}

/// Differs once `entry`, or a file that it imports, does.
pub(super) fn version_of(entry: &Module) -> u64 {
    let texts = entry.reachable().into_iter().map(|module| digest(module.syntax.source.text()));
    texts.fold(0, |all, one| all.rotate_left(1) ^ one)
}

pub(super) fn is_empty(directory: &Path) -> bool {
    directory.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}
