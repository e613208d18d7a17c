//! Checking the annotations of parameters, results and variables.

use ecko_syntax::{Location, Span};
use ecow::EcoString;

use super::{Boxed, Flow, Frame, Node, Operand, Slot};
use crate::check::Check;
use crate::{Error, Type, Value, Vm};

/// What an annotation stands on.
#[derive(Clone)]
pub(crate) enum Subject {
    Variable(EcoString),
    Parameter { name: EcoString, function: EcoString, place: Location },
    Result { function: EcoString },
}

#[derive(Clone)]
pub(crate) struct Annotation {
    pub(crate) check: Check,
    pub(crate) kind: Type,
    pub(crate) subject: Subject,
}

impl Annotation {
    #[cold]
    pub(crate) fn misfit(&self, value: &Value) -> Error {
        let (kind, got) = (&self.kind, self.kind.describe_misfit(value));
        let error = match &self.subject {
            Subject::Variable(name) => {
                Error::bug(format!("variable `{name}` expects {kind}, got {got}"))
            }
            Subject::Parameter { name, function, place } => {
                Error::bug(format!("parameter `{name}` of `{function}` expects {kind}, got {got}"))
                    .label(Some(place.clone()), format!("declared as {kind}"))
            }
            Subject::Result { function } => {
                Error::bug(format!("`{function}` is declared to return {kind}, but returned {got}"))
            }
        };
        error.in_place_of(kind, value)
    }
}

/// A value that has to fit an annotation.
pub(crate) struct Annotated {
    pub(crate) value: Operand,
    pub(crate) annotation: Annotation,
    pub(crate) span: Span,
}

impl Node for Annotated {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        #[inline(never)]
        fn check(node: &Annotated, value: Value, vm: &mut Vm) -> Flow<Value> {
            if node.annotation.check.accepts(&value) {
                return Ok(value);
            }
            Err(vm.raise(node.annotation.misfit(&value), node.span))
        }
        let value = self.value.eval(vm, frame)?;
        if self.annotation.check.accepts_all_like(&value) {
            Ok(value)
        } else {
            check(self, value, vm)
        }
    }
}

/// The body of a function, with each `return` in it turned into its value.
pub(crate) struct Returned(pub(crate) Boxed);

impl Node for Returned {
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let result = self.0.eval(vm, frame);
        vm.returned(result)
    }
}

/// Checks the arguments of the running function, and goes on to `body`.
pub(crate) struct Parameters<L> {
    pub(crate) annotated: L,
    pub(crate) body: Boxed,
}

impl<L: AsRef<[(Slot, Annotation)]>> Parameters<L> {
    #[inline(always)]
    pub(crate) fn fit_by_type(&self, vm: &Vm, frame: Frame) -> bool {
        let mut annotated = self.annotated.as_ref().iter();
        annotated.all(|(slot, it)| it.check.accepts_at_once(vm.slot(frame, *slot)))
    }

    #[inline(never)]
    pub(crate) fn first_misfit(&self, vm: &Vm, frame: Frame) -> Option<&(Slot, Annotation)> {
        self.annotated.as_ref().iter().find(|(slot, it)| !it.check.accepts(vm.slot(frame, *slot)))
    }

    #[inline(never)]
    fn eval_generally(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        match self.first_misfit(vm, frame) {
            Some((slot, it)) => Err(vm.raise_at_call(it.misfit(vm.slot(frame, *slot)))),
            None => self.body.eval(vm, frame),
        }
    }
}

impl<L: AsRef<[(Slot, Annotation)]> + 'static> Node for Parameters<L> {
    #[inline(always)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        if self.fit_by_type(vm, frame) {
            self.body.eval(vm, frame)
        } else {
            self.eval_generally(vm, frame)
        }
    }

    #[inline(always)]
    fn test(&self, vm: &mut Vm, frame: Frame) -> Flow<bool> {
        if self.fit_by_type(vm, frame) {
            self.body.test(vm, frame)
        } else {
            self.eval_generally(vm, frame).map(Value::into_truth)
        }
    }
}
