//! Gives each mutant to the test files that reach it, one after another until one notices it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use ecko_events::files::remove_tree;
use ecko_events::mutation::{
    Change, Mutant, OUTSIDE, Reach, Subject, Survey, Trial, Verdict, digest,
};
use ecko_events::observation::Mark;
use ecko_events::text::one_line;
use ecko_report::mutation::{Judge, Progress};
use parking_lot::Mutex;

use super::Halt;
use super::lane::Lane;
use super::originals::Originals;
use crate::discover::TestFile;
use crate::options::Options;
use crate::runner::Runner;
use crate::stderr::say;

/// A mutant runs without end once it has taken this many times the steps that its cases took
/// without it, and the spare ones. Likewise for time.
const STEP_FACTOR: u64 = 20;
const SPARE_STEPS: u64 = 5_000_000;
const TIME_FACTOR: u32 = 10;
const SPARE_TIME: Duration = Duration::from_secs(5);

/// A test file that has been surveyed.
pub(super) struct Suite<'a> {
    file: &'a TestFile,
    survey: Survey,
}

impl Suite<'_> {
    pub fn judge(&self) -> Judge<'_> {
        let cases = self.survey.cases.iter().map(|(number, effort)| (*number, &*effort.name));
        (&self.file.name, cases.collect())
    }

    /// Whether it acts on the world outside, and so must run alone.
    fn has_effects(&self) -> bool {
        !self.survey.bounds.deeds.is_empty()
    }

    /// A run of `cases` or of all, and the time that it may take.
    fn trial(
        &self,
        change: Option<(&Reach, &Mutant)>,
        cases: Option<Vec<usize>>,
    ) -> (Trial, Duration) {
        let efforts = &self.survey.cases;
        let efforts: Vec<_> = match &cases {
            Some(cases) => {
                cases.iter().chain([&OUTSIDE]).filter_map(|it| efforts.get(it)).collect()
            }
            None => efforts.values().collect(),
        };
        let steps: u64 = efforts.iter().map(|effort| effort.steps).sum();
        let time: Duration = efforts.iter().map(|effort| effort.time).sum();
        let change = change.map(|(Reach { path, version, .. }, mutant)| Change {
            path: path.clone(),
            version: *version,
            edit: mutant.edit.clone(),
        });
        let max_steps = steps.saturating_mul(STEP_FACTOR).saturating_add(SPARE_STEPS);
        (Trial { change, cases, max_steps }, time * TIME_FACTOR + SPARE_TIME)
    }

    /// The cases that reach the mutant's point. Those that are left out do not count.
    fn cases_reaching(&self, reach: &Reach, mutant: &Mutant) -> Vec<usize> {
        let Some(point) = &mutant.point else { return vec![OUTSIDE] };
        let cases = reach.points.get(point).into_iter().flatten().copied();
        cases.filter(|case| !self.survey.bounds.left_out.contains(case)).collect()
    }

    /// The file and point of all that `case` reaches, or with [`OUTSIDE`], that any does.
    fn points_of(&self, case: usize) -> impl Iterator<Item = (PathBuf, Mark)> {
        self.survey.modules.iter().flat_map(move |Reach { path, points, .. }| {
            let own = points.iter().filter(move |it| case == OUTSIDE || it.1.contains(&case));
            own.map(move |(point, _)| (path.into(), *point))
        })
    }

    fn warn(&self, case: usize, verdict: &Verdict) {
        let why = match verdict {
            Verdict::Stopped(_, effect) => format!("its effects differ from run to run ({effect})"),
            Verdict::Killed(_, message) => format!("it failed when it was run again ({message})"),
            _ => "it did not end when it was run again".to_owned(),
        };
        let what = match self.survey.cases.get(&case).filter(|_| case != OUTSIDE) {
            Some(effort) => format!("'{}' of {}", effort.name, self.file.name),
            None => self.file.name.clone(),
        };
        say(format_args!(
            "warning: {}",
            one_line(&format!("no mutant is tried with {what}: {why}"))
        ));
    }
}

/// A mutant whose verdict is still open.
struct Pending {
    subject: usize,
    mutant: usize,
    /// How many of the files that import its subject are behind it.
    passed: usize,
}

/// The directory of one run. It goes when this does, unless it holds the last copy of something.
struct Workplace {
    root: PathBuf,
    is_kept: bool,
}

impl Workplace {
    fn room(&self, name: String) -> Result<PathBuf, Halt> {
        let path = self.root.join(name);
        Ok(fs::create_dir(&path).map(|()| path)?)
    }

    /// Runs `work`, which may call what it is given to have the files that `suite` writes put back.
    fn preserving<T>(
        &mut self,
        suite: &Suite,
        work: impl FnOnce(&mut dyn FnMut() -> Result<(), Halt>) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let store = self.room("originals".to_owned())?;
        let mut originals = Originals::save(&suite.survey.written, &store)?;
        let mut restore = || {
            originals.restore().map_err(|error| {
                self.is_kept = true;
                Halt::Failed(format!("cannot restore {error}; copies are in {}", store.display()))
            })
        };
        let outcome = work(&mut restore);
        restore()?;
        self.is_kept = false;
        remove_tree(&store)?;
        outcome
    }
}

