//! The time from a save to its verdict under `ecko test --watch`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::projects::{CASES_PER_FILE, Language, Project};
use super::runner::IN_PARALLEL;
use crate::job::{Job, Tool};
use crate::race::Bench;
use crate::table::{print_heading, print_row};

const FILES: usize = 200;
const SAVES: usize = 100;
/// A save without a verdict by then has been missed.
const PATIENCE: Duration = Duration::from_secs(20);

pub fn run(bench: &Bench) -> Result<()> {
    print_heading("watch", "ms from a save to the summary line");
    print_row("", ["median", "95th", "slowest"]);
    separate_modules(bench)?;
    let mut projects = Project::ALL.iter().filter(|(name, _)| bench.selects(name));
    projects.try_for_each(|(name, project)| shared_modules(bench, name, project))
}

fn print_times(row: &str, mut times: Vec<Duration>) {
    times.sort_unstable();
    let millis = |percent: usize| {
        format!("{:.2}", times[(times.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1e3)
    };
    print_row(row, [50, 95, 100].map(millis));
}

/// Saves of a test file, and of the module that they all reach, beside runs that are not watched.
fn shared_modules(bench: &Bench, name: &str, project: &Project) -> Result<()> {
    println!("{name}");
    let scratch = tempfile::tempdir()?;
    let (root, language) = (scratch.path().join("project"), Language::Ecko);
    project.write(&root, language)?;
    let watcher = Watcher::start(bench, &root, &scratch.path().join("cache"))?;
    watcher.verdict(project.test_files, "case 0")?;
    let save = |path: String, text: String, files: usize, case: &str| {
        let began = Instant::now();
        fs::write(root.join(path), text)?;
        Ok(watcher.verdict(files, case)? - began)
    };

    let mut random = fastrand::Rng::with_seed(7);
    let save_test = |number| {
        let (file, case) = (random.usize(..project.test_files), format!("save {number}"));
        let text = project.tests(language, file).replace("case 1\"", &format!("{case}\""));
        save(language.test_path(file), text, 1, &case)
    };
    print_times("  a test file", (0..SAVES).map(save_test).collect::<Result<_>>()?);

    let whole = Job::new(Tool::Ecko, &root, &IN_PARALLEL);
    let (mut saves, mut runs) = (Vec::new(), Vec::new());
    for round in 0..bench.rounds * 2 {
        let text = format!("{}# Save {round}.\n", project.module(language, 0));
        saves.push(save(language.module_path(0), text, project.test_files, "case 0")?);
        runs.push(whole.run(&bench.ecko, false)?.time);
    }
    print_times("  the shared module", saves);
    print_times("  a whole run, unwatched", runs);
    Ok(())
}

/// Saves of modules that have one test file each.
fn separate_modules(bench: &Bench) -> Result<()> {
    let name = format!("{FILES} files with a module each");
    if !bench.selects(&name) {
        return Ok(());
    }
    println!("{name}");
    let scratch = tempfile::tempdir()?;
    let project = scratch.path().join("project");
    fs::create_dir_all(project.join("tests"))?;
    for file in 0..FILES {
        fs::write(project.join(format!("m{file}.ecko")), module("first"))?;
        fs::write(project.join(format!("tests/m{file}_test.ecko")), tests(file))?;
    }
    let watcher = Watcher::start(bench, &project, &scratch.path().join("cache"))?;
    watcher.verdict(FILES, "first")?;

    let mut random = fastrand::Rng::with_seed(7);
    for (kind, by_rename) in [("in place", false), ("by rename", true)] {
        let mut times = Vec::new();
        for save in 0..SAVES {
            let path = project.join(format!("m{}.ecko", random.usize(..FILES)));
            let (draft, version) = (path.with_extension("tmp"), format!("{kind} {save}"));
            let began = Instant::now();
            fs::write(if by_rename { &draft } else { &path }, module(&version))?;
            if by_rename {
                fs::rename(&draft, &path)?;
            }
            times.push(watcher.verdict(1, &version)? - began);
        }
        print_times(&format!("  a module, {kind}"), times);
    }
    Ok(())
}

fn module(version: &str) -> String {
    format!("export let version = \"{version}\"\nexport fn double(n) = n * 2\n")
}

/// The first case is named after the module's version, which ties a report to its save.
fn tests(file: usize) -> String {
    let case = |n: usize| {
        let name = if n == 0 { "m.version".to_owned() } else { format!("\"doubles {n}\"") };
        format!("test.case({name}, fn() test.eq(m.double({n}), {}))\n", n * 2)
    };
    let cases: String = (0..CASES_PER_FILE).map(case).collect();
    format!("import std.test\nimport \"../m{file}.ecko\" as m\n{cases}")
}

struct Watcher {
    process: Child,
    /// Each report, and when its last line came.
    reports: Receiver<(Instant, String)>,
}

impl Watcher {
    fn start(bench: &Bench, project: &Path, cache: &Path) -> Result<Watcher> {
        let mut command = Command::new(&bench.ecko);
        command.args(IN_PARALLEL).arg("--watch").current_dir(project).env("XDG_CACHE_HOME", cache);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut stdout = BufReader::new(process.stdout.take().context("no pipe")?);
        let (sender, reports) = mpsc::channel();
        // Waking another thread for each line would take a core from the run.
        thread::spawn(move || {
            let mut report = String::new();
            while let Ok(length @ 1..) = stdout.read_line(&mut report) {
                if report[report.len() - length..].contains(" file(s), ") {
                    _ = sender.send((Instant::now(), std::mem::take(&mut report)));
                }
            }
        });
        Ok(Watcher { process, reports })
    }

    /// When the next report ended. It must show that just so many files passed, with `version`.
    fn verdict(&self, files: usize, version: &str) -> Result<Instant> {
        let cases = files * CASES_PER_FILE;
        let summary = format!("{files} file(s), {cases} case(s): {cases} passed");
        let (at, report) = (self.reports.recv_timeout(PATIENCE))
            .with_context(|| format!("no verdict for the save '{version}'"))?;
        let last = report.lines().last().unwrap_or_default();
        let has_version = report.contains(&format!("  ok {version}\n"));
        ensure!(has_version && last.starts_with(&summary), "after '{version}': {last}");
        Ok(at)
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
