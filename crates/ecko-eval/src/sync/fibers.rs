//! The threads of work of one async call, as fibers that take turns when its future is polled.
//!
//! The call itself, its tasks and its `pmap` workers are all jobs here. One that waits lies in its
//! alarm, and a ring queues it again. One that has to block moves to a thread for that long.

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::scheduler::Job;
use crate::raw::fiber::{self, Fiber, Stack, Wish};
use crate::stop::{Activity, Alarm, Timer};
use crate::{Runtime, Vm};

/// How long a call computes before it lets others run. tokio looks at its sockets and timers only
/// once in 61 polls, so this is short.
const TURN: Duration = Duration::from_micros(25);
/// The most polls that a call lets go by, for one turn that was too long.
const MOST_OWED: u32 = 256;

#[derive(Default)]
pub(crate) struct Fibers(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    ready: VecDeque<Ready>,
    /// Set while nothing is ready, and nobody is polling.
    waker: Option<Waker>,
    unfinished: usize,
    /// How many turns were too long, and how many polls are still to go by unused to make up for that.
    overruns: u32,
    owed: u32,
}

enum Ready {
    New(Job),
    Begun(Box<Fiber>),
}

/// A fiber in the alarm that it waits for.
pub(crate) struct Parked(Arc<Runtime>, Box<Fiber>);

impl Parked {
    pub(crate) fn wake(self) {
        self.0.fibers.push(Ready::Begun(self.1));
    }
}

impl Fibers {
    pub(super) fn submit(&self, job: Job) {
        self.push(Ready::New(job));
    }

    fn push(&self, ready: Ready) {
        let mut queue = self.0.lock();
        queue.unfinished += usize::from(matches!(ready, Ready::New(_)));
        queue.ready.push_back(ready);
        let waker = queue.waker.take();
        drop(queue);
        waker.into_iter().for_each(Waker::wake);
    }

    /// Gives each fiber that is ready now a turn, as far as one turn's time allows.
    pub(super) fn take_turns(&self, runtime: &Arc<Runtime>) {
        let mut queue = self.0.lock();
        if queue.owed > 0 {
            queue.owed -= 1;
            return;
        }
        let (_waker, mut left) = (queue.waker.take(), queue.ready.len());
        let end = (left > 1).then(|| Instant::now() + TURN);
        while let Some(ready) = queue.ready.pop_front() {
            drop(queue);
            self.run(runtime, ready, end);
            left -= 1;
            if left == 0 || end <= Some(Instant::now()) {
                return;
            }
            queue = self.0.lock();
        }
    }

    /// Suspends the fiber that is running, if it has had its turn. Gives the time at which it goes on,
    /// and whether the turn was too long.
    fn end_turn_if_due(&self) -> (Instant, bool) {
        let mut now = Instant::now();
        let late = now.checked_duration_since(fiber::end_of_turn(now + TURN));
        let overrun = late.filter(|late| *late > 2 * TURN);
        overrun.into_iter().for_each(|by| self.note_overrun(by));
        if late.is_some() {
            fiber::suspend(Wish::Turn);
            now = Instant::now();
            fiber::end_of_turn(now + TURN);
        }
        (now, overrun.is_some())
    }

    /// An executor is fair by the poll, so a call with slow steps would otherwise get more than its
    /// share. The first time is forgiven, as the thread may just have been preempted.
    fn note_overrun(&self, by: Duration) {
        let mut queue = self.0.lock();
        queue.overruns = queue.overruns.saturating_add(1);
        if queue.overruns > 1 {
            queue.owed = (by.div_duration_f32(TURN) as u32).min(MOST_OWED);
        }
    }

    /// Has `waker` woken when a fiber is ready.
    pub(super) fn rest(&self, waker: &Waker) {
        let mut queue = self.0.lock();
        if queue.ready.is_empty() {
            queue.waker = Some(waker.clone());
        } else {
            drop(queue);
            waker.wake_by_ref();
        }
    }

