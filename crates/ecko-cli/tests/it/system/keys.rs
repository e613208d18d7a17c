//! Keys from standard input, and the terminal's mode.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, tcgetattr};

use super::Running;
use crate::project::Project;

#[test]
fn keys_have_names() {
    let project = Project::of_main(
        "import std.term
        print(term.raw_mode(true), term.poll(), term.read_key(10))
        print(join(map(0..13, fn(_) term.read_key()), ' '))",
    );
    let mut running = project.start_main();
    assert_eq!(running.line(), "false false null");
    let keys = "aé\r\x7f\x01\x1b[A\x1bOP\x1b[1;5C\x1b[3~\x1b[24~\x1bx\x1b";
    running.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    let names = "a é enter backspace ctrl+a up f1 ctrl+right delete f12 alt+x esc null\n";
    assert_eq!(running.finish().0, names);
}

#[test]
fn the_mode_is_put_back_however_the_program_ends() {
    for ending in ["", "os.exit(3)", "error('on purpose')", "signal.raise('term')"] {
        let project = Project::of_main(&format!(
            "import std.os\nimport std.signal\nimport std.term
            print(term.raw_mode(true))
            print(term.read_key())
            {ending}"
        ));
        let mut keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        let name = ptsname(&keyboard, Vec::new()).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY;
        let terminal = rustix::fs::open(&*name, flags, rustix::fs::Mode::empty()).unwrap();
        let echoes = || tcgetattr(&terminal).unwrap().local_modes.contains(LocalModes::ECHO);

        let mut command = project.main();
        command.stdin(terminal.try_clone().unwrap()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let output = std::io::BufReader::new(child.stdout.take().unwrap());
        let mut running = Running { child, output };
        assert_eq!((&*running.line(), echoes()), ("true", false));
        keyboard.write_all(b"q").unwrap();
        assert_eq!((&*running.finish().0, echoes()), ("q\n", true), "{ending}");
    }
}
