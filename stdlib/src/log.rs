//! `std.log`: one line for each event, to standard error and to files.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Write as _};
use std::path::PathBuf;

use ecko_eval::{
    Capability, Console, Error, Form, List, Map, Native, NativeModule, Result, Value, Vm, native,
};
use parking_lot::Mutex;

use crate::files::{self, Links, Mode, Place, from_path};
use crate::json::quote;
use crate::observer::Watched;
use crate::refusals::{string_argument, wrong_type};
use crate::{Process, encode_json};

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.log",
    "One line for each event, such as `[WARN] disk low free=12 mount=/srv`, to every sink whose \
     level allows it. The levels are `debug`, `info`, `warn`, `error` and `off`. The first sink is \
     standard error, at `info` or the level in `ECKO_LOG_LEVEL`.\n\n\
     A sink with `json: true` writes one object a line, with `level`, `msg` and the fields. With \
     `location: true` it adds `at`, the place of the call.",
    &[&[&CONFIGURE, &DEBUG, &ERROR, &INFO, &RESET, &TO_FILE, &TO_STDERR, &WARN]],
);

/// In rising order. A level is its position here.
const LEVELS: [&str; 5] = ["debug", "info", "warn", "error", "off"];
const MOST_KEPT: usize = 1000;

/// An engine's sinks. `None` stands for the first one, which follows the environment.
#[derive(Default)]
struct Sinks(Mutex<Option<Vec<Sink>>>);

struct Sink {
    level: usize,
    json: bool,
    location: bool,
    /// `None` for standard error.
    file: Option<LogFile>,
}

struct LogFile {
    file: File,
    path: PathBuf,
    max_bytes: Option<usize>,
    keep: usize,
    watched: Watched,
}

impl LogFile {
    fn numbered(&self, number: usize) -> PathBuf {
        self.path.with_added_extension(number.to_string())
    }

    fn write(&mut self, line: &[u8]) -> io::Result<()> {
        let _writing = self.watched.writing();
        if let Some(max_bytes) = self.max_bytes {
            let size = self.file.metadata()?.len();
            if size > 0 && size + line.len() as u64 > max_bytes as u64 {
                self.rotate()?;
            }
        }
        self.file.write_all(line)
    }

    fn rotate(&mut self) -> io::Result<()> {
        if self.keep == 0 {
            return self.file.set_len(0);
        }
        for number in (1..=self.keep).rev() {
            let newer = if number == 1 { self.path.clone() } else { self.numbered(number - 1) };
            match fs::rename(newer, self.numbered(number)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        // Only a new file, so that a link put there meanwhile cannot lead out of the grant.
        self.file = File::options().append(true).create_new(true).open(&self.path)?;
        Ok(())
    }
}

fn level_named(name: &str) -> Option<usize> {
    let name = if name.eq_ignore_ascii_case("warning") { "warn" } else { name };
    LEVELS.iter().position(|level| level.eq_ignore_ascii_case(name))
}

impl Sink {
    fn new(
        vm: &Vm,
        function: &str,
        level: Option<&str>,
        json: Option<bool>,
        location: Option<bool>,
    ) -> Result<Sink> {
        let process = vm.runtime().state::<Process>();
        let chosen = || {
            ["ECKO_LOG_LEVEL", "ECKO_LOG"]
                .iter()
                .filter_map(|name| process.variable(name))
                .find(|level| !level.is_empty())
        };
        let name = level.map(str::to_owned).or_else(chosen).unwrap_or_else(|| "info".to_owned());
        let level = level_named(&name).ok_or_else(|| {
            let source = if level.is_some() { "" } else { " in the environment" };
            Error::bug(format!(
                "{function}: unknown level {name:?}{source}; use one of {}",
                LEVELS.join(", ")
            ))
        })?;
        Ok(Sink { level, json: json == Some(true), location: location == Some(true), file: None })
    }

    fn writing_to(
        self,
        vm: &mut Vm,
        function: &str,
        path: &str,
        max_bytes: Option<usize>,
        keep: Option<usize>,
    ) -> Result<Sink> {
        let keep = keep.unwrap_or(5);
        if keep > MOST_KEPT {
            return Err(Error::bug(format!("{function}: `keep` is at most {MOST_KEPT}")));
        }
        let file = files::open_checked(vm, function, path, Mode::Append)?;
        let path = Place::write(vm, function, path)?.apply(files::resolve_path)?;
        let watched = Watched::new(vm.runtime(), &path);
        let file =
            LogFile { file, path, max_bytes: max_bytes.filter(|size| *size > 0), keep, watched };
        if file.max_bytes.is_some() {
            Place::check(
                &vm.grants(),
                function,
                &from_path(file.numbered(1)),
                Capability::FsWrite,
                Links::Keep,
            )?;
        }
        Ok(Sink { file: Some(file), ..self })
    }

    fn from_map(vm: &mut Vm, sink: &Value) -> Result<Sink> {
        const FUNCTION: &str = "log.configure";
        let Value::Map(sink) = sink else {
            return Err(wrong_type(FUNCTION, "a sink", "a map", sink));
        };
        let known = ["target", "path", "level", "json", "location", "max_bytes", "keep"];
        if let Some((key, _)) = sink.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            return Err(Error::bug(format!("{FUNCTION}: a sink has no option `{key}`")));
        }
        let given = |key: &str| sink.get(key).filter(|value| !value.is_null());
        let wrong =
            |key, expected, value| wrong_type(FUNCTION, &format!("`{key}`"), expected, value);
        let text = |key| {
            given(key)
                .map(|value| string_argument(FUNCTION, &format!("`{key}`"), value))
                .transpose()
        };
        let flag = |key| {
            given(key)
                .map(|value| value.as_bool().ok_or_else(|| wrong(key, "a bool", value)))
                .transpose()
        };
        let count = |key| {
            let count = |value: &Value| usize::try_from(value.as_int()?).ok();
            given(key)
                .map(|value| count(value).ok_or_else(|| wrong(key, "an int of 0 or more", value)))
                .transpose()
        };
        let made = Sink::new(vm, FUNCTION, text("level")?, flag("json")?, flag("location")?)?;
        match (text("target")?, text("path")?) {
            (Some("stderr") | None, None) => Ok(made),
            (Some("file") | None, Some(path)) => {
                made.writing_to(vm, FUNCTION, path, count("max_bytes")?, count("keep")?)
            }
            _ => Err(Error::bug(format!(
                "{FUNCTION}: `target` must be \"stderr\", or \"file\" with a `path`"
            ))),
        }
    }

    fn path(&self) -> Option<&PathBuf> {
        self.file.as_ref().map(|file| &file.path)
    }
}

/// Puts `sink` in place of any that has its target.
fn add(sinks: &mut Vec<Sink>, sink: Sink) {
    sinks.retain(|other| other.path() != sink.path());
    sinks.push(sink);
}

fn breaks_line(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}')
}

