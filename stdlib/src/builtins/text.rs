//! Builtins on strings. `std.str` has these and more.

use std::collections::HashSet;

use ecko_eval::{List, Native, Result, Seq, Str, Value, Vm, native};
use memchr::{memchr_iter, memmem};

use super::collect;
use crate::refusals::wrong_type;

pub(crate) static NATIVES: &[&Native] = &[
    &CHARS,
    &ENDS_WITH,
    &ESCAPE_HTML,
    &JOIN,
    &LINES,
    &LOWER,
    &REPLACE,
    &SPLIT,
    &STARTS_WITH,
    &TRIM,
    &UPPER,
];

/// The position in characters of a byte offset that a search found, or -1.
pub(crate) fn position_at(text: &Str, offset: Option<usize>) -> i64 {
    let position = |offset| if text.is_ascii() { offset } else { text[..offset].chars().count() };
    offset.map_or(-1, |offset| position(offset) as i64)
}

/// How often `part` occurs without overlapping. The empty string never does.
pub(crate) fn occurrences(text: &str, part: &str) -> usize {
    match part.as_bytes() {
        [] => 0,
        &[byte] => memchr_iter(byte, text.as_bytes()).count(),
        part => memmem::find_iter(text.as_bytes(), part).count(),
    }
}

pub(crate) fn reversed(vm: &mut Vm, text: &str) -> Result<Str> {
    vm.build_text(|_, out| {
        out.extend(text.chars().rev());
        Ok(())
    })
}

/// `part` of `text` as a string, which is `text` itself if nothing was cut.
#[inline]
pub(crate) fn part_of(text: &Str, part: &str) -> Str {
    if part.len() == text.len() { text.clone() } else { text.piece(part) }
}

/// Tells whether a letter is in `set`, or without one is whitespace.
#[inline]
pub(crate) fn is_trimmed(set: Option<&str>) -> impl Fn(char) -> bool {
    // Searching a long set for each letter would take quadratic time.
    let indexed = set.filter(|set| set.len() > 64).map(|set| set.chars().collect::<HashSet<_>>());
    move |letter| match (&indexed, set) {
        (Some(indexed), _) => indexed.contains(&letter),
        (None, Some(set)) => set.contains(letter),
        (None, None) => letter.is_whitespace(),
    }
}

/// Appends `more`, within the allocation limit.
#[inline(always)]
pub(crate) fn append(vm: &Vm, out: &mut String, more: &str) -> Result<()> {
    vm.runtime().reserve_growth(out.len() + more.len(), more.len())?;
    out.push_str(more);
    Ok(())
}

/// A string of text that may have grown past the allocation limit by a small factor.
pub(crate) fn within_limit(vm: &Vm, text: &str) -> Result<Str> {
    vm.runtime().reserve(text.len()).map(|()| text.into())
}

/// Bytes as text, with U+FFFD for what is not UTF-8.
pub(crate) fn lossy_text(vm: &Vm, bytes: &[u8]) -> Result<Str> {
    within_limit(vm, &String::from_utf8_lossy(bytes))
}

/// A string for each character.
///
/// ```ecko
/// print(chars("né"))  # => [n, é]
/// ```
#[native(bulk)]
pub(crate) fn chars(vm: &mut Vm, text: &Str) -> Result<List> {
    vm.runtime().reserve_items(text.char_count())?;
    let mut letters = List::with_capacity(text.char_count());
    text.chars().for_each(|letter| letters.push(letter));
    Ok(letters)
}

/// The bytes of two strings, or of two bytes.
#[inline]
fn alike<'a>(function: &str, whole: &'a Value, part: &'a Value) -> Result<(&'a [u8], &'a [u8])> {
    match (whole, part) {
        (Value::Str(whole), Value::Str(part)) => Ok((whole.as_bytes(), part.as_bytes())),
        (Value::Bytes(whole), Value::Bytes(part)) => Ok((whole, part)),
        (Value::Str(_) | Value::Bytes(_), wrong) | (wrong, _) => {
            Err(wrong_type(function, "two strings or two bytes", wrong))
        }
    }
}

/// Whether a string, or bytes, ends with `suffix`.
///
/// ```ecko
/// print(ends_with("notes.txt", ".txt"))  # => true
/// ```
#[native(pure)]
fn ends_with(text: &Value, suffix: &Value) -> Result<bool> {
    alike("ends_with", text, suffix).map(|(text, suffix)| text.ends_with(suffix))
}

