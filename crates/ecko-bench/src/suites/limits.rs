//! What it costs each of the programs to run under limits that it never reaches.
//!
//! A case must be a function, so in every column the program's work is moved into one.

use std::fs;

use anyhow::Result;

use super::programs::{Row, compare};
use crate::job::{Job, Output, Tool};
use crate::race::Bench;
use crate::table::{print_heading, time_ratio};

const STEPS: u64 = 1_000_000_000_000;

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("limits", "each program's time with limits on, over its time without");
    println!("The command sets only a step limit. A host sets limits on steps, time and memory.");
    let has_host =
        Tool::Host.locate(&bench.ecko).inspect_err(|why| println!("No host: {why}")).is_ok();
    compare(bench, "plain ms", &["step limit", "ecko test", "in a host"], |program, bench| {
        let project = tempfile::tempdir()?;
        let (directory, text) = (project.path(), program.with_work_in("whole_run"));
        fs::write(directory.join("program.ecko"), format!("{text}whole_run()\n"))?;
        let test = format!("import std.test\n{text}test.case(\"ran\", whole_run)\n");
        fs::write(directory.join("program_test.ecko"), test)?;

        let plain = || Job::new(Tool::Ecko, directory, &["program.ecko"]);
        let jobs = [
            plain(),
            plain().with_env(vec![("ECKO_LIMIT_STEPS", STEPS.to_string())]),
            Job::new(Tool::Ecko, directory, &["test", "--no-capture"]).answering(printed),
        ];
        let mut row = Row::over_first(&bench.race(&program.name, &jobs)?);

        // The host is another binary, so it is compared with itself.
        let hosted = [&["--host=program.ecko"][..], &["--host=program.ecko", "--limited"]]
            .map(|args| Job::new(Tool::Host, directory, args));
        let samples = has_host.then(|| bench.race(&program.name, &hosted)).transpose()?;
        row.ratios.push(samples.map(|samples| time_ratio(&samples[1], &samples[0])));
        Ok(row)
    })
}

fn printed(output: &Output) -> Option<String> {
    let (printed, _) = output.stdout.split_once("  ok ran\n")?;
    printed.strip_prefix("program_test.ecko\n").map(str::to_owned)
}

/// The hidden options with which the command runs one script in an embedded engine.
#[cfg(feature = "host")]
#[derive(clap::Args)]
pub struct Host {
    #[arg(long = "host", hide = true)]
    script: Option<std::path::PathBuf>,
    #[arg(long, hide = true)]
    limited: bool,
}

#[cfg(feature = "host")]
impl Host {
    /// `None` if no script was named.
    pub fn run(&self) -> Option<Result<()>> {
        let script = self.script.as_ref()?;
        let mut builder = ecko::Engine::builder();
        if self.limited {
            let hour = std::time::Duration::from_secs(3600);
            builder = builder.max_steps(STEPS).max_time(hour).max_memory(1 << 30);
        }
        Some(builder.build().eval_file(script).map_err(anyhow::Error::from))
    }
}
