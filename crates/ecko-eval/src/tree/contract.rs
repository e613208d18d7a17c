//! The contracts around the body of a function.

use ecko_syntax::Span;
use ecow::EcoString;

use super::calls::Explainer;
use super::{Boxed, Flow, Frame, Node, Slot};
use crate::{Attempt, Error, Judgment, Map, Value, Vm};

pub(crate) enum Condition {
    Tested(Boxed, Explainer),
    /// A string literal, which a model judges.
    Judged(EcoString, Span),
}

pub(crate) struct Contracts {
    pub(crate) name: EcoString,
    pub(crate) parameters: Box<[(EcoString, Slot)]>,
    pub(crate) requires: Box<[Condition]>,
    pub(crate) body: Boxed,
    pub(crate) ensures: Box<[Condition]>,
    /// Where `@ensures` reads `result`.
    pub(crate) result: Slot,
    /// Whether the body asks a model, and so may do better on another try.
    pub(crate) retries: bool,
}

impl Contracts {
    /// The error for the first of `conditions` that does not hold.
    fn broken(
        &self,
        contract: &'static str,
        conditions: &[Condition],
        vm: &mut Vm,
        frame: Frame,
    ) -> Flow<Option<Error>> {
        for condition in conditions {
            let (summary, text, values) = match condition {
                Condition::Tested(test, explainer) => {
                    if test.test(vm, frame)? {
                        continue;
                    }
                    let explanation = explainer.explain(vm, frame);
                    (explanation.to_string(), explanation.condition.clone(), explanation.to_map())
                }
                Condition::Judged(text, span) => {
                    let arguments = self
                        .parameters
                        .iter()
                        .map(|(name, slot)| (name.as_str(), vm.slot(frame, *slot).clone()));
                    let (subject, values) = if contract == "requires" {
                        let arguments: Map = arguments.collect();
                        (arguments.clone().into(), arguments)
                    } else {
                        let result = vm.slot(frame, self.result).clone();
                        (result.clone(), crate::map! { "result" => result })
                    };
                    vm.site = *span;
                    let verdict = (vm.runtime.settings.ai.judge)(
                        vm,
                        Judgment { condition: text.to_string(), contract, subject },
                    );
                    if vm.at(*span, verdict)? {
                        continue;
                    }
                    (text.to_string(), text.to_string(), values)
                }
            };
            let kind = if contract == "requires" { "precondition" } else { "postcondition" };
            let error = Error::bug(format!("{kind} failed: {summary}"));
            return Ok(Some(
                error.with("contract", contract).with("condition", text).with("values", values),
            ));
        }
        Ok(None)
    }

    fn run_until_ensured(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let mut call = Ensured { contracts: self, frame, result: Ok(Value::Null), broken: None };
        let effect = if self.retries {
            (vm.runtime.settings.ai.ensure)(vm, &mut call)
                .map_err(|error| vm.raise_at_call(error))?
        } else {
            call.run_body(vm);
            call.check(vm);
            None
        };
        let Some(mut error) = call.broken else { return call.result };
        if let Some(effect) = effect {
            let message = format!(
                "{}; `{}` was not run again, since it {effect}",
                error.message(),
                self.name
            );
            error = error
                .with("message", message)
                .hint("keep effects out of a function that may be retried, or put them in a tool");
        }
        Err(vm.raise_at_call(error))
    }
}

/// A call of a function with `@ensures`, and how its latest attempt went.
struct Ensured<'a> {
    contracts: &'a Contracts,
    frame: Frame,
    result: Flow<Value>,
    /// The error for the condition that the result does not meet.
    broken: Option<Error>,
}

impl Ensured<'_> {
    fn check(&mut self, vm: &mut Vm) {
        let Ok(value) = &self.result else { return };
        vm.store(self.frame, self.contracts.result, value.clone());
        match self.contracts.broken("ensures", &self.contracts.ensures, vm, self.frame) {
            Ok(broken) => self.broken = broken,
            Err(raised) => self.result = Err(raised),
        }
    }
}

impl Attempt for Ensured<'_> {
    fn run_body(&mut self, vm: &mut Vm) {
        let result = self.contracts.body.eval(vm, self.frame);
        (self.result, self.broken) = (vm.returned(result), None);
    }

    fn rejection(&mut self, vm: &mut Vm) -> Option<String> {
        self.check(vm);
        let condition = self.broken.as_ref()?.field("condition")?;
        Some(format!(
            "Your previous answer, {}, was rejected because it does not meet this condition: {condition}",
            self.result.as_ref().ok()?.show(crate::Form::Inspect, 4096)
        ))
    }
}

impl Node for Contracts {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        if let Some(error) = self.broken("requires", &self.requires, vm, frame)? {
            return Err(vm.raise_at_call(error));
        }
        if self.ensures.is_empty() {
            self.body.eval(vm, frame)
        } else {
            self.run_until_ensured(vm, frame)
        }
    }
}
