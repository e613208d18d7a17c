//! The whole command, from options to exit status.

use std::collections::HashSet;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::{Scope as Threads, ScopedJoinHandle};

use ecko::{Builder, Console, Output};
use ecko_ai::Via;
use ecko_events::text;
use ecko_stdlib::ai::{Tester, check_settings};
use ecko_stdlib::evals::Suites;
use ecko_test::EVAL_ENDING;
use signal_hook::consts::SIGINT;

use crate::baseline::{self, Baselines};
use crate::journal::Journal;
use crate::options::Options;
use crate::outcome::Outcome;
use crate::verdict::{Findings, Judged};
use crate::watcher::{Budget, Watcher};
use crate::{report, rows, suite};

const FAILED: u8 = 1;
const WRONG_CALL: u8 = 2;

/// A message for the user, and the exit status.
struct Fault(String, u8);

fn wrong_call(message: impl std::fmt::Display) -> Fault {
    Fault(format!("error: {message}\n"), WRONG_CALL)
}

fn failed(message: impl std::fmt::Display) -> Fault {
    Fault(format!("error: {message}\n"), FAILED)
}

impl From<ecko::Error> for Fault {
    fn from(error: ecko::Error) -> Fault {
        let is_setup = error.kind() == ecko::ErrorKind::Setup;
        Fault(error.render(false), if is_setup { WRONG_CALL } else { FAILED })
    }
}

/// Keeps what scripts print out of the report on stdout.
struct Stderr;

impl Output for Stderr {
    fn write(&self, _: Console, bytes: &[u8]) -> io::Result<()> {
        io::stderr().write_all(bytes)
    }
}

