//! Finds and loads the Ecko files that a command is to work on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecko::Diagnostic;
use ecko_project::{Graph, Module, Purpose};

use crate::report;

/// Each file in `paths`, and each `*.ecko` below a directory there, in order and once each. With no
/// path, the working directory is searched.
pub fn find(paths: &[PathBuf]) -> Result<Vec<PathBuf>, String> {
    let mut found = Vec::new();
    for root in paths.iter().cloned().chain(paths.is_empty().then(|| ".".into())) {
        root.metadata().map_err(|error| format!("can't read {}: {error}", root.display()))?;
        for path in ecko_test::source_files(&root) {
            let path = path?;
            found.push(path.strip_prefix(".").unwrap_or(&path).to_owned());
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}

/// The module of the file at `path`, as a run of it would load it.
pub fn load(
    graph: &mut Graph,
    path: &Path,
    purpose: Purpose,
) -> Result<Arc<Module>, Vec<Diagnostic>> {
    let builder = crate::run::builder().program(Some(path));
    let builder = builder.map_err(|error| error.diagnostics().to_vec())?;
    if purpose != Purpose::Run {
        graph.describe_host_of(Some(path)).map_err(|fault| vec![Diagnostic::error(fault)])?;
    }
    let source = ecko_project::read_source(path).map_err(|error| vec![error.into()])?;
    Ok(builder.load(graph, source, Some(path), purpose))
}

/// [`load`], which reports the errors of a module that could not run.
pub fn load_sound(graph: &mut Graph, path: &Path, purpose: Purpose) -> Option<Arc<Module>> {
    let errors = match load(graph, path, purpose) {
        Ok(module) if module.is_sound() => return Some(module),
        Ok(module) => module.findings(),
        Err(errors) => errors,
    };
    errors.iter().for_each(|error| report::say(&(error.render(report::color()) + "\n")));
    None
}
