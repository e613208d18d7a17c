//! Running one contender once.

use std::ffi::{OsStr, OsString};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use wait4::Wait4;

/// A program that takes part in a benchmark.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Tool {
    #[value(skip)]
    Ecko,
    /// This command, as a Rust program that embeds Ecko.
    #[value(skip)]
    Host,
    #[value(name = "luajit")]
    LuaJit,
    Lua,
    Luau,
    Python,
    Rhai,
    Bun,
    FastCheck,
    Find,
    Mutmut,
}

impl Tool {
    /// Where the peer is installed, or what to install.
    pub fn locate(self, ecko: &Path) -> Result<PathBuf> {
        let command = match self {
            Tool::Ecko => return Ok(ecko.to_owned()),
            Tool::Host => {
                ensure!(cfg!(feature = "host"), "build with `--features host`");
                return Ok(std::env::current_exe()?);
            }
            Tool::Rhai => {
                ensure!(cfg!(feature = "rhai"), "build with `--features rhai`");
                return Ok(std::env::current_exe()?);
            }
            Tool::LuaJit => "luajit",
            Tool::Lua => "lua5.4",
            Tool::Luau => "luau",
            Tool::Python => "python3.14",
            Tool::Bun => "bun",
            Tool::FastCheck => {
                let finds = Command::new("node").args(["-e", "require('fast-check')"]).output();
                let is_there = finds.is_ok_and(|output| output.status.success());
                ensure!(is_there, "no `node` with `fast-check` on its NODE_PATH");
                "node"
            }
            Tool::Find => "find",
            Tool::Mutmut => "mutmut",
        };
        which::which(command).with_context(|| format!("no `{command}` on the PATH"))
    }
}

/// What to run, and how to read its outcome.
pub struct Job {
    pub tool: Tool,
    args: Vec<OsString>,
    directory: PathBuf,
    env: Vec<(&'static str, String)>,
    times_itself: bool,
    answer: fn(&Output) -> Option<String>,
}

pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

pub struct Sample {
    pub time: Duration,
    pub peak_bytes: u64,
    /// What contenders that did the same work must agree on.
    pub answer: String,
}

impl Job {
    /// By default the whole process is timed, and its answer is what it prints.
    pub fn new(tool: Tool, directory: &Path, args: &[impl AsRef<OsStr>]) -> Job {
        Job {
            tool,
            args: args.iter().map(OsString::from).collect(),
            directory: directory.to_owned(),
            env: Vec::new(),
            times_itself: false,
            answer: |output| Some(output.stdout.clone()),
        }
    }

    pub fn with_env(self, env: Vec<(&'static str, String)>) -> Job {
        Job { env, ..self }
    }

    /// For a script that leaves out its set-up, and prints its own nanoseconds as its last line.
    pub fn timing_itself(self) -> Job {
        Job { times_itself: true, ..self }
    }

    /// For a program that words its answer in a way of its own.
    pub fn answering(self, answer: fn(&Output) -> Option<String>) -> Job {
        Job { answer, ..self }
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.args(&self.args).current_dir(&self.directory).stdin(Stdio::null());
        command.envs(self.env.clone());
        command
    }

    pub fn run(&self, program: &Path, cpu: bool) -> Result<Sample> {
        // Files rather than pipes: nothing has to be drained while the clock runs.
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = self.command(program);
        command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        #[cfg(unix)]
        keep_own_memory_out(&mut command);

        let start = Instant::now();
        let ended = command.spawn()?.wait4()?;
        let elapsed = start.elapsed();

        let mut output = Output { stdout: read_back(stdout)?, stderr: read_back(stderr)? };
        ensure!(ended.status.success(), "{}\n{}{}", ended.status, output.stdout, output.stderr);
        let time = if self.times_itself {
            let (answer, nanos) = output.stdout.trim_end().rsplit_once('\n').context("no time")?;
            let time = Duration::from_nanos(nanos.parse()?);
            output.stdout.truncate(answer.len());
            time
        } else if cpu {
            ended.rusage.utime + ended.rusage.stime
        } else {
            elapsed
        };
        let answer = (self.answer)(&output)
            .with_context(|| format!("no answer in\n{}{}", output.stdout, output.stderr))?;
        Ok(Sample { time, peak_bytes: ended.rusage.maxrss, answer })
    }
}

fn read_back(mut file: std::fs::File) -> Result<String> {
    let mut text = String::new();
    file.rewind()?;
    file.read_to_string(&mut text)?;
    Ok(text)
}

/// A child made by `posix_spawn` borrows this process's memory until it starts, and Linux then
/// counts our peak as its own. Any `pre_exec` hook makes the standard library fork instead.
#[cfg(unix)]
#[allow(unsafe_code)]
fn keep_own_memory_out(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: the hook does nothing, so it is safe to run between fork and exec.
    unsafe { command.pre_exec(|| Ok(())) };
}
