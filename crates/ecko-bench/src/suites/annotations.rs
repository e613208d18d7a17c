//! What annotations cost each of the programs.

use std::fs;

use anyhow::Result;

use super::programs::{Row, compare};
use crate::job::{Job, Tool};
use crate::race::Bench;
use crate::table::print_heading;

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("annotations", "each program with its annotations, over the same without");
    compare(bench, "plain ms", &["annotated"], |program, bench| {
        let directory = tempfile::tempdir()?;
        fs::write(directory.path().join("plain.ecko"), program.without_annotations()?)?;
        fs::write(directory.path().join("annotated.ecko"), program.text())?;
        let jobs = ["plain.ecko", "annotated.ecko"]
            .map(|file| Job::new(Tool::Ecko, directory.path(), &[file]));
        Ok(Row::over_first(&bench.race(&program.name, &jobs)?))
    })
}
