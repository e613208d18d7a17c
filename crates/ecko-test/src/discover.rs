//! Finds the test files.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use ecko_events::protocol::SCENARIO_ENDINGS;
use ecko_stdlib::MANIFEST;
use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;

use crate::stderr::say;

/// The endings of files that are tests because they lie below a `tests` directory.
/// The ending of the files that `ecko eval` runs, which are never tests.
pub const EVAL_ENDING: &str = "_eval.ecko";
const NEVER_ENTERED: [&str; 3] = ["vendor", "target", "node_modules"];
/// A tree with fewer entries is walked before threads could be started and stopped.
const SMALL_TREE: usize = 1500;

/// A file to run.
#[derive(Clone, Debug)]
pub(crate) struct TestFile {
    /// The path as reports show it: as typed, with `/` between its parts on every system.
    pub name: String,
    pub path: PathBuf,
    /// The path with links resolved, which is what makes two files the same.
    pub real_path: PathBuf,
}

impl TestFile {
    pub fn new(path: &Path, real_path: PathBuf) -> TestFile {
        let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
        let name = ecko_events::text::of_path(&path);
        TestFile { name, path, real_path }
    }
}

/// The test files at or below `paths`, in byte order and each once.
pub(crate) fn discover(paths: &[PathBuf]) -> Result<Vec<TestFile>, String> {
    let here = [PathBuf::from(".")];
    let mut files = Vec::new();
    for path in if paths.is_empty() { &here } else { paths } {
        let real_path = (path.canonicalize())
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        if real_path.is_dir() {
            files.extend(Search::new(path, real_path, path, &working_directory()).run()?);
        } else {
            files.push(TestFile::new(path, real_path));
        }
    }
    files.sort_unstable_by(|a, b| a.name.cmp(&b.name).then_with(|| a.path.cmp(&b.path)));
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.real_path.clone().into_os_string()));
    Ok(files)
}

/// The files that `ecko test` would run if it were started in `directory`.
pub fn test_files_in(directory: &Path) -> Result<Vec<PathBuf>, String> {
    let real_root = (directory.canonicalize())
        .map_err(|error| format!("cannot read {}: {error}", directory.display()))?;
    let search = Search::new(directory, real_root.clone(), Path::new("."), &real_root);
    Ok(search.run()?.into_iter().map(|file| file.path).collect())
}

/// With links resolved, like the real paths that it is compared with.
pub(crate) fn working_directory() -> PathBuf {
    Path::new(".").canonicalize().unwrap_or_default()
}

/// The real paths of what a run with these arguments searches.
pub(crate) fn searched(paths: &[PathBuf]) -> Vec<PathBuf> {
    let here = paths.is_empty().then(|| Path::new("."));
    paths.iter().map(PathBuf::as_path).chain(here).flat_map(Path::canonicalize).collect()
}

/// The Ecko files below `root` that are not tests.
pub(crate) fn modules(root: &Path) -> impl Iterator<Item = PathBuf> {
    let is_module = move |entry: &DirEntry| {
        entry.file_type().is_some_and(|kind| kind.is_file())
            && ends_with(entry.file_name(), ".ecko")
            && !ends_with(entry.file_name(), EVAL_ENDING)
            && !looks_like_test(entry.path().strip_prefix(root).unwrap_or(entry.path()))
    };
    let entries = WalkBuilder::new(root).standard_filters(false).filter_entry(is_wanted).build();
    entries.flatten().filter(is_module).map(DirEntry::into_path)
}

/// The directories that a search enters from `directory`.
pub(crate) fn entered_from(directory: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    let directories = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    directories.filter(|entry| is_entered(entry.file_name().as_ref())).map(|entry| entry.path())
}

/// Whether a search gets to the directory at `below` from where it starts.
pub fn is_entered(below: &Path) -> bool {
    below.iter().all(|name| !is_hidden(name) && !NEVER_ENTERED.iter().any(|never| name == *never))
}

/// Whether a search that came across `path` could take it for a test.
pub(crate) fn looks_like_test(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    !is_hidden(name) && (ends_with(name, "_test.ecko") || may_be_test(name) && has_tests_part(path))
}

