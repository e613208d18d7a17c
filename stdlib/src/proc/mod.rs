//! `std.proc`: other programs.

mod child;

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use ecko_eval::{Bytes, Error, List, Map, Millis, Native, NativeModule, Result, Vm, map, native};

#[cfg(feature = "mcp")]
pub(crate) use self::child::Life;
pub(crate) use self::child::end_all_children;
use self::child::{Child, Ending};
pub use self::child::{kill_group, may_be_running};
use crate::builtins::text::lossy_text;
use crate::paths::to_path;
use crate::refusals::string_argument;
use crate::stream::Stream;
use crate::waiting::reason;
use crate::{Process, effects};

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.proc",
    "Other programs. No shell is involved: each string in `args` is one argument. A child leads its \
     own process group, and signals go to the whole group.\n\n\
     A result is `{ code, stdout, stderr, timed_out }`. A non-zero exit or a timeout is not an \
     error, and `code` is -1 after a signal. Failing to start raises `proc`. A deadline sends TERM, \
     and KILL a second later. Output that is not UTF-8 comes exactly as `stdout_bytes` or \
     `stderr_bytes`, and the text then has U+FFFD for what is no text.",
    &[&[&KILL, &PID, &RUN, &SPAWN, &STDERR, &STDIN, &STDOUT, &WAIT]],
);

/// A program that a script wants to start.
pub struct ProcessCall<'a> {
    /// The native that starts it, such as `"proc.run"`.
    pub function: &'static str,
    /// The program.
    pub command: &'a str,
    /// Its arguments.
    pub arguments: Vec<&'a str>,
    /// What [`ProcessCall::run`] feeds it.
    pub input: &'a [u8],
}

/// How a program ended.
#[derive(Clone, Default)]
pub struct ProcessResult {
    /// Its exit status, or -1 after a signal.
    pub code: i32,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// Whether a deadline ended it.
    pub timed_out: bool,
}

/// Sees each program that a script starts. Set a `Box<dyn ProcessInterceptor>` as a
/// [context](Vm::set_context).
pub trait ProcessInterceptor: Send + Sync {
    /// The result to give without starting anything, or `None` to start the program.
    fn answer(&self, vm: &mut Vm, call: &ProcessCall) -> Result<Option<ProcessResult>>;

    /// Told how a run ended, whether or not it was answered. A spawned program is not followed.
    fn observe(&self, _vm: &mut Vm, _call: &ProcessCall, _result: &ProcessResult) {}
}

impl<'a> ProcessCall<'a> {
    /// A call with no input, from a native's arguments. The native checks the capability.
    pub fn new(function: &'static str, command: &'a str, args: Option<&'a List>) -> Result<Self> {
        let arguments = args.into_iter().flat_map(|args| args.iter());
        let arguments =
            arguments.map(|argument| string_argument(function, "an argument", argument));
        Ok(ProcessCall {
            function,
            command,
            arguments: arguments.collect::<Result<_>>()?,
            input: b"",
        })
    }

    /// The program, its arguments and the environment that the script sees.
    pub(crate) fn to_command(&self, vm: &Vm) -> Command {
        let mut command = Command::new(to_path(self.command));
        command.args(self.arguments.iter().map(|argument| to_path(argument)));
        vm.runtime().state::<Process>().pass_environment(&mut command);
        command
    }

    /// What comes before starting the program. Gives a test's answer in its place, if there is one.
    pub(crate) fn announce(&self, vm: &mut Vm) -> Result<Option<ProcessResult>> {
        effects::note(vm, || format!("started '{}'", self.command));
        crate::writer::settle(self.function)?;
        vm.flush();
        let interceptor = vm.context::<Box<dyn ProcessInterceptor>>();
        interceptor.map_or(Ok(None), |interceptor| interceptor.answer(vm, self))
    }

    fn start(&self, vm: &mut Vm, detach: bool) -> Result<Child> {
        if let Some(result) = self.announce(vm)? {
            return Ok(Child::finished(result));
        }
        Child::start(vm, self, detach).map_err(|error| {
            let ProcessCall { function, command, .. } = self;
            let kind = if *function == "os.exec" { "os" } else { "proc" };
            Error::new(kind, format!("{function}: can't start '{command}': {}", reason(&error)))
        })
    }

    /// Runs the program to its end.
    pub fn run(&self, vm: &mut Vm, timeout: Option<Duration>) -> Result<ProcessResult> {
        let child = self.start(vm, false)?;
        // A program need not read its input. If it does not end either, the wait below times out.
        child.stdin.set_timeout(timeout.unwrap_or_default());
        let _ = child.stdin.write(vm, self.input).and_then(|()| child.stdin.close());
        let result = child.wait(vm, timeout).inspect_err(|_| child.abandon())?;
        if let Some(interceptor) = vm.context::<Box<dyn ProcessInterceptor>>() {
            interceptor.observe(vm, self, &result);
        }
        Ok(result)
    }
}

