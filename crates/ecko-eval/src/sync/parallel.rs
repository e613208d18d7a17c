//! Running one piece of work for many indices at once.
//!
//! The caller works too, with helpers from rayon's pool, and waits only for items that some thread
//! has begun. So it makes no difference if the pool is busy, and nesting cannot deadlock. A member
//! of the crew that has to wait gives up its seat to a stand-in, so waits overlap on any number of
//! cores. When more members are computing than there are seats, the next to finish an item leaves.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::Snapshot;
use super::simulation::{Member, Pause, Recruiter};
use super::snapshot::Worker;
use super::wait::Places;
use crate::stop::{Activity, Alarm};
use crate::{Error, List, Portable, Result, Runtime, Value, Vm};

/// Members claim more items at a time until one claim takes this long.
const CLAIM_TIME: Duration = Duration::from_micros(50);

type Work = dyn Fn(&mut Vm, usize) -> Result<Value> + Send + Sync;

struct Job {
    snapshot: Snapshot,
    work: Box<Work>,
    depth: usize,
}

/// The results of consecutive items, by the index of the first; or one item's error.
type Run = (usize, Result<Vec<Value>>);

struct Crew {
    seats: usize,
    takes_stand_ins: bool,
    /// In a simulation there is one seat, and stand-ins are its members.
    recruiter: Option<Recruiter>,
    /// No item from here on is begun. A failure brings it down.
    end: AtomicUsize,
    caller: Arc<Alarm>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Taken away when the caller has finished, so that a helper that starts late holds nothing.
    job: Option<Arc<Job>>,
    next: usize,
    /// Items that were claimed by members who then had to wait.
    returned: Vec<Range<usize>>,
    /// Those who may still hand in results, whether they are seated or not.
    members: usize,
    seated: usize,
    stand_ins_coming: usize,
    runs: Vec<(usize, Portable<Result<Vec<Value>>>)>,
}

/// A member's place in a crew.
pub(crate) struct Seat {
    crew: Arc<Crew>,
    /// The items that it has claimed and not begun.
    claim: Range<usize>,
}

impl Seat {
    pub(super) fn give_up(&mut self, runtime: &Arc<Runtime>) {
        let mut state = self.crew.state.lock();
        state.seated -= 1;
        state.returned.extend(Some(std::mem::take(&mut self.claim)).filter(|it| !it.is_empty()));
        self.crew.call_stand_in(runtime, state);
    }

    pub(super) fn take_back(&self) {
        self.crew.state.lock().seated += 1;
    }
}

impl Crew {
    fn end(&self) -> usize {
        self.end.load(Ordering::Relaxed)
    }

    /// Up to `wanted` items. With `None`, the member has left its seat for good.
    fn claim(&self, wanted: usize) -> Option<Range<usize>> {
        let mut state = self.state.lock();
        let (end, next) = (self.end(), state.next);
        if state.seated <= self.seats {
            if let Some(returned) = state.returned.pop() {
                return Some(returned);
            }
            if next < end {
                // A simulation has to be repeatable, and `wanted` comes from the real clock.
                let most =
                    if self.recruiter.is_some() { 1 } else { (end - next) / (4 * self.seats) };
                state.next += wanted.min(most).max(1);
                return Some(next..state.next);
            }
        }
        state.seated -= 1;
        None
    }

    fn call_stand_in(self: &Arc<Crew>, runtime: &Arc<Runtime>, mut state: MutexGuard<State>) {
        let is_wanted = self.takes_stand_ins
            && state.seated + state.stand_ins_coming < self.seats
            && (state.next < self.end() || !state.returned.is_empty());
        let Some(job) = state.job.as_ref().filter(|_| is_wanted && runtime.hire_stand_in()) else {
            return;
        };
        let (crew, worker, own) = (self.clone(), job.snapshot.worker(), runtime.clone());
        state.stand_ins_coming += 1;
        drop(state);
        let member = self.recruiter.as_ref().map(|it| it.recruit(&worker.alarm, None));
        let stand_in = move |slot: Result<()>| {
            member.iter().filter(|_| slot.is_ok()).for_each(|it| it.await_first_turn(&own));
            crew.state.lock().stand_ins_coming -= 1;
            if slot.is_ok() {
                crew.help(Some(worker), member.clone());
            }
            own.stand_ins.fetch_sub(1, Ordering::Relaxed);
        };
        runtime.scheduler.submit(runtime, None, Box::new(stand_in));
    }

