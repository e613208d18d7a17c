//! The one way to wait, which a cancellation, a deadline or an interrupt ends at once.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::parallel::Seat;
use super::simulation::{Member, Pause};
use crate::stop::{Activity, Alarm};
use crate::{Result, Runtime, Vm};

/// How often a main program that waits for its tasks looks whether any of them can go on.
const DEADLOCK_PERIOD: Duration = Duration::from_millis(500);

/// The threads of work that are waiting for something to change. See [`Vm::wait`].
#[derive(Default)]
pub struct Waiters(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    next_ticket: u64,
    alarms: BTreeMap<u64, Arc<Alarm>>,
}

/// A place among some [`Waiters`], given up on drop.
struct Ticket<'a>(&'a Waiters, u64);

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.leave(self.1);
    }
}

impl Waiters {
    /// Has every waiter look again.
    pub fn wake_all(&self) {
        self.0.lock().alarms.values().for_each(|alarm| alarm.ring());
    }

    /// Has the one that has waited longest look again. When it leaves, it should wake the next if
    /// there may be more to get.
    pub fn wake_first(&self) {
        self.0.lock().alarms.values().take(1).for_each(|alarm| alarm.ring());
    }

    /// Gives the ticket to leave with.
    pub(crate) fn join(&self, alarm: &Arc<Alarm>) -> u64 {
        let mut queue = self.0.lock();
        queue.next_ticket += 1;
        let ticket = queue.next_ticket;
        queue.alarms.insert(ticket, alarm.clone());
        ticket
    }

    pub(crate) fn leave(&self, ticket: u64) {
        self.0.lock().alarms.remove(&ticket);
    }

    pub(super) fn any(&self, mut test: impl FnMut(Activity) -> bool) -> bool {
        self.any_alarm(|alarm| test(alarm.activity()))
    }

    pub(super) fn any_alarm(&self, mut test: impl FnMut(&Alarm) -> bool) -> bool {
        self.0.lock().alarms.values().any(|alarm| test(alarm))
    }
}

/// What a thread of work holds while it runs, and lets others have while it waits.
#[derive(Default)]
pub(crate) struct Places {
    /// Whether it counts among the tasks that are running.
    pub(super) has_slot: bool,
    /// One for each `pmap` that it is working on, outermost first.
    pub(super) seats: Vec<Seat>,
    /// Its turn, if it is in a simulation.
    pub(super) member: Option<Member>,
}

impl Places {
    fn give_up(&mut self, runtime: &Arc<Runtime>) {
        self.seats.iter_mut().for_each(|seat| seat.give_up(runtime));
        if self.has_slot {
            runtime.scheduler.give_up_slot(runtime);
        }
    }

    fn take_back(&self, runtime: &Arc<Runtime>) {
        if self.has_slot {
            runtime.scheduler.take_slot(runtime);
        }
        self.seats.iter().for_each(Seat::take_back);
    }
}

/// What a wait is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Awaited {
    /// Something that other work of the engine shares, such as a channel.
    Work,
    /// The end of a task or of a time. Other work cannot tell when such a wait is over.
    End,
    /// Something outside the engine.
    World,
}

impl Vm {
    /// Waits for other work of the engine, until `ready` gives something. That is asked again each
    /// time one of `sources` is woken. A task or `pmap` worker gives up its place meanwhile.
    pub fn wait<T>(&mut self, sources: &[&Waiters], ready: impl FnMut() -> Option<T>) -> Result<T> {
        let found = self.wait_for_one(Awaited::Work, sources, None, ready)?;
        Ok(found.expect("only a timeout gives nothing"))
    }

