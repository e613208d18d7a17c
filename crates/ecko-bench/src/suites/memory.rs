//! The memory that each of the programs takes, above that of a script that does nothing.
//!
//! The figure is anonymous resident memory: heap, stacks and written data. The peak that the kernel
//! keeps would also count pages of the binary, which processes share and which grow with the code
//! that a program calls. So the figure is sampled as the program runs, which needs Linux.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::job::{Job, Tool};
use crate::program::Program;
use crate::race::Bench;
use crate::table::{print_heading, print_row};

const INTERVAL: Duration = Duration::from_micros(500);

/// An empty script would end before it was sampled, so these count for a while.
const IDLE_ECKO: &str = "mut n = 0\nwhile n < 20000000 { n += 1 }";
const IDLE_LUA: &str = "local n = 0\nwhile n < 20000000 do n = n + 1 end";

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("memory", "peak anonymous memory, which leaves out the pages of the binary");
    if !cfg!(target_os = "linux") {
        println!("This suite needs Linux.");
        return Ok(());
    }
    if !bench.contenders(&[Tool::Lua]).contains(&Tool::Lua) {
        return Ok(());
    }
    let directory = tempfile::tempdir()?;
    let idle = |tool, file, text| {
        fs::write(directory.path().join(file), text)?;
        peak_kilobytes(bench, &Job::new(tool, directory.path(), &[file]))
    };
    let idle_ecko = idle(Tool::Ecko, "idle.ecko", IDLE_ECKO)?;
    let idle_lua = idle(Tool::Lua, "idle.lua", IDLE_LUA)?;
    println!("An idle script holds {idle_ecko} kB in Ecko and {idle_lua} kB in Lua. Above that:");
    print_row("", ["Ecko kB", "Lua kB", "difference"]);
    let mut rows = Vec::new();
    for program in Program::selected(bench)? {
        let peak = |tool| {
            let job = program.job(tool).context("it has no Lua twin")?;
            peak_kilobytes(bench, &job)
                .with_context(|| format!("{}: {tool:?} failed", program.name))
        };
        let (ecko, lua) = (peak(Tool::Ecko)? - idle_ecko, peak(Tool::Lua)? - idle_lua);
        print_memory(&program.name, ecko, lua);
        rows.push((ecko, lua));
    }
    print_memory("total", rows.iter().map(|row| row.0).sum(), rows.iter().map(|row| row.1).sum());
    let no_higher = rows.iter().filter(|(ecko, lua)| ecko <= lua).count();
    println!("Ecko's is no higher than Lua's in {no_higher} of {}.", rows.len());
    println!("A figure moves by a page or two between runs, with where the stack is placed.");
    Ok(())
}

fn print_memory(name: &str, ecko: i64, lua: i64) {
    print_row(name, [ecko.to_string(), lua.to_string(), format!("{:+}", ecko - lua)]);
}

/// One run is enough: the machine's load does not change what a program allocates.
fn peak_kilobytes(bench: &Bench, job: &Job) -> Result<i64> {
    let mut child = job.command(&job.tool.locate(&bench.ecko)?).stdout(Stdio::null()).spawn()?;
    let totals = format!("/proc/{}/smaps_rollup", child.id());
    let mut peak = None;
    loop {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{status}");
            return peak.context("it ended before its memory could be read");
        }
        std::thread::sleep(INTERVAL);
        peak = peak.max(anonymous_kibibytes(Path::new(&totals)).map(|size| size * 1024 / 1000));
    }
}

/// `None` once the process is ending.
fn anonymous_kibibytes(totals: &Path) -> Option<i64> {
    let text = fs::read_to_string(totals).ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix("Anonymous:"))?;
    line.split_whitespace().next()?.parse().ok()
}
