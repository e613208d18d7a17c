//! Where the evaluator hands over to whatever answers `ai`.

use crate::{Result, Type, Value, Vm};

/// An `ai` expression with its operands evaluated. [`Vm::call_site`] is the expression.
pub struct AiCall {
    /// The prompt.
    pub prompt: Value,
    /// What was piped in.
    pub input: Option<Value>,
    /// The `T` of `ai[T]`.
    pub output: Option<Type>,
    /// The count of `votes`.
    pub votes: Option<u32>,
    /// The operand of `using`.
    pub tools: Option<Value>,
    /// The operand of `with`.
    pub session: Option<Value>,
    /// The operand of `on`.
    pub files: Option<Value>,
    /// The operand of `via`.
    pub via: Option<Value>,
    /// Whether `-> stream` was written.
    pub stream: bool,
    /// Why the enclosing function is running again: its failed condition and rejected value.
    pub feedback: Option<String>,
}

/// A contract whose condition is a string literal. [`Vm::call_site`] is the literal.
pub struct Judgment {
    /// The text of the condition.
    pub condition: String,
    /// `requires` or `ensures`.
    pub contract: &'static str,
    /// A map of the arguments for `requires`; the result for `ensures`.
    pub subject: Value,
}

/// The parts of the language that need a model.
#[derive(Clone, Copy)]
pub struct AiHooks {
    /// Evaluates an `ai` expression.
    pub ask: fn(&mut Vm, AiCall) -> Result<Value>,
    /// Tells whether a string contract holds.
    pub judge: fn(&mut Vm, Judgment) -> Result<bool>,
    /// How many more times a function that asks a model may run after a failed `@ensures`.
    pub retries: fn(&mut Vm) -> Result<u32>,
}
