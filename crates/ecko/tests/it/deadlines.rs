//! Nothing goes on after a deadline or an interrupt, however long one step takes.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ecko::{Captured, Engine, ErrorKind, Interrupt};

use crate::{failure, shown};

const LIMIT: Duration = Duration::from_millis(20);

/// Ways to call `stop` and then `late`, with no loop pass or call of a script in between.
const SEQUELS: [&str; 6] = [
    "stop()\nlate()",
    "[stop(), late(), late()]",
    "map([0, 1], fn(n) if n == 0 { stop() } else { late() })",
    "try { stop(); error(1) } catch (e) { late() } finally { late() }",
    "await (async fn() { stop(); late() })()",
    "stop()\nprint(\"late\")",
];

/// Once `stop` has returned, no function of the host begins, and the run does not succeed.
fn check_sequels(mut engine: Engine, output: &Captured, kind: ErrorKind) {
    let calls = Arc::new(AtomicU64::new(0));
    let counter = calls.clone();
    engine.define("late", move || counter.fetch_add(1, Ordering::Relaxed));
    for code in SEQUELS.into_iter().chain(["stop()", "stop()\n42"]) {
        assert_eq!(failure(&mut engine, code).kind(), kind, "{code}");
        assert_eq!((calls.load(Ordering::Relaxed), output.take()), (0, String::new()), "{code}");
    }
    assert_eq!(engine.call::<()>("stop", ()).unwrap_err().kind(), kind);
}

#[test]
fn nothing_follows_a_deadline() {
    let output = Captured::default();
    let builder = Engine::builder().max_time(LIMIT).output(output.clone());
    let engine = builder.define("stop", || std::thread::sleep(LIMIT)).build();
    check_sequels(engine, &output, ErrorKind::Limit);
}

#[test]
fn nothing_follows_an_interrupt() {
    let (output, handle) = (Captured::default(), Arc::new(OnceLock::<Interrupt>::new()));
    let own = handle.clone();
    let stop = move || own.wait().interrupt();
    let engine = Engine::builder().output(output.clone()).define("stop", stop).build();
    handle.get_or_init(|| engine.interrupter());
    check_sequels(engine, &output, ErrorKind::Interrupted);
}

/// Each is one step that would take hours.
const ENDLESS_STEPS: [&str; 8] = [
    "other in rows",
    "contains(rows, other)",
    "index_of(rows, other)",
    "count(rows, other)",
    "max(rows)",
    "sort(rows)",
    "unique(rows)",
    "texts == other_texts",
];

#[test]
fn one_long_step_is_cut_short() {
    let mut engine = Engine::new();
    let data = "let row = list(0..300000)
        let other = row[..-1] + [-1]
        let rows = [row] * 300000
        let texts = [\"x\" * 9000000] * 1000000
        let other_texts = [\"x\" * 9000000] * 1000000";
    engine.eval::<()>(data).unwrap();
    for step in ENDLESS_STEPS {
        let code = format!("try {{ with_timeout(20, fn() {step}) }} catch (e) {{ e.kind }}");
        assert_eq!(shown(&mut engine, &code), "timeout", "{step}");
    }
}

#[test]
fn captured_output_counts_as_memory_until_it_is_taken() {
    let output = Captured::default();
    let limited = || Engine::builder().max_memory(1 << 20).output(output.clone()).build();
    let (mut noisy, mut quiet) = (limited(), limited());
    let error = failure(&mut noisy, "let line = \"x\" * 1000\nloop { print(line) }");
    assert!(error.message().starts_with("memory limit exceeded"), "{error}");
    assert_eq!(shown(&mut quiet, "len(\"y\" * 500000)"), "500000");
    assert!((900_000..=1 << 20).contains(&output.take().len()));
    noisy.eval::<()>("for n in 0..900 { print(line) }").unwrap();
}
