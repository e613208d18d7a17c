//! YAML events to values.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::Chars;

use ecko_eval::{Error, List, Map, Result, Str, Value, Vm, with_stack};
use yaml_rust2::parser::{Event, Parser, Tag};
use yaml_rust2::scanner::{Marker, TScalarStyle};

use crate::data::{likely_cause, malformed, reserve_tokens, too_deep, without_bom};
use crate::number::{is_out_of_range, parse_decimal};

pub fn decode(vm: &Vm, function: &str, text: &str) -> Result<Value> {
    let text = without_bom(text);
    // The parser takes a NUL for the end of the text, and would drop what follows.
    if text.contains('\0') {
        return Err(malformed(function, "yaml", "the text holds a NUL character"));
    }
    // The parser holds every token of a `[...]` or `{...}` until its end.
    reserve_tokens(vm, text, b"[]{},", 200)?;
    let mut decoder = Decoder {
        vm,
        function,
        text,
        parser: Parser::new_from_str(text),
        anchors: HashMap::new(),
        size: 0,
    };
    let mut document = None;
    loop {
        match decoder.next()? {
            (Event::StreamEnd, _) => return Ok(document.unwrap_or_default()),
            (Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _) => {}
            (event, at) if document.is_none() => document = Some(decoder.node(event, at, 0)?),
            // A file may end with `---`.
            (Event::Scalar(text, TScalarStyle::Plain, ..), _) if text.is_empty() => {}
            (_, at) => {
                return Err(decoder.error("expected one document, but there is a second", at));
            }
        }
    }
}

const FALSE_SPACE: &str = "a no-break space stands in for a plain one";

/// Whether a no-break space, as pasted from a web page, turns what looks like structure into text.
pub(super) fn has_false_space(text: &str) -> bool {
    text.trim_start_matches([' ', '-']).starts_with('\u{a0}') || text.contains(":\u{a0}")
}

struct Decoder<'a> {
    vm: &'a Vm,
    function: &'a str,
    text: &'a str,
    parser: Parser<Chars<'a>>,
    /// Each finished node that has an anchor, with its size.
    anchors: HashMap<usize, (Value, usize)>,
    /// The bytes that the document would take so far if aliases were copies.
    size: usize,
}

