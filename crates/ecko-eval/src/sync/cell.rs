//! Cells: boxes that tasks share.

use std::sync::{Arc, OnceLock, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::Waiters;
use crate::cycles::{Collector, Container};
use crate::heap::Metered;
use crate::{Error, Object, ObjectArgument, Portable, Result, Value, Vm};

/// A shared, thread-safe box.
pub struct Cell {
    state: Mutex<State>,
    waiters: Waiters,
    /// Numbers a cell of an [`Image`](super::Image), of which each call uses a copy.
    frozen: OnceLock<u64>,
    _size: Metered,
}

struct State {
    value: Portable,
    /// Numbers the update that is under way, which has the value meanwhile.
    updater: Option<u64>,
    contended: bool,
    uses: u64,
    /// The cell itself, until it has been listed as a possible cycle.
    unlisted: Option<Weak<Cell>>,
}

impl State {
    fn store(&mut self, value: Value, cycles: &Collector) -> Portable {
        if let Some(cell) = self.unlisted.take_if(|_| value.calls_for_listing(self.uses)) {
            cycles.add(cell);
        }
        std::mem::replace(&mut self.value, Portable::new(value))
    }
}

/// Which update is waiting for which, so that a cycle is an error and not a hang.
#[derive(Default)]
struct WaitsFor(Mutex<HashMap<u64, u64>>);

impl WaitsFor {
    fn add(&self, waiter: &[u64], updater: u64) -> Result<()> {
        let mut edges = self.0.lock();
        let mut chain = std::iter::successors(Some(updater), |id| edges.get(id).copied());
        if chain.any(|id| waiter.contains(&id)) {
            return Err(Error::bug(
                "deadlock: this cell's update is waiting for a cell that is being updated here",
            ));
        }
        edges.extend(waiter.iter().map(|&id| (id, updater)));
        Ok(())
    }
}

impl Cell {
    /// A cell that holds `value`.
    pub fn new(value: Value) -> Arc<Cell> {
        Arc::new_cyclic(|cell| {
            let (value, unlisted) = (Portable::new(value), Some(cell.clone()));
            let state =
                Mutex::new(State { value, updater: None, contended: false, uses: 0, unlisted });
            let (waiters, frozen) = Default::default();
            Cell { state, waiters, frozen, _size: Metered::new(size_of::<Cell>()) }
        })
    }

    pub(super) fn freeze(&self) {
        self.frozen.get_or_init(crate::heap::fresh_stamp);
    }

    /// What stands in for it in this call, if it is frozen.
    #[inline]
    fn copy(&self, vm: &Vm) -> Option<Arc<Cell>> {
        #[derive(Default)]
        struct Copies(Mutex<HashMap<u64, Arc<Cell>>>);

        let (number, make) = (*self.frozen.get()?, || Cell::new(self.state.lock().value.get()));
        Some(vm.runtime.state::<Copies>().0.lock().entry(number).or_insert_with(make).clone())
    }

    /// Runs `access` at a moment when no update is under way.
    fn when_free<T>(
        &self,
        vm: &mut Vm,
        access: impl FnOnce(&mut State, &Collector) -> T,
    ) -> Result<T> {
        vm.switch_point();
        loop {
            let mut state = self.state.lock();
            let Some(updater) = state.updater else {
                state.uses += 1;
                return Ok(access(&mut state, &vm.watch.collector));
            };
            let updates = vm.updates.clone();
            if updates.contains(&updater) {
                return Err(Error::bug("a cell can't be used inside its own cell_update")
                    .hint("the function is given the current value as its argument"));
            }
            let waits = vm.runtime.state::<WaitsFor>();
            waits.add(&updates, updater)?;
            state.contended = true;
            drop(state);
            let released = || {
                let state = self.state.lock();
                (state.updater != Some(updater) || !state.contended).then_some(())
            };
            let waited = vm.queueing(|vm| vm.wait(&[&self.waiters], released));
            waits.0.lock().retain(|id, _| !updates.contains(id));
            waited?;
        }
    }

    /// The value.
    pub fn get(&self, vm: &mut Vm) -> Result<Value> {
        self.copy(vm).as_deref().unwrap_or(self).when_free(vm, |state, _| state.value.get())
    }

    /// Stores `value`.
    pub fn set(&self, vm: &mut Vm, value: Value) -> Result<()> {
        let store = |state: &mut State, cycles: &Collector| state.store(value, cycles);
        self.copy(vm).as_deref().unwrap_or(self).when_free(vm, store).map(drop)
    }

    /// Lets `change` work on the value while everyone else waits. Whatever it leaves is stored.
    pub fn update<T>(
        &self,
        vm: &mut Vm,
        change: impl FnOnce(&mut Vm, &mut Value) -> Result<T>,
    ) -> Result<T> {
        if let Some(copy) = self.copy(vm) {
            return copy.update(vm, change);
        }
        let id = crate::heap::fresh_stamp();
        let value = self.when_free(vm, |state, _| {
            state.updater = Some(id);
            std::mem::replace(&mut state.value, Portable::new(Value::Null))
        })?;
        let mut value = value.into_inner();
        vm.updates.push(id);
        let result = change(vm, &mut value);
        vm.updates.pop();

        let mut state = self.state.lock();
        state.store(value, &vm.watch.collector);
        state.updater = None;
        state.uses += 1;
        if std::mem::take(&mut state.contended) {
            drop(state);
            self.waiters.wake_all();
        }
        result
    }
}

impl Container for Cell {
    fn open(&self, contents: &mut Vec<Value>) -> Option<u64> {
        let mut state = self.state.try_lock()?;
        contents.push(state.value.get());
        state.uses += 1;
        Some(state.uses)
    }

    fn uses(&self) -> Option<u64> {
        Some(self.state.try_lock()?.uses)
    }

    fn empty(&self, trash: &mut Vec<Value>) {
        if let Some(mut state) = self.state.try_lock() {
            trash
                .push(std::mem::replace(&mut state.value, Portable::new(Value::Null)).into_inner());
        }
    }
}

impl Object for Cell {
    fn type_name(&self) -> &'static str {
        "cell"
    }
}

impl ObjectArgument for Cell {
    const ACCEPTS: &'static str = "Cell";
}
