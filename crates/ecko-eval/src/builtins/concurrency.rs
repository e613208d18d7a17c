//! Cells, channels, tasks and time.

use std::sync::Arc;

use crate::sync::{Cell, Channel, Task};
use crate::{Error, Function, List, Millis, Native, Portable, Result, Seq, Value, Vm, native};

/// The natives of this file.
pub static NATIVES: &[&Native] = &[
    &CANCEL,
    &CELL,
    &CELL_GET,
    &CELL_SET,
    &CELL_UPDATE,
    &CHANNEL,
    &CLOSE,
    &PMAP,
    &RECV,
    &SELECT,
    &SEND,
    &SLEEP,
    &TRY_RECV,
    &WITH_TIMEOUT,
];

/// Asks a task to stop. Awaiting it then raises `cancelled`, unless it had finished.
///
/// ```ecko
/// let task = (async fn() sleep(60_000))()
/// cancel(task)
/// print(try { await task } catch (e) { e.kind })  # => cancelled
/// ```
#[native]
fn cancel(vm: &mut Vm, task: &Task) {
    vm.switch_point();
    task.cancel();
}

/// A box that tasks share. Copies of the handle are the same cell.
///
/// ```ecko
/// print(cell_get(cell(3)))  # => 3
/// ```
#[native]
fn cell(value: Value) -> Arc<Cell> {
    Cell::new(value)
}

/// The value in a cell.
///
/// ```ecko
/// print(cell_get(cell("idle")))  # => idle
/// ```
#[native]
fn cell_get(vm: &mut Vm, cell: &Cell) -> Result<Value> {
    cell.get(vm)
}

/// Stores `value` in a cell.
///
/// ```ecko
/// let state = cell("idle")
/// cell_set(state, "busy")
/// print(cell_get(state))  # => busy
/// ```
#[native]
fn cell_set(vm: &mut Vm, cell: &Cell, value: Value) -> Result<()> {
    cell.set(vm, value)
}

/// Stores `f(current)` in one step, and returns it. If `f` raises, the cell is unchanged. `f` may
/// use other cells, but not this one.
///
/// ```ecko
/// print(cell_update(cell(1), fn(n) n + 1))  # => 2
/// ```
#[native]
fn cell_update(vm: &mut Vm, cell: &Cell, f: &Function) -> Result<Value> {
    f.require_sync("cell_update")?;
    cell.update(vm, |vm, value| {
        *value = vm.call(f, [value.clone()])?;
        Ok(value.clone())
    })
}

/// A queue for many senders and receivers, which holds `capacity` values or any number.
///
/// ```ecko
/// let jobs = channel(2)
/// send(jobs, "a")
/// print(recv(jobs))  # => a
/// ```
#[native]
fn channel(capacity: Option<i64>) -> Result<Arc<Channel>> {
    match capacity {
        Some(..=0) => Err(Error::bug("the capacity of a channel must be at least 1")),
        _ => Ok(Channel::new(capacity.map(|capacity| capacity as usize))),
    }
}

/// Closes a channel. What is queued can still be received. A second close raises `closed`.
///
/// ```ecko
/// let jobs = channel()
/// close(jobs)
/// print(recv(jobs))  # => null
/// ```
#[native]
fn close(vm: &mut Vm, channel: &Channel) -> Result<()> {
    vm.switch_point();
    channel.close()
}

/// `map` on parallel workers. Each call works on its own snapshot, and results keep their order.
/// Of several failures, the one with the lowest index is raised. While a call waits, as for a model,
/// a request or `sleep`, another begins.
///
/// ```ecko
/// let words = ["parallel", "work"]
/// print(pmap(words, fn(word) len(word)))  # => [8, 4]
/// ```
#[native]
fn pmap(vm: &mut Vm, items: Seq, f: &Function) -> Result<List> {
    let (count, shared) = (items.len(), Portable::new((items, f.clone())));
    vm.parallel(count, move |vm, index| vm.call(&shared.1, [shared.0.get(index).into()]))
}

/// The next value of a channel, waiting for one. `null` once it is closed and empty.
///
/// ```ecko
/// let results = channel()
/// (async fn() send(results, 42))()
/// print(recv(results))  # => 42
/// ```
#[native]
fn recv(vm: &mut Vm, channel: &Channel) -> Result<Option<Value>> {
    channel.receive(vm)
}

/// The next value of any of the channels; the earliest in the list wins. `null` once all are closed
/// and empty.
///
/// ```ecko
/// let (a, b) = [channel(), channel()]
/// send(b, "from b")
/// print(select([a, b]))  # => from b
/// ```
#[native]
fn select(vm: &mut Vm, channels: &List) -> Result<Option<Value>> {
    let wrong =
        |item: &Value| Error::bug(format!("`select` expects channels, got {}", item.type_name()));
    let channels: Vec<_> = channels
        .iter()
        .map(|item| item.as_object().ok_or_else(|| wrong(item)))
        .collect::<Result<_>>()?;
    Channel::select(vm, &channels)
}

/// Adds a value to a channel, waiting while it is full. Raises `closed` if it is closed.
///
/// ```ecko
/// let jobs = channel()
/// send(jobs, [1, 2])
/// print(recv(jobs))  # => [1, 2]
/// ```
#[native]
fn send(vm: &mut Vm, channel: &Channel, value: Value) -> Result<()> {
    channel.send(vm, value)
}

/// Waits for `ms` milliseconds.
///
/// ```ecko
/// print(sleep(1))  # => null
/// ```
#[native]
fn sleep(vm: &mut Vm, ms: Millis) -> Result<()> {
    vm.sleep(ms.0)
}

/// The next value of a channel, or `null` if none is queued.
///
/// ```ecko
/// print(try_recv(channel()))  # => null
/// ```
#[native]
fn try_recv(vm: &mut Vm, channel: &Channel) -> Option<Value> {
    vm.switch_point();
    channel.try_receive()
}

/// `f()`, or a `timeout` error if it takes more than `ms` milliseconds.
///
/// ```ecko
/// print(try { with_timeout(5, fn() sleep(60_000)) } catch (e) { e.kind })  # => timeout
/// ```
#[native]
fn with_timeout(vm: &mut Vm, ms: Millis, f: &Function) -> Result<Value> {
    f.require_sync("with_timeout")?;
    vm.with_deadline(ms.0, |vm| vm.call(f, []))
}