    /// Joins, unless the work is over. A stand-in comes with its worker, and with a task's slot.
    fn help(self: &Arc<Crew>, stand_in: Option<Worker>, member: Option<Member>) {
        let mut state = self.state.lock();
        let Some(job) = state.job.clone() else { return };
        state.members += 1;
        state.seated += 1;
        drop(state);
        let has_slot = stand_in.as_ref().is_some_and(|worker| !worker.runtime.is_async);
        let mut places = Places { has_slot, member, ..Places::default() };
        let worker = stand_in.unwrap_or_else(|| job.snapshot.worker());
        self.take_part(&job, &worker.alarm, &mut places);
        drop(job);
        let mut state = self.state.lock();
        state.members -= 1;
        if state.members == 0 {
            self.caller.ring();
        }
    }

    fn take_part(self: &Arc<Crew>, job: &Job, alarm: &Arc<Alarm>, places: &mut Places) {
        let runs: Vec<_> = job.snapshot.run_on(alarm, |vm| {
            vm.stack.start_at(job.depth);
            std::mem::swap(&mut vm.places, places);
            vm.places.seats.push(Seat { crew: self.clone(), claim: 0..0 });
            let runs = self.work_through(job, vm);
            vm.places.seats.pop();
            std::mem::swap(&mut vm.places, places);
            runs.into_iter().map(|(start, run)| (start, Portable::new(run))).collect()
        });
        self.state.lock().runs.extend(runs);
    }

    fn work_through(&self, job: &Job, vm: &mut Vm) -> Vec<Run> {
        fn own_claim(vm: &mut Vm) -> &mut Range<usize> {
            &mut vm.places.seats.last_mut().expect("a member has a seat").claim
        }
        let (mut runs, mut wanted) = (Vec::new(), 1);
        while let Some(claim) = self.claim(wanted) {
            let (start, began) = (claim.start, Instant::now());
            let mut values = Vec::with_capacity(claim.len());
            *own_claim(vm) = claim;
            while let Some(index) = own_claim(vm).next().filter(|&index| index < self.end()) {
                job.snapshot.restore(vm);
                match vm.catch_panic(|vm| (job.work)(vm, index)) {
                    Ok(value) => values.push(value),
                    Err(error) => {
                        if !error.yields() {
                            self.end.fetch_min(index, Ordering::Relaxed);
                        }
                        runs.push((index, Err(error)));
                    }
                }
            }
            wanted = if began.elapsed() < CLAIM_TIME { values.len() * 2 } else { values.len() / 2 };
            runs.push((start, Ok(values)));
        }
        runs
    }
}

/// The pool that an engine has while any of its `pmap`s is under way.
pub(crate) struct Helpers(Option<rayon::ThreadPool>);

/// The last pool that was in use, for whichever engine is next. Idle engines keep no threads.
static SPARE: Mutex<Option<rayon::ThreadPool>> = Mutex::new(None);

impl Drop for Helpers {
    fn drop(&mut self) {
        let _older = std::mem::replace(&mut *SPARE.lock(), self.0.take());
    }
}

impl Runtime {
    /// `None` if there is one seat.
    fn helpers(&self) -> Option<Arc<Helpers>> {
        static CPUS: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        let count = self.limits().parallel.unwrap_or(*CPUS).checked_sub(1).filter(|&n| n > 0)?;
        let mut held = self.helpers.lock();
        held.upgrade().or_else(|| {
            let spare = SPARE.lock().take_if(|pool| pool.current_num_threads() == count);
            let pool =
                spare.or_else(|| rayon::ThreadPoolBuilder::new().num_threads(count).build().ok());
            let helpers = Arc::new(Helpers(Some(pool?)));
            *held = Arc::downgrade(&helpers);
            Some(helpers)
        })
    }

