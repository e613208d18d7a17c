//! What measuring coverage costs each of the programs.

use std::fs;

use anyhow::{Result, ensure};

use super::programs::{Row, compare};
use crate::job::{Job, Output, Tool};
use crate::race::Bench;
use crate::table::print_heading;

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("coverage", "each program imported by a test, without and with coverage");
    compare(bench, "plain ms", &["covered"], |program, bench| {
        let (name, project) = (&program.name, tempfile::tempdir()?);
        fs::write(project.path().join("program.ecko"), program.text())?;
        let test = "import std.test\nimport \"program.ecko\"\ntest.case(\"ran\", fn() null)\n";
        fs::write(project.path().join("program_test.ecko"), test)?;
        let jobs = [&["test"][..], &["test", "--report", "lcov:lcov.info"]]
            .map(|args| Job::new(Tool::Ecko, project.path(), args).answering(printed));
        let samples = bench.race(name, &jobs)?;
        let report = fs::read_to_string(project.path().join("lcov.info"))?;
        ensure!(report.contains("\nLH:") && !report.contains("\nLH:0"), "{name}: nothing covered");
        Ok(Row::over_first(&samples))
    })
}

fn printed(output: &Output) -> Option<String> {
    output.stdout.split_once("  ok ran\n").map(|(printed, _)| printed.to_owned())
}
