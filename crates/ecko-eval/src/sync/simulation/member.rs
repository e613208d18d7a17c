//! How a thread of work takes part in a simulation.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::turns::{Pause, Simulation, Strand};
use crate::stop::{Alarm, Cancellation};
use crate::{Result, Runtime, Vm};

/// Stands for a virtual deadline among the real ones, until it is due.
const FAR_OFF: Duration = Duration::from_secs(365 * 24 * 3600);

/// A member's entry in its simulation, which is removed on drop.
struct Enrolment {
    simulation: Arc<Simulation>,
    number: usize,
}

impl Drop for Enrolment {
    fn drop(&mut self) {
        self.simulation.remove(self.number);
    }
}

#[derive(Clone)]
pub(crate) struct Member {
    enrolment: Arc<Enrolment>,
    /// The level of each virtual deadline, and when it is due.
    timeouts: Vec<(usize, Duration)>,
}

/// Makes members for the work that a member starts.
pub(crate) struct Recruiter {
    simulation: Arc<Simulation>,
    timeouts: Vec<(usize, Duration)>,
    strand: Strand,
}

impl Recruiter {
    /// A task, which has a `cancellation`, does not share the deadlines of its starter.
    pub(crate) fn recruit(
        &self,
        alarm: &Arc<Alarm>,
        cancellation: Option<Arc<Cancellation>>,
    ) -> Member {
        let timeouts = if cancellation.is_some() { Vec::new() } else { self.timeouts.clone() };
        let number = self.simulation.add(Some(self.strand.clone()), alarm, cancellation);
        Member {
            enrolment: Arc::new(Enrolment { simulation: self.simulation.clone(), number }),
            timeouts,
        }
    }
}

impl Member {
    fn simulation(&self) -> &Arc<Simulation> {
        &self.enrolment.simulation
    }

    /// Blocks the job that has just been given a slot, until it may run.
    pub(crate) fn await_first_turn(&self, runtime: &Arc<Runtime>) {
        runtime.scheduler.give_up_slot(runtime);
        // Only a wait can end in a deadlock.
        _ = self.simulation().resume(self.enrolment.number, None);
        runtime.scheduler.take_slot(runtime);
    }

    /// Runs `work` with the member paused, and then blocks until it may go on.
    pub(crate) fn paused<T>(
        &self,
        vm: &mut Vm,
        pause: Pause,
        work: impl FnOnce(&mut Vm) -> T,
    ) -> (T, Result<()>) {
        let Enrolment { simulation, number } = &*self.enrolment;
        simulation.pause(*number, pause, vm.call_site());
        let result = work(vm);
        // The deadline of a `pmap` worker is its caller's too, so only the root needs to keep it.
        let deadline = vm.watch.next_deadline().filter(|_| *number == 0);
        (result, simulation.resume(*number, deadline))
    }
}

impl Vm {
    /// Makes this thread of work the root of `simulation`, unless that has one. Time stands still
    /// while there is none.
    pub fn enter(&mut self, simulation: &Arc<Simulation>) {
        if self.places.member.is_none() && !simulation.has_root() {
            let number = simulation.add(None, &self.alarm, None);
            let enrolment = Arc::new(Enrolment { simulation: simulation.clone(), number });
            self.places.member = Some(Member { enrolment, timeouts: Vec::new() });
            self.set_context(Some(simulation.clone()));
        }
    }

    /// Goes back to real time.
    pub fn leave_simulation(&mut self) {
        self.places.member = None;
        self.set_context::<Simulation>(None);
    }

    /// Cancels the other tasks of the simulation, and waits until they have ended.
    pub fn end_simulated_tasks(&mut self) -> Result<()> {
        let Some(simulation) = self.context::<Simulation>() else { return Ok(()) };
        simulation.cancel_tasks();
        self.wait(&[&simulation.departures], || (!simulation.has_company()).then_some(()))
    }

    /// The present, which is virtual in a simulation.
    pub fn now(&self) -> SystemTime {
        self.context::<Simulation>().map_or_else(SystemTime::now, |simulation| simulation.now())
    }

    /// How long this member of a simulation can sleep for another to wake, with no timeout coming first.
    pub fn time_to_next_wake(&self) -> Option<Duration> {
        let member = self.places.member.as_ref()?;
        let wake = member.simulation().next_wake()?;
        let is_in_time = member.timeouts.iter().all(|(_, due)| wake < *due);
        is_in_time.then(|| wake.saturating_sub(member.simulation().elapsed()))
    }

    /// Comes before whatever other tasks can notice. In a simulation with a director, they may then
    /// go first.
    #[inline]
    pub fn switch_point(&mut self) {
        if let Some(member) = &self.places.member {
            let simulation = member.simulation();
            if simulation.is_directed()
                && (simulation.has_company() || !self.places.seats.is_empty())
            {
                // Only a wait can end in a deadlock.
                _ = self.pause(Pause::Switching, |_| ());
            }
        }
    }

    /// For work called `name` that this thread of work starts, if it is a member.
    pub(crate) fn recruiter(&self, name: Option<&str>) -> Option<Recruiter> {
        let member = self.places.member.as_ref()?;
        let strand = Strand { number: 0, name: name.map(Into::into), place: self.call_site() };
        Some(Recruiter {
            simulation: member.simulation().clone(),
            timeouts: member.timeouts.clone(),
            strand,
        })
    }

    /// The real time for the deadline at `level`, which is `time` from now. For a member that is
    /// virtual, and is brought forward when it is due.
    pub(crate) fn begin_timeout(&mut self, level: usize, time: Duration) -> Option<Instant> {
        let Some(member) = &mut self.places.member else { return Instant::now().checked_add(time) };
        let due = member.simulation().elapsed().saturating_add(time);
        member.timeouts.push((level, due));
        Instant::now().checked_add(FAR_OFF)
    }

    pub(crate) fn end_timeout(&mut self, level: usize) {
        if let Some(member) = &mut self.places.member {
            member.timeouts.retain(|(own, _)| *own < level);
        }
    }

    /// The wait of a member for other work, until `ready` gives something or `timeout` has passed.
    /// `switches` says whether other members can notice what `ready` does.
    pub(crate) fn wait_simulated<T>(
        &mut self,
        member: Member,
        timeout: Option<Duration>,
        switches: bool,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>> {
        let end = timeout.map(|timeout| member.simulation().elapsed().saturating_add(timeout));
        loop {
            let (rings, now) = (self.alarm.rings(), member.simulation().elapsed());
            let is_running = |level: usize| self.watch.reasons().deadlines[level].is_some();
            let timeouts = member.timeouts.iter().filter(|(level, _)| is_running(*level));
            timeouts
                .clone()
                .filter(|(_, due)| *due <= now)
                .for_each(|(level, _)| self.watch.expire(*level));
            self.poll()?;
            if let Some(found) = ready() {
                return Ok(Some(found));
            }
            if end.is_some_and(|end| end <= now) {
                return Ok(None);
            }
            let until = timeouts.map(|(_, due)| *due).chain(end).min();
            let pause = match end.filter(|_| until == end && !switches) {
                Some(until) => Pause::Sleeping { rings, until },
                None => Pause::Waiting { rings, until, switches },
            };
            self.pause(pause, |_| ()).1?;
        }
    }
}
