//! Calling any value with any arguments. Nodes skip this when they know the callee fits.

use std::sync::Arc;

use ecko_check::{Misfit, ParameterKind};
use ecko_syntax::{Location, Span};
use smallvec::SmallVec;

use crate::fast::calls::Checking;
use crate::module::Code;
use crate::tree::{self, Filling, Flow, Space};
use crate::value::Callee;
use crate::{
    Arguments, Capability, Error, Function, Grants, HostFunction, Namespace, Native, Portable,
    Result, Str, Value, Vm,
};

/// The arguments of a script function in the order of its parameters. `None` takes the default.
pub(crate) type Bound = SmallVec<[Option<Value>; 6]>;

/// Arguments that are passed by name.
pub(crate) type Named = Vec<(Str, Value)>;

impl Vm {
    /// Calls `function` with positional arguments.
    #[inline(always)]
    pub fn call<const N: usize>(
        &mut self,
        function: &Function,
        arguments: [Value; N],
    ) -> Result<Value> {
        let mut space = Space::new();
        let mut filling = Filling::new(&mut space);
        arguments.into_iter().for_each(|argument| filling.push(argument));
        self.for_native(
            #[inline(always)]
            |vm, site| vm.call_filled(function, filling, &site),
        )
    }

    /// [`Vm::call`] for arguments that the caller keeps.
    #[inline(always)]
    pub fn call_on<const N: usize>(
        &mut self,
        function: &Function,
        arguments: [&Value; N],
    ) -> Result<Value> {
        #[inline(never)]
        fn call<const N: usize>(
            vm: &mut Vm,
            function: &Function,
            arguments: [&Value; N],
        ) -> Result<Value> {
            vm.call(function, arguments.map(Value::clone))
        }
        if let Some(code) = function.code().filter(|it| it.arity == N && it.engine == self.engine)
            && let Some(result) =
                self.speculate_on(code, Some(function).into(), &Checking, &arguments, |it, _| {
                    Some(it.borrowed())
                })
        {
            return Ok(result);
        }
        call(self, function, arguments)
    }

    /// [`Vm::call`] for any number of arguments.
    pub fn call_with(&mut self, function: &Function, mut arguments: Vec<Value>) -> Result<Value> {
        self.call_taking(function, &mut arguments)
    }

    /// [`Vm::call_with`] that moves the values out of `arguments`.
    pub fn call_taking(&mut self, function: &Function, arguments: &mut [Value]) -> Result<Value> {
        if arguments.len() > Space::ARGUMENTS {
            return self
                .for_native(|vm, site| vm.call_function(function, arguments, Vec::new(), site));
        }
        let mut space = Space::new();
        let mut filling = Filling::new(&mut space);
        arguments.iter_mut().for_each(|argument| filling.push(std::mem::take(argument)));
        self.for_native(|vm, site| vm.call_filled(function, filling, &site))
    }

    /// Calls `function` with positional and named arguments.
    pub fn call_named(
        &mut self,
        function: &Function,
        mut positional: Vec<Value>,
        named: Named,
    ) -> Result<Value> {
        self.for_native(|vm, site| vm.call_function(function, &mut positional, named, site))
    }

    /// Calls whatever `callee` is, or raises if it cannot be called.
    pub fn call_value(&mut self, callee: &Value, mut arguments: Vec<Value>) -> Result<Value> {
        self.for_native(|vm, site| vm.call_any(callee, &mut arguments, Vec::new(), site))
    }

    /// Runs the top level of a module, and gives the value of its last statement.
    pub fn run_module(&mut self, namespace: &Namespace) -> Result<Value> {
        let Some(module) = &namespace.module else { return Ok(Value::Null) };
        self.for_native(|vm, site| tree::run_file(vm, &module.code(None), site))
    }

    /// What the `@tool` attribute of `function` says, if it has one.
    pub fn tool_description(&mut self, function: &Function) -> Result<Option<Str>> {
        let Some(code) = function.code() else { return Ok(None) };
        let description =
            self.for_native(|vm, site| tree::describe_tool(vm, code, function, site))?;
        Some(description).filter(|text| !text.is_null()).map(|text| self.to_text(&text)).transpose()
    }

    /// Runs script code on behalf of a native, which must find its own call as it left it.
    #[inline(always)]
    fn for_native(&mut self, run: impl FnOnce(&mut Vm, Span) -> Flow<Value>) -> Result<Value> {
        let site = self.site;
        let origin = self.origin.is_some().then(|| self.origin.take());
        let result = run(self, site);
        if let Some(origin) = origin {
            self.origin = origin;
        }
        self.site = site;
        result.map_err(|_| self.take_error())
    }

