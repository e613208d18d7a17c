//! Runs one test file for the survey, or once for each of some mutants.
//!
//! The lab stands between the session and the runner, and sends one message for a whole run. The
//! file and its imports are compiled once. Each mutant is then a fork of that state, in which only
//! the changed file is compiled again.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Once, OnceLock};

use ecko::{Builder, Engine, Script, Source};
use ecko_events::event::{Kind, Status, When, full_name};
use ecko_events::mutation::{Assignment, Bounds, Change, OUTSIDE, Trial, Verdict, digest};
use ecko_events::protocol::Message;
use ecko_events::text;
use ecko_project::read_source;
use parking_lot::{Condvar, Mutex};

use super::conduct::{Conduct, Landmark, Ruling, Surroundings};
use super::deeds::{self, Act, Deeds};
use super::offspring::{self, Orders, Report};
use super::survey::{Surveyor, is_empty, version_of};
use crate::door::{Deed, Runtime};
use crate::session::Channel;

/// A mutant's values may take this much, besides [`MEMORY_FACTOR`] times what they took before.
const SPARE_MEMORY: usize = 320 << 20;
const MEMORY_FACTOR: usize = 4;

/// Which side of a fork the caller is on.
pub enum Fork {
    /// The new process.
    Child,
    /// The old one. The new one has ended, and if not in the ordinary way, this says how.
    Parent(Option<String>),
    /// There was no fork.
    Unable,
}

pub(crate) struct Lab {
    channel: Mutex<Box<dyn Channel>>,
    exit: fn(i32) -> !,
    deeds: Deeds,
    task: Task,
    runtime: OnceLock<Arc<Runtime>>,
    state: Mutex<State>,
    /// Woken by each deed and landmark, for the tasks that wait their turn.
    moved_on: Condvar,
    attends_children: Once,
}

enum Task {
    Survey(Arc<Mutex<Surveyor>>),
    Trials(Bounds, Vec<Trial>),
}

#[derive(Default)]
struct State {
    /// The index of the trial that this process is for, once that is settled.
    trial: Option<usize>,
    groups: Vec<String>,
    /// The number of the latest case to be declared, and of the one that is running.
    declared: usize,
    running: usize,
    /// The first message of the running case's failures.
    failure: Option<String>,
    /// Held back while hooks clean up.
    verdict: Option<Verdict>,
    surroundings: Surroundings,
    conduct: Conduct,
}

/// The session's channel.
struct Listening(Arc<Lab>);

impl Channel for Listening {
    fn send(&mut self, message: &Message) {
        self.0.hear(message);
    }
}

impl Lab {
    /// The lab for `assignment`, if there is one, and the channel that the session is to use.
    pub fn set_up(
        assignment: Option<Assignment>,
        channel: Box<dyn Channel>,
        exit: fn(i32) -> !,
    ) -> (Option<Arc<Lab>>, Box<dyn Channel>) {
        let Some(Assignment { scratch, trials }) = assignment else { return (None, channel) };
        let lab = Arc::new(Lab {
            channel: Mutex::new(channel),
            exit,
            deeds: Deeds::new(scratch.into()),
            task: match trials {
                Some((bounds, trials)) => Task::Trials(bounds, trials),
                None => Task::Survey(Arc::new(Mutex::new(Surveyor::new()))),
            },
            runtime: OnceLock::new(),
            state: Mutex::default(),
            moved_on: Condvar::new(),
            attends_children: Once::new(),
        });
        let supervisor = lab.clone();
        Deed::supervise(move |deed| supervisor.supervise(deed));
        (Some(lab.clone()), Box::new(Listening(lab)))
    }

    pub fn equip(&self, builder: Builder) -> Builder {
        _ = tempfile::env::override_temp_dir(&self.deeds.scratch);
        // Steps are counted only under a limit. The real one is set for each trial.
        let builder = builder.max_steps(u64::MAX / 2);
        let builder = builder.variable("TMPDIR", self.deeds.scratch.to_str());
        let ticket = offspring::ticket_path(&self.deeds.scratch);
        let builder = builder.variable(offspring::VARIABLE, ticket.to_str());
        self.max_memory().into_iter().fold(builder, Builder::max_memory)
    }

