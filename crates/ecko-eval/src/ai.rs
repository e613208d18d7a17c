//! Where the evaluator hands over to whatever answers `ai`.

use crate::sync::Cell;
use crate::{Declared, Function, Portable, Result, Type, Value, Variant, Vm};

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
    /// Whether it stands in the body of a function with `@ensures`.
    pub is_ensured: bool,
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
    /// Makes attempts at a function that asks a model, until one is not rejected or no more are
    /// allowed. Gives the effect, such as `started 'git'`, that ruled another one out.
    pub ensure: fn(&mut Vm, &mut dyn Attempt) -> Result<Option<String>>,
}

/// A call of a function with `@ensures`. It keeps its own outcome.
pub trait Attempt {
    /// Runs the body.
    fn run_body(&mut self, vm: &mut Vm);

    /// Tests the result. If a condition does not hold, gives the words that tell a model so.
    fn rejection(&mut self, vm: &mut Vm) -> Option<String>;
}

impl Variant {
    /// The type that it is a variant of.
    pub fn declared(&self) -> Type {
        Type::Declared(Declared { name: self.type_name.clone(), key: Some(self.type_key) })
    }
}

/// A `mut` variable or a cell that a closure has captured, and so can leave something in.
pub struct Captured(Portable);

impl Captured {
    /// How far closures that hold closures are followed.
    const DEPTH: usize = 3;

    /// Those of `function`. Two closures of the same code have theirs in the same order.
    pub fn of(function: &Function) -> Vec<Captured> {
        fn collect(function: &Function, depth: usize, found: &mut Vec<Captured>) {
            for value in function.captures() {
                match value {
                    Value::Function(inner) if depth > 0 => collect(inner, depth - 1, found),
                    _ if matches!(value, Value::Variable(_))
                        || value.as_object::<Cell>().is_some() =>
                    {
                        found.push(Captured(Portable::new(value.clone())));
                    }
                    _ => {}
                }
            }
        }

        let mut found = Vec::new();
        collect(function, Captured::DEPTH, &mut found);
        found
    }

    /// Whether both are the same variable or cell.
    pub fn is(&self, other: &Captured) -> bool {
        match (&*self.0, &*other.0) {
            (Value::Variable(own), Value::Variable(other)) => std::ptr::eq(&**own, &**other),
            (own, other) => own == other,
        }
    }

    /// Its value.
    pub fn get(&self, vm: &mut Vm) -> Result<Value> {
        match &*self.0 {
            Value::Variable(variable) => Ok(vm.variables.get(variable)),
            cell => cell.as_object::<Cell>().expect("it is a variable or a cell").get(vm),
        }
    }

    /// Gives it a value.
    pub fn set(&self, vm: &mut Vm, value: Value) -> Result<()> {
        match &*self.0 {
            Value::Variable(variable) => {
                vm.variables.update(variable, |held| std::mem::replace(held, value));
                Ok(())
            }
            cell => cell.as_object::<Cell>().expect("it is a variable or a cell").set(vm, value),
        }
    }
}
