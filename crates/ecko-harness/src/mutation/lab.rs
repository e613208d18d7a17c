//! Runs one test file for the survey, or once for each of some mutants.
//!
//! The lab stands between the session and the runner, and sends one message for a whole run. The
//! file and its imports are compiled once. Each mutant is then a fork of that state, in which only
//! the changed file is compiled again.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use ecko::{Builder, Engine, Script};
use ecko_events::event::{Kind, Status, full_name};
use ecko_events::mutation::{Assignment, Bounds, OUTSIDE, Trial, Verdict};
use ecko_events::protocol::Message;
use ecko_events::text;
use parking_lot::Mutex;

use super::deeds::{Deeds, Finding};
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
    deeds_done: HashMap<(usize, u64), u64>,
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
        });
        let supervisor = lab.clone();
        Deed::supervise(move |deed| supervisor.judge(deed));
        (Some(lab.clone()), Box::new(Listening(lab)))
    }

    pub fn equip(&self, builder: Builder) -> Builder {
        _ = tempfile::env::override_temp_dir(&self.deeds.scratch);
        // Steps are counted only under a limit. The real one is set for each trial.
        let builder = builder.max_steps(u64::MAX / 2);
        let builder = builder.variable("TMPDIR", self.deeds.scratch.to_str());
        match &self.task {
            Task::Survey(_) => builder,
            Task::Trials(bounds, _) => {
                builder.max_memory(SPARE_MEMORY.saturating_add(MEMORY_FACTOR * bounds.memory))
            }
        }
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
        if let Some((path, edit)) = change {
            let (path, modules) = (Path::new(path), script.module().reachable());
            let module = modules.iter().find(|module| module.path() == Some(path));
            let text = module.map(|module| edit.apply(module.syntax.source.text()));
            if !text.is_some_and(|text| engine.substitute(script, path, &text)) {
                self.conclude(Verdict::Invalid);
            }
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

    /// Returns only if the deed may go ahead.
    fn judge(&self, deed: Deed) {
        match (&self.task, self.deeds.examine(deed)) {
            (Task::Survey(surveyor), finding) => surveyor.lock().note(finding),
            (Task::Trials(bounds, _), Finding::Effect(effect)) => {
                let mut state = self.state.lock();
                let key = (state.running, effect.digest);
                let done = state.deeds_done.entry(key).or_default();
                *done += 1;
                // One more try is a fair thing for a mutant to make, and a flood is not.
                if bounds.deeds.get(&key).is_none_or(|before| *done > 2 * before + 2) {
                    let verdict = state.verdict.take();
                    drop(state);
                    self.conclude(verdict.unwrap_or(Verdict::Stopped(key.0, effect.shown)));
                }
            }
            (Task::Trials(..), Finding::Harmless | Finding::Temporary(_)) => {}
        }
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

fn killed(case: usize, message: &str) -> Verdict {
    Verdict::Killed(case, text::cut(text::first_line(message), 200).into_owned())
}
