//! Hooks, tables, soft assertions, snapshots and the other tools of `std.test`.

use crate::project::{FAILS, PASSES, Project, names_in};

const SNAPSHOTS: &str = "__snapshots__/a_test.snap";

#[test]
fn a_known_failure_counts_as_skipped_until_it_passes() {
    let project = Project::with(r#"test.case("a", fn() test.eq(1, 2), todo: "rounding")"#);
    project
        .test(&[])
        .exits(0)
        .has("  TODO a - rounding\n1 file(s), 1 case(s): 0 passed, 0 failed, 1 skipped");
    let project = Project::with(r#"test.case("a", fn() test.eq(1, 1), todo: "rounding")"#);
    project.test(&[]).exits(1).has("FAIL a - passed, but is marked todo: rounding");
}

#[test]
fn todo_excuses_neither_a_hook_nor_an_exit() {
    for code in [
        r#"test.after_each(fn() error("x")); test.case("a", fn() error("y"), todo: "t")"#,
        r#"test.case("a", fn() os.exit(0), todo: "t")"#,
    ] {
        Project::with(code).test(&[]).exits(1).has("FAIL a");
    }
}

#[test]
fn each_makes_a_case_for_each_row() {
    let project = Project::with(
        r#"test.each("len", [["ab", 2], ["c", 3]], fn(row) test.eq(len(row[0]), row[1]))"#,
    );
    project.test(&[]).has("  ok len: [\"ab\", 2]\n  FAIL len: [\"c\", 3] - expected 3, got 1\n");
}

#[test]
fn hooks_run_outside_in_and_inside_out_for_later_cases() {
    let project = Project::with(
        r#"fn say(word) = fn() print_no_newline(word + " ")
        test.case("early", say("early"))
        for (name, add) in { A: test.before_all, B: test.before_each, Y: test.after_each, Z: test.after_all } { add(say(name)) }
        test.group("g", fn() {
            for (name, add) in { a: test.before_all, b: test.before_each, y: test.after_each, z: test.after_all } { add(say(name)) }
            test.case("one", say("1"))
            test.case("two", say("2"))
        })
        test.case("three", say("3"))"#,
    );
    let order = |arguments: &[&str]| -> String {
        let run = project.test(&[&["--no-capture", "--format", "json"], arguments].concat());
        run.events("output").iter().map(|event| event["text"].as_str().unwrap()).collect()
    };
    assert_eq!(order(&[]), "early A a B b 1 y Y B b 2 y Y z B 3 Y Z ");
    assert_eq!(order(&["--filter", "three"]), "A B 3 Y Z ");
}

#[test]
fn a_failing_before_skips_the_body_and_afters_run_all_the_same() {
    let project = Project::with(
        r#"test.after_each(fn() print("after"))
        test.group("each", fn() {
            test.before_each(fn() error("no db"))
            test.case("a", fn() print("body"))
        })
        test.group("all", fn() {
            test.before_all(fn() { print("once"); error("no server") })
            test.case("b", fn() print("body"))
            test.case("c", fn() print("body"))
        })
        test.case("slow", fn() sleep(60_000), timeout_ms: 10)"#,
    );
    let run = project.test(&[]);
    run.lacks("body").has("FAIL a - before_each failed: no db\n        at a_test.ecko:3\n");
    run.has("FAIL b - before_all failed: no server").has("FAIL c - before_all failed: no server");
    assert_eq!(["| after", "| once"].map(|word| run.stdout.matches(word).count()), [4, 1]);
}

#[test]
fn a_failing_after_is_a_failure() {
    let project = Project::with(&format!("test.after_each(fn() error(\"leak\"))\n{PASSES}"));
    project.test(&[]).exits(1).has("FAIL passes - after_each failed: leak");
    let project =
        Project::with(&format!("test.after_all(fn() error(\"leak\"))\n{PASSES}\nerror(\"top\")"));
    project
        .test(&[])
        .exits(1)
        .has("ok passes\n  FAIL (after_all) - after_all failed: leak")
        .has("FAIL (file) - top");
}

#[test]
fn a_skip_in_a_hook_or_at_the_top_skips_what_follows() {
    let project =
        Project::with(&format!("test.before_all(fn() test.skip(\"offline\"))\n{FAILS}\n{FAILS}"));
    project.test(&[]).exits(0).has("0 passed, 0 failed, 2 skipped");
    let project = Project::with(&format!("test.skip(\"offline\")\n{FAILS}"));
    project.test(&[]).exits(0).has("SKIP (file) - offline");
    project.test(&["--filter", "other"]).exits(1).lacks("SKIP");
    let project = Project::with(&format!(
        "test.group(\"g\", fn() {{ test.skip(\"offline\"); {FAILS} }})\n{PASSES}"
    ));
    project.test(&[]).exits(0).has("  g\n    SKIP (group) - offline\n  ok passes\n");
}

#[test]
fn soft_assertions_go_on_and_are_all_listed() {
    let project = Project::with(
        r#"test.case("a", fn() {
            test.soft(fn() { test.eq(1, 2); test.ok(false, "second") })
            test.fail("third")
            test.fail("unreached")
        })"#,
    );
    project.test(&[]).exits(1).lacks("unreached").has(
        "  FAIL a - expected 2, got 1\n      at a_test.ecko:2\n      also: second\n      at a_test.ecko:2\n      \
         also: third\n      at a_test.ecko:3\n",
    );
}

