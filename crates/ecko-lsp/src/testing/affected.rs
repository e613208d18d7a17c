//! Which test files an order means, and where they run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ecko_project::MANIFEST;

use super::{Cause, Job, Order};
use crate::project::builder;

pub(super) fn jobs(Order { file, folder, cause }: Order) -> Result<Vec<Job>, String> {
    let files = match cause {
        Cause::Asked(_) => vec![file],
        Cause::Saved => {
            let Ok(saved) = file.canonicalize() else { return Ok(Vec::new()) };
            let root = folder.as_deref().unwrap_or_else(|| project_of(&file, None));
            let mut files = ecko_test::test_files_in(root)?;
            files.retain(|test| is_affected(test, &saved));
            files
        }
    };
    let mut projects = BTreeMap::<PathBuf, BTreeSet<PathBuf>>::new();
    for file in files {
        projects.entry(project_of(&file, folder.as_deref()).to_owned()).or_default().insert(file);
    }
    let job = |(directory, files)| Job { directory, files, cause: cause.clone() };
    Ok(projects.into_iter().map(job).collect())
}

/// The directory in which someone would type `ecko test` to run `file`.
fn project_of<'a>(file: &'a Path, folder: Option<&'a Path>) -> &'a Path {
    let mut above = file.ancestors().skip(1);
    let with_manifest = above.clone().find(|directory| directory.join(MANIFEST).is_file());
    let with_tests = above.find(|directory| directory.ends_with("tests")).and_then(Path::parent);
    with_manifest.or(folder).or(with_tests).or(file.parent()).unwrap_or(file)
}

fn is_affected(test: &Path, saved: &Path) -> bool {
    if test.canonicalize().is_ok_and(|test| test == saved) {
        return true;
    }
    // The imports of a file that does not compile are not known. Trying it runs none of its code.
    ecko_test::imports_of(test, builder())
        .is_none_or(|files| files.iter().any(|file| file == saved))
}