    fn max_memory(&self) -> Option<usize> {
        let Task::Trials(bounds, _) = &self.task else { return None };
        Some(SPARE_MEMORY.saturating_add(MEMORY_FACTOR * bounds.memory))
    }

    /// Returns once in each process that is to run the file, of which `script` is the code.
    pub fn begin(&self, engine: &mut Engine, script: Option<&Script>) {
        let Some(script) = script else { self.conclude(Verdict::Outdated) };
        self.runtime.get_or_init(|| engine.runtime().clone());
        let (index, change) = match &self.task {
            Task::Survey(surveyor) => {
                Surveyor::follow(surveyor, engine.runtime(), script.module());
                (0, None)
            }
            Task::Trials(bounds, _) if bounds.version != version_of(script.module()) => {
                self.conclude(Verdict::Outdated)
            }
            Task::Trials(_, trials) => {
                let index = self.fork_for_each(trials.len());
                (index, trials[index].change.as_ref())
            }
        };
        self.state.lock().trial = Some(index);
        let scratch = &self.deeds.scratch;
        if !is_empty(scratch) {
            _ = ecko_events::files::remove_tree(scratch).and_then(|()| fs::create_dir(scratch));
        }
        if let Some(Err(verdict)) = change.map(|change| apply(change, engine, script)) {
            self.conclude(verdict);
        }
        if matches!(&self.task, Task::Trials(_, trials) if trials[index].cases == Some(Vec::new()))
        {
            self.conclude(Verdict::Survived);
        }
    }

    /// Gives the index of a trial in each process. This one takes the last that it can get to.
    fn fork_for_each(&self, count: usize) -> usize {
        let mut channel = self.channel.lock();
        for index in 0..count - 1 {
            match channel.fork() {
                Fork::Child | Fork::Unable => return index,
                Fork::Parent(None) => {}
                Fork::Parent(Some(how)) => {
                    let verdict = Verdict::Killed(OUTSIDE, format!("the process {how}"));
                    channel.send(&Message::Tried(index, verdict));
                }
            }
        }
        count - 1
    }

    /// Called as the file's first line is about to run.
    pub fn start_counting(&self, runtime: &Runtime) {
        match &self.task {
            Task::Survey(surveyor) => surveyor.lock().start_counting(runtime),
            Task::Trials(_, trials) => {
                runtime.allow_steps(trials[self.state.lock().trial.unwrap_or(0)].max_steps);
            }
        }
    }

    /// Whether the case with this number is to run.
    pub fn takes(&self, number: usize) -> bool {
        let mut state = self.state.lock();
        state.declared = number;
        let is_left_out =
            matches!(&self.task, Task::Trials(bounds, _) if bounds.left_out.contains(&number));
        let is_chosen =
            self.chosen(&state).is_none_or(|cases| cases.binary_search(&number).is_ok());
        is_chosen && !is_left_out && state.verdict.is_none()
    }

    fn chosen(&self, state: &State) -> Option<&[usize]> {
        let Task::Trials(_, trials) = &self.task else { return None };
        trials[state.trial?].cases.as_deref()
    }

