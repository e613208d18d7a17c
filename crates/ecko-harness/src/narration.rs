//! Tells the runner what a case checks and calls, for the reports that show it.

use ecko_events::event::{Kind, Note};
use ecko_events::protocol::Message;

use crate::case::Case;
use crate::door::{Value, Vm};

impl Case {
    /// `note` is made only if a report will show it.
    pub fn narrate(&self, note: impl FnOnce() -> Note) {
        let is_shown = self.session.settings.narrates && !self.session.is_muted();
        if is_shown && self.declared.kind != Kind::File && !self.is_reported() {
            self.session.send(&Message::Noted(note()));
        }
    }
}

/// Notes the assertion that is running. `sides` gives what it expected and what it got.
#[inline(always)]
pub(crate) fn checked(
    vm: &Vm,
    message: Option<&Value>,
    passed: bool,
    sides: impl FnOnce() -> (String, String),
) {
    if vm.borrow_context().is_none_or(|case: &Case| case.session.settings.narrates) {
        narrate_check(vm, message, passed, sides);
    }
}

#[inline(never)]
fn narrate_check(
    vm: &Vm,
    message: Option<&Value>,
    passed: bool,
    sides: impl FnOnce() -> (String, String),
) {
    let Some(case) = Case::current(vm) else { return };
    case.narrate(|| {
        let source = || {
            vm.call_site().map(|site| site.text().split_whitespace().collect::<Vec<_>>().join(" "))
        };
        let name = given(message).or_else(source);
        let (expected, actual) = sides();
        Note::check(&name.unwrap_or_default(), &expected, &actual, passed)
    });
}

/// A message that was given and is not `null`.
pub(crate) fn given(message: Option<&Value>) -> Option<String> {
    message.filter(|message| !message.is_null()).map(Value::to_string)
}
