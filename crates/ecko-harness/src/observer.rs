//! Follows the running file: what it reads and writes, and which lines it reaches.

use std::collections::HashSet;
use std::sync::Arc;

use ecko::Source;
use ecko_stdlib::Observer;
use parking_lot::Mutex;

use crate::case::Case;
use crate::door::{Listener, Point, Probes, Runtime, Vm};
use crate::outline::mark;
use crate::session::Session;

impl Session {
    pub fn follows_lines(&self) -> bool {
        self.settings.covers || self.settings.traces_lines
    }

    /// Has the engine tell this session as much as the run's options need.
    pub fn observe(self: &Arc<Session>, runtime: &Runtime) {
        let follows_lines = self.follows_lines();
        if follows_lines {
            let session = self.clone();
            runtime.set_state(Arc::new(Probes(Box::new(move |source| session.listener(source)))));
        }
        if follows_lines || self.settings.watches {
            let session = self.clone();
            runtime.set_state(Arc::new(Observer(Box::new(move |access| session.saw(access)))));
        }
    }

    fn listener(self: &Arc<Session>, source: &Arc<Source>) -> Option<Listener> {
        let module = self.sightings.lock().modules.get(source.name()).cloned();
        let traces = self.settings.traces_lines && (self.is_own(source) || module.is_some());
        let covered = module.filter(|_| self.settings.covers);
        if !traces && covered.is_none() {
            return None;
        }
        let (session, source) = (self.clone(), source.clone());
        // A probe that traces is never spent, and its point is worth sending only once.
        let seen = Mutex::new(HashSet::new());
        let hear = move |vm: &Vm, point: Point| {
            if let Some(path) = covered.as_ref().filter(|_| seen.lock().insert(point)) {
                let reached = &mut session.sightings.lock().reached;
                reached.entry(path.clone()).or_default().push(mark(point));
            }
            if let (true, Point::Start(span)) = (traces, point)
                && let Some(case) = Case::current(vm)
            {
                case.trail.lock().push(&source, source.line(span.start));
            }
        };
        Some(Listener { hear: Arc::new(hear), repeats: traces })
    }
}
