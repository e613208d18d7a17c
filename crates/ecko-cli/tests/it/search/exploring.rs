//! What `test.explore` finds, and what it says that it has covered.

use crate::project::{FILE, Project};

#[test]
fn each_planted_fault_is_found_and_its_corrected_twin_passes() {
    let run = Project::new().file(FILE, include_str!("faults.ecko.txt")).test(&[]);
    run.has("36 case(s): 18 passed, 18 failed").lacks("flaky").lacks("stopped at");
    assert!(run.passed().iter().all(|case| case.starts_with("fixed ")), "{}", run.stdout);

    let twice = r#"the model calls refund with {"order":"A1"}"#;
    assert_eq!(run.stdout.matches(twice).count(), 2, "{}", run.stdout);
    run.has("a_test.ecko:19: the model answers true\n")
        .has("a_test.ecko:20: the model answers \"Spam\"");
    run.has("the model refuses\n").has("the model times out\n").has("switch to task 2\n");
    run.has("FAIL faulty deadlock - deadlock: every task is waiting\n      at a_test.ecko:14\n");
    run.has("the case waits at a_test.ecko:14\n      task 1 waits at a_test.ecko:104\n      task 2 waits");
}

/// The orders in which tasks with so many steps each can take them.
fn interleavings(left: &[usize]) -> usize {
    let step = |task: usize| {
        let mut rest = left.to_vec();
        rest[task] -= 1;
        interleavings(&rest)
    };
    (0..left.len()).filter(|task| left[*task] > 0).map(step).sum::<usize>().max(1)
}

#[test]
fn the_paths_are_as_many_as_brute_force_finds_and_all_differ() {
    for steps in [&[1, 1][..], &[3, 2], &[2, 2, 2], &[1, 3, 1, 1]] {
        let tasks = "map(map(enumerate(steps), async fn(task) work(task)), fn(task) await task)";
        for start in [tasks, "pmap(enumerate(steps), work)"] {
            let project = Project::with(&format!(
                r#"mut seen = []
                test.explore("orders", fn() {{
                    let (steps, order) = [{steps:?}, cell([])]
                    let work = fn(task) {{ for _ in 0..task[1] {{ cell_update(order, fn(all) push(all, task[0])) }} }}
                    {start}
                    seen = push(seen, [cell_get(order), ai[Bool] "And?"])
                }})
                print(len(unique(seen)), "differ")"#
            ));
            let paths = 2 * interleavings(steps);
            project.test(&[]).has(&format!("ok orders - all {paths} paths\n{paths} differ\n"));
        }
    }
}

#[test]
fn the_report_says_no_more_than_was_tried() {
    let project = Project::with(
        r#"import std.random
        type Lane = Billing | Outage | Spam
        mut calls = 0
        @tool("t")
        fn ping() = "pong"
        test.explore("answers", fn() { ai[{ lane: Lane, ok: Bool? }] "q"; random.shuffle(0..3) })
        test.explore("tools", fn() ai "q" using [ping])
        test.explore("failures", fn() { try { ai[Bool] "q" }; null }, failures: true)
        test.explore("stubbed", fn() { test.stub_ai("q", Spam); test.eq(ai[Lane] "q", Spam) })
        test.explore("numbers", fn() ai[Int] "q")
        test.explore("large", fn() map(0..20, fn(_) ai[Lane] "q"), runs: 50)
        test.explore("small budget", fn() ai[Lane] "q", runs: 2)
        test.explore("endless", fn() { while random.int(0, 1) == 0 {} }, runs: 30)
        test.explore("restless", fn() { calls += 1; random.int(0, calls % 2 + 1) })"#,
    );
    assert_eq!(
        project.test(&[]).passed(),
        [
            "answers - all 54 paths",
            "tools - all 4 paths; edge values stood for numbers, text or lists",
            "failures - all 7 paths",
            "stubbed - all 1 path",
            "numbers - all 4 paths; edge values stood for numbers, text or lists",
            "large - stopped at 50 paths, with each answer tried at each place in the code",
            "small budget - stopped at 2 paths, with some answers never tried",
            "endless - 17 paths, and there may be more; 1 cut off after 10000 choices",
            "restless - 3 paths, and there may be more; the same choices did not always give the same run",
        ]
    );
}

