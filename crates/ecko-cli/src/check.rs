//! `ecko check`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ecko::{Diagnostic, Severity};
use ecko_project::{Graph, Purpose};
use rayon::prelude::*;

use crate::report::{self, FAILURE, SUCCESS};

#[derive(clap::Args)]
pub struct Options {
    /// Files or directories [default: the working directory]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

/// `graph` holds the modules that earlier files have imported.
fn check_file(graph: &mut Graph, path: &Path) -> Vec<Diagnostic> {
    let loaded = crate::sources::load(graph, path, Purpose::Check);
    let mut findings = loaded.map_or_else(|errors| errors, |module| module.findings());
    findings.sort_by_key(|finding| finding.severity == Severity::Warning);
    findings
}

pub fn check(options: &Options) -> u8 {
    if options.paths.iter().any(|path| path == "-") {
        return report::wrong_call(
            "standard input can't be checked, since imports start from a file's place; name a file",
        );
    }
    let files = match crate::sources::find(&options.paths) {
        Ok(files) => files,
        Err(message) => return report::wrong_call(message),
    };
    let check_all = |paths: &[PathBuf]| -> Vec<_> {
        let mut graph = Graph::default();
        paths.iter().flat_map(|path| check_file(&mut graph, path)).collect()
    };
    let mut findings = match files.len() {
        0 | 1 => check_all(&files),
        count => {
            let share = count.div_ceil(rayon::current_num_threads());
            files.par_chunks(share).flat_map_iter(check_all).collect()
        }
    };
    // A file's errors are found again by each file that imports it.
    let mut seen = HashSet::new();
    findings.retain(|finding| {
        seen.insert((finding.location.as_ref().map(ToString::to_string), finding.message.clone()))
    });

    let color = report::color();
    findings.iter().for_each(|finding| report::say(&(finding.render(color) + "\n")));
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    let warnings = findings.len() - errors;
    report::say(&format!("{} file(s): {errors} error(s), {warnings} warning(s)\n", files.len()));
    if errors > 0 || options.strict && warnings > 0 { FAILURE } else { SUCCESS }
}
