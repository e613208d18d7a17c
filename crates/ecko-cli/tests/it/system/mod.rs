//! What scripts do to the world outside: files, programs, signals and sockets.
#![cfg(unix)]

mod capabilities;
mod embedded;
mod files;
mod keys;
mod mcp;
mod pipes;
mod signals;
mod tls;

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};

use crate::project::{Project, Run};

impl Project {
    /// A project whose `main.ecko` is `code`.
    fn of_main(code: &str) -> Project {
        Project::new().file("main.ecko", code)
    }

    fn main(&self) -> Command {
        self.ecko(&["main.ecko"])
    }

    /// Standard output and standard error of a run that succeeds.
    fn run_with(&self, variables: &[(&str, &str)]) -> (String, String) {
        let run = Run::of(self.main().envs(variables.iter().copied()));
        run.exits(0);
        (run.stdout, run.stderr)
    }

    fn run(&self) -> String {
        self.run_with(&[]).0
    }

    fn start_main(&self) -> Running {
        let mut child = self.main().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Running { output: BufReader::new(child.stdout.take().unwrap()), child }
    }
}

struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Running {
    fn line(&mut self) -> String {
        self.output.by_ref().lines().next().expect("the output ended").unwrap()
    }

    /// The rest of the output, and how the program ended.
    fn finish(mut self) -> (String, ExitStatus) {
        drop(self.child.stdin.take());
        (std::io::read_to_string(&mut self.output).unwrap(), self.child.wait().unwrap())
    }
}

/// So that a failed test leaves nothing running.
impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
