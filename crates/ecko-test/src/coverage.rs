//! Holds the points that the tests reached against all those in the project's other files.
//!
//! A count here is a number of test files: a probe reports only the first time it is reached.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use ecko_events::observation::Mark;
use ecko_harness::Outline;
use ecko_report::Covered;
use ecko_stdlib::MANIFEST;

use crate::discover;
use crate::observed::Observed;

/// Every file that is not a test in the projects that `paths` are in, in order.
pub(crate) fn measure(paths: &[PathBuf], tests: &HashMap<PathBuf, Observed>) -> Vec<Covered> {
    let here = discover::working_directory();
    let files = project_files(paths);

    let mut counts: HashMap<&Path, HashMap<Mark, usize>> = HashMap::new();
    for (path, marks) in tests.values().flat_map(|test| &test.reached) {
        let counts = counts.entry(path).or_default();
        marks.iter().for_each(|mark| *counts.entry(*mark).or_default() += 1);
    }
    let cover = |path: &PathBuf| {
        let name = ecko_events::text::of_path(path.strip_prefix(&here).unwrap_or(path));
        cover(name, path, counts.get(path.as_path()))
    };
    files.iter().filter(|path| !tests.contains_key(*path)).map(cover).collect()
}

/// The files that do not look like tests, in the projects that `paths` are in.
pub(crate) fn project_files(paths: &[PathBuf]) -> BTreeSet<PathBuf> {
    let (here, searched) = (discover::working_directory(), discover::searched(paths));
    let roots: BTreeSet<_> = searched.iter().map(|path| project_of(path, &here)).collect();
    roots.into_iter().flat_map(discover::modules).collect()
}

/// The nearest directory with a manifest, or else the working directory, if `path` is below that.
fn project_of<'a>(path: &'a Path, here: &'a Path) -> &'a Path {
    let with_manifest = path.ancestors().find(|above| above.join(MANIFEST).is_file());
    // Its files would all pass for tests, if a `tests` above its own project were searched as well.
    let is_apart = |below: &Path| {
        below.iter().any(|part| part == "tests") && discover::tests_folder_of(path, here).is_none()
    };
    let start =
        if path.strip_prefix(here).is_ok_and(|below| !is_apart(below)) { here } else { path };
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
    let outline = match Outline::of(path) {
        Ok(outline) => outline,
        Err(why) => return Covered { remark: Some(format!("not counted: {why}")), ..covered },
    };
    let count = |mark: Mark| counts.and_then(|counts| counts.get(&mark)).map_or(0, |n| *n);
    let mut note_line = |line: usize, count: usize| {
        let most = covered.lines.entry(line).or_default();
        *most = count.max(*most);
    };
    for (line, start) in outline.starts {
        note_line(line, count(start));
    }
    for (line, ways) in outline.decisions {
        let ways: Vec<_> = ways.into_iter().map(count).collect();
        note_line(line, ways.iter().copied().max().unwrap_or(0));
        covered.decisions.push((line, ways));
    }
    for (line, name, entry) in outline.functions {
        note_line(line, count(entry));
        covered.functions.push((line, name, count(entry)));
    }
    covered
}
