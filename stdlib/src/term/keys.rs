//! Keys, from the bytes that a terminal sends for them.

use std::time::Duration;

use ecko_eval::{Millis, Native, Result, Vm, native};

use super::raw;
use crate::stream::Stream;

pub(super) static NATIVES: &[&Native] = &[&POLL, &READ_KEY];

/// The bytes of one key come closer together than this. A lone escape is that key itself.
const GAP: Duration = Duration::from_millis(50);
/// No key sends more bytes.
const LONGEST: usize = 32;

/// The key that `bytes` starts with, and its length. `None` if more of it is to come.
fn first_key(bytes: &[u8]) -> Option<(String, usize)> {
    let (name, length) = match *bytes {
        [] | [0x1b] => return None,
        [0x1b, b'[' | b'O', ref rest @ ..] => {
            let end = rest.iter().position(|byte| !(b' '..=b'?').contains(byte))?;
            return Some((sequence(&rest[..end], rest[end]), end + 3));
        }
        [0x1b, 0x1b, ..] => ("esc", 1),
        [0x1b, ref rest @ ..] => {
            return first_key(rest).map(|(name, length)| (format!("alt+{name}"), length + 1));
        }
        [b'\r', b'\n', ..] => ("enter", 2),
        [b'\r' | b'\n', ..] => ("enter", 1),
        [b'\t', ..] => ("tab", 1),
        [0x7f | 0x08, ..] => ("backspace", 1),
        [control @ ..b' ', ..] => {
            return Some((format!("ctrl+{}", char::from(control + b'@').to_ascii_lowercase()), 1));
        }
        [first, ..] => {
            let length = (first.leading_ones() as usize).clamp(1, 4);
            str::from_utf8(bytes.get(..length)?).map_or(("unknown", 1), |letter| (letter, length))
        }
    };
    Some((name.to_owned(), length))
}

/// The key of a control sequence, as xterm and its followers send them.
fn sequence(parameters: &[u8], last: u8) -> String {
    let parameters = String::from_utf8_lossy(parameters);
    let mut numbers = parameters.split(';').map(|number| number.parse::<u8>().unwrap_or(1));
    let (number, modifiers) =
        (numbers.next().unwrap_or(1), numbers.next().unwrap_or(1).saturating_sub(1));
    let name = match (last, number) {
        (b'A', _) => "up",
        (b'B', _) => "down",
        (b'C', _) => "right",
        (b'D', _) => "left",
        (b'H', _) | (b'~', 1 | 7) => "home",
        (b'F', _) | (b'~', 4 | 8) => "end",
        (b'Z', _) => "shift+tab",
        (b'~', 2) => "insert",
        (b'~', 3) => "delete",
        (b'~', 5) => "pageup",
        (b'~', 6) => "pagedown",
        (b'P'..=b'S', _) => &format!("f{}", last - b'O'),
        (b'~', 11..=15) => &format!("f{}", number - 10),
        (b'~', 17..=21) => &format!("f{}", number - 11),
        (b'~', 23 | 24) => &format!("f{}", number - 12),
        _ => return "unknown".to_owned(),
    };
    let held = [(4, "ctrl+"), (2, "alt+"), (1, "shift+")].into_iter();
    held.filter(|(bit, _)| modifiers & bit != 0).map(|(_, prefix)| prefix).chain([name]).collect()
}

/// The next key from standard input, or `null` at its end or after `timeout` milliseconds. A terminal
/// is in raw mode meanwhile.
///
/// A key is its character, or one of `enter`, `tab`, `backspace`, `esc`, `up`, `down`, `left`,
/// `right`, `home`, `end`, `pageup`, `pagedown`, `insert`, `delete`, `f1` to `f12` and `unknown`. In
/// front of that may stand `ctrl+`, `alt+` and `shift+`.
///
/// ```ecko
/// import std.term
/// print(term.read_key(0))  # => null
/// ```
#[native(module = "term")]
fn read_key(vm: &mut Vm, timeout: Option<Millis>) -> Result<Option<String>> {
    let stdin = Stream::stdin(vm);
    let read = |vm: &mut Vm| {
        let (mut wanted, mut time) = (1, timeout.map(|ms| ms.0));
        loop {
            let mut reading = stdin.reading_within(vm, time)?;
            let bytes = reading.peek(wanted)?;
            let (name, length) = match first_key(&bytes[..bytes.len().min(LONGEST)]) {
                Some(key) => key,
                None if bytes.is_empty() => return Ok(None),
                None if (wanted..LONGEST).contains(&bytes.len()) => {
                    (wanted, time) = (bytes.len() + 1, Some(GAP));
                    continue;
                }
                None => (if bytes[0] == 0x1b { "esc" } else { "unknown" }.to_owned(), 1),
            };
            reading.consume(length);
            return Ok(Some(name));
        }
    };
    raw::within(vm, read).map_err(|error| Stream::failure(vm, "term.read_key", &error))
}

/// Whether a key is waiting for `read_key`. It does not wait.
///
/// ```ecko
/// import std.term
/// print(term.poll())  # => false
/// ```
#[native(module = "term")]
fn poll(vm: &mut Vm) -> Result<bool> {
    let stdin = Stream::stdin(vm);
    let look =
        |vm: &mut Vm| Ok(!stdin.reading_within(vm, Some(Duration::ZERO))?.peek(1)?.is_empty());
    raw::within(vm, look).map_err(|error| Stream::failure(vm, "term.poll", &error))
}