impl Drop for Workplace {
    fn drop(&mut self) {
        if !self.is_kept {
            _ = remove_tree(&self.root);
        }
    }
}

/// Gives each mutant its verdict, and takes out those that turn out to be no program.
pub(super) fn run<'a>(
    options: &Options,
    runner: &Runner,
    files: &'a [TestFile],
    subjects: &mut [Subject],
) -> Result<Vec<Suite<'a>>, Halt> {
    if subjects.iter().all(|subject| subject.mutants.is_empty()) {
        return Ok(Vec::new());
    }
    let root = tempfile::TempDir::with_prefix("ecko-mutants-")?.keep();
    // Declared before the lanes, so that it goes after their processes.
    let mut workplace = Workplace { root: root.canonicalize().unwrap_or(root), is_kept: false };
    let lane = |number| Ok(Lane::new(options, runner, workplace.room(format!("lane-{number}"))?));
    let mut lanes = (0..options.jobs.get()).map(lane).collect::<Result<Vec<_>, Halt>>()?;
    let (mut suites, mut untried) = (Vec::new(), HashSet::new());
    for file in files {
        suites.extend(survey(file, &mut lanes[0], &mut workplace, &mut untried)?);
    }
    let importers = importers_of(subjects, &suites)?;

    let mut pending = Vec::new();
    for (subject, Subject { mutants, .. }) in subjects.iter().enumerate() {
        pending.extend((0..mutants.len()).map(|mutant| Pending { subject, mutant, passed: 0 }));
    }
    let progress = Mutex::new(Progress::new(pending.len()));
    while !pending.is_empty() {
        // In one round, each mutant meets the next file that could notice it.
        let mut queues: Vec<Vec<_>> = suites.iter().map(|_| Vec::new()).collect();
        for mut open in pending.drain(..) {
            let mutant = &subjects[open.subject].mutants[open.mutant];
            // One that nothing reaches is still compiled, since it may turn out to be no mutant.
            let first = importers[open.subject].first().filter(|_| open.passed == 0);
            let mut candidates = importers[open.subject][open.passed..].iter();
            let next = candidates.find_map(|&(index, reach)| {
                open.passed += 1;
                let cases = suites[index].cases_reaching(reach, mutant);
                (mutant.is_ahead || !cases.is_empty()).then_some((index, reach, cases))
            });
            let unreached = first.map(|&(index, reach)| (index, reach, Vec::new()));
            let Some((index, reach, cases)) = next.or(unreached) else {
                progress.lock().advance(1);
                continue;
            };
            let is_reached = !cases.is_empty();
            let needs_all = mutant.is_ahead
                || cases.contains(&OUTSIDE)
                || is_reached && suites[index].survey.shares_state;
            let trial = suites[index].trial(Some((reach, mutant)), (!needs_all).then_some(cases));
            queues[index].push(((open, is_reached), trial));
        }
        let (opens, queues): (Vec<Vec<_>>, Vec<Vec<_>>) =
            queues.into_iter().map(|queue| queue.into_iter().unzip()).unzip();
        let verdicts = run_round(&suites, &queues, &mut lanes, &mut workplace, &progress)?;
        let mut opens: Vec<Vec<_>> =
            opens.into_iter().map(|it| it.into_iter().map(Some).collect()).collect();
        for (index, position, verdict) in verdicts {
            let Some((open, is_reached)) = opens[index][position].take() else { continue };
            let mutant = &mut subjects[open.subject].mutants[open.mutant];
            match verdict {
                Verdict::Outdated => return Err(changed(&suites[index].file.name)),
                Verdict::Survived => {
                    mutant.verdict = mutant.verdict.take().or(is_reached.then_some(verdict));
                    pending.push(open);
                }
                _ => (mutant.verdict, mutant.judge) = (Some(verdict), index),
            }
        }
    }
    for Subject { path, mutants, .. } in subjects {
        mutants.retain(|mutant| mutant.verdict != Some(Verdict::Invalid));
        for Mutant { point, verdict, .. } in mutants {
            let is_in_doubt = || point.is_some_and(|it| untried.contains(&(path.clone(), it)));
            if matches!(verdict, None | Some(Verdict::Survived)) && is_in_doubt() {
                *verdict = Some(Verdict::Untried);
            }
        }
    }
    Ok(suites)
}

fn changed(name: &str) -> Halt {
    Halt::Failed(format!("{name}, or a file that it imports, was changed while the mutants ran"))
}

