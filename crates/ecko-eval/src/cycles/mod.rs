//! Frees what holds itself.
//!
//! Values are immutable, so a cycle has to pass through a *container*: a cell, channel, task or the
//! box of a variable, written to after it was made. Each is listed the first time that it is given a
//! value that may lead to one. When memory has grown enough to pay for it, and before the memory limit
//! is declared reached, [`graph`] finds those that nothing else can reach, and they are emptied.
//! Reference counting does the rest.
//!
//! A thread waits for another's collection only if it goes on listing containers meanwhile. A box may
//! be private to its thread, so each thread of work keeps its own list of boxes, and leaves it to the
//! engine when it ends.

mod graph;

use std::cell::{Cell, OnceCell};
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

pub(crate) use self::graph::{Graph, handles_within, is_held_only_by};
use crate::stop::Alarm;
use crate::variable::{Boxes, Copies};
use crate::{Runtime, Value, heap};

/// The least growth in bytes between two collections.
const LEAST_GROWTH: isize = 256 << 10;
/// How many containers a thread may list while a collection is due, before it waits for its turn.
/// Making cycles is quicker than collecting them, so it would otherwise leave more each time.
const HEAD_START: usize = 16;
/// How long a thread waits for another's collection.
const PATIENCE: Duration = Duration::from_secs(1);

/// What values are stored in after it was made. No method waits, since the collector's own thread
/// may be the one that is using it.
pub(crate) trait Container {
    /// Copies the values inside to `contents`, and counts that as a use. Gives the number of uses.
    fn open(&self, contents: &mut Vec<Value>) -> Option<u64>;

    /// How often a value has been read from it or stored in it.
    fn uses(&self) -> Option<u64>;

    /// Moves the values inside to `trash`.
    fn empty(&self, trash: &mut Vec<Value>);
}

/// A container that any thread may use.
pub(crate) type SharedContainer = dyn Container + Send + Sync;

/// Says when memory has grown enough, since it was last at its lowest, for another collection.
struct Pacer {
    lowest: AtomicIsize,
    allowance: AtomicIsize,
}

impl Default for Pacer {
    fn default() -> Pacer {
        Pacer { lowest: isize::MAX.into(), allowance: LEAST_GROWTH.into() }
    }
}

impl Pacer {
    fn is_due(&self, used: isize) -> bool {
        let lowest = self.lowest.load(Relaxed);
        if used < lowest {
            self.lowest.store(used, Relaxed);
        }
        used.saturating_sub(lowest) > self.allowance.load(Relaxed)
    }

    /// After a collection that looked through `traced` bytes and freed `freed`. Growth has to pay
    /// for looking through the rest again, and many times over if there seem to be no cycles.
    fn restart(&self, used: isize, traced: isize, freed: isize) {
        let allowance = (traced - freed) * if freed > 0 { 1 } else { 8 };
        self.lowest.store(used, Relaxed);
        self.allowance.store(allowance.max(LEAST_GROWTH), Relaxed);
    }
}

/// The engine's part. It is dropped only after the last thread of work has ended.
#[derive(Default)]
pub(crate) struct Cycles {
    containers: Mutex<Vec<Weak<SharedContainer>>>,
    /// The lists of threads of work that have ended.
    boxes: Mutex<Vec<Arc<Boxes>>>,
    pacer: Pacer,
    collecting: Mutex<()>,
}

impl Cycles {
    pub(crate) fn add(&self, container: Weak<SharedContainer>) {
        push_pruning(&mut self.containers.lock(), container, |it| it.strong_count() > 0);
    }

    fn containers(&self) -> Vec<Arc<SharedContainer>> {
        let mut containers = self.containers.lock();
        containers.retain(|container| container.strong_count() > 0);
        containers.iter().filter_map(Weak::upgrade).collect()
    }
}

/// Whatever is left is emptied, even if the host holds it, since nothing could free it later.
impl Drop for Cycles {
    fn drop(&mut self) {
        let mut trash = Vec::new();
        self.containers().iter().for_each(|container| container.empty(&mut trash));
        for boxes in self.boxes.get_mut() {
            boxes.lock().iter().for_each(|(variable, _)| variable.empty(&mut trash));
        }
    }
}

