//! `ecko test --watch`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ecko_events::text::counted;
use ecko_report::{Reports, stderr_palette};
use ecko_stdlib::resolve_path;

use super::changes::{Changes, Saved, refresh};
use super::inputs::{self, Inputs};
use super::own_writes::{Effects, OwnWrites};
use super::remarks::{announce, list, remark};
use crate::discover::{self, TestFile, discover, working_directory};
use crate::mutation::{self, Scope};
use crate::options::Options;
use crate::process::stdout_is_closed;
use crate::runner::Runner;
use crate::status::{PASSED, conclude, wrong_call};
use crate::stderr::say;

/// Runs every file, and then whatever each save can affect, until it is interrupted.
pub(crate) fn watch<'a>(
    options: &'a Options,
    runner: Runner<'a>,
    mut reports: Reports,
    scope: Option<Scope>,
) -> u8 {
    let trees = discover::searched(&options.paths).into_iter().filter(|path| path.is_dir());
    let changes = match Changes::new(trees.collect()) {
        Ok(changes) => changes,
        Err(message) => return wrong_call(&message),
    };
    let mut watch = Watch {
        options,
        runner,
        scope,
        changes,
        here: working_directory(),
        files: Vec::new(),
        due: HashSet::new(),
        inputs: Inputs::default(),
        own_writes: OwnWrites::default(),
        starters: HashSet::new(),
        ran_until: SystemTime::now(),
    };
    // Only now is a new file sure to be either found or heard of.
    watch.search();
    while watch.run(reports).and_then(|saved| watch.wait(saved)).is_some() {
        reports = match Reports::open(&options.reporting()) {
            Ok(reports) => reports,
            Err(message) => return wrong_call(&message),
        };
    }
    watch.runner.interrupt.status().unwrap_or_default()
}

struct Watch<'a> {
    options: &'a Options,
    runner: Runner<'a>,
    /// What `--mutate` tries after each green run.
    scope: Option<Scope>,
    changes: Changes,
    here: PathBuf,
    files: Vec<TestFile>,
    /// The real paths of the files whose verdicts are missing or out of date.
    due: HashSet<PathBuf>,
    inputs: Inputs,
    own_writes: OwnWrites,
    /// The files that started a program, which may have read anything.
    starters: HashSet<PathBuf>,
    ran_until: SystemTime,
}

