//! `ecko check`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ecko::{Diagnostic, Severity};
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

fn check_file(path: &Path) -> Vec<Diagnostic> {
    match crate::run::builder().program(Some(path)) {
        Ok(builder) => builder.build().check_file(path),
        Err(error) => error.diagnostics().to_vec(),
    }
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
    let mut findings: Vec<_> = match &files[..] {
        [only] => check_file(only),
        _ => files.par_iter().flat_map_iter(|path| check_file(path)).collect(),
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
