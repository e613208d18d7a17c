//! What holds itself is freed while the program runs, and nothing else is.

use ecko::{Captured, Engine, ErrorKind, Value};

use crate::process::{alone, peak_of};
use crate::{failure, shown};

/// Bodies of `knot(data)`, each of which leaves `data` in a cycle.
const KNOTS: [&str; 14] = [
    "mut go = null; go = fn() [go, data]",
    "mut it = { data: data }; it.me = fn() it",
    "mut fs = [data]; fs = push(fs, fn() fs)",
    "mut a = null; mut b = null; a = fn() [b, data]; b = fn() a",
    "let c = cell(null); cell_set(c, [c, data])",
    "let c = cell(null); cell_update(c, fn(old) secret([c, data]))",
    "let parent = cell(null); cell_set(parent, Node([cell({ up: parent })], data))",
    "let c = channel(); send(c, [c, data])",
    "let c = channel(); let t = (async fn() [recv(c), data])(); send(c, t); await t",
    "let c = channel(); let t = (async fn() error([recv(c), data]))(); send(c, t); try { await t }",
    "await (async fn() { mut go = null; go = fn() [go, data]; 0 })()",
    "pmap(0..2, fn(n) { mut go = null; go = fn() [go, data]; 0 })",
    // The caller has to copy the box, which is the task's.
    "(await (async fn() { mut go = null; go = fn() len([go, data]); go })())()",
    // Versions of a long list share their pages.
    "let c = cell(null); mut xs = [c] * 80; mut old = [data]
     for i in 0..6 { old = push(old, xs); xs[i] = i }
     cell_set(c, [xs, old])",
];

fn knotting(mut engine: Engine, knot: &str) -> Engine {
    let code =
        format!("type Node {{ kids: List, data: String }}\nfn knot(data) {{ {knot}; null }}");
    engine.eval::<()>(&code).expect(knot);
    engine
}

#[test]
fn cycles_do_not_pile_up() {
    let check = |knot: &str| {
        let mut engine = knotting(Engine::new(), knot);
        let (_, peak) = peak_of(|| shown(&mut engine, "for i in 0..100 { knot(\"x\" * 50000) }"));
        assert!(peak < 2 << 20, "{knot}\n    took {peak} bytes in a loop");
        let data = "x".repeat(50_000);
        let (_, peak) = peak_of(|| (0..100).for_each(|_| engine.call("knot", (&data,)).unwrap()));
        assert!(peak < 2 << 20, "{knot}\n    took {peak} bytes in calls");
    };
    alone(|| KNOTS.into_iter().for_each(check));
}

#[test]
fn cycles_do_not_pile_up_in_threads_that_make_them_at_once() {
    let check = |knot: &str| {
        let mut engine = knotting(Engine::new(), knot);
        let code = "async fn work() { for i in 0..20000 { knot(\"x\" * 1000) } }
            for task in [work(), work(), work()] { await task }";
        let (_, peak) = peak_of(|| shown(&mut engine, code));
        assert!(peak < 6 << 20, "{knot}\n    took {peak} bytes");
    };
    alone(|| [KNOTS[0], KNOTS[4]].into_iter().for_each(check));
}

#[test]
fn cycles_are_freed_before_the_memory_limit_is_reached() {
    for knot in &KNOTS[..8] {
        let mut engine = knotting(Engine::builder().max_memory(200_000).build(), knot);
        assert_eq!(shown(&mut engine, "for i in 0..9 { knot(\"x\" * 120000) }\n1"), "1", "{knot}");
    }
    // The memory runs out in the middle of an edit of a box that is itself in a cycle.
    let mut engine = knotting(Engine::builder().max_memory(200_000).build(), KNOTS[0]);
    let code = "fn grow() {
            mut it = { text: \"\" }
            it.me = fn() it
            let part = \"y\" * 50000
            knot(\"x\" * 120000)
            it.text += part
            len(it.me().text)
        }
        grow()";
    assert_eq!(shown(&mut engine, code), "50000");
    let hoard = "mut kept = []\nloop { let c = cell(0); cell_set(c, [c]); kept = push(kept, c) }";
    assert_eq!(failure(&mut engine, hoard).kind(), ErrorKind::Limit);
}

const CHURN: &str =
    "fn churn() { for i in 0..20 { let c = cell(0); cell_set(c, [c, \"x\" * 50000]) } }\n";

#[test]
fn a_cycle_that_can_be_reached_stays_whole() {
    let mut engine = Engine::new();
    let code = "fn ring() { let c = cell(0); cell_set(c, { next: [c], mark: 7 }); cell_get(c).next }
        fn counter() { mut n = 0; mut it = {}; it = { bump: fn() { n += 1; it.count() }, count: fn() n }; it.bump }
        fn mark(next) = cell_get(next[0]).mark
        let (global, queue, task) = [ring(), channel(), (async fn() ring())()]
        send(queue, ring())
        let waiting = (async fn(own) { recv(queue); mark(own) })(ring())
        let theirs = await (async fn() counter())()
        fn check(local, bump) {
            churn(); bump(); theirs(); churn()
            send(queue, ring())
            [mark(global), mark(local), mark(await task), await waiting, mark(recv(queue)), bump(), theirs()]
        }";
    engine.eval::<()>(&format!("{CHURN}{code}")).unwrap();
    let held: Value = engine.eval("ring()").unwrap();
    assert_eq!(shown(&mut engine, "check(ring(), counter())"), "[7, 7, 7, 7, 7, 2, 2]");
    assert_eq!(engine.call::<i64>("mark", (held,)).unwrap(), 7);
}

#[test]
fn a_ring_survives_threads_that_walk_it_during_collections() {
    let code = "fn ring(size) {
            let cells = map(0..size, fn(n) cell(0))
            for n in 0..size { cell_set(cells[n], { to: [[cells[(n + 1) % size]]] }) }
            cells[0]
        }
        let done = cell(false)
        async fn walk(size) {
            mut at = ring(size)
            while not cell_get(done) { at = cell_get(at); at = at.to; at = at[0]; at = at[0] }
            size
        }
        let walkers = map(1..=3, walk)
        for i in 0..100 { churn() }
        cell_set(done, true)
        map(walkers, fn(task) await task)";
    assert_eq!(shown(&mut Engine::new(), &format!("{CHURN}{code}")), "[1, 2, 3]");
}

#[test]
fn a_failed_task_in_a_cycle_is_still_reported() {
    let output = Captured::default();
    let mut engine = Engine::builder().output(output.clone()).build();
    let code = "import std.bg
        fn lose() {
            let c = channel()
            let task = (async fn() error({ message: \"boom\", own: recv(c) }))()
            send(c, task)
            while bg.status(task) == \"running\" { sleep(1) }
        }
        lose()
        churn()";
    engine.eval::<()>(&format!("{CHURN}{code}")).unwrap();
    assert!(!engine.finish());
    assert_eq!(output.take().matches("never awaited: boom").count(), 1);
}
