//! Noticing that code has changed something outside the program, so that it is not run again.
//!
//! An effect is noted before it is tried, since one that fails may have happened in part. Printing
//! and logging are not effects.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ecko_eval::{Result, Vm};

/// The two seconds that the tasks which some code has left running get to end. A task holds its
/// contexts until then, so the count of a context tells whether any is left.
#[derive(Default)]
pub(crate) struct Grace(Duration);

impl Grace {
    /// Waits a moment, or says that the time is up.
    pub fn pause(&mut self, vm: &mut Vm) -> Result<bool> {
        let pause = (self.0 / 4).clamp(Duration::from_micros(100), Duration::from_millis(20));
        self.0 += pause;
        vm.sleep(pause).map(|()| self.0 < Duration::from_secs(2))
    }
}

/// A context, so the tasks and workers that watched code starts are watched too.
pub(crate) struct Watch {
    first: OnceLock<String>,
    outer: Option<Arc<Watch>>,
}

impl Watch {
    pub fn new(vm: &Vm) -> Arc<Watch> {
        Arc::new(Watch { first: OnceLock::new(), outer: vm.context() })
    }

    /// Runs `work` under it.
    pub fn run(self: &Arc<Watch>, vm: &mut Vm, work: impl FnOnce(&mut Vm)) {
        let outer = vm.set_context(Some(self.clone()));
        work(vm);
        vm.set_context(outer);
    }

    /// The first effect that the work had, such as `started 'git'`. A task that it left running may
    /// yet have one, so that is waited for, and counts as one if it does not end.
    pub fn settle(self: Arc<Watch>, vm: &mut Vm) -> Result<Option<String>> {
        let mut grace = Grace::default();
        while Arc::strong_count(&self) > 1 && self.first.get().is_none() {
            if !grace.pause(vm)? {
                return Ok(Some("left a task running".to_owned()));
            }
        }
        Ok(self.first.get().cloned())
    }
}

/// Runs `work`, whose effects no [`Watch`] hears of.
pub(crate) fn unwatched<T>(vm: &mut Vm, work: impl FnOnce(&mut Vm) -> T) -> T {
    let watch = vm.set_context::<Watch>(None);
    let result = work(vm);
    vm.set_context(watch);
    result
}

/// Tells every [`Watch`] that the running code is under of the effect that `describe` words.
#[inline]
pub(crate) fn note(vm: &Vm, describe: impl Fn() -> String) {
    let mut next = vm.context::<Watch>();
    while let Some(watch) = next {
        watch.first.get_or_init(&describe);
        next = watch.outer.clone();
    }
}
