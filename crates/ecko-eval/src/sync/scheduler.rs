//! Gives jobs threads, and keeps the number that run at once within the limit.
//!
//! A job keeps its thread while it waits, but not its slot, so nested waits cannot starve. Only one
//! thread is on its way to the queue at a time, and it calls the next if it leaves jobs behind. So a
//! burst of short jobs wakes few threads, and jobs that wait still each get their own.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{Error, Result, Runtime};

/// Far enough below what operating systems allow that starting a thread does not abort.
const MOST_THREADS: usize = 8192;
/// Address space that threads leave for everything else, since a failed allocation aborts.
const HEADROOM: usize = 256 << 20;
/// How long a thread waits for another job before it ends.
const LINGER: Duration = Duration::from_millis(50);

/// Is called with a slot, or with the error that says why it will never have one.
pub(super) type Job = Box<dyn FnOnce(Result<()>) + Send>;

#[derive(Default)]
pub(crate) struct Scheduler {
    state: Mutex<State>,
    slot_freed: Condvar,
    job_queued: Condvar,
}

#[derive(Default)]
struct State {
    /// Each with the number of its task, if it is one.
    queue: VecDeque<(Option<u64>, Job)>,
    running: usize,
    resuming: usize,
    threads: usize,
    is_thread_coming: bool,
    /// Whether no more threads can be had.
    is_full: bool,
    is_closed: bool,
    /// Threads whose job cannot go on until other work does, which may be in the queue.
    dependent: usize,
}

impl State {
    fn can_begin_job(&self, runtime: &Runtime) -> bool {
        !self.queue.is_empty() && self.running + self.resuming < runtime.limits().tasks
    }

    fn out_of_threads(&self) -> Error {
        let most = self.threads.saturating_sub(1);
        let message = format!("no thread is left for the task: at most {most} can wait at once");
        Error::new("limit", message).with("limit", most)
    }
}

/// Counts a thread among the [`State::dependent`] ones, until it is dropped.
pub(super) struct Dependent(Arc<Runtime>);

impl Drop for Dependent {
    fn drop(&mut self) {
        self.0.scheduler.state.lock().dependent -= 1;
    }
}

impl Scheduler {
    /// Has `job` run on a thread, or in an async call as a fiber.
    pub(super) fn submit(&self, runtime: &Arc<Runtime>, task: Option<u64>, job: Job) {
        #[cfg(feature = "async")]
        if runtime.is_async {
            return runtime.fibers.submit(job);
        }
        self.submit_to_thread(runtime, task, job);
    }

    /// Has threads end as soon as they have nothing to do.
    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
        self.job_queued.notify_all();
    }

    pub(super) fn submit_to_thread(&self, runtime: &Arc<Runtime>, task: Option<u64>, job: Job) {
        let mut state = self.state.lock();
        state.queue.push_back((task, job));
        self.dispatch(runtime, &mut state);
    }

    /// Runs the job of `task` on the calling thread, if that is the next to begin.
    pub(super) fn run_here(&self, runtime: &Arc<Runtime>, task: u64) {
        let mut state = self.state.lock();
        if state.can_begin_job(runtime) && state.queue[0].0 == Some(task) {
            self.run_next(runtime, &mut state);
            self.dispatch(runtime, &mut state);
        }
    }

    fn run_next(&self, runtime: &Arc<Runtime>, state: &mut MutexGuard<State>) {
        let (_, job) = state.queue.pop_front().expect("the queue is not empty");
        state.running += 1;
        self.dispatch(runtime, state);
        MutexGuard::unlocked(state, || Runtime::charge(Some(runtime), || job(Ok(()))));
        state.running -= 1;
    }

    /// Hands a free slot to a job that is resuming, and calls a thread for the queue.
    fn dispatch(&self, runtime: &Arc<Runtime>, state: &mut MutexGuard<State>) {
        if state.resuming > 0 {
            self.slot_freed.notify_one();
        }
        if state.is_thread_coming || !state.can_begin_job(runtime) {
            return;
        }
        state.is_thread_coming = self.job_queued.notify_one() || start_thread(runtime, state);
        if !state.is_thread_coming && state.dependent >= state.threads {
            // No thread will ever finish its job and come for these.
            let error = state.out_of_threads();
            let jobs = std::mem::take(&mut state.queue);
            MutexGuard::unlocked(state, || {
                jobs.into_iter().for_each(|(_, job)| job(Err(error.clone())))
            });
        }
    }

    fn work(&self, runtime: &Arc<Runtime>) {
        let mut state = self.state.lock();
        let mut has_lingered = false;
        while !has_lingered || state.can_begin_job(runtime) {
            state.is_thread_coming = false;
            while state.can_begin_job(runtime) {
                self.run_next(runtime, &mut state);
                if state.resuming > 0 {
                    self.slot_freed.notify_one();
                }
            }
            has_lingered =
                state.is_closed || self.job_queued.wait_for(&mut state, LINGER).timed_out();
        }
        state.threads -= 1;
        state.is_full = false;
    }

    pub(super) fn give_up_slot(&self, runtime: &Arc<Runtime>) {
        let mut state = self.state.lock();
        state.running -= 1;
        self.dispatch(runtime, &mut state);
    }

    pub(super) fn take_slot(&self, runtime: &Arc<Runtime>) {
        let mut state = self.state.lock();
        state.resuming += 1;
        self.slot_freed.wait_while(&mut state, |state| state.running >= runtime.limits().tasks);
        state.resuming -= 1;
        state.running += 1;
        if state.running < runtime.limits().tasks {
            self.dispatch(runtime, &mut state);
        }
    }

    /// Lets the calling job wait for other work, unless that would leave the queue no thread.
    pub(super) fn depend(&self, runtime: &Arc<Runtime>) -> Result<Dependent> {
        let mut state = self.state.lock();
        if state.is_full && state.dependent + 1 >= state.threads {
            return Err(state.out_of_threads());
        }
        state.dependent += 1;
        Ok(Dependent(runtime.clone()))
    }
}

fn start_thread(runtime: &Arc<Runtime>, state: &mut State) -> bool {
    if state.is_full && state.threads > 0 {
        return false;
    }
    let has_headroom =
        || memmap2::MmapOptions::new().len(HEADROOM).no_reserve_swap().map_anon().is_ok();
    let runtime = runtime.clone();
    let started = (state.threads == 0 || has_headroom())
        && std::thread::Builder::new().spawn(move || runtime.scheduler.work(&runtime)).is_ok();
    state.threads += usize::from(started);
    state.is_full = !started || state.threads == MOST_THREADS;
    started
}
