//! Calls whose arguments go straight into the frame of the callee.

use ecko_syntax::Span;

use super::Speculate;
use crate::check::Check;
use crate::module::CodeRef;
use crate::tree::calls::Operands;
use crate::tree::variables::Captured;
use crate::tree::{Filling, Flow, Frame, Node, Operand, Slot, Space};
use crate::value::{Owned, Ref};
use crate::{Arguments, HostFunction, Native, Value, Vm};

/// Something that can be called with positional arguments.
pub(crate) trait Target: 'static {
    fn call(
        &self,
        arguments: &impl Operands,
        site: &Span,
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<Value>;

    #[inline(always)]
    fn speculate_call<'a>(
        &'a self,
        _arguments: &'a [Operand],
        _vm: &'a Vm,
        _frame: Frame,
    ) -> Option<Ref<'a>> {
        None
    }
}

pub(crate) struct Call<T, A> {
    pub(crate) target: T,
    pub(crate) arguments: A,
    pub(crate) span: Span,
}

impl<T: Target, A: Operands> Node for Call<T, A> {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        self.target.call(&self.arguments, &self.span, vm, frame)
    }
}

impl<T: Target, A: Operands> Speculate for Call<T, A> {
    fn speculate<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.target.speculate_call(self.arguments.as_ref(), vm, frame)
    }
}

/// A script function that is known while lowering, and that has a parameter for each argument.
pub(crate) struct Known<E> {
    pub(crate) code: CodeRef,
    /// Whether neither it nor the arguments are expected to have effects, so that it may borrow them.
    pub(crate) borrows: bool,
    pub(crate) entry: E,
}

impl<E: Entry> Target for Known<E> {
    #[inline(always)]
    fn call(
        &self,
        arguments: &impl Operands,
        site: &Span,
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<Value> {
        if self.borrows
            && let Some(result) = vm.speculate_on(
                &self.code,
                frame.closure(),
                &self.entry,
                arguments.as_ref(),
                #[inline(always)]
                |argument, vm| argument.speculate(vm, frame),
            )
        {
            return Ok(result);
        }
        let mut space = Space::new();
        let filling = arguments.fill(&mut space, vm, frame)?;
        filling.call(vm, &self.code, frame.closure(), &self.entry, site)
    }

    #[inline(always)]
    fn speculate_call<'a>(
        &'a self,
        arguments: &'a [Operand],
        vm: &'a Vm,
        frame: Frame,
    ) -> Option<Ref<'a>> {
        vm.speculate_call(&self.code, frame.closure(), &self.entry, arguments, frame)
    }
}

/// Calls a function that is written in Rust.
#[inline(always)]
fn call_rust(
    arguments: &impl Operands,
    site: &Span,
    vm: &mut Vm,
    frame: Frame,
    run: impl FnOnce(&mut Vm, &mut [Value]) -> crate::Result<Value>,
) -> Flow<Value> {
    let mut space = Space::new();
    let mut filling = arguments.fill(&mut space, vm, frame)?;
    vm.site = *site;
    let result = run(vm, filling.values());
    let result = vm.at(*site, result).map(Value::held);
    filling.discard();
    result.map(Owned::into_inner)
}

/// A native that takes the arguments as they are.
impl Target for &'static Native {
    #[inline(always)]
    fn call(
        &self,
        arguments: &impl Operands,
        site: &Span,
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<Value> {
        call_rust(
            arguments,
            site,
            vm,
            frame,
            #[inline(always)]
            |vm, values| vm.run_native(self, Arguments { values, omitted: 0 }),
        )
    }
}

/// A native whose named arguments have been given their parameters while lowering.
pub(crate) struct Arranged {
    pub(crate) native: &'static Native,
    /// For each place of its [`Arguments`], the position in the call of the value that goes there.
    pub(crate) positions: Box<[Option<usize>]>,
    pub(crate) omitted: u64,
}

