//! Runs the functions that a test file hands over.

use std::sync::Arc;
use std::time::Duration;

use ecko_events::event::{Detail, Failure, Hook};
use parking_lot::Mutex;

use crate::case::Case;
use crate::door::{Function, Result, Task, Value, Vm};
use crate::progress::Setback;

/// Runs a hook or a body under its own deadline. An error is one that ends the file as well.
pub(crate) fn step(
    vm: &mut Vm,
    case: &Case,
    hook: Option<Hook>,
    timeout_ms: u64,
    call: impl FnOnce(&mut Vm) -> Result<Value>,
) -> Result<Option<Setback>> {
    case.begin_step(hook);
    // The task of an earlier step may have started the clock.
    case.simulation.get().inspect(|simulation| vm.enter(simulation));
    finish_step(vm, case, hook, timeout_ms, &case.tasks(), call)
}

/// The rest of a [`step`], before which the case had `earlier_tasks`.
pub(crate) fn finish_step(
    vm: &mut Vm,
    case: &Case,
    hook: Option<Hook>,
    timeout_ms: u64,
    earlier_tasks: &[Arc<Task>],
    call: impl FnOnce(&mut Vm) -> Result<Value>,
) -> Result<Option<Setback>> {
    let mut overran = false;
    let result = within(vm, timeout_ms, |vm| {
        // The last look at the clock catches time that was spent inside a native.
        let result = call(vm)
            .and_then(|value| await_task(vm, value))
            .and_then(|value| if hook.is_none() { await_members(vm, value) } else { Ok(value) })
            .and_then(|value| if timeout_ms == 0 { Ok(value) } else { vm.poll().map(|()| value) });
        overran = result.as_ref().is_err_and(|error| error.stop().is_some());
        result
    });
    if overran {
        let is_own =
            |task: &&Arc<Task>| !earlier_tasks.iter().any(|earlier| Arc::ptr_eq(earlier, task));
        case.tasks().iter().filter(is_own).for_each(|task| task.cancel());
    }
    match result {
        Ok(value) => {
            if let Some(failure) = unfinished_check(case, &value).filter(|_| case.is_passing()) {
                case.fail(failure);
            }
        }
        Err(error) => {
            case.blame(&error);
            if error.stop().is_some() {
                return Err(error);
            }
        }
    }
    Ok(case.end_step())
}

/// Runs `work` under a deadline in real time. 0 is none.
pub(crate) fn within<T>(
    vm: &mut Vm,
    timeout_ms: u64,
    work: impl FnOnce(&mut Vm) -> Result<T>,
) -> Result<T> {
    if timeout_ms == 0 {
        work(vm)
    } else {
        vm.with_real_deadline(Duration::from_millis(timeout_ms), work)
    }
}

/// Calls `function`, and waits for the task that it is or returns.
pub(crate) fn call_and_await(vm: &mut Vm, function: &Function) -> Result<Value> {
    let value = vm.call(function, [])?;
    await_task(vm, value)
}

fn await_task(vm: &mut Vm, mut value: Value) -> Result<Value> {
    while let Some(task) = value.as_object::<Task>() {
        vm.step()?;
        value = task.join(vm)?;
    }
    Ok(value)
}

/// Waits for the tasks in a list or map, as `map(items, async_check)` gives. The result is `false` if
/// that of one of them is.
pub(crate) fn await_members(vm: &mut Vm, value: Value) -> Result<Value> {
    let members: Vec<_> = match &value {
        Value::List(list) => list.iter().filter_map(Value::as_object::<Task>).collect(),
        Value::Map(map) => map.iter().filter_map(|(_, value)| value.as_object::<Task>()).collect(),
        _ => return Ok(value),
    };
    let mut is_false = false;
    // The case has dealt with those that it awaited, and perhaps with their errors.
    for task in members.into_iter().filter(|task| !task.is_awaited()) {
        match task.join(vm) {
            Err(error) if error.stop().is_none() && error.genuine_kind() == Some("cancelled") => {}
            result => is_false |= matches!(result?, Value::False),
        }
    }
    Ok(if is_false { Value::False } else { value })
}

/// Whether it is a list of bools that are not all true, as `map` gives for a condition.
pub(crate) fn has_false(value: &Value) -> bool {
    let Value::List(list) = value else { return false };
    list.iter().all(|item| item.as_bool().is_some()) && list.iter().any(|item| !item.is_truthy())
}

/// The `Err` that `value` is, or the first in a list, as `map` gives for a call that can fail.
pub(crate) fn err_in(value: &Value) -> Option<&Value> {
    let is_err =
        |value: &&Value| matches!(value, Value::Struct(it) if it.variant().name.as_str() == "Err");
    match value {
        Value::List(list) => list.iter().find(is_err),
        _ => Some(value).filter(is_err),
    }
}

/// The text of what `test.err` last gave, if that has an `Err`. A case may well end in that.
#[derive(Default)]
pub(crate) struct Expected(pub Mutex<Option<String>>);

/// The failure of code that gave `result`, if that looks like a check which nothing acts on.
pub(crate) fn unfinished_check(case: &Case, result: &Value) -> Option<Failure> {
    let is_expected =
        || *case.attachments.get::<Expected>().0.lock() == Some(result.brief().to_string());
    let (message, remedy) = match result {
        Value::False => ("returned false".into(), "assert it with `test.ok` or `test.eq`"),
        _ if has_false(result) => {
            ("returned a list with false in it".into(), "assert it with `all`")
        }
        Value::Function(_) => ("ended in a function that was never called".into(), "call it"),
        _ => {
            let err = err_in(result).filter(|_| !is_expected())?;
            (format!("ended in {}", err.brief()), "compare it with `test.eq` if it is expected")
        }
    };
    let hint = format!("hint: {remedy}, or drop it with `let _ = ...`");
    Some(Failure { details: vec![Detail::Note(hint)], ..Failure::new(message) })
}