#[test]
fn an_answer_behind_others_is_tried_even_if_the_space_is_too_large() {
    let project = Project::with(
        r#"test.explore("deep", fn() {
            let _ = map(0..30, fn(_) ai[Bool] "noise")
            if (ai[Bool] "a") and (ai[Bool] "b") and (ai[Bool] "c") and (ai[Bool] "d") { error("found") }
        }, runs: 20)"#,
    );
    project.test(&[]).has("FAIL deep - found");
}

#[test]
fn a_stream_may_break_after_its_first_piece() {
    let project = Project::with(
        r#"fn relay(show, take_back) {
            try { for piece in ai "Hello" -> stream { show(piece) }; true } catch (_) { take_back(); false }
        }
        for (name, is_careful) in [["careless", false], ["careful", true]] {
            test.explore(name, fn() {
                mut shown = ""
                let is_whole = relay(fn(piece) { shown += piece }, fn() { if is_careful { shown = "" } })
                test.ok(is_whole or shown == "")
            }, failures: true)
        }
        test.explore("reasons", fn() { try { await (ai "Hi" -> stream) } catch (e) { test.ok(e.reason != "transport") } }, failures: true)"#,
    );
    let run = project.test(&[]);
    run.has("FAIL careless").has("the reply is cut off").has("ok careful - all ");
    run.has("FAIL reasons").has("the stream breaks after its first piece");
}

#[test]
fn a_deadlock_under_a_plain_clock_fails_at_once_even_if_it_is_caught() {
    let project = Project::with(
        r#"async fn worker(jobs) = recv(jobs)
        test.case("stuck", fn() { test.clock(); try { await worker(channel()) }; null })
        test.case("alone", fn() { test.clock(); recv(channel()) })
        let news = channel()
        (async fn() { sleep(50); send(news, 1) })()
        test.case("waits for an earlier task", fn() { test.clock(); test.eq(recv(news), 1) })"#,
    );
    let run = project.test(&["--timeout", "0"]);
    run.has("FAIL stuck - deadlock: every task is waiting\n      at a_test.ecko:2\n");
    run.has("the case waits at a_test.ecko:2\n      task 1 (worker) waits at a_test.ecko:1\n");
    assert_eq!(run.has("FAIL alone - deadlock").passed(), ["waits for an earlier task"]);
}

#[test]
fn async_tools_that_are_asked_for_together_race() {
    let project = Project::with(
        r#"for (name, is_atomic) in [["checks first", false], ["atomic", true]] {
            test.explore(name, fn() {
                let paid = cell(0)
                @tool("Refunds the order")
                async fn refund() {
                    if cell_get(paid) == 0 { cell_update(paid, fn(n) if is_atomic { 1 } else { n + 1 }) }
                    "done"
                }
                ai "Refund it" using [refund]
                test.ok(cell_get(paid) <= 1)
            })
        }"#,
    );
    let run = project.test(&[]);
    run.has("FAIL checks first")
        .has("at the same time, the model calls refund")
        .has("ok atomic - all ");
}

#[test]
fn a_race_on_an_environment_variable_is_found() {
    let code = r#"test.explore("race", fn() {
        let seen = pmap(["a", "b"], fn(own) { os.set_env("X", own); os.env("X") })
        test.eq(seen, ["a", "b"])
    })"#;
    Project::with(code).test(&[]).exits(1).has("FAIL race - expected");
}

#[test]
fn a_sleep_past_what_a_date_can_hold_is_a_deadlock() {
    let code = r#"import std.time
    test.case("backs off", fn() {
        test.clock()
        for round in 0..60 { sleep(1 shl round); time.now_iso(); test.ok(time.monotonic_ns() > 0) }
    })
    test.case("goes on", fn() true)"#;
    let run = Project::with(code).test(&[]);
    run.has("FAIL backs off - deadlock").has("1 passed, 1 failed");
}
