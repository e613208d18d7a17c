//! Variables that are both captured and `mut`, and how tasks get their own copies of them.
//!
//! A closure can reach another task inside any value, so snapshots cannot copy these boxes up
//! front. Each box has one owner, the thread of work that made it, and only the owner writes to it.
//! Anyone else makes a copy of their own on first use. So that the copy has the value from the time
//! of the snapshot, the owner saves the old value to its live snapshots before it writes.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomPinned;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};
use parking_lot::{Mutex, MutexGuard};

use crate::cycles::Container;
use crate::heap::{self, Count, Shared};
use crate::stop::Watch;
use crate::value::Ref;
use crate::{Crosses, Portable, Value};

/// The box of a variable.
pub struct Variable {
    owner: u64,
    /// Guards `state` once the box is shared. While it is private there is nobody to keep out.
    lock: Mutex<()>,
    state: UnsafeCell<State>,
    /// Its list still points to it while it is being dropped.
    _aliased: PhantomPinned,
}

struct State {
    /// First, so that the box is off the list before its value is dropped.
    listing: Option<Listing>,
    value: Value,
    /// How many snapshots the owner had taken at the last write.
    written: u64,
    /// See [`Container::uses`]. Those of a private box go uncounted.
    uses: u64,
}

// SAFETY: a shared box is used under its lock, and a write to it publishes the new value.
unsafe impl Crosses for Shared<Variable> {}

impl Variable {
    /// Counts one use, under the lock.
    ///
    /// # Safety
    /// The lock must be held, and nothing on this thread may have borrowed the state.
    #[allow(clippy::mut_from_ref)]
    unsafe fn used(&self) -> &mut State {
        debug_assert!(self.lock.is_locked());
        // SAFETY: by the caller's promise.
        let state = unsafe { &mut *self.state.get() };
        state.uses += 1;
        state
    }
}

/// A collection can come in the middle of an edit or a speculation. But a private box has no value while
/// it is edited, and one that is speculated on is not garbage, so its value is only read.
impl Container for Variable {
    fn open(&self, contents: &mut Vec<Value>) -> Option<u64> {
        let (_guard, state) = (self.lock.try_lock()?, self.state.get());
        // SAFETY: the lock is held. The value is only read, and nothing borrows the count.
        unsafe {
            contents.push((*state).value.clone());
            (*state).uses += 1;
            Some((*state).uses)
        }
    }

    fn uses(&self) -> Option<u64> {
        // SAFETY: the lock is held.
        self.lock.try_lock().map(|_guard| unsafe { (*self.state.get()).uses })
    }

    fn empty(&self, trash: &mut Vec<Value>) {
        // SAFETY: the lock is held, and no code that could borrow the value can reach the box.
        let take = |_guard| unsafe { std::mem::take(&mut (*self.state.get()).value) };
        trash.extend(self.lock.try_lock().map(take));
    }
}

/// Boxes that may be part of a [cycle](crate::cycles). It does not keep them alive.
#[derive(Default)]
pub(crate) struct Boxes(Mutex<HashSet<Listed>>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Listed(NonNull<Variable>, NonNull<Count>);

// SAFETY: the pointers are followed only by the thread of work whose list it is, or after that has
// published its boxes and ended.
unsafe impl Send for Listed {}

struct Listing(Arc<Boxes>, Listed);

impl Drop for Listing {
    fn drop(&mut self) {
        let was_listed = self.0.0.lock().remove(&self.1);
        debug_assert!(was_listed);
    }
}

/// While it exists no box on the list can be freed, and trying to on this thread would hang.
pub(crate) struct LockedBoxes<'a>(MutexGuard<'a, HashSet<Listed>>);

impl Boxes {
    pub(crate) fn lock(&self) -> LockedBoxes<'_> {
        LockedBoxes(self.0.lock())
    }
}

impl LockedBoxes<'_> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Variable, &Count)> {
        // SAFETY: a box leaves the list before it is freed, which waits for the lock.
        self.0.iter().map(|listed| unsafe { (listed.0.as_ref(), listed.1.as_ref()) })
    }
}

