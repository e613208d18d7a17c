//! The value of `ai ... -> stream`: a call that runs in the background.

use std::sync::Arc;

use ecko_eval::sync::{Task, Waiters};
use ecko_eval::{Handle, Object, Result, Value, Vm};
use parking_lot::Mutex;

use super::gate::Pieces;

struct Stream {
    task: Arc<Task>,
    feed: Arc<Feed>,
}

#[derive(Default)]
struct Feed {
    received: Mutex<Received>,
    waiters: Waiters,
}

#[derive(Default)]
struct Received {
    chunks: Vec<String>,
    ended: bool,
}

/// The task's end of a feed. Dropping it ends the feed, also for a task that never ran.
struct Writer(Arc<Feed>);

impl Writer {
    fn push(&self, chunk: &str) {
        self.0.received.lock().chunks.push(chunk.to_owned());
        self.0.waiters.wake_all();
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.0.received.lock().ended = true;
        self.0.waiters.wake_all();
    }
}

/// Starts `call`. If it hands over no pieces as it goes, its value is cut into some.
pub(super) fn start(
    vm: &mut Vm,
    call: impl FnOnce(&mut Vm, &Pieces) -> Result<Value> + Send + 'static,
) -> Result<Value> {
    let feed = Arc::new(Feed::default());
    let writer = Writer(feed.clone());
    let task = vm.spawn(move |vm| {
        let value = call(vm, &|piece| writer.push(piece))?;
        if writer.0.received.lock().chunks.is_empty() {
            words(&vm.to_text(&value)?).for_each(|word| writer.push(word));
        }
        Ok(value)
    })?;
    Ok(Handle::new(Stream { task, feed }).into())
}

/// Cuts after each run of whitespace.
pub(super) fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = text.trim_start_matches(|letter: char| !letter.is_whitespace()).trim_start();
        let word = &text[..text.len() - rest.len()];
        text = rest;
        (!word.is_empty()).then_some(word)
    })
}

impl Object for Stream {
    fn type_name(&self) -> &'static str {
        "stream"
    }

    fn next(&self, vm: &mut Vm, position: usize) -> Result<Option<Value>> {
        let chunk = vm.wait(&[&self.feed.waiters], || {
            let received = self.feed.received.lock();
            let chunk = received.chunks.get(position).map(|chunk| Value::from(chunk.as_str()));
            (chunk.is_some() || received.ended).then_some(chunk)
        })?;
        if chunk.is_none() {
            self.task.join(vm)?;
        }
        Ok(chunk)
    }

    fn wait(&self, vm: &mut Vm) -> Result<Option<Value>> {
        self.task.join(vm).map(Some)
    }

    fn text(&self, vm: &mut Vm) -> Result<Option<Value>> {
        let value = self.task.join(vm)?;
        Ok(Some(vm.to_text(&value)?.into()))
    }
}

/// A reply that was begun and can no longer be read is not paid for to its end.
impl Drop for Stream {
    fn drop(&mut self) {
        if !self.feed.received.lock().chunks.is_empty() {
            self.task.cancel();
        }
    }
}
