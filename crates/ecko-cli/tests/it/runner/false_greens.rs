//! Mistakes that leave a check undone, and tasks that outlive their case.

use crate::project::{PASSES, Project};

#[test]
fn a_function_that_is_never_called_fails() {
    let project = Project::with(
        r#"test.case("body", fn() fn() test.eq(1, 2))
        test.case("soft", fn() test.soft(fn() fn() test.eq(1, 2)))
        test.case("ok", fn() test.ok(fn() false))
        test.group("g", fn() fn() test.case("hidden", fn() false))
        test.case("dropped", fn() { let _ = fn() 1 })"#,
    );
    let run = project.test(&[]);
    assert_eq!(run.exits(1).stdout.matches("a function that was never called").count(), 4);
    assert_eq!(run.has("FAIL (file) - the group 'g' ended in").passed(), ["dropped"]);
}

#[test]
fn a_condition_that_cannot_be_false_fails() {
    let project = Project::with(
        r#"async fn healthy() = false
        test.case("task", fn() test.ok(healthy()))
        test.case("snapshot", fn() test.snapshot(healthy()))
        test.case("cell", fn() test.ok(cell(false)))
        test.case("two values", fn() test.ok(len([1]), 3))
        test.case("list", fn() test.ok(map([1, 2], fn(n) n == 1)))
        test.case("ends in a list", fn() map([1, 2], fn(n) n == 1))
        test.case("context", fn() test.ok(true, 3))"#,
    );
    let run = project.test(&["--update"]);
    run.has("FAIL task - `test.ok` got a task that was not awaited").has("with `test.eq`");
    assert_eq!(run.passed(), ["context"]);
}

#[test]
fn an_err_that_nothing_looks_at_fails() {
    let project = Project::with(
        r#"fn save(n) = if n > 1 { Err("full") } else { Ok(n) }
        test.case("body", fn() save(2))
        test.case("task", async fn() save(2))
        test.case("soft", fn() test.soft(fn() save(2)))
        test.case("list", fn() map([1, 2], save))
        test.case("ok", fn() test.ok(save(2)))
        test.case("after another", fn() { test.err(fn() error(Err("other"))); save(2) })
        test.property("property", fn(n: Int) save(n))
        test.case("succeeds", fn() save(1))
        test.case("compared", fn() test.eq(save(2), Err("full")))
        test.case("thrown", fn() test.err(fn() error(save(2))))
        test.case("dropped", fn() { let _ = save(2) })"#,
    );
    let run = project.test(&[]);
    run.exits(1).has("FAIL body - ended in Err").has("FAIL ok - `test.ok` got an `Err`");
    assert_eq!(run.passed(), ["succeeds", "compared", "thrown", "dropped"]);
}

#[test]
fn a_table_without_rows_is_a_failed_case() {
    for rows in ["[]", "3..3"] {
        let project = Project::with(&format!("test.each(\"rows\", {rows}, fn(_) null)\n{PASSES}"));
        project.test(&[]).exits(1).has("FAIL rows - the table has no rows\n      at a_test.ecko:1");
        project.test(&["--filter", "passes"]).exits(0);
    }
}

#[test]
fn a_hook_is_held_to_the_rules_of_a_body() {
    for hook in ["before_all", "before_each", "after_each", "after_all"] {
        for (body, message) in [("1 == 2", "returned false"), ("fn() 1", "ended in a function")] {
            let project = Project::with(&format!("test.{hook}(fn() {body})\n{PASSES}"));
            project.test(&[]).exits(1).has(&format!("{hook} failed: {message}"));
        }
    }
}

#[test]
fn an_after_each_below_the_last_case_fails() {
    let hook = r#"test.after_each(fn() null)"#;
    Project::with(&format!("{PASSES}\n{hook}")).test(&[]).exits(1).has("never runs");
    let project = Project::with(&format!("{PASSES}\n{hook}\ntest.case(\"b\", fn() null)"));
    project.test(&["--filter", "passes"]).exits(0);
}

