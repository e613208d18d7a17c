//! One engine's main thread of evaluation, between runs and during them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::heap::{self, Array, Lease, OuterMeter};
use crate::stop::{Reasons, Running};
use crate::{Linker, Runtime, Settings, Vm};

/// A [`Vm`] and a [`Linker`] that can move between threads while no script is running.
pub struct Machine {
    vm: Vm,
    linker: Linker,
    lease: Lease,
    /// Last, so that it is dropped after everything else has been freed.
    outer_meter: OuterMeter,
}

#[allow(unsafe_code)]
// SAFETY: its blocks are private only inside `enter`, and only on the thread that made them: on any
// other the lease starts over. A value that stays behind on a thread is counted atomically there,
// since no other lease has its stamp. Only inside `enter` does anything else point to its watch.
unsafe impl Send for Machine {}

impl Machine {
    /// A machine with no modules yet.
    pub fn new(settings: Settings) -> Machine {
        let globals = Runtime::charge(None, || Array::build((), 0, |_| {}));
        let runtime = Arc::new(Runtime::new(settings, Arc::default()));
        let vm = Vm::new(runtime.clone(), globals, runtime.alarm.clone(), Reasons::default());
        let (linker, lease, outer_meter) = Default::default();
        Machine { vm, linker, lease, outer_meter }
    }

    /// What all its tasks share.
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.vm.runtime
    }

    /// Runs `work` as one run, with the step and time limits started afresh.
    #[inline]
    pub fn enter<T: Send>(&mut self, work: impl FnOnce(&mut Vm, &mut Linker) -> T) -> T {
        let entered = self.lease.enter();
        // What this thread did before is not this engine's doing. It may be inside another's run.
        let outer = heap::read_meter();
        self.begin_run();
        let result = work(Running::new(&mut self.vm).vm, &mut self.linker);
        self.vm.runtime.settle_meter();
        heap::restore_meter(outer);
        self.lease.leave(entered);
        result
    }

    #[inline]
    fn begin_run(&mut self) {
        let vm = &mut self.vm;
        vm.stack.begin();
        vm.watch.begin_run();
        if vm.runtime.memory.begin_run() {
            vm.fuel = 0;
        }
        if let Some(steps) = vm.runtime.limits().steps {
            vm.fuel = 0;
            vm.runtime.steps_left.store(steps, Ordering::Relaxed);
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        self.outer_meter.begin();
        self.vm.runtime.finish();
        self.vm.runtime.interrupt();
    }
}
