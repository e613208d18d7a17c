//! Rust closures as a script's functions.
//!
//! Every trait here has a `Kind` parameter that the compiler infers. It only keeps apart
//! implementations that would otherwise be taken to overlap.

use std::fmt::Display;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ecko_eval::{HostFunction, Vm};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Callback;
use crate::call::Caller;
use crate::convert::{self, Mismatch, Raw};
use crate::declaration::RustTypes;
use crate::error::{HOST_KIND, panicked, raise, raise_kept};

type Raised<T> = ecko_eval::Result<T>;

pub struct Data;
pub struct Borrowed;
pub struct Fallible;
pub struct Boxed;
pub struct Sendable;

/// A parameter type of a [`HostFn`]: a [`Callback`], an `Option` of one, or any serde type that
/// owns its data, so `String` and not `&str`.
pub trait Parameter<Kind> {
    #[doc(hidden)]
    type Read<'a>;

    #[doc(hidden)]
    const CALLS_BACK: bool = false;

    #[doc(hidden)]
    fn is_optional() -> bool {
        false
    }

    #[doc(hidden)]
    fn read<'a>(caller: &'a Caller<'a>, value: &'a Raw) -> Result<Self::Read<'a>, Mismatch>;
}

impl<T: DeserializeOwned> Parameter<Data> for T {
    type Read<'a> = T;

    fn is_optional() -> bool {
        convert::is_option::<T>()
    }

    #[inline]
    fn read(caller: &Caller, value: &Raw) -> Result<T, Mismatch> {
        convert::read(Some(caller.vm.borrow().runtime()), value)
    }
}

impl Parameter<Borrowed> for Callback<'_> {
    type Read<'a> = Callback<'a>;
    const CALLS_BACK: bool = true;

    #[inline]
    fn read<'a>(caller: &'a Caller<'a>, value: &'a Raw) -> Result<Callback<'a>, Mismatch> {
        let Raw::Function(function) = value else { return Err(Mismatch::expected("Fn", value)) };
        Ok(Callback { caller, function })
    }
}

impl Parameter<Borrowed> for Option<Callback<'_>> {
    type Read<'a> = Option<Callback<'a>>;
    const CALLS_BACK: bool = true;

    fn is_optional() -> bool {
        true
    }

    #[inline]
    fn read<'a>(caller: &'a Caller<'a>, value: &'a Raw) -> Result<Self::Read<'a>, Mismatch> {
        (!value.is_null()).then(|| Callback::read(caller, value)).transpose()
    }
}

/// What a [`HostFn`] can return: any serde type, or a `Result` of one, whose `Err` is thrown.
///
/// | The error is | `catch` receives |
/// |---|---|
/// | a string, any [`std::error::Error`], a boxed one or `anyhow::Error` | `{ kind: "host", message }` |
/// | an [`Error`](crate::Error) from a [`Callback`] or from [`Error::throw`](crate::Error::throw) | what was thrown |
/// | any other serde type | that value |
///
/// An error type that is both a `std::error::Error` and `Serialize` could mean either, so it does
/// not compile: choose with `map_err(Error::new)` or `map_err(Error::throw)`.
pub trait Returned<Kind> {
    #[doc(hidden)]
    fn finish(self, vm: &Vm, name: &str) -> Raised<Raw>;
}

impl<T: Serialize> Returned<Data> for T {
    #[inline]
    fn finish(self, vm: &Vm, name: &str) -> Raised<Raw> {
        match convert::write_outcome(vm.runtime(), &self) {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(Raw::Str(message))) => Err(ecko_eval::Error::new(HOST_KIND, message)),
            Ok(Err(value)) => Err(ecko_eval::Error::throw(value)),
            Err(mismatch) => Err(misfit(&mismatch, format_args!("the result of `{name}`"))),
        }
    }
}

impl<T: Serialize, E: std::error::Error + 'static> Returned<Fallible> for Result<T, E> {
    #[inline]
    fn finish(self, vm: &Vm, name: &str) -> Raised<Raw> {
        self.map_err(|error| raise(vm, &error))?.finish(vm, name)
    }
}

impl<T: Serialize, E: Deref<Target = dyn std::error::Error>> Returned<Boxed> for Result<T, E> {
    #[inline]
    fn finish(self, vm: &Vm, name: &str) -> Raised<Raw> {
        self.map_err(|error| raise(vm, &*error))?.finish(vm, name)
    }
}

/// For `anyhow::Error` and `Box<dyn Error + Send + Sync>`.
impl<T: Serialize, E> Returned<Sendable> for Result<T, E>
where
    E: Deref<Target = dyn std::error::Error + Send + Sync> + Send + Sync + 'static,
{
    #[inline]
    fn finish(self, vm: &Vm, name: &str) -> Raised<Raw> {
        self.map_err(|error| raise_kept(vm, error))?.finish(vm, name)
    }
}

