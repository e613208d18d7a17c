//! The variables that a task, worker or request handler starts from.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use crate::heap::Lease;
use crate::stop::{Alarm, Cancellation, Reasons, Running};
use crate::variable::Past;
use crate::vm::{Globals, Start};
use crate::{Crosses, Map, Portable, Runtime, Vm};

/// How many of the calls that led to a task its errors keep, so that chains of tasks stay small.
const CALLS_KEPT: usize = 64;

pub(super) struct Tables {
    pub(super) globals: Globals,
    pub(super) types: Option<Map>,
}

impl Tables {
    pub(super) fn of(vm: &Vm) -> Portable<Tables> {
        Portable::new(Tables { globals: vm.globals.clone(), types: vm.types.clone() })
    }
}

#[allow(unsafe_code)]
// SAFETY: both are copy-on-write blocks of values.
unsafe impl Crosses for Tables {}

/// Every variable as it was at one moment. Taking one is O(1), and any thread can run code on it.
pub struct Snapshot {
    runtime: Arc<Runtime>,
    tables: Portable<Tables>,
    past: Arc<Past>,
    start: Arc<Start>,
    contexts: crate::vm::Contexts,
    reasons: Reasons,
    updates: Vec<u64>,
}

impl Vm {
    /// Takes a snapshot. Work on it stops when this thread of work is cancelled or out of time.
    pub fn snapshot(&mut self) -> Snapshot {
        // What it hands on may end in a cycle, and collections are paced by the engine's total.
        self.watch.collector.hurry();
        let mut calls = self.calls();
        calls.drain(..calls.len().saturating_sub(CALLS_KEPT));
        Snapshot {
            runtime: self.runtime.clone(),
            past: self.variables.snapshot(),
            tables: Tables::of(self),
            start: Arc::new(Start { site: self.call_site(), calls, grants: self.grants() }),
            contexts: self.contexts.clone(),
            reasons: self.watch.reasons().clone(),
            updates: self.updates.clone(),
        }
    }
}

/// A thread of work, from when it is asked for until the last that it does for others. For that
/// long, whatever can stop it reaches its alarm.
pub(super) struct Worker {
    pub(super) runtime: Arc<Runtime>,
    pub(super) alarm: Arc<Alarm>,
    ticket: u64,
    cancellations: SmallVec<[(Arc<Cancellation>, u64); 1]>,
}

impl Worker {
    fn new(runtime: &Arc<Runtime>, reasons: &Reasons) -> Worker {
        let alarm = Arc::default();
        let join = |it: &Arc<Cancellation>| (it.clone(), it.threads.join(&alarm));
        let cancellations = reasons.cancellations.iter().map(join).collect();
        Worker {
            runtime: runtime.clone(),
            ticket: runtime.workers.join(&alarm),
            alarm,
            cancellations,
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.runtime.workers.leave(self.ticket);
        self.cancellations.iter().for_each(|(it, ticket)| it.threads.leave(*ticket));
    }
}

impl Snapshot {
    pub(super) fn detach(&mut self, cancellation: Arc<Cancellation>) {
        self.reasons.deadlines.clear();
        self.reasons.cancellations = smallvec![cancellation];
        self.updates.clear();
    }

    pub(super) fn worker(&self) -> Worker {
        Worker::new(&self.runtime, &self.reasons)
    }

    /// Runs `work` on the calling thread, with variables of its own. Values go in and come out as
    /// [`Portable`]s.
    pub fn run<T: Send>(&self, work: impl FnOnce(&mut Vm) -> T) -> T {
        self.run_on(&self.worker().alarm, work)
    }

    /// [`Snapshot::run`] for work that `cancellation` stops as well.
    pub fn run_cancellable<T: Send>(
        &self,
        cancellation: &Arc<Cancellation>,
        work: impl FnOnce(&mut Vm) -> T,
    ) -> T {
        let mut reasons = self.reasons.clone();
        reasons.cancellations.push(cancellation.clone());
        self.run_with(&Worker::new(&self.runtime, &reasons).alarm, reasons, work)
    }

    /// [`Snapshot::run`] as the thread of work that has `alarm`.
    pub(super) fn run_on<T: Send>(&self, alarm: &Arc<Alarm>, work: impl FnOnce(&mut Vm) -> T) -> T {
        self.run_with(alarm, self.reasons.clone(), work)
    }

    fn run_with<T: Send>(
        &self,
        alarm: &Arc<Alarm>,
        reasons: Reasons,
        work: impl FnOnce(&mut Vm) -> T,
    ) -> T {
        let _entered = Lease::default().enter();
        let globals = self.tables.globals.clone();
        let mut vm = Vm::new(self.runtime.clone(), globals, alarm.clone(), reasons);
        vm.stack.begin();
        vm.start = Some(self.start.clone());
        vm.contexts = self.contexts.clone();
        vm.updates = self.updates.clone();
        self.restore(&mut vm);
        let result = work(Running::new(&mut vm).vm);
        vm.return_fuel();
        drop(vm);
        self.runtime.settle_meter();
        result
    }

    /// Puts every variable of `vm` back as the snapshot has it.
    pub(super) fn restore(&self, vm: &mut Vm) {
        if vm.globals.address() != self.tables.globals.address() {
            vm.globals = self.tables.globals.clone();
        }
        if vm.types.as_ref().map(Map::len) != self.tables.types.as_ref().map(Map::len) {
            vm.types = self.tables.types.clone();
        }
        vm.variables.restart(&self.past);
    }
}