    fn hear(&self, message: &Message) {
        let mut state = self.state.lock();
        let mut is_over = false;
        match message {
            Message::GroupStarted(name) => state.groups.push(name.clone()),
            Message::GroupFinished => _ = state.groups.pop(),
            Message::CaseStarted { declared, .. } if declared.kind == Kind::Case => {
                state.running = state.declared;
                self.switch(state.running, || full_name(&state.groups, &declared.name));
                self.pass(&mut state, || Landmark::CaseStart);
            }
            Message::StepStarted(Some(hook))
                if matches!(hook.when, When::AfterEach | When::AfterAll) =>
            {
                self.pass(&mut state, || Landmark::CleanUp);
            }
            Message::CaseFailed(failure) => {
                state.failure.get_or_insert_with(|| failure.message.clone());
            }
            Message::CaseFinished { status, .. } => {
                let (case, failure) = (state.running, state.failure.take());
                if *status == Status::Failed {
                    state.verdict.get_or_insert(killed(case, &failure.unwrap_or_default()));
                }
                is_over = self.chosen(&state).is_some_and(|cases| cases.last() == Some(&case));
                self.pass(&mut state, || {
                    Landmark::CaseEnd(case != OUTSIDE && is_empty(&self.deeds.scratch))
                });
                state.running = OUTSIDE;
                self.switch(OUTSIDE, String::new);
            }
            Message::FileFailed(failure) => {
                state.verdict.get_or_insert(killed(OUTSIDE, &failure.message));
            }
            Message::Finished { .. } => is_over = true,
            _ => return,
        }
        // A file that has effects may have `after_all` hooks that undo them.
        let may_leave = matches!(&self.task, Task::Trials(bounds, _) if bounds.deeds.is_empty());
        if !(is_over || may_leave && state.verdict.is_some()) {
            return;
        }
        let (verdict, has_begun) = (state.verdict.take(), state.trial.is_some());
        drop(state);
        match (self.runtime.get(), verdict, &self.task) {
            (None, Some(verdict), Task::Survey(_)) => self.conclude(verdict),
            _ if !has_begun => self.conclude(Verdict::Outdated),
            // Even if a case has caught the error for that.
            (Some(runtime), ..) if runtime.steps_left() == 0 => self.conclude(Verdict::Endless),
            (_, Some(verdict), _) => self.conclude(verdict),
            (_, None, Task::Trials(..)) => self.conclude(Verdict::Survived),
            (_, None, Task::Survey(surveyor)) => {
                self.switch(OUTSIDE, String::new);
                let survey = surveyor.lock().finish();
                self.leave(&Message::Surveyed(Box::new(survey)))
            }
        }
    }

    fn switch(&self, case: usize, name: impl FnOnce() -> String) {
        if let (Task::Survey(surveyor), Some(runtime)) = (&self.task, self.runtime.get()) {
            surveyor.lock().switch(runtime, &self.deeds.scratch, case, &name());
        }
    }

    fn pass(&self, state: &mut State, landmark: impl FnOnce() -> Landmark) {
        if matches!(&self.task, Task::Trials(bounds, _) if bounds.route.is_empty()) {
            return;
        }
        let landmark = landmark();
        let step = landmark.step(state.running, state.declared);
        match &self.task {
            Task::Survey(surveyor) => surveyor.lock().pass(step),
            Task::Trials(bounds, _) => state.conduct.reach(bounds, landmark, step),
        }
        self.moved_on.notify_all();
    }

    /// Returns only if the deed may go ahead.
    fn supervise(self: &Arc<Lab>, deed: Deed) {
        let has_no_route = matches!(&self.task, Task::Trials(bounds, _) if bounds.route.is_empty());
        // Most files reach no program or server, so what their mutants write is not worth a digest.
        if has_no_route && deeds::is_only_contents(deed) {
            return;
        }
        if let Deed::Program(_) = deed {
            self.attends_children.call_once(|| self.attend_children());
        }
        self.deeds.examine(deed).into_iter().for_each(|act| self.judge(act));
    }

