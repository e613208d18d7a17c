//! Functions written in Rust. Each is declared once, with `#[native]`; its argument checks,
//! capability, hover text and reference entry all come from that.

use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use ecko_check::{ParameterInfo, ParameterKind, Signature};

use crate::value::Ref;
use crate::{Argument, Capability, Error, Result, Value, Vm};

type Run = fn(&mut Vm, Arguments) -> Result<Value>;

/// A function written in Rust.
pub struct Native {
    /// How it is called, and its documentation.
    pub signature: Signature,
    /// The capability that is checked before each call.
    pub needs: Option<Capability>,
    pub(crate) explains: bool,
    pub(crate) run: Run,
    pub(crate) pure: Option<Pure>,
}

/// A borrowed argument, or a result that points to no block.
#[doc(hidden)]
pub struct Borrowed<'a>(pub(crate) Ref<'a>);

/// Calls a native that has no effects, in registers. `None` leaves it to a general call.
#[derive(Clone, Copy)]
pub(crate) struct Pure {
    pub(crate) one: fn(Borrowed) -> Option<Borrowed<'static>>,
    pub(crate) two: fn(Borrowed, Borrowed) -> Option<Borrowed<'static>>,
}

/// What `#[native]` expands to.
#[doc(hidden)]
impl Native {
    pub const NET: Capability = Capability::Net;
    pub const FSREAD: Capability = Capability::FsRead;
    pub const FSWRITE: Capability = Capability::FsWrite;
    pub const ENV: Capability = Capability::Env;
    pub const EXEC: Capability = Capability::Exec;

    pub const fn new(
        name: &'static str,
        parameters: &'static [ParameterInfo],
        returns: &'static str,
        doc: &'static str,
        run: Run,
    ) -> Native {
        Native {
            signature: Signature { name, parameters, returns, doc },
            needs: None,
            explains: false,
            pure: None,
            run,
        }
    }

    pub const fn needs(self, capability: Capability) -> Native {
        Native { needs: Some(capability), ..self }
    }

    pub const fn pure(
        self,
        one: fn(Borrowed) -> Option<Borrowed<'static>>,
        two: fn(Borrowed, Borrowed) -> Option<Borrowed<'static>>,
    ) -> Native {
        Native { pure: Some(Pure { one, two }), ..self }
    }

    #[inline(always)]
    pub fn call_borrowed(
        &'static self,
        first: Borrowed,
        second: Option<Borrowed>,
        run: impl FnOnce(Reader) -> Result<Value>,
    ) -> Option<Borrowed<'static>> {
        let count = 1 + usize::from(second.is_some());
        let mut values = ManuallyDrop::new([
            first.0.to_value(),
            second.map_or(Value::Null, |second| second.0.to_value()),
        ]);
        let result = run(Arguments { values: &mut values[..count], omitted: 0 }.reader(self));
        let [first, second] = ManuallyDrop::into_inner(values);
        first.discard();
        second.discard();
        let result = result.ok()?.held();
        result.count().is_none().then(|| Borrowed(Ref::plain(result.into_inner())))
    }

    #[inline(always)]
    pub fn run_in_bulk(
        vm: &mut Vm,
        Arguments { values, omitted }: Arguments,
        is_long: impl FnOnce(&[Value]) -> bool,
        run: Run,
    ) -> Result<Value> {
        vm.in_bulk(values, is_long, move |vm, values| run(vm, Arguments { values, omitted }))
    }

    pub fn any_is_bulky(values: &[Value]) -> bool {
        values.iter().any(Value::is_bulky)
    }

    pub const fn explains(self) -> Native {
        Native { explains: true, ..self }
    }

    pub const fn parameter<'a, T: Argument<'a>>(name: &'static str, named: bool) -> ParameterInfo {
        let kind = match (named, T::OPTIONAL) {
            (true, _) => ParameterKind::Named,
            (false, true) => ParameterKind::Optional,
            (false, false) => ParameterKind::Required,
        };
        ParameterInfo { name, kind, accepts: T::ACCEPTS }
    }

    pub const fn rest(name: &'static str) -> ParameterInfo {
        ParameterInfo { name, kind: ParameterKind::Rest, accepts: "Any" }
    }

    #[inline(always)]
    pub fn finish(outcome: impl Outcome) -> Result<Value> {
        outcome.into_result()
    }
}

impl Native {
    /// Its name without the module.
    pub fn short_name(&self) -> &'static str {
        let name = self.signature.name;
        name.rsplit_once('.').map_or(name, |(_, short)| short)
    }

    /// How many parameters are of one of `kinds`.
    pub(crate) fn count(&self, kinds: &[ParameterKind]) -> usize {
        self.signature.parameters.iter().filter(|parameter| kinds.contains(&parameter.kind)).count()
    }

    /// Whether `count` positional arguments are already laid out as [`Arguments`] wants them.
    #[inline]
    pub(crate) fn takes_directly(&self, count: usize) -> bool {
        let parameters = self.signature.parameters;
        let (given, omitted) = parameters.split_at(count.min(parameters.len()));
        omitted.first().is_none_or(|parameter| parameter.kind != ParameterKind::Required)
            && given.iter().all(|parameter| parameter.kind != ParameterKind::Named)
            && (count <= parameters.len()
                || parameters.last().is_some_and(|parameter| parameter.kind == ParameterKind::Rest))
    }
}