    /// Each stand-in takes a thread, so there are no more of them than there may be tasks.
    fn hire_stand_in(&self) -> bool {
        let most = self.limits().tasks.min(self.limits().live_tasks.unwrap_or(usize::MAX));
        let hire = |hired: usize| (hired < most).then_some(hired + 1);
        self.stand_ins.fetch_update(Ordering::Relaxed, Ordering::Relaxed, hire).is_ok()
    }
}

impl Vm {
    /// A panic in a host's function must fail the work, not leave its awaiter waiting for ever.
    pub(super) fn catch_panic(
        &mut self,
        work: impl FnOnce(&mut Vm) -> Result<Value>,
    ) -> Result<Value> {
        catch_unwind(AssertUnwindSafe(|| work(self)))
            .unwrap_or_else(|_| Err(Error::bug("a native function panicked")))
    }

    /// Runs `work` for each index below `count`, in parallel and each on its own snapshot. Gives
    /// the results in order, or the failure with the lowest index.
    pub fn parallel(
        &mut self,
        count: usize,
        work: impl Fn(&mut Vm, usize) -> Result<Value> + Send + Sync + 'static,
    ) -> Result<List> {
        self.runtime.reserve_items(count)?;
        self.return_fuel();
        let (snapshot, depth) = (self.snapshot(), self.stack.depth());
        let job = Arc::new(Job { snapshot, work: Box::new(work), depth });
        let recruiter = self.recruiter(Some("pmap"));
        let (runtime, is_async) = (&self.runtime, self.runtime.is_async);
        let helpers = (count > 1 && recruiter.is_none() && !is_async).then(|| runtime.helpers());
        let pool = helpers.iter().flatten().find_map(|helpers| helpers.0.as_ref());
        // The fibers of an async call share one thread, so more of them help only with waiting.
        let most = match pool {
            Some(pool) => pool.current_num_threads() + 1,
            None => runtime.limits().parallel.filter(|_| is_async).unwrap_or(1),
        };
        let crew = Arc::new(Crew {
            seats: most.min(count).max(1),
            takes_stand_ins: count > 1
                && (recruiter.is_some() || self.runtime.limits().parallel.is_none()),
            recruiter,
            end: count.into(),
            caller: self.alarm.clone(),
            state: Mutex::new(State { job: Some(job.clone()), seated: 1, ..State::default() }),
        });
        for _ in 1..crew.seats {
            let crew = crew.clone();
            let help = move |slot: Result<()>| _ = slot.map(|()| crew.help(None, None));
            match pool {
                Some(pool) => pool.spawn(move || help(Ok(()))),
                None => runtime.scheduler.submit(runtime, None, Box::new(help)),
            }
        }
        crew.take_part(&job, &self.alarm, &mut self.places);
        // Whatever stops the caller stops the others too, so this wait ends by itself.
        loop {
            let rings = self.alarm.rings();
            if crew.state.lock().dismiss().is_some() {
                break;
            }
            let parks = self.places.member.is_none();
            let pause = Pause::Waiting { rings, until: None, switches: false };
            _ = self.pause(pause, |vm| parks.then(|| vm.park(None, Activity::Idle)));
        }
        // The caller's turn as a member may have answered a ring that was meant for both.
        self.alarm.raise();

        let mut runs = std::mem::take(&mut crew.state.lock().runs);
        let errors = runs.iter().filter_map(|(index, run)| Some((index, run.as_ref().err()?)));
        if let Some((_, error)) = errors.min_by_key(|&(index, error)| (error.yields(), index)) {
            return Err(error.clone());
        }
        runs.sort_unstable_by_key(|(start, _)| *start);
        let mut results = List::with_capacity(count);
        for (_, run) in runs {
            run.into_inner()?.into_iter().for_each(|value| results.push(value));
        }
        Ok(results)
    }
}

impl State {
    /// Ends the work, unless some member is still at it.
    fn dismiss(&mut self) -> Option<Arc<Job>> {
        self.job.take_if(|_| self.members == 0)
    }
}
