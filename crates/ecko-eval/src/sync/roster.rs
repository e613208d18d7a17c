//! The tasks that have not ended, and what becomes of them when the program does.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::Task;
use crate::cycles::push_pruning;
use crate::stop::{Activity, Alarm};
use crate::{Diagnostic, Error, Result, Runtime};

/// At the end of a program, how long tasks may take to reach a wait. A task that was only just
/// started then gets into its `try`, or fails, however the threads happen to be scheduled.
const TIME_TO_SETTLE: Duration = Duration::from_millis(250);
/// How long their `finally` blocks may then take.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Roster {
    state: Mutex<State>,
    task_left: Condvar,
    /// Counts the times that a thread of work has come to rest.
    rests: AtomicU64,
}

#[derive(Default)]
struct State {
    /// By the order of their starts, each until its thread has let go of it.
    tasks: BTreeMap<u64, Weak<Task>>,
    started: u64,
    /// How many have no result yet.
    unfinished: usize,
    /// Tasks that ended in an error, to report at the end if nobody awaits them.
    failed: Vec<Weak<Task>>,
}

impl Roster {
    /// Adds the task that `make` makes of its number.
    pub(super) fn enrol(
        &self,
        limit: Option<usize>,
        make: impl FnOnce(u64) -> Task,
    ) -> Result<Arc<Task>> {
        let mut state = self.state.lock();
        if let Some(limit) = limit.filter(|&limit| state.unfinished >= limit) {
            let message = format!("task limit exceeded: {limit} tasks have not finished");
            return Err(Error::new("limit", message).with("limit", limit));
        }
        state.unfinished += 1;
        state.started += 1;
        let number = state.started;
        let task = Arc::new(make(number));
        state.tasks.insert(number, Arc::downgrade(&task));
        Ok(task)
    }

    /// Called just before a task's result can be seen, so that its awaiter may start another.
    pub(super) fn note_finished(&self, task: &Arc<Task>, has_failed: bool) {
        let mut state = self.state.lock();
        state.unfinished -= 1;
        if has_failed {
            push_pruning(&mut state.failed, Arc::downgrade(task), |task| task.strong_count() > 0);
        }
    }

    pub(super) fn leave(&self, number: u64) {
        self.state.lock().tasks.remove(&number);
        self.task_left.notify_all();
    }

    /// Called just before a thread of work stops being busy.
    pub(super) fn note_rest(&self) {
        self.rests.fetch_add(1, Ordering::SeqCst);
    }

    fn tasks(&self) -> Vec<Arc<Task>> {
        self.state.lock().tasks.values().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn report_unawaited(&self) {
        let failed = std::mem::take(&mut self.state.lock().failed);
        failed.iter().filter_map(Weak::upgrade).for_each(|task| task.report_if_unawaited());
    }
}

impl Runtime {
    /// Waits, for up to `limit`, until no task is [busy](Task::is_busy) or will wake within that
    /// time. Gives those that are still busy.
    pub fn settle_tasks(&self, limit: Duration) -> Vec<Arc<Task>> {
        let end = Instant::now() + limit;
        self.wait_while_any(end, |activity| match activity {
            Activity::Busy => true,
            Activity::Asleep(until) => until <= end,
            Activity::Idle => false,
        });
        self.roster.tasks().into_iter().filter(|task| task.is_busy()).collect()
    }

    fn wait_while_any(&self, end: Instant, goes_on: impl Fn(Activity) -> bool) {
        while Instant::now() < end {
            // A thread may wake one that has been looked at, and then rest before its own turn.
            let rests = self.roster.rests.load(Ordering::SeqCst);
            if !self.workers.any(&goes_on) && rests == self.roster.rests.load(Ordering::SeqCst) {
                return;
            }
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    /// The error for a main program that waits for other work, if all of that does the same. From
    /// then on nothing can change, so the caller has only to look once more at what it waits for.
    pub(super) fn deadlock(&self, own: &Alarm) -> Option<Error> {
        const NAMED: usize = 5;
        let rests = self.roster.rests.load(Ordering::SeqCst);
        if self.workers.any_alarm(|alarm| !std::ptr::eq(alarm, own) && !alarm.is_dependent())
            || rests != self.roster.rests.load(Ordering::SeqCst)
        {
            return None;
        }
        let describe = |task: &Arc<Task>| {
            let (name, site) = (task.name().unwrap_or("<fn>"), task.site()?);
            Some(format!("; `{name}` was started at {}:{}", site.source.name(), site.line()))
        };
        let tasks: String = self.roster.tasks().iter().filter_map(describe).take(NAMED).collect();
        let error = Error::new("deadlock", format!("deadlock: every task is waiting{tasks}"));
        Some(error.hint("close a channel when nothing more will be sent on it"))
    }

    /// Cancels every task, and waits for their `finally` blocks. A task that those start is
    /// cancelled only once they are done. Gives the tasks that have not ended after `grace`.
    pub fn cancel_tasks(&self, grace: Duration) -> Vec<Arc<Task>> {
        let (roster, end) = (&self.roster, Instant::now() + grace);
        while !roster.state.lock().tasks.is_empty() && Instant::now() < end {
            let last = roster.state.lock().started;
            let tasks = roster.tasks();
            // All at once, or one that awaits another would take that one's end for an error.
            tasks.iter().for_each(|task| task.cancellation.mark());
            tasks.into_iter().for_each(|task| task.cancel());
            let any_left = |state: &mut State| state.tasks.range(..=last).next().is_some();
            roster.task_left.wait_while_until(&mut roster.state.lock(), any_left, end);
        }
        roster.tasks()
    }

    /// Ends a program whose last line has run: cancels its tasks, waits for their `finally` blocks,
    /// and [finishes](Runtime::finish).
    pub fn end_program(&self) {
        self.settings.output.flush();
        self.wait_while_any(Instant::now() + TIME_TO_SETTLE, |activity| activity == Activity::Busy);
        for task in self.cancel_tasks(TIME_TO_CLEAN_UP) {
            let seconds = TIME_TO_CLEAN_UP.as_secs();
            let message = format!("a task had not ended {seconds} seconds after the program did");
            let location = task.site().cloned();
            self.report_failure(&Diagnostic { location, ..Diagnostic::error(message) });
        }
        self.finish();
    }
}
