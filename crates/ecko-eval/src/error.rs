//! What a script throws, and what stops one.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use ecko_syntax::{Call, Diagnostic, Label, Location};

use crate::heap::Metered;
use crate::{Form, Str, Type, Value, Vm, map};

/// The most bytes of a message that is made from something other than a string.
const LONGEST_SHOWN: usize = 64 << 10;

/// The most names that a hint is chosen from.
const NAMES_COMPARED: usize = 64;

/// The result of anything that can raise.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why work is ending in a way that `catch` does not see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The task was cancelled.
    Cancelled,
    /// The time given to [`Vm::with_deadline`](crate::Vm::with_deadline) is up. The number is how
    /// many deadlines enclose that one.
    Deadline(usize),
    /// The script asked to exit with this status.
    Exit(i32),
    /// The host interrupted the run, or one of its limits was reached.
    Halted,
}

/// What the host keeps with an error of its own. No script can see it.
pub type Cause = Arc<dyn Any + Send + Sync>;

/// A thrown value with the place it came from. The place is filled in as it leaves a native.
#[derive(Clone)]
pub struct Error(Box<Raised>);

#[derive(Clone)]
struct Raised {
    value: Value,
    /// Whether Rust chose its `kind`. A script can throw a map with any.
    is_genuine: bool,
    cause: Option<Cause>,
    stop: Option<Stop>,
    yields: bool,
    hint: Option<Hint>,
    location: Option<Location>,
    label: Option<Box<Label>>,
    /// Shared, since an error is copied each time that it passes through a function of the host.
    calls: Option<Arc<(Vec<Call>, Metered)>>,
}

#[derive(Clone)]
enum Hint {
    Text(String),
    /// The name in `container` that is most like `name`. Most such errors are caught, so the search
    /// waits until it is known that this one is not.
    Nearest {
        name: Str,
        container: Value,
    },
}

impl Hint {
    fn text(&self) -> Option<String> {
        let (name, container) = match self {
            Hint::Text(text) => return Some(text.clone()),
            Hint::Nearest { name, container } => (name, container),
        };
        let names: Box<dyn Iterator<Item = &str>> = match container {
            Value::Map(map) => Box::new(map.iter().map(|(key, _)| key.as_str())),
            Value::Struct(record) => Box::new(record.variant().fields.iter().map(Str::as_str)),
            Value::Module(module) => Box::new(module.names()),
            other => Box::new(other.as_instance()?.class.member_names()),
        };
        let near = ecko_check::nearest(name, names.take(NAMES_COMPARED))?;
        Some(format!("did you mean '{near}'?"))
    }
}

impl Error {
    /// Throws `value` exactly as given.
    #[cold]
    pub fn throw(value: Value) -> Error {
        let (is_genuine, cause, stop, yields, hint, location, label, calls) = Default::default();
        Error(Box::new(Raised {
            value,
            is_genuine,
            cause,
            stop,
            yields,
            hint,
            location,
            label,
            calls,
        }))
    }

    /// Throws the map `{ kind, message }`.
    #[cold]
    pub fn new(kind: &str, message: impl fmt::Display) -> Error {
        let mut error =
            Error::throw(map! { "kind" => kind, "message" => message.to_string() }.into());
        error.0.is_genuine = true;
        error
    }

    /// A mistake in the program: a wrong type, count, index or key.
    #[cold]
    pub fn bug(message: impl fmt::Display) -> Error {
        Error::new("bug", message)
    }

    /// A ceiling was reached. `variable` is the setting that raises it.
    #[cold]
    pub fn limit(message: impl fmt::Display, limit: usize, variable: &str) -> Error {
        Error::new("limit", message).with("limit", limit).with("env", variable)
    }

