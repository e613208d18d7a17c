//! The REPL, on a terminal that `script` provides.

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

use crate::project::{PATIENCE, Project};

/// What the line editor writes once it is reading keys: it turns bracketed paste on.
const READY: &str = "\x1b[?2004h";

struct Terminal {
    script: Child,
    output: Receiver<u8>,
}

impl Terminal {
    fn open(project: &Project) -> Terminal {
        let mut command = project.command("script", &["-qec", "exec \"$ECKO\"", "/dev/null"]);
        command
            .env("XDG_STATE_HOME", project.path("state"))
            .env("TERM", "xterm")
            .env("SHELL", "/bin/sh");
        let mut script = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let bytes = std::io::BufReader::new(script.stdout.take().unwrap()).bytes();
        let (sender, output) = channel();
        std::thread::spawn(move || bytes.map_while(Result::ok).try_for_each(|it| sender.send(it)));
        let mut terminal = Terminal { script, output };
        terminal.press("", READY);
        terminal
    }

    /// Gives what is written up to `awaited`.
    #[track_caller]
    fn press(&mut self, keys: &str, awaited: &str) -> String {
        self.script.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        let mut seen = Vec::new();
        while !seen.ends_with(awaited.as_bytes()) {
            let Ok(byte) = self.output.recv_timeout(PATIENCE) else {
                panic!("no {awaited:?} in {:?}", String::from_utf8_lossy(&seen));
            };
            seen.push(byte);
        }
        String::from_utf8(seen).unwrap()
    }

    #[track_caller]
    fn enter(&mut self, keys: &str, expected: &str) {
        let seen = self.press(keys, READY);
        assert!(seen.contains(expected), "no {expected:?} in {seen:?}");
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.script.kill();
        _ = self.script.wait();
    }
}

#[test]
fn a_session_keeps_its_state_through_errors_and_interrupts() {
    let project = Project::new();
    let mut terminal = Terminal::open(&project);
    terminal.enter("mut total = 20\r", "total");
    terminal.enter("fn twice(n) {\rn *\r2\r}\r", "}");
    terminal.enter("[twi\t(tot\t), \"a\" + \"b\", 4 / 2]\r", "[40, \"ab\", 2.0]\r\n");
    terminal.enter("print_no_newline(\"op\" + \"en\")\r", "open\r\n");
    terminal.enter("let ahead = 111\rahead * 3\r", "ahead");
    terminal.enter("", "333\r\n");
    terminal.enter("1 // 0\r", "error");
    terminal.enter("1 + )\r", "closes nothing");
    terminal.press("print(\"go\" + \"ing\"); loop { total = 21 }\r", "going");
    terminal.enter("\x03", "interrupted");
    terminal.enter("abandoned\x03", "");
    terminal.enter("import std.math\r", "math");
    terminal.enter("twice(math.gc\t(12, 18)) * 1000\r", "12000\r\n");
    terminal.press("\x04", "");
    assert_eq!(terminal.script.wait().unwrap().code(), Some(0));

    assert!(project.read("state/ecko/history").contains("mut total = 20"));
    let mut terminal = Terminal::open(&project);
    terminal.enter("\x1b[A\r", "unknown name `twice`");
    terminal.press("import std.os; os.exit(3)\r", "");
    assert_eq!(terminal.script.wait().unwrap().code(), Some(3));
}