    /// [`Vm::wait`] that gives `None` once `timeout` has passed.
    pub fn wait_at_most<T>(
        &mut self,
        sources: &[&Waiters],
        timeout: Duration,
        ready: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>> {
        self.wait_for_one(Awaited::Work, sources, Some(timeout), ready)
    }

    /// [`Vm::wait`] for a task's end.
    pub(super) fn wait_for_end<T>(
        &mut self,
        source: &Waiters,
        ready: impl FnMut() -> Option<T>,
    ) -> Result<T> {
        let found = self.wait_for_one(Awaited::End, &[source], None, ready)?;
        Ok(found.expect("only a timeout gives nothing"))
    }

    /// [`Vm::wait`] for something outside the engine, such as a program or a reply. `None` once
    /// `timeout` has passed.
    pub fn wait_until<T>(
        &mut self,
        sources: &[&Waiters],
        timeout: Option<Duration>,
        ready: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>> {
        self.wait_for_one(Awaited::World, sources, timeout, ready)
    }

    /// Waits for `time`.
    pub fn sleep(&mut self, time: Duration) -> Result<()> {
        if time.is_zero() {
            self.switch_point();
        }
        self.wait_for_one(Awaited::End, &[], Some(time), || None::<()>).map(drop)
    }

    fn wait_for_one<T>(
        &mut self,
        awaited: Awaited,
        sources: &[&Waiters],
        timeout: Option<Duration>,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>> {
        if let Some(found) = ready() {
            return Ok(Some(found));
        }
        let join = |alarm: &Arc<Alarm>| -> SmallVec<[Ticket; 2]> {
            sources.iter().map(|source| Ticket(source, source.join(alarm))).collect()
        };
        if let Some(member) = self.places.member.clone().filter(|_| awaited != Awaited::World) {
            let _tickets = join(&self.alarm);
            return self.wait_simulated(member, timeout, awaited == Awaited::Work, ready);
        }
        let until = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let activity = match until.into_iter().chain(self.watch.reasons().next_timeout()).min() {
            _ if awaited == Awaited::World => Activity::Busy,
            Some(time) => Activity::Asleep(time),
            None => Activity::Idle,
        };
        let is_dependent = self.places.has_slot && activity == Activity::Idle;
        let _dependent =
            is_dependent.then(|| self.runtime.scheduler.depend(&self.runtime)).transpose()?;
        let finds_deadlock = activity == Activity::Idle
            && self
                .runtime
                .deadlock_finder
                .get()
                .is_some_and(|id| *id == std::thread::current().id());
        let wait = |vm: &mut Vm| {
            let _tickets = join(&vm.alarm);
            let next_look = || finds_deadlock.then(|| Instant::now() + DEADLOCK_PERIOD);
            let mut look = next_look();
            loop {
                let is_due = look.is_some_and(|look| look <= Instant::now());
                let deadlock = is_due.then(|| vm.runtime.deadlock(&vm.alarm)).flatten();
                vm.poll()?;
                if let Some(found) = ready() {
                    return Ok(Some(found));
                }
                deadlock.map_or(Ok(()), Err)?;
                if is_due {
                    look = next_look();
                }
                if until.is_some_and(|until| until <= Instant::now()) {
                    return Ok(None);
                }
                vm.park(
                    [until, look, vm.watch.next_deadline()].into_iter().flatten().min(),
                    activity,
                );
            }
        };
        self.pause(Pause::Outside, wait).0
    }

    pub(super) fn park(&self, time: Option<Instant>, activity: Activity) {
        #[cfg(feature = "async")]
        if self.is_on_executor() {
            return self.park_fiber(time);
        }
        self.runtime.roster.note_rest();
        self.alarm.park(time, activity);
    }

    /// Runs `work`, which may block for long. Output is flushed first, a task or `pmap` worker gives
    /// up its place meanwhile, and the next step looks for a reason to stop.
    pub fn blocking<T>(&mut self, work: impl FnOnce(&mut Vm) -> T) -> T {
        self.pause(Pause::Outside, |vm| vm.off_executor(work)).0
    }

    /// Runs `work`, which may block, or cannot be suspended. In an async call it has a thread meanwhile.
    #[inline(always)]
    pub fn off_executor<T>(&mut self, work: impl FnOnce(&mut Vm) -> T) -> T {
        #[cfg(feature = "async")]
        if self.is_on_executor() {
            return self.run_on_thread(work);
        }
        work(self)
    }

    /// [`Vm::blocking`], with the reason that a simulation is given. Also gives the error of a deadlock.
    pub(super) fn pause<T>(
        &mut self,
        pause: Pause,
        work: impl FnOnce(&mut Vm) -> T,
    ) -> (T, Result<()>) {
        self.flush();
        self.return_fuel();
        let mut places = std::mem::take(&mut self.places);
        places.give_up(&self.runtime);
        let work = |vm: &mut Vm| catch_unwind(AssertUnwindSafe(|| work(vm)));
        let (result, resumed) = match &places.member {
            Some(member) => member.paused(self, pause, work),
            None => (work(self), Ok(())),
        };
        places.take_back(&self.runtime);
        self.places = places;
        (result.unwrap_or_else(|panic| resume_unwind(panic)), resumed)
    }

    /// [`Vm::blocking`] for what may never come, such as a connection or a signal. Nobody
    /// who waits for the engine's work to end waits for this.
    pub fn listening<T>(&mut self, work: impl FnOnce(&mut Vm) -> T) -> T {
        self.idle(Pause::Listening, work)
    }

    /// [`Vm::listening`] for input. That is likely on its way, so virtual time waits a while for it.
    pub fn reading<T>(&mut self, work: impl FnOnce(&mut Vm) -> T) -> T {
        self.idle(Pause::Reading, work)
    }

    fn idle<T>(&mut self, pause: Pause, work: impl FnOnce(&mut Vm) -> T) -> T {
        let (result, _) = self.pause(pause, |vm| {
            vm.runtime.roster.note_rest();
            let before = vm.alarm.set_listening(true);
            let result = vm.off_executor(work);
            vm.alarm.set_listening(before);
            result
        });
        result
    }

    /// Runs `work` so that no other `pmap` item is begun for the sake of its waits. This is for what
    /// serves one caller at a time, where more workers would only lengthen the queue.
    pub fn queueing<T>(&mut self, work: impl FnOnce(&mut Vm) -> T) -> T {
        let seats = std::mem::take(&mut self.places.seats);
        let result = catch_unwind(AssertUnwindSafe(|| work(self)));
        self.places.seats = seats;
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }
}
