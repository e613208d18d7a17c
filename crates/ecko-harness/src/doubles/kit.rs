//! The doubles of one case.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use ecko_events::event::{Failure, Kind, Place};
use parking_lot::Mutex;

use super::call::Call;
use super::fixture::Fixture;
use super::recording::Replay;
use super::stub::Stub;
use crate::case::Case;

pub(super) enum Double {
    Stub(Stub),
    Replay(Replay),
    Fixture(Arc<Fixture>),
}

#[derive(Clone)]
struct Entry {
    double: Arc<Double>,
    /// How many groups were open around it, if it was made outside every case.
    depth: Option<usize>,
    /// Where the case's own code made it, if it has to be used.
    made_at: Option<Place>,
}

impl Entry {
    fn renewed(&self) -> Entry {
        let double = match &*self.double {
            Double::Stub(stub) => Double::Stub(stub.renewed()),
            Double::Replay(replay) => Double::Replay(replay.renewed()),
            Double::Fixture(fixture) => Double::Fixture(fixture.clone()),
        };
        Entry { double: Arc::new(double), depth: self.depth, made_at: None }
    }
}

/// The doubles of one case, and the model calls that it has made.
#[derive(Default)]
pub(crate) struct Kit {
    entries: Mutex<Vec<Entry>>,
    pub(super) calls: Mutex<Vec<Call>>,
    /// Whether no double fitted one of them.
    pub(super) met_mock: AtomicBool,
    /// How much of its budget the case has used.
    pub(super) spent: Arc<AtomicU64>,
}

impl Kit {
    /// Starts a case off with the doubles of `file`.
    pub fn inherit(&self, file: &Kit) {
        *self.entries.lock() = file.entries.lock().iter().map(Entry::renewed).collect();
    }

    /// Gives what a `before_all` at `depth` has made to the later cases too.
    pub fn hand_over(&self, file: &Kit, depth: usize) {
        for entry in self.entries.lock().iter_mut().filter(|entry| entry.depth.is_none()) {
            (entry.depth, entry.made_at) = (Some(depth), None);
            file.entries.lock().push(entry.renewed());
        }
    }

    /// Marks what has been made so far as shared set-up, which a case need not use.
    pub fn excuse(&self) {
        self.entries.lock().iter_mut().for_each(|entry| entry.made_at = None);
    }

    /// Drops the doubles that were made inside more than `depth` groups.
    pub fn end_groups_below(&self, depth: usize) {
        self.entries.lock().retain(|entry| entry.depth <= Some(depth));
    }

    /// Whether the mock answered a call, which a stub may have been meant for.
    pub fn met_mock(&self) -> bool {
        self.met_mock.load(Ordering::Relaxed)
    }

    /// A failure for each stub that the case's own code made in vain.
    pub fn unused(&self) -> Vec<Failure> {
        let calls = self.calls.lock();
        let unused = |entry: &Entry| match (&*entry.double, &entry.made_at) {
            (Double::Stub(stub), Some(place)) => {
                let prompts = calls.iter().map(|call| call.request.prompt.as_str());
                Some(Failure { place: Some(place.clone()), ..stub.if_unused(prompts)? })
            }
            _ => None,
        };
        self.entries.lock().iter().filter_map(unused).collect()
    }

    /// The latest first. They are copied out, since asking one may run the script.
    pub(super) fn doubles(&self) -> Vec<Arc<Double>> {
        self.entries.lock().iter().rev().map(|entry| entry.double.clone()).collect()
    }
}

impl Case {
    pub fn kit(&self) -> Arc<Kit> {
        self.attachments.get()
    }

    /// With a place, the double is the case's own and has to be used.
    pub fn add_stub(&self, stub: Stub, made_at: Option<Place>) {
        self.add_double(Double::Stub(stub), made_at);
    }

    pub fn add_fixture(&self, fixture: Arc<Fixture>) {
        self.add_double(Double::Fixture(fixture), None);
    }

    pub(super) fn add_double(&self, double: Double, made_at: Option<Place>) {
        let depth = (self.declared.kind == Kind::File).then(|| self.session.depth());
        self.kit().entries.lock().push(Entry { double: Arc::new(double), depth, made_at });
    }
}
