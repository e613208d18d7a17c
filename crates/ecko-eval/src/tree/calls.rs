//! Calls.

use ecko_syntax::Span;

use super::annotation::{Checking, Entry};
use super::variables::Captured;
use super::{Boxed, Filling, Flow, Frame, Node, Operand, Space};
use crate::module::CodeRef;
use crate::value::Ref;
use crate::{Arguments, Explanation, HostFunction, Native, Str, Value, Vm};

/// Positional arguments. A fixed number of them makes for code without a loop.
pub(crate) trait Operands: AsRef<[Operand]> + 'static {
    #[inline(always)]
    fn fill<'a>(&self, space: &'a mut Space, vm: &mut Vm, frame: Frame) -> Flow<Filling<'a>> {
        let mut filling = Filling::new(space);
        for operand in self.as_ref() {
            filling.push(operand.eval(vm, frame)?);
        }
        Ok(filling)
    }
}

impl<T: AsRef<[Operand]> + 'static> Operands for T {}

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
    fn peek_call<'a>(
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

    fn peek<'a>(&'a self, vm: &'a Vm, frame: Frame) -> Option<Ref<'a>> {
        self.target.peek_call(self.arguments.as_ref(), vm, frame)
    }
}

/// A script function that is known while lowering, and that has a parameter for each argument.
pub(crate) struct Known<E = Checking> {
    pub(crate) code: CodeRef,
    /// Keeps a function of another module alive.
    pub(crate) _owner: Value,
    /// Whether it is the running nested function or a sibling, and so has the same captures.
    pub(crate) is_sibling: bool,
    pub(crate) entry: E,
}

impl Known {
    pub(crate) fn entering<E>(self, entry: E) -> Known<E> {
        Known { code: self.code, _owner: self._owner, is_sibling: self.is_sibling, entry }
    }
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
        let mut space = Space::new();
        let filling = arguments.fill(&mut space, vm, frame)?;
        filling.call(vm, &self.code, self.is_sibling.then(|| frame.function()), &self.entry, site)
    }

    #[inline(always)]
    fn peek_call<'a>(
        &'a self,
        arguments: &'a [Operand],
        vm: &'a Vm,
        frame: Frame,
    ) -> Option<Ref<'a>> {
        vm.peek_call(
            &self.code,
            self.is_sibling.then(|| frame.function()),
            &self.entry,
            arguments,
            frame,
        )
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
    vm.at(*site, result)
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
fn call_value(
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
fn peek_value<'a>(
    callee: &Value,
    arguments: &'a [Operand],
    vm: &'a Vm,
    frame: Frame,
) -> Option<Ref<'a>> {
    let Value::Function(function) = callee else { return None };
    let code =
        function.code().filter(|code| code.arity == arguments.len() && code.engine == vm.engine)?;
    vm.peek_call(code, Some(function), &Checking, arguments, frame)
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
    fn peek_call<'a>(
        &'a self,
        arguments: &'a [Operand],
        vm: &'a Vm,
        frame: Frame,
    ) -> Option<Ref<'a>> {
        peek_value(&*self.peek(vm, frame)?, arguments, vm, frame)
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
    fn peek_call<'a>(
        &'a self,
        arguments: &'a [Operand],
        vm: &'a Vm,
        frame: Frame,
    ) -> Option<Ref<'a>> {
        peek_value(frame.capture(self.0), arguments, vm, frame)
    }
}

/// The source of a condition and the variables that it reads, for when it turns out falsy.
pub(crate) struct Explainer {
    pub(crate) condition: Span,
    pub(crate) variables: Vec<(Str, Boxed)>,
}

impl Explainer {
    pub(crate) fn explain(&self, vm: &mut Vm, frame: Frame) -> Explanation {
        let mut values = Vec::new();
        for (name, read) in &self.variables {
            match read.eval(vm, frame) {
                Ok(Value::Function(_) | Value::Module(_)) => {}
                Ok(value) => values.push((name.clone(), value)),
                // The condition never got as far as reading it.
                Err(_) => drop(vm.take_error()),
            }
        }
        let condition = vm.locate(self.condition).map(|location| location.text().to_owned());
        Explanation { condition: condition.unwrap_or_default(), values }
    }
}

/// Any call at all.
pub(crate) struct AnyCall {
    pub(crate) callee: Operand,
    pub(crate) arguments: Vec<(Option<Str>, Operand)>,
    /// Whether the first argument was piped in, and so is evaluated before the callee.
    pub(crate) piped: bool,
    pub(crate) explainer: Option<Explainer>,
    pub(crate) span: Span,
}

impl Node for AnyCall {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let (mut positional, mut named) = (smallvec::SmallVec::<[Value; 6]>::new(), Vec::new());
        let (piped, others) = self.arguments.split_at(self.piped.into());
        for (_, argument) in piped {
            positional.push(argument.eval(vm, frame)?);
        }
        let callee = self.callee.eval(vm, frame)?;
        for (label, argument) in others {
            let value = argument.eval(vm, frame)?;
            match label {
                Some(label) => named.push((label.clone(), value)),
                None => positional.push(value),
            }
        }
        let Some(explainer) = self
            .explainer
            .as_ref()
            .filter(|_| positional.first().is_some_and(|it| !it.is_truthy()))
        else {
            return vm.call_any(&callee, &mut positional, named, self.span);
        };
        vm.explanation = Some(explainer.explain(vm, frame));
        let result = vm.call_any(&callee, &mut positional, named, self.span);
        vm.explanation = None;
        result
    }
}
