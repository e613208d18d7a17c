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
            "large - stopped at 50 paths, with each single answer tried",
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