/// The display form of `value`, safe to put in HTML text or in a quoted attribute.
///
/// ```ecko
/// print(escape_html("<b>Q&A</b>"))  # => &lt;b&gt;Q&amp;A&lt;/b&gt;
/// ```
#[native]
fn escape_html(vm: &mut Vm, value: &Value) -> Result<Str> {
    let entity = |byte| match byte {
        b'&' => Some("&amp;"),
        b'<' => Some("&lt;"),
        b'>' => Some("&gt;"),
        b'"' => Some("&quot;"),
        b'\'' => Some("&#39;"),
        _ => None,
    };
    let text = vm.to_text(value)?;
    let plain = text.as_str();
    if plain.bytes().all(|byte| entity(byte).is_none()) {
        return Ok(text);
    }
    vm.build_text(|vm, out| {
        let mut written = 0;
        for (at, entity) in
            plain.bytes().enumerate().filter_map(|(at, byte)| Some((at, entity(byte)?)))
        {
            out.push_str(&plain[written..at]);
            append(vm, out, entity)?;
            written = at + 1;
        }
        append(vm, out, &plain[written..])
    })
}

/// The display forms of the items, with `separator` between them.
///
/// ```ecko
/// print(join([1, "two", 3.5], "-"))  # => 1-two-3.5
/// ```
#[native]
pub(crate) fn join(vm: &mut Vm, items: Seq, separator: &str) -> Result<Str> {
    let items = items.into_list(vm.runtime())?;
    let length = |total: usize, item: &Value| match item {
        Value::Str(text) => total.checked_add(text.len() + separator.len()),
        _ => None,
    };
    vm.build_text(|vm, out| {
        let (Some(total), [first, others @ ..]) = (items.iter().try_fold(0, length), &*items)
        else {
            return write_joined(vm, &items, separator, out);
        };
        vm.runtime().reserve(total - separator.len())?;
        out.reserve(total);
        out.push_str(first.as_str().unwrap_or_default());
        for item in others {
            push_separator(out, separator);
            out.push_str(item.as_str().unwrap_or_default());
        }
        Ok(())
    })
}

/// Pushing a short separator by the byte saves a call of `memcpy`.
#[inline(always)]
fn push_separator(out: &mut String, separator: &str) {
    match *separator.as_bytes() {
        [] => {}
        [byte @ ..0x80] => out.push(byte.into()),
        [first @ ..0x80, second @ ..0x80] => {
            out.push(first.into());
            out.push(second.into());
        }
        _ => out.push_str(separator),
    }
}

/// Appends the display forms of `items`, with `separator` between them.
#[inline]
pub(super) fn write_joined(
    vm: &mut Vm,
    items: &[Value],
    separator: &str,
    out: &mut String,
) -> Result<()> {
    let Some((first, others)) = items.split_first() else { return Ok(()) };
    vm.display(first, out)?;
    for item in others {
        ecko_eval::give_way()?;
        push_separator(out, separator);
        vm.display(item, out)?;
    }
    Ok(())
}

/// The lines of the text, without their `\n` or `\r\n`. A final line end adds no empty line.
///
/// ```ecko
/// print(lines("one\r\ntwo\n"))  # => [one, two]
/// ```
#[native]
pub(crate) fn lines(vm: &mut Vm, text: &str) -> Result<List> {
    collect(vm, text.lines())
}

#[inline]
fn change_case(
    vm: &mut Vm,
    text: &Str,
    ascii: fn(&mut str),
    unicode: fn(&str) -> String,
) -> Result<Str> {
    if !text.is_ascii() {
        return within_limit(vm, &unicode(text));
    }
    vm.build_text(|_, out| {
        out.push_str(text);
        ascii(out);
        Ok(())
    })
}

/// The text in lowercase, by Unicode's rules.
///
/// ```ecko
/// print(lower("ÉCOLE"))  # => école
/// ```
#[native(bulk)]
pub(crate) fn lower(vm: &mut Vm, text: &Str) -> Result<Str> {
    change_case(vm, text, str::make_ascii_lowercase, str::to_lowercase)
}

/// The text with each occurrence of `old` replaced. An empty `old` matches around every character.
///
/// ```ecko
/// print(replace("a-b-c", "-", "+"))  # => a+b+c
/// ```
#[native]
pub(crate) fn replace(vm: &mut Vm, text: &Str, old: &str, new: &str) -> Result<Str> {
    let source = text.as_str();
    let mut rebuild = |starts: &mut dyn Iterator<Item = usize>| {
        let Some(first) = starts.next() else { return Ok(text.clone()) };
        vm.build_text(|vm, out| {
            let mut written = 0;
            for start in std::iter::once(first).chain(starts) {
                out.push_str(&source[written..start]);
                append(vm, out, new)?;
                written = start + old.len();
            }
            append(vm, out, &source[written..])
        })
    };
    match old.as_bytes() {
        [] => rebuild(&mut source.match_indices("").map(|(start, _)| start)),
        &[old] if let &[new] = new.as_bytes() => {
            let bytes = source.bytes().map(|byte| if byte == old { new } else { byte }).collect();
            within_limit(vm, &String::from_utf8(bytes).expect("a character of one byte is ASCII"))
        }
        &[byte] => rebuild(&mut dense_offsets(byte, source.as_bytes())),
        old => rebuild(&mut memmem::find_iter(source.as_bytes(), old)),
    }
}

