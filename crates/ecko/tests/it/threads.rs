//! However a value gets out of a run, two threads never count it in different ways.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ecko::native::{Portable, Value as Raw};
use ecko::{Engine, Object};

/// Lets a list out of a run through a closure, and has `send` make it fit for another thread. Both
/// threads then copy it. If an update of its count is lost, it is freed early or never.
fn check_counting(send: impl Fn(Raw) -> Portable) {
    let contents = Arc::new(());
    let held = contents.clone();
    let mut engine = Engine::new();
    engine.define("contents", move || Object::new(held.clone()));
    let script = engine.compile("list", "let list = [contents()]\nlist").unwrap();
    let copy = engine.compile("copy", "list").unwrap();
    let mut escaped = None;
    engine.run_with(&script, |vm, run| run(vm).map(|list| escaped = Some(list))).unwrap();
    let sent = send(escaped.unwrap());

    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                drop(sent.get());
            }
        });
        let copying = engine.run_with(&copy, |vm, run| {
            run(vm).map(|list| (0..2_000_000).for_each(|_| drop(list.clone())))
        });
        is_done.store(true, Ordering::Relaxed);
        copying.unwrap();
    });
    drop((script, copy, engine));
    assert_eq!(Arc::strong_count(&contents), 2);
    drop(sent);
    assert_eq!(Arc::strong_count(&contents), 1);
}

#[test]
fn a_value_that_left_through_a_closure_can_be_sent() {
    check_counting(Portable::new);
}

#[test]
fn such_a_value_can_be_sent_from_another_engine() {
    check_counting(|list| {
        let mut other = Engine::new();
        let nothing = other.compile("nothing", "").unwrap();
        other.run_with(&nothing, |_, _| Ok(Portable::new(list))).unwrap()
    });
}

#[cfg(unix)]
#[test]
fn a_run_cannot_end_with_the_interpreter_of_another() {
    const SWAPS: &str = "ECKO_TEST_SWAPS";
    if std::env::var_os(SWAPS).is_some() {
        let [mut outer, mut inner] = [Engine::new(), Engine::new()];
        let [first, second] = [&mut outer, &mut inner].map(|it| it.compile("", "").unwrap());
        let _ = outer.run_with(&first, |one, _| {
            let swap = inner.run_with(&second, |other, _| {
                std::mem::swap(one, other);
                Ok(())
            });
            Ok(swap.is_ok())
        });
        return;
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    let output = command.env(SWAPS, "1").output().unwrap();
    assert_eq!(output.status.code(), None);
    assert!(String::from_utf8_lossy(&output.stderr).contains("exchanged for another"));
}
