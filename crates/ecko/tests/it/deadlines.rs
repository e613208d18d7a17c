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
const ENDLESS_STEPS: [&str; 9] = [
    "other in rows",
    "contains(rows, other)",
    "index_of(rows, other)",
    "count(rows, other)",
    "max(rows)",
    "sort(rows)",
    "unique(rows)",
    "texts == other_texts",
    "unique([texts, other_texts])",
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
fn a_search_that_cannot_be_cut_short_is_left_behind() {
    // It goes on until the process ends.
    crate::process::alone(|| {
        let search =
            "import std.re\nre.test(r\"(\\b?[aé]{90}){90}[^aé!]\", \"aé\" * 3000000 + \"!\")";
        let mut engine = Engine::builder().max_time(LIMIT * 50).build();
        assert_eq!(failure(&mut engine, search).kind(), ErrorKind::Limit);
    });
}

#[test]
fn long_builtins_give_the_same_under_a_deadline() {
    let code = "import std.hash\nimport std.re
        let (numbers, text) = [map(0..40000, fn(n) n * 7919 % 40009), \"é \" * 100000]
        [
            hash.md5(string([sort(numbers), sort_by(numbers, fn(n) -n), zip(numbers, 0..9)])),
            hash.md5(upper(text)),
            len(re.find_all(r\"(é {1}){9}\", text)),
            try { sort(numbers + [text]) } catch (e) { e.message },
        ]";
    let mut limited = Engine::builder().max_time(Duration::from_secs(3600)).build();
    assert_eq!(shown(&mut limited, code), shown(&mut Engine::new(), code));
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
