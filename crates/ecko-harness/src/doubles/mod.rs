//! Stand-ins for models, HTTP and processes.
//!
//! Each case has a [`Kit`]. It starts with fresh copies of the doubles that were made outside every
//! case, which the file's own kit holds for as long as their group lasts. Of several doubles that
//! fit a call, the latest wins.

pub(crate) mod fixtures;
pub(crate) mod model;
mod recording;
pub(crate) mod stub;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ecko::ai::Request;
use ecko::stdlib::ai::Tester;
use ecko::stdlib::{HttpInterceptor, proc::ProcessInterceptor};
use parking_lot::Mutex;

use crate::door::{Error, Map, Result, Value, Vm};

pub(crate) use self::recording::Recordings;
use self::{fixtures::Fixture, recording::Replay, stub::Stub};
use crate::case::Case;
use ecko_events::event::{Failure, Kind, Place};

/// What the engine's natives ask before they reach the outside.
struct Interceptor;

/// Routes model calls, requests and processes past the running case's doubles.
pub(crate) fn install(vm: &mut Vm) {
    vm.runtime().set_state(Arc::new(Tester(Arc::new(Interceptor))));
    vm.set_context(Some(Arc::<Box<dyn HttpInterceptor>>::new(Box::new(Interceptor))));
    vm.set_context(Some(Arc::<Box<dyn ProcessInterceptor>>::new(Box::new(Interceptor))));
}

enum Double {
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
    /// Each request, with the text of its reply.
    calls: Mutex<Vec<(Request, Option<String>)>>,
    /// Whether no double fitted one of them.
    met_mock: AtomicBool,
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
                let prompts = calls.iter().map(|(request, _)| request.prompt.as_str());
                Some(Failure { place: Some(place.clone()), ..stub.if_unused(prompts)? })
            }
            _ => None,
        };
        self.entries.lock().iter().filter_map(unused).collect()
    }

    /// The latest first. They are copied out, since asking one may run the script.
    fn doubles(&self) -> Vec<Arc<Double>> {
        self.entries.lock().iter().rev().map(|entry| entry.double.clone()).collect()
    }
}

impl Case {
    pub fn kit(&self) -> Arc<Kit> {
        self.attachments.get()
    }

    /// With a place, the double is the case's own and has to be used.
    fn add_double(&self, double: Double, made_at: Option<Place>) {
        let depth = (self.declared.kind == Kind::File).then(|| self.session.depth());
        self.kit().entries.lock().push(Entry { double: Arc::new(double), depth, made_at });
    }

    /// Fails for a call that the doubles cannot answer. Catching the error does not undo that.
    fn refuse(&self, vm: &Vm, failure: Failure) -> Error {
        let error = Error::new("assert", &failure.message);
        self.fail(Failure { place: self.session.call_place(vm), ..failure });
        self.accounted(error)
    }
}

/// A value itself, or what a function makes of `call`.
fn evaluate(
    vm: &mut Vm,
    value: &Value,
    call: impl FnOnce(&mut Vm) -> Result<Value>,
) -> Result<Value> {
    let Value::Function(function) = value else { return Ok(value.clone()) };
    let call = call(vm)?;
    let result = vm.call(function, [call])?;
    vm.wait_for(result)
}

/// The map that `value` is, if it has no keys but `known`.
fn fields_of<'a>(what: &str, value: &'a Value, known: &[&str]) -> Result<&'a Map> {
    match value {
        Value::Map(fields) if fields.iter().all(|(key, _)| known.contains(&key.as_str())) => {
            Ok(fields)
        }
        _ => Err(Error::bug(format!(
            "{what} is a map with some of {}; got {}",
            known.join(", "),
            value.brief()
        ))),
    }
}
