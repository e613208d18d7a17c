//! Whose snapshot is whose, and what `--update` may change.

use std::process::Stdio;

use crate::project::{FILE, Project, eventually};

const SNAPSHOTS: &str = "__snapshots__/a_test.snap";

/// A file, with the snapshots that Ecko 0.1.0 wrote for it.
fn released() -> Project {
    Project::new()
        .file(FILE, include_str!("released/awkward.ecko.txt"))
        .file(SNAPSHOTS, include_str!("released/awkward.snap"))
}

#[test]
fn released_snapshots_pass_before_and_after_an_update() {
    let project = released();
    let passes = || {
        project.test(&[]).exits(0).has("16 passed");
        project.test(&["--tags", "first"]).exits(0);
        project.test(&["--tags", "second"]).exits(0);
    };
    passes();
    project.test(&["--tags", "last"]).exits(1).has("run with --update");
    project.test(&["--update"]).exits(0);
    passes();
    for choice in [["--tags", "last"], ["--filter", "row: 1"], ["--filter", "g > h"]] {
        project.test(&choice).exits(0);
    }
    project.test(&["--update"]).exits(0).lacks("note");
}

#[test]
fn an_update_of_one_case_leaves_released_snapshots_of_its_namesakes() {
    let project = released();
    let two = r#"{ test.snapshot("X"); test.snapshot("Y") }"#;
    project.write(FILE, &project.read(FILE).replace(r#"test.snapshot("A")"#, two));
    project.test(&["--tags", "first", "--update"]).exits(0).has("2 snapshots written");
    project.test(&["--tags", "second"]).exits(0);
}

#[test]
fn a_released_snapshot_that_may_be_a_namesakes_proves_nothing() {
    let stored = "# Ecko snapshots, format 1\n## a (1)\n: 1\n## a (2)\n: 2\n## a (3)\n: 3\n";
    let project = Project::with(
        r#"test.case("a", fn() { test.snapshot(1); test.snapshot(2) })
        test.case("a", fn() test.snapshot(2), tags: ["wrong"])"#,
    );
    project.write(SNAPSHOTS, stored);
    project.test(&["--tags", "wrong"]).exits(1).has("run them all once with --update");
}

#[test]
fn cases_with_one_name_keep_their_snapshots_apart() {
    let code = |first: &str, second: &str| {
        format!(
            r#"test.case("renders", fn() {{ {first} }}, tags: ["fast"])
            test.case("renders", fn() test.snapshot("{second}"), tags: ["slow"])"#
        )
    };
    let project = Project::with(&code(r#"test.snapshot("A")"#, "B"));
    project.test(&["--update"]).exits(0);
    project.test(&["--tags", "slow", "--update"]).exits(0).lacks("written");
    for first in ["test.skip()", "error(1)", r#"test.snapshot("A")"#] {
        project.script(FILE, &code(first, "A"));
        project.test(&["--tags", "slow"]).exits(1).has("- B");
        project.script(FILE, &code(first, "C"));
        project.test(&["--update"]);
        let stored = "\n## renders (1) [1]\n| A\n\n## renders (1) [2]\n| C\n";
        assert!(project.read(SNAPSHOTS).ends_with(stored), "{first}");
        project.write(SNAPSHOTS, &project.read(SNAPSHOTS).replace('C', "B"));
    }
}

#[test]
fn the_snapshot_of_a_before_all_is_no_cases() {
    let project = Project::with(
        r#"test.before_all(fn() test.snapshot("set up"))
        test.case("one", fn() test.snapshot(1))
        test.group("g", fn() test.case("two", fn() test.snapshot(2)))"#,
    );
    let released = "## g > two (1)\n: 2\n## one (1)\n| set up\n## one (2)\n: 1\n";
    project.write(SNAPSHOTS, &format!("# Ecko snapshots, format 1\n{released}"));
    project.test(&[]).exits(0);
    project.test(&["--update"]).exits(0);
    project.test(&["--filter", "two"]).exits(0);
    project.test(&["--filter", "two", "--update"]).exits(0).lacks("written");
}

#[test]
fn a_known_failure_neither_stores_nor_loses_a_snapshot() {
    let known = r#"test.case("a", fn() test.snapshot("wrong"), todo: "bug")"#;
    let project = Project::with(known);
    project.test(&["--update"]).exits(0).has("TODO a");
    assert!(!project.path(SNAPSHOTS).exists());

    project.script(FILE, r#"test.case("a", fn() test.snapshot("right"))"#);
    project.test(&["--update"]).exits(0);
    project.script(FILE, known);
    project.test(&["--update"]).exits(0).has("TODO a");
    assert!(project.read(SNAPSHOTS).contains("right"));
}

#[test]
fn snapshots_in_no_fixed_order_need_names() {
    for body in [
        "pmap(1..9, fn(n) test.snapshot(n))",
        r#"pmap(1..9, fn(n) test.snapshot(n, "same"))"#,
        "{ let all = map(1..9, async fn(n) { test.snapshot(n); sleep(200) }); sleep(200); all }",
    ] {
        let project = Project::with(&format!("test.case(\"a\", fn() {body})"));
        project.test(&["--update"]).exits(1).has("give each a name of its own");
    }
}

#[test]
fn two_runs_at_once_lose_nothing() {
    let case = |name| {
        format!(
            r#"test.case("{name}", fn() {{
                test.snapshot("{name}!")
                fs.write("{name}", "")
                while not fs.exists("go") {{ sleep(1) }}
            }})
            "#
        )
    };
    let names = ["a", "b", "c", "d"];
    let project = Project::with(&names.map(case).concat());
    let start =
        |name| project.ecko(&["test", "--update", "--filter", name]).stdout(Stdio::null()).spawn();
    let runs = names.map(|name| start(name).unwrap());
    eventually("all have read the file", || names.iter().all(|name| project.path(name).exists()));
    project.write("go", "");
    runs.into_iter().for_each(|mut run| assert!(run.wait().unwrap().success()));
    project.test(&[]).exits(0).has("4 passed");
}

#[cfg(unix)]
#[test]
fn an_update_writes_through_a_link() {
    let project =
        Project::with(r#"test.case("a", fn() test.snapshot("new"))"#).file("kept.snap", "");
    std::fs::create_dir(project.path("__snapshots__")).unwrap();
    std::os::unix::fs::symlink("../kept.snap", project.path(SNAPSHOTS)).unwrap();
    project.test(&["--update"]).exits(0);
    assert!(project.read("kept.snap").contains("| new"));
}