    fn run(&self, runtime: &Arc<Runtime>, ready: Ready, end: Option<Instant>) {
        let suspended = Runtime::charge(Some(runtime), || match ready {
            Ready::Begun(fiber) => fiber.resume(end),
            Ready::New(job) => match Stack::take() {
                Ok(stack) => Fiber::new(stack, runtime, || job(Ok(()))).resume(end),
                Err(error) => {
                    job(Err(error));
                    None
                }
            },
        });
        match suspended {
            None => self.0.lock().unfinished -= 1,
            Some((fiber, Wish::Turn)) => self.push(Ready::Begun(fiber)),
            Some((fiber, Wish::Ring(alarm))) => alarm.keep(Parked(runtime.clone(), fiber)),
            Some((fiber, Wish::Thread)) => {
                on_thread(runtime, move |own| own.fibers.run(own, Ready::Begun(fiber), end));
            }
        }
    }

    /// Runs the fibers of a call that has been told to stop, so that each returns and frees what it
    /// holds. Those that are blocked on a thread are not waited for here.
    pub(super) fn wind_up(&self, runtime: &Arc<Runtime>) {
        if self.run_all(runtime) {
            return;
        }
        on_thread(runtime, |own| {
            let alarm = Arc::<Alarm>::default();
            while !own.fibers.run_all(own) {
                own.fibers.rest(&alarm.clone().into());
                alarm.park(None, Activity::Busy);
            }
        });
    }

    /// Tells whether all have ended.
    fn run_all(&self, runtime: &Arc<Runtime>) -> bool {
        loop {
            let queue = self.0.lock();
            if queue.ready.is_empty() {
                return queue.unfinished == 0;
            }
            drop(queue);
            self.take_turns(runtime);
        }
    }
}

/// Runs `work` on one of the program's threads, or here if there is none to be had.
fn on_thread(runtime: &Arc<Runtime>, work: impl FnOnce(&Arc<Runtime>) + Send + 'static) {
    let (program, own) = (runtime.program(), runtime.clone());
    let job = move |slot: crate::Result<()>| {
        // It waits more than it runs, and must not keep those that it waits for from a thread.
        let program = own.program();
        slot.iter().for_each(|()| program.scheduler.give_up_slot(program));
        work(&own);
        slot.iter().for_each(|()| program.scheduler.take_slot(program));
    };
    program.scheduler.submit_to_thread(program, None, Box::new(job));
}

impl Runtime {
    /// [`Vm::share_thread`] for work that counts no steps.
    pub(crate) fn share_thread_within_step(&self) {
        if fiber::is_running(self) {
            self.fibers.end_turn_if_due();
        }
    }
}

impl Vm {
    /// Whether a wait here suspends a fiber, and does not block a thread.
    #[inline]
    pub(super) fn is_on_executor(&self) -> bool {
        self.runtime.is_async && fiber::is_running(&self.runtime)
    }

    /// Lets the executor run other work, if this has had its turn. Gives the most steps to take before
    /// it is called again.
    #[inline]
    pub(crate) fn share_thread(&self) -> u64 {
        if self.is_on_executor() {
            self.watch.turn.first_batch().unwrap_or_else(|| self.make_way())
        } else {
            u64::MAX
        }
    }

    fn make_way(&self) -> u64 {
        let (now, was_slow) = self.runtime.fibers.end_turn_if_due();
        self.watch.turn.next_batch(&self.alarm, now, was_slow)
    }

    /// What [`Alarm::park`] is to a thread.
    pub(super) fn park_fiber(&self, time: Option<Instant>) {
        self.watch.turn.end();
        // Even then it makes way, or a future that keeps waking itself would keep the thread.
        if self.alarm.take_ring() {
            return fiber::suspend(Wish::Turn);
        }
        let time = time.filter(|&time| !self.watch.rings_by(time));
        let timer = time.map(|time| Timer::insist(&self.alarm, time));
        let is_unwakeable = matches!(timer, Some(None));
        fiber::suspend(if is_unwakeable { Wish::Turn } else { Wish::Ring(self.alarm.clone()) });
    }

    /// Takes the stack to a thread of its own for `work`, and back to the executor after it.
    pub(super) fn run_on_thread<T>(&mut self, work: impl FnOnce(&mut Vm) -> T) -> T {
        self.watch.turn.end();
        fiber::suspend(Wish::Thread);
        let result = fiber::held(|| work(self));
        fiber::suspend(Wish::Turn);
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }
}