impl Decoder<'_> {
    fn error(&self, problem: impl Display, at: Marker) -> Error {
        let (line, cause) = (at.line(), likely_cause(self.text, ""));
        self.error_on(format!("{problem} at line {line} column {}{cause}", at.col() + 1), line)
    }

    fn error_on(&self, problem: String, line: usize) -> Error {
        malformed(self.function, "yaml", problem).with("line", line)
    }

    fn next(&mut self) -> Result<(Event, Marker)> {
        self.parser.next_token().map_err(|error| {
            let before = self.text.lines().take(error.marker().line());
            match before.zip(1..).filter(|(line, _)| has_false_space(line)).last() {
                Some((_, line)) => self.error_on(format!("{FALSE_SPACE} at line {line}"), line),
                None => self.error(error.info(), *error.marker()),
            }
        })
    }

    fn grow(&mut self, bytes: usize) -> Result<()> {
        self.size += bytes;
        self.vm.runtime().reserve_growth(self.size, 0)
    }

    /// The name of a tag of the core schema, if it is one of `known`.
    fn tag<'t>(&self, tag: Option<Tag>, known: &[&'t str], at: Marker) -> Result<Option<&'t str>> {
        let Some(Tag { handle, suffix }) = tag else { return Ok(None) };
        let tag = format!("{handle}{suffix}").replace("tag:yaml.org,2002:", "!!");
        // A bare `!` means that the node is what it looks like, and a scalar is a string.
        let name = if tag == "!" {
            known.first()
        } else {
            known.iter().find(|&&name| tag.strip_prefix("!!") == Some(name))
        };
        name.map(|&name| Some(name))
            .ok_or_else(|| self.error(format!("the tag {tag} is not supported"), at))
    }

    fn node(&mut self, event: Event, at: Marker, depth: usize) -> Result<Value> {
        let (before, limit) = (self.size, self.vm.runtime().limits().parse_depth);
        let (value, anchor) = match event {
            Event::Alias(anchor) => {
                let unfinished = || self.error("an alias refers to a node that holds it", at);
                let (value, size) = self.anchors.get(&anchor).cloned().ok_or_else(unfinished)?;
                return self.grow(size).map(|()| value);
            }
            Event::Scalar(text, style, anchor, tag) => {
                self.grow(text.len())?;
                (self.scalar(&text, style, tag, at)?, anchor)
            }
            _ if depth >= limit => return Err(self.error(too_deep(limit), at)),
            Event::SequenceStart(anchor, tag) => {
                self.tag(tag, &["seq"], at)?;
                (with_stack(|| self.sequence(depth + 1))?.into(), anchor)
            }
            Event::MappingStart(anchor, tag) => {
                self.tag(tag, &["map"], at)?;
                (with_stack(|| self.mapping(depth + 1))?.into(), anchor)
            }
            _ => return Err(self.error("expected a value", at)),
        };
        self.grow(size_of::<Value>())?;
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), self.size - before));
        }
        Ok(value)
    }

    fn scalar(
        &self,
        text: &str,
        style: TScalarStyle,
        tag: Option<Tag>,
        at: Marker,
    ) -> Result<Value> {
        let tag = self.tag(tag, &["str", "null", "bool", "int", "float"], at)?;
        if tag == Some("str") || tag.is_none() && style != TScalarStyle::Plain {
            return Ok(text.into());
        }
        if has_false_space(text) {
            return Err(self.error(FALSE_SPACE, at));
        }
        let value = resolve(text).ok_or_else(|| self.error("number out of range", at))?;
        match (tag, &value) {
            (Some("float"), Value::Int(int)) => Ok((*int as f64).into()),
            (Some("int"), Value::Decimal(_)) => Ok(value),
            (Some(tag), _) if tag != value.type_name() => {
                Err(self.error(format!("'{text}' is not a valid !!{tag}"), at))
            }
            _ => Ok(value),
        }
    }

    fn sequence(&mut self, depth: usize) -> Result<List> {
        let mut items = List::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(items),
                (event, at) => items.push(self.node(event, at, depth)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Map> {
        let (mut map, mut merged) = (Map::new(), Vec::new());
        loop {
            let (event, at) = self.next()?;
            let (written, is_merge) = match &event {
                Event::MappingEnd => break,
                Event::Scalar(text, style, _, tag) => (
                    Some(Str::from(text.as_str())),
                    text == "<<" && *style == TScalarStyle::Plain && tag.is_none(),
                ),
                _ => (None, false),
            };
            // A key keeps its spelling: `1.10` is not `1.1`.
            let key = match self.node(event, at, depth)? {
                Value::List(_) | Value::Map(_) => {
                    return Err(self.error("a key must be a scalar", at));
                }
                scalar => written.unwrap_or_else(|| scalar.to_string().into()),
            };
            let (event, value_at) = self.next()?;
            match self.node(event, value_at, depth)? {
                _ if is_merge && !merged.is_empty() => {
                    return Err(self.error("the key '<<' is repeated; give it a list", at));
                }
                Value::List(maps) if is_merge => {
                    merged.extend(maps.iter().map(|map| (map.clone(), at)))
                }
                map if is_merge => merged.push((map, at)),
                _ if map.find(&key).is_some() => {
                    return Err(self.error(format!("the key '{key}' is repeated"), at));
                }
                value => map.push_new(key, value),
            }
        }
        for (other, at) in merged {
            let Value::Map(other) = other else {
                return Err(self.error("`<<` needs a map or a list of maps", at));
            };
            for (key, value) in other.unordered() {
                if map.find(key).is_none() {
                    map.push_new(key.clone(), value.clone());
                }
            }
        }
        Ok(map)
    }
}

/// What a plain scalar is in the core schema. `None` for a number that cannot be held.
fn resolve(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_in = |digits: &str, radix| {
        !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix))
    };
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix).filter(|digits| is_in(digits, radix)) {
            return i64::from_str_radix(digits, radix).ok().map(Value::Int);
        }
    }
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::True,
        "false" | "False" | "FALSE" => Value::False,
        ".nan" | ".NaN" | ".NAN" => f64::NAN.into(),
        _ if matches!(unsigned, ".inf" | ".Inf" | ".INF") => {
            if text.starts_with('-') { f64::NEG_INFINITY } else { f64::INFINITY }.into()
        }
        _ if is_in(unsigned, 10) => {
            text.parse().ok().map(Value::Int).or_else(|| Some(parse_decimal(text)?.into()))?
        }
        // Rust also reads `inf` and `nan`, which are words here.
        _ => match text.parse::<f64>() {
            Ok(number) if !unsigned.starts_with(char::is_alphabetic) => {
                (!is_out_of_range(text, number)).then_some(number)?.into()
            }
            _ => text.into(),
        },
    })
}
