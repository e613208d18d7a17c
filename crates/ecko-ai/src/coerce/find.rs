//! Finds the JSON in a reply, among thoughts, prose and fences, in time linear in its length.

use std::borrow::Cow;

use serde_json::value::RawValue;

/// The tags that models put around their reasoning.
const THOUGHT_TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
];
/// Each bracket of prose that is never closed costs a pass over the rest of the reply.
const MOST_STRAY_BRACKETS: u32 = 16;

/// `text` as valid JSON with no space around it. A comma before a closing bracket is forgiven.
pub(super) fn document(text: &str) -> serde_json::Result<Cow<'_, str>> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let check = |text: &str| serde_json::from_str::<&RawValue>(text).map(drop);
    let Err(problem) = check(text) else { return Ok(text.into()) };
    let mut mended = None;
    // The two latest marks, with their positions.
    let mut before = [(0, 0); 2];
    let marks = text.starts_with(['{', '[']).then(|| marks(text));
    for (at, mark) in marks.into_iter().flatten() {
        if let ([(_, earlier), (comma, b',')], b'}' | b']') = (before, mark)
            && !b"{[,".contains(&earlier)
        {
            // A space keeps the positions in any other error right.
            mended.get_or_insert_with(|| text.to_owned()).replace_range(comma..=comma, " ");
        }
        before = [before[1], (at, mark)];
    }
    let mended = mended.ok_or(problem)?;
    check(&mended).map(|()| mended.into())
}

/// The object or array that the JSON string `json` holds.
pub(super) fn within_string(json: &str) -> Option<String> {
    let text = super::string(json)?;
    let text = Some(without_fence(text.trim())).filter(|text| text.starts_with(['{', '[']))?;
    document(text).ok().map(Cow::into_owned)
}

/// Each byte outside strings that is not space, with its position. A string counts as its last quote.
fn marks(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut bytes = text.bytes().enumerate();
    std::iter::from_fn(move || {
        let (at, byte) = bytes.find(|(_, byte)| !byte.is_ascii_whitespace())?;
        if byte != b'"' {
            return Some((at, byte));
        }
        loop {
            match bytes.next()? {
                (_, b'\\') => drop(bytes.next()),
                end @ (_, b'"') => return Some(end),
                _ => {}
            }
        }
    })
}

/// The length of the string or the bracketed text that `text` starts with, if that ends.
fn extent(text: &str) -> Option<usize> {
    let mut depth = 0usize;
    let mut ends = marks(text).filter(|(_, mark)| {
        match mark {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        depth == 0
    });
    ends.next().map(|(at, _)| at + 1)
}

/// What follows the reasoning block that `text` starts with. One that never ends leaves nothing.
fn skip_thought(text: &str) -> Option<&str> {
    let (_, close) = THOUGHT_TAGS.iter().find(|(open, _)| text.starts_with(open))?;
    Some(text.split_once(close).map_or("", |(_, rest)| rest))
}

/// `reply` without the reasoning that it starts with.
pub(super) fn after_thoughts(reply: &str) -> &str {
    let mut text = reply.trim_start_matches('\u{feff}').trim();
    // A chat template may have written the opening tag itself. A closing tag that lies inside the
    // JSON, or in the middle of a line, is part of the answer.
    if let Some((thought, rest)) = text.split_once("</think>")
        && !thought.contains("<think>")
        && (rest.starts_with(['\n', '\r']) || document(without_fence(rest.trim())).is_ok())
    {
        text = rest.trim_start();
    }
    while let Some(rest) = skip_thought(text) {
        text = rest.trim_start();
    }
    text
}

/// The run of backticks or tildes that `text` starts with.
fn fence_of(text: &str) -> &str {
    let mark = if text.starts_with('~') { '~' } else { '`' };
    &text[..text.len() - text.trim_start_matches(mark).len()]
}

/// `inside` a fence without the line that names the language.
fn without_language(inside: &str) -> &str {
    let is_name = |letter: char| letter.is_alphanumeric() || "-+_ \t\r".contains(letter);
    let rest = inside.trim_start_matches(is_name).strip_prefix('\n');
    rest.filter(|rest| !rest.trim_start().is_empty()).unwrap_or(inside).trim_start()
}

/// What is inside a Markdown code fence or span, if `text` is just one.
pub(super) fn without_fence(text: &str) -> &str {
    let fence = fence_of(text);
    let inside =
        text[fence.len()..].strip_suffix(fence).filter(|_| fence.len() >= 3 || fence == "`");
    let inside = inside.map(|inside| without_language(inside).trim_end());
    inside.filter(|inside| !inside.contains(fence) || document(inside).is_ok()).unwrap_or(text)
}

/// Whether `text` starts as `{ "value": ... }` does.
pub(super) fn opens_wrapper(text: &str) -> bool {
    let rest = text.strip_prefix('{').and_then(|rest| rest.trim_start().strip_prefix(['"', '\'']));
    let key = rest.and_then(|rest| rest.split_once(['"', '\'']));
    key.is_some_and(|(key, _)| key.eq_ignore_ascii_case("value"))
}

/// Whether text in brackets is a try at JSON, and not prose such as `{name}` or `[1-3]`.
pub(super) fn is_meant_as_json(text: &str, is_list_wanted: bool) -> bool {
    let Some(inside) = text.strip_prefix(['{', '[']).map(str::trim_start) else { return false };
    let is_number = inside.starts_with(|letter: char| letter.is_ascii_digit() || letter == '-');
    inside.starts_with(['"', '\''])
        || (text.starts_with('[') && (inside.starts_with('{') || (is_number && is_list_wanted)))
}

/// Whether `text` starts as `{ key: ...` does, or with a comment. That may be a try at JSON too.
pub(super) fn has_bare_key(text: &str) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let rest = text.strip_prefix('{').map(|rest| rest.trim_start().trim_start_matches(is_word));
    rest.is_some_and(|rest| rest.starts_with([':', '/']))
}