    /// Adds a field to the thrown map.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Error {
        if let Value::Map(fields) = &mut self.0.value {
            fields.insert(key, value);
        }
        self
    }

    /// Keeps `cause` with it.
    pub fn caused_by(mut self, cause: Cause) -> Error {
        self.0.cause = Some(cause);
        self
    }

    /// Adds advice that is shown if nothing catches the error.
    pub fn hint(mut self, hint: impl Into<String>) -> Error {
        self.0.hint = Some(Hint::Text(hint.into()));
        self
    }

    /// Adds a hint if `got`, which should have been an int, is a float.
    pub fn in_place_of_int(self, got: &Value) -> Error {
        let hint = "`/` always gives a float; write `//` to divide ints, or convert with `int(x)`";
        if let Value::Float(_) = got { self.hint(hint) } else { self }
    }

    /// [`Error::in_place_of_int`], if `kind` asks for an int.
    pub(crate) fn in_place_of(self, kind: &Type, got: &Value) -> Error {
        match kind {
            Type::Int => self.in_place_of_int(got),
            Type::Optional(inner) => self.in_place_of(inner, got),
            _ => self,
        }
    }

    /// Adds a hint that names the key, field or member of `container` that is most like `name`.
    pub(crate) fn suggesting(mut self, name: &Str, container: &Value) -> Error {
        self.0.hint = Some(Hint::Nearest { name: name.clone(), container: container.clone() });
        self
    }

    /// Works the hint out, so that the error keeps no value alive but the one that was thrown.
    pub(crate) fn settle_hint(&mut self) {
        if let Some(hint @ Hint::Nearest { .. }) = &self.0.hint {
            self.0.hint = hint.text().map(Hint::Text);
        }
    }

    /// Drops the hint of an error that has been caught.
    pub(crate) fn caught(mut self) -> Error {
        self.0.hint = None;
        self
    }

    /// Marks it as no failure, like a test's skip. In parallel work it keeps no other item from
    /// beginning, and any other item's error is raised in its place.
    pub fn yielding(mut self) -> Error {
        self.0.yields = true;
        self
    }

    pub(crate) fn yields(&self) -> bool {
        self.0.yields
    }

    /// Points at a declaration that has a part in it, such as the parameter that was not satisfied.
    pub(crate) fn label(mut self, location: Option<Location>, text: impl Into<String>) -> Error {
        self.0.label = location.map(|location| Box::new(Label { location, text: text.into() }));
        self
    }

    /// The same report, with the message in place of what was thrown.
    pub(crate) fn flattened(mut self) -> Error {
        self.0.value = self.message().into();
        self
    }

    pub(crate) fn stopping(mut self, stop: Option<Stop>) -> Error {
        self.0.stop = stop;
        self
    }

    pub(crate) fn place(&mut self, location: Option<Location>, calls: Vec<Call>) {
        let size = Metered::new(size_of_val(calls.as_slice()));
        (self.0.location, self.0.calls) = (location, Some(Arc::new((calls, size))));
    }

    /// What `catch` receives.
    pub fn value(&self) -> &Value {
        &self.0.value
    }

    /// Set if `catch` does not see this error. A native that handles errors passes these on.
    pub fn stop(&self) -> Option<Stop> {
        self.0.stop
    }

    /// The `kind` of a thrown map.
    pub fn kind(&self) -> Option<&str> {
        self.field("kind")?.as_str()
    }

    /// [`Error::kind`], unless a script made the map. Whatever acts on a script's behalf after an
    /// error, such as by reporting that a limit was reached, goes by this.
    pub fn genuine_kind(&self) -> Option<&str> {
        self.kind().filter(|_| self.0.is_genuine)
    }

    /// What the host has kept with it.
    pub fn cause(&self) -> Option<&Cause> {
        self.0.cause.as_ref()
    }

    /// A field of a thrown map.
    pub fn field(&self, key: &str) -> Option<&Value> {
        if let Value::Map(fields) = self.value() { fields.get(key) } else { None }
    }

    /// The `message` of a thrown map, or else the display form of what was thrown.
    pub fn message(&self) -> String {
        let message = self.field("message").unwrap_or(self.value());
        // A small value with shared parts can stand for any amount of text.
        message.show(Form::Display, message.as_str().map_or(LONGEST_SHOWN, str::len))
    }

    /// Where it was raised.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// The calls that were under way, outermost first.
    pub fn calls(&self) -> &[Call] {
        self.0.calls.as_ref().map_or(&[], |calls| &calls.0)
    }

    /// The report for an error that nothing caught.
    pub fn to_diagnostic(&self) -> Diagnostic {
        Diagnostic {
            location: self.0.location.clone(),
            labels: self.0.label.as_deref().into_iter().cloned().collect(),
            hint: self.0.hint.as_ref().and_then(Hint::text),
            calls: self.calls().to_vec(),
            ..Diagnostic::error(self.message())
        }
    }
}

impl Vm {
    /// What a script's `error(value)` raises. If that is the very value which a `catch` is dealing
    /// with, it is still as genuine, and has the same cause.
    pub fn thrown(&self, value: Value) -> Error {
        let caught = self.handling.as_ref().filter(|it| it.value().shares_block_with(&value));
        let mut error = Error::throw(value);
        if let Some(Error(caught)) = caught {
            (error.0.is_genuine, error.0.cause) = (caught.is_genuine, caught.cause.clone());
        }
        error
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(out)
    }
}
