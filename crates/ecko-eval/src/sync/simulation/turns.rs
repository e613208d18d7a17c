//! Decides which members of a simulation run, and when its time moves.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use ecow::EcoString;
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::stop::{Activity, Alarm, Cancellation};
use crate::sync::Waiters;
use crate::{Error, Location, Result, Runtime};

/// How long a member that waits for the outside world keeps the others from running. Nearly all such
/// waits are shorter, so how long they take does not change the order.
const TURN_KEPT: Duration = Duration::from_secs(1);
/// How long time stands still for a read that gets nothing. The writer may be asleep.
const READ_AWAITED: Duration = Duration::from_secs(2);
/// How long a listener has to notice what another member has just sent it.
const NEWS_AWAITED: Duration = Duration::from_millis(50);
/// How often the root, and any other member, looks whether one of those times has passed.
const LOOKS: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(100)];
/// A timer past these 292 years never fires, so that the time always fits a date and an int of nanoseconds.
const HORIZON: Duration = Duration::from_nanos(i64::MAX as u64);
/// After this many turns in a row a member lets another go first, in case it is spinning on a cell.
const LONGEST_STREAK: usize = 100;

/// Orders the members of a [`Simulation`]. It is called while all of them are stopped.
pub trait Director: Send + Sync {
    /// The position in `ready` of the one that goes next. If the one that ran last can go on, it is
    /// the first.
    fn pick(&self, ready: &[&Strand]) -> usize;
}

/// Told that all these members wait for each other. Each of their waits then raises this error.
type OnDeadlock = dyn Fn(&[&Strand], &Error) + Send + Sync;

/// A member, as a [`Director`] sees it.
#[derive(Clone, Default)]
pub struct Strand {
    /// 0 for the root, which entered the simulation. The others count up in the order of their starts.
    pub number: usize,
    /// The name of the function that it runs.
    pub name: Option<EcoString>,
    /// Where it has stopped, or else where it was started.
    pub place: Option<Location>,
}

/// Why a member is not running.
#[derive(Clone, Copy)]
pub(crate) enum Pause {
    /// It can go on, with nothing that another member could notice. The order of those is no choice.
    Ready,
    /// It is about to do something that another member could notice.
    Switching,
    /// For its alarm to ring more than `rings` times, or for the time `until`. `switches` says
    /// whether it is `Switching` then, or `Ready`.
    Waiting { rings: u64, until: Option<Duration>, switches: bool },
    /// `Waiting` for nothing but the time `until`.
    Sleeping { rings: u64, until: Duration },
    /// For something outside that ends by itself, such as a program.
    Outside,
    /// For input, which may never come.
    Reading,
    /// For a connection or a signal.
    Listening,
}

struct Entry {
    strand: Strand,
    alarm: Arc<Alarm>,
    cancellation: Option<Arc<Cancellation>>,
    /// `None` while it runs.
    pause: Option<Pause>,
    /// When it began to wait for the outside world.
    since: Option<Instant>,
    is_deadlocked: bool,
    turn: Arc<Condvar>,
}

impl Entry {
    /// Its pause, with a wait that is over taken for what follows it.
    fn state(&self) -> Option<Pause> {
        match self.pause? {
            Pause::Waiting { rings, switches, .. } if self.alarm.rings() != rings => {
                Some(if switches && !self.is_deadlocked { Pause::Switching } else { Pause::Ready })
            }
            Pause::Sleeping { rings, .. } if self.alarm.rings() != rings => Some(Pause::Ready),
            pause => Some(pause),
        }
    }

    /// When its timer is due, if it has one.
    fn due(&self) -> Option<Duration> {
        let until = match self.pause? {
            Pause::Waiting { until, .. } => until?,
            Pause::Sleeping { until, .. } => until,
            _ => return None,
        };
        (until <= HORIZON).then_some(until)
    }

    fn can_run(&self) -> bool {
        matches!(self.state(), Some(Pause::Ready | Pause::Switching))
    }

