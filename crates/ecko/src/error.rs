//! The one error type of the embedding API.

use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use ecko_eval::{Cause, Runtime, Stop, Vm};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::convert::{self, Mismatch, Origin};
use crate::kept::Kept;
use crate::{Diagnostic, Value};

/// The `kind` that scripts see on an error of the host's.
pub(crate) const HOST_KIND: &str = "host";

/// The result of anything that an engine does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in broad terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read, or a setting is not valid. Nothing ran.
    Setup,
    /// There are syntax errors, or the checks found errors. Nothing ran.
    Compile,
    /// The script, or a function of the host, threw a value that nothing caught.
    Thrown,
    /// The host asked for a variable or function that the engine does not have.
    Undefined,
    /// A value could not be converted to or from the Rust type.
    Mismatch,
    /// The script reached one of the engine's [`Limits`](crate::Limits). Throwing a map that looks
    /// the same gives [`ErrorKind::Thrown`].
    Limit,
    /// The run was stopped through an [`Interrupt`](crate::Interrupt).
    Interrupted,
    /// The script called `os.exit` with this status.
    Exit(i32),
}

/// Why a script could not be compiled or run. With the feature `miette`, it is a
/// `miette::Diagnostic`.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    /// Never empty. That of a run is made when it is asked for, since it copies the call stack.
    diagnostics: OnceLock<Vec<Diagnostic>>,
    raised: Option<Kept<ecko_eval::Error>>,
    cause: Option<Cause>,
}

type AnyError = dyn std::error::Error + Send + Sync;

/// The cause of an error that a function of the host returned.
struct HostError(Box<dyn Deref<Target = AnyError> + Send + Sync>);

/// The cause of an error that stands for a panic.
struct Panic(String);

/// `error` and its sources, outermost first.
fn chain<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    chain(error).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// What a script gets when a function of the host returns `error`.
#[cold]
pub(crate) fn raise(vm: &Vm, error: &(dyn std::error::Error + 'static)) -> ecko_eval::Error {
    match error.downcast_ref::<Error>() {
        Some(error) => error.to_raised(vm),
        None => ecko_eval::Error::new(HOST_KIND, describe(error)),
    }
}

/// [`raise`] for an error that any thread may hold, which is kept for [`Error::downcast_ref`].
#[cold]
pub(crate) fn raise_kept(
    vm: &Vm,
    error: impl Deref<Target = AnyError> + Send + Sync + 'static,
) -> ecko_eval::Error {
    let raised = raise(vm, &*error);
    if error.is::<Error>() {
        raised
    } else {
        raised.caused_by(Arc::new(HostError(Box::new(error))))
    }
}

/// What a script gets when `name` panics. The message may hold anything, so it is the host's alone.
#[cold]
pub(crate) fn panicked(name: &str, payload: Box<dyn Any + Send>) -> ecko_eval::Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| payload.downcast_ref().copied()).unwrap_or("no message");
    ecko_eval::Error::bug(format!("`{name}` panicked")).caused_by(Arc::new(Panic(text.to_owned())))
}

impl Error {
    /// An error for a function of the host to return. Scripts catch `{ kind: "host", message }`.
    pub fn new(message: impl fmt::Display) -> Error {
        Error::plain(ErrorKind::Thrown, Diagnostic::error(message.to_string()))
    }

    /// [`Error::new`] that keeps `error`, for [`Error::downcast_ref`] to give back after the run.
    ///
    /// ```
    /// use std::num::ParseIntError;
    ///
    /// let mut engine = ecko::Engine::new();
    /// engine.define("port", |text: String| text.parse::<u16>().map_err(ecko::Error::keep));
    /// let error = engine.eval::<u16>(r#"port("x")"#).unwrap_err();
    /// assert!(error.downcast_ref::<ParseIntError>().is_some());
    /// ```
    pub fn keep(error: impl std::error::Error + Send + Sync + 'static) -> Error {
        let mut kept = Error::new(describe(&error));
        kept.0.cause = Some(Arc::new(HostError(Box::new(Box::new(error) as Box<AnyError>))));
        kept
    }

    /// An error for a function of the host to return. Scripts catch `value` itself.
    pub fn throw(value: impl Serialize) -> Error {
        Runtime::charge(None, || match convert::write(None, &value) {
            Ok(value) => ecko_eval::Error::throw(value).into(),
            Err(mismatch) => Error::mismatch(&mismatch, "the thrown value"),
        })
    }

    fn plain(kind: ErrorKind, diagnostic: Diagnostic) -> Error {
        Error(Box::new(Details {
            kind,
            diagnostics: vec![diagnostic].into(),
            raised: None,
            cause: None,
        }))
    }

    pub(crate) fn setup(diagnostic: Diagnostic) -> Error {
        Error::plain(ErrorKind::Setup, diagnostic)
    }

    #[cold]
    pub(crate) fn mismatch(mismatch: &Mismatch, subject: impl fmt::Display) -> Error {
        Error::plain(ErrorKind::Mismatch, Diagnostic::error(mismatch.about(subject)))
    }

    #[cold]
    pub(crate) fn undefined<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Error {
        let near =
            ecko_check::nearest(name, known).map(|near| format!(" - did you mean `{near}`?"));
        let message = format!("`{name}` is not defined{}", near.unwrap_or_default());
        Error::plain(ErrorKind::Undefined, Diagnostic::error(message))
    }

    #[cold]
    pub(crate) fn of_run(error: ecko_eval::Error, vm: &Vm) -> Error {
        Error::keeping(error, Arc::downgrade(vm.runtime()))
    }

