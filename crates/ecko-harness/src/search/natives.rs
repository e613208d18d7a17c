//! What the code of a searched case can call.

use std::sync::Arc;

use super::chooser::{Chooser, site_of};
use crate::door::{Error, Function, List, Native, Result, Value, Vm, native};

pub(crate) static NATIVES: &[&Native] = &[&ASSUME, &LIST_OF];

/// The length of a list without a `max`, beyond its `min`: in a random run, and on a path.
const MORE_SAMPLED: usize = 10_000;
const MORE_ENUMERATED: usize = 2;

#[inline(always)]
fn chooser(vm: &Vm, native: &str) -> Result<Arc<Chooser>> {
    vm.context().ok_or_else(|| {
        Error::bug(format!("`test.{native}` only works inside `test.property` or `test.explore`"))
    })
}

/// Discards the run unless `condition` holds. A case that discards nearly all of its runs fails.
///
/// ```ecko
/// import std.test
/// test.property("a remainder is smaller", fn(n: Int) {
///     test.assume(n > 0)
///     test.ok(100 % n < n)
/// })
/// ```
#[native(module = "test")]
fn assume(vm: &mut Vm, condition: &Value) -> Result<()> {
    let chooser = chooser(vm, "assume")?;
    if condition.is_truthy() {
        return Ok(());
    }
    chooser.case.discard();
    Err(Error::new("assume", "the assumption does not hold").yielding())
}

/// A list of what `f()` gives, with `min` to `max` items. Shrinking can drop any of them.
///
/// ```ecko
/// import std.random
/// import std.test
/// test.property("dice add up", fn() {
///     let dice = test.list_of(fn() random.int(1, 6), min: 2, max: 5)
///     test.ok(sum(dice) in 2..=30)
/// })
/// ```
#[native(module = "test")]
fn list_of(
    vm: &mut Vm,
    f: &Function,
    #[named] min: Option<usize>,
    #[named] max: Option<usize>,
) -> Result<List> {
    let (chooser, min) = (chooser(vm, "list_of")?, min.unwrap_or(0));
    f.require_sync("test.list_of")?;
    if let Some(max) = max.filter(|max| *max < min) {
        return Err(Error::bug(format!("`test.list_of`: min {min} is above max {max}")));
    }
    let site = if chooser.enumerates { site_of(vm.call_site().as_ref()) } else { 0 };
    let mut state = chooser.lock();
    state.took_edges |= chooser.enumerates && max.is_none();
    let more = if chooser.enumerates { MORE_ENUMERATED } else { MORE_SAMPLED };
    let max = max.unwrap_or(min.saturating_add(more));
    let mut items = state.source.list(min, max, |it| it.length(min, max));
    let mut list = List::with_capacity(items.wanted.min(MORE_SAMPLED));
    let told = state.story.as_ref().map_or(0, Vec::len);
    for count in 0..u64::MAX {
        state.source.site = site.wrapping_add(count);
        let more = state.source.more(&mut items);
        if !state.checked(more)? {
            break;
        }
        list.push(parking_lot::MutexGuard::unlocked(&mut state, || vm.call(f, []))?);
    }
    // The whole list says more than the choices that made it.
    state.story.iter_mut().for_each(|story| story.truncate(told));
    drop(state);
    chooser.tell(vm, || format!("test.list_of gives {}", Value::from(list.clone()).inspect()));
    Ok(list)
}