/// The `tests` folder of a project that `path` lies in, for a command that was given in `here`.
/// Folders of that name above the project do not count.
pub(crate) fn tests_folder_of<'a>(path: &'a Path, here: &Path) -> Option<&'a Path> {
    let has_manifest = |directory: &&Path| directory.join(MANIFEST).is_file();
    let own_project = here.ancestors().find(has_manifest).filter(|root| path.starts_with(root));
    let is_root = |above: &&Path| match own_project {
        Some(root) => *above == root,
        None if above.ends_with("tests") => false,
        None => has_manifest(above) || above.join("tests").is_dir() || here.starts_with(above),
    };
    path.ancestors().take_while(|above| !is_root(above)).filter(|it| it.ends_with("tests")).last()
}

/// The search of one directory.
struct Search<'a> {
    root: &'a Path,
    real_root: PathBuf,
    root_in_tests: bool,
}

type Found = Result<TestFile, ignore::Error>;

impl<'a> Search<'a> {
    /// `typed` is how `root` is reached from the directory `here`.
    fn new(root: &'a Path, real_root: PathBuf, typed: &Path, here: &Path) -> Search<'a> {
        // A link called `tests` counts as one, and `tests/../src` is not below `tests`.
        let mut path = here.to_owned();
        for part in if typed.is_absolute() { &real_root } else { typed }.components() {
            match part {
                Component::ParentDir => _ = path.pop(),
                _ => path.push(part),
            }
        }
        let root_in_tests = tests_folder_of(&path, here).is_some()
            || [typed, &real_root].iter().any(|path| path.ends_with("tests"));
        Search { root, real_root, root_in_tests }
    }

    fn run(&self) -> Result<Vec<TestFile>, String> {
        // The walker would take a directory named `-` for stdin.
        let mut walk = WalkBuilder::new(Path::new(".").join(self.root));
        walk.standard_filters(false).filter_entry(is_wanted);

        let mut entries = walk.build();
        let mut found: Vec<Found> =
            entries.by_ref().take(SMALL_TREE).filter_map(|entry| self.judge(entry)).collect();
        if entries.next().is_some() {
            let all = Mutex::new(Vec::new());
            walk.build_parallel().run(|| {
                Box::new(|entry| {
                    if let Some(file) = self.judge(entry) {
                        all.lock().push(file);
                    }
                    WalkState::Continue
                })
            });
            found = all.into_inner();
        }

        let mut files = Vec::new();
        for result in found {
            match result {
                Ok(file) => files.push(file),
                Err(error) if self.hides_tests(&error) => {
                    return Err(format!("cannot search for tests: {error}"));
                }
                Err(error) => say(format_args!("warning: not searched: {error}")),
            }
        }
        Ok(files)
    }

    fn judge(&self, entry: Result<DirEntry, ignore::Error>) -> Option<Found> {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => return Some(Err(error)),
        };
        let name = entry.file_name();
        let (kind, path) = (entry.file_type()?, entry.path());
        if kind.is_dir() || !may_be_test(name) {
            return None;
        }
        let below = self.below_root(path);
        if !(ends_with(name, "_test.ecko") || self.root_in_tests || has_tests_part(below)) {
            return None;
        }
        let real_path = match kind.is_symlink() {
            // A broken link stays, so that it fails as a file instead of vanishing.
            true => path.canonicalize().unwrap_or_else(|_| path.to_owned()),
            false => self.real_root.join(below),
        };
        (kind.is_file() || kind.is_symlink() && !real_path.is_dir())
            .then(|| Ok(TestFile::new(path, real_path)))
    }

    /// Whether the directory that could not be read is one where tests are expected.
    fn hides_tests(&self, error: &ignore::Error) -> bool {
        match error {
            ignore::Error::WithDepth { err, .. } => self.hides_tests(err),
            ignore::Error::WithPath { path, .. } => {
                let below = self.below_root(path);
                self.root_in_tests || below.as_os_str().is_empty() || has_tests_part(below)
            }
            _ => true,
        }
    }

    fn below_root<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(Path::new(".").join(self.root)).unwrap_or(path)
    }
}

fn is_wanted(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let is_dir = entry.file_type().is_some_and(|kind| kind.is_dir());
    if is_dir { is_entered(name.as_ref()) } else { !is_hidden(name) }
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn may_be_test(name: &OsStr) -> bool {
    [".ecko"].iter().chain(&SCENARIO_ENDINGS).any(|ending| ends_with(name, ending))
        && !ends_with(name, EVAL_ENDING)
}

fn ends_with(name: &OsStr, ending: &str) -> bool {
    name.as_encoded_bytes().ends_with(ending.as_bytes())
}

fn has_tests_part(path: &Path) -> bool {
    path.iter().any(|part| part == "tests")
}