    fn keeping(error: ecko_eval::Error, origin: Origin) -> Error {
        let kind = match error.stop() {
            Some(Stop::Exit(status)) => ErrorKind::Exit(status),
            _ if error.genuine_kind() == Some("limit") => ErrorKind::Limit,
            Some(_) => ErrorKind::Interrupted,
            None => ErrorKind::Thrown,
        };
        let (diagnostics, cause) = (OnceLock::new(), error.cause().cloned());
        Error(Box::new(Details {
            kind,
            diagnostics,
            raised: Some(Kept::new(error, origin)),
            cause,
        }))
    }

    /// What a script gets when a function of the host returns this.
    pub(crate) fn to_raised(&self, vm: &Vm) -> ecko_eval::Error {
        let raised = match &self.0.raised {
            Some(raised) if raised.origin.as_ptr() == Arc::as_ptr(vm.runtime()) => {
                (**raised).clone()
            }
            // What stopped another engine is an ordinary error to this one.
            Some(raised) => convert::admit(vm.runtime(), raised.value(), &raised.origin)
                .map_or_else(ecko_eval::Error::bug, ecko_eval::Error::throw),
            None if self.kind() == ErrorKind::Mismatch => ecko_eval::Error::bug(self.message()),
            None => ecko_eval::Error::new(HOST_KIND, self.message()),
        };
        self.0.cause.iter().cloned().fold(raised, ecko_eval::Error::caused_by)
    }

    pub(crate) fn compile(diagnostics: Vec<Diagnostic>) -> Error {
        let diagnostics = diagnostics.into();
        Error(Box::new(Details {
            kind: ErrorKind::Compile,
            diagnostics,
            raised: None,
            cause: None,
        }))
    }

    /// What went wrong, in broad terms.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message of the first diagnostic.
    pub fn message(&self) -> &str {
        &self.diagnostics()[0].message
    }

    /// Every syntax error or finding, or the one error of a run. Never empty.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        self.0.diagnostics.get_or_init(|| {
            let raised = self.0.raised.as_ref().expect("any other error has them from the start");
            Runtime::charge(raised.origin.upgrade().as_deref(), || vec![raised.to_diagnostic()])
        })
    }

    /// The report that the `ecko` command would print, with source lines and the call stack.
    pub fn render(&self, color: bool) -> String {
        self.diagnostics()
            .iter()
            .map(|diagnostic| diagnostic.render(color))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// What was thrown, as a `T`. `None` if nothing was, or if it is not a `T`. The language's own
    /// errors are maps with a `kind` and a `message`.
    ///
    /// ```
    /// #[derive(serde::Deserialize)]
    /// struct Refusal { code: u16 }
    ///
    /// let error = ecko::Engine::new().eval::<()>("error({ code: 402 })").unwrap_err();
    /// assert_eq!(error.thrown::<Refusal>().unwrap().code, 402);
    /// ```
    pub fn thrown<T: DeserializeOwned>(&self) -> Option<T> {
        let raised = self.0.raised.as_ref()?;
        Value(Kept::new(raised.value().clone(), raised.origin.clone())).to().ok()
    }

    /// The `kind` of the error, such as `"budget"`, `"capability"` or `"host"`, if the language or
    /// the host raised it. `None` if the script made it up: it can throw a map with any `kind`.
    pub fn genuine_kind(&self) -> Option<&str> {
        self.0.raised.as_ref()?.genuine_kind()
    }

    /// The Rust error that a function of the host returned, or one of its sources, if that is an
    /// `E`. The function has to return it in an `anyhow::Error`, a `Box<dyn Error + Send + Sync>`
    /// or [`Error::keep`], since not every error may go to another thread.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        let HostError(error) = self.0.cause.as_ref()?.downcast_ref()?;
        chain(&***error).find_map(|error| error.downcast_ref())
    }

    /// The message of the panic in a function of the host that this error stands for. It is not part
    /// of what scripts catch, nor of [`Error::message`] and [`Error::render`].
    pub fn panic_message(&self) -> Option<&str> {
        self.0.cause.as_ref()?.downcast_ref().map(|Panic(text)| text.as_str())
    }

    /// The error as natives see it, if it comes from a run.
    pub fn raised(&self) -> Option<&ecko_eval::Error> {
        self.0.raised.as_deref()
    }
}

impl From<ecko_eval::Error> for Error {
    fn from(error: ecko_eval::Error) -> Error {
        Error::keeping(error, Origin::new())
    }
}

macro_rules! from_messages {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Error {
            fn from(message: $kind) -> Error {
                Error::new(message)
            }
        }
    )*};
}

from_messages!(&str, String);

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::keep(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics()[0].fmt(out)
    }
}

/// The whole report, since this is what `unwrap` and an error returned from `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}\n{}", self.kind(), self.render(false).trim_end())?;
        self.panic_message().map_or(Ok(()), |text| write!(out, "\nthe panic: {text}"))
    }
}

impl std::error::Error for Error {}

#[cfg(feature = "miette")]
impl miette::Diagnostic for Error {
    fn code<'a>(&'a self) -> Option<Box<dyn fmt::Display + 'a>> {
        self.diagnostics()[0].code()
    }

    fn help<'a>(&'a self) -> Option<Box<dyn fmt::Display + 'a>> {
        self.diagnostics()[0].help()
    }

    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        self.diagnostics()[0].source_code()
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = miette::LabeledSpan> + '_>> {
        self.diagnostics()[0].labels()
    }

    fn related<'a>(&'a self) -> Option<Box<dyn Iterator<Item = &'a dyn miette::Diagnostic> + 'a>> {
        Some(Box::new(self.diagnostics()[1..].iter().map(|diagnostic| diagnostic as _)))
    }
}