/// A part of a reply that may be its JSON.
pub(super) struct Piece<'a> {
    pub text: &'a str,
    pub json: serde_json::Result<Cow<'a, str>>,
    /// Whether it may well be a part of a sentence, and no answer.
    pub is_doubtful: bool,
}

/// Whether JSON that comes between `before` and `after` may be only a part of a sentence. Prose has
/// brackets of its own, such as `[]` and `[1]`, and may quote a wrapper.
fn is_doubtful(before: &str, text: &str, after: &str) -> bool {
    let goes_on = after.trim_start_matches([' ', '`', ',']).starts_with(char::is_lowercase);
    let is_slight =
        text[1..].trim_end_matches([']', '}']).trim().bytes().all(|byte| byte.is_ascii_digit());
    let lead = before.trim_end_matches([' ', '\t']);
    let lead = lead.strip_suffix("json").unwrap_or(lead).trim_end_matches(['`', ' ']);
    let is_announced = lead.is_empty() || lead.ends_with([':', '\n']);
    (opens_wrapper(text) && goes_on) || (is_slight && (goes_on || !is_announced))
}

/// The outermost brackets in a reply, and the fenced blocks that hold a single word or string.
pub(super) struct Pieces<'a> {
    whole: &'a str,
    rest: &'a str,
    is_fenced: bool,
    strays: u32,
}

impl<'a> Pieces<'a> {
    pub fn new(text: &'a str) -> Pieces<'a> {
        Pieces { whole: text, rest: text, is_fenced: false, strays: 0 }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// The length of the brackets at hand, or of all the rest if they are JSON that never ends.
    fn brackets(&mut self) -> Option<usize> {
        extent(self.rest).or_else(|| {
            self.strays += 1;
            let is_json = is_meant_as_json(self.rest, true) || has_bare_key(self.rest);
            (is_json || self.strays > MOST_STRAY_BRACKETS).then_some(self.rest.len())
        })
    }

    /// Passes a fence, and gives the scalar that is all that the block holds.
    fn fence(&mut self) -> Option<Piece<'a>> {
        let fence = self.take(fence_of(self.rest).len());
        self.is_fenced ^= fence.len() >= 3;
        if fence.len() < 3 || !self.is_fenced {
            return None;
        }
        let body = without_language(self.rest);
        let line = &body[..body.find(['\n', '`', '~']).unwrap_or(body.len())];
        let (text, is_closed) =
            (line.trim_end(), body[line.len()..].trim_start().starts_with(fence));
        if !is_closed || text.is_empty() || text.contains(['{', '[']) {
            return None;
        }
        self.rest = &body[line.len()..];
        Some(Piece {
            text,
            json: document(text).or_else(|_| Ok(crate::quoted(text).into())),
            is_doubtful: false,
        })
    }
}

impl<'a> Iterator for Pieces<'a> {
    type Item = Piece<'a>;

    fn next(&mut self) -> Option<Piece<'a>> {
        loop {
            self.take(self.rest.find(['{', '[', '<', '`', '~'])?);
            if let Some(rest) = skip_thought(self.rest) {
                self.rest = rest;
            } else if self.rest.starts_with(['`', '~']) {
                if let Some(piece) = self.fence() {
                    return Some(piece);
                }
            } else if let Some(length) =
                (!self.rest.starts_with('<')).then(|| self.brackets()).flatten()
            {
                let before = &self.whole[..self.whole.len() - self.rest.len()];
                let text = self.take(length);
                let is_doubtful = is_doubtful(before, text, self.rest);
                return Some(Piece { text, json: document(text), is_doubtful });
            } else {
                self.take(1);
            }
        }
    }
}