/// By the address of a box, which the entry keeps alive.
type ByBox<T> = HashMap<usize, Portable<(Shared<Variable>, T)>>;

/// One thread of work's own copies of the boxes of others.
pub(crate) type Copies = ByBox<Shared<Variable>>;

fn address(variable: &Variable) -> usize {
    std::ptr::from_ref(variable).addr()
}

/// The boxes of one thread of work as they were at one moment.
pub(crate) struct Past {
    taker: u64,
    number: u64,
    saved: Mutex<ByBox<Value>>,
    copies: Option<Arc<Copies>>,
    before: Option<Arc<Past>>,
}

impl Drop for Past {
    fn drop(&mut self) {
        // Tasks that start tasks make a chain of any length.
        let mut before = self.before.take();
        while let Some(mut past) = before.and_then(Arc::into_inner) {
            before = past.before.take();
        }
    }
}

/// One thread of work's view of all boxes.
pub(crate) struct Variables {
    id: u64,
    snapshots_taken: u64,
    /// Oldest first.
    snapshots: Vec<(u64, Weak<Past>)>,
    copies: Option<Arc<Copies>>,
    past: Option<Arc<Past>>,
    watch: Rc<Watch>,
}

impl Variables {
    pub(crate) fn new(watch: Rc<Watch>) -> Variables {
        Variables {
            id: heap::fresh_stamp(),
            snapshots_taken: 0,
            snapshots: Vec::new(),
            copies: None,
            past: None,
            watch,
        }
    }

    /// Forgets every write, and goes on as a new thread of work that starts from `past`.
    pub(crate) fn restart(&mut self, past: &Arc<Past>) {
        let kept = self.past.take().filter(|own| Arc::ptr_eq(own, past));
        self.past = kept.or_else(|| Some(past.clone()));
        (self.id, self.snapshots_taken, self.copies) = (heap::fresh_stamp(), 0, None);
        self.snapshots.clear();
    }

    /// Its copies, unless a snapshot has them too.
    pub(crate) fn unshared_copies(&mut self) -> Option<&mut Copies> {
        Arc::get_mut(self.copies.as_mut()?)
    }

    pub(crate) fn declare(&self, value: Value) -> Shared<Variable> {
        let state =
            UnsafeCell::new(State { listing: None, value, written: self.snapshots_taken, uses: 0 });
        Shared::new(Variable {
            owner: self.id,
            lock: Mutex::new(()),
            state,
            _aliased: PhantomPinned,
        })
    }

