//! Noticing that code has changed something outside the program, so that it is not run again.
//!
//! An effect is noted before it is tried, since one that fails may have happened in part. Printing
//! and logging are not effects.

use std::sync::{Arc, OnceLock};

use ecko_eval::Vm;

/// A context, so the tasks and workers that watched code starts are watched too.
struct Watch {
    first: OnceLock<String>,
    outer: Option<Arc<Watch>>,
}

/// Runs `work`, and gives with its result the first effect that it had, such as `started 'git'`.
#[allow(dead_code)]
pub(crate) fn watch<T>(vm: &mut Vm, work: impl FnOnce(&mut Vm) -> T) -> (T, Option<String>) {
    let watch = Arc::new(Watch { first: OnceLock::new(), outer: vm.context() });
    let outer = vm.set_context(Some(watch.clone()));
    let result = work(vm);
    vm.set_context(outer);
    (result, watch.first.get().cloned())
}

/// Runs `work`, whose effects no [`watch`] hears of.
#[allow(dead_code)]
pub(crate) fn unwatched<T>(vm: &mut Vm, work: impl FnOnce(&mut Vm) -> T) -> T {
    let watch = vm.set_context::<Watch>(None);
    let result = work(vm);
    vm.set_context(watch);
    result
}

/// Tells every [`watch`] that the running code is under of the effect that `describe` words.
#[inline]
pub(crate) fn note(vm: &Vm, describe: impl Fn() -> String) {
    let mut next = vm.context::<Watch>();
    while let Some(watch) = next {
        watch.first.get_or_init(&describe);
        next = watch.outer.clone();
    }
}
