//! The local time zone, as a script's own environment has it.

use std::error::Error as StdError;
use std::io::ErrorKind;

use chrono::{DateTime, FixedOffset, Local, Utc};
use ecko_eval::{Error, Result, Runtime};
use parking_lot::Mutex;
use tz::{TimeZone, TimeZoneSettings};

use crate::Process;

const DATABASES: &[&str] = TimeZoneSettings::DEFAULT_DIRECTORIES;

/// The zone that was last asked for, and its name.
#[derive(Default)]
struct Latest(Mutex<Option<(String, TimeZone)>>);

/// `time` in the local zone.
pub(super) fn local(
    runtime: &Runtime,
    function: &str,
    time: DateTime<Utc>,
) -> Result<DateTime<FixedOffset>> {
    // `chrono` follows the real environment, which a script never changes.
    let name = match runtime.state::<Process>().overlay.read().get("TZ") {
        Some(Some(name)) => name.clone(),
        Some(None) if cfg!(unix) => "localtime".to_owned(),
        _ => return Ok(time.with_timezone(&Local).fixed_offset()),
    };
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
    let offset = zone.find_local_time_type(time.timestamp()).ok();
    let offset = offset.and_then(|kind| FixedOffset::east_opt(kind.ut_offset()));
    Ok(time.with_timezone(&offset.ok_or_else(unknown)?))
}

fn load(name: &str) -> Option<TimeZone> {
    let zone = TimeZoneSettings::new(DATABASES, read_zone_file).parse_posix_tz(name).ok();
    zone.or_else(|| matches!(name, "" | "UTC" | "localtime").then(TimeZone::utc))
}

/// A name can be a path, and setting a variable gives no right to read any but the system's zones.
fn read_zone_file(path: &str) -> Result<Vec<u8>, Box<dyn StdError + Send + Sync>> {
    let is_within = |database| std::path::Path::new(path).starts_with(database);
    if path == "/etc/localtime" || DATABASES.iter().any(is_within) && !path.contains("..") {
        return Ok(std::fs::read(path)?);
    }
    Err(std::io::Error::from(ErrorKind::NotFound).into())
}
