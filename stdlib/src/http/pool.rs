//! The threads that run handlers.
//!
//! Waking a thread costs more than most handlers do. So the requests that arrive together wake one
//! between them, and their answers wake the server's thread once. More are woken for requests that
//! have had to wait.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot};

/// How long work may wait behind other work while a thread could be had.
const PATIENCE: Duration = Duration::from_millis(1);

type Work<T> = (Box<dyn FnOnce() -> T + Send>, oneshot::Sender<T>);

pub(super) struct Pool<T> {
    most_threads: usize,
    queue: Mutex<Queue<T>>,
    arrived: Notify,
    dispatched: Notify,
    results: mpsc::UnboundedSender<(T, oneshot::Sender<T>)>,
}

struct Queue<T> {
    waiting: VecDeque<Work<T>>,
    /// How much work has ever left it.
    taken: u64,
    /// The threads that will look here again.
    threads: usize,
}

impl<T: Send + 'static> Pool<T> {
    /// It takes its threads from the current runtime, and lasts as long.
    pub(super) fn start(most_threads: usize) -> Arc<Pool<T>> {
        let (results, mut finished) = mpsc::unbounded_channel();
        let pool = Arc::new(Pool {
            most_threads,
            queue: Mutex::new(Queue { waiting: VecDeque::new(), taken: 0, threads: 0 }),
            arrived: Notify::new(),
            dispatched: Notify::new(),
            results,
        });
        tokio::spawn(pool.clone().dispatch());
        tokio::spawn(pool.clone().relieve());
        tokio::spawn(async move {
            while let Some((result, reply)) = finished.recv().await {
                // Whoever asked may have left.
                let _ = reply.send(result);
            }
        });
        pool
    }

    /// The receiver gets an error if `work` panics.
    pub(super) fn run(&self, work: impl FnOnce() -> T + Send + 'static) -> oneshot::Receiver<T> {
        let (reply, result) = oneshot::channel();
        self.queue.lock().waiting.push_back((Box::new(work), reply));
        self.arrived.notify_one();
        result
    }

    /// As a task, this has its turn after all the connections that are ready.
    async fn dispatch(self: Arc<Self>) {
        loop {
            self.arrived.notified().await;
            self.wake(1);
            self.dispatched.notify_one();
        }
    }

    async fn relieve(self: Arc<Self>) {
        loop {
            self.dispatched.notified().await;
            let due = {
                let queue = self.queue.lock();
                queue.taken + queue.waiting.len() as u64
            };
            tokio::time::sleep(PATIENCE).await;
            let overdue = due.saturating_sub(self.queue.lock().taken);
            self.wake(overdue as usize);
        }
    }

    fn wake(self: &Arc<Self>, wanted: usize) {
        let mut queue = self.queue.lock();
        let count = wanted.min(queue.waiting.len()).min(self.most_threads - queue.threads);
        queue.threads += count;
        drop(queue);
        for _ in 0..count {
            let pool = self.clone();
            tokio::task::spawn_blocking(move || pool.drain());
        }
    }

    fn drain(&self) {
        while let Some((work, reply)) = self.take() {
            if let Ok(result) = catch_unwind(AssertUnwindSafe(work)) {
                // The server may have stopped.
                let _ = self.results.send((result, reply));
            }
        }
    }

    /// The next work for the calling thread, which with `None` is let go.
    fn take(&self) -> Option<Work<T>> {
        let mut queue = self.queue.lock();
        let work = queue.waiting.pop_front();
        match work {
            Some(_) => queue.taken += 1,
            None => queue.threads -= 1,
        }
        work
    }
}
