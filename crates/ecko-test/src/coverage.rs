//! Holds the points that the tests reached against all those in the project's other files.
//!
//! A count here is a number of test files: a probe reports only the first time it is reached.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use ecko::Source;
use ecko::stdlib::MANIFEST;
use ecko_eval::probes::{Outline, Point};

use crate::discover;
use crate::observed::{Mark, Observed};

/// The coverage of one file.
pub(crate) struct Covered {
    /// From the working directory, if it lies below that.
    pub name: String,
    /// Each line on which something starts, and its count.
    pub lines: BTreeMap<usize, usize>,
    /// The line of each `if` and `match`, and the count for each way through it.
    pub decisions: Vec<(usize, Vec<usize>)>,
    /// Each named function's line, a name that no other in the file has, and its count.
    pub functions: Vec<(usize, String, usize)>,
    pub remark: Option<String>,
}

/// So many of so many.
#[derive(Clone, Copy, Default)]
pub(crate) struct Share {
    pub hit: usize,
    pub all: usize,
}

impl Share {
    pub fn of(counts: impl Iterator<Item = usize>) -> Share {
        counts.fold(Share::default(), |Share { hit, all }, count| Share {
            hit: hit + usize::from(count > 0),
            all: all + 1,
        })
    }
}

impl Covered {
    pub fn line_counts(&self) -> impl Iterator<Item = usize> {
        self.lines.values().copied()
    }

    pub fn branch_counts(&self) -> impl Iterator<Item = usize> {
        self.decisions.iter().flat_map(|(_, ways)| ways).copied()
    }
}

/// Every file that is not a test in the projects that `paths` are in, in order.
pub(crate) fn measure(paths: &[PathBuf], tests: &HashMap<PathBuf, Observed>) -> Vec<Covered> {
    let here = discover::working_directory();
    let searched = discover::searched(paths);
    let roots: BTreeSet<_> = searched.iter().map(|path| project_of(path, &here)).collect();
    let files: BTreeSet<_> = roots.into_iter().flat_map(discover::modules).collect();

    let mut counts: HashMap<&Path, HashMap<Mark, usize>> = HashMap::new();
    for (path, marks) in tests.values().flat_map(|test| &test.reached) {
        let counts = counts.entry(path).or_default();
        marks.iter().for_each(|mark| *counts.entry(*mark).or_default() += 1);
    }
    let cover = |path: &PathBuf| {
        let name = crate::text::of_path(path.strip_prefix(&here).unwrap_or(path));
        cover(name, path, counts.get(path.as_path()))
    };
    files.iter().filter(|path| !tests.contains_key(*path)).map(cover).collect()
}

/// The nearest directory with a manifest, or else the working directory, if `path` is below that.
fn project_of<'a>(path: &'a Path, here: &'a Path) -> &'a Path {
    let with_manifest = path.ancestors().find(|above| above.join(MANIFEST).is_file());
    let start = if path.starts_with(here) { here } else { path };
    (with_manifest.or_else(|| discover::tests_folder_of(start, here)?.parent()))
        .or_else(|| start.ancestors().find(|above| above.is_dir()))
        .unwrap_or(here)
}

fn cover(name: String, path: &Path, counts: Option<&HashMap<Mark, usize>>) -> Covered {
    let mut covered = Covered {
        name,
        lines: BTreeMap::new(),
        decisions: Vec::new(),
        functions: Vec::new(),
        remark: counts.is_none().then(|| "no test imports it".to_owned()),
    };
    let (source, outline) = match outline(path) {
        Ok(parsed) => parsed,
        Err(why) => return Covered { remark: Some(format!("not counted: {why}")), ..covered },
    };
    let count =
        |point: Point| counts.and_then(|counts| counts.get(&point.into())).map_or(0, |n| *n);
    let mut note_line = |offset: u32, count: usize| {
        let line = source.line(offset);
        let most = covered.lines.entry(line).or_default();
        *most = count.max(*most);
        line
    };
    for span in outline.starts {
        note_line(span.start, count(Point::Start(span)));
    }
    for (span, ways) in outline.decisions {
        let ways: Vec<_> = ways.into_iter().map(count).collect();
        let line = note_line(span.start, ways.iter().copied().max().unwrap_or(0));
        covered.decisions.push((line, ways));
    }
    let mut names = HashSet::new();
    for (span, entry) in outline.functions {
        let (line, name) = (note_line(span.start, count(entry)), source.slice(span));
        let name = match names.insert(name) {
            true => name.to_owned(),
            false => format!("{name}:{line}:{}", source.column(span.start)),
        };
        covered.functions.push((line, name, count(entry)));
    }
    covered
}

fn outline(path: &Path) -> Result<(std::sync::Arc<Source>, Outline), String> {
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    let source = Source::decode("it", &bytes).map_err(|error| error.message)?;
    let (file, errors) = ecko_syntax::parse(&source, ecko_syntax::DEFAULT_MAX_DEPTH);
    match errors.first() {
        Some(error) => {
            let line = error.location.as_ref().map_or(1, |location| location.line());
            Err(format!("syntax error on line {line}"))
        }
        None => Ok((source, Outline::of(&file))),
    }
}
