//! `std.bg`: background work and timers.

use std::sync::Arc;

use ecko_eval::sync::{Task, TaskStatus};
use ecko_eval::{
    Error, Function, List, Millis, Native, NativeModule, Portable, Result, Value, Vm, native,
};

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.bg",
    "Background work and timers. The handles are ordinary tasks, as from an `async fn`.",
    &[&[&AFTER, &CANCEL, &EVERY, &JOIN_ALL, &RESULT, &SPAWN, &STATUS]],
);

/// Calls `f`, and if it is an `async fn`, waits for it.
fn call_through(vm: &mut Vm, f: &Value, arguments: Vec<Value>) -> Result<Value> {
    let value = vm.call_value(f, arguments)?;
    if matches!(f, Value::Function(f) if f.is_async()) { vm.wait_for(value) } else { Ok(value) }
}

/// Starts a task that calls `f`. Its arguments are given as one list, or one by one.
///
/// ```ecko
/// import std.bg
/// print(await bg.spawn(fn(a, b) a + b, [2, 3]))  # => 5
/// ```
#[native(module = "bg")]
fn spawn(vm: &mut Vm, f: &Function, #[rest] args: &[Value]) -> Result<Arc<Task>> {
    let arguments = if let [Value::List(list)] = args { list.to_vec() } else { args.to_vec() };
    let call = Portable::new((Value::from(f.clone()), arguments));
    vm.spawn(move |vm| {
        let (f, arguments) = call.into_inner();
        call_through(vm, &f, arguments)
    })
}

/// Starts a task that calls `f()` after `ms` milliseconds.
///
/// ```ecko
/// import std.bg
/// print(await bg.after(1, fn() "later"))  # => later
/// ```
#[native(module = "bg")]
fn after(vm: &mut Vm, ms: Millis, f: &Function) -> Result<Arc<Task>> {
    let f = Portable::new(Value::from(f.clone()));
    vm.spawn(move |vm| {
        vm.sleep(ms.0)?;
        call_through(vm, &f, Vec::new())
    })
}

/// Starts a task that waits `ms` milliseconds and calls `f()`, over and over, until it is cancelled
/// or `f` raises.
///
/// ```ecko
/// import std.bg
/// let ticks = channel()
/// let timer = bg.every(1, fn() send(ticks, "tick"))
/// print(recv(ticks), recv(ticks))  # => tick tick
/// bg.cancel(timer)
/// ```
#[native(module = "bg")]
fn every(vm: &mut Vm, ms: Millis, f: &Function) -> Result<Arc<Task>> {
    if ms.0.is_zero() {
        return Err(Error::bug("bg.every: the interval must be at least 1 ms"));
    }
    let f = Portable::new(Value::from(f.clone()));
    vm.spawn(move |vm| {
        loop {
            vm.sleep(ms.0)?;
            call_through(vm, &f, Vec::new())?;
        }
    })
}

/// `"running"`, `"completed"` or `"failed"`, without waiting. A cancelled task has failed.
///
/// ```ecko
/// import std.bg
/// print(bg.status(bg.after(60_000, fn() null)))  # => running
/// ```
#[native(module = "bg")]
fn status(vm: &mut Vm, task: &Task) -> &'static str {
    vm.switch_point();
    match task.status() {
        TaskStatus::Running => "running",
        TaskStatus::Completed => "completed",
        TaskStatus::Failed => "failed",
    }
}

/// Waits for a task's value, or raises its error.
///
/// ```ecko
/// import std.bg
/// print(bg.result(bg.spawn(fn() 42)))  # => 42
/// ```
#[native(module = "bg")]
fn result(vm: &mut Vm, task: &Task) -> Result<Value> {
    task.join(vm)
}

/// Waits for the values of tasks, in order. Raises the error of the first in the list that fails.
///
/// ```ecko
/// import std.bg
/// print(bg.join_all(map([1, 2], fn(n) bg.spawn(fn() n * 10))))  # => [10, 20]
/// ```
#[native(module = "bg")]
fn join_all(vm: &mut Vm, tasks: &List) -> Result<List> {
    let wrong =
        |item: &Value| Error::bug(format!("bg.join_all: expected tasks, got {}", item.type_name()));
    let tasks = tasks.iter().map(|item| item.as_object::<Task>().ok_or_else(|| wrong(item)));
    tasks.collect::<Result<Vec<_>>>()?.into_iter().map(|task| task.join(vm)).collect()
}

/// The global `cancel`. A timer that is waiting ends at once.
///
/// ```ecko
/// import std.bg
/// let timer = bg.after(60_000, fn() null)
/// bg.cancel(timer)
/// print(try { await timer } catch (e) { e.kind })  # => cancelled
/// ```
#[native(module = "bg")]
fn cancel(vm: &mut Vm, task: &Task) {
    vm.switch_point();
    task.cancel();
}
