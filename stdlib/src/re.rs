//! `std.re`.

use std::sync::{Arc, LazyLock};

use ecko_eval::{List, Native, NativeModule, Result, Str, Value, Vm, native};
use foldhash::HashMap;
use parking_lot::Mutex;
use regex::{Captures, Match, Regex, RegexBuilder};

use crate::builtins::grow;
use crate::builtins::text::append;
use crate::data::malformed;

pub(crate) static MODULE: NativeModule = NativeModule::new(
    "std.re",
    "Regular expressions, in the syntax of Rust's `regex` crate: unanchored and Unicode-aware, with no \
     lookaround or backreferences. Write patterns as raw strings. A bad one raises `parse`. The pattern \
     always comes first, and is compiled once however often it is used.",
    &[&[&CAPTURES, &CAPTURES_ALL, &FIND, &FIND_ALL, &REPLACE, &REPLACE_FIRST, &SPLIT, &TEST]],
);

/// How many compiled patterns are kept.
const KEPT: usize = 256;
/// Under a memory limit, how many of the smallest are.
const KEPT_WITHIN_LIMIT: usize = 32;
/// The `regex` crate's own limit on a compiled pattern.
const LARGEST: usize = 10 << 20;
/// About how many bytes the parser needs for each byte of a pattern.
const PARSED_SIZE: usize = 400;

type Compiled = HashMap<Box<str>, Arc<Regex>>;

/// Compiled patterns, and how many places they take.
#[derive(Default)]
struct Cache(Mutex<(Compiled, usize)>);

fn compile(vm: &Vm, function: &str, pattern: &str) -> Result<Arc<Regex>> {
    static SHARED: LazyLock<Cache> = LazyLock::new(Cache::default);
    // An engine with a memory limit has a cache in proportion, which goes when it does.
    let memory = vm.runtime().limits().memory;
    let own = memory.map(|_| vm.runtime().program().state::<Cache>());
    let cache = &own.as_deref().unwrap_or_else(|| &SHARED).0;
    if let Some(regex) = cache.lock().0.get(pattern) {
        return Ok(regex.clone());
    }
    vm.runtime().reserve_working(|| pattern.len().saturating_mul(PARSED_SIZE))?;
    let (regex, places) = build(pattern, memory).map_err(|error| {
        // The last line is the reason. The lines before it draw the pattern.
        let report = error.to_string();
        let reason = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
        malformed(
            function,
            "regex",
            format!("invalid pattern {}: {reason}", Value::from(pattern).brief()),
        )
    })?;
    let (regex, (patterns, taken)) = (Arc::new(regex), &mut *cache.lock());
    if *taken + places > KEPT {
        (*patterns, *taken) = Default::default();
    }
    *taken += places;
    patterns.insert(pattern.into(), regex.clone());
    Ok(regex)
}

/// The pattern, and how many of a cache's places it takes.
fn build(pattern: &str, memory: Option<usize>) -> Result<(Regex, usize), regex::Error> {
    let Some(memory) = memory else { return Ok((Regex::new(pattern)?, 1)) };
    let as_one_of = |count: usize| {
        let size = (memory / count).min(LARGEST);
        let regex = RegexBuilder::new(pattern).size_limit(size).dfa_size_limit(size).build()?;
        Ok((regex, KEPT / count))
    };
    as_one_of(KEPT_WITHIN_LIMIT).or_else(|_: regex::Error| as_one_of(2))
}

/// Gives each match to `visit`. A search can take long, so this looks for a reason to stop.
fn each<T>(
    vm: &Vm,
    matches: impl Iterator<Item = T>,
    mut visit: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    for (position, found) in matches.enumerate() {
        if position % 256 == 255 {
            vm.poll()?;
        }
        visit(found)?;
    }
    Ok(())
}

fn list(vm: &Vm, matches: impl Iterator<Item: Into<Value>>) -> Result<List> {
    let mut list = List::new();
    each(vm, matches, |found| grow(vm, &mut list, found))?;
    Ok(list)
}

/// A search can take a step for each byte of the text and each state of the pattern. A count in
/// braces adds states, or after a group, multiplies them.
fn may_take_long(arguments: &[Value]) -> bool {
    const MANY_STEPS: usize = 4 << 20;
    let [Value::Str(pattern), Value::Str(text), ..] = arguments else { return false };
    let states = pattern.match_indices('{').fold(pattern.len(), |states, (at, _)| {
        let bounds = pattern[at + 1..].split(['}', '{']).next().unwrap_or_default().split(',');
        let count = bounds.filter_map(|bound| bound.trim().parse().ok()).fold(1, usize::max);
        match pattern[..at].ends_with(')') {
            true => states.saturating_mul(count),
            false => states.saturating_add(count),
        }
    });
    states.saturating_mul(text.len()) >= MANY_STEPS
}

fn groups(captures: Captures) -> List {
    captures.iter().map(|group| group.map_or("", |group| group.as_str())).collect()
}

/// A piece of a replacement.
enum Piece<'a> {
    Text(&'a str),
    Group(usize),
}

