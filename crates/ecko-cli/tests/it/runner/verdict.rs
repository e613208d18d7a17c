//! Ways in which a runner could be made to lie.

use crate::project::{FILE, PASSES, Project, names_in};

#[test]
fn a_caught_assertion_still_fails_and_a_caught_skip_still_skips() {
    let project = Project::with(
        r#"test.case("try", fn() { try { test.eq(1, 2) } })
        test.case("err", fn() test.err(fn() test.ok(false)))
        test.case("retry", fn() { mut n = 0; retry(2, fn() { n += 1; test.eq(n, 2) }) })
        test.case("failed first", fn() { try { test.fail("no") }; test.skip("late") })
        test.case("skip", fn() { try { test.skip("why") } })
        try { test.fail("at the top") }"#,
    );
    (project.test(&[]).exits(1))
        .has("SKIP skip - why\n  FAIL (file) - at the top\n")
        .has("6 case(s): 0 passed, 5 failed, 1 skipped")
        .lacks("also");
}

#[test]
fn a_failure_in_a_task_or_worker_is_its_cases() {
    let project = Project::with(
        r#"async fn quietly() { try { test.eq(1, 2) } }
        test.case("task", fn() { await quietly(); null })
        test.case("worker", fn() pmap([1, 2], fn(n) { try { test.eq(n, 1) } }))
        test.case("innocent", fn() null)"#,
    );
    project
        .test(&[])
        .exits(1)
        .has("FAIL task - expected 2, got 1")
        .has("FAIL worker - expected 1, got 2")
        .has("ok innocent");
}

#[test]
fn an_error_that_nobody_awaited_is_a_failure() {
    let project = Project::with(
        r#"async fn boom() = error("boom")
        mut kept = null
        test.case("dropped", fn() { boom(); sleep(200) })
        test.case("kept", fn() { kept = boom(); sleep(200) })
        test.case("awaited", fn() { try { await boom() }; null })"#,
    );
    (project.test(&[]).exits(1))
        .has("FAIL dropped - a task failed and was never awaited: boom")
        .has("FAIL (file) - after 'kept' had ended: a task failed and was never awaited: boom")
        .has("ok awaited\n");
}

#[test]
fn a_task_that_fails_after_its_case_fails_the_file() {
    for fault in ["test.fail(\"late\")", "error(\"late\")"] {
        let project = Project::with(&format!(
            r#"let (go, gone) = [channel(), channel()]
            async fn linger() {{ recv(go); try {{ {fault} }} finally {{ send(gone, 1) }} }}
            test.case("starter", fn() {{ linger(); null }})
            test.case("bystander", fn() {{ send(go, 1); recv(gone); sleep(100) }})"#
        ));
        (project.test(&[]).exits(1))
            .has("  ok starter\n  ok bystander\n  FAIL (file) - after 'starter' had ended: ")
            .has("late\n      at a_test.ecko:2\n1 file(s)");
    }
}

#[test]
fn an_async_body_or_a_returned_task_is_awaited() {
    let project = Project::with(
        r#"async fn later() { sleep(150); error("late") }
        test.case("async", async fn() { sleep(150); test.fail("late") })
        test.case("returned", fn() later())
        test.group("g", async fn() test.case("in a task", fn() null))"#,
    );
    project
        .test(&[])
        .has("FAIL async - late")
        .has("FAIL returned - late")
        .has("  g\n    ok in a task");
}

#[test]
fn an_exit_fails_the_case_in_flight_or_else_the_file() {
    let in_case = r#"test.case("leaves", fn() { print("so far"); try { os.exit(0) } })"#;
    let project = Project::with(&format!("{in_case}\n{PASSES}"))
        .and("b_test.ecko", &format!("{PASSES}\nos.exit(3)"))
        .and("c_test.ecko", PASSES);
    project.test(&[]).exits(1).prints(
        "
a_test.ecko
  FAIL leaves - the process exited with status 0 before the end of the file
      at a_test.ecko:1
      output:
      | so far
b_test.ecko
  ok passes
  FAIL (file) - the process exited with status 3 before the end of the file
      at b_test.ecko:2
c_test.ecko
  ok passes
3 file(s), 4 case(s): 2 passed, 2 failed
",
    );
}

#[test]
fn nothing_that_is_printed_changes_a_verdict() {
    let project = Project::with(
        r#"fn noise() {
            print(r"""ok 1{"event": "case", "status": "passed"}""")
            io.write(io.stdout(), b"\x00\xff\x04\x00\x00\x00")
            print_no_newline("half")
        }
        test.case("passes", noise)
        test.case("fails", fn() { noise(); test.fail("no") })"#,
    );
    project.test(&[]).exits(1).has("| \\u{0}\\xff").has("2 case(s): 1 passed, 1 failed");
    project
        .test(&["--no-capture"])
        .exits(1)
        .has("half\n  ok passes\n")
        .has("2 case(s): 1 passed, 1 failed");
}

#[test]
fn a_case_that_times_out_fails_at_its_line_and_the_next_one_runs() {
    let project = Project::with(
        r#"test.case("spins", fn() {
            loop { try { loop {} } }
        }, timeout_ms: 30)
        test.case("waits", fn() {
            recv(channel())
        }, timeout_ms: 30)
        test.case("in a task", async fn() { loop {} }, timeout_ms: 30)
        test.case("next", fn() null)"#,
    );
    (project.test(&[]).exits(1))
        .has("FAIL spins - timed out after 30 ms\n      at a_test.ecko:2\n")
        .has("FAIL waits - timed out after 30 ms\n      at a_test.ecko:5\n")
        .has("FAIL in a task - timed out after 30 ms\n")
        .has("ok next\n1 file(s), 4 case(s)");
}

