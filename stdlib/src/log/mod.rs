//! `std.log`: one line for each event, to standard error and to files.

mod event;
mod sink;

use ecko_eval::{
    Console, Deed, Error, Form, List, Map, Native, NativeModule, Result, Value, Vm, native,
};
use parking_lot::Mutex;

use self::event::Event;
pub(crate) use self::event::one_line;
use self::sink::{Sink, add, level_named};
use crate::files;
use crate::paths::from_path;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.log",
    "One line for each event, such as `[WARN] disk low free=12 mount=/srv`, to every sink whose \
     level allows it. The levels are `debug`, `info`, `warn`, `error` and `off`. The first sink is \
     standard error, at `info` or the level in `ECKO_LOG_LEVEL`.\n\n\
     A sink with `json: true` writes one object a line, with `level`, `msg` and the fields. With \
     `location: true` it adds `at`, the place of the call.",
    &[&[&CONFIGURE, &DEBUG, &ERROR, &INFO, &RESET, &TO_FILE, &TO_STDERR, &WARN]],
);

/// An engine's sinks. `None` stands for the first one, which follows the environment.
#[derive(Default)]
struct Sinks(Mutex<Option<Vec<Sink>>>);

fn emit(vm: &mut Vm, function: &str, message: &Value, fields: Option<&Map>) -> Result<()> {
    let name = &function["log.".len()..];
    let level = level_named(name).unwrap_or_default();
    // A call of a program has those of the top level, until it sets up its own.
    let sinks =
        vm.runtime().find_state::<Sinks>().unwrap_or_else(|| vm.runtime().program().state());
    let mut sinks = sinks.0.lock();
    let mut first;
    let sinks = match &mut *sinks {
        Some(sinks) => &mut sinks[..],
        None => {
            first = [Sink::new(vm, function, None, None, None)?];
            &mut first
        }
    };
    for sink in sinks.iter_mut().filter(|sink| sink.level <= level) {
        let mut event = Event {
            level: name,
            message: String::new(),
            fields: &fields.cloned().unwrap_or_default(),
        };
        vm.show(message, Form::Display, &mut event.message)?;
        let at = vm.call_site().filter(|_| sink.location).map(|site| site.to_string());
        let line =
            if sink.json { event.json(vm, at.as_deref()) } else { event.text(vm, at.as_deref()) }?;
        let line = format!("{}\n", one_line(&line));
        if let Some(file) = &sink.file {
            // Without the line's time, which differs from run to run.
            let (path, fields) = (file.path.display(), Value::from(event.fields.clone()));
            Deed::Contents(format_args!("{path} {name} {} {fields}", event.message)).announce();
        }
        match &mut sink.file {
            None => vm.write(Console::Err, line.as_bytes())?,
            Some(file) => file.write(line.as_bytes()).map_err(|error| {
                files::file_failure(vm, function, &from_path(&file.path), &error)
            })?,
        }
    }
    Ok(())
}

/// Logs a detail that is hidden by default.
///
/// ```ecko
/// import std.log
/// log.to_file("debug.log", level: "debug")
/// log.debug("cache miss", { key: "user 7" })
/// print(trim(read_file("debug.log")))  # => [DEBUG] cache miss key="user 7"
/// ```
#[native(module = "log")]
fn debug(vm: &mut Vm, message: &Value, fields: Option<&Map>) -> Result<()> {
    emit(vm, "log.debug", message, fields)
}

/// Logs an ordinary event.
///
/// ```ecko
/// import std.log
/// log.to_file("info.log", level: "info")
/// log.info("listening", { port: 8080 })
/// print(trim(read_file("info.log")))  # => [INFO] listening port=8080
/// ```
#[native(module = "log")]
fn info(vm: &mut Vm, message: &Value, fields: Option<&Map>) -> Result<()> {
    emit(vm, "log.info", message, fields)
}