/// One thread of work's part.
pub(crate) struct Collector {
    runtime: Arc<Runtime>,
    alarm: Arc<Alarm>,
    boxes: OnceCell<Arc<Boxes>>,
    pacer: Pacer,
    /// How many containers it has listed while a collection was due.
    overdue: Cell<usize>,
}

impl Collector {
    pub(crate) fn new(runtime: Arc<Runtime>, alarm: Arc<Alarm>) -> Collector {
        let (boxes, pacer, overdue) = Default::default();
        Collector { runtime, alarm, boxes, pacer, overdue }
    }

    /// The list, for adding a box to.
    pub(crate) fn boxes(&self) -> &Arc<Boxes> {
        self.hurry();
        self.boxes.get_or_init(Arc::default)
    }

    pub(crate) fn add(&self, container: Weak<SharedContainer>) {
        self.hurry();
        self.runtime.cycles.add(container);
    }

    /// A few steps can put much into cycles, so the next one collects if that is due.
    pub(crate) fn hurry(&self) {
        if self.is_due() {
            self.overdue.update(|count| count + 1);
            self.alarm.hurry();
        }
    }

    pub(crate) fn is_due(&self) -> bool {
        let used = self.runtime.memory_used();
        self.pacer.is_due(used) | self.runtime.cycles.pacer.is_due(used)
    }

    /// Collects, unless another thread is at it and this one has added little.
    #[cold]
    pub(crate) fn collect(&self, copies: Option<&mut Copies>) {
        let patience = if self.overdue.get() > HEAD_START { PATIENCE } else { Duration::ZERO };
        if let Some(turn) = self.runtime.cycles.collecting.try_lock_for(patience) {
            self.collect_in(turn, copies);
        }
    }

    /// Collects for an allocation that does not fit the memory limit of `runtime`.
    #[cold]
    pub(crate) fn make_room(&self, runtime: &Runtime) {
        if std::ptr::eq(runtime, &*self.runtime)
            && let Some(turn) = runtime.cycles.collecting.try_lock_for(PATIENCE)
        {
            self.collect_in(turn, None);
        }
    }

    fn collect_in(&self, _turn: MutexGuard<()>, copies: Option<&mut Copies>) {
        let cycles = &self.runtime.cycles;
        self.overdue.set(0);
        let mut lists = cycles.boxes.lock().clone();
        lists.extend(self.boxes.get().cloned());
        let meter = heap::read_meter();
        let traced = graph::empty_garbage(cycles.containers(), &lists, copies);
        let freed = -heap::read_meter();
        heap::meter(meter - freed);
        let used = self.runtime.settle_meter();
        if let Some(traced) = traced {
            self.pacer.restart(used, traced as isize, freed);
            cycles.pacer.restart(used, traced as isize, freed);
        }
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        let is_in_use = |boxes: &Arc<Boxes>| Arc::strong_count(boxes) > 1;
        if let Some(boxes) = self.boxes.take().filter(is_in_use) {
            // Any thread may look into them from now on.
            heap::publish();
            push_pruning(&mut self.runtime.cycles.boxes.lock(), boxes, is_in_use);
        }
    }
}

impl Value {
    #[inline(always)]
    pub(crate) fn may_close_a_cycle(&self) -> bool {
        self.count().is_some() && !matches!(self, Value::Str(_) | Value::Bytes(_))
    }

    /// Whether a container has to be listed for storing it. Looking inside spares collections the
    /// many containers of plain data. For one that has had many `uses`, listing it once costs less.
    #[inline]
    pub(crate) fn calls_for_listing(&self, uses: u64) -> bool {
        self.may_close_a_cycle() && (uses > 8 || self.may_hold_handle())
    }
}

/// Adds to a list of weak references. Dropping the dead ones takes O(1) for each one added.
pub fn push_pruning<T>(list: &mut Vec<T>, item: T, is_alive: impl FnMut(&T) -> bool) {
    if list.len() == list.capacity() {
        list.retain(is_alive);
        list.reserve(list.len());
    }
    list.push(item);
}
