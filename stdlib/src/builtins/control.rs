//! Builtins that print, raise and retry.

use std::sync::Arc;
use std::time::Duration;

use ecko_eval::{Console, Error, Function, Native, Result, Value, Vm, native};

use super::text::write_joined;
use crate::Process;

pub(crate) static NATIVES: &[&Native] = &[&ASSERT, &ERROR, &PRINT, &PRINT_NO_NEWLINE, &RETRY];

/// Raises `assert` unless `condition` is truthy. Without a `message`, the error quotes the condition
/// and the variables that it read.
///
/// ```ecko
/// let n = 0
/// print(try { assert(n > 1) } catch (e) { e.message })  # => assertion failed: n > 1 (n = 0)
/// ```
#[native(explains)]
fn assert(vm: &mut Vm, condition: &Value, message: Option<&Value>) -> Result<()> {
    if condition.is_truthy() {
        return Ok(());
    }
    let explanation = vm.take_explanation();
    let error = match (message.filter(|message| !message.is_null()), &explanation) {
        (Some(message), _) => Error::new("assert", vm.to_text(message)?),
        (None, Some(explanation)) => {
            Error::new("assert", format!("assertion failed: {explanation}"))
        }
        (None, None) => Error::new("assert", "assertion failed"),
    };
    Err(match explanation {
        Some(explanation) => {
            error.with("values", explanation.to_map()).with("condition", explanation.condition)
        }
        None => error,
    })
}

/// Throws `value`, which reaches `catch` exactly as given.
///
/// ```ecko
/// print(try { error({ code: 7 }) } catch (e) { e.code })  # => 7
/// ```
#[native]
fn error(vm: &mut Vm, value: Value) -> Result<()> {
    Err(vm.thrown(value))
}

/// One write, so that no other task's output comes between the parts.
fn write_values(vm: &mut Vm, values: &[Value], ending: &str) -> Result<()> {
    vm.with_buffer(|vm, line| {
        write_joined(vm, values, " ", line)?;
        line.push_str(ending);
        vm.write(Console::Out, line.as_bytes())
    })
}

/// Writes the values to standard output, with a space between them and a newline at the end.
///
/// ```ecko
/// print("total:", 3, [true, null])  # => total: 3 [true, null]
/// print()  # =>
/// print(b"ok", 4.0)  # => b"ok" 4
/// ```
#[native]
pub(crate) fn print(vm: &mut Vm, #[rest] values: &[Value]) -> Result<()> {
    write_values(vm, values, "\n")
}

/// `print` without the newline. The text shows at once.
///
/// ```ecko
/// print_no_newline("loading...")
/// print("done")  # => loading...done
/// ```
#[native]
fn print_no_newline(vm: &mut Vm, #[rest] values: &[Value]) -> Result<()> {
    write_values(vm, values, "").map(|()| vm.flush())
}

/// The first `f()` that succeeds in at most `attempts` calls, or else the last error. It waits
/// `ECKO_RETRY_BASE_MS` (50) after the first failure, and twice as long after each further one. A
/// `budget` error is not retried.
///
/// ```ecko
/// mut calls = 0
/// let reply = retry(3, fn() {
///     calls += 1
///     if calls < 2 { error("busy") }
///     "ok"
/// })
/// print(reply, calls)  # => ok 2
/// ```
#[native]
fn retry(vm: &mut Vm, attempts: i64, f: &Function) -> Result<Value> {
    f.require_sync("retry")?;
    if attempts < 1 {
        return Err(Error::bug(format!("retry needs at least 1 attempt, got {attempts}")));
    }
    let base_ms = vm.runtime().state::<Process>().number("ECKO_RETRY_BASE_MS")?;
    let mut wait = Duration::from_millis(base_ms.unwrap_or(50) as u64);
    let mut outcome = vm.call(f, []);
    for _ in 1..attempts {
        match &outcome {
            Err(error) if error.stop().is_none() && error.kind() != Some("budget") => {}
            _ => break,
        }
        // A spent step limit fails every attempt, and must not be waited out.
        vm.step()?;
        vm.sleep(wait)?;
        wait = wait.saturating_mul(2);
        let before = vm.set_context(Some(Arc::new(Retrying)));
        outcome = vm.call(f, []);
        vm.set_context(before);
    }
    outcome
}

/// The context of each attempt after the first. A stored reply may be what made that one fail.
pub(crate) struct Retrying;
