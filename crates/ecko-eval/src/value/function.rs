//! Function values.

use std::sync::Arc;

use ecow::EcoString;

use super::Value;
use crate::heap::Array;
use crate::module::{Code, OwnedCode};
use crate::{Error, Grants, Native, Result, Type, Variant, Vm};

type HostRun = dyn Fn(&mut Vm, &mut [Value]) -> Result<Value> + Send + Sync;

/// A Rust closure that scripts can call, with positional arguments only.
pub struct HostFunction {
    /// Its name in messages.
    pub name: EcoString,
    /// The fewest and the most arguments that it takes. The count is checked before `run`.
    pub arity: std::ops::RangeInclusive<usize>,
    /// The closure.
    pub run: Box<HostRun>,
}

#[derive(Clone)]
pub(crate) enum Callee {
    Script(OwnedCode),
    /// `origin` is set when a package named the native, and limits it wherever it is called.
    Native {
        native: &'static Native,
        origin: Option<Arc<Grants>>,
    },
    Host(Arc<HostFunction>),
}

/// A parameter of a script function, or a field of a constructor.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its name.
    pub name: EcoString,
    /// Its annotation.
    pub annotation: Option<Type>,
    /// Whether a call may leave it out.
    pub has_default: bool,
    /// The `##` comment above it.
    pub description: Option<String>,
}

/// Anything that can be called, with the variables that it captured.
#[derive(Clone)]
#[repr(transparent)]
pub struct Function(pub(crate) Array<Callee, Value>);

impl Function {
    pub(crate) fn new(callee: Callee) -> Function {
        Function(Array::build(callee, 0, |_| {}))
    }

    #[inline(always)]
    pub(crate) fn callee(&self) -> &Callee {
        self.0.head()
    }

    #[inline(always)]
    pub(crate) fn code(&self) -> Option<&Code> {
        if let Callee::Script(code) = self.callee() { Some(code) } else { None }
    }

    #[inline(always)]
    pub(crate) fn captures(&self) -> &[Value] {
        self.0.items()
    }

    /// Its name, unless it is a lambda.
    pub fn name(&self) -> Option<&str> {
        match self.callee() {
            Callee::Script(code) => code.name(),
            Callee::Native { native, .. } => Some(native.signature.name),
            Callee::Host(host) => Some(&host.name),
        }
    }

    /// Whether calling it starts a task.
    #[inline]
    pub fn is_async(&self) -> bool {
        self.code().is_some_and(Code::is_async)
    }

    /// Raises if this is an `async fn`, which the builtin called `user` cannot work with.
    #[inline]
    pub fn require_sync(&self, user: &str) -> Result<()> {
        if self.is_async() {
            return Err(Error::bug(format!("`{user}` can't take an async function"))
                .hint("start the tasks with map, then await them"));
        }
        Ok(())
    }

    /// The parameters of a script function or constructor. `None` for one written in Rust.
    pub fn parameters(&self) -> Option<Vec<Parameter>> {
        Some(self.code()?.parameters().iter().map(|(parameter, _)| parameter.clone()).collect())
    }

    /// The variant that it makes, if it is a constructor.
    pub fn variant(&self) -> Option<&Variant> {
        self.code()?.variant.as_deref()
    }

    /// Identity. A declared function is made anew where it is named, so it is known by its code.
    pub(crate) fn is(&self, other: &Function) -> bool {
        let same_captures = || {
            let mut pairs = self.captures().iter().zip(other.captures());
            pairs.all(|(a, b)| a.shares_block_with(b) || a.count().is_none() && a == b)
        };
        self.0.address() == other.0.address()
            || match (self.callee(), other.callee()) {
                (Callee::Script(a), Callee::Script(b)) => {
                    std::ptr::eq::<Code>(&**a, &**b) && a.name().is_some() && same_captures()
                }
                (Callee::Native { native: a, .. }, Callee::Native { native: b, .. }) => {
                    std::ptr::eq(*a, *b)
                }
                (Callee::Host(a), Callee::Host(b)) => Arc::ptr_eq(a, b),
                _ => false,
            }
    }
}

impl From<HostFunction> for Function {
    fn from(host: HostFunction) -> Function {
        Function::from(Arc::new(host))
    }
}

impl From<Arc<HostFunction>> for Function {
    fn from(host: Arc<HostFunction>) -> Function {
        Function::new(Callee::Host(host))
    }
}

impl From<&'static Native> for Function {
    fn from(native: &'static Native) -> Function {
        Function::new(Callee::Native { native, origin: None })
    }
}
