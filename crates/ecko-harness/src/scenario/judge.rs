//! The `then` of a scenario. Every expectation is looked at, whatever came of the ones before it.

use ecko_events::event::{Failure, Note, Place};

use super::read::{Expectation, Scenario, Test};
use crate::case::Case;
use crate::compare;
use crate::door::{Error, List, Map, Result, Value, Vm};
use crate::session::Session;

pub(super) fn judge(
    vm: &Vm,
    case: &Case,
    scenario: &Scenario,
    locals: &Map,
    thrown: Option<Error>,
) -> Result<()> {
    let status = |failed| if failed { "failure" } else { "done" };
    let (expected, actual) = (status(scenario.expects_failure), status(thrown.is_some()));
    case.narrate(|| Note::check("status", expected, actual, expected == actual));
    for (name, value) in locals.iter() {
        case.narrate(|| Note::value(name, &value.inspect()));
    }
    match thrown {
        // What was to follow has not happened, so there is no more to learn.
        Some(error) if !scenario.expects_failure => return Err(error),
        None if scenario.expects_failure => {
            case.fail(Failure::new("expected a failure, but every step was done"))
        }
        _ => {}
    }
    let locals = Value::from(locals.clone());
    for expectation in &scenario.locals {
        check(case, expectation, follow(vm, &locals, &expectation.subject));
    }
    for expectation in &scenario.files {
        let path = std::path::Path::new(&expectation.subject);
        let text = match expectation.test {
            Test::Exists(_) => Some(path.exists().into()),
            _ => std::fs::read(path)
                .ok()
                .map(|bytes| String::from_utf8_lossy(&bytes).as_ref().into()),
        };
        check(case, expectation, text);
    }
    Ok(())
}

/// What a path such as `ticket.tags.0` leads to.
pub(super) fn follow(vm: &Vm, root: &Value, path: &str) -> Option<Value> {
    path.split('.').try_fold(root.clone(), |value, step| match &value {
        Value::List(list) => list.get(step.parse::<usize>().ok()?).cloned(),
        Value::Map(map) => map.get(step).cloned(),
        Value::Struct(record) => record.find(&step.into()).cloned(),
        Value::Module(module) => module.value_of(step, vm),
        _ => None,
    })
}

fn check(case: &Case, Expectation { line, subject, test }: &Expectation, actual: Option<Value>) {
    let actual = actual.as_ref().map(plain);
    let expected = match test {
        Test::Equals(value) => value.inspect(),
        Test::Contains(part) => format!("to contain {}", part.inspect()),
        Test::Matches(pattern) => format!("to match {pattern}"),
        Test::Exists(true) => "to exist".to_owned(),
        Test::Exists(false) => "not to exist".to_owned(),
    };
    let passed = actual.as_ref().is_some_and(|actual| holds(test, actual));
    let shown = match (test, &actual) {
        (Test::Exists(_), Some(Value::True)) => "a file".to_owned(),
        (Test::Exists(_), _) | (_, None) => "nothing".to_owned(),
        (_, Some(actual)) => actual.inspect(),
    };
    case.narrate(|| Note::check(subject, &expected, &shown, passed));
    let failure = match (test, &actual) {
        _ if passed => return,
        (Test::Equals(expected), Some(actual)) => compare::mismatch(expected, actual),
        _ => Failure::new(format!("expected {expected}, got {shown}")),
    };
    let message = format!("{subject}: {}", failure.message);
    case.fail(Failure { message, place: Some(place(&case.session, *line)), ..failure });
}

fn holds(test: &Test, actual: &Value) -> bool {
    match (test, actual) {
        (Test::Equals(expected), _) => **expected == *actual,
        (Test::Exists(expected), _) => actual.as_bool() == Some(*expected),
        (Test::Contains(item), Value::List(list)) => list.contains(item),
        (Test::Contains(part), Value::Str(text)) => text.contains(&part.to_string()),
        (Test::Contains(key), Value::Map(map)) => map.get(&key.to_string()).is_some(),
        (Test::Matches(pattern), Value::Str(text)) => pattern.is_match(text),
        _ => false,
    }
}

/// A value as YAML can write it: a record is a map, a variant without fields is its name, and a
/// decimal is the nearest float.
fn plain(value: &Value) -> Value {
    crate::door::with_stack(|| match value {
        Value::Struct(record) if record.values().is_empty() => record.variant().name.clone().into(),
        Value::Struct(record) => {
            record.iter().map(|(name, value)| (name.clone(), plain(value))).collect::<Map>().into()
        }
        Value::Map(map) => {
            map.iter().map(|(key, value)| (key.clone(), plain(value))).collect::<Map>().into()
        }
        Value::List(list) => list.iter().map(plain).collect::<List>().into(),
        Value::Decimal(number) => number.to_string().parse::<f64>().ok().into(),
        other => other.clone(),
    })
}

pub(super) fn place(session: &Session, line: usize) -> Place {
    Place { file: session.file.clone(), line, column: 1 }
}
