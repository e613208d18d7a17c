//! What a failing property reports, and how it gets on with the rest of the runner.

use crate::project::{FILE, Project, Run, names_in};

const SMALL: &str = r#"test.property("it's small", fn(items: List<Int>, on: Bool) {
    print("trying", items)
    test.eq(filter(items, fn(n) n > 9), [])
})"#;

#[test]
fn a_failure_shows_the_smallest_run_and_how_to_repeat_it() {
    let project = Project::with(SMALL);
    let run = project.test(&["--seed", "7"]);
    run.exits(1)
        .has("FAIL it's small - expected [], got [10]\n      at a_test.ecko:3\n      + 10\n");
    run.has("      items = [10]\n      on = false\n      found in run ");
    run.has("to repeat: ecko test a_test.ecko --filter 'it'\\''s small' --seed 7\n");
    run.has("      output:\n      | trying [10]\n1 file(s)");
    assert_eq!(project.test(&["--no-capture"]).stdout.matches("trying").count(), 1);
}

#[test]
fn the_printed_seed_gives_the_same_report_however_the_files_are_run() {
    let racing = r#"test.property("races", fn(items: List<Int>) {
        let total = cell(0)
        pmap(items, fn(_) cell_set(total, cell_get(total) + 1))
        test.eq(cell_get(total), len(items))
    })"#;
    let project = Project::with(SMALL).and("b_test.ecko", racing).and("c_test.ecko", racing);
    assert_eq!(project.test(&["--jobs", "4"]), project.test(&[]));
    for seed in [&[][..], &["--seed", "random"]] {
        let first = project.test(&[&[FILE], seed].concat());
        let printed = first.stdout.split("--seed ").nth(1).unwrap().lines().next().unwrap();
        assert_eq!(project.test(&[FILE, "--seed", printed]), first);
    }
    project.test(&["--seed", "x"]).exits(2);
}

#[test]
fn every_format_has_the_failing_run_and_what_a_search_covered() {
    let explored = r#"test.explore("both", fn() { ai[Bool] "Is it?"; null })"#;
    let project = Project::with(&format!("{SMALL}\n{explored}"));
    for format in ["pretty", "tap", "tap13", "junit", "json", "markdown"] {
        project.test(&["--format", format]).exits(1).has("items = [10]").has("all 2 paths");
    }
    for format in ["short", "mrf", "mrf-compact"] {
        project.test(&["--format", format]).exits(1).has("on = false");
    }
}

