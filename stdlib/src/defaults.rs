//! `std.defaults`: the settings in the `ecko.json` beside the entry file.

use std::io::ErrorKind;

use ecko_eval::{Error, Map, NativeModule, Result, Runtime, Value};

use crate::files::decode_text;
use crate::paths::from_path;
use crate::{MANIFEST, Process, decode_json};

pub(crate) static MODULE: NativeModule = NativeModule {
    values: Some(members),
    ..NativeModule::new(
        "std.defaults",
        "The top-level keys of the `ecko.json` beside the entry file, except `environment`, read as \
         `defaults.region` or `defaults[key]`. Without that file there are none.",
        &[],
    )
};

fn members(runtime: &Runtime) -> Result<Map> {
    let process = runtime.state::<Process>();
    let script = process.script.read().clone();
    let Some(path) = script.map(|script| script.with_file_name(MANIFEST)) else {
        return Ok(Map::new());
    };
    let shown = from_path(&path);
    let failed =
        |kind, reason: &str| Error::new(kind, format!("{shown}: {reason}")).with("path", &*shown);
    let malformed = |reason: &str| failed("parse", reason).with("format", "json");
    let read = match &process.built {
        Some(built) => {
            built.defaults.clone().map(String::into_bytes).ok_or(ErrorKind::NotFound.into())
        }
        None => std::fs::read(&path),
    };
    let bytes = match read {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Map::new()),
        read => read.map_err(|error| failed("fs", &crate::waiting::reason(&error)))?,
    };
    let text = decode_text(&bytes).ok_or_else(|| malformed("the file is not valid UTF-8"))?;
    let decoded =
        decode_json(runtime, &shown, &text, false).map_err(|error| error.with("path", &*shown))?;
    let Value::Map(mut members) = decoded else {
        return Err(malformed("the file must hold an object"));
    };
    members.remove(&"environment".into());
    Ok(members)
}
