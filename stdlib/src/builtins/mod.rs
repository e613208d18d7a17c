//! The global builtins, apart from those that the evaluator defines itself.

pub(crate) mod callbacks;
pub(crate) mod control;
pub(crate) mod convert;
pub(crate) mod files;
mod keys;
pub(crate) mod lists;
pub(crate) mod numbers;
pub(crate) mod order;
pub(crate) mod text;

use ecko_eval::{List, Result, Value, Vm};

/// Appends to a list whose final length is not known, within the allocation limit.
#[inline(always)]
pub(crate) fn grow(vm: &Vm, list: &mut List, item: impl Into<Value>) -> Result<()> {
    vm.runtime().reserve_growth((list.len() + 1) * size_of::<Value>(), 0)?;
    list.push(item);
    Ok(())
}

/// [`grow`] for each of `items`.
#[inline]
pub(crate) fn collect(vm: &Vm, items: impl Iterator<Item: Into<Value>>) -> Result<List> {
    let mut list = List::new();
    for item in items {
        grow(vm, &mut list, item)?;
    }
    Ok(list)
}
