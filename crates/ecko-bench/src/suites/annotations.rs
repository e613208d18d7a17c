//! What annotations cost each of the programs. `programs/annotated` has a twin of every one.

use anyhow::Result;

use super::programs;
use crate::job::{Job, Tool};
use crate::race::Bench;
use crate::table::{geometric_mean, millis, print_heading, print_row, time_ratio, times};

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("annotations", "each program without annotations, and fully annotated");
    print_row("", ["plain ms", "annotated ms", "ratio"]);
    let directory = programs::directory();
    let mut ratios = Vec::new();
    for name in programs::program_names(&directory)?.iter().filter(|name| bench.selects(name)) {
        let jobs = [format!("{name}.ecko"), format!("annotated/{name}.ecko")]
            .map(|file| Job::new(Tool::Ecko, &directory, &[file]));
        let samples = bench.race(name, &jobs)?;
        let ratio = time_ratio(&samples[1], &samples[0]);
        print_row(name, [millis(&samples[0]), millis(&samples[1]), times(ratio)]);
        ratios.push(ratio);
    }
    if ratios.len() > 1 {
        print_row("geometric mean", ["", "", &times(geometric_mean(ratios.into_iter()))]);
    }
    Ok(())
}
