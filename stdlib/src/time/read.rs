//! Text in the form of a pattern. `chrono` reads it, but for the items that it would misread.

use chrono::format::{
    Fixed, Item, Numeric, ParseResult, Parsed, StrftimeItems, parse_and_remainder,
};

/// Abbreviations that stand for one offset, in minutes. CST, IST, BST and others stand for several.
const ZONES: &[(&[&str], i32)] = &[
    (&["HST"], -600),
    (&["AKST"], -540),
    (&["PST", "AKDT"], -480),
    (&["MST", "PDT"], -420),
    (&["MDT"], -360),
    (&["EST", "CDT"], -300),
    (&["EDT"], -240),
    (&["UTC", "UT", "GMT", "Z", "WET"], 0),
    (&["CET", "WEST"], 60),
    (&["EET", "CEST", "SAST"], 120),
    (&["EEST"], 180),
    (&["HKT", "SGT", "AWST"], 480),
    (&["JST", "KST"], 540),
    (&["ACST"], 570),
    (&["AEST"], 600),
    (&["ACDT"], 630),
    (&["AEDT"], 660),
    (&["NZST"], 720),
    (&["NZDT"], 780),
];

/// The instant in milliseconds, or why there is none.
pub(super) fn read(text: &str, pattern: &str) -> Result<i64, String> {
    let (mut fields, mut rest, mut zones) = (Parsed::new(), text, Vec::new());
    for item in StrftimeItems::new(pattern) {
        if item == Item::Fixed(Fixed::TimezoneName) {
            let (zone, after) = split_zone(rest);
            zones.push(zone);
            rest = after;
            continue;
        }
        let mut read = |fields: &mut Parsed| {
            let after = parse_and_remainder(fields, rest, [&item].into_iter());
            let after = after.map_err(|reason| reason.to_string())?;
            let taken = std::mem::replace(&mut rest, after);
            Ok::<_, String>(taken[..taken.len() - after.len()].trim_start())
        };
        match item {
            // To `chrono` these are a count of nanoseconds, so `.5` would be five of them.
            Item::Numeric(Numeric::Nanosecond, _) => {
                let nanos = format!("{:0<9}", read(&mut Parsed::new())?).parse().unwrap_or(-1);
                fields.set_nanosecond(nanos).map_err(|reason| reason.to_string())?;
            }
            Item::Numeric(Numeric::Year | Numeric::IsoYear, _) => {
                let year = read(&mut fields)?;
                if year.len() == 2 {
                    return Err(format!("the year {year} has two digits, which %y reads"));
                }
            }
            _ => drop(read(&mut fields)?),
        }
    }
    for zone in zones {
        match offset_of(zone) {
            Some(offset) if fields.set_offset(offset.into()).is_ok() => {}
            Some(_) => return Err(format!("the zone '{zone}' is not at that offset")),
            None if fields.offset().is_some() && !zone.is_empty() => {}
            None => return Err(format!("the zone '{zone}' is unknown or has several meanings")),
        }
    }
    instant(fields, rest).map_err(|reason| reason.to_string())
}

/// A name, an offset or both, and what follows.
fn split_zone(text: &str) -> (&str, &str) {
    let mut rest = text.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
    if let Some(digits) = rest.strip_prefix(['+', '-']) {
        rest = digits.trim_start_matches(|digit: char| digit.is_ascii_digit() || digit == ':');
    }
    text.split_at(text.len() - rest.len())
}

/// The seconds east of UTC of `EST`, `+02`, `-0330` or `UTC+5:30`.
fn offset_of(zone: &str) -> Option<i32> {
    let is_among =
        |names: &[&str], name: &str| names.iter().any(|it| it.eq_ignore_ascii_case(name));
    let Some((name, digits)) = zone.split_once(['+', '-']) else {
        return ZONES
            .iter()
            .find(|(names, _)| is_among(names, zone))
            .map(|(_, minutes)| minutes * 60);
    };
    let (hours, minutes) = digits.split_once(':').unwrap_or_else(|| match digits.len() {
        3 | 4 => digits.split_at(digits.len() - 2),
        _ => (digits, "00"),
    });
    let hours = hours.parse::<i32>().ok().filter(|hours| *hours < 24)?;
    let minutes = minutes.parse::<i32>().ok().filter(|count| *count < 60 && minutes.len() == 2)?;
    let sign = if zone.contains('-') { -1 } else { 1 };
    is_among(&["", "UTC", "GMT"], name).then_some(sign * (hours * 3600 + minutes * 60))
}

fn instant(mut fields: Parsed, rest: &str) -> ParseResult<i64> {
    // With no items, this only refuses text that is left over.
    chrono::format::parse(&mut fields, rest, std::iter::empty::<Item>())?;
    if fields.timestamp().or(fields.minute().or(fields.second()).map(i64::from)).is_none() {
        if fields.hour_mod_12().or(fields.hour_div_12()).is_none() {
            fields.set_hour(0)?;
        }
        fields.set_minute(0)?;
    }
    let offset = fields.offset().unwrap_or(0);
    let local = fields.to_naive_datetime_with_offset(offset)?;
    Ok(local.and_utc().timestamp_millis() - i64::from(offset) * 1000)
}
