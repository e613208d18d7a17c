//! Reading what a test gives its doubles.

use ecko_events::event::Failure;

use crate::case::Case;
use crate::door::{Error, Map, Result, Value, Vm};

impl Case {
    /// Fails for a call that the doubles cannot answer. Catching the error does not undo that.
    pub(super) fn refuse(&self, vm: &Vm, failure: Failure) -> Error {
        let error = Error::new("assert", &failure.message);
        self.fail(Failure { place: self.session.call_place(vm), ..failure });
        self.accounted(error)
    }
}

/// A value itself, or what a function makes of `call`.
pub(super) fn evaluate(
    vm: &mut Vm,
    value: &Value,
    call: impl FnOnce(&mut Vm) -> Result<Value>,
) -> Result<Value> {
    let Value::Function(function) = value else { return Ok(value.clone()) };
    let call = call(vm)?;
    let result = vm.call(function, [call]).and_then(|result| vm.wait_for(result));
    // The code under test may catch a mistake in a double, and take it for a failed request.
    let is_mistake = |error: &Error| matches!(error.kind(), Some("bug" | "assert"));
    result.map_err(|error| match Case::current(vm).filter(|_| is_mistake(&error)) {
        Some(case) => {
            case.blame(&error);
            case.accounted(error)
        }
        None => error,
    })
}

/// The map that `value` is, if it has no keys but `known`.
pub(super) fn fields_of<'a>(what: &str, value: &'a Value, known: &[&str]) -> Result<&'a Map> {
    match value {
        Value::Map(fields) if fields.iter().all(|(key, _)| known.contains(&key.as_str())) => {
            Ok(fields)
        }
        _ => Err(Error::bug(format!(
            "{what} is a map with some of {}; got {}",
            known.join(", "),
            value.brief()
        ))),
    }
}

pub(super) fn read_status(status: &Value) -> Result<u16> {
    let code = status.as_int().filter(|code| (100..1000).contains(code));
    code.map(|code| code as u16)
        .ok_or_else(|| Error::bug(format!("a status is a number like 200, got {}", status.brief())))
}
