//! A scratch project to run `ecko` in.

use std::path::PathBuf;
use std::process::{Command, Output};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use regex::Regex;
use tempfile::TempDir;

/// The name of the file that [`Project::with`] makes.
pub const FILE: &str = "a_test.ecko";
pub const PASSES: &str = r#"test.case("passes", fn() test.ok(true))"#;
pub const FAILS: &str = r#"test.case("fails", fn() test.fail("no"))"#;

/// How long a test waits for what has to happen, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A working directory, with a cache and a temp directory of its own beside it.
pub struct Project(TempDir);

impl Project {
    pub fn new() -> Project {
        let project = Project(TempDir::new().unwrap());
        for directory in [project.path(""), project.temp()] {
            fs::create_dir(directory).unwrap();
        }
        project
    }

    /// A project of one test file.
    pub fn with(code: &str) -> Project {
        Project::new().and(FILE, code)
    }

    /// Adds a script. Its first line imports what it uses, so `code` begins on that line too.
    pub fn and(self, name: &str, code: &str) -> Project {
        self.script(name, code);
        self
    }

    /// Adds a file as it is.
    pub fn file(self, name: &str, text: &str) -> Project {
        self.write(name, text);
        self
    }

    pub fn script(&self, name: &str, code: &str) {
        let used = ["test", "os", "fs", "io", "proc"]
            .into_iter()
            .filter(|module| code.contains(&format!("{module}.")));
        let imports: String = used.map(|module| format!("import std.{module}; ")).collect();
        self.write(name, &(imports + code));
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("project").join(name)
    }

    pub fn temp(&self) -> PathBuf {
        self.0.path().join("temp")
    }

    pub fn cache(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    /// `ecko` with these arguments. Scripts find the binary in `$ECKO`.
    pub fn ecko(&self, arguments: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_ecko"), arguments)
    }

    pub fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.path("")).env("ECKO", env!("CARGO_BIN_EXE_ecko"));
        command
            .env("XDG_CACHE_HOME", self.cache())
            .env("TMPDIR", self.temp())
            .env("TMP", self.temp());
        // The developer's own settings and keys stay out.
        let is_setting = |name: &str| {
            name.starts_with("ECKO_")
                || name.ends_with("_API_KEY")
                || ["GITHUB_ACTIONS", "GITHUB_WORKSPACE", "CI", "NO_COLOR"].contains(&name)
        };
        for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_setting)) {
            command.env_remove(name);
        }
        command
    }

    /// Runs `ecko test`.
    pub fn test(&self, arguments: &[&str]) -> Run {
        Run::of(self.ecko(&["test"]).args(arguments))
    }
}

pub fn names_in(directory: PathBuf) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
pub fn assert_has(report: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(report.contains(part), "no {part:?} in\n{report}"));
}

#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "never: {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// A finished command. The time is taken off its summary line.
#[derive(Debug, PartialEq)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let stdout = String::from_utf8_lossy(&output.stdout);
        let time = Regex::new(r"(?m-u) \(\d+\.\d\ds\)$").unwrap();
        Run {
            status: output.status.code(),
            stdout: time.replace_all(&stdout, "").into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(&self, status: i32) -> &Run {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    /// What a run that must have succeeded printed.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0);
        self.stdout
    }

    /// What a run that must have failed printed.
    #[track_caller]
    pub fn failed(self) -> String {
        self.exits(1);
        self.stdout
    }

    /// Stdout is exactly this, after the line break that opens it.
    #[track_caller]
    pub fn prints(&self, expected: &str) -> &Run {
        let expected = expected.strip_prefix('\n').unwrap_or(expected);
        assert!(
            self.stdout == expected,
            "expected:\n{expected}\ngot:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn has(&self, part: &str) -> &Run {
        assert!(self.stdout.contains(part), "no {part:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn lacks(&self, part: &str) -> &Run {
        assert!(!self.stdout.contains(part), "{part:?} is in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn complains(&self, part: &str) -> &Run {
        assert!(self.stderr.contains(part), "no {part:?} in:\n{}", self.stderr);
        self
    }

    /// The names on the `ok` lines.
    pub fn passed(&self) -> Vec<&str> {
        self.stdout.lines().filter_map(|line| line.trim_start().strip_prefix("ok ")).collect()
    }

    /// The files that have a heading.
    pub fn files(&self) -> Vec<&str> {
        self.stdout
            .lines()
            .filter(|line| line.ends_with(".ecko") && !line.starts_with(' '))
            .collect()
    }

    /// The lines of `--format json` that are this kind of event.
    pub fn events(&self, kind: &str) -> Vec<serde_json::Value> {
        let events = self
            .stdout
            .lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        events.filter(|event| event["event"] == kind).collect()
    }
}
