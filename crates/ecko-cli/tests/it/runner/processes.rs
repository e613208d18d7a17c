//! Signals, orphans and terminals.

use std::process::{Child, Command, Stdio};

use crate::project::{FAILS, PASSES, Project, Run, eventually, names_in};

/// Starts a child, writes both process numbers to `pids`, and waits.
const HANGS: &str = r#"test.case("hangs", fn() {
    test.temp_dir()
    let child = proc.spawn("sleep", ["600"])
    fs.write("pids", "{os.pid()} {proc.pid(child)}")
    fs.write("ready", "")
    sleep(600_000)
})"#;

#[track_caller]
fn assert_ended(project: &Project) {
    for pid in project.read("pids").split_whitespace() {
        eventually("the process ends", || {
            let state =
                Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
            matches!(state.trim_ascii().first(), None | Some(b'Z'))
        });
    }
}

fn start_hanging(project: &Project) -> Child {
    let mut command = project.ecko(&["test", "--report", "junit:report.xml"]);
    let runner = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the case starts", || project.path("ready").exists());
    runner
}

fn signal(runner: &Child, name: &str) {
    let script = format!("kill -{name} {}", runner.id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

#[track_caller]
fn assert_cleared_up(project: &Project) {
    assert_ended(project);
    assert!(names_in(project.temp()).is_empty());
    let report = project.read("report.xml");
    assert!(
        report.contains(r#"<failure message="interrupted">"#)
            && report.ends_with("</testsuites>\n"),
        "{report}"
    );
}

#[test]
fn a_signal_fails_the_case_in_flight_and_says_which() {
    for name in ["KILL", "ABRT", "TERM"] {
        let code = format!(
            r#"test.group("g", fn() test.case("dies", fn() {{
                print("so far")
                test.temp_dir()
                test.run("sh", ["-c", "kill -{name} {{os.pid()}}"])
                sleep(60_000)
            }}))"#
        );
        let project = Project::with(&code).and("b_test.ecko", PASSES);
        (project.test(&[]).exits(1))
            .has(&format!(
                "FAIL dies - the process was killed by SIG{name} before the end of the file"
            ))
            .has("| so far\n  FAIL g - 1 of 1 cases failed\nb_test.ecko\n  ok passes\n");
        assert!(names_in(project.temp()).is_empty());
    }
}

#[test]
fn an_interrupt_ends_everything_and_completes_the_reports() {
    for (name, status) in [("INT", 130), ("TERM", 143)] {
        let project = Project::with(HANGS).and("b_test.ecko", PASSES);
        let runner = start_hanging(&project);
        signal(&runner, name);
        Run::from(runner.wait_with_output().unwrap())
            .exits(status)
            .has("FAIL hangs - interrupted")
            .lacks("b_test");
        assert_cleared_up(&project);
    }
}

#[test]
fn a_hangup_ends_the_run_unless_it_is_ignored() {
    let project = Project::with(HANGS);
    let runner = start_hanging(&project);
    signal(&runner, "HUP");
    // Under `nohup`, this test inherits the order to ignore it.
    let is_ignored = Command::new("sh").args(["-c", "kill -HUP $$"]).status().unwrap().success();
    if is_ignored {
        signal(&runner, "TERM");
    }
    Run::from(runner.wait_with_output().unwrap()).exits(if is_ignored { 143 } else { 129 });
    assert_cleared_up(&project);
}

#[test]
fn a_closed_stdout_ends_the_run() {
    let project = Project::with(HANGS);
    let mut runner = start_hanging(&project);
    drop(runner.stdout.take());
    assert_eq!(Run::from(runner.wait_with_output().unwrap()).exits(141).stderr, "");
    assert_cleared_up(&project);
}

#[test]
fn test_processes_end_when_the_runner_is_killed() {
    let project = Project::with(HANGS);
    let mut runner = start_hanging(&project);
    runner.kill().unwrap();
    runner.wait().unwrap();
    assert_ended(&project);
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_file_leaves_running_is_not_waited_for_but_ended() {
    let project = Project::with(
        r#"test.case("leaves", fn() {
            let script = "trap '' TERM; setsid sleep 600 > /proc/{os.pid()}/fd/1 2>&1 & echo $! > pids"
            test.run("sh", ["-c", script], code: 0)
        })"#,
    );
    project.test(&[]).exits(0);
    assert_ended(&project);
}

#[cfg(target_os = "linux")]
#[test]
fn a_child_inherits_no_channel_and_what_it_writes_to_the_real_stdout_is_held_back() {
    let project = Project::with(
        r#"fn write(word) = test.run("sh", ["-c", "echo {word} > /proc/{os.pid()}/fd/1"], code: 0)
        test.case("descriptors", fn() {
            let own = test.run("sh", ["-c", "readlink /proc/$$/fd/*"]).lines
            let parents = test.run("sh", ["-c", "readlink /proc/{os.pid()}/fd/*"]).lines
            let inherited = filter(drop(own, 3), fn(target) target in parents)
            test.eq(filter(inherited, fn(target) not target in split(os.env("BEFORE"), "\n")), [])
        })
        test.case("passes", fn() write("dropped"))
        test.case("fails", fn() { write("kept"); test.fail("no") })"#,
    );
    let run =
        Run::of(&mut project.command("sh", &["-c", "BEFORE=$(readlink /proc/$$/fd/*) $ECKO test"]));
    run.has("ok descriptors").lacks("dropped").has("output:\n      | kept\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_colour_and_a_status_line() {
    let project = Project::with(&format!("test.case(\"takes a while\", fn() sleep(700))\n{FAILS}"));
    let on_terminal = |variable: &str| {
        let mut script =
            project.command("script", &["-qec", "stty cols 80 rows 24; $ECKO test", "/dev/null"]);
        Run::of(script.env("TERM", "xterm").env(variable, "1"))
    };
    let (colour, status_line) = ("\x1b[32mok", "a_test.ecko: takes a while");
    on_terminal("OTHER").exits(1).has(colour).has(status_line).has("0/1 files");
    on_terminal("NO_COLOR").lacks(colour).has(status_line);
    on_terminal("CI").has(colour).lacks(status_line);
    project.test(&[]).lacks("\x1b").lacks(status_line);
}
