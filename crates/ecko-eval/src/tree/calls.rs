//! Calls.

use ecko_syntax::Span;

use super::{Boxed, Filling, Flow, Frame, Node, Operand, Space};
use crate::{Explanation, Str, Value, Vm};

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
