//! Calls from the host into a script.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use ecko_eval::{Namespace, Runtime, Vm};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::convert::{self, Raw};
use crate::kept::Kept;
use crate::{Error, Function, Result, Value};

/// What [`Engine::call`](crate::Engine::call) can call: a name or a [`Function`].
pub trait Callee {
    #[doc(hidden)]
    fn call<T: DeserializeOwned>(
        self,
        vm: &mut Vm,
        names: &Namespace,
        arguments: impl Arguments,
    ) -> Result<T>;
}

impl Callee for &Function {
    #[inline]
    fn call<T: DeserializeOwned>(
        self,
        vm: &mut Vm,
        _: &Namespace,
        arguments: impl Arguments,
    ) -> Result<T> {
        call(vm, self.raw(), arguments)
    }
}

impl Callee for &str {
    #[inline]
    fn call<T: DeserializeOwned>(
        self,
        vm: &mut Vm,
        names: &Namespace,
        arguments: impl Arguments,
    ) -> Result<T> {
        let function = function_named(vm, names, self)?;
        call(vm, &function, arguments)
    }
}

impl Callee for &String {
    fn call<T: DeserializeOwned>(
        self,
        vm: &mut Vm,
        names: &Namespace,
        arguments: impl Arguments,
    ) -> Result<T> {
        self.as_str().call(vm, names, arguments)
    }
}

#[inline]
pub(crate) fn look_up(vm: &Vm, names: &Namespace, name: &str) -> Result<Raw> {
    names.value_of(name, vm).ok_or_else(|| Error::undefined(name, names.names()))
}

#[inline]
pub(crate) fn function_named(
    vm: &Vm,
    names: &Namespace,
    name: &str,
) -> Result<ecko_eval::Function> {
    match look_up(vm, names, name)? {
        Raw::Function(function) => Ok(function),
        other => {
            let mismatch = convert::Mismatch::expected("Fn", &other);
            Err(Error::mismatch(&mismatch, format_args!("`{name}`")))
        }
    }
}

#[inline]
fn call<T: DeserializeOwned>(
    vm: &mut Vm,
    function: &ecko_eval::Function,
    arguments: impl Arguments,
) -> Result<T> {
    let result = awaited(function, arguments.pass(vm, function)?, vm)?;
    read_result(vm.runtime(), &result, function)
}

/// What a call of `function` gave, or if that is its task, what the task gives.
#[inline]
pub(crate) fn awaited(function: &ecko_eval::Function, result: Raw, vm: &mut Vm) -> Result<Raw> {
    if function.is_async() {
        return vm.wait_for(result).map_err(|error| Error::of_run(error, vm));
    }
    Ok(result)
}

#[inline]
pub(crate) fn read_result<T: DeserializeOwned>(
    runtime: &Arc<Runtime>,
    result: &Raw,
    function: &(impl Titled + ?Sized),
) -> Result<T> {
    convert::read(Some(runtime), result).map_err(|mismatch| {
        Error::mismatch(&mismatch, format_args!("the result of `{}`", function.title()))
    })
}

/// A run that ends late, or after an interrupt, has failed, even if it took no step since.
#[inline]
pub(crate) fn in_time<T>(result: T, vm: &Vm) -> Result<T> {
    vm.check_in_time().map(|()| result).map_err(|error| Error::of_run(error, vm))
}

/// A function or its name. Finding the name is left until a message needs it.
pub(crate) trait Titled {
    fn title(&self) -> &str;
}

impl Titled for ecko_eval::Function {
    fn title(&self) -> &str {
        self.name().unwrap_or("<fn>")
    }
}

impl Titled for str {
    fn title(&self) -> &str {
        self
    }
}

/// The arguments of a call: a tuple of up to eight serde values, such as `()`, `(1,)` or
/// `(&order, "eur")`, or a slice of [`Value`]s.
#[diagnostic::on_unimplemented(note = "arguments are a tuple of serde values; one is `(x,)`")]
pub trait Arguments {
    #[doc(hidden)]
    fn pass(self, vm: &mut Vm, function: &ecko_eval::Function) -> Result<Raw>;

