//! The snapshots of one test file: which of them belongs to which case, and what `--update` changes.
//!
//! A snapshot's heading is `case (n)`, or `case: name (n)`. Where several cases could have that
//! heading, each gets one of its own, which ends in the case's place among its namesakes:
//! `case (n) [2]`, or `case (n) [2: name]`. Older files number such snapshots straight through under
//! the shared heading. Those are read, and never written to.

mod format;

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, iter};

pub(crate) use self::format::Snapshot;
use self::format::Stored;
use ecko_events::files;
use ecko_events::text::counted;

/// The snapshots that one case takes under one name, or under none.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Series {
    /// The case's full name.
    pub case: String,
    /// Counts the cases with that name from 1, selected or not.
    pub occurrence: usize,
    pub name: Option<String>,
}

impl Series {
    fn label(&self) -> String {
        iter::once(&self.case).chain(&self.name).map(String::as_str).collect::<Vec<_>>().join(": ")
    }

    fn plain_heading(&self, number: usize) -> String {
        format!("{} ({number})", self.label())
    }

    fn own_heading(&self, number: usize) -> String {
        let name = self.name.as_ref().map(|name| format!(": {name}")).unwrap_or_default();
        format!("{} ({number}) [{}{name}]", self.case, self.occurrence)
    }
}

/// What the run of a file has shown about its cases.
pub(crate) struct Survey<'a> {
    /// How many cases with this full name were declared.
    pub declared: &'a dyn Fn(&str) -> usize,
    /// Whether there can be no others.
    pub saw_every_case: bool,
    /// Whether all of them ran and passed, so that a snapshot which none took is unused.
    pub all_passed: bool,
}

pub(crate) struct Snapshots {
    path: PathBuf,
    /// The file as it was read.
    stored: Stored,
    counts: HashMap<Series, usize>,
    /// How many snapshots have been taken under each label, by any case.
    label_counts: HashMap<String, usize>,
    /// The series that were looked up as if each namesake had one snapshot.
    guessed: Vec<Series>,
    updates: Vec<(Series, usize, Snapshot)>,
}

impl Snapshots {
    pub fn path_for(test_file: &Path) -> PathBuf {
        let name = test_file.with_extension("snap");
        test_file.with_file_name("__snapshots__").join(name.file_name().unwrap_or_default())
    }

    pub fn load(test_file: &Path) -> Result<Snapshots, String> {
        let path = Snapshots::path_for(test_file);
        Ok(Snapshots {
            stored: read(&path)?,
            path,
            counts: HashMap::new(),
            label_counts: HashMap::new(),
            guessed: Vec::new(),
            updates: Vec::new(),
        })
    }

    /// Whether the first snapshot of `series` is stored.
    pub fn has(&self, series: &Series) -> bool {
        [series.plain_heading(1), series.own_heading(1)]
            .iter()
            .any(|it| self.stored.contains_key(it))
    }

    /// Moves on to the next snapshot of `series`, and gives it if it is stored. `follows_namesakes`
    /// says that every earlier case of the same name has run and passed.
    pub fn next(&mut self, series: &Series, follows_namesakes: bool) -> Option<&Snapshot> {
        let count = |count: &mut usize| {
            *count += 1;
            *count
        };
        let number = count(self.counts.entry(series.clone()).or_default());
        let under_label = count(self.label_counts.entry(series.label()).or_default());
        self.stored.get(&series.own_heading(number)).or_else(|| {
            if follows_namesakes {
                return self.stored.get(&series.plain_heading(under_label));
            }
            let guess = self.stored.get(&series.plain_heading(series.occurrence - 1 + number))?;
            self.guessed.push(series.clone());
            Some(guess)
        })
    }

    /// Has `actual` replace the snapshot that [`Snapshots::next`] has just moved to.
    pub fn update(&mut self, series: &Series, actual: Snapshot) {
        self.guessed.retain(|guessed| guessed != series);
        self.updates.push((series.clone(), self.counts[series], actual));
    }

    /// A case that may have been compared with the snapshot of a namesake.
    pub fn doubtful_case(&self, survey: &Survey) -> Option<&str> {
        let is_doubtful = |series: &&Series| {
            let has = |number| self.stored.contains_key(&series.plain_heading(number));
            let cases = (survey.declared)(&series.case);
            !has(cases) || has(cases + 1) || self.counts[*series] > 1
        };
        self.guessed.iter().find(is_doubtful).map(|series| series.case.as_str())
    }

    /// Makes the updates, and says what changed. What another run has saved meanwhile stays.
    pub fn save(&self, survey: &Survey) -> Result<Option<String>, String> {
        let updates: HashMap<_, _> = (self.updates.iter())
            .map(|(series, number, actual)| (self.heading(series, *number, survey), actual))
            .collect();
        let unused: HashSet<_> = self
            .stored
            .keys()
            .filter(|key| survey.all_passed && !updates.contains_key(*key))
            .collect();
        let changed: Vec<_> =
            updates.iter().filter(|(key, actual)| self.stored.get(*key) != Some(actual)).collect();
        let changes = [(changed.len(), "written"), (unused.len(), "removed")];
        let changes: Vec<_> = (changes.iter().filter(|(count, _)| *count > 0))
            .map(|(count, verb)| format!("{} {verb}", counted(*count, "snapshot")))
            .collect();
        if changes.is_empty() {
            return Ok(None);
        }

        // The snapshots' own directory comes and goes, so the one above it is locked.
        let _lock = self.path.ancestors().nth(2).map(files::lock);
        let mut latest = read(&self.path)?;
        latest.retain(|key, now| !unused.contains(key) || self.stored.get(key) != Some(now));
        latest.extend(changed.into_iter().map(|(key, actual)| (key.clone(), (*actual).clone())));
        let path = self.path.display();
        write(&self.path, &latest).map_err(|error| format!("cannot write {path}: {error}"))?;
        Ok(Some(format!("{} in {path}", changes.join(" and "))))
    }

    /// The plain heading, unless that could be another case's as well.
    fn heading(&self, series: &Series, number: usize, survey: &Survey) -> String {
        let (plain, own) = (series.plain_heading(number), series.own_heading(number));
        let label = series.label();
        let is_shared = (survey.declared)(&series.case) > 1
            || series.name.is_some() && (survey.declared)(&label) > 0
            || self.label_counts[&label] > self.counts[series]
            || !survey.saw_every_case && number > 1 && self.stored.contains_key(&plain);
        if is_shared || !survey.all_passed && self.stored.contains_key(&own) { own } else { plain }
    }
}

fn read(path: &Path) -> Result<Stored, String> {
    let stored = match fs::read_to_string(path) {
        Ok(text) => format::parse(&text),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Stored::new()),
        Err(error) => Err(error.to_string()),
    };
    stored.map_err(|why| format!("cannot read {}: {why}", path.display()))
}

fn write(path: &Path, stored: &Stored) -> io::Result<()> {
    if !stored.is_empty() {
        return files::replace(path, |file| file.write_all(format::render(stored).as_bytes()));
    }
    if path.exists() {
        fs::remove_file(path)?;
    }
    // This fails, rightly, while other test files keep snapshots there.
    _ = path.parent().map(fs::remove_dir);
    Ok(())
}
