//! Makes users' text safe to show and short enough to read.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::{MAIN_SEPARATOR, Path};

/// Replaces each character that `is_hidden` picks with its escape.
pub fn escape(text: &str, is_hidden: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&is_hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            _ if !is_hidden(character) => shown.push(character),
            '\n' | '\r' | '\t' | '\\' | '"' => shown.extend(character.escape_default()),
            _ => shown.extend(character.escape_unicode()),
        }
    }
    shown.into()
}

/// Whether a character could end a line, steer a terminal or break an XML document.
fn is_disruptive(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Whether a character shows as nothing, or passes for a space.
pub fn is_invisible(character: char) -> bool {
    is_disruptive(character)
        || character.is_whitespace() && character != ' '
        || matches!(character,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
            | '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
            | '\u{ffa0}' | '\u{e0000}'..='\u{e01ef}')
}

/// The text on one line.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, is_disruptive)
}

/// The text with its line breaks and tabs, and no other control character.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, |character| is_disruptive(character) && !matches!(character, '\n' | '\t'))
}

/// Output as printable text, in which a byte that is not UTF-8 reads `\xff`.
pub fn printable_bytes(bytes: &[u8]) -> String {
    let mut shown = String::new();
    for chunk in bytes.utf8_chunks() {
        shown += &printable(chunk.valid());
        _ = write!(shown, "{}", chunk.invalid().escape_ascii());
    }
    shown
}

pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// About the first `limit` bytes of the text, and how much follows them.
pub fn cut(text: &str, limit: usize) -> Cow<'_, str> {
    cut_around(text, 0, limit)
}

/// About `limit` bytes of the text that include `focus`, and how much lies on either side.
pub fn cut_around(text: &str, focus: usize, limit: usize) -> Cow<'_, str> {
    // Leaving out less than it takes to say so would help nobody.
    const WORTH_SAYING: usize = 30;
    if text.len() <= limit + WORTH_SAYING {
        return text.into();
    }
    let start = if focus < limit * 3 / 4 { 0 } else { text.floor_char_boundary(focus - limit / 3) };
    let (before, rest) = text.split_at(start);
    let end = if rest.len() <= limit + WORTH_SAYING { rest.len() } else { limit };
    let (kept, after) = rest.split_at(rest.floor_char_boundary(end));

    let mut shown = String::new();
    if !before.is_empty() {
        _ = write!(shown, "({} characters) ...", before.chars().count());
    }
    shown += kept;
    if !after.is_empty() {
        _ = write!(shown, "... ({} more characters)", after.chars().count());
    }
    shown.into()
}

/// The offset of the first character in which two texts differ.
pub fn first_difference(a: &str, b: &str) -> usize {
    a.floor_char_boundary(a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count())
}

/// `1 line`, `2 lines`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A path with `/` between its parts on every system.
pub fn of_path(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}