/// `text` with escapes in place of its control characters.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    if !text.contains(breaks_line) {
        return text.into();
    }
    let escape = |letter: char| match letter {
        '\n' | '\r' | '\t' => letter.escape_default().to_string(),
        _ if breaks_line(letter) => format!("\\u{:04x}", letter as u32),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

struct Event<'a> {
    level: &'a str,
    message: String,
    fields: &'a Map,
}

impl Event<'_> {
    fn text(&self, vm: &Vm, at: Option<&str>) -> Result<String> {
        let mut line = format!("[{}] {}", self.level.to_uppercase(), self.message);
        let at = at.map(Value::from);
        let fields = self.fields.iter().map(|(key, value)| (key.as_str(), value));
        for (key, value) in fields.chain(at.as_ref().map(|at| ("at", at))) {
            let mut text = String::new();
            vm.show(value, Form::Display, &mut text)?;
            vm.runtime().reserve(line.len() + text.len())?;
            let _ = write!(line, " {key}=");
            if text.is_empty()
                || text.contains(|letter| matches!(letter, ' ' | '"' | '=') || breaks_line(letter))
            {
                quote(&text, &mut line);
            } else {
                line.push_str(&text);
            }
        }
        Ok(line)
    }

    fn json(&self, vm: &mut Vm, at: Option<&str>) -> Result<String> {
        let mut object = ecko_eval::map! { "level" => self.level, "msg" => &*self.message };
        if let Some(at) = at {
            object.insert("at", at);
        }
        let own = object.clone();
        for (key, value) in self.fields.iter() {
            let mut name = key.to_string();
            while own.get(&name).is_some()
                || name != key.as_str() && self.fields.get(&name).is_some()
            {
                name.insert_str(0, "field_");
            }
            // Logging must not fail on what JSON cannot hold, such as NaN or a function.
            let mut shown = String::new();
            let is_json = encode_json(vm, "log", value, false).is_ok();
            let value = if is_json {
                value.clone()
            } else {
                vm.show(value, Form::Display, &mut shown).map(|()| shown.into())?
            };
            object.insert(name, value);
        }
        Ok(encode_json(vm, "log", &object.into(), false)?.to_string())
    }
}

fn emit(vm: &mut Vm, function: &str, message: &Value, fields: Option<&Map>) -> Result<()> {
    let name = &function["log.".len()..];
    let level = level_named(name).unwrap_or_default();
    let sinks = vm.runtime().state::<Sinks>();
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
