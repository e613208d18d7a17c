//! Where lines go: standard error, or a file that may be rotated.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use ecko_eval::{Capability, Error, Result, Value, Vm};

use crate::Process;
use crate::files::{self, Links, Mode, Place};
use crate::observer::Watched;
use crate::paths::from_path;
use crate::refusals::{string_argument, wrong_part};
use crate::writer::Writer;

/// In rising order. A level is its position here.
const LEVELS: [&str; 5] = ["debug", "info", "warn", "error", "off"];
const MOST_KEPT: usize = 1000;

pub(super) struct Sink {
    pub level: usize,
    pub json: bool,
    pub location: bool,
    /// `None` for standard error.
    pub file: Option<LogFile>,
}

pub(super) struct LogFile {
    writer: Arc<Writer>,
    pub path: PathBuf,
    max_bytes: Option<usize>,
    keep: usize,
    watched: Watched,
}

impl LogFile {
    fn numbered(&self, number: usize) -> PathBuf {
        self.path.with_added_extension(number.to_string())
    }

    pub fn write(&mut self, line: &[u8]) -> io::Result<()> {
        let _writing = self.watched.writing();
        if let Some(max_bytes) = self.max_bytes {
            let size = self.writer.file.metadata()?.len();
            if size > 0 && size + line.len() as u64 > max_bytes as u64 {
                self.rotate()?;
            }
        }
        self.writer.write(line)
    }

    fn rotate(&mut self) -> io::Result<()> {
        if self.keep == 0 {
            return self.writer.file.set_len(0);
        }
        for number in (1..=self.keep).rev() {
            let newer = if number == 1 { self.path.clone() } else { self.numbered(number - 1) };
            match fs::rename(newer, self.numbered(number)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        // Only a new file, so that a link put there meanwhile cannot lead out of the grant.
        self.writer = Writer::new(File::options().append(true).create_new(true).open(&self.path)?)?;
        Ok(())
    }
}

pub(super) fn level_named(name: &str) -> Option<usize> {
    let name = if name.eq_ignore_ascii_case("warning") { "warn" } else { name };
    LEVELS.iter().position(|level| level.eq_ignore_ascii_case(name))
}

impl Sink {
    pub fn new(
        vm: &Vm,
        function: &str,
        level: Option<&str>,
        json: Option<bool>,
        location: Option<bool>,
    ) -> Result<Sink> {
        let process = vm.runtime().state::<Process>();
        let chosen = || process.setting("ECKO_LOG_LEVEL").or_else(|| process.setting("ECKO_LOG"));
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

    pub fn writing_to(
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
        let place = Place::write(vm, function, path)?;
        let (writer, path) = (place.outcome(Writer::new(file))?, place.apply(crate::resolve_path)?);
        let watched = Watched::new(vm.runtime(), &path);
        let file =
            LogFile { writer, path, max_bytes: max_bytes.filter(|size| *size > 0), keep, watched };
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

    pub fn from_map(vm: &mut Vm, sink: &Value) -> Result<Sink> {
        const FUNCTION: &str = "log.configure";
        let Value::Map(sink) = sink else {
            return Err(wrong_part(FUNCTION, "a sink", "a map", sink));
        };
        let known = ["target", "path", "level", "json", "location", "max_bytes", "keep"];
        if let Some((key, _)) = sink.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            return Err(Error::bug(format!("{FUNCTION}: a sink has no option `{key}`")));
        }
        let given = |key: &str| sink.get(key).filter(|value| !value.is_null());
        let wrong =
            |key, expected, value| wrong_part(FUNCTION, &format!("`{key}`"), expected, value);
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
            (Some("stderr") | None, None) if given("max_bytes").or(given("keep")).is_some() => {
                Err(Error::bug(format!("{FUNCTION}: `max_bytes` and `keep` need a `path`")))
            }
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
pub(super) fn add(sinks: &mut Vec<Sink>, sink: Sink) {
    sinks.retain(|other| other.path() != sink.path());
    sinks.push(sink);
}