    #[inline(always)]
    pub(crate) fn call_filled(
        &mut self,
        function: &Function,
        mut filling: Filling,
        site: &Span,
    ) -> Flow<Value> {
        match function.code() {
            Some(code) if code.arity == filling.len() && code.engine == self.engine => {
                filling.call(self, code, Some(function).into(), &Checking, site)
            }
            _ => self.call_function(function, filling.values(), Vec::new(), *site),
        }
    }

    pub(crate) fn call_any(
        &mut self,
        callee: &Value,
        positional: &mut [Value],
        named: Named,
        site: Span,
    ) -> Flow<Value> {
        let count = positional.len() + named.len();
        let message = match callee {
            Value::Function(function) => {
                return self.call_function(function, positional, named, site);
            }
            Value::Struct(record) if record.values().is_empty() && count == 0 => {
                return Ok(callee.clone());
            }
            Value::Struct(record) if record.values().is_empty() => {
                wrong_count(&record.variant().name, 0, 0, count)
            }
            _ => format!("Can't call {}", callee.type_name()),
        };
        Err(self.raise(Error::bug(message), site))
    }

    #[inline(never)]
    fn call_function(
        &mut self,
        function: &Function,
        positional: &mut [Value],
        named: Named,
        site: Span,
    ) -> Flow<Value> {
        self.site = site;
        let result = match function.callee() {
            Callee::Script(code) if code.engine != self.engine => {
                Err(Error::bug("this function belongs to another engine"))
            }
            Callee::Script(code) => match bind(code, positional, named) {
                Ok(bound) if code.is_async() => self.start_task(function, bound),
                Ok(bound) => return tree::call_bound(self, code, Some(function), bound, site),
                Err(error) => Err(error),
            },
            Callee::Native { native, origin } => {
                self.call_native(native, origin, positional, named)
            }
            Callee::Host(host) if named.is_empty() => {
                self.step().and_then(|()| self.call_host(host, positional))
            }
            Callee::Host(host) => {
                Err(Error::bug(format!("'{}' takes no named arguments", host.name)))
            }
        };
        result.map_err(|error| self.raise(error, site))
    }

    fn start_task(&mut self, function: &Function, bound: Bound) -> Result<Value> {
        self.step()?;
        let call = Portable::new((function.clone(), bound));
        let task = self.spawn_named(function.name().map(Into::into), move |vm| {
            let (function, bound) = call.into_inner();
            let code = function.code().expect("only script functions are async");
            vm.for_native(|vm, site| tree::call_bound(vm, code, Some(&function), bound, site))
        });
        task.map(Value::from)
    }

    #[inline]
    pub(crate) fn call_host(
        &mut self,
        host: &HostFunction,
        arguments: &mut [Value],
    ) -> Result<Value> {
        if !host.arity.contains(&arguments.len()) {
            return Err(Error::bug(wrong_count(
                &host.name,
                *host.arity.start(),
                *host.arity.end(),
                arguments.len(),
            )));
        }
        self.checkpoint()?;
        self.fuel -= self.native_fuel / 4;
        (host.run)(self, arguments)
    }

    fn call_native(
        &mut self,
        native: &'static Native,
        origin: &Option<Arc<Grants>>,
        positional: &mut [Value],
        named: Named,
    ) -> Result<Value> {
        self.step()?;
        let before = std::mem::replace(&mut self.origin, origin.clone());
        let result = if named.is_empty() && native.takes_directly(positional.len()) {
            self.run_native(native, Arguments { values: positional, omitted: 0 })
        } else {
            arrange(native, positional, named).and_then(|(mut values, omitted)| {
                self.run_native(native, Arguments { values: &mut values, omitted })
            })
        };
        self.origin = before;
        result
    }

    #[inline(always)]
    pub(crate) fn run_native(&mut self, native: &Native, arguments: Arguments) -> Result<Value> {
        if let Some(capability) = native.needs {
            if matches!(capability, Capability::FsRead | Capability::FsWrite | Capability::Env) {
                self.switch_point();
            }
            self.require(capability)?;
            crate::deed::announce_call(native, arguments.values);
        }
        self.checkpoint()?;
        self.fuel -= self.native_fuel;
        (native.run)(self, arguments)
    }

    /// Raises `capability` unless the caller of the running native holds it. What needs one
    /// is an effect, so this also raises if the work is out of time.
    #[inline(never)]
    pub fn require(&self, capability: Capability) -> Result<()> {
        self.check_in_time()?;
        Ok(self.grants().require(capability)?)
    }
}