#[test]
fn each_case_has_a_temp_dir_that_goes_with_it() {
    let project = Project::with(
        r#"mut (first, shared) = [null, null]
        test.before_all(fn() { shared = test.temp_dir() })
        test.case("a", fn() { first = test.temp_dir(); fs.write(first + "/f", "x"); test.eq(test.temp_dir(), first) })
        test.case("b", fn() { test.ok(test.temp_dir() != first); test.ok(fs.exists(shared)); test.ok(not fs.exists(first)) })"#,
    );
    project.test(&[]).exits(0);
    assert!(names_in(project.temp()).is_empty());
    let run = project.test(&["--keep-temp", "--filter", "a"]);
    assert_eq!(
        names_in(project.temp()).iter().filter(|name| run.stdout.contains(*name)).count(),
        2
    );
}

#[cfg(unix)]
#[test]
fn removing_a_temp_dir_follows_no_link() {
    let script = "ln -s $PWD/precious $0/link; mkdir -p $0/locked/in; chmod 500 $0/locked";
    let project = Project::with(&format!(
        r#"test.case("a", fn() test.run("sh", ["-c", "{script}", test.temp_dir()], code: 0))"#
    ));
    project.write("precious/file", "kept");
    project.test(&[]).exits(0);
    assert_eq!(project.read("precious/file"), "kept");
    assert!(names_in(project.temp()).is_empty());
}

#[test]
fn current_describes_the_case_whatever_is_selected() {
    let project = Project::with(&format!(
        r#"{FAILS}
        test.group("g", fn() test.case("me", fn() {{
            test.eq(test.current(), {{ name: "me", groups: ["g"], number: 2, file: "a_test.ecko" }})
        }}))"#
    ));
    project.test(&["--filter", "me"]).exits(0);
}

#[test]
fn run_gives_a_programs_result_and_checks_its_status() {
    let project = Project::with(
        r#"test.case("result", fn() {
            let result = test.run(os.env("ECKO"), ["tool.ecko"], stdin: "a\nb")
            test.eq(result, { code: 3, stdout: "a\nb\n", stderr: "oops", lines: ["a", "b"] })
        })
        test.case("status", fn() test.run(os.env("ECKO"), ["tool.ecko"], code: 0))"#,
    );
    project
        .script("tool.ecko", r#"print(io.read_all()); io.write(io.stderr(), "oops"); os.exit(3)"#);
    project.test(&[]).has("ok result").has("to exit with status 0, got 3\n").has("oops");
}

#[test]
fn output_is_what_a_function_printed() {
    let project = Project::with(
        r#"test.case("a", fn() test.eq(test.output(fn() print("hi", 2)), "hi 2\n"))"#,
    );
    project.test(&["--no-capture"]).exits(0).lacks("hi");
}

#[test]
fn snapshots_are_written_only_on_update_and_compared_to_the_byte() {
    let code = |text: &str| {
        format!(
            r#"test.case("a", fn() {{ test.snapshot("{text}"); test.snapshot({{ n: [1] }}, "data") }})"#
        )
    };
    let project = Project::with(&code(r"one\ntwo \n"));
    project.test(&[]).exits(1).has("the snapshot is missing").has("+ two·");
    assert!(!project.path("__snapshots__").exists());

    project.test(&["--update"]).exits(0).has("2 snapshots written");
    let stored = "# Ecko snapshots, format 1\n\n## a (1)\n| one\n| two\\u{20}\n|\n\n## a: data (1)\n: {n: [1]}\n";
    assert_eq!(project.read(SNAPSHOTS), stored);
    project.test(&[]).exits(0);

    project.script("a_test.ecko", &code(r"one\ntwo\n"));
    project.test(&[]).exits(1).has("the snapshot differs").has("      - two·\n      + two\n");
    assert_eq!(project.read(SNAPSHOTS), stored);

    project.write(SNAPSHOTS, &stored.replace("format 1", "format 2"));
    project.test(&["--update"]).exits(1).has("it has format 2");
}

#[test]
fn snapshots_are_pruned_only_after_a_whole_clean_run() {
    let kept = r#"test.case("kept", fn() test.snapshot(1))"#;
    let project = Project::with(&format!("{kept}\ntest.case(\"old\", fn() test.snapshot(2))"));
    project.test(&["--update"]).exits(0);
    for (more, filter) in [
        (FAILS, None),
        (r#"test.case("s", fn() test.skip())"#, None),
        ("error(1)", None),
        ("", Some("--filter=kept")),
    ] {
        project.script("a_test.ecko", &format!("{kept}\n{more}"));
        project.test(&Vec::from_iter(filter.into_iter().chain(["--update"])));
        assert!(project.read(SNAPSHOTS).contains("old"), "{more}");
    }
    project.test(&["--update"]).exits(0).has("1 snapshot removed");
    assert!(!project.read(SNAPSHOTS).contains("old"));

    project.script("a_test.ecko", PASSES);
    project.test(&["--update"]).exits(0);
    assert!(!project.path("__snapshots__").exists());
}

#[test]
fn require_version_fails_the_file_on_an_older_ecko() {
    let with = |version: &str| {
        Project::with(&format!("test.require_version(\"{version}\")\n{PASSES}")).test(&[])
    };
    with("0.0.10").exits(0);
    with(env!("CARGO_PKG_VERSION")).exits(0);
    with("99.1")
        .exits(1)
        .has("FAIL (file) - this file needs Ecko 99.1 or later")
        .lacks("passes")
        .lacks("also");
    with("new").exits(1).has("is not a version");
}
