//! The local time zone, as a script's own environment has it.

use std::error::Error as StdError;
use std::fmt;
use std::io::ErrorKind;

use chrono::{DateTime, FixedOffset, Local, Offset, Utc};
use ecko_eval::{Error, Result, Runtime};
use parking_lot::Mutex;
use tz::{TimeZone, TimeZoneSettings};

use crate::Process;

const DATABASES: &[&str] = TimeZoneSettings::DEFAULT_DIRECTORIES;

/// The zone that was last asked for, and its name.
#[derive(Default)]
struct Latest(Mutex<Option<(String, TimeZone)>>);

/// A zone's offset at some instant. It shows as its abbreviation.
#[derive(Clone, Debug)]
pub(super) struct Zone(FixedOffset, String);

impl Offset for Zone {
    fn fix(&self) -> FixedOffset {
        self.0
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &*self.1 {
            "" if self.0.local_minus_utc() == 0 => out.write_str("UTC"),
            "" => self.0.fmt(out),
            name => out.write_str(name),
        }
    }
}

/// The local zone at `time`.
pub(super) fn local(runtime: &Runtime, function: &str, time: DateTime<Utc>) -> Result<Zone> {
    let set = runtime.state::<Process>().overlay.read().get("TZ").cloned();
    if !cfg!(unix) && !matches!(set, Some(Some(_))) {
        return Ok(Zone(*time.with_timezone(&Local).offset(), String::new()));
    }
    let inherited = std::env::var("TZ").ok();
    let name = set.unwrap_or_else(|| inherited.clone()).unwrap_or_else(|| "localtime".to_owned());
    let load = |name: &str| load(name, inherited.as_deref() == Some(name));
    let unknown = || {
        Error::bug(format!("{function}: TZ is {name:?}, which is no time zone of this machine"))
            .hint("use a name such as Europe/Paris, or a rule such as CET-1CEST,M3.5.0,M10.5.0/3")
    };
    let latest = runtime.state::<Latest>();
    let mut latest = latest.0.lock();
    let (_, zone) = match latest.take().filter(|(known, _)| *known == name) {
        Some(known) => latest.insert(known),
        None => latest.insert((name.clone(), load(&name).ok_or_else(unknown)?)),
    };
    let kind = zone.find_local_time_type(time.timestamp()).map_err(|_| unknown())?;
    let offset = FixedOffset::east_opt(kind.ut_offset()).ok_or_else(unknown)?;
    Ok(Zone(offset, kind.time_zone_designation().to_owned()))
}

/// A name that the process was started with may be any file's.
fn load(name: &str, is_inherited: bool) -> Option<TimeZone> {
    let read = if is_inherited { TimeZoneSettings::DEFAULT_READ_FILE_FN } else { read_zone_file };
    let zone = TimeZoneSettings::new(DATABASES, read).parse_posix_tz(name).ok();
    let is_utc =
        matches!(name.trim_start_matches(':'), "" | "UTC" | "Etc/UTC" | "GMT" | "localtime");
    zone.or_else(|| is_utc.then(TimeZone::utc))
}

/// A name can be a path, and setting a variable gives no right to read any but the system's zones.
fn read_zone_file(path: &str) -> Result<Vec<u8>, Box<dyn StdError + Send + Sync>> {
    let is_within = |database| std::path::Path::new(path).starts_with(database);
    if path == "/etc/localtime" || DATABASES.iter().any(is_within) && !path.contains("..") {
        return Ok(std::fs::read(path)?);
    }
    Err(std::io::Error::from(ErrorKind::NotFound).into())
}