impl Target for Arranged {
    #[inline(always)]
    fn call(
        &self,
        arguments: &impl Operands,
        site: &Span,
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<Value> {
        call_rust(arguments, site, vm, frame, |vm, given| {
            let mut space = Space::new();
            let mut places = Filling::new(&mut space);
            for position in &self.positions {
                places.push(position.map(|at| std::mem::take(&mut given[at])).unwrap_or_default());
            }
            vm.run_native(self.native, Arguments { values: places.values(), omitted: self.omitted })
        })
    }
}

impl Target for std::sync::Arc<HostFunction> {
    #[inline(always)]
    fn call(
        &self,
        arguments: &impl Operands,
        site: &Span,
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<Value> {
        call_rust(
            arguments,
            site,
            vm,
            frame,
            #[inline(always)]
            |vm, values| vm.call_host(self, values),
        )
    }
}

#[inline(always)]
pub(super) fn call_value(
    callee: &Value,
    arguments: &impl Operands,
    site: &Span,
    vm: &mut Vm,
    frame: Frame,
) -> Flow<Value> {
    let mut space = Space::new();
    let mut filling = arguments.fill(&mut space, vm, frame)?;
    match callee {
        Value::Function(function) => vm.call_filled(function, filling, site),
        _ => vm.call_any(&callee.clone(), filling.values(), Vec::new(), *site),
    }
}

#[inline(always)]
pub(super) fn speculate_value<'a>(
    callee: &Value,
    arguments: &'a [Operand],
    vm: &'a Vm,
    frame: Frame,
) -> Option<Ref<'a>> {
    let Value::Function(function) = callee else { return None };
    let code =
        function.code().filter(|code| code.arity == arguments.len() && code.engine == vm.engine)?;
    vm.speculate_call(code, Some(function).into(), &Checking, arguments, frame)
}

/// Whatever an expression gives.
impl Target for Operand {
    #[inline(always)]
    fn call(
        &self,
        arguments: &impl Operands,
        site: &Span,
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<Value> {
        call_value(&self.eval(vm, frame)?.held(), arguments, site, vm, frame)
    }

    #[inline(always)]
    fn speculate_call<'a>(
        &'a self,
        arguments: &'a [Operand],
        vm: &'a Vm,
        frame: Frame,
    ) -> Option<Ref<'a>> {
        speculate_value(&*self.speculate(vm, frame)?, arguments, vm, frame)
    }
}

/// A captured value, which the running closure keeps alive.
impl Target for Captured {
    #[inline(always)]
    fn call(
        &self,
        arguments: &impl Operands,
        site: &Span,
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<Value> {
        call_value(frame.capture(self.0), arguments, site, vm, frame)
    }

    #[inline(always)]
    fn speculate_call<'a>(
        &'a self,
        arguments: &'a [Operand],
        vm: &'a Vm,
        frame: Frame,
    ) -> Option<Ref<'a>> {
        speculate_value(frame.capture(self.0), arguments, vm, frame)
    }
}

/// Where a call enters a function: before the checks of its parameters, or after them.
pub(crate) trait Entry: 'static {
    /// Whether the arguments are known to fit. `frame` is the callee's, and holds them.
    fn has_checked(&self, vm: &Vm, frame: Frame) -> bool;
}

/// The callee checks its arguments.
pub(crate) struct Checking;

impl Entry for Checking {
    #[inline(always)]
    fn has_checked(&self, _: &Vm, _: Frame) -> bool {
        false
    }
}

/// Lowering has proved that all but these arguments fit. If one does not, the callee raises.
pub(crate) struct Unproven<L>(pub(crate) L);

impl<L: AsRef<[(Slot, Check)]> + 'static> Entry for Unproven<L> {
    #[inline(always)]
    fn has_checked(&self, vm: &Vm, frame: Frame) -> bool {
        for (slot, check) in self.0.as_ref() {
            if !check.accepts(vm.slot(frame, *slot)) {
                std::hint::cold_path();
                return false;
            }
        }
        true
    }
}