/// The `regex` crate's own reading takes `$1_` for a name, and any unknown group for empty text.
fn pieces<'a>(function: &str, regex: &Regex, replacement: &'a str) -> Result<Vec<Piece<'a>>> {
    let (mut pieces, mut rest) = (Vec::new(), replacement);
    while let Some((before, after)) = rest.split_once('$') {
        let run = |fits: fn(char) -> bool| {
            after.split_at(after.len() - after.trim_start_matches(fits).len())
        };
        let (name, next) = match after.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
            Some(braced) => braced,
            None if after.starts_with(|c: char| c.is_ascii_digit()) => run(|c| c.is_ascii_digit()),
            None => run(|c| c.is_ascii_alphanumeric() || c == '_'),
        };
        if next.len() == after.len() {
            pieces.push(Piece::Text(&rest[..=before.len()]));
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        }
        let numbered = name.parse().ok().filter(|number| *number < regex.captures_len());
        let group =
            numbered.or_else(|| regex.capture_names().position(|known| known == Some(name)));
        let group = group.ok_or_else(|| {
            malformed(function, "regex", format!("the replacement names no group with '${name}'"))
                .hint("write $$ for a dollar sign, and ${1}0 for a group that text follows")
        })?;
        pieces.extend([Piece::Text(before), Piece::Group(group)]);
        rest = next;
    }
    pieces.push(Piece::Text(rest));
    Ok(pieces)
}

fn substitute(
    vm: &mut Vm,
    function: &str,
    [pattern, text, replacement]: [&str; 3],
    most: usize,
) -> Result<Str> {
    let regex = compile(vm, function, pattern)?;
    vm.runtime().reserve_working(|| replacement.len().saturating_mul(size_of::<Piece>()))?;
    let pieces = pieces(function, &regex, replacement)?;
    vm.build_text(|vm, out| {
        let mut written = 0;
        let mut replace = |found: Match, captures: Option<&Captures>| {
            out.push_str(&text[written..found.start()]);
            written = found.end();
            pieces.iter().try_for_each(|piece| match piece {
                Piece::Text(text) => append(vm, out, text),
                Piece::Group(group) => {
                    let group = captures.and_then(|captures| captures.get(*group));
                    append(vm, out, group.map_or("", |group| group.as_str()))
                }
            })
        };
        // Finding the groups takes a slower search.
        if pieces.iter().any(|piece| matches!(piece, Piece::Group(_))) {
            let matches = regex.captures_iter(text).take(most);
            each(vm, matches, |captures| replace(captures.get_match(), Some(&captures)))?;
        } else {
            each(vm, regex.find_iter(text).take(most), |found| replace(found, None))?;
        }
        append(vm, out, &text[written..])
    })
}

/// The first match and then its groups, or `null`. A group that took no part is `""`.
///
/// ```ecko
/// import std.re
/// print(re.captures(r"(\w+)=(\d+)", "set port=80"))  # => [port=80, port, 80]
/// ```
#[native(module = "re", bulk = may_take_long)]
fn captures(vm: &mut Vm, pattern: &str, text: &str) -> Result<Option<List>> {
    Ok(compile(vm, "re.captures", pattern)?.captures(text).map(groups))
}

/// What `captures` gives, for every match.
///
/// ```ecko
/// import std.re
/// print(re.captures_all(r"(\w)(\d)", "a1 b2"))  # => [[a1, a, 1], [b2, b, 2]]
/// ```
#[native(module = "re", bulk = may_take_long)]
fn captures_all(vm: &mut Vm, pattern: &str, text: &str) -> Result<List> {
    list(vm, compile(vm, "re.captures_all", pattern)?.captures_iter(text).map(groups))
}

/// The text of the first match, or `null`.
///
/// ```ecko
/// import std.re
/// print(re.find(r"\d+", "room 101"))  # => 101
/// ```
#[native(module = "re", bulk = may_take_long)]
fn find(vm: &mut Vm, pattern: &str, text: &str) -> Result<Option<Str>> {
    Ok(compile(vm, "re.find", pattern)?.find(text).map(|found| found.as_str().into()))
}

/// The text of every match.
///
/// ```ecko
/// import std.re
/// print(re.find_all(r"\d+", "3 of 12"))  # => [3, 12]
/// ```
#[native(module = "re", bulk = may_take_long)]
fn find_all(vm: &mut Vm, pattern: &str, text: &str) -> Result<List> {
    list(vm, compile(vm, "re.find_all", pattern)?.find_iter(text).map(|found| found.as_str()))
}

/// The text with every match replaced. In `replacement`, `$1`, `${1}` and `${name}` insert a group,
/// and `$$` a dollar sign. A group that the pattern lacks raises `parse`.
///
/// ```ecko
/// import std.re
/// print(re.replace(r"(\w+)@(\w+)", "ada@home", r"$2_$1"))  # => home_ada
/// ```
#[native(module = "re", bulk = may_take_long)]
fn replace(vm: &mut Vm, pattern: &str, text: &str, replacement: &str) -> Result<Str> {
    substitute(vm, "re.replace", [pattern, text, replacement], usize::MAX)
}

/// `replace` for the first match only.
///
/// ```ecko
/// import std.re
/// print(re.replace_first(r"\d", "1 2", "x"))  # => x 2
/// ```
#[native(module = "re", bulk = may_take_long)]
fn replace_first(vm: &mut Vm, pattern: &str, text: &str, replacement: &str) -> Result<Str> {
    substitute(vm, "re.replace_first", [pattern, text, replacement], 1)
}

/// The pieces between the matches, empty ones included.
///
/// ```ecko
/// import std.re
/// print(re.split(r"\s*[,;]\s*", "a, b ;c"))  # => [a, b, c]
/// ```
#[native(module = "re", bulk = may_take_long)]
fn split(vm: &mut Vm, pattern: &str, text: &str) -> Result<List> {
    list(vm, compile(vm, "re.split", pattern)?.split(text))
}

/// Whether the pattern matches anywhere in the text.
///
/// ```ecko
/// import std.re
/// print(re.test(r"^\d{4}$", "2031"))  # => true
/// ```
#[native(module = "re", bulk = may_take_long)]
fn test(vm: &mut Vm, pattern: &str, text: &str) -> Result<bool> {
    Ok(compile(vm, "re.test", pattern)?.is_match(text))
}
