//! Destructuring, and running a file.

use ecko_syntax::Span;

use super::{Flow, Frame, Node, Operand, Rest, Slot, call_bound};
use crate::module::Code;
use crate::{Error, Value, Vm};

/// Where a loop or a destructuring puts a value.
pub(crate) enum Binder {
    One(Slot),
    Several(Box<[Slot]>, Span),
}

impl Binder {
    #[inline(always)]
    pub(crate) fn bind(&self, value: Value, vm: &mut Vm, frame: Frame) -> Flow<()> {
        match self {
            Binder::One(slot) => {
                vm.store(frame, *slot, value);
                Ok(())
            }
            Binder::Several(slots, span) => destructure(slots, span, value, vm, frame),
        }
    }

    pub(crate) fn pair(&self) -> Option<[Slot; 2]> {
        if let Binder::Several(slots, _) = self { (**slots).try_into().ok() } else { None }
    }
}

fn destructure(slots: &[Slot], span: &Span, value: Value, vm: &mut Vm, frame: Frame) -> Flow<()> {
    let mut value = value.held();
    let message = match &mut *value {
        Value::List(items) if items.len() == slots.len() => {
            if let Some(items) = items.unshared_items() {
                slots
                    .iter()
                    .zip(items)
                    .for_each(|(slot, item)| vm.store(frame, *slot, std::mem::take(item)));
            } else {
                slots
                    .iter()
                    .zip(&items[..])
                    .for_each(|(slot, item)| vm.store(frame, *slot, item.clone()));
            }
            return Ok(());
        }
        Value::List(items) => {
            format!("destructuring expected {} elements, got {}", slots.len(), items.len())
        }
        other => format!(
            "destructuring expected a list of {} elements, got {}",
            slots.len(),
            other.type_name()
        ),
    };
    Err(vm.raise(Error::bug(message), *span))
}

pub(crate) struct Destructure {
    pub(crate) value: Operand,
    pub(crate) binder: Binder,
}

impl Node for Destructure {
    crate::tree::as_statement!();

    #[inline(always)]
    fn exec(&self, vm: &mut Vm, frame: Frame, rest: &Rest) -> Flow<()> {
        let value = self.value.eval(vm, frame)?;
        self.binder.bind(value, vm, frame)?;
        rest.run(vm, frame)
    }
}

/// Runs the top level of a file.
pub(crate) fn run_file(vm: &mut Vm, file: &Code, site: Span) -> Flow<Value> {
    // The top level is not a call, and does not count towards their depth.
    vm.stack.extend_limit(1);
    let result = call_bound(vm, file, None, Default::default(), site);
    vm.stack.extend_limit(-1);
    result
}

/// Runs the top level of a file unless it has run. This writes to no module, so the forks of a test
/// runner go on sharing their memory.
pub(crate) fn import_file(vm: &mut Vm, file: &Code, site: Span) -> Flow<Value> {
    let has_run = file.module().has_run.expect("it is imported");
    if vm.globals.items()[has_run as usize].is_none() {
        run_file(vm, file, site)?;
        *vm.global_mut(has_run) = Some(Value::Null);
    }
    Ok(Value::Null)
}
