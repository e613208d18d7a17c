//! Each limit holds, whatever a script wraps its work in.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use ecko::{Builder, Callback, Captured, Engine, ErrorKind, Value};

use crate::{failure, shown};

/// Ways of going on after an error in `WORK`. None of them ends by itself.
pub const EVASIONS: [&str; 12] = [
    "WORK",
    "loop { try { WORK } }",
    "loop { try { WORK } catch (e) { continue } }",
    "fn again() { try { WORK } finally { again() } }\nagain()",
    "loop { try { try { WORK } finally { continue } } }",
    "retry(1000000, fn() { WORK })",
    "loop { try { with_timeout(5, fn() { try { WORK } finally { WORK } }) } }",
    "loop { try { await (async fn() { WORK })() } }",
    "loop { try { pmap(0..4, fn(n) { try { WORK } }) } }",
    "let c = cell(0)\nloop { try { cell_update(c, fn(v) { WORK }) } }",
    "loop { let t = (async fn() { try { WORK } finally { WORK } })(); sleep(1); cancel(t); try { await t } }",
    "loop { ignoring_errors(fn() { WORK }) }",
];

pub fn builder() -> Builder {
    let ignoring_errors = |work: Callback| work.call::<()>(()).is_ok();
    Engine::builder().output(Captured::default()).define("ignoring_errors", ignoring_errors)
}

#[test]
fn steps_stay_spent_until_the_next_run() {
    for evasion in EVASIONS {
        let ticks = Arc::new(AtomicU64::new(0));
        let counter = ticks.clone();
        let tick = move || counter.fetch_add(1, Ordering::Relaxed);
        let mut engine = builder().max_steps(2000).define("tick", tick).build();
        let error = failure(&mut engine, &evasion.replace("WORK", "loop { tick() }"));
        assert_eq!(error.kind(), ErrorKind::Limit, "{evasion}: {error}");
        assert!((1..=2000).contains(&ticks.load(Ordering::Relaxed)), "{evasion}: {ticks:?}");
    }
    let mut engine = builder().max_steps(2000).build();
    for _ in 0..3 {
        failure(&mut engine, "loop {}");
        assert_eq!(shown(&mut engine, "mut n = 0\nfor i in 0..1900 { n += 1 }\nn"), "1900");
    }
}

#[test]
fn calls_without_effects_count_as_steps_too() {
    const FIB: &str = "fn fib(n) = if n < 2 { n } else { fib(n - 1) + fib(n - 2) }";
    // The second makes calls that turn out to have an effect, and so are begun twice.
    let works = [
        ("fib(20)", 21_891),
        (
            "fn noisy(n) = fib(n) + shout(n)\nfn shout(n) = len(\"{n}\")\nfor i in 0..3 { noisy(18) }",
            3 * 8_364,
        ),
        ("map(0..30, fn(_) fib(12))", 30 * 466),
    ];
    for (work, steps) in works {
        let run =
            |limit| builder().max_steps(limit).build().eval::<Value>(&format!("{FIB}\n{work}"));
        // The file itself is one more.
        assert!(run(steps + 1).is_ok(), "{work}");
        assert_eq!(run(steps).unwrap_err().kind(), ErrorKind::Limit, "{work}");
    }
}

/// Builtins over these would run for hours without making a call.
const LONG_BUILTINS: [&str; 4] = [
    "count(0..9000000000000000000, \"x\")",
    "all(1..9000000000000000000)",
    "any(0..9000000000000000000, is_null)",
    "reduce(0..9000000000000000000, min, 0)",
];

#[test]
fn steps_count_inside_builtins() {
    for code in LONG_BUILTINS {
        let outcome = builder().max_steps(2000).build().eval::<Value>(code);
        assert!(outcome.err().is_none_or(|error| error.kind() == ErrorKind::Limit), "{code}");
    }
}

const WAITS: [&str; 4] = [
    "loop {}",
    "sleep(3600000)",
    "recv(channel())",
    "let full = channel(1); loop { send(full, 1) }",
];

#[test]
fn time_runs_out_whether_a_script_works_or_waits() {
    let mut engine = builder().max_time(Duration::from_millis(20)).build();
    for evasion in EVASIONS {
        for work in WAITS {
            let error = failure(&mut engine, &evasion.replace("WORK", work));
            assert_eq!(error.message(), "time limit exceeded: a run may take 20 ms", "{evasion}");
            assert_eq!(error.kind(), ErrorKind::Limit);
        }
    }
    for code in LONG_BUILTINS {
        let outcome = engine.eval::<Value>(code);
        assert!(outcome.err().is_none_or(|error| error.kind() == ErrorKind::Limit), "{code}");
    }
}

#[test]
fn another_thread_interrupts_a_run() {
    let (started, start) = mpsc::channel();
    let mut engine = builder().define("started", move || started.send(()).is_ok()).build();
    let interrupter = engine.interrupter();
    for evasion in EVASIONS {
        for work in WAITS {
            let code = format!("started()\n{}", evasion.replace("WORK", work));
            let error = std::thread::scope(|scope| {
                let run = scope.spawn(|| failure(&mut engine, &code));
                start.recv().unwrap();
                std::thread::sleep(Duration::from_millis(2));
                interrupter.interrupt();
                run.join().unwrap()
            });
            assert_eq!(error.kind(), ErrorKind::Interrupted, "{code}: {error}");
        }
    }
    interrupter.interrupt();
    assert_eq!(shown(&mut engine, "sleep(1)\nsum(map(0..2000, fn(n) 1))"), "2000");
}

#[test]
fn a_run_that_was_stopped_does_not_succeed() {
    let mut engine = builder().max_time(Duration::from_millis(20)).build();
    let error = failure(&mut engine, "ignoring_errors(fn() { loop {} })\n\"done\"");
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn depth_holds_through_callbacks_and_workers() {
    for call in
        ["dive(n + 1)", "map([n + 1], dive)", "pmap([n + 1], dive)", "retry(1, fn() dive(n + 1))"]
    {
        let deepest = Arc::new(AtomicU64::new(0));
        let seen = deepest.clone();
        let note = move |depth: u64| seen.fetch_max(depth, Ordering::Relaxed);
        let mut engine = builder().max_depth(50).define("note", note).build();
        let error = failure(&mut engine, &format!("fn dive(n) {{ note(n); {call} }}\ndive(1)"));
        assert!(error.message().contains("recursion limit exceeded"), "{error}");
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert!((20..=50).contains(&deepest.load(Ordering::Relaxed)), "{call}: {deepest:?}");
    }
}

#[test]
fn no_more_tasks_are_alive_than_allowed() {
    for start in ["wait()", "bg.spawn(fn() recv(gate))", "pmap([1], fn(n) wait())[0]"] {
        let mut engine = builder().max_tasks(3).build();
        let code = format!(
            "import std.bg
            let gate = channel()
            async fn wait() = recv(gate)
            let tasks = filter(map(0..20, fn(n) try {{ {start} }}), bool)
            len(tasks)"
        );
        assert_eq!(shown(&mut engine, &code), "3", "{start}");
        assert_eq!(failure(&mut engine, "wait()").kind(), ErrorKind::Limit);
        assert_eq!(shown(&mut engine, "close(gate)\nbg.join_all(tasks)\nawait wait()"), "null");
    }
    let chain = "async fn chain() = await chain()\nawait chain()";
    assert_eq!(failure(&mut builder().max_tasks(3).build(), chain).kind(), ErrorKind::Limit);
}
