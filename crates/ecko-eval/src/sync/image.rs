//! A program whose top level has run, and the calls that each start from there.
//!
//! A call has a [`Runtime`] of its own, so nothing is left over from another: no memory, task or
//! state of the library. It shares the code, and has the variables as a task has those of a snapshot.

use std::any::Any;
use std::sync::Arc;

use super::Cell;
use super::snapshot::Tables;
use crate::heap::{Lease, OuterMeter, Shared};
use crate::stop::{Alarm, Reasons, Running, Timer};
use crate::variable::Past;
use crate::{Limits, Machine, Namespace, Portable, Runtime, Value, Vm};

thread_local! {
    /// The alarm of the last plain call on this thread, and its timer. That will do for any later
    /// deadline, so most calls never take the timer thread's lock.
    static SPARE: Spare = const { Spare::new(None) };
}

type Spare = std::cell::Cell<Option<(Arc<Alarm>, Option<Timer>)>>;

/// The variables and top-level names of a program. It never changes, and any thread can start calls.
pub struct Image {
    tables: Portable<Tables>,
    past: Arc<Past>,
    /// A module, as a value.
    names: Portable,
    runtime: Arc<Runtime>,
    /// Last, so that it is dropped after everything else has been freed.
    outer_meter: OuterMeter,
}

impl Machine {
    /// The image of what has run. Each call will have its own copy of the cells in it, but would share
    /// the other handles, whose type names this also gives.
    pub fn freeze(mut self) -> (Image, Vec<&'static str>) {
        self.enter(|vm, linker| {
            // A search that was cut short would miss some.
            vm.watch.lift_time_limit();
            let mut shared = Vec::new();
            for handle in crate::cycles::handles_within(vm.globals.items().iter().flatten()) {
                match handle.downcast::<Cell>() {
                    Some(cell) => cell.freeze(),
                    None => shared.push(handle.object().type_name()),
                }
            }
            let names = linker.finish(vm);
            let image = Image {
                past: vm.variables.snapshot(),
                tables: Tables::of(vm),
                names: Portable::new(Value::Module(Shared::new(names))),
                runtime: vm.runtime.clone(),
                outer_meter: OuterMeter::default(),
            };
            (image, shared)
        })
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        self.outer_meter.begin();
    }
}

impl Image {
    /// Prepares a call. `limits` must have a step limit if the machine had, since the code was lowered
    /// for that. [`crate::context`] gives `context` while it runs.
    pub fn invocation(
        &self,
        limits: Limits,
        context: Option<Arc<dyn Any + Send + Sync>>,
        is_async: bool,
    ) -> Invocation {
        let spare = (!is_async).then(|| SPARE.try_with(Spare::take).ok()?);
        let (alarm, timer) = spare.flatten().unwrap_or_default();
        let runtime = Arc::new(Runtime::for_call(&self.runtime, limits, context, is_async, alarm));
        Invocation { runtime, timer, outer_meter: OuterMeter::default() }
    }

    #[inline]
    fn run<T: Send>(
        &self,
        runtime: &Arc<Runtime>,
        timer: &mut Option<Timer>,
        work: impl FnOnce(&mut Vm, &Namespace) -> T,
    ) -> T {
        let Value::Module(names) = &*self.names else { unreachable!("it was made as a module") };
        let _entered = Lease::default().enter();
        let (globals, alarm) = (self.tables.globals.clone(), runtime.alarm.clone());
        let mut vm = Vm::new(runtime.clone(), globals, alarm, Reasons::default());
        vm.watch.replace_timer(timer.take());
        vm.watch.start_time_limit();
        vm.stack.begin();
        vm.types.clone_from(&self.tables.types);
        vm.variables.restart(&self.past);
        vm.fill_up();
        let result = work(Running::new(&mut vm).vm, names);
        *timer = vm.watch.replace_timer(None);
        vm.return_fuel();
        runtime.settle_meter();
        result
    }
}

/// One call of an [`Image`]. Dropping it ends the call's tasks.
pub struct Invocation {
    runtime: Arc<Runtime>,
    timer: Option<Timer>,
    outer_meter: OuterMeter,
}

impl Invocation {
    /// What the call's tasks share. An interrupt of it counts even before the call has begun.
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }

    /// Runs `work` on this thread, with the variables and top-level names of `image`.
    #[inline]
    pub fn run<T: Send>(
        &mut self,
        image: &Image,
        work: impl FnOnce(&mut Vm, &Namespace) -> T,
    ) -> T {
        Runtime::charge(Some(&self.runtime), || image.run(&self.runtime, &mut self.timer, work))
    }

    /// [`Invocation::run`] as a future, for an invocation that was made async. Fails if there is no stack.
    #[cfg(feature = "async")]
    pub async fn run_async<T: Send + 'static>(
        &self,
        image: Arc<Image>,
        work: impl FnOnce(&mut Vm, &Namespace) -> T + Send + 'static,
    ) -> Result<T, Portable<crate::Error>> {
        use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
        use std::task::Poll;

        let (runtime, outcome) = (&self.runtime, Arc::new(parking_lot::Mutex::new(None)));
        let (own_runtime, own_outcome) = (runtime.clone(), outcome.clone());
        runtime.fibers.submit(Box::new(move |stack| {
            let run =
                || stack.map(|()| image.run(&own_runtime, &mut None, work)).map_err(Portable::new);
            let outcome = catch_unwind(AssertUnwindSafe(run));
            *own_outcome.lock() = Some(outcome);
        }));
        let outcome = std::future::poll_fn(|context| {
            runtime.fibers.take_turns(runtime);
            let outcome = outcome.lock().take();
            if outcome.is_none() {
                runtime.fibers.rest(context.waker());
            }
            outcome.map_or(Poll::Pending, Poll::Ready)
        });
        outcome.await.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Drop for Invocation {
    fn drop(&mut self) {
        self.outer_meter.begin();
        let runtime = &self.runtime;
        // All work that is under way holds the runtime, or lies in its queue of fibers.
        if Arc::strong_count(runtime) > 1 || runtime.is_async {
            runtime.interrupt();
            #[cfg(feature = "async")]
            runtime.fibers.wind_up(runtime);
            runtime.scheduler.close();
        } else {
            _ = SPARE
                .try_with(|spare| spare.replace(Some((runtime.alarm.clone(), self.timer.take()))));
        }
        runtime.finish();
    }
}
