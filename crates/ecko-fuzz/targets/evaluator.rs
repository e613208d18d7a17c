//! A script with no capability ends within its limits, and never takes its host down.

#![no_main]

use std::time::Duration;

use ecko::{Captured, Engine, Limits};

/// Runs each case at once and goes on after a failure, so that test files make good seeds.
const TEST_MODULE: &str = "let test = {
    case: fn(name, body) try { body() },
    group: fn(name, body) try { body() },
    eq: fn(a, b, message = null) a == b,
    ok: fn(a, message = null) a,
    err: fn(body, message = null) try { body() },
}";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(code) = str::from_utf8(bytes) else { return };
    // A step limit changes which fast paths are taken, so half of the inputs have only the clock.
    let steps = code.len().is_multiple_of(2).then_some(5_000);
    let mut engine = Engine::builder()
        .limits(Limits { steps, allocation: 1 << 20, parallel: Some(2), ..Limits::default() })
        .max_time(Duration::from_millis(50))
        .max_memory(16 << 20)
        .max_tasks(4)
        .mock_ai()
        .output(Captured::default())
        .build();
    if let Err(error) = engine.eval::<()>(&code.replace("import std.test", TEST_MODULE)) {
        ecko_fuzz::render(error.diagnostics());
    }
});