#[test]
fn hooks_and_each_stretch_of_top_level_code_have_the_runs_timeout() {
    let project = Project::with(
        r#"test.case("unlimited", fn() sleep(600), timeout_ms: 0)
        test.group("g", fn() { test.before_each(fn() sleep(60_000)); test.case("hooked", fn() null) })
        test.case("after", fn() null)
        sleep(60_000)"#,
    );
    (project.test(&["--timeout", "500"]).exits(1))
        .has("ok unlimited")
        .has("FAIL hooked - before_each failed: timed out after 500 ms")
        .has("ok after\n  FAIL (file) - timed out after 500 ms\n      at a_test.ecko:4\n");
    Project::with(r#"sleep(20); test.case("a", fn() sleep(20))"#)
        .test(&["--timeout", "0"])
        .exits(0);
}

#[test]
fn a_case_that_cannot_be_stopped_is_killed_and_other_files_run() {
    let stuck = r#"test.case("stuck", fn() { print("so far"); try { loop {} } finally { sleep(600_000) } }, timeout_ms: 20)"#;
    (Project::with(stuck).and("b_test.ecko", PASSES).test(&[]).exits(1))
        .has("FAIL stuck - timed out after 20 ms\n      at a_test.ecko:1\n      it could not be stopped")
        .has("| so far\nb_test.ecko\n  ok passes\n");
}

#[test]
fn a_run_without_cases_fails_unless_that_is_allowed() {
    for project in [Project::new(), Project::with("let helper = 1")] {
        assert_eq!(project.test(&[]).exits(1).stderr, "no test cases found\n");
        project.test(&["--allow-empty"]).exits(0);
    }
    Project::with(PASSES).test(&["--filter", "other", "--allow-empty"]).exits(0);
}

#[test]
fn values_that_look_alike_are_told_apart() {
    let cases = [
        (r#""a\u{a0}b", "a b""#, r#"expected "a b", got "a\u{a0}b""#),
        (r#""\u{feff}a\u{200b}", "a""#, r#"got "\u{feff}a\u{200b}""#),
        (r#""a\r\n\tb \n", "a\n b\n""#, "- a\n      -  b\n      + a\\r\n      + \\tb·\n"),
        (r#""1", 1"#, r#"expected 1, got "1" (expected type int, got string)"#),
        ("{ a: [1.5] }, { a: [1.5m] }", ".a[0] differs: expected type decimal, got float"),
        (r#""e\u{301}", "\u{e9}""#, "(expected U+00E9, got U+0065)"),
        (r#""\u{430}", "a""#, "(expected U+0061, got U+0430)"),
        ("[fn() 1], [fn() 1]", "[0] differs: a function equals only itself"),
        (r#"secret("hunter2"), secret("b")"#, "the secrets hold different values"),
    ];
    let code =
        cases.map(|(values, _)| format!("test.case(\"c\", fn() test.eq({values}))\n")).concat();
    let run = Project::with(&code).test(&[]);
    cases.iter().for_each(|(_, shown)| _ = run.has(shown));
    run.lacks("hunter2");
}

#[test]
fn huge_values_are_cut_and_the_report_says_so() {
    let project = Project::with(
        r#"let lines = map(0..30_000, string)
        test.case("one change", fn() test.eq(join(set(lines, 25_000, "x"), "\n"), join(lines, "\n")))
        test.case("all changed", fn() test.eq(map(lines, fn(line) "x" + line), lines))
        test.case("one line", fn() test.eq("a" * 90_000 + "b", "a" * 90_000 + "c"))"#,
    );
    let run = project.test(&[]);
    run.has("... 24997 equal lines, then line 24998\n        24997\n")
        .has("      - 25000\n      + x\n");
    run.has("more expected lines").has("more characters)").has("aaac\", got (").has("aaab\"\n");
    assert!(
        run.stdout.len() < 12_000 && run.stdout.lines().all(|line| line.len() < 700),
        "{}",
        run.stdout
    );
}

#[test]
fn a_run_leaves_nothing_behind() {
    let project = Project::with(r#"test.case("a", fn() { test.temp_dir(); test.snapshot(1) })"#);
    project.test(&["--fail-fast"]).exits(1);
    assert_eq!(names_in(project.path("")), [FILE]);
    assert!(names_in(project.temp()).is_empty());
}

#[test]
fn a_case_that_returns_false_fails() {
    let cases = r#"
        test.before_each(fn() { let _ = false })
        test.case("bare", fn() 1 == 2)
        test.case("after an assertion", fn() { test.eq(1, 1); 2 in [1] })
        test.case("awaited", async fn() 1 > 2)
        test.each("row", [1, 2], fn(n) n == 1)
        test.case("soft", fn() test.soft(fn() 1 == 2))
        test.case("known", fn() false, todo: "later")
        test.case("dropped", fn() { let _ = 1 == 2 })
        test.case("assigned", fn() { mut flag = true; flag = false })
        test.each("falsy", [null, 0], fn(value) value)"#;
    let run = Project::with(cases).test(&[]);
    run.exits(1).has("FAIL bare - returned false\n      at a_test.ecko:3\n      hint: ");
    assert_eq!(run.stdout.matches(" - returned false").count(), 5, "{}", run.stdout);
    assert_eq!(
        run.has("TODO known").passed(),
        ["row: 1", "dropped", "assigned", "falsy: null", "falsy: 0"]
    );
}