#[cold]
fn wrong_count(name: &str, least: usize, most: usize, got: usize) -> String {
    match most {
        usize::MAX => format!("'{name}' expects at least {least} argument(s), got {got}"),
        _ if least == most => format!("'{name}' expects {least} argument(s), got {got}"),
        _ => format!("'{name}' expects {least}..{most} argument(s), got {got}"),
    }
}

/// The error for arguments that do not match the parameters called `names`.
#[cold]
fn misfit_error(
    callee: &str,
    names: &[&str],
    misfit: Misfit,
    count: usize,
    named: &Named,
) -> Error {
    Error::bug(match misfit {
        Misfit::TooMany { least, most } => wrong_count(callee, least, most, count),
        Misfit::Unknown { label } => {
            let label = &named[label].0;
            let near =
                ecko_check::nearest(label, names).map(|near| format!(" - did you mean '{near}'?"));
            format!("'{callee}' has no parameter '{label}'{}", near.unwrap_or_default())
        }
        Misfit::Twice { label } => format!("'{callee}' got argument '{}' twice", named[label].0),
        Misfit::Missing { parameter, .. } => {
            format!("'{callee}' is missing required argument '{}'", names[parameter])
        }
    })
}

fn bind(code: &Code, positional: &mut [Value], named: Named) -> Result<Bound> {
    let parameters = code.parameters().iter().map(|(parameter, _)| {
        let kind =
            if parameter.has_default { ParameterKind::Optional } else { ParameterKind::Required };
        (parameter.name.as_str(), kind)
    });
    let labels = named.iter().map(|(label, _)| label.as_str());
    let places = ecko_check::bind(parameters, positional.len(), labels)
        .map_err(|misfit| script_misfit(code, misfit, positional.len(), &named))?;
    let mut bound: Bound = positional.iter_mut().map(|value| Some(std::mem::take(value))).collect();
    bound.resize_with(code.parameters().len(), || None);
    places.into_iter().zip(named).for_each(|(place, (_, value))| bound[place] = Some(value));
    Ok(bound)
}

#[cold]
fn script_misfit(code: &Code, misfit: Misfit, positional: usize, named: &Named) -> Error {
    let parameters = code.parameters();
    let names: Vec<_> = parameters.iter().map(|(parameter, _)| parameter.name.as_str()).collect();
    let error = misfit_error(code.title(), &names, misfit, positional + named.len(), named);
    let (span, text) = match (misfit, parameters.first().zip(parameters.last())) {
        (Misfit::Missing { parameter, .. }, _) => (parameters[parameter].1, "this gets no value"),
        (_, Some(((_, first), (_, last)))) => (first.to(*last), "its parameters"),
        (_, None) => return error,
    };
    error.label(Some(Location { source: code.module().source.clone(), span }), text)
}

/// Lays arguments out as a native reads them: one for each parameter, and then the rest.
pub(crate) fn arrange(
    native: &Native,
    positional: &mut [Value],
    named: Named,
) -> Result<(Vec<Value>, u64)> {
    let parameters = native.signature.parameters.iter().map(|it| (it.name, it.kind));
    let labels = named.iter().map(|(label, _)| label.as_str());
    let places = ecko_check::bind(parameters.clone(), positional.len(), labels)
        .map_err(|misfit| native_misfit(native, misfit, positional, &named))?;

    let most = native.count(&[ParameterKind::Required, ParameterKind::Optional]);
    let mut given = positional.iter_mut().map(std::mem::take);
    let mut bound: Bound = given.by_ref().take(most).map(Some).collect();
    bound.resize_with(parameters.filter(|(_, kind)| *kind != ParameterKind::Rest).count(), || None);
    places.into_iter().zip(named).for_each(|(place, (_, value))| bound[place] = Some(value));
    let omitted =
        bound.iter().enumerate().map(|(at, place)| u64::from(place.is_none()) << at).sum();
    Ok((bound.into_iter().map(Option::unwrap_or_default).chain(given).collect(), omitted))
}

#[cold]
fn native_misfit(native: &Native, misfit: Misfit, positional: &[Value], named: &Named) -> Error {
    let (name, got) = (native.signature.name, positional.len());
    let names: Vec<_> = native.signature.parameters.iter().map(|it| it.name).collect();
    let Misfit::TooMany { most, .. } = misfit else {
        return misfit_error(name, &names, misfit, got, named);
    };
    let plural = if most == 1 { "" } else { "s" };
    let error = match name.contains('.') {
        true => Error::bug(format!("{name} takes at most {most} argument{plural}, got {got}")),
        false => misfit_error(name, &names, misfit, got, named),
    };
    let wants_options =
        native.count(&[ParameterKind::Named]) > 0 && matches!(positional[most], Value::Map(_));
    if wants_options { error.hint("pass options by name, not in a map") } else { error }
}
