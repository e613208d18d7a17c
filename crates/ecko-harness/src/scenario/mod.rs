//! `*.scenario.yaml`: tests that are written as data. Each scenario is a case.

mod judge;
mod node;
mod read;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use ecko::{Engine, Script, Source};
use ecko_ai::Target;
use ecko_events::event::{Failure, Note};
use ecko_stdlib::{decode_yaml, encode_json};

use self::judge::place;
use self::node::{Fault, Lines, Node};
use self::read::{Feature, Fixtures, Scenario, Step};
use crate::case::Case;
use crate::door::{Error, Function, HostFunction, Map, Portable, Result, Value, Vm};
use crate::doubles::fixture::Fixture;
use crate::scopes::{CaseOptions, Plan};
use crate::session::Session;

/// A scenario file, and the script through which it gets its module.
pub(crate) type Suite = Result<(Feature, Arc<Source>), Fault>;

/// Reads the scenario file at `path`, which messages call `name`. Nothing runs.
pub(crate) fn read(engine: &mut Engine, name: &str, path: &Path) -> Suite {
    let feature = (engine.compile(name, ""))
        .and_then(|nothing| engine.run_with(&nothing, |vm, _| Ok(load(vm, path))))
        .map_err(|error| Fault { line: 1, message: error.to_string() })??;
    // The import stands on the line of `module:`, which is where its errors belong.
    let blank = "\n".repeat(feature.module_line.saturating_sub(1));
    let import = format!(r#"{blank}import r"""{}""" as subject; subject"#, feature.module);
    Ok((feature, Source::new(name, &import)))
}

/// Runs the scenario file of `session`, unless it or its module has a mistake.
pub(crate) fn run(engine: &mut Engine, session: &Arc<Session>, suite: Suite) -> ecko::Result<()> {
    let (feature, import) = match suite {
        Ok(suite) => suite,
        Err(Fault { line, message }) => {
            session
                .fail_file(Failure { place: Some(place(session, line)), ..Failure::new(message) });
            session.refuse(&[]);
            return Ok(());
        }
    };
    let script = engine.compile_source(import, Some(session.path()))?;
    engine.run_with(&script, |vm, import| {
        session.run(vm, |vm| {
            let module = Portable::new(import(vm)?);
            let (name, own) = (feature.name.clone(), session.clone());
            let cases = function(move |vm| declare(vm, &own, &module, &feature));
            match name {
                Some(name) => session.group(vm, &name, Vec::new(), &cases).map(Value::from),
                None => vm.call(&cases, []),
            }
        });
        Ok(())
    })
}

/// The script through which the scenario file at `path` gets its module. Nothing runs.
pub(crate) fn compile(engine: &mut Engine, path: &Path) -> Option<Script> {
    let (_, import) = read(engine, "", path).ok()?;
    engine.compile_source(import, Some(path)).ok()
}

fn function(body: impl Fn(&mut Vm) -> Result<()> + Send + Sync + 'static) -> Function {
    let run = Box::new(move |vm: &mut Vm, _: &mut [Value]| body(vm).map(Value::from));
    HostFunction { name: "scenario".into(), arity: 0..=0, run }.into()
}

fn declare(
    vm: &mut Vm,
    session: &Arc<Session>,
    module: &Portable,
    feature: &Feature,
) -> Result<()> {
    feature.scenarios.iter().try_for_each(|scenario| {
        let options =
            &CaseOptions { place: Some(place(session, scenario.line)), ..CaseOptions::default() };
        let (module, shared, own) = (module.clone(), feature.fixtures.clone(), scenario.clone());
        let body = &function(move |vm| play(vm, &module, &shared, &own));
        session.case(vm, Plan { name: scenario.name.clone(), body, row: None, options })
    })
}

fn load(vm: &mut Vm, path: &Path) -> Result<Feature, Fault> {
    let unreadable = |message| Fault { line: 1, message };
    let bytes = fs::read(path).map_err(|error| unreadable(format!("cannot read it: {error}")))?;
    let source = Source::decode("", &bytes).map_err(|diagnostic| unreadable(diagnostic.message))?;
    let document = decode_yaml(vm, "not valid YAML", source.text()).map_err(|error| {
        let line = error.field("line").and_then(Value::as_int).unwrap_or(1);
        Fault { line: line as usize, message: error.message() }
    })?;
    read::feature(vm, &Node::root(&document, &Lines::of(source.text())))
}

/// Holds the test process in a directory until it is dropped.
struct Visit {
    from: PathBuf,
}

impl Visit {
    fn begin(case: &Case, fixtures: [&Fixtures; 2]) -> std::io::Result<Visit> {
        let visit = Visit { from: env::current_dir()? };
        env::set_current_dir(case.temp_dir()?)?;
        for (path, text) in fixtures.iter().flat_map(|fixtures| &fixtures.files) {
            fs::create_dir_all(path.with_file_name(""))?;
            fs::write(path, text)?;
        }
        Ok(visit)
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        _ = env::set_current_dir(&self.from);
    }
}

fn play(vm: &mut Vm, module: &Value, shared: &Fixtures, scenario: &Scenario) -> Result<()> {
    let case = Case::required(vm, "scenario")?;
    let _visit = Visit::begin(&case, [shared, &scenario.fixtures]).map_err(|error| {
        Error::new("fs", format!("can't set up the scenario's directory: {error}"))
    })?;
    case.add_fixture(Arc::new(Fixture::Sealed));
    // The latest double wins, and in a list that should be the first.
    for (fixtures, is_own) in [(shared, false), (&scenario.fixtures, true)] {
        for (stub, line) in fixtures.stubs.iter().rev() {
            case.add_stub(stub.renewed(), is_own.then(|| place(&case.session, *line)));
        }
        fixtures.side_effects.iter().rev().for_each(|fixture| case.add_fixture(fixture.clone()));
    }
    if let Some(given) = &scenario.given {
        case.narrate(|| Note::Remark(format!("given {given}")));
    }

    let (mut locals, mut thrown) = (Map::new(), None);
    for step in &scenario.steps {
        // A step that cannot even begin is a mistake in the scenario, not the failure it expects.
        let (function, arguments) = match prepare(vm, module, step, &locals) {
            Ok(call) => call,
            Err(error) => {
                case.fail(Failure {
                    place: Some(place(&case.session, step.line)),
                    ..Failure::new(error.message())
                });
                return Ok(());
            }
        };
        match vm.call_with(&function, arguments).and_then(|result| vm.wait_for(result)) {
            Ok(result) => {
                step.result.iter().for_each(|name| locals.insert(name.as_str(), result.clone()))
            }
            Err(error) if error.stop().is_some() => return Err(error),
            Err(error) => {
                locals.insert("error", error.value().clone());
                thrown = Some(error);
                break;
            }
        }
    }
    judge::judge(vm, &case, scenario, &locals, thrown)
}

fn prepare(
    vm: &mut Vm,
    module: &Value,
    step: &Step,
    locals: &Map,
) -> Result<(Function, Vec<Value>)> {
    let name = &step.function;
    let Some(Value::Function(function)) = judge::follow(vm, module, name) else {
        return Err(Error::bug(format!("the module exports no function `{name}`")));
    };
    let parameters = function.parameters().unwrap_or_default();
    let required = parameters.iter().filter(|parameter| !parameter.has_default).count();
    if function.parameters().is_some()
        && !(required..=parameters.len()).contains(&step.arguments.len())
    {
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        return Err(Error::bug(format!(
            "`{name}` takes ({}), but `args` has {}",
            names.join(", "),
            step.arguments.len()
        )));
    }
    let mut arguments = Vec::new();
    for (index, written) in step.arguments.iter().enumerate() {
        let reference = written.as_str().and_then(|text| text.strip_prefix('$'));
        let argument = match reference
            .filter(|path| path.split('.').next().is_some_and(|name| locals.get(name).is_some()))
        {
            Some(path) => judge::follow(vm, &locals.clone().into(), path)
                .ok_or_else(|| Error::bug(format!("there is no `{path}`")))?,
            None => written.clone(),
        };
        // YAML has no records or variants, so they are made the way that they are from a reply.
        arguments.push(
            match parameters.get(index).and_then(|parameter| parameter.annotation.as_ref()) {
                Some(kind) if !kind.accepts(&argument) => {
                    let json = encode_json(vm, name, &argument, false)?;
                    let misfit = |_| {
                        Error::bug(format!(
                            "`{name}` takes {kind} as argument {}, got {}",
                            index + 1,
                            argument.brief()
                        ))
                    };
                    Target::of_type(vm, kind)?.coerce(vm, &json)?.map_err(misfit)?
                }
                _ => argument,
            },
        );
    }
    Ok((function, arguments))
}
