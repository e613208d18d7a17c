//! The user's `git`, which knows their forges, credentials and proxies.
//!
//! Objects are fetched into a bare repository and never checked out, so no filter, hook or line-end
//! setting has a say in what is written.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::Result;
use crate::address::{PackagePath, Version};

/// How often a wait for git looks for an interrupt.
const POLL: Duration = Duration::from_millis(5);

pub(crate) struct Git<'a> {
    directory: PathBuf,
    interrupted: &'a AtomicBool,
}

/// A child that does not outlive its handle.
pub(crate) struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub(crate) fn go_on(interrupted: &AtomicBool) -> Result<()> {
    if interrupted.load(Ordering::Relaxed) { Err("interrupted".to_owned()) } else { Ok(()) }
}

fn url(path: &PackagePath) -> String {
    match std::env::var("ECKO_GIT_BASE").ok().filter(|base| !base.is_empty()) {
        Some(base) => format!("{}/{path}", base.trim_end_matches('/')),
        None => path.source(),
    }
}

impl<'a> Git<'a> {
    /// Makes an empty repository at `directory`.
    pub fn new(directory: &Path, interrupted: &'a AtomicBool) -> Result<Git<'a>> {
        let git = Git { directory: directory.to_owned(), interrupted };
        git.run(&["init", "--quiet", "--bare", "--template="])?;
        Ok(git)
    }

    pub fn highest_version(&self, path: &PackagePath) -> Result<Version> {
        let listed = self.tags(path, "v*")?;
        let tags = listed.lines().filter_map(|line| Some(line.split_once("\trefs/tags/")?.1));
        Version::highest(tags).ok_or_else(|| format!("{path} has no tag such as v1.0.0"))
    }

    /// Makes the tag of `version` the repository's `FETCH_HEAD`.
    pub fn fetch(&self, path: &PackagePath, version: &Version) -> Result<()> {
        let tag = format!("refs/tags/v{version}");
        let arguments = ["fetch", "--quiet", "--depth=1", "--no-tags", "--", &url(path), &tag];
        let Err(reason) = self.run(&arguments) else { return Ok(()) };
        match self.tags(path, &tag)?.is_empty() {
            true => Err(format!("{path} has no tag v{version}")),
            false => Err(format!("can't fetch {path}: {reason}")),
        }
    }

    fn tags(&self, path: &PackagePath, pattern: &str) -> Result<String> {
        let listed = self.run(&["ls-remote", "--tags", "--refs", "--", &url(path), pattern]);
        self.go_on()?;
        listed.map_err(|reason| format!("can't reach {path}: {reason}"))
    }

    pub fn go_on(&self) -> Result<()> {
        go_on(self.interrupted)
    }

    /// Starts git with pipes for its input and output.
    pub fn start(&self, arguments: &[&str]) -> Result<Running> {
        spawn(self.command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // These are set when Ecko runs from a hook, and mean the user's own repository.
        for name in ["GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        command.env("GIT_DIR", &self.directory).args(["-c", "maintenance.auto=false"]);
        command.args(arguments);
        command
    }

    /// What git prints, or its complaint.
    fn run(&self, arguments: &[&str]) -> Result<String> {
        self.go_on()?;
        let failed = |error: std::io::Error| format!("can't run git: {error}");
        // Files never fill up, so there is only the child to wait for.
        let beside = self.directory.parent().unwrap_or(&self.directory);
        let [output, errors] = [(); 2].map(|()| tempfile::tempfile_in(beside).map_err(failed));
        let (output, errors) = (output?, errors?);
        let mut command = self.command(arguments);
        command.stdout(output.try_clone().map_err(failed)?);
        let mut running = spawn(command.stderr(errors.try_clone().map_err(failed)?))?;
        let status = loop {
            self.go_on()?;
            match running.0.try_wait().map_err(failed)? {
                Some(status) => break status,
                None => std::thread::sleep(POLL),
            }
        };
        let (mut file, mut bytes) = (if status.success() { output } else { errors }, Vec::new());
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map_err(failed)?;
        let text = String::from_utf8_lossy(&bytes).trim().to_owned();
        if status.success() { Ok(text) } else { Err(text) }
    }
}

fn spawn(command: &mut Command) -> Result<Running> {
    let failed = |error| format!("can't run git, which fetches packages: {error}");
    command.spawn().map(Running).map_err(failed)
}