/// Logs something that may need attention.
///
/// ```ecko
/// import std.log
/// log.to_file("warn.log")
/// log.warn("disk low", { mount: "/srv", free: 12 })
/// print(trim(read_file("warn.log")))  # => [WARN] disk low free=12 mount=/srv
/// ```
#[native(module = "log")]
fn warn(vm: &mut Vm, message: &Value, fields: Option<&Map>) -> Result<()> {
    emit(vm, "log.warn", message, fields)
}

/// Logs a failure. It does not raise.
///
/// ```ecko
/// import std.log
/// log.to_file("error.log")
/// log.error("login failed", { token: secret("abc") })
/// print(trim(read_file("error.log")))  # => [ERROR] login failed token=[secret]
/// ```
#[native(module = "log")]
fn error(vm: &mut Vm, message: &Value, fields: Option<&Map>) -> Result<()> {
    emit(vm, "log.error", message, fields)
}

/// Replaces the sink for standard error.
///
/// ```ecko
/// import std.log
/// print(log.to_stderr(level: "warn", json: true))  # => null
/// ```
#[native(module = "log")]
fn to_stderr(
    vm: &mut Vm,
    #[named] level: Option<&str>,
    #[named] json: Option<bool>,
    #[named] location: Option<bool>,
) -> Result<()> {
    let sink = Sink::new(vm, "log.to_stderr", level, json, location)?;
    add(vm.runtime().state::<Sinks>().0.lock().get_or_insert_default(), sink);
    Ok(())
}

/// Adds a sink that appends to a file. Before the file would pass `max_bytes` it moves to `path.1`,
/// that to `path.2`, and so on for `keep` files (5).
///
/// ```ecko
/// import std.log
/// log.to_file("events.log", json: true)
/// log.warn("slow", { ms: 900 })
/// print(trim(read_file("events.log")))  # => {"level":"warn","ms":900,"msg":"slow"}
/// ```
#[native(module = "log", needs = FsWrite)]
fn to_file(
    vm: &mut Vm,
    path: &str,
    #[named] level: Option<&str>,
    #[named] json: Option<bool>,
    #[named] location: Option<bool>,
    #[named] max_bytes: Option<usize>,
    #[named] keep: Option<usize>,
) -> Result<()> {
    const FUNCTION: &str = "log.to_file";
    let sink = Sink::new(vm, FUNCTION, level, json, location)?
        .writing_to(vm, FUNCTION, path, max_bytes, keep)?;
    let first = Sink::new(vm, FUNCTION, None, None, None)?;
    add(vm.runtime().state::<Sinks>().0.lock().get_or_insert_with(|| vec![first]), sink);
    Ok(())
}

/// Replaces all the sinks, from `{ sinks: [...] }` or `sinks:`. Each is a map with `target`
/// (`"stderr"` or `"file"`) and the options of `to_stderr`, or the `path` and options of `to_file`.
///
/// ```ecko
/// import std.log
/// log.configure({ sinks: [{ target: "file", path: "only.log", level: "error" }] })
/// log.warn("dropped")
/// log.error("kept")
/// print(trim(read_file("only.log")))  # => [ERROR] kept
/// ```
#[native(module = "log")]
fn configure(vm: &mut Vm, config: Option<&Map>, #[named] sinks: Option<&List>) -> Result<()> {
    let listed = match (config.map(|config| (config.len(), config.get("sinks"))), sinks) {
        (Some((1, Some(Value::List(sinks)))), None) | (None, Some(sinks)) => sinks,
        _ => return Err(Error::bug("log.configure: expected { sinks: [...] }")),
    };
    let mut sinks = Vec::new();
    for sink in listed.iter() {
        add(&mut sinks, Sink::from_map(vm, sink)?);
    }
    *vm.runtime().state::<Sinks>().0.lock() = Some(sinks);
    Ok(())
}

/// Goes back to the first sink alone.
///
/// ```ecko
/// import std.log
/// log.to_file("before.log")
/// log.reset()
/// log.error("only on standard error")
/// print(len(read_file("before.log")))  # => 0
/// ```
#[native(module = "log")]
fn reset(vm: &mut Vm) {
    *vm.runtime().state::<Sinks>().0.lock() = None;
}