/// The pieces around `separator`, empty ones included, with at most `limit` cuts from the left. An
/// empty separator cuts between characters.
///
/// ```ecko
/// print(split("a,,b", ","), split("k=v=w", "=", 1))  # => [a, , b] [k, v=w]
/// ```
#[native]
pub(crate) fn split(
    vm: &mut Vm,
    text: &Str,
    separator: &str,
    limit: Option<usize>,
) -> Result<List> {
    let (source, limit) = (text.as_str(), limit.unwrap_or(usize::MAX));
    match separator.as_bytes() {
        [] if text.is_empty() => Ok(List::new()),
        [] => {
            let starts = source.char_indices().skip(1).map(|(start, _)| start);
            cut(vm, text, starts.take(limit), 0, text.char_count().min(limit))
        }
        &[byte] if limit == usize::MAX => {
            let cuts = memchr_iter(byte, source.as_bytes()).count();
            cut(vm, text, dense_offsets(byte, source.as_bytes()), 1, cuts)
        }
        &[byte] => cut(vm, text, memchr_iter(byte, source.as_bytes()).take(limit), 1, 1),
        bytes => {
            cut(vm, text, memmem::find_iter(source.as_bytes(), bytes).take(limit), bytes.len(), 3)
        }
    }
}

/// Where `byte` occurs, eight bytes at a time. Separators are so close together that starting a
/// `memchr` for each costs more than the search.
#[inline(always)]
fn dense_offsets(byte: u8, bytes: &[u8]) -> impl Iterator<Item = usize> {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7f; 8]);
    let (words, rest) = bytes.as_chunks();
    let mut last = [!byte; 8];
    last[..rest.len()].copy_from_slice(rest);
    // `found` has the top bit of each byte that matches, in the word before `next`.
    let (mut next, mut found) = (0, 0);
    std::iter::from_fn(move || {
        while found == 0 {
            let word = words.get(next).or((next == words.len()).then_some(&last))?;
            let differences = u64::from_le_bytes(*word) ^ u64::from_le_bytes([byte; 8]);
            found = !(((differences & LOW_BITS) + LOW_BITS) | differences | LOW_BITS);
            next += 1;
        }
        let offset = 8 * (next - 1) + found.trailing_zeros() as usize / 8;
        found &= found - 1;
        Some(offset)
    })
}

/// The pieces around the gaps of `width` bytes at `starts`, of which about `expected` will come.
#[inline]
fn cut(
    vm: &Vm,
    whole: &Str,
    starts: impl Iterator<Item = usize>,
    width: usize,
    expected: usize,
) -> Result<List> {
    vm.runtime().reserve_items(expected + 1)?;
    let mut pieces = List::with_capacity(expected + 1);
    let (text, mut from) = (whole.as_str(), 0);
    for (count, start) in starts.enumerate() {
        // The expected pieces have been reserved, and need only a checkpoint now and then.
        if count >= expected || count % 1024 == 1023 {
            vm.runtime().reserve_growth((count + 1) * size_of::<Value>(), 0)?;
        }
        pieces.push(&text[from..start]);
        from = start + width;
    }
    pieces.push(whole.piece(&text[from..]));
    Ok(pieces)
}

/// Whether a string, or bytes, starts with `prefix`.
///
/// ```ecko
/// print(starts_with("https://example.org", "https:"))  # => true
/// ```
#[native(pure)]
fn starts_with(text: &Value, prefix: &Value) -> Result<bool> {
    alike("starts_with", text, prefix).map(|(text, prefix)| text.starts_with(prefix))
}

/// The text without whitespace at either end, or without any of the characters in `set`.
///
/// ```ecko
/// print(trim("  hi \n"), trim("--a-b_", "-_"))  # => hi a-b
/// ```
#[native]
pub(crate) fn trim(text: &Str, set: Option<&str>) -> Str {
    part_of(text, text.trim_matches(is_trimmed(set)))
}

/// The text in uppercase, by Unicode's rules.
///
/// ```ecko
/// print(upper("straße"))  # => STRASSE
/// ```
#[native(bulk)]
pub(crate) fn upper(vm: &mut Vm, text: &Str) -> Result<Str> {
    change_case(vm, text, str::make_ascii_uppercase, str::to_uppercase)
}