impl Watch<'_> {
    /// Runs the files that are due. Returns what was saved meanwhile, or `None` to stop.
    fn run(&mut self, reports: Reports) -> Option<Saved> {
        let files: Vec<_> =
            self.files.iter().filter(|file| self.due.contains(&file.real_path)).cloned().collect();
        let first_reads = inputs::of_scripts(files.iter().map(|it| &*it.real_path), &self.here);
        let result = self.runner.run(&files, reports);
        self.ran_until = SystemTime::now();
        let status = conclude(self.options, &self.runner.interrupt, result, || false);
        let is_green =
            status == PASSED && !self.runner.observed.get_mut().values().any(|it| it.failed);
        if let Some(scope) = self.scope.as_mut().filter(|_| is_green) {
            mutation::run(self.options, &self.runner, &self.files, scope);
            self.ran_until = SystemTime::now();
        }
        if self.runner.interrupt.status().is_some() {
            return None;
        }

        let mut effects = Effects::default();
        let written = self.options.report.iter().map(|report| resolve_path(&report.path));
        effects.reports.extend(written.flatten());
        let observed = self.runner.observed.get_mut();
        let mut footprints: HashMap<_, _> = (observed.iter_mut())
            .filter_map(|(path, observed)| Some((path.as_path(), observed.footprint.take()?)))
            .collect();
        footprints.values().for_each(|footprint| effects.add(footprint, &self.inputs));
        footprints.keys().for_each(|reader| self.inputs.forget(reader));
        let logs = logs();
        let mut candidates = BTreeSet::new();
        for (file, first_reads) in files.iter().zip(first_reads) {
            // One that `--fail-fast` kept from running stays due.
            let footprint = footprints.remove(file.real_path.as_path());
            let mut footprint =
                footprint.inspect(|_| _ = self.due.remove(&file.real_path)).unwrap_or_default();
            footprint.reads.extend(first_reads);
            self.starters.remove(&file.real_path);
            self.starters.extend(footprint.spawned.then(|| file.real_path.clone()));
            footprint.reads.retain(|path, _| !logs.contains(path));
            candidates.extend(footprint.reads.keys().cloned());
            self.inputs.add(&file.real_path, footprint.reads);
        }
        candidates.iter().for_each(|input| self.changes.watch_input(input));
        if self.starters.iter().any(|file| file.starts_with(&self.here)) {
            self.changes.add_tree(&self.here);
        }
        if !effects.is_empty() {
            candidates.extend(self.inputs.all().cloned());
        }
        let sorted = self.own_writes.sort(&mut self.inputs, candidates, &effects);
        if !sorted.given_up.is_empty() {
            let names = list(sorted.given_up.iter(), &self.here);
            remark(&format!("not running again for what changes in every run: {names}"));
        }
        self.rest(&files);
        Some(Saved { paths: sorted.saved, reshapes: false })
    }

    /// Says what the report of a few files leaves out, so that its green is not taken for all.
    fn rest(&mut self, ran: &[TestFile]) {
        let ran: HashSet<_> = ran.iter().map(|file| &file.real_path).collect();
        let observed = self.runner.observed.get_mut();
        let failing: Vec<_> = (self.files.iter().map(|file| &file.real_path))
            .filter(|path| !ran.contains(path) && observed.get(*path).is_some_and(|it| it.failed))
            .collect();
        if !failing.is_empty() {
            let (style, names) = (stderr_palette().failed, list(failing.into_iter(), &self.here));
            say(format_args!("{style}still failing:{style:#} {names}"));
        }
        remark(&format!("watching {}; Ctrl-C stops", counted(self.files.len(), "test file")));
    }

    /// Waits until a save makes a file due. `None` if the command is to stop first.
    fn wait(&mut self, mut saved: Saved) -> Option<()> {
        loop {
            let (inputs, interrupt) = (&self.inputs, &self.runner.interrupt);
            let (has_starters, ran_until) = (!self.starters.is_empty(), self.ran_until);
            let may_concern_program = |path: &Path| has_starters && is_saved_since(path, ran_until);
            let matters = |path: &Path| {
                inputs.near(path).next().is_some()
                    || discover::looks_like_test(path)
                    || may_concern_program(path)
            };
            let goes_on = || {
                if stdout_is_closed() {
                    interrupt.stdout_closed();
                }
                interrupt.status().is_none()
            };
            let Saved { paths, reshapes } =
                self.changes.wait(std::mem::take(&mut saved), matters, goes_on)?;

            let is_known = |path: &Path| self.files.iter().any(|file| file.real_path == path);
            let came_or_went =
                |path: &PathBuf| discover::looks_like_test(path) && is_known(path) != path.exists();
            let (mut causes, gone) = match reshapes || paths.iter().any(came_or_went) {
                true => self.search(),
                false => Default::default(),
            };
            let mut is_import_saved = false;
            for (path, readers) in refresh(&mut self.inputs, &mut self.changes, &paths) {
                self.own_writes.saw_save(&path);
                is_import_saved |=
                    path.extension().is_some_and(|it| it == "ecko") && !readers.contains(&path);
                self.due.extend(readers);
                causes.insert(path);
            }
            let is_test = |path: &PathBuf| {
                gone.contains(path) || self.files.iter().any(|file| file.real_path == *path)
            };
            for path in paths.into_iter().filter(|path| may_concern_program(path)) {
                if !is_test(&path) && self.changes.is_in_tree(&path) {
                    self.due.extend(self.starters.iter().cloned());
                    causes.insert(path);
                }
            }
            if is_import_saved {
                self.runner.start_afresh();
            }
            if !causes.is_empty() {
                announce("changed", &causes, &self.here);
                return Some(());
            }
            if !gone.is_empty() {
                announce("removed", &gone, &self.here);
                self.rest(&[]);
            }
        }
    }

    /// Finds the test files anew. Returns those that are new, which are now due, and those gone.
    fn search(&mut self) -> (BTreeSet<PathBuf>, BTreeSet<PathBuf>) {
        let real_paths = |files: &[TestFile]| -> BTreeSet<_> {
            files.iter().map(|file| file.real_path.clone()).collect()
        };
        let before = real_paths(&self.files);
        match discover(&self.options.paths) {
            Ok(files) => self.files = files,
            Err(message) => say(format_args!("error: {message}")),
        }
        let after = real_paths(&self.files);
        let (new, gone) = (&after - &before, &before - &after);
        self.due.extend(new.iter().cloned());
        self.due.retain(|path| !gone.contains(path));
        self.starters.retain(|path| !gone.contains(path));
        gone.iter().for_each(|reader| self.inputs.forget(reader));
        self.runner.observed.get_mut().retain(|path, _| !gone.contains(path));
        (new, gone)
    }
}

/// The files that this command's own output is redirected to. It goes on after a run.
fn logs() -> Vec<PathBuf> {
    ["/dev/stdout", "/dev/stderr"].iter().flat_map(fs::canonicalize).collect()
}

/// Whether the file at `path` was written or removed after `time`. Hidden files and editors' backups
/// do not count.
fn is_saved_since(path: &Path, time: SystemTime) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // A removal shows in the time of the directory.
    let modified =
        path.ancestors().find_map(|path| path.metadata().and_then(|it| it.modified()).ok());
    // A time in the future would pass for a save after every run.
    modified.is_some_and(|modified| time < modified && modified <= SystemTime::now())
        && !name.starts_with('.')
        && !name.ends_with('~')
        && !path.is_dir()
        && !logs().iter().any(|log| log == path)
}
