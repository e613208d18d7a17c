//! `std.os`: the environment, the arguments and the machine.

use std::sync::Arc;

use ecko_eval::{Error, List, Map, Native, NativeModule, Result, Value, Vm, native};

use crate::Process;
use crate::paths::from_path;
use crate::proc::ProcessCall;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.os",
    "The environment, the script's arguments and the machine that it runs on.",
    &[&[
        &ARCH, &ARGS, &CPU_COUNT, &CWD, &ENV, &ENV_OR, &EXEC, &EXIT, &FAMILY, &HOSTNAME, &PID,
        &PLATFORM, &SCRIPT, &SET_ENV, &UNSET_ENV,
    ]],
);

fn process(vm: &Vm) -> Arc<Process> {
    vm.runtime().state()
}

fn change_variable(vm: &Vm, function: &str, name: &str, value: Option<&str>) -> Result<()> {
    if name.is_empty() || name.contains(['=', '\0']) {
        return Err(Error::bug(format!("{function}: {name:?} can't name an environment variable")));
    }
    if value.is_some_and(|value| value.contains('\0')) {
        return Err(Error::bug(format!("{function}: a value can't hold a NUL character")));
    }
    // Setting one of these has files written where the value says.
    if ["ECKO_AI_TRACE", "ECKO_AI_CACHE"].iter().any(|path| path.eq_ignore_ascii_case(name)) {
        vm.grants().require_unscoped(ecko_eval::Capability::FsWrite)?;
        if let Some(path) = value.map(crate::paths::to_path) {
            ecko_eval::Deed::Write { function, path: &path, follows: true }.announce();
        }
    }
    Process::to_change(vm.runtime()).set_variable(name, value.map(str::to_owned));
    Ok(())
}

/// An environment variable, or `null` if it is not set.
///
/// ```ecko
/// import std.os
/// print(os.env("NOT_SET_ANYWHERE"))  # => null
/// ```
#[native(module = "os", needs = Env)]
fn env(vm: &mut Vm, name: &str) -> Option<String> {
    process(vm).variable(name)
}

/// An environment variable, or `default` if it is not set. An empty one is set.
///
/// ```ecko
/// import std.os
/// print(os.env_or("NOT_SET_ANYWHERE", "8080"))  # => 8080
/// ```
#[native(module = "os", needs = Env)]
fn env_or(vm: &mut Vm, name: &str, default: Value) -> Value {
    process(vm).variable(name).map_or(default, Value::from)
}

/// Sets an environment variable, for every task and for the programs started from now on.
///
/// ```ecko
/// import std.os
/// os.set_env("REGION", "eu")
/// print(os.env("REGION"))  # => eu
/// ```
#[native(module = "os", needs = Env)]
fn set_env(vm: &mut Vm, name: &str, value: &str) -> Result<()> {
    change_variable(vm, "os.set_env", name, Some(value))
}

/// Removes an environment variable.
///
/// ```ecko
/// import std.os
/// os.unset_env("HOME")
/// print(os.env("HOME"))  # => null
/// ```
#[native(module = "os", needs = Env)]
fn unset_env(vm: &mut Vm, name: &str) -> Result<()> {
    change_variable(vm, "os.unset_env", name, None)
}

/// The arguments after the script's name.
///
/// ```ecko
/// import std.os
/// print(os.args())  # => []
/// ```
#[native(module = "os")]
fn args(vm: &mut Vm) -> List {
    process(vm).arguments.iter().map(String::as_str).collect()
}

/// The absolute path of the entry file, or `null` if the program did not come from one.
///
/// ```ecko
/// import std.os
/// print(type_of(os.script() ?? "no file"))  # => string
/// ```
#[native(module = "os")]
fn script(vm: &mut Vm) -> Option<String> {
    let script = process(vm).script.read().clone()?;
    Some(from_path(std::path::absolute(&script).unwrap_or(script)))
}

/// The working directory.
///
/// ```ecko
/// import std.fs
/// import std.os
/// print(os.cwd() == fs.canonical("."))  # => true
/// ```
#[native(module = "os")]
fn cwd() -> Result<String> {
    let failed = |error| Error::new("os", format!("os.cwd: {}", crate::waiting::reason(&error)));
    std::env::current_dir().map(from_path).map_err(failed)
}

/// The operating system, such as `"linux"`, `"macos"` or `"windows"`.
///
/// ```ecko
/// import std.os
/// print(contains(["linux", "macos", "windows"], os.platform()))  # => true
/// ```
#[native(module = "os")]
fn platform() -> &'static str {
    std::env::consts::OS
}

/// The processor's architecture, such as `"x86_64"` or `"aarch64"`.
///
/// ```ecko
/// import std.os
/// print(type_of(os.arch()))  # => string
/// ```
#[native(module = "os")]
fn arch() -> &'static str {
    std::env::consts::ARCH
}

/// `"unix"` or `"windows"`.
///
/// ```ecko
/// import std.os
/// print(contains(["unix", "windows"], os.family()))  # => true
/// ```
#[native(module = "os")]
fn family() -> &'static str {
    std::env::consts::FAMILY
}

/// The id of this process.
///
/// ```ecko
/// import std.os
/// print(os.pid() > 0)  # => true
/// ```
#[native(module = "os")]
fn pid() -> i64 {
    std::process::id().into()
}

/// How many threads can run at once.
///
/// ```ecko
/// import std.os
/// print(os.cpu_count() >= 1)  # => true
/// ```
#[native(module = "os")]
fn cpu_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The machine's name. A script in a host that keeps it private gets `"localhost"`.
///
/// ```ecko
/// import std.os
/// print(type_of(os.hostname()))  # => string
/// ```
#[native(module = "os")]
fn hostname(vm: &mut Vm) -> String {
    #[cfg(unix)]
    let name = || Some(rustix::system::uname().nodename().to_string_lossy().into_owned());
    #[cfg(not(unix))]
    let name = || std::env::var("COMPUTERNAME").ok();
    process(vm).inherits.then(name).flatten().unwrap_or_else(|| "localhost".to_owned())
}

/// Runs a program to its end, without a shell, and gives `{ code, stdout, stderr }`. Failing to
/// start it raises `os`.
///
/// ```ecko
/// import std.os
/// print(trim(os.exec("echo", ["hello"]).stdout))  # => hello
/// ```
#[native(module = "os", needs = Exec)]
fn exec(vm: &mut Vm, command: &str, args: Option<&List>) -> Result<Map> {
    let mut result = ProcessCall::new("os.exec", command, args)?.run(vm, None)?.to_map(vm)?;
    result.remove(&"timed_out".into());
    Ok(result)
}

/// Ends the program with a status from 0, the default, to 255. It cannot be caught, and `finally`
/// blocks do not run.
///
/// ```ecko
/// import std.os
/// print("done")  # => done
/// os.exit()
/// print("never")
/// ```
#[native(module = "os", needs = Exec)]
fn exit(vm: &mut Vm, code: Option<i64>) -> Result<()> {
    let code = code.unwrap_or(0);
    // The system keeps eight bits, which would turn 256 into success. C's -1 for 255 is let through.
    if !(-255..=255).contains(&code) {
        return Err(Error::bug(format!("os.exit: the status must be from 0 to 255, got {code}")));
    }
    Err(vm.runtime().exit((code as u8).into()))
}
