//! What an engine keeps from one run to the next, and what it must not.

use std::cell::OnceCell;
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use ecko::{Callback, Engine, ErrorKind, Function, Limits};

const MEGABYTE: usize = 1 << 20;

#[test]
fn the_variables_of_a_forgotten_script_are_freed() {
    for rest in [
        "fn size() = len(data)",
        "let size = fn() len(data)",
        "let all = [{ f: fn() len(data) }]\nfn size() = all[0].f()",
        "let held = cell(null)\nfn size() = len(data)\ncell_set(held, [size, held])\nfn get() = held",
        "type Box = Box { n: Int = len(data) }\nfn size() = Box().n",
        "fn size() = sum(pmap([0, 1], fn(n) n * len(data)))",
    ] {
        let mut engine = Engine::builder().keep_state(false).max_memory(4 * MEGABYTE).build();
        let code = format!("let data = \"x\" * 500_000\n{rest}\nsize()");
        for round in 0..40 {
            let script = engine.compile(&format!("script {round}"), &code).unwrap();
            assert_eq!(engine.run::<usize>(&script).expect(rest), 500_000);
        }
    }
}

#[test]
fn a_function_that_is_kept_keeps_its_variables() {
    let mut engine = Engine::builder().keep_state(false).max_memory(MEGABYTE).build();
    let mut kept = Vec::new();
    for round in 0..200 {
        let code =
            format!("mut data = [{round}, \"x\" * 20_000]\nlet get = fn() data[0]\n[get][0]");
        kept.push((round, engine.eval::<Function>(&code).unwrap()));
        kept.drain(..kept.len().saturating_sub(3));
        for (round, function) in &kept {
            assert_eq!(engine.call::<i64>(function, ()).unwrap(), *round);
        }
    }
}

#[test]
fn a_full_engine_can_be_reset_but_not_grown() {
    for grow in ["items = push(items, \"x\" * 1000)", "items = [items]", "items = { rest: items }"]
    {
        let mut engine = Engine::builder().max_memory(MEGABYTE).build();
        let code = format!(
            "mut items = []
            fn grow() {{ {grow} }}
            fn fill() {{ loop {{ grow() }} }}
            fn reset(why) {{ for i in 0..3000 {{ i }}; items = []; \"done: {{why}}\" }}"
        );
        engine.eval::<()>(&code).unwrap();
        for _ in 0..2 {
            assert_eq!(engine.call::<()>("fill", ()).unwrap_err().kind(), ErrorKind::Limit);
            let full = engine.runtime().memory_in_use();
            for _ in 0..500 {
                assert_eq!(engine.call::<()>("fill", ()).unwrap_err().kind(), ErrorKind::Limit);
            }
            assert!(engine.runtime().memory_in_use() < full + MEGABYTE / 8, "{grow}");
            assert_eq!(engine.call::<String>("reset", ("full",)).expect(grow), "done: full");
            engine.call::<()>("grow", ()).unwrap();
        }
    }
}

#[test]
fn an_error_leaves_nested_callbacks_as_it_was_raised() {
    let mut engine = Engine::builder()
        .max_depth(50_000)
        .define("again", |step: Callback, n: i64| step.call::<i64>((n,)))
        .build();
    engine.eval::<()>("fn down(n) = if n == 0 { error(7) } else { again(down, n - 1) }").unwrap();
    // Copying the calls at each level would take minutes.
    let error = engine.call::<i64>("down", (40_000,)).unwrap_err();
    assert_eq!(error.thrown::<i64>(), Some(7));
    assert_eq!(error.diagnostics()[0].calls.len(), 40_000);
}

#[test]
fn engines_that_have_run_pmap_keep_no_thread() {
    const SEATS: usize = 5;
    thread_local!(static MARK: OnceCell<Arc<()>> = const { OnceCell::new() });
    let marks = Arc::new(());
    let run = |_| {
        let (marks, barrier) = (Arc::downgrade(&marks), Barrier::new(SEATS));
        let mut engine = Engine::builder()
            .limits(Limits { parallel: Some(SEATS), ..Limits::default() })
            .define("mark", move |_: i64| {
                MARK.with(|mark| _ = mark.get_or_init(|| marks.upgrade().unwrap()));
                barrier.wait();
            })
            .build();
        engine.eval::<()>(&format!("pmap(0..{SEATS}, mark)")).unwrap();
        engine
    };
    let _engines: Vec<_> = (0..10).map(run).collect();
    // One pool is spare, for the whole process.
    let started = Instant::now();
    while Arc::strong_count(&marks) > 1 + SEATS {
        assert!(started.elapsed() < Duration::from_secs(60), "the threads are still there");
        std::thread::sleep(Duration::from_millis(5));
    }
}
