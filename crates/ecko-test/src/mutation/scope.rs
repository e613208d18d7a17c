//! Which files and lines are mutated.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use ecko::Source;
use ecko_events::mutation::{Subject, Verdict};
use similar::{ChangeTag, TextDiff};

use crate::discover::{self, TestFile};
use crate::options::Options;
use crate::stderr::say;

type Lines = BTreeSet<usize>;

pub(crate) struct Scope {
    /// What the tests were searched for in.
    searched: Vec<PathBuf>,
    /// The file or folder of `--mutate=PATH`.
    only: Option<PathBuf>,
    /// The revision of `--since`.
    since: Option<String>,
    /// Under `--watch`, how each file was when its mutants were last tried.
    tried: HashMap<PathBuf, Tried>,
    /// The lines of each file that are being tried.
    chosen: HashMap<PathBuf, Lines>,
}

struct Tried {
    text: String,
    /// The text without the lines that have mutants which no test has noticed.
    settled: String,
}

impl Scope {
    /// `None` without `--mutate`. An error is one in the options.
    pub fn of(options: &Options) -> Result<Option<Scope>, String> {
        let Some(only) = &options.mutate else { return Ok(None) };
        let resolve = |path: &PathBuf| {
            path.canonicalize().map_err(|error| format!("cannot read {}: {error}", path.display()))
        };
        let scope = Scope {
            searched: options.paths.clone(),
            only: only.as_ref().map(resolve).transpose()?,
            since: options.since.clone(),
            tried: HashMap::new(),
            chosen: HashMap::new(),
        };
        if let Some(revision) = &scope.since {
            let commit = format!("{revision}^{{commit}}");
            for directory in scope.files().first().and_then(|file| file.parent()).into_iter() {
                let found =
                    git(directory, &["rev-parse", "--verify", "--end-of-options", &commit])?;
                if !found.status.success() {
                    let why = String::from_utf8_lossy(&found.stderr);
                    return Err(format!("git has no revision '{revision}' here: {}", why.trim()));
                }
            }
        }
        Ok(Some(scope))
    }

    fn files(&self) -> BTreeSet<PathBuf> {
        match &self.only {
            Some(file) if file.is_file() => BTreeSet::from([file.clone()]),
            Some(folder) => discover::modules(folder).collect(),
            None => crate::coverage::project_files(&self.searched),
        }
    }

    /// The files to mutate, each with the mutants that are to be tried.
    pub fn subjects(&mut self, tests: &[TestFile]) -> Result<Vec<Subject>, String> {
        let mut files = self.files();
        tests.iter().for_each(|test| _ = files.remove(&test.real_path));
        let here = discover::working_directory();
        if let Some(only) = self.only.as_ref().filter(|_| files.is_empty()) {
            return Err(format!("there is no code to mutate in {}, tests aside", only.display()));
        }
        let mut subjects = Vec::new();
        for path in files {
            let name = ecko_events::text::of_path(path.strip_prefix(&here).unwrap_or(&path));
            match ecko_harness::subject(name.clone(), path) {
                Ok(subject) => subjects.push(subject),
                Err(why) => say(format_args!("warning: {name} is not mutated: {why}")),
            }
        }
        let is_as_tried =
            |it: &Subject| self.tried.get(&it.path).is_some_and(|old| old.text == it.text);
        // Then it was a test that was saved, perhaps for the sake of a survivor.
        let is_all_as_tried = subjects.iter().all(is_as_tried);
        self.chosen.clear();
        for subject in &mut subjects {
            let lines = match self.tried.get(&subject.path) {
                Some(old) if is_all_as_tried => changed_lines(&old.settled, &subject.text),
                Some(old) => changed_lines(&old.text, &subject.text),
                None => changed_lines(&self.committed(&subject.path)?, &subject.text),
            };
            subject.mutants.retain(|mutant| lines.range(mutant.lines.clone()).next().is_some());
            self.chosen.insert(subject.path.clone(), lines);
        }
        Ok(subjects)
    }

    /// The file's text at the revision of `--since`. It is empty if there is none.
    fn committed(&self, path: &Path) -> Result<String, String> {
        let Some((revision, (directory, name))) =
            self.since.as_ref().zip(path.parent().zip(path.file_name()))
        else {
            return Ok(String::new());
        };
        let object = format!("{revision}:./{}", name.display());
        let bytes = git(directory, &["cat-file", "blob", "--end-of-options", &object])?.stdout;
        Ok(Source::decode("", &bytes).map(|source| source.text().to_owned()).unwrap_or_default())
    }

    /// Notes the verdicts on what [`Scope::subjects`] last gave.
    pub fn remember(&mut self, subjects: &[Subject]) {
        for Subject { path, text, mutants, .. } in subjects {
            let earlier = self.tried.get(path).map(|old| changed_lines(&old.settled, text));
            let mut open = &earlier.unwrap_or_default() - &self.chosen[path];
            let is_noticed =
                |verdict: &Option<_>| verdict.as_ref().is_some_and(Verdict::is_noticed);
            let unnoticed = mutants.iter().filter(|mutant| !is_noticed(&mutant.verdict));
            open.extend(unnoticed.map(|mutant| mutant.lines.start()));
            let lines = (1..).zip(text.split_inclusive('\n'));
            let settled =
                lines.map(|(number, line)| if open.contains(&number) { "\0\n" } else { line });
            self.tried
                .insert(path.clone(), Tried { text: text.clone(), settled: settled.collect() });
        }
    }
}

/// The numbers of the lines of `new` that are not in `old`.
fn changed_lines(old: &str, new: &str) -> Lines {
    let diff = TextDiff::from_lines(old, new);
    let added = diff.iter_all_changes().filter(|change| change.tag() == ChangeTag::Insert);
    added.filter_map(|change| Some(change.new_index()? + 1)).collect()
}

fn git(directory: &Path, arguments: &[&str]) -> Result<Output, String> {
    let mut command = Command::new("git");
    command.current_dir(directory).args(arguments).stdin(Stdio::null());
    command.output().map_err(|error| format!("--since needs git, which did not start: {error}"))
}