fn say(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// Finds and runs evals, reports on them, and gives the exit status for the process. `builder` sets
/// up the engine of each file. It leaves Ctrl-C handled.
pub fn run(options: &Options, builder: impl Fn() -> Builder + Sync) -> u8 {
    evaluate(options, &builder).unwrap_or_else(|Fault(message, status)| {
        say(&message);
        status
    })
}

fn evaluate(options: &Options, builder: &(dyn Fn() -> Builder + Sync)) -> Result<u8, Fault> {
    if options.update && options.models.len() > 1 {
        return Err(wrong_call("--update stores one model's scores, so give one --model"));
    }
    if options.models.iter().collect::<HashSet<_>>().len() < options.models.len() {
        return Err(wrong_call("a --model is given twice"));
    }
    let files = discover(&options.paths).map_err(wrong_call)?;
    let baselines = files
        .iter()
        .map(|file| baseline::read(file))
        .collect::<Result<Vec<_>, _>>()
        .map_err(failed)?;
    for (_, path) in &options.report {
        let opened = OpenOptions::new().create(true).append(true).open(path);
        opened
            .map_err(|error| wrong_call(format!("cannot write to {}: {error}", path.display())))?;
    }
    let budget = Arc::new(Budget::new(options.max_calls, options.max_cost));
    let outcomes = run_files(options, &files, builder, &budget)?;

    let (mut suites, mut updates) = (Vec::<Judged>::new(), Vec::new());
    for ((by_model, baselines), file) in outcomes.into_iter().zip(&baselines).zip(&files) {
        let mut first = Baselines::new();
        let is_gone = |name: &&String| by_model.iter().flatten().all(|it| it.suite != **name);
        let gone = baselines.keys().find(is_gone).filter(|_| options.filter.is_none());
        for (position, outcome) in by_model
            .into_iter()
            .enumerate()
            .flat_map(|(at, all)| all.into_iter().map(move |it| (at, it)))
        {
            // The first model is held against the baseline, and each other against the first.
            let reference = match position {
                0 => baselines.get(&outcome.suite).map(|(_, rows)| ("the baseline", rows)),
                _ => first.get(&outcome.suite).map(|(model, rows)| (model.as_str(), rows)),
            };
            let mut judged = Judged::new(outcome, reference, options.mock);
            if options.update {
                judged.problems.retain(|problem| !problem.starts_with(Judged::NOT_COMPARED));
            } else if position == 0
                && judged.complete
                && judged.compared_with.is_none()
                && !options.mock
            {
                judged.notes.push("there is no baseline yet: --update stores one".to_owned());
                // It or its file may have been renamed, and would then pass whatever it scored.
                let renamed = match gone {
                    Some(gone) => {
                        Some(format!("the baseline has a suite '{gone}', but not this one"))
                    }
                    None => baseline::orphan_with(&judged.name, file).map(|orphan| {
                        format!("{} has this suite: rename it as its file was", orphan.display())
                    }),
                };
                judged
                    .problems
                    .extend(renamed.map(|why| format!("{}: {why}", Judged::NOT_COMPARED)));
            }
            if position == 0 && judged.complete {
                first.insert(judged.name.clone(), (judged.model.clone(), judged.scores_by_id()));
            }
            suites.push(judged);
        }
        updates.push(first);
    }
    let findings = Findings::new(suites, options.mock, options.update);

    let write = |format, out: &mut dyn Write| {
        report::write(format, &findings, &mut io::BufWriter::new(out))
    };
    let mut written = write(options.format, &mut io::stdout().lock())
        .map_err(|error| failed(format!("cannot write the report: {error}")));
    for (format, path) in &options.report {
        let saved = std::fs::File::create(path).and_then(|mut file| write(*format, &mut file));
        written = written.and(
            saved.map_err(|error| failed(format!("cannot write to {}: {error}", path.display()))),
        );
    }
    if options.update {
        if findings.suites.iter().any(|suite| !suite.problems.is_empty()) {
            return Err(failed("the baseline was left as it is, since the run is not sound"));
        }
        for (file, new) in files.iter().zip(updates).filter(|(_, new)| !new.is_empty()) {
            baseline::update(file, new).map_err(failed)?;
            say(&format!("stored the baseline in {}\n", baseline::path_of(file).display()));
        }
    }
    written.map(|()| if findings.passed { 0 } else { FAILED })
}

fn discover(paths: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    let (here, mut files, mut seen) = ([PathBuf::from(".")], Vec::new(), HashSet::new());
    for root in if paths.is_empty() { &here } else { paths } {
        for path in ecko_test::source_files(root) {
            let path = path?;
            let is_eval = path == *root || path.to_string_lossy().ends_with(EVAL_ENDING);
            if is_eval && seen.insert(path.canonicalize().ok()) {
                files.push(path.strip_prefix(".").unwrap_or(&path).to_owned());
            }
        }
    }
    files.sort();
    if files.is_empty() { Err(format!("there is no *{EVAL_ENDING} file")) } else { Ok(files) }
}

/// One file's engine for one model, which has declared its suites and waits to run them.
struct Waiting<'a> {
    go: mpsc::Sender<()>,
    thread: ScopedJoinHandle<'a, Result<Vec<Outcome>, Fault>>,
}

