//! Frees what holds itself, when its engine is gone.
//!
//! Values are immutable, so a cycle has to pass through something that was written to after it was
//! made. Cells, channels and the boxes of variables are listed here the first time that they are
//! given a value with others inside, and whichever still exist at the end are emptied.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::Value;
use crate::variable::Boxes;

/// A handle that scripts store values in.
pub(crate) trait Container: Send + Sync {
    fn empty(&self);
}

/// Part of the runtime, so it is dropped only after the engine's last thread of work has ended.
#[derive(Default)]
pub(crate) struct Cycles {
    containers: Mutex<Vec<Weak<dyn Container>>>,
    pub(crate) boxes: Arc<Boxes>,
}

impl Cycles {
    pub(crate) fn add(&self, container: Weak<dyn Container>) {
        push_pruning(&mut self.containers.lock(), container, |it| it.strong_count() > 0);
    }
}

impl Drop for Cycles {
    fn drop(&mut self) {
        self.containers.get_mut().iter().filter_map(Weak::upgrade).for_each(|it| it.empty());
        self.boxes.empty();
    }
}

impl Value {
    #[inline(always)]
    pub(crate) fn may_close_a_cycle(&self) -> bool {
        self.count().is_some() && !matches!(self, Value::Str(_) | Value::Bytes(_))
    }
}

/// Adds to a list of weak references. Dropping the dead ones takes O(1) for each one added.
pub(crate) fn push_pruning<T>(list: &mut Vec<T>, item: T, is_alive: impl FnMut(&T) -> bool) {
    if list.len() == list.capacity() {
        list.retain(is_alive);
        list.reserve(list.len());
    }
    list.push(item);
}