#[cold]
fn misfit(mismatch: &Mismatch, subject: impl Display) -> ecko_eval::Error {
    ecko_eval::Error::bug(mismatch.about(subject))
}

/// A closure or function that scripts can call: it has up to eight [`Parameter`]s, and its result
/// is [`Returned`], or a [future](crate::Outcome) of that.
///
/// A script may leave out the `Option`s at the end. Tasks can call it from several threads at once,
/// which is why it is `Fn + Send + Sync`. If it panics, the script gets an error of kind `bug`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be called from Ecko",
    note = "each parameter needs a type: `Callback`, or an owned serde type such as `String`",
    note = "the result must be a serde type or a `Result` of one"
)]
pub trait HostFn<Kind>: Send + Sync + 'static {
    #[doc(hidden)]
    fn into_function(self, name: &str) -> HostFunction;

    #[doc(hidden)]
    fn rust_types() -> RustTypes {
        RustTypes::default()
    }
}

#[inline]
fn parameter<'a, P: Parameter<Kind>, Kind>(
    caller: &'a Caller<'a>,
    name: &str,
    position: usize,
    value: &'a Raw,
) -> Raised<P::Read<'a>> {
    P::read(caller, value)
        .map_err(|mismatch| misfit(&mismatch, crate::host_type::argument_title(name, position)))
}

fn function(
    name: &str,
    optional: &[bool],
    run: impl Fn(&mut Vm, &[Raw], &str) -> Raised<Raw> + Send + Sync + 'static,
) -> HostFunction {
    let least = optional.iter().rposition(|optional| !optional).map_or(0, |last| last + 1);
    let title = name.to_owned();
    HostFunction {
        name: name.into(),
        arity: least..=optional.len(),
        run: Box::new(move |vm, arguments| {
            ecko_eval::Deed::Host(&title, arguments).announce();
            catch_unwind(AssertUnwindSafe(|| run(vm, arguments, &title)))
                .unwrap_or_else(|payload| Err(panicked(&title, payload)))
        }),
    }
}

macro_rules! closures {
    ($(($($parameter:ident $kind:ident $position:literal),*))*) => {$(
        // The first `Fn` bound infers the parameter types, and the second lets them borrow.
        impl<Run, R, RK, $($parameter, $kind),*> HostFn<(R, RK, $($parameter, $kind),*)> for Run
        where
            Run: Fn($($parameter),*) -> R + for<'a> Fn($($parameter::Read<'a>),*) -> R,
            Run: Send + Sync + 'static,
            R: crate::Outcome<RK>,
            $($parameter: Parameter<$kind>,)*
        {
            fn rust_types() -> RustTypes {
                RustTypes::of::<R::Output>(&[$(std::any::type_name::<$parameter>()),*])
            }

            #[allow(non_snake_case, unused_variables, clippy::too_many_arguments)]
            fn into_function(self, name: &str) -> HostFunction {
                #[inline(always)]
                fn apply<R, $($parameter),*>(
                    run: &impl Fn($($parameter),*) -> R,
                    $($parameter: $parameter),*
                ) -> R {
                    run($($parameter),*)
                }

                let run = move |vm: &mut Vm, arguments: &[Raw], name: &str| {
                    let (caller, omitted) = (Caller::new(&mut *vm), Raw::Null);
                    $(
                        let value = arguments.get($position).unwrap_or(&omitted);
                        let $parameter = parameter::<$parameter, $kind>(&caller, name, $position, value)?;
                    )*
                    caller.vm.borrow().check_in_time()?;
                    let result: R = apply::<R, $($parameter::Read<'_>),*>(&self, $($parameter),*);
                    caller.resume()?;
                    result.resolve(&mut caller.vm.borrow_mut(), name)
                };
                function(name, &[$($parameter::is_optional()),*], move |vm, arguments, name| {
                    // The closure's frame must not be suspended, since it may be tied to its thread.
                    match false $(|| $parameter::CALLS_BACK)* {
                        true => vm.off_executor(|vm| run(vm, arguments, name)),
                        false => run(vm, arguments, name),
                    }
                })
            }
        }
    )*};
}

closures! {
    ()
    (A AK 0)
    (A AK 0, B BK 1)
    (A AK 0, B BK 1, C CK 2)
    (A AK 0, B BK 1, C CK 2, D DK 3)
    (A AK 0, B BK 1, C CK 2, D DK 3, E EK 4)
    (A AK 0, B BK 1, C CK 2, D DK 3, E EK 4, F FK 5)
    (A AK 0, B BK 1, C CK 2, D DK 3, E EK 4, F FK 5, G GK 6)
    (A AK 0, B BK 1, C CK 2, D DK 3, E EK 4, F FK 5, G GK 6, H HK 7)
}
