//! How tasks end with their program, and how `pmap` shares its seats.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use ecko::{Captured, Engine, Limits};

use crate::{failure, shown};

/// Runs `code` as a whole program. Gives whether it succeeded, and what it wrote.
fn program(code: &str) -> (bool, String) {
    let output = Captured::default();
    let mut engine = Engine::builder().output(output.clone()).build();
    engine.eval::<()>(code).expect(code);
    (engine.finish(), output.take())
}

#[test]
fn a_task_that_failed_unawaited_fails_the_program() {
    let after_it_failed = "while bg.status(task) == \"running\" { sleep(1) }";
    for rest in ["", "task = null"] {
        let start = "import std.bg\nmut task = bg.spawn(fn() error(\"boom\"))";
        let (succeeded, output) = program(&format!("{start}\n{after_it_failed}\n{rest}"));
        assert!(!succeeded);
        assert_eq!(output.matches("never awaited: boom").count(), 1, "{output}");
    }
    assert_eq!(program("try { await (async fn() error(1))() }"), (true, String::new()));
    assert_eq!(program("cancel((async fn() sleep(60000))())"), (true, String::new()));
}

#[test]
fn tasks_left_running_are_cancelled_and_clean_up() {
    let waits = [
        "sleep(3600000)",
        "loop {}",
        "recv(channel())",
        "await (async fn() sleep(3600000))()",
        "pmap(0..4, fn(n) sleep(3600000))",
    ];
    let with_clean_up = |wait: &str, clean_up: &str| {
        program(&format!(
            "let began = channel()
            async fn work() {{
                try {{ send(began, 1); {wait} }} catch (e) {{ print(e) }} finally {{ {clean_up} }}
            }}
            work()
            recv(began)"
        ))
    };
    for wait in waits {
        let clean_up = "print(await (async fn() { sleep(5); \"saved\" })())";
        assert_eq!(with_clean_up(wait, clean_up), (true, "saved\n".into()), "{wait}");
    }
    let (succeeded, output) = with_clean_up(waits[0], "error(\"not saved\")");
    assert!(!succeeded && output.contains("never awaited: not saved"), "{output}");
}

#[test]
fn only_tasks_that_go_on_by_themselves_are_waited_for() {
    let output = Captured::default();
    let mut engine = Engine::builder().output(output.clone()).build();
    let code = "let relay = channel()
        async fn idle() = pmap(0..3, fn(n) recv(channel()))
        async fn second() = print(recv(relay))
        async fn first() { sleep(20); send(relay, \"passed on\") }
        async fn dormant() = sleep(7200000)
        [idle(), second(), first(), dormant()]";
    engine.eval::<()>(code).unwrap();
    let left = engine.runtime().settle_tasks(Duration::from_secs(3600));
    assert_eq!(left.iter().map(|task| task.name()).collect::<Vec<_>>(), [Some("dormant")]);
    assert_eq!(output.take(), "passed on\n");
}

/// `meet(n)` returns once `n` calls of it are under way.
const MEETING: &str = "let arrived = cell(0)
    fn meet(n) { cell_update(arrived, fn(count) count + 1); while cell_get(arrived) < n { sleep(1) }; 1 }\n";

#[test]
fn items_that_wait_overlap_on_any_number_of_cores() {
    let programs = [
        "sum(pmap(0..100, fn(n) meet(100)))",
        "sum(pmap(0..100, fn(n) await (async fn() meet(100))()))",
        "sum(pmap(0..10, fn(n) sum(pmap(0..10, fn(n) meet(100)))))",
        // By then a member claims many items at once.
        "sum(pmap(0..20000, fn(n) if n in 5000..5100 { meet(100) } else { 0 }))",
    ];
    for code in programs {
        let mut engine = Engine::builder().max_time(Duration::from_secs(60)).build();
        assert_eq!(shown(&mut engine, &format!("{MEETING}{code}")), "100", "{code}");
    }
}

/// The most calls that are under way at once in a `pmap` that does `work` for each item.
fn most_at_once(limits: Limits, work: &str) -> usize {
    let counts = Arc::new((AtomicUsize::new(0), AtomicUsize::new(0)));
    let (begun, ended) = (counts.clone(), counts.clone());
    let builder = Engine::builder()
        .limits(limits)
        .define("begin", move || begun.1.fetch_max(begun.0.fetch_add(1, SeqCst) + 1, SeqCst))
        .define("end", move || ended.0.fetch_sub(1, SeqCst));
    let code = format!("let total = cell(0)\npmap(0..200, fn(n) {{ begin(); {work}; end() }})");
    builder.build().eval::<()>(&code).unwrap();
    counts.1.load(SeqCst)
}

#[test]
fn no_more_items_are_under_way_than_allowed() {
    let cpus = std::thread::available_parallelism().unwrap().get();
    assert!(most_at_once(Limits { parallel: Some(3), ..Limits::default() }, "sleep(1)") <= 3);
    assert!(
        most_at_once(Limits { live_tasks: Some(2), ..Limits::default() }, "sleep(1)") <= cpus + 2
    );
    assert!(most_at_once(Limits::default(), "for i in 0..2000 {}") <= cpus);
    let contended = "cell_update(total, fn(total) sum(map(0..200, fn(n) n)))";
    assert!(most_at_once(Limits::default(), contended) <= cpus);
}

#[test]
fn waits_change_neither_the_results_nor_which_error_is_raised() {
    let mut engine = Engine::new();
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (count, every) = (random.usize(2..3000), random.usize(1..400));
        let item = format!("if n % {every} == 0 {{ sleep(n % 3) }}");
        let code = format!("pmap(0..{count}, fn(n) {{ {item}; n }}) == list(0..{count})");
        assert_eq!(shown(&mut engine, &code), "true", "{code}");
        let first = random.usize(..count);
        let code = format!("pmap(0..{count}, fn(n) {{ {item}; if n >= {first} {{ error(n) }} }})");
        assert_eq!(failure(&mut engine, &code).thrown(), Some(first), "{code}");
    }
}
