//! The threads of a server, in the leader/followers pattern.
//!
//! Waking a thread costs more than most handlers do. So one thread, the *leader*, moves bytes until
//! requests have arrived, and then runs their handlers itself. The thread that started the server
//! keeps watch. If handlers take long, it calls followers to lead and to run those that wait.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{Notify, oneshot};

use crate::waiting::SLICE;

/// How often the watch looks for connections and work that have been left waiting.
const PATIENCE: Duration = Duration::from_millis(1);
/// How long a follower waits to be called before it ends.
const LINGER: Duration = Duration::from_secs(10);
/// Handlers start with this much stack, so that most never have to grow it.
const STACK: usize = 8 << 20;

type Work<T> = (Box<dyn FnOnce() -> T + Send>, oneshot::Sender<T>);

pub(super) struct Pool<T> {
    /// The runtime of the connections.
    pub(super) handle: Handle,
    most_running: usize,
    state: Mutex<State<T>>,
    leader: Notify,
    followers: Condvar,
    watch: Condvar,
}

struct State<T> {
    /// The leader takes it, so it is here only while nobody leads.
    runtime: Option<Runtime>,
    /// How often somebody has begun to lead.
    terms: u64,
    waiting: VecDeque<Work<T>>,
    /// How much work has ever begun.
    begun: u64,
    running: usize,
    /// For the leader to pass on. From outside the runtime, each would take a system call.
    finished: Vec<(T, oneshot::Sender<T>)>,
    threads: usize,
    /// Set while the watch does not look every [`PATIENCE`].
    is_watch_dozing: bool,
    /// How many of the tasks that the watch has waited for have ended.
    awaited: u64,
    is_closed: bool,
}

impl<T: Send + 'static> Pool<T> {
    /// It lasts until [`Pool::close`].
    pub(super) fn start(most_running: usize) -> io::Result<Arc<Pool<T>>> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let pool = Arc::new(Pool {
            handle: runtime.handle().clone(),
            most_running,
            state: Mutex::new(State {
                runtime: Some(runtime),
                terms: 0,
                waiting: VecDeque::new(),
                begun: 0,
                running: 0,
                finished: Vec::new(),
                threads: 0,
                is_watch_dozing: false,
                awaited: 0,
                is_closed: false,
            }),
            leader: Notify::new(),
            followers: Condvar::new(),
            watch: Condvar::new(),
        });
        pool.call_follower(&mut pool.state.lock())?;
        Ok(pool)
    }

    /// The receiver gets an error if `work` panics.
    pub(super) fn run(&self, work: impl FnOnce() -> T + Send + 'static) -> oneshot::Receiver<T> {
        let (reply, result) = oneshot::channel();
        self.state.lock().waiting.push_back((Box::new(work), reply));
        self.leader.notify_one();
        result
    }

    /// Keeps watch until `task` has ended, or `gives_up`, which is asked every [`SLICE`] or sooner.
    pub(super) fn watch_until(
        self: &Arc<Self>,
        task: impl Future<Output: Send> + Send + 'static,
        gives_up: impl Fn() -> bool,
    ) {
        let (pool, mut state) = (self.clone(), self.state.lock());
        let number = state.awaited + 1;
        self.handle.spawn(async move {
            task.await;
            let mut state = pool.state.lock();
            state.awaited = state.awaited.max(number);
            pool.watch.notify_one();
        });
        let mut is_quiet = false;
        while !MutexGuard::unlocked(&mut state, &gives_up) && state.awaited < number {
            let (terms, due) = (state.terms, state.begun + state.waiting.len() as u64);
            state.is_watch_dozing = is_quiet && state.runtime.is_none();
            let time = if state.is_watch_dozing { SLICE } else { PATIENCE };
            let has_waited = self.watch.wait_for(&mut state, time).timed_out();
            is_quiet = state.terms == terms && state.runtime.is_none();
            if has_waited {
                let is_unled = state.terms == terms && state.runtime.is_some();
                let overdue = due.saturating_sub(state.begun) as usize;
                for _ in 0..overdue.min(self.most_running - state.running) + usize::from(is_unled) {
                    // Without a thread now, there is the next look.
                    let _ = self.call_follower(&mut state);
                }
            }
        }
        state.awaited = number;
    }

    /// Drops every connection. Work that is running is not waited for.
    pub(super) fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        self.leader.notify_one();
        self.followers.notify_all();
        self.watch.wait_while(&mut state, |state| state.runtime.is_none());
        let left = (mem::take(&mut state.waiting), mem::take(&mut state.finished));
        let runtime = state.runtime.take().expect("the leader has put it back");
        drop(state);
        runtime.shutdown_background();
        drop(left);
    }

    fn call_follower(self: &Arc<Self>, state: &mut State<T>) -> io::Result<()> {
        if !self.followers.notify_one() && state.threads <= self.most_running {
            let (pool, thread) = (self.clone(), thread::Builder::new().stack_size(STACK));
            thread.name("ecko-handler".into()).spawn(move || pool.serve())?;
            state.threads += 1;
        }
        Ok(())
    }

    fn can_begin(&self, state: &State<T>) -> bool {
        !state.waiting.is_empty() && state.running < self.most_running
    }

    /// The life of one thread.
    fn serve(&self) {
        let mut state = self.state.lock();
        while !state.is_closed {
            if self.can_begin(&state) {
                self.run_next(&mut state);
            } else if let Some(runtime) = state.runtime.take() {
                state.terms += 1;
                MutexGuard::unlocked(&mut state, || runtime.block_on(self.lead()));
                state.runtime = Some(runtime);
                if mem::take(&mut state.is_watch_dozing) || state.is_closed {
                    self.watch.notify_one();
                }
            } else if self.followers.wait_for(&mut state, LINGER).timed_out() {
                break;
            }
        }
        state.threads -= 1;
    }

    fn run_next(&self, state: &mut MutexGuard<State<T>>) {
        let (work, reply) = state.waiting.pop_front().expect("work is waiting");
        state.begun += 1;
        state.running += 1;
        let result = MutexGuard::unlocked(state, || catch_unwind(AssertUnwindSafe(work)));
        state.running -= 1;
        if let (Ok(result), false) = (result, state.is_closed) {
            state.finished.push((result, reply));
            if state.runtime.is_none() {
                self.leader.notify_one();
            }
        }
    }

    /// Passes results on until there is work. This has its turn after the connections that are ready.
    async fn lead(&self) {
        loop {
            let (finished, is_over) = {
                let mut state = self.state.lock();
                (mem::take(&mut state.finished), state.is_closed || self.can_begin(&state))
            };
            // Whoever asked may have left.
            finished.into_iter().for_each(|(result, reply)| _ = reply.send(result));
            if is_over {
                return;
            }
            self.leader.notified().await;
        }
    }
}