    #[doc(hidden)]
    fn write(self, runtime: &Arc<Runtime>, function: &str) -> Result<Vec<Raw>>;
}

#[inline]
fn argument(
    runtime: &Arc<Runtime>,
    function: &(impl Titled + ?Sized),
    position: usize,
    value: &impl Serialize,
) -> Result<Raw> {
    convert::write(Some(runtime), value).map_err(|mismatch| {
        let subject = format_args!("argument {} of `{}`", position + 1, function.title());
        Error::mismatch(&mismatch, subject)
    })
}

macro_rules! tuples {
    ($(($($kind:ident $position:tt),*))*) => {$(
        impl<$($kind: Serialize),*> Arguments for ($($kind,)*) {
            #[inline]
            fn pass(self, vm: &mut Vm, function: &ecko_eval::Function) -> Result<Raw> {
                let arguments = [$(argument(vm.runtime(), function, $position, &self.$position)?),*];
                vm.call(function, arguments).map_err(|error| Error::of_run(error, vm))
            }

            #[allow(unused_variables)]
            fn write(self, runtime: &Arc<Runtime>, function: &str) -> Result<Vec<Raw>> {
                Ok(vec![$(argument(runtime, function, $position, &self.$position)?),*])
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

impl Arguments for &[Value] {
    fn pass(self, vm: &mut Vm, function: &ecko_eval::Function) -> Result<Raw> {
        let arguments = self.write(vm.runtime(), function.title())?;
        vm.call_with(function, arguments).map_err(|error| Error::of_run(error, vm))
    }

    fn write(self, runtime: &Arc<Runtime>, function: &str) -> Result<Vec<Raw>> {
        self.iter().enumerate().map(|(at, value)| argument(runtime, function, at, value)).collect()
    }
}

/// The run that has called a function of the host.
pub struct Caller<'a> {
    pub(crate) vm: RefCell<&'a mut Vm>,
    callback_failed: Cell<bool>,
}

impl<'a> Caller<'a> {
    #[inline]
    pub(crate) fn new(vm: &'a mut Vm) -> Caller<'a> {
        Caller { vm: RefCell::new(vm), callback_failed: Cell::new(false) }
    }

    /// Raises again whatever stopped a callback, in case the host's function swallowed it.
    #[inline]
    pub(crate) fn resume(&self) -> ecko_eval::Result<()> {
        if self.callback_failed.get() { self.vm.borrow().poll() } else { Ok(()) }
    }
}

/// A parameter through which a host's function takes a script's function, to call before it returns.
/// The calls are part of the run that is under way, and count towards its limits.
///
/// A closure cannot be suspended, so in an async call one that takes a `Callback` runs on a thread
/// of its own, away from the executor.
///
/// ```
/// use ecko::{Callback, Engine};
///
/// let mut engine = Engine::new();
/// engine.define("twice", |step: Callback, start: i64| {
///     let once: i64 = step.call((start,))?;
///     step.call::<i64>((once,))
/// });
/// assert_eq!(engine.eval::<i64>("twice(fn(n) n * 3, 2)")?, 18);
/// # Ok::<(), ecko::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Callback<'a> {
    pub(crate) caller: &'a Caller<'a>,
    pub(crate) function: &'a ecko_eval::Function,
}

impl Callback<'_> {
    /// Calls it. An error that is passed on with `?` reaches the script as it was thrown.
    #[inline]
    pub fn call<T: DeserializeOwned>(&self, arguments: impl Arguments) -> Result<T> {
        call(&mut self.caller.vm.borrow_mut(), self.function, arguments)
            .inspect_err(|_| self.caller.callback_failed.set(true))
    }

    /// The same function, for the host to keep.
    pub fn keep(&self) -> Function {
        let origin = Arc::downgrade(self.caller.vm.borrow().runtime());
        Function(Value(Kept::new(self.function.clone().into(), origin)))
    }
}
