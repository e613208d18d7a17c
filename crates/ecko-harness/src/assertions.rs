//! The assertions, and the other ways to decide a case.

use std::sync::Arc;

use ecko_events::event::{Assertion, Failure};
use ecko_events::text;

use crate::case::Case;
use crate::compare;
use crate::door::{Cell, Error, Function, Native, Result, Task, Value, Vm, native};
use crate::narration::{checked, given};
use crate::step::{Expected, await_members, call_and_await, err_in, has_false, unfinished_check};

pub(crate) static NATIVES: &[&Native] = &[&EQ, &OK, &ERR, &FAIL, &SKIP, &SOFT];

const MAX_SOURCE: usize = 200;

/// As a context, makes failed assertions return instead of throwing.
struct Soft;

/// Records a failed assertion at the running native, and throws unless it is a soft one.
pub(crate) fn failed(vm: &Vm, mut failure: Failure) -> Result<()> {
    let error = Error::new("assert", &failure.message);
    let Some(case) = Case::current(vm) else { return Err(error) };
    let soft = vm.context::<Soft>().is_some();
    let source = vm.call_site().map(|site| text::cut(site.text(), MAX_SOURCE).into_owned());
    failure.assertion = Some(Assertion {
        source: source.unwrap_or_default(),
        soft,
        ..failure.assertion.unwrap_or_default()
    });
    failure.place = case.session.call_place(vm);
    case.fail(failure);
    if soft { Ok(()) } else { Err(case.accounted(error)) }
}

/// Fails unless `actual == expected`. Lists, long maps and texts of several lines get a diff.
///
/// ```ecko
/// import std.test
/// test.case("sorts", fn() test.eq(sort([2, 1]), [1, 2]))
/// ```
#[native(module = "test")]
fn eq(vm: &mut Vm, actual: &Value, expected: &Value, message: Option<&Value>) -> Result<()> {
    let passed = actual == expected;
    checked(vm, message, passed, || compare::shown(expected, actual));
    if passed {
        return Ok(());
    }
    let mut failure = compare::mismatch(expected, actual);
    if let Some(message) = given(message) {
        failure.message = format!("{message}: {}", failure.message);
    }
    failed(vm, failure)
}

/// Fails unless `value` is truthy. Without a message, the failure shows the expression and the
/// variables that it read. A task, function or cell fails, since it is truthy whatever it holds.
///
/// ```ecko
/// import std.test
/// test.case("is short", fn() test.ok(len("ecko") < 5))
/// ```
#[native(module = "test", explains)]
fn ok(vm: &mut Vm, value: &Value, message: Option<&Value>) -> Result<()> {
    if let Some(mistake) = mistaken_condition(value, message) {
        checked(vm, None, false, || ("a condition".to_owned(), value.brief()));
        return failed(vm, Failure::new(mistake));
    }
    checked(vm, message, value.is_truthy(), || ("truthy".to_owned(), value.brief()));
    if value.is_truthy() {
        return Ok(());
    }
    let (actual, explanation) = (value.brief(), vm.take_explanation());
    let message = given(message).unwrap_or_else(|| match explanation {
        Some(explanation) if explanation.condition != actual => {
            let on_one_line: Vec<_> =
                explanation.to_string().lines().map(|line| line.trim().to_owned()).collect();
            format!("expected a truthy value, got {actual} from {}", on_one_line.join(" "))
        }
        _ => format!("expected a truthy value, got {actual}"),
    });
    let assertion = Assertion { actual, expected: "true".to_owned(), ..Assertion::default() };
    failed(vm, Failure { assertion: Some(assertion), ..Failure::new(message) })
}

/// Why a call of `test.ok` would pass whatever the code under test did.
fn mistaken_condition(value: &Value, message: Option<&Value>) -> Option<&'static str> {
    let is_like_value = |message: &Value| {
        message.as_str().is_none() && !message.is_null() && message.type_name() == value.type_name()
    };
    Some(match value {
        Value::Function(_) => "`test.ok` got a function that was never called",
        _ if value.as_object::<Task>().is_some() => "`test.ok` got a task that was not awaited",
        _ if has_false(value) => "`test.ok` got a list with false in it: join them with `all`",
        Value::Struct(_) if err_in(value).is_some() => {
            "`test.ok` got an `Err`, which is truthy: compare it with `test.eq`"
        }
        _ if value.as_object::<Cell>().is_some() => "`test.ok` got a cell: read it with `cell_get`",
        _ if value.is_truthy() && message.is_some_and(is_like_value) => {
            "`test.ok` takes a condition and a message: compare two values with `test.eq`"
        }
        _ => return None,
    })
}