    fn judge(&self, act: Act) {
        let mut guard = self.state.lock();
        // Those that it wakes go on once the lock is free.
        self.moved_on.notify_all();
        let Some(act) = guard.surroundings.weigh(act) else { return };
        let bounds = match &self.task {
            Task::Survey(surveyor) => {
                guard.surroundings.admit(&act);
                return surveyor.lock().note(act);
            }
            Task::Trials(bounds, _) => bounds,
        };
        let mut may_wait = !bounds.patience.is_zero();
        let shown = loop {
            let State { conduct, surroundings, running, .. } = &mut *guard;
            let since = conduct.position();
            match conduct.judge(bounds, surroundings, (*running, &act), may_wait) {
                Ruling::Allowed => {
                    self.moved_on.notify_all();
                    return surroundings.admit(&act);
                }
                Ruling::Early => {
                    let stands = |state: &mut State| state.conduct.position() == since;
                    let waited = self.moved_on.wait_while_for(&mut guard, stands, bounds.patience);
                    may_wait = !waited.timed_out();
                }
                Ruling::Refused(shown) => break shown,
            }
        };
        guard.surroundings.kill_programs();
        let verdict = guard.verdict.take().unwrap_or(Verdict::Stopped(guard.running, shown));
        // With the lock still held, so that no other task has a deed or a verdict meanwhile.
        self.leave(&Message::Tried(guard.trial.unwrap_or(0), verdict))
    }

    fn attend_children(self: &Arc<Lab>) {
        let change = match &self.task {
            Task::Survey(_) => None,
            Task::Trials(_, trials) => trials[self.state.lock().trial.unwrap_or(0)].change.clone(),
        };
        let scratch = self.deeds.scratch.clone().into();
        let (orders, this) =
            (Orders { scratch, max_memory: self.max_memory(), change }, self.clone());
        if let Err(error) = offspring::attend(orders, move |report| this.answer(report)) {
            self.conclude(killed(OUTSIDE, &format!("cannot listen for its programs: {error}")));
        }
    }

    /// What a child `ecko` is told.
    fn answer(&self, report: Report) -> bool {
        match (report, &self.task) {
            (Report::Here { pid, command_line }, _) => {
                let mut state = self.state.lock();
                self.moved_on.wait_while(&mut state, |state| state.surroundings.starting > 0);
                return state.surroundings.enlist(pid, command_line);
            }
            (Report::Intends(act), _) => self.judge(act),
            (_, Task::Trials(..)) => {}
            (Report::Loaded(path, version), Task::Survey(surveyor)) => {
                surveyor.lock().add_module(path, version);
            }
            (Report::Reached(path, mark), Task::Survey(surveyor)) => {
                let mut surveyor = surveyor.lock();
                surveyor.module_at(&path).into_iter().for_each(|index| surveyor.reach(index, mark));
            }
            (Report::Uses(bytes), Task::Survey(surveyor)) => surveyor.lock().note_memory(bytes),
        }
        true
    }

    fn conclude(&self, verdict: Verdict) -> ! {
        let index = self.state.lock().trial.unwrap_or(0);
        self.leave(&Message::Tried(index, verdict))
    }

    fn leave(&self, message: &Message) -> ! {
        // Never unlocked, so that no other thread sends a second verdict.
        let mut channel = self.channel.lock();
        channel.send(message);
        (self.exit)(0)
    }
}

/// Has `engine` see the changed file, if `script` imports it. Any other is for a child to run.
fn apply(change: &Change, engine: &mut Engine, script: &Script) -> Result<(), Verdict> {
    let (path, modules) = (Path::new(&change.path), script.module().reachable());
    let is_sound = match modules.iter().find(|module| module.path() == Some(path)) {
        Some(module) => {
            engine.substitute(script, path, &change.edit.apply(module.syntax.source.text()))
        }
        None => {
            let source = read_source(path).ok().filter(|it| digest(it.text()) == change.version);
            let source = source.ok_or(Verdict::Outdated)?;
            let changed = Source::new(source.name(), &change.edit.apply(source.text()));
            let mut loads = |source| engine.compile_source(source, Some(path)).is_ok();
            // What does not load here as it is can only be judged by running it.
            loads(changed) || !loads(source)
        }
    };
    is_sound.then_some(()).ok_or(Verdict::Invalid)
}

fn killed(case: usize, message: &str) -> Verdict {
    Verdict::Killed(case, text::cut(text::first_line(message), 200).into_owned())
}