    fn has_waited(&self, time: Duration) -> bool {
        self.since.is_some_and(|since| since.elapsed() >= time)
    }

    fn run(&mut self) {
        self.pause = None;
        self.turn.notify_one();
    }
}

struct State {
    /// In the order of their numbers.
    members: Vec<Entry>,
    started: usize,
    /// The time at which `elapsed` was zero.
    origin: SystemTime,
    elapsed: Duration,
    /// Whether one member runs at a time.
    takes_turns: bool,
    /// Whether the director has a say in that.
    is_directed: bool,
    /// The member that was picked last, and how many times in a row.
    streak: (usize, usize),
    /// When a member last came back from the outside world.
    last_news: Option<Instant>,
}

impl State {
    fn entry(&mut self, number: usize) -> &mut Entry {
        let position = self.members.binary_search_by_key(&number, |entry| entry.strand.number);
        &mut self.members[position.expect("a member is listed until it leaves")]
    }
}

/// A virtual clock, and the threads of work that live by it. See [`Vm::enter`](crate::Vm::enter).
pub struct Simulation {
    runtime: Arc<Runtime>,
    director: Option<Arc<dyn Director>>,
    on_deadlock: Box<OnDeadlock>,
    start: SystemTime,
    state: Mutex<State>,
    /// Whether it is as good as new, as it stays in most runs of a property. That takes no lock to see.
    is_fresh: AtomicBool,
    /// Woken when a member leaves.
    pub(super) departures: Waiters,
}

impl Simulation {
    /// One whose time starts at `start`.
    pub fn new(
        runtime: Arc<Runtime>,
        start: SystemTime,
        director: Option<Arc<dyn Director>>,
        on_deadlock: impl Fn(&[&Strand], &Error) + Send + Sync + 'static,
    ) -> Arc<Simulation> {
        let state = Mutex::new(State {
            members: Vec::new(),
            started: 0,
            origin: start,
            elapsed: Duration::ZERO,
            takes_turns: director.is_some(),
            is_directed: true,
            streak: (0, 0),
            last_news: None,
        });
        Arc::new(Simulation {
            runtime,
            director,
            on_deadlock: Box::new(on_deadlock),
            start,
            state,
            is_fresh: true.into(),
            departures: Waiters::default(),
        })
    }