impl ProcessResult {
    /// The result as scripts see it.
    pub fn to_map(&self, vm: &Vm) -> Result<Map> {
        let mut result = map! { "code" => self.code, "timed_out" => self.timed_out };
        for (name, bytes) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            result.insert(name, lossy_text(vm, bytes)?);
            if str::from_utf8(bytes).is_err() {
                result.insert(format!("{name}_bytes"), Bytes::from(&bytes[..]));
            }
        }
        Ok(result)
    }
}

/// Runs a program with empty input, and waits for its result.
///
/// ```ecko
/// import std.proc
/// let done = proc.run("sh", ["-c", "echo oops; exit 3"], timeout_ms: 5000)
/// print(done.code, trim(done.stdout))  # => 3 oops
/// ```
#[native(module = "proc", needs = Exec)]
fn run(
    vm: &mut Vm,
    command: &str,
    args: Option<&List>,
    #[named] timeout_ms: Option<Millis>,
) -> Result<Map> {
    ProcessCall::new("proc.run", command, args)?.run(vm, timeout_ms.map(|ms| ms.0))?.to_map(vm)
}

/// Starts a program with pipes to all three of its streams. It is sent TERM when this program
/// ends, unless `detach` is true.
///
/// ```ecko
/// import std.proc
/// let child = proc.spawn("echo", ["hello"])
/// print(trim(proc.wait(child, 5000).stdout))  # => hello
/// ```
#[native(module = "proc", needs = Exec)]
fn spawn(
    vm: &mut Vm,
    command: &str,
    args: Option<&List>,
    #[named] detach: Option<bool>,
) -> Result<Arc<Child>> {
    ProcessCall::new("proc.spawn", command, args)?.start(vm, detach.unwrap_or(false)).map(Arc::new)
}

/// The stream to a child's input. Close it to signal the end.
///
/// ```ecko
/// import std.io
/// import std.proc
/// let child = proc.spawn("cat")
/// io.write(proc.stdin(child), "echoed")
/// io.close(proc.stdin(child))
/// print(proc.wait(child, 5000).stdout)  # => echoed
/// ```
#[native(module = "proc", needs = Exec)]
fn stdin(child: &Child) -> Arc<Stream> {
    child.stdin.clone()
}

/// The stream of a child's output.
///
/// ```ecko
/// import std.io
/// import std.proc
/// print(io.read_line(proc.stdout(proc.spawn("echo", ["ready"]))))  # => ready
/// ```
#[native(module = "proc", needs = Exec)]
fn stdout(child: &Child) -> Arc<Stream> {
    child.stdout.stream.clone()
}

/// The stream of a child's error output.
///
/// ```ecko
/// import std.io
/// import std.proc
/// let child = proc.spawn("sh", ["-c", "echo careful >&2"])
/// print(io.read_line(proc.stderr(child)))  # => careful
/// ```
#[native(module = "proc", needs = Exec)]
fn stderr(child: &Child) -> Arc<Stream> {
    child.stderr.stream.clone()
}

/// A child's result, with the output that has not been read. Without `ms` it only looks, and gives
/// `null` while the child runs. With `ms` it waits that long and then ends the child.
///
/// ```ecko
/// import std.proc
/// let child = proc.spawn("sleep", ["60"])
/// print(proc.wait(child), proc.wait(child, 10).timed_out)  # => null true
/// ```
#[native(module = "proc", needs = Exec)]
fn wait(vm: &mut Vm, child: &Child, ms: Option<Millis>) -> Result<Option<Map>> {
    if ms.is_none() && child.is_running() {
        return Ok(None);
    }
    child.wait(vm, ms.map(|ms| ms.0))?.to_map(vm).map(Some)
}

/// Sends `"term"` (the default), `"kill"`, `"int"` or `"hup"` to a child that is still running.
///
/// ```ecko
/// import std.proc
/// let child = proc.spawn("sleep", ["60"])
/// proc.kill(child)
/// print(proc.wait(child, 5000).code)  # => -1
/// ```
#[native(module = "proc", needs = Exec)]
fn kill(vm: &mut Vm, child: &Child, signal: Option<&str>) -> Result<()> {
    effects::note(vm, || "signalled a program".to_owned());
    vm.flush();
    child.signal(match signal.unwrap_or("term") {
        "term" => Ending::Term,
        "kill" => Ending::Kill,
        "int" => Ending::Int,
        "hup" => Ending::Hup,
        other => {
            let message =
                format!("proc.kill: unknown signal {other:?}; use term, kill, int or hup");
            return Err(Error::new("proc", message));
        }
    });
    Ok(())
}

/// The id of a child's process.
///
/// ```ecko
/// import std.proc
/// print(proc.pid(proc.spawn("true")) > 0)  # => true
/// ```
#[native(module = "proc", needs = Exec)]
fn pid(child: &Child) -> i64 {
    child.pid().into()
}
