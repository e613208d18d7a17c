//! The choices of the run that is under way, and the story that they tell.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ecko_events::text;
use ecko_stdlib::{Chance, Pick};
use parking_lot::{Mutex, MutexGuard};

use super::choices::{Kind, Overrun, Source, hash};
use crate::case::Case;
use crate::clock::describe;
use crate::door::{Director, Error, Location, Result, Strand, Value, Vm};

/// `test.explore` tries every value of a range up to this size, and the edges of a larger one.
const WIDEST_RANGE: u64 = 100;
const MAX_STORY_LINE: usize = 1000;

/// As a context, marks the code of a searched case.
pub(super) struct Chooser {
    pub case: Arc<Case>,
    /// Whether every value of each choice is to be tried, so that numbers and text can have only a few.
    pub enumerates: bool,
    /// Whether model calls may fail.
    pub has_failures: bool,
    /// Whether a story has been begun. Until then, telling one takes no lock.
    has_story: AtomicBool,
    state: Mutex<Choosing>,
}

#[derive(Default)]
pub(super) struct Choosing {
    pub source: Source,
    /// Written only for the run that is reported.
    pub story: Option<Vec<String>>,
    /// Whether the run is for shrinking, which needs to know the calls that choices were made in.
    pub notes_calls: bool,
    pub has_overrun: bool,
    /// Whether a few values have stood for many, in any run.
    pub took_edges: bool,
    /// Whether the run has seeded `std.random`, whose values are then no choices.
    is_seeded: bool,
    last_strand: usize,
}

impl Choosing {
    pub fn restart(&mut self, script: &[i64], limit: usize) {
        self.source.restart(script, limit);
        (self.has_overrun, self.is_seeded, self.last_strand) = (false, false, 0);
    }

    /// Turns an overrun into an error that ends the run.
    #[inline(always)]
    pub fn checked<T>(&mut self, chosen: Result<T, Overrun>) -> Result<T> {
        chosen.map_err(|Overrun| self.overrun())
    }

    #[cold]
    fn overrun(&mut self) -> Error {
        self.has_overrun = true;
        Error::new("assume", "the run has made too many choices")
    }

    /// One of `count` ways at `site`.
    pub fn branch(&mut self, site: u64, count: usize) -> Result<usize> {
        self.source.site = site;
        let chosen = self.source.branch(count);
        self.checked(chosen)
    }

    /// One of `edges`, which stand for many more.
    pub fn edge<'a, T>(&mut self, site: u64, edges: &'a [T]) -> Result<&'a T> {
        self.took_edges = true;
        Ok(&edges[self.branch(site, edges.len())?])
    }

    #[inline(always)]
    pub fn tell(&mut self, line: impl FnOnce() -> String) {
        if let Some(story) = &mut self.story {
            std::hint::cold_path();
            story.push(text::cut(&line(), MAX_STORY_LINE).into_owned());
        }
    }
}

/// Tells one place in the code from another, on any machine.
pub(super) fn site_of(location: Option<&Location>) -> u64 {
    let span = |at: &Location| [at.span.start, at.span.end, at.source.text().len() as u32];
    location.map(span).iter().flatten().fold(0, |site, part| hash(site, part.to_le_bytes()))
}

impl Chooser {
    pub fn new(case: Arc<Case>, enumerates: bool, has_failures: bool) -> Arc<Chooser> {
        Arc::new(Chooser {
            case,
            enumerates,
            has_failures,
            has_story: false.into(),
            state: Mutex::default(),
        })
    }

    /// No script may run while this is held.
    pub fn lock(&self) -> MutexGuard<'_, Choosing> {
        self.state.lock()
    }

    /// Reads like `shop.ecko:12`.
    fn place(&self, location: Option<&Location>) -> String {
        self.case.session.place(location, Vec::new).map_or_else(String::new, |at| at.to_string())
    }

    /// Has the runs from now on tell their story.
    pub fn begin_story(&self) {
        self.has_story.store(true, Ordering::Relaxed);
        self.lock().story = Some(Vec::new());
    }

    /// Adds to the story what has happened in the running native.
    #[inline(always)]
    pub fn tell(&self, vm: &Vm, what: impl Fn() -> String) {
        if self.has_story.load(Ordering::Relaxed) {
            self.add_to_story(vm, &what);
        }
    }

    #[cold]
    fn add_to_story(&self, vm: &Vm, what: &dyn Fn() -> String) {
        self.lock().tell(|| format!("{}: {}", self.place(vm.call_site().as_ref()), what()));
    }
}

impl Choosing {
    /// A pick of `std.random` in a run that follows a script.
    #[inline(never)]
    fn pick_as_scripted(&mut self, vm: &Vm, enumerates: bool, low: i64, high: i64) -> Result<i64> {
        if enumerates {
            let (site, origin) = (site_of(vm.call_site().as_ref()), 0.clamp(low, high));
            if low.abs_diff(high) > WIDEST_RANGE {
                let mut edges = vec![low, origin.saturating_sub(1).max(low), origin];
                edges.extend([origin.saturating_add(1).min(high), low.midpoint(high), high]);
                edges.sort_by_key(|edge| (edge.abs_diff(origin), *edge < origin));
                edges.dedup();
                return self.edge(site, &edges).copied();
            }
            self.source.site = site;
        }
        let chosen = self.source.number(Kind::Asked, low, high);
        let chosen = self.checked(chosen)?;
        if self.notes_calls {
            let calls = vm.calls();
            let known =
                calls.iter().map(|call| (site_of(Some(&call.location)), hash(0, &call.name)));
            self.source.note_calls(known);
        }
        Ok(chosen)
    }
}

impl Chance for Chooser {
    fn pick(&self, vm: &Vm, low: i64, high: i64) -> Result<Option<Pick>> {
        let mut state = self.lock();
        if state.is_seeded {
            return Ok(None);
        }
        if state.source.sampler.is_none() {
            let number = state.pick_as_scripted(vm, self.enumerates, low, high)?;
            return Ok(Some(Pick { number, is_followed: state.story.is_some() }));
        }
        let chosen = state.source.number(Kind::Asked, low, high);
        Ok(Some(Pick { number: state.checked(chosen)?, is_followed: false }))
    }

    fn gave(&self, vm: &Vm, function: &str, value: &Value) {
        self.tell(vm, || format!("{function} gives {}", value.inspect()));
    }

    fn seeded(&self) {
        self.lock().is_seeded = true;
    }
}

impl Director for Chooser {
    fn pick(&self, ready: &[&Strand]) -> usize {
        let mut state = self.lock();
        // Past an overrun the run counts for nothing, and only has to end.
        let picked = match ready.len() {
            1 => 0,
            count => state.branch(site_of(ready[0].place.as_ref()), count).unwrap_or(0),
        };
        let strand = ready[picked];
        if std::mem::replace(&mut state.last_strand, strand.number) != strand.number {
            state.tell(|| {
                format!("{}: switch to {}", self.place(strand.place.as_ref()), describe(strand))
            });
        }
        picked
    }
}
