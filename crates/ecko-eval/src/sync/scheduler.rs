//! Gives tasks threads, and keeps the number that run at once within the limit.
//!
//! A task keeps its thread while it waits, but not its slot, so nested waits cannot starve.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Task;
use crate::cycles::push_pruning;
use crate::{Error, Result, Runtime};

/// Far enough below what operating systems allow that starting a thread does not abort.
pub(super) const MOST_THREADS: usize = 8192;
/// How long a thread waits for another task before it ends.
const LINGER: Duration = Duration::from_millis(50);

/// Runs the task, or fails it with the error.
pub(super) type Job = Box<dyn FnOnce(Option<Error>) + Send>;

#[derive(Default)]
pub(crate) struct Scheduler {
    state: Mutex<State>,
    slot_freed: Condvar,
    job_assigned: Condvar,
    /// Tasks that ended in an error, to report at the end if nobody awaits them.
    failed: Mutex<Vec<Weak<Task>>>,
}

#[derive(Default)]
struct State {
    /// Without a slot yet.
    queued: VecDeque<Job>,
    /// With a slot, for an idle thread to pick up.
    assigned: VecDeque<Job>,
    live: usize,
    running: usize,
    resuming: usize,
    threads: usize,
    idle: usize,
}

impl Scheduler {
    pub(super) fn submit(&self, runtime: &Arc<Runtime>, job: Job) -> Result<()> {
        let mut state = self.state.lock();
        if let Some(limit) = runtime.limits().live_tasks.filter(|&limit| state.live >= limit) {
            let message = format!("task limit exceeded: {limit} tasks have not finished");
            return Err(Error::new("limit", message).with("limit", limit));
        }
        state.live += 1;
        state.queued.push_back(job);
        self.dispatch(runtime, state);
        Ok(())
    }

    /// Hands free slots to tasks that are resuming, and then to queued ones.
    fn dispatch(&self, runtime: &Arc<Runtime>, mut state: MutexGuard<State>) {
        if state.resuming > 0 {
            self.slot_freed.notify_one();
        }
        while state.running + state.resuming < runtime.limits().tasks && !state.queued.is_empty() {
            if state.idle > state.assigned.len() {
                self.job_assigned.notify_one();
            } else if state.threads >= MOST_THREADS || !start_thread(runtime) {
                // A thread that is still running will come for the job. If none is, nothing can.
                if state.threads == 0 {
                    let job = state.queued.pop_front().expect("the queue is not empty");
                    state.live -= 1;
                    drop(state);
                    job(Some(out_of_threads()));
                }
                return;
            } else {
                state.threads += 1;
                state.idle += 1;
            }
            let job = state.queued.pop_front();
            state.assigned.extend(job);
            state.running += 1;
        }
    }

    fn work(&self, runtime: &Arc<Runtime>) {
        let mut state = self.state.lock();
        loop {
            if state.assigned.is_empty() {
                self.job_assigned.wait_for(&mut state, LINGER);
            }
            state.idle -= 1;
            let Some(job) = state.assigned.pop_front() else {
                state.threads -= 1;
                return;
            };
            MutexGuard::unlocked(&mut state, || Runtime::charge(Some(runtime), || job(None)));
            state.running -= 1;
            state.idle += 1;
            self.dispatch(runtime, state);
            state = self.state.lock();
        }
    }

    /// Called just before a task's result can be seen, so that its awaiter may start another.
    pub(super) fn note_finished(&self) {
        self.state.lock().live -= 1;
    }

    pub(super) fn give_up_slot(&self, runtime: &Arc<Runtime>) {
        let mut state = self.state.lock();
        state.running -= 1;
        self.dispatch(runtime, state);
    }

    pub(super) fn take_slot(&self, runtime: &Arc<Runtime>) {
        let mut state = self.state.lock();
        state.resuming += 1;
        self.slot_freed.wait_while(&mut state, |state| state.running >= runtime.limits().tasks);
        state.resuming -= 1;
        state.running += 1;
        if state.running < runtime.limits().tasks {
            self.dispatch(runtime, state);
        }
    }

    /// Whether every thread there can be belongs to a task that is waiting.
    pub(super) fn is_out_of_threads(&self) -> bool {
        self.state.lock().threads >= MOST_THREADS
    }

    pub(super) fn note_failed(&self, task: &Arc<Task>) {
        let mut failed = self.failed.lock();
        push_pruning(&mut failed, Arc::downgrade(task), |task| task.strong_count() > 0);
    }

    pub(crate) fn report_unawaited(&self) {
        let failed = std::mem::take(&mut *self.failed.lock());
        failed.iter().filter_map(Weak::upgrade).for_each(|task| task.report_if_unawaited());
    }
}

fn start_thread(runtime: &Arc<Runtime>) -> bool {
    let runtime = runtime.clone();
    std::thread::Builder::new().spawn(move || runtime.scheduler.work(&runtime)).is_ok()
}

pub(super) fn out_of_threads() -> Error {
    let message =
        format!("no thread is left for the task: at most {MOST_THREADS} can wait at once");
    Error::new("limit", message).with("limit", MOST_THREADS)
}