    fn state_to_change(&self) -> MutexGuard<'_, State> {
        let state = self.state.lock();
        self.is_fresh.store(false, Ordering::Release);
        state
    }

    /// Makes it as good as new, once only its root is left.
    #[inline]
    pub fn restart(&self) {
        if self.is_fresh.load(Ordering::Acquire) {
            return;
        }
        let mut state = self.state.lock();
        (state.origin, state.elapsed, state.streak) = (self.start, Duration::ZERO, (0, 0));
        (state.takes_turns, state.is_directed) = (self.director.is_some(), true);
        state.started = state.members.last().map_or(0, |last| last.strand.number);
        self.is_fresh.store(state.started == 0, Ordering::Release);
    }

    /// The present.
    pub fn now(&self) -> SystemTime {
        let state = self.state.lock();
        state.origin.checked_add(state.elapsed).unwrap_or(state.origin)
    }

    /// Makes `now` the present. Timers are not affected.
    pub fn set_now(&self, now: SystemTime) {
        let mut state = self.state_to_change();
        state.origin = now.checked_sub(state.elapsed).unwrap_or(now);
    }

    /// How much of its time has passed.
    pub fn elapsed(&self) -> Duration {
        self.state.lock().elapsed
    }

    /// Whether it has a member other than its root.
    #[inline]
    pub fn has_company(&self) -> bool {
        !self.is_fresh.load(Ordering::Acquire)
            && self.state.lock().members.last().is_some_and(|last| last.strand.number > 0)
    }

    /// The members that wait for a time.
    pub fn sleepers(&self) -> Vec<Strand> {
        let sleeps = |entry: &&Entry| entry.due().is_some();
        self.state.lock().members.iter().filter(sleeps).map(|entry| entry.strand.clone()).collect()
    }

    /// When the next timer is due, if that is the end of a sleep and of no timeout.
    pub(super) fn next_wake(&self) -> Option<Duration> {
        let is_sleep = |entry: &Entry| matches!(entry.state(), Some(Pause::Sleeping { .. }));
        let state = self.state.lock();
        let waiting = state.members.iter().filter(|entry| !entry.can_run());
        let (due, is_sleep) = waiting.filter_map(|it| Some((it.due()?, is_sleep(it)))).min()?;
        is_sleep.then_some(due)
    }

    pub(super) fn is_directed(&self) -> bool {
        self.director.is_some()
    }

    /// Cancels the tasks among its members. From now on the director has no say.
    pub(super) fn cancel_tasks(&self) {
        let mut state = self.state_to_change();
        state.is_directed = false;
        let all = || state.members.iter().filter_map(|entry| entry.cancellation.as_ref());
        all().for_each(|cancellation| cancellation.mark());
        all().for_each(|cancellation| cancellation.cancel());
    }

    /// Lists a member, and gives its number. The root is running, and any other is ready to.
    pub(super) fn add(
        &self,
        strand: Option<Strand>,
        alarm: &Arc<Alarm>,
        cancellation: Option<Arc<Cancellation>>,
    ) -> usize {
        let mut state = self.state_to_change();
        state.started += usize::from(strand.is_some());
        let number = if strand.is_some() { state.started } else { 0 };
        alarm.set_simulated(true);
        let entry = Entry {
            pause: strand.is_some().then_some(Pause::Ready),
            strand: Strand { number, ..strand.unwrap_or_default() },
            alarm: alarm.clone(),
            cancellation,
            since: None,
            is_deadlocked: false,
            turn: Arc::default(),
        };
        let position = if number == 0 { 0 } else { state.members.len() };
        state.members.insert(position, entry);
        number
    }

    pub(super) fn has_root(&self) -> bool {
        self.state.lock().members.first().is_some_and(|first| first.strand.number == 0)
    }

    pub(super) fn remove(&self, number: usize) {
        let mut state = self.state.lock();
        state.entry(number).alarm.set_simulated(false);
        state.members.retain(|entry| entry.strand.number != number);
        self.departures.wake_all();
        self.advance(&mut state);
    }

    /// Notes that a member has stopped at `place`, and lets others run.
    pub(super) fn pause(&self, number: usize, pause: Pause, place: Option<Location>) {
        let mut state = self.state_to_change();
        let entry = state.entry(number);
        let is_outside = matches!(pause, Pause::Outside | Pause::Reading | Pause::Listening);
        (entry.pause, entry.since) = (Some(pause), is_outside.then(Instant::now));
        entry.strand.place = place.or(entry.strand.place.take());
        self.advance(&mut state);
    }

    /// Blocks until the member may run. At the real time `deadline` it runs whoever has the turn,
    /// since that one may never give it up.
    pub(super) fn resume(&self, number: usize, deadline: Option<Instant>) -> Result<()> {
        let mut state = self.state.lock();
        if state.entry(number).since.take().is_some() {
            // It goes on before any other, as if it had never been away.
            let is_free = state.members.iter().all(|entry| entry.pause.is_some());
            state.entry(number).pause = (!is_free).then_some(Pause::Ready);
            state.last_news = Some(Instant::now());
        }
        loop {
            if state.entry(number).pause.is_some() {
                self.advance(&mut state);
            }
            let entry = state.entry(number);
            if entry.pause.is_none() {
                return if std::mem::take(&mut entry.is_deadlocked) {
                    Err(deadlock())
                } else {
                    Ok(())
                };
            }
            let (alarm, turn, now) = (entry.alarm.clone(), entry.turn.clone(), Instant::now());
            let next_look = now + LOOKS[usize::from(number > 0)];
            if deadline.is_some_and(|deadline| deadline <= now) {
                entry.run();
                state.takes_turns = false;
            } else if entry.can_run() {
                turn.wait_until(&mut state, next_look);
            } else {
                MutexGuard::unlocked(&mut state, || alarm.park(Some(next_look), Activity::Idle));
            }
        }
    }

    /// Lets the next members run. If none can, moves the time on until one does.
    fn advance(&self, state: &mut State) {
        while !self.hand_out_turns(state)
            && !state.members.iter().any(|entry| holds_time(state, entry))
        {
            let is_outsider = |alarm: &Alarm| !alarm.is_simulated();
            let any_outsider = |test: fn(Activity) -> bool| {
                self.runtime.workers.any_alarm(|alarm| is_outsider(alarm) && test(alarm.activity()))
            };
            let has_root = state.members.first().is_some_and(|first| first.strand.number == 0);
            if !has_root || any_outsider(|activity| activity == Activity::Busy) {
                return;
            }
            let is_quiet = !any_outsider(|activity| activity != Activity::Idle);
            // An outsider may have woken a member just before it came to rest.
            if state.members.iter().any(Entry::can_run) {
                continue;
            }
            let is_stuck = is_quiet && state.members.iter().all(|entry| entry.since.is_none());
            match state.members.iter().filter_map(Entry::due).min() {
                Some(time) => {
                    state.elapsed = time;
                    let woken = state.members.iter().filter(|entry| entry.due() == Some(time));
                    woken.for_each(|entry| entry.alarm.ring());
                }
                None if is_stuck => {
                    let stuck: Vec<_> = state.members.iter().map(|entry| &entry.strand).collect();
                    (self.on_deadlock)(&stuck, &deadlock());
                    for entry in &mut state.members {
                        entry.is_deadlocked = true;
                        entry.alarm.ring();
                    }
                }
                None => return,
            }
        }
    }

    /// Whether any member is running afterwards, or has the turn.
    fn hand_out_turns(&self, state: &mut State) -> bool {
        let State { members, streak, .. } = state;
        if !state.takes_turns {
            members.iter_mut().filter(|entry| entry.can_run()).for_each(Entry::run);
            return members.iter().any(|entry| entry.pause.is_none());
        }
        let has_turn = |entry: &Entry| match entry.pause {
            Some(Pause::Outside) => !entry.has_waited(TURN_KEPT),
            pause => pause.is_none(),
        };
        if members.iter().any(has_turn) {
            return true;
        }
        if let Some(ready) = members.iter_mut().find(|it| matches!(it.state(), Some(Pause::Ready)))
        {
            ready.run();
            return true;
        }
        let mut ready: Vec<_> = members.iter_mut().filter(|entry| entry.can_run()).collect();
        if ready.is_empty() {
            return false;
        }
        let next = streak.0 + usize::from(streak.1 >= LONGEST_STREAK);
        let earlier = ready.partition_point(|entry| entry.strand.number < next);
        ready.rotate_left(earlier);
        let strands: Vec<_> = ready.iter().map(|entry| &entry.strand).collect();
        let director = self.director.as_ref().filter(|_| state.is_directed);
        let picked = ready.swap_remove(director.map_or(0, |director| director.pick(&strands)));
        let number = picked.strand.number;
        *streak = (number, if number == streak.0 { streak.1 + 1 } else { 1 });
        picked.run();
        true
    }
}

fn holds_time(state: &State, entry: &Entry) -> bool {
    match entry.pause {
        Some(Pause::Outside) => true,
        Some(Pause::Reading) => !entry.has_waited(READ_AWAITED),
        Some(Pause::Listening) => state.last_news.is_some_and(|at| at.elapsed() < NEWS_AWAITED),
        _ => false,
    }
}

fn deadlock() -> Error {
    Error::new("deadlock", "deadlock: every task is waiting")
}
