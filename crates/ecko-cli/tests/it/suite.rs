//! Runs the language's own suite, which is written in Ecko.

use std::path::Path;

use crate::project::{Project, Run};

#[test]
fn the_suite_in_tests_passes() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let project = Project::new();
    let mut command = project.ecko(&["test", "tests", "--jobs", "2", "--format", "short"]);
    Run::of(command.current_dir(root)).exits(0);
}