impl Waiting<'_> {
    fn finish(self) -> Result<Vec<Outcome>, Fault> {
        _ = self.go.send(());
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// The outcomes by file and by model. Every file is loaded and checked before any row runs, so each
/// engine waits on a thread of its own.
fn run_files(
    options: &Options,
    files: &[PathBuf],
    builder: &(dyn Fn() -> Builder + Sync),
    budget: &Arc<Budget>,
) -> Result<Vec<Vec<Vec<Outcome>>>, Fault> {
    let models: Vec<_> = options.models.iter().map(|name| Some(name.as_str())).collect();
    let models = if models.is_empty() { vec![None] } else { models };
    std::thread::scope(|threads: &Threads| {
        let (mut waiting, mut chosen) = (Vec::new(), 0);
        for (file, &model) in files.iter().flat_map(|file| models.iter().map(move |it| (file, it)))
        {
            let ((ready, is_ready), (go, may_go)) = (mpsc::channel(), mpsc::channel());
            let wait = move |suites: usize| ready.send(suites).is_ok() && may_go.recv().is_ok();
            let thread =
                threads.spawn(move || run_file(options, file, model, builder(), budget, wait));
            match is_ready.recv() {
                Ok(suites) => chosen += suites,
                Err(_) => return Waiting { go, thread }.finish().map(|_| Vec::new()),
            }
            waiting.push(Waiting { go, thread });
        }
        if chosen == 0 {
            return Err(wrong_call("no suite matches --filter"));
        }
        // The first Ctrl-C lets the requests in flight finish. A second ends the process.
        let flag = &budget.is_interrupted;
        _ = signal_hook::flag::register_conditional_shutdown(SIGINT, 130, flag.clone());
        _ = signal_hook::flag::register(SIGINT, flag.clone());
        let mut waiting = waiting.into_iter();
        files
            .iter()
            .map(|_| waiting.by_ref().take(models.len()).map(Waiting::finish).collect())
            .collect()
    })
}

/// `wait` is told how many suites were chosen, and says whether to run them.
fn run_file(
    options: &Options,
    file: &Path,
    model: Option<&str>,
    mut builder: Builder,
    budget: &Arc<Budget>,
    wait: impl FnOnce(usize) -> bool,
) -> Result<Vec<Outcome>, Fault> {
    for (name, value) in
        [("ECKO_AI_PROVIDER", options.provider.as_deref()), ("ECKO_AI_MODEL", model)]
    {
        builder = if value.is_some() { builder.variable(name, value) } else { builder };
    }
    let builder = builder.output(Stderr).program(Some(file))?;
    let mut engine = if options.mock { builder.mock_ai() } else { builder }.build();
    let settings = check_settings(&engine.runtime().state()).map_err(wrong_call)?;
    let route = settings.route(Via::default(), false).map_err(wrong_call)?;
    if !options.mock && !options.offline && (settings.forces_mock || route.lacks_key()) {
        return Err(wrong_call(
            "there is no model to score: set ECKO_AI_API_KEY or --provider, and not ECKO_AI_MOCK; --mock makes a dry run",
        ));
    }
    let (script, name, model) = (engine.compile_file(file)?, text::of_path(file), route.model);
    let goes_on = options.resume || options.offline;
    let journal = (!options.mock)
        .then(|| Journal::open(file, &model, goes_on))
        .transpose()
        .map_err(failed)?;
    if options.offline && journal.as_ref().is_some_and(Journal::is_empty) {
        return Err(failed(format!("--offline found no replies of '{model}' for {name}")));
    }
    let keeps_details = options.keeps_details();
    let watcher =
        Watcher { budget: budget.clone(), journal, is_offline: options.offline, keeps_details };
    engine.runtime().set_state(Arc::new(Tester(Arc::new(watcher))));

    Ok(engine.run_with(&script, |vm, top_level| {
        let declared = Arc::new(Suites::default());
        vm.set_context(Some(declared.clone()));
        top_level(vm)?;
        vm.set_context::<Suites>(None);
        let declared = std::mem::take(&mut *declared.0.lock());
        if declared.is_empty() {
            return Err(ecko_eval::Error::bug(format!("{name} declares no `eval.suite`")));
        }
        let mut suites = suite::check(vm, declared)?;
        suites.retain(|it| {
            options.filter.as_ref().is_none_or(|part| it.declared.name.contains(part))
        });
        if !wait(suites.len()) {
            return Ok(Vec::new());
        }
        let run = |suite: suite::Checked| {
            let repeats = options.repeat.map(usize::from).or(suite.declared.repeats).unwrap_or(1);
            let (title, at_least) = (suite.declared.name.clone(), suite.at_least.clone());
            let rows = rows::run(vm, suite, repeats, budget, keeps_details)?;
            Ok(Outcome { file: name.clone(), suite: title, model: model.clone(), at_least, rows })
        };
        suites.into_iter().map(run).collect()
    })?)
}
