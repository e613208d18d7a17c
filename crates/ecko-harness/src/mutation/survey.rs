//! Notes what each case of a file reaches, does and costs, in a run without a mutant.

use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasherDefault;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use ecko::Source;
use ecko_events::mutation::{Reach, Survey, digest};
use ecko_project::Module;
use fnv::FnvHasher;
use parking_lot::Mutex;

use super::deeds::Finding;
use super::sharing::may_share_state;
use crate::door::{Listener, Point, Probes, Runtime, Vm};
use crate::outline::mark;

pub(super) struct Surveyor {
    survey: Survey,
    /// The case that is running.
    case: usize,
    /// When its current stretch began, and how many steps were left then.
    since: (Instant, u64),
    /// By the index of the module. This is looked up at every statement.
    reached: HashMap<(usize, Point), Vec<usize>, BuildHasherDefault<FnvHasher>>,
    written: BTreeMap<PathBuf, bool>,
}

impl Surveyor {
    pub fn new() -> Surveyor {
        Surveyor {
            survey: Survey::default(),
            case: 0,
            since: (Instant::now(), 0),
            reached: HashMap::default(),
            written: BTreeMap::new(),
        }
    }

    /// Has `runtime` tell of the points that it reaches in what `entry` imports.
    pub fn follow(this: &Arc<Mutex<Surveyor>>, runtime: &Runtime, entry: &Module) {
        let survey = &mut this.lock().survey;
        survey.bounds.version = version_of(entry);
        let (mut by_name, mut by_path) = (HashMap::new(), HashMap::new());
        for (position, module) in entry.reachable().into_iter().enumerate() {
            survey.shares_state |= may_share_state(module);
            let Some(path) = module.path().filter(|_| position > 0) else { continue };
            let source = &module.syntax.source;
            let index = *by_path.entry(path).or_insert_with(|| {
                let (path, version) = (path.into(), digest(source.text()));
                survey.modules.push(Reach { path, version, points: HashMap::new() });
                survey.modules.len() - 1
            });
            by_name.insert(source.name().to_owned(), index);
        }
        let this = this.clone();
        let listener_for = move |source: &Arc<Source>| {
            let (index, this) = (*by_name.get(source.name())?, this.clone());
            let hear = move |vm: &Vm, point| this.lock().reach(vm.runtime(), index, point);
            Some(Listener { hear: Arc::new(hear), repeats: true })
        };
        runtime.set_state(Arc::new(Probes(Box::new(listener_for))));
    }

    fn reach(&mut self, runtime: &Runtime, module: usize, point: Point) {
        let cases = self.reached.entry((module, point)).or_default();
        if cases.last() != Some(&self.case) {
            cases.push(self.case);
        }
        let memory = &mut self.survey.bounds.memory;
        *memory = runtime.memory_in_use().max(*memory);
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
        let memory = &mut self.survey.bounds.memory;
        *memory = runtime.memory_in_use().max(*memory);
        // A case's own directory does not last until here.
        self.survey.shares_state = self.survey.shares_state || !is_empty(scratch);
    }

    pub fn note(&mut self, finding: Finding) {
        match finding {
            Finding::Harmless => {}
            Finding::Temporary(below) => {
                self.survey.shares_state |= !below.to_string_lossy().starts_with("ecko-test-");
            }
            Finding::Effect(effect) => {
                self.survey.shares_state = true;
                *self.survey.bounds.deeds.entry((self.case, effect.digest)).or_default() += 1;
                // A change to a database is a deed of its own.
                if let Some((function, path)) = effect.write
                    && !matches!(&*function, "sql.open" | "attach")
                {
                    *self.written.entry(path).or_default() |=
                        matches!(&*function, "fs.remove" | "fs.rename");
                }
            }
        }
    }

    pub fn finish(&mut self) -> Survey {
        let mut survey = mem::take(&mut self.survey);
        for ((module, point), mut cases) in self.reached.drain() {
            cases.sort_unstable();
            cases.dedup();
            survey.modules[module].points.insert(mark(point), cases);
        }
        survey.written = self.written.iter().map(|(path, all)| (path.into(), *all)).collect();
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
