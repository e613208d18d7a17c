//! JSON text to values, straight from a pull parser.

use std::fmt::Display;

use ecko_eval::{Error, List, Map, Result, Runtime, Str, Value, with_stack};
use jiter::{Jiter, JiterError, NumberAny, NumberInt, Peek};

use crate::data::{malformed_at, too_deep, without_bom};
use crate::number::{is_out_of_range, parse_decimal};

/// The value that the JSON `text` stands for. With `decimal`, numbers that are not whole become
/// decimals rather than floats. Errors are of kind `parse`, and start with `function`.
pub fn decode_json(runtime: &Runtime, function: &str, text: &str, decimal: bool) -> Result<Value> {
    let text = without_bom(text);
    let mut decoder = Decoder {
        parser: Jiter::new(text.as_bytes()),
        source: Source { function, text },
        runtime,
        decimal,
        items: Vec::new(),
        entries: Vec::new(),
        keys: Keys::default(),
    };
    let first = decoder.source.check(decoder.parser.peek())?;
    let value = decoder.value(first, 0)?;
    decoder.source.check(decoder.parser.finish())?;
    Ok(value)
}

#[derive(Clone, Copy)]
struct Source<'a> {
    function: &'a str,
    text: &'a str,
}

impl Source<'_> {
    #[inline(always)]
    fn check<T>(self, result: Result<T, JiterError>) -> Result<T> {
        result.map_err(|error| self.error(error.error_type, error.index))
    }

    #[cold]
    fn error(self, problem: impl Display, offset: usize) -> Error {
        let is_at = |words: [&str; 2]| {
            self.text
                .get(offset..)
                .is_some_and(|rest| words.iter().any(|word| rest.starts_with(word)))
        };
        let problem = if is_at(["//", "/*"]) {
            "JSON has no comments, but one starts"
        } else if is_at(["NaN", "Infinity"]) {
            "JSON has no NaN or Infinity, but there is one"
        } else {
            &problem.to_string().replace("EOF", "unexpected end of text")
        };
        malformed_at(self.function, "json", problem, self.text, offset)
    }
}

/// Recent keys that are too long to be inline, so that records share them.
#[derive(Default)]
struct Keys(Vec<Str>);

impl Keys {
    const SLOTS: usize = 64;

    #[inline]
    fn get(&mut self, key: &str) -> Str {
        let (Some(start), Some(end)) = (key.as_bytes().first_chunk(), key.as_bytes().last_chunk())
        else {
            return key.into();
        };
        let mixed = u64::from_le_bytes(*start) ^ u64::from_le_bytes(*end).rotate_left(29);
        let hash = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - Keys::SLOTS.ilog2());
        self.0.resize(Keys::SLOTS, Str::default());
        let slot = &mut self.0[hash as usize];
        if slot.as_str() != key {
            *slot = key.into();
        }
        slot.clone()
    }
}

struct Decoder<'a> {
    parser: Jiter<'a>,
    source: Source<'a>,
    runtime: &'a Runtime,
    decimal: bool,
    /// The members of the containers that are still open, so that each is allocated at its size.
    items: Vec<Value>,
    entries: Vec<(Str, Value)>,
    keys: Keys,
}

impl Decoder<'_> {
    #[inline]
    fn value(&mut self, next: Peek, depth: usize) -> Result<Value> {
        let source = self.source;
        match next {
            Peek::String => source.check(self.parser.known_str().map(Value::from)),
            Peek::Array | Peek::Object => self.container(next, depth + 1),
            Peek::Null => source.check(self.parser.known_null().map(Value::from)),
            Peek::True | Peek::False => source.check(self.parser.known_bool(next).map(Value::from)),
            _ => self.number(next),
        }
    }

    fn container(&mut self, next: Peek, depth: usize) -> Result<Value> {
        let limit = self.runtime.limits().parse_depth;
        if depth > limit {
            return Err(self.source.error(too_deep(limit), self.parser.current_index()));
        }
        self.runtime.reserve_working(|| size_of_val(self.items.as_slice()))?;
        let mut members =
            || if next == Peek::Array { self.array(depth) } else { self.object(depth) };
        if depth.is_multiple_of(16) { with_stack(members) } else { members() }
    }

    fn array(&mut self, depth: usize) -> Result<Value> {
        let start = self.items.len();
        let mut next = self.source.check(self.parser.known_array())?;
        while let Some(first) = next {
            let item = self.value(first, depth)?;
            self.runtime.reserve_growth((self.items.len() + 1 - start) * size_of::<Value>(), 0)?;
            self.items.push(item);
            next = self.source.check(self.parser.array_step())?;
        }
        Ok(self.items.drain(start..).collect::<List>().into())
    }

    fn object(&mut self, depth: usize) -> Result<Value> {
        let (source, start) = (self.source, self.entries.len());
        let offset = self.parser.current_index();
        let mut next = source.check(self.parser.known_object())?;
        while let Some(key) = next {
            let key = self.keys.get(key);
            let first = source.check(self.parser.peek())?;
            let value = self.value(first, depth)?;
            self.runtime.reserve_growth((self.entries.len() + 1 - start) * Map::ENTRY_SIZE, 0)?;
            self.entries.push((key, value));
            next = source.check(self.parser.next_key())?;
        }
        let mut map = Map::with_capacity(self.entries.len() - start);
        for (key, value) in self.entries.drain(start..) {
            match map.find(&key) {
                None => map.push_new(key, value),
                Some(earlier) if *earlier == value => {}
                Some(_) => {
                    let key = Value::from(key).brief();
                    let problem =
                        format!("the key {key} is repeated with another value in the object");
                    return Err(source.error(problem, offset));
                }
            }
        }
        Ok(map.into())
    }

    #[inline]
    fn number(&mut self, next: Peek) -> Result<Value> {
        let start = self.parser.current_index();
        match self.parser.known_number(next) {
            Ok(NumberAny::Int(NumberInt::Int(int))) => Ok(int.into()),
            Ok(NumberAny::Float(float)) if !self.decimal => {
                let text = || &self.source.text[start..self.parser.current_index()];
                if !float.is_normal() && is_out_of_range(text(), float) {
                    return self.exact_number(start);
                }
                Ok(float.into())
            }
            Ok(_) => self.exact_number(start),
            // The parser has not moved. Either this is a long whole number, or it fails again.
            Err(_) => {
                self.source.check(self.parser.known_number_bytes(next).map(drop))?;
                self.exact_number(start)
            }
        }
    }

    /// The number that has just been read, from its text.
    fn exact_number(&self, start: usize) -> Result<Value> {
        let text = &self.source.text[start..self.parser.current_index()];
        let number =
            text.parse().ok().map(Value::Int).or_else(|| parse_decimal(text).map(Value::from));
        number.ok_or_else(|| self.source.error("number out of range", start))
    }
}