#[test]
fn what_cannot_be_generated_gets_advice() {
    for (parameter, advice) in [
        ("n", "the parameter `n` needs a type to be generated from: write `n: Int`"),
        ("f: List<Fn>", "can't generate `f: List<Fn>`: make the value in the body"),
        ("r: Result<Int, String>", "can't generate `r: Result`"),
        ("h: Holder", "can't generate the arguments: a field is a function"),
        ("e: Endless", "no value of type `Endless` ever ends"),
    ] {
        let types = "type Holder { f: Fn }\ntype Endless { next: Endless }";
        let project =
            Project::with(&format!("{types}\ntest.property(\"p\", fn({parameter}) null)"));
        project.test(&[]).exits(1).has(advice);
    }
    Project::with(r#"test.case("c", fn() test.assume(true))"#).test(&[]).has("only works inside");
}

#[test]
fn a_case_that_discards_nearly_every_run_fails() {
    let project = Project::with(
        r#"test.property("rare", fn(n: Int) test.assume(n == 12345), runs: 10)
        test.property("caught", fn() { try { test.assume(false) }; test.fail("unseen") }, runs: 10)
        test.explore("none", fn() test.assume(false))
        test.property("half", fn(on: Bool) test.assume(on), runs: 50)"#,
    );
    let run = project.test(&[]);
    run.has("FAIL rare - 2000 of 2000 runs were discarded").has("FAIL none - 1 of 1 run");
    assert_eq!(run.lacks("unseen").passed(), ["half"]);
}

#[test]
fn a_failure_that_does_not_repeat_is_flaky() {
    let project = Project::with(
        r#"mut runs = 0
        test.property("p", fn(_: Bool) { runs += 1; test.ok(runs != 5, "fifth") })"#,
    );
    project.test(&[]).exits(1).has("FAIL p - flaky: fifth\n").has("found in run 5, but");
}

#[test]
fn a_run_that_hangs_is_shown() {
    let project = Project::with(
        r#"test.after_each(fn() fs.write("cleared", ""))
        test.property("spins", fn(on: Bool) { fs.remove("cleared"); while on {} }, timeout_ms: 1000)
        test.explore("in a task", fn() await (async fn() { loop {} })(), timeout_ms: 100)
        test.case("next", fn() null)"#,
    );
    let run = project.file("cleared", "").test(&[]);
    run.has("FAIL spins - timed out after 1000 ms\n      at a_test.ecko:2\n      on = true\n");
    run.has("FAIL in a task - timed out after 100 ms\n").has("ok next").lacks("(file)");
}

#[test]
fn hooks_skips_known_failures_and_stubs_count_as_in_any_case() {
    let project = Project::with(
        r#"test.property("known", fn(n: Int) n < 5, todo: "later")
        test.property("skips", fn(on: Bool) if on { test.skip("no") })
        test.property("idle stub", fn() test.stub_ai("never asked", "x"), runs: 3)
        test.property("snapshot", fn() test.snapshot(1))
        test.property("task", fn(n: Int) { (async fn() { sleep(500); 1 // (n - 1) })(); test.temp_dir() })
        test.group("g", fn() {
            mut open = 0
            test.before_each(fn() { open = 0 })
            test.after_each(fn() test.eq(open, 0))
            test.property("leaks", fn(n: Int) { if n > 3 { open += 1 } }, todo: "not for a hook")
        })"#,
    );
    let run = project.test(&[]);
    run.has("TODO known - later").has("SKIP skips - no").has("FAIL idle stub - the stub for");
    run.has("FAIL snapshot - a case that runs many times").has("n = 1\n");
    run.has("FAIL task - a task failed and was never awaited");
    run.has("FAIL leaks - after_each failed: expected 0, got 1").has("n = 4\n").lacks("(file)");
    assert!(names_in(project.temp()).is_empty());
}

#[test]
fn a_task_that_is_left_asleep_is_named_once() {
    let project =
        Project::with(r#"test.property("p", fn() { (async fn() sleep(5000))(); null }, runs: 9)"#);
    assert_eq!(project.test(&[]).exits(0).stdout.matches("unfinished task asleep at").count(), 1);
}

#[test]
fn searched_cases_are_listed_chosen_and_covered() {
    let project = Project::with(
        r#"import "sign.ecko" as m
        test.property("p", fn(n: Int) test.ok(m.sign(n) in [-1, 1]), tags: ["slow"])
        test.explore("e", fn() null)"#,
    )
    .file("sign.ecko", "export fn sign(n) {\n if n < 0 {\n -1\n } else {\n 1\n }\n}\n");
    project.test(&["--list"]).prints("a_test.ecko: p\na_test.ecko: e\n");
    let run = Run::of(&mut project.ecko(&["test", "--coverage", "--tags", "slow"]));
    assert_eq!(run.has("100% 2/2").passed(), ["p"]);
}

#[test]
fn a_save_runs_searched_cases_again_under_watch() {
    let project = Project::with(
        r#"import "limit.ecko" { limit }
        test.property("p", fn(n: Int) test.ok(min(n, limit) <= 9))
        test.explore("e", fn() test.ok(limit < 10 or not ai[Bool] "Is it?"))"#,
    )
    .file("limit.ecko", "export limit = 9");
    let session = project.start(&["test", "--watch"]);
    session.run().has("2 passed");
    project.write("limit.ecko", "export limit = 10");
    session.run().has("n = 10\n").has("the model answers true");
}
