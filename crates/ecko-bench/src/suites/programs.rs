//! Each program beside its twins in other languages.

use anyhow::Result;

use crate::job::{Job, Sample, Tool};
use crate::program::Program;
use crate::race::Bench;
use crate::table::{geometric_mean, millis, print_heading, print_row, time_ratio, times};

const PEERS: [Tool; 2] = [Tool::LuaJit, Tool::Lua];
/// These run only when `--peers` names them, since they would triple the suite's time.
const FURTHER_PEERS: [Tool; 3] = [Tool::Luau, Tool::Python, Tool::Rhai];

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("programs", "whole processes, with LuaJIT's compiler off");
    let further = if bench.peers.is_some() { &FURTHER_PEERS[..] } else { &[] };
    let tools = bench.contenders(&[&PEERS, further].concat());
    println!("A peer's column is its time over Ecko's: above 1x, Ecko is ahead.");
    let peers: Vec<String> = tools[1..].iter().map(|peer| format!("{peer:?}")).collect();
    compare(bench, "Ecko ms", &peers, |program, bench| {
        let jobs: Vec<Job> = tools.iter().filter_map(|&tool| program.job(tool)).collect();
        let samples = bench.race(&program.name, &jobs)?;
        let ratio = |&peer: &Tool| {
            let turn = jobs.iter().position(|job| job.tool == peer)?;
            Some(time_ratio(&samples[turn], &samples[0]))
        };
        Ok(Row { base: millis(&samples[0]), ratios: tools[1..].iter().map(ratio).collect() })
    })
}

/// One program's figure, and a ratio for each column in which it takes part.
pub struct Row {
    pub base: String,
    pub ratios: Vec<Option<f64>>,
}

impl Row {
    /// The first sample's time, and each other's as a multiple of it.
    pub fn over_first(samples: &[Sample]) -> Row {
        let ratios = samples[1..].iter().map(|sample| Some(time_ratio(sample, &samples[0])));
        Row { base: millis(&samples[0]), ratios: ratios.collect() }
    }
}

/// Prints a row for each selected program, and the means of the kernels, the applications and all.
pub fn compare(
    bench: &Bench,
    base: &str,
    columns: &[impl AsRef<str>],
    measure: impl Fn(&Program, &Bench) -> Result<Row>,
) -> Result<()> {
    print_row("", [base].into_iter().chain(columns.iter().map(AsRef::as_ref)));
    // A kernel runs for longer than an application, so fewer turns give as steady a figure.
    let briefly = Bench { rounds: bench.rounds.div_ceil(2), ..bench.clone() };
    let (mut kernels, mut applications) = (Vec::new(), Vec::new());
    for program in Program::selected(bench)? {
        let (rows, bench) = match program.is_application() {
            true => (&mut applications, bench),
            false => (&mut kernels, &briefly),
        };
        let Row { base, ratios } = measure(&program, bench)?;
        print_ratios(&program.name, base, ratios.iter().copied());
        rows.push(ratios);
    }
    if !kernels.is_empty() && !applications.is_empty() {
        print_means("kernels", &kernels);
        print_means("applications", &applications);
    }
    print_means("all", &[kernels, applications].concat());
    Ok(())
}

/// A column has a mean only if every one of the rows takes part in it.
fn print_means(group: &str, rows: &[Vec<Option<f64>>]) {
    let [first, _, ..] = rows else { return };
    let mean = |column: usize| {
        let ratios: Vec<f64> = rows.iter().map(|row| row[column]).collect::<Option<_>>()?;
        Some(geometric_mean(ratios.into_iter()))
    };
    print_ratios(&format!("geometric mean, {group}"), String::new(), (0..first.len()).map(mean));
}

fn print_ratios(name: &str, base: String, ratios: impl Iterator<Item = Option<f64>>) {
    print_row(name, [base].into_iter().chain(ratios.map(|ratio| ratio.map_or("-".into(), times))));
}
