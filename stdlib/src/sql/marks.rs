//! The marks of a statement that SQLite takes to mean something other than what they say.

use std::borrow::Cow;

/// The names, literals, marks and signs of a statement, with their offsets.
pub(super) fn tokens(text: &str) -> Vec<(usize, &str)> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let after = &rest[first.len_utf8()..];
        let through = |from: usize, end: &str| {
            rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len())
        };
        let (length, is_comment) = match first {
            '-' if after.starts_with('-') => (through(2, "\n"), true),
            '/' if after.starts_with('*') => (through(2, "*/"), true),
            '\'' | '"' | '`' => (through(1, &rest[..1]), false),
            '[' => (through(1, "]"), false),
            '?' => {
                (rest.len() - after.trim_start_matches(|c: char| c.is_ascii_digit()).len(), false)
            }
            ':' | '@' => (rest.len() - after.trim_start_matches(is_in_word).len(), false),
            _ if is_in_word(first) => {
                (rest.len() - after.trim_start_matches(is_in_word).len(), false)
            }
            _ => (first.len_utf8(), false),
        };
        if !is_comment {
            tokens.push((text.len() - rest.len(), &rest[..length]));
        }
        rest = rest[length..].trim_start();
    }
    tokens
}

pub(super) fn is_among(token: &str, words: &str) -> bool {
    words.split(' ').any(|word| word.eq_ignore_ascii_case(token))
}

/// `text` with `?2` for each `$2`, which to SQLite is a name, numbered by where it first stands.
/// Refuses a mark in place of a column to sort or group by, which would be a constant.
pub(super) fn mend(text: &str) -> Result<Cow<'_, str>, String> {
    let mut mended = Cow::Borrowed(text);
    let has_by = || text.as_bytes().windows(2).any(|pair| pair.eq_ignore_ascii_case(b"by"));
    if !text.contains('$') && !has_by() {
        return Ok(mended);
    }
    let tokens = tokens(text);
    let token_at = |at: usize| tokens.get(at).map_or(";", |(_, token)| token);
    for (at, &(offset, token)) in tokens.iter().enumerate() {
        if token.starts_with(['?', ':', '@', '$'])
            && is_among(token_at(at.wrapping_sub(1)), "by")
            && is_among(token_at(at + 1), ", ) ; asc desc collate nulls having order limit")
        {
            let clause = token_at(at.wrapping_sub(2));
            return Err(format!(
                "a parameter is a value, and cannot name a column for `{clause} by`; \
                 choose among whole statements, or sort the rows"
            ));
        }
        if token.strip_prefix('$').is_some_and(|digits| digits.parse::<usize>().is_ok()) {
            mended.to_mut().replace_range(offset..=offset, "?");
        }
    }
    Ok(mended)
}
