//! The `ai` expression, up to where it is handed over.

use ecko_syntax::Span;

use super::{Flow, Frame, Node, Operand};
use crate::{AiCall, Type, Value, Vm};

/// Picks the field of a call that an operand fills.
pub(crate) type Clause = fn(&mut AiCall) -> &mut Option<Value>;

pub(crate) struct Ask {
    pub(crate) input: Option<Operand>,
    pub(crate) prompt: Operand,
    /// In written order.
    pub(crate) clauses: Vec<(Clause, Operand)>,
    pub(crate) output: Option<Type>,
    pub(crate) votes: Option<u32>,
    pub(crate) stream: bool,
    /// Whether this is in the body of a function with `@ensures`.
    pub(crate) is_ensured: bool,
    pub(crate) span: Span,
}

impl Node for Ask {
    #[inline(never)]
    fn eval(&self, vm: &mut Vm, frame: Frame) -> Flow<Value> {
        let mut call = AiCall {
            input: self.input.as_ref().map(|input| input.eval(vm, frame)).transpose()?,
            prompt: self.prompt.eval(vm, frame)?,
            output: self.output.clone(),
            votes: self.votes,
            tools: None,
            session: None,
            files: None,
            via: None,
            stream: self.stream,
            is_ensured: self.is_ensured,
        };
        for (field, operand) in &self.clauses {
            *field(&mut call) = Some(operand.eval(vm, frame)?);
        }
        vm.site = self.span;
        vm.fuel -= vm.native_fuel;
        let answer = (vm.runtime.settings.ai.ask)(vm, call);
        vm.at(self.span, answer)
    }
}