/// What a native may return.
pub trait Outcome {
    /// The value, or the error to raise.
    fn into_result(self) -> Result<Value>;
}

impl<T: Into<Value>> Outcome for T {
    #[inline(always)]
    fn into_result(self) -> Result<Value> {
        Ok(self.into())
    }
}

impl<T: Into<Value>> Outcome for Result<T> {
    #[inline(always)]
    fn into_result(self) -> Result<Value> {
        self.map(T::into)
    }
}

/// The arguments of a native, in the order of its parameters. Their count has been checked.
pub struct Arguments<'a> {
    pub(crate) values: &'a mut [Value],
    /// A bit for each place in `values` that only fills a gap before a later argument.
    pub(crate) omitted: u64,
}

impl<'a> Arguments<'a> {
    #[doc(hidden)]
    #[inline(always)]
    pub fn reader(self, native: &'static Native) -> Reader<'a> {
        Reader { values: self.values.iter_mut(), omitted: self.omitted, position: 0, native }
    }
}

/// Converts the arguments of a native one by one.
#[doc(hidden)]
pub struct Reader<'a> {
    values: std::slice::IterMut<'a, Value>,
    omitted: u64,
    position: usize,
    native: &'static Native,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn next_as<T: Argument<'a>>(&mut self) -> Result<T> {
        let position = self.position;
        self.position += 1;
        match self.values.next().filter(|_| !T::OPTIONAL || self.omitted >> position & 1 == 0) {
            Some(value) => T::take(value).map_err(|got| self.native.mismatch(position, got)),
            None => Ok(T::omitted().expect("the count of arguments was checked")),
        }
    }

    #[inline(always)]
    pub fn rest(self) -> &'a [Value] {
        self.values.into_slice()
    }
}

impl Native {
    #[cold]
    fn mismatch(&self, position: usize, got: &Value) -> Error {
        let Signature { name, parameters, .. } = self.signature;
        let ParameterInfo { name: parameter, accepts, .. } = parameters[position];
        let not_an_int = Some(got).filter(|_| matches!(accepts, "Int" | "Count" | "Millis"));
        let (accepts, got) = match (accepts, got) {
            ("Count" | "Millis", Value::Int(number)) => ("an Int of 0 or more", number.to_string()),
            ("Count", _) => ("Int", got.type_name().into()),
            ("Millis", _) => ("Int milliseconds", got.type_name().into()),
            ("Seq", _) => ("a list or range", got.type_name().into()),
            ("Data", _) => ("String or Bytes", got.type_name().into()),
            _ => (accepts, got.type_name().into()),
        };
        let advice = crate::ops::secret_advice(&[&got]);
        let error = Error::bug(format!(
            "parameter `{parameter}` of `{name}` expects {accepts}, got {got}{advice}"
        ));
        not_an_int.into_iter().fold(error, Error::in_place_of_int)
    }
}

/// A module that scripts import by name, such as `std.math`.
pub struct NativeModule {
    /// What follows `import`.
    pub name: &'static str,
    /// Markdown for the reference.
    pub doc: &'static str,
    /// Its natives, in groups. One whose name starts with `_` is seen by `source` only.
    pub natives: &'static [&'static [&'static Native]],
    /// Its constants.
    pub constants: &'static [(&'static str, f64)],
    /// Gives members that depend on the run, at the first import. The checks then know no member.
    pub values: Option<fn(&crate::Runtime) -> Result<crate::Map>>,
    /// The part written in Ecko, if any. It sees the natives as builtins, and its exports are added.
    pub source: Option<&'static str>,
}

impl NativeModule {
    /// A module of natives only.
    pub const fn new(
        name: &'static str,
        doc: &'static str,
        natives: &'static [&'static [&'static Native]],
    ) -> NativeModule {
        NativeModule { name, doc, natives, constants: &[], values: None, source: None }
    }

    /// Every native, hidden ones included.
    pub fn all_natives(&self) -> impl Iterator<Item = &'static Native> + use<> {
        self.natives.iter().copied().flatten().copied()
    }
}

/// The natives that are in scope everywhere.
pub struct Builtins {
    groups: &'static [&'static [&'static Native]],
    by_name: OnceLock<HashMap<&'static str, &'static Native, foldhash::fast::FixedState>>,
}

impl Builtins {
    /// `groups` should include those of [`builtins`](crate::builtins).
    pub const fn new(groups: &'static [&'static [&'static Native]]) -> Builtins {
        Builtins { groups, by_name: OnceLock::new() }
    }

    /// Every builtin.
    pub fn iter(&self) -> impl Iterator<Item = &'static Native> + use<> {
        self.groups.iter().copied().flatten().copied()
    }

    /// The builtin called `name`.
    pub fn get(&self, name: &str) -> Option<&'static Native> {
        let index = || self.iter().map(|native| (native.signature.name, native)).collect();
        self.by_name.get_or_init(index).get(name).copied()
    }
}