/// Fails unless `f()` throws, and what it throws (a string, or its `message`) contains `text`.
/// Returns what was thrown.
///
/// ```ecko
/// import std.test
/// test.case("checks bounds", fn() {
///     let thrown = test.err(fn() [1][5], "out of bounds")
///     test.eq(thrown.kind, "bug")
/// })
/// ```
#[native(module = "test")]
fn err(vm: &mut Vm, f: &Function, text: Option<&str>) -> Result<Value> {
    // The error of calling it wrongly would pass for the one that the test is about.
    if f.parameters()
        .is_some_and(|parameters| parameters.iter().any(|parameter| !parameter.has_default))
    {
        return Err(Error::bug(
            "`test.err` calls its function with no arguments, and this one needs some",
        ));
    }
    let wanted =
        || text.map_or_else(|| "an error".to_owned(), |text| format!("an error with {text:?}"));
    let error = match call_and_await(vm, f) {
        Ok(_) => {
            checked(vm, None, false, || (wanted(), "no error".to_owned()));
            return failed(vm, Failure::new("expected an error, but none was thrown"))
                .map(Value::from);
        }
        Err(error) if error.stop().is_some() => return Err(error),
        Err(error) => error,
    };
    if let Some(case) = err_in(error.value()).and_then(|_| Case::current(vm)) {
        *case.attachments.get::<Expected>().0.lock() = Some(error.value().brief().to_string());
    }
    let message = match error.value() {
        Value::Struct(record) => record.find(&"message".into()).map(Value::to_string),
        _ => None,
    };
    let message = message.unwrap_or_else(|| error.message());
    checked(vm, None, text.is_none_or(|text| message.contains(text)), || {
        (wanted(), message.clone())
    });
    if let Some(text) = text.filter(|text| !message.contains(text) && error.kind() != Some("skip"))
    {
        let (expected, actual) = compare::shown(&text.into(), &message.into());
        let failure =
            Failure::new(format!("expected an error containing {expected}, got {actual}"));
        failed(
            vm,
            Failure {
                assertion: Some(Assertion { actual, expected, ..Assertion::default() }),
                ..failure
            },
        )?;
    }
    Ok(error.value().clone())
}

/// Fails the case.
///
/// ```ecko
/// import std.test
/// test.case("is never negative", fn() {
///     if abs(-2) < 0 { test.fail("a negative distance") }
/// })
/// ```
#[native(module = "test")]
fn fail(vm: &mut Vm, message: Option<&Value>) -> Result<()> {
    checked(vm, message, false, Default::default);
    failed(vm, Failure::new(given(message).unwrap_or_else(|| "failed".to_owned())))
}

/// Ends the case as skipped, from any call depth. Outside every case, it skips the rest of the
/// group or file.
///
/// ```ecko
/// import std.test
/// test.case("charges a card", fn() test.skip("no sandbox account"))
/// ```
#[native(module = "test")]
fn skip(vm: &mut Vm, reason: Option<&Value>) -> Result<()> {
    let reason = given(reason).unwrap_or_default();
    let error = Error::new("skip", if reason.is_empty() { "skipped" } else { &reason }).yielding();
    let Some(case) = Case::current(vm) else { return Err(error) };
    case.skip(reason);
    Err(case.accounted(error))
}

/// Runs `f`. An assertion that fails in it is recorded, and the case goes on.
///
/// ```ecko
/// import std.test
/// test.case("has every field", fn() test.soft(fn() {
///     let user = { name: "Ada", admin: false }
///     test.eq(user.name, "Ada")
///     test.eq(user.admin, false)
/// }))
/// ```
#[native(module = "test")]
fn soft(vm: &mut Vm, f: &Function) -> Result<()> {
    let case = Case::required(vm, "soft")?;
    let outer = vm.set_context(Some(Arc::new(Soft)));
    let result =
        call_and_await(vm, f).and_then(|value| await_members(vm, value)).and_then(|value| {
            unfinished_check(&case, &value).map_or(Ok(()), |failure| failed(vm, failure))
        });
    vm.set_context(outer);
    match result {
        // The builtin `assert` knows nothing of cases, and has thrown.
        Err(error) if error.kind() == Some("assert") => {
            case.blame(&error);
            Ok(())
        }
        result => result,
    }
}
