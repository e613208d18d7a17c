//! Decides which runs a searched case makes, and what its report says of them.

use std::path::Path;
use std::sync::Arc;

use ecko_events::event::{Detail, Failure, full_name};
use ecko_events::text::counted;

use super::choices::{Attempt, Paths, Record, Sampler, hash, shrink};
use super::chooser::Chooser;
use super::trials::{Around, Outcome, Trials};
use crate::case::Case;
use crate::door::{Error, Function, Result, Vm};
use crate::step::within;

/// The most choices in a random run, and in one of many paths.
const MAX_CHOICES: usize = 100_000;
const MAX_CHOICES_ON_PATH: usize = 10_000;
/// A case fails unless one run in so many gets past its assumptions.
const TRIES_PER_RUN: usize = 20;
/// The most runs that shrinking makes.
const SHRINK_BUDGET: usize = 10_000;
/// Of a longer story, the start and the end are shown.
const MAX_STORY: usize = 100;

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Sample,
    Enumerate { has_failures: bool },
}

#[derive(Clone, Copy)]
pub(crate) struct Search {
    pub method: Method,
    pub runs: usize,
}

/// A run that failed.
struct Found {
    script: Vec<i64>,
    failures: Vec<Failure>,
    /// The simplest run that is known to fail alike. `None` until it has done so a second time.
    simplest: Option<Record>,
    shrink_runs: usize,
    is_simplest: bool,
}

struct Driver<'a> {
    search: Search,
    case: &'a Case,
    trials: Trials<'a>,
    seed: u64,
    timeout_ms: u64,
    /// Counts all the runs up to a failure, and those that got past their assumptions.
    tried: usize,
    passed: usize,
    found: Option<Found>,
}

impl Search {
    /// Runs `body` many times as `case`. An error is one that ends the file as well.
    pub fn run(
        self,
        vm: &mut Vm,
        case: &Arc<Case>,
        timeout_ms: u64,
        body: &Function,
        around: Around,
    ) -> Result<()> {
        case.begin_step(None);
        let chooser = match self.method {
            Method::Sample => Chooser::new(case.clone(), false, false),
            Method::Enumerate { has_failures } => Chooser::new(case.clone(), true, has_failures),
        };
        let trials = match Trials::open(vm, chooser, body, around) {
            Ok(trials) => trials,
            Err(error) => {
                case.blame(&error);
                return Ok(());
            }
        };
        let seed = case.session.settings.seed.unwrap_or_else(|| default_seed(case));
        let mut driver = Driver {
            search: self,
            case,
            trials,
            seed,
            timeout_ms,
            tried: 0,
            passed: 0,
            found: None,
        };
        case.session.mute(true);
        let result = driver.run(vm);
        case.session.mute(false);
        driver.trials.close(vm);
        result.inspect_err(|error| case.blame(error))
    }
}

/// The same wherever the project lies and however its files are named on the command line.
fn default_seed(case: &Case) -> u64 {
    let file = Path::new(&case.session.file).file_name().unwrap_or_default().to_string_lossy();
    hash(hash(0, &*file), full_name(&case.groups, &case.declared.name)) >> 32
}

/// Whether two runs failed at the same place. Their messages may have the inputs in them.
fn fail_alike(failures: &[Failure], outcome: &Outcome) -> bool {
    let key = |failure: &Failure| {
        let is_origin = |detail: &&Detail| matches!(detail, Detail::Note(note) if note.starts_with("raised at "));
        (failure.place.clone(), failure.hook, failure.details.iter().find(is_origin).cloned())
    };
    matches!(outcome, Outcome::Failed(others) if key(&others[0]) == key(&failures[0]))
}

