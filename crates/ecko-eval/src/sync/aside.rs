//! Long work that has no checkpoint, such as a library's sort or search.
//!
//! Where a deadline or an interrupt could come, it runs on another thread while the caller waits. So
//! the caller can stop on time. The work itself goes on to its end, and its result is dropped.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use super::Waiters;
use crate::{Portable, Result, Value, Vm};

/// The bytes or members that take about a millisecond, against which a thread's cost is small.
const MANY_BYTES: usize = 256 << 10;
const MANY_MEMBERS: usize = 32 << 10;

/// Keeps work that nobody waits for any more from piling up.
static MOST_AT_ONCE: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from) + 2);

#[derive(Default)]
struct Asides {
    running: AtomicUsize,
    waiters: Waiters,
}

impl Value {
    /// Whether it is long, or is a number that stands for as much.
    pub fn is_bulky(&self) -> bool {
        match self {
            Value::Str(text) => text.len() >= MANY_BYTES,
            Value::Bytes(bytes) => bytes.len() >= MANY_BYTES,
            Value::Int(size) => *size >= MANY_BYTES as i64,
            Value::List(list) => {
                let bytes = list.iter().filter_map(Value::as_str).map(str::len);
                list.len() >= MANY_MEMBERS || bytes.sum::<usize>() >= 16 * MANY_BYTES
            }
            Value::Map(map) => map.len() >= MANY_MEMBERS,
            Value::Range(range) => range.len() >= MANY_MEMBERS,
            _ => false,
        }
    }
}

impl Vm {
    /// Gives what `work` makes of `values`. If `is_long`, this stops on time even though `work` does
    /// not, so `work` must have no effect and call no script.
    #[inline(always)]
    pub fn in_bulk(
        &mut self,
        values: &mut [Value],
        is_long: impl FnOnce(&[Value]) -> bool,
        work: impl FnOnce(&mut Vm, &mut [Value]) -> Result<Value> + Send + 'static,
    ) -> Result<Value> {
        if self.may_be_stopped() && is_long(values) {
            std::hint::cold_path();
            return self.queueing(|vm| vm.run_aside(values, Box::new(work)));
        }
        work(self, values)
    }

    fn run_aside(&mut self, values: &mut [Value], work: Work) -> Result<Value> {
        let asides = self.runtime.program().state::<Asides>();
        let one_more = |running: usize| (running < *MOST_AT_ONCE).then_some(running + 1);
        let admit =
            || asides.running.fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_more).ok();
        self.wait_until(&[&asides.waiters], None, admit)?;

        let values = Portable::new(values.iter_mut().map(std::mem::take).collect::<Vec<_>>());
        let (snapshot, outcome) = (self.snapshot(), Arc::new(Mutex::new(None)));
        let (own_asides, own_outcome) = (asides.clone(), outcome.clone());
        let job = move |slot: Result<()>| {
            let run = |vm: &mut Vm| work(vm, &mut values.into_inner());
            let result = snapshot.run(|vm| Portable::new(slot.and_then(|()| vm.catch_panic(run))));
            drop(snapshot);
            *own_outcome.lock() = Some(result);
            own_asides.running.fetch_sub(1, Ordering::SeqCst);
            own_asides.waiters.wake_all();
        };
        self.runtime.scheduler.submit_to_thread(&self.runtime, None, Box::new(job));
        let result = self.wait_until(&[&asides.waiters], None, || outcome.lock().take())?;
        result.expect("there is no timeout").into_inner()
    }
}

type Work = Box<dyn FnOnce(&mut Vm, &mut [Value]) -> Result<Value> + Send>;