    /// The value, if it can be read without a lock. Every write takes `&mut self`.
    #[inline(always)]
    pub(crate) fn private<'a>(&'a self, variable: &Shared<Variable>) -> Option<Ref<'a>> {
        // SAFETY: a private box is out of other threads' reach, this thread cannot write to it while
        // `self` is borrowed, and the frame or closure that holds it outlives the expression.
        variable.count().is_private().then(|| unsafe { (*variable.state.get()).value.borrowed() })
    }

    /// [`Variables::private`] for writing values that point to no block, and so can close no cycle.
    #[inline(always)]
    pub(crate) fn private_mut<'a>(
        &'a mut self,
        variable: &'a Shared<Variable>,
    ) -> Option<&'a mut Value> {
        // SAFETY: no other thread can reach a private box, and `&mut self` rules out `private`.
        variable.count().is_private().then(|| unsafe { &mut (*variable.state.get()).value })
    }

    pub(crate) fn get(&mut self, variable: &Shared<Variable>) -> Value {
        let own = self.own(variable);
        let _guard = own.lock.lock();
        // SAFETY: the lock is held.
        unsafe { own.used() }.value.clone()
    }

    /// Lets `change` write to the variable. It must not run script code.
    #[inline(always)]
    pub(crate) fn update<T>(
        &mut self,
        variable: &Shared<Variable>,
        change: impl FnOnce(&mut Value) -> T,
    ) -> T {
        if !variable.count().is_private() {
            return self.update_shared(variable, change);
        }
        // SAFETY: no other thread can reach the box, and `&mut self` rules out `private`. The state is
        // not borrowed during `change`, which may start a collection.
        let state = || unsafe { &mut *variable.state.get() };
        let mut value = std::mem::take(&mut state().value);
        let result = change(&mut value);
        state().value.assign(value);
        self.note_written(variable, state());
        result
    }

    #[inline(always)]
    fn note_written(&self, variable: &Shared<Variable>, state: &mut State) {
        if state.value.may_close_a_cycle() && state.listing.is_none() {
            self.list(variable, state);
        }
    }

    #[cold]
    fn list(&self, variable: &Shared<Variable>, state: &mut State) {
        let (listed, boxes) =
            (Listed(variable.as_raw(), variable.count().into()), self.watch.collector.boxes());
        boxes.0.lock().insert(listed);
        state.listing = Some(Listing(boxes.clone(), listed));
    }

    #[cold]
    fn update_shared<T>(
        &mut self,
        variable: &Shared<Variable>,
        change: impl FnOnce(&mut Value) -> T,
    ) -> T {
        let own = self.own(variable);
        let _guard = own.lock.lock();
        // SAFETY: the lock is held.
        let state = unsafe { own.used() };
        let newer = self.snapshots.iter().rev().take_while(|(number, _)| *number > state.written);
        for past in newer.filter_map(|(_, past)| past.upgrade()) {
            past.saved
                .lock()
                .insert(address(&own), Portable::new((own.clone(), state.value.clone())));
        }
        state.written = self.snapshots_taken;
        let result = change(&mut state.value);
        self.note_written(&own, state);
        if !state.value.is_plain() {
            heap::publish();
        }
        result
    }

    /// The box itself if this thread of work owns it, or else its copy.
    fn own(&mut self, variable: &Shared<Variable>) -> Shared<Variable> {
        if variable.owner == self.id {
            return variable.clone();
        }
        if let Some(entry) = self.copies.as_ref().and_then(|copies| copies.get(&address(variable)))
        {
            return entry.1.clone();
        }
        self.watch.collector.hurry();
        let copy = self.declare(self.value_at_start(variable));
        let copies = Arc::make_mut(self.copies.get_or_insert_default());
        if copies.len() == copies.capacity() {
            copies.retain(|_, entry| !entry.0.count().is_unique());
            copies.reserve(copies.len());
        }
        copies.insert(address(variable), Portable::new((variable.clone(), copy.clone())));
        copy
    }

    /// The value that another's box had when this work was started, or failing that, has now.
    fn value_at_start(&self, variable: &Shared<Variable>) -> Value {
        let mut chain = std::iter::successors(self.past.as_deref(), |past| past.before.as_deref());
        let owned = chain.find_map(|past| {
            let copy = past.copies.as_ref().and_then(|copies| copies.get(&address(variable)));
            let theirs = copy.map_or(variable, |entry| &entry.1);
            (theirs.owner == past.taker).then_some((theirs, past))
        });
        let source = owned.map_or(variable, |(theirs, _)| theirs);
        let _guard = source.lock.lock();
        let saved =
            owned.and_then(|(_, past)| Some(past.saved.lock().get(&address(source))?.1.clone()));
        // SAFETY: the lock is held.
        saved.unwrap_or_else(|| unsafe { source.used() }.value.clone())
    }

    pub(crate) fn snapshot(&mut self) -> Arc<Past> {
        heap::publish();
        self.snapshots_taken += 1;
        let past = Arc::new(Past {
            taker: self.id,
            number: self.snapshots_taken,
            saved: Mutex::default(),
            copies: self.copies.clone(),
            before: self.past.clone(),
        });
        let snapshot = (past.number, Arc::downgrade(&past));
        crate::cycles::push_pruning(&mut self.snapshots, snapshot, |(_, past)| {
            past.strong_count() > 0
        });
        past
    }
}