/// A word as a shell reads it back.
fn quoted(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/._-".contains(letter);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

impl Driver<'_> {
    fn run(&mut self, vm: &mut Vm) -> Result<()> {
        let searched = within(vm, self.timeout_ms, |vm| {
            match self.search.method {
                Method::Sample => self.sample(vm)?,
                Method::Enumerate { .. } => self.enumerate(vm)?,
            }
            self.shrink(vm)
        });
        let stopped = self.recover(vm, searched)?;
        match (self.found.take(), stopped) {
            (Some(found), _) => self.report(vm, found)?,
            (None, Some((failure, script))) => {
                self.trials.chooser.begin_story();
                self.trials.tell_arguments(vm, &script);
                let mut notes = self.take_story();
                notes.push(format!(
                    "that was in run {}; raise `timeout_ms:` or lower `runs:` if no run hangs",
                    self.tried
                ));
                self.fail(vec![failure], notes);
            }
            (None, None) if self.case.is_passing() => {
                self.trials
                    .unused
                    .take()
                    .into_iter()
                    .flatten()
                    .for_each(|stub| self.case.fail(stub));
            }
            (None, None) => {}
        }
        Ok(())
    }

    /// Clears up after work that may have been stopped. Gives the failure and the choices of a run that
    /// timed out. An error is one that ends the file.
    fn recover(&mut self, vm: &mut Vm, result: Result<()>) -> Result<Option<(Failure, Vec<i64>)>> {
        let script = self.trials.chooser.lock().source.values();
        self.trials.chooser.lock().source.sampler = None;
        let Err(error) = result else {
            self.case.end_trial();
            return Ok(None);
        };
        if error.stop().is_some() {
            self.case.end_trial();
            return Err(error);
        }
        self.case.restart_timeout();
        let failures = within(vm, self.timeout_ms, |vm| Ok(self.trials.abandon(vm)))?;
        let last = failures.into_iter().next_back().unwrap_or_default();
        Ok(Some((Failure { place: last.place, ..Failure::new(error.message()) }, script)))
    }

    /// Makes one run of the search. `None` if that ends it.
    #[inline]
    fn try_next(&mut self, vm: &mut Vm, script: &[i64], limit: usize) -> Result<Option<Outcome>> {
        self.tried += 1;
        Ok(match self.trials.run(vm, script, limit)? {
            Outcome::Failed(failures) => {
                let script = self.trials.chooser.lock().source.values();
                self.found = Some(Found {
                    script,
                    failures,
                    simplest: None,
                    shrink_runs: 0,
                    is_simplest: false,
                });
                None
            }
            Outcome::Skipped => None,
            outcome => {
                self.passed += usize::from(matches!(outcome, Outcome::Passed));
                Some(outcome)
            }
        })
    }

    fn sample(&mut self, vm: &mut Vm) -> Result<()> {
        let mut cut = 0;
        while self.passed < self.search.runs {
            // The first run is the simplest of all.
            if self.tried == 1 {
                self.trials.chooser.lock().source.sampler = Some(Sampler::new(self.seed));
            }
            let most = self.search.runs.max(100).saturating_mul(TRIES_PER_RUN);
            if self.tried >= most || cut > TRIES_PER_RUN * (self.passed + 1) {
                self.fail_for_discards(cut);
                break;
            }
            let Some(outcome) = self.try_next(vm, &[], MAX_CHOICES)? else { break };
            cut += usize::from(matches!(outcome, Outcome::Cut));
        }
        Ok(())
    }

    fn enumerate(&mut self, vm: &mut Vm) -> Result<()> {
        let (mut paths, mut script, mut cut) = (Paths::new(self.search.runs), Some(Vec::new()), 0);
        while let Some(values) = script {
            let Some(outcome) = self.try_next(vm, &values, MAX_CHOICES_ON_PATH)? else {
                return Ok(());
            };
            let was_cut = matches!(outcome, Outcome::Cut);
            cut += usize::from(was_cut);
            paths.add(&self.trials.chooser.lock().source.record, was_cut);
            script = (self.tried < self.search.runs).then(|| paths.next_script()).flatten();
        }
        let is_whole = paths.is_exhausted() && cut == 0 && !paths.has_strayed();
        if self.passed == 0 || !is_whole && self.passed * TRIES_PER_RUN < self.tried {
            self.fail_for_discards(cut);
            return Ok(());
        }
        let count = counted(self.tried, "path");
        let mut parts =
            vec![match (is_whole, paths.is_exhausted(), paths.has_tried_each_value()) {
                (true, ..) => format!("all {count}"),
                (_, true, _) => format!("{count}, and there may be more"),
                (.., true) => {
                    format!("stopped at {count}, with each answer tried at each place in the code")
                }
                _ => format!("stopped at {count}, with some answers never tried"),
            }];
        let discarded = self.tried - self.passed - cut;
        let remarks = [
            (discarded > 0, format!("{discarded} discarded")),
            (cut > 0, format!("{cut} cut off after {MAX_CHOICES_ON_PATH} choices")),
            (paths.has_strayed(), "the same choices did not always give the same run".to_owned()),
            (
                self.trials.chooser.lock().took_edges,
                "edge values stood for numbers, text or lists".to_owned(),
            ),
        ];
        parts.extend(remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark));
        self.case.remark(parts.join("; "));
        Ok(())
    }

    fn fail_for_discards(&self, cut: usize) {
        let (lost, tried) = (self.tried - self.passed, counted(self.tried, "run"));
        let (message, hint) = match cut * 2 > lost {
            true => (
                format!("{cut} of {tried} made too many choices to be finished"),
                "bound the loop that makes them",
            ),
            false => (
                format!("{lost} of {tried} were discarded"),
                "make values that fit, with `std.random`, in place of assuming that they do",
            ),
        };
        self.fail(vec![Failure::new(message)], vec![format!("hint: {hint}")]);
    }

    fn shrink(&mut self, vm: &mut Vm) -> Result<()> {
        let (Some(found), trials) = (&mut self.found, &mut self.trials) else { return Ok(()) };
        let Found { script, failures, simplest, shrink_runs, is_simplest } = found;
        let mut state = trials.chooser.lock();
        (state.source.sampler, state.notes_calls) = (None, true);
        drop(state);
        let mut attempt = |script: &[i64], limit| -> Result<Attempt> {
            let fails_alike = fail_alike(failures, &trials.run(vm, script, limit)?);
            Ok(Attempt { fails_alike, record: trials.chooser.lock().source.record.clone() })
        };
        let again = attempt(script, MAX_CHOICES)?;
        if !again.fails_alike {
            return Ok(());
        }
        let mut stop: Option<Error> = None;
        let finished = shrink(simplest.insert(again.record), &mut |script, limit| {
            (*shrink_runs < SHRINK_BUDGET).then(|| *shrink_runs += 1)?;
            attempt(script, limit).map_err(|error| stop = Some(error)).ok()
        });
        *is_simplest = finished.is_some();
        stop.map_or(Ok(()), Err)
    }

    /// Makes a run again, and has it tell its story.
    fn retell(&mut self, vm: &mut Vm, script: &[i64]) -> Result<Outcome> {
        self.trials.chooser.begin_story();
        self.case.restart_timeout();
        let mut outcome = Outcome::Cut;
        let ran = within(vm, self.timeout_ms, |vm| {
            self.trials.run(vm, script, MAX_CHOICES).map(|it| outcome = it)
        });
        self.recover(vm, ran)?;
        Ok(outcome)
    }

    fn report(&mut self, vm: &mut Vm, found: Found) -> Result<()> {
        let Found { script, mut failures, simplest, shrink_runs, is_simplest } = found;
        let mut how = format!("found in run {}", self.tried);
        self.case.session.mute(simplest.is_none());
        let last = simplest.map(|simplest| self.retell(vm, &simplest.values())).transpose()?;
        match last.filter(|outcome| fail_alike(&failures, outcome)) {
            Some(Outcome::Failed(last)) => {
                let end = if is_simplest { "" } else { ", before its time or budget ran out" };
                how += &format!(", and shrunk in {shrink_runs} more{end}");
                failures = last;
            }
            _ => {
                self.case.session.mute(true);
                self.retell(vm, &script)?;
                failures[0].message.insert_str(0, "flaky: ");
                how += ", but the same choices did not always fail again";
            }
        }
        let mut notes = self.take_story();
        notes.push(how);
        self.fail(failures, notes);
        Ok(())
    }

    fn take_story(&self) -> Vec<String> {
        let mut story = self.trials.chooser.lock().story.take().unwrap_or_default();
        if let Some(left_out @ 2..) = story.len().checked_sub(MAX_STORY) {
            let middle = MAX_STORY / 2..MAX_STORY / 2 + left_out;
            story.splice(middle, [format!("... {}", counted(left_out, "more step"))]);
        }
        story
    }

    /// Fails the case. The `notes` and the command that repeats it go with the first failure.
    fn fail(&self, mut failures: Vec<Failure>, notes: Vec<String>) {
        self.case.end_trial();
        let name = self.case.declared.name.split(char::is_control).next().unwrap_or_default();
        let seed = match self.search.method {
            Method::Sample => format!(" --seed {}", self.seed),
            Method::Enumerate { .. } => String::new(),
        };
        let file = quoted(&self.case.session.file);
        let repeat = format!("to repeat: ecko test {file} --filter {}{seed}", quoted(name));
        failures[0].details.extend(notes.into_iter().chain([repeat]).map(Detail::Step));
        failures.into_iter().for_each(|failure| self.case.fail(failure));
    }
}
