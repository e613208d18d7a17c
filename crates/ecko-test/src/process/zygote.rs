//! The worker on Linux, and its zygote.
//!
//! A zygote is a fork of the worker that takes its place for a while. It holds an engine with the
//! imports that files share, and forks the test processes from there. Each of those checks the engine
//! against the disk before it runs anything. If it will not do, the zygote hands the job back and
//! ends. The worker has stayed as it began, and can make another.
//!
//! After a fork, the first write to any page is a fault, so between forks the zygote does little.

use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use ecko_events::protocol::{self, Job};
use ecko_harness::{Harness, Preloaded, Stage};

use super::child::Channel;
use super::fork::{Parent, await_one_thread, end_like};
use super::platform::{self, exit_now};

/// What a test process tells its zygote before it runs anything: `None` if it cannot run the job,
/// and otherwise the modules that it had to load.
type Feedback = Option<Vec<String>>;

/// Feedback is read only once its sender has ended, so it has to fit in a pipe.
const MOST_FEEDBACK: usize = 4000;

/// Returns once in each new test process. In any other it returns only an error, which is
/// `UnexpectedEof` when there are no more jobs.
pub(super) fn for_each_job(
    harness: Harness,
    control: UnixStream,
    results: File,
) -> io::Result<Stage> {
    let parent = Parent::new(control)?;
    let mut job = parent.next_job()?;
    loop {
        if !Preloaded::is_possible(&harness, &job) {
            match parent.fork_test_process()? {
                Some(status) => parent.report(status)?,
                None => return Ok(harness.set_up(job, Channel::to(results))),
            }
            job = parent.next_job()?;
            continue;
        }
        let (returned, back) = io::pipe()?;
        let Some(zygote) = parent.fork_stand_in()? else {
            drop(returned);
            return be_zygote(&parent, harness, job, results.into(), back);
        };
        drop(back);
        let returned = protocol::receive(&returned);
        match parent.await_stand_in(zygote)? {
            status if status.success() => job = returned?,
            // The runner hears of it as of a worker's end, whether or not a job was under way.
            status => end_like(status),
        }
    }
}

fn be_zygote(
    parent: &Parent,
    harness: Harness,
    first: Job,
    results: Arc<File>,
    back: PipeWriter,
) -> io::Result<Stage> {
    let (feedback, to_zygote) = platform::pipe()?;
    let mut preloaded = Preloaded::new(harness, first, Channel::to(results.clone()));
    await_one_thread();
    match parent.fork_test_process()? {
        Some(status) => parent.report(status)?,
        None => return Ok(preloaded.first()),
    }
    // Here and below, freeing the engine would only delay whoever waits for this process to end.
    let hand_back = |job: Job| -> ! { exit_now(protocol::send(&job, &back).map_or(1, |()| 0)) };
    loop {
        let job = parent.next_job().unwrap_or_else(|_| exit_now(0));
        if !preloaded.may_suit(&job) {
            hand_back(job);
        }
        let Some(status) = parent.fork_test_process()? else {
            return take_job(preloaded, job, results, to_zygote);
        };
        let Some(missed): Feedback = protocol::receive(&feedback).unwrap_or(Some(Vec::new()))
        else {
            hand_back(job)
        };
        parent.report(status)?;
        if !missed.is_empty() {
            preloaded.learn(&job, missed);
            await_one_thread();
        }
    }
}

fn take_job(
    preloaded: Preloaded,
    job: Job,
    results: Arc<File>,
    to_zygote: PipeWriter,
) -> io::Result<Stage> {
    let Some((stage, mut missed)) = preloaded.turn_to(job, Channel::to(results)) else {
        protocol::send(&Feedback::None, to_zygote)?;
        exit_now(0);
    };
    let mut size = 0;
    missed.retain(|key| {
        size += key.len() + size_of::<u32>();
        size <= MOST_FEEDBACK
    });
    if !missed.is_empty() {
        protocol::send(&Some(missed), to_zygote)?;
    }
    Ok(stage)
}
