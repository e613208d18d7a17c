//! Huge, deep and runaway input ends in a result or a clear error, and a write that is cut short
//! leaves the old file whole.
//!
//! A case in `hardening.txt` starts with `=== group: name => outcome`. Its `100000` and `99999`
//! are scaled to the size of the run, and `«text»` is repeated that often, with `§` counting.
//! `ECKO_FULL_SIZE=1` gives sizes that are meant for a release build.

use std::process::Command;

use regex::{Captures, Regex};

use crate::project::{Project, Run, names_in};

fn is_full_size() -> bool {
    std::env::var_os("ECKO_FULL_SIZE").is_some()
}

/// `ecko`, started by a shell after `setup`.
fn ecko_after(project: &Project, setup: &str, arguments: &[&str]) -> Command {
    let script = format!(r#"ulimit -c 0 && {setup} && exec "$ECKO" "$@""#);
    let mut command = project.command("sh", &["-c", &script, "sh"]);
    command.args(arguments);
    command
}

/// Runs `main.ecko` in 4 GiB. The cap on processor time turns a hang into a failure.
fn run_capped(project: &Project) -> Run {
    let mut command = ecko_after(project, "ulimit -v 4194304 && ulimit -t 20", &["main.ecko"]);
    if !is_full_size() {
        command.env("ECKO_LIMIT_ALLOC", "1000000");
    }
    Run::of(command.env("ECKO_AI_MOCK", "1"))
}

fn check_group(group: &str, small_size: usize, full_size: usize) {
    let size = if is_full_size() { full_size } else { small_size };
    let (project, repeated) = (Project::new(), Regex::new("(?s)«(.*?)»").unwrap());
    let cases = include_str!("hardening.txt")
        .replace("100000", &size.to_string())
        .replace("99999", &(size - 1).to_string());
    let cases: Vec<_> = cases.split("=== ").filter(|case| case.starts_with(group)).collect();
    assert!(!cases.is_empty());
    let failures = cases.into_iter().filter_map(|case| {
        let (heading, pattern) = case.split_once('\n').unwrap();
        let repeat = |part: &Captures| {
            String::from_iter((0..size).map(|count| part[1].replace('§', &count.to_string())))
        };
        project.write("main.ecko", &repeated.replace_all(pattern, repeat));
        let Run { status, stdout, stderr } = run_capped(&project);
        let expected = heading.split_once(" => ").unwrap().1;
        let is_right = match expected.strip_prefix("error: ") {
            Some(reason) => {
                status == Some(1) && stderr.lines().next().is_some_and(|it| it.contains(reason))
            }
            None => status == Some(0) && stdout.trim_end() == expected,
        };
        (!is_right).then(|| format!("{heading}\n  status {status:?}: {stdout:.100}{stderr:.300}\n"))
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn long_source_runs_or_is_refused() {
    check_group("source", 5_000, 100_000);
}

#[test]
fn deep_values_are_compared_printed_sent_and_dropped() {
    check_group("nesting", 20_000, 500_000);
}

#[test]
fn runaway_programs_reach_a_limit() {
    check_group("runaway", 1, 1);
}

#[test]
fn parts_shared_at_every_level_are_not_walked_as_a_tree() {
    check_group("sharing", 1, 1);
}

#[test]
fn a_binary_file_is_not_a_script() {
    let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(1));
    let noise = Vec::from_iter((0..100_000).map(|_| random.u8(..)));
    for bytes in [noise, vec![0; 100_000]] {
        std::fs::write(project.path("main.ecko"), bytes).unwrap();
        let run = run_capped(&project);
        run.exits(1).complains("main.ecko");
        assert!(run.stderr.len() < 2_000, "{:.2000}", run.stderr);
    }
}

/// Runs a command that replaces the file `name` with over 2 KiB, where no file may grow that large.
/// The signal for that first kills it in the middle of the write, and then is ignored, so that the
/// write fails as on a full disk.
fn assert_stays_whole(project: &Project, name: &str, setup: &str, arguments: &[&str]) {
    let run = |limit| Run::of(&mut ecko_after(project, &format!("{setup} && {limit}"), arguments));
    let files = || names_in(project.path(name).parent().unwrap().into());
    let (old, old_files) = (project.read(name), files());

    let full = run("trap '' XFSZ && ulimit -f 2");
    assert!(matches!(full.status, Some(1 | 2)), "{full:?}");
    assert!((full.stdout.clone() + &full.stderr).contains("File too large"), "{full:?}");
    assert_eq!((project.read(name), files()), (old.clone(), old_files.clone()));

    let searches = || {
        let commands: [&[&str]; 3] = [&["test", "--list"], &["fmt", "--check"], &["check"]];
        commands.map(|arguments| Run::of(&mut project.ecko(arguments)))
    };
    let found = searches();
    assert_ne!(run("ulimit -f 2").status, Some(0));
    assert_eq!(project.read(name), old);
    assert_eq!(files().len(), old_files.len() + 1, "the kill leaves a draft");
    assert_eq!(searches(), found, "no command takes the draft for a source or a test");

    run("true").exits(0);
    assert!(project.read(name) != old && project.read(name).len() > 2048);
}

#[test]
fn formatting_that_is_cut_short_leaves_the_old_file() {
    let project = Project::new().and("tests/a.ecko", &"print( 1 )\n".repeat(500));
    assert_stays_whole(&project, "tests/a.ecko", "true", &["fmt"]);
}

#[test]
fn an_update_that_is_cut_short_leaves_the_old_snapshots() {
    let case = |length| format!(r#"test.case("a", fn() test.snapshot("x" * {length}))"#);
    let project = Project::with(&case(1));
    project.test(&["--update"]).exits(0);
    project.script("a_test.ecko", &case(5000));
    assert_stays_whole(&project, "__snapshots__/a_test.snap", "true", &["test", "--update"]);
}

#[test]
fn a_recording_that_is_cut_short_leaves_the_old_one() {
    let project =
        Project::with(r#"test.replay("tapes/a.jsonl"); test.case("a", fn() test.ok(ai "Go on"))"#);
    project.write("tapes/a.jsonl", "old");
    // The answer has been paid for already, so the recording is the only file that is written.
    let paid = serde_json::json!({
        "version": 2, "kind": "chat", "prompt": "Go on", "occurrence": 1, "model": "m", "reply": "x".repeat(5000),
    });
    project.write("tapes/a.jsonl.partial", &paid.to_string());
    let arguments = ["--record", "--model", "m", "a_test.ecko"];
    assert_stays_whole(&project, "tapes/a.jsonl", "true", &arguments);
}
