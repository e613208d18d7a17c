//! The worker on Linux, and its zygote.
//!
//! A zygote is a fork of the worker that takes its place for a while. It holds an engine, compiles each
//! test file in it, and forks a test process to run that. So imports are loaded once, and a test process
//! never faults in the pages of the compiler. If the engine will not do for a job, as when an import has
//! changed, the zygote hands the job back and ends. The worker has stayed as it began, and can make another.

use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use ecko_events::protocol::{self, Job};
use ecko_harness::{Harness, Preloaded, Stage};

use super::child::Channel;
use super::fork::{Parent, end_like};
use super::platform::exit_now;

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
    let mut preloaded = Preloaded::new(harness, first, Channel::to(results.clone()));
    loop {
        match parent.fork_test_process()? {
            Some(status) => parent.report(status)?,
            None => return Ok(preloaded.into_stage()),
        }
        // Here and below, freeing the engine would only delay whoever waits for this process to end.
        let job = parent.next_job().unwrap_or_else(|_| exit_now(0));
        if preloaded.turn_to(job.clone(), Channel::to(results.clone())).is_none() {
            exit_now(protocol::send(&job, &back).map_or(1, |()| 0));
        }
    }
}