#[test]
fn an_error_that_cuts_a_group_short_fails_even_if_it_is_caught() {
    let project =
        Project::with(&format!("try {{ test.group(\"g\", fn() error(\"lost\")) }}\n{PASSES}"));
    project.test(&[]).exits(1).has("ok passes\n  FAIL (file) - lost");
}

#[test]
fn a_skip_hides_no_error() {
    let project = Project::with(
        r#"test.case("later item", fn() pmap(0..50, fn(n) if n < 49 { test.skip("no") } else { error("real") }))
        test.case("same words", fn() { try { test.skip("real") }; error("real") })
        test.case("only skips", fn() pmap([1, 2], fn(_) test.skip("no")))"#,
    );
    project.test(&[]).has("FAIL later item - real").has("FAIL same words - real").has("SKIP only");
}

#[test]
fn the_tasks_that_a_case_gives_back_are_awaited() {
    let project = Project::with(
        r#"async fn check(n) { sleep(50); test.eq(n, 1) }
        async fn is_one(n) = n == 1
        test.case("list", fn() map([1, 2], check))
        test.case("map", fn() ({ a: check(2) }))
        test.case("false", fn() map([1, 2], is_one))
        test.case("handled", fn() { let all = [(async fn() error("x"))()]; try { await all[0] }; all })"#,
    );
    let run = project.test(&[]);
    run.has("FAIL list - expected 1").has("FAIL map - expected 1").has("FAIL false - returned");
    assert_eq!(run.lacks("(file)").passed(), ["handled"]);
}

#[test]
fn a_task_that_is_still_at_work_is_waited_for() {
    let project = Project::with(
        r#"let go = channel()
        test.case("late", fn() {
            (async fn() { recv(go); error("woken") })()
            (async fn() { sleep(300); send(go, 1) })()
            null
        })"#,
    );
    project.test(&[]).exits(1).has("a task failed and was never awaited: woken");
}

#[test]
fn tasks_that_never_end_are_cancelled_and_the_busy_ones_named() {
    let project = Project::with(
        r#"async fn spin() { try { loop {} } finally { fs.write("spun", "") } }
        async fn listen() { try { recv(channel()) } finally { fs.write("heard", "") } }
        test.case("leaves", fn() { spin(); listen(); null }, timeout_ms: 0)"#,
    );
    let run = project.test(&["--timeout", "900"]);
    run.exits(0)
        .has("cancelled the unfinished task `spin` started at a_test.ecko:3")
        .lacks("listen");
    assert!(project.path("spun").exists() && project.path("heard").exists());
}

#[test]
fn a_failed_task_may_be_awaited_by_a_later_case() {
    for start in ["test.before_all(start)", "test.case(\"starts\", start)", "start()"] {
        let project = Project::with(&format!(
            r#"mut task = null
            fn start() {{ task = (async fn() error("z"))(); sleep(30) }}
            {start}
            test.case("between", fn() sleep(20))
            test.case("awaits", fn() test.err(fn() await task))"#
        ));
        project.test(&[]).exits(0);
    }
}

#[test]
fn cases_behind_a_limit_are_reported() {
    let project = Project::with(
        r#"test.case("spins", fn() { loop {} })
        # test.case("commented out", fn() null)
        for n in 0..9 { n }
        test.case("second", fn() null)"#,
    );
    let run = crate::project::Run::of(project.ecko(&["test"]).env("ECKO_LIMIT_STEPS", "1000"));
    run.exits(1).has("the rest of the file did not run: step limit").has("not reached: second");
    run.lacks("commented");
}

#[cfg(unix)]
#[test]
fn an_interrupt_at_any_moment_leaves_no_directory() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let project = Project::with(r#"test.each("c", 0..1000000, fn(_) test.temp_dir())"#);
    for _ in 0..10 {
        let mut runner = project.ecko(&["test"]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(runner.stdout.take().unwrap()).lines();
        lines.next();
        Command::new("kill").arg(runner.id().to_string()).status().unwrap();
        lines.for_each(drop);
        assert_eq!(runner.wait().unwrap().code(), Some(143));
    }
    assert_eq!(crate::project::names_in(project.temp()), [""; 0]);
}
