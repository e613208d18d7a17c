//! The benchmark command: `cargo run --release -p ecko-bench -- [SUITE] [FILTER]`.
//!
//! Every contender is a process of its own, except in the `embedding` suite. Only the features
//! `host` and `embedding` link Ecko. Each suite prints ratios from one run on one machine.

mod job;
mod program;
mod race;
mod server;
mod suites;
mod table;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use crate::race::Bench;
use crate::suites::Suite;

/// Times Ecko beside its peers, and checks that their outputs agree.
#[derive(Parser)]
struct Args {
    /// The suite to run; all of them if omitted
    suite: Option<Suite>,
    /// Run only the rows whose name contains this text
    filter: Option<String>,
    /// Use this binary instead of building the release one
    #[arg(long, value_name = "PATH")]
    ecko: Option<PathBuf>,
    /// How many turns each contender gets; its best one counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Compare processes by CPU time instead of elapsed time, for a busy machine
    #[arg(long)]
    cpu: bool,
    /// Run only these peers, such as `luajit,python`
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    peers: Option<Vec<job::Tool>>,
    #[cfg(feature = "rhai")]
    #[arg(long, hide = true)]
    run_rhai: Option<PathBuf>,
    #[cfg(feature = "host")]
    #[command(flatten)]
    host: suites::limits::Host,
}

fn main() -> Result<()> {
    let args = Args::parse();
    #[cfg(feature = "rhai")]
    if let Some(script) = args.run_rhai {
        return run_rhai(script);
    }
    #[cfg(feature = "host")]
    if let Some(outcome) = args.host.run() {
        return outcome;
    }
    let ecko = match args.ecko {
        Some(path) => path.canonicalize().with_context(|| format!("no {}", path.display()))?,
        None if matches!(args.suite, Some(Suite::Embedding)) => PathBuf::new(),
        None => build_ecko()?,
    };
    let bench = Bench {
        ecko,
        filter: args.filter.unwrap_or_default(),
        rounds: args.rounds,
        cpu: args.cpu,
        peers: args.peers,
    };
    let suites = args.suite.as_ref().map_or(Suite::value_variants(), std::slice::from_ref);
    suites.iter().try_for_each(|suite| suite.run(&bench))
}

fn build_ecko() -> Result<PathBuf> {
    let status = Command::new(env!("CARGO"))
        .args(["build", "--release", "-p", "ecko-cli"])
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")))
        .status()?;
    ensure!(status.success(), "building ecko failed");
    let this = std::env::current_exe()?;
    let target = this.ancestors().nth(2).context("cannot find the target directory")?;
    Ok(target.join("release/ecko").with_extension(std::env::consts::EXE_EXTENSION))
}

#[cfg(feature = "rhai")]
fn run_rhai(script: PathBuf) -> Result<()> {
    let mut engine = rhai::Engine::new();
    engine.set_max_call_levels(2000).set_max_expr_depths(128, 128);
    engine.run_file(script).map_err(|error| anyhow::anyhow!("{error}"))
}