/// Surveys `file`. `None`, with a warning, if its verdicts could not be trusted. What is reached by
/// the cases that are left out goes to `untried`.
fn survey<'a>(
    file: &'a TestFile,
    lane: &mut Lane,
    workplace: &mut Workplace,
    untried: &mut HashSet<(PathBuf, Mark)>,
) -> Result<Option<Suite<'a>>, Halt> {
    let mut suite = match lane.survey(file)? {
        Ok(survey) => Suite { file, survey },
        Err(Verdict::Outdated) => return Err(changed(&file.name)),
        Err(verdict) => {
            Suite { file, survey: Survey::default() }.warn(OUTSIDE, &verdict);
            return Ok(None);
        }
    };
    // A case that would be stopped even without a mutant would seem to notice them all.
    while suite.has_effects() {
        let mut verdict = Verdict::Survived;
        workplace.preserving(&suite, |_| {
            let trials = [suite.trial(None, None)];
            lane.try_all(file, &suite.survey.bounds, &trials, |_, told| verdict = told)
        })?;
        let case = match verdict {
            Verdict::Survived => break,
            Verdict::Outdated => return Err(changed(&file.name)),
            Verdict::Killed(case, _) | Verdict::Stopped(case, _) => case,
            Verdict::Endless | Verdict::Invalid | Verdict::Untried => OUTSIDE,
        };
        suite.warn(case, &verdict);
        let case = if suite.survey.bounds.left_out.contains(&case) { OUTSIDE } else { case };
        untried.extend(suite.points_of(case));
        if case == OUTSIDE {
            return Ok(None);
        }
        suite.survey.bounds.left_out.push(case);
    }
    Ok(Some(suite))
}

/// For each subject, the index of each suite that imports it, with what that reaches of it. Those
/// that reach the most come first, as the likeliest to notice a mutant.
fn importers_of<'a>(
    subjects: &[Subject],
    suites: &'a [Suite],
) -> Result<Vec<Vec<(usize, &'a Reach)>>, Halt> {
    let mut by_path: HashMap<&Path, Vec<_>> = HashMap::new();
    for (index, suite) in suites.iter().enumerate() {
        for reach in &suite.survey.modules {
            by_path.entry(Path::new(&reach.path)).or_default().push((index, reach));
        }
    }
    let importers = |subject: &Subject| {
        let mut importers = by_path.remove(subject.path.as_path()).unwrap_or_default();
        let version = digest(&subject.text);
        if importers.iter().any(|(_, reach)| reach.version != version) {
            return Err(changed(&subject.name));
        }
        importers
            .sort_by_key(|(index, it)| (suites[*index].has_effects(), Reverse(it.points.len())));
        Ok(importers)
    };
    subjects.iter().map(importers).collect()
}

/// Runs each suite's queue. Gives each verdict after the index of its suite and its place in the queue.
fn run_round(
    suites: &[Suite],
    queues: &[Vec<(Trial, Duration)>],
    lanes: &mut [Lane],
    workplace: &mut Workplace,
    progress: &Mutex<Progress>,
) -> Result<Vec<(usize, usize, Verdict)>, Halt> {
    let verdicts = Mutex::new(Vec::new());
    let run = |lane: &mut Lane, index: usize, first: usize, trials: &[(Trial, Duration)]| {
        let Suite { file, survey } = &suites[index];
        lane.try_all(file, &survey.bounds, trials, |position, verdict| {
            progress.lock().advance(usize::from(verdict != Verdict::Survived));
            verdicts.lock().push((index, first + position, verdict));
        })
    };

    // Each batch compiles its test file once. Several for each lane keep them all busy to the end.
    let size = queues.iter().map(Vec::len).sum::<usize>().div_ceil(lanes.len() * 4).max(1);
    let apart = queues.iter().enumerate().filter(|(index, _)| !suites[*index].has_effects());
    let batches: Vec<_> = apart
        .flat_map(|(index, queue)| queue.chunks(size).enumerate().map(move |it| (index, it)))
        .collect();
    let busy = lanes.len().min(batches.len());
    let batches = Mutex::new(batches.into_iter());
    let work = |lane: &mut Lane| -> Result<(), Halt> {
        loop {
            let Some((index, (number, trials))) = batches.lock().next() else { return Ok(()) };
            run(lane, index, number * size, trials)?;
        }
    };
    thread::scope(|scope| {
        let start = |lane| thread::Builder::new().spawn_scoped(scope, move || work(lane));
        let threads = lanes[..busy].iter_mut().map(start).collect::<Result<Vec<_>, _>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("a lane does not panic"))
    })?;

    for (index, queue) in queues.iter().enumerate() {
        if suites[index].has_effects() && !queue.is_empty() {
            workplace.preserving(&suites[index], |restore| {
                let mut trials = queue.chunks(1).enumerate();
                trials.try_for_each(|(at, one)| {
                    run(&mut lanes[0], index, at, one).and_then(|()| restore())
                })
            })?;
        }
    }
    Ok(verdicts.into_inner())
}
